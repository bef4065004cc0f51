"""A test for each term of the formula."""

import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pynnet.analysis.anova import multinom_term_tests
from pynnet.analysis.subject import spread_of
from pynnet.design import Sample
from pynnet.design.values import listing
from pynnet.display import LINE_WIDTH, Part, Printable
from pynnet.errors import PynnetError, suggestion
from pynnet.inference.score_test import Cases, Result, score_test
from pynnet.models.cases import as_cases
from pynnet.models.fit import Fit
from pynnet.models.multinom_fit import MultinomFit
from pynnet.models.network_fit import NetworkFit, training_data
from pynnet.models.nnet import nnet_recipe
from pynnet.models.nnet_fit import NnetFit, NnetRecipe
from pynnet.models.scaling import observations
from pynnet.network.shape import Activation, Output
from pynnet.parallel import run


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

    def _parts(self) -> list[Part]:
        parts: list[Part] = [
            self.title + (", allowing for groups" if self.clustered else ""),
            self.table,
        ]
        if self.table.p_value.isna().any():
            units = "groups" if self.clustered else "rows"
            text = (
                "A term has no test if the others already span it (df is 0), or if there are too "
                f"few {units} for its df. A smaller size needs fewer."
            )
            parts.append(textwrap.fill(text, LINE_WIDTH))
        return parts


def term_tests(fit: Fit, terms: Any = None, n_jobs: int | None = None) -> TermTests:
    """Test whether each term of the formula adds anything to the others.

    The network is fitted again without the term, and a score test asks whether the term explains
    its residuals. The test allows for unequal variance, weights and groups. A `multinom` fit gets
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
    known = list(fit.design.terms)
    labels = known if terms is None else [terms] if isinstance(terms, str) else list(terms)
    for label in labels:
        if label not in known:
            raise PynnetError(
                f"{label!r} is not one of the terms: {listing(known)}.{suggestion(label, known)}"
            )
    if isinstance(fit, MultinomFit):
        table, title = multinom_term_tests(fit, labels)
        return TermTests(table, fit.sample.groups is not None, title)
    recipe = _recipe(fit)
    sample = as_cases(fit.sample, recipe.output)
    results = run(_test, (recipe, sample), labels, n_jobs, "term tests")
    table = pd.DataFrame(results, pd.Index(labels, name="term"), Result._fields)
    return TermTests(table, sample.groups is not None)


def _recipe(fit: Fit) -> NnetRecipe:
    """Return the network to fit without each term."""
    if isinstance(fit, NnetFit):
        recipe = replace(fit.recipe.thorough(), start=fit.wts)
    elif isinstance(fit, NetworkFit) and _is_like_nnet(fit):
        size = sum(fit.network.hidden)
        options = {"size": size, "skip": fit.network.skip or not size, "decay": 0.01 * bool(size)}
        recipe = nnet_recipe(fit.sample, **options, standardize=True, seed=0)
        recipe = replace(recipe, output=fit.output)
    else:
        raise PynnetError(
            f"term_tests() needs at most one layer of logistic units and no sparse inputs, unlike "
            f"{fit.name}. importance(fit) shows which variables it uses."
        )
    # Zeros and ones have a known variance, which the test needs where one of them is rare.
    binary = fit.output == Output.LOGISTIC and np.isin(fit.targets, (0, 1)).all()
    return replace(recipe, output=Output.ENTROPY) if binary else recipe


def _is_like_nnet(fit: NetworkFit) -> bool:
    network = fit.network
    logistic = len(network.hidden) == 1 and network.activation == Activation.LOGISTIC
    return not network.tables and (logistic or not network.hidden)


def _test(shared: tuple[NnetRecipe, Sample], label: str) -> Result:
    recipe, sample = shared
    network = recipe.network(sample)
    tested = np.isin(np.arange(network.inputs), sample.design.terms[label])
    free, dropped = recipe.free(network), np.zeros(network.size, bool)
    dropped[network.from_inputs[:, tested]] = True
    start = np.where(dropped | free, 0.0, 0.0 if recipe.start is None else recipe.start)
    null = replace(recipe, mask=free & ~dropped, start=start).fit(sample)
    cases = Cases(sample.weights, sample.weights_type, sample.groups, observations(sample))
    data = training_data(network, sample, null.scaling)
    return score_test(network, null.wts, data, free, tested, cases)
