"""Tables for a reader: plain headings and significant digits, as LaTeX, Markdown or HTML."""

import math
import re
import unicodedata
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
_ESTIMATES = ("estimate", "fit")
_LEAST_P = 0.001
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"`": r"\textasciigrave{}", "'": r"\textquotesingle{}", '"': r"\texttt{\char34}"},
}
# The signs that pdfLaTeX sets only as mathematics, by their names in Unicode.
_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho
    varsigma sigma tau upsilon phi chi psi omega"""
_CAPITALS = (
    "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P Sigma Sigma T Upsilon Phi X Psi Omega"
)
_SIGNS = {
    **{"LESS-THAN OR EQUAL TO": "leq", "GREATER-THAN OR EQUAL TO": "geq", "NOT EQUAL TO": "neq"},
    **{"LESS-THAN OR SLANTED EQUAL TO": "leq", "GREATER-THAN OR SLANTED EQUAL TO": "geq"},
    **{"LESS-THAN OVER EQUAL TO": "leq", "GREATER-THAN OVER EQUAL TO": "geq"},
    **{"MUCH LESS-THAN": "ll", "MUCH GREATER-THAN": "gg", "IDENTICAL TO": "equiv"},
    **{"ALMOST EQUAL TO": "approx", "TILDE OPERATOR": "sim", "PROPORTIONAL TO": "propto"},
    **{"INFINITY": "infty", "SQUARE ROOT": "surd", "INCREMENT": "Delta", "N-ARY SUMMATION": "sum"},
    **{"ELEMENT OF": "in", "EMPTY SET": "emptyset", "UNION": "cup", "INTERSECTION": "cap"},
    **{"PARTIAL DIFFERENTIAL": "partial", "DOT OPERATOR": "cdot", "ASTERISK OPERATOR": "ast"},
    **{"LEFT RIGHT ARROW": "leftrightarrow", "RIGHTWARDS DOUBLE ARROW": "Rightarrow"},
    **{"GREEK PHI SYMBOL": "phi", "GREEK THETA SYMBOL": "vartheta"},
}
_MATHEMATICS = {
    **{unicodedata.lookup(name): command for name, command in _SIGNS.items()},
    **{chr(code): name for code, name in enumerate(_GREEK.split(), 0x3B1)},
    **{chr(code): name for code, name in enumerate(_CAPITALS.split(), 0x391)},
    **{chr(0x2212): "-", chr(0x2032): "'", chr(0x2033): "''"},  # minus, and primes
}
_LATEX |= {
    sign: rf"$\{name}$" if name[1:].isalpha() else rf"$\mathrm{{{name}}}$"
    for sign, name in _MATHEMATICS.items()
}
# Markup, citations, :emoji: and what Pandoc would turn into curly quotes, dashes or an ellipsis.
_MARKDOWN = re.compile(r"""[\\`*_\[\]|$~^&>@'"]|<(?! )|:(?=[\w+-]+:)|-(?=-)|\.(?=\.)""")


class Cells(NamedTuple):
    """A table as text."""

    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]  # for each column

    @classmethod
    def of(cls, table: pd.DataFrame, digits: int = 3) -> Cells:
        """Word and round a table. Its index becomes its first columns, unless it only counts."""
        digits, index = whole_number("digits", digits, 1), table.index
        labelled = not isinstance(index, pd.RangeIndex) or index.name is not None
        labels = [index.get_level_values(k) for k in range(index.nlevels * labelled)]
        own = table.columns.name is None  # otherwise the headings are the user's labels
        headings = [heading(level.name or "") for level in labels]
        headings += [heading(name) if own else str(name) for name in table.columns]
        columns = [_distinct(level, "", 7, repeat(None)) for level in labels]
        # Columns before the estimates say what was estimated, so they too are labels.
        first = max((k for k, name in enumerate(table) if name in _ESTIMATES and own), default=0)
        for k, (name, column) in enumerate(table.items()):
            if k < first or name == "decay":
                columns.append(_distinct(column, name, digits, table.get("variable", repeat(None))))
            else:
                columns.append([_cell(value, name, digits) for value in column])
        numeric = [False] * len(labels) + [dtype.kind in "iuf" for dtype in table.dtypes]
        return cls(headings, [list(row) for row in zip(*columns, strict=True)], numeric)

    def latex(self) -> str:
        """Return a ``tabular`` that needs the booktabs package."""

        def line(cells: list[str], numeric: Iterable[bool]) -> str:
            return " & ".join(map(_latex, cells, numeric, strict=False)) + r" \\"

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
        f"{value:.{digits}g}"
        if column == ""
        else significant(float(value), digits, int(column in _TOTALS))
    )


def _distinct(labels: Iterable[Any], column: Any, digits: int, variables: Any) -> list[str]:
    """Write labels with as many more digits as it takes to tell each variable's apart."""

    def written(digits: int) -> list[str]:
        return [_cell(label, column, digits) for label in labels]

    def count(digits: int) -> int:
        return len(set(zip(variables, written(digits), strict=False)))

    every = count(17)  # which tells any two floats apart
    return written(next((more for more in range(digits, 17) if count(more) == every), 17))


def _latex_sign(sign: str) -> str:
    if sign.isspace():
        return " "
    form = unicodedata.decomposition(sign).partition(" ")[0]
    if form in ("<super>", "<sub>"):
        return rf"\text{form[1:-1]}script{{{_latex(unicodedata.normalize('NFKC', sign), False)}}}"
    return _LATEX.get(sign, sign)


def _latex(cell: str, numeric: bool) -> str:
    if not numeric or not cell:
        text = "".join(map(_latex_sign, unicodedata.normalize("NFC", cell)))
        return re.sub(r"([-,])(?=\1)", r"\1{}", text)  # or TeX would join two into one sign
    number = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", cell).replace("Inf", r"\infty")
    return f"${number}$"


def _markdown(cell: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(cell.splitlines()))
