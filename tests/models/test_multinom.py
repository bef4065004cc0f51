import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax, logsumexp

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "multinom.json").read_bytes())
TOY = pd.DataFrame(R["toy"])
HOUSING = "Sat ~ Infl + Type + Cont"


def table(name):
    return TOY if name == "toy" else pn.datasets.load(name)


def fit_case(name):
    case = R["cases"][name]
    return pn.multinom(case["formula"], table(case["table"]), **(case["options"] or {}))


def flat(values):
    return np.ravel(values)


@pytest.mark.parametrize("name", R["cases"])
def test_matches_r_run_to_convergence(name):
    case, fit = R["cases"][name], fit_case(name)
    order = [fit.reference, *fit.compared]
    assert list(fit.coef().columns) == case["terms"]
    assert_allclose(flat(fit.coef()), case["coef"], atol=1e-6)
    assert_allclose(fit.value, case["value"], rtol=1e-11)
    assert_allclose(flat(fit.fitted_values[order][:5]), case["fitted"], atol=1e-6)
    assert_allclose(flat(fit.residuals[order][:5]), case["residuals"], atol=1e-6)
    if case["errors"]:
        assert_allclose(flat(fit.standard_errors), case["errors"], atol=1e-6)
        assert list(fit.vcov().index) == case["labels"]
    if not fit.decay:
        assert_allclose([fit.aic, fit.bic], [case["aic"], case["bic"]], rtol=1e-10)


def test_raw_penguins_match_r_on_scaled_ones(penguins):
    fit = pn.multinom("species ~ bill_length_mm + flipper_length_mm", penguins)
    assert_allclose(flat(fit.coef()), R["penguins"]["coef"], rtol=1e-6)
    assert_allclose(flat(fit.standard_errors), R["penguins"]["errors"], rtol=1e-6)


@pytest.mark.parametrize("case", R["glms"], ids=lambda case: case["formula"])
def test_two_classes_match_glm(case):
    fit = pn.multinom(case["formula"], table(case["table"]))
    expected = np.hstack([case["coefficients"], case["limits"]])
    assert_allclose(fit.coef_table(level=0.9), expected, rtol=1e-6)
    assert_allclose(fit.risk_ratios(0.9).iloc[0], np.exp(expected[0, [0, 4, 5]]), rtol=1e-6)
    assert_allclose([fit.aic, fit.null_deviance], [case["aic"], case["null_deviance"]])
    assert_allclose(fit.null_test()["statistic"], case["null_deviance"] - fit.deviance)
    assert isinstance(fit.coef(), pd.Series)


@pytest.mark.parametrize(
    ("name", "options"),
    [("robust", {"robust": True}), ("clustered", {"groups": "id"}), ("sampling", {"weights": "w"})],
)
def test_sandwiches_match_r(name, options):
    fit = pn.multinom("two ~ a + g", TOY, **options)
    assert_allclose(fit.vcov(), R["sandwiches"][name], atol=1e-8)
    assert "Wald test against the null" in str(fit.summary())


def test_sandwiches_of_several_classes_match_statsmodels():
    from statsmodels.discrete.discrete_model import MNLogit

    model = MNLogit(TOY.three, pn.model_matrix("~ a + g", TOY))
    peer = model.fit(disp=0, tol=1e-12, cov_type="HC0")
    fit = pn.multinom("three ~ a + g", TOY, robust=True)
    assert_allclose(fit.standard_errors, peer.bse.T, rtol=1e-7)
    expected = peer.wald_test(np.eye(8)[[1, 5]], scalar=True)
    assert_allclose(fit.wald_tests().loc["a"], [expected.statistic, 2, expected.pvalue], rtol=1e-6)


