"""Training and test sets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy import narwhals as nw

from pynnet.arguments import share, whole_number
from pynnet.arrays import Ints
from pynnet.data.holdout import hold_out_groups, hold_out_rows
from pynnet.data.rows import read_labels
from pynnet.display import Part, Result, counted
from pynnet.errors import PynnetError
from pynnet.rng import RRandom, generator, resolve_seed
from pynnet.tables.checks import check_labels
from pynnet.tables.reading import Table, has_rows, read_table

_MOST_NUMERIC_CLASSES, _QUANTILES = 20, 5


@dataclass(frozen=True, eq=False, repr=False)
class Split(Result):
    """What `split` returns. It unpacks, as in ``train, test = split(data)``.

    Attributes
    ----------
    train, test
        The two parts, of the data's own type, each with its rows in their first order.
    train_rows, test_rows : numpy.ndarray
        Their positions in the data.
    table : pandas.DataFrame
        For each class of `stratify`, its rows in each part and their share of that part.
    seed : int
        The seed that repeats this split.
    """

    train: Any
    test: Any
    train_rows: Ints
    test_rows: Ints
    table: pd.DataFrame
    seed: int
    heading: str

    def __iter__(self) -> Iterator[Any]:
        return iter((self.train, self.test))

    def _parts(self) -> list[Part]:
        return [self.heading, self.table.round(4)] if len(self.table) > 1 else [self.heading]


def split(
    data: Any,
    test: float = 0.25,
    *,
    stratify: Any = None,
    groups: Any = None,
    seed: int | RRandom | None = None,
) -> Split:
    """Split rows at random into a training set and a test set.

    Parameters
    ----------
    data : data frame, dict or array
    test : float or int
        The test set's share of the rows, or its number of rows.
    stratify : str or array-like, optional
        Classes, or their column, whose shares should be alike in both parts. A quantity is cut
        at its quintiles. Missing values are a class of their own.
    groups : str or array-like, optional
        Speakers, patients or the like, or their column. No group is in both parts, so the size
        and the shares are only as near as whole groups allow.
    seed : int or RRandom, optional
        Left out, one is drawn and kept in ``.seed``.

    Returns
    -------
    Split

    Examples
    --------
    >>> import pynnet as pn
    >>> train, test = pn.split(pn.datasets.load("iris"), 0.2, stratify="Species", seed=1)
    >>> test["Species"].value_counts().tolist()
    [10, 10, 10]
    """
    table, seed = read_table(data), resolve_seed(seed)
    size, random = _test_size(test, table.length), generator(seed)
    classes, names = np.zeros(table.length, np.int64), pd.Index(["all"])
    if stratify is not None:
        classes, names = _strata(pd.Series(_labels("stratify", stratify, table)))
    if groups is None:
        held, clusters = hold_out_rows(classes, size, random), ""
    else:
        codes = pd.factorize(_labels("groups", groups, table))[0]
        held = hold_out_groups(codes, classes, size, random)
        counts = [np.unique(codes[part]).size for part in (~held, held)]
        clusters = f", from {counts[0]:,} and {counted(counts[1], 'group')}"
    parts = {"train": np.flatnonzero(~held), "test": np.flatnonzero(held)}
    tally = {part: np.bincount(classes[rows], minlength=len(names)) for part, rows in parts.items()}
    shares = {f"{part}_share": count / count.sum() for part, count in tally.items()}
    return Split(
        _take(data, parts["train"]),
        _take(data, parts["test"]),
        parts["train"],
        parts["test"],
        pd.DataFrame(tally | shares, names.rename("class")),
        seed,
        f"{(~held).sum():,} training and {counted(int(held.sum()), 'test row')}{clusters}; "
        f"seed {seed}",
    )


def _labels(name: str, given: Any, table: Table) -> Any:
    labels = read_labels(name, given, table)
    check_labels(given if isinstance(given, str) else name, labels)
    return labels


def _test_size(test: Any, length: int) -> int:
    if length < 2:
        raise PynnetError(f"The data has {counted(length, 'row')}, too few to split.")
    if not isinstance(test, int | np.integer):
        return int(np.clip(round(share("test", test) * length), 1, length - 1))
    if whole_number("test", test, 1) >= length:
        raise PynnetError(f"test={test} leaves none of the {length:,} rows to train on.")
    return int(test)


def _strata(labels: pd.Series) -> tuple[Ints, pd.Index]:
    distinct = labels.nunique()
    if pd.api.types.is_numeric_dtype(labels) and distinct > _MOST_NUMERIC_CLASSES:
        fractional = (labels.dropna() % 1).any()
        if fractional or (labels.value_counts() == 1).sum() > distinct / 10:
            labels = pd.qcut(labels, _QUANTILES, duplicates="drop")
    codes, names = pd.factorize(labels, sort=True, use_na_sentinel=False)
    return codes, pd.Index(list(names))


def _take(data: Any, rows: Ints) -> Any:
    if isinstance(data, pd.DataFrame | pd.Series):
        return data.take(rows)
    if isinstance(data, Mapping):
        return {k: _take(v, rows) if has_rows(v) else v for k, v in data.items()}
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows]
    if isinstance(data, np.ndarray | pd.Categorical | pd.Index):
        return data[rows]
    frame = nw.from_native(data, allow_series=True)
    return (frame.collect() if isinstance(frame, nw.LazyFrame) else frame)[rows].to_native()
