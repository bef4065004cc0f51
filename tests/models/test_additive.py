import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import pynnet as pn
from pynnet.inference.smooth_test import mixture_tail

TESTS = Path(__file__).parents[1]
R = json.loads((TESTS / "reference" / "additive.json").read_bytes())
# For least squares the two methods have one optimum. Otherwise Fellner and Schall's omits a term.
EXACT = ("gaussian", "factor")


@pytest.fixture(scope="module")
def birthwt():
    return pn.datasets.load("birthwt")


@pytest.fixture(scope="module", params=R["cases"])
def case(request):
    case = R["cases"][request.param]
    fit = pn.additive(case["formula"], pn.datasets.load(case["table"]), family=case["family"])
    return case | {"fit": fit, "tolerance": 0.02 if request.param in EXACT else 0.1}


def link_and_error(fit):
    band = fit.predict(type="link", interval="confidence").iloc[R["rows"]]
    df = pn.term_tests(fit).table.residual_df.iloc[0]
    return band.fit, (band.upper - band.fit) / stats.t.ppf(0.975, df)


def test_bands_are_mgcvs(case):
    link, error = link_and_error(case["fit"])
    assert_allclose((link - case["link"]) / error, 0, atol=case["tolerance"])
    assert_allclose(error, case["se"], rtol=case["tolerance"] / 3)


def test_sampling_weights_give_mgcvs_sandwich(case):
    fit = case["fit"].update(weights=np.full(case["fit"].nobs, 7.0), weights_type="sampling")
    assert_allclose(link_and_error(fit)[1], case["sandwich_se"], rtol=case["tolerance"] / 3)
    assert "sandwich" in str(fit.summary())


def test_parametric_coefficients_are_mgcvs(case):
    table = case["fit"].coef_table()
    assert table.index.tolist() == list(case["coef"])
    gaps = (table.estimate - list(case["coef"].values())) / table.std_error
    assert_allclose(gaps, 0, atol=case["tolerance"])
    assert_allclose(table.std_error, case["coef_se"], rtol=case["tolerance"] / 3)


def test_smooths_have_mgcvs_degrees_of_freedom_and_p_values(case):
    table, tolerance = case["fit"].table.query("kind == 'smooth'"), case["tolerance"]
    assert_allclose(table.edf, case["edf"], rtol=tolerance)
    assert_allclose(table.df, case["df"], rtol=tolerance)
    # mgcv's p-values have an absolute error of about 1e-6, and it prints smaller ones as 0.
    assert_allclose(table.p_value, case["p"], rtol=1.5 * tolerance, atol=1e-6)
    assert_allclose(pn.term_tests(case["fit"]).table.p_value[table.index], table.p_value)


def test_a_factor_is_tested_as_a_whole(birthwt):
    case = R["cases"]["factor"]
    tests = pn.term_tests(pn.additive(case["formula"], birthwt), list(case["parametric_p"]))
    assert tests.table.p_value.to_dict() == pytest.approx(case["parametric_p"], rel=1e-3)


@pytest.mark.parametrize("rank", [1.02, 1.5, 2.3, 3.9, 12.4])
@pytest.mark.parametrize("statistic", [0.5, 6.0, 30.0])
def test_the_null_distribution_is_a_weighted_sum_of_chi_squares(rank, statistic):
    """Imhof's inversion of the characteristic function."""
    fraction = rank % 1
    weights = [1.0] * (int(rank) - 1) + [
        (1 + fraction + s * (1 - fraction**2) ** 0.5) / 2 for s in (1, -1)
    ]
    weights, counts = np.array([*weights, -statistic / 20]), np.array([1] * len(weights) + [20])

    def integrand(u):
        size = np.prod((1 + (weights * u) ** 2) ** (counts / 4))
        return np.sin(counts @ np.arctan(weights * u) / 2) / (u * size)

    expected = 0.5 + integrate.quad(integrand, 0, np.inf, epsabs=1e-11, limit=200)[0] / np.pi
    assert mixture_tail(statistic, rank, 20) == pytest.approx(expected, rel=1e-3)


def test_a_few_wet_days_do_not_ruin_the_predictions():
    days, folds = pd.DataFrame(R["rain"]["days"]), np.arange(1, 91) % 5
    additive, linear = (
        np.square(
            pn.cross_validate(model("riders ~ .", days), folds).predictions - days.riders
        ).sum()
        for model in (pn.additive, pn.linear)
    )
    assert R["rain"]["gcv"] > 4
    assert additive / linear == pytest.approx(R["rain"]["reml"], abs=0.01)


def test_theta_is_mgcvs_restricted_estimate():
    case = R["cases"]["negative_binomial"]
    fit = pn.additive(case["formula"], pn.datasets.load("ozone"), family="negative_binomial")
    assert fit.dispersion == pytest.approx(case["theta"], rel=0.01)  # ML's is 9% larger


@pytest.mark.parametrize("mean", [3, 1e8])
def test_a_negative_binomial_fit_to_underdispersed_counts_is_poissons(mean):
    x = np.linspace(-2, 2, 200)
    rows = {"x": x, "y": np.round(mean * np.exp(x / 2))}
    fits = (pn.additive("y ~ x", rows, family=name) for name in ("negative_binomial", "poisson"))
    assert_allclose(*(fit.fitted for fit in fits), rtol=1e-3)


