"""The multinomial criterion in working coordinates, and the search for its minimum.

With counts y[i, k] and probabilities p[i] = softmax(B x[i] + offsets[i]), the criterion is

    -Σ weight[i] y[i, k] log p[i, k] + decay Σ B².

The inputs are the whitened columns of a `Basis`, the intercept among them. `theta` has a
coefficient for each of them in each class but the reference, class by class.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg.lapack import dpotrf

from pynnet.arrays import Bools, Floats, frozen
from pynnet.data.sample import Sample
from pynnet.data.targets import count_outputs, offsets_of
from pynnet.families.family import Family
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.families.scorer import targets_of
from pynnet.network.derivatives import hessian, slice_rows
from pynnet.network.evaluate import evaluator, predict
from pynnet.network.kernels.workspace import Data, make_data
from pynnet.network.shape import Network
from pynnet.optimize.newton import Finish, Point, newton
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import Control, make_problem
from pynnet.optimize.search import Problem, Solutions, minimise
from pynnet.optimize.whitening import Basis

_QUASI_NEWTON_ITERATIONS = 200  # if BFGS needs more, Newton's method is the quicker way on
_ROWS_PER_COEFFICIENT, _FEWEST_ROWS = 20, 2000  # in the share of a table that gives a rough Hessian
_FEW_COEFFICIENTS, _LEVEL = 100, 1e-7  # beyond the first, a slope per case this small will do
_MANY_COLUMNS = 100  # beyond this, BFGS's whole matrix costs more than it saves
_CLEARLY_POSITIVE = 1e-5  # a probability that separation.py would not take as ruled out
_LEAST_GAIN = 1e-11  # in units of the mean case weight


class SearchEnd(NamedTuple):
    """The end of a search. It is `proven` if the minimum is certainly not at infinity."""

    theta: Floats
    value: float
    iterations: int
    converged: bool
    proven: bool


class Counts(NamedTuple):
    """The rows that a multinomial model is fitted to."""

    x: Floats
    intercept: bool
    family: Family
    targets: Floats  # rows by classes
    offsets: Floats | None
    weights: Floats
    case_weight: float = 1.0  # the weight that stands for one case

    @classmethod
    def of(cls, sample: Sample, family: Family) -> Counts:
        """Read a sample."""
        inputs, classes, weights = (
            sample.inputs,
            count_outputs(sample.design, family),
            sample.weights,
        )
        response = targets_of(sample.y, classes), offsets_of(inputs, family, classes)
        unit = (
            sample.cases.mean_weight if sample.weights_type else np.nan
        )  # only Firth's penalty asks
        return cls(inputs.x, sample.design.intercept, family, *response, weights, unit)

    @property
    def cases(self) -> Floats:
        """Each row's weight, times its total if it holds counts."""
        return self.weights * self.family.cases(self.targets)


