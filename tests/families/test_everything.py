"""Every function takes every family."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pynnet as pn
from pynnet.plots.residuals import quantile_residuals

FAMILY_NAMES = ["poisson", "negative_binomial", "gamma", "binomial", "ordinal"]
GIVEN = {"size": 3, "decay": 0.03, "standardize": True, "seed": 1}


def draw(family, n=400, seed=0):
    """Return a formula, and rows whose link is 1 + sin(1.5 a), with the true `mean`."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.uniform(-2, 2, (n, 2)), columns=["a", "noise"])
    link, data["t"], data["id"] = np.sin(1.5 * data.a), random.integers(3, 20, n), np.arange(n) // 4
    if family == "ordinal":
        data["y"] = pd.cut(
            2 * link + random.logistic(size=n), [-99, -1, 0, 1.5, 99], labels=[*"wxyz"]
        )
        return "y ~ a + noise", data.assign(mean=special.expit(2 * link - 1.5))
    if family == "binomial":
        data["mean"] = special.expit(link)
        return "cbind(y, t - y) ~ a + noise", data.assign(y=random.binomial(data.t, data["mean"]))
    data["mean"] = data.t * np.exp(link)
    rate = data["mean"] * (1 if family == "poisson" else random.gamma(4, 1 / 4, n))
    data["y"] = rate if family == "gamma" else random.poisson(rate)
    return "y ~ a + noise + offset(log(t))", data


@pytest.fixture(scope="module", params=FAMILY_NAMES)
def fit(request):
    return pn.nnet(*draw(request.param), family=request.param, seed=1)


def last(predicted):
    return np.asarray(predicted).reshape(len(predicted), -1)[:, -1]


@pytest.fixture(scope="module")
def study():
    """The plain call's record on eight data sets of each family, as one is too erratic to judge.

    benchmarks/intervals.py measures each family's coverage more closely.
    """
    records = []
    for seed, family in enumerate(FAMILY_NAMES * 8):
        call, new = draw(family, 300, seed), draw(family, 400, 100 + seed)[1]
        fit, splines = pn.nnet(*call, family=family, seed=seed), pn.additive(*call, family=family)
        errors = [np.std(last(f.predict(new, "response")) - new["mean"]) for f in (fit, splines)]
        for method, source in {"delta": fit, "boot": pn.bootstrap(fit, 40, seed=seed)}.items():
            band = source.predict(new, "response", "confidence")
            record = {"family": family, "method": method, "error_ratio": errors[0] / errors[1]}
            record["band"] = new["mean"].between(last(band["lower"]), last(band["upper"])).mean()
            if family != "ordinal":
                limits = source.predict(new, interval="prediction")
                y = new.y / (new.t if family == "binomial" else 1)
                record["response"] = y.between(limits.lower, limits.upper).mean()
            records.append(record)
    return pd.DataFrame(records)


def test_the_plain_call_errs_at_most_60_percent_more_than_splines_on_an_additive_truth(study):
    assert stats.gmean(study.error_ratio) < 1.6  # the simulation error is about 0.08


def test_the_plain_calls_limits_cover(study):
    for _, records in study.groupby("method"):
        assert 0.92 < records.band.mean() < 0.99
        families = records.groupby("family")[["band", "response"]].mean()
        assert families.band.min() > 0.85  # of which the simulation error is up to 0.025
        # Limits that are whole numbers cover more than 95%.
        assert families.response.min() > 0.93 and families.response.max() < 0.995


def test_the_plain_calls_limits_are_possible_and_clear_noise(fit):
    _, new = draw(str(fit.family), 100, 1)
    assert fit.predict(new, "link").shape == (100,)
    assert all(word in str(fit.summary()) for word in ("explained", "Chose decay", "Cross-valid"))
    for source in (fit, pn.bootstrap(fit, 60, seed=1)):
        assert (source.predict(new, "response", "confidence")["lower"] >= 0).all(axis=None)
        assert source.predict(new, "link", "confidence").shape == (100, 3)
        slopes = pn.slopes(source, "noise", level=0.999).table
        assert ((slopes.lower < 0) & (slopes.upper > 0)).all()
        if fit.family != "ordinal":
            assert source.predict(new, interval="prediction").lower.min() >= 0


def test_tests_and_residuals(fit):
    p_values = pn.term_tests(fit).table.p_value
    assert p_values["a"] < 1e-10 and p_values["noise"] > 1e-3
    assert stats.kstest(quantile_residuals(fit), "norm").pvalue > 0.01
    importance = pn.importance(fit).table.set_index("variable").importance
    assert importance["a"] > 10 * abs(importance["noise"])
    assert pn.importance(fit, "garson").table.variable[0] == "a"
    assert len(pn.plot_residuals(fit)) == 3


def test_the_network_beats_the_glm(fit):
    result = pn.compare(
        fit.update(**GIVEN), folds=3, seed=1, newdata=draw(str(fit.family), 99, 1)[1]
    )
    assert list(result.table.index[2:]) == ["linear", "null"]
    assert all(model.family == fit.family for model in result.models.values())
    assert ("cv_deviance" if fit.family.logarithmic else "cv_log_loss") in result.table


