"""How responses scatter about their means, and so the limits for a new one."""

from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtr

from pynnet.arrays import Floats
from pynnet.data.cases import Cases
from pynnet.errors import PynnetError
from pynnet.families.family import Family
from pynnet.inference.covariance import t_quantile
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
    least: float = 0.0  # counts are taken to vary no less than their family says
    growth: float = 0.0

    @classmethod
    def of(
        cls, family: Family, fitted: Floats, targets: Floats, cases: Cases, spent: float
    ) -> Noise:
        """Estimate it by Pearson's statistic, for a fit that has `spent` degrees of freedom."""
        totals = np.einsum("i,ik->k", cases.weights, family.pearson(fitted, targets))
        df = max(cases.n - spent / len(totals), 1.0)
        counts = (
            _has_trials(family, targets, cases)
            if family.probability
            else not family.free_dispersion
        )
        return cls(family, totals / cases.mean_multiplier / df, df, float(counts))

    @classmethod
    def by_deviance(cls, family: Family, fitted: Floats, targets: Floats, cases: Cases) -> Noise:
        """Estimate it as R's ``logLik`` does: the mean deviance if it is free, and otherwise 1."""
        each = np.ones(1)
        if family.free_dispersion:  # each response has its own
            columns = zip(fitted.T[..., None], targets.T[..., None], strict=True)
            each = np.array([cases.weights @ family.deviance(*own) for own in columns]) / cases.n
        return cls(family, np.maximum(each, 1e-300), cases.n)

    @property
    def factor(self) -> Floats:
        """What multiplies a model-based covariance: the dispersion, or `least` if that is more."""
        return np.maximum(self.dispersion, self.least)

    def variance(self, mean: Floats, precisions: Floats) -> Floats:
        """Return the variance of responses. A family's own dispersion is already in its V."""
        unit, factor = (
            self.family.variance(mean),
            1.0 if self.family.own_dispersion else self.factor,
        )
        return unit * (factor / precisions + self.growth * unit)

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
                further = np.broadcast_to(mean, ends.shape)[..., len(self.dispersion) :]
                ends, link = np.concatenate([family.expected(ends), further], -1), family.link(mean)
                moved = family.mean(link + np.sin(_ANGLES) * (family.link(ends) - link))
                shares = ndtr(sides * z * np.cos(_ANGLES))
                each = family.quantile(moved, self.variance(moved, precisions), precisions, shares)
                ends = sides * (sides * each).max(axis=0)
        return family.clip(np.stack([family.expected(mean), *ends]))


def _has_trials(family: Family, targets: Floats, cases: Cases) -> bool:
    """Tell whether proportions are successes out of trials, which their weights give."""
    trials = cases.are_precisions and family.takes_precisions(targets, cases.weights)
    return trials and not family.free_dispersion


def check_predictable(predictor: Predictor, targets: Floats, cases: Cases, type: str) -> None:
    """Refuse a prediction interval for classes, or on the link's scale."""
    family = predictor.family
    if not family.has_dispersion(targets) or (
        family.of_classes and not _has_trials(family, targets, cases)
    ):
        raise PynnetError(
            f"{predictor.response.name} is fitted as classes, so has no prediction interval. "
            'interval="confidence" gives an interval for its probability.'
        )
    if type in family.further_means or (type == "link" and not family.identity):
        raise PynnetError(f'A prediction interval is for the response. Leave out type="{type}".')
