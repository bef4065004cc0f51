import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.optimize import minimize
from scipy.special import log_softmax

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "separation.json").read_bytes())
TABLES = {name: pd.DataFrame(columns) for name, columns in R["tables"].items()}
TOY = TABLES["toy"]


def table(name):
    return TABLES[name] if name in TABLES else pn.datasets.load(name).dropna()


def firth(formula, data=TOY, **options):
    return pn.multinom(formula, data, firth=True, **options)


def criterion(fit, coefficients):
    """Minus the log-likelihood and half the information's log determinant, by their definitions."""
    x = np.column_stack([np.ones(fit.nobs), fit.sample.inputs.x])
    links = x @ np.vstack([0 * x[0], np.reshape(coefficients, (-1, x.shape[1]))]).T
    logs = log_softmax(
        links + (0 if fit.sample.inputs.offset is None else fit.sample.inputs.offset), 1
    )
    p = np.exp(logs[:, 1:])
    covariances = p[:, :, None] * (np.eye(p.shape[1]) - p[:, None])
    information = np.einsum("ikl,ia,ib->kalb", covariances, x, x).reshape(np.size(coefficients), -1)
    return -(fit.targets * logs).sum() - np.linalg.slogdet(information)[1] / 2


def least(fit, dropped=()):
    """Minimise `criterion` with some columns' coefficients held at zero."""
    free = np.tile(~np.isin(fit.vcoefnames, dropped), len(fit.compared))
    place = np.eye(len(free))[:, free]
    return minimize(lambda b: criterion(fit, place @ b), np.zeros(free.sum()), jac="3-point").fun


@pytest.mark.parametrize("name", R["firth"])
def test_matches_brglm2(name):
    case = R["firth"][name]
    meaning = "frequency" if case["options"]["weights"] else None
    fit = firth(case["formula"], table(case["table"]), weights_type=meaning, **case["options"])
    found = fit.coef_table().loc[case.get("classes", fit.compared)]
    assert fit.vcoefnames == case["terms"] and not fit.convergence
    assert_allclose(found["estimate"], case["coef"], rtol=1e-6, atol=1e-7)
    assert_allclose(found["std_error"], case["errors"], rtol=1e-6)
    if "link" in case:
        limits = fit.predict(table(case["table"])[:3], "link", "confidence")
        reach = stats.norm.ppf(0.975) * np.array(case["link_errors"])
        assert_allclose(limits["upper"].iloc[:, 1], case["link"] + reach, rtol=1e-6)


def test_a_saturated_model_adds_a_half_to_each_count():
    counts = np.array([[5, 0, 2], [0, 0, 1], [7, 3, 0], [10**7, 1, 0]])
    data = pd.DataFrame(counts, columns=list("abc")).assign(g=list("pqrs"))
    expected = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    assert_allclose(firth("cbind(a, b, c) ~ g", data).fitted, expected, rtol=1e-6)


@pytest.mark.parametrize("robust", [False, True])
def test_counts_weights_and_repeated_rows_agree(robust):
    wide = table("housing").pivot_table("Freq", ["Infl", "Type"], "Sat", "sum").reset_index()
    wide[["Low", "Medium", "High"]] //= 25
    long = wide.melt(["Infl", "Type"], ["High", "Low", "Medium"], "kind", "n")
    fits = [
        firth("cbind(High, Low, Medium) ~ Infl + Type", wide, robust=robust),
        firth("kind ~ Infl + Type", long, weights="n", robust=robust),
        firth("kind ~ Infl + Type", long.loc[long.index.repeat(long.n)], robust=robust),
    ]
    for fit in fits[1:]:
        assert_allclose(fit.coef_table(), fits[0].coef_table(), atol=1e-6)
        assert_allclose(fit.null_test(), fits[0].null_test(), atol=1e-6)


def test_the_scale_of_sampling_weights_does_not_matter():
    fits = [
        firth("three ~ x + h", weights=TOY.w * scale, weights_type="sampling")
        for scale in (1, 1e-9, 1e3 / 7)
    ]
    for fit in fits[1:]:
        assert_allclose(fit.coef_table(), fits[0].coef_table(), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "options"), [("robust", {"robust": True}), ("clustered", {"groups": "id"})]
)
def test_sandwiches_count_the_imaginary_cases(name, options):
    assert_allclose(firth("y ~ x + g", **options).vcov(), R["firth_sandwiches"][name], atol=1e-7)


@pytest.mark.filterwarnings("ignore:Aliased")
def test_random_tables_reach_a_peak_in_any_units_and_with_any_reference():
    for seed in range(40):
        random = np.random.default_rng(seed)
        n, p, classes = random.integers(15, 80), random.integers(1, 4), random.integers(2, 5)
        x = random.normal(size=(n, p)).round(seed % 3)
        links = x @ random.normal(size=(p, classes)) * random.choice([0.5, 3, 15])
        y = (links + random.gumbel(size=links.shape)).argmax(axis=1)
        fit = firth(x, y)
        assert not fit.convergence and np.isfinite(fit.solution.coefficients.errors).all(), seed
        assert fit.value == pytest.approx(criterion(fit, fit.solution.estimates)), seed
        steps = 1e-3 * fit.solution.coefficients.root.T
        assert all(
            criterion(fit, fit.solution.estimates + s) > fit.value for s in (*steps, *-steps)
        ), seed
        moved = (x + 1000) * 10.0 ** random.integers(-6, 6, p)
        assert_allclose(firth(moved, y, reference=y.max()).fitted, fit.fitted, atol=1e-6)