def test_the_scale_of_overdispersed_counts_does_not_change_the_smoothness(ozone):
    once, tenfold = (
        pn.additive(f"I({k} * O3) ~ vis + dpg", ozone, family="poisson") for k in (1, 10)
    )
    assert_allclose(tenfold.table.edf, once.table.edf, atol=0.01)
    assert_allclose(tenfold.table.statistic, once.table.statistic, rtol=0.01)


@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("bwt", None),
        ("low", None),
        ("factor(race)", None),
        ("ftv", "poisson"),
        ("bwt", "gamma"),
    ],
)
def test_without_smooths_it_is_the_linear_model(response, family, birthwt):
    call = f"{response} ~ smoke + ui + I(lwt %/% 50)", birthwt
    ours, linear = (model(*call, family=family).coef_table() for model in (pn.additive, pn.linear))
    assert_allclose(ours[["estimate", "std_error"]], linear[["estimate", "std_error"]], rtol=1e-3)


def test_nested_tests_point_to_term_tests(birthwt):
    fit = pn.additive("bwt ~ age + lwt", birthwt)
    for analysis in pn.anova, pn.drop1, pn.step:
        with pytest.raises(pn.PynnetError, match="term_tests"):
            analysis(fit)


def test_groups_give_the_linear_models_sandwich(birthwt):
    call = "bwt ~ smoke + factor(race)", birthwt
    ours, linear = (model(*call, groups="age") for model in (pn.additive, pn.linear))
    assert_allclose(ours.coef_table(), linear.coef_table(), rtol=1e-6)
    expected = linear.hypothesis("`factor(race)2` = `factor(race)3` = 0").p_value
    assert pn.term_tests(ours).table.p_value["factor(race)"] == pytest.approx(expected)


def test_ordinal_bands_allow_for_the_thresholds(birthwt):
    call = "pmin(ftv, 2) ~ smoke + ui", birthwt
    ours, linear = (model(*call, family="ordinal") for model in (pn.additive, pn.linear))
    assert_allclose(*(fit.predict(interval="confidence") for fit in (ours, linear)), rtol=1e-4)
    # With no predictors the probabilities are proportions, whose log odds have a known error.
    band = pn.additive("pmin(ftv, 2) ~ 1", birthwt, family="ordinal").predict(interval="confidence")
    p = np.bincount(birthwt.ftv.clip(upper=2)) / len(birthwt)
    upper = np.log(p / (1 - p)) + stats.norm.ppf(0.975) / np.sqrt(len(birthwt) * p * (1 - p))
    assert_allclose(band["upper"].iloc[0], stats.logistic.cdf(upper), rtol=1e-4)


def test_slopes_and_effects_have_limits(ozone):
    fit = pn.additive("O3 ~ s(temp) + vis", ozone)
    slope, own = pn.slopes(fit, "vis").table.iloc[0], fit.coef_table().loc["vis"]
    assert_allclose(slope[["lower", "upper"]].astype(float), own[["lower", "upper"]], rtol=1e-5)
    curve = pn.effects(fit, "temp", kind="partial", interval=True, grid=3).table
    rows = pd.DataFrame({"temp": curve["value"].astype(float), "vis": ozone.vis.mean()})
    expected = fit.predict(rows, interval="confidence")
    assert_allclose(curve[["fit", "lower", "upper"]], expected)


def test_several_responses_have_their_own_tests(ozone):
    both = pn.term_tests(pn.additive("cbind(O3, vis) ~ temp + wind", ozone)).table
    assert_allclose(both.loc["vis"], pn.term_tests(pn.additive("vis ~ temp + wind", ozone)).table)


def test_tests_of_classes_do_not_depend_on_their_order(birthwt):
    one, other = (pn.additive(f"factor({y}) ~ age + lwt", birthwt) for y in ("race", "-race"))
    assert_allclose(one.table.p_value, other.table.p_value, rtol=1e-5)


def test_each_of_a_familys_two_links_gets_its_own_smoothness():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 4000)
    truth = np.column_stack([2 + np.sin(5 * x) / 2, x - 1])
    y = random.poisson(np.exp(truth[:, 0])) * (random.logistic(size=len(x)) > truth[:, 1])
    fit = pn.additive("y ~ x", {"x": x, "y": y}, family="zero_inflated_poisson")
    assert (np.abs(fit.predict(type="link").to_numpy() - truth).mean(axis=0) < [0.04, 0.15]).all()
    assert fit.lambdas[1] > 10 * fit.lambdas[0]
    assert fit.table.p_value["x"] < 1e-50


def test_two_links_without_smooths_are_the_linear_models(birthwt):
    call = "ftv ~ smoke", birthwt
    fits = [model(*call, family="zero_inflated_poisson") for model in (pn.additive, pn.linear)]
    assert_allclose(*(fit.predict(interval="confidence") for fit in fits), rtol=5e-3)
    assert_allclose(*(fit.bse for fit in fits), rtol=1e-2)


