"""Messages for data that was not read or typed as its owner meant."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from dateutil.parser import parse

from pynnet.errors import PynnetError, suggestion
from pynnet.tables.reading import date_error
from pynnet.tables.spelling import quoted
from pynnet.tables.values import Factor, Matrix, Value, listing

_MANY_LEVELS = 10
_IDENTIFIER_SHARE = 0.9
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?")
# With any grouping or decimal sign, or a clock's colons. The digits of m2 or chr7 are no number.
_GROUPS = r"(?:(?:[.'’\s]\d{3}|[,:]\d{2,3})(?!\d))*"
_NUMBER = re.compile(rf"(?<!\w)[-+−]?(?:\d+{_GROUPS}(?:[.,]\d+)?|[.,]\d+)(?:[eE][-+]?\d+)?")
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
    rest = [text.strip() for text in texts if not _MISSING_MARK.fullmatch(text)]
    some = rest[:: len(rest) // 50 + 1]  # dates are slow to parse
    if 2 * len(dates := list(filter(_is_date, some))) > len(some):
        raise PynnetError(f"{date_error(name, dates[0])} {_if_meant(name)}")
    units = Counter(_NUMBER.sub("#", text) for text in rest if _is_amount(text))
    many = max(units.values(), default=0) > max(_MANY_LEVELS, len(rest) / 2)
    bare = units["#"] == len(rest) > 1 and ":" not in "".join(rest)
    bare = bare and not all(map(_PLAIN_NUMBER.fullmatch, texts))  # else made text on purpose
    if bare or (many and not _are_codes(factor)):
        odd = [level for level in factor.levels if not _PLAIN_NUMBER.fullmatch(str(level))]
        raise PynnetError(
            f"{name} may hold labels or numbers: it is text {'because of' if odd else 'such as'} "
            f"{listing(odd or texts, 3)}. {_if_meant(name)} If you mean numbers, remove units and "
            "signs that are not ASCII and use pandas.to_numeric, or tell pandas.read_csv of "
            "decimal commas, thousands separators or na_values."
        )


def _are_codes(factor: Factor) -> bool:
    """Tell whether many numbers may be labels: they are whole, and often repeated."""
    whole = all(str(level).lstrip("-").isdecimal() for level in factor.levels)
    return whole and len(factor) >= _MANY_LEVELS * len(factor.used())


def _is_amount(text: str) -> bool:
    """Tell one number with any unit, such as "$4.50", from a numbered label, such as "site 4"."""
    found = _NUMBER.findall(text)
    return len(found) == 1 and not (found[0].isdigit() and text[0].isalpha())


def _is_date(text: str) -> bool:
    """Tell whether a text gives a day, a month and a year, so that no default shows through."""
    try:
        one, other = (parse(text, default=datetime(k, k, k), ignoretz=True) for k in (1, 3))
    except OverflowError, ValueError:
        return False
    return one == other and f"{one:%y}" in text and not _NUMBER.fullmatch(text.strip())


def _check_spelling(name: str, levels: Iterable[Any], if_meant: str) -> None:
    """Refuse levels that are one label typed in two ways, or a missing value read as a label."""
    seen: dict[str, Any] = {}
    for level in levels:
        key = _spelling(str(level))
        if str(level).strip() == "NA":
            raise PynnetError(
                f"{name} has the level {level!r}. If that marks a missing value, read it as one: "
                f"na_values in pandas, null_values in polars. {if_meant}"
            )
        if (other := seen.setdefault(key, level)) is not level:
            raise PynnetError(
                f"{name} has the levels {other!r} and {level!r}, which look the same. Make them "
                f"one, as with .replace({level!r}, {other!r}). {if_meant}"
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


def check_factor(name: str, factor: Factor, grouped: bool = False) -> None:
    """Refuse a column that would become a factor which its owner cannot have meant.

    Where each row is a group of cases, a level may well have only one row.
    """
    if factor.kind == "text":
        check_text(name, factor)
    if not grouped:
        _check_identifier(name, factor)
    if factor.kind == "text":
        _check_spelling(name, factor.used(), _if_meant(name))


def check_labels(name: str, labels: Any) -> None:
    """Refuse labels of groups, strata or folds that a predictor's spelling would not pass."""
    if labels.dtype.kind in "OUT" and not isinstance(labels, pd.Categorical):
        texts = sorted(str(label) for label in pd.unique(labels) if isinstance(label, str))
        _check_spelling(name, texts, "If the labels are right, make them a pandas Categorical.")


def check_new_labels(name: str, new: Iterable[Any], known: Iterable[Any]) -> None:
    """Refuse a new label that is a known one in another type or spelling, as "3" is for 3."""
    by_look = {_look(label): label for label in known}
    for label in new:
        other = by_look.get(_look(label))
        # As texts, "1.1" and "1.10" are different labels.
        texts = isinstance(label, str) and isinstance(other, str)
        if other is not None and not (texts and _spelling(label) != _spelling(str(other))):
            raise PynnetError(
                f"{name} has the label {label!r} in the new data, and had {other!r} when the model "
                "was fitted. Give it the same type and spelling, or a new group a label of its own."
            )


def _look(label: Any) -> Decimal | str:
    text = _spelling(str(label))
    return Decimal(text) if _PLAIN_NUMBER.fullmatch(text) and "e" not in text.lower() else text


def check_classes(name: str, factor: Factor) -> None:
    """Refuse a quantity as the classes of a response."""
    levels = factor.used()
    if len(levels) > 2 * _MANY_LEVELS and not _are_codes(factor):
        raise PynnetError(
            f"The response {name} has {len(levels):,} different numbers in {len(factor):,} rows, "
            "so it looks like a quantity, and this model takes each as a class. Fit it with "
            f"nnet(), or group it with cut(). If they are classes, write factor({name})."
        )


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
