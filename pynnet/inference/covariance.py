"""The matrix algebra of covariances."""

import numpy as np

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread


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
