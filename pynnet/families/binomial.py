"""Logistic outputs: two classes, or proportions."""

import math
from typing import Any

import numpy as np
lazy from scipy.special import betaincinv
lazy from scipy.stats import betabinom, binom

from pynnet.arrays import Floats, moments
from pynnet.errors import PynnetError
from pynnet.families.family import (
    LEAST_PROBABILITY,
    Distribution,
    Family,
    Start,
    diagonal,
    is_whole,
    mean_offset,
    surprise,
)
from pynnet.families.gaussian import GAUSSIAN
from pynnet.jit import inline, inner
from pynnet.simd.elementary import log, logistic, softplus
from pynnet.simd.lanes import WIDTH, Lanes, filled, if_less, load, store, total

_MANY = 100  # successes
_TINY = 1e-80


class _Logistic(Family):
    probability = in_r = True

    def check(self, y: Floats, name: str) -> None:
        if y.min() < 0 or y.max() > 1:
            raise PynnetError(
                f"{name} runs from {y.min():g} to {y.max():g}, but logistic outputs stay within "
                f"[0, 1]. Use linout=True for a quantity, factor({name}) for classes, or "
                'cbind(successes, failures) with family="binomial" for counts.'
            )

    def has_dispersion(self, targets: Floats) -> bool:
        return not ((targets == 0) | (targets == 1)).all()

    def mean(self, link: Floats) -> Floats:
        with np.errstate(invalid="ignore"):  # incomplete rows are NaN
            return np.exp(-np.logaddexp(0, -link))

    def link(self, mean: Floats) -> Floats:
        return surprise(1 - mean, 1e-300) - surprise(mean, 1e-300)

    def moved(self, moves: Floats, mean: Floats) -> Floats:
        return moves * (mean * (1 - mean))

    def start(self, t: Floats, offsets: Floats | None, weights: Floats) -> Start:
        mean, spread = moments(t, weights)
        p = np.clip(mean, 1e-6, 1 - 1e-6)  # inside the range where the logistic is not clipped
        slope = p * (1 - p)
        reach = np.where(spread > 0, np.minimum(spread / slope, 1.0), 1.0)
        loss = spread**2 if self.least_squares else spread**2 / (2 * np.sqrt(slope))
        return Start(np.log(p / (1 - p)) - mean_offset(offsets, weights), reach, float(loss.sum()))


