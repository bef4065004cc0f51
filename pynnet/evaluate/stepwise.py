"""Dropping and adding the terms of a regression, one at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pynnet.arguments import choice, flag, number, whole_number
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError, suggestion, warn
from pynnet.evaluate.anova import ModelTests, model_tests, regression_fit
from pynnet.formula.syntax import names_in
from pynnet.formula.terms import expand, formula_text, update_formula
from pynnet.inference.coefficients import NestedTest
from pynnet.models.regression import RegressionFit
from pynnet.parallel import check_interrupt

Term = frozenset[str]  # the expressions that it crosses
Terms = dict[Term, str]  # with their labels
_LEAST_GAIN = 1e-7  # in AIC; less is rounding error


def drop1(fit: RegressionFit, scope: Any = None) -> ModelTests:
    """Drop each term of a `linear` or `multinom` model in turn, on the same rows.

    Parameters
    ----------
    fit : LinearFit or MultinomFit
    scope : str or list of str, optional
        The terms to try. By default, all that are not part of an interaction in the model.

    Returns
    -------
    ModelTests
        Indexed by term, with the fit itself first, as ``<none>``.

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.multinom("Sat ~ Infl * Cont", pn.datasets.load("housing"), weights="Freq")
    >>> pn.drop1(fit).table.index.tolist()
    ['<none>', 'Infl:Cont']
    """
    fit = regression_fit(fit, "drop1")
    terms = _terms_of(fit)
    tried = _droppable(terms, {}) if scope is None else _within(_read_scope(fit, scope), terms)
    models = [fit.with_terms(fit.sample, [v for t, v in terms.items() if t != u]) for u in tried]
    tests = [fit.nested_test(model, fit) for model in models]
    return _single_terms("deletions", fit, [terms[term] for term in tried], models, tests)


def add1(fit: RegressionFit, scope: Any) -> ModelTests:
    """Add each of several terms to a `linear` or `multinom` model in turn, on one set of rows.

    If the new terms have missing values, every model is fitted without those rows.

    Parameters
    ----------
    fit : LinearFit or MultinomFit
    scope : str or list of str
        The terms to try, as in ``"~ . + age + smoke"`` or ``"~ .^2"``, where the dot is the fit's
        terms. An interaction is tried only if its parts in `scope` are all in the model.

    Returns
    -------
    ModelTests
        Indexed by term, with the model before any addition first, as ``<none>``.

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.multinom("Sat ~ Infl", pn.datasets.load("housing"), weights="Freq")
    >>> pn.add1(fit, "~ . + Type + Cont").table.index.tolist()
    ['<none>', 'Type', 'Cont']
    """
    fit = regression_fit(fit, "add1")
    terms, upper = _terms_of(fit), _read_scope(fit, scope)
    if not (tried := _addable(terms, upper)):
        raise PynnetError("scope has no term to add: all of them are in the model.")
    base, sample = _on_common_rows(fit, upper)
    models = [fit.with_terms(sample, [*terms.values(), upper[term]]) for term in tried]
    tests = [model.nested_test(base, model) for model in models]
    return _single_terms("additions", base, [upper[term] for term in tried], models, tests)


@dataclass(frozen=True)
class Steps:
    """The changes by which `step` chose a fit's terms, after the start."""

    moves: tuple[tuple[str, float, float, float], ...]
    prefix: ClassVar[str] = ""

    def for_refit(self) -> None:
        """Refuse, if terms were chosen with the help of the rows that folds would hold out."""
        if len(self.moves) > 1:
            raise PynnetError(
                "step() chose this fit's terms on all the rows, so cross-validation would flatter "
                "it. Judge it on other rows, with score(fit, newdata) or compare(fit, "
                "newdata=newdata, folds=None). fit.update() takes the terms as fixed in advance."
            )


