"""`bnn` as users meet it. The sampler's own tests are in tests/network/test_sampler.py."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import pynnet as pn
from pynnet import PynnetError
from pynnet.models.bnn.fit import BnnModel
from pynnet.models.bnn.summary import chains_text, seed_errors
from pynnet.sklearn import BNNClassifier, BNNRegressor

QUICK = {"size": 4, "chains": 2, "draws": 50, "seed": 1, "n_jobs": 1}


def rows(n=200, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.uniform(-2, 2, (n, 3)), columns=["a", "b", "idle"])
    data["mean"], data["sd"] = np.sin(1.5 * data.a) + 0.5 * data.b, 0.3 * np.exp(0.5 * data.b)
    return data.assign(y=random.normal(data["mean"], data.sd), g=np.array(list("pqrs") * (n // 4)))


@pytest.fixture(scope="module")
def fit():
    return pn.bnn("y ~ a + b + idle", rows(), **QUICK | {"size": 8, "draws": 100})


def test_it_finds_the_curve_and_the_unequal_variance(fit):
    new = rows(2000, 1)
    band, limits = (fit.predict(new, interval=kind) for kind in ("confidence", "prediction"))
    assert_allclose(band.fit, fit.predict(new))
    assert np.std(band.fit - new["mean"]) < 0.15
    growth = np.polyfit(new.b, np.log(limits.upper - limits.lower), 1)[0]
    assert growth == pytest.approx(0.5, abs=0.15)


def test_its_limits_cover_on_average_over_data_sets():
    # One data set's band may cover anything from 70% to 100% of the curve.
    bands, responses = [], []
    for seed in range(12):
        fit = pn.bnn("y ~ a + b", rows(100, seed), **QUICK | {"size": 8, "seed": seed})
        new = rows(400, 100 + seed)
        band, limits = (fit.predict(new, interval=kind) for kind in ("confidence", "prediction"))
        bands.append(new["mean"].between(band.lower, band.upper).mean())
        responses.append(new.y.between(limits.lower, limits.upper).groupby(new.b > 0).mean())
    assert 0.9 < np.mean(bands) < 0.995
    assert_allclose(np.mean(responses, axis=0), 0.95, atol=0.035)  # at low noise, and at high


def test_relevance_tells_a_curve_from_noise(fit):
    table = fit.relevance
    assert table.index[0] == "a" and table.relevance.is_monotonic_decreasing
    assert table.curved["a"] > 5 * table.curved["idle"]
    widths = [bar.get_width() for bar in pn.plot_relevance(fit).patches]
    assert_allclose(widths, table.relevance)


def test_the_analyses_take_it(fit, tmp_path):
    data = rows()
    slopes = pn.slopes(fit).table.set_index("variable")
    truth = [1.5 * np.cos(1.5 * data.a).mean(), 0.5, 0]
    assert (abs(slopes.estimate - truth) < slopes.upper - slopes.lower).all()
    curve = pn.effects(fit, "a", interval=True, grid={"a": [1.0]}, at={"b": 0, "idle": 0}).table
    direct = fit.predict({"a": [1.0], "b": [0], "idle": [0]}, interval="confidence")
    assert_allclose(curve[["fit", "lower", "upper"]], direct)
    assert pn.importance(fit, seed=1).table.variable.iloc[-1] == "idle"
    table = pn.compare(fit.update(chains=1, draws=40), folds=3, seed=1).table
    noise = np.std(data.y - data["mean"])
    assert table.cv_rmse["bnn"] - noise < (table.cv_rmse["linear"] - noise) / 2
    page = pn.report(fit, tmp_path / "r.html", comparison=False, seed=1).read_text("utf-8")
    assert "<h2>Relevance" in page and "credible intervals" in page
    assert page.count("Left out") == page.count("has no term tests") == 1
    assert "Leave-one-out R^2" in str(fit.summary())
    for refused, remedy in (pn.bootstrap, "its draws"), (lambda f: f.aic, r"loo\(\)"):
        with pytest.raises(PynnetError, match=remedy):
            refused(fit)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
def test_leave_one_out_is_close_to_arviz(fit):
    arviz = pytest.importorskip("arviz")
    draws = fit.to_arviz()
    assert_allclose(draws.posterior["fitted"].mean(["chain", "draw"]), fit.fitted_values)
    ours, smoothed = fit.loo(), arviz.loo(draws)
    assert ours["elpd"] == pytest.approx(smoothed.elpd, abs=2)  # another way to tame the weights
    assert ours.table.std_error["elpd"] == pytest.approx(smoothed.se, rel=0.05)
    r_hat = arviz.rhat(draws.posterior["total_log_likelihood"].to_numpy())
    # Rounding decides whether the two draws beside the median tie in their distance from it.
    assert fit.diagnostics.r_hat["log-likelihood"] == pytest.approx(r_hat, abs=1e-3)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
@pytest.mark.parametrize(
    "name", ["y", "case", "draw", "chain", "sample", "term", "fitted", "relevance", "I(y/2)"]
)
def test_arviz_takes_any_response(name):
    arviz = pytest.importorskip("arviz")
    data = rows(40).assign(**{name: lambda d: d.y})
    draws = pn.bnn(f"{name} ~ a + b", data, **QUICK).to_arviz()
    logs = draws.log_likelihood["y" if name == "y" else "response"]
    assert logs.dims == draws.posterior["fitted"].dims == ("chain", "draw", "case")
    assert draws.posterior["relevance"].dims == ("chain", "draw", "term")
    assert_allclose(logs.sum("case"), draws.posterior["total_log_likelihood"])
    assert arviz.loo(draws).n_data_points == 40


def test_the_draws_depend_on_the_seed_alone():
    short = QUICK | {"draws": 10, "chains": 3}
    one = pn.bnn("y ~ a + b", rows(40), **short)
    assert_array_equal(one.update(n_jobs=2).predictor.wts, one.predictor.wts)
    assert not np.allclose(one.update(seed=2).predictor.wts, one.predictor.wts)


def test_units_and_contrasts_do_not_matter():
    data, short = rows(40), QUICK | {"draws": 10}
    plain = pn.bnn("y ~ a + g", data, **short)
    moved = data.assign(y=1e6 + 1e3 * data.y, a=7 + data.a / 1e5)
    other = pn.bnn("y ~ a + g", moved, contrasts={"g": "helmert"}, **short)
    first, second = (BnnModel().standardized(fit.sample).posterior for fit in (plain, other))
    for part in ("x", "z", "targets"):
        assert_allclose(getattr(first, part), getattr(second, part), atol=1e-8)
    assert np.std((other.fitted - 1e6) / 1e3 - plain.fitted) < 0.3 * data.y.std()


@pytest.mark.parametrize(
    ("r_hat", "ess", "words"),
    [
        (1.005, 400, "chains agree after .* about 1.3% of its 95% .* about 3.4%.$"),
        (1.005, 100, "roughly agree .* about 2.6% .* about 6.8%.* draws=400"),
        (1.07, 400, "roughly agree .* R-hat 1.07 .* at most 1.01 and at least 400"),
        (1.2, 25, "chains disagree .* about 5.1%"),
    ],
)
def test_the_chains_are_set_against_the_advised_figures(r_hat, ess, words):
    figures = pd.DataFrame({"r_hat": r_hat, "ess": ess}, ["typical prediction"])
    assert re.search(words, chains_text(figures, 200, 400).replace("\n", " "))


def test_the_stated_errors_are_those_of_independent_draws():
    draws = np.random.default_rng(0).normal(size=(1000, 4000))
    moves = draws.mean(axis=0).std(), np.quantile(draws, 0.025, axis=0).std()
    assert_allclose(seed_errors(1000), np.divide(moves, 2 * stats.norm.ppf(0.975)), rtol=0.05)


def test_relevance_has_95_percent_limits(fit):
    draws = pd.DataFrame(np.linalg.norm(fit.scales, axis=1), columns=["a", "b", "idle"])
    inside = draws.ge(fit.relevance.lower) & draws.le(fit.relevance.upper)
    assert_allclose(inside.mean(), 0.95, atol=0.015)
    assert "95% limits" in str(fit.summary())
    assert "95% limits" in pn.plot_relevance(fit).get_xlabel().replace("\n", " ")


def test_plotted_residuals_are_scaled_by_their_own_sd(fit):
    data = rows()  # whose sd grows sevenfold
    standard = np.sort((data.y - data["mean"]) / data.sd)
    axes = pn.plot_residuals(fit)
    assert "sd" in axes[0].get_ylabel()
    fitted, residuals = axes[0].collections[0].get_offsets().data.T
    low = data.b[pd.Index(fit.fitted[:, 0]).get_indexer(fitted)].to_numpy() < 0
    assert_allclose([residuals[low].std(), residuals[~low].std()], standard.std(), rtol=0.2)


@pytest.mark.parametrize(
    ("labels", "same", "alike"),
    [
        ([1, 2, 3, 4], 3.0, ["3", "3.0", " 3"]),
        (["1", "2", "3", "4"], "3", [3, 3.0, "3 "]),
        (["Dream", "Anvers", "Biscoe", "Ross"], "Biscoe", ["Biscoe ", "biscoe"]),
    ],
)
def test_a_known_group_is_never_taken_for_a_new_one(labels, same, alike):
    data = rows(40).assign(g=labels * 10)
    fit = pn.bnn("y ~ a", data, groups="g", **QUICK | {"draws": 10})
    assert_allclose(fit.predict(data[2:3].assign(g=same)), fit.fitted[2])
    for new in "new", 99, None:
        assert_allclose(fit.predict(data[2:3].assign(g=new)), fit.predict(data[2:3][["a"]]))
    for label in alike:
        with pytest.raises(PynnetError, match="same type and spelling"):
            fit.predict(data[2:3].assign(g=label))


def test_chains_that_disagree_run_on_and_say_so(monkeypatch):
    monkeypatch.setattr("pynnet.models.bnn.fit.DRAWS", 45)
    options = QUICK | {"draws": None}
    for agreed, iterations in (np.inf, 75), (0.0, 300):
        monkeypatch.setattr("pynnet.models.bnn.fit.AGREED", agreed)
        monkeypatch.setattr("pynnet.models.bnn.summary.AGREED", agreed)
        fit = pn.bnn("y ~ a", rows(20), **options)
        assert (fit.iterations, len(fit.predictor.wts)) == (iterations, 90)
        assert f"chains {'roughly agree' if agreed else 'disagree'} after {iterations} it" in str(
            fit
        )


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_it(n_jobs, ctrl_c_after):
    pn.bnn("y ~ a", rows(20), **QUICK | {"draws": 10})  # compile first
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_after(0.2)
        pn.bnn("y ~ a", rows(2000), **QUICK | {"draws": 50_000, "n_jobs": n_jobs})


@pytest.mark.parametrize("kind", ["frequency", "precision"])
def test_weights_give_the_errors_of_least_squares(kind):
    random, data = np.random.default_rng(1), rows(240)
    data["w"] = random.choice([0, 1, 9], 240, p=[0.1, 0.6, 0.3])
    data["w"] *= 1 if kind == "frequency" else 50
    data["x"], used = data.a > 0, data.w > 0
    data["y"] = 2 * data.x + random.normal(size=240) / np.sqrt(data.w + ~used) + 100 * ~used
    options = {"weights": "w", "weights_type": kind, "equal_variance": True, "draws": 800}
    fit, kept = pn.bnn("y ~ x", data, **QUICK | options), data[used]
    kept = kept.loc[kept.index.repeat(kept.w)] if kind == "frequency" else kept
    line = smf.wls("y ~ x", kept, weights=1 if kind == "frequency" else kept.w).fit()
    new = pd.DataFrame({"x": [False, True], "w": 4})
    expected = line.get_prediction(new, weights=1 if kind == "frequency" else 4).summary_frame()
    band, limits = (fit.predict(new, interval=which) for which in ("confidence", "prediction"))
    assert (abs(band.fit - expected["mean"]) < 0.5 * expected.mean_se).all()
    assert_allclose(band.upper - band.lower, 3.92 * expected.mean_se, rtol=0.25)
    assert_allclose(limits.upper - limits.fit, expected.obs_ci_upper - expected["mean"], rtol=0.06)
    assert fit.edf == pytest.approx(2, abs=0.6)
    left_out = line.wresid / (
        1 - sm.OLS(line.model.wendog, line.model.wexog).fit().get_influence().hat_matrix_diag
    )
    assert fit.loo()["rmse"] ** 2 == pytest.approx((left_out**2).sum() / data.w.sum(), rel=0.02)


def test_groups_have_the_intercepts_of_a_mixed_model(tmp_path):
    random, data = np.random.default_rng(2), rows(160)
    data["g"] = [f"site {k}" for k in random.permutation(160) % 20]
    shift = data.g.map(dict(zip(data.g.unique(), random.normal(0, 3, 20), strict=True)))
    data["y"] = 2 * data.a + shift + random.normal(size=160)
    data.loc[0, "a"] = np.nan
    fit = pn.bnn("y ~ a", data, groups="g", **QUICK | {"draws": 100})
    mixed = smf.mixedlm("y ~ a", data.dropna(), groups="g").fit()
    assert_allclose(fit.fitted_values, mixed.fittedvalues, atol=0.5)
    expected = pd.Series({label: effect.item() for label, effect in mixed.random_effects.items()})
    assert (fit.intercepts.estimate - expected).std(skipna=False) < 0.1

    pn.save(fit, tmp_path / "fit.pynnet")
    new = pd.DataFrame({"a": 0.0, "g": ["site 3", "elsewhere", None]})
    limits = pn.load(tmp_path / "fit.pynnet").predict(new, interval="prediction")
    assert_allclose(limits.fit[1:], fit.predict(new[["a"]])[1:])
    assert limits.fit[0] - limits.fit[1] == pytest.approx(fit.intercepts.estimate["site 3"])
    sd = np.sqrt(mixed.scale + np.array([0, 1, 1]) * mixed.cov_re.iloc[0, 0])
    assert_allclose(limits.upper - limits.lower, 3.92 * sd, rtol=0.2)
    assert pn.score(fit, data).rmse == pytest.approx(np.sqrt(fit.rss / 159))
    assert pn.cross_validate(fit.update(draws=20, chains=1), 3, seed=1)["rmse"] > 0.8 * sd[1]


def test_a_new_groups_mean_is_over_the_population():
    random, data = np.random.default_rng(3), rows(120).assign(g=np.arange(120) % 15)
    data["y"] = random.poisson(np.exp(1 + random.normal(0, 0.8, 15)[data.g]))
    fit = pn.bnn("y ~ a", data, family="poisson", groups="g", **QUICK)
    predictor, inputs = fit.predictor, fit.design.inputs(data[:3])
    groups = np.exp(np.outer(predictor.group_sd, stats.norm.ppf((np.arange(15) + 0.5) / 15)))
    means = np.exp(predictor.draws(inputs, link=True)[..., 0].T) * groups.mean(axis=1)
    assert_allclose(fit.predict(data[["a"]][:3]), np.median(means, axis=1), rtol=1e-6)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "gamma", "binomial"])
def test_each_family_recovers_its_truth(family):
    data = rows(1600).assign(t=lambda d: 5 + d.index % 9)
    mean = np.exp(0.6 * data["mean"]) * data.t
    formula, dispersion = "y ~ a + b + offset(log(t))", 1.0
    if family == "binomial":
        formula, mean = "cbind(y, t - y) ~ a + b", special.expit(data["mean"])
        truth = stats.binom(data.t, mean)
    elif family == "negative_binomial":
        truth, dispersion = stats.nbinom(3, 3 / (3 + mean)), 3.0
    elif family == "gamma":
        truth, dispersion = stats.gamma(4, scale=mean / 4), 0.25
    else:
        truth = stats.poisson(mean)
    data["y"] = truth.rvs(random_state=np.random.default_rng(4))
    fit = pn.bnn(formula, data[:600], family=family, **QUICK | {"size": 6})
    limits = fit.predict(data[600:], interval="prediction")
    assert np.std(np.log(limits.fit / mean[600:])) < 0.15
    assert fit.dispersion == pytest.approx(dispersion, rel=0.35)
    y = data.y / data.t if family == "binomial" else data.y
    covered = y[600:].between(limits.lower - 1e-9, limits.upper + 1e-9).mean()
    best = data.y.between(*truth.interval(0.95))[600:].mean()  # whole limits cover more than 95%
    assert covered == pytest.approx(best, abs=0.035)
    logs = truth.logpdf(data.y) if family == "gamma" else truth.logpmf(data.y)
    assert -25 < fit.loo()["elpd"] - logs[:600].sum() < 5


@pytest.mark.parametrize("family", ["ordinal", None])
def test_classes_get_their_probabilities(family):
    data = rows(1200)
    latent = 2 * data["mean"] + np.random.default_rng(5).logistic(size=1200)
    data["y"] = pd.cut(latent, [-np.inf, -1, 1, np.inf], labels=["low", "mid", "top"])
    fit = pn.bnn("y ~ a + b", data, family=family, **QUICK | {"size": 6})
    below = special.expit(np.array([-1, 1]) - 2 * data[["mean"]].to_numpy())
    truth, found = np.diff(below, prepend=0, append=1), fit.predict(type="probs")
    assert np.abs(found.to_numpy() - truth).mean() < 0.05
    assert_allclose(found.sum(axis=1), 1)
    link = fit.predict(data[:2], type="link", interval="confidence")
    assert link.shape[1] == (3 if family else 9)


def test_huge_counts_do_not_freeze_the_chains():
    data = rows(40).assign(mean=lambda d: 1e7 * np.exp(d.a))
    data["y"] = np.random.default_rng(7).poisson(data["mean"])
    fit = pn.bnn("y ~ a", data, family="poisson", **QUICK | {"draws": 120})
    assert_allclose(fit.fitted_values, data["mean"], rtol=2e-3)


def test_correcting_a_slope_costs_little_where_a_variable_has_few_values():
    random, ratios, covered = np.random.default_rng(8), [], 0
    for _ in range(5):
        data = pd.DataFrame({"x": random.geometric(0.7, 200) - 1, "constant": 1.5})
        data["y"] = data.x + random.normal(size=200)
        fit = pn.bnn("y ~ x + constant", data, **QUICK)
        slope, plain = (pn.slopes(fit, "x", debias=on).table.iloc[0] for on in (True, False))
        ratios.append((slope.upper - slope.lower) / (plain.upper - plain.lower))
        covered += slope.lower < 1 < slope.upper
    assert np.median(ratios) < 1.2 and covered >= 4
    assert fit.relevance.relevance["constant"] == 0


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_overdispersed_counts_get_the_intervals_of_a_quasi_likelihood(family):
    random, data = np.random.default_rng(6), rows(400)
    if family == "poisson":
        data["y"], formula = 6 * random.poisson(np.exp(1 + 0.3 * data.a)), "y ~ a"
    else:
        data["y"] = 6 * random.binomial(10, special.expit(0.3 * data.a))
        formula = "cbind(y, 60 - y) ~ a"
    fit = pn.bnn(formula, data, family=family, **QUICK | {"draws": 150})
    assert fit.dispersion == pytest.approx(6, rel=0.3)  # six times a count has six times its φ
    ours, quasi = (
        each.predict({"a": [-1, 0, 1]}, interval="confidence").eval("upper - lower").mean()
        for each in (fit, pn.linear(formula, data, family=family))
    )
    assert 0.8 < ours / quasi < 1.7  # taken at their word, the counts would give 0.4


def test_counts_that_are_not_overdispersed_keep_their_precision():
    data = rows(400).assign(y=lambda d: np.random.default_rng(6).poisson(np.exp(1 + 0.3 * d.a)))
    assert 1 <= pn.bnn("y ~ a", data, family="poisson", **QUICK).dispersion < 1.3


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a", {"weights": "sd", "weights_type": "sampling"}, "no likelihood"),
        ("I(y > 0) ~ a", {"weights": "sd", "weights_type": "precision"}, "whole counts"),
        ("g ~ a", {"weights": "sd", "weights_type": "precision"}, "no likelihood"),
        ("sd ~ a", {"family": "poisson"}, "whole counts"),
        ("y ~ a", {"family": "gamma"}, "never negative"),
        ("y ~ a", {"family": "normal"}, "family must be"),
        ("cbind(y, b) ~ a", {}, "one response"),
        ("y ~ 1", {}, "at least one predictor"),
        ("y ~ a", {"groups": ["one"] * 20}, "one group"),
        ("y ~ a", {"chains": 0}, "chains"),
        ("y ~ a", {"draws": 3}, "draws"),
        ("y ~ a", {"draws": 10**9}, "fewer draws"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(PynnetError, match=message):
        pn.bnn(formula, rows(20), **options)


def test_the_estimators_are_bnn_with_the_same_seed():
    data, settings = rows(40), {"size": 4, "chains": 2, "draws": 10}
    x, same = data[["a", "b"]], settings | {"seed": 3}
    regressor = BNNRegressor(**settings, random_state=3).fit(x, data.y)
    assert_array_equal(regressor.predict(x), pn.bnn("y ~ a + b", data, **same).predict(data))
    classifier, fit = BNNClassifier(**settings, random_state=3), pn.bnn("g ~ a + b", data, **same)
    assert_array_equal(classifier.fit(x, data.g).predict_proba(x), fit.predict(data))
    assert list(classifier.predict(x)) == list(fit.predict(type="class"))
