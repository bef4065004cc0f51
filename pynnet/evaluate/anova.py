"""Likelihood-ratio tests between multinomial models."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, cast

import numpy as np
import pandas as pd

from pynnet.display import Part, Result, counted
from pynnet.errors import PynnetError
from pynnet.inference.coefficients import TEST_COLUMNS
from pynnet.models.fit import as_fit
from pynnet.models.multinom.fit import MultinomFit
from pynnet.models.multinom.tests import (
    is_nested,
    nested_test,
    same_response,
)

NO_TEST = (np.nan,) * 3


@dataclass(frozen=True, eq=False, repr=False)
class ModelTests(Result):
    """What `anova`, `drop1` and `add1` return.

    Attributes
    ----------
    table : pandas.DataFrame
        A row per model: its `edf`, `deviance` and `aic`, and a likelihood-ratio test's
        `statistic`, `df` and `p_value`. That of `anova` has R's `residual_df` too.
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


def anova(*fits: MultinomFit) -> ModelTests:
    """Test nested multinomial models against each other, from the smallest up.

    Parameters
    ----------
    *fits : MultinomFit
        Fits to the same rows. Given one, its terms are added in turn. Firth fits get penalised
        likelihood ratios.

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
    fits = tuple(likelihood_fit(fit, "anova") for fit in fits)
    first = fits[0]
    if len(fits) == 1:
        terms = list(first.design.terms)
        models = [*(first._with_terms(first.sample, terms[:k]) for k in range(len(terms))), first]
    else:
        models = sorted(fits, key=lambda fit: fit.edf)
        for small, large in pairwise(models):
            _check_comparable(small, large)
    tests = [NO_TEST, *(ratio_test(small, large) for small, large in pairwise(models))]
    index = pd.Index([_right_side(fit) for fit in models], name="model")
    table = model_table(models, tests, index)
    table.insert(1, "residual_df", len(first.sample) * len(first.compared) - table["edf"])
    heading = "Likelihood ratio tests of Multinomial Models\n\nResponse: "
    return ModelTests(table, heading + first.design.response.name, notes_on(models))


def likelihood_fit(thing: Any, function: str, independent: bool = True) -> MultinomFit:
    """Return a fit that has nested models and a likelihood; if need be, of `independent` rows."""
    fit: Any = as_fit(thing)
    if not hasattr(fit, "_with_terms"):
        raise PynnetError(
            f"{function} takes multinom() fits, not {type(fit).__name__}. For a network, use "
            "term_tests() or compare()."
        )
    fit.loglik()
    if independent and fit.sample.groups is not None:
        raise PynnetError(
            f"{function} gives likelihood-ratio tests, which take rows to be independent, but this "
            "fit has groups. fit.wald_tests() gives tests that allow for them."
        )
    return cast(MultinomFit, fit)


def ratio_test(small: MultinomFit, large: MultinomFit) -> tuple[float, float, float]:
    """Return the likelihood-ratio statistic of two nested fits, its df and p."""
    return nested_test(small._solution, large._solution)


def model_table(models: list[MultinomFit], tests: list[Any], index: pd.Index) -> pd.DataFrame:
    """Tabulate models, each with a test."""
    rows = [(m.edf, m.deviance, m.aic, *test) for m, test in zip(models, tests, strict=True)]
    return pd.DataFrame(rows, index, ["edf", "deviance", "aic", *TEST_COLUMNS])


def notes_on(models: list[MultinomFit]) -> tuple[str, ...]:
    """Say what makes the tests approximate, or other than they seem."""
    causes = {
        "Some of these models are separated (firth=True is the remedy)": any(
            fit.runaway for fit in models
        ),
        "Some of these models did not converge": any(fit.convergence for fit in models),
        "Decay shrinks the coefficients": any(fit.decay for fit in models),
    }
    notes = [f"{cause}, so p values are approximate." for cause, on in causes.items() if on]
    if models[0].firth:
        notes.append(
            "These are Firth fits. Each statistic is a penalised likelihood ratio, under the larger"
            "\nmodel's penalty, and not the difference of the deviances."
        )
    return tuple(notes)


def _right_side(fit: MultinomFit) -> str:
    return fit.design.expanded.removeprefix(f"{fit.design.response.name} ~ ")


def _check_comparable(small: MultinomFit, large: MultinomFit) -> None:
    one, other, solutions = small.sample, large.sample, (small._solution, large._solution)
    if not one.index.equals(other.index):
        sizes = f"{counted(len(one), 'row')} against {len(other):,}"
        raise PynnetError(
            f"The fits are to different rows ({sizes}), so their deviances cannot be compared. "
            "Missing values are the usual cause: drop those rows from the data first, or use "
            "drop1() or add1(), which keep to one set of rows."
        )
    if not same_response(*solutions) or not np.array_equal(one.weights, other.weights):
        raise PynnetError("The fits have different responses or weights, so cannot be compared.")
    if small.decay != large.decay:
        raise PynnetError("The fits have different decay. Choose a decay by cross_validate().")
    if small.firth != large.firth:
        raise PynnetError("Only some of the fits have firth=True. Use it for all, or for none.")
    if not is_nested(*solutions):
        raise PynnetError(
            f"The model ~ {_right_side(small)} is not a special case of ~ {_right_side(large)}, so "
            "no likelihood-ratio test applies. Compare their aic, or use compare()."
        )
