"""How rows count: what their weights mean, and which of them belong together."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.errors import PynnetError

WEIGHTS_TYPES = ("frequency", "sampling", "precision")
ASK_FOR_TYPE = (
    'Give weights_type: "frequency" if each weight counts repeated rows, "sampling" for survey '
    'weights, or "precision" for exposures, group sizes and other inverse variances, as in lm.'
)


@dataclass(frozen=True, eq=False)
class Cases:
    """Case weights with their meaning. If `weights_type` is None, whatever needs it asks."""

    weights: Floats
    weights_type: str | None = "frequency"
    groups: Ints | None = None

    def require_type(self, needing: str = "Errors, tests, folds and resamples") -> str:
        """Return `weights_type`, or ask for it."""
        if self.weights_type is None:
            raise PynnetError(f"{needing} depend on what the weights mean. {ASK_FOR_TYPE}")
        return self.weights_type

    @property
    def repeats_rows(self) -> bool:
        """Whether a weight of 3 stands for three separate cases."""
        return self.require_type() == "frequency"

    @property
    def are_counts(self) -> bool:
        """Whether the weights are known to count cases."""
        return self.weights_type == "frequency"

    @property
    def are_precisions(self) -> bool:
        """Whether a weight of 3 marks one case with a third of the variance."""
        return self.weights_type == "precision"

    def or_sampling(self) -> Cases:
        """Take weights of no stated type as sampling weights, where only an estimate is needed."""
        return replace(self, weights_type=self.weights_type or "sampling")

    @property
    def n(self) -> float:
        """The sample size."""
        return float(self.weights.sum() if self.repeats_rows else np.count_nonzero(self.weights))

    @property
    def mean_weight(self) -> float:
        """The mean weight of a case."""
        return float(self.weights.sum()) / self.n

    @property
    def mean_precision(self) -> float:
        """The mean of `precisions`, over the cases."""
        return self.mean_weight if self.are_precisions else 1.0

    @property
    def mean_multiplier(self) -> float:
        """The part of `mean_weight` that only rescales the loss, and adds no information."""
        return self.mean_weight / self.mean_precision

    @property
    def squared_weights(self) -> Floats:
        """What multiplies each row's variance in that of a weighted sum."""
        return self.weights if self.are_counts else self.weights**2

    def has_likelihood(self, takes_precisions: bool) -> bool:
        """Tell whether the weighted loss is a likelihood, for a family that `takes_precisions`."""
        return self.are_counts or (self.are_precisions and takes_precisions)

    def need_sandwich(self, takes_precisions: bool) -> bool:
        """Tell whether a model's own standard errors would be wrong for these cases."""
        self.require_type()
        return self.groups is not None or not self.has_likelihood(takes_precisions)

    @property
    def precisions(self) -> Floats:
        """What divides each row's variance."""
        return self.weights if self.are_precisions else np.ones(len(self.weights))

    @property
    def n_groups(self) -> int:
        """How many clusters have any weight. A single one is refused."""
        count = int(np.count_nonzero(np.bincount(np.asarray(self.groups), self.weights)))
        if count < 2:
            raise PynnetError(
                "All rows are in one group, so nothing shows how groups vary. Check groups."
            )
        return count

    @cached_property
    def multiplicities(self) -> Floats:
        """How many independent cases each thing that is resampled, a group or a row, stands for."""
        if self.groups is not None:
            _ = self.n_groups  # which refuses a single group
            return (np.bincount(self.groups, self.weights) > 0).astype(np.float64)
        return self.counts

    @property
    def counts(self) -> Floats:
        """How many cases each row stands for."""
        return self.weights if self.repeats_rows else (self.weights > 0).astype(np.float64)

    def resample(self, random: np.random.Generator, count: int | None = None) -> Floats:
        """Draw how often each group or row is in a bootstrap sample, or in each of so many."""
        multiplicities = self.multiplicities
        total = max(round(multiplicities.sum()), 1)
        if count is None or (multiplicities != 1).any():
            return random.multinomial(total, multiplicities / multiplicities.sum(), count) * (
                multiplicities.sum() / total
            )
        drawn = random.integers(total, size=(count, total)) + total * np.arange(count)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=count * total)
        return counts.reshape(count, total).astype(np.float64)

    def resampled_weights(self, drawn: Floats) -> Floats:
        """Turn the results of `resample` into case weights."""
        if self.groups is not None:
            return drawn[..., self.groups] * self.weights
        return drawn if self.repeats_rows else drawn * self.weights

    def meat(self, scores: Floats | Iterable[tuple[slice, Floats]]) -> Floats:
        """Estimate the covariance of the weighted sum of `scores`, which are rows by parameters.

        They may come a slice of rows at a time. With `groups`, the G clusters' sums are the
        independent units, and the result is multiplied by G / (G - 1).
        """
        blocks = [(slice(None), scores)] if isinstance(scores, np.ndarray) else scores
        with single_blas_thread:
            if self.groups is None:
                self.require_type()
                weights = self.squared_weights
                return np.asarray(sum((block.T * weights[rows]) @ block for rows, block in blocks))
            sums: Any = None
            for rows, block in blocks:
                if sums is None:
                    sums = np.zeros((block.shape[1], self.groups.max() + 1))
                present, codes = np.unique(self.groups[rows], return_inverse=True)
                sums[:, present] += [np.bincount(codes, s * self.weights[rows]) for s in block.T]
            return sums @ sums.T * (self.n_groups / (self.n_groups - 1))
