"""The manual's examples run and its links hold. Building the site runs the vignettes."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import pynnet

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.filterwarnings("default::pynnet.PynnetWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), {"__name__": "example"})


def test_the_readme_shows_real_output(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks(PAGES[0], "python")[0], {})
    printed = [line.rstrip() for line in capsys.readouterr().out.splitlines()]
    # These lines vary with the processor's rounding, and so does any number's last digit.
    steady = lambda lines: [x for x in lines if not x.startswith(("Cross-v", "Value", "Start"))]  # noqa: E731
    ours, shown = (" ".join(steady(x)) for x in (printed, blocks(PAGES[0], "text")[0].splitlines()))
    number = re.compile(r" *(-?\d+\.(\d+))")
    assert number.sub("#", ours) == number.sub("#", shown)
    for (found, _), (expected, decimals) in zip(*map(number.findall, (ours, shown)), strict=True):
        assert float(found) == pytest.approx(float(expected), abs=1.5 * 10 ** -len(decimals))


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(pynnet.__path__, "pynnet.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
