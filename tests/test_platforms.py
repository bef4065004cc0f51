"""What the package needs of other libraries and of the user's machine."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import joblib
import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
TREES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes())
    for path in (ROOT / "pynnet").rglob("*.py")
}


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    needs = [*project["dependencies"], *extras["sklearn"], *extras["dask"], *extras["arviz"]]
    declared = {re.match(r"[\w-]+", need)[0] for need in needs}
    imported = set()
    for node in (node for tree in TREES.values() for node in ast.walk(tree)):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module.partition(".")[0])
    others = imported - sys.stdlib_module_names - {"pynnet"}
    owners = packages_distributions()
    assert {owners.get(name, [name])[0].lower() for name in others} == declared


def test_numba_still_has_the_private_options_of_the_kernels():
    from numba.core.cpu import CPUTargetOptions

    for option in "_nrt", "no_cfunc_wrapper", "no_cpython_wrapper", "forceinline":
        assert hasattr(CPUTargetOptions, option)


def test_the_vector_width_is_that_of_the_processor_numba_compiles_for():
    from numba.core.registry import cpu_target

    from pynnet.simd.lanes import WIDTH

    features = cpu_target.target_context.codegen().magic_tuple()[2]  # the key of its cache
    assert (16 if "+avx512f" in features.split(",") else 8) == WIDTH


def test_formulaic_still_keeps_its_state_where_poly_reads_it():
    from formulaic.transforms import poly

    state = {}
    poly(np.array([1.0, 2.0, 6.0]), 1, _state=state)
    assert (state["alpha"][0], state["norms2"][0], state["norms2"][1]) == pytest.approx((3, 3, 14))


def test_statsmodels_still_gives_a_models_settings():
    from statsmodels.regression.linear_model import WLS

    weights = np.array([1.0, 2.0, 3.0])
    model = WLS(weights, np.ones(3), weights=weights)
    assert np.array_equal(model._get_init_kwds()["weights"], weights)


def test_joblib_still_shows_its_settings():
    with joblib.parallel_config(prefer="processes"), joblib.parallel_config() as settings:
        assert settings["prefer"] == "processes"
        backend = joblib.parallel.get_active_backend()[0]
    assert (backend.nesting_level, backend.supports_return_generator) == (0, True)


def test_printed_text_is_ascii():
    # Pictures are drawn, and these two files only read such signs.
    exempt = ("pynnet/plots/", "pynnet/formula/text.py", "pynnet/tables/checks.py")
    found = []
    for name, tree in TREES.items():
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        texts = [n for n in ast.walk(tree) if isinstance(n, ast.Constant) and n not in docstrings]
        if not name.startswith(exempt):
            found += [(name, n.value) for n in texts if not str(n.value).isascii()]
    assert found == []


def test_numba_without_its_compiler_is_named():
    code = "import pynnet as pn; pn.nnet('O3 ~ temp', pn.datasets.load('ozone'), 1)"
    settings = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=settings, cwd=ROOT, capture_output=True)
    assert b"PynnetError: NUMBA_DISABLE_JIT is set" in done.stderr.splitlines()[-1]
