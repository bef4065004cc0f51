"""Uncorrelated columns of unit size that span a model matrix, less its aliased columns."""

from dataclasses import dataclass

import numpy as np

from pynnet.arrays import Bools, Floats

# A column is aliased if the earlier ones leave only this share of its spread, or of its size.
_OF_SPREAD, _OF_SIZE = 1e-9, 1e-13
_SAFE_PIVOT = 1e-3  # below this, cross-products have lost too many digits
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
    def of(cls, x: Floats, weights: Floats, intercept: bool, decay: float) -> "Basis":
        """Find the basis. As in R, the later of two dependent columns is the aliased one."""
        shares, width = weights / weights.sum(), x.shape[1] + 1
        centre = shares @ x
        root = _root(_centred(x, centre), shares)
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

    def same_as(self, other: "Basis", theta: Floats) -> Floats:
        """Translate rows of `theta` from another basis of the same columns."""
        used = self.matrix.any(axis=1)
        return np.asarray(np.linalg.solve(self.matrix[used], other.matrix[used] @ theta.T)).T

    def columns(self, x: Floats) -> Floats:
        """Return the working columns, column-major. Centring first keeps every digit of `x`."""
        return (np.vstack([self.means, self.matrix[1:]]).T @ _centred(x, self.centre)).T


def _triangle(columns: Floats) -> Floats:
    return np.asarray(np.linalg.qr(columns, mode="r"))


def _centred(x: Floats, centre: Floats) -> Floats:
    lines = np.empty((x.shape[1] + 1, len(x)))
    lines[0] = 1.0
    np.subtract(x.T, centre[:, None], out=lines[1:])
    return lines


def _root(lines: Floats, shares: Floats) -> Floats:
    """Return a triangular root of the weighted cross-products; `lines` may be overwritten."""
    even = shares.min() == shares.max()
    if not even:
        lines *= np.sqrt(shares)
    factor, products = np.sqrt(shares[0]) if even else 1.0, lines @ lines.T
    try:
        root = np.linalg.cholesky(products).T
        if (root.diagonal() > _SAFE_PIVOT * np.sqrt(products.diagonal())).all():
            return factor * root
    except np.linalg.LinAlgError:
        pass
    return factor * _triangle(lines.T)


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
