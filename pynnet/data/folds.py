"""Which rows each fold holds out, and the training sample that is left."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pynnet.arguments import check_memory, whole_number
from pynnet.arrays import Floats, Ints
from pynnet.data.build import make_sample
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError, PynnetWarning, suggestion
from pynnet.models.call import Call
from pynnet.models.cases import as_cases
from pynnet.models.outputs import is_binary
from pynnet.network.shape import Output
from pynnet.rng import generator
from pynnet.tables.reading import read_table

_STREAM = 6
_MOST_DEALT = 10**9 - 1  # NumPy's limit for drawing without replacement


class Fold(NamedTuple):
    """The rows held out, and how much of each one's weight."""

    rows: Ints
    weights: Floats

    def training_weights(self, sample: Sample) -> Floats:
        """Return the weight that each of the sample's rows has left."""
        left = sample.weights.copy()
        left[self.rows] -= self.weights
        return left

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
    def overlap(self) -> float:
        """Nadeau and Bengio's factor on the variance of a mean over folds.

        Training sets overlap, so the variance over J folds is multiplied by 1/J plus the ratio
        of held-out to training rows, not by 1/J alone.
        """
        return 1 + len(self.each) / (self.count - 1)

    def standard_error(self, deviations: Floats) -> Floats:
        """Return the standard error of a mean over folds, which run along the first axis."""
        return deviations.std(axis=0, ddof=1) * np.sqrt(self.overlap / len(self.each))


def make_folds(
    sample: Sample, folds: int | Ints, seed: int, repeats: int = 1, stratify: bool = True
) -> Folds:
    """Deal a sample into so many folds, or follow a code for each row.

    Groups stay whole. Otherwise classes are spread evenly, and a frequency weight is dealt out
    as that many rows would be.
    """
    repeats = whole_number("repeats", repeats, 1)
    sample.cases.require_type("Folds")
    if isinstance(folds, np.ndarray):
        if repeats > 1:
            raise PynnetError("Folds given by label are the same each time. Drop repeats.")
        each = _from_codes(folds, sample.weights)
        if len(each) < 2:
            raise PynnetError("folds must have at least two different labels.")
        return Folds(tuple(each), len(each), f"{len(each)} given folds")
    count, most = whole_number("folds", folds, 2), most_folds(sample)
    grouped = sample.groups is not None
    if count > most:
        raise PynnetError(
            f"{count:,} folds need as many {'groups' if grouped else 'rows'}, but there are "
            f"{most:,}." + (f" Use folds={most} or fewer." if most > 1 else "")
        )
    check_memory(f"{repeats:,} repeats", 2 * repeats * len(sample), "Use fewer.")
    stratify = stratify and (sample.y.ndim == 1 or is_binary(sample, Output.ENTROPY))
    strata = sample.y.ravel().astype(np.int64) if stratify else np.zeros(len(sample), np.int64)
    deal = _deal_groups if grouped else _deal_copies if _has_copies(sample) else _deal_rows
    streams = (generator(seed, _STREAM, repeat) for repeat in range(repeats))
    each = [fold for stream in streams for fold in deal(sample, strata, count, stream)]
    kind = "grouped " if grouped else "stratified " if stratify else ""
    again = f", repeated {repeats} times" if repeats > 1 else ""
    return Folds(tuple(each), count, f"{count} {kind}folds{again}", seed)


def split_counts(sample: Sample, output: Output) -> tuple[Sample, Ints]:
    """Return the sample with counts written out as cases to deal, and each one's original row."""
    numbered = replace(sample, inputs=replace(sample.inputs, index=pd.RangeIndex(len(sample))))
    cases = as_cases(numbered, output)
    if cases is numbered:
        return sample, np.arange(len(sample))
    rows = cases.index.to_numpy()
    index = sample.index.take(rows)
    inputs = replace(cases.inputs, index=index if sample.labelled else None)
    return replace(cases, inputs=inputs, index=index), rows


def most_folds(sample: Sample) -> int:
    """Return how many parts a sample can be cut into."""
    if sample.groups is not None:
        return len(np.unique(sample.groups[sample.weights > 0]))
    return int(np.ceil(sample.weights).sum() if _has_copies(sample) else (sample.weights > 0).sum())


def _has_copies(sample: Sample) -> bool:
    return sample.cases.repeats_rows and bool(sample.weights.max() > 1)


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


def read_folds(folds: Any, sample: Sample, call: Call | None, rows: Any) -> int | Ints:
    """Return a number of folds, or a code for each of these `rows` of the sample."""
    if isinstance(folds, str) or np.ndim(folds):
        return row_codes("folds", folds, sample, call)[rows]
    return whole_number("folds", folds, 2)


def with_groups(sample: Sample, groups: Any, call: Call | None) -> Sample:
    """Return the sample with these groups in place of its own, if any are given."""
    if groups is None:
        return sample
    name = groups if isinstance(groups, str) else None
    return replace(sample, groups=row_codes("groups", groups, sample, call), groups_name=name)


def row_codes(name: str, labels: Any, sample: Sample, call: Call | None) -> Ints:
    """Code a column's name, or labels for the fitted rows or for all rows of the data."""
    data = None if call is None else call.data
    if named := isinstance(labels, str):
        labels = _column(name, labels, sample, data)
    if np.ndim(labels) != 1:
        raise PynnetError(f"{name} must be a column's name, or one label for each row.")
    index = getattr(labels if isinstance(labels, pd.Series) else data, "index", None)
    by_label = isinstance(labels, pd.Series) and (sample.labelled or named)
    values = pd.Series(labels).to_numpy()
    if len(values) != len(sample) or (by_label and not sample.index.equals(index)):
        if not isinstance(index, pd.Index) or not sample.labelled:
            table = None if data is None else read_table(data)
            index = pd.RangeIndex(table.length if table else len(sample) + sample.n_omitted)
        at = _positions(index, sample, call) if len(index) == len(values) else np.array([-1])
        if at.min() < 0:
            raise PynnetError(
                f"{name} has {len(values):,} labels that cannot be matched to the "
                f"{len(sample):,} rows fitted. Give one for each, in their order or on their index."
            )
        values = values[at]
    codes = pd.factorize(values, sort=True)[0]
    if codes.min() < 0:
        raise PynnetError(f"{name} is missing for row {sample.index[codes.argmin()]!r}.")
    return codes.astype(np.int64)


def _positions(index: pd.Index, sample: Sample, call: Call | None) -> Ints:
    """Find the fitted rows in an index; -1 where that cannot be done."""
    if index.is_unique:
        return index.get_indexer(sample.index)
    if call is None or not isinstance(call.data, pd.DataFrame) or not index.equals(call.data.index):
        return np.array([-1])
    # Repeated labels do not say which rows were kept, so choose them again by position.
    rows = {k: v.to_numpy() if isinstance(v, pd.Series) else v for k, v in call.rows.items()}
    data, design = call.data.reset_index(drop=True), sample.design
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PynnetWarning)  # the fit has given them
        at = make_sample(design.formula, data, **rows, sparse=bool(design.bags)).index.to_numpy()
    return at if index.take(at).equals(sample.index) else np.array([-1])


def _column(name: str, column: str, sample: Sample, data: Any) -> Any:
    table = None if data is None else read_table(data)
    if table is not None and column in table.names:
        return pd.Series(np.asarray(table.column(column)), table.index)
    if column in sample.variables:
        return np.asarray(sample.variables[column])
    known = sample.variables if table is None else table.names
    raise PynnetError(
        f"{name}={column!r} is not a column of the fit's data.{suggestion(column, known)} "
        "A label for each row will do too."
    )
