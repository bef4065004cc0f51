"""Predictions together with their uncertainty, whatever method measures it.

A `Uncertainty` gives a stack: the fit's own outputs, and then those of several variants of it. Any
average or difference of predictions is taken along the whole stack, and `limits` then reads an
interval from it. So effects and slopes are written once, for the bootstrap and the delta method.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pynnet.arguments import choice, share
from pynnet.arrays import Floats
from pynnet.data.inputs import Inputs
from pynnet.data.labels import labelled_limits
from pynnet.data.observed import precisions
from pynnet.errors import PynnetError
from pynnet.network.shape import Output
from pynnet.parallel import check_interrupt

if TYPE_CHECKING:
    from pynnet.models.fit import Fit

_BLOCK_NUMBERS = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Uncertainty:
    """A fit's predictions. This base has no variants, so its limits are NaN."""

    fit: "Fit"

    @property
    def numbers_per_row(self) -> int:
        """How many numbers `stack` holds at once for each row and output."""
        return 1

    def stack(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return the fit's outputs and then its variants': variants by rows by outputs."""
        return self.fit.outputs(inputs, link)[None]

    def limits(self, stack: Floats, level: float) -> Floats:
        """Replace the first axis of a stack by the estimate and its lower and upper limits."""
        return np.stack([stack[0], *np.full((2, *stack.shape[1:]), np.nan)])

    def describe(self, level: float) -> str:
        """Say what the limits are, and what they take for granted."""
        return ""

    def block_limits(self, inputs: Inputs, level: float, link: bool) -> Floats:
        """Return `limits` for each of a few rows."""
        return self.limits(self.stack(inputs, link), level)

    def row_limits(self, inputs: Inputs, level: float, link: bool = False) -> Floats:
        """Return the estimate, lower and upper limit, each rows by outputs."""
        result = np.empty((3, len(inputs), len(self.fit.output_names)))
        for rows, block in self.blocks(inputs):
            result[:, rows] = self.block_limits(block, level, link)
        result[:, ~inputs.complete] = np.nan
        return result if link or self.fit.output == Output.LINEAR else result.clip(0, 1)

    def total(self, inputs: Inputs, coefficients: Floats) -> Floats:
        """Return the stack's sum over rows, each times its coefficient: variants by outputs."""
        blocks = self.blocks(inputs)
        return np.sum([self.block_total(b, coefficients[rows]) for rows, b in blocks], axis=0)

    def block_total(self, inputs: Inputs, coefficients: Floats) -> Floats:
        """Return `total` for a few rows."""
        return np.einsum("drk,r->dk", self.stack(inputs), coefficients)

    def blocks(self, inputs: Inputs) -> Iterator[tuple[slice, Inputs]]:
        """Cut the rows so that no stack is large."""
        step = max(_BLOCK_NUMBERS // (self.numbers_per_row * len(self.fit.output_names)), 1)
        for start in range(0, len(inputs), step):
            check_interrupt()
            rows = slice(start, start + step)
            yield rows, inputs if step >= len(inputs) else inputs.take(rows)

    def noise(self) -> tuple[Floats, float]:
        """Return each response's residual variance, and its degrees of freedom."""
        fit, weights = self.fit, self.fit.sample.weights
        n, freedom = fit.sample.cases.n, residual_df(fit)
        squares = np.einsum("i,ik->k", weights, (fit.targets - fit.fitted) ** 2) / weights.sum()
        unit = fit.sample.cases.unit if fit.sample.weights_type == "precision" else 1.0
        return squares * unit * n / freedom, freedom

    def predict(self, newdata: Any, type: str, interval: str, level: float) -> Any:
        """Return a labelled table of predictions and their limits."""
        fit, level = self.fit, share("level", level)
        choice("interval", interval, ("confidence", "prediction"))
        inputs = fit.sample.inputs if newdata is None else fit.design.inputs(newdata)
        limits, names = self.row_limits(inputs, level, type == "link"), fit.output_names
        if interval == "prediction":
            limits = self._with_noise(
                limits, level, type, precisions(fit.sample, newdata, len(inputs))
            )
        if type in ("class", "probs"):
            fit.probabilities(limits[0])  # refuses a numeric response
            if len(names) == 1:
                limits, names = np.dstack([1 - limits[[0, 2, 1]], limits]), fit.lev or []
        return labelled_limits(fit.sample, inputs, limits, names)

    def _with_noise(self, limits: Floats, level: float, type: str, weights: Floats) -> Floats:
        fit = self.fit
        bounded = fit.output != Output.LINEAR
        if not fit.least_squares or (bounded and np.isin(fit.targets, (0, 1)).all()):
            raise PynnetError(
                f"{fit.design.response.name} is fitted as classes, so has no prediction interval. "
                'interval="confidence" gives an interval for its probability.'
            )
        if bounded and type == "link":
            raise PynnetError('A prediction interval is for the response. Leave out type="link".')
        variance, freedom = self.noise()
        reach = t_quantile(level, freedom) * np.sqrt(variance / weights[:, None])
        below, above = np.hypot(limits[1:] - limits[0], reach)
        limits = np.stack([limits[0], limits[0] - below, limits[0] + above])
        return limits.clip(0, 1) if bounded else limits


def conditions(fit: Any) -> str:
    """Say what the intervals of a network with hidden units take for granted."""
    chosen = getattr(fit, "choice", None) is not None
    return "allowing for the chosen decay's bias" if chosen else "conditional on size and decay"


def t_quantile(level: float, freedom: float) -> float:
    """Return how many standard errors a two-sided interval reaches; `freedom` may be infinite."""
    from scipy.special import ndtri, stdtrit

    tail = (1 + level) / 2
    return float(ndtri(tail) if np.isinf(freedom) else stdtrit(freedom, tail))


def residual_df(fit: "Fit") -> float:
    """Return the observations less one output's share of `edf`, and refuse less than one."""
    n = fit.sample.cases.n
    freedom = n - fit.edf / len(fit.output_names)
    if freedom < 1:
        raise PynnetError(
            f"The fit spends {fit.edf:.1f} degrees of freedom on {n:,.0f} rows, which leaves none "
            "to measure the noise. Use a smaller size or more decay."
        )
    return freedom


def error_df(fit: "Fit") -> float:
    """Return the degrees of freedom behind a fit's standard errors."""
    sample = fit.sample
    if sample.groups is not None:
        return sample.cases.n_groups - 1
    return residual_df(fit) if fit.least_squares else np.inf
