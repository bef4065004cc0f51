"""Penalised regressions whose smoothing parameters maximise the restricted likelihood (REML).

Smooth j adds λ[j] |θ[j]|² / 2 to a `Regression`'s loss, where θ[j] are its curved coefficients.
With the information I, the diagonal penalty S and V = (I + S)⁻¹, the coefficients' effective
degrees of freedom are the diagonal of V I = 1 - V S. With the dispersion φ, the update

    λ[j] ← φ edf[j] / |θ[j]|²

is Fellner and Schall's (Wood and Fasiolo 2017, Biometrics 73, 1071-1081). It alternates here with
steps of Fisher scoring. Its fixed point is REML's for least squares. For other families it is that
of Laplace's approximation, less the term for how I changes with λ.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import block_diag
lazy from scipy.linalg.lapack import dpotrf, dtrtri

from pynnet.arrays import Floats, Ints
from pynnet.errors import PynnetError
from pynnet.families.family import Family
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.optimize.regression import Regression
from pynnet.optimize.scoring import Scored, scoring
from pynnet.parallel import check_interrupt

_LOG_RANGE = 18.0  # of λ about its start: at either end, edf is within 1e-3 of its limit
_MOST_UPDATES = 200  # ten times what most fits need
_SETTLED_EDF, _SETTLED_GAIN = 2e-3, 1e-4  # the latter is a step of 0.01 standard errors, squared
_GROWTH, _LONGEST_MOVE = 1.7, 2.0  # of a run of moves in log λ; they affect only the speed
_DIFFERENCE = 1e-4  # in an extra: a central difference then has about eight digits
_MANY_CLASSES, _MANY_COEFFICIENTS = 6, 300  # from where the whole information is the main cost


class Smoothed(NamedTuple):
    """A fit: θ, its λs as links by smooths, and each parameter's effective degrees of freedom."""

    theta: Floats
    lambdas: Floats
    edf: Floats


