"""How well predictions match a response: the one definition of each score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pynnet.arrays import Floats
from pynnet.families.family import Family
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import MULTINOMIAL

LABELS = {"rmse": "RMSE", "mae": "MAE", "log_loss": "log loss", "accuracy": "accuracy"}
LABELS |= {"deviance": "deviance"}


@dataclass(frozen=True)
class Scorer:
    """Scores by one family. A *tally* is the cases, then the sum behind each score."""

    family: Family

    @classmethod
    def of(cls, family: Family, classes: bool) -> Scorer:
        """Return the scorer for a fit by this family. Classes have a log loss, however fitted."""
        return cls(MULTINOMIAL if classes else GAUSSIAN if family.least_squares else family)

    @property
    def names(self) -> tuple[str, str]:
        """The scores, the main loss first."""
        return self.family.score_names

    def tally(self, predicted: Floats, y: Any, weights: Floats) -> Floats:
        """Sum over rows. `predicted` may be a stack."""
        rows = np.broadcast_arrays(*self.by_row(predicted, y))
        return np.stack([(values * weights).sum(axis=-1) for values in rows], axis=-1)

    def by_row(self, predicted: Floats, y: Any) -> tuple[Floats, Floats, Floats]:
        """Return each row's number of cases, and its part in each score."""
        targets = targets_of(y, predicted.shape[-1])
        if self.family.joint:
            predicted, targets = both_classes(predicted), both_classes(targets)
        return self.family.cases(targets), *self.family.scores(predicted, targets)

    def scores(self, tallies: Floats) -> Floats:
        """Turn tallies, along the last axis, into the two scores; NaN where there is no case."""
        with np.errstate(invalid="ignore"):
            means = tallies[..., 1:] / tallies[..., :1]
        if self.names[0] == "rmse":
            means[..., 0] = np.sqrt(means[..., 0])
        return means

    def deviations(self, tallies: Floats) -> Floats:
        """Return how far each fold, along the first axis, pulls the pooled scores.

        For a mean over equal folds, that is the fold's score less the pooled one. Unequal folds
        and the root in RMSE are linearised, so that the spread suits the pooled figure.
        """
        cases, sums = tallies[..., :1], tallies[..., 1:]
        means = sums.sum(axis=0) / cases.sum(axis=0)
        gaps = (sums - means * cases) / cases.mean(axis=0)
        if self.names[0] == "rmse":
            gaps[..., 0] /= 2 * np.sqrt(means[..., 0]) + 1e-300
        return gaps


@dataclass(frozen=True)
class DensityScorer(Scorer):
    """Scores fits of different families. Their predictions are the mean and its log density."""

    @property
    def names(self) -> tuple[str, str]:
        """The scores, the main loss first."""
        return "log_loss", "mae"

    def by_row(self, predicted: Floats, y: Any) -> tuple[Floats, Floats, Floats]:
        """Return each row's number of cases, and its part in each score."""
        return np.ones(len(y)), -predicted[..., -1], np.abs(predicted[..., 0] - y[:, 0])


def targets_of(y: np.ndarray, outputs: int) -> Floats:
    """Return a response, which may be class codes, as rows by outputs."""
    if y.ndim == 2:
        return y
    classes = np.arange(outputs) if outputs > 1 else np.array([1])
    return (classes[:, None] == y).astype(np.float64).T


def both_classes(values: Floats) -> Floats:
    """Put the first class's share before a lone column of the second's."""
    return np.concatenate([1 - values, values], axis=-1) if values.shape[-1] == 1 else values


def class_probabilities(outputs: Floats, family: Family) -> Floats:
    """Turn a classifier's outputs into a probability for every class."""
    if outputs.shape[-1] == 1 or family.joint:
        return both_classes(outputs)
    floored = outputs + 1e-300  # independent logistic units may all be zero
    return floored / floored.sum(axis=-1, keepdims=True)


def loss_name(family: Family) -> str:
    """Name the mean loss by which a family's predictions are scored."""
    return "mean squared error" if family.least_squares else LABELS[family.score_names[0]]
