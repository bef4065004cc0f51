"""A multinomial log-linear model: the model, and its fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, override

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints, frozen
from pynnet.blas import single_blas_thread
from pynnet.data.labels import labelled
from pynnet.data.sample import Sample
from pynnet.data.source import Source
from pynnet.display import Part, Summary
from pynnet.errors import PynnetError, warn
from pynnet.inference.coefficients import TEST_COLUMNS, Coefficients, NestedTest
from pynnet.inference.delta import Delta
from pynnet.inference.uncertainty import Bias
from pynnet.models.fit import Refit
from pynnet.models.multinom.arguments import MultinomArguments
from pynnet.models.multinom.criterion import Counts
from pynnet.models.multinom.estimate import Report, bias_reduced, maximum_likelihood
from pynnet.models.multinom.separation import Separation
from pynnet.models.multinom.solution import Solution
from pynnet.models.multinom.summary import (
    cautions,
    decay_cautions,
    empty_classes,
    print_progress,
    printed,
    separation_text,
    summary_parts,
)
from pynnet.models.multinom.tests import (
    is_nested,
    nested_test,
    ratio_name,
    same_response,
    wald_test,
)
from pynnet.models.network_fit import NetworkFit
from pynnet.models.regression import RegressionFit
from pynnet.network.derivatives import hessian
from pynnet.network.evaluate import evaluator
from pynnet.network.shape import Network
from pynnet.optimize.whitening import Basis
from pynnet.predictors.network import NetworkPredictor, training_data


@dataclass(frozen=True, eq=False, kw_only=True)
class MultinomModel(MultinomArguments):
    """`multinom`'s model."""

    def fit(self, sample: Sample, report: Report = None, wts: Any = None) -> MultinomFit:
        """Fit these rows, with no checks and no warnings. Only the user's call starts at `Wts`."""
        counts, baseline = Counts.of(sample, self.kind), self.baseline(sample.design)
        with single_blas_thread:
            if self.firth:  # the maximum is only the start, so it is not held to `maxit`
                estimate = maximum_likelihood(counts, baseline)
            else:
                estimate = maximum_likelihood(
                    counts, baseline, self.decay, self.control, report, wts
                )
            separated = estimate.separation is not None
            if firth := self.firth or (self.firth_if_separated and separated):
                estimate = bias_reduced(counts, estimate, self.maxit, report)
            wts, found = estimate.wts, estimate.found
        network = Network(counts.x.shape[1], (), counts.targets.shape[1], self.kind)
        return MultinomFit(
            predictor=NetworkPredictor.of(sample, self.kind, network=network, wts=wts),
            recipe=self,
            training=sample,
            basis=estimate.basis,
            theta=frozen(found.theta),
            value=found.value,
            convergence=int(not found.converged),
            iterations=found.iterations,
            runaway=None if firth else estimate.separation,
            rescued=firth and separated,
        )

    def run(self, sample: Sample, source: Source) -> MultinomFit:
        """Check the arguments, fit, and warn of whatever needs a second look."""
        model = self.checked(sample)
        fit = replace(
            model.fit(sample, print_progress if model.trace else None, model.Wts), source=source
        )
        if model.trace:
            end = f"stopped after {fit.iterations} iterations" if fit.convergence else "converged"
            print(f"final  value {fit.value:f} \n{end}")
        if found := empty_classes(fit) + cautions(fit.solution) + decay_cautions(fit, fit.decay):
            warn(" ".join(found))
        return fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultinomFit(RegressionFit, NetworkFit):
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

    predictor: NetworkPredictor
    recipe: MultinomModel
    basis: Basis
    theta: Floats
    value: float
    convergence: int
    iterations: int
    runaway: Separation | None
    rescued: bool = False

    _floor = 1e-300  # likelihood ratios need the null model's whole loss too

    @cached_property
    def solution(self) -> Solution:
        """The likelihood around the fit."""
        # A copy of the fit, or the two would keep each other's rows alive.
        found = self.basis, self.theta, not self.convergence, self.runaway, self.rescued
        return Solution(replace(self), self.recipe, *found)

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "Firth multinom" if self.recipe.firth else "multinom"

    @property
    def firth(self) -> bool:
        """Whether the estimates are Firth's."""
        return self.solution.firth

    @property
    def decay(self) -> float:
        """The penalty on each squared coefficient."""
        return self.recipe.decay

    @property
    def reference(self) -> Any:
        """The baseline class."""
        return self.output_names[self.solution.baseline]

    @property
    def compared(self) -> list[Any]:
        """The other classes: the rows of `coef`."""
        return self.solution.compared

    @property
    def vcoefnames(self) -> list[str]:
        """The columns of the model matrix, the intercept among them."""
        return self.solution.vcoefnames

    @property
    def aliased(self) -> list[str]:
        """The columns that earlier ones determine. Their coefficients are NaN."""
        return self.solution.aliased

    @property
    def separated(self) -> list[str]:
        """The columns whose coefficients separation sends to infinity; usually none."""
        names = ["(Intercept)", *self.coefnames]
        return [names[j] for j in np.flatnonzero(self.runaway.columns)] if self.runaway else []

    @property
    def rank(self) -> int:
        """The number of columns that are not aliased."""
        return int(self.basis.matrix.shape[1])

    @property
    def edf(self) -> float:
        """The number of coefficients that are not aliased; with decay, the effective number."""
        return self.solution.edf

    @cached_property
    def deviance(self) -> float:
        """Minus twice the log-likelihood, without any penalty."""
        network = replace(self.predictor.network, exact=True)
        with evaluator(
            network, training_data(network, self.sample, None), self.sample.weights
        ) as loss:
            return 2 * loss(self.predictor.wts)

    @property
    def pseudo_r_squared(self) -> float:
        """McFadden's R²: one less `deviance` over `null_deviance`."""
        return 1 - self.deviance / self.null_deviance

    @property
    def residuals(self) -> Any:
        """The observed less the fitted probabilities; counts become proportions, as in R."""
        observed = self.targets
        if not self.family.censored:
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
        type : {"class", "probs", "link", "response"}
            The most probable class (the first, in a tie); a probability for every class; or
            each class's log odds against the reference. "response" is "probs".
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
        return self._shaped(self.solution.estimates)

    @property
    def standard_errors(self) -> Any:
        """Shaped like `coef`. NaN where a coefficient is aliased, or runs away under separation."""
        return self._shaped(self.solution.coefficients.errors)

    def vcov(self) -> pd.DataFrame:
        """Return the coefficients' covariance, labelled ``class:term`` as in R."""
        return self._square(self.solution.coefficients.covariance)

    def hessian(self) -> pd.DataFrame:
        """Return the Hessian of `value` by the coefficients: with decay, less Firth's penalty."""
        data, shown = training_data(self.network, self.sample, None), self.solution.shown
        loss = hessian(self.network, self.wts, data, self.sample.weights)[shown][:, shown]
        return self._square(loss + 2 * self.decay * np.eye(len(loss)))

    def risk_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Return relative-risk ratios, the exponentials of the coefficients, with their limits."""
        return self.solution.risk_ratios(level)

    def wald_tests(self) -> pd.DataFrame:
        """Test that each term's coefficients are all zero: `statistic`, `df` and `p_value`."""
        terms = self.design.terms
        tests = [wald_test(self.solution, columns) for columns in terms.values()]
        return pd.DataFrame(tests, pd.Index(list(terms), name="term"), TEST_COLUMNS)

    def null_test(self) -> pd.Series:
        """Test all terms against the null model: `statistic`, `df` and `p_value`.

        It is a likelihood-ratio test, penalised for a Firth fit. Where the standard errors are a
        sandwich's it is Wald's, and under separation covers only the finite coefficients.
        """
        own = self.solution
        if own.sandwich:
            result = wald_test(own, range(self.network.inputs), finite_only=True)
            return pd.Series(result, TEST_COLUMNS, name="Wald")
        result = nested_test(self.with_terms(self.sample, []).solution, own)
        return pd.Series(result, TEST_COLUMNS, name=ratio_name(own))

    def summary(self, level: float = 0.95) -> Summary:
        """Give R's summary, then tests, relative-risk ratios and the fit against the null model."""
        return Summary(summary_parts(self.solution, self.null_test, level))

    def _parts(self) -> list[Part]:
        return printed(self.solution)

    def _shaped(self, values: Floats) -> Any:
        """Label a value for each coefficient, as R lays out ``coef``."""
        classes = self.compared
        if len(classes) == 1:
            return pd.Series(values, self.vcoefnames, name=classes[0])
        return pd.DataFrame(values.reshape(len(classes), -1), classes, self.vcoefnames)

    def _square(self, values: Floats) -> pd.DataFrame:
        """Label a value for each pair of coefficients."""
        return pd.DataFrame(values, self._labels, self._labels)

    @property
    def _labels(self) -> list[str]:
        if len(self.compared) == 1:
            return self.vcoefnames
        return [f"{name}:{term}" for name in self.compared for term in self.vcoefnames]

    @property
    def _coefficients(self) -> Coefficients:
        return self.solution.coefficients

    @property
    def _index(self) -> pd.Index:
        return self.solution.index

    @property
    def _nested_recipe(self) -> MultinomModel:
        return replace(self.recipe, firth=self.firth, firth_if_separated=False)

    @override
    def check_testable(self, function: str, tests: bool) -> None:
        self.loglik()  # which refuses weights that give no likelihood
        if tests and self.sample.groups is not None:
            raise PynnetError(
                f"{function} gives likelihood-ratio tests, which take rows to be independent, but "
                "this fit has groups. fit.wald_tests() gives tests that allow for them."
            )

    @property
    @override
    def residual_df(self) -> float:
        return len(self.sample) * len(self.compared) - self.edf

    @override
    def mismatch(self, other: Self) -> str | None:
        if not same_response(self.solution, other.solution):
            return "The fits have different responses, so cannot be compared."
        if self.decay != other.decay:
            return "The fits have different decay. Choose a decay by cross_validate()."
        if self.firth != other.firth:
            return "Only some of the fits have firth=True. Use it for all, or for none."
        return None

    @override
    def contains(self, smaller: Self) -> bool:
        return is_nested(smaller.solution, self.solution)

    @override
    def nested_test(self, smaller: Self, largest: Self) -> NestedTest:
        return NestedTest(*nested_test(smaller.solution, self.solution), "Likelihood-ratio")

    @override
    def test_notes(self) -> list[str]:
        causes = {
            "Some of these models are separated (firth=True is the remedy)": self.runaway,
            "Some of these models did not converge": self.convergence,
            "Decay shrinks the coefficients": self.decay,
        }
        notes = [f"{cause}, so p values are approximate." for cause, on in causes.items() if on]
        if self.firth:
            notes.append(
                "These are Firth fits. Each statistic is a penalised likelihood ratio, under the "
                "larger\nmodel's penalty, and not the difference of the deviances."
            )
        return notes

    @override
    def cautions(self) -> list[str]:
        return cautions(self.solution)

    @override
    def own_term_tests(self) -> Callable[[list[str]], tuple[pd.DataFrame, str]]:
        return self._term_tests

    def _term_tests(self, labels: list[str]) -> tuple[pd.DataFrame, str]:
        """Set aside, in a likelihood ratio, the interactions that contain its term (type II)."""
        if self.solution.sandwich:
            return self.wald_tests().loc[labels], "Robust Wald tests of each term's coefficients"
        parts, tests = {label: set(p) for label, p in self.design.term_factors.items()}, []
        for label in labels:
            others = [other for other in parts if not parts[label] <= parts[other]]
            whole = len(others) + 1 == len(parts)
            large = self if whole else self.with_terms(self.sample, [*others, label])
            small = self.with_terms(self.sample, others)
            tests.append(nested_test(small.solution, large.solution))
        table, kind = pd.Index(labels, name="term"), ratio_name(self.solution)
        title = f"{kind} tests of each term, given those that do not contain it"
        return pd.DataFrame(tests, table, TEST_COLUMNS), title

    def _finite(self) -> Solution:
        if self.runaway:
            raise PynnetError(separation_text(self.solution))
        return self.solution

    @override
    def uncertainty(self) -> Delta:
        own = self._finite()
        root = np.zeros((self.network.size, own.coefficients.root.shape[1]))
        root[own.shown] = np.nan_to_num(own.coefficients.root)
        return Delta(self.predictor, root, root.T[:0], own.coefficients.df)

    @override
    def shrinkage(self) -> Bias:
        return Bias(shrunk=self.decay > 0)

    @override
    def refitter(self, cases: Sample, rows: Ints) -> Refit:
        if self.rescued:
            raise PynnetError(
                "These rows are separated, and so is every resample of them, so the bootstrap's "
                "limits would be far too narrow. Use the fit's own: confint() or slopes(fit)."
            )
        own = self._finite()
        return (own if cases is self.sample else replace(self, training=cases).solution).refit

    @override
    def weight_limits(self, refits: Floats, limits: Callable[[Floats], Floats]) -> pd.DataFrame:
        own = self.solution
        table = super().weight_limits(refits, limits)[own.shown].set_axis(own.index)
        table[np.isnan(own.estimates)] = np.nan
        return table
