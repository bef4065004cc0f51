"""Credible intervals and prediction intervals, from a posterior's draws."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import ndtr, ndtri

from pynnet.arrays import Floats, Ints
from pynnet.data.inputs import Inputs
from pynnet.inference.uncertainty import Uncertainty
from pynnet.predictors.posterior import PosteriorPredictor

_HALVINGS = 16


@dataclass(frozen=True, eq=False, repr=False)
class Drawn(Uncertainty):
    """Quantiles of the draws. `groups`, if given, are those of the rows that `row_limits` gets."""

    predictor: PosteriorPredictor
    caveat: str = ""
    groups: Ints | None = None

    @property
    def numbers_per_row(self) -> int:
        """How many numbers `stack` holds at once for each row and output."""
        return 4 * len(self.predictor.wts)

    def stack(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return the posterior mean and then the draws: variants by rows by outputs."""
        return _after_mean(self.predictor.draws(inputs, link))

    def limits(self, stack: Floats, level: float) -> Floats:
        """Return the posterior mean, and the central interval of the draws."""
        # By this rule, one more draw falls within the limits with just that chance.
        return np.stack(
            [stack[0], *np.quantile(stack[1:], _tails(level), axis=0, method="weibull")]
        )

    def describe(self, level: float) -> str:
        """Say what the limits are, and what they take for granted."""
        return f"{100 * level:g}% credible intervals: pointwise, from the posterior.{self.caveat}"

    def row_limits(self, inputs: Inputs, level: float, link: bool = False) -> Floats:
        """Return the estimate, lower and upper limit, each rows by outputs."""
        names = self.predictor.link_names if link else self.predictor.names
        result = np.empty((3, len(inputs), len(names)))
        for rows, block, groups in self.predictor.blocks(inputs, self.groups):
            draws = self.predictor.draws(block, link, groups)
            result[:, rows] = self.limits(_after_mean(draws), level)
        result[:, ~inputs.complete] = np.nan
        return result

    def response_limits(self, inputs: Inputs, level: float, precisions: Floats) -> Floats:
        """Return the mean and central interval of a new response, over all the draws."""
        predictor, result = self.predictor, np.empty((3, len(inputs), 1))
        limits = _mixture_limits if predictor.family.identity else _matched_limits
        for rows, block, groups in predictor.blocks(inputs, self.groups):
            result[:, rows] = limits(predictor, block, groups, precisions[rows, None], level)
        result[:, ~inputs.complete] = np.nan
        return result


def _mixture_limits(
    predictor: PosteriorPredictor,
    inputs: Inputs,
    groups: Ints | None,
    precisions: Floats,
    level: float,
) -> list[Floats]:
    """Find the quantiles of the draws' normal distributions, mixed, by bisection."""
    means = predictor.draws(inputs, groups=groups)
    sd = np.sqrt(predictor.row_dispersions(inputs) / precisions + predictor.unknown_sd(groups) ** 2)
    limits = [means.mean(axis=0)]
    for tail in _tails(level):
        each = means + ndtri(tail) * sd  # the mixture's quantile lies among these
        low, high = each.min(axis=0), each.max(axis=0)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            below = ndtr((middle - means) / sd).mean(axis=0) < tail
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        limits.append((low + high) / 2)
    return limits


def _matched_limits(
    predictor: PosteriorPredictor,
    inputs: Inputs,
    groups: Ints | None,
    precisions: Floats,
    level: float,
) -> list[Floats]:
    """Take the quantiles of the family's distribution that has the mixture's mean and variance."""
    family, links = predictor.family, predictor.draws(inputs, True, groups)
    mean = predictor.over_groups(family.mean, links, groups).mean(axis=0)

    def squares(at: Floats) -> Floats:
        means, dispersions = family.mean(at), predictor.dispersions[:, None, None]
        return (means - mean) ** 2 + dispersions * family.variance(means) / precisions

    variance = predictor.over_groups(squares, links, groups).mean(axis=0)
    with np.errstate(all="ignore"):  # rows of no weight are NaN
        matched = family.distribution(mean, variance, precisions)
        return [mean, *map(matched.quantile, _tails(level))]


def _tails(level: float) -> list[float]:
    return [(1 - level) / 2, (1 + level) / 2]


def _after_mean(draws: Floats) -> Floats:
    return np.concatenate([draws.mean(axis=0, keepdims=True), draws])
