import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "multinom.json").read_bytes())
DEVIANCE = R["deviances"]
BIRTHWT = pn.datasets.load("birthwt")
FULL = "low ~ age + lwt + factor(race) + smoke + ptl + ht + ui + ftv"


def housing(right):
    return pn.multinom(f"Sat ~ {right}", pn.datasets.load("housing"), weights="Freq")


def test_anova_matches_r_in_any_order():
    fits = [housing(right) for right in R["anova"]["Model"]]
    table = pn.anova(*fits[::-1]).table
    names = {"residual_df": "Resid. df", "deviance": "Resid. Dev", "statistic": "LR stat."}
    for ours, theirs in (names | {"p_value": "Pr(Chi)"}).items():
        assert_allclose(table[ours], np.array(R["anova"][theirs], float), rtol=1e-6, atol=1e-15)
    assert_allclose(pn.anova(fits[3]).table, table[:4], rtol=1e-6)
    assert "Infl + Type" in str(pn.anova(fits[3]))


def test_anova_judges_nesting_by_the_columns():
    def fit(right):
        return pn.multinom(f"low ~ {right}", BIRTHWT)

    assert pn.anova(fit("age"), fit("poly(age, 3)")).table.df.iloc[1] == 2
    assert pn.anova(fit("offset(-age / 20)"), fit("age")).table.df.iloc[1] == 1
    for small in ("smoke", "offset(smoke)"):
        with pytest.raises(pn.PynnetError, match="not a special case"):
            pn.anova(fit(small), fit("age + lwt"))


def test_anova_refuses_what_cannot_be_compared():
    fit = pn.multinom("low ~ age", BIRTHWT)
    others = {
        "different rows": [fit.update(subset="age > 15")],
        "different responses": [fit.update("smoke ~ .")],
        "different decay": [fit.update(decay=1)],
        "Sampling weights": [fit.update(weights=BIRTHWT.age / 7)],
        "has groups": [fit.update(groups="age")],
        "Give a fit": [BIRTHWT],
    }
    for words, fits in others.items():
        with pytest.raises(pn.PynnetError, match=words):
            pn.anova(fit, *fits)
    with pytest.raises(pn.PynnetError, match="different rows"):
        pn.anova(fit.update(data=BIRTHWT[1:]), fit.update(data=BIRTHWT[:-1]))


def test_drop1_and_add1_match_separate_r_fits():
    fit = housing("Infl + Type + Cont")
    dropped, added = pn.drop1(fit).table, pn.add1(fit, "~ .^3").table
    expected = ["Infl + Type + Cont", "Type + Cont", "Infl + Cont", "Infl + Type"]
    assert_allclose(dropped.deviance, [DEVIANCE[right] for right in expected])
    assert_allclose(dropped.p_value["Cont"], R["anova"]["Pr(Chi)"][3], rtol=1e-6)
    assert list(added.index) == ["<none>", "Infl:Type", "Infl:Cont", "Type:Cont"]
    expected = ["Infl * Type + Cont", "Infl * Cont + Type", "Infl + Type * Cont"]
    assert_allclose(added.deviance[1:], [DEVIANCE[right] for right in expected])
    assert list(added.df[1:]) == [12, 4, 6]
    assert list(pn.drop1(housing("Infl * Type + Cont")).table.index[1:]) == ["Cont", "Infl:Type"]
    outside = pn.add1(housing("Infl + Type"), ["Cont"]).table
    assert_allclose(outside.deviance["Cont"], DEVIANCE["Infl + Type + Cont"])


def test_a_term_is_tested_without_its_interactions():
    table = pn.term_tests(housing("Infl * Type + Cont"), ["Type", "Infl:Type"]).table
    main = DEVIANCE["Infl + Type + Cont"]
    expected = [DEVIANCE["Infl + Cont"] - main, main - DEVIANCE["Infl * Type + Cont"]]
    assert_allclose(table.statistic, expected, rtol=1e-6)


