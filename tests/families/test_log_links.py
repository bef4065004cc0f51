"""Under a log link, nothing may rest on a few extreme draws or on a clipped exponential."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import pynnet as pn
from pynnet.families.catalogue import FAMILIES
from pynnet.inference.noise import Noise

LOG_FAMILIES = ["poisson", "negative_binomial", "gamma"]
QUICK = {"size": 4, "chains": 2, "draws": 150, "seed": 4, "n_jobs": 1}


def counts(levels, family="poisson", n=200):
    random = np.random.default_rng(0)
    x, g = random.normal(size=n), np.arange(n) % len(levels)
    mean = np.exp(1 + 0.5 * x + np.array(levels)[g])
    y = random.gamma(4, mean / 4) if family == "gamma" else random.poisson(mean)
    return pd.DataFrame({"x": x, "g": g, "y": y})


@pytest.mark.parametrize("family", LOG_FAMILIES)
@pytest.mark.parametrize("levels", [[-1, 1], [-1, -0.3, 0.3, 1]])
def test_the_mean_over_a_few_groups_is_near_that_of_the_groups_seen(family, levels):
    fit = pn.bnn("y ~ x", counts(levels, family), family=family, groups="g", **QUICK)
    estimate, lower, upper = fit.predict({"x": [0]}, interval="confidence").iloc[0]
    seen = np.exp(1 + np.array(levels)).mean()
    assert lower < seen < upper and 0.5 < estimate / seen < 2


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_a_handful_of_events_give_a_small_mean(family):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))
    data["y"] = np.append([1, 1, 2, 1, 4, 3], np.zeros(194))
    fit = pn.bnn("y ~ .", data, family=family, **QUICK)
    assert 0.06 / 3 < fit.fitted.mean() < 0.06 * 2 and fit.edf < len(data) / 2


@pytest.mark.parametrize("family", LOG_FAMILIES)
@pytest.mark.parametrize("model", ["linear", "nnet", "bnn"])
def test_far_rows_have_ordered_limits_and_no_clipped_values(model, family):
    options = {"linear": {}, "nnet": {"size": 0, "skip": True}, "bnn": QUICK}[model]
    fit = getattr(pn, model)("y ~ x", counts([0], family), family=family, **options)
    new = {"x": [0, 30, 60, 200, 999, 1e9, -999]}
    for interval in ("confidence", "prediction"):
        limits = fit.predict(new, interval=interval).to_numpy()
        assert (limits[:, 1] <= limits[:, 2]).all() and (limits >= 0).all()
        assert not (np.isfinite(limits) & (limits > 1e80)).any()
    assert fit.predict(new).iloc[-2] == np.inf
    with pytest.raises(pn.PynnetError, match="overflows"):
        pn.slopes(fit, "x", at={"x": 1e9})


@pytest.mark.parametrize("name", ["poisson", "gamma", "binomial"])
@pytest.mark.parametrize(("link", "error"), [(1.5, 0.1), (1.5, 1.0), (-2.5, 1.0)])
def test_prediction_limits_cut_off_their_share_of_the_exact_mixture(name, link, error):
    family, trials = FAMILIES[name], np.array([40.0 if name == "binomial" else 1.0])
    limits = family.mean(link + 1.96 * error * np.array([0, -1, 1]))[:, None, None]
    noise = Noise(family, np.array([0.5 if name == "gamma" else 1.0]), np.inf)
    _, lower, upper = noise.widened(limits, 0.95, trials).ravel() * trials
    means = family.mean(link + error * special.ndtri((np.arange(2000) + 0.5) / 2000))
    exact = {
        "poisson": stats.poisson(means),
        "gamma": stats.gamma(2, scale=means / 2),
        "binomial": stats.binom(40, means),
    }[name]
    step = 1e-9 if name == "gamma" else 1.0
    lower, upper = (lower, upper) if name == "gamma" else (round(lower), round(upper))
    assert exact.cdf(lower - step).mean() < 0.035 and exact.cdf(lower).mean() > 0.015
    assert exact.sf(upper).mean() < 0.035 and exact.sf(upper - step).mean() > 0.015


@pytest.mark.parametrize("share", [0.025, 0.6, 0.975])
def test_quantiles_of_proportions_are_scipys(share):
    p, trials = np.array([0.01, 0.3, 0.8, 0.999, 0.4]), np.array([50.0, 12, 90, 3000, 20_000])
    variance = p * (1 - p) * (1 + (trials - 1) / 201) / trials
    ours = FAMILIES["binomial"].quantile(p, variance, trials, np.full(5, share)) * trials
    theirs = stats.betabinom(trials, 200 * p, 200 * (1 - p)).ppf(share)
    assert_array_equal(ours[:4].round(), theirs[:4])
    assert_allclose(ours[4], theirs[4], rtol=1e-3)


def test_a_networks_theta_is_corrected_for_the_noise_that_it_absorbs():
    fitted, corrected = [], []
    for seed in range(20):
        random = np.random.default_rng(seed)
        data = pd.DataFrame(random.normal(size=(60, 3)), columns=list("abc"))
        data["y"] = random.negative_binomial(3, 3 / (3 + np.exp(2.5 + 0.5 * data.a)))
        fit = pn.nnet("y ~ .", data, 3, decay=0.1, family="negative_binomial", seed=1)
        fitted.append(fit.coef()["log(theta)"])
        corrected.append(np.log(fit.dispersion))
    excess, left = np.mean([fitted, corrected], axis=1) - np.log(3)
    assert -0.1 < left < 2 / 3 * excess  # it removes about half, and each is uncertain by 0.06


@pytest.mark.parametrize("y", ["I(ftv / 2 * (ftv + 9))", "I(ftv^2 * 3.5)", "I(ftv^2)"])
def test_the_negative_binomial_is_advised_only_where_it_can_be_fitted(y):
    data = pn.datasets.load("birthwt")
    text = str(pn.linear(f"{y} ~ age", data, family="poisson").summary())
    assert "overdispersed" in text
    assert ("negative_binomial" in text) == ("3.5" not in y)


@pytest.mark.parametrize("share", [0.001, 0.4, 0.975])
def test_quantiles_of_counts_are_scipys(share):
    mean, theta = np.geomspace(0.01, 5000, 40)[:, None], np.array([0.2, 3.0, 500.0])
    ours = FAMILIES["poisson"].quantile(mean, mean + mean**2 / theta, np.ones(1), share)
    assert_array_equal(ours, stats.nbinom.ppf(share, theta, theta / (theta + mean)))
