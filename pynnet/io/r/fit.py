"""A fit that was made in R. It has weights and a design, but R keeps no predictors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from pynnet.arguments import flag, number
from pynnet.arrays import Floats
from pynnet.data.inputs import Inputs
from pynnet.data.labels import labelled, labelled_classes
from pynnet.display import Part, Summary, counted, r_number
from pynnet.models.fit import Model
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet import summary


@dataclass(frozen=True, eq=False, kw_only=True)
class RModel(Model):
    """What R records of its call."""

    function = "from_r"
    multinom: bool
    decay: float | Floats

    def __post_init__(self) -> None:
        flag("multinom", self.multinom)
        number("decay", np.min(self.decay))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RFit(NetworkFit):
    """What `from_r` returns: it predicts, prints and travels, but has no rows to refit.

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

    def __post_init__(self) -> None:
        shape = len(self.row_names), self.network.outputs
        if self.r_fitted.shape != shape or self.r_residuals.shape != shape:
            raise ValueError("its parts disagree about the fitted values")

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
        return self._refuse() if self.r_deviance is None else self.r_deviance

    @property
    def edf(self) -> float:
        """R's number of coefficients, for multinom."""
        return self._refuse() if self.r_edf is None else self.r_edf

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
        type = self._type(type or ("class" if self.recipe.multinom else "raw"))
        if newdata is not None or interval is not None or type == "link":
            return super().predict(newdata, type, interval, level)
        if type == "raw":
            return self.fitted_values
        chances = self.predictor.probabilities(self.r_fitted)
        if type == "probs":
            return self._labelled(chances, self.lev)
        return labelled_classes(None, self._rows, chances.argmax(1), self.predictor.response)

    def vcov(self) -> NoReturn:
        """Refuse, for want of the rows."""
        self._refuse()

    hessian = confint = _delta = vcov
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
        parts = self._parts() if self.recipe.multinom else summary.weight_parts(self, self.decay)
        ending = "stopped at maxit" if self.convergence else "converged"
        origin = f"Fitted in R to {counted(self.nobs, 'row')}"
        return Summary([*parts, f"{origin}; value {r_number(self.value)}, {ending}"])

    def _parts(self) -> list[Part]:
        if not self.recipe.multinom:
            return [summary.printed(self, self.decay)]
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
        return labelled(None, self._rows, values.copy(), names)
