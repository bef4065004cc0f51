"""What the fits with coefficients share: their table, statsmodels' names, and tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from pynnet.arguments import flag, share
from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.data.labels import ESTIMATES
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.formula.restrictions import linear_restrictions
from pynnet.formula.terms import formula_text
from pynnet.inference.coefficients import TEST_COLUMNS, Coefficients, NestedTest
from pynnet.models.fit import Fit, Model

_SPANNED = 1e-5  # the share of a column that rounding may leave outside a span


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RegressionFit(Fit):
    """A fit whose coefficients have standard errors. Several classes' are ``class:term``."""

    @property
    def _coefficients(self) -> Coefficients:
        raise NotImplementedError

    @property
    def _index(self) -> pd.Index:
        """The labels of `coef_table`."""
        raise NotImplementedError

    @property
    def _labels(self) -> list[str]:
        """The labels of `params`."""
        return [":".join(map(str, np.atleast_1d(label))) for label in self._index]

    @property
    def rank(self) -> int:
        """The number of columns that are not aliased."""
        raise NotImplementedError

    def coef_table(self, level: float = 0.95, exponentiate: bool = False) -> pd.DataFrame:
        """Return each coefficient with its Wald test and limits.

        Parameters
        ----------
        level : float
            The limits' coverage.
        exponentiate : bool
            Give the estimates and limits as odds, risk or rate ratios. The standard error stays
            that of the ratio's logarithm.

        Returns
        -------
        DataFrame
            `estimate`, `std_error`, `statistic`, `p_value`, `lower` and `upper`.
        """
        table = self._coefficients.table(self._index, level)
        if flag("exponentiate", exponentiate):
            with np.errstate(over="ignore"):
                table[ESTIMATES] = np.exp(table[ESTIMATES])
        return table

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Return the coefficients' Wald limits, `lower` and `upper`."""
        return self.coef_table(level)[["lower", "upper"]]

    @property
    def path(self) -> pd.DataFrame:
        """For the result of `step`, a row per step: its `edf`, `deviance` and `aic`."""
        if not hasattr(self.selection, "moves"):
            raise AttributeError("Only the result of step() has a path.")
        moves = list(cast(Any, self.selection).moves)
        return pd.DataFrame(moves, columns=["step", "edf", "deviance", "aic"]).set_index("step")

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
                f"{self._labels[lost.argmax()]} has no standard error: it is aliased or separated, "
                "or the model is saturated."
            )
        gaps = matrix[:, used] @ own.estimates[used] + constants
        tested = own._replace(estimates=gaps, root=matrix[:, used] @ own.root[used])
        result = pd.Series(tested.test(np.arange(len(gaps))), TEST_COLUMNS, name="Wald")
        if len(gaps) == 1:
            result["estimate"], result["std_error"] = gaps[0], tested.errors[0]
        return result

    # What `anova`, `drop1`, `add1` and `step` ask for

    def with_terms(self, sample: Sample, terms: list[str]) -> Self:
        """Fit these terms, with this intercept, offsets and penalty, to a sample that has them."""
        design = self.design
        text = formula_text(design.response.name, [*terms, *design.offsets], design.intercept)
        return cast(Self, self._nested_recipe.fit(sample.with_formula(text)))

    @property
    def _nested_recipe(self) -> Model:
        return self.recipe

    def check_testable(self, function: str, tests: bool) -> None:
        """Refuse if `function` cannot choose among nested models or, if asked, give `tests`."""
        raise NotImplementedError

    @property
    def as_tested(self) -> RegressionFit:
        """The fit whose deviance and AIC are set beside those of nested models."""
        return self

    @property
    def residual_df(self) -> float:
        """The cases less the parameters."""
        raise NotImplementedError

    def mismatch(self, other: Self) -> str | None:
        """Say why a fit to the same rows cannot be tested against this one, if it cannot."""
        raise NotImplementedError

    def contains(self, smaller: Self) -> bool:
        """Tell whether this model's columns span the smaller's, and its offsets."""
        raise NotImplementedError

    def nested_test(self, smaller: Self, largest: Self) -> NestedTest:
        """Test a smaller model against this one. The `largest` of a sequence gives any scale."""
        raise NotImplementedError

    def step_criterion(self, k: float, largest: Callable[[], Self]) -> Callable[[Self], float]:
        """Return what `step` minimises, with the penalty `k` on each parameter."""
        return lambda fit: fit.deviance + k * fit.edf

    def test_notes(self) -> list[str]:
        """Say what makes tests that involve this fit approximate, or other than they seem."""
        raise NotImplementedError

    def cautions(self) -> list[str]:
        """Say why the coefficients should not be taken at face value, if there is a reason."""
        raise NotImplementedError


def combination_of(columns: Floats, wanted: Floats) -> Floats | None:
    """Return A such that ``columns @ A`` is `wanted`; None if they do not span it."""
    with single_blas_thread:
        mix = np.asarray(np.linalg.lstsq(columns, wanted)[0])
        missed = np.linalg.norm(wanted - columns @ mix, axis=0)
    return mix if (missed <= _SPANNED * np.linalg.norm(wanted, axis=0)).all() else None
