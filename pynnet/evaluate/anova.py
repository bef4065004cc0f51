"""Likelihood-ratio tests between multinomial models."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.sample import Sample
from pynnet.display import Part, Printable, counted
from pynnet.errors import PynnetError
from pynnet.formula.terms import formula_text
from pynnet.models.fit import Fit
from pynnet.models.multinom.covariance import TEST_COLUMNS, class_order, nested_test
from pynnet.models.multinom.fit import MultinomFit
from pynnet.models.multinom.tables import ratio_name
from pynnet.models.outputs import offsets_of

NO_TEST = (np.nan,) * 3


@dataclass(frozen=True, eq=False, repr=False)
class ModelTests(Printable):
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
    for fit in fits:
        check_testable(fit, "anova")
    first = fits[0]
    if len(fits) == 1:
        terms = list(first.design.terms)
        models = [*(with_terms(first, first.sample, terms[:k]) for k in range(len(terms))), first]
    else:
        models = sorted(fits, key=lambda fit: fit.edf)
        for small, large in pairwise(models):
            _check_comparable(small, large)
    tests = [NO_TEST, *(nested_test(small, large) for small, large in pairwise(models))]
    index = pd.Index([_right_side(fit) for fit in models], name="model")
    table = model_table(models, tests, index)
    table.insert(1, "residual_df", first.nobs * len(first.compared) - table["edf"])
    heading = "Likelihood ratio tests of Multinomial Models\n\nResponse: "
    return ModelTests(table, heading + first.design.response.name, notes_on(models))


def multinom_term_tests(fit: MultinomFit, labels: list[str]) -> tuple[pd.DataFrame, str]:
    """Test these terms as `term_tests` does for a multinomial fit; return a table and its title.

    A likelihood-ratio test sets aside the interactions that contain its term (type II).
    """
    if fit.sandwich:
        return fit.wald_tests().loc[labels], "Robust Wald tests of each term's coefficients"
    parts, tests = {label: set(p) for label, p in fit.design.term_factors.items()}, []
    for label in labels:
        others = [other for other in parts if not parts[label] <= parts[other]]
        whole = len(others) + 1 == len(parts)
        large = fit if whole else with_terms(fit, fit.sample, [*others, label])
        tests.append(nested_test(with_terms(fit, fit.sample, others), large))
    table = pd.DataFrame(tests, pd.Index(labels, name="term"), TEST_COLUMNS)
    return table, f"{ratio_name(fit)} tests of each term, given those that do not contain it"


def check_multinom(fit: Any, function: str) -> None:
    """Refuse anything but a multinomial fit that has a likelihood."""
    if not isinstance(fit, MultinomFit):
        advice = " For a network, use term_tests() or compare()." if isinstance(fit, Fit) else ""
        raise PynnetError(f"{function} takes multinom() fits, not {type(fit).__name__}.{advice}")
    fit.loglik()


def check_testable(fit: Any, function: str) -> None:
    """Refuse a fit whose likelihood ratios are not chi-square."""
    check_multinom(fit, function)
    if fit.sample.groups is not None:
        raise PynnetError(
            f"{function} gives likelihood-ratio tests, which take rows to be independent, but this "
            "fit has groups. fit.wald_tests() gives tests that allow for them."
        )


def with_terms(fit: MultinomFit, sample: Sample, terms: list[str]) -> MultinomFit:
    """Fit these terms, with the fit's intercept and offsets, to a sample that holds them all."""
    design = fit.design
    text = formula_text(design.response.name, [*terms, *design.offsets], design.intercept)
    return fit.fit_alike(sample.with_formula(text))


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
    one, other = small.sample, large.sample
    if not one.index.equals(other.index):
        sizes = f"{counted(len(one), 'row')} against {len(other):,}"
        raise PynnetError(
            f"The fits are to different rows ({sizes}), so their deviances cannot be compared. "
            "Missing values are the usual cause: drop those rows from the data first, or use "
            "drop1() or add1(), which keep to one set of rows."
        )
    if not _same_response(small, large) or not np.array_equal(one.weights, other.weights):
        raise PynnetError("The fits have different responses or weights, so cannot be compared.")
    if small.decay != large.decay:
        raise PynnetError("The fits have different decay. Choose a decay by cross_validate().")
    if small.firth != large.firth:
        raise PynnetError("Only some of the fits have firth=True. Use it for all, or for none.")
    if not _is_nested(small, large):
        raise PynnetError(
            f"The model ~ {_right_side(small)} is not a special case of ~ {_right_side(large)}, so "
            "no likelihood-ratio test applies. Compare their aic, or use compare()."
        )


def _same_response(one: MultinomFit, other: MultinomFit) -> bool:
    if one.output != other.output or set(one.output_names) != set(other.output_names):
        return False
    return np.array_equal(one.targets, other.targets[:, class_order(one, other)])


def _offsets(fit: MultinomFit) -> Floats:
    offsets = offsets_of(fit.sample.inputs, fit.output, fit.network.outputs)
    return np.zeros((1, fit.network.outputs)) if offsets is None else offsets


def _is_nested(small: MultinomFit, large: MultinomFit) -> bool:
    """Tell whether the larger model's columns span the smaller's, and its offsets."""
    gaps = _offsets(small) - _offsets(large)[:, class_order(small, large)]
    gaps = np.broadcast_to(gaps - gaps[:, :1], small.targets.shape)
    counted_rows = (small.sample.weights > 0) & small.targets.any(axis=1)
    wanted = np.hstack([small.criterion.data.x.T, gaps])[counted_rows]
    columns = large.criterion.data.x.T[counted_rows]
    missed = wanted - columns @ np.linalg.lstsq(columns, wanted, rcond=None)[0]
    return bool((np.linalg.norm(missed, axis=0) <= 1e-5 * np.linalg.norm(wanted, axis=0)).all())
