"""The changes in one variable that `slopes` averages over some rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, pairwise, product
from typing import Any, NamedTuple

import numpy as np

from pynnet.arrays import Floats, moments
from pynnet.data.inputs import Inputs
from pynnet.errors import PynnetError
from pynnet.inference.uncertainty import Uncertainty
from pynnet.interpret.curves import Change
from pynnet.interpret.debiasing import Debiaser
from pynnet.interpret.variables import Rows
from pynnet.tables.values import level_text

CONTRASTS = ("reference", "pairwise", "sequential")
_STEP = 1e-4  # standard deviations; a central difference's error is then about 1e-8


class Average(NamedTuple):
    """A mean prediction, or a difference of two; and the same of the debiaser's regressors."""

    stack: Floats
    regressors: Floats

    def less(self, other: Average) -> Average:
        """Return the difference."""
        return Average(self.stack - other.stack, self.regressors - other.regressors)


@dataclass(frozen=True, eq=False)
class Averager:
    """Averages changes in prediction. `everyone` sets a variable's levels and its scale."""

    uncertainty: Uncertainty
    debiaser: Debiaser | None
    everyone: Rows

    def changes(self, rows: Rows, name: str, ends: Any, contrast: str) -> dict[str, Average]:
        """Return a variable's contrasts by their names; or that between two `ends`."""
        everyone = self.everyone
        if ends is not None:
            if np.shape(np.array(ends, object)) != (2,):
                raise PynnetError(
                    f"Give {name} two values to compare, as in (30, 40), not {ends!r}. For the "
                    f"slope at a value, use at={{{name!r}: {ends!r}}}."
                )
            return self._between(rows, name, list(ends), [(0, 1)])
        if everyone.is_discrete(name):
            levels = everyone.factor(name).levels
            places = range(len(levels))
            pairs = {"pairwise": combinations(places, 2), "sequential": pairwise(places)}
            return self._between(rows, name, levels, pairs.get(contrast, product([0], places[1:])))
        if np.isin(everyone.numbers(name), (0, 1)).all():
            return self._between(rows, name, (0, 1), [(0, 1)])
        return self._slope(rows, name)

    def _average(self, inputs: Inputs, shares: Floats) -> Average:
        regressors = self.debiaser.total(inputs, shares) if self.debiaser else np.empty(0)
        return Average(self.uncertainty.total(inputs, shares), regressors)

    def _change(self, change: Change) -> Average:
        before, after = (self._average(end, change.shares) for end in change[:2])
        return after.less(before)

    def _between(
        self, rows: Rows, name: str, values: Sequence[Any], pairs: Iterable[tuple[int, int]]
    ) -> dict[str, Average]:
        given = self.everyone.value_of(name, list(values))
        at = [partial(rows.changed, {name: given[k : k + 1]}) for k in range(len(values))]
        shares, whole = rows.weights / rows.weights.sum(), dict[int, Average]()
        for k, changed in enumerate(at):
            if (inputs := changed().inputs()).complete.all():
                whole[k] = self._average(inputs, shares)
        return {
            f"{level_text(values[k])} - {level_text(values[j])}": whole[k].less(whole[j])
            if j in whole and k in whole
            else self._change(Change.between(at[j](), at[k]()))
            for j, k in pairs
        }

    def _slope(self, rows: Rows, name: str) -> dict[str, Average]:
        x, every = rows.numbers(name), self.everyone.numbers(name)
        known = np.isfinite(every)
        deviation = moments(every[None, known], self.everyone.weights[known])[1][0] or 1.0
        if name in rows.stepped:
            label, step = "slope over 1 sd", np.full(len(x), deviation / 2)
        else:  # shorter steps near zero, where logs and roots bend sharply
            scale = np.clip(x, 1e-4 * deviation, deviation) if every[known].min() > 0 else deviation
            label, step = "slope", np.full(len(x), _STEP * scale)
        low, high = (
            np.where(rows.changed({name: end}).inputs().complete, end, x)
            for end in (x - step, x + step)
        )
        ends = rows.changed({name: low}), rows.changed({name: high})
        return {
            label: self._change(Change.between(*ends, np.where(high > low, high - low, np.inf)))
        }
