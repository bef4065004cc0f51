"""Tests between nested regressions. Each kind of fit supplies its own test."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pynnet.display import Part, Result, counted
from pynnet.errors import PynnetError
from pynnet.inference.coefficients import TEST_COLUMNS, NestedTest
from pynnet.models.fit import as_fit
from pynnet.models.regression import RegressionFit


@dataclass(frozen=True, eq=False, repr=False)
class ModelTests(Result):
    """What `anova`, `drop1` and `add1` return.

    Attributes
    ----------
    table : pandas.DataFrame
        A row per model: its `edf`, `deviance` and `aic`, and a test's `statistic`, `df` and
        `p_value`. The heading names the test. That of `anova` has R's `residual_df` too.
    """

    table: pd.DataFrame
    heading: str
    notes: tuple[str, ...]

    def _parts(self) -> list[Part]:
        forms = {"deviance": ".3f", "aic": ".3f", "statistic": ".4f", "p_value": ".4g"}
        cells = {
            name: ["" if np.isnan(v) else format(v, forms.get(name, ".7g")) for v in column]
            for name, column in self.table.items()
        }
        return [self.heading, pd.DataFrame(cells, self.table.index), *self.notes]


def anova(*fits: RegressionFit) -> ModelTests:
    """Test nested `linear` or `multinom` models against each other, from the smallest up.

    The tests are likelihood ratios, or F tests where the largest model's dispersion is estimated.
    A linear fit with groups or sampling weights gets Wald tests, from its sandwich errors.

    Parameters
    ----------
    *fits : LinearFit or MultinomFit
        Fits to the same rows. Given one, its terms are added in turn. Firth fits by `multinom` get
        penalised likelihood ratios.

    Returns
    -------
    ModelTests

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.multinom("Sat ~ Infl + Cont", pn.datasets.load("housing"), weights="Freq")
    >>> pn.anova(fit.update(". ~ . - Cont"), fit).table["df"].tolist()
    [nan, 2.0]
    """
    if not fits:
        raise PynnetError("Give anova one or more fits.")
    fits = tuple(regression_fit(fit, "anova") for fit in fits)
    first = fits[0]
    if len(fits) == 1:
        terms = list(first.design.terms)
        models = [*(first.with_terms(first.sample, terms[:k]) for k in range(len(terms))), first]
    else:
        models = sorted(fits, key=lambda fit: fit.edf)
        for small, large in pairwise(models):
            _check_comparable(small, large)
    tests = [large.nested_test(small, models[-1]) for small, large in pairwise(models)]
    index = pd.Index([_right_side(fit) for fit in models], name="model")
    subject = f"nested models\n\nResponse: {first.design.response.name}"
    result = model_tests(models, tests, index, subject)
    result.table.insert(1, "residual_df", [fit.residual_df for fit in models])
    return result


def regression_fit(thing: Any, function: str, tests: bool = True) -> RegressionFit:
    """Return a fit whose nested models can be ranked and, if there are to be `tests`, tested."""
    fit = as_fit(thing)
    if not isinstance(fit, RegressionFit):
        raise PynnetError(
            f"{function} takes linear() and multinom() fits, not {type(fit).__name__}. For a "
            "network, use term_tests() or compare()."
        )
    fit.check_testable(function, tests)
    return fit


def model_tests(
    models: list[RegressionFit], tests: list[NestedTest], index: pd.Index, subject: str
) -> ModelTests:
    """Tabulate models, each but the first with a test."""
    names = {test.name for test in tests}
    if "F" in names:  # a chi-square over its df is an F whose scale is known
        tests = [
            t if t.name == "F" else t._replace(statistic=t.statistic / (t.df or 1)) for t in tests
        ]
    shown = [model.as_tested for model in models]
    fits = [(fit.edf, fit.deviance, fit.aic if fit.has_likelihood else np.nan) for fit in shown]
    results = [(np.nan,) * 3, *(test[:3] for test in tests)]
    table = pd.DataFrame(
        np.hstack([fits, results]), index, ["edf", "deviance", "aic", *TEST_COLUMNS]
    )
    notes = dict.fromkeys(note for model in models for note in model.test_notes())
    name = "F" if "F" in names else min(names, default="No")
    return ModelTests(table, f"{name} tests of {subject}", tuple(notes))


def _right_side(fit: RegressionFit) -> str:
    return fit.design.expanded.removeprefix(f"{fit.design.response.name} ~ ")


def _check_comparable(small: RegressionFit, large: RegressionFit) -> None:
    one, other = small.sample, large.sample
    if type(small) is not type(large):
        raise PynnetError("Give anova fits of one kind: all by linear(), or all by multinom().")
    if not one.index.equals(other.index):
        sizes = f"{counted(len(one), 'row')} against {len(other):,}"
        raise PynnetError(
            f"The fits are to different rows ({sizes}), so their deviances cannot be compared. "
            "Missing values are the usual cause: drop those rows from the data first, or use "
            "drop1() or add1(), which keep to one set of rows."
        )
    if not np.array_equal(one.weights, other.weights):
        raise PynnetError("The fits have different weights, so cannot be compared.")
    if reason := large.mismatch(small):
        raise PynnetError(reason)
    if not large.contains(small):
        raise PynnetError(
            f"The model ~ {_right_side(small)} is not a special case of ~ {_right_side(large)}, so "
            "no test applies. Compare their aic, or use compare()."
        )
