"""Quantities, fitted by least squares."""

from typing import Any, NamedTuple

import numpy as np

from pynnet.arrays import Floats, moments
from pynnet.families.family import Distribution, Family, Start, Wording, diagonal
from pynnet.jit import inner
from pynnet.simd.lanes import WIDTH, filled, load, store, total


class Gaussian(Family):
    """Linear outputs and squared error."""

    name = "gaussian"
    least_squares = identity = free_dispersion = in_r = True
    wording = Wording("RSS", "R-squared", "least squares")
    score_names = ("rmse", "mae")

    def mean(self, link: Floats) -> Floats:
        return link

    def link(self, mean: Floats) -> Floats:
        return mean

    def moved(self, moves: Floats, mean: Floats) -> Floats:
        return moves * np.ones_like(mean)

    def over_population(self, links: Floats, sd: Floats, groups: int) -> Floats:
        return links

    def loss(self, mean: Floats, targets: Floats, floor: float = 0.0) -> Floats:
        return np.square(mean - targets).sum(axis=-1)

    def scores(self, mean: Floats, targets: Floats) -> tuple[Floats, Floats]:
        return self.loss(mean, targets) / targets.shape[-1], np.abs(mean - targets).mean(axis=-1)

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        return 2 * (y - t), diagonal(np.full_like(y, 2.0))

    def start(self, t: Floats, offsets: Floats | None, weights: Floats) -> Start:
        mean, spread = moments(t if offsets is None else t - offsets, weights)
        return Start(mean, np.where(spread > 0, spread, 1.0), float(np.sum(spread**2)))

    def null(self, targets: Floats, offsets: Floats | None, weights: Floats) -> Floats | None:
        if offsets is None:
            return super().null(targets, None, weights)
        return offsets + np.einsum("i,ik->k", weights, targets - offsets) / weights.sum()

    def has_dispersion(self, targets: Floats) -> bool:
        return True

    def has_percentiles(self, trials: bool) -> bool:
        return False

    def distribution(self, mean: Floats, variance: Floats, precisions: Floats) -> Distribution:
        return Distribution(_Normal(mean, variance))


class _Normal(NamedTuple):
    """As much of SciPy's as is needed, since importing scipy.stats takes longer than a fit."""

    mean: Floats
    variance: Floats

    def logpdf(self, y: Floats) -> Floats:
        return -(np.log(2 * np.pi * self.variance) + (y - self.mean) ** 2 / self.variance) / 2


GAUSSIAN = Gaussian()


@inner
def squares_loss(layout: Any, workspace: Floats, width: int, wts: Floats) -> float:
    """Return Σ weight (output - target)² over the rows on the workspace, and leave their deltas."""
    loss = filled(0.0)
    for k in range(layout.n_outputs):
        unit = layout.outputs + k
        for r in range(0, width, WIDTH):
            gap = load(workspace, unit, r) - load(workspace, layout.targets + k, r)
            delta = load(workspace, layout.case_weight, r) * gap
            loss += delta * gap
            store(workspace, layout.deltas + unit, r, delta * 2.0)
    return total(loss)
