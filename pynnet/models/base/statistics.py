"""How well a fit follows its rows: deviance, dispersion and likelihood."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.targets import as_cases, offsets_of
from pynnet.errors import PynnetError
from pynnet.families.family import LEAST_PROBABILITY, Family
from pynnet.inference.covariance import error_df, residual_df
from pynnet.inference.noise import Noise
from pynnet.models.base.record import Record
from pynnet.optimize.null import null_means


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Statistics(Record):
    """A fit's figures on the rows that it was fitted to."""

    _floor: ClassVar[float] = LEAST_PROBABILITY  # under a probability, in the deviance

    @cached_property
    def null_fitted(self) -> Floats:
        """The outputs of the model with only intercepts and offsets; one row if constant."""
        offsets = offsets_of(self.sample.inputs, self.family, len(self.output_names))
        return null_means(self.family, self.targets, offsets, self.sample.weights)

    def _deviance(self, family: Family, fitted: Floats) -> float:
        rows = family.deviance(fitted, self.targets, self._floor)
        return float((self.sample.weights * rows).sum())

    def _squares(self, fitted: Floats) -> float:
        rows = np.square(self.family.residuals(fitted, self.targets)).sum(axis=-1)
        return float((self.sample.weights * rows).sum())

    @cached_property
    def rss(self) -> float:
        """The weighted residual sum of squares, without the decay penalty."""
        return self._squares(self.fitted)

    @cached_property
    def null_rss(self) -> float:
        """The null model's weighted residual sum of squares."""
        return self._squares(self.null_fitted)

    @property
    def r_squared(self) -> float:
        """One less `rss` over `null_rss`, on the fitted rows."""
        return _explained(self.rss, self.null_rss)

    @cached_property
    def deviance(self) -> float:
        """The family's deviance, without the penalty: `rss`, or twice a classifier's log loss."""
        return self._deviance(self.predictor.judge, self.fitted)

    @cached_property
    def null_deviance(self) -> float:
        """The null model's deviance."""
        return self._deviance(self.predictor.judge, self.null_fitted)

    @property
    def deviance_explained(self) -> float:
        """One less `deviance` over `null_deviance`, on the fitted rows."""
        return _explained(self.deviance, self.null_deviance)

    @property
    def dispersion(self) -> Any:
        """The residual variance, Pearson's dispersion, or a negative binomial's theta.

        Classes have 1. Several responses have one each.
        """
        if (own := self._noise_family.own_dispersion) is not None:
            return own
        each = self._noise().dispersion if self._is_scattered else np.ones(1)
        return each.item() if len(each) == 1 else pd.Series(each, self.output_names)

    @cached_property
    def _is_scattered(self) -> bool:
        """Whether the rows vary about their means by an amount that must be estimated."""
        judge = self.predictor.judge
        # Counts of classes stand for separate cases, which have no scatter of their own.
        scattered = judge.least_squares or judge.is_scattered(self.targets)
        return scattered and as_cases(self.sample, judge) is self.sample

    @property
    def has_likelihood(self) -> bool:
        """Whether the response and its weights allow `loglik`, `aic` and `bic`."""
        cases, judge = self.sample.cases, self.predictor.judge
        takes_precisions = judge.takes_precisions(self.targets, cases.weights)
        return judge.has_density(self.targets, cases.precisions) and cases.has_likelihood(
            takes_precisions
        )

    def loglik(self) -> float:
        """Return the log-likelihood: R's ``logLik``, but for weighted Gaussian and gamma fits.

        There, frequency weights repeat rows and precision weights divide the variance. R takes a
        Gaussian fit's weights as the latter, and a gamma fit's as the former.
        """
        cases, judge = self.sample.cases, self.predictor.judge
        kind = cases.require_type("Likelihoods, AIC and BIC")
        if not self.has_likelihood:
            lack = "give this fit no likelihood, so no AIC, BIC or likelihood-ratio test."
            if cases.repeats_rows:
                raise PynnetError(f"Fractional counts {lack}")
            remedy = 'If the weights count repeated rows, fit with weights_type="frequency".'
            raise PynnetError(f"{kind.capitalize()} weights {lack} {remedy}")
        if judge.probability and not judge.least_squares and cases.repeats_rows:
            return -self.deviance / 2
        used = cases.weights > 0
        rows = self._log_densities(self.fitted[used], self.targets[used], cases.precisions[used])
        return float((rows * cases.weights[used] / cases.precisions[used]).sum())

    def _log_densities(self, mean: Floats, y: Floats, precisions: Floats) -> Floats:
        """Return each row's log density, with any dispersion taken from the deviance, as in R."""
        judge, precisions = self.predictor.judge, precisions[:, None]
        noise = Noise.by_deviance(judge, self.fitted, self.targets, self.sample.cases)
        variance = noise.variance(mean, precisions)
        return np.asarray(judge.distribution(mean, variance, precisions).log_density(y).sum(axis=1))

    @property
    def aic(self) -> float:
        """Akaike's criterion, from `edf`; a Gaussian model's variances count as parameters."""
        return -2 * self.loglik() + 2 * self._parameters

    @property
    def bic(self) -> float:
        """Schwarz's criterion, from `edf` and the number of cases."""
        held = self.sample.weights @ self.family.cases(self.targets)
        cases = self.sample.cases.n if self._is_scattered else held
        return -2 * self.loglik() + float(np.log(cases)) * self._parameters

    @property
    def _parameters(self) -> float:
        return self.edf + len(self.output_names) * self.predictor.judge.free_dispersion

    def _noise(self) -> Noise:
        """Return how new responses scatter about their means."""
        cases, spent = self.sample.cases, np.nan_to_num(self.edf - self.family.extras.size)
        residual_df(cases, spent / self.targets.shape[1])  # which refuses a saturated fit
        return Noise.of(self._noise_family, self.fitted, self.targets, cases, spent)

    @property
    def _noise_family(self) -> Family:
        """The family, with the extras that new responses would have."""
        return self.family

    @property
    def _error_df(self) -> float:
        """The degrees of freedom behind standard errors."""
        if not self.family.least_squares and not self._is_scattered:
            return error_df(self.sample.cases, 0.0, False)
        return error_df(self.sample.cases, self.edf / self.targets.shape[1], True)


def _explained(loss: float, null_loss: float) -> float:
    # Equal shares of successes in every row leave the null model no loss.
    return 1 - loss / null_loss if null_loss else 0.0
