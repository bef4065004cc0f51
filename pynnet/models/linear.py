"""The linear baseline: least squares or logistic regression, by statsmodels."""

import threading
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.design import Sample
from pynnet.display import Part
from pynnet.models.baseline import BaselineFit, BaselineRecipe, Columns, response_arrays
from pynnet.models.spread import error_freedom
from pynnet.network.shape import Output

# Warning filters belong to the whole process, so folds on threads take turns with them.
_filters = threading.Lock()


@dataclass(frozen=True, eq=False)
class LinearRecipe(BaselineRecipe):
    """A regression of each output on the model matrix; `output` is LINEAR or ENTROPY."""

    def fit(self, sample: Sample) -> "LinearFit":
        """Fit these rows."""
        with single_blas_thread:
            columns = Columns.learn(sample)
            results = _regress(sample, self.output, columns.matrix(sample.inputs.x))
        scaled = np.column_stack([result.params for result in results])
        return LinearFit(sample=sample, recipe=self, columns=columns, scaled=scaled)


def _regress(sample: Sample, output: Output, x: Any) -> list[Any]:
    """Return statsmodels' results for each output."""
    from statsmodels.genmod.families import Binomial, Gaussian
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS
    from statsmodels.tools.sm_exceptions import ModelWarning

    targets, offsets, weights = response_arrays(sample, output)
    plain = output == Output.LINEAR and not sample.weighted
    family = Gaussian() if output == Output.LINEAR else Binomial()
    results = []
    with _filters, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", ModelWarning)  # the summary reports separation
        for y, offset in zip(targets.T, offsets.T, strict=True):
            model = OLS(y - offset, x) if plain else GLM(y, x, family, offset, freq_weights=weights)
            # Given no scale, a Gaussian GLM fails on a perfect fit while it iterates.
            results.append(model.fit() if plain else model.fit(maxiter=25, scale=1.0))
            if not plain and output == Output.LINEAR and model.df_resid > 0:
                results[-1].scale = results[-1].pearson_chi2 / model.df_resid
    return results


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearFit(BaselineFit):
    """The linear baseline. It has all that a `Fit` has."""

    columns: Columns
    scaled: Floats  # the coefficients of `columns.matrix`, by outputs

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "linear"

    @property
    def edf(self) -> float:
        """The number of coefficients that are not aliased."""
        return float(self.scaled.size)

    def terms_total(self, x: Floats) -> Floats:
        """Return the linear predictor without the offsets."""
        with single_blas_thread:
            return self.columns.matrix(x) @ self.scaled

    def coef(self) -> Any:
        """Return the coefficients, NaN where aliased: a Series, or terms by responses."""
        table = pd.DataFrame(self._unscaling @ self.scaled, self._names, self.output_names)
        return table.reindex(["(Intercept)", *self.coefnames]).squeeze(axis=1)

    @property
    def _names(self) -> list[str]:
        return ["(Intercept)", *np.array(self.coefnames, object)[self.columns.kept]]

    @property
    def _unscaling(self) -> Floats:
        matrix = np.diag(np.append(1.0, 1 / self.columns.scale))
        matrix[0, 1:] = -self.columns.centre / self.columns.scale
        return matrix

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each coefficient's `estimate`, `se`, `statistic` and `p_value`.

        Groups and sampling weights give sandwich errors.
        """
        tables = [self._tests(k) for k in range(len(self.output_names))]
        return tables[0] if len(tables) == 1 else pd.concat(tables, keys=self.output_names)

    @property
    def _sandwich(self) -> bool:
        return self.sample.cases.need_sandwich(self.least_squares)

    def _tests(self, k: int) -> pd.DataFrame:
        from scipy.special import stdtr

        sample, x = self.sample, self.columns.matrix(self.sample.inputs.x)
        weights, fitted = response_arrays(sample, self.output)[2], self.fitted[:, k]
        residuals, freedom = self.targets[:, k] - fitted, error_freedom(self)
        curvature = weights if self.least_squares else weights * fitted * (1 - fitted)
        covariance = np.linalg.pinv((x.T * curvature) @ x, hermitian=True)
        if self._sandwich:
            middle = replace(sample.cases, weights=weights).meat(x * residuals[:, None])
            covariance = covariance @ middle @ covariance
        elif self.least_squares:
            covariance *= weights @ residuals**2 / freedom
        estimate = self._unscaling @ self.scaled[:, k]
        with np.errstate(all="ignore"):
            se = np.sqrt(np.diag(self._unscaling @ covariance @ self._unscaling.T))
            columns = {"estimate": estimate, "se": se, "statistic": estimate / se}
        columns["p_value"] = 2 * stdtr(freedom, -np.abs(columns["statistic"]))
        return pd.DataFrame(columns, self._names).reindex(["(Intercept)", *self.coefnames])

    def to_statsmodels(self) -> Any:
        """Return statsmodels' own results, or a list for several responses.

        Their errors know of frequency weights, but not of groups or sampling weights.
        """
        x = np.column_stack([np.ones(self.nobs), self.sample.inputs.x[:, self.columns.kept]])
        results = _regress(self.sample, self.output, pd.DataFrame(x, columns=self._names))
        return results[0] if len(results) == 1 else results

    def _details(self) -> list[Part]:
        if self.least_squares and self.sample.cases.n <= len(self.scaled):
            return [pd.DataFrame(self.coef()), "No rows are left over to give standard errors."]
        notes = ["The standard errors are sandwich errors."] * self._sandwich
        if len(self.columns.kept) < len(self.coefnames):
            notes.append("NaN marks a column that the earlier ones determine.")
        if not self.least_squares and np.minimum(self.fitted, 1 - self.fitted).min() < 1e-8:
            notes.append("Some fitted probabilities are 0 or 1: the classes may be separated.")
        return [self.table, "\n".join(notes)]
