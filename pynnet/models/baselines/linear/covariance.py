"""A linear fit's dispersion and covariance: the model's own, a quasi-likelihood's or a sandwich."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, override

import numpy as np
lazy from scipy.linalg import block_diag

from pynnet.arrays import Bools, Floats
from pynnet.blas import single_blas_thread
from pynnet.data.sample import Sample
from pynnet.data.targets import as_cases, may_be_overdispersed
from pynnet.inference.covariance import square_root, t_quantile
from pynnet.inference.noise import Noise
from pynnet.models.baselines.fit import BaselineFit
from pynnet.models.baselines.linear.arguments import LinearArguments
from pynnet.models.baselines.linear.glm import MOVED, Glm
from pynnet.models.regression import RegressionFit
from pynnet.predictors.additive import AdditivePredictor

SATURATED = "No rows are left over to measure the dispersion, so there are no standard errors."


class _Scale(NamedTuple):
    """The dispersion behind each response's standard errors, and its degrees of freedom."""

    dispersion: Floats
    df: float  # infinite if it is taken as known


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearCovariance(BaselineFit, RegressionFit):
    """The covariance of the predictor's weights."""

    predictor: AdditivePredictor
    recipe: LinearArguments

    @property
    def rank(self) -> int:
        """The number of columns that are not aliased, any intercept among them."""
        return self.predictor.columns.intercept + len(self.predictor.columns.kept)

    @property
    def edf(self) -> float:
        """The number of coefficients that are not aliased, with any thresholds or theta."""
        return float(self.predictor.wts.size)

    @property
    def separated(self) -> list[str]:
        """The coefficients and thresholds that separation sends to infinity; usually none."""
        raise NotImplementedError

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
    def residual_df(self) -> float:
        """The cases less each response's coefficients and thresholds."""
        theta = 0 if self.family.absorbs_intercept else self.family.extras.size
        return self._cases.cases.n - (self.edf - theta) / len(self._glms)

    @cached_property
    def _pearson(self) -> _Scale:
        """Pearson's estimate of the dispersion; NaN for a saturated model."""
        cases, df = self._cases.cases, self.residual_df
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

    @cached_property
    def _may_be_overdispersed(self) -> bool:
        return may_be_overdispersed(self.sample, self.family)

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
    @override
    def error_df(self) -> float:
        if self.sample.groups is not None:
            return self.sample.cases.n_groups - 1
        if self._sandwich:
            return self._pearson.df if self.has_dispersion else np.inf
        return self._scale.df

    @cached_property
    def _sandwiches(self) -> list[Floats]:
        """Each response's, with n / (n - p) where a dispersion is measured: HC1, or else HC0."""
        spent = self._cases.cases.n - self.residual_df if self.has_dispersion else 0.0
        if spent and self.residual_df < 1:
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
                sizes = np.sqrt(2 * self.family.loss_per_deviance * self._scale.dispersion)
                roots = [g.root * size for g, size in zip(self._glms, sizes, strict=True)]
        return np.asarray(block_diag(*roots))

    @override
    def noise(self) -> Noise:
        if self.recipe.dispersion is not None or self.residual_df < 1:
            return Noise(self.family, *self._scale)
        return super().noise()

    def _runs_away(self, combinations: Floats) -> Bools:
        """Mark the combinations of the predictor's weights that have no finite estimate."""
        if self.family.identity:
            return np.zeros(len(combinations), bool)
        with single_blas_thread:
            moves = combinations @ block_diag(*(glm.back for glm in self._glms))
            runaway = moves @ block_diag(*(glm.runaway for glm in self._glms))
        return np.asarray(np.linalg.norm(runaway, axis=1) > MOVED * np.linalg.norm(moves, axis=1))
