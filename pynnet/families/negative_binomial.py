"""Counts with the variance mean + mean² / theta. The one extra is the logarithm of theta."""

import math
from typing import Any, Self

import numpy as np
lazy from scipy.optimize import minimize_scalar
lazy from scipy.special import betaln, digamma, polygamma

from pynnet.arrays import Floats
from pynnet.families.family import Ancillary, Distribution, Start
from pynnet.families.logarithmic import (
    REACH,
    Logarithmic,
    bounded,
    check_counts,
    count_distribution,
    rough_null,
)
from pynnet.jit import inline, inner
from pynnet.simd.elementary import exp, log
from pynnet.simd.lanes import WIDTH, Lanes, filled, if_less, load, store, total

_MOST = 14.0  # beyond this the counts are Poisson's, to within the loss's rounding error
_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


class NegativeBinomial(Logarithmic):
    """The loss is minus the log-likelihood. The deviance takes theta as known."""

    name = "negative_binomial"

    @property
    def theta(self) -> Floats:
        """The shape, ready to broadcast against means."""
        return np.exp(self.extras.clip(-_MOST, _MOST))[..., None, :]

    @property
    def own_dispersion(self) -> float:
        return float(self.theta.item())

    def extra_labels(self, means: int) -> tuple[str, ...]:
        return ("log(theta)",)

    def ancillary(self, intercept: float, classes: list[Any] | None) -> Ancillary:
        return Ancillary(["theta"], self.theta[0], np.array([[0.0, self.theta.item()]]))

    def check(self, y: Floats, name: str) -> None:
        super().check(y, name)
        check_counts(self, y, name)

    def loss(self, mean: Floats, targets: Floats, floor: float = 0.0) -> Floats:
        theta = self.theta
        ways = betaln(theta, targets + 1) + np.log(theta + targets)
        return (ways + theta * np.log1p(mean / theta) + targets * np.log1p(theta / mean))[..., 0]

    def deviance(self, mean: Floats, targets: Floats, floor: float = 0.0) -> Floats:
        theta, ratio = self.theta, np.where(targets > 0, targets / mean, 1.0)
        shifted = (targets + theta) * np.log1p((targets - mean) / (mean + theta))
        return 2 * (targets * np.log(ratio) - shifted)[..., 0]

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        theta, y, t = self.theta.item(), y[0], t[0]
        share, gap = theta / (theta + y), (y - t) / (theta + y)
        by_theta = theta * (digamma(theta) - digamma(theta + t) + np.log1p(y / theta) - gap)
        if expected:  # theta is orthogonal to the mean, and its information has no closed form
            second = [[share * y, 0 * y], [0 * y, by_theta**2]]
        else:
            curve = polygamma(1, theta) - polygamma(1, theta + t) - (y / theta - gap) / (theta + y)
            cross = theta * gap * (1 - share)
            second = [[(1 - gap) * share * y, cross], [cross, by_theta + theta**2 * curve]]
        free = np.array([[1.0], [abs(self.extras.item()) < _MOST]])  # theta stops at its bound
        return free * [theta * gap, by_theta], free * free[:, None] * second

    def usual_information(self, y: Floats, t: Floats) -> Floats:
        """As in glm.nb: the mean's is expected, and theta's is observed."""
        second = self.derivatives(y, t, True)[1]
        second[1, 1] = self.derivatives(y, t)[1][1, 1]
        return second

    def start(self, t: Floats, offsets: Floats | None, weights: Floats) -> Start:
        mean = rough_null(t, offsets, weights)[1]
        excess = (weights * ((t[0] - mean) ** 2 - mean)).sum() / (weights * mean**2).sum()
        guess = self.at(-np.log(np.clip([excess], 0.02, 20.0)))
        return Logarithmic.start(guess, t, offsets, weights)

    def variance(self, mean: Floats) -> Floats:
        return mean + mean**2 / self.theta.item()

    def distribution(self, mean: Floats, variance: Floats, precisions: Floats) -> Distribution:
        return count_distribution(mean, variance, np.ones_like(mean))

    def adjusted(self, mean: Floats, targets: Floats, weights: Floats, leverage: float) -> Self:
        """Maximise Cox and Reid's (1987) adjusted likelihood, with one leverage for all rows.

        It is the log-likelihood less half the log determinant of the means' information, in which
        a row has the weight mean / (1 + mean / theta).
        """

        def criterion(log_theta: float) -> float:
            family = self.at(np.array([log_theta]))
            adjustment = leverage / 2 * np.log1p(mean[:, 0] / family.theta.item())
            return float(weights @ (family.loss(mean, targets) - adjustment))

        return self.at(np.array([minimize_scalar(criterion, bounds=(-_MOST / 2, _MOST)).x]))

    def describe(self, classes: list[Any] | None) -> str:
        if (theta := self.theta.item()) > 1e5:
            return "Theta has no upper bound: the residuals vary no more than Poisson counts would"
        return f"Theta {theta:.4g}"


NEGATIVE_BINOMIAL = NegativeBinomial()


@inline
def _log_gamma(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return the log of the gamma function and its derivative, by Stirling's series at x + 8."""
    product, slope = x, filled(1.0)
    for k in range(1, 8):
        slope = slope * (x + k) + product
        product *= x + k
    far = x + 8.0
    logarithm, u = log(far), 1.0 / far
    v = u * u
    tail = u * (1 / 12 - v * (1 / 360 - v * (1 / 1260 - v * (1 / 1680 - v * (1 / 1188)))))
    bend = v * (1 / 12 - v * (1 / 120 - v * (1 / 252 - v * (1 / 240 - v * (1 / 132)))))
    value = (far - 0.5) * logarithm - far + _HALF_LOG_TWO_PI + tail - log(product)
    return value, logarithm - 0.5 * u - bend - slope / product


@inner
def negative_binomial_loss(layout: Any, workspace: Floats, width: int, wts: Floats) -> float:
    """Return the weighted loss of the rows on the workspace, and leave their deltas."""
    given = wts[layout.first_extra]
    log_theta = filled(min(max(given, -_MOST), _MOST))
    theta, moves = exp(log_theta), 1.0 if abs(given) < _MOST else 0.0
    own, own_slope = _log_gamma(theta)
    loss = filled(0.0)
    for r in range(0, width, WIDTH):
        link, t = load(workspace, layout.outputs, r), load(workspace, layout.targets, r)
        weight = load(workspace, layout.case_weight, r)
        mean = exp(bounded(link))
        both, both_slope = _log_gamma(theta + t)
        log_sum, gap = log(theta + mean), (mean - t) / (theta + mean)
        ways = own - both + _log_gamma(t + 1.0)[0]
        rest = theta * (log_sum - log_theta) + t * (log_sum - if_less(REACH, link, REACH, link))
        loss += weight * (ways + rest)
        store(workspace, layout.deltas + layout.outputs, r, weight * theta * gap)
        by_theta = own_slope - both_slope + log_sum - log_theta - gap
        store(workspace, layout.extra_deltas, r, moves * weight * theta * by_theta)
    return total(loss)
