"""Softmax outputs: one of several classes, counts of them, or a set of possible ones."""

import numpy as np

from pynnet.arrays import Floats, moments
from pynnet.errors import PynnetError
from pynnet.families.family import LEAST_PROBABILITY, Family, Start, mean_offset, surprise


class Multinomial(Family):
    """Minus the log-likelihood of the classes' counts."""

    name, code = "multinomial", 3
    probability = joint = True
    score_names = ("log_loss", "accuracy")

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

    name, code = "censored multinomial", 4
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
