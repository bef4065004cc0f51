"""Limits for a new response, which add its own scatter to the uncertainty of its mean."""

from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.cases import Cases
from pynnet.errors import PynnetError
from pynnet.families.family import Family
from pynnet.inference.uncertainty import t_quantile
from pynnet.predictors.predictor import Predictor


class Noise(NamedTuple):
    """Each response's residual variance, and its degrees of freedom."""

    variance: Floats
    df: float

    @classmethod
    def of(cls, residuals: Floats, cases: Cases, df: float) -> "Noise":
        """Estimate it from the residuals of the fitted rows."""
        squares = np.einsum("i,ik->k", cases.weights, residuals**2) / cases.weights.sum()
        unit = cases.unit if cases.weights_type == "precision" else 1.0
        return cls(squares * unit * cases.n / df, df)

    def widened(self, family: Family, limits: Floats, level: float, precisions: Floats) -> Floats:
        """Turn the estimate and limits of each row's mean into those of a new response."""
        reach = t_quantile(level, self.df) * np.sqrt(self.variance / precisions[:, None])
        below, above = np.hypot(limits[1:] - limits[0], reach)
        return family.clip(np.stack([limits[0], limits[0] - below, limits[0] + above]))


def check_predictable(predictor: Predictor, targets: Floats, type: str) -> None:
    """Refuse a prediction interval for classes, or on the link's scale."""
    family = predictor.family
    if family.probability and (not family.least_squares or np.isin(targets, (0, 1)).all()):
        raise PynnetError(
            f"{predictor.response.name} is fitted as classes, so has no prediction interval. "
            'interval="confidence" gives an interval for its probability.'
        )
    if type == "link" and not family.identity:
        raise PynnetError('A prediction interval is for the response. Leave out type="link".')
