"""The short cuts that large tables take must give the long way's answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import pynnet as pn
from pynnet.models.nnet.arguments import MAXIT
from pynnet.network.derivatives import jacobian, summed_jacobian
from pynnet.network.evaluate import evaluator
from pynnet.optimize import smoothing


def classes(n, p, count, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, p))
    links = x @ random.normal(0, p**-0.5, (p, count)) + np.sin(2 * x[:, :1]) * np.arange(count) / 4
    return x, (links + random.gumbel(size=links.shape)).argmax(axis=1)


@pytest.fixture(scope="module")
def raced():
    """A network's own curve, with a level so rare that an even sample would miss it."""
    random, n = np.random.default_rng(1), 40_000
    data = pd.DataFrame(random.normal(size=(n, 4)), columns=[*"abcd"])
    data["g"] = np.where(np.arange(n) % 10_000 == 7, "rare", "common")
    data["mean"] = np.tanh(data.a + data.b) - np.tanh(2 * data.c) + 3 * (data.g == "rare")
    data["y"] = data["mean"] + random.normal(0, 0.2, n)
    return data, pn.nnet("y ~ a + b + c + d + g", data, 5, decay=0.01, seed=1)


def test_heats_on_samples_end_at_a_minimum_of_all_the_rows(raced):
    data, fit = raced
    assert fit.convergence == 0 and (fit.restarts.convergence == 2).sum() == 9
    gaps = fit.predict(data) - data["mean"]
    assert gaps.std() < 0.01 and abs(gaps[data.g == "rare"].mean()) < 0.4  # four standard errors
    assert fit.update(Wts=fit.wts).value == pytest.approx(fit.value, rel=1e-5)


def test_a_start_that_was_given_up_has_the_criterion_of_all_the_rows(raced):
    for k in range(10):
        start = raced[1].restart(k)
        assert start.value == pytest.approx(start.rss + 0.01 * start.wts @ start.wts, rel=1e-9)


def test_a_ceiling_changes_no_loss_below_it(raced):
    fit = raced[1]
    with evaluator(fit.network, fit.minimum.data, fit.sample.weights) as loss:
        assert loss(fit.wts, None, 1.001 * fit.rss) == pytest.approx(fit.rss, rel=1e-12)
        assert loss(fit.wts, None, 0.999 * fit.rss) == loss(fit.wts, None, 0.0) == np.inf


def test_a_wide_multinom_solves_the_likelihood_equations():
    x, y = classes(3000, 60, 4)
    lines = np.column_stack([np.ones(len(x)), x])
    p = softmax(lines @ pn.multinom(x, y).wts.reshape(4, -1).T, axis=1)
    assert np.abs(lines.T @ (p - np.eye(4)[y])).max() < 1e-6 * len(x)


@pytest.mark.parametrize("rows", [1, 3, 40])
def test_a_wide_multinom_still_finds_one_empty_cell(rows):
    x, y = classes(3000, 60, 4)
    data = pd.DataFrame(x).add_prefix("x").assign(y=pd.Categorical(y), cell=0.0)
    data.loc[np.flatnonzero(y > 0)[:rows], "cell"] = 1.0
    with pytest.warns(pn.PynnetWarning, match="cell"):
        pn.multinom("y ~ .", data)


@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
@pytest.mark.parametrize("options", [{}, {"skip": True}, {"standardize": True}])
def test_varying_some_columns_is_predicting_afresh(options):
    x, y = classes(200, 30, 3)
    fit = pn.nnet(x, pd.Categorical(y), 2, decay=0.1, maxit=20, seed=1, **options)
    columns, changed = np.array([4, 17]), x.copy()
    changed[:, columns] = x[::-1, columns]
    found = fit.predictor.varying(fit.sample.inputs)(columns, changed[:, columns])
    assert_allclose(found, fit.predict(changed, "raw"), atol=1e-12)


@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
@pytest.mark.parametrize("options", [{"skip": True}, {"family": "ordinal"}])
def test_the_summed_jacobian_is_the_sum_of_the_jacobian(options):
    x, y = classes(50, 3, 4)
    fit = pn.nnet(x, pd.Categorical(y, ordered=True), 2, decay=0.1, maxit=5, seed=1, **options)
    at = fit.network, fit.wts, fit.minimum.data
    whole = jacobian(*at)
    coefficients = np.random.default_rng(1).normal(size=(2, *whole.shape[:2]))
    assert_allclose(summed_jacobian(*at, coefficients), np.tensordot(coefficients, whole, 2))


def test_an_additive_model_of_many_classes_is_close_to_that_of_the_whole_hessian(monkeypatch):
    x, y = classes(2500, 5, 16)
    data = pd.DataFrame(x).add_prefix("x").assign(y=pd.Categorical(y))
    quick = pn.additive("y ~ .", data)
    monkeypatch.setattr(smoothing, "_MANY_CLASSES", 99)
    exact = pn.additive("y ~ .", data)
    assert quick.deviance != exact.deviance
    assert quick.deviance_explained == pytest.approx(exact.deviance_explained, abs=1e-3)
    assert quick.edf == pytest.approx(exact.edf, rel=0.03)


def test_the_plain_call_converges_on_a_panel_with_little_noise(monkeypatch):
    monkeypatch.setitem(MAXIT, "bfgs", 1000)  # half the default, to save time
    random, unit = np.random.default_rng(0), np.arange(800) % 40
    data = pd.DataFrame(random.normal(size=(800, 2)), columns=[*"ab"]).assign(g=unit.astype(str))
    level, slope = random.normal(size=(2, 40))[:, unit]
    data["y"] = level + slope * np.tanh(data.a) + data.b**2 + random.normal(0, 0.02, 800)
    fit = pn.nnet("y ~ a + b + factor(g)", data, seed=1)
    assert fit.convergence == 0


@pytest.mark.filterwarnings("ignore:The search had not converged")
def test_the_plain_calls_best_start_gets_as_many_iterations_again(ozone, monkeypatch):
    monkeypatch.setitem(MAXIT, "bfgs", 10)
    iterations = pn.nnet("O3 ~ .", ozone, seed=1).restarts.iterations
    assert sorted(iterations)[-2:] == [10, 20]


@pytest.mark.parametrize("far", [20, 60, 2000])
def test_a_far_outlier_on_the_wrong_side_leaves_the_likelihood_at_its_maximum(far):
    """R's limits on a sure mistake's cost would keep the search from the point of zero score."""
    random = np.random.default_rng(far)
    x = np.append(far, random.normal(size=20_000))
    y = np.append(0, random.logistic(size=20_000) < 2 * x[1:])
    data = pd.DataFrame({"x": x, "y": y})
    logit, glm = pn.multinom("y ~ x", data), pn.nnet("y ~ x", data, 0, skip=True, family="binomial")
    for intercept, slope in (glm.wts, logit.wts[2:]):
        link = intercept + slope * x
        assert_allclose(np.vander(x, 2).T @ (y - expit(link)), 0, atol=1e-3)
    assert logit.deviance == pytest.approx(2 * np.logaddexp(0, (1 - 2 * y) * link).sum())
    assert_allclose(pn.multinom("y ~ x", data, firth=True).wts, logit.wts, atol=1e-3)
