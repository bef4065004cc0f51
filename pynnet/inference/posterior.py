"""Credible intervals and prediction intervals, from a posterior's draws."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import ndtr, ndtri

from pynnet.arrays import Floats, Ints
from pynnet.data.inputs import Inputs
from pynnet.inference.noise import Noise
from pynnet.inference.uncertainty import Uncertainty, around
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
        """Return the point estimate and then the draws: variants by rows by outputs."""
        draws = self.predictor.draws(inputs, link)
        return np.concatenate([self.predictor.central(draws, link)[None], draws])

    def limits(self, stack: Floats, level: float) -> Floats:
        """Return the point estimate, and the central interval of the draws."""
        return self.summarised(stack[1:], level)  # a sum of medians is not the sum's median

    def summarised(self, draws: Floats, level: float, link: bool = False) -> Floats:
        """Return the point estimate and the central interval of any draws."""
        # By this rule, one more draw falls within the limits with just that chance.
        ends = np.quantile(draws, _tails(level), axis=0, method="weibull")
        return around(self.predictor.central(draws, link), *ends)

    def describe(self, level: float) -> str:
        """Say what the limits are, and what they take for granted."""
        return f"{100 * level:g}% credible intervals: pointwise, from the posterior.{self.caveat}"

    def row_limits(self, inputs: Inputs, level: float, link: bool = False) -> Floats:
        """Return the estimate, lower and upper limit, each rows by outputs."""
        names = self.predictor.link_names if link else self.predictor.names
        result = np.empty((3, len(inputs), len(names)))
        for rows, block, groups in self.predictor.blocks(inputs, self.groups):
            result[:, rows] = self.summarised(
                self.predictor.draws(block, link, groups), level, link
            )
        result[:, ~inputs.complete] = np.nan
        return result if link else self.predictor.family.clip(result)

    def response_limits(
        self, inputs: Inputs, level: float, precisions: Floats, noise: Callable[[], Noise]
    ) -> Floats:
        """Return the estimate and central interval of a new response.

        Within a draw, the intercept of a new group is normal, and so is a Gaussian response. The
        limits are those of the mixture of these. Other responses add their own noise afterwards.
        """
        predictor, family = self.predictor, self.predictor.family
        estimate, scale = predictor.outputs(inputs, groups=self.groups), family.scale
        result = np.stack([estimate] * 3)
        for rows, block, groups in predictor.blocks(inputs, self.groups):
            links, sd = predictor.draws(block, True, groups), predictor.unknown_sd(groups)
            if scale is not family:
                links = scale.link(family.expected(family.mean(links)))
            if family.identity:
                sd = np.sqrt(sd**2 + predictor.variances(block, links, precisions[rows, None]))
            ends = _mixture_quantiles(links, sd + 1e-150, level)
            result[:, rows, :1] = scale.mean(np.stack([links.mean(axis=0), *ends]))
        if not family.identity:
            result = noise().widened(result, level, precisions)
            result[0] = family.clip(family.expected(estimate))
        result[:, ~inputs.complete] = np.nan
        return result


def _mixture_quantiles(means: Floats, sd: Floats, level: float) -> Iterator[Floats]:
    """Yield the limits of an equal mixture of normal distributions, by bisection."""
    for tail in _tails(level):
        each = means + ndtri(tail) * sd  # the mixture's quantile lies among these
        low, high = each.min(axis=0), each.max(axis=0)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            below = ndtr((middle - means) / sd).mean(axis=0) < tail
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        yield (low + high) / 2


def _tails(level: float) -> list[float]:
    return [(1 - level) / 2, (1 + level) / 2]
