"""All that an analysis may ask of a fit, beyond what users see.

Each kind of fit overrides the questions that it can answer. The others are refused by name.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.data.folds import Fold
from pynnet.data.sample import Sample
from pynnet.data.targets import as_cases
from pynnet.errors import PynnetError
from pynnet.families.family import LEAST_PROBABILITY, Family
from pynnet.inference.covariance import error_df, residual_df
from pynnet.inference.noise import Noise
from pynnet.inference.uncertainty import Bias, Uncertainty
from pynnet.models.base.record import Record
from pynnet.optimize.penalty import Penalty
from pynnet.optimize.search import Solutions

Refit = Callable[[Floats, int], Solutions]
"""Fits the same rows again under each row of case weights. It takes a seed too."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysable(Record):
    """The questions, with the answers of a model that has no intervals, refits or tests."""

    _floor: ClassVar[float] = LEAST_PROBABILITY  # under a probability, in the deviance

    # The noise

    def noise(self) -> Noise:
        """Return how new responses scatter about their means."""
        cases, spent = self.sample.cases, np.nan_to_num(self.edf - self.family.extras.size)
        residual_df(cases, spent / self.targets.shape[1])  # which refuses a saturated fit
        return Noise.of(self.noise_family, self.fitted, self.targets, cases, spent)

    @property
    def noise_family(self) -> Family:
        """The family, with the extras that new responses would have."""
        return self.family

    @property
    def error_df(self) -> float:
        """The degrees of freedom behind standard errors."""
        if not self.family.least_squares and not self.has_dispersion:
            return error_df(self.sample.cases, 0.0, False)
        return error_df(self.sample.cases, self.edf / self.targets.shape[1], True)

    @cached_property
    def has_dispersion(self) -> bool:
        """Whether the rows vary about their means by an amount that must be estimated."""
        family = self.predictor.deviance_family
        # Counts of classes stand for separate cases, which have no scatter of their own.
        scattered = family.least_squares or family.has_dispersion(self.targets)
        return scattered and as_cases(self.sample, family) is self.sample

    def deviance_under(self, family: Family, fitted: Floats) -> float:
        """Return the deviance of some fitted values under a family."""
        rows = family.deviance(fitted, self.targets, self._floor)
        return float((self.sample.weights * rows).sum())

    def log_densities(self, mean: Floats, y: Floats, precisions: Floats) -> Floats:
        """Return each row's log density, with any dispersion taken from the deviance, as in R."""
        family, precisions = self.predictor.deviance_family, precisions[:, None]
        noise = Noise.by_deviance(family, self.fitted, self.targets, self.sample.cases)
        variance = noise.variance(mean, precisions)
        return np.asarray(
            family.distribution(mean, variance, precisions).log_density(y).sum(axis=1)
        )

    # New rows, intervals, refits and tests

    def predict_fold(self, fold: Fold) -> Floats:
        """Refit without a fold and predict it, for a model that is not `portable`."""
        raise NotImplementedError

    def scored_rows(self, newdata: Any) -> Floats:
        """Return what is scored for new rows."""
        inputs = self.design.inputs(newdata, strict=False)
        return self.predictor.scored(inputs, self.outputs_for(inputs, newdata, False))

    def uncertainty(self) -> Uncertainty:
        """Return the uncertainty that is known without resampling."""
        raise PynnetError(f"The {self.name} model gives no intervals.")

    def refitter(self, cases: Sample, rows: Ints) -> Refit:
        """Return what refits `cases`, which come from these `rows` of the sample."""
        raise PynnetError(f"The {self.name} model cannot be bootstrapped.")

    def shrinkage(self) -> Bias:
        """Return what is known of how the fit is shrunk."""
        return Bias()

    def weight_limits(self, refits: Floats, limits: Callable[[Floats], Floats]) -> pd.DataFrame:
        """Tabulate the `limits` of the weights, from a stack of the fit's own and its refits'."""
        raise PynnetError(
            f"The weights of {self.name} cannot be matched from one refit to the next. "
            "effects() and slopes() give intervals for what the weights do."
        )

    def as_nnet(self) -> tuple[Any, Penalty | None]:
        """Return the `NnetModel` that term tests fit without each term, and any known penalty."""
        raise PynnetError(f"The {self.name} model has no term tests.")

    def own_term_tests(self) -> Callable[[list[str]], tuple[pd.DataFrame, str]] | None:
        """Return what gives a table and a title for some terms, if the model has its own tests."""
        return None

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in PROTOCOL]


PROTOCOL = {
    *(name for name in vars(Analysable) if not name.startswith("_")),
    *("outputs_for", "with_limits", "response_type"),  # of `Record` and `Predictions`
    *("as_subject", "for_refit", "as_selected"),  # of `Fit`, as they need its recipe
    *("with_terms", "check_testable", "as_tested", "residual_df", "mismatch"),  # of nested fits
    *("contains", "nested_test", "step_criterion", "test_notes", "cautions"),
    *("minimum", "solution"),  # the numerics behind an `nnet` and a `multinom`
}
"""These names are left out of the manual and of completion, and may change in any release."""
