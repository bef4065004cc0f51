"""The pieces of an HTML page. Every text in them is escaped."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib import pyplot

from pynnet.errors import PynnetError, PynnetWarning
from pynnet.typeset import Cells


def section(name: str, content: Callable[[], Iterator[str]]) -> str:
    """Render a section. Its refusals and warnings are for the page's reader, so they go on it."""
    parts = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PynnetWarning)
        try:
            for part in content():
                parts.append(part)
        except PynnetError as reason:
            parts.append(paragraph(f"Left out: {reason}", "note"))
    notes = dict.fromkeys(str(w.message) for w in caught if w.category is PynnetWarning)
    parts += [paragraph(note, "note") for note in notes]
    return f"<section><h2>{name}</h2>\n" + "\n".join(parts) + "</section>" if parts else ""


def paragraph(text: str, kind: str = "text") -> str:
    """Render a paragraph."""
    return f'<p class="{kind}">{escape(text)}</p>'


def figure(draw: Callable[..., Any], *arguments: Any, caption: str) -> str:
    """Render what `draw` draws as an inline picture."""
    with pyplot.ioff():
        figure = np.ravel(draw(*arguments))[0].figure
    try:
        figure.savefig(image := io.BytesIO(), format="png", dpi=130)
    finally:
        pyplot.close(figure)
    source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
    width = round(80 * figure.get_figwidth())
    return (
        f'<figure><img src="{source}" alt="{escape(caption)}" width="{width}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def table(rows: pd.DataFrame, *notes: str) -> str:
    """Render a table, rounded for a reader, with notes under it."""
    text = " ".join(" ".join(notes).split())
    return Cells.of(rows).html() + (paragraph(text, "caption") if text else "")
