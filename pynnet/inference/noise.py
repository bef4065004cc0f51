"""How responses scatter about their means, and so the limits for a new one."""

from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtr

from pynnet.arrays import Floats
from pynnet.data.cases import Cases
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Family
from pynnet.inference.uncertainty import t_quantile
from pynnet.predictors.predictor import Predictor

_ANGLES = np.linspace(0, np.pi / 2, 9)[:, None, None, None]  # they miss at most 0.5% of a reach


class Noise(NamedTuple):
    """How responses scatter. With V the family's variance and w a row's precision, it is

        variance = dispersion V / w + growth V².

    Each response has its own `dispersion`, which rests on `df` degrees of freedom.
    """  # noqa: D400

    family: Family
    dispersion: Floats
    df: float
    growth: float = 0.0

    @classmethod
    def of(cls, family: Family, fitted: Floats, targets: Floats, cases: Cases, df: float) -> Noise:
        """Estimate it by Pearson's statistic."""
        squares = family.pearson(fitted, targets)
        mean = np.einsum("i,ik->k", cases.weights, squares) / cases.weights.sum()
        unit = cases.unit if cases.weights_type == "precision" else 1.0
        return cls(family, mean * unit * cases.n / df, df)

    def variance(self, mean: Floats, precisions: Floats) -> Floats:
        """Return the variance of responses. Counts never have less than their family's."""
        family, dispersion = self.family, self.dispersion
        if not family.free_dispersion:  # theta has already allowed for any overdispersion
            dispersion = dispersion.clip(1, 1 if family.extras.size else None)
        unit = family.variance(mean)
        return unit * (dispersion / precisions + self.growth * unit)

    def widened(self, limits: Floats, level: float, precisions: Floats) -> Floats:
        """Turn the estimate and limits of each row's mean into those of a new response.

        A limit lies z standard errors out. Of these, z sin(a) go to moving the link and z cos(a)
        to the response's quantile there, at the angle a that reaches farthest. That is exact for a
        normal response, and otherwise the first-order reliability method (Hasofer and Lind 1974).
        """
        family, precisions = self.family, precisions[:, None]
        z = t_quantile(level, self.df if family.free_dispersion else np.inf)
        mean, ends, sides = limits[0], limits[1:], np.array([-1.0, 1.0])[:, None, None]
        with np.errstate(all="ignore"):  # incomplete rows are NaN, and far ones infinite
            if family.least_squares:
                scatter = z * np.sqrt(self.variance(mean, precisions))
                ends = mean + sides * np.hypot(ends - mean, scatter)
            else:
                link = family.link(mean)
                moved = family.mean(link + np.sin(_ANGLES) * (family.link(ends) - link))
                shares = ndtr(sides * z * np.cos(_ANGLES))
                each = family.quantile(moved, self.variance(moved, precisions), precisions, shares)
                ends = sides * (sides * each).max(axis=0)
        return family.clip(np.stack([mean, *ends]))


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
