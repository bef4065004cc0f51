"""Sandwich covariances, and the matrix algebra that they need."""

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.errors import PynnetError


def meat(scores: Floats, weights: Floats, weights_type: str, groups: Ints | None) -> Floats:
    """Estimate the covariance of the weighted sum of `scores`, which are rows by parameters.

    Frequency weights count as repeated rows. With `groups`, the G clusters' sums are the
    independent units, and the result is multiplied by G / (G - 1). Nothing else is adjusted.
    """
    with single_blas_thread:
        if groups is None:
            squared = weights if weights_type == "frequency" else weights**2
            return (scores.T * squared) @ scores
        count = count_groups(groups, weights)
        sums = np.array([np.bincount(groups, column * weights) for column in scores.T])
        return sums @ sums.T * (count / (count - 1))


def count_groups(groups: Ints, weights: Floats) -> int:
    """Return how many clusters have any weight, and refuse a single one."""
    count = int(np.count_nonzero(np.bincount(groups, weights)))
    if count < 2:
        raise PynnetError(
            "All rows are in one group, so nothing shows how groups vary. Check groups."
        )
    return count


def square_root(covariance: Floats) -> Floats:
    """Return R, with no more columns than needed, such that R R' is `covariance`."""
    size, values, vectors = _spectrum(covariance)
    kept = values > 0
    return size[:, None] * vectors[:, kept] * np.sqrt(values[kept])


def inverse_root(matrix: Floats, tolerance: float = 1e-13) -> Floats:
    """Return R such that R' `matrix` R is the identity, over the directions that are positive.

    R R' is a generalised inverse, and R has a column for each unit of rank.
    """
    size, values, vectors = _spectrum(matrix)
    kept = values > tolerance * values.max(initial=0.0)
    inverse = np.divide(1.0, size, out=np.zeros_like(size), where=size > 0)
    return inverse[:, None] * vectors[:, kept] / np.sqrt(values[kept])


def at_least_identity(covariance: Floats) -> Floats:
    """Raise to 1 the variance of each principal direction that has less."""
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.maximum(values, 1.0)) @ vectors.T


def _spectrum(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Decompose a symmetric matrix scaled to a unit diagonal, so that units do not matter."""
    size = np.sqrt(np.abs(np.diag(matrix)))
    divisor = np.where(size > 0, size, 1.0)
    with single_blas_thread:
        values, vectors = np.linalg.eigh(matrix / divisor / divisor[:, None])
    return size, values, vectors
