"""A multinomial log-linear model: the recipe that fits it, and the fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Bools, Floats, frozen
from pynnet.blas import single_blas_thread
from pynnet.data.labels import labelled
from pynnet.data.sample import Sample
from pynnet.display import Part, Summary
from pynnet.errors import PynnetError
from pynnet.inference.uncertainty import error_df
from pynnet.models.multinom import summary as multinom_text
from pynnet.models.multinom import tables as multinom_tables
from pynnet.models.multinom.covariance import covariance_root, informative_groups
from pynnet.models.multinom.criterion import Counts, Criterion
from pynnet.models.multinom.estimate import LIMITS, Report, bias_reduced, maximum_likelihood
from pynnet.models.multinom.firth import Penalised
from pynnet.models.multinom.separation import Separation, moved_weights, separating_directions
from pynnet.models.network_fit import NetworkFit
from pynnet.network.shape import Network, Output
from pynnet.optimize.restarts import Control
from pynnet.optimize.search import Solutions
from pynnet.optimize.state import Status
from pynnet.optimize.whitening import Basis

_REFIT_LIMITS = Control(200, abstol=1e-8, reltol=1e-10)


@dataclass(frozen=True, eq=False)
class MultinomModel:
    """The settled arguments of `multinom`. `reference` is the baseline class's position.

    With `firth` None, as in a baseline, Firth's penalty is for separated rows alone.
    """

    output: Output = Output.SOFTMAX
    reference: int = 0
    decay: float = 0.0
    robust: bool = False
    limits: Control = LIMITS
    firth: bool | None = False

    def for_refit(self) -> "MultinomModel":
        """Return this recipe, which knows nothing of the data."""
        return self

    def criterion(self, sample: Sample, basis: Basis) -> Criterion:
        """Return what a fit to `sample` minimises, apart from Firth's penalty."""
        return Criterion.of(Counts.of(sample, self.output), basis, self.reference, self.decay)

    def uses_firth(self, separable: bool) -> bool:
        """Tell whether rows that are separated, or that are not, get Firth's penalty."""
        return separable if self.firth is None else self.firth

    def fit(self, sample: Sample, report: Report = None) -> "MultinomFit":
        """Fit a sample, with no checks of the arguments and no warnings."""
        counts, limits = Counts.of(sample, self.output), self.limits
        with single_blas_thread:
            if self.firth:  # the maximum is only the start, so it is not held to `maxit`
                estimate = maximum_likelihood(counts, self.reference)
            else:
                estimate = maximum_likelihood(counts, self.reference, self.decay, limits, report)
            if firth := self.uses_firth(estimate.separation is not None):
                estimate = bias_reduced(counts, estimate, limits.maxit, report)
            wts, found = estimate.wts, estimate.found
        return MultinomFit(
            sample=sample,
            recipe=self,
            network=Network(counts.x.shape[1], (), counts.targets.shape[1], self.output),
            wts=wts,
            basis=estimate.basis,
            theta=frozen(found.theta),
            value=found.value,
            convergence=int(not found.converged),
            iterations=found.iterations,
            runaway=None if firth else estimate.separation,
            rescued=firth and estimate.separation is not None,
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
        Minus the log-likelihood, plus the penalty: decay's, or Firth's.
    convergence : int
        0 if the search converged, 1 if it reached `maxit`.
    iterations : int
    rescued : bool
        Whether the rows are separated, so that only Firth's penalty keeps the estimates finite.
    """

    recipe: MultinomModel
    basis: Basis
    theta: Floats
    value: float
    convergence: int
    iterations: int
    runaway: Separation | None
    rescued: bool = False

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "Firth multinom" if self.recipe.firth else "multinom"

    @property
    def firth(self) -> bool:
        """Whether the estimates are Firth's."""
        return self.recipe.uses_firth(self.rescued)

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
        """Shaped like `coef`. NaN where a coefficient is aliased, or runs away under separation."""
        return multinom_tables.shaped(self, self.errors)

    def vcov(self) -> pd.DataFrame:
        """Return the coefficients' covariance, labelled ``class:term`` as in R."""
        with single_blas_thread:
            return multinom_tables.square(self, self.root @ self.root.T)

    def hessian(self) -> pd.DataFrame:
        """Return the Hessian of `value` by the coefficients: with decay, less Firth's penalty."""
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

        It is a likelihood-ratio test, penalised for a Firth fit. Where the standard errors are a
        sandwich's it is Wald's, and under separation covers only the finite coefficients.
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
        """What the fit minimised, apart from Firth's penalty, in working coordinates."""
        with single_blas_thread:
            return self.recipe.criterion(self.sample, self.basis)

    @cached_property
    def penalised(self) -> Penalised:
        """`criterion` with Firth's penalty."""
        return Penalised(self.criterion, Counts.of(self.sample, self.output).case_weight)

    def fit_alike(self, sample: Sample) -> "MultinomFit":
        """Fit another sample with these settings, and with Firth's penalty if this fit has it."""
        return replace(self.recipe, firth=self.firth).fit(sample)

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
    def freedom(self) -> float:
        """The degrees of freedom behind the standard errors."""
        if self.runaway and self.sample.groups is not None:
            counted = informative_groups(self.criterion, self.theta, self.sample.groups)
            return max(int(counted.sum()) - 1, 1)
        return error_df(self)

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
        missing = np.where(self.infinite, np.nan, self._missing)
        return covariance_root(self)[self.shown] + missing[:, None]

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
            if self.firth:
                found = self._firth_refits(weights)
            else:
                found = self.criterion.quasi_newton(self.theta, weights, _REFIT_LIMITS)
            return found._replace(wts=self.criterion.raw_wts(found.wts, self.basis))

    def _firth_refits(self, weights: Floats) -> Solutions:
        ends = [self.penalised.reweighted(w).minimum_near(self.theta) for w in weights]
        thetas, values, iterations, converged, _ = map(np.array, zip(*ends, strict=True))
        endings = np.where(converged, Status.CONVERGED, Status.OUT_OF_ITERATIONS)
        return Solutions(thetas, values, endings, iterations)

    def _refuse_separation(self) -> None:
        if self.runaway:
            raise PynnetError(multinom_text.separation_text(self))
