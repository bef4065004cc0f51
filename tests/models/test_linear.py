"""`linear` against R's lm, glm, glm.nb and polr, and where those fail."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from statsmodels.discrete.count_model import ZeroInflatedPoisson
from statsmodels.tools.numdiff import approx_hess

import pynnet as pn
from pynnet.optimize import regression

R = json.loads((Path(__file__).parents[1] / "reference" / "linear.json").read_bytes())
BIRTHS = pn.datasets.load("birthwt")
# polr differentiates numerically, and glm.nb's theta is an iteration old.
ROUGH = {"ordinal": 1e-4, "negative_binomial": 1e-5}


def fitted(name, **options):
    case = R["cases"][name]
    data = pd.DataFrame(R["tables"].get(case["table"], BIRTHS))
    if name in ("poisson", "trials") and "groups" not in options:
        options = {"dispersion": 1} | options
    return pn.linear(case["formula"], data, family=case["family"], **options)


def counts(levels, n=200):
    random = np.random.default_rng(0)
    x, g = random.normal(size=n), np.arange(n) % len(levels)
    return pd.DataFrame({"x": x, "g": g, "y": random.poisson(np.exp(1 + x / 2 + np.r_[levels][g]))})


@pytest.mark.parametrize("name", R["cases"])
def test_tables_and_nested_tests_are_rs(name):
    case, fit, tolerance = R["cases"][name], fitted(name), ROUGH.get(name, 1e-6)
    expected = np.array(case["coefficients"])
    assert type(fit) is pn.LinearFit
    table = fit.coef_table().loc[case["labels"]]
    assert len(table) == len(fit.params) == len(fit.vcov())
    assert_allclose(table.iloc[:, : expected.shape[1]], expected, rtol=tolerance)
    assert_allclose(pn.drop1(fit).table.p_value[1:], case["drop1"], rtol=tolerance)
    assert_allclose(pn.anova(fit).table.p_value[1:], case["anova"], rtol=tolerance)
    if "step" in case:
        assert list(pn.step(fit).design.terms) == case["step"]
    assert case["labels"][-1] in str(fit.summary())


@pytest.mark.parametrize("name", [name for name in R["cases"] if "clustered" in R["cases"][name]])
def test_groups_give_sandwich_errors_and_wald_tests(name):
    case = R["cases"][name]
    fit, expected = fitted(name, groups=case["groups"]), np.array(case["clustered"])
    found = fit.vcov().loc[case["labels"], case["labels"]]
    assert_allclose(found, expected, atol=ROUGH.get(name, 1e-6) * expected.max())
    tests = pn.drop1(fit)
    for term, columns in fit.design.terms.items():
        at = [case["labels"].index(fit.coefnames[j]) for j in columns]
        beta = np.array(case["coefficients"])[at, 0]
        wald = beta @ np.linalg.solve(expected[np.ix_(at, at)], beta)
        assert tests.table.statistic[term] == pytest.approx(wald, rel=1e-4)
    assert str(tests).startswith("Wald")


def test_theta_and_thresholds_are_reported_as_r_does():
    theta = fitted("negative_binomial").ancillary.loc["theta"]
    assert_allclose(theta, R["cases"]["negative_binomial"]["theta"], rtol=1e-5)
    ordinal = fitted("ordinal")
    assert list(ordinal.ancillary.index) == ["0|1", "1|2", "2|3"] == list(ordinal.params.index[-3:])
    assert ordinal.coef().equals(ordinal.params[:-3].rename(ordinal.coef().name))
    gap = ordinal.hypothesis("`1|2` = `0|1`")
    covariance = ordinal.vcov().iloc[-3:-1, -3:-1].to_numpy()
    assert gap.std_error**2 == pytest.approx([1, -1] @ covariance @ [1, -1])


@pytest.mark.parametrize("case", R["no_intercept"], ids=lambda case: case["family"])
def test_a_formula_without_an_intercept_is_rs_model(case):
    known = {"dispersion": 1} if case["family"] == "poisson" else {}
    fit = pn.linear(case["formula"], BIRTHS, family=case["family"], **known)
    assert list(fit.params.index) == case["labels"]
    assert_allclose(fit.table, case["coefficients"], rtol=ROUGH.get(case["family"], 1e-6))
    assert_allclose(fit.to_statsmodels().params, fit.params, rtol=1e-6)
    assert pn.anova(fit).table.df.sum() == len(case["labels"])


def test_a_networks_baseline_keeps_its_intercept():
    network = pn.nnet("bwt ~ lwt - 1", BIRTHS, 1, decay=0.1, standardize=True, seed=1)
    baseline = pn.compare(network, folds=2, seed=1)["linear"]
    assert baseline.rss == pytest.approx(pn.linear("bwt ~ lwt", BIRTHS).rss)
    with pytest.raises(pn.PynnetError, match="drop1"):
        pn.term_tests(pn.linear("bwt ~ lwt - 1", BIRTHS))


def test_add1_and_joint_hypotheses_are_f_tests():
    small = pn.linear("bwt ~ lwt", BIRTHS)
    table = pn.add1(small, "~ . + age + smoke + factor(race)").table
    assert_allclose(table[["statistic", "p_value"]][1:], R["add1"], rtol=1e-7)
    joint = small.update(". ~ . + factor(race)").hypothesis("`factor(race)2` = `factor(race)3` = 0")
    assert joint.p_value == pytest.approx(R["add1"][2][1])


def test_the_default_is_quasi_under_overdispersion_and_glms_without_it():
    default, quasi = fitted("poisson", dispersion=None), fitted("quasipoisson")
    assert_allclose(default.table, quasi.table)
    assert_allclose(pn.drop1(default).table, pn.drop1(quasi).table)
    assert "overdispersed" in str(default.summary())
    chosen = pn.step(default)
    assert chosen.path.aic.iloc[0] == pytest.approx(-2 * default.llf / default.dispersion + 2 * 7)
    assert "Sex" not in chosen.design.terms and "Sex" in R["cases"]["poisson"]["step"]
    tight = pn.linear("y ~ x", {"x": [0, 1, 2], "y": [30, 60, 120]}, family="poisson")
    information = np.array([[210, 300], [300, 540]])
    z = np.log(2) / np.sqrt(np.linalg.inv(information)[1, 1])
    assert tight.pvalues["x"] == pytest.approx(2 * stats.norm.sf(z), rel=1e-6, abs=0)


def test_a_saturated_table_has_the_familys_own_errors():
    rows = {"x": [0, 1], "y": [30, 60]}
    fit = pn.linear("y ~ x", rows, family="poisson")
    assert fit.bse["x"] == pytest.approx(np.sqrt(1 / 30 + 1 / 60))
    gain = 2 * (30 * np.log(30 / 45) + 60 * np.log(60 / 45))
    assert pn.drop1(fit).table.statistic["x"] == pytest.approx(gain)
    assert np.isfinite(fit.predict(interval="prediction")).all(axis=None)
    assert "0.22361" in str(fit.summary())
    for family in ("quasipoisson", "gaussian", "gamma"):
        fit = pn.linear("y ~ x", rows, family=family)
        assert fit.bse.isna().all() and "No rows are left over" in str(fit.summary())
        with pytest.raises(pn.PynnetError, match="No rows are left over"):
            fit.predict(interval="confidence")


def test_step_under_a_sandwich_is_takeuchis_criterion():
    fit = fitted("logit", groups="age")
    effective = np.trace(np.linalg.solve(fitted("logit").vcov(), fit.vcov()))
    assert pn.step(fit).path.aic.iloc[0] == pytest.approx(fit.deviance + 2 * effective)
    surveys = (fitted("lm", weights=size * BIRTHS.age / 7) for size in (1, 1000))
    assert_allclose(*(pn.step(survey).path.aic for survey in surveys))


@pytest.mark.parametrize("function", [pn.linear, pn.multinom])
def test_exponentiate_gives_the_odds_ratio(function):
    (a, b), (c, d) = pd.crosstab(BIRTHS.smoke, BIRTHS.low).to_numpy()
    row = function("low ~ smoke", BIRTHS).coef_table(0.9, exponentiate=True).iloc[1]
    reach = stats.norm.ppf(0.95) * np.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
    expected = a * d / (b * c) * np.exp([0, -reach, reach])
    assert_allclose(row[["estimate", "lower", "upper"]], expected, rtol=1e-6)


@pytest.mark.parametrize("family", ["negative_binomial", "ordinal"])
def test_slopes_and_the_bootstrap_carry_the_familys_own_parameters(family):
    fit = pn.linear(
        "pmin(ftv, 3) ~ age" if family == "ordinal" else "ftv ~ age", BIRTHS, family=family
    )
    beta, slopes = fit.coef()["age"], pn.slopes(fit).table
    if family == "ordinal":  # the top class's probability is a logistic curve
        top = fit.fitted[:, -1]
        assert slopes.estimate.iloc[-1] == pytest.approx(beta * np.mean(top * (1 - top)), rel=1e-3)
        gradient = pd.Series([30, 0, 0, -1.0], fit.params.index)
        reach = stats.norm.ppf(0.975) * np.sqrt(gradient @ fit.vcov() @ gradient)
        upper = fit.predict({"age": [30]}, "probs", "confidence")["upper"].iloc[0, -1]
        assert upper == pytest.approx(special.expit(gradient @ fit.params + reach))
    else:
        assert slopes.estimate[0] == pytest.approx(beta * fit.fitted.mean(), rel=1e-3)
    boot = pn.bootstrap(fit, 200, seed=1)
    assert boot.wts[:, -1].std() > 0 and boot.failed == 0
    widths = [(own.upper - own.lower) for own in (boot.confint(), fit.confint())]
    assert_allclose(*widths, rtol=0.4)
    assert np.isfinite(pn.slopes(boot).table.lower).all()


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "ordinal"])
@pytest.mark.parametrize("rows", [1, 40])
def test_only_what_runs_away_loses_its_error(family, rows):
    data = counts([-1, 1]).assign(rare=lambda d: (d.index < rows) * 1)
    data["y"] = (
        data.y.clip(upper=3).mask(data.rare == 1, 3)
        if family == "ordinal"
        else data.y * (1 - data.rare)
    )
    known = {"dispersion": 1} if family == "poisson" else {}
    with pytest.warns(pn.PynnetWarning, match="Separation.*rare"):
        fit = pn.linear("y ~ x + rare", data, family=family, **known)
    rest = pn.linear("y ~ x", data[rows:], family=family, **known)
    assert fit.separated == ["rare"] and np.isnan(fit.pvalues["rare"])
    assert_allclose(fit.table.drop("rare"), rest.table, rtol=1e-5)
    assert np.isfinite(fit.fitted).all() and np.isfinite(pn.drop1(fit).table.p_value["rare"])
    assert pn.slopes(fit, "x").table.lower.isna().all()
    with pytest.raises(pn.PynnetError, match="Separation"):
        pn.bootstrap(fit)


def test_a_level_of_zeros_does_not_dilute_the_dispersion():
    data = counts([-1, 1]).assign(rare=lambda d: d.index < 100, y=lambda d: d.y * (d.index >= 100))
    with pytest.warns(pn.PynnetWarning, match="Separation"):
        fit = pn.linear("y ~ x + rare", data, family="poisson")
    assert_allclose(
        fit.table[:2], pn.linear("y ~ x", data[100:], family="quasipoisson").table, 1e-6
    )


def test_all_pairs_can_be_added_beside_an_offset():
    fit = pn.linear("ftv ~ age + smoke + offset(log(lwt))", BIRTHS, family="poisson", dispersion=1)
    gain = fit.deviance - fit.update(". ~ . + age:smoke").deviance
    assert pn.add1(fit, "~ .^2").table.statistic["age:smoke"] == pytest.approx(gain)


def test_least_squares_is_exact_for_nearly_dependent_columns():
    x = np.arange(21.0)  # Wampler's first test: every coefficient is 1
    data = {"x": x, "y": sum(x**power for power in range(6))}
    assert_allclose(pn.linear("y ~ x + I(x^2) + I(x^3) + I(x^4) + I(x^5)", data).coef(), 1, 1e-8)


def test_thresholds_can_run_away_with_a_coefficient():
    data = {"g": [0, 0, 1, 1], "y": [1, 2, 2, 3], "n": [10, 20, 15, 5]}
    with pytest.warns(pn.PynnetWarning, match="Separation"):
        fit = pn.linear("y ~ g", data, family="ordinal", weights="n", weights_type="frequency")
    assert fit.separated == ["g", "2|3"]
    assert_allclose(fit.table.loc["1|2"][:2], [np.log(10 / 20), np.sqrt(1 / 10 + 1 / 20)], 1e-6)
    with pytest.warns(pn.PynnetWarning, match="Separation"):
        ranks = pn.linear("y ~ x", {"x": range(12), "y": np.arange(12) // 3}, family="ordinal")
    assert ranks.bse.isna().all() and ranks.deviance < 1e-6


def test_a_family_with_two_links_is_fitted_as_statsmodels_fits_it():
    data = counts([0], 400)
    data.loc[np.random.default_rng(1).random(400) < special.expit(data.x - 1), "y"] = 0
    fit = pn.linear("y ~ x", data, family="zero_inflated_poisson", dispersion=1)
    x = np.column_stack([np.ones(400), data.x])
    peer = ZeroInflatedPoisson(data.y.to_numpy(), x, x)
    theirs = peer.fit(method="bfgs", gtol=1e-9, maxiter=500, disp=False).params
    errors = np.sqrt(np.diag(np.linalg.inv(-approx_hess(theirs, peer.loglike))))
    assert list(fit.params.index) == ["y:(Intercept)", "y:x", "zero:(Intercept)", "zero:x"]
    assert_allclose(fit.table.iloc[:, :2].T, np.roll([theirs, errors], 2, axis=1), rtol=1e-5)
    assert fit.llf == pytest.approx(peer.loglike(theirs))
    gain = pn.drop1(fit).table.loc["x"]
    assert (gain.statistic, gain.df) == pytest.approx((2 * (fit.llf - fit.llnull), 2))


def test_a_narrow_margin_is_separation_too():
    data = {"x": [-2, -1, -1e-5, 1e-5, 1, 2, 3, 4], "y": [1, 1, 1, 2, 2, 2, 3, 3]}
    with pytest.warns(pn.PynnetWarning, match="Separation"):
        assert "x" in pn.linear("y ~ x", data, family="ordinal").separated


def test_separated_logits_are_tested_by_their_likelihoods():
    fit = pn.linear("y ~ x", {"x": range(10), "y": np.arange(10) > 4})
    assert fit.rescued and not fit.separated
    assert pn.drop1(fit).table.statistic["x"] == pytest.approx(20 * np.log(2))


@pytest.mark.parametrize("family", ["poisson", "binomial"])
@pytest.mark.parametrize("far", [1e3, 1e6, 1e9])
def test_a_far_row_that_fits_is_not_separation(family, far):
    data = counts([0]).assign(y=lambda d: d.y if family == "poisson" else (d.y > 2) * 1)
    plain = pn.linear("y ~ x", data, family=family, dispersion=1)
    data.loc[len(data)] = [-far, 0, 0]
    fit = plain.update(data=data)
    assert not fit.separated and not fit.rescued
    assert_allclose(fit.table.iloc[:, :2], plain.table.iloc[:, :2], rtol=1e-5)


def test_a_far_row_that_is_wrong_costs_its_whole_loss():
    random = np.random.default_rng(1)
    x = np.append(random.normal(size=5000), 60)
    data = {"x": x, "y": np.append(random.random(5000) < special.expit(2 * x[:-1]), False) * 1}
    logit, classes = pn.linear("y ~ x", data), pn.multinom("y ~ x", data)
    assert logit.predict(type="link").max() > 40
    table = pn.compare(classes, logit, folds=2, seed=1).table.drop(["null", "additive"])
    assert_allclose(table[["deviance", "aic"]], [[classes.deviance, classes.aic]] * 3, rtol=1e-10)


def test_it_converges_where_irls_diverges(monkeypatch):
    boston = pn.datasets.load("boston")
    x, y = boston.medv - boston.medv.mean(), boston.crim
    # Given the slope, the intercept has a closed form.
    slope = optimize.brentq(lambda b: np.sum(x * y * np.exp(-b * x)), -1, 1, xtol=1e-14)
    fit = pn.linear("crim ~ medv", boston, family="gamma")
    assert fit.coef()["medv"] == pytest.approx(slope, rel=1e-8)
    monkeypatch.setattr(regression, "_MOST_STEPS", 1)
    with pytest.raises(pn.PynnetError, match="not converged"):
        fit.update()


def test_counts_with_no_overdispersion_give_poissons_fit():
    data = counts([0]).assign(y=lambda d: np.exp(1 + d.x / 2).round())
    fit, poisson = (pn.linear("y ~ x", data, family=f) for f in ("negative_binomial", "poisson"))
    assert_allclose(fit.table.iloc[:, :2], poisson.table.iloc[:, :2], rtol=1e-5)
    assert not fit.separated and np.isnan(fit.ancillary.std_error["theta"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"family": "quasipoisson", "dispersion": 1}, "estimates the dispersion"),
        ({"family": "ordinal", "dispersion": 1}, "no dispersion"),
        ({"family": "poisson", "dispersion": 1, "groups": "age"}, "sandwich"),
        ({"family": "poisson", "dispersion": 0}, "dispersion must be"),
        ({"family": "quasi_poisson"}, "Did you mean 'quasipoisson'"),
    ],
)
def test_a_dispersion_that_cannot_apply_is_refused(options, words):
    with pytest.raises(pn.PynnetError, match=words):
        pn.linear("ftv ~ age", BIRTHS, **options)


def test_anova_refuses_linear_fits_that_cannot_be_compared():
    fit = pn.linear("ftv ~ age", BIRTHS, family="poisson")
    others = {
        "different families": fit.update(family="negative_binomial"),
        "different responses": fit.update("ptl ~ ."),
        "different groups": fit.update(groups="race"),
        "not a special case": fit.update(". ~ lwt + smoke"),
        "one kind": pn.multinom("low ~ age", BIRTHS),
        "one response": pn.linear("cbind(ftv, ptl) ~ age", BIRTHS),
    }
    for words, other in others.items():
        with pytest.raises(pn.PynnetError, match=words):
            pn.anova(fit, other)


@pytest.mark.parametrize("name", ["quasibinomial", "poisson", "ordinal"])
def test_a_saved_fit_keeps_its_errors_and_its_path(name, tmp_path):
    fit = pn.step(fitted(name))
    pn.save(fit, tmp_path / "fit.pynnet")
    again = pn.load(tmp_path / "fit.pynnet")
    assert again.table.equals(fit.table) and again.path.equals(fit.path)
    assert_allclose(again.update().table, fit.table)
