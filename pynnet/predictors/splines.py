"""Thin-plate regression splines of one variable (Wood 2003), linear beyond the data."""

from dataclasses import dataclass

import numpy as np

from pynnet.arrays import Floats

_MOST_KNOTS = 100  # or twice the dimension, if that is more: further knots barely move the basis
_BLOCK = 4096  # rows whose cubes stay in the cache


@dataclass(frozen=True, eq=False)
class Spline:
    """The curved part of a smooth. Its roughness is the sum of its squared coefficients."""

    column: int  # of the scaled matrix
    knots: Floats
    mix: Floats  # knots by basis functions

    @classmethod
    def learn(cls, column: int, distinct: Floats, dimension: int) -> Spline:
        """Keep the leading directions of a full spline through the sorted `distinct` values.

        The constant and the straight line are two of the `dimension`, and are left to the caller.
        """
        count = min(len(distinct), max(_MOST_KNOTS, 2 * dimension))
        knots = distinct[np.linspace(0, len(distinct) - 1, count).round().astype(int)]
        values, vectors = np.linalg.eigh(_cubes(knots, knots))
        leading = np.argsort(-np.abs(values))[:dimension]
        values, vectors = values[leading], vectors[:, leading]
        # Weights that are orthogonal to every straight line make the cubes cancel far out.
        natural = np.linalg.svd(np.vander(knots, 2).T @ vectors)[2][2:].T
        roughness, axes = np.linalg.eigh((natural.T * values) @ natural)
        kept = roughness > 1e-13 * np.abs(values).max()
        return cls(column, knots, vectors @ natural @ axes[:, kept] / np.sqrt(roughness[kept]))

    def basis(self, x: Floats) -> Floats:
        """Return rows by basis functions."""
        ends = self.knots[[0, -1]]
        inside, result = x.clip(*ends), np.empty((len(x), self.mix.shape[1]))
        for start in range(0, len(x), _BLOCK):
            rows = slice(start, start + _BLOCK)
            result[rows] = _cubes(inside[rows], self.knots) @ self.mix
        gaps = ends[:, None] - self.knots
        slopes, beyond = 3 * gaps * np.abs(gaps) @ self.mix, np.flatnonzero(x != inside)
        reach = (x - inside)[beyond]
        result[beyond] += reach[:, None] * slopes[(reach > 0).astype(int)]
        return result


def _cubes(x: Floats, knots: Floats) -> Floats:
    gaps = np.abs(x[:, None] - knots)
    return gaps * gaps * gaps
