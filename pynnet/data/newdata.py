"""Matching new data's columns to those a model was fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pynnet.errors import PynnetError, warn
from pynnet.tables.checks import check_text, unknown_column
from pynnet.tables.reading import Table, read_column, read_documents, read_table
from pynnet.tables.values import (
    Factor,
    Matrix,
    Value,
    as_factor,
    has_any_type,
    level_text,
    listing,
    logical,
    missing,
)

_MOST_NAMES = 100


def read_newdata(newdata: Any, wanted: Sequence[str], order: Sequence[str], named: bool) -> Table:
    """Return new data under the training names: by name if both sides have names, else in order."""
    if isinstance(newdata, pd.Series) and wanted and all(name in newdata.index for name in wanted):
        row = read_table(newdata.to_dict(), "newdata")  # one row of a frame
        return replace(row, index=pd.Index([0 if newdata.name is None else newdata.name]))
    table = read_table([newdata] if isinstance(newdata, Real) else newdata, "newdata")
    if table.named:
        present = set(table.names)
        absent = [name for name in wanted if name not in present]
        if not absent:
            return table
        if named and not _numbered(table.names):
            raise unknown_column(absent[0], table.names, "The new data")
    elif not wanted:
        return table
    elif len(table.names) == 1 < len(order) == table.length and np.ndim(newdata) == 1:
        table = read_table([list(newdata)], "newdata")
    if len(table.names) != len(order):
        raise PynnetError(
            f"The new data has {len(table.names):,} column(s), but the fit needs {len(order):,}: "
            f"{listing(order)}. Give them in that order, or by name in a data frame."
        )
    if named and len(order) > 1 and not _numbered(order):
        _warn_of_order("The new data", order)
    source = dict(zip(order, table.names, strict=True))
    return replace(table, names=tuple(order), column=lambda name: table.column(source[name]))


def _numbered(names: Sequence[str], first: int = 0) -> bool:
    """Tell the labels that columns get when nobody names them."""
    return tuple(names) == tuple(map(str, range(first, first + len(names))))


def _warn_of_order(what: str, order: Sequence[str]) -> None:
    warn(
        f"{what} has no column names, but the model was fitted with names. Its columns are taken "
        f"to be, in order: {listing(order, _MOST_NAMES)}. To match them by name, give a data frame."
    )


def row_labels(table: Table) -> pd.Index | None:
    """Return the index that results should have; None for an array."""
    return pd.RangeIndex(table.length) if table.named and table.index is None else table.index


def conformed(table: Table, names: Sequence[str], like: Mapping[str, Value]) -> dict[str, Value]:
    """Read the variables, each in the type and with the levels of its training prototype."""
    return {name: _conformed(name, table.column(name), like[name], table.named) for name in names}


def _conformed(name: str, column: Any, like: Value, strict: bool) -> Value:
    if isinstance(like, np.ndarray) and like.dtype == object:
        return read_documents(name, column)
    value = read_column(name, column)
    if has_any_type(like) and not isinstance(value, Matrix):
        return value
    if isinstance(like, np.ndarray) and isinstance(value, np.ndarray):
        return value
    if isinstance(like, Matrix):
        if isinstance(value, Matrix) and len(value.names) == len(like.names):
            by_name = value.names != like.names and sorted(value.names) == sorted(like.names)
            if _numbered(value.names, 1) and not any(_numbered(like.names, k) for k in (0, 1)):
                _warn_of_order(f"{name} in the new data", like.names)
            order = [value.names.index(n) for n in like.names] if by_name else slice(None)
            return Matrix(value.values[:, order], like.names)
    elif not isinstance(value, Matrix):
        if missing(value).all():
            nothing = np.full(len(value), -1)
            return replace(like, codes=nothing) if isinstance(like, Factor) else nothing * np.nan
        factor = as_factor(value)
        if isinstance(like, Factor) and like.kind == "r":  # R keeps every level as text
            factor = factor.spelt_as(like.levels)
            factor = replace(factor, levels=tuple(map(level_text, factor.levels)))
        found = _type(factor)
        if isinstance(like, np.ndarray):
            if found == "numbers" or (found == "logical values" and not strict):
                return factor.per_row(np.array(factor.levels, dtype=np.float64), np.nan)
            if factor.kind == "text":
                check_text(name, factor)
        elif found == _type(like) or "labels" in (found, _type(like)):
            return _extended(factor, like)
        elif like.kind == "logical" and not strict and set(factor.levels) <= {0, 1}:
            return logical(value == 1, missing(value))
    example = (
        "" if isinstance(value, Matrix) else f", such as {listing(as_factor(value).used()[:1])}"
    )
    levels = f" ({listing(like.levels)})" if isinstance(like, Factor) else ""
    raise PynnetError(
        f"{name} held {_type(like)}{levels} when the model was fitted, but the new data has "
        f"{_type(value)}{example}. Give it the same type."
    )


def _extended(factor: Factor, like: Factor) -> Factor:
    """Put new levels last. They are errors only where the formula needs to know them."""
    known = set(like.levels)
    unseen = tuple(level for level in factor.used() if level not in known)
    levels = like.levels + unseen if unseen else like.levels
    return replace(like, codes=factor.with_levels(levels).codes, levels=levels, unseen=len(unseen))


def _type(value: Value) -> str:
    if isinstance(value, Matrix):
        return f"{len(value.names)} columns of numbers"
    kinds = set(map(type, value.levels)) if isinstance(value, Factor) else {float}
    if kinds <= {int, float}:
        return "numbers"
    return "text" if kinds == {str} else "logical values" if kinds == {bool} else "labels"
