"""Predictions together with their uncertainty, whatever method measures it.

An `Uncertainty` gives a stack: the fit's own outputs, then those of several variants of it. Any
average or difference of predictions is taken along the whole stack, and `limits` then reads an
interval from it. So effects and slopes are written once, for the bootstrap and the delta method.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtr

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.data.inputs import Inputs
from pynnet.errors import PynnetError
from pynnet.inference.covariance import t_quantile
from pynnet.inference.noise import Noise
from pynnet.parallel import check_interrupt
from pynnet.predictors.predictor import Parametric, Predictor

_BLOCK_NUMBERS = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Uncertainty:
    """A predictor's outputs. This base has no variants, so its limits are NaN."""

    predictor: Predictor

    @property
    def numbers_per_row(self) -> int:
        """How many numbers `stack` holds at once for each row and output."""
        return 1

    def stack(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return the fit's outputs and then its variants': variants by rows by outputs."""
        return self.predictor.outputs(inputs, link)[None]

    def limits(self, stack: Floats, level: float) -> Floats:
        """Replace the first axis of a stack by the estimate and its lower and upper limits."""
        return np.stack([stack[0], *np.full((2, *stack.shape[1:]), np.nan)])

    def describe(self, level: float) -> str:
        """Say what the limits are, and what they take for granted."""
        return ""

    @property
    def error_df(self) -> float:
        """The degrees of freedom that the limits allow for."""
        return np.inf

    def block_limits(self, inputs: Inputs, level: float, link: bool) -> Floats:
        """Return `limits` for each of a few rows."""
        return self.limits(self.stack(inputs, link), level)

    def _limits_from_links(self, inputs: Inputs, level: float) -> Floats:
        """Return limits for means that each have their own link, found on that scale."""
        family = self.predictor.family
        ends = family.mean(self.limits(self.stack(inputs, True), level)[1:])
        return around(self.predictor.outputs(inputs), *ends)

    def row_limits(self, inputs: Inputs, level: float, link: bool = False) -> Floats:
        """Return the estimate, lower and upper limit, each rows by outputs."""
        names = self.predictor.link_names if link else self.predictor.names
        result = np.empty((3, len(inputs), len(names)))
        for rows, block in self.blocks(inputs):
            result[:, rows] = self.block_limits(block, level, link)
        result[:, ~inputs.complete] = np.nan
        return result if link else self.predictor.family.clip(result)

    def response_limits(
        self, inputs: Inputs, level: float, precisions: Floats, noise: Callable[[], Noise]
    ) -> Floats:
        """Return the estimate and the limits for a new response, which adds the fit's `noise`."""
        return noise().widened(self.row_limits(inputs, level), level, precisions)

    def total(self, inputs: Inputs, coefficients: Floats) -> Floats:
        """Return the stack's sum over rows, each times its coefficient: variants by outputs.

        Several columns of coefficients give variants by columns by outputs.
        """
        blocks = self.blocks(inputs)
        return np.sum([self.block_total(b, coefficients[rows]) for rows, b in blocks], axis=0)

    def block_total(self, inputs: Inputs, coefficients: Floats) -> Floats:
        """Return `total` for a few rows."""
        stack = self.stack(inputs)
        self._check_finite(stack[0])
        return summed(stack, coefficients)

    def _check_finite(self, outputs: Floats) -> None:
        if np.isinf(self.predictor.family.clip(outputs)).any():
            raise PynnetError(
                "Some of these values lie so far outside the data that the predicted mean "
                "overflows, so it cannot be averaged. Keep at and grid nearer to the data."
            )

    def blocks(self, inputs: Inputs) -> Iterator[tuple[slice, Inputs]]:
        """Cut the rows so that no stack is large."""
        step = max(_BLOCK_NUMBERS // (self.numbers_per_row * len(self.predictor.names)), 1)
        for start in range(0, len(inputs), step):
            check_interrupt()
            rows = slice(start, start + step)
            yield rows, inputs if step >= len(inputs) else inputs.take(rows)


class Bias(NamedTuple):
    """How a fit is shrunk, and what its intervals do about that."""

    shrunk: bool = False  # so that slopes need correcting
    conditions: str = ""  # what the intervals take for granted
    lighter: Callable[[], Floats] | None = None  # finds the weights of fits that are shrunk less


@dataclass(frozen=True, eq=False, repr=False)
class Resampled(Uncertainty):
    """Percentiles of bootstrap refits. Any `lighter` fits, with less decay, show the fit's bias."""

    predictor: Parametric
    wts: Floats
    lighter: Floats
    independent: float  # the cases or groups that were resampled
    conditions: str

    @property
    def numbers_per_row(self) -> int:
        """How many numbers `stack` holds at once for each row and output."""
        return 2 * len(self.wts)

    @property
    def error_df(self) -> float:
        """The degrees of freedom that the limits allow for."""
        return self.independent - 1

    @cached_property
    def _all_wts(self) -> Floats:
        return np.concatenate([self.predictor.wts[None], self.wts, self.lighter])

    def stack(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return the fit's outputs and then the refits': variants by rows by outputs."""
        return self.predictor.outputs_at(self._all_wts, inputs, link)

    def block_limits(self, inputs: Inputs, level: float, link: bool) -> Floats:
        """Return `limits` for each of a few rows."""
        if link or self.predictor.family.scale is not self.predictor.family:
            return super().block_limits(inputs, level, link)
        return self._limits_from_links(inputs, level)

    def describe(self, level: float) -> str:
        """Say what the limits are, and what they take for granted."""
        given = self.conditions or "conditional on the model"
        return f"{100 * level:g}% bootstrap intervals: pointwise, and {given}."

    def limits(self, stack: Floats, level: float) -> Floats:
        """Return the estimate and percentile limits, widened by any allowance for bias."""
        own, lighter = np.split(stack, [1 + len(self.wts)])
        estimate, *ends = limits = self.percentiles(own, level)
        if not len(lighter):
            return limits
        bias = np.sqrt(np.square(lighter - estimate).mean(axis=0))
        below, above = np.hypot(np.array(ends) - estimate, t_quantile(level, np.inf) * bias)
        return np.stack([estimate, estimate - below, estimate + above])

    def percentiles(self, stack: Floats, level: float) -> Floats:
        """Return the estimate and Hesterberg's (2015) expanded percentile limits."""
        independent = self.independent
        tail = ndtr(-t_quantile(level, independent - 1) * np.sqrt(independent / (independent - 1)))
        ordered, count = np.sort(np.moveaxis(stack[1:], 0, -1)), len(stack) - 1
        places = np.clip((count + 1) * np.array([tail, 1 - tail]) - 1, 0, count - 1)
        before = np.minimum(places.astype(int), count - 2)
        ends = ordered[..., before] + (places - before) * (
            ordered[..., before + 1] - ordered[..., before]
        )
        # The refits of an overfitted network may all lie to one side of it.
        return around(stack[0], ends[..., 0], ends[..., 1])


def around(estimate: Floats, lower: Floats, upper: Floats) -> Floats:
    """Stack an estimate and its limits, widened if need be to hold it."""
    return np.stack([estimate, np.minimum(lower, estimate), np.maximum(upper, estimate)])


def summed(values: Floats, coefficients: Floats) -> Floats:
    """Sum rows by outputs, or a stack of them, with one or several columns of coefficients."""
    with single_blas_thread:
        return np.asarray(coefficients.T @ values)
