"""All that an analysis may ask of a fit, beyond what users see.

Each kind of fit overrides the questions that it can answer. The others are refused by name.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.data.folds import Fold
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.inference.uncertainty import Bias, Uncertainty
from pynnet.models.base.statistics import Statistics
from pynnet.optimize.penalty import Penalty
from pynnet.optimize.search import Solutions

Refit = Callable[[Floats, int], Solutions]
"""Fits the same rows again under each row of case weights. It takes a seed too."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysable(Statistics):
    """The questions, with the answers of a model that has no intervals, refits or tests."""

    def _held_out(self, fold: Fold) -> Floats:
        """Refit without a fold and predict it, for a model that is not `portable`."""
        raise NotImplementedError

    def _scored(self, newdata: Any) -> Floats:
        """Return what is scored for new rows."""
        inputs = self.design.inputs(newdata, strict=False)
        return self.predictor.scored(inputs, self._outputs(inputs, newdata, False))

    def _delta(self) -> Uncertainty:
        """Return the uncertainty that is known without resampling."""
        raise PynnetError(f"The {self.name} model gives no intervals.")

    def _refit(self, cases: Sample, rows: Ints) -> Refit:
        """Return what refits `cases`, which come from these `rows` of the sample."""
        raise PynnetError(f"The {self.name} model cannot be bootstrapped.")

    def _bias(self) -> Bias:
        """Return what is known of how the fit is shrunk."""
        return Bias()

    def _weight_limits(self, refits: Floats, limits: Callable[[Floats], Floats]) -> pd.DataFrame:
        """Tabulate the `limits` of the weights, from a stack of the fit's own and its refits'."""
        raise PynnetError(
            f"The weights of {self.name} cannot be matched from one refit to the next. "
            "effects() and slopes() give intervals for what the weights do."
        )

    def _as_nnet(self) -> tuple[Any, Penalty | None]:
        """Return the `NnetModel` that term tests fit without each term, and any known penalty."""
        raise PynnetError(f"The {self.name} model has no term tests.")

    def _own_term_tests(self) -> Callable[[list[str]], tuple[pd.DataFrame, str]] | None:
        """Return what gives a table and a title for some terms, if the model has its own tests."""
        return None
