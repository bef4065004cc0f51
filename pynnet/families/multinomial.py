"""Softmax outputs: one of several classes, counts of them, or a set of possible ones."""

import math
from typing import Any

import numpy as np

from pynnet.arrays import Floats, moments
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import LEAST_PROBABILITY, Family, Start, mean_offset, surprise
from pynnet.jit import inner
from pynnet.simd.elementary import UNDERFLOW, exp, log
from pynnet.simd.lanes import WIDTH, filled, if_less, load, store, total

_UNDERFLOW_COST = 1000.0


class Multinomial(Family):
    """Minus the log-likelihood of the classes' counts."""

    name = "multinomial"
    probability = joint = softmax = in_r = True
    score_names = ("log_loss", "accuracy")

    @property
    def scale(self) -> Family:
        return BINOMIAL

    def link_offsets(self, offset: Floats, links: int) -> Floats:
        # One offset for all classes would cancel. Of two, it is the second's log odds.
        return offset * [0.0, 1.0] if links == 2 else offset

    def has_percentiles(self, trials: bool) -> bool:
        return False

    def count_free_links(self, means: int) -> int:
        return means - 1

    def identified(self, links: Floats) -> Floats:
        return links - links.mean(axis=-1, keepdims=True)

    def check(self, y: Floats, name: str) -> None:
        if y.shape[1] < 2:
            raise PynnetError(
                f"Softmax outputs need a column for each class, but {name} has one. "
                f"If it holds classes, write factor({name})."
            )
        if y.min() < 0:
            raise PynnetError(f"{name} must hold counts of classes, but has {y.min():g}.")

    def mean(self, link: Floats) -> Floats:
        powers = np.exp(link - link.max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)

    def link(self, mean: Floats) -> Floats:
        return -surprise(mean, 1e-300)

    def moved(self, moves: Floats, mean: Floats) -> Floats:
        return mean * (moves - (moves * mean).sum(axis=-1, keepdims=True))

    def loss(self, mean: Floats, targets: Floats, floor: float = LEAST_PROBABILITY) -> Floats:
        return (targets * surprise(mean, floor)).sum(axis=-1)

    def scores(self, mean: Floats, targets: Floats) -> tuple[Floats, Floats]:
        return self.loss(mean, targets), targets[np.arange(len(targets)), mean.argmax(axis=-1)]

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        return t.sum(axis=0) * y - t, t.sum(axis=0) * _covariance(y)

    def start(self, t: Floats, offsets: Floats | None, weights: Floats) -> Start:
        mean = moments(t, weights)[0]
        logs = np.log(np.maximum(mean / mean.sum(), 1e-6))
        links = logs - logs.mean() - mean_offset(offsets, weights)
        return Start(links, np.ones_like(mean), float(-np.sum(mean * logs)))

    def cases(self, targets: Floats) -> Floats:
        return targets.sum(axis=1)

    def split(self, y: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
        counts = weights[:, None] * y
        return (counts, np.eye(y.shape[1])) if np.allclose(counts, counts.round()) else None


class Censored(Multinomial):
    """Minus the log of the probability of the classes that a row may be in."""

    name = "censored multinomial"
    censored = True

    def check(self, y: Floats, name: str) -> None:
        super().check(y, name)
        if not (np.isin(y, (0, 1)).all() and y.any(axis=1).all()):
            raise PynnetError(
                f"With censored=True, {name} must mark each row's possible classes, at least "
                "one, with 1 and the others with 0."
            )

    def loss(self, mean: Floats, targets: Floats, floor: float = LEAST_PROBABILITY) -> Floats:
        return surprise((targets * mean).sum(axis=-1), floor)

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        given = t * y / np.maximum((t * y).sum(axis=0), 1e-300)
        if expected:
            return y - given, (y - given)[None] * (y - given)[:, None]
        return y - given, _covariance(y) - _covariance(given)

    def null(self, targets: Floats, offsets: Floats | None, weights: Floats) -> Floats | None:
        return None

    def cases(self, targets: Floats) -> Floats:
        return np.ones(len(targets))

    def split(self, y: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
        return None


def _covariance(p: Floats) -> Floats:
    return (np.eye(len(p))[:, :, None] - p[None]) * p[:, None]


MULTINOMIAL, CENSORED = Multinomial(), Censored()


@inner
def softmax_loss(layout: Any, workspace: Floats, width: int, wts: Floats) -> float:
    """Return the weighted loss of the rows on the workspace, and leave their outputs and deltas.

    It is -Σ t log y or, if censored, -log Σ t y. As in R, a probability that underflows to zero
    costs 1000, unless the network is `exact`.
    """
    loss, lost = filled(0.0), -math.inf if layout.exact else UNDERFLOW
    first, targets, deltas = layout.outputs, layout.targets, layout.deltas + layout.outputs
    for r in range(0, width, WIDTH):
        top = load(workspace, first, r)
        for k in range(1, layout.n_outputs):
            z = load(workspace, first + k, r)
            top = if_less(top, z, z, top)

        # -log y = log(denominator) - z, so a row needs a single logarithm.
        denominator = count = live_count = cost = possible = filled(0.0)
        for k in range(layout.n_outputs):
            z, t = load(workspace, first + k, r) - top, load(workspace, targets + k, r)
            share = if_less(z, UNDERFLOW, 0.0, exp(z))
            store(workspace, first + k, r, share)
            denominator += share
            possible += t * share
            count += t
            live_count += if_less(z, lost, 0.0, t)
            cost += if_less(z, lost, if_less(0.0, t, _UNDERFLOW_COST, 0.0), 0.0 - t * z)

        weight, scale = load(workspace, layout.case_weight, r), 1.0 / denominator
        if layout.censored:
            cost = if_less(possible, 1e-300, _UNDERFLOW_COST, 0.0 - log(possible * scale))
            given_possible = if_less(possible, 1e-300, 0.0, 1.0 / possible)
        else:
            cost += live_count * log(denominator)
            given_possible = scale
        loss += weight * cost

        for k in range(layout.n_outputs):
            share, t = load(workspace, first + k, r), load(workspace, targets + k, r)
            y = share * scale
            store(workspace, first + k, r, y)
            delta = y - t * share * given_possible if layout.censored else count * y - t
            store(workspace, deltas + k, r, weight * delta)
    return total(loss)
