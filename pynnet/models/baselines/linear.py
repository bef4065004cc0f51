"""The linear baseline: least squares or a GLM, by statsmodels."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd
lazy from scipy.linalg import block_diag
lazy from statsmodels.genmod import families
lazy from statsmodels.genmod.generalized_linear_model import GLM
lazy from statsmodels.regression.linear_model import OLS
lazy from statsmodels.tools.sm_exceptions import ModelWarning

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.data.cases import Cases
from pynnet.data.labels import ESTIMATES
from pynnet.data.sample import Sample
from pynnet.data.targets import as_cases, count_outputs
from pynnet.display import Part
from pynnet.errors import PynnetError
from pynnet.families.family import Family
from pynnet.families.gamma import GAMMA
from pynnet.families.negative_binomial import NEGATIVE_BINOMIAL, NegativeBinomial
from pynnet.families.ordinal import ORDINAL
from pynnet.inference.coefficients import Coefficients
from pynnet.inference.covariance import residual_df, sandwich, square_root
from pynnet.inference.delta import Delta
from pynnet.models.baselines.fit import BaselineFit, BaselineModel, NullModel, response_arrays
from pynnet.models.baselines.rescue import Rescue, class_counts, rescue
from pynnet.models.fit import Fit, Refit
from pynnet.models.multinom.fit import MultinomModel
from pynnet.models.nnet.fit import NnetModel, nnet_like
from pynnet.models.regression import RegressionFit
from pynnet.optimize.search import Solutions
from pynnet.predictors.additive import AdditivePredictor, Columns

# Warning filters belong to the whole process, so folds on threads take turns with them.
_filters = threading.Lock()
# Scoring converges slowly under a link that is not canonical, so the estimates are watched.
_LOG_LINK = {"maxiter": 100, "tol_criterion": "params", "atol": 1e-8}


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearModel(BaselineModel):
    """A regression of each output on the model matrix; by Firth's estimates, if it is separated."""

    function = "linear"

    def fit(self, sample: Sample) -> Fit:
        """Fit these rows. Several classes make it a `multinom`, or an `nnet` with no units."""
        family = self.family_for(sample)
        if family in (ORDINAL, NEGATIVE_BINOMIAL):  # statsmodels' have no weights
            network = NnetModel(size=0, skip=True, family=family, seed=0).fit(sample)
            if family.joint:
                return network
            family = network.family
        if family.joint:
            return MultinomModel(censored=family.censored, rescue=True).fit(sample)
        with single_blas_thread:
            columns = Columns.learn(sample)
            wts, rescued = _estimates(sample, family, columns.matrix(sample.inputs.x))
        predictor = AdditivePredictor.of(sample, family, columns=columns, wts=wts)
        return LinearFit(predictor=predictor, recipe=self, training=sample, rescued=rescued)


def _estimates(sample: Sample, family: Family, x: Floats) -> tuple[Floats, bool]:
    """Return each output's coefficients in turn, and whether any are Firth's."""
    rescues = _rescues(sample, family, x)
    each = [
        _regress(sample, family, x, k).params if found is None else found.coefficients[:, 1]
        for k, found in enumerate(rescues)
    ]
    return np.concatenate(each), any(rescues)


def _rescues(sample: Sample, family: Family, x: Floats) -> list[Rescue | None]:
    """Return Firth's fit for each output that is separated, and None for the others."""
    each = class_counts(family, x[:, 1:], *response_arrays(sample, family))
    return [rescue(counts) for counts in each] or [None] * count_outputs(sample.design, family)


def _glm(family: Family, y: Floats, x: Any, offset: Floats, weights: Floats | None = None) -> Any:
    if family == NEGATIVE_BINOMIAL:
        theirs = families.NegativeBinomial(alpha=1 / cast(NegativeBinomial, family).theta.item())
    elif family == GAMMA:
        theirs = families.Gamma(families.links.Log())
    else:
        theirs = getattr(families, family.name.capitalize())()
    return GLM(y, x, theirs, offset, freq_weights=weights)


def _regress(sample: Sample, family: Family, x: Any, k: int) -> Any:
    """Return statsmodels' results for one output."""
    targets, offsets, weights = response_arrays(sample, family)
    y, offset = targets[:, k], offsets[:, k]
    with _filters, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", ModelWarning)  # it takes a perfect fit for separation
        if family.identity and not sample.weighted:
            return OLS(y - offset, x).fit()
        model = _glm(family, y, x, offset, weights)
        # Given no scale, a Gaussian GLM fails on a perfect fit while it iterates.
        result = model.fit(scale=1.0, **_LOG_LINK if family.logarithmic else {"maxiter": 25})
        if family.free_dispersion and model.df_resid > 0:
            result.scale = result.pearson_chi2 / model.df_resid
    return result


