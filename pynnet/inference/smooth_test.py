"""The test that a smooth is zero (Wood 2013, Biometrika 100, 221-228).

It is Wald's statistic f' V⁻ f for the smooth's fitted values f and their Bayesian covariance V.
The directions that the penalty has all but removed would only add noise, so V⁻ is a pseudo-inverse
whose rank r is the smooth's degrees of freedom, tr(2F - F²) with F = (I + S)⁻¹ I. For r = k + ν and
the standardised principal components z of f, the statistic and its null distribution are

    T = z[1]² + ... + z[k]² + ν z[k+1]² ± √(2ν(1 - ν)) z[k] z[k+1]  ~  χ²(k - 1) + a χ²(1) + b χ²(1)

with a, b = (1 + ν ± √(1 - ν²)) / 2. The components' signs are arbitrary, so both signs' p-values
are averaged. For a term without a penalty, ν = 0 and this is the usual Wald test.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
lazy from scipy.special import chdtrc, fdtrc

from pynnet.arrays import Floats
from pynnet.inference.covariance import square_root

_WHOLE = 1e-4  # a rank this near a whole number is that number
_LEAST_VARIANCE = 1e-12  # of a component, over the first's; any less is rounding error
_NODES = 48  # of each quadrature, which then gives p to three digits


class SmoothTest(NamedTuple):
    """T / r, which is read like an F statistic on `df` = r and `residual_df`."""

    statistic: float
    df: float
    residual_df: float
    p_value: float


def smooth_test(
    coefficients: Floats, root: Floats, metric: Floats, rank: float, df: float, clustered: bool
) -> SmoothTest:
    """Test a term whose coefficients have the covariance ``root @ root.T``.

    `metric` is X'WX for the term's centred columns, and `df` is behind the covariance. If that is
    estimated from clusters, T is read as Hotelling's T², as in `Coefficients.test`.
    """
    rank = round(rank) if abs(rank - round(rank)) < _WHOLE else rank
    whole, fraction, used = int(rank), rank % 1, int(np.ceil(rank))
    half = square_root(metric).T
    axes, spreads, _ = np.linalg.svd(half @ root, full_matrices=False)
    residual_df = df - rank + 1 if clustered else df
    available = np.count_nonzero(spreads**2 > _LEAST_VARIANCE * spreads.max(initial=0.0) ** 2)
    if not 1 <= whole <= used <= available or residual_df <= 0:
        return SmoothTest(np.nan, rank, residual_df, np.nan)
    z = np.append((half @ coefficients) @ axes[:, :used] / spreads[:used], 0.0)
    factor = residual_df / df if clustered else 1.0
    statistic = factor * (z[:whole] @ z[:whole] + fraction * z[whole] ** 2)
    cross = factor * np.sqrt(2 * fraction * (1 - fraction)) * z[whole - 1] * z[whole]
    tails = [mixture_tail(statistic + sign * cross, rank, residual_df) for sign in (-1, 1)]
    return SmoothTest(float(statistic / rank), rank, residual_df, float(np.mean(tails)))


def mixture_tail(statistic: float, rank: float, df: float) -> float:
    """Return the chance that T, divided by an independent χ²(df) / df, exceeds `statistic`.

    In polar coordinates T = Q χ²(k + 1), with Q = 1 - B + B (a cos²ψ + b sin²ψ) for a uniform angle
    ψ and B ~ Beta(1, (k - 1) / 2). So the chance is a mean of F's tails, over ψ and B.
    """
    whole, fraction = int(rank), rank % 1
    scales: Floats = np.ones(1)
    weights: Floats = np.ones(1)
    count = whole
    if fraction:
        nodes, each = _quadrature()
        in_plane = (1 + fraction + np.sqrt(1 - fraction**2) * np.cos(np.pi * nodes)) / 2
        # 1 - B is the square of a radius whose density is (k - 1) radius^(k - 2).
        rest, density = (nodes**2, (whole - 1) * nodes ** (whole - 2)) if whole > 1 else (0.0, 1.0)
        scales = rest + (1 - rest) * in_plane[:, None] + np.zeros_like(nodes)
        weights, count = np.outer(each, each * density), whole + 1
    squares = max(statistic, 0.0) / scales
    tails = chdtrc(count, squares) if np.isinf(df) else fdtrc(count, df, squares / count)
    return float(np.average(tails, weights=weights))


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """Return Gauss and Legendre's nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    return (nodes + 1) / 2, weights / 2