def test_clustered_tests_keep_their_level():
    random, groups, p_values = np.random.default_rng(3), np.repeat(np.arange(30), 10), []
    for _ in range(600):
        x = random.normal(size=(30, 1))[groups] + random.normal(size=(300, 1))
        y = (random.normal(size=(30, 4))[groups] + random.gumbel(size=(300, 4))).argmax(axis=1)
        p_values.append(pn.multinom(x, y, groups=groups).null_test()["p_value"])
    assert 0.02 < np.mean(np.less(p_values, 0.05)) < 0.1


@pytest.mark.parametrize("robust", [False, True])
def test_counts_weights_and_repeated_rows_agree(robust):
    long = TOY.melt(["a", "b"], ["n1", "n2", "n3"], "kind", "n")
    fits = [
        pn.multinom("cbind(n1, n2, n3) ~ a + b", TOY, robust=robust),
        pn.multinom("kind ~ a + b", long, weights="n", robust=robust),
        pn.multinom("kind ~ a + b", long.loc[long.index.repeat(long.n)], robust=robust),
    ]
    for fit in fits[1:]:
        assert_allclose(fit.coef_table(), fits[0].coef_table(), rtol=1e-6)
        assert_allclose(fit.bic, fits[0].bic)


def test_the_scale_of_sampling_weights_does_not_matter():
    fits = [pn.multinom("three ~ a", TOY, weights=TOY.w * scale) for scale in (1, 1e-9, 1e3 / 7)]
    for fit in fits[1:]:
        assert_allclose(fit.coef_table(), fits[0].coef_table(), rtol=1e-6)
    assert "AIC" not in str(fits[0])


@pytest.mark.parametrize("name", ["offsets", "censored", "decay"])
def test_covariance_inverts_the_numerical_hessian(name):
    from statsmodels.tools.numdiff import approx_hess

    fit = fit_case(name)
    x = np.column_stack([np.ones(len(TOY)), fit.sample.inputs.x])
    offset = TOY[["o1", "o2", "o3"]].to_numpy() * (name == "offsets")

    def criterion(beta):
        links = x @ np.vstack([np.zeros(x.shape[1]), beta.reshape(2, -1)]).T + offset
        rows = logsumexp(log_softmax(links, axis=1), b=fit.targets, axis=1)
        return fit.decay * beta @ beta - rows.sum()

    numerical = approx_hess(flat(fit.coef()), criterion)
    assert_allclose(fit.hessian(), numerical, atol=1e-3)
    assert_allclose(fit.vcov() @ fit.hessian(), np.eye(len(numerical)), atol=1e-9)


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e6), (86400, 1.7e9)])
def test_units_do_not_matter(scale, shift):
    plain = pn.multinom("three ~ a * g", TOY)
    fit = pn.multinom("three ~ a * g", TOY.assign(a=TOY.a * scale + shift))
    for slopes in ("a", "a:gq"):
        assert_allclose(fit.coef()[slopes] * scale, plain.coef()[slopes], rtol=1e-6)
        errors = fit.standard_errors[slopes] * scale
        assert_allclose(errors, plain.standard_errors[slopes], rtol=1e-6)


@pytest.mark.filterwarnings("ignore:In these units")
@pytest.mark.parametrize("decay", [1e-8, 0.1, 1e4])
def test_decay_reaches_the_minimum_in_any_units(decay, iris):
    x = iris.iloc[:, :4] * [1e-4, 1, 1e4, 1] + [0, 100, 0, 0]
    fit = pn.multinom(x, iris.Species, decay=decay)
    columns = np.column_stack([np.ones(150), x])
    gradient = (fit.fitted - fit.targets)[:, 1:].T @ columns + 2 * decay * fit.coef().to_numpy()
    assert np.abs(gradient * fit.standard_errors.to_numpy()).max() < 1e-5
    assert 0 < fit.edf < 10


