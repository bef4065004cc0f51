"""A test for each term of the formula."""

import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import as_list
from pynnet.arrays import Bools
from pynnet.data.sample import Sample
from pynnet.data.targets import as_cases
from pynnet.display import LINE_WIDTH, Part, Result
from pynnet.errors import PynnetError, suggestion
from pynnet.families.binomial import BINOMIAL, LOGISTIC_SQUARES
from pynnet.inference.score_test import Hypothesis, ScoreTest, score_test
from pynnet.interpret.questions import Question, single_terms, variables_and_products
from pynnet.models.fit import Fit, as_fit
from pynnet.models.nnet.fit import NnetModel
from pynnet.optimize.penalty import Penalty
from pynnet.parallel import run
from pynnet.tables.values import listing

_UNITS_APART = 4  # for each variable of an interaction


@dataclass(frozen=True, eq=False, repr=False)
class TermTests(Result):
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
            blind = "groups" if self.clustered else "rows"
            text = (
                "A term has no test if the others already span it (df is 0), or if there are too "
                f"few {blind} for its df."
            )
            parts.append(textwrap.fill(text, LINE_WIDTH))
        return parts


def term_tests(fit: Fit, terms: Any = None, n_jobs: int | None = None) -> TermTests:
    """Test whether each term of the formula adds anything to the others.

    The network is fitted again without the term, and a score test asks whether the term explains
    its residuals. The test allows for unequal variance, weights and groups. Hidden units can
    build ``I(x^2)`` and ``x:z`` for themselves, so a variable is tested with all its terms, and
    a product against a network in which its variables are additive. A `multinom` fit gets
    likelihood-ratio tests, or Wald tests where its standard errors are a sandwich's. An `additive`
    fit gets Wald tests, which for a smooth are Wood's (2013).

    Parameters
    ----------
    fit : Fit
        From `nnet`, `multinom`, `avnnet`, `linear` or `additive`.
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
    fit = as_fit(fit)
    fit.sample.cases.require_type("Tests")
    if own_tests := fit.own_term_tests():
        table, title = own_tests(list(_asked(single_terms(fit.design), terms)))
        return TermTests(table, fit.sample.groups is not None, title)
    model, penalty = fit.as_nnet()
    # Zeros and ones have a known variance, which the test needs where one of them is rare.
    if fit.family == LOGISTIC_SQUARES and np.isin(fit.targets, (0, 1)).all():
        model = replace(model, family=BINOMIAL)
    ask = single_terms if model.size == 0 else variables_and_products
    questions, sample = (
        _asked(ask(fit.design), terms),
        as_cases(fit.sample, fit.family if model.family == fit.family else BINOMIAL),
    )
    results = run(_test, (model, penalty, sample), list(questions.values()), n_jobs, "term tests")
    table = pd.DataFrame(results, pd.Index(list(questions), name="term"), ScoreTest._fields)
    notes = tuple(filter(None, map(_note, questions, questions.values(), strict=True)))
    return TermTests(table, sample.groups is not None, notes=notes)


def _asked(questions: dict[str, Question], terms: Any) -> dict[str, Question]:
    labels = questions if terms is None else as_list(terms)
    for label in labels:
        if not isinstance(label, str) or label not in questions:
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


def _test(shared: tuple[NnetModel, Penalty | None, Sample], question: Question) -> ScoreTest:
    model, penalty, sample = shared
    if question.is_interaction:  # the fit's own size may be too small to share out
        size, seed = _UNITS_APART * len(question.blind), model.position.seed
        model = NnetModel(size=size, family=model.family, standardize=True, seed=seed)
    network = model.network(sample)
    allowed, denied = model.free(network), np.zeros(network.size, bool)
    for k, terms in enumerate(question.blind):
        blind = network.from_inputs[k :: len(question.blind)]
        denied[blind[:, _columns(sample, terms)]] = True
    held = np.where(denied | allowed, 0.0, 0.0 if model.Wts is None else model.Wts)
    free = allowed & ~denied
    null = replace(model, mask=free, Wts=held, fresh=True).fit(sample).minimum
    if penalty and penalty.chosen and not null.penalty.chosen:
        null = replace(null, penalty=penalty)
    prior = 2 * null.penalty.decays
    prior[network.biases] = null.prior.diagonal()[network.biases]
    linear = _columns(sample, question.own)
    hypothesis = Hypothesis(denied & allowed, linear, curves=not question.is_interaction)
    return score_test(network, null.fit.wts, null.data, free, prior, hypothesis, sample.cases)


def _columns(sample: Sample, terms: tuple[str, ...]) -> Bools:
    places = [column for term in terms for column in sample.design.terms[term]]
    return np.isin(np.arange(len(sample.design.columns)), places)
