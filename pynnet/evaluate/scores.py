"""A fit's scores on new rows, or on its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.observed import scorable
from pynnet.display import Part, Result, counted
from pynnet.errors import PynnetError
from pynnet.models.fit import Fit, as_fit, observed_in


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Result):
    """What `score` returns. Each score is an item and an attribute: ``s["rmse"]``, ``s.rmse``.

    Attributes
    ----------
    values : dict
        ``rmse``, ``mae`` and ``r_squared``; ``log_loss`` and ``accuracy``; or, for counts and
        amounts, the mean ``deviance`` and ``mae``.
    """

    values: dict[str, float]
    name: str
    heading: str

    @property
    def table(self) -> pd.DataFrame:
        """The scores as one row."""
        return pd.DataFrame(self.values, pd.Index([self.name], name="model"))

    def __getitem__(self, name: str) -> float:
        return self.values[name]

    def __getattr__(self, name: str) -> float:
        if name not in vars(self).get("values", ()):
            raise AttributeError(f"These scores have no {name!r}.")
        return self.values[name]

    def _parts(self) -> list[Part]:
        return [self.heading, self.table]


def score(fit: Fit, newdata: Any = None, y: Any = None, *, weights: Any = None) -> Scores:
    """Score a fit's predictions: RMSE, MAE and R²; log loss and accuracy; or deviance and MAE.

    Several responses are averaged. R² is against the mean of the rows scored. Log loss is the
    mean of minus the natural log of the observed class's probability, floored at 1e-15.

    Parameters
    ----------
    fit : Fit
    newdata : data frame, dict or array, optional
        Rows with their response. Those with a missing value or an unseen level are left out and
        counted. By default, the rows that were fitted.
    y : array-like, optional
        The response, where `newdata` holds only the inputs.
    weights : str or array-like, optional
        Case weights for `newdata`; by default the fit's weights column, if it is there.

    Returns
    -------
    Scores

    Examples
    --------
    >>> import pynnet as pn
    >>> ozone = pn.datasets.load("ozone")
    >>> fit = pn.nnet("O3 ~ temp", ozone[::2], size=1, decay=0.01, standardize=True, seed=1)
    >>> pn.score(fit, ozone[1::2]).rmse < 6
    True
    """
    fit = as_fit(fit)
    predicted, observed, case_weights, text = judged_rows(fit, newdata, y, weights)
    scorer = fit.predictor.scorer
    tally = scorer.tally(predicted, observed, case_weights)
    values = dict(zip(scorer.names, scorer.scores(tally).tolist(), strict=True))
    if scorer.family.least_squares:
        mean = np.average(observed, axis=0, weights=case_weights)
        total = scorer.tally(mean[None], observed, case_weights)[1]
        varies = np.ptp(observed[case_weights > 0], axis=0).any()
        values["r_squared"] = float(1 - tally[1] / total) if varies else np.nan
    return Scores(values, fit.name, f"Scores on {text}")


def judged_rows(fit: Fit, newdata: Any, y: Any, weights: Any) -> tuple[Floats, Any, Floats, str]:
    """Return the predictions, response, weights and description of new or fitted rows."""
    if newdata is not None:
        inputs, where = fit.design.inputs(newdata, strict=False), ""
        observed, case_weights = observed_in(fit, newdata, len(inputs), y, weights)
    elif y is None and weights is None:
        inputs, where = fit.sample.inputs, ", in sample"
        observed, case_weights = fit.sample.y, fit.sample.weights
    else:
        raise PynnetError("y and weights belong to newdata. Give that too.")
    kept = scorable(inputs.complete, case_weights)
    text = scored_text(kept, case_weights[kept]) + where
    predicted = fit.predictor.scored(inputs, fit.outputs_for(inputs, newdata, False))
    return predicted[kept], observed[kept], case_weights[kept], text


def scored_text(kept: Any, weights: Floats) -> str:
    """Say how many rows were scored and left out."""
    text = counted(int(kept.sum()), "row" if (weights == 1).all() else "weighted row")
    return (
        text
        if kept.all()
        else f"{text} ({(~kept).sum():,} left out for missing values or unseen levels)"
    )