def test_a_long_table_reaches_the_maximum():
    random = np.random.default_rng(1)
    x = random.normal(size=(20_000, 4)) @ random.normal(size=(4, 4))
    x[:, 3] = np.isin(np.arange(len(x)), range(1, 200, 10))  # too rare for a share of the rows
    y = (x[:, :3] @ random.normal(size=(3, 3)) / 4 + random.gumbel(size=(len(x), 3))).argmax(1)
    for columns in (x[:, :3], x):
        fit = pn.multinom(columns, y)
        assert np.abs((fit.fitted - fit.targets).T @ columns).max() < 1e-4


def test_aliased_columns_are_named_and_missing():
    data = TOY.assign(sum=TOY.a + TOY.b, one=0.1, late=TOY.o1)
    with pytest.warns(pn.PynnetWarning, match="Aliased, and so NaN: one, sum"):
        fit = pn.multinom("three ~ one + a + b + sum + late", data)
    clean = pn.multinom("three ~ a + b + late", data)
    assert fit.aliased == ["one", "sum"]
    assert (fit.edf, fit.rank) == (8, 4)
    assert_allclose(fit.coef_table().dropna(how="all"), clean.coef_table(), rtol=1e-6)
    assert_allclose(
        fit.predict(data, interval="confidence"), clean.predict(data, interval="confidence"), 1e-6
    )


@pytest.mark.parametrize(
    ("name", "formula", "words"),
    [
        ("iris", "Species ~ .", "setosa from the other classes"),
        ("fgl", "type ~ .", "Tabl"),
        ("birthwt", "low ~ bwt", "0 from 1"),
        ("birthwt", "low ~ age + factor(ftv)", r"coefficients of factor\(ftv\)6 are"),
    ],
)
def test_separation_is_named_and_firth_is_the_remedy(name, formula, words):
    with pytest.warns(pn.PynnetWarning, match=f"Separation.*{words}.*firth=True"):
        fit = pn.multinom(formula, table(name))
    errors = pd.DataFrame(np.atleast_2d(fit.standard_errors), columns=fit.vcoefnames)
    assert list(errors.columns[errors.isna().any()]) == fit.separated
    assert "Separation" in str(fit.summary())
    assert_allclose(fit.predict(type="probs").sum(axis=1), 1)
    assert fit.deviance < fit.null_deviance
    with pytest.raises(pn.PynnetError, match="Separation"):
        fit.predict(interval="confidence")
    assert np.isfinite(flat(fit.update(firth=True).standard_errors)).all()


