"""How rows count: what their weights mean, and which of them belong together."""

from dataclasses import dataclass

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
    def n(self) -> float:
        """The sample size."""
        return float(self.weights.sum() if self.repeats_rows else np.count_nonzero(self.weights))

    @property
    def unit(self) -> float:
        """The mean weight of a case."""
        return float(self.weights.sum()) / self.n

    def has_likelihood(self, least_squares: bool) -> bool:
        """Tell whether the weighted loss is a likelihood. Only a Gaussian has a free variance."""
        return self.weights_type == "frequency" or (
            self.weights_type == "precision" and least_squares
        )

    def need_sandwich(self, least_squares: bool) -> bool:
        """Tell whether a model's own standard errors would be wrong for these cases."""
        self.require_type()
        return self.groups is not None or not self.has_likelihood(least_squares)

    @property
    def n_groups(self) -> int:
        """How many clusters have any weight. A single one is refused."""
        count = int(np.count_nonzero(np.bincount(np.asarray(self.groups), self.weights)))
        if count < 2:
            raise PynnetError(
                "All rows are in one group, so nothing shows how groups vary. Check groups."
            )
        return count

    def meat(self, scores: Floats) -> Floats:
        """Estimate the covariance of the weighted sum of `scores`, which are rows by parameters.

        With `groups`, the G clusters' sums are the independent units, and the result is
        multiplied by G / (G - 1). Nothing else is adjusted.
        """
        with single_blas_thread:
            if self.groups is None:
                return (scores.T * self.weights ** (1 if self.repeats_rows else 2)) @ scores
            sums = np.array([np.bincount(self.groups, part * self.weights) for part in scores.T])
            return sums @ sums.T * (self.n_groups / (self.n_groups - 1))
