"""Set a share of the rows aside."""

import numpy as np

from pynnet.arrays import Bools
from pynnet.design import Sample
from pynnet.errors import PynnetError


def hold_out(sample: Sample, share: float, rng: np.random.Generator) -> Bools:
    """Mark about `share` of the rows: whole groups if there are any, else alike in each class."""
    if sample.groups is not None:
        rank = rng.permutation(sample.groups.max() + 1)[sample.groups]
        reached = np.cumsum(np.bincount(rank))[:-1]
        held = rank <= np.abs(reached - share * len(rank)).argmin() if reached.size else rank < 0
    else:
        order = rng.permutation(len(sample))
        if sample.y.ndim == 1:
            order = order[np.argsort(sample.y[order], kind="stable")]
        held = np.empty(len(sample), bool)
        held[order] = np.diff(np.round(share * np.arange(len(sample) + 1))) > 0
    if not sample.weights[held].any() or not sample.weights[~held].any():
        raise PynnetError(
            f"There are too few rows or groups to hold out a share of {share:g} for validation."
        )
    return held
