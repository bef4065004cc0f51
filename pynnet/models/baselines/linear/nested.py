"""How `anova`, `drop1`, `add1` and `step` compare linear fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, override

import numpy as np
lazy from scipy.linalg import null_space

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.display import listed
from pynnet.errors import PynnetError
from pynnet.inference.coefficients import Coefficients, NestedTest, ratio_test
from pynnet.models.baselines.linear.covariance import SATURATED
from pynnet.models.baselines.linear.parameters import LinearParameters
from pynnet.models.regression import combination_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NestedLinear(LinearParameters):
    """The tests and criteria of nested models."""

    @override
    def check_testable(self, function: str, tests: bool) -> None:
        if len(self._glms) > 1:
            raise PynnetError(f"{function} takes one response. Fit each of them alone.")

    @cached_property
    def as_tested(self) -> Self:
        """Firth's estimates give way to the likelihood's supremum, which is finite."""
        if not self.rescued:
            return self
        with single_blas_thread:
            wts = replace(self._glms[0], firth=False).fitted(allow_firth=False).wts
        return replace(self, predictor=replace(self.predictor, wts=wts), rescued=False)

    @cached_property
    def _misfit(self) -> float:
        """The deviance, but for a constant that is the same under every theta."""
        glm = self.as_tested._glms[0]
        with single_blas_thread:
            return glm.regression.loss(glm.theta) / self.family.loss_per_deviance

    @override
    def mismatch(self, other: Self) -> str | None:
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

    @override
    def contains(self, smaller: Self) -> bool:
        return self._embedding(smaller) is not None

    def nested_test(self, smaller: Self, largest: Self) -> NestedTest:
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
        tested = Coefficients(gaps, root, self.error_df, self.sample.groups is not None)
        return NestedTest(*tested.test(np.arange(len(gaps))), "Wald")

    def step_criterion(self, k: float, largest: Callable[[], Self]) -> Callable[[Self], float]:
        """Return AIC or, where the likelihood is not to be trusted, what stands in for it.

        Overdispersion gives QAIC (Lebreton and others 1992). A sandwich gives Takeuchi's
        criterion, in which tr(I V) counts the parameters (Lumley and Scott 2015).
        """
        if self._sandwich:
            scale = 2 * self.family.loss_per_deviance
            return lambda fit: fit._misfit + k * np.trace(fit._sandwiches[0]) / scale
        given = self.recipe.dispersion
        if self.family.free_dispersion and given is None:
            return lambda fit: -2 * fit.loglik() + k * fit._parameters
        estimated = given is None and (self.recipe.quasi or self._may_be_overdispersed)
        (dispersion,), _ = (largest() if estimated else self)._scale
        if np.isnan(dispersion):
            raise PynnetError(f"The largest model is saturated. {SATURATED}")
        constant = 0.0
        if self.has_likelihood and not self.family.free_dispersion:
            constant = -2 * self.as_tested.loglik() - self._misfit
        return lambda fit: (fit._misfit + constant) / dispersion + k * fit.edf

    @override
    def test_notes(self) -> list[str]:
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
