"""Install the project into .venv, then run one task in it. Needs only Python 3.15 or later."""

import argparse
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
KERNEL_TESTS = ["tests/network", "tests/models/test_nnet_parity.py"]
# numba's settings for the processors with shorter vectors than this one may have.
PROCESSORS = [{"NUMBA_CPU_NAME": "generic"}]
if platform.machine() in ("x86_64", "AMD64"):
    PROCESSORS.append({"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"})
SITE = ["--doctree-dir", "build/doctrees", ".", "build/site"]

# Each task's optional dependencies, and its commands.
TASKS = {
    "example": ("", [["python", "vignettes/ozone.py"]]),
    "test": ("[test]", [["pytest", "--numprocesses=auto", "--maxprocesses=4"]]),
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
    environment, runs = ROOT / ".venv", PROCESSORS if given.task == "widths" else [{}]
    tools = environment / ("Scripts" if os.name == "nt" else "bin")
    if not tools.exists():
        venv.create(environment, with_pip=True)
    call(tools, "python", "-m", "pip", "install", "--quiet", "--editable", f".{extras}")
    for settings in runs:
        if given.task == "widths":  # so that it can run beside the other tests
            settings["NUMBA_CACHE_DIR"] = str(environment / "kernels")
        for command in commands:
            call(tools, *command, *given.rest, **settings)
