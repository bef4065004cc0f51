"""A multinomial log-linear model: the recipe that fits it, and the fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Bools, Floats, frozen
from pynnet.blas import single_blas_thread
from pynnet.design import Sample
from pynnet.display import Part, Summary
from pynnet.errors import PynnetError
from pynnet.models import multinom_tables, multinom_text
from pynnet.models.labels import labelled
from pynnet.models.multinom_errors import covariance_root
from pynnet.models.multinom_search import Criterion
from pynnet.models.multinom_separation import Separation, find_separation
from pynnet.models.network_fit import NetworkFit
from pynnet.models.outputs import count_outputs
from pynnet.network.shape import Network, Output
from pynnet.optimize.restarts import Limits
from pynnet.optimize.search import Solutions
from pynnet.optimize.whitening import Basis

LIMITS = Limits(1000, abstol=1e-8, reltol=1e-12)
_REFIT_LIMITS = Limits(200, abstol=1e-8, reltol=1e-10)


@dataclass(frozen=True, eq=False)
class MultinomRecipe:
    """The settled arguments of `multinom`. `reference` is the baseline class's position."""

    output: Output = Output.SOFTMAX
    reference: int = 0
    decay: float = 0.0
    robust: bool = False
    limits: Limits = LIMITS

    def unlearnt(self) -> "MultinomRecipe":
        """Return this recipe, which knows nothing of the data."""
        return self

    def criterion(self, sample: Sample, basis: Basis) -> Criterion:
        """Return what a fit to `sample` minimises."""
        return Criterion.of(sample, basis, self.output, self.reference, self.decay)

    def fit(
        self, sample: Sample, report: Callable[[int, float], None] | None = None
    ) -> "MultinomFit":
        """Fit a sample, with no checks of the arguments and no warnings."""
        x, cases = sample.inputs.x, sample.weights
        if sample.y.ndim == 2 and self.output == Output.SOFTMAX:
            cases = cases * sample.y.sum(axis=1)
        with single_blas_thread:
            basis = Basis.of(x, cases, sample.design.intercept, self.decay)
            criterion = self.criterion(sample, basis)
            found = criterion.minimum(criterion.null_theta(basis.means), self.limits, report)
            doubtful = found.converged and not found.proven and not self.decay
            separation = find_separation(criterion, found.theta, basis) if doubtful else None
            if doubtful and not separation:
                # Far-out rows that are certain of their class may have set the coordinates' scale.
                p = criterion.probabilities(found.theta)
                local = Basis.of(x, cases * (p * (1 - p)).sum(axis=0), sample.design.intercept, 0)
                if (local.aliased == basis.aliased).all():
                    start = local.same_as(basis, found.theta.reshape(len(p) - 1, -1)).ravel()
                    basis, criterion = local, self.criterion(sample, local)
                    found = criterion.minimum(start, self.limits, spent=found.iterations)
            wts = criterion.raw_wts(found.theta, basis)
        return MultinomFit(
            sample=sample,
            recipe=self,
            network=Network(x.shape[1], (), count_outputs(sample, self.output), self.output),
            wts=wts,
            basis=basis,
            theta=frozen(found.theta),
            value=found.value,
            convergence=int(not found.converged),
            iterations=found.iterations,
            runaway=separation,
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultinomFit(NetworkFit):
    """What `multinom` returns. It has all that a `Fit` and a `NetworkFit` have.

    Attributes
    ----------
    wts : numpy.ndarray
        Class by class, the intercept and then a weight for each input. Those of the reference
        class and of aliased columns are zero.
    value : float
        Minus the log-likelihood, plus the decay penalty.
    convergence : int
        0 if the search converged, 1 if it reached `maxit`.
    iterations : int
    """

    recipe: MultinomRecipe
    basis: Basis
    theta: Floats
    value: float
    convergence: int
    iterations: int
    runaway: Separation | None

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "multinom"

    @property
    def decay(self) -> float:
        """The penalty on each squared coefficient."""
        return self.recipe.decay

    @property
    def reference(self) -> Any:
        """The baseline class."""
        return self.output_names[self.recipe.reference]

    @property
    def compared(self) -> list[Any]:
        """The other classes: the rows of `coef`."""
        return [name for k, name in enumerate(self.output_names) if k != self.recipe.reference]

    @property
    def vcoefnames(self) -> list[str]:
        """The columns of the model matrix, the intercept among them."""
        return ["(Intercept)"] * self.design.intercept + self.coefnames

    @property
    def aliased(self) -> list[str]:
        """The columns that earlier ones determine. Their coefficients are NaN."""
        return [self.coefnames[j] for j in np.flatnonzero(self.basis.aliased)]

    @property
    def separated(self) -> list[str]:
        """The columns whose coefficients separation sends to infinity; usually none."""
        names = ["(Intercept)", *self.coefnames]
        return [names[j] for j in np.flatnonzero(self.runaway.columns)] if self.runaway else []

    @property
    def rank(self) -> int:
        """The number of columns that are not aliased."""
        return int(self.basis.matrix.shape[1])

    @cached_property
    def edf(self) -> float:
        """The number of coefficients that are not aliased; with decay, the effective number."""
        if not self.decay:
            return self.theta.size
        penalty = np.diag(2 * self.criterion.decay)
        with single_blas_thread:
            return float(np.trace(np.linalg.solve(self.information + penalty, self.information)))

    @property
    def pseudo_r_squared(self) -> float:
        """McFadden's R²: one less `deviance` over `null_deviance`."""
        return 1 - self.deviance / self.null_deviance

    @property
    def residuals(self) -> Any:
        """The observed less the fitted probabilities; counts become proportions, as in R."""
        observed = self.targets
        if self.output == Output.SOFTMAX:
            totals = observed.sum(axis=1, keepdims=True)
            observed = observed / np.where(totals > 0, totals, np.nan)
        return labelled(self.sample, self.sample.inputs, observed - self.fitted, self.output_names)

    def predict(
        self,
        newdata: Any = None,
        type: str = "class",
        interval: str | None = None,
        level: float = 0.95,
    ) -> Any:
        """Predict new rows, or the fitted ones.

        Parameters
        ----------
        newdata : data frame, dict or array, optional
            Columns are found by name. A row with a missing predictor gives NaN.
        type : {"class", "probs", "link"}
            The most probable class (the first, in a tie); a probability for every class; or
            each class's log odds against the reference.
        interval : {"confidence"}, optional
            Add limits for the probabilities, or for the log odds.
        level : float
            The intervals' coverage.

        Returns
        -------
        Series, DataFrame or array
        """
        return super().predict(newdata, type, interval, level)

    def coef(self) -> Any:
        """Return the coefficients: classes by terms, or a Series if there are two classes."""
        return multinom_tables.shaped(self, self.estimates)

    @property
    def standard_errors(self) -> Any:
        """Shaped like `coef`. All are NaN under separation."""
        return multinom_tables.shaped(self, self.errors)

    def vcov(self) -> pd.DataFrame:
        """Return the coefficients' covariance, labelled ``class:term`` as in R."""
        with single_blas_thread:
            return multinom_tables.square(self, self.root @ self.root.T)

    def hessian(self) -> pd.DataFrame:
        """Return the Hessian of `value` by the coefficients, decay included."""
        return multinom_tables.hessian_table(self)

    def coef_table(self, level: float = 0.95) -> pd.DataFrame:
        """Return `estimate`, `std_error`, `statistic`, `p_value`, `lower` and `upper`."""
        return multinom_tables.coefficient_table(self, level)

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Return Wald limits, `lower` and `upper`, indexed by class and term."""
        return self.coef_table(level)[["lower", "upper"]]

    def risk_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Return relative-risk ratios, the exponentials of the coefficients, with their limits."""
        table = self.coef_table(level)[["estimate", "lower", "upper"]]
        with np.errstate(over="ignore"):
            return np.exp(table).rename(columns={"estimate": "ratio"})

    def wald_tests(self) -> pd.DataFrame:
        """Test that each term's coefficients are all zero: `statistic`, `df` and `p_value`."""
        return multinom_tables.wald_table(self)

    def null_test(self) -> pd.Series:
        """Test all terms against the null model: `statistic`, `df` and `p_value`.

        It is a likelihood-ratio test, or Wald's where the standard errors are a sandwich's.
        """
        return multinom_tables.null_test(self)

    def summary(self, level: float = 0.95) -> Summary:
        """Give R's summary, then tests, relative-risk ratios and the fit against the null model."""
        return Summary(multinom_text.summary_parts(self, level))

    def _parts(self) -> list[Part]:
        return multinom_text.printed(self)

    @property
    def sandwich(self) -> bool:
        """Whether the standard errors are robust ones."""
        return self.sample.cases.need_sandwich(least_squares=False) or self.recipe.robust

    @cached_property
    def criterion(self) -> Criterion:
        """What the fit minimised, in working coordinates."""
        with single_blas_thread:
            return self.recipe.criterion(self.sample, self.basis)

    @cached_property
    def information(self) -> Floats:
        """The Hessian of the loss by `theta`."""
        return self.criterion.information(self.theta)

    @cached_property
    def shown(self) -> Bools:
        """Which of `wts` are coefficients."""
        shown = np.ones((self.network.outputs, self.network.inputs + 1), bool)
        shown[:, 0] = self.design.intercept
        shown[self.recipe.reference] = False
        return shown.ravel()

    @cached_property
    def _missing(self) -> Floats:
        by_column = np.where(np.append(False, self.basis.aliased), np.nan, 0.0)
        return np.tile(by_column, self.network.outputs)[self.shown]

    @property
    def estimates(self) -> Floats:
        """The coefficients, class by class."""
        return self.wts[self.shown] + self._missing

    @cached_property
    def root(self) -> Floats:
        """A row for each of `estimates`, whose inner products are their covariances."""
        if self.runaway:
            return np.full((self._missing.size, 1), np.nan)
        return covariance_root(self)[self.shown] + self._missing[:, None]

    @property
    def errors(self) -> Floats:
        """The standard error of each of `estimates`."""
        return np.sqrt(np.square(self.root).sum(axis=1))

    def wts_covariance(self) -> Floats:
        """Return the covariance of all of `wts`, with zeros for those that are held fixed."""
        self._refuse_separation()
        root = np.zeros((self.network.size, self.root.shape[1]))
        root[self.shown] = np.nan_to_num(self.root)
        with single_blas_thread:
            return root @ root.T

    def refit(self, weights: Floats, seed: int) -> Solutions:
        """Search again from the fitted coefficients under each row of case `weights`."""
        self._refuse_separation()
        with single_blas_thread:
            found = self.criterion.quasi_newton(self.theta, weights, _REFIT_LIMITS)
            return found._replace(wts=self.criterion.raw_wts(found.wts, self.basis))

    def _refuse_separation(self) -> None:
        if self.runaway:
            raise PynnetError(multinom_text.separation_text(self))
