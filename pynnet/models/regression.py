"""What the fits with coefficients share: statsmodels' names, and linear hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pynnet.arguments import share
from pynnet.errors import PynnetError
from pynnet.formula.restrictions import linear_restrictions
from pynnet.inference.coefficients import TEST_COLUMNS, Coefficients
from pynnet.models.fit import Fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RegressionFit(Fit):
    """A fit whose coefficients have standard errors. Several classes' are ``class:term``."""

    @property
    def _coefficients(self) -> Coefficients:
        raise NotImplementedError

    @property
    def _labels(self) -> list[str]:
        raise NotImplementedError

    def coef_table(self, level: float = 0.95) -> pd.DataFrame:
        """Return `estimate`, `std_error`, `statistic`, `p_value`, `lower` and `upper`."""
        raise NotImplementedError

    def _table(self) -> pd.DataFrame:
        return self.coef_table()

    def _flat(self, level: float = 0.95) -> pd.DataFrame:
        return self.coef_table(level).set_axis(self._labels)

    @property
    def params(self) -> pd.Series:
        """The coefficients."""
        return self._flat()["estimate"]

    @property
    def bse(self) -> pd.Series:
        """Their standard errors."""
        return self._flat()["std_error"]

    @property
    def tvalues(self) -> pd.Series:
        """Their Wald statistics."""
        return self._flat()["statistic"]

    @property
    def pvalues(self) -> pd.Series:
        """Their p-values."""
        return self._flat()["p_value"]

    @property
    def llf(self) -> float:
        """The log-likelihood."""
        return self.loglik()

    @property
    def llnull(self) -> float:
        """The log-likelihood of the model with only intercepts and offsets."""
        return self.llf - (self.null_deviance - self.deviance) / 2

    @property
    def endog_names(self) -> str:
        """The response's name."""
        return self.design.response.name

    @property
    def rsquared(self) -> float | None:
        """R-squared, for a fit by least squares."""
        return self.r_squared if self.family.least_squares else None

    @property
    def prsquared(self) -> float | None:
        """McFadden's R-squared, one less `llf` over `llnull`, for classes and counts."""
        if self.family.free_dispersion:  # a density depends on the response's units
            return None
        if self.has_likelihood:
            return 1 - self.llf / self.llnull
        # Survey-weighted classes have the same ratio, of weighted log losses.
        return self.deviance_explained if self.family.probability else None

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return limits with coverage 1 - `alpha`, in columns 0 and 1."""
        return self._flat(1 - share("alpha", alpha))[["lower", "upper"]].set_axis([0, 1], axis=1)

    def hypothesis(self, restrictions: str | Sequence[str]) -> pd.Series:
        """Test linear restrictions on the coefficients, by Wald's test.

        Parameters
        ----------
        restrictions : str or list of str
            Equations in the labels of `params`, such as ``"High:InflHigh = Medium:InflHigh"`` or
            ``"2 * age - lwt = 0.1"``. Commas or a list give several, and so does ``a = b = c``.

        Returns
        -------
        Series
            The chi-square `statistic`, its `df` and `p_value`. A single restriction also has the
            `estimate` of its left side less its right, and the `std_error`.
        """
        matrix, constants = linear_restrictions(restrictions, self._labels)
        own, used = self._coefficients, matrix.any(axis=0)
        if (lost := used & np.isnan(own.estimates + own.errors)).any():
            raise PynnetError(
                f"{self._labels[lost.argmax()]} has no standard error: it is aliased or separated."
            )
        gaps = matrix[:, used] @ own.estimates[used] + constants
        tested = Coefficients(gaps, matrix[:, used] @ own.root[used], own.df)
        result = pd.Series(tested.test(np.arange(len(gaps))), TEST_COLUMNS, name="Wald")
        if len(gaps) == 1:
            result["estimate"], result["std_error"] = gaps[0], tested.errors[0]
        return result
