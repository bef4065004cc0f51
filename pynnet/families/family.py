"""What every kind of response supplies.

A *link* is an output unit's input, and a *mean* is its output. Arrays are rows by outputs, or
stacks of those, except where a method says that they are in the kernels' order.
"""

from typing import ClassVar, NamedTuple

import numpy as np

from pynnet.arrays import Floats

LEAST_PROBABILITY = 1e-15
"""The floor under a probability in a log loss: one certain mistake costs 34.5, not infinity."""


class Start(NamedTuple):
    """Roughly, the model without predictors. It sets the scale of a search."""

    links: Floats
    reach: Floats  # a natural range for each link
    loss: float  # for each unit of case weight


class Family:
    """A kind of response. It prints as its name, and is equal to it."""

    name: ClassVar[str]
    code: ClassVar[int]  # of its compiled loss
    least_squares: ClassVar[bool] = False  # and so its variance is free
    identity: ClassVar[bool] = False  # the mean is the link, so the response may be rescaled
    probability: ClassVar[bool] = False  # the mean lies within [0, 1]
    joint: ClassVar[bool] = False  # the means are the probabilities of one set of classes
    censored: ClassVar[bool] = False  # targets mark the possible classes, not the observed one
    score_names: ClassVar[tuple[str, str]]  # the main loss first

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Family | str) and self.name == str(other)

    def __hash__(self) -> int:
        return hash(self.name)

    def check(self, y: Floats, name: str) -> None:
        """Refuse a numeric response that cannot be this family's."""

    def mean(self, link: Floats) -> Floats:
        """Apply the output units' function."""
        raise NotImplementedError

    def link(self, mean: Floats) -> Floats:
        """Undo `mean`, keeping the result finite."""
        raise NotImplementedError

    def moved(self, moves: Floats, mean: Floats) -> Floats:
        """Carry a stack of small moves of the links through to the means."""
        raise NotImplementedError

    def clip(self, means: Floats) -> Floats:
        """Bring limits within the range that a mean can take."""
        return means.clip(0, 1) if self.probability else means

    def loss(self, mean: Floats, targets: Floats, floor: float = LEAST_PROBABILITY) -> Floats:
        """Return each row's squared error or log loss."""
        raise NotImplementedError

    def deviance(self, mean: Floats, targets: Floats, floor: float = LEAST_PROBABILITY) -> Floats:
        """Return each row's deviance."""
        return (1 if self.least_squares else 2) * self.loss(mean, targets, floor)

    def scores(self, mean: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Return each row's part in each of `score_names`."""
        raise NotImplementedError

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        """Differentiate each row's loss by the links, once and twice, in the kernels' order.

        The means `y` and targets `t` are outputs by rows; so is the first result, and the second
        is outputs by outputs by rows. With `expected`, terms that average to zero are left out.
        """
        raise NotImplementedError

    def start(self, t: Floats, offsets: Floats | None, weights: Floats) -> Start:
        """Guess the model without predictors, from targets and offsets in the kernels' order."""
        raise NotImplementedError

    def null(self, targets: Floats, offsets: Floats | None, weights: Floats) -> Floats | None:
        """Return the means of the model without predictors; None if that needs a search."""
        if offsets is not None:
            return None
        totals = np.einsum("i,ik->k", weights, targets)[None]
        return totals / (totals.sum() if self.joint else weights.sum())

    def cases(self, targets: Floats) -> Floats:
        """Return how many cases each row holds, before its weight."""
        return np.ones(len(targets))

    def split(self, y: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
        """If rows count cases, return those counts, rows by classes, and each class's response."""
        return None


def diagonal(curvatures: Floats) -> Floats:
    """Return the second derivatives of outputs that do not bear on each other's loss."""
    return np.eye(len(curvatures))[:, :, None] * curvatures


def mean_offset(offsets: Floats | None, weights: Floats) -> Floats | float:
    """Return each output's mean offset, from the kernels' order."""
    return 0.0 if offsets is None else np.einsum("ji,i->j", offsets, weights) / weights.sum()


def surprise(probabilities: Floats, floor: float) -> Floats:
    """Return minus the logarithm."""
    return -np.log(np.maximum(probabilities, floor))