@dataclass(frozen=True, eq=False)
class Smoother(Regression):
    """A regression with smooths. The first column of `x` holds ones.

    Attributes
    ----------
    smooth_of : numpy.ndarray
        For each column, its smooth, counted from 1; or 0 if it is not penalised.
    n : float
        The sample size.
    dispersion_range : tuple of float
        The least and the greatest dispersion; (1, 1) if it is known.
    """

    smooth_of: Ints
    n: float
    dispersion_range: tuple[float, float]

    _ridge = 1e-6  # a prior sd of 1,000 on the link's scale, for whatever the rows leave unbounded
    _steps = 1  # of scoring, for each update of the λs

    def smooth(self) -> Smoothed:
        """Estimate θ and the λs."""
        theta, labels = self._start, self._labels
        diagonal = self._information_diagonal(theta)
        # These leave each smooth about half of its degrees of freedom.
        first = np.log([np.median(diagonal[labels == j]) for j in range(1, labels.max() + 1)])
        logs, stride, last_move = first, np.ones_like(first), np.zeros_like(first)
        last_edf = np.full_like(first, np.inf)
        for _ in range(_MOST_UPDATES):
            check_interrupt()
            lambdas = np.exp(logs)
            penalty = self.penalty(lambdas)
            root = self._search_root(theta, penalty)
            theta, gain = self._improved(theta, penalty, root)
            edf = self.edf(penalty, root)
            dispersion = self.dispersion(theta, edf.sum())
            own_edf, size = (np.bincount(labels, values)[1:] for values in (edf, theta**2))
            if gain <= _SETTLED_GAIN * dispersion and all(abs(own_edf - last_edf) < _SETTLED_EDF):
                break
            move = np.log(np.maximum(dispersion * own_edf, 1e-200) / (size + 1e-200)) - logs
            # The update creeps, most of all towards a straight line, so it speeds up till it turns.
            slower = np.maximum(stride / _GROWTH**2, 1.0)
            stride = np.where(move * last_move > 0, _GROWTH * stride, slower)
            longest = np.maximum(abs(move), _LONGEST_MOVE)
            logs = logs + (stride * move).clip(-longest, longest)
            logs, last_move = logs.clip(first - _LOG_RANGE, first + _LOG_RANGE), move
            last_edf = own_edf
        return Smoothed(theta, np.resize(lambdas, (self._links, self.smooth_of.max())), edf)

    def start(self) -> Floats:
        """Return the θ of the model without predictors."""
        null = self.family.start(self.targets.T, self.offsets.T, self.weights).links
        levels, extras = np.split(null, [self._links])
        return np.append(np.outer(levels, np.eye(1, self.x.shape[1])), extras)

    def penalty(self, lambdas: Floats) -> Floats:
        """Return the diagonal of S. Extras bear no penalty."""
        labels = self._labels
        return np.append(self._ridge, lambdas)[labels] * (np.arange(labels.size) < self._size)

    def root(self, information: Floats, penalty: Floats) -> Floats:
        """Return R such that R R' = V."""
        diagonal = np.where(penalty > 0, penalty, self._ridge)  # an extra may be at its bound
        return self._identified(_inverse_root(information + np.diag(diagonal)))

    def edf(self, penalty: Floats, root: Floats) -> Floats:
        """Return the diagonal of V I, which is 1 - V S where every parameter is identified."""
        free = np.ones_like(penalty)
        free[: self._size] = self._projection.diagonal().repeat(self.x.shape[1])
        return free - penalty * np.einsum("ij,ij->i", root, root)

    def dispersion(self, theta: Floats, edf: float) -> float:
        """Return φ, by Pearson's statistic: the loss over φ is minus a log (quasi-)likelihood."""
        least, greatest = self.dispersion_range
        if least == greatest:
            return least
        return float(np.clip(self._pearson(theta) / max(self.n - edf, 1e-3), least, greatest))

    @cached_property
    def _projection(self) -> Floats:
        """Onto the part of the links that moves the means: under a softmax, their contrasts."""
        return self.family.identified(np.eye(self._links))

    @cached_property
    def _only_contrasts(self) -> bool:
        """If so, a smooth has one λ for all the links, so that their order does not matter."""
        return not np.allclose(self._projection, np.eye(self._links))

    @cached_property
    def _labels(self) -> Ints:
        """For each parameter, its λ, counted from 1; or 0 if it has none."""
        shifts = np.arange(self._links) * (0 if self._only_contrasts else self.smooth_of.max())
        labels = np.where(self.smooth_of > 0, self.smooth_of + shifts[:, None], 0)
        return np.pad(labels.ravel(), (0, self._start.size - labels.size))

    def _identified(self, root: Floats) -> Floats:
        """Keep a root's columns to the directions that move the means."""
        if not self._only_contrasts:
            return root
        moves = self._projection @ root[: self._size].reshape(self._links, -1)
        return np.vstack([moves.reshape(self._size, -1), root[self._size :]])

    def _information_diagonal(self, theta: Floats) -> Floats:
        return self.information(theta).diagonal()

    def _search_root(self, theta: Floats, penalty: Floats) -> Floats:
        information, extras = self.information(theta), np.arange(self._size, theta.size)
        if extras.size:  # they are logarithms that may run away, so each moves by 1 at most
            information[extras, extras] += abs(self.gradient(theta)[extras])
        return self.root(information, penalty)

    def _improved(self, theta: Floats, penalty: Floats, root: Floats) -> tuple[Floats, float]:
        """Return a better θ, and Newton's decrement before the move."""
        slope = self._restriction_slope(theta, root)

        def evaluate(theta: Floats) -> Scored:
            with np.errstate(all="ignore"):  # a step that overflows is halved like any other
                value = self.loss(theta) + float((penalty * theta / 2 + slope) @ theta)
                return Scored(theta, value, self.gradient(theta) + penalty * theta + slope, root)

        point = evaluate(theta)
        gain = float(np.square(point.gradient @ root).sum())
        return scoring(evaluate, point, self._steps, 0.0)[0].theta, gain

    def _restriction_slope(self, theta: Floats, root: Floats) -> Floats:
        """Differentiate REML's log |I + S| / 2 by any extras ξ that govern the rows' scatter.

        That is tr(V ∂I/∂ξ) / 2. Without it they would take no account of the degrees of freedom
        spent, as a variance over n does not, and counts would be undersmoothed.
        """
        slope, size = np.zeros_like(theta), self._size
        for j in range(size, theta.size) if self.family.has_dispersion(self.targets) else ():
            step = _DIFFERENCE * np.eye(1, theta.size, j)[0]
            change = (self.information(theta + step) - self.information(theta - step))[:size, :size]
            slope[j] = np.sum(root[:size] * (change @ root[:size])) / (4 * _DIFFERENCE)
        return slope

    def _pearson(self, theta: Floats) -> float:
        means, family = self.means(theta)
        return float(self.weights @ family.pearson(means, self.targets).sum(axis=1))


