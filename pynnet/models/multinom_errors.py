"""The covariance of a multinomial model's coefficients, and Wald tests.

The Hessian is inverted in working coordinates, where the predictors' units cannot harm it.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pynnet.arguments import check_memory
from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.inference.sandwich import inverse_root, square_root
from pynnet.models.cases import as_cases
from pynnet.models.spread import error_freedom

if TYPE_CHECKING:
    from pynnet.models.multinom_fit import MultinomFit

TEST_COLUMNS = ["statistic", "df", "p_value"]


def covariance_root(fit: "MultinomFit") -> Floats:
    """Return R, with a row for each of `wts`, such that R R' is their covariance."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    if not fit.theta.size:
        return np.zeros((fit.network.size, 0))
    with single_blas_thread:
        factor, failed = dpotrf(fit.information + np.diag(2 * fit.criterion.decay))
        if failed:  # a search that stopped short of a minimum
            return np.full((fit.network.size, 1), np.nan)
        root = dtrtri(factor)[0]
        if fit.sandwich:
            root = root @ (root.T @ square_root(_meat(fit)))
        return fit.criterion.raw_wts(root.T, fit.basis).T


def _meat(fit: "MultinomFit") -> Floats:
    cases = as_cases(fit.sample, fit.output)
    check_memory("Robust standard errors", 2 * len(cases) * fit.theta.size, "Use fewer terms.")
    criterion = fit.criterion if cases is fit.sample else fit.recipe.criterion(cases, fit.basis)
    return cases.cases.meat(criterion.scores(fit.theta))


def wald_test(fit: "MultinomFit", columns: Sequence[int]) -> tuple[float, float, float]:
    """Test that these inputs have no effect on any class: the statistic, its df and p.

    The statistic is a chi-square. With G groups it is read as Hotelling's T², by F on G - df.
    """
    from scipy.special import chdtrc, fdtrc

    places = np.arange(fit.estimates.size).reshape(len(fit.compared), -1)
    rows = places[:, np.array(columns, int) + fit.design.intercept].ravel()
    rows = rows[~np.isnan(fit.estimates[rows])]
    root = fit.root[rows]
    if not rows.size or np.isnan(root).any():
        return np.nan, rows.size, np.nan
    with single_blas_thread:
        scores = fit.estimates[rows] @ inverse_root(root @ root.T)
    if scores.size < rows.size:  # too few groups to judge so many coefficients
        return np.nan, rows.size, np.nan
    statistic, df, freedom = float(scores @ scores), rows.size, error_freedom(fit)
    if np.isinf(freedom):
        return statistic, df, float(chdtrc(df, statistic))
    spare = freedom - df + 1
    return statistic, df, float(fdtrc(df, spare, statistic * spare / (freedom * df)))


def ratio_test(gain: float, df: float) -> tuple[float, float, float]:
    """Test a fall in the deviance: the statistic, its df and p."""
    from scipy.special import chdtrc

    statistic = max(gain, 0.0)
    return statistic, df, float(chdtrc(df, statistic)) if df > 0 else np.nan
