"""Messages for data that was not read or typed as its owner meant."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pynnet.errors import PynnetError, suggestion
from pynnet.tables.reading import date_error
from pynnet.tables.spelling import quoted
from pynnet.tables.values import Factor, Matrix, Value, listing

_MANY_LEVELS = 10  # More numbers than this among the levels are measurements, not codes.
_IDENTIFIER_SHARE = 0.9
_WHOLE = re.compile(r"\s*[-+]?\d+\s*")
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_WRITTEN_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d+(?:[.,'’_\s]\d+)*([eE][-+]?\d+)?\s*")
_DECORATED_NUMBER = re.compile(r"[^\w]{0,4}\d[\d.,'’\s]*(?:[^\W\d]{0,4}|[^\w]{0,3})\s*")
_DATE = re.compile(
    r"\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?[- ][A-Z][a-z]{2}[- ]\d{2,4})([ T]\d\d?:.*)?\s*"
)
_MISSING_MARK = re.compile(r"\W*|\W*(n\.?/?a|n\.?d|nan|null|missing)\W*|#.*[!?]", re.IGNORECASE)
_SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas"}


def unknown_column(name: str, columns: Sequence[str], what: str = "The data") -> PynnetError:
    """Explain a name that is not a column."""
    if cause := misread_file(columns, name):
        return PynnetError(f"{what} has no column {name!r}. {cause}")
    for column in columns:
        if column.strip() == name:
            return PynnetError(
                f"{what} has no column {name!r}, but has {column!r}, with spaces. Read it with "
                "pandas.read_csv(..., skipinitialspace=True), or data.rename(columns=str.strip)."
            )
    near = suggestion(name, columns)
    if near and any(quoted(column) != column and repr(column) in near for column in columns):
        near += " In a formula, put backticks round such a name."
    return PynnetError(f"{what} has no column {name!r}.{near} It has {listing(columns, 12)}.")


def misread_file(columns: Sequence[str], name: str = "") -> str:
    """Name the cause, if the column names show that a file was read wrongly."""
    if columns and columns[0].startswith("sep="):
        return "The file starts with a sep= line: read it with skiprows=1 and that sep."
    if len(columns) == 1:
        for sign, signs in _SEPARATORS.items():
            if sign in columns[0] and name in columns[0]:
                return (
                    f"The whole file was read as one column, because {signs} separate its "
                    f"values: use pandas.read_csv(..., sep={sign!r})"
                    + (", with decimal=',' if it has decimal commas." if sign == ";" else ".")
                )
        if name and name in columns[0].split():
            return r"The whole file was read as one column: use pandas.read_csv(..., sep=r'\s+')."
    unnamed = sum(column.startswith("Unnamed: ") for column in columns)
    if 2 * unnamed > len(columns) or (name and len(columns) == 1 < len(columns[0].split())):
        return (
            f"Its header is {listing(columns, 3)}. If other lines stand above the column names, "
            "use pandas.read_csv(..., skiprows=...)."
        )
    if name and 2 * sum(bool(_NUMBER.fullmatch(column)) for column in columns) > len(columns):
        return (
            f"Its columns are called {listing(columns, 4)}. If the file has no header, use "
            "pandas.read_csv(..., names=[...])."
        )
    return ""


def check_dotted(names: Sequence[str], columns: Sequence[str]) -> None:
    """Refuse what "." would take from a misread file, such as its row numbers."""
    if cause := misread_file(columns):
        raise PynnetError(cause)
    for name in names:
        if not name or name.startswith("Unnamed: "):
            raise PynnetError(
                f"The column {name!r} had no name in its file. If it holds row labels, use "
                "pandas.read_csv(..., index_col=0). If the lines end in a separator, drop it. If "
                "other lines stand above the column names, use skiprows."
            )


def check_text(name: str, factor: Factor) -> None:
    """Refuse text that is really numbers or dates."""
    texts = [str(level) for level in factor.used()]
    marks = [text for text in texts if _MISSING_MARK.fullmatch(text)]
    rest = [text for text in texts if not _MISSING_MARK.fullmatch(text)]
    if rest and all(_DATE.fullmatch(text) for text in rest):
        raise PynnetError(f"{date_error(name, rest[0])} {_if_meant(name)}")
    if cause := _why_not_numbers(rest, marks, len(factor)):
        raise PynnetError(f"{name} holds numbers, but is text {cause} {_if_meant(name)}")


def _check_spelling(name: str, factor: Factor) -> None:
    """Refuse levels that are one label typed in two ways, or a missing value read as a label."""
    seen: dict[str, Any] = {}
    for level in factor.used():
        key = _spelling(str(level))
        if str(level).strip() == "NA":
            raise PynnetError(
                f"{name} has the level {level!r}. If that marks a missing value, read it as one: "
                f"na_values in pandas, null_values in polars. {_if_meant(name)}"
            )
        if (other := seen.setdefault(key, level)) is not level:
            raise PynnetError(
                f"{name} has the levels {other!r} and {level!r}, which look the same. Make them "
                f"one, as with .replace({level!r}, {other!r}). {_if_meant(name)}"
            )


def _spelling(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip().strip("\0\u200b\ufeff")
    word = text.strip(".*")
    # Case tells apart short codes and mixed ones, such as the genotypes AA and aa, or hid and hId.
    is_word = len(word) > 2 and word in (
        word.lower(),
        word.upper(),
        word.title(),
        word.capitalize(),
    )
    return word.lower() if is_word else text


def _why_not_numbers(texts: list[str], marks: list[str], rows: int) -> str:
    written = [text for text in texts if _WRITTEN_NUMBER.fullmatch(text)]
    if texts and len(written) == len(texts):
        if odd := [text for text in texts if "−" in text or re.search(r"(?![0-9])\d", text)]:
            return f"because {odd[0]!r} has a minus sign or digit that is not ASCII. Replace those."
        if odd := [text for text in texts if not _NUMBER.fullmatch(text)]:
            return (
                f"because of decimal commas or thousands separators, as in {odd[0]!r}"
                ". Read it with pandas.read_csv(..., decimal=',') or thousands=','."
            )
        if marks:
            return (
                f"because of {listing(marks)}. If that marks a missing value, read it with "
                f"pandas.read_csv(..., na_values={marks[:8]!r})."
            )
        # Clean numbers are text because someone made them so, and a few, or repeated, are codes.
        repeated = rows >= _MANY_LEVELS * len(texts) and all(map(_WHOLE.fullmatch, texts))
        if len(texts) <= _MANY_LEVELS or repeated:
            return ""
        return f"such as {texts[0]!r}. Convert it with pandas.to_numeric."
    if len(texts) > _MANY_LEVELS:
        numeric = sum(bool(_DECORATED_NUMBER.fullmatch(text)) for text in texts)
        if numeric > _MANY_LEVELS and max(numeric, len(written)) >= 0.8 * len(texts):
            odd = [text for text in texts if not _NUMBER.fullmatch(text)]
            return (
                f"because of {listing(odd, 3)}. Remove units, notes and repeated headers, or "
                "make such values missing with pandas.to_numeric(..., errors='coerce')."
            )
    return ""


def check_factor(name: str, factor: Factor) -> None:
    """Refuse a column that would become a factor which its owner cannot have meant."""
    if factor.kind == "text":
        check_text(name, factor)
    _check_identifier(name, factor)
    if factor.kind == "text":
        _check_spelling(name, factor)


def _check_identifier(name: str, factor: Factor) -> None:
    levels = factor.used()
    if len(levels) >= max(_MANY_LEVELS, _IDENTIFIER_SHARE * len(factor)):
        raise PynnetError(
            f"{name} has {len(levels):,} levels in {len(factor):,} rows, such as "
            f"{listing(levels[:1])}, so it looks like an identifier. Leave it out "
            f"(y ~ . - {quoted(name)}) or make it the index. {_if_meant(name)}"
        )


def _if_meant(name: str) -> str:
    return f"If you mean a factor, write factor({quoted(name)}) in a formula."


def check_finite(values: Mapping[str, Value], among: Any, index: Any) -> None:
    """Refuse an infinite value in the rows `among`, a mask or True for all."""
    for label, value in values.items():
        array = value.values if isinstance(value, Matrix) else value
        if isinstance(array, np.ndarray) and array.dtype.kind == "f":
            infinite = np.isinf(array)
            found = (infinite.any(axis=1) if array.ndim == 2 else infinite) & among
            if found.any():
                row = int(found.argmax())
                raise PynnetError(
                    f"{label} is infinite ({array[infinite][0]}) in {found.sum():,} of the rows, "
                    f"first in row {row if index is None else index[row]}. Drop those rows, make "
                    "the values missing, or use a transform that stays finite, such as log1p."
                )
