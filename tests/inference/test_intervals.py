import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import pynnet as pn
from pynnet.models.nnet.covariance import cautious_sandwich

R = json.loads((Path(__file__).parents[1] / "reference" / "inference.json").read_bytes())
LINEAR = {"size": 0, "skip": True, "reltol": 1e-15, "seed": 1}
SMOOTH = {"size": 2, "decay": 0.05, "standardize": True, "seed": 1}
LOW = "factor(low) ~ age + lwt + factor(race)"


def test_a_linear_network_has_rs_sandwiches(ozone):
    ozone = ozone.assign(month=ozone.doy // 30, share=1 + ozone.doy % 7 / 10)
    fit = pn.nnet("O3 ~ temp + ibh", ozone, **LINEAR)
    assert_allclose(fit.vcov(), R["hc1"], rtol=1e-6)
    for clustered in (fit.vcov("month"), fit.vcov(ozone.month), fit.update(groups="month").vcov()):
        assert_allclose(clustered, R["clustered"], rtol=1e-6)
    for weights in (ozone.share, ozone.share * 1000.5):
        assert_allclose(fit.update(weights=weights).vcov(), R["weighted"], rtol=1e-6)
    assert_allclose([fit.loglik(), fit.aic, fit.bic], [R["loglik"], R["aic"], R["bic"]])


def test_a_logistic_network_has_rs_sandwich_and_score_test():
    fit = pn.nnet(LOW, pn.datasets.load("birthwt"), **LINEAR)
    assert_allclose(fit.vcov(), R["logistic"], rtol=1e-5)
    test = pn.term_tests(fit).table.loc["factor(race)"]
    assert_allclose([test.statistic * test.df, test.p_value], [*R["rao"][0].values()], rtol=1e-3)


def test_multinom_intervals_are_glms_on_the_link_scale():
    birthwt = pn.datasets.load("birthwt")
    table = pn.multinom(LOW, birthwt).predict(birthwt[:3], "probs", interval="confidence")
    link, reach = np.array(R["link"]), 1.959964 * np.array(R["link_se"])
    assert_allclose(table["lower"][1], expit(link - reach), rtol=1e-5)
    assert_allclose(table["upper"][0], expit(-link + reach), rtol=1e-5)


def test_prediction_intervals_are_near_lms_and_no_narrower(ozone):
    table = pn.nnet("O3 ~ temp + ibh", ozone, **LINEAR).predict(ozone[:3], interval="prediction")
    expected = np.array(R["prediction"])
    assert_allclose(table, expected, atol=0.05)
    assert (table.upper >= expected[:, 2] - 1e-6).all()


def test_the_sandwich_of_a_hidden_layer_follows_its_definition(ozone):
    fit = pn.nnet("O3 ~ temp + ibh", ozone, **SMOOTH)
    steps, inputs = 1e-6 * np.eye(9), fit.sample.inputs
    losses = [
        ((fit.predictor.outputs_at(fit.wts + step, inputs) - fit.targets)[..., 0] / ozone.O3.std())
        ** 2
        for step in (steps, -steps)
    ]
    scores, bread = (losses[0] - losses[1]) / 2e-6, np.linalg.inv(fit.hessian())
    expected = bread @ scores @ scores.T @ bread * 330 / (330 - fit.edf)
    assert_allclose(fit.vcov(), expected, rtol=1e-4, atol=1e-8)
    assert np.linalg.eigvalsh(cautious_sandwich(fit.minimum) - expected).min() > -1e-6


def test_softmax_limits_follow_the_gradient_of_the_log_odds(iris):
    fit = pn.multinom("Species ~ Sepal.Length", iris)
    inputs, steps = fit.design.inputs(iris[::40]), 1e-5 * np.eye(fit.wts.size)
    up, down, odds = (
        np.log(p / (1 - p))
        for p in (fit.predictor.outputs_at(fit.wts + s, inputs) for s in (steps, -steps, 0))
    )
    gradient = (up - down) / 2e-5
    error = np.sqrt(np.einsum("ark,ab,brk->rk", gradient[2:], fit.vcov(), gradient[2:]))
    table = fit.predict(iris[::40], "probs", interval="confidence", level=0.9)
    assert_allclose(table["upper"], expit(odds + 1.6448536 * error), rtol=1e-5)


def test_frequency_weights_act_as_repeated_rows(ozone):
    counts = 1 + np.arange(330) % 3
    options = SMOOTH | {"size": 1, "reltol": 1e-14}
    weighted = pn.nnet(
        "O3 ~ temp + ibh", ozone, weights=counts, weights_type="frequency", **options
    )
    repeated = pn.nnet("O3 ~ temp + ibh", ozone.loc[ozone.index.repeat(counts)], **options)
    for table in (
        lambda fit: fit.predict(ozone[:5], interval="prediction"),
        lambda fit: pn.slopes(fit).table[["estimate", "lower", "upper"]],
        lambda fit: pn.term_tests(fit).table[["statistic", "df"]],
        lambda fit: pn.effects(fit, kind="ale").table[["value", "fit"]],
    ):
        assert_allclose(table(weighted), table(repeated), rtol=5e-3)


def test_counts_and_proportions_act_as_their_cases():
    cells = pd.DataFrame({"x": [0.0, 1, 2, 3], "no": [40, 30, 28, 9], "yes": [10, 22, 25, 41]})
    long = cells.melt("x", var_name="y", value_name="n")
    expected = pn.nnet("y ~ x", long, weights="n", **LINEAR)
    trials = cells.no + cells.yes
    shares = pn.nnet(
        "p ~ x",
        cells.assign(p=cells.yes / trials),
        weights=trials,
        weights_type="frequency",
        entropy=True,
        **LINEAR,
    )
    assert_allclose(shares.vcov(), expected.vcov(), rtol=1e-5)
    counts = pn.nnet("cbind(no, yes) ~ x", cells, softmax=True, **LINEAR)
    for fit in (shares, counts):
        assert_allclose(pn.slopes(fit).table.lower, pn.slopes(expected).table.lower, rtol=1e-4)
        assert_allclose(pn.term_tests(fit).table, pn.term_tests(expected).table, rtol=1e-2)


def test_intervals_do_not_depend_on_units(ozone):
    fit = pn.nnet("O3 ~ temp + ibh", ozone, **SMOOTH)
    other = fit.update(data=ozone.assign(O3=ozone.O3 * 1e4, ibh=ozone.ibh / 1e6 + 50))
    one, two = (f.predict(interval="confidence") for f in (fit, other))
    assert_allclose(two / 1e4, one, atol=0.03)


def test_a_single_start_is_joined_by_others(ozone):
    fit = pn.nnet("O3 ~ temp + ibh", ozone, restarts=1, **SMOOTH)
    assert len(fit.minimum.explored().plausible) > 1 == len(fit.restarts)


@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
@pytest.mark.parametrize(
    ("options", "message"),
    [({"decay": 0}, "Without decay"), ({"maxit": 3}, "not at a clear minimum")],
)
def test_an_unfit_hessian_is_refused(ozone, options, message):
    fit = pn.nnet("O3 ~ temp + ibh", ozone, **SMOOTH | options)
    for ask in (fit.vcov, lambda: fit.predict(interval="confidence")):
        with pytest.raises(pn.PynnetError, match=message):
            ask()
    slopes = pn.slopes(fit)
    assert slopes.table.lower.isna().all() and message in slopes.note


def test_shapes_missing_rows_and_refusals(penguins, iris):
    fit = pn.nnet("sex ~ body_mass_g + bill_depth_mm", penguins, na_action="exclude", **SMOOTH)
    own, new = fit.predict(interval="confidence"), fit.predict(penguins, "probs", "confidence")
    assert (
        own.index.equals(penguins.index) and own.iloc[3].isna().all() and new.iloc[3].isna().all()
    )
    assert_allclose(new["lower"]["female"][:3], 1 - own.upper[:3])
    with pytest.raises(pn.PynnetError, match="no prediction interval"):
        fit.predict(interval="prediction")
    with pytest.raises(pn.PynnetError, match="level must be"):
        fit.predict(interval="confidence", level=95)
    with pytest.raises(pn.PynnetError, match="one group"):
        fit.vcov(np.zeros(fit.nobs))
    x = iris.iloc[:, :4].to_numpy()
    limits = pn.nnet(x, iris.Species.to_numpy(), **SMOOTH).predict(x, interval="confidence")
    assert limits.shape == (150, 3, 3)
    assert (limits[:, 1] <= limits[:, 0]).all() and (limits[:, 1] < limits[:, 2]).all()


@pytest.mark.parametrize("options", [{}, {"size": 4, "decay": 0.3, "standardize": True}])
def test_slopes_and_bands_allow_for_the_bias_of_decay(options):
    random, grid, errors, bands = np.random.default_rng(1), np.linspace(-1.9, 1.9, 9), [], []
    for seed in range(40):
        a, b = random.uniform(-2, 2, (2, 200))
        y = np.sin(1.5 * a) + 0.5 * b + random.normal(0, 0.5, 200)
        fit = pn.nnet("y ~ a + b", {"a": a, "b": b, "y": y}, seed=seed, **options)
        both = pd.concat([pn.slopes(fit, "a", debias=on).table for on in (True, False)])
        truth = np.mean(1.5 * np.cos(1.5 * a))
        errors.append((both.estimate - truth) / (both.upper - both.lower) * 3.92)
        if not options:
            band = fit.predict({"a": grid, "b": 0 * grid}, interval="confidence")
            bands.append((band.lower < np.sin(1.5 * grid)) & (np.sin(1.5 * grid) < band.upper))
    # In standard errors, their root mean square is 1, give or take 0.11, for limits that are right.
    assert np.isnan(errors).mean() < 0.1  # a fit whose spare units coincide has no limits
    corrected, plain = np.sqrt(np.nanmean(np.square(errors), axis=0))
    assert corrected < 1.35
    assert plain > 2 if options else 0.9 < np.mean(bands) < 0.99


def test_the_correction_undoes_a_ridge(ozone):
    ridge = pn.nnet("O3 ~ temp + ibh", ozone, 0, skip=True, decay=200, standardize=True)
    exact = np.linalg.lstsq(np.column_stack([ozone.temp, ozone.ibh, np.ones(330)]), ozone.O3)[0]
    assert_allclose(pn.slopes(ridge).table.estimate, exact[:2], rtol=1e-5)
