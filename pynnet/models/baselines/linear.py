"""Linear models for every family: R's lm, glm, glm.nb and polr."""

import textwrap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
lazy from scipy.linalg import block_diag, null_space

from pynnet.arguments import choice, number
from pynnet.arrays import Bools, Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.data.choosing import checked_family, family_reading, refuse_glm_habits
from pynnet.data.labels import ESTIMATES
from pynnet.data.sample import Sample
from pynnet.data.source import Source
from pynnet.data.targets import as_cases, count_outputs
from pynnet.display import LINE_WIDTH, Summary, listed, r_number
from pynnet.errors import PynnetError, warn
from pynnet.families.catalogue import OFFERED
from pynnet.families.family import Family
from pynnet.inference.coefficients import Coefficients, NestedTest, ratio_test
from pynnet.inference.covariance import square_root
from pynnet.inference.delta import Delta
from pynnet.inference.noise import Noise
from pynnet.inference.uncertainty import t_quantile
from pynnet.models.baselines.fit import BaselineFit, BaselineModel, NullModel, response_arrays
from pynnet.models.baselines.glm import MOVED, Glm
from pynnet.models.baselines.to_statsmodels import statsmodels_results
from pynnet.models.describe import is_overdispersed, overdispersion_advice, quality_text, rows_text
from pynnet.models.fit import INTERNAL, Fit, Refit
from pynnet.models.multinom.fit import MultinomModel
from pynnet.models.nnet.fit import NnetModel, nnet_like
from pynnet.models.regression import RegressionFit, combination_of
from pynnet.optimize.regression import Regression
from pynnet.optimize.search import Solutions
from pynnet.predictors.additive import AdditivePredictor, Columns

_QUASI = {"quasipoisson": "poisson", "quasibinomial": "binomial"}
_SATURATED = "No rows are left over to measure the dispersion, so there are no standard errors."


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearModel(BaselineModel):
    """`linear`'s model. With `add_intercept`, it has one whatever the formula says."""

    function = "linear"
    dispersion: float | None = None
    add_intercept: bool = field(default=False, metadata=INTERNAL)

    @property
    def quasi(self) -> bool:
        """Whether the family is a quasi-likelihood, whose dispersion is always estimated."""
        return isinstance(self.family, str) and self.family in _QUASI

    @property
    def _likelihood(self) -> Any:
        """The `family` argument, less any "quasi"."""
        return _QUASI[self.family] if self.quasi else self.family

    @property
    def reading(self) -> dict[str, bool]:
        """How `Source` reads the rows for this model."""
        return family_reading(self._likelihood)

    def family_for(self, sample: Sample) -> Family:
        """Return the family that was given, or the response's usual one."""
        return BaselineModel(family=self._likelihood).family_for(sample)

    def checked(self, sample: Sample) -> Self:
        """Refuse a family that does not suit the response, or a dispersion that cannot apply."""
        if not isinstance(self.family, Family | None):
            choice("family", self.family, [*OFFERED, *_QUASI])
        if checked_family(self._likelihood, sample) is None:
            refuse_glm_habits(sample)
        if self.dispersion is None:
            return self
        family = self.family_for(sample)
        if self.quasi:
            raise PynnetError(f'family="{self.family}" estimates the dispersion. Leave one out.')
        if family.joint or family.extra_labels(count_outputs(sample.design, family)):
            raise PynnetError(f"The {family} family has no dispersion to fix. Leave it out.")
        if sample.cases.need_sandwich(takes_precisions=True):
            raise PynnetError(
                "Groups and sampling weights give sandwich errors, which use no dispersion. "
                "Leave it out."
            )
        return replace(self, dispersion=number("dispersion", self.dispersion, 1e-300))

    def fit(self, sample: Sample) -> Fit:
        """Fit these rows. Unordered classes make it a `multinom`."""
        family = self.family_for(sample)
        if family.joint and family.count_links(count_outputs(sample.design, family)) > 1:
            return MultinomModel(censored=family.censored, firth_if_separated=True).fit(sample)
        intercept = sample.design.intercept or self.add_intercept or family.absorbs_intercept
        with single_blas_thread:
            columns = Columns.learn(sample, intercept)
            each = self.regressions(sample, columns)
            glms = [Glm.at(regression, None).fitted(allow_firth=True) for regression in each]
        family = glms[0].regression.split(glms[0].theta)[1]
        wts, firth = np.concatenate([glm.wts for glm in glms]), any(glm.firth for glm in glms)
        predictor = AdditivePredictor.of(sample, family, columns=columns, wts=wts)
        return LinearFit(predictor=predictor, recipe=self, training=sample, rescued=firth)

    def run(self, sample: Sample, source: Source) -> Fit:
        """Check the arguments, fit, and warn of estimates that are infinite."""
        fit = super().run(sample, source)
        if isinstance(fit, LinearFit) and (found := fit._cautions()):
            warn(" ".join(found))
        return fit

    def takes_precisions(self, sample: Sample) -> bool:
        """Tell whether precision weights would divide the variance, as the model has it."""
        family = self.family_for(sample)
        if self.quasi or self.dispersion is not None:
            return True
        return family.takes_precisions(response_arrays(sample, family)[0], sample.weights)

    def regressions(self, sample: Sample, columns: Columns) -> list[Regression]:
        """Return the regression of each response."""
        family, x = self.family_for(sample), columns.matrix(sample.inputs.x)
        targets, offsets, weights = response_arrays(sample, family)
        if sample.cases.has_likelihood(self.takes_precisions(sample)):
            weights = sample.weights  # their scale is that of a given dispersion
        count = 1 if family.joint else targets.shape[1]
        pairs = zip(np.hsplit(targets, count), np.hsplit(offsets, count), strict=True)
        return [Regression(family, x, y, offset, weights) for y, offset in pairs]


