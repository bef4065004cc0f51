"""New rows that come with their response and weights, to judge a fit by."""

from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.data.design import Design
from pynnet.data.rows import check_weights, read_labels, read_weights
from pynnet.data.sample import Sample
from pynnet.display import counted
from pynnet.errors import PynnetError, warn
from pynnet.formula.parser import parse
from pynnet.formula.syntax import names_in
from pynnet.tables.checks import check_new_labels
from pynnet.tables.reading import Table, check_rows, is_sparse, read_table


def read_observed(
    design: Design, source: str | None, newdata: Any, length: int, y: Any, weights: Any = None
) -> tuple[Any, Floats]:
    """Return new rows' response and case weights, by default those of the column `source`.

    A weight is NaN where either is missing.
    """
    bare = _is_bare(newdata)
    if y is None and bare:
        raise PynnetError("An array holds no named response. Give it too, as in (fit, x, y).")
    observed, complete = design.observed(newdata if y is None else y)
    if len(observed) != length:
        raise PynnetError(f"y has {counted(len(observed), 'row')}, but newdata has {length:,}.")
    if y is not None and isinstance(newdata, pd.DataFrame | pd.Series):
        check_rows("y", y, length, newdata.index)
    table = Table((), length, dict[str, Any]().__getitem__) if bare else read_table(newdata)
    if weights is None and _can_weight(source, table):
        weights = source
    values = np.ones(length) if weights is None else read_weights(weights, table)
    present = complete & ~np.isnan(values)
    if weights is not None and present.any():
        check_weights(values[present], pd.RangeIndex(length)[present])
    return observed, np.where(present, values, np.nan)


def precisions(sample: Sample, newdata: Any, length: int) -> Floats:
    """Return the weights that set new responses' variances: ones, unless they are precisions."""
    if not sample.cases.are_precisions:
        return np.ones(length)
    if newdata is None:
        weights = sample.weights
    elif not _is_bare(newdata) and _can_weight(sample.weights_name, table := read_table(newdata)):
        weights = read_weights(sample.weights_name, table)
    else:
        name = sample.weights_name
        remedy = f"Add {name}" if name else "Fit with a column's name as weights, and add it"
        warn(
            "A new response's variance depends on its precision weight, so these intervals are "
            f"for a weight of 1. {remedy} to the new data for others."
        )
        return np.ones(length)
    return np.where(weights > 0, weights, np.nan)


def known_groups(sample: Sample, labels: pd.Index | None, newdata: Any) -> Ints | None:
    """Return each row's place among the groups' `labels`, or -1; None if rows name no group."""
    if newdata is None:
        return sample.groups
    name = sample.groups_name
    if labels is None or _is_bare(newdata) or not _can_weight(name, table := read_table(newdata)):
        return None
    given = np.asarray(read_labels("groups", name, table))
    places = np.asarray(labels.get_indexer(given), np.int64)
    if (new := (places < 0) & ~pd.isna(given)).any():
        check_new_labels(str(name), pd.Index(given[new]).unique(), labels)
    return places


def _is_bare(newdata: Any) -> bool:
    return is_sparse(newdata) or isinstance(newdata, np.ndarray | list)


def _can_weight(source: str | None, table: Table) -> bool:
    """Tell whether a table has the weights' column, or all that their expression reads."""
    if source is None or source in table.names:
        return source is not None
    try:
        return set(names_in(parse(source))) <= set(table.names)
    except PynnetError:  # the name of a column, which is no expression
        return False


def scorable(complete: Any, weights: Floats) -> Any:
    """Return the rows that have a prediction, a response and a weight."""
    kept = complete & ~np.isnan(weights)
    if not weights[kept].any():
        raise PynnetError(
            "No row of newdata can be scored: each has a missing value, a level that was never "
            "seen, or no weight."
        )
    return kept


def x_and_y(newdata: Any) -> tuple[Any, Any]:
    """Split a pair (x, y). Other data holds its own response."""
    return newdata if isinstance(newdata, tuple) and len(newdata) == 2 else (newdata, None)
