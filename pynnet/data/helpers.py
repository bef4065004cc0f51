"""Small functions that R's users of nnet expect."""

from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import check_memory
from pynnet.errors import PynnetError
from pynnet.formula import bases
from pynnet.formula.evaluate import as_constant
from pynnet.tables.checks import check_finite, check_text
from pynnet.tables.reading import Table, has_rows, read_column, read_table, unwrapped
from pynnet.tables.values import Factor, as_factor, numbers


class _Numbers(dict[str, float]):
    """pandas deep-copies a frame's attrs whenever a column is read; numbers need no such care."""

    def __deepcopy__(self, memo: Any) -> _Numbers:
        return _Numbers(self)


def scale(x: Any, center: Any = True, scale: Any = True) -> Any:
    """Centre and scale columns as R's ``scale`` does, dividing by n - 1.

    Parameters
    ----------
    x : data frame, Series or array
        Missing values stay missing, and a constant column becomes zeros. A frame's columns that
        are not numeric are left alone.
    center, scale : bool or array-like
        Whether to subtract the mean and divide by the standard deviation; or the numbers to use,
        one for each numeric column (by name, if they come in a Series or dict).

    Returns
    -------
    pandas.DataFrame, pandas.Series or numpy.ndarray
        pandas results keep the numbers used in ``attrs["center"]`` and ``attrs["scale"]``.
    """
    table = read_table(x, "x")
    columns = {name: unwrapped(table.column(name)) for name in table.names}
    numeric = {name: v for name, c in columns.items() if (v := _numbers(name, c)) is not None}
    if not numeric or (not table.named and len(numeric) < len(columns)):
        raise PynnetError("scale needs numeric columns.")
    check_finite(numeric, True, table.index)
    used: dict[str, dict[str, float]] = {"center": _Numbers(), "scale": _Numbers()}
    each = _per_column("center", center, numeric), _per_column("scale", scale, numeric)
    for name, own_center, own_scale in zip(numeric, *each, strict=True):
        with np.errstate(all="ignore"):
            learnt = bases.learn_scale(numeric[name], own_center, own_scale)
            columns[name] = bases.scale(numeric[name], **learnt)
        used["center"][name] = float(learnt["center"])
        used["scale"][name] = float(learnt["scale"] or 1)
    result = _like(x, table, columns)
    if not isinstance(result, np.ndarray):
        result.attrs.update(used)
    return result


def _numbers(name: str, column: Any) -> Any:
    if column.dtype.kind in "mM" or pd.api.types.infer_dtype(column) in ("date", "period", "time"):
        return None
    value = read_column(name, column)
    return value if isinstance(value, np.ndarray) else None


def _per_column(what: str, given: Any, names: Any) -> list[Any]:
    if isinstance(given, pd.Series | dict):
        by_name = {str(name): value for name, value in given.items()}
        given = [by_name[name] for name in names if name in by_name]
    values = as_constant(list(given)) if has_rows(given) else (as_constant(given),) * len(names)
    if len(values) != len(names) or not all(isinstance(v, bool | float) for v in values):
        raise PynnetError(
            f"{what} must be True, False or a number for each of the {len(names)} numeric columns."
        )
    return list(values)


def _like(x: Any, table: Table, columns: dict[str, Any]) -> Any:
    if isinstance(x, pd.Series):
        return pd.Series(*columns.values(), index=x.index, name=x.name)
    if not table.named:
        return np.column_stack(list(columns.values())).reshape(np.shape(x))
    result = pd.DataFrame(columns, index=table.index)
    return result.set_axis(x.columns, axis=1) if isinstance(x, pd.DataFrame) else result


def class_ind(classes: Any) -> pd.DataFrame:
    """Make a 0/1 column for each class, as R's ``class.ind`` does.

    Parameters
    ----------
    classes : array-like
        A label per row. A row whose label is missing gets NaN.

    Returns
    -------
    pandas.DataFrame
        With a column per level, and the index of `classes` if it has one.
    """
    if not has_rows(classes) or np.ndim(unwrapped(classes)) != 1:
        raise PynnetError("class_ind needs one label per row.")
    factor = as_factor(read_column("classes", classes))
    check_memory("The class indicators", len(factor) * len(factor.levels), "Merge classes.")
    table = (factor.codes[:, None] == np.arange(len(factor.levels))).astype(np.float64)
    table[factor.codes < 0] = np.nan
    index = classes.index if isinstance(classes, pd.Series) else None
    return pd.DataFrame(table, index, list(factor.levels), copy=False)


def which_is_max(x: Any) -> Any:
    """Find the largest value, as R's ``which.is.max`` does, but counting from 0.

    Parameters
    ----------
    x : array-like
        A vector, or a matrix with a case in each row. Missing values are passed over.

    Returns
    -------
    int or numpy.ndarray
        The position, or one for each row. The first wins a tie, and -1 means that all are missing.
    """
    values = x if isinstance(x, np.ndarray) and _is_plain(x) else _as_numbers(x)
    is_vector = np.ndim(x) == 1 and values.size == len(values)
    values = values.reshape(1, -1) if is_vector else values
    found = values.argmax(axis=1)
    # argmax stops at a NaN, so only the rows that have one need a second look.
    gappy = np.flatnonzero(np.isnan(values[np.arange(len(values)), found]))
    is_largest = values[gappy] == np.fmax.reduce(values[gappy], axis=1, keepdims=True)
    found[gappy] = np.where(is_largest.any(axis=1), is_largest.argmax(axis=1), -1)
    return int(found[0]) if is_vector else found


def _is_plain(x: np.ndarray) -> bool:
    return type(x) is np.ndarray and x.dtype.kind in "iuf" and x.ndim in (1, 2) and x.size > 0


def _as_numbers(x: Any) -> np.ndarray:
    table = read_table(x, "x")
    columns = [read_column(name, table.column(name)) for name in table.names]
    for name, column in zip(table.names, columns, strict=True):
        if isinstance(column, Factor) and column.kind != "logical":
            check_text(name, column)
            raise PynnetError(f"which_is_max needs numbers, but {name} holds labels.")
    if not table.length or not columns:
        raise PynnetError("which_is_max needs at least one value.")
    return np.column_stack([numbers(column) for column in columns])
