"""Install the project into .venv, then run one task in it. Needs only Python 3.11 or later."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
TOOLS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
SITE = ["--doctree-dir", "build/doctrees", ".", "build/site"]

# Each task's optional dependencies, and its commands.
TASKS = {
    "example": ("", [["python", "vignettes/ozone.py"]]),
    "test": ("[test]", [["pytest"]]),
    "lint": (
        "[test,lint]",
        [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    ),
    "docs": ("[docs]", [["sphinx-build", "-EW", "-c", "docs/site", *SITE]]),
    "benchmark": ("[test]", [["python", "benchmarks/speed.py"]]),
}


def call(tool: str, *arguments: str) -> None:
    """Run one of the environment's tools, and stop if it fails."""
    if status := subprocess.call([TOOLS / tool, *arguments], cwd=ROOT):
        sys.exit(status)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("rest", nargs=argparse.REMAINDER, help="passed on to the task")
    given = parser.parse_args()
    extras, commands = TASKS[given.task]
    if not TOOLS.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    call("python", "-m", "pip", "install", "--quiet", "--editable", f".{extras}")
    for command in commands:
        call(*command, *given.rest)
