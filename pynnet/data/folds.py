"""Which rows each fold holds out, and the training sample that is left."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from pynnet.arguments import check_memory, whole_number
from pynnet.arrays import Bools, Floats, Ints
from pynnet.data.sample import Sample
from pynnet.data.targets import has_classes
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.rng import generator

_STREAM = 6
_MOST_DEALT = 10**9 - 1  # NumPy's limit for drawing without replacement


Splits = tuple[tuple[Ints, Ints], ...]
"""For each fold, the positions in the data of its training rows and its held-out ones."""


class Fold(NamedTuple):
    """The rows held out, and how much of each one's weight. By default all the rest train."""

    rows: Ints
    weights: Floats
    train: Bools | None = None

    def training_weights(self, sample: Sample) -> Floats:
        """Return the weight that each of the sample's rows has left."""
        left = sample.weights.copy()
        left[self.rows] -= self.weights
        return left if self.train is None else left * self.train

    def training(self, sample: Sample) -> Sample:
        """Return the other rows, with a design learnt from them alone."""
        left = self.training_weights(sample)
        rows = np.flatnonzero(left > 0)
        return replace(sample.take(rows), weights=left[rows])


@dataclass(frozen=True, eq=False)
class Folds:
    """The folds of every repeat, end to end, and how they were made."""

    each: tuple[Fold, ...]
    count: int  # in one repeat
    kind: str
    seed: int | None = None

    @property
    def text(self) -> str:
        """How the folds were made."""
        return self.kind if self.seed is None else f"{self.kind} (seed {self.seed})"

    @property
    def held_out(self) -> tuple[Ints, Floats]:
        """The held-out rows of every fold, end to end, and their weights."""
        rows, weights, _ = zip(*self.each, strict=True)
        return np.concatenate(rows), np.concatenate(weights)

    @property
    def overlap(self) -> float:
        """Nadeau and Bengio's factor on the variance of a mean over folds.

        Training sets overlap, so the variance over J folds is multiplied by 1/J plus the ratio
        of held-out to training rows, not by 1/J alone.
        """
        if self.each[0].train is None:
            return 1 + len(self.each) / (self.count - 1)
        return 1 + float(
            np.sum([len(fold.rows) / cast(Bools, fold.train).sum() for fold in self.each])
        )

    def standard_error(self, deviations: Floats) -> Floats:
        """Return the standard error of a mean over folds, which run along the first axis."""
        return deviations.std(axis=0, ddof=1) * np.sqrt(self.overlap / len(self.each))


def make_folds(
    sample: Sample, folds: int | Ints | Splits, seed: int, repeats: int = 1, stratify: bool = True
) -> Folds:
    """Deal a sample into so many folds, or follow a code for each row, or a splitter's splits.

    Groups stay whole. Otherwise classes are spread evenly, and a frequency weight is dealt out
    as that many rows would be.
    """
    repeats = whole_number("repeats", repeats, 1)
    sample.cases.require_type("Folds")
    if isinstance(folds, np.ndarray | tuple):
        if repeats > 1:
            raise PynnetError("Folds that are given are the same each time. Drop repeats.")
        each = given_folds(folds, sample)
        if len(each) < 2:
            raise PynnetError("folds must have at least two different labels, or splits.")
        return Folds(tuple(each), len(each), f"{len(each)} given folds")
    count, most = whole_number("folds", folds, 2), most_folds(sample)
    grouped = sample.groups is not None
    if count > most:
        raise PynnetError(
            f"{count:,} folds need as many {'groups' if grouped else 'rows'}, but there are "
            f"{most:,}." + (f" Use folds={most} or fewer." if most > 1 else "")
        )
    check_memory(f"{repeats:,} repeats", 2 * repeats * len(sample), "Use fewer.")
    stratify = stratify and has_classes(sample.y, BINOMIAL)
    strata = sample.y.ravel().astype(np.int64) if stratify else np.zeros(len(sample), np.int64)
    deal = _deal_groups if grouped else _deal_copies if _has_copies(sample) else _deal_rows
    streams = (generator(seed, _STREAM, repeat) for repeat in range(repeats))
    each = [fold for stream in streams for fold in deal(sample, strata, count, stream)]
    kind = "grouped " if grouped else "stratified " if stratify else ""
    again = f", repeated {repeats} times" if repeats > 1 else ""
    return Folds(tuple(each), count, f"{count} {kind}folds{again}", seed)


