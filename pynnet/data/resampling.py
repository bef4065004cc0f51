"""Resamples as case weights, drawn a chunk at a time so that they can be drawn again."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from pynnet.arrays import Bools, Floats, Ints
from pynnet.data.sample import Sample
from pynnet.formula.evaluate import Scope
from pynnet.rng import generator
from pynnet.tables.values import as_factor

_CHUNK_WORK, _LARGEST_CHUNK = 10_000_000, 50  # rows times weights; resamples
_ALWAYS_DRAWN = 40  # so many units are all left out of a resample once in e^40 times
_FEW = 5


@dataclass(frozen=True, eq=False)
class Resampler:
    """Draws `count` resamples of cases, or of whole clusters.

    A *unit* is what is drawn: a cluster or a row. Under frequency weights a row stands for that
    many cases, and its chance is in proportion.
    """

    sample: Sample
    count: int
    seed: int
    size: int  # of the model, which sets the chunks

    @cached_property
    def chunks(self) -> list[range]:
        """The resamples of each chunk, which depend on the problem alone."""
        step = int(np.clip(_CHUNK_WORK // (len(self.sample) * self.size), 1, _LARGEST_CHUNK))
        return [range(k, min(k + step, self.count)) for k in range(0, self.count, step)]

    @cached_property
    def cases(self) -> Floats:
        """How many independent cases each unit stands for."""
        return self.sample.cases.multiplicities

    def draw(self, chunk: range) -> tuple[Floats, Bools]:
        """Return a chunk's case weights, and which resamples were smoothed.

        A resample that lacks a level would say nothing about it. In its place comes a draw of
        the Bayesian bootstrap, whose weights vary as much but are never zero.
        """
        random, cases = generator(self.seed, chunk.start), self.cases
        weights, smoothed = (
            self.sample.cases.resample(random, len(chunk)),
            np.zeros(len(chunk), bool),
        )
        if self._rare:
            smoothed = (self._rare_members @ weights.T == 0).any(axis=0)
            smooth = random.gamma(cases, size=(smoothed.sum(), len(cases)))
            weights[smoothed] = smooth * (cases.sum() / smooth.sum(axis=1, keepdims=True))
        return self.sample.cases.resampled_weights(weights), smoothed

    def scarce_levels(self) -> list[str]:
        """Name the levels with too few cases for resampling to show how they vary."""
        return [name for name, units in self._rare.items() if self.cases[units].sum() < _FEW]

    @cached_property
    def _rare(self) -> dict[str, Ints]:
        """The units of each level or class that a resample could miss."""
        sample, rare = self.sample, {}
        rows = np.flatnonzero(sample.weights)
        units, count = rows if sample.groups is None else sample.groups[rows], len(self.cases)
        for name, levels, codes in _factors(sample):
            known = codes[rows] >= 0
            level, unit = np.divmod(np.unique((codes[rows] * count + units)[known]), count)
            sizes = np.bincount(level, self.cases[unit])
            for k in np.flatnonzero((sizes > 0) & (sizes < _ALWAYS_DRAWN)):
                first, last = np.searchsorted(level, [k, k + 1])
                rare[f"{name} = {levels[k]}"] = unit[first:last]
        return rare

    @cached_property
    def _rare_members(self) -> Any:
        units = np.concatenate(list(self._rare.values()))
        ends = np.cumsum([0, *map(len, self._rare.values())])
        return csr_array((np.ones(len(units)), units, ends), (len(self._rare), len(self.cases)))


def _factors(sample: Sample) -> list[tuple[str, Any, Ints]]:
    """List the factors, the 0/1 variables and the classes: name, levels and each row's code."""
    design, found = sample.design, []
    scope = Scope(sample.raw, design.constants, design.functions)
    for label, expression in design.expressions.items():
        if expression.levels is not None:
            factor = as_factor(design.value(expression, scope, len(sample), strict=False))
            found.append((label, factor.levels, factor.codes))
    for name, j in design.plain_columns.items():
        if design.indicator[j]:
            found.append((name, (0, 1), sample.inputs.x[:, j].astype(np.int64)))
    response, y = design.response, sample.y
    if response.levels is not None:
        found.append((response.name, response.levels, y))
    elif np.isin(y, (0, 1)).all():
        columns = zip(response.columns, y.T.astype(np.int64), strict=True)
        found += [(name, (0, 1), codes) for name, codes in columns]
    return found
