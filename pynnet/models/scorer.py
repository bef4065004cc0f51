"""How well predictions match a response: the one definition of each score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.models.fit import Fit
from pynnet.models.outputs import SQUARED_OUTPUTS, both_classes, is_binary, targets_of
from pynnet.network.shape import Output

LEAST_PROBABILITY = 1e-15
"""The floor under a probability in a log loss: one certain mistake costs 34.5, not infinity."""

LABELS = {"rmse": "RMSE", "mae": "MAE", "log_loss": "log loss", "accuracy": "accuracy"}


@dataclass(frozen=True)
class Scorer:
    """Scores one kind of response. A *tally* is the cases, then the sum behind each score."""

    kind: Output

    @classmethod
    def of(cls, sample: Sample, output: Output) -> "Scorer":
        """Return the scorer for a sample that is fitted with this output."""
        return cls._of(sample.design.response.levels or is_binary(sample, output), output)

    @classmethod
    def for_fit(cls, fit: Fit) -> "Scorer":
        """Return a fit's scorer, without reading its rows."""
        return cls._of(fit.design.response.levels or fit.binary, fit.output)

    @classmethod
    def _of(cls, classes: Any, output: Output) -> "Scorer":
        if classes:
            return cls(Output.SOFTMAX)
        return cls(Output.LINEAR if output in SQUARED_OUTPUTS else output)

    @property
    def names(self) -> tuple[str, str]:
        """The scores, the main loss first."""
        return ("rmse", "mae") if self.kind == Output.LINEAR else ("log_loss", "accuracy")

    def tally(self, predicted: Floats, y: Any, weights: Floats) -> Floats:
        """Sum over rows. `predicted`, which may be a stack, is as from `predictions`."""
        rows = np.broadcast_arrays(*self.by_row(predicted, y))
        return np.stack([(values * weights).sum(axis=-1) for values in rows], axis=-1)

    def by_row(self, predicted: Floats, y: Any) -> tuple[Floats, Floats, Floats]:
        """Return each row's number of cases, and its part in each score."""
        targets = targets_of(y, predicted.shape[-1])
        if self.kind != Output.SOFTMAX:
            return np.ones(len(y)), *self._losses(predicted, targets)
        predicted, targets = both_classes(predicted), both_classes(targets)
        return targets.sum(axis=1), *self._losses(predicted, targets)

    def _losses(self, predicted: Floats, targets: Floats) -> tuple[Floats, Floats]:
        if self.kind == Output.LINEAR:
            gaps = np.abs(predicted - targets)
            return np.square(gaps).mean(axis=-1), gaps.mean(axis=-1)
        if self.kind == Output.ENTROPY:
            loss = targets * _surprise(predicted) + (1 - targets) * _surprise(1 - predicted)
            return loss.mean(axis=-1), np.where(predicted > 0.5, targets, 1 - targets).mean(axis=-1)
        right = targets[np.arange(len(targets)), predicted.argmax(axis=-1)]
        if self.kind == Output.CENSORED:
            return _surprise((targets * predicted).sum(axis=-1)), right
        return (targets * _surprise(predicted)).sum(axis=-1), right

    def scores(self, tallies: Floats) -> Floats:
        """Turn tallies, along the last axis, into the two scores; NaN where there is no case."""
        with np.errstate(invalid="ignore"):
            means = tallies[..., 1:] / tallies[..., :1]
        if self.kind == Output.LINEAR:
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
        if self.kind == Output.LINEAR:
            gaps[..., 0] /= 2 * np.sqrt(means[..., 0]) + 1e-300
        return gaps


def _surprise(probabilities: Floats) -> Floats:
    return -np.log(np.maximum(probabilities, LEAST_PROBABILITY))


def predictions(fit: Fit, inputs: Inputs) -> Floats:
    """Return what is scored: a column per response or class, with NaN for incomplete rows."""
    outputs = fit.outputs(inputs)
    values = outputs if fit.design.response.levels is None else fit.probabilities(outputs)
    return values if inputs.complete.all() else np.where(inputs.complete[:, None], values, np.nan)
