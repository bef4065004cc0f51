"""Responses and offsets in awkward units, and calls repeated after pickling."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

quiet = pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")


@pytest.fixture
def table():
    a, b, e, f, base = np.random.default_rng(0).normal(size=(5, 200))
    columns = {"a": a, "b": b, "p": a + 0.3 * e, "q": 1e6 * (np.tanh(b) + 0.1 * f)}
    return pd.DataFrame(columns).assign(base=1000 + 100 * base, g=list("wxyz") * 50)


def test_a_small_response_beside_a_large_one_gets_least_squares(table):
    fit = pn.nnet("cbind(p, q) ~ a + b", table, 0, skip=True, seed=1)
    x, y = np.c_[np.ones(200), table.a, table.b], table[["p", "q"]].to_numpy()
    assert_allclose(fit.wts, np.linalg.lstsq(x, y)[0].T.ravel(), rtol=1e-6)
    counts = np.random.default_rng(1).poisson(1, (2, 200)).astype(float)
    for wts, root in zip(
        fit.refitter(fit.sample, None)(counts, 0).wts, np.sqrt(counts)[..., None], strict=True
    ):
        assert_allclose(wts, np.linalg.lstsq(x * root, y * root)[0].T.ravel(), rtol=1e-6)


def test_unequal_responses_warn_and_keep_the_criterion(table):
    with pytest.warns(pn.PynnetWarning, match="all but ignore p"):
        fit = pn.nnet("cbind(p, q) ~ a + b", table, 2, skip=True, decay=1e-4, seed=1)
    assert fit.residuals["p"].std() < 0.35  # the noise is 0.3
    assert_allclose(fit.value, fit.rss + 1e-4 * np.sum(fit.wts**2), rtol=1e-9)


@pytest.mark.parametrize("fitter", [pn.nnet, partial(pn.mlp, activation="tanh"), pn.avnnet])
def test_standardizing_with_an_offset_equals_fitting_the_difference(table, fitter):
    options = {"decay": 0.1, "standardize": True, "seed": 1}
    offset = fitter("I(p + base) ~ a + offset(base)", table, 2, **options)
    plain = fitter("p ~ a", table, 2, **options)
    assert_allclose(offset.residuals, plain.residuals, atol=1e-3)


@quiet
def test_a_response_in_tiny_units_fits_as_in_any_other(table):
    tiny = pn.nnet("I((p + 10) * 1e-12) ~ a", table, 1, seed=1)
    assert_allclose(tiny.r_squared, pn.nnet("p ~ a", table, 1, seed=1).r_squared, atol=1e-3)


def test_decay_warnings_name_a_remedy_that_is_not_yet_in_use(table):
    with pytest.warns(pn.PynnetWarning, match="Lower it, or use linout=True"):
        pn.nnet(
            "I((p + 10) / 5000) ~ a", table, 2, decay=0.1, linout=False, standardize=True, seed=1
        )
    with pytest.warns(pn.PynnetWarning, match="penalty exceeds"):
        pn.nnet("I(p + 1000) ~ a", table, 2, decay=0.01, seed=1)


def test_a_pickled_fit_updates_with_its_contrasts_subset_and_padding(table):
    table.loc[table.a.idxmax(), "p"] = np.nan
    rows = {"contrasts": "sum", "subset": "a > 0", "na_action": "exclude"}
    fit = pn.nnet("p ~ a + g", table, 0, skip=True, seed=1, **rows)
    again = pickle.loads(pickle.dumps(fit)).update(data=table)
    assert again.coefnames == ["a", "g1", "g2", "g3"]
    assert_allclose(again.residuals, fit.residuals)


def test_a_class_without_cases_is_named(table):
    with pytest.warns(pn.PynnetWarning, match=r"No case is in the class\(es\) 'z'"):
        pn.multinom("g ~ a", table, weights=1 * (table.g != "z"))


def test_malformed_arguments_are_refused(table):
    with pytest.raises(pn.PynnetError, match="decay"):
        pn.nnet("p ~ a", table, 1, decay=[[1], [1, 2]])
    with pytest.raises(pn.PynnetError, match="data="):
        pn.multinom("g ~ a", table).update(table)


def test_only_a_variable_that_the_decay_removes_is_named():
    boston = pn.datasets.load("boston")[::2]
    with pytest.warns(pn.PynnetWarning, match=r"removes the effect of nox\. "):
        fit = pn.nnet("medv/50 ~ .", boston, size=6, decay=0.1, seed=1)
    steps = ({name: boston[name] + boston[name].std()} for name in ("nox", "rm"))
    nox, rm = ((fit.predict(boston.assign(**step)) - fit.predict()).abs().mean() for step in steps)
    assert nox < 0.02 * fit.targets.std() < rm / 10


@pytest.mark.parametrize("options", [{"method": "r"}, {"Wts": np.full(5, 1e-3)}])
def test_leaving_decay_out_is_advised_only_where_one_would_be_chosen(table, options):
    with pytest.warns(pn.PynnetWarning, match=r"effect of I\(a/1e\+06\)\. Use standardize"):
        pn.nnet("p ~ I(a/1e6) + b", table, 1, decay=0.1, seed=1, **options)


def test_a_warning_about_one_network_of_an_average_says_so(table):
    with pytest.warns(pn.PynnetWarning, match="one of the networks .* not converged"):
        pn.avnnet("p ~ a", table, 2, decay=0.1, maxit=6, seed=1)


def test_notes_about_weights_fit_the_weights_that_were_given(table):
    fractions = pn.linear("abs(p) ~ a", table, family="poisson")
    assert "Fractional counts give no AIC" in pn.compare(fractions, folds=2, seed=1).notes
    unnamed = pn.linear("p ~ a", table, weights=table.base.to_numpy(), weights_type="precision")
    with pytest.warns(pn.PynnetWarning, match="Fit with a column's name as weights"):
        unnamed.predict(table, interval="prediction")
