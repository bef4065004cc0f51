"""Counts whose variance is their mean."""

from typing import Any

import numpy as np

from pynnet.arrays import Floats
from pynnet.families.family import diagonal, is_whole
from pynnet.families.logarithmic import REACH, Logarithmic, bounded, rough_null
from pynnet.jit import inner
from pynnet.simd.elementary import exp, log
from pynnet.simd.lanes import WIDTH, filled, if_less, load, store, total


class Poisson(Logarithmic):
    """The loss is half the deviance."""

    name = "poisson"

    def loss(self, mean: Floats, targets: Floats, floor: float = 0.0) -> Floats:
        ratio = np.where(targets > 0, targets / mean, 1.0)
        return (targets * np.log(ratio) - targets + mean)[..., 0]

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        return y - t, diagonal(y)

    def null(self, targets: Floats, offsets: Floats | None, weights: Floats) -> Floats | None:
        return rough_null(targets.T, None if offsets is None else offsets.T, weights)[1][:, None]

    def variance(self, mean: Floats) -> Floats:
        return mean

    def has_density(self, targets: Floats, precisions: Floats) -> bool:
        return is_whole(targets[:, 0] * precisions)

    def takes_precisions(self, targets: Floats, weights: Floats) -> bool:
        return True  # a rate's precision is its exposure

    def exposures(self, precisions: Floats) -> Floats:
        return precisions


POISSON = Poisson()


@inner
def poisson_loss(layout: Any, workspace: Floats, width: int, wts: Floats) -> float:
    """Return the weighted loss of the rows on the workspace, and leave their deltas."""
    loss = filled(0.0)
    for r in range(0, width, WIDTH):
        link, t = load(workspace, layout.outputs, r), load(workspace, layout.targets, r)
        weight = load(workspace, layout.case_weight, r)
        gap = exp(bounded(link)) - t
        loss += weight * (
            t * (log(if_less(t, 1e-300, 1.0, t)) - if_less(REACH, link, REACH, link)) + gap
        )
        store(workspace, layout.deltas + layout.outputs, r, weight * gap)
    return total(loss)
