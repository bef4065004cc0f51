"""Sphinx's settings for the manual, which `python run.py docs` builds into build/site/.

The source folder is the repository's root, so one relative link serves there and on the site.
"""

import dataclasses
import inspect
import os
import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import pynnet
import pynnet.sklearn
from pynnet.models.base.protocol import PROTOCOL

# The sidebar. Pages of docs/ that are not here come last, under "More".
NAVIGATION = {
    "Models": [
        "docs/nnet",
        "docs/bnn",
        "docs/families",
        "docs/linear",
        "docs/additive",
        "docs/multinom",
        "docs/mlp",
        "docs/formulas",
    ],
    "Questions": [
        "docs/effects",
        "docs/intervals",
        "docs/comparison",
        "docs/classification",
        "docs/tables",
        "docs/reports",
    ],
    "Vignettes": ["vignettes/ozone", "vignettes/*"],
    "With other tools": [
        "docs/differences-from-r",
        "docs/r-exchange",
        "docs/scikit-learn",
        "docs/saving",
        "docs/parallel",
    ],
    "Reference": [
        "docs/reference",
        "docs/accuracy",
        "docs/performance",
        "data/README",
        "docs/architecture",
        "CHANGELOG",
    ],
}

HERE = Path(__file__).parent
API = HERE.parent / "api"  # written afresh by each build
PUBLIC = {
    **{name: getattr(pynnet, name) for name in pynnet.__all__},
    **{f"datasets.{name}": getattr(pynnet.datasets, name) for name in ("load", "names")},
    **{f"sklearn.{name}": getattr(pynnet.sklearn, name) for name in pynnet.sklearn.__all__},
}
CLASSES = [name for name, thing in PUBLIC.items() if inspect.isclass(thing)]
FUNCTIONS = [name for name, thing in PUBLIC.items() if inspect.isroutine(thing)]

project, release = "pynnet", pynnet.__version__
extensions = ["myst_nb", "sphinx.ext.autosummary", "numpydoc"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "data/*.md", "docs/*.md", "docs/api/*.rst"]
include_patterns += ["vignettes/*.py"]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 3
smartquotes = False  # quoted values must be fit to paste

html_theme = "furo"
html_title = f"{project} {release}"
html_theme_options = {"light_css_variables": {"code-font-size": "11.5px"}}  # 100 columns fit
html_show_copyright = html_copy_source = False

templates_path = [str(HERE / "templates")]
default_role = "py:obj"
add_module_names = False
autodoc_typehints = "none"  # the docstrings give the types in words
toc_object_entries_show_parents = "hide"
numpydoc_show_class_members = False  # the template lists them
# `effects` and `Effects` would share a file where names ignore case.
autosummary_filename_map = {f"pynnet.{name}": f"pynnet.{name}-class" for name in CLASSES}

nb_custom_formats = {".py": ["jupytext.reads", {"fmt": "py:percent"}]}
nb_execution_mode = "force"
nb_execution_in_temp = nb_execution_raise_on_error = nb_merge_streams = True
nb_execution_timeout = 600
os.environ |= {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYTHONSTARTUP": str(HERE / "kernel.py"),
    "TQDM_DISABLE": "1",
}


def list_public_names(app: Sphinx, config: Any) -> None:
    """Write the two lists from which autosummary makes a page for each name."""
    shutil.rmtree(API, ignore_errors=True)
    API.mkdir()
    for title, names in ("Functions", FUNCTIONS), ("Classes", CLASSES):
        lines = [title, "=" * len(title), "", ".. currentmodule:: pynnet", "", ".. autosummary::"]
        lines += [f"   {line}" for line in (":toctree:", ":signatures: none", "", *names)]
        (API / f"{title.lower()}.rst").write_text("\n".join(lines) + "\n", encoding="utf-8")


def add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    """Append the tables of contents, which would be clutter in the repository's pages."""
    if page == "docs/reference":
        source[0] += toctree(":maxdepth: 1", "api/functions", "api/classes")
    if page == root_doc:
        listed = {name for names in NAVIGATION.values() for name in names}
        others = sorted({f"docs/{path.stem}" for path in HERE.parent.glob("*.md")} - listed)
        for caption, names in (NAVIGATION | {"More": others}).items():
            source[0] += toctree(f":caption: {caption}", ":hidden:", ":glob:", *names)


def toctree(*lines: str) -> str:
    """Return a table of contents in MyST's Markdown."""
    return "\n".join(["", "```{toctree}", *lines, "```", ""])


def hide_constructors(app: Sphinx, what: str, name: str, thing: Any, *_: Any) -> Any:
    """Leave out the arguments of results' classes, which only pynnet's functions call."""
    return ("", None) if what == "class" and dataclasses.is_dataclass(thing) else None


def copy_home_page(app: Sphinx, error: Exception | None) -> None:
    """Give the README the name that browsers and servers look for."""
    if error is None:
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    """Connect the functions above."""
    app.connect("config-inited", list_public_names)
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-signature", hide_constructors, priority=400)  # before numpydoc
    app.connect("autodoc-skip-member", lambda app, what, name, *_: name in PROTOCOL or None)
    app.connect("build-finished", copy_home_page)
