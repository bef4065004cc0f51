"""A fit that was made in R. It has weights and a design, but R keeps no predictors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, cast

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.labels import labelled, labelled_classes
from pynnet.data.sample import Sample
from pynnet.display import Part, Summary, counted, r_number
from pynnet.errors import PynnetError
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet import summary as nnet_text
from pynnet.models.outputs import is_binary
from pynnet.network.shape import Output


def _refuse() -> NoReturn:
    raise PynnetError(
        "This needs the rows that were fitted, and a fit from R does not hold them. Fit the same "
        "model to the data here; nnet(..., Wts=fit.wts, maxit=0) keeps R's weights."
    )


@dataclass(frozen=True, eq=False)
class NoRows:
    """Stands for the sample, so that whatever reaches for the rows gets one clear refusal."""

    design: Design
    weights_name, weights_type = None, "frequency"  # judging new rows asks for these

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not (name in Sample.__annotations__ or hasattr(Sample, name)):
            raise AttributeError(name)
        _refuse()

    def __len__(self) -> int:
        _refuse()


@dataclass(frozen=True, eq=False)
class RModel:
    """What R records of its call."""

    output: Output
    multinom: bool
    decay: float | Floats

    def fit(self, sample: Sample) -> NoReturn:
        """Refuse, since R does not keep its settings."""
        _refuse()

    def for_refit(self) -> "RModel":
        """Return this recipe, which knows nothing of the data."""
        return self


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RFit(NetworkFit):
    """What `from_r` returns: it predicts, prints and travels, but has no predictors to refit.

    Attributes
    ----------
    value : float
    convergence : int
        As R left them.
    """

    recipe: RModel
    value: float
    convergence: int
    r_fitted: Floats
    r_residuals: Floats
    row_names: pd.Index
    r_deviance: float | None = None  # R keeps these two for multinom alone
    r_edf: float | None = None

    @cached_property
    def predictor(self) -> NetworkFit:
        """The same network with a sample of no rows, which is enough to predict new ones."""
        design, response = self.design, self.design.response
        inputs = Inputs(np.empty((0, len(design.columns))), None, np.empty(0, bool), None)
        y = np.empty(0, np.int64) if response.levels else np.empty((0, len(response.columns)))
        unweighted = np.empty(0), False, "frequency", None, None, None
        sample = Sample(design, inputs, y, *unweighted, pd.RangeIndex(0), 0, {})
        fit = NetworkFit(sample=sample, recipe=self.recipe, network=self.network, wts=self.wts)
        y = (self.r_fitted + self.r_residuals).round(12)
        vars(fit)["binary"] = not response.levels and is_binary(replace(sample, y=y), self.output)
        return fit

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "R multinom" if self.recipe.multinom else "R nnet " + "-".join(map(str, self.n))

    @property
    def decay(self) -> float | Floats:
        """The weight decay: one number, or one for each weight."""
        return self.recipe.decay

    @property
    def nobs(self) -> int:
        """The number of rows that R fitted."""
        return len(self.row_names)

    @cached_property
    def binary(self) -> bool:
        """Whether a numeric response of zeros and ones is judged as two classes."""
        return self.predictor.binary

    @cached_property
    def output_names(self) -> list[Any]:
        """A label for each output unit."""
        return self.predictor.output_names

    @cached_property
    def fitted(self) -> Floats:
        """R's fitted values, as an array."""
        return self.r_fitted.copy()

    @property
    def fitted_values(self) -> Any:
        """R's fitted values, shaped like a prediction."""
        return self._labelled(self.r_fitted, self.output_names)

    @property
    def residuals(self) -> Any:
        """R's residuals."""
        return self._labelled(self.r_residuals, self.output_names)

    @cached_property
    def deviance(self) -> float:
        """R's residual deviance, for multinom."""
        return _refuse() if self.r_deviance is None else self.r_deviance

    @property
    def edf(self) -> float:
        """R's number of coefficients, for multinom."""
        return _refuse() if self.r_edf is None else self.r_edf

    @property
    def aic(self) -> float:
        """R's AIC, for multinom."""
        return self.deviance + 2 * self.edf

    def predict(
        self,
        newdata: Any = None,
        type: str | None = None,
        interval: str | None = None,
        level: float = 0.95,
    ) -> Any:
        """Predict as any fit does. As in R, `type` is "class" for multinom and else "raw"."""
        type = type or ("class" if self.recipe.multinom else "raw")
        if interval is not None or (newdata is None and type == "link"):
            _refuse()
        if newdata is not None or type not in ("raw", "class", "probs"):
            return self.predictor.predict(newdata, type)
        if type == "raw":
            return self.fitted_values
        chances = self.probabilities(self.r_fitted)
        if type == "probs":
            return self._labelled(chances, self.lev)
        return labelled_classes(self.predictor.sample, self._rows, chances.argmax(1), self.binary)

    def wts_covariance(self) -> NoReturn:
        """Refuse, for want of the rows."""
        _refuse()

    def refit(self, weights: Floats, seed: int) -> NoReturn:
        """Refuse, for want of the rows."""
        _refuse()

    def vcov(self) -> NoReturn:
        """Refuse, for want of the rows."""
        _refuse()

    hessian = confint = vcov
    standard_errors = property(vcov)

    def coef(self) -> Any:
        """Return the labelled weights or, for multinom, the coefficients, as R lays them out."""
        if not self.recipe.multinom:
            return pd.Series(self.wts, self.network.labels(), copy=True)
        by_class, terms = self.network.layers[0].of(self.wts), ["(Intercept)", *self.coefnames]
        table = pd.DataFrame(by_class, self.output_names, terms, copy=True)
        table = table.iloc[int(len(table) > 1) :, int(not self.design.intercept) :]
        return table.iloc[0] if len(table) == 1 else table

    def summary(self) -> Summary:
        """Describe the weights, and how R's search ended."""
        parts = self._parts() if self.recipe.multinom else nnet_text.weight_parts(cast(Any, self))
        ending = "stopped at maxit" if self.convergence else "converged"
        origin = f"Fitted in R to {counted(self.nobs, 'row')}"
        return Summary([*parts, f"{origin}; value {r_number(self.value)}, {ending}"])

    def _parts(self) -> list[Part]:
        if not self.recipe.multinom:
            return [nnet_text.printed(cast(Any, self))]
        return [
            f"Call:\nmultinom(formula = {self.design.formula})\n\nCoefficients:",
            pd.DataFrame(self.coef()),
            f"Residual Deviance: {r_number(self.deviance)} \nAIC: {r_number(self.aic)} ",
        ]

    @property
    def _rows(self) -> Inputs:
        index = None if self.design.formula is None else self.row_names
        return Inputs(np.empty((self.nobs, 0)), None, np.ones(self.nobs, bool), index)

    def _labelled(self, values: Floats, names: Any) -> Any:
        return labelled(self.predictor.sample, self._rows, values.copy(), names)
