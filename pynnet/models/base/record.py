"""What a fit holds: a fitted function, and the rows that it was fitted to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, cast

import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.labels import labelled
from pynnet.data.sample import Sample
from pynnet.data.state import Stored
from pynnet.data.targets import as_cases
from pynnet.display import Result, Summary
from pynnet.errors import PynnetError
from pynnet.families.family import Family
from pynnet.families.scorer import targets_of
from pynnet.predictors.predictor import Predictor


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Record(Result, Stored):
    """A predictor with its rows. Each kind of fit supplies `summary`, `name` and `edf`."""

    predictor: Predictor
    training: Sample | None  # None if it was fitted elsewhere

    def summary(self) -> Summary:
        """Describe the model and how well it fits."""
        raise NotImplementedError

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        raise NotImplementedError

    @property
    def edf(self) -> float:
        """The effective degrees of freedom."""
        raise NotImplementedError

    @property
    def sample(self) -> Sample:
        """The rows that were fitted."""
        return self._refuse() if self.training is None else self.training

    def _refuse(self) -> NoReturn:
        raise PynnetError(
            "This needs the rows that were fitted, and a fit from R does not hold them. Fit the "
            "same model to the data here; nnet(..., Wts=fit.wts, maxit=0) keeps R's weights."
        )

    @property
    def design(self) -> Design:
        """How a data frame becomes this model's inputs."""
        return self.predictor.design

    @property
    def family(self) -> Family:
        """The kind of response, with its link and loss. It prints as its name."""
        return self.predictor.family

    @property
    def coefnames(self) -> list[str]:
        """The inputs: the columns of the model matrix, less the intercept."""
        return list(self.design.columns)

    @property
    def lev(self) -> list[Any] | None:
        """The classes, or None if the response is a quantity."""
        return self.predictor.classes

    @property
    def output_names(self) -> list[Any]:
        """A label for each output unit: a response, or the class whose probability it is."""
        return self.predictor.names

    @property
    def nobs(self) -> int:
        """The number of rows fitted, or of the cases that frequency weights or counts give."""
        sample = self.sample
        if not sample.cases.are_counts:
            return len(sample)
        return round(as_cases(sample, self.family).cases.n)

    @cached_property
    def targets(self) -> Floats:
        """The response as rows by output units."""
        return targets_of(self.sample.y, len(self.output_names))

    @cached_property
    def fitted(self) -> Floats:
        """The outputs for the fitted rows, as a read-only array."""
        values = self.outputs_for(self.sample.inputs, None, False)
        values.flags.writeable = False
        return values

    @property
    def fitted_values(self) -> Any:
        """The outputs for the fitted rows, shaped like a prediction."""
        return self._by_row(self.family.expected(self.fitted).copy())

    @property
    def residuals(self) -> Any:
        """The targets less the fitted values."""
        return self._by_row(self.family.residuals(self.fitted, self.targets))

    def _by_row(self, values: Floats) -> Any:
        names = self.output_names[: values.shape[1]]
        return labelled(self.sample, self.sample.inputs, values, names)

    def outputs_for(self, inputs: Inputs, newdata: Any, link: bool) -> Floats:
        """Return the outputs for the `inputs` of `newdata`, whose other columns may matter too."""
        return self.predictor.outputs(inputs, link)

    def _table(self) -> pd.DataFrame:
        if hasattr(self, "table") or not hasattr(self, "coef"):
            return super()._table()
        weights = cast(Any, self).coef()
        return weights.to_frame("weight") if weights.ndim == 1 else weights.rename_axis(columns="")