def test_contrasts_survive_and_arrays_work():
    data = pn.datasets.load("housing")
    fit = pn.multinom("Sat ~ Infl", data, weights="Freq", contrasts={"Infl": "contr.sum"})
    assert pn.step(fit, "~ . + Cont").coefnames == ["Infl1", "Infl2", "ContHigh"]
    arrays = pn.multinom(BIRTHWT[["lwt", "ftv", "smoke"]].to_numpy(), BIRTHWT.low.to_numpy())
    chosen = pn.step(arrays)
    assert chosen.coefnames == ["x1", "x3"]
    assert_allclose(chosen.predict(arrays.sample.inputs.x, "probs"), chosen.fitted)


def test_missing_values_leave_one_set_of_rows():
    data = BIRTHWT.assign(ftv=BIRTHWT.ftv.where(BIRTHWT.index % 5 > 0))
    clean = pn.multinom("low ~ lwt", data.dropna())
    assert_allclose(pn.drop1(pn.multinom("low ~ lwt + ftv", data)).table.aic["ftv"], clean.aic)
    fit = pn.multinom("low ~ lwt", data)
    with pytest.warns(pn.PynnetWarning, match="151 rows"):
        added = pn.add1(fit, "~ . + ftv + smoke")
    assert_allclose(added.table, pn.add1(clean, "~ . + ftv + smoke").table, rtol=1e-6)
    with pytest.warns(pn.PynnetWarning, match="151 rows"):
        chosen = pn.step(fit, "~ . + ftv + smoke")
    assert chosen.nobs == 151
    assert_allclose(pn.add1(chosen, "age").table.aic["<none>"], chosen.aic)


@pytest.mark.parametrize(
    ("name", "start", "options"),
    [
        ("backward", FULL, {}),
        ("bic", FULL, {"k": np.log(189)}),
        (
            "both",
            "low ~ age + ftv",
            {"scope": {"lower": "~ age", "upper": "~ (age + lwt + smoke + ht + ui + ftv)^2"}},
        ),
        ("forward", "low ~ ftv", {"scope": "~ . + age + lwt + smoke + ht", "direction": "forward"}),
    ],
)
def test_step_follows_r(name, start, options):
    chosen = pn.step(pn.multinom(start, BIRTHWT), **options)
    assert list(chosen.path.index[1:]) == R["paths"][name]["steps"]
    assert_allclose(chosen.path.aic, R["paths"][name]["aic"])
    assert_allclose(chosen.update(data=BIRTHWT).deviance, chosen.deviance)


def test_step_stops_when_told_and_drops_aliased_terms():
    assert len(pn.step(pn.multinom(FULL, BIRTHWT), steps=1).path) == 2
    with pytest.warns(pn.PynnetWarning, match="Aliased"):
        fit = pn.multinom("low ~ lwt + I(lwt / 2.2)", BIRTHWT)
    assert pn.step(fit, "~ .").coefnames == ["lwt"]


def test_a_bad_scope_names_its_cause():
    fit = pn.multinom("low ~ age + lwt", BIRTHWT)
    with pytest.raises(pn.PynnetError, match="Did you mean 'lwt'"):
        pn.drop1(fit, "lwtt")
    with pytest.raises(pn.PynnetError, match="smoke"):
        pn.add1(fit, "smoker")
    with pytest.raises(pn.PynnetError, match="no term to add"):
        pn.add1(fit, "age")


def test_robust_fits_get_wald_tests_and_bootstrap_limits_are_labelled():
    fit = housing("Infl + Cont")
    tests = pn.term_tests(fit.update(robust=True)).table
    assert tests.equals(fit.update(robust=True).wald_tests())
    limits = pn.bootstrap(fit, 2000, seed=1).confint()
    assert limits.index.equals(fit.confint().index)
    assert np.abs(limits[["lower", "upper"]] - fit.confint()).max(axis=None) < 0.04
