"""How well a fit follows its rows: deviance, dispersion and likelihood."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.targets import offsets_of
from pynnet.errors import PynnetError
from pynnet.models.base.protocol import Analysable
from pynnet.optimize.null import null_means


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Statistics(Analysable):
    """A fit's figures on the rows that it was fitted to."""

    @cached_property
    def null_fitted(self) -> Floats:
        """The outputs of the model with only intercepts and offsets; one row if constant."""
        offsets = offsets_of(self.sample.inputs, self.family, len(self.output_names))
        return null_means(self.family, self.targets, offsets, self.sample.weights)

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
        return self.deviance_under(self.predictor.deviance_family, self.fitted)

    @cached_property
    def null_deviance(self) -> float:
        """The null model's deviance."""
        return self.deviance_under(self.predictor.deviance_family, self.null_fitted)

    @property
    def deviance_explained(self) -> float:
        """One less `deviance` over `null_deviance`, on the fitted rows."""
        return _explained(self.deviance, self.null_deviance)

    @property
    def dispersion(self) -> Any:
        """The residual variance, Pearson's dispersion, or a negative binomial's theta.

        Classes have 1. Several responses have one each.
        """
        if (own := self.noise_family.own_dispersion) is not None:
            return own
        each = self.noise().dispersion if self.has_dispersion else np.ones(1)
        return each.item() if len(each) == 1 else pd.Series(each, self.output_names)

    @property
    def has_likelihood(self) -> bool:
        """Whether the response and its weights allow `loglik`, `aic` and `bic`."""
        cases, family = self.sample.cases, self.predictor.deviance_family
        takes_precisions = family.takes_precisions(self.targets, cases.weights)
        return family.has_density(self.targets, cases.precisions) and cases.has_likelihood(
            takes_precisions
        )

    def loglik(self) -> float:
        """Return the log-likelihood: R's ``logLik``, but for weighted Gaussian and gamma fits.

        There, frequency weights repeat rows and precision weights divide the variance. R takes a
        Gaussian fit's weights as the latter, and a gamma fit's as the former.
        """
        cases, family = self.sample.cases, self.predictor.deviance_family
        kind = cases.require_type("Likelihoods, AIC and BIC")
        if not self.has_likelihood:
            lack = "give this fit no likelihood, so no AIC, BIC or likelihood-ratio test."
            if cases.repeats_rows:
                raise PynnetError(f"Fractional counts {lack}")
            remedy = 'If the weights count repeated rows, fit with weights_type="frequency".'
            raise PynnetError(f"{kind.capitalize()} weights {lack} {remedy}")
        if family.of_classes and cases.repeats_rows:
            return -self.deviance / 2
        used = cases.weights > 0
        rows = self.log_densities(self.fitted[used], self.targets[used], cases.precisions[used])
        return float((rows * cases.weights[used] / cases.precisions[used]).sum())

    @property
    def aic(self) -> float:
        """Akaike's criterion, from `edf`; a Gaussian model's variances count as parameters."""
        return -2 * self.loglik() + 2 * self._parameters

    @property
    def bic(self) -> float:
        """Schwarz's criterion, from `edf` and the number of cases."""
        held = self.sample.weights @ self.family.cases(self.targets)
        cases = self.sample.cases.n if self.has_dispersion else held
        return -2 * self.loglik() + float(np.log(cases)) * self._parameters

    @property
    def _parameters(self) -> float:
        return self.edf + len(self.output_names) * self.predictor.deviance_family.free_dispersion


def _explained(loss: float, null_loss: float) -> float:
    # Equal shares of successes in every row leave the null model no loss.
    return 1 - loss / null_loss if null_loss else 0.0