def separable(x, y, classes):
    """Decide by linear programming whether some direction helps a row and harms none."""
    from scipy.optimize import linprog

    x, signs = np.column_stack([np.ones(len(x)), x]), np.eye(classes)
    margins = np.einsum("ijk,il->ijkl", signs[y][:, None] - signs, x).reshape(len(x) * classes, -1)
    return linprog(-margins.sum(0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun < -1e-6


@pytest.mark.filterwarnings("ignore::pynnet.errors.PynnetWarning")
def test_separation_agrees_with_linear_programming():
    verdicts = []
    for seed in range(150):
        random = np.random.default_rng(seed)
        n, p, classes = random.integers(10, 150), random.integers(1, 5), random.integers(2, 5)
        x = random.normal(size=(n, p))
        x = [x, x.round(), np.column_stack([x[:, 1:], x[:, 0] > 1.3])][seed % 3]
        links = x @ random.normal(size=(p, classes)) * random.choice([0.5, 3, 15])
        names, y = np.unique((links + random.gumbel(size=links.shape)).argmax(1), False, True)
        if len(names) > 1:
            fit = pn.multinom(x * 10.0 ** random.integers(-6, 6, p), y)
            verdicts.append(separable(x, y, len(names)))
            assert fit.convergence == 0, seed
            # A maximum is proven finite only if its curvature clears the slope's rounding error.
            longest = np.linalg.norm(fit.solution.criterion.data.x, axis=0).max()
            flat_top = np.linalg.eigvalsh(fit.solution.information)[0] < 4 * longest * 1e-13 * n
            assert bool(fit.separated) == verdicts[-1] or (fit.separated and flat_top), seed
    assert 30 < sum(verdicts) < 120


@pytest.mark.parametrize("value", [9999, 999_999, 99_999_999, 999_999_999])
@pytest.mark.parametrize(("response", "top"), [("two", "yes"), ("three", "k3")])
def test_an_outlier_is_not_separation(value, response, top):
    far = pd.concat([TOY, TOY[TOY[response] == top][:1].assign(a=value)])
    fit, clean = (pn.multinom(f"{response} ~ a + b", data) for data in (far, TOY))
    assert_allclose(fit.coef(), clean.coef(), atol=1e-6)
    assert_allclose(fit.standard_errors, clean.standard_errors, atol=1e-6)


@pytest.mark.parametrize("shift", [0, *np.geomspace(1e3, 1e7, 17)])
def test_separation_within_a_level_is_found_in_any_units(shift):
    data = TOY.assign(two=TOY.two.where(TOY.g != "q", np.where(TOY.a > 0, "yes", "no")))
    with pytest.warns(pn.PynnetWarning, match="coefficients of gq, a:gq are"):
        pn.multinom("two ~ a * g", data.assign(a=data.a + shift))


def test_separation_by_a_rare_level_of_a_long_table():
    random = np.random.default_rng(2)
    x, y = random.normal(size=(30_000, 3)), random.integers(0, 4, 30_000)
    x[:, 2], y[:3] = np.arange(len(x)) < 3, [0, 1, 2]
    with pytest.warns(pn.PynnetWarning, match=r"tells 3 from the other classes.*x3 \(for 3\) are"):
        pn.multinom(x, y)


def test_summary_starts_as_r_does():
    fit = pn.multinom(HOUSING, table("housing"), weights="Freq")
    ours, theirs = str(fit.summary()).splitlines(), R["summary"]
    ours, theirs = (lines[lines.index("Coefficients:") :] for lines in (ours, theirs))
    masked = str.maketrans("123456789", "0" * 9)  # R's last digit is not converged
    assert [line.translate(masked) for line in ours[: len(theirs)]] == [
        line.translate(masked) for line in theirs
    ]
    assert_allclose(fit.pseudo_r_squared, 1 - fit.deviance / R["deviances"]["1"])
    assert "McFadden" in fit.summary()._repr_html_()


def test_predictions_keep_the_type_of_the_response():
    birthwt = table("birthwt")
    fit = pn.multinom("race ~ lwt + smoke", birthwt, reference=3)
    assert fit.predict(birthwt).dtype == birthwt.race.dtype
    assert list(fit.predict(birthwt[:1], "probs").columns) == [1, 2, 3]
    assert (fit.predict(type="link")[3] == 0).all()
    assert_allclose(fit.update(reference=1).fitted, fit.fitted, atol=1e-8)
    assert_allclose(pickle.loads(pickle.dumps(fit)).vcov(), fit.vcov())


def test_refit_reaches_the_weighted_fit():
    fit = pn.multinom("three ~ a + g", TOY, reference="k3")
    weights = np.random.default_rng(0).poisson(1, (3, len(TOY))).astype(float)
    for wts, row in zip(fit.refitter(fit.sample, None)(weights, 0).wts, weights, strict=True):
        assert_allclose(wts, fit.update(weights=row).wts, atol=1e-4)


def test_slopes_match_statsmodels_and_the_bootstrap_agrees():
    from statsmodels.discrete.discrete_model import MNLogit

    peer = MNLogit(TOY.three, pn.model_matrix("~ a", TOY)).fit(disp=0).get_margeff()
    fit = pn.multinom("three ~ a", TOY)
    slopes = pn.slopes(fit).table
    assert_allclose(slopes.estimate, flat(peer.margeff), atol=1e-5)
    assert_allclose((slopes.upper - slopes.lower) / 3.919928, flat(peer.margeff_se), rtol=1e-3)
    booted = pn.slopes(pn.bootstrap(fit, 2000, seed=1)).table
    assert_allclose(booted.upper - booted.lower, slopes.upper - slopes.lower, rtol=0.25)
    assert_allclose(pn.effects(fit).table.groupby("value").fit.sum(), 1)


def test_stopping_early_warns_and_trace_reports(capsys):
    with pytest.warns(pn.PynnetWarning, match="maxit=2"):
        assert pn.multinom("three ~ a + g", TOY, maxit=2, trace=True).convergence == 1
    assert capsys.readouterr().out.endswith("stopped after 2 iterations\n")


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("three ~ a", {"reference": "K2"}, "Did you mean 'k2'"),
        ("three ~ a", {"censored": True}, "a column for each class"),
        ("three ~ a", {"decay": -1}, "decay must be"),
        ("three ~ a", {"MaxNWts": 3}, "4 coefficients"),
        ("three ~ a + offset(b)", {}, "Give one for each"),
        ("two ~ a + offset(b)", {"reference": "yes"}, "either class"),
        ("cbind(a, n1) ~ b", {}, "counts of classes"),
        ("a ~ b", {}, "looks like a quantity"),
        ("factor(a) ~ b", {}, "too many to be classes"),
    ],
)
def test_bad_input_names_its_cause(formula, options, words):
    with pytest.raises(pn.PynnetError, match=words):
        pn.multinom(formula, TOY, **options)


