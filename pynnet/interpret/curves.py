"""The three ways to turn a model into a curve along one or two variables.

They are predictions at fixed values, partial dependence (Friedman 2001), and accumulated local
effects (Apley and Zhu 2020).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.data.inputs import Inputs
from pynnet.inference.uncertainty import Uncertainty
from pynnet.interpret.variables import Rows
from pynnet.tables.values import Value, as_factor

Points = Mapping[str, Value]
"""The variables that vary, each with a value for every point."""


def at_points(uncertainty: Uncertainty, rows: Rows, points: Points, level: float) -> Floats:
    """Predict each point. Every variable is given, though some have one value for all points."""
    repeated = rows.take(np.zeros(_count(points), np.int64))
    return uncertainty.row_limits(repeated.changed(points).inputs(), level)


def partial(uncertainty: Uncertainty, rows: Rows, points: Points, level: float) -> Floats:
    """Average the predictions of all rows, once for each point."""
    means = [
        mean_prediction(uncertainty, rows.changed({k: v[j : j + 1] for k, v in points.items()}))
        for j in range(_count(points))
    ]
    return uncertainty.limits(np.stack(means, axis=1), level)


def accumulated(
    uncertainty: Uncertainty, rows: Rows, name: str, edges: Value, level: float
) -> Floats:
    """Add up the mean change across each step between `edges`, among the rows within it.

    The curve is then moved so that its average over the rows is the average prediction.
    """
    count = len(edges)
    place = _places(rows, name, edges)
    order = np.argsort(place, kind="stable")
    starts = np.searchsorted(place[order], np.arange(count + 1))
    at_point = np.bincount(place[place >= 0], rows.weights[place >= 0], count)
    discrete, overall = rows.is_discrete(name), mean_prediction(uncertainty, rows)
    steps = np.zeros((len(overall), count, overall.shape[1]))
    for j in range(1, count):
        within = rows.take(order[starts[j - discrete] : starts[j + 1]])
        if len(within):
            low, high = (within.changed({name: edges[k : k + 1]}) for k in (j - 1, j))
            steps[:, j] = Change.between(low, high).stack(uncertainty)
    curve = np.cumsum(steps, axis=1)
    if not discrete:  # a row lies, on average, midway along its step
        at_point = (at_point + np.append(at_point[1:], 0.0)) / 2
    centre = np.einsum("dgk,g->dk", curve, at_point / (at_point.sum() or np.nan))
    return uncertainty.limits(curve + (overall - centre)[:, None], level)


def mean_prediction(uncertainty: Uncertainty, rows: Rows) -> Floats:
    """Return the stack of weighted mean predictions, over the rows where they are defined."""
    inputs = rows.inputs()
    return uncertainty.total(inputs, _shares(rows.weights * inputs.complete))


class Change(NamedTuple):
    """A weighted mean change in prediction, from each row of one table to that of another."""

    before: Inputs
    after: Inputs
    shares: Floats

    @classmethod
    def between(cls, low: Rows, high: Rows, distance: Floats | float = 1.0) -> Change:
        """Average over the rows where both ends are defined, each per its own `distance`."""
        before, after = low.inputs(), high.inputs()
        return cls(
            before, after, _shares(low.weights * before.complete * after.complete) / distance
        )

    def stack(self, uncertainty: Uncertainty) -> Floats:
        """Return the change for the fit and for each of its variants."""
        return uncertainty.total(self.after, self.shares) - uncertainty.total(
            self.before, self.shares
        )


def _shares(weights: Floats) -> Floats:
    return weights / (weights.sum() or np.nan)


def _count(points: Points) -> int:
    return max(map(len, points.values()))


def _places(rows: Rows, name: str, edges: Value) -> Ints:
    """Return each row's level, or the edge that ends its step; -1 where it has none."""
    if rows.is_discrete(name):
        levels = as_factor(edges).labels()
        return rows.factor(name).with_levels(tuple(levels)).codes
    values, ends = rows.numbers(name), np.asarray(edges)
    place = np.clip(np.searchsorted(ends, values), 1, len(ends) - 1)
    return np.where((ends[0] <= values) & (values <= ends[-1]), place, -1)
