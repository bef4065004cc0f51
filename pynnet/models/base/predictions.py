"""Predictions, labelled as the user's rows were, with their intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pynnet.arguments import abbreviation, choice, share
from pynnet.data.labels import labelled, labelled_classes, labelled_limits, like
from pynnet.data.observed import precisions
from pynnet.inference.noise import Noise, check_predictable
from pynnet.inference.uncertainty import Uncertainty
from pynnet.models.base.statistics import Statistics


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictions(Statistics):
    """A fit's predictions."""

    def predict(
        self,
        newdata: Any = None,
        type: str = "raw",
        interval: str | None = None,
        level: float = 0.95,
    ) -> Any:
        """Predict new rows, or the fitted ones.

        Parameters
        ----------
        newdata : data frame, dict or array, optional
            Columns are found by name. A row with a missing predictor gives NaN.
        type : {"raw", "class", "probs", "link", "response"}
            The output units; the most probable class (the first, in a tie); a probability for
            every class; the output units' inputs; or the mean or probabilities, whichever apply.
            A zero-inflated fit also has ``"zero"``, the chance of an excess zero.
        interval : {"confidence", "prediction"}, optional
            Add limits for the mean or probability, or for a new response.
        level : float
            The intervals' coverage.

        Returns
        -------
        Series, DataFrame or array
            A Series for one output and a DataFrame for several, on the index of `newdata`.
            Arrays give arrays, and polars gives polars. With `interval`, the columns are ``fit``,
            ``lower`` and ``upper``, each with a column per output if there are several.
        """
        type = self._type(type)
        if interval is not None:
            return self.with_limits(
                self._row_uncertainty(newdata), self.noise, newdata, type, interval, level
            )
        predictor = self.predictor
        inputs = self.sample.inputs if newdata is None else self.design.inputs(newdata)
        values = self.outputs_for(inputs, newdata, type == "link")
        names = predictor.link_names if type == "link" else self.output_names
        if type not in ("class", "probs", "link"):
            values, names = (
                self.family.clip(values)[:, self._columns(type)],
                names[self._columns(type)],
            )
        if type in ("class", "probs"):
            values, names = predictor.probabilities(values), self.lev or []
        if type == "class":
            codes = np.where(inputs.complete, values.argmax(axis=1), -1)
            return like(newdata, labelled_classes(self.training, inputs, codes, predictor.response))
        return like(newdata, labelled(self.training, inputs, values, names))

    @property
    def response_type(self) -> str:
        """The type of prediction that "response" stands for."""
        return "probs" if self.lev and len(self.output_names) > 1 else "raw"

    def _type(self, type: str) -> str:
        """Spell out a type of prediction, which may be shortened as in R."""
        type = abbreviation(
            "type", type, ("raw", "class", "probs", "link", "response", *self.family.further_means)
        )
        return self.response_type if type == "response" else type

    def _row_uncertainty(self, newdata: Any) -> Uncertainty:
        """Return the uncertainty for the rows of `newdata`, whose other columns may matter."""
        return self.uncertainty()

    def _columns(self, type: str) -> slice:
        """Choose the outputs for a type: the response's expectation, or one further mean."""
        further = self.family.further_means
        first = len(self.output_names) - len(further)
        if type not in further:
            return slice(first)
        return slice(first + further.index(type), first + further.index(type) + 1)

    def with_limits(
        self,
        uncertainty: Uncertainty,
        noise: Callable[[], Noise],
        newdata: Any,
        type: str,
        interval: str,
        level: float,
    ) -> Any:
        """Return a labelled table of predictions and their limits."""
        level, sample = share("level", level), self.sample
        names = self.predictor.link_names if type == "link" else self.output_names
        choice("interval", interval, ("confidence", "prediction"))
        inputs = sample.inputs if newdata is None else self.design.inputs(newdata)
        if interval == "confidence":
            limits = uncertainty.row_limits(inputs, level, type == "link")
        else:
            check_predictable(self.predictor, self.targets, sample.cases, type)
            weights = precisions(sample, newdata, len(inputs))
            limits = uncertainty.response_limits(inputs, level, weights, noise)
        if type in ("class", "probs"):
            self.predictor.probabilities(limits[0])  # refuses a numeric response
            if len(names) == 1:
                limits, names = np.dstack([1 - limits[[0, 2, 1]], limits]), self.lev or []
        elif type != "link":
            limits, names = limits[..., self._columns(type)], names[self._columns(type)]
        return like(newdata, labelled_limits(sample, inputs, limits, names))
