"""The linear model, and its fit."""

import textwrap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, override

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.data.labels import ESTIMATES
from pynnet.data.sample import Sample
from pynnet.data.source import Source
from pynnet.display import LINE_WIDTH, Summary, listed, r_number
from pynnet.errors import PynnetError, warn
from pynnet.inference.delta import Delta
from pynnet.models.baselines.linear.arguments import LinearArguments
from pynnet.models.baselines.linear.covariance import SATURATED
from pynnet.models.baselines.linear.glm import Glm
from pynnet.models.baselines.linear.nested import NestedLinear
from pynnet.models.baselines.linear.to_statsmodels import statsmodels_results
from pynnet.models.describe import is_overdispersed, overdispersion_advice, quality_text, rows_text
from pynnet.models.fit import Fit, Refit
from pynnet.models.multinom.fit import MultinomModel
from pynnet.models.nnet.fit import NnetModel, nnet_like
from pynnet.models.regression import combination_of
from pynnet.optimize.search import Solutions
from pynnet.predictors.additive import AdditivePredictor, Columns


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearModel(LinearArguments):
    """`linear`'s model."""

    def fit(self, sample: Sample) -> Fit:
        """Fit these rows. Unordered classes make it a `multinom`."""
        family = self.family_for(sample)
        if family.softmax:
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
        if isinstance(fit, LinearFit) and (found := fit.cautions()):
            warn(" ".join(found))
        return fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearFit(NestedLinear):
    """What `linear` returns. It has all that a `Fit` has."""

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

    @override
    def cautions(self) -> list[str]:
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
            raise PynnetError(self.cautions()[0])
        if np.isnan(self._root).any():
            raise PynnetError(SATURATED)

    # What analyses ask for

    @override
    def uncertainty(self) -> Delta:
        self._require_errors()
        return Delta(self.predictor, self._root, self._root.T[:0], self.error_df)

    @override
    def refitter(self, cases: Sample, rows: Ints) -> Refit:
        self._require_errors()
        return partial(
            _refits, self._glms, self._glms[0].regression.weights.sum() / cases.weights.sum()
        )

    @override
    def weight_limits(self, refits: Floats, limits: Callable[[Floats], Floats]) -> pd.DataFrame:
        stack = np.array([self._reported(wts) for wts in (self.predictor.wts, *refits)])
        return pd.DataFrame(limits(stack[:, self._tabled]).T, self._index, ESTIMATES)

    @override
    def as_nnet(self) -> tuple[NnetModel, None]:
        x, ones = self._glms[0].regression.x, np.ones((len(self._cases), 1))
        if not self.predictor.columns.intercept and combination_of(x, ones) is None:
            raise PynnetError("Term tests need a model with an intercept. Use drop1().")
        return nnet_like(self, 0)

    # Printing

    def summary(self) -> Summary:
        """Give the coefficient table, the kind of standard errors, and how well the model fits."""
        if np.isnan(self._root).any():
            table, notes = pd.DataFrame(self.coef()), [SATURATED]
        else:
            table, notes = self.table, [self._errors_text(), *self.cautions()]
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
        df = self.error_df
        tests = "tests are z" if np.isinf(df) else f"t has {df:,.10g} degrees of freedom"
        if self._sandwich:
            return f"The standard errors are sandwich errors; {tests}."
        used, pearson = self._scale.dispersion, self._pearson.dispersion
        if self.family.least_squares:
            return f"Residual standard error {', '.join(f'{v:.4g}' for v in used**0.5)}; {tests}."
        text = f"The standard errors use a dispersion of {', '.join(f'{v:.4g}' for v in used)}"
        if not self._may_be_overdispersed or self.residual_df < 1:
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
