"""Regression by penalised likelihood, for any family.

With the model matrix X, coefficients B (links by columns) and the family's extras ξ, the links are
η = X B' + offsets. The parameters are θ = (the rows of B, ξ), and the criterion is

    Σ weight[i] loss(mean(η[i]; ξ), target[i]) + Σ penalty[j] θ[j]² / 2.

Newton's method minimises it. Its steps are halved until they descend, so it converges where
iteratively reweighted least squares diverges (Marschner 2011).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pynnet.arrays import Floats
from pynnet.families.family import Family
from pynnet.optimize.newton import Finish, Point, newton

_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class Regression:
    """Rows to be fitted. The columns of `x` should be near orthogonal, with a mean square of 1."""

    family: Family
    x: Floats
    targets: Floats
    offsets: Floats  # rows by links
    weights: Floats

    def split(self, theta: Floats) -> tuple[Floats, Family]:
        """Return B, and the family with its extras."""
        links, columns = self.offsets.shape[1], self.x.shape[1]
        coefficients, extras = np.split(theta, [links * columns])
        return coefficients.reshape(links, columns), self.family.at(extras)

    def start(self) -> Floats:
        """Return the θ that comes nearest to the model without predictors."""
        null = self.family.start(self.targets.T, self.offsets.T, self.weights).links
        levels, extras = np.split(null, [self.offsets.shape[1]])
        weighted = self.x.T * self.weights
        constant = np.linalg.lstsq(weighted @ self.x, weighted.sum(axis=1))[0]
        return np.append(np.outer(levels, constant), extras)

    def means(self, theta: Floats) -> tuple[Floats, Family]:
        """Return the fitted means, and the family with its extras."""
        coefficients, family = self.split(theta)
        return family.mean(self.x @ coefficients.T + self.offsets), family

    def loss(self, theta: Floats) -> float:
        """Return the weighted loss, without the penalty."""
        means, family = self.means(theta)
        return float(self.weights @ family.loss(means, self.targets, 1e-300))

    def scores(self, theta: Floats) -> Floats:
        """Differentiate each row's unweighted loss by θ: rows by parameters."""
        by_link, by_extra = np.split(self._derivatives(theta, True)[0], [self.offsets.shape[1]])
        return np.hstack([*(slope[:, None] * self.x for slope in by_link), by_extra.T])

    def gradient(self, theta: Floats) -> Floats:
        """Differentiate the weighted loss by θ."""
        first = self._derivatives(theta, True)[0] * self.weights
        by_link, by_extra = np.split(first, [self.offsets.shape[1]])
        return np.append(by_link @ self.x, by_extra.sum(axis=1))

    def information(self, theta: Floats, expected: bool = True) -> Floats:
        """Return the weighted loss's Hessian, or its expectation."""
        second = self._derivatives(theta, expected)[1] * self.weights
        links, ones = self.offsets.shape[1], np.ones((len(self.x), 1))
        columns = [self.x] * links + [ones] * (len(second) - links)
        blocks: Any = np.empty(second.shape[:2], object)
        for j, k in zip(*np.triu_indices(len(second)), strict=True):
            blocks[j, k] = (columns[j].T * second[j, k]) @ columns[k]
            blocks[k, j] = blocks[j, k].T
        return np.block(blocks.tolist())

    def fit(self, penalty: Floats | float = 0.0, start: Floats | None = None) -> Finish:
        """Minimise the criterion. The result's Hessian includes the penalty's."""

        def evaluate(theta: Floats) -> Point:
            with np.errstate(all="ignore"):  # a step that overflows is halved like any other
                value = self.loss(theta) + np.sum(penalty * theta**2) / 2
                return Point(theta, float(value), self.gradient(theta) + penalty * theta)

        def hessian(theta: Floats) -> Floats:
            return self.information(theta, False) + np.diag(penalty * np.ones_like(theta))

        point = evaluate(self.start() if start is None else start)
        size = max(abs(point.value), 1e-300)
        return newton(evaluate, hessian, point, _MOST_STEPS, 1e-14 * size, 1e-13 * size)

    def _derivatives(self, theta: Floats, expected: bool) -> tuple[Floats, Floats]:
        means, family = self.means(theta)
        return family.derivatives(means.T, self.targets.T, expected)