def most_folds(sample: Sample) -> int:
    """Return how many parts a sample can be cut into."""
    if sample.groups is not None:
        return len(np.unique(sample.groups[sample.weights > 0]))
    return int(np.ceil(sample.weights).sum() if _has_copies(sample) else (sample.weights > 0).sum())


def _has_copies(sample: Sample) -> bool:
    return sample.cases.repeats_rows and bool(sample.weights.max() > 1)


def given_folds(folds: Ints | Splits, sample: Sample) -> list[Fold]:
    """Return those of the user's folds that have rows in a sample."""
    if isinstance(folds, np.ndarray):
        return _from_codes(folds, sample.weights)
    each = []
    for train, test in folds:
        rows, training = np.flatnonzero(np.isin(sample.rows, test)), np.isin(sample.rows, train)
        if sample.weights[rows].any() and sample.weights[training].any():
            each.append(Fold(rows, sample.weights[rows], training))
    return each


def splits_of(splitter: Any, sample: Sample) -> Splits:
    """Ask a scikit-learn splitter for its splits of the rows, in the order they were fitted."""
    y = sample.y if sample.y.ndim == 1 else sample.y[:, 0]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        pairs = list(splitter.split(sample.inputs.x, y, sample.groups))
    return tuple((sample.rows[train], sample.rows[test]) for train, test in pairs)


def _from_codes(codes: Ints, weights: Floats) -> list[Fold]:
    order = np.argsort(codes, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return [Fold(rows, weights[rows]) for rows in parts if weights[rows].any()]


def _deal_rows(sample: Sample, strata: Ints, count: int, rng: np.random.Generator) -> list[Fold]:
    order = np.lexsort((rng.permutation(len(sample)), strata, sample.weights == 0))
    codes = np.empty(len(sample), np.int64)
    codes[order] = np.arange(len(sample)) % count
    return _from_codes(codes, sample.weights)


def _deal_groups(sample: Sample, strata: Ints, count: int, rng: np.random.Generator) -> list[Fold]:
    """Deal groups round, in order of their mean class, so that classes spread as they can."""
    groups = np.asarray(sample.groups)
    weight = np.bincount(groups, sample.weights)
    usual = np.bincount(groups, strata * sample.weights) / np.where(weight > 0, weight, 1.0)
    order = np.lexsort((rng.permutation(weight.size), usual.round(), weight == 0))
    codes = np.empty(weight.size, np.int64)
    codes[order] = np.arange(weight.size) % count
    return _from_codes(codes[groups], sample.weights)


def _deal_copies(sample: Sample, strata: Ints, count: int, rng: np.random.Generator) -> list[Fold]:
    """Deal as `_deal_rows` would if rows were repeated, without repeating them."""
    copies = np.ceil(sample.weights).astype(np.int64)
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    edges = np.cumsum([0] + [copies[rows].sum() for rows in members])
    left, folds = copies.copy(), []
    for k in range(count):
        held, quotas = np.zeros_like(copies), np.diff((edges + count - 1 - k) // count)
        for rows, quota in zip(members, quotas, strict=True):
            if edges[-1] <= _MOST_DEALT:
                held[rows] = rng.multivariate_hypergeometric(left[rows], quota)
            else:
                held[rows] = rng.binomial(left[rows], 1 / (count - k))
        left -= held
        rows = np.flatnonzero(held)
        whole, weights = held[rows] == copies[rows], sample.weights[rows]
        folds.append(Fold(rows, np.where(whole, weights, weights / copies[rows] * held[rows])))
    return folds
