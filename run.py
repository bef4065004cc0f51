"""Install the project into .venv, then run one task in it. Needs only Python 3.11 or later."""

import argparse
import os
import platform
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
FLOORS = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["sklearn"]]
OLDEST = [floor.replace(">=", "==") for floor in FLOORS if ">=" in floor]
OLDEST += ["polars==1.10.0", "pyarrow==15.0.0", "pytest"]  # of an age with those

QUICK_TESTS = ["tests/data", "tests/test_platforms.py"]
KERNEL_TESTS = ["tests/network", "tests/models/test_nnet_parity.py"]
# numba's settings for the processors with shorter vectors than this one may have.
PROCESSORS = [{"NUMBA_CPU_NAME": "generic"}]
if platform.machine() in ("x86_64", "AMD64"):
    PROCESSORS.append({"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"})
SITE = ["--doctree-dir", "build/doctrees", ".", "build/site"]

# Each task's optional dependencies, and its commands.
TASKS = {
    "example": ("", [["python", "vignettes/ozone.py"]]),
    "test": ("[test]", [["pytest"]]),
    "oldest": ("[sklearn]", [["pytest", *QUICK_TESTS, *KERNEL_TESTS]]),
    "widths": ("[test]", [["pytest", *KERNEL_TESTS]]),
    "lint": (
        "[test,lint]",
        [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    ),
    "docs": ("[docs]", [["sphinx-build", "-EW", "-c", "docs/site", *SITE]]),
    "benchmark": ("[benchmarks]", [["python", "benchmarks/speed.py"]]),
}


def call(tools: Path, tool: str, *arguments: str, **settings: str) -> None:
    """Run one of an environment's tools, and stop if it fails."""
    if status := subprocess.call([tools / tool, *arguments], cwd=ROOT, env=os.environ | settings):
        sys.exit(status)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("rest", nargs=argparse.REMAINDER, help="passed on to the task")
    given = parser.parse_args()
    extras, commands = TASKS[given.task]
    environment, also, runs = ROOT / ".venv", [], PROCESSORS if given.task == "widths" else [{}]
    if given.task == "oldest":
        environment, also = ROOT / ".venv-oldest", OLDEST
    tools = environment / ("Scripts" if os.name == "nt" else "bin")
    if not tools.exists():
        venv.create(environment, with_pip=True)
    call(tools, "python", "-m", "pip", "install", "--quiet", "--editable", f".{extras}", *also)
    for settings in runs:
        if given.task in ("oldest", "widths"):  # so that they can run beside the other tests
            settings["NUMBA_CACHE_DIR"] = str(environment / "kernels")
        for command in commands:
            call(tools, *command, *given.rest, **settings)
