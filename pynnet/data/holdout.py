"""Set some rows aside, for a test set or for validation."""

import numpy as np

from pynnet.arrays import Bools, Ints
from pynnet.data.sample import Sample
from pynnet.data.targets import has_classes
from pynnet.display import counted
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL

_GROUPED_TRIES = 50


def hold_out(sample: Sample, share: float, random: np.random.Generator) -> Bools:
    """Mark about `share` of a sample: whole groups if there are any, and alike in each class."""
    classes = np.zeros(len(sample), np.int64)
    if has_classes(sample.y, BINOMIAL):
        classes = np.unique(sample.y.ravel(), return_inverse=True)[1]
    size = round(share * len(sample))
    if sample.groups is None:
        held = hold_out_rows(classes, size, random)
    else:
        held = hold_out_groups(sample.groups, classes, size, random)
    if not sample.weights[held].any() or not sample.weights[~held].any():
        raise PynnetError(f"There are too few rows to hold out {share:g} of them for validation.")
    return held


def hold_out_rows(classes: Ints, size: int, random: np.random.Generator) -> Bools:
    """Give each class its share by largest remainders, keeping a row of each for training."""
    counts = np.bincount(classes)
    exact = counts * size / counts.sum()
    quota = np.floor(exact).astype(np.int64)
    for _ in range(size - quota.sum()):  # fewer turns than there are classes
        claims = exact - quota - size * (quota + 1 >= counts) + 1e-6 * random.random(counts.size)
        quota[np.where(quota < counts, claims, -np.inf).argmax()] += 1
    shuffled = random.permutation(classes.size)
    order = shuffled[np.argsort(classes[shuffled], kind="stable")]
    held = np.empty(classes.size, bool)
    held[order] = np.arange(classes.size) < (counts.cumsum() - counts + quota)[classes[order]]
    return held


def hold_out_groups(groups: Ints, classes: Ints, size: int, random: np.random.Generator) -> Bools:
    """Mark whole groups with about `size` rows, as alike in their classes as a few tries find."""
    if groups.min() < 0:
        raise PynnetError(
            f"groups is missing in {counted(int((groups < 0).sum()), 'row')}, which could then be "
            "on the wrong side. Fill those in, or drop them."
        )
    sizes, counts = np.bincount(groups), np.bincount(classes)
    if sizes.size < 2:
        raise PynnetError("All rows are in one group, so they cannot be split by group.")

    def attempt() -> Bools:
        order = random.permutation(sizes.size)
        taken = np.abs(sizes[order].cumsum()[:-1] - size).argmin() + 1
        chosen = np.zeros(sizes.size, bool)
        chosen[order[:taken]] = True
        return chosen[groups]

    def imbalance(held: Bools) -> tuple[int, float]:
        tested = np.bincount(classes[held], minlength=counts.size)
        gaps = tested / counts - size / classes.size
        return int((tested == counts).sum()), float(gaps @ gaps)

    return min((attempt() for _ in range(_GROUPED_TRIES if counts.size > 1 else 1)), key=imbalance)
