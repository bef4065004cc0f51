"""The arrays that a network reads."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Bag:
    """Sparse inputs: ``words()``, ``embed()`` or a sparse x.

    Attributes
    ----------
    name : str
        The term's label.
    matrix : scipy.sparse.csr_array
        A row per case and a column per token. For ``embed()`` each row sums to 1, or to 0 if it
        has no known token, so ``matrix @ table`` is its mean vector.
    tokens : tuple
        The columns' labels.
    dim : int or None
        The length of a vector, or None where the columns are themselves inputs.
    vectors : numpy.ndarray or None
        Pretrained vectors, with NaN for the tokens that their table lacks.
    trainable : bool
        Whether training may change the vectors.
    """

    name: str
    matrix: Any
    tokens: tuple[Any, ...]
    dim: int | None = None
    vectors: Floats | None = None
    trainable: bool = True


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

    def take(self, rows: Any) -> "Inputs":
        """Return the rows at these positions, or in this mask or slice."""
        rows = positions(rows, len(self))
        return Inputs(
            np.take(self.x.T, rows, axis=1).T,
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