def test_s_smooths_only_what_it_names(ozone):
    k = 4
    fit = pn.additive("O3 ~ s(temp, k=k) + s(log(ibh)) + vis", ozone)
    assert fit.table.kind.tolist() == ["smooth", "smooth", "parametric"]
    assert [spline.mix.shape[1] + 2 for spline in fit.predictor.splines] == [k, 10]
    named, automatic = (pn.additive(f"O3 ~ {x}", ozone) for x in ("s(temp) + s(ibh)", "temp + ibh"))
    assert_allclose(named.predict(ozone[:5]), automatic.predict(ozone[:5]))


def test_a_large_k_follows_a_fine_curve():
    x = np.linspace(0, 1, 1500)
    truth = np.sin(250 * x)
    rows = {"x": x, "y": np.random.default_rng(0).normal(truth, 0.1)}
    assert np.abs(pn.additive("y ~ s(x, k=200)", rows).fitted[:, 0] - truth).mean() < 0.05


def test_s_survives_updates_folds_and_files(ozone, tmp_path):
    fit = pn.additive("O3 ~ s(temp, k=5) + ibh", ozone)
    pn.save(fit, tmp_path / "fit.pynnet")
    loaded, new = pn.load(tmp_path / "fit.pynnet"), ozone[:4]
    assert_allclose(*(f.predict(new, interval="prediction") for f in (loaded, fit)))
    expected = pn.additive("O3 ~ s(temp, k=5) + s(ibh)", ozone).fitted
    for each in fit, loaded:
        assert_allclose(each.update(". ~ . - ibh + s(ibh)").fitted, expected)
    folds = np.arange(len(ozone)) % 2
    held_out = pn.cross_validate(fit, folds).predictions[folds == 0]
    assert_allclose(held_out, fit.update(data=ozone[folds == 1]).predict(ozone[folds == 0]))


def test_the_baselines_of_a_fit_with_s_have_its_variables(ozone):
    result = pn.compare(
        pn.additive("O3 ~ s(temp, k=4) + s(ibh / 100) + vis", ozone), folds=3, seed=1
    )
    assert result["linear"].coefnames == ["temp", "I(ibh/100)", "vis"]
    assert result["additive"].table.kind.tolist() == ["smooth"] * 3


def test_a_fold_may_have_fewer_values_than_k():
    x = np.append(np.arange(40.0) % 5, 5)
    fit = pn.additive("y ~ s(x, k=6)", {"x": x, "y": np.sin(x) + np.cos(np.arange(41)) / 10})
    assert np.isfinite(pn.cross_validate(fit, 3, seed=1).predictions).all()


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("s(age, lwt)", "one variable at a time"),
        ("s(age, 5)", "k by name"),
        ("s()", "one variable"),
        ("te(age, lwt)", "one variable at a time"),
        ("s(age, by=smoke)", "does not take by="),
        ("s(age, bs='cr')", "thin-plate"),
        ("s(age, m=1)", "only option is k"),
        ("s(factor(race))", "a factor has no curve"),
        ("s(poly(age, 2))", "one column"),
        ("s(smoke)", "needs 3 distinct values"),
        ("s(age, k=30)", "only 24 distinct values"),
        ("s(age, k=2)", "from 3 to 500"),
        ("s(age, k=4.5)", "whole number"),
        ("s(age, k=lwt)", "whole number"),
        ("s(age) * smoke", "a term of its own"),
        ("log(s(age))", "a term of its own"),
        (". + s(age)", "- x \\+ s\\(x\\)"),
    ],
)
def test_unsupported_smooths_are_refused(terms, message, birthwt):
    with pytest.raises(pn.PynnetError, match=message):
        pn.additive(f"bwt ~ {terms}", birthwt)


@pytest.mark.parametrize(
    "model", [pn.nnet, pn.avnnet, pn.bnn, pn.mlp, pn.tune, pn.linear, pn.multinom, pn.model_matrix]
)
def test_other_models_take_no_smooths(model, birthwt):
    with pytest.raises(pn.PynnetError, match=r"Only additive\(\) takes s\(age\)"):
        model("low ~ s(age)", birthwt)


def test_a_fit_without_its_data_takes_no_smooths_either(birthwt):
    fit = pn.linear("bwt ~ age", birthwt)
    with pytest.raises(pn.PynnetError, match="Only additive"):
        replace(fit, source=fit.source.lasting(fit.sample)).update(". ~ s(age)")


def test_a_callers_own_s_is_still_theirs(birthwt):
    def s(x):
        return x**2

    assert_allclose(pn.linear("bwt ~ s(age)", birthwt).sample.inputs.x[:, 0], birthwt.age**2)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_file_gets_intervals_by_being_fitted_again(version):
    old = pn.load(TESTS / "export" / "saved" / f"format-{version}" / "additive.pynnet")
    with pytest.raises(pn.PynnetError, match=r"fit\.update\(\)"):
        old.predict(interval="confidence")
    assert "REML" not in str(old.summary())
    assert (old.update().predict(interval="confidence").diff(axis=1).upper > 0).all()
    assert "too few groups" in " ".join(str(old.update().summary()).split())
