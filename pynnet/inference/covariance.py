"""Covariances, and the degrees of freedom behind them."""

import numpy as np
lazy from scipy.linalg.lapack import dpotrf, dtrtri
lazy from scipy.special import ndtri, stdtrit

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.data.cases import Cases
from pynnet.errors import PynnetError


def sandwich(bread: Floats, meat: Floats, cases: Cases, spent: float = 0.0) -> Floats:
    """Return ``bread @ meat @ bread.T``, made up for any degrees of freedom `spent`.

    As in R's sandwich package, a linear model's count and a likelihood's do not.
    """
    factor = (cases.n - (cases.groups is not None)) / residual_df(cases, spent) if spent else 1.0
    with single_blas_thread:
        return bread @ meat @ bread.T * factor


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


def inverse_over(information: Floats, span: Floats | None = None) -> tuple[Floats, float]:
    """Return R such that R R' is the inverse, and half the log determinant.

    With `span`, both are those of the model whose parameters keep to the span of its columns.
    A matrix that is not positive definite there gives NaN and minus infinity.
    """
    part = information if span is None else span.T @ information @ span
    if not part.size:
        return np.zeros((len(information), 0)), 0.0
    factor, failed = dpotrf(part)
    if failed or not np.isfinite(factor.diagonal()).all():
        return np.full((len(information), 1), np.nan), -np.inf
    root = dtrtri(factor)[0]
    return root if span is None else span @ root, float(np.log(factor.diagonal()).sum())


def _spectrum(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Decompose a symmetric matrix scaled to a unit diagonal, so that units do not matter."""
    size = np.sqrt(np.abs(np.diag(matrix)))
    divisor = np.where(size > 0, size, 1.0)
    with single_blas_thread:
        values, vectors = np.linalg.eigh(matrix / divisor / divisor[:, None])
    return size, values, vectors


def effective_df(information: Floats, prior: Floats) -> float:
    """Return the trace of H₀H⁻¹, with H₀ the Gauss-Newton Hessian and H that plus the penalty's.

    Without a penalty this is the rank of H₀.
    """
    root = inverse_root(information + prior, 1e-12)
    with single_blas_thread:
        return float(root.shape[1] - np.sum(root * (prior @ root)))


def residual_df(cases: Cases, spent: float) -> float:
    """Return the sample size less the degrees of freedom `spent`, and refuse less than one."""
    if cases.n - spent < 1:
        raise PynnetError(
            f"The fit spends {spent:.1f} degrees of freedom on {cases.n:,.0f} rows, which leaves "
            "none to measure the noise. Use a smaller size or more decay."
        )
    return cases.n - spent


def error_df(cases: Cases, spent: float, least_squares: bool) -> float:
    """Return the degrees of freedom behind standard errors."""
    if cases.groups is not None:
        return cases.n_groups - 1
    return residual_df(cases, spent) if least_squares else np.inf


def t_quantile(level: float, freedom: float) -> float:
    """Return how many standard errors a two-sided interval reaches; `freedom` may be infinite."""
    tail = (1 + level) / 2
    return float(ndtri(tail) if np.isinf(freedom) else stdtrit(freedom, tail))
