"""Firth's penalty: minus half the log determinant of the information (Kosmidis and Firth 2011).

Its gradient is that of the loss of some imaginary cases, half a case for each coefficient, which
are shared among the rows and classes by leverage. They keep every estimate finite.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.cases import Cases
from pynnet.inference.covariance import inverse_over, inverse_root
from pynnet.models.multinom.criterion import Criterion, SearchEnd
from pynnet.network.evaluate import loss_and_gradient
from pynnet.optimize.scoring import Scored, scoring

_CHUNK_NUMBERS = 200_000
_STEPS_FROM_NEAR, _STEPS_FROM_ZERO = 200, 1000  # the second is the last resort, so it is patient
_LOST = 1e-12  # the share of its information that a direction keeps when its rows are left out


@dataclass(frozen=True, eq=False)
class Penalised:
    """A criterion with Firth's penalty, in which one case has the weight `case_weight`.

    With `estimable`, the determinant is over the span of its columns, and not all of `theta`.
    """

    criterion: Criterion
    case_weight: float
    estimable: Floats | None = None

    def reweighted(self, weights: Floats) -> Penalised:
        """Return this under other case weights, which may leave some columns aliased."""
        criterion = replace(self.criterion, weights=weights)
        x, cases = criterion.data.x, weights * criterion.data.targets.sum(axis=0)
        span = inverse_root((x * cases) @ x.T, _LOST)
        estimable = criterion.for_each_class(span) if span.shape[1] < len(x) else None
        return Penalised(criterion, self.case_weight, estimable)

    def minimum(
        self,
        start: Floats,
        most_steps: int,
        report: Callable[[int, float], None] | None = None,
        within: Floats | None = None,
    ) -> SearchEnd:
        """Search from `start`; with `within`, only along the span of its columns."""
        unit, criterion = self.case_weight, self.criterion
        rounding = max(criterion.rounding, 1e-15) * criterion.class_totals.sum() / unit
        point = self._evaluate(start, within)
        end, steps, converged = scoring(
            lambda theta: self._evaluate(theta, within),
            point,
            most_steps,
            rounding,
            report and (lambda step, value: report(step, value * unit)),
        )
        return SearchEnd(end.theta, end.value * unit, steps, converged, True)

    def minimum_near(self, start: Floats) -> SearchEnd:
        """Search from a related fit or, where that is too sure of some rows, from zero."""
        found = self.minimum(start, _STEPS_FROM_NEAR)
        return found if found.converged else self.minimum(0 * start, _STEPS_FROM_ZERO)

    def least_within(self, start: Floats, within: Floats) -> float:
        """Return the least value along the span of some columns; NaN if no search converges.

        Holding coefficients back can leave several minima, so zero is a second start.
        """
        zero = start - within @ np.linalg.lstsq(within, start, rcond=None)[0]
        searches = (start, _STEPS_FROM_NEAR), (zero, _STEPS_FROM_ZERO)
        ends = [self.minimum(theta, steps, within=within) for theta, steps in searches]
        return min((end.value for end in ends if end.converged), default=np.nan)

    def value(self, theta: Floats) -> float:
        """Return the loss plus the penalty; infinite where rounding leaves no information."""
        return self._evaluate(theta, None).value * self.case_weight

    def imaginary_cases(self, theta: Floats) -> Floats:
        """Return how much of a case the penalty adds to each class in each row: classes by rows."""
        root = inverse_over(self._uncensored.information(theta), self.estimable)[0]
        return self._shared_out(self.criterion.probabilities(theta), root)

    def imaginary_meat(self, theta: Floats) -> Floats:
        """Return what the imaginary cases add to the covariance of the scores.

        Separated rows have no residuals to speak of, so a sandwich of theirs alone is far too thin.
        """
        criterion, added = self.criterion, self.imaginary_cases(theta)
        total = np.zeros((theta.size, theta.size))
        for own, cases in zip(np.eye(len(added)), added, strict=True):
            all_own = criterion.with_targets(np.outer(own, np.ones(len(cases))), cases)
            total += Cases(cases).meat(all_own.scores(theta))
        return total * self.case_weight**2

    @cached_property
    def _uncensored(self) -> Criterion:
        """The same rows, had their classes been seen. Its information is never indefinite."""
        criterion = self.criterion
        if not criterion.network.family.censored:
            return replace(criterion, weights=criterion.weights / self.case_weight)
        return criterion.with_targets(
            criterion.data.targets / criterion.data.targets.sum(axis=0),
            criterion.weights / self.case_weight,
        )

    def _evaluate(self, theta: Floats, within: Floats | None) -> Scored:
        criterion, information = self.criterion, self._uncensored.information(theta)
        root, half_log = inverse_over(information, self.estimable)
        if not np.isfinite(half_log):
            return Scored(theta, np.inf, theta, root)
        loss, gradient = loss_and_gradient(
            criterion.network, criterion.wts(theta), criterion.data, self._uncensored.weights
        )
        p = criterion.probabilities(theta)
        added = self._shared_out(p, root)
        gaps = np.delete(added.sum(axis=0) * p - added, criterion.reference, axis=0)
        gradient = gradient[criterion.free] + (gaps @ criterion.data.x.T).ravel()
        metric = root if within is None else inverse_over(information, within)[0]
        return Scored(theta, loss - half_log, gradient, metric)

    def _shared_out(self, p: Floats, root: Floats) -> Floats:
        """Give each class half its expected count times the variance of its log probability."""
        criterion = self._uncensored
        x, variances = criterion.data.x, np.empty_like(p)
        by_class = np.ascontiguousarray(criterion.by_class(root.T).swapaxes(0, 1))
        step = max(_CHUNK_NUMBERS // max(len(p) * root.shape[1], 1), 64)
        for start in range(0, x.shape[1], step):
            rows = slice(start, start + step)
            moves = by_class @ x[:, rows]  # of the links: classes by directions by rows
            moves -= np.einsum("kdr,kr->dr", moves, p[:, rows])
            variances[:, rows] = np.einsum("kdr,kdr->kr", moves, moves)
        return criterion.weights * criterion.data.targets.sum(axis=0) * p * variances / 2