class _LeastSquares(Smoother):
    """The loss is a quadratic, so the rows are read once. It is 2σ² times a log-likelihood."""

    _ridge = 0.0  # the response has no natural scale

    @cached_property
    def _at_start(self) -> tuple[float, Floats, Floats]:
        return self.loss(self._start), self.gradient(self._start), super().information(self._start)

    def information(self, theta: Floats, expected: bool = True) -> Floats:
        return self._at_start[2]

    def _improved(self, theta: Floats, penalty: Floats, root: Floats) -> tuple[Floats, float]:
        return self._start - root @ (self._at_start[1] @ root), 0.0

    def _pearson(self, theta: Floats) -> float:
        (loss, gradient, hessian), move = self._at_start, theta - self._start
        rounding = 1e-14 * loss + 1e-300
        return 2 * max(float(loss + move @ (gradient + hessian @ move / 2)), rounding)


class _ManyClasses(Smoother):
    """A softmax, in time proportional to the classes, and not to their square.

    The search keeps only each class's own block of the information. Scoring's secant corrections
    make up for the rest, so θ is exact, but edf is approximate.
    """

    _steps = 3  # from 2 to 8 give the same fit; the secants need at least 2

    def gradient(self, theta: Floats) -> Floats:
        gaps = self.means(theta)[0] * self.family.cases(self.targets)[:, None] - self.targets
        return np.ravel((gaps.T * self.weights) @ self.x)

    def _curvatures(self, theta: Floats) -> Floats:
        """Return classes by rows. With equal classes, these give V exactly."""
        p, cases = self.means(theta)[0].T, self.weights * self.family.cases(self.targets)
        return cases * p * (1 - p) * self._links / (self._links - 1)

    def _information_diagonal(self, theta: Floats) -> Floats:
        return np.ravel(self._curvatures(theta) @ self.x**2)

    def _search_root(self, theta: Floats, penalty: Floats) -> Floats:
        own = np.diag(penalty[: self.x.shape[1]])
        blocks = (_inverse_root((self.x.T * w) @ self.x + own) for w in self._curvatures(theta))
        return self._identified(block_diag(*blocks))


def smoother_for(family: Family, links: int, columns: int) -> type[Smoother]:
    """Return the quickest kind of `Smoother` for a regression of this shape."""
    if family == GAUSSIAN:
        return _LeastSquares
    many = links >= _MANY_CLASSES and (links - 1) * columns > _MANY_COEFFICIENTS
    return _ManyClasses if family == MULTINOMIAL and many else Smoother


def _inverse_root(matrix: Floats) -> Floats:
    """Return R such that R R' is the inverse, with a ridge if rounding has made it singular."""
    for ridge in (0.0, 1e-12, 1e-8):
        factor, failed = dpotrf(matrix + np.diag(ridge * matrix.diagonal()))
        if not failed and np.isfinite(factor.diagonal()).all():
            return np.asarray(dtrtri(factor)[0])
    raise PynnetError(
        "The additive model's information is singular. Look for extreme values in the response, "
        "the offset and the predictors."
    )
