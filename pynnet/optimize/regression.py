"""Regression by penalised likelihood, for any family.

With the model matrix X, coefficients B (links by columns) and the family's extras ξ, the links are
η = X B' + offsets. The parameters are θ = (the rows of B, ξ), and the criterion is

    Σ weight[i] loss(mean(η[i]; ξ), target[i]) + Σ penalty[j] θ[j]² / 2.

Newton's method minimises it. Its steps are halved until they descend, so it converges where
iteratively reweighted least squares diverges (Marschner 2011). A θ that ends with B holds the
extras at the family's own values.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy from scipy.linalg.lapack import dpotrf

from pynnet.arrays import Floats
from pynnet.families.family import Family
from pynnet.optimize.newton import Finish, Point, newton
from pynnet.optimize.whitening import Basis

_MOST_STEPS = 300  # far from its minimum a log link moves by 1 a step, and it stays within ±230
_BLOCK_NUMBERS = 2_000_000  # second derivatives held at once
# These are shares of the loss at the start. A search ends when a step would gain less than _TIGHT,
# which is near the loss's rounding error. One that is stopped at _LOOSE has reached any finite
# minimum to five digits, while a link that runs away has log(_LOOSE / _TIGHT) still to go.
_TIGHT, _LOOSE = 1e-14, 1e-10
_NOISE = 1e-8  # what a log-gamma function of a million loses, as in the negative binomial's loss
_FLAT = 1e-7  # the curvature left along a runaway link, even that of one row in a million


@dataclass(frozen=True, eq=False)
class Regression:
    """Rows to be fitted. The columns of `x` should be near orthogonal, with a mean square of 1."""

    family: Family
    x: Floats
    targets: Floats
    offsets: Floats  # rows by links
    weights: Floats

    def whitened(self, theta: Floats | None = None) -> tuple[Regression, Floats]:
        """Return this with orthonormal columns, and the matrix that turns its θ into this one's.

        Given `theta`, they are orthonormal under the working weights there, as in IRLS.
        """
        weights = self.weights
        if theta is not None:
            blocks = self._second(theta, lambda family, y, t: family.derivatives(y, t, True)[1])
            weights = np.concatenate([second[0, 0] for _, second in blocks])
        mix = Basis.of(self.x, weights, False, 0.0).matrix[1:]
        means = self.targets.shape[1] + len(self.family.further_means)
        extras = len(self.family.extra_labels(means))
        by_link = np.kron(np.eye(self._links), mix)
        back = np.pad(by_link, (0, extras))
        back[len(by_link) :, by_link.shape[1] :] = np.eye(extras)
        return replace(self, x=self.x @ mix), back

    def split(self, theta: Floats) -> tuple[Floats, Family]:
        """Return B, and the family with its extras."""
        coefficients, extras = np.split(theta, [self._size])
        return coefficients.reshape(self._links, self.x.shape[1]), self.family.at(extras)

    def start(self) -> Floats:
        """Return the θ that comes nearest to the model without predictors."""
        null = self.family.start(self.targets.T, self.offsets.T, self.weights).links
        levels, extras = np.split(null, [self._links])
        weighted = self.x.T * self.weights
        constant = np.linalg.lstsq(weighted @ self.x, weighted.sum(axis=1))[0]
        return np.append(np.outer(levels, constant), extras)

    def means(self, theta: Floats) -> tuple[Floats, Family]:
        """Return the fitted means, and the family with its extras."""
        links, family = self._links_at(theta)
        return family.mean(links), family

    def loss(self, theta: Floats) -> float:
        """Return the weighted loss, without the penalty."""
        links, family = self._links_at(theta)
        return float(self.weights @ family.loss_at(links, self.targets))

    def scores(self, theta: Floats) -> Floats:
        """Differentiate each row's unweighted loss by θ: rows by parameters."""
        by_link, by_extra = np.split(self._first(theta), [self._links])
        by_coefficient = (slope[:, None] * self.x for slope in by_link)
        return np.hstack([*by_coefficient, by_extra.T])[:, : theta.size]

    def gradient(self, theta: Floats) -> Floats:
        """Differentiate the weighted loss by θ."""
        by_link, by_extra = np.split(self._first(theta) * self.weights, [self._links])
        return np.append(by_link @ self.x, by_extra.sum(axis=1))[: theta.size]

    def information(self, theta: Floats, expected: bool = True) -> Floats:
        """Return the weighted loss's Hessian, or its expectation."""
        return self._summed(theta, lambda family, y, t: family.derivatives(y, t, expected)[1])

    def usual_information(self, theta: Floats) -> Floats:
        """Return the `information` from which this family's standard errors are usually taken."""
        return self._summed(theta, lambda family, y, t: family.usual_information(y, t))

    def fit(self, penalty: Floats | float = 0.0, start: Floats | None = None) -> Finish:
        """Minimise the criterion. The result's Hessian includes the penalty's."""
        start = self._start if start is None else start
        return self._minimum(penalty, start, _TIGHT, least_slope=10 * _TIGHT)

    def flat_directions(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return orthonormal columns along which the loss is next to level, and the others."""
        values, vectors = np.linalg.eigh(self.information(theta))
        flat = values <= _FLAT * self._scale
        return vectors[:, flat], vectors[:, ~flat]

    def is_separated(self) -> bool:
        """Tell whether the likelihood has its supremum at an infinite link.

        Then a link goes on growing when the search is continued, though the loss does not fall
        (Lesaffre and Albert 1989). A far outlier also makes the loss flat, but does not do that.
        """
        loose = self._minimum(0.0, self._start, _LOOSE).point
        tight = self._minimum(0.0, loose.theta, _TIGHT).point
        before, after = (self._links_at(end.theta)[0][self.weights > 0] for end in (loose, tight))
        growing = np.abs(after - before) > 1 + np.abs(before) / 100  # not a huge link's rounding
        return bool(growing.any()) and loose.value - tight.value < 100 * _LOOSE * self._scale

    def _minimum(
        self, penalty: Floats | float, start: Floats, least_gain: float, least_slope: float = 0.0
    ) -> Finish:
        ridge = np.diag(penalty * np.ones_like(start))

        def evaluate(theta: Floats) -> Point:
            with np.errstate(all="ignore"):  # a step that overflows is halved like any other
                value = self.loss(theta) + np.sum(penalty * theta**2) / 2
                return Point(theta, float(value), self.gradient(theta) + penalty * theta)

        def hessian(theta: Floats) -> Floats:
            observed = self.information(theta, False) + ridge
            return self.information(theta) + ridge if dpotrf(observed)[1] else observed

        point = evaluate(start)
        if self.family.identity or not start.size:  # one step solves a quadratic, in any units
            exact = self.information(start) + ridge
            theta = start - np.linalg.lstsq(exact, point.gradient)[0]
            return Finish(evaluate(theta), exact, 1, True)
        floors = least_gain * self._scale, least_slope * self._scale
        noise = _NOISE * self._scale
        return newton(evaluate, hessian, point, _MOST_STEPS, *floors, noise=noise, move=self._moved)

    def _moved(self, theta: Floats, step: Floats) -> Floats:
        """Take a step, in which a rise of d in an extra multiplies its exponential by 1 + d.

        Extras are logarithms, and the loss is nearer to a quadratic in the quantities themselves:
        the gap between two thresholds, for one, can grow in proportion to a coefficient.
        """
        rises = np.maximum(step, 0.0) * (np.arange(step.size) >= self._size)
        return theta + (step - rises) + np.log1p(rises)

    @property
    def _links(self) -> int:
        return int(self.offsets.shape[1])

    @property
    def _size(self) -> int:
        """The number of coefficients."""
        return self._links * int(self.x.shape[1])

    @cached_property
    def _start(self) -> Floats:
        return self.start()

    @cached_property
    def _scale(self) -> float:
        return max(abs(self.loss(self._start)), 1e-300)

    def _links_at(self, theta: Floats) -> tuple[Floats, Family]:
        coefficients, family = self.split(theta)
        return self.x @ coefficients.T + self.offsets, family

    def _first(self, theta: Floats) -> Floats:
        means, family = self.means(theta)
        return family.gradient(means.T, self.targets.T)

    def _second(
        self, theta: Floats, curvature: Callable[[Family, Floats, Floats], Floats]
    ) -> Iterator[tuple[Floats, Floats]]:
        """Yield blocks of rows of `x`, with their weighted second derivatives by the links."""
        means, family = self.means(theta)
        step = max(_BLOCK_NUMBERS // (self._links + family.extras.size) ** 2, 1)
        for rows in (slice(start, start + step) for start in range(0, len(means), step)):
            second = curvature(family, means[rows].T, self.targets[rows].T)
            yield self.x[rows], second * self.weights[rows]

    def _summed(
        self, theta: Floats, curvature: Callable[[Family, Floats, Floats], Floats]
    ) -> Floats:
        """Carry second derivatives from the links to θ, filling the lower triangle first."""
        links, size, width = self._links, self._size, self.x.shape[1]
        lower, extras = np.zeros((theta.size, theta.size)), slice(links, links + theta.size - size)
        for x, second in self._second(theta, curvature):
            for j in range(links):
                own = slice(j * width, (j + 1) * width)
                blocks = (second[j:links, j, None] * x.T) @ x
                lower[j * width : size, own] += blocks.reshape(size - j * width, width)
                lower[size:, own] += second[extras, j] @ x
            lower[size:, size:] += second[extras, extras].sum(axis=2)
        return np.tril(lower) + np.tril(lower, -1).T
