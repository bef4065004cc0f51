"""Uncorrelated columns of unit size that span a model matrix, less its aliased columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pynnet.arrays import Bools, Floats
from pynnet.blas import single_blas_thread
from pynnet.parallel import run_local

# A column is aliased if the earlier ones leave only this share of its spread, or of its size.
_OF_SPREAD, _OF_SIZE = 1e-9, 1e-13
_SAFE_PIVOT = 1e-3  # below this, cross-products have lost too many digits
_BLOCK_NUMBERS = 200_000
_TYPICAL_CURVATURE = 0.1  # of a row's loss, to weigh the data against the penalty


@dataclass(frozen=True, eq=False)
class Basis:
    """The working columns are ``[1, x] @ matrix``, so coefficients are ``matrix @ theta``.

    The rows of `matrix` for aliased columns, and for an absent intercept, are zero. Under decay
    its columns are orthogonal, so the penalty is still a sum of weighted squares.
    """

    centre: Floats
    matrix: Floats
    spread: Floats  # of each column of x
    aliased: Bools  # for each column of x

    @classmethod
    def of(cls, x: Floats, weights: Floats, intercept: bool, decay: float) -> Basis:
        """Find the basis. As in R, the later of two dependent columns is the aliased one."""
        shares, width = weights / weights.sum(), x.shape[1] + 1
        centre = shares @ x
        root = _root(x, centre, shares)
        spread = np.sqrt(np.square(root[1:]).sum(axis=0))
        root[:, 1:] += root[:, :1] * centre
        used = np.arange(not intercept, width)
        if decay:
            ridge = np.sqrt(2 * decay / (_TYPICAL_CURVATURE * weights.sum()))
            root = np.vstack([root, ridge * np.eye(width)])
        else:
            floors = np.maximum(_OF_SPREAD * spread, _OF_SIZE * np.sqrt(np.square(root).sum(0)))
            used = used[_independent(root[:, used], floors[used])]
        matrix = np.zeros((width, used.size))
        matrix[used] = np.linalg.inv(_triangle(root[:, used]))
        if decay:
            matrix = matrix @ np.linalg.eigh(matrix.T @ matrix)[1]
        return cls(centre, matrix, spread[1:], np.isin(np.arange(1, width), used, invert=True))

    @property
    def means(self) -> Floats:
        """The working columns' weighted means."""
        return self.matrix[0] + self.centre @ self.matrix[1:]

    @property
    def rounding(self) -> float:
        """The rounding error of the working columns."""
        return 1e-15 * float((self.spread @ np.abs(self.matrix[1:])).max(initial=0.0))

    def same_as(self, other: Basis, theta: Floats) -> Floats:
        """Translate rows of `theta` from another basis of the same columns."""
        used = self.matrix.any(axis=1)
        return np.asarray(np.linalg.solve(self.matrix[used], other.matrix[used] @ theta.T)).T

    def columns(self, x: Floats) -> Floats:
        """Return the working columns, column-major. Centring first keeps every digit of `x`."""
        matrix = np.vstack([self.means, self.matrix[1:]]).T
        columns = np.empty((len(matrix), len(x)))
        _by_blocks(x, self.centre, lambda rows, own: np.matmul(matrix, own, out=columns[:, rows]))
        return columns.T


def _triangle(columns: Floats) -> Floats:
    if len(columns) == len(columns.T) and not np.tril(columns, -1).any():
        return columns
    return np.asarray(np.linalg.qr(columns, mode="r"))


def _centred(x: Floats, centre: Floats) -> Floats:
    columns = np.empty((x.shape[1] + 1, len(x)))
    columns[0] = 1.0
    np.subtract(x.T, centre[:, None], out=columns[1:])
    return columns


def _by_blocks(x: Floats, centre: Floats, use: Callable[[slice, Floats], Floats]) -> list[Floats]:
    """Hand `use` the centred lines of each block of rows, on several threads."""
    step = max(_BLOCK_NUMBERS // (x.shape[1] + 1), 4 * x.shape[1])
    blocks = [slice(start, start + step) for start in range(0, len(x), step)]
    with single_blas_thread:
        return list(run_local(lambda rows: use(rows, _centred(x[rows], centre)), blocks))


def _root(x: Floats, centre: Floats, shares: Floats) -> Floats:
    """Return a triangular root of the centred columns' weighted cross-products."""
    roots = np.sqrt(shares)

    def cross(rows: slice, columns: Floats) -> Floats:
        columns *= roots[rows]
        return columns @ columns.T

    products = np.sum(_by_blocks(x, centre, cross), axis=0)
    try:
        root = np.linalg.cholesky(products).T
        if (root.diagonal() > _SAFE_PIVOT * np.sqrt(products.diagonal())).all():
            return root
    except np.linalg.LinAlgError:
        pass
    return _triangle((_centred(x, centre) * roots).T)


def _independent(columns: Floats, floors: Floats) -> Bools:
    """Mark the columns that stand further than their floor from the span of the earlier ones."""
    pivots = np.abs(_triangle(columns).diagonal())
    kept = np.ones(len(floors), bool)
    if pivots.size == floors.size and (pivots > floors).all():
        return kept
    span, rank = np.empty(columns.T.shape), 0
    for j, rest in enumerate(columns.T):
        for _ in range(2):  # once leaves rounding error in the span
            rest = rest - span[:rank] @ rest @ span[:rank]
        size = np.linalg.norm(rest)
        kept[j] = size > floors[j]
        if kept[j]:
            span[rank], rank = rest / size, rank + 1
    return kept