def _refits(fit: LinearFit, cases: Sample, weights: Floats, seed: int) -> Solutions:
    with single_blas_thread:
        x = fit.predictor.columns.matrix(cases.inputs.x)
        resamples = (replace(cases, weights=own, weighted=True) for own in weights)
        wts = np.array([_estimates(sample, fit.family, x)[0] for sample in resamples])
    return Solutions(wts, np.zeros(len(wts)), *np.zeros((2, len(wts)), np.int64))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearFit(RegressionFit, BaselineFit):
    """What `linear` returns. It has all that a `Fit` has."""

    predictor: AdditivePredictor

    @property
    def edf(self) -> float:
        """The number of coefficients that are not aliased."""
        return float(self.predictor.wts.size + self.family.extras.size)

    @cached_property
    def llnull(self) -> float:
        """The log-likelihood of intercepts and offsets alone, with their own dispersion."""
        return NullModel(family=self.family).fit(self.sample).loglik()

    def coef(self) -> Any:
        """Return the coefficients, NaN where aliased: a Series, or terms by responses."""
        by_output = self._in_units(self.predictor.wts).reshape(len(self.output_names), -1)
        return pd.DataFrame(by_output.T, self._terms, self.output_names).squeeze(axis=1)

    def coef_table(self, level: float = 0.95) -> pd.DataFrame:
        """Return `estimate`, `std_error`, `statistic`, `p_value`, `lower` and `upper`.

        Groups and sampling weights give sandwich errors.
        """
        return self._coefficients.table(self._index, level)

    @property
    def table(self) -> pd.DataFrame:
        """`coef_table` without the limits."""
        return self.coef_table().drop(columns=["lower", "upper"])

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Return the coefficients' limits, `lower` and `upper`."""
        return self.coef_table(level)[["lower", "upper"]]

    def vcov(self) -> pd.DataFrame:
        """Return the coefficients' covariance. Several responses are taken one at a time."""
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
        x = x.iloc[:, self.predictor.columns.kept].copy()
        x.insert(0, "(Intercept)", 1.0)
        results = [_regress(self.sample, self.family, x, k) for k in range(len(self.output_names))]
        return results[0] if len(results) == 1 else results

    @property
    def _terms(self) -> list[str]:
        return ["(Intercept)", *self.coefnames]

    @property
    def _labels(self) -> list[str]:
        return [":".join(map(str, np.atleast_1d(label))) for label in self._index]

    @property
    def _index(self) -> pd.Index:
        if len(self.output_names) == 1:
            return pd.Index(self._terms)
        return pd.MultiIndex.from_product([self.output_names, self._terms])

    def _in_units(self, wts: Floats) -> Floats:
        """Turn the predictor's weights, or each row of them, into coefficients of the data."""
        columns = self.predictor.columns
        scaled = wts.reshape(*wts.shape[:-1], len(self.output_names), -1)
        raw = np.full((*scaled.shape[:-1], len(self._terms)), np.nan)
        raw[..., 1 + columns.kept] = slopes = scaled[..., 1:] / columns.scale
        raw[..., 0] = scaled[..., 0] - slopes @ columns.centre
        return raw.reshape(*wts.shape[:-1], -1)

    @property
    def _sandwich(self) -> bool:
        cases = self.sample.cases
        return cases.need_sandwich(self.family.takes_precisions(self.targets, cases.weights))

    @cached_property
    def _root(self) -> Floats:
        """A square root of the covariance of the predictor's weights."""
        with single_blas_thread:
            return np.asarray(block_diag(*map(self._root_for, range(len(self.output_names)))))

    def _root_for(self, k: int) -> Floats:
        sample, family = as_cases(self.sample, self.family), self.family
        x = self.predictor.columns.matrix(sample.inputs.x)
        wts = self.predictor.wts.reshape(-1, x.shape[1])[k]
        targets, offsets, weights = response_arrays(sample, family)
        model, cases = _glm(family, targets[:, k], x, offsets[:, k]), sample.cases
        # The triangle of a QR decomposition keeps the digits that a cross-product would lose.
        curvature = weights * model.hessian_factor(wts, scale=1.0, observed=False)
        root = np.linalg.inv(np.linalg.qr(x * np.sqrt(curvature)[:, None], mode="r"))
        spent = len(wts) * self._is_scattered
        if not self._sandwich and (not spent or family.extras.size):
            return root
        if not self._sandwich:  # counts and proportions may be overdispersed
            squares = (weights * model.score_factor(wts, scale=1.0)) ** 2 / (curvature + 1e-300)
            dispersion = squares.sum() / residual_df(cases, spent)
            return root * np.sqrt(dispersion if family.free_dispersion else max(dispersion, 1.0))
        meat = replace(cases, weights=weights).meat(model.score_obs(wts, scale=1.0) @ root)
        if self.rescued and (found := _rescues(sample, family, x)[k]):
            for y, added in enumerate(found.added.T):  # Firth's imaginary cases count too
                imagined = _glm(family, np.full(len(x), y), x, offsets[:, k])
                meat += Cases(added).meat(imagined.score_obs(wts, scale=1.0) @ root)
        return root @ square_root(sandwich(np.eye(len(meat)), meat, cases, spent))

    @cached_property
    def _coefficients(self) -> Coefficients:
        estimates = self._in_units(self.predictor.wts)
        return Coefficients(estimates, self._in_units(self._root.T).T, self._error_df)

    def _delta(self) -> Delta:
        return Delta(self.predictor, self._root, self._root.T[:0], self._error_df)

    def _refit(self, cases: Sample, rows: Ints) -> Refit:
        return partial(_refits, self, cases)

    def _weight_limits(self, refits: Floats, limits: Callable[[Floats], Floats]) -> pd.DataFrame:
        stack = self._in_units(np.vstack([self.predictor.wts, refits]))
        return pd.DataFrame(limits(stack).T, self._index, ESTIMATES)

    def _as_nnet(self) -> tuple[NnetModel, None]:
        return nnet_like(self, 0)

    def _details(self) -> list[Part]:
        columns = self.predictor.columns
        if self.family.least_squares and self.sample.cases.n <= 1 + len(columns.kept):
            return [pd.DataFrame(self.coef()), "No rows are left over to give standard errors."]
        notes = ["The standard errors are sandwich errors."] * self._sandwich
        if len(columns.kept) < len(self.coefnames):
            notes.append("NaN marks a column that the earlier ones determine.")
        return [self.table, "\n".join(notes)]