class Binomial(_Logistic):
    """Logistic outputs and log loss: R's ``entropy``."""

    name = "binomial"
    score_names = ("log_loss", "accuracy")

    def loss(self, mean: Floats, targets: Floats, floor: float = LEAST_PROBABILITY) -> Floats:
        each = targets * surprise(mean, floor) + (1 - targets) * surprise(1 - mean, floor)
        return each.sum(axis=-1)

    def deviance(self, mean: Floats, targets: Floats, floor: float = LEAST_PROBABILITY) -> Floats:
        return 2 * (self.loss(mean, targets, floor) - self.loss(targets, targets, floor))

    def loss_at(self, link: Floats, targets: Floats) -> Floats:
        # Beyond a link of 37 the mean rounds to 1, and no longer shows how wrong it is.
        return (np.logaddexp(0, -abs(link)) + link * ((link > 0) - targets)).sum(axis=-1)

    def deviance_at(self, link: Floats, targets: Floats) -> Floats:
        return 2 * (self.loss_at(link, targets) - self.loss(targets, targets))

    def scores(self, mean: Floats, targets: Floats) -> tuple[Floats, Floats]:
        right = np.where(mean > 0.5, targets, 1 - targets)
        return self.loss(mean, targets) / targets.shape[-1], right.mean(axis=-1)

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        return y - t, diagonal(y * (1 - y))

    def split(self, y: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
        if y.shape[1] > 1:
            return None
        return weights[:, None] * np.hstack([1 - y, y]), np.array([[0.0], [1.0]])

    def has_percentiles(self, trials: bool) -> bool:
        return trials

    def takes_precisions(self, targets: Floats, weights: Floats) -> bool:
        trials = is_whole(weights) and is_whole(targets * weights[:, None])
        return trials and self.has_dispersion(targets)

    def distribution(self, mean: Floats, variance: Floats, precisions: Floats) -> Distribution:
        """Return the binomial or, for a larger variance, the beta-binomial."""
        trials, p = np.maximum(precisions.round(), 1), mean.clip(1e-15, 1 - 1e-15)
        correlation = (variance * trials / (p * (1 - p)) - 1) / np.maximum(trials - 1, 1)
        if not (correlation * trials > 1e-9).any():
            return Distribution(binom(trials, p), trials)
        size = 1 / correlation.clip(1e-7, 1 - 1e-9) - 1
        return Distribution(betabinom(trials, p * size, (1 - p) * size), trials)

    def quantile(self, mean: Floats, variance: Floats, precisions: Floats, share: Floats) -> Floats:
        """Add up the probabilities of the rarer outcome, for all rows at once.

        SciPy's beta-binomial takes a millisecond for each. Large counts follow a beta closely.
        """
        flipped, trials = mean > 0.5, np.maximum(precisions.round(), 1)
        p, share = np.where(flipped, 1 - mean, mean), np.where(flipped, 1 - share, share)
        counts, size = self.distribution(p, variance, precisions), p * (1 - p) / variance - 1
        large = np.maximum(p, variance / p) * trials > _MANY
        found, total = np.zeros(share.shape), np.where(large, 1.0, 0.0)
        for k in range(int(np.nanmax(trials))):
            total = total + counts.frozen.pmf(k)
            if not (short := (total < share) & (k < trials)).any():
                break
            found += short
        size = size.clip(1e-9)
        found = np.where(
            large, np.round(trials * betaincinv(p * size, (1 - p) * size, share)), found
        )
        return np.where(flipped, trials - found, found) / trials + 0 * mean  # which keeps NaN


class LogisticSquares(_Logistic):
    """Logistic outputs and squared error: what R's ``nnet`` fits unless it is told otherwise."""

    name = "gaussian with a logit link"
    least_squares = free_dispersion = True
    score_names, wording = GAUSSIAN.score_names, GAUSSIAN.wording

    @property
    def baseline(self) -> Family:
        return GAUSSIAN

    def has_percentiles(self, trials: bool) -> bool:
        return False

    def loss(self, mean: Floats, targets: Floats, floor: float = 0.0) -> Floats:
        return GAUSSIAN.loss(mean, targets)

    def scores(self, mean: Floats, targets: Floats) -> tuple[Floats, Floats]:
        return GAUSSIAN.scores(mean, targets)

    def distribution(self, mean: Floats, variance: Floats, precisions: Floats) -> Distribution:
        return GAUSSIAN.distribution(mean, variance, precisions)

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        slope, bend = y * (1 - y), 0.0 if expected else (y - t) * (1 - 2 * y)
        return 2 * (y - t) * slope, diagonal(2 * slope * (slope + bend))


BINOMIAL, LOGISTIC_SQUARES = Binomial(), LogisticSquares()


@inner
def logistic_loss(layout: Any, workspace: Floats, width: int, wts: Floats) -> float:
    """Return the weighted loss of the rows on the workspace, and leave their outputs and deltas.

    With target t and output y it is (y - t)², or t log(t / y) + (1 - t) log((1 - t) / (1 - y)).
    As in R, 1e-80 is added to those denominators. That leaves a far outlier with a slope but no
    change in loss, so an `exact` network does without it.
    """
    if layout.exact and not layout.least_squares:
        return _exact_entropy(layout, workspace, width)
    loss = filled(0.0)
    for k in range(layout.n_outputs):
        unit = layout.outputs + k
        for r in range(0, width, WIDTH):
            y, t = logistic(load(workspace, unit, r)), load(workspace, layout.targets + k, r)
            weight = load(workspace, layout.case_weight, r)
            delta = weight * (y - t)
            if layout.least_squares:
                loss += delta * (y - t)
                delta *= 2.0 * y * (1.0 - y)
            else:
                loss += weight * _entropy(y, t)
            store(workspace, unit, r, y)
            store(workspace, layout.deltas + unit, r, delta)
    return total(loss)


@inline
def _entropy(y: Lanes, t: Lanes) -> Lanes:
    rest = 1.0 - t
    if total(t * rest) == 0.0:  # targets of 0 and 1 need only one logarithm
        return 0.0 - log(if_less(t, 0.5, 1.0 - y, y) + _TINY)
    hit = t * log(if_less(0.0, t, t / (y + _TINY), 1.0))
    return hit + rest * log(if_less(0.0, rest, rest / (1.0 - y + _TINY), 1.0))


@inner
def _exact_entropy(layout: Any, workspace: Floats, width: int) -> float:
    loss = filled(0.0)
    for k in range(layout.n_outputs):
        unit = layout.outputs + k
        for r in range(0, width, WIDTH):
            z, t = load(workspace, unit, r), load(workspace, layout.targets + k, r)
            (cost, y), weight = softplus(z), load(workspace, layout.case_weight, r)
            loss += weight * (cost - t * z + (_entropy(filled(0.5), t) - math.log(2)))
            store(workspace, unit, r, y)
            store(workspace, layout.deltas + unit, r, weight * (y - t))
    return total(loss)
