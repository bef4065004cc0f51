"""Gross outliers in the inputs, such as 9999 for a missing value, and scales that ignore them."""

import numpy as np

from pynnet.arrays import Bools, Floats, moments

# An empty stretch of 3 ranges lets one row in 300 inflate a normal's standard deviation by half.
_GAP = 3.0


def gross_outliers(columns: Floats, weights: Floats) -> dict[int, Bools]:
    """Mark the outlying rows of each input that has any. `columns` is inputs by rows.

    An input's bulk holds at least its central 60% of rows and its central half of distinct values.
    It ends at the first gap that is more than `_GAP` times as wide as the bulk so far. Skewed
    and few-valued inputs have no such gap.
    """
    used, found = slice(None) if weights.all() else weights > 0, {}
    for j, column in enumerate(columns):
        ordered = np.sort(column[used])
        gaps, fifth = ordered[1:] - ordered[:-1], len(ordered) // 5
        low, high = ordered[fifth], ordered[-1 - fifth]
        if gaps.max(initial=0.0) <= _GAP * (high - low):
            continue
        distinct = ordered[np.append(True, gaps > 0)]
        quarter = (len(distinct) + 1) // 4
        low, high = min(low, distinct[quarter]), max(high, distinct[-1 - quarter])
        if low < high:
            top = _end_of_bulk(distinct[distinct >= high], low)
            bottom = -_end_of_bulk(-distinct[distinct <= low][::-1], -high)
            if (outlying := ((column > top) | (column < bottom)) & (weights > 0)).any():
                found[j] = outlying
    return found


def _end_of_bulk(ascending: Floats, start: float) -> float:
    return float(
        ascending[np.argmax(np.diff(ascending, append=np.inf) > _GAP * (ascending - start))]
    )


def bulk_moments(columns: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return each input's mean and standard deviation, without its `gross_outliers`."""
    mean, spread = moments(columns, weights)
    for j, outlying in gross_outliers(columns, weights).items():
        (mean[j],), (spread[j],) = moments(columns[j : j + 1], weights * ~outlying)
    return mean, spread