@dataclass(frozen=True, eq=False)
class Criterion:
    """Minus the log-likelihood, plus the penalty."""

    network: Network
    data: Data
    weights: Floats
    reference: int
    column_decay: Floats
    rounding: float  # in the working columns

    @classmethod
    def of(cls, counts: Counts, basis: Basis, reference: int, decay: float) -> Criterion:
        """Put rows into working coordinates."""
        columns = basis.columns(counts.x)
        data = make_data(columns, counts.targets, counts.offsets)
        column_decay = np.square(np.sqrt(decay) * basis.matrix).sum(axis=0)
        network = Network(columns.shape[1], (), counts.targets.shape[1], counts.family, exact=True)
        return cls(network, data, counts.weights, reference, column_decay, basis.rounding)

    def with_targets(self, targets: Floats, weights: Floats) -> Criterion:
        """Return the criterion of other counts, classes by rows, which are not censored."""
        network = replace(self.network, family=MULTINOMIAL)
        data = self.data._replace(targets=frozen(targets))
        return replace(self, network=network, data=data, weights=weights)

    def for_each_class(self, columns: Floats) -> Floats:
        """Turn combinations of the working columns into directions of `theta`, class by class."""
        return np.asarray(np.kron(np.eye(self.network.outputs - 1), columns), np.float64)

    @cached_property
    def free(self) -> Bools:
        """The network's weights that `theta` holds."""
        free = np.ones((self.network.outputs, self.network.inputs + 1), bool)
        free[:, 0] = free[self.reference] = False
        return free.ravel()

    @cached_property
    def decay(self) -> Floats:
        """The decay of each of `theta`."""
        return np.tile(self.column_decay, self.network.outputs - 1)

    @cached_property
    def class_totals(self) -> Floats:
        """The weighted count of each class."""
        return self.data.targets @ self.weights

    def wts(self, theta: Floats) -> Floats:
        """Return the network's weights for `theta`, or for each row of it."""
        wts = np.zeros((*theta.shape[:-1], self.network.size))
        wts[..., self.free] = theta
        return wts

    def by_class(self, theta: Floats) -> Floats:
        """Return `theta`, or each row of it, as all classes by working columns."""
        return self.network.layers[0].of(self.wts(theta))[..., 1:]

    def raw_wts(self, theta: Floats, basis: Basis) -> Floats:
        """Return the weights that do on the data's own columns what `theta`, or each row, does."""
        by_class = self.by_class(theta)
        flat = by_class.reshape(math.prod(by_class.shape[:-1]), self.network.inputs)
        return (flat @ basis.matrix.T).reshape(*theta.shape[:-1], -1)

    def scores(self, theta: Floats) -> Floats:
        """Return the gradient of each row's loss: rows by coefficients."""
        fitted, targets = self.probabilities(theta), self.data.targets
        if self.network.family.censored:
            targets = targets * fitted / np.maximum((targets * fitted).sum(axis=0), 1e-300)
        gaps = np.delete(targets.sum(axis=0) * fitted - targets, self.reference, axis=0)
        return (gaps[:, None] * self.data.x).reshape(-1, self.data.n).T

    def probabilities(self, theta: Floats) -> Floats:
        """Return classes by rows."""
        return predict(self.network, self.wts(theta), self.data).T

    def information(self, theta: Floats, every: int = 1) -> Floats:
        """Return the Hessian of the loss, summed over the rows at intervals of `every`."""
        rows = slice(None, None, every)
        data = self.data if every == 1 else slice_rows(self.data, rows)
        whole = hessian(self.network, self.wts(theta), data, self.weights[rows])
        return whole[self.free][:, self.free]

    def null_theta(self, column_means: Floats) -> Floats:
        """Return a start near the model of intercepts alone."""
        logits = np.log(self.class_totals / self.class_totals.sum() + 1e-9)
        if self.data.offsets.size:
            logits -= self.data.offsets @ self.weights / self.weights.sum()
        logits = np.delete(logits - logits[self.reference], self.reference)
        return np.outer(logits, column_means).ravel()

    def quasi_newton(
        self,
        theta: Floats,
        weights: Floats,
        control: Control,
        report: Callable[[int, float], None] | None = None,
    ) -> Solutions:
        """Run the compiled search under each row of case `weights`; its ``wts`` are thetas."""
        starts = np.broadcast_to(self.wts(theta), (len(weights), self.network.size))
        found = minimise(self._problem(control), starts, weights, report)
        by_class = self.network.layers[0].of(found.wts)
        contrasts = by_class - by_class[:, [self.reference]]
        return found._replace(wts=contrasts.reshape(len(weights), -1)[:, self.free])

    def _problem(self, control: Control) -> Problem:
        network, total = self.network, float(self.class_totals.sum())
        decay, free = self.wts(self.decay), self.free.copy()
        if not decay.any():  # the search is better conditioned if the reference may move too
            free.reshape(network.outputs, -1)[self.reference, 1:] = True
        # A class's curvature goes with its share of the rows.
        spread = np.repeat(np.sqrt(3 * self.class_totals / total + 1e-3), network.inputs + 1)
        zeros, ones = np.zeros(network.size), np.ones(network.size)
        units = Preconditioner(network, zeros, spread, ones, zeros, 1.0, total)
        wide = network.inputs > _MANY_COLUMNS
        return make_problem(network, self.data, frozen(decay), free, control, units, wide)

    def minimum(
        self,
        start: Floats,
        control: Control,
        report: Callable[[int, float], None] | None = None,
        spent: int = 0,
    ) -> SearchEnd:
        """Get near the minimum by the compiled search, and finish by Newton's method.

        `spent` iterations of an earlier search count against the limit.
        """
        first = replace(control, maxit=min(control.maxit - spent, _QUASI_NEWTON_ITERATIONS))
        near = self.quasi_newton(start, self.weights[None], first, report)
        iterations = spent + int(near.iterations[0])
        if not start.size:
            return SearchEnd(start, float(near.value[0]), 0, True, True)
        with evaluator(self.network, self.data, self.weights) as loss:

            def evaluate(theta: Floats) -> Point:
                gradient, pull = np.empty(self.network.size), self.decay * theta
                value = loss(self.wts(theta), gradient) + pull @ theta
                return Point(theta, float(value), gradient[self.free] + 2 * pull)

            # The Hessian of a share of a long table costs less than the steps that it adds.
            every = self.data.n // max(_ROWS_PER_COEFFICIENT * start.size, _FEWEST_ROWS)
            point = evaluate(near.wts[0])
            if not spent and start.size > _FEW_COEFFICIENTS and self._is_plainly_least(point):
                return SearchEnd(point.theta, point.value, iterations, True, True)
            for stride in (every, 1) if every > 2 else (1,):
                end = self._finish(evaluate, point, control.maxit - iterations, stride)
                point, iterations = end.point, iterations + end.steps
                if proven := end.converged and self._is_finite(end, stride):
                    break
        return SearchEnd(point.theta, point.value, iterations, end.converged, proven)

    def _finish(
        self, evaluate: Callable[[Floats], Point], point: Point, most_steps: int, every: int
    ) -> Finish:
        def curvature(theta: Floats) -> Floats:
            return every * self.information(theta, every) + np.diag(2 * self.decay)

        least_gain = _LEAST_GAIN * self.class_totals.sum() / self.data.n
        floors = least_gain, self.rounding * self.class_totals.sum()
        return newton(evaluate, curvature, point, most_steps, *floors, rough=every > 1)

    def _is_plainly_least(self, point: Point) -> bool:
        """Tell, with no Hessian, that the slope is negligible and that nothing is separated.

        No classes are separated if any positive probabilities give a slope of exactly zero. As the
        columns are orthonormal, taking from some their residuals' projection gives such a slope.
        """
        total, x, targets = self.class_totals.sum(), self.data.x, self.data.targets
        if self.network.family.censored or np.abs(point.gradient).max() > _LEVEL * total:
            return False
        if self.decay.any():
            return True
        shares = np.maximum(self.probabilities(point.theta), _CLEARLY_POSITIVE)
        shares /= shares.sum(axis=0)
        residuals = shares * targets.sum(axis=0) - targets
        residuals *= self.weights / total
        shares -= residuals @ x.T @ x
        return bool(shares.min() > _CLEARLY_POSITIVE / 100 + self.rounding)

    def _is_finite(self, end: Finish, every: int) -> bool:
        """Tell whether the curvature is enough to turn the remaining slope, in any direction.

        Along a step, the curvature falls by at most the factor exp(-widest change in log odds).
        So a minimum exists if the least curvature exceeds the slope times the longest row. The
        Hessian of a share of the rows is a lower bound for the whole table's.
        """
        longest = np.sqrt(np.einsum("ji,ji->i", self.data.x, self.data.x).max())
        slope = np.linalg.norm(end.point.gradient) + 1e-13 * self.class_totals.sum()
        needed = 4 * longest * slope * np.eye(len(end.hessian))
        return not dpotrf(end.hessian / every - needed)[1]
