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
from pynnet.data.cases import Cases
from pynnet.data.sample import Sample
from pynnet.display import Part
from pynnet.errors import PynnetError
from pynnet.inference.uncertainty import error_df
from pynnet.models.baselines.fit import BaselineFit, BaselineModel, Columns, response_arrays
from pynnet.models.baselines.rescue import Rescue, class_counts, rescue
from pynnet.models.outputs import count_outputs
from pynnet.network.shape import Output

# Warning filters belong to the whole process, so folds on threads take turns with them.
_filters = threading.Lock()


@dataclass(frozen=True, eq=False)
class LinearModel(BaselineModel):
    """A regression of each output on the model matrix; `output` is LINEAR or ENTROPY.

    An output that the columns separate gets Firth's estimates.
    """

    def fit(self, sample: Sample) -> "LinearFit":
        """Fit these rows."""
        with single_blas_thread:
            columns = Columns.learn(sample)
            x = columns.matrix(sample.inputs.x)
            rescues = _rescues(sample, self.output, x)
            scaled = [
                _regress(sample, self.output, x, k).params
                if found is None
                else found.coefficients[:, 1]
                for k, found in enumerate(rescues)
            ]
        return LinearFit(
            sample=sample,
            recipe=self,
            columns=columns,
            scaled=np.column_stack(scaled),
            rescued=any(rescues),
        )


def _rescues(sample: Sample, output: Output, x: Floats) -> list[Rescue | None]:
    """Return Firth's fit for each output that is separated, and None for the others."""
    each = class_counts(output, x[:, 1:], *response_arrays(sample, output))
    return [rescue(counts) for counts in each] or [None] * count_outputs(sample, output)


def _regress(sample: Sample, output: Output, x: Any, k: int) -> Any:
    """Return statsmodels' results for one output."""
    from statsmodels.genmod.families import Binomial, Gaussian
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS
    from statsmodels.tools.sm_exceptions import ModelWarning

    targets, offsets, weights = response_arrays(sample, output)
    y, offset = targets[:, k], offsets[:, k]
    plain = output == Output.LINEAR and not sample.weighted
    family = Gaussian() if output == Output.LINEAR else Binomial()
    with _filters, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", ModelWarning)  # it takes a perfect fit for separation
        model = OLS(y - offset, x) if plain else GLM(y, x, family, offset, freq_weights=weights)
        # Given no scale, a Gaussian GLM fails on a perfect fit while it iterates.
        result = model.fit() if plain else model.fit(maxiter=25, scale=1.0)
        if not plain and output == Output.LINEAR and model.df_resid > 0:
            result.scale = result.pearson_chi2 / model.df_resid
    return result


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
        residuals, freedom = self.targets[:, k] - fitted, error_df(self)
        curvature = weights if self.least_squares else weights * fitted * (1 - fitted)
        covariance = np.linalg.pinv((x.T * curvature) @ x, hermitian=True)
        if self._sandwich:
            middle = replace(sample.cases, weights=weights).meat(x * residuals[:, None])
            if self.rescued and (found := _rescues(sample, self.output, x)[k]):
                # Firth's imaginary cases count too, as in multinom.
                for y, cases in enumerate(found.added.T):
                    middle += Cases(cases).meat(x * (y - fitted)[:, None])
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
        if self.rescued:
            raise PynnetError(
                "The rows are separated, so this fit has Firth's estimates, which statsmodels "
                "lacks. See its table, or use multinom(..., firth=True)."
            )
        x = np.column_stack([np.ones(self.nobs), self.sample.inputs.x[:, self.columns.kept]])
        frame, outputs = pd.DataFrame(x, columns=self._names), range(len(self.output_names))
        results = [_regress(self.sample, self.output, frame, k) for k in outputs]
        return results[0] if len(results) == 1 else results

    def _details(self) -> list[Part]:
        if self.least_squares and self.sample.cases.n <= len(self.scaled):
            return [pd.DataFrame(self.coef()), "No rows are left over to give standard errors."]
        notes = ["The standard errors are sandwich errors."] * self._sandwich
        if len(self.columns.kept) < len(self.coefnames):
            notes.append("NaN marks a column that the earlier ones determine.")
        return [self.table, "\n".join(notes)]
