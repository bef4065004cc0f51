"""Results that print as text at a terminal and as HTML in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, cast

import numpy as np
import pandas as pd

from pynnet.typeset import Cells

type Part = str | pd.DataFrame
LINE_WIDTH = 80


class Printable:
    """A result that describes itself as paragraphs and tables."""

    def _parts(self) -> Sequence[Part]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(map(as_text, self._parts()))

    def _repr_html_(self) -> str:
        return "<div>" + "\n".join(map(as_html, self._parts())) + "</div>"


class Result(Printable):
    """A result with a table, which it can set for a paper."""

    def _table(self) -> pd.DataFrame:
        return cast(Any, self).table

    def to_latex(self, digits: int = 3) -> str:
        """Return the table as a LaTeX ``tabular`` (booktabs), to so many significant digits."""
        return Cells.of(self._table(), digits).latex()

    def to_markdown(self, digits: int = 3) -> str:
        """Return the table as Markdown, to so many significant digits."""
        return Cells.of(self._table(), digits).markdown()


class Summary(Printable):
    """The summary of a fit: print it, or leave it as the last line of a notebook cell."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self.parts = tuple(part for part in parts if len(part))

    def _parts(self) -> Sequence[Part]:
        return self.parts


def as_text(part: Part) -> str:
    """Render a paragraph or table for a terminal."""
    if isinstance(part, str):
        return part
    return str(part.to_string(index=_has_labels(part), float_format=_short, max_rows=200))


def as_html(part: Part) -> str:
    """Render a paragraph or table as HTML, with the user's text escaped."""
    if isinstance(part, str):
        return f"<pre>{escape(part)}</pre>"
    return str(part.to_html(index=_has_labels(part), float_format=_short, max_rows=200, border=0))


def r_format(values: Iterable[float], digits: int = 7) -> list[str]:
    """Format numbers as R prints a vector: alike, and with no more digits than any needs."""
    numbers = [float(value) + 0.0 for value in values]  # adding zero drops the sign of -0.0
    finite = [value for value in numbers if np.isfinite(value)]
    figures = decimals = 0
    for value in finite:
        mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
        needed = len(mantissa.rstrip("0")) - 1 or 1
        figures, decimals = max(figures, needed), max(decimals, needed - 1 - int(exponent))
    fixed, scientific = f".{decimals}f", f".{max(figures - 1, 0)}e"
    widths = [max((len(f"{v:{form}}") for v in finite), default=0) for form in (fixed, scientific)]
    form = fixed if widths[0] <= widths[1] else scientific
    special = {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}
    return [special.get(str(value)) or f"{value:{form}}" for value in numbers]


def r_number(value: float, digits: int = 7) -> str:
    """Format one number as R prints it."""
    return r_format([value], digits)[0]


def r_named_vector(names: Sequence[str], cells: Sequence[str]) -> str:
    """Lay out names over their values in wrapped columns, as R does."""
    width = max(map(len, [*names, *cells]))
    step = max(LINE_WIDTH // (width + 1), 1)
    return "\n".join(
        "".join(f"{text:>{width}} " for text in line[start : start + step])
        for start in range(0, len(names), step)
        for line in (names, cells)
    )


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 6, comma: str = ", ") -> str:
    """Return the first few names, and a count of the rest."""
    extra = len(names) - most
    return comma.join(names[:most]) + (f" and {extra:,} more" if extra > 0 else "")


def _has_labels(table: pd.DataFrame) -> bool:
    return not isinstance(table.index, pd.RangeIndex) or table.index.name is not None


def _short(value: float) -> str:
    return f"{value:.5g}" if abs(value) < 1e5 or abs(value) >= 1e12 else f"{value:.0f}"
