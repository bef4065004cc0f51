"""A test for each term of the formula."""

import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Bools
from pynnet.data.sample import Sample
from pynnet.display import LINE_WIDTH, Part, Printable
from pynnet.errors import PynnetError, suggestion
from pynnet.evaluate.anova import multinom_term_tests
from pynnet.inference.score_test import Hypothesis, Result, score_test
from pynnet.interpret.questions import Question, single_terms, variables_and_products
from pynnet.interpret.subject import spread_of
from pynnet.models.avnnet.fit import AvnnetFit
from pynnet.models.cases import as_cases
from pynnet.models.fit import Fit
from pynnet.models.multinom.fit import MultinomFit
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet.api import nnet_recipe
from pynnet.models.nnet.fit import NnetFit, NnetModel
from pynnet.models.nnet.penalty import FOLDS, Choice
from pynnet.network.shape import Activation, Output
from pynnet.parallel import run
from pynnet.tables.values import listing

_UNITS_APART = 4  # for each variable of an interaction


@dataclass(frozen=True, eq=False, repr=False)
class TermTests(Printable):
    """What `term_tests` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        Indexed by term: the F ``statistic``, its ``df`` and ``residual_df``, and ``p_value``.
        For `multinom` the statistic is a chi-square, and has no ``residual_df``.
    """

    table: pd.DataFrame
    clustered: bool
    title: str = "Score tests of each term, given all the others"
    notes: tuple[str, ...] = ()

    def _parts(self) -> list[Part]:
        parts: list[Part] = [
            self.title + (", allowing for groups" if self.clustered else ""),
            self.table,
        ]
        if self.notes:
            parts.append("\n".join(textwrap.fill(note, LINE_WIDTH) for note in self.notes))
        if self.table.p_value.isna().any():
            units = "groups" if self.clustered else "rows"
            text = (
                "A term has no test if the others already span it (df is 0), or if there are too "
                f"few {units} for its df."
            )
            parts.append(textwrap.fill(text, LINE_WIDTH))
        return parts


def term_tests(fit: Fit, terms: Any = None, n_jobs: int | None = None) -> TermTests:
    """Test whether each term of the formula adds anything to the others.

    The network is fitted again without the term, and a score test asks whether the term explains
    its residuals. The test allows for unequal variance, weights and groups. Hidden units can
    build ``I(x^2)`` and ``x:z`` for themselves, so a variable is tested with all its terms, and
    a product against a network in which its variables are additive. A `multinom` fit gets
    likelihood-ratio tests, or Wald tests where its standard errors are a sandwich's.

    Parameters
    ----------
    fit : Fit
        From `nnet`, `multinom` or `avnnet`.
    terms : str or list, optional
        Labels as the formula's terms are printed; by default, all of them.
    n_jobs : int, optional
        As in joblib. It never changes the result.

    Returns
    -------
    TermTests

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.nnet("O3 ~ temp + ibh", pn.datasets.load("ozone"), 2, decay=0.001, seed=1)
    >>> bool(pn.term_tests(fit).table.p_value["temp"] < 0.001)
    True
    """
    fit = spread_of(fit).fit
    fit.sample.cases.require_type("Tests")
    if isinstance(fit, MultinomFit):
        table, title = multinom_term_tests(fit, list(_asked(single_terms(fit.design), terms)))
        return TermTests(table, fit.sample.groups is not None, title)
    recipe, choice = _recipe(fit)
    questions = _asked((variables_and_products if recipe.size else single_terms)(fit.design), terms)
    sample = as_cases(fit.sample, recipe.output)
    results = run(_test, (recipe, choice, sample), list(questions.values()), n_jobs, "term tests")
    table = pd.DataFrame(results, pd.Index(list(questions), name="term"), Result._fields)
    notes = tuple(filter(None, map(_note, questions, questions.values())))
    return TermTests(table, sample.groups is not None, notes=notes)


def _asked(questions: dict[str, Question], terms: Any) -> dict[str, Question]:
    labels = questions if terms is None else [terms] if isinstance(terms, str) else list(terms)
    for label in labels:
        if label not in questions:
            within = [name for name, question in questions.items() if label in question.own]
            if within:
                raise PynnetError(
                    f"Hidden units can stand in for {label}, so it has no test of its own. The "
                    f"test of {within[0]} includes it."
                )
            known = list(questions)
            raise PynnetError(
                f"{label!r} is not one of the terms: {listing(known)}.{suggestion(label, known)}"
            )
    return {label: questions[label] for label in labels}


def _note(label: str, question: Question) -> str:
    if question.is_interaction:
        return f"{label} tests for any interaction of its variables, against additive effects."
    others = [term for term in question.blind[0] if term != label]
    return f"{label} is tested together with {', '.join(others)}." if others else ""


def _recipe(fit: Fit) -> tuple[NnetModel, Choice | None]:
    """Return the network to fit without each variable, and how its decay was chosen."""
    choice = None
    if isinstance(fit, NnetFit | AvnnetFit):
        one = fit if isinstance(fit, NnetFit) else fit.members[0]
        recipe, choice = replace(one.settled.with_default_search(), start=one.wts), one.choice
        recipe = replace(recipe, restarts=FOLDS) if choice else recipe
    elif isinstance(fit, NetworkFit) and _is_like_nnet(fit):
        size = sum(fit.network.hidden)
        recipe = nnet_recipe(fit.sample, size=size, skip=fit.network.skip or not size, seed=0)
        recipe = replace(recipe, output=fit.output)
    else:
        raise PynnetError(
            f"term_tests() needs at most one layer of logistic units and no sparse inputs, unlike "
            f"{fit.name}. importance(fit) shows which variables it uses."
        )
    # Zeros and ones have a known variance, which the test needs where one of them is rare.
    binary = fit.output == Output.LOGISTIC and np.isin(fit.targets, (0, 1)).all()
    return replace(recipe, output=Output.ENTROPY) if binary else recipe, choice


def _is_like_nnet(fit: NetworkFit) -> bool:
    network = fit.network
    logistic = len(network.hidden) == 1 and network.activation == Activation.LOGISTIC
    return not network.tables and (logistic or not network.hidden)


def _test(shared: tuple[NnetModel, Choice | None, Sample], question: Question) -> Result:
    recipe, choice, sample = shared
    if question.is_interaction:  # the fit's own size may be too small to share out
        own = nnet_recipe(sample, seed=recipe.seed, size=_UNITS_APART * len(question.blind))
        recipe = replace(own, output=recipe.output, standardize=True)
    network = recipe.network(sample)
    allowed, denied = recipe.free(network), np.zeros(network.size, bool)
    for k, terms in enumerate(question.blind):
        units = network.from_inputs[k :: len(question.blind)]
        denied[units[:, _columns(sample, terms)]] = True
    start = np.where(denied | allowed, 0.0, 0.0 if recipe.start is None else recipe.start)
    free = allowed & ~denied
    null = replace(recipe, mask=free, start=start).fit(sample)
    null = replace(null, choice=null.choice or choice)
    prior = 2 * null.decays
    prior[network.biases] = null.prior.diagonal()[network.biases]
    lines = _columns(sample, question.own)
    hypothesis = Hypothesis(denied & allowed, lines, curves=not question.is_interaction)
    return score_test(network, null.wts, null.data, free, prior, hypothesis, sample.cases)


def _columns(sample: Sample, terms: tuple[str, ...]) -> Bools:
    places = [column for term in terms for column in sample.design.terms[term]]
    return np.isin(np.arange(len(sample.design.columns)), places)
