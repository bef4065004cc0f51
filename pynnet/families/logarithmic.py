"""What the families with a log link share."""

import numpy as np
lazy from scipy.stats import nbinom, poisson

from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.families.family import Distribution, Family, Start, surprise
from pynnet.jit import inline
from pynnet.simd.lanes import Lanes, if_less

REACH = 230.0
"""A mean is held within exp(-REACH) and exp(REACH), so that no sum or square can overflow."""


class Logarithmic(Family):
    """One response that is never negative, whose mean is the exponential of its link."""

    logarithmic, in_r = True, False
    score_names = ("deviance", "mae")

    def check(self, y: Floats, name: str) -> None:
        if y.shape[1] > 1:
            raise PynnetError(
                f'family="{self}" takes one response. Fit each column of {name} alone.'
            )
        if y.min() < 0:
            raise PynnetError(
                f'{name} has {y.min():g}, but family="{self}" needs a response that is never '
                'negative. If that is a code for "missing", make it NaN. Otherwise use '
                'family="gaussian".'
            )

    def mean(self, link: Floats) -> Floats:
        return np.exp(link.clip(-REACH, REACH))

    def link(self, mean: Floats) -> Floats:
        return -surprise(mean, 1e-300)

    def moved(self, moves: Floats, mean: Floats) -> Floats:
        return moves[..., :1] * mean

    def scores(self, mean: Floats, targets: Floats) -> tuple[Floats, Floats]:
        return self.deviance(mean, targets), np.abs(mean - targets)[..., 0]

    def is_scattered(self, targets: Floats) -> bool:
        return True

    def start(self, t: Floats, offsets: Floats | None, weights: Floats) -> Start:
        """Measure the scatter on the link's scale, as a step of Fisher's scoring would see it."""
        level, mean = rough_null(t, offsets, weights)
        curvature = np.average(mean**2 / self.variance(mean), weights=weights)
        deviance = np.average(self.deviance(mean[:, None], t.T), weights=weights)
        reach = float(np.clip(np.sqrt(deviance / curvature), 1e-6, 2.0))
        links = np.append(level, self.extras)
        return Start(links, np.append(reach, np.ones_like(self.extras)), curvature * reach**2 / 2)


def rough_null(t: Floats, offsets: Floats | None, weights: Floats) -> tuple[float, Floats]:
    """Return the intercept that matches the responses' total, and each row's mean under it."""
    top = 0.0 if offsets is None else offsets.max()
    exposure = np.ones(len(weights)) if offsets is None else np.exp(offsets[0] - top) + 1e-100
    rate = max((weights * t[0]).sum() / (weights * exposure).sum(), 1e-100)
    return float(np.log(rate) - top), rate * exposure


def count_distribution(mean: Floats, variance: Floats, exposures: Floats) -> Distribution:
    """Return Poisson's distribution of a rate or, for a larger variance, the negative binomial."""
    count, excess = mean * exposures, variance * exposures / mean - 1
    if np.nanmax(excess) < 1e-9:
        return Distribution(poisson(count), exposures)
    excess = np.maximum(excess, 1e-9)
    return Distribution(nbinom(count / excess, 1 / (1 + excess)), exposures)


@inline
def bounded(link: Lanes) -> Lanes:
    """Hold a link within `REACH`."""
    return if_less(link, -REACH, -REACH, if_less(REACH, link, REACH, link))
