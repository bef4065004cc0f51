"""What the families with a log link share."""

from typing import Any

import numpy as np
lazy from scipy.special import gammaincinv, logsumexp, ndtri
lazy from scipy.stats import nbinom, poisson

from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.families.family import Distribution, Family, Start, is_whole
from pynnet.jit import inline
from pynnet.simd.lanes import Lanes, if_less

REACH = 230.0
"""A mean is held within exp(-REACH) and exp(REACH), so that no sum or square can overflow."""
OVERFLOW = 1e80
"""A mean or limit beyond this may have been held at `REACH`, and so is reported as infinite;
and one below its reciprocal, as 0.
"""
_MANY = 1e7  # a count beyond which SciPy's quantiles can hang, and a gamma's are as good


class Logarithmic(Family):
    """One response that is never negative, whose mean is the exponential of its link."""

    logarithmic = True
    score_names = ("deviance", "mae")

    def link_labels(self, names: list[Any]) -> list[Any]:
        return [f"log mean of {names[0]}"]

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
        return np.log(mean.clip(1e-300, 1e300))

    def moved(self, moves: Floats, mean: Floats) -> Floats:
        return moves[..., :1] * mean

    def clip(self, means: Floats) -> Floats:
        return np.where(means > OVERFLOW, np.inf, np.where(means < 1 / OVERFLOW, 0.0, means))

    def central(self, draws: Floats, shares: Floats | None = None) -> Floats:
        """Take the median, since a few draws would decide the mean of an exponential."""
        if shares is None:
            return np.asarray(np.median(draws, axis=0))
        shares = np.broadcast_to(shares, draws.shape)
        return np.asarray(np.quantile(draws, 0.5, 0, weights=shares, method="inverted_cdf"))

    def over_population(self, links: Floats, sd: Floats, groups: int) -> Floats:
        """Average over the normal scores of so many groups.

        The exact mean, exp(link + sd² / 2), comes largely from groups far beyond any that were
        seen. With few groups it has no finite posterior mean. The two agree for many groups.
        """
        scores = ndtri((np.arange(groups) + 0.5) / groups)
        distinct, where = np.unique(sd, return_inverse=True)
        shift = logsumexp(np.outer(distinct, scores), axis=1) - np.log(groups)
        return self.mean(links + shift[where])

    def quantile(self, mean: Floats, variance: Floats, precisions: Floats, share: Floats) -> Floats:
        shape = (mean**2 / variance).clip(1e-300, 1e15)
        large = np.maximum(mean, variance / mean) * precisions > _MANY
        small = np.where(large, 1 / precisions, mean)
        exact = super().quantile(small, np.where(large, small**2, variance), precisions, share)
        smooth = mean * gammaincinv(shape, share) / shape
        whole = smooth if self.free_dispersion else np.round(smooth * precisions) / precisions
        return np.where(large, whole, exact)

    def scores(self, mean: Floats, targets: Floats) -> tuple[Floats, Floats]:
        return self.deviance(mean, targets), np.abs(self.residuals(mean, targets))[..., 0]

    def has_dispersion(self, targets: Floats) -> bool:
        return True

    def start(self, t: Floats, offsets: Floats | None, weights: Floats) -> Start:
        """Measure the scatter on the link's scale, as a step of Fisher's scoring would see it."""
        level, mean = rough_null(t, offsets, weights)
        curvature = np.average(mean**2 / self.variance(mean), weights=weights)
        deviance = np.average(self.deviance(mean[:, None], t.T), weights=weights)
        reach = float(np.clip(np.sqrt(deviance / curvature), 1e-6, 2.0))
        links = np.append(level, self.extras)
        return Start(links, np.append(reach, np.ones_like(self.extras)), curvature * reach**2 / 2)


def check_counts(family: Family, y: Floats, name: str) -> None:
    """Refuse fractions."""
    if not is_whole(y):
        raise PynnetError(
            f'{name} has fractions, but family="{family}" needs counts. For a rate, fit the '
            'count with offset(log(exposure)). family="poisson" takes fractions.'
        )


def rough_null(t: Floats, offsets: Floats | None, weights: Floats) -> tuple[float, Floats]:
    """Return the intercept that matches the responses' total, and each row's mean under it."""
    top = 0.0 if offsets is None else offsets[0].max()
    exposure = np.ones(len(weights)) if offsets is None else np.exp(offsets[0] - top) + 1e-100
    rate = max((weights * t[0]).sum() / (weights * exposure).sum(), 1e-100)
    return float(np.log(rate) - top), rate * exposure


def count_distribution(mean: Floats, variance: Floats, exposures: Floats) -> Distribution:
    """Return Poisson's distribution of a rate or, for a larger variance, the negative binomial."""
    count, excess = mean * exposures, variance * exposures / mean - 1
    if not (excess > 1e-7).any():
        return Distribution(poisson(count), exposures)
    excess = np.maximum(excess, 1e-7)
    return Distribution(nbinom(count / excess, 1 / (1 + excess)), exposures)


@inline
def bounded(link: Lanes) -> Lanes:
    """Hold a link within `REACH`."""
    return if_less(link, -REACH, -REACH, if_less(REACH, link, REACH, link))
