"""Wald tests and limits for a regression's coefficients, and tests of nested models."""

from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.special import chdtrc, fdtrc, ndtr, stdtr

from pynnet.arguments import share
from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.inference.covariance import inverse_root, t_quantile

TEST_COLUMNS = ["statistic", "df", "p_value"]


class NestedTest(NamedTuple):
    """A test of one model against a larger one, and the name of its kind."""

    statistic: float
    df: float
    p_value: float
    name: str


def ratio_test(gain: float, df: float, error_df: float = np.inf) -> NestedTest:
    """Test a fall in the scaled deviance: by F if the scale has finite `error_df`."""
    gain, is_f = float(np.maximum(gain, 0.0)), not np.isinf(error_df)
    name = "F" if is_f else "Likelihood-ratio"
    if df <= 0:
        return NestedTest(np.nan if is_f else gain, df, np.nan, name)
    if is_f:
        return NestedTest(gain / df, df, float(fdtrc(df, error_df, gain / df)), name)
    return NestedTest(gain, df, float(chdtrc(df, gain)), name)


class Coefficients(NamedTuple):
    """Estimates, NaN where aliased, and a row for each whose inner products are covariances."""

    estimates: Floats
    root: Floats
    df: float  # of the t distribution; infinite for the normal
    clustered: bool = False  # so that the whole covariance, and not only its scale, has that df

    @property
    def errors(self) -> Floats:
        """The standard errors."""
        return np.sqrt(np.square(self.root).sum(axis=1))

    @property
    def covariance(self) -> Floats:
        """The covariance matrix."""
        with single_blas_thread:
            return self.root @ self.root.T

    def table(self, index: pd.Index, level: float) -> pd.DataFrame:
        """Return each coefficient with its Wald test and limits."""
        estimates, errors = self.estimates, self.errors
        reach = t_quantile(share("level", level), self.df) * errors
        statistic = estimates / np.where(errors > 0, errors, np.nan)
        tail = ndtr(-abs(statistic)) if np.isinf(self.df) else stdtr(self.df, -abs(statistic))
        columns = {"estimate": estimates, "std_error": errors, "statistic": statistic}
        columns |= {"p_value": 2 * tail, "lower": estimates - reach, "upper": estimates + reach}
        return pd.DataFrame(columns, index)

    def test(self, rows: Ints) -> tuple[float, float, float]:
        """Test that these coefficients are all zero: the statistic, its df and p.

        The statistic is a chi-square. With finite `df` it is read by F: as Hotelling's T² if the
        errors are clustered, and otherwise as in least squares.
        """
        rows = rows[~np.isnan(self.estimates[rows])]
        root, count = self.root[rows], rows.size
        if not count or np.isnan(root).any():
            return np.nan, count, np.nan
        with single_blas_thread:
            scores = self.estimates[rows] @ inverse_root(root @ root.T)
        if scores.size < count:  # too few groups to judge so many coefficients
            return np.nan, count, np.nan
        statistic = float(scores @ scores)
        if np.isinf(self.df):
            return statistic, count, float(chdtrc(count, statistic))
        spare = self.df - count + 1 if self.clustered else self.df
        return statistic, count, float(fdtrc(count, spare, statistic * spare / (self.df * count)))