def test_the_advised_remedy_works_on_predictors_near_750():
    score = np.random.default_rng(1).normal(750, 20, 200)
    data = {"score": score, "passed": score > 745}
    with pytest.warns(pn.PynnetWarning, match="fit with firth=True") as caught:
        fit = pn.multinom("passed ~ score", data)
    assert "decay" not in str(caught[0].message)
    assert (fit.update(firth=True).predict() == data["passed"]).all()


@pytest.mark.parametrize("value", [999, 9999])
def test_a_row_that_is_far_out_and_certain_changes_nothing(value):
    far = pd.concat([TOY, TOY[TOY.y == 1][:1].assign(x=value)])
    assert_allclose(firth("y ~ x + g", far).coef(), R["firth"]["rare_level"]["coef"], atol=1e-6)


def test_aliased_columns_and_offsets_by_class():
    with pytest.warns(pn.PynnetWarning, match="Aliased"):
        fit = firth("three ~ x + I(2 * x) + h", TOY)
    assert_allclose(fit.coef().dropna(axis=1).stack(), R["firth"]["empty_cell"]["coef"], atol=1e-6)
    fit = firth("three ~ x + h + offset(cbind(o, w, 0 * o))")
    assert_allclose([fit.value, criterion(fit, fit.solution.estimates)], least(fit), rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "term", "columns"),
    [
        ("y ~ x + g", "g", ["gq", "grare"]),
        ("three ~ x + h", "h", ["hq", "hr"]),
        ("three ~ x + h + offset(cbind(o, w, 0 * o))", "x", ["x"]),
        ("I(x > 0) ~ x + I(x > 2)", "I(x > 2)", ["I(x > 2)TRUE"]),
    ],
)
def test_likelihood_ratios_keep_the_larger_models_penalty(formula, term, columns):
    fit = firth(formula)
    small, expected = fit.update(f". ~ . - {term}"), 2 * (least(fit, columns) - least(fit))
    found = [
        pn.anova(small, fit).table.iloc[1],
        pn.anova(small.update(reference=fit.lev[-1]), fit).table.iloc[1],
        pn.drop1(fit).table.loc[term],
        pn.add1(small, f"~ . + {term}").table.loc[term],
        pn.term_tests(fit).table.loc[term],
    ]
    for row in found:
        assert_allclose(row["statistic"], expected, atol=1e-5)
        assert row["df"] == len(columns) * len(fit.compared)
    gain = 2 * (least(fit, fit.coefnames) - least(fit))
    assert_allclose(fit.null_test()["statistic"], gain, atol=1e-5)
    assert "penalised likelihood ratio" in str(pn.anova(fit))


def test_an_offset_may_stand_for_a_coefficient():
    fit = firth("y ~ x + g")
    held = firth(f"y ~ g + offset({fit.coef()['x']} * x)")
    assert pn.anova(held, fit).table["statistic"].iloc[1] == pytest.approx(0, abs=1e-8)


def test_refits_are_firth_fits():
    fit = firth("three ~ x + h", reference="k2")
    weights = np.random.default_rng(0).poisson(1, (3, len(TOY))).astype(float)
    for wts, row in zip(fit.solution.refit(weights, 0).wts, weights, strict=True):
        assert_allclose(wts, fit.update(weights=row, weights_type="frequency").wts, atol=1e-6)
    with pytest.raises(pn.PynnetError, match="every resample"):
        pn.bootstrap(fit, 40, seed=1)
    boot = pn.bootstrap(firth("three ~ x"), 40, seed=1)
    assert not boot.convergence.any() and boot.confint().abs().max(axis=None) < 10


def test_a_resample_may_leave_a_column_aliased():
    fit, rest = firth("y ~ x + g"), TOY.g != "rare"
    wts = fit.solution.refit(rest.to_numpy(float)[None], 0).wts[0]
    assert_allclose(wts[4:7], firth("y ~ x + g", TOY[rest]).coef(), atol=1e-6)


def test_folds_are_firth_fits():
    fit, folds = firth("three ~ x + h"), np.arange(len(TOY)) % 3
    held_out = pn.cross_validate(fit, folds).predictions[folds == 0]
    assert_allclose(held_out, fit.update(data=TOY[folds > 0]).predict(TOY[folds == 0], "probs"))


def test_it_is_saved_exported_and_named(tmp_path):
    fit = firth("three ~ x + h", reference="k2", groups="id")
    pn.save(fit, tmp_path / "fit.pynnet")
    copy = pn.load(tmp_path / "fit.pynnet")
    assert str(copy.summary()) == str(fit.summary())
    assert_array_equal(copy.update(". ~ . - x").wts, fit.update(". ~ . - x").wts)
    pn.to_r(fit, tmp_path / "fit.rds")
    theirs = pn.from_r(tmp_path / "fit.rds").predict(TOY, type="probs")
    assert_allclose(theirs[fit.lev], fit.fitted)
    assert "Firth" in str(fit) and "Firth" in str(fit.summary()) and "Firth" in fit.name
    assert fit.rescued and not fit.separated and pn.step(firth("y ~ x + g")).firth


def test_stopping_early_warns_and_trace_reports(capsys):
    with pytest.warns(pn.PynnetWarning, match="maxit=2"):
        assert firth("three ~ x + h", maxit=2, trace=True).convergence == 1
    assert capsys.readouterr().out.startswith("initial")


def test_refusals_name_their_cause():
    with pytest.raises(pn.PynnetError, match="decay=0"):
        firth("y ~ x", decay=0.1)
    with pytest.raises(pn.PynnetError, match="censored=True"):
        firth("cbind(x < 1, x > 0) ~ x", censored=True)
    with pytest.raises(pn.PynnetError, match="for all, or for none"):
        pn.anova(pn.multinom("y ~ 1", TOY), firth("y ~ x"))
    with pytest.raises(pn.PynnetError, match="wald_tests"):
        pn.drop1(firth("y ~ x", groups="id"))
