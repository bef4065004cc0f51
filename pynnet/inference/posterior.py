"""Credible intervals and prediction intervals, from a posterior's draws."""

from dataclasses import dataclass

import numpy as np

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
        tails = [(1 - level) / 2, (1 + level) / 2]
        # By this rule, one more draw falls within the limits with just that chance.
        return np.stack([stack[0], *np.quantile(stack[1:], tails, axis=0, method="weibull")])

    def describe(self, level: float) -> str:
        """Say what the limits are, and what they take for granted."""
        return f"{100 * level:g}% credible intervals: pointwise, from the posterior.{self.caveat}"

    def row_limits(self, inputs: Inputs, level: float, link: bool = False) -> Floats:
        """Return the estimate, lower and upper limit, each rows by outputs."""
        result = np.empty((3, len(inputs), len(self.predictor.names)))
        for rows, block, groups in self.predictor.blocks(inputs, self.groups):
            draws = self.predictor.draws(block, link, groups)
            result[:, rows] = self.limits(_after_mean(draws), level)
        result[:, ~inputs.complete] = np.nan
        return result

    def response_limits(self, inputs: Inputs, level: float, precisions: Floats) -> Floats:
        """Return the mean and central interval of a new response, over all the draws."""
        from scipy.special import ndtr, ndtri

        predictor, result = self.predictor, np.empty((3, len(inputs), 1))
        for rows, block, groups in predictor.blocks(inputs, self.groups):
            means = predictor.draws(block, groups=groups)
            variances = predictor.row_dispersions(block) / precisions[rows, None]
            sd = np.sqrt(variances + predictor.unknown_sd(groups) ** 2)
            result[0, rows] = means.mean(axis=0)
            for side, tail in enumerate([(1 - level) / 2, (1 + level) / 2], 1):
                each = means + ndtri(tail) * sd  # the mixture's quantile lies among these
                low, high = each.min(axis=0), each.max(axis=0)
                for _ in range(_HALVINGS):
                    middle = (low + high) / 2
                    below = ndtr((middle - means) / sd).mean(axis=0) < tail
                    low, high = np.where(below, middle, low), np.where(below, high, middle)
                result[side, rows] = (low + high) / 2
        result[:, ~inputs.complete] = np.nan
        return result


def _after_mean(draws: Floats) -> Floats:
    return np.concatenate([draws.mean(axis=0, keepdims=True), draws])
