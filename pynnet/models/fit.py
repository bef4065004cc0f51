"""What every fit has, and all that the analysis functions may rely on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from pynnet.arguments import choice
from pynnet.arrays import Floats
from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.labels import labelled, labelled_classes
from pynnet.data.sample import Sample
from pynnet.data.state import Stored
from pynnet.display import Printable, Summary
from pynnet.errors import PynnetError
from pynnet.inference.uncertainty import Uncertainty
from pynnet.models.call import Call
from pynnet.models.null import null_outputs
from pynnet.models.outputs import (
    SOFTMAX_OUTPUTS,
    SQUARED_OUTPUTS,
    both_classes,
    count_outputs,
    is_binary,
    offsets_of,
    row_losses,
    targets_of,
)
from pynnet.network.shape import Output


class Model(Protocol):
    """A model and its settings, ready to be fitted to any rows. It is frozen and picklable."""

    @property
    def output(self) -> Output:
        """The kind of output, which every refit keeps."""

    def fit(self, sample: Sample) -> "Fit":
        """Fit these rows, with no checks of the arguments and no warnings."""

    def for_refit(self) -> "Model":
        """Return this recipe less anything, such as starting weights, that may know the data."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Printable, Stored):
    """A fitted model. Fits are immutable.

    Attributes
    ----------
    sample : Sample
        The rows that were fitted.
    recipe : Model
        Fits the same model to other rows.
    """

    sample: Sample
    recipe: Model
    call: Call | None = field(default=None)

    # Each kind of fit supplies these four.

    def outputs(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return rows by output units, in the data's units; `link` skips the units' function."""
        raise NotImplementedError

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

    # The model

    @property
    def design(self) -> Design:
        """How a data frame becomes this model's inputs."""
        return self.sample.design

    @property
    def output(self) -> Output:
        """The kind of output unit and loss."""
        return self.recipe.output

    @property
    def coefnames(self) -> list[str]:
        """The inputs: the columns of the model matrix, less the intercept."""
        return list(self.design.columns)

    @property
    def lev(self) -> list[Any] | None:
        """The classes, or None if the response is a quantity."""
        response = self.design.response
        if response.levels is not None:
            return list(response.levels)
        if self.binary:
            return [0, 1]
        return list(response.columns) if self.output in SOFTMAX_OUTPUTS else None

    @cached_property
    def binary(self) -> bool:
        """Whether a numeric response of zeros and ones is judged as two classes."""
        return is_binary(self.sample, self.output)

    @cached_property
    def output_names(self) -> list[Any]:
        """A label for each output unit: a response, or the class whose probability it is."""
        names = list(self.design.response.levels or self.design.response.columns)
        return names[-count_outputs(self.sample, self.output) :]

    @property
    def nobs(self) -> int:
        """The number of rows that were fitted."""
        return len(self.sample)

    @cached_property
    def targets(self) -> Floats:
        """The response as rows by output units."""
        return targets_of(self.sample.y, len(self.output_names))

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Any:
        """Fit again with some arguments changed, as R's ``update`` does.

        Parameters
        ----------
        formula : str, optional
            A dot stands for the old side, as in ``". ~ . + ibt"``.
        data : data frame, optional
            Other rows to fit.
        **changes
            Any other argument of the function that made this fit.

        Returns
        -------
        Fit
        """
        if self.call is None:
            raise PynnetError("This fit was not made by a call that can be repeated.")
        return self.call.again(self.sample, formula, data, changes)

    # Predictions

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
        type : {"raw", "class", "probs", "link"}
            The output units; the most probable class (the first, in a tie); a probability for
            every class; or the output units' inputs.
        interval : {"confidence", "prediction"}, optional
            Add delta-method limits for the mean or probability, or for a new response.
        level : float
            The intervals' coverage.

        Returns
        -------
        Series, DataFrame or array
            A Series for one output and a DataFrame for several, on the index of `newdata`.
            Arrays give arrays. With `interval`, the columns are ``fit``, ``lower`` and
            ``upper``, each with a column per output if there are several.
        """
        choice("type", type, ("raw", "class", "probs", "link"))
        if interval is not None:
            return self.spread().predict(newdata, type, interval, level)
        inputs = self.sample.inputs if newdata is None else self.design.inputs(newdata)
        values, names = self.outputs(inputs, link=type == "link"), self.output_names
        if type in ("class", "probs"):
            values, names = self.probabilities(values), self.lev or []
        if type == "class":
            codes = np.where(inputs.complete, values.argmax(axis=1), -1)
            return labelled_classes(self.sample, inputs, codes, self.binary)
        return labelled(self.sample, inputs, values, names)

    def spread(self) -> Uncertainty:
        """Return the uncertainty that is known without resampling, or say why there is none."""
        raise PynnetError(f"The {self.name} model gives no intervals.")

    def probabilities(self, outputs: Floats) -> Floats:
        """Turn outputs into a probability for every class; the last axis runs over them."""
        if self.lev is None:
            name = self.design.response.name
            raise PynnetError(
                f"{name} is numeric, so this fit has no classes. To classify, fit "
                f"factor({name}) ~ ..., or give y as text or a Categorical."
            )
        if outputs.shape[-1] == 1 or self.output in SOFTMAX_OUTPUTS:
            return both_classes(outputs)
        floored = outputs + 1e-300  # independent logistic units may all be zero
        return floored / floored.sum(axis=-1, keepdims=True)

    @cached_property
    def fitted(self) -> Floats:
        """The outputs for the fitted rows, as a read-only array."""
        values = self.outputs(self.sample.inputs)
        values.flags.writeable = False
        return values

    @property
    def fitted_values(self) -> Any:
        """The outputs for the fitted rows, shaped like a prediction."""
        return labelled(self.sample, self.sample.inputs, self.fitted.copy(), self.output_names)

    @property
    def residuals(self) -> Any:
        """The targets less the fitted values."""
        gaps = self.targets - self.fitted
        return labelled(self.sample, self.sample.inputs, gaps, self.output_names)

    # How well it fits

    @cached_property
    def null_fitted(self) -> Floats:
        """The outputs of the model with only intercepts and offsets; one row if constant."""
        offsets = offsets_of(self.sample.inputs, self.output, len(self.output_names))
        return null_outputs(self.output, self.targets, offsets, self.sample.weights)

    def _total(self, output: Output, fitted: Floats) -> float:
        return float((self.sample.weights * row_losses(output, fitted, self.targets)).sum())

    @cached_property
    def rss(self) -> float:
        """The weighted residual sum of squares, without the decay penalty."""
        return self._total(Output.LINEAR, self.fitted)

    @cached_property
    def null_rss(self) -> float:
        """The null model's weighted residual sum of squares."""
        return self._total(Output.LINEAR, self.null_fitted)

    @property
    def r_squared(self) -> float:
        """One less `rss` over `null_rss`, on the fitted rows."""
        return 1 - self.rss / self.null_rss

    @cached_property
    def deviance(self) -> float:
        """Twice the log loss of a classifier, without the penalty; `rss` for a quantity."""
        return self._deviance(self.fitted)

    @cached_property
    def null_deviance(self) -> float:
        """The null model's deviance."""
        return self._deviance(self.null_fitted)

    def _deviance(self, fitted: Floats) -> float:
        return (1 if self.gaussian else 2) * self._total(self.judged_as, fitted)

    @property
    def least_squares(self) -> bool:
        """Whether the fit minimised a sum of squares, and not a log loss."""
        return self.output in SQUARED_OUTPUTS

    @property
    def judged_as(self) -> Output:
        """The output whose loss judges the fit: classes have a log loss, however it was fitted."""
        return Output.ENTROPY if self.binary else self.output

    @property
    def gaussian(self) -> bool:
        """Whether the response is judged as a quantity."""
        return self.judged_as in SQUARED_OUTPUTS

    @property
    def has_likelihood(self) -> bool:
        """Whether the weights allow `loglik`, `aic` and `bic`."""
        return self.sample.cases.has_likelihood(self.gaussian)

    def loglik(self) -> float:
        """Return the log-likelihood: for a quantity, Gaussian with a variance per response."""
        cases = self.sample.cases
        kind = cases.require_type("Likelihoods, AIC and BIC")
        if not self.has_likelihood:
            raise PynnetError(
                f"{kind.capitalize()} weights give this fit no likelihood, so no AIC, BIC or "
                "likelihood-ratio test. If the weights count repeated rows, fit with "
                'weights_type="frequency".'
            )
        if not self.gaussian:
            return -self.deviance / 2
        variances = np.einsum("i,ik->k", cases.weights, (self.targets - self.fitted) ** 2) / cases.n
        precisions = 0.0 if cases.repeats_rows else np.log(cases.weights[cases.weights > 0]).sum()
        with np.errstate(divide="ignore"):
            return float(np.sum(precisions - cases.n * (np.log(2 * np.pi * variances) + 1)) / 2)

    @property
    def aic(self) -> float:
        """Akaike's criterion, from `edf`; a Gaussian model's variances count as parameters."""
        return -2 * self.loglik() + 2 * self._parameters

    @property
    def bic(self) -> float:
        """Schwarz's criterion, from `edf` and the number of cases."""
        counts = self.targets.sum(axis=1) if self.output == Output.SOFTMAX else 1.0
        cases = self.sample.cases.n if self.gaussian else (self.sample.weights * counts).sum()
        return -2 * self.loglik() + float(np.log(cases)) * self._parameters

    @property
    def _parameters(self) -> float:
        return self.edf + (len(self.output_names) if self.gaussian else 0)
