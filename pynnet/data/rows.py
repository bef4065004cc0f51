"""Which rows a model is fitted to, and their weights and groups."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Bools, Floats, Ints
from pynnet.data.frame import ModelFrame
from pynnet.errors import PynnetError, warn
from pynnet.formula.evaluate import Scope, column_value
from pynnet.formula.names import Names
from pynnet.formula.parser import parse
from pynnet.formula.syntax import Call, Const, Name, names_in, walk
from pynnet.tables.checks import check_finite, check_text
from pynnet.tables.reading import Table, check_rows, has_rows, read_column, unwrapped
from pynnet.tables.spelling import quoted
from pynnet.tables.values import Factor, Matrix, Value, is_clean, listing, missing, numbers

Captured = dict[str, Any] | None


def _computed(text: str, table: Table, captured: Captured) -> Value:
    tree = Name(text) if text in table.names else parse(text)
    return column_value(text, Names(table, captured).bind([tree]).learn(tree).value, table.length)


def read_weights(weights: Any, table: Table, captured: Captured = None) -> Floats:
    """Return a weight per row, from a column's name or from values."""
    if isinstance(weights, str):
        value = _computed(weights, table, captured)
    else:
        check_rows("weights", weights, table.length, table.index)
        value = read_column("weights", weights)
    if isinstance(value, Factor) and value.kind != "logical":
        if isinstance(weights, str) and value.kind == "text":
            check_text(weights, value)
        raise PynnetError(
            f"weights must be numbers, not labels such as {listing(value.levels, 3)}."
        )
    if isinstance(value, Matrix):
        raise PynnetError(f"weights must be one number per row, not {len(value.names)}.")
    return np.array(numbers(value))


def check_weights(weights: Floats, index: pd.Index) -> None:
    """Refuse negative weights, and weights that are all zero."""
    if weights.min() < 0:
        row = int(weights.argmin())
        raise PynnetError(
            f"weights must not be negative, but row {index[row]} has {weights[row]:g}. "
            "A weight of 0 leaves a row out."
        )
    if not weights.any():
        raise PynnetError("All weights are zero, so no rows are left.")


def read_labels(name: str, given: Any, table: Table, captured: Captured = None) -> Any:
    """Return a label of any type for each row, from a column, an expression or values."""
    if isinstance(given, str) and given not in table.names:
        value = _computed(given, table, captured)
        given = value.categorical() if isinstance(value, Factor) else numbers(value)
    elif isinstance(given, str):
        given = table.column(given)
    check_rows(name, given, table.length, table.index)
    labels = unwrapped(given)
    if labels.ndim != 1:
        raise PynnetError(f"{name} must be one label per row, not of shape {labels.shape}.")
    return labels


def read_subset(subset: Any, table: Table, captured: Captured = None) -> Ints:
    """Return the positions chosen by a mask, by positions or by an expression's text."""
    if isinstance(subset, slice):
        return np.arange(table.length)[subset]
    if not isinstance(subset, str) and not has_rows(subset):
        raise PynnetError(
            f"subset must be a mask, positions or text such as 'x > 0', not {subset!r}."
        )
    value = (
        _computed(subset, table, captured)
        if isinstance(subset, str)
        else read_column("subset", subset)
    )
    if isinstance(value, Factor) and value.kind == "logical":
        if not isinstance(subset, str):
            check_rows("subset", subset, table.length, table.index)
        return np.flatnonzero(value.codes == 1)
    if not isinstance(value, np.ndarray) or isinstance(subset, str):
        raise PynnetError("subset must be true or false in each row, or be positions of rows.")
    if len(value) == table.length > 2 and np.isin(value, (0, 1)).all():
        raise PynnetError("subset holds only 0 and 1. If it is a mask, use subset == 1.")
    own_labels = table.index is not None and not table.index.equals(pd.RangeIndex(table.length))
    if isinstance(subset, pd.Index) and own_labels:
        raise PynnetError("subset takes positions, not labels: use data.index.isin(labels).")
    wrong = ~((value >= 0) & (value < table.length) & (value == np.round(value)))
    if wrong.any():
        raise PynnetError(
            f"subset holds {value[wrong][0]:g}, but positions are whole numbers from 0 to "
            f"{table.length - 1:,}. To leave rows out, use a mask."
        )
    return value.astype(np.int64)


