"""A multinomial model at its estimates: their covariance, and refits from them.

With H the criterion's Hessian, the covariance is H⁻¹, or the sandwich H⁻¹ M H⁻¹ where M is that of
the scores (White 1982). H is inverted in working coordinates, where no units can harm it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import check_memory
from pynnet.arrays import Bools, Floats
from pynnet.blas import single_blas_thread
from pynnet.data.cases import Cases
from pynnet.data.labels import ESTIMATES
from pynnet.data.sample import Sample
from pynnet.data.state import Stored
from pynnet.data.targets import as_cases
from pynnet.inference.coefficients import Coefficients
from pynnet.inference.covariance import effective_df, error_df, inverse_over, sandwich, square_root
from pynnet.models.multinom.arguments import MultinomArguments
from pynnet.models.multinom.criterion import Counts, Criterion
from pynnet.models.multinom.firth import Penalised
from pynnet.models.multinom.separation import (
    Separation,
    moved_weights,
    separating_directions,
    undecided_rows,
)
from pynnet.models.network_fit import NetworkFit
from pynnet.optimize.restarts import Control
from pynnet.optimize.search import Solutions
from pynnet.optimize.state import Status
from pynnet.optimize.whitening import Basis

_REFIT_CONTROL = Control(200, abstol=1e-8, reltol=1e-10)


@dataclass(frozen=True, eq=False)
class Solution(Stored):
    """A `fit` in the working coordinates of `basis`, with any separation that was found."""

    fit: NetworkFit
    model: MultinomArguments
    basis: Basis
    theta: Floats
    converged: bool
    runaway: Separation | None
    rescued: bool

    @property
    def firth(self) -> bool:
        """Whether the estimates are Firth's."""
        return self.model.firth or self.rescued

    @cached_property
    def baseline(self) -> int:
        """The position of the reference class."""
        return self.model.baseline(self.fit.design)

    @property
    def compared(self) -> list[Any]:
        """The other classes."""
        return [name for k, name in enumerate(self.fit.output_names) if k != self.baseline]

    @property
    def vcoefnames(self) -> list[str]:
        """The columns of the model matrix, the intercept among them."""
        names = self.fit.coefnames
        return ["(Intercept)", *names] if self.fit.design.intercept else names

    @property
    def aliased(self) -> list[str]:
        """The columns that earlier ones determine."""
        return [self.fit.coefnames[j] for j in np.flatnonzero(self.basis.aliased)]

    @property
    def sandwich(self) -> bool:
        """Whether the standard errors are robust ones."""
        return self.fit.sample.cases.need_sandwich(takes_precisions=False) or self.model.robust

    def _criterion_of(self, sample: Sample) -> Criterion:
        counts = Counts.of(sample, self.fit.family)
        with single_blas_thread:
            return Criterion.of(counts, self.basis, self.baseline, self.model.decay)

    @cached_property
    def criterion(self) -> Criterion:
        """What the fit minimised, apart from Firth's penalty."""
        return self._criterion_of(self.fit.sample)

    @cached_property
    def penalised(self) -> Penalised:
        """`criterion` with Firth's penalty."""
        return Penalised(self.criterion, self.fit.sample.cases.mean_weight)

    @cached_property
    def information(self) -> Floats:
        """The Hessian of the loss by `theta`."""
        return self.criterion.information(self.theta)

    @cached_property
    def edf(self) -> float:
        """The number of coefficients that are not aliased; with decay, the effective number."""
        if not self.model.decay:
            return self.theta.size
        return effective_df(self.information, np.diag(2 * self.criterion.decay))

    @cached_property
    def directions(self) -> Floats:
        """Orthonormal rows that span the moves of `theta` to which separation sets no limit."""
        if not self.runaway:
            return np.empty((0, self.theta.size))
        with single_blas_thread:
            found = separating_directions(self.criterion, self.theta)
        # Another machine may round a borderline case otherwise. Then nothing is trusted.
        return found if len(found) else np.eye(self.theta.size)

    @cached_property
    def infinite(self) -> Bools:
        """Which of `estimates` run away under separation."""
        if not self.runaway:
            return np.zeros(self._missing.size, bool)
        with single_blas_thread:
            return moved_weights(self.criterion, self.directions, self.basis).ravel()[self.shown]

    @cached_property
    def shown(self) -> Bools:
        """Which of the network's weights are coefficients."""
        shown = np.ones((self.fit.network.outputs, self.fit.network.inputs + 1), bool)
        shown[:, 0] = self.fit.design.intercept
        shown[self.baseline] = False
        return shown.ravel()

    @cached_property
    def _missing(self) -> Floats:
        by_column = np.where(np.append(False, self.basis.aliased), np.nan, 0.0)
        return np.tile(by_column, self.fit.network.outputs)[self.shown]

    @property
    def estimates(self) -> Floats:
        """The coefficients, class by class."""
        return self.fit.wts[self.shown] + self._missing

    @property
    def index(self) -> pd.MultiIndex:
        """A label for each of `estimates`."""
        return pd.MultiIndex.from_product([self.compared, self.vcoefnames], names=["class", "term"])

    @cached_property
    def coefficients(self) -> Coefficients:
        """The estimates with their covariance. Those that run away have none."""
        root = self._root()[self.shown] + np.where(self.infinite, np.nan, self._missing)[:, None]
        cases = self._informative(self.fit.sample.cases, self.criterion)
        df = 1 if cases is None else error_df(cases, 0, False)
        return Coefficients(self.estimates, root, df, self.fit.sample.groups is not None)

    def _root(self) -> Floats:
        """Return R, with a row for each weight, such that R R' is their covariance.

        Under separation it is that of the limiting model, which has no use for the separating
        directions. The rows of the weights that those move mean nothing.
        """
        size, directions = self.fit.network.size, self.directions
        if not self.theta.size:
            return np.zeros((size, 0))
        with single_blas_thread:
            span = np.linalg.svd(directions)[2][len(directions) :].T if self.runaway else None
            root = inverse_over(self.information + np.diag(2 * self.criterion.decay), span)[0]
            if self.sandwich and root.size and not np.isnan(root).any():
                root = self._robust(root)
            if not root.size or np.isnan(root).any():  # none is finite, or the search stopped short
                return np.full((size, 1), np.nan)
            return self.criterion.raw_wts(root.T, self.basis).T

    def _robust(self, root: Floats) -> Floats:
        """Turn a root of the inverse Hessian into one of the sandwich."""
        sample, theta = as_cases(self.fit.sample, self.fit.family), self.theta
        check_memory("Robust standard errors", 2 * len(sample) * theta.size, "Use fewer terms.")
        criterion = self.criterion if sample is self.fit.sample else self._criterion_of(sample)
        if (cases := self._informative(sample.cases, criterion)) is None:
            return root[:, :0]
        meat = cases.meat(criterion.scores(theta))
        meat = meat + self.penalised.imaginary_meat(theta) if self.firth else meat
        return root @ square_root(sandwich(root.T, meat, cases))

    def _informative(self, cases: Cases, criterion: Criterion) -> Cases | None:
        """Leave out the groups in which separation decides every row; None if one is left."""
        if not self.runaway or cases.groups is None:
            return cases
        counted = np.bincount(cases.groups, undecided_rows(criterion, self.theta)) > 0
        weights = cases.weights * counted[cases.groups]
        return replace(cases, weights=weights) if counted.sum() > 1 else None

    def risk_ratios(self, level: float) -> pd.DataFrame:
        """Return the exponentials of the coefficients and of their limits."""
        table = self.coefficients.table(self.index, level)[ESTIMATES]
        with np.errstate(over="ignore"):
            return np.exp(table).rename(columns={"estimate": "ratio"})

    def refit(self, weights: Floats, seed: int) -> Solutions:
        """Search again from the fitted coefficients under each row of case `weights`."""
        with single_blas_thread:
            if self.firth:
                found = self._firth_refits(weights)
            else:
                found = self.criterion.quasi_newton(self.theta, weights, _REFIT_CONTROL)
            return found._replace(wts=self.criterion.raw_wts(found.wts, self.basis))

    def _firth_refits(self, weights: Floats) -> Solutions:
        ends = [self.penalised.reweighted(w).minimum_near(self.theta) for w in weights]
        thetas, values, iterations, converged, _ = map(np.array, zip(*ends, strict=True))
        endings = np.where(converged, Status.CONVERGED, Status.OUT_OF_ITERATIONS)
        return Solutions(thetas, values, endings, iterations)
