"""A refit is of the same model, on the same rows, whatever has happened in between."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

import pynnet as pn

BIRTHS = pn.datasets.load("birthwt")
QUICK = {"size": 1, "decay": 0.1, "standardize": True, "seed": 1}


def test_the_callers_variables_are_those_of_the_fit():
    k, least, extra = 1, 20, np.arange(len(BIRTHS)) % 7.0
    fit = pn.multinom("low ~ I((lwt/100)^k) + extra", BIRTHS, subset="age > least")
    wanted = fit.update(". ~ . + smoke").deviance
    k, least = 3, 30  # noqa: F841
    extra[:] = 0
    assert fit.update(". ~ . + smoke").deviance == wanted
    assert fit.update(data=BIRTHS).deviance == fit.deviance
    assert pn.add1(fit, "~ . + smoke").table.deviance["smoke"] == pytest.approx(wanted)
    assert pn.step(fit, "~ . + smoke", k=0).deviance == pytest.approx(wanted)


def test_edits_to_the_data_do_not_reach_an_update(ozone):
    data, weights = {k: ozone[k].to_numpy(float, copy=True) for k in ozone}, ozone.wind.values + 0.5
    fit = pn.nnet("O3 ~ temp", data, weights=weights, **QUICK)
    wanted = fit.update(". ~ . + ibh").wts
    data["ibh"][:50], weights[:50] = 0, 9
    assert_array_equal(fit.update(". ~ . + ibh").wts, wanted)


@pytest.mark.parametrize("form", [pd.Series, np.array, list, np.flatnonzero])
def test_a_subset_survives_saving(ozone, tmp_path, form):
    fit = pn.nnet("O3 ~ temp", ozone, subset=form(ozone.temp > 61), **QUICK)
    pn.save(fit, tmp_path / "fit.pynnet")
    assert pn.load(tmp_path / "fit.pynnet").update(data=ozone).nobs == (ozone.temp > 61).sum()


@pytest.mark.parametrize("form", [np.array, pd.Series, lambda _: "doy %/% 30"])
def test_groups_given_later_are_read_as_at_the_fit(ozone, form):
    order, groups = np.random.default_rng(0).permutation(len(ozone)), form(ozone.doy // 30)
    fit = pn.nnet("O3 ~ temp", ozone, subset=order, **QUICK)
    assert_allclose(fit.vcov(groups=groups), fit.update(groups=groups).vcov())
    folds = pn.cross_validate(fit, 13, groups=groups, seed=1).fold_scores
    assert sorted(folds.cases) == sorted((ozone.doy // 30).value_counts())


def test_bagging_resamples_the_cases_of_a_table():
    table = pd.DataFrame({"x": [0.0, 1.0, 2.0], "a": [90, 50, 10], "b": [10, 50, 90]})
    fit = pn.avnnet("cbind(a, b) ~ x", table, softmax=True, bag=True, repeats=60, **QUICK)
    shares = np.array([member.predict(table).to_numpy()[1, 0] for member in fit.members])
    assert 0.01 < shares.std() < 0.07  # a share of 100 cases has a standard deviation of 0.05


@pytest.mark.parametrize("function", [pn.nnet, pn.avnnet])
def test_a_used_stream_is_repeated(ozone, function):
    stream = pn.RRandom(5)
    stream.runif(7)
    options = QUICK | {"size": 2, "method": "r"}
    fit = function("O3 ~ temp", ozone, **options | {"seed": stream})
    for again in (fit.update(), fit.update(), fit.update(seed=fit.seed)):
        assert_array_equal(again.wts, fit.wts)
    assert stream.drawn == 7 + fit.wts.size


def test_no_call_reads_past_an_array(ozone):
    fit = pn.nnet("O3 ~ temp + ibh", ozone, 2, decay=0.01, seed=1)
    narrow = fit.update(". ~ temp").sample.inputs
    for call in (
        lambda: fit.refitter(fit.sample, None)(np.ones((1, 5)), 0),
        lambda: fit.predictor.outputs(narrow),
        lambda: fit.predictor.outputs_at(fit.wts[:-1], fit.sample.inputs),
    ):
        with pytest.raises(pn.PynnetError, match="disagree in size"):
            call()


@pytest.mark.parametrize("gap", [1e-5, 1e-7, 1e-12])
@pytest.mark.filterwarnings("ignore:.*Aliased")
def test_every_model_finds_the_same_aliased_columns(gap):
    noise = np.random.default_rng(0).normal(size=len(BIRTHS))
    data = BIRTHS.assign(twin=BIRTHS.age + gap * noise, noise=noise)
    aliased = pn.multinom("low ~ age + twin", data).coef().isna()
    assert aliased.tolist() == [False, False, gap < 1e-9]
    assert pn.linear("low ~ age + twin", data).coef().isna().tolist() == aliased.tolist()
    same_span = pn.linear("lwt ~ age" + " + noise" * (gap > 1e-9), data)
    assert pn.linear("lwt ~ age + twin", data).rss == pytest.approx(same_span.rss, rel=1e-6)
    assert pn.additive("lwt ~ age + twin", data).rss <= same_span.rss * (1 + 1e-6)


@pytest.mark.filterwarnings("ignore:The fit is no better")  # smoking says little of either
@pytest.mark.parametrize("formula", ["factor(low) ~ lwt + age", "cbind(lwt, age) ~ smoke"])
def test_an_mlps_history_has_the_scores_of_score(formula):
    options = {"learning_rate": 0.1, "epochs": 150, "hidden": 30, "seed": 1}
    fit = pn.mlp(formula, BIRTHS[::2], validation=BIRTHS[1::2], **options)
    scores = pn.score(fit, BIRTHS[1::2])
    wanted = scores.log_loss if fit.lev else scores.rmse**2
    assert fit.history.validation_loss.iloc[-1] == pytest.approx(wanted)


def test_a_vector_decay_prints_as_its_range(ozone):
    assert "decay=0.1 to 0.4" in str(pn.avnnet("O3 ~ temp", ozone, 1, decay=[0.1, 0.2, 0.3, 0.4]))


def test_one_clustered_logit_has_one_sandwich():
    data = BIRTHS.assign(clinic=np.arange(len(BIRTHS)) % 15)
    call, groups = ("factor(low) ~ lwt + smoke", data), {"groups": "clinic"}
    theirs = smf.logit("low ~ lwt + smoke", data).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": data.clinic, "use_correction": False}
    )
    network = pn.nnet(*call, 0, skip=True, reltol=1e-14, **groups)
    for fit in (network, pn.multinom(*call, **groups), pn.linear(*call, **groups)):
        assert_allclose(fit.vcov(), theirs.cov_params() * 15 / 14, rtol=1e-4)


def test_a_linear_models_slopes_are_its_coefficients(ozone):
    fit, theirs = pn.linear("O3 ~ temp + ibh", ozone), smf.ols("O3 ~ temp + ibh", ozone).fit()
    assert_allclose(pn.slopes(fit).table[["lower", "upper"]], theirs.conf_int()[1:], rtol=1e-6)
    limits = theirs.get_prediction(ozone).conf_int(obs=True)
    assert_allclose(fit.predict(ozone, interval="prediction")[["lower", "upper"]], limits)
    resampled = pn.bootstrap(fit, 1000, seed=1).confint()
    robust = theirs.get_robustcov_results("HC0").bse
    assert_allclose((resampled.upper - resampled.lower) / 3.92, robust, rtol=0.15)


def test_every_analysis_takes_a_fit_a_bootstrap_or_a_tuning(iris):
    tuned = pn.tune("Species ~ Petal.Width", iris, [1], [0.1], folds=2, seed=1)
    seeded = [partial(f, folds=2, seed=1) for f in (pn.cross_validate, pn.compare)]
    plain = [pn.score, pn.confusion, pn.roc, pn.calibration, pn.importance, pn.term_tests]
    others = tuned, pn.bootstrap(tuned, 5, seed=1)
    for analysis in seeded + plain:
        assert all(analysis(other).table.equals(analysis(tuned.best).table) for other in others)
    for other in others:
        assert_allclose(pn.effects(other).table.fit, pn.effects(tuned.best).table.fit)
        assert pn.plot_network(other) and len(pn.plot_residuals(other)) == 3