def test_the_other_models(fit, tmp_path):
    (formula, data), family = draw(str(fit.family)), str(fit.family)
    others = [
        pn.avnnet(formula, data, family=family, repeats=2, bag=True, groups="id", **GIVEN),
        pn.tune(formula, data, [3], family=family, folds=2, seed=1).best,
        pn.mlp(
            formula, data, family=family, activation="tanh", learning_rate=0.01, epochs=40, seed=1
        ),
        pn.additive(formula, data, family=family),
        fit.update(weights="id %% 3 + 0.5", **GIVEN),
        fit,
    ]
    for other in others:
        assert other.deviance_explained == pytest.approx(fit.deviance_explained, abs=0.06), other
        pn.save(other, tmp_path / "fit.pynnet")
        again = pn.load(tmp_path / "fit.pynnet")
        assert again.predict(data).equals(other.predict(data)) and again.deviance == other.deviance
    for other in others[2:5]:
        pn.save(other, tmp_path / "fit.pynnet")
        again = pn.load(tmp_path / "fit.pynnet")
        for changes in ({"data": data}, {"formula": ". ~ . - noise"}):
            assert again.update(**changes).deviance == other.update(**changes).deviance
    for other in (others[0], others[2]):
        assert np.isfinite(pn.slopes(pn.bootstrap(other, 4, seed=1), "a").table.lower).all()


def test_a_report_leaves_nothing_out(fit, tmp_path):
    page = pn.report(fit.update(**GIVEN), tmp_path / "fit.html", resamples=20, seed=1)
    assert "Left out" not in page.read_text("utf-8")


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "gamma", "ordinal"])
def test_to_r_refuses_by_name(family, tmp_path):
    with pytest.raises(pn.PynnetError, match=f'family="{family}"'):
        pn.to_r(pn.nnet(*draw(family), family=family, **GIVEN), tmp_path / "fit.rds")


def test_overdispersion_is_reported_and_found_by_comparing_families():
    formula, data = draw("negative_binomial", 2000)
    fits = [pn.nnet(formula, data, family=name, **GIVEN) for name in FAMILY_NAMES[:2]]
    assert "overdispersed" in str(fits[0].summary()) and fits[0].dispersion > 3
    assert fits[1].dispersion == pytest.approx(4, rel=0.25)
    new = draw("negative_binomial", seed=1)[1]
    table = pn.compare(poisson=fits[0], negbin=fits[1], folds=3, seed=1, newdata=new).table
    mean, theta = fits[1].predict(new), np.exp(fits[1].coef()["log(theta)"])
    wanted = -stats.nbinom.logpmf(new.y, theta, theta / (theta + mean)).mean()
    assert table.index[0] == "negbin" and table.test_log_loss["negbin"] == pytest.approx(wanted)
    limits = fits[0].predict(new, interval="prediction")
    assert new.y.between(limits.lower, limits.upper).mean() > 0.9


@pytest.mark.parametrize("family", FAMILY_NAMES[:3])
@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_no_size_of_exposure_or_count_overflows(family, size):
    formula, data = draw(family)
    usual = pn.nnet(formula, data, 3, family=family, seed=1)
    rescaled = pn.nnet(formula, data.assign(t=data.t * size), 3, family=family, seed=1)
    # Rounding may lead to a neighbouring minimum, which differs most at the edge of the data.
    assert np.abs(rescaled.fitted / usual.fitted - 1).mean() < 0.015
    large = pn.nnet(formula, data.assign(y=data.y * 1e9), 3, family=family, seed=1)
    assert np.median(np.abs(large.fitted / 1e9 / usual.fitted - 1)) < 0.1


ROWS = pd.DataFrame({"x": range(8), "s": [0, 1, 2, 3, 4, 5, 6, 9], "n": 8, "g": [*"abcabcab"]})


@pytest.mark.parametrize("function", [pn.nnet, pn.avnnet, pn.tune, pn.mlp, pn.linear])
@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("I(s - 1) ~ x", "poisson", "never negative"),
        ("I(s / 2) ~ x", "negative_binomial", "needs counts"),
        ("s ~ x", "gamma", 'subset="s > 0"'),
        ("cbind(s, n - s) ~ x", "binomial", "more successes than trials in row 7"),
        ("s ~ x", "binomial", r"cbind\(successes, failures\)"),
        ("g ~ x", "binomial", "two classes"),
        ("g ~ x", "ordinal", r"ordered\(g, levels"),
        ("g ~ x", "poisson", "needs numbers"),
        ("s ~ x", "Poisson", "Did you mean 'poisson'"),
        ("s ~ x + offset(log(n))", None, 'family="poisson"'),
        ("cbind(s, 9 - s) ~ x", None, 'family="binomial"'),
    ],
)
def test_bad_input_is_refused_with_the_remedy(function, formula, family, message):
    with pytest.raises(pn.PynnetError, match=message):
        function(formula, ROWS, family=family)


def test_least_squares_can_still_be_asked_for():
    for options in ({"family": "gaussian"}, {"linout": True}, {"method": "r"}):
        fit = pn.nnet("s ~ x + offset(log(n))", ROWS, 0, skip=True, **options)
        assert fit.family == "gaussian"


def test_an_ordered_response_is_pointed_to_ordinal():
    for function in (partial(pn.nnet, **GIVEN), pn.multinom):
        assert 'family="ordinal"' in str(function(*draw("ordinal")).summary())
