"""The arrays that a network reads."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Bools, Floats
from pynnet.formula.text import Bag


@dataclass(frozen=True, eq=False)
class Inputs:
    """Rows of data, after a design's transforms.

    Attributes
    ----------
    x : numpy.ndarray
        The model matrix less its intercept, column-major.
    offset : numpy.ndarray or None
        The sum of the offsets, with one or more columns.
    complete : numpy.ndarray of bool
        The rows with no missing value. The others hold zeros.
    index : pandas.Index or None
        The rows' labels; None where an array came in.
    bags : tuple of Bag
    """

    x: Floats
    offset: Floats | None
    complete: Bools
    index: pd.Index | None
    bags: tuple[Bag, ...] = ()

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Any) -> Inputs:
        """Return the rows at these positions, or in this mask or slice."""
        x = np.asfortranarray(self.x[rows]) if isinstance(rows, slice) else None  # much quicker
        rows = positions(rows, len(self))
        return Inputs(
            np.take(self.x.T, rows, axis=1).T if x is None else x,
            None if self.offset is None else self.offset[rows],
            self.complete[rows],
            None if self.index is None else self.index.take(rows),
            tuple(replace(bag, matrix=bag.matrix[rows]) for bag in self.bags),
        )


def positions(rows: Any, length: int) -> Any:
    """Return positions, a mask or a slice as positions."""
    if isinstance(rows, slice):
        return np.arange(*rows.indices(length))
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64, copy=False)
