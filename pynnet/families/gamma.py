"""Positive amounts, such as costs, whose standard deviation is in proportion to their mean."""

from typing import Any

import numpy as np
lazy from scipy.stats import gamma

from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.families.family import Distribution, diagonal
from pynnet.families.logarithmic import REACH, Logarithmic, bounded, gamma_quantiles
from pynnet.jit import inner
from pynnet.simd.elementary import exp, log
from pynnet.simd.lanes import WIDTH, filled, if_less, load, store, total


class Gamma(Logarithmic):
    """The loss is half the deviance."""

    name = "gamma"
    free_dispersion = True

    def check(self, y: Floats, name: str) -> None:
        super().check(y, name)
        if zeros := int((y == 0).sum()):
            raise PynnetError(
                f'{name} is zero in {zeros:,} of the rows, but family="gamma" needs positive '
                f'amounts. Fit those alone, with subset="{name} > 0", or use family="poisson", '
                "which takes zeros and allows for overdispersion."
            )

    def loss(self, mean: Floats, targets: Floats, floor: float = 0.0) -> Floats:
        ratio = targets / mean
        return (ratio - 1 - np.log(ratio))[..., 0]

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        return 1 - t / y, diagonal(np.ones_like(y) if expected else t / y)

    def null(self, targets: Floats, offsets: Floats | None, weights: Floats) -> Floats | None:
        exposure = 1.0 if offsets is None else self.mean(offsets - offsets.max())
        return exposure * np.average(targets / exposure, 0, weights, keepdims=True)

    def variance(self, mean: Floats) -> Floats:
        return mean**2

    def distribution(self, mean: Floats, variance: Floats, precisions: Floats) -> Distribution:
        return Distribution(gamma(mean**2 / variance, scale=variance / mean))

    def quantile(self, mean: Floats, variance: Floats, precisions: Floats, share: Floats) -> Floats:
        return gamma_quantiles(mean, variance, share)


GAMMA = Gamma()


@inner
def gamma_loss(layout: Any, workspace: Floats, width: int, wts: Floats) -> float:
    """Return the weighted loss of the rows on the workspace, and leave their deltas."""
    loss = filled(0.0)
    for r in range(0, width, WIDTH):
        link, t = load(workspace, layout.outputs, r), load(workspace, layout.targets, r)
        weight = load(workspace, layout.case_weight, r)
        gap = log(if_less(t, 1e-300, 1.0, t)) - link
        ratio = exp(bounded(gap))
        loss += weight * (ratio - 1.0 - if_less(REACH, gap, REACH, gap))
        store(workspace, layout.deltas + layout.outputs, r, weight * (1.0 - ratio))
    return total(loss)
