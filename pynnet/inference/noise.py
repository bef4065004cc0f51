"""How responses scatter about their means, and so the limits for a new one."""

from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.cases import Cases
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Family
from pynnet.inference.uncertainty import t_quantile
from pynnet.predictors.predictor import Predictor


class Noise(NamedTuple):
    """Each response's dispersion, which multiplies its family's variance, and the df behind it."""

    dispersion: Floats
    df: float

    @classmethod
    def of(cls, family: Family, fitted: Floats, targets: Floats, cases: Cases, df: float) -> Noise:
        """Estimate it by Pearson's statistic."""
        squares = family.pearson(fitted, targets)
        mean = np.einsum("i,ik->k", cases.weights, squares) / cases.weights.sum()
        unit = cases.unit if cases.weights_type == "precision" else 1.0
        return cls(mean * unit * cases.n / df, df)

    def widened(self, family: Family, limits: Floats, level: float, precisions: Floats) -> Floats:
        """Turn the estimate and limits of each row's mean into those of a new response."""
        mean, precisions, reach = limits[0], precisions[:, None], t_quantile(level, self.df)
        if family.least_squares:
            below, above = np.hypot(
                limits[1:] - mean, reach * np.sqrt(self.dispersion / precisions)
            )
            return family.clip(np.stack([mean, mean - below, mean + above]))
        # Far from the data the upper limit of a mean explodes, while the lower one stays telling.
        doubt = np.minimum(limits[2] - mean, 3 * (mean - limits[1])) + mean - limits[1]
        dispersion = self.dispersion
        if not family.free_dispersion:  # theta has already allowed for any overdispersion
            dispersion = dispersion.clip(1, 1 if family.extras.size else None)
        variance = dispersion * family.variance(mean) / precisions + (doubt / (2 * reach)) ** 2
        with np.errstate(all="ignore"):  # incomplete rows are NaN
            spread = family.distribution(mean, variance, precisions)
            return np.stack([mean, *(spread.quantile((1 + s * level) / 2) for s in (-1, 1))])


def check_predictable(predictor: Predictor, targets: Floats, cases: Cases, type: str) -> None:
    """Refuse a prediction interval for classes, or on the link's scale."""
    family = predictor.family
    trials = cases.weights_type == "precision" and family.takes_precisions(targets, cases.weights)
    if not family.is_scattered(targets) or (family == BINOMIAL and not trials):
        raise PynnetError(
            f"{predictor.response.name} is fitted as classes, so has no prediction interval. "
            'interval="confidence" gives an interval for its probability.'
        )
    if type == "link" and not family.identity:
        raise PynnetError('A prediction interval is for the response. Leave out type="link".')
