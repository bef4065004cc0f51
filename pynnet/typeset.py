"""Tables for a reader: plain headings and significant digits, as LaTeX, Markdown or HTML."""

import math
import re
from collections.abc import Iterable
from html import escape
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pynnet.arguments import whole_number

_HEADINGS = {
    **{"std_error": "Std. error", "p_value": "p", "r_squared": "R-squared", "df": "df"},
    **{"residual_df": "Residual df", "diff": "difference", "f1": "F1", "cv": "CV"},
    **{name: name.upper() for name in ("aic", "bic", "rmse", "mae", "auc", "se", "sd", "edf")},
}
_TOTALS = ("aic", "bic", "deviance")  # whose differences are read, however large they are
_LEAST_P = 0.001
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "\n": " "},
}


class Cells(NamedTuple):
    """A table as text."""

    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]  # for each column

    @classmethod
    def of(cls, table: pd.DataFrame, digits: int = 3) -> "Cells":
        """Word and round a table. Its index becomes its first columns, unless it only counts."""
        digits, index = whole_number("digits", digits, 1), table.index
        labelled = not isinstance(index, pd.RangeIndex) or index.name is not None
        labels = [index.get_level_values(k) for k in range(index.nlevels * labelled)]
        own = table.columns.name is None  # otherwise the headings are the user's labels
        headings = [heading(level.name or "") for level in labels]
        headings += [heading(name) if own else str(name) for name in table.columns]
        columns = [[_cell(label, "", 7) for label in level] for level in labels]
        columns += [[_cell(v, name, digits) for v in column] for name, column in table.items()]
        numeric = [False] * len(labels) + [dtype.kind in "iuf" for dtype in table.dtypes]
        return cls(headings, [list(row) for row in zip(*columns, strict=True)], numeric)

    def latex(self) -> str:
        """Return a ``tabular`` that needs the booktabs package."""

        def line(cells: list[str], numeric: Iterable[bool]) -> str:
            return " & ".join(map(_latex, cells, numeric)) + r" \\"

        shape = "".join("r" if numeric else "l" for numeric in self.numeric)
        head = [rf"\begin{{tabular}}{{{shape}}}", r"\toprule", line(self.headings, repeat(False))]
        body = [line(row, self.numeric) for row in self.rows]
        return "\n".join([*head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])

    def markdown(self) -> str:
        """Return a table in GitHub's and Pandoc's syntax."""
        rule = ["--:" if numeric else ":--" for numeric in self.numeric]
        head, *body = ([_markdown(cell) for cell in row] for row in (self.headings, *self.rows))
        return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))

    def html(self) -> str:
        """Return a table whose columns of words have the class ``words``."""

        def line(tag: str, cells: list[str]) -> str:
            kinds = ("" if numeric else ' class="words"' for numeric in self.numeric)
            pairs = zip(kinds, cells, strict=True)
            return "<tr>" + "".join(f"<{tag}{k}>{escape(c)}</{tag}>" for k, c in pairs) + "</tr>"

        body = "\n".join(line("td", row) for row in self.rows)
        return f"<table><thead>{line('th', self.headings)}</thead>\n<tbody>{body}</tbody></table>"


def heading(name: Any) -> str:
    """Turn a column's name, such as ``cv_rmse_se``, into words."""
    if name in _HEADINGS:
        return _HEADINGS[name]
    text = " ".join(_HEADINGS.get(word, word) for word in str(name).split("_"))
    return text[:1].upper() + text[1:]


def significant(value: float, digits: int = 3, decimals: int = 0) -> str:
    """Write a number to so many significant digits, and at least so many decimals."""
    if value == 0 or not math.isfinite(value):
        return "0" if value == 0 else f"{value:g}".replace("inf", "Inf")
    scientific = f"{value:.{digits - 1}e}"
    power = int(scientific.partition("e")[2])
    return f"{value:.{max(digits - 1 - power, decimals)}f}" if -6 < power < 10 else scientific


def p_text(value: float, digits: int = 2) -> str:
    """Write a p-value."""
    return f"< {_LEAST_P}" if value < _LEAST_P else significant(value, digits)


def _cell(value: Any, column: Any, digits: int) -> str:
    if not isinstance(value, tuple) and pd.isna(value):
        return ""
    if not isinstance(value, float | np.floating):
        return str(value)
    if column == "p_value":
        return p_text(float(value), min(digits, 2))
    if column in ("", "df", "residual_df", "edf", "cases", "value", "decay") and value % 1 == 0:
        return f"{value:.0f}"
    return (
        f"{value:.7g}"
        if column == ""
        else significant(float(value), digits, int(column in _TOTALS))
    )


def _latex(cell: str, numeric: bool) -> str:
    if not numeric or not cell:
        return "".join(_LATEX.get(sign, sign) for sign in cell)
    number = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", cell).replace("Inf", r"\infty")
    return f"${number}$"


def _markdown(cell: str) -> str:
    return re.sub(r"[\\`*_\[\]|$~^&>]|<(?! )", r"\\\g<0>", " ".join(cell.splitlines()))