def incomplete_rows(
    frame: ModelFrame, extras: Mapping[str, Value], subset: Ints | None, na_action: str
) -> Bools | None:
    """Mark the rows with a missing value, if there are any, and refuse infinities."""
    table, variables = frame.names.table, frame.scope.variables
    flawed = {k: v for k, v in (frame.values | dict(extras)).items() if not is_clean(v)}
    gaps = {label: missing(value) for label, value in flawed.items()}
    for name in frame.formula.removed:
        if name not in variables:
            gaps[quoted(name)] = frame.names.missing(name)
    if not gaps:
        return None
    chosen = np.ones(table.length, dtype=bool)
    if subset is not None:
        chosen = np.bincount(subset, minlength=table.length) > 0
    lost = np.logical_or.reduce(list(gaps.values()))
    for label in flawed:
        if label in frame.learnt and isinstance(tree := frame.learnt[label].tree, Call):
            sources = {name: variables[name] for name in names_in(tree)}
            check_finite(sources, chosen & missing(flawed[label]), table.index)
    check_finite(flawed, chosen & ~lost, table.index)
    counts = {label: n for label, gap in gaps.items() if (n := int((gap & chosen).sum()))}
    worst = sorted(counts, key=counts.__getitem__, reverse=True)[:5]
    causes = ", ".join(f"{label} ({counts[label]:,})" for label in worst)
    if counts and na_action == "fail":
        raise PynnetError(
            f"Values are missing in {causes}, and na_action is 'fail'. Use na_action='omit' to "
            "leave those rows out."
        )
    if lost[chosen].all():
        raise PynnetError(
            f"No rows are left: all {chosen.sum():,} have a missing value, in {causes}. "
            "Drop such columns from the data and the formula, or fill them in."
        )
    for name in frame.formula.dotted + frame.formula.removed:
        if 2 * (count := counts.get(quoted(name), 0)) > chosen.sum():
            warn(
                f"{name} is missing in {count:,} of the {chosen.sum():,} rows, which are left out. "
                "To keep them, drop that column from the data."
            )
    for label in counts:
        if label in frame.learnt:
            _warn_if_undefined(frame, label, gaps[label] & chosen)
    return lost if counts else None


def _warn_if_undefined(frame: ModelFrame, label: str, lost: Bools) -> None:
    """Warn of rows that a transform lost, as log() loses negative numbers."""
    source = frame.sources[label]
    if any(isinstance(node, Const) and node.value != node.value for node in walk(source)):
        return  # The formula asks for NA.
    for name in names_in(frame.learnt[label].tree):
        lost = lost & ~missing(frame.scope.variables[name])
    if lost.any():
        index, row = frame.names.table.index, int(lost.argmax())
        warn(
            f"{label} is undefined in {lost.sum():,} of the rows, first in row "
            f"{row if index is None else index[row]}. They are left out as if missing."
        )


def check_row_by_row(frame: ModelFrame) -> None:
    """Refuse a function of the user's whose value in a row depends on the other rows."""
    scope, length = frame.scope, frame.names.table.length
    for label, learnt in frame.learnt.items() if scope.functions else ():
        calls = [n.function for n in walk(learnt.tree) if isinstance(n, Call)]
        if not (own := [function for function in calls if function in scope.functions]):
            continue
        rows = np.arange(length)[length // 3 :: -1][:200]
        variables = {name: scope.variables[name][rows] for name in names_in(learnt.tree)}
        again = Scope(variables, scope.constants, scope.functions).evaluate(learnt.tree)
        if not _same(again, learnt.value[rows]):
            raise PynnetError(
                f"In {label}, {own[0]}() gives a row a value that depends on the other rows, so "
                "predictions for new data would be wrong. Pass it what it needs, as in "
                f"{own[0]}(x, mean(x)), use scale() or cut(), or make it a column of the data."
            )


def _same(one: Any, other: Value) -> bool:
    if isinstance(one, Factor) and isinstance(other, Factor):
        return np.array_equal(one.labels(), other.labels())
    if isinstance(one, Factor) or isinstance(other, Factor):
        return bool(isinstance(one, Value) and missing(one).all() and missing(other).all())
    one, other = numbers(one), numbers(other)
    size = np.abs(other[np.isfinite(other)]).max(initial=0)
    return one.shape == other.shape and np.allclose(one, other, 0, 1e-6 * size, equal_nan=True)