class _Scale(NamedTuple):
    """The dispersion behind each response's standard errors, and its degrees of freedom."""

    dispersion: Floats
    df: float  # infinite if it is taken as known


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearFit(RegressionFit, BaselineFit):
    """What `linear` returns. It has all that a `Fit` has."""

    predictor: AdditivePredictor
    recipe: LinearModel

    @property
    def rank(self) -> int:
        """The number of columns that are not aliased, any intercept among them."""
        return self.predictor.columns.intercept + len(self.predictor.columns.kept)

    @property
    def edf(self) -> float:
        """The number of coefficients that are not aliased, with any thresholds or theta."""
        return float(self.predictor.wts.size)

    @cached_property
    def llnull(self) -> float:
        """The log-likelihood of intercepts and offsets alone, with their own dispersion."""
        return NullModel(family=self.family).fit(self.sample).loglik()

    @property
    def separated(self) -> list[str]:
        """The coefficients and thresholds that separation sends to infinity; usually none."""
        infinite = self._infinite[self._tabled]
        return [label for label, lost in zip(self._labels, infinite, strict=True) if lost]

    def coef(self) -> Any:
        """Return the coefficients, NaN where aliased: a Series, or terms by responses."""
        names, values = self.predictor.link_names, self._reported(self.predictor.wts)
        by_link = values[: len(names) * len(self._terms)].reshape(len(names), len(self._terms))
        table = pd.DataFrame(by_link.T, self._terms, names).squeeze(axis=1)
        return table.iloc[1:] if self.family.absorbs_intercept else table

    @property
    def table(self) -> pd.DataFrame:
        """`coef_table` without the limits."""
        return self.coef_table().drop(columns=["lower", "upper"])

    @property
    def ancillary(self) -> pd.DataFrame:
        """The family's own parameters, theta or the thresholds: `estimate` and `std_error`."""
        own, labels = self._parameter_estimates, self._ancillary_labels
        table = pd.DataFrame({"estimate": own.estimates, "std_error": own.errors})
        return table.tail(len(labels)).set_axis(labels)

    def vcov(self) -> pd.DataFrame:
        """Return the covariance of `params`. Several responses are taken one at a time."""
        return pd.DataFrame(self._coefficients.covariance, self._index, self._index)

    def to_statsmodels(self) -> Any:
        """Return statsmodels' own results, or a list for several responses.

        Their errors know of frequency weights, but not of groups or sampling weights.
        """
        if self.rescued:
            raise PynnetError(
                "The rows are separated, so this fit has Firth's estimates, which statsmodels "
                "lacks. See its table, or use multinom(..., firth=True)."
            )
        x = pd.DataFrame(self.sample.inputs.x, columns=self.coefnames)
        if self.predictor.columns.intercept:
            x.insert(0, "(Intercept)", 1.0)
        regressions = self.recipe.regressions(self.sample, self.predictor.columns)
        scaled = self.family.free_dispersion or self.recipe.quasi or self.recipe.dispersion
        scales = self._scale.dispersion if scaled else np.ones(len(regressions))
        starts = (column for _, column in pd.DataFrame(self.coef()).items())
        results = [
            statsmodels_results(replace(regression, family=self.family), x, start, scale)
            for regression, start, scale in zip(regressions, starts, scales, strict=True)
        ]
        return results[0] if len(results) == 1 else results

    # The parameters as they are reported: each link's coefficients, and then the ancillary ones

    @property
    def _terms(self) -> list[str]:
        return ["(Intercept)", *self.coefnames][not self.predictor.columns.intercept :]

    @property
    def _ancillary_labels(self) -> list[str]:
        return self.family.ancillary(0.0, self.lev).labels

    @cached_property
    def _tabled(self) -> Bools:
        """Those in `coef_table`, as in R: thresholds in place of an intercept, and no theta."""
        count = len(self.predictor.link_names) * len(self._terms)
        tabled = np.arange(count + len(self._ancillary_labels)) < count
        if self.family.absorbs_intercept:
            tabled[0], tabled[count:] = False, True
        return tabled

    @property
    def _index(self) -> pd.Index:
        names, ancillary = self.predictor.link_names, self._ancillary_labels
        if len(names) == 1:
            return pd.Index([*self._terms, *ancillary])[self._tabled]
        pairs = [(name, term) for name in names for term in self._terms]
        return pd.MultiIndex.from_tuples(pairs + [("", own) for own in ancillary])[self._tabled]

    @property
    def _labels(self) -> list[str]:
        return [":".join(map(str, np.atleast_1d(label))) for label in self._index]

    @cached_property
    def _unscaling(self) -> Floats:
        """What turns the coefficients of z-scores into those of the data; NaN where aliased."""
        columns, first = self.predictor.columns, int(self.predictor.columns.intercept)
        matrix = np.full((len(self._terms), self.rank), np.nan)
        matrix[first + columns.kept] = np.eye(self.rank)[first:] / columns.scale[:, None]
        if first:
            matrix[0] = np.append(1.0, -columns.centre / columns.scale)
        return np.asarray(np.kron(np.eye(len(self.predictor.link_names)), matrix))

    def _reported(self, wts: Floats) -> Floats:
        scaled, extras = np.split(wts, [self._unscaling.shape[1]])
        raw = self._unscaling @ scaled
        if not extras.size and not self.family.absorbs_intercept:
            return raw
        return np.append(raw, self.family.at(extras).ancillary(raw[:1].sum(), self.lev).values)

    @cached_property
    def _jacobian(self) -> Floats:
        """Differentiate `_reported` by the predictor's weights."""
        coefficients = np.pad(self._unscaling, ((0, 0), (0, self.family.extras.size)))
        intercept = np.zeros(coefficients.shape[1])
        if self.predictor.columns.intercept:
            intercept = coefficients[0]
        extras = np.eye(len(intercept))[self._unscaling.shape[1] :]
        ancillary = self.family.ancillary(float(intercept @ self.predictor.wts), self.lev)
        return np.vstack([coefficients, ancillary.jacobian @ np.vstack([intercept, extras])])

    @cached_property
    def _parameter_estimates(self) -> Coefficients:
        with single_blas_thread:
            root = self._jacobian @ np.pad(self._root, ((0, 0), (0, 1)))  # room for a NaN
        at_bound = self._jacobian.any(axis=1) & ~root.any(axis=1) & ~self._tabled
        root[self._infinite | at_bound] = np.nan
        estimates = self._reported(self.predictor.wts)
        return Coefficients(estimates, root, self._error_df, self.sample.groups is not None)

    @property
    def _coefficients(self) -> Coefficients:
        own = self._parameter_estimates
        return own._replace(estimates=own.estimates[self._tabled], root=own.root[self._tabled])

    # Their covariance

    @cached_property
    def _cases(self) -> Sample:
        return as_cases(self.sample, self.family)

    @cached_property
    def _glms(self) -> list[Glm]:
        each = self.recipe.regressions(self._cases, self.predictor.columns)
        with single_blas_thread:
            pairs = zip(each, np.split(self.predictor.wts, len(each)), strict=True)
            return [Glm.at(regression, wts, self.rescued) for regression, wts in pairs]

    @cached_property
    def _sandwich(self) -> bool:
        return self.sample.cases.need_sandwich(self.recipe.takes_precisions(self.sample))

    @property
    def _residual_df(self) -> float:
        """The cases less each response's coefficients and thresholds."""
        theta = 0 if self.family.absorbs_intercept else self.family.extras.size
        return self._cases.cases.n - (self.edf - theta) / len(self._glms)

    @cached_property
    def _pearson(self) -> _Scale:
        """Pearson's estimate of the dispersion; NaN for a saturated model."""
        cases, df = self._cases.cases, self._residual_df
        with single_blas_thread:
            # Zeros that are fitted exactly say nothing of the dispersion.
            if self.separated and not self.recipe.quasi:
                glm = self._glms[0]
                df += glm.runaway.shape[1] - cases.counts @ glm.separated_rows
            fitted = np.hstack([glm.regression.means(glm.theta)[0] for glm in self._glms])
        targets = np.hstack([glm.regression.targets for glm in self._glms])
        if df < 1:
            return _Scale(np.full(len(self._glms), np.nan), np.nan)
        noise = Noise.of(self.family, fitted, targets, cases, (cases.n - df) * len(self._glms))
        return _Scale(noise.dispersion, df)

    @property
    def _may_be_overdispersed(self) -> bool:
        """Whether the family fixes a variance that counts or proportions need not obey."""
        return self._is_scattered and not (self.family.free_dispersion or self.family.extras.size)

    @cached_property
    def _scale(self) -> _Scale:
        known = _Scale(np.full(len(self._glms), self.recipe.dispersion or 1.0), np.inf)
        if self.recipe.dispersion is None and (self.family.free_dispersion or self.recipe.quasi):
            return self._pearson
        if self.recipe.dispersion is not None or not self._may_be_overdispersed:
            return known
        # By default the 95% limits are at least as wide as both the family's and the quasi
        # family's. They are the former if that is enough; else t's, at a dispersion of 1 or more.
        dispersion, df = self._pearson
        if np.sqrt(dispersion.max()) * t_quantile(0.95, df) > t_quantile(0.95, np.inf):
            return _Scale(np.maximum(dispersion, 1.0), df)
        return known

    @property
    def _error_df(self) -> float:
        if self.sample.groups is not None:
            return self.sample.cases.n_groups - 1
        if self._sandwich:
            return self._pearson.df if self._is_scattered else np.inf
        return self._scale.df

    @property
    def _loss_per_deviance(self) -> float:
        """Squared error is a deviance; every other loss is half of one, but for a constant."""
        return 1.0 if self.family.least_squares else 0.5

    @cached_property
    def _sandwiches(self) -> list[Floats]:
        """Each response's, with n / (n - p) where a dispersion is measured: HC1, or else HC0."""
        spent = self._cases.cases.n - self._residual_df if self._is_scattered else 0.0
        if spent and self._residual_df < 1:
            return [np.full((glm.root.shape[1],) * 2, np.nan) for glm in self._glms]
        with single_blas_thread:
            return [glm.sandwich(self._cases.cases, spent) for glm in self._glms]

    @cached_property
    def _root(self) -> Floats:
        """R such that R R' is the covariance of the predictor's weights."""
        with single_blas_thread:
            if self._sandwich:
                factors = [S if np.isnan(S).any() else square_root(S) for S in self._sandwiches]
                roots = [g.root @ f for g, f in zip(self._glms, factors, strict=True)]
            else:
                sizes = np.sqrt(2 * self._loss_per_deviance * self._scale.dispersion)
                roots = [g.root * size for g, size in zip(self._glms, sizes, strict=True)]
        return np.asarray(block_diag(*roots))

    def _noise(self) -> Noise:
        if self.recipe.dispersion is not None or self._residual_df < 1:
            return Noise(self.family, *self._scale)
        return super()._noise()

    # Separation

    def _runs_away(self, combinations: Floats) -> Bools:
        """Mark the combinations of the predictor's weights that have no finite estimate."""
        if self.family.identity:
            return np.zeros(len(combinations), bool)
        with single_blas_thread:
            moves = combinations @ block_diag(*(glm.back for glm in self._glms))
            runaway = moves @ block_diag(*(glm.runaway for glm in self._glms))
        return np.asarray(np.linalg.norm(runaway, axis=1) > MOVED * np.linalg.norm(moves, axis=1))

    @cached_property
    def _infinite(self) -> Bools:
        return self._runs_away(self._jacobian)

    def _cautions(self) -> list[str]:
        if not self.separated:
            return []
        return [
            "Separation: the model rules out some outcomes, as where a level's counts are all zero "
            "or its ratings are all in an end class. The likelihood has no maximum, so "
            f"{listed(self.separated)} would be infinite: the values shown are arbitrary, and have "
            "no standard errors. Any others keep theirs. Predictions still work, without "
            "intervals, and drop1() tests the terms. For finite estimates, drop terms, or merge "
            "rare levels."
        ]

    def _require_errors(self) -> None:
        if self.separated:
            raise PynnetError(self._cautions()[0])
        if np.isnan(self._root).any():
            raise PynnetError(_SATURATED)

    # What analyses ask for

    def _delta(self) -> Delta:
        self._require_errors()
        return Delta(self.predictor, self._root, self._root.T[:0], self._error_df)

    def _refit(self, cases: Sample, rows: Ints) -> Refit:
        self._require_errors()
        return partial(
            _refits, self._glms, self._glms[0].regression.weights.sum() / cases.weights.sum()
        )

    def _weight_limits(self, refits: Floats, limits: Callable[[Floats], Floats]) -> pd.DataFrame:
        stack = np.array([self._reported(wts) for wts in (self.predictor.wts, *refits)])
        return pd.DataFrame(limits(stack[:, self._tabled]).T, self._index, ESTIMATES)

    def _as_nnet(self) -> tuple[NnetModel, None]:
        x, ones = self._glms[0].regression.x, np.ones((len(self._cases), 1))
        if not self.predictor.columns.intercept and combination_of(x, ones) is None:
            raise PynnetError("Term tests need a model with an intercept. Use drop1().")
        return nnet_like(self, 0)

    # Nested models

    def _check_testable(self, function: str, tests: bool) -> None:
        if len(self._glms) > 1:
            raise PynnetError(f"{function} takes one response. Fit each of them alone.")

    @cached_property
    def _tested(self) -> LinearFit:
        """Firth's estimates give way to the likelihood's supremum, which is finite."""
        if not self.rescued:
            return self
        with single_blas_thread:
            wts = replace(self._glms[0], firth=False).fitted(allow_firth=False).wts
        return replace(self, predictor=replace(self.predictor, wts=wts), rescued=False)

    @cached_property
    def _misfit(self) -> float:
        """The deviance, but for a constant that is the same under every theta."""
        glm = self._tested._glms[0]
        with single_blas_thread:
            return glm.regression.loss(glm.theta) / self._loss_per_deviance

    def _mismatch(self, other: Self) -> str | None:
        ours, theirs = ((f.family, f.recipe.quasi, f.recipe.dispersion) for f in (self, other))
        if ours != theirs:
            return "The fits have different families or dispersions. Use compare()."
        if not np.array_equal(self.targets, other.targets):
            return "The fits have different responses, so cannot be compared."
        same_groups = np.array_equal(
            np.asarray(self.sample.groups), np.asarray(other.sample.groups)
        )
        if self.sample.weights_type != other.sample.weights_type or not same_groups:
            return "The fits have different groups or weights_type. Use the same for all."
        return None

    def _embedding(self, smaller: Self) -> Floats | None:
        """Write a model's columns, and then its offsets less these, in terms of these columns."""
        own, other = self._glms[0].regression, smaller._glms[0].regression
        wanted, counted = np.hstack([other.x, other.offsets - own.offsets]), own.weights > 0
        return combination_of(own.x[counted], wanted[counted])

    def _contains(self, smaller: Self) -> bool:
        return self._embedding(smaller) is not None

    def _nested_test(self, smaller: Self, largest: Self) -> NestedTest:
        """Test the fall in deviance, over the `largest` model's dispersion, as R's anova does."""
        if self._sandwich:
            return self._wald_test(smaller)
        (dispersion,), error_df = largest._scale
        with np.errstate(all="ignore"):  # a perfect fit has an infinite F
            gain = (smaller._misfit - self._misfit) / dispersion
        return ratio_test(gain, self.edf - smaller.edf, error_df)

    def _wald_test(self, smaller: Self) -> NestedTest:
        """Test that the coefficients have no part outside the smaller model."""
        glm, links = self._glms[0], len(self.predictor.link_names)
        columns, offsets = np.hsplit(np.asarray(self._embedding(smaller)), [-links])
        with single_blas_thread:
            outside = np.kron(np.eye(links), null_space(columns.T).T)
            gaps = outside @ (glm.theta[: outside.shape[1]] - offsets.T.ravel())
            by_weight = outside @ np.linalg.pinv(glm.back)[: outside.shape[1]]
            root = by_weight @ self._root
        root[self._runs_away(by_weight)] = np.nan
        tested = Coefficients(gaps, root, self._error_df, self.sample.groups is not None)
        return NestedTest(*tested.test(np.arange(len(gaps))), "Wald")

    def _criterion(self, k: float, largest: Callable[[], Self]) -> Callable[[Self], float]:
        """Return AIC or, where the likelihood is not to be trusted, what stands in for it.

        Overdispersion gives QAIC (Lebreton and others 1992). A sandwich gives Takeuchi's
        criterion, in which tr(I V) counts the parameters (Lumley and Scott 2015).
        """
        if self._sandwich:
            scale = 2 * self._loss_per_deviance
            return lambda fit: fit._misfit + k * np.trace(fit._sandwiches[0]) / scale
        given = self.recipe.dispersion
        if self.family.free_dispersion and given is None:
            return lambda fit: -2 * fit.loglik() + k * fit._parameters
        estimated = given is None and (self.recipe.quasi or self._may_be_overdispersed)
        (dispersion,), _ = (largest() if estimated else self)._scale
        if np.isnan(dispersion):
            raise PynnetError(f"The largest model is saturated. {_SATURATED}")
        constant = 0.0
        if self.has_likelihood and not self.family.free_dispersion:
            constant = -2 * self._tested.loglik() - self._misfit
        return lambda fit: (fit._misfit + constant) / dispersion + k * fit.edf

    def _test_notes(self) -> list[str]:
        notes = []
        if self.rescued or self.separated:
            notes.append("Some of these models are separated, so p values are approximate.")
        if self._sandwich:
            notes.append("The tests use the larger model's sandwich errors.")
        elif self._may_be_overdispersed and not self.recipe.quasi and not self.recipe.dispersion:
            notes.append("The tests allow for any overdispersion. dispersion=1 ignores it.")
        if self.family.extras.size and not self.family.absorbs_intercept:
            own = listed(self._ancillary_labels)
            notes.append(f"Each model has its own {own}, so the deviances are not on one scale.")
        return notes

    # Printing

    def summary(self) -> Summary:
        """Give the coefficient table, the kind of standard errors, and how well the model fits."""
        if np.isnan(self._root).any():
            table, notes = pd.DataFrame(self.coef()), [_SATURATED]
        else:
            table, notes = self.table, [self._errors_text(), *self._cautions()]
        dispersion, df = self._pearson
        if self._may_be_overdispersed and is_overdispersed(dispersion.max(), df):
            notes.append(f"The rows are overdispersed.{overdispersion_advice(self)}")
        if not self.family.absorbs_intercept:
            for label, (estimate, error) in self.ancillary.iterrows():
                known = f"{label.capitalize()} {estimate:.4g}, with standard error {error:.3g}."
                notes.append(self.family.describe(self.lev) if np.isnan(error) else known)
        if len(self.predictor.columns.kept) < len(self.coefnames):
            notes.append("NaN marks a column that the earlier ones determine.")
        text = "\n".join(textwrap.fill(note, LINE_WIDTH) for note in notes if note)
        quality = quality_text(self, dispersion=False, extras=False)
        if self.has_likelihood and not self.recipe.quasi:
            quality += f"\nAIC {r_number(self.aic)}"
        return Summary([*self._parts(), table, text, f"{rows_text(self.sample)}\n{quality}"])

    def _errors_text(self) -> str:
        df = self._error_df
        tests = "tests are z" if np.isinf(df) else f"t has {df:,.10g} degrees of freedom"
        if self._sandwich:
            return f"The standard errors are sandwich errors; {tests}."
        used, pearson = self._scale.dispersion, self._pearson.dispersion
        if self.family.least_squares:
            return f"Residual standard error {', '.join(f'{v:.4g}' for v in used**0.5)}; {tests}."
        text = f"The standard errors use a dispersion of {', '.join(f'{v:.4g}' for v in used)}"
        if not self._may_be_overdispersed or self._residual_df < 1:
            return f"{text}; {tests}." if (used != 1).any() else ""
        if (used != pearson).any():
            text += f" (Pearson's is {', '.join(f'{v:.4g}' for v in pearson)})"
        if self.recipe.dispersion is None and not self.recipe.quasi and (used > 1).any():
            return f"{text}, which is Pearson's; {tests}. dispersion=1 would fix it at 1."
        return f"{text}; {tests}."


def _refits(glms: list[Glm], scale: float, weights: Floats, seed: int) -> Solutions:
    """Search again from the estimates under each row of case weights; NaN where that fails."""
    wts = np.full((len(weights), sum(len(glm.back) for glm in glms)), np.nan)
    with single_blas_thread:
        for row, own in zip(wts, weights * scale, strict=True):
            each = (replace(glm, regression=replace(glm.regression, weights=own)) for glm in glms)
            with suppress(PynnetError):
                row[:] = np.concatenate([glm.fitted(allow_firth=True).wts for glm in each])
    return Solutions(wts, np.zeros(len(wts)), *np.zeros((2, len(wts)), np.int64))
