"""One response's generalised linear model: its estimates, and their covariance.

With the information I and dispersion φ, the model's own covariance is φ I⁻¹ (McCullagh and Nelder
1989). The sandwich is I⁻¹ M I⁻¹, with M the covariance of the scores (Zeileis 2006).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pynnet.arrays import Bools, Floats
from pynnet.data.cases import Cases
from pynnet.errors import PynnetError
from pynnet.inference.covariance import inverse_root, sandwich
from pynnet.models.baselines.firth import Firth, class_counts, firth_if_separated
from pynnet.optimize.regression import Regression

MOVED = 1e-6  # a share of a unit move that rounding error in the flat directions cannot explain
_NEGLIGIBLE = 1e-3  # standard errors


@dataclass(frozen=True, eq=False)
class Glm:
    """A `regression` at its estimates, `theta`.

    Its columns are orthonormal, and ``back @ theta`` are the parameters of those that were given.
    """

    regression: Regression
    back: Floats
    theta: Floats
    firth: bool = False  # the estimates are Firth's

    @classmethod
    def at(cls, given: Regression, wts: Floats | None, firth: bool = False) -> Glm:
        """Put a regression and its parameters, if any are known, into orthonormal columns."""
        regression, back = given.whitened()
        theta = regression.start() if wts is None else _solve(back, wts)
        return cls(regression, back, theta, firth)

    @property
    def wts(self) -> Floats:
        """The parameters of the columns that were given."""
        return self.back @ self.theta

    def fitted(self, allow_firth: bool) -> Glm:
        """Search from here for the maximum likelihood, or for Firth's estimates if it has none."""
        end = self.regression.fit(start=self.theta)
        glm = replace(self, theta=end.point.theta, firth=False)
        if end.converged and not glm._is_flat:
            return glm
        if allow_firth and (found := glm._firth_fit):
            return replace(glm, theta=found.coefficients[1:, 1], firth=True)
        if glm.runaway.size:
            return glm
        glm = glm._reweighted()
        end = glm.regression.fit(start=glm.theta)
        # Rounding error can keep the last steps from vanishing, so what is left is measured.
        left = np.linalg.norm(end.point.gradient @ inverse_root(end.hessian))
        if not end.converged and not left < _NEGLIGIBLE * np.sqrt(glm.regression.weights.mean()):
            raise PynnetError(
                f"The {self.regression.family} regression had not converged after {end.steps} "
                "steps. Look for extreme values in the response, the offset and the predictors."
            )
        return replace(glm, theta=end.point.theta)

    @cached_property
    def _flat(self) -> tuple[Floats, Floats]:
        return self.regression.flat_directions(self.theta)

    @property
    def _is_flat(self) -> bool:
        """Whether the likelihood is nearly level in some direction. A quadratic's never is."""
        return not (self.firth or self.regression.family.identity) and self._flat[0].size > 0

    @cached_property
    def runaway(self) -> Floats:
        """Orthonormal columns that span the moves of `theta` to which separation sets no limit."""
        separated = self._is_flat and self.regression.is_separated()
        return self._flat[0] if separated else np.empty((self.theta.size, 0))

    @property
    def separated_rows(self) -> Bools:
        """The rows whose first link runs away."""
        x = self.regression.x
        return np.asarray(np.linalg.norm(x @ self.runaway[: x.shape[1]], axis=1) > MOVED)

    def _reweighted(self) -> Glm:
        """Rescale columns whose size was set by far-out rows that carry no information."""
        regression, back = self.regression.whitened(self.theta)
        if back.shape[1] < self.theta.size:
            return self
        return Glm(regression, self.back @ back, np.linalg.solve(back, self.theta))

    @cached_property
    def _firth_fit(self) -> Firth | None:
        own = self.regression
        each = class_counts(own.family, own.x, own.targets, own.offsets, own.weights)
        return firth_if_separated(each[0]._replace(intercept=False)) if each else None

    @cached_property
    def _root(self) -> Floats:
        """R such that R R' is I⁻¹ for `theta`, over the directions that do not run away."""
        if self._is_flat and not self.runaway.size:
            rescaled, back = self.regression.whitened(self.theta)
            return back @ inverse_root(rescaled.usual_information(_solve(back, self.theta)))
        information = self.regression.usual_information(self.theta)
        if not self.runaway.size:
            return inverse_root(information)
        finite = self._flat[1]
        return finite @ inverse_root(finite.T @ information @ finite)

    @property
    def root(self) -> Floats:
        """R such that R R' is I⁻¹ for `wts`, where I is the curvature of the family's loss."""
        return self.back @ self._root

    def sandwich(self, cases: Cases, spent: float) -> Floats:
        """Return S such that the sandwich for `wts` is ``root @ S @ root.T``."""
        own = self.regression
        meat = replace(cases, weights=own.weights).meat(own.scores(self.theta) @ self._root)
        if self.firth and self._firth_fit:
            # Separated rows have next to no residuals, so Firth's imaginary cases must count too.
            for outcome, added in enumerate(self._firth_fit.added.T):
                imagined = replace(own, targets=np.full_like(own.targets, outcome))
                meat += Cases(added).meat(imagined.scores(self.theta) @ self._root)
        return sandwich(np.eye(len(meat)), meat, cases, spent)


def _solve(back: Floats, wts: Floats) -> Floats:
    """Undo `back`, which is square unless these weights leave a column aliased."""
    if back.shape[0] == back.shape[1]:
        return np.asarray(np.linalg.solve(back, wts))
    return np.asarray(np.linalg.lstsq(back, wts)[0])
