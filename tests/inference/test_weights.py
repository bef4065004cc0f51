"""What weights mean is never guessed."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "weights.json").read_bytes())
CARS = pd.DataFrame(R["data"])
RATE = "I(Claims / Holders) ~ factor(District) + Group + Age"
LINEAR = {"size": 0, "skip": True, "reltol": 1e-15, "abstol": 0}


@pytest.fixture
def survey():
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.normal(size=(200, 3)), columns=["a", "b", "y"])
    return data.assign(g=random.choice(list("pqr"), 200), w=random.integers(500, 5000, 200))


def kind(formula, data, weights, **options):
    return pn.multinom(formula, data, weights=weights, **options).sample.weights_type


def test_frequency_tables_are_recognised():
    housing = pn.datasets.load("housing")
    numbered = housing.assign(row=range(72), share=housing.Freq / 1681 + np.arange(72) * 1e-9)
    for data in (
        housing,
        numbered,
        housing[housing.Freq > 6],
        housing.sample(frac=1, random_state=1),
    ):
        for formula in ("Sat ~ Infl + Type + Cont", "Sat ~ Infl", "Sat ~ 1"):
            assert kind(formula, data, "Freq") == "frequency"
    assert kind(housing[["Infl", "Type", "Cont"]], housing.Sat, housing.Freq) == "frequency"


@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
@pytest.mark.parametrize("seed", range(20))
def test_surveys_are_not_taken_for_tables(seed):
    random = np.random.default_rng(seed)
    n = random.integers(40, 400)
    data = {"x": random.normal(size=n).round(seed % 4), "y": random.choice(["a", "b"], n)}
    assert kind("y ~ x", data, random.integers(1, 50, n)) is None


def test_a_subset_does_not_change_the_type(survey):
    survey["w"] = np.where(survey.a > 0, 2, 2.5)
    assert kind("g ~ b", survey, "w", subset="a > 0") == kind("g ~ b", survey, "w") == "sampling"
    assert (
        kind("Sat ~ Infl", pn.datasets.load("housing"), "Freq", subset="Freq > 20") == "frequency"
    )


def test_unexplained_weights_fit_and_predict_but_ask_before_any_inference(survey, tmp_path):
    logit = pn.multinom("g ~ a + b", survey, weights="w")
    network = pn.nnet("y ~ a + b", survey, 2, decay=100, weights="w", seed=1)
    told = pn.multinom("g ~ a + b", survey, weights="w", weights_type="sampling")
    assert_allclose(logit.predict(survey, "probs"), told.predict(survey, "probs"), atol=1e-8)
    assert "weights_type" in str(logit.summary()) and "p_value" not in str(logit.summary())
    assert "AIC" not in str(logit) and "Cross-validated" not in str(network.summary())
    for fit in (logit, network):
        assert pn.slopes(fit).table.lower.isna().all() and "weights_type" in pn.slopes(fit).note
        assert len(pn.effects(fit).table) and len(pn.importance(fit).table)
        assert pn.report(fit, tmp_path / "fit.html").exists()
        asking = [pn.bootstrap, pn.compare, pn.cross_validate, pn.term_tests]
        asking += [lambda f: f.aic, lambda f: f.vcov(), lambda f: f.predict(interval="confidence")]
        for analysis in asking:
            with pytest.raises(pn.PynnetError, match="Give weights_type"):
                analysis(fit)
    for call in (pn.nnet, pn.avnnet, pn.tune):
        with pytest.raises(pn.PynnetError, match="Give weights_type"):
            call("y ~ a + b", survey, weights="w")


@pytest.mark.parametrize("weights_type", ["sampling", "precision"])
def test_noise_with_survey_weights_shows_nothing(survey, weights_type):
    options = {"weights": "w", "weights_type": weights_type}
    assert pn.multinom("g ~ a + b", survey, **options).wald_tests().p_value.min() > 1e-3
    fit = pn.nnet("y ~ a + b", survey, seed=1, **options)
    gap, error = pn.compare(fit, folds=5, seed=1).difference("null", fit.name).loc["rmse"]
    assert gap < 2 * error


def test_precision_weights_match_lm():
    fit = pn.nnet(RATE, CARS, weights="Holders", weights_type="precision", seed=1, **LINEAR)
    assert_allclose(pn.term_tests(fit).table.p_value, R["p_values"], rtol=1e-5)
    assert round(R["p_values"][0], 3) == 0.018
    assert_allclose([fit.loglik(), fit.aic, fit.bic], [R["loglik"], R["aic"], R["bic"]], rtol=1e-8)
    assert_allclose(np.sqrt(np.diag(fit.vcov()))[:4], list(R["errors"].values())[:4], rtol=1e-6)
    for interval in ("confidence", "prediction"):
        assert_allclose(fit.predict(CARS[:5], interval=interval), R[interval], rtol=1e-5)
    baseline = pn.compare(fit, folds=2, seed=1)["linear"]
    assert_allclose(baseline.table["std_error"][:4], list(R["errors"].values())[:4], rtol=1e-6)
    with pytest.warns(pn.PynnetWarning, match="for a weight of 1. Add Holders"):
        fit.predict(CARS[:5].drop(columns="Holders"), interval="prediction")
