"""Write docs/api.md from the docstrings, and render the vignettes into build/vignettes/."""

import base64
import contextlib
import html
import inspect
import io
import re
import warnings
from pathlib import Path
from typing import Any

import jupytext
import markdown
from matplotlib import pyplot

import pynnet
import pynnet.sklearn

ROOT = Path(__file__).resolve().parents[1]
STYLE = """body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto }
pre { padding: .6rem; white-space: pre-wrap; font-size: 13px } pre.code { background: #f4f4f4 }
img { max-width: 100% } td, th { padding: .2rem .8rem; text-align: left }"""


def api_reference() -> str:
    """Return the reference as Markdown: functions, then classes."""
    public = {name: getattr(pynnet, name) for name in pynnet.__all__}
    public |= {f"datasets.{name}": getattr(pynnet.datasets, name) for name in ("load", "names")}
    estimators = pynnet.sklearn.__all__
    public |= {f"sklearn.{name}": getattr(pynnet.sklearn, name) for name in estimators}
    functions = {name: thing for name, thing in public.items() if inspect.isfunction(thing)}
    classes = {name: thing for name, thing in public.items() if inspect.isclass(thing)}
    parts = ["# API reference", "Built from the docstrings by `python run.py docs`."]
    for title, group in ("Functions", functions), ("Classes", classes):
        parts += [f"## {title}", ", ".join(f"[{name}](#{_anchor(name)})" for name in group)]
        for name, thing in group.items():
            parts += [f"### {name}", *_describe(name, thing)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _anchor(name: str) -> str:
    return name.lower().replace(".", "")


def _describe(name: str, thing: Any) -> list[str]:
    if not inspect.isclass(thing):
        return [f"`{name}{_signature(thing)}`", _prose(thing)]
    parts = [_prose(thing)]
    for key, member in vars(thing).items():
        if not key.startswith("_") and inspect.isfunction(member):
            parts += [f"#### {name}.{key}", *_describe(key, member)]
        elif not key.startswith("_") and hasattr(member, "__get__") and member.__doc__:
            parts.insert(1, f"`{key}`: {_prose(member)}")
    return parts


def _signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def _prose(thing: Any) -> str:
    """Turn a NumPy-style docstring into Markdown."""
    opening, *rest = re.split(
        r"\n\n(\w[\w ]*)\n-{3,}\n", (inspect.getdoc(thing) or "").replace("``", "`")
    )
    parts = [opening]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            body = f"```pycon\n{body}\n```"
        elif title != "Notes":
            entries = (entry.partition("\n") for entry in re.split(r"\n(?=\S)", body))
            body = "\n".join(
                f"- `{head}` {' '.join(text.split())}".strip() for head, _, text in entries
            )
        parts += [f"**{title}**", body]
    return "\n\n".join(parts)


def render(script: Path) -> str:
    """Run a vignette cell by cell, and return it as one page with its output and figures."""
    page, names = [f'<!doctype html><meta charset="utf-8"><title>{script.stem}</title>'], {}
    page.append(f"<style>{STYLE}</style>")
    for cell in jupytext.read(script, fmt="py:percent").cells:
        if cell.cell_type == "markdown":
            page.append(markdown.markdown(cell.source, extensions=["tables", "fenced_code"]))
            continue
        page.append(f'<pre class="code">{html.escape(cell.source)}</pre>')
        with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
            warnings.simplefilter("always", pynnet.PynnetWarning)
            warnings.filterwarnings("ignore", ".*non-interactive")
            warnings.showwarning = lambda message, *_: print("Warning:", message)
            exec(compile(cell.source, script, "exec"), names)
        if printed.getvalue():
            page.append(f"<pre>{html.escape(printed.getvalue())}</pre>")
        for number in pyplot.get_fignums():
            pyplot.figure(number).savefig(image := io.BytesIO(), format="png", dpi=90)
            page.append(
                f'<img src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">'
            )
        pyplot.close("all")
    return "\n".join(page)


if __name__ == "__main__":
    pyplot.switch_backend("agg")
    (ROOT / "docs" / "api.md").write_text(api_reference(), encoding="utf-8")
    folder = ROOT / "build" / "vignettes"
    folder.mkdir(parents=True, exist_ok=True)
    for script in sorted((ROOT / "vignettes").glob("*.py")):
        (target := folder / f"{script.stem}.html").write_text(render(script), encoding="utf-8")
        print("wrote", target.relative_to(ROOT))