def test_a_decay_that_flattens_a_variable_warns(penguins):
    metres = penguins.assign(bill=penguins.bill_length_mm / 1000)
    with pytest.warns(pn.PynnetWarning, match="removes the effect of bill"):
        pn.multinom("species ~ bill", metres, decay=0.1)


def test_starting_weights_are_laid_out_as_in_r(iris):
    # R's multinom(Species ~ Petal.Width, iris, Wts = wts, maxit = 0) has the value 199.9271.
    formula, wts = "Species ~ Petal.Width", [0, 0, 0, 0, 1, 0.1, 0, -1, 0.2]
    with pytest.warns(pn.PynnetWarning, match="maxit"):
        start = pn.multinom(formula, iris, Wts=wts, maxit=0)
        again = pn.multinom(formula, iris, Wts=start.wts, maxit=0, reference="virginica")
        two = pn.multinom("I(Sepal.Length > 6) ~ Petal.Width", iris, Wts=[0, 1, -0.5], maxit=0)
    assert_allclose(start.coef(), [[1, 0.1], [-1, 0.2]])
    assert_allclose([start.value, again.value], 199.9271, atol=5e-5)
    assert_allclose(two.coef(), [1, -0.5])
    best = pn.multinom("Species ~ Sepal.Width", iris)
    assert_allclose(best.update(Wts=wts).coef(), best.coef(), rtol=1e-7)
    with pytest.raises(pn.PynnetError, match="Wts has 2 values, but the model has 6"):
        best.update(Wts=[1, 2])


def test_a_type_may_be_shortened_as_in_r(iris):
    fit = pn.multinom("Species ~ Sepal.Width", iris)
    assert fit.predict(iris, type="prob").equals(fit.predict(iris, type="probs"))
    with pytest.raises(pn.PynnetError, match="type must be one of"):
        fit.predict(type="")


def test_the_null_deviance_counts_a_sure_mistake_of_the_offset_in_full():
    from scipy.optimize import minimize_scalar

    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(400, 2)), columns=["x", "o"])
    data["y"] = 1 * (random.logistic(size=400) < data.x + data.o)
    data.loc[0, ["o", "y"]] = 60, 0
    least = minimize_scalar(lambda b: np.logaddexp(0, (1 - 2 * data.y) * (b + data.o)).sum()).fun
    assert pn.multinom("y ~ x + offset(o)", data).null_deviance == pytest.approx(2 * least)