def step(
    fit: RegressionFit,
    scope: Any = None,
    *,
    direction: str | None = None,
    k: float = 2.0,
    steps: int = 1000,
    trace: bool = False,
) -> Any:
    """Choose a regression's terms by AIC, one change at a time, on one set of rows.

    For a linear fit, overdispersion makes that QAIC, and groups or sampling weights make it
    Takeuchi's criterion. The chosen model's p values and intervals take no account of the choosing.

    Parameters
    ----------
    fit : LinearFit or MultinomFit
        Where to start.
    scope : str or dict, optional
        The largest model, as for `add1`; or ``{"lower": ..., "upper": ...}``, where the terms of
        ``lower`` are never dropped. By default the largest model is the fit.
    direction : {"both", "backward", "forward"}, optional
        By default both ways if there is a `scope`, and otherwise backward.
    k : float
        The penalty on each degree of freedom: 2 for AIC, log(n) for BIC.
    steps : int
        The most changes to make.
    trace : bool
        Print each change as it is made.

    Returns
    -------
    LinearFit or MultinomFit
        The chosen fit. Its ``path`` lists the changes.

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.multinom("low ~ lwt + ftv + smoke", pn.datasets.load("birthwt"))
    >>> pn.step(fit).design.formula
    'low ~ lwt + smoke'
    """
    fit = regression_fit(fit, "step", tests=False)
    k, steps, trace = number("k", k), whole_number("steps", steps), flag("trace", trace)
    direction = direction or ("backward" if scope is None else "both")
    choice("direction", direction, ("both", "backward", "forward"))
    lower, upper = _bounds(fit, scope)
    if direction == "backward":
        upper = {}
    current, sample = _on_common_rows(fit, upper)
    widest = list((_terms_of(fit) | upper).values())
    criterion = current.step_criterion(k, lambda: fit.with_terms(sample, widest))
    moves, change = [], "<start>"
    while True:
        moves.append((change, current.edf, current.as_tested.deviance, criterion(current)))
        if trace:
            print(f"{change}: AIC {criterion(current):.2f}, {current.design.expanded}", flush=True)
        terms, options = _terms_of(current), {}
        # Of two aliased terms, the later is the one to drop.
        for term in _droppable(terms, lower)[::-1] if direction != "forward" else ():
            options[f"- {terms[term]}"] = [label for t, label in terms.items() if t != term]
        for term in _addable(terms, upper):
            options[f"+ {upper[term]}"] = [*terms.values(), upper[term]]
        best = current
        for label, labels in options.items() if len(moves) <= steps else ():
            check_interrupt()
            model = fit.with_terms(sample, labels)
            if label.startswith("-") and model.rank == current.rank:  # aliased: it goes first
                best, change = model, label
                break
            if criterion(model) < criterion(best) - _LEAST_GAIN:
                best, change = model, label
        if best is current:
            break
        current = best
    if found := current.cautions():
        warn(" ".join(found))
    return replace(current, source=fit.source, selection=Steps(tuple(moves)))


def _terms_of(fit: RegressionFit) -> Terms:
    return {frozenset(parts): label for label, parts in fit.design.term_factors.items()}


def _read_scope(fit: RegressionFit, scope: Any) -> Terms:
    if isinstance(scope, list | tuple | pd.Index) and all(isinstance(t, str) for t in scope):
        scope = " + ".join(scope) or "1"
    if not isinstance(scope, str):
        raise PynnetError(f'scope must be terms such as "~ . + age", not {type(scope).__name__}.')
    design = fit.design  # the dot stands for its terms, as an offset cannot be crossed
    own = formula_text(design.response.name, list(design.terms), design.intercept)
    text = update_formula(own, scope if "~" in scope else f"~ {scope}")
    return {frozenset(parts): ":".join(parts) for parts in expand(text).terms}


def _bounds(fit: RegressionFit, scope: Any) -> tuple[Terms, Terms]:
    bounds = scope if isinstance(scope, Mapping) else {"upper": scope}
    for name in bounds:
        choice("Each key of scope", name, ("lower", "upper"))
    terms, lower, upper = _terms_of(fit), bounds.get("lower"), bounds.get("upper")
    kept = {} if lower is None else _within(_read_scope(fit, lower), terms)
    return kept, terms | ({} if upper is None else _read_scope(fit, upper))


def _within(named: Terms, terms: Terms) -> Terms:
    for term, label in named.items():
        if term not in terms:
            hint = suggestion(label, terms.values())
            raise PynnetError(f"scope names {label}, which is not a term of the model.{hint}")
    return named


def _droppable(terms: Terms, kept: Terms) -> list[Term]:
    return [t for t in terms if t not in kept and not any(t < other for other in terms)]


def _addable(terms: Terms, upper: Terms) -> list[Term]:
    absent = [term for term in upper if term not in terms]
    return [term for term in absent if not any(other < term for other in absent)]


def _on_common_rows(fit: RegressionFit, upper: Terms) -> tuple[RegressionFit, Sample]:
    """Return the fit, and a sample that holds all the terms, on the rows that they all have."""
    design, terms = fit.design, _terms_of(fit)
    labels = [*(upper | terms).values(), *design.offsets]
    text = formula_text(design.response.name, labels, design.intercept)
    needed = {name for tree in expand(text).trees for name in names_in(tree)}
    if not (absent := needed - set(design.prototypes) - set(design.constants)):
        return fit, fit.sample
    if fit.source.data is None:
        raise PynnetError(
            f"This fit holds only its own variables, and not {', '.join(sorted(absent))}. Fit it "
            "again from a formula and a data frame that has them."
        )
    sample = fit.source.read(text, fit.source.data, **fit.recipe.reading)[0]
    if not (own := np.isin(sample.rows, fit.sample.rows)).all():
        sample = sample.take(own)
    if len(sample) == len(fit.sample):
        return fit, sample
    warn(
        f"The terms in scope are missing in some rows, so all models are fitted to {len(sample):,} "
        f"rows and not the fit's {len(fit.sample):,}."
    )
    if sample.design.response.levels != design.response.levels:
        raise PynnetError("Those rows lack a whole class. Leave the terms at fault out of scope.")
    return fit.with_terms(sample, list(terms.values())), sample


def _single_terms(
    kind: str,
    base: RegressionFit,
    labels: list[str],
    models: list[RegressionFit],
    tests: list[NestedTest],
) -> ModelTests:
    subject = f"single term {kind}\n\nModel: {base.design.expanded}, on {len(base.sample):,} rows"
    return model_tests([base, *models], tests, pd.Index(["<none>", *labels], name="term"), subject)
