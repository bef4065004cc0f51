"""What a separated maximum-likelihood fit keeps."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import linprog

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "separation.json").read_bytes())
TOY, KEPT = pd.DataFrame(R["tables"]["toy"]), R["limits"]["terms"]

pytestmark = pytest.mark.filterwarnings("ignore:Separation")


def test_a_rare_level_costs_only_its_own_error():
    fit = pn.multinom("y ~ x + g", TOY)
    table, expected = fit.coef_table().loc[1], R["limits"]
    assert_allclose(
        table.loc[KEPT], np.hstack([expected["coefficients"], expected["limits"]]), 1e-6
    )
    assert table.loc["grare"].drop("estimate").isna().all()
    tests = fit.wald_tests()
    assert_allclose(tests.loc["x", "p_value"], expected["coefficients"][1][3], rtol=1e-6)
    assert np.isnan(tests.loc["g", "p_value"])
    assert_allclose(fit.null_test()[["statistic", "df"]], [expected["gain"], 3])
    text = str(fit.summary())
    assert "Wald tests" in text and f"{expected['coefficients'][1][1]:.6f}"[:-1] in text


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain", {}),
        ("robust", {"robust": True}),
        ("clustered", {"groups": "id"}),
        ("pairs", {"groups": "pair"}),
        ("sampling", {"weights": "w", "weights_type": "sampling"}),
    ],
)
def test_the_covariance_is_that_of_the_limiting_model(name, options):
    covariance = pn.multinom("y ~ x + g", TOY, **options).vcov()
    assert_allclose(covariance.loc[KEPT, KEPT], R["limits"][name], atol=1e-7)
    assert covariance["grare"].isna().all() and covariance.loc["grare"].isna().all()


def test_a_group_that_separation_decides_gives_no_freedom():
    row = pn.multinom("y ~ x + g", TOY, groups="pair").coef_table().loc[1, "x"]
    assert_allclose(row.upper - row.estimate, stats.t.ppf(0.975, 58) * row.std_error)
    alone = pn.multinom("y ~ x + g", TOY, groups=TOY.g == "rare")
    assert alone.standard_errors.isna().all() and "Separation" in str(alone.summary())


def test_a_robust_null_test_covers_the_finite_coefficients():
    fit = pn.multinom("y ~ x + g", TOY, robust=True)
    slopes, covariance = np.array(R["limits"]["coefficients"])[1:, 0], R["limits"]["robust"]
    expected = slopes @ np.linalg.solve(np.array(covariance)[1:, 1:], slopes)
    assert_allclose(fit.null_test()[["statistic", "df"]], [expected, 2], rtol=1e-6)
    assert "finite coefficients only" in str(fit.summary())


@pytest.mark.parametrize(
    ("name", "options"),
    [("plain", {}), ("robust", {"robust": True}), ("clustered", {"groups": "id"})],
)
def test_a_column_may_run_away_for_one_class_alone(name, options):
    with pytest.warns(pn.PynnetWarning, match=r"of hr \(for k3\) are infinite"):
        fit = pn.multinom("three ~ x + h", TOY, **options)
    assert_allclose(np.ravel(fit.coef())[:7], R["three"]["coef"], atol=1e-7)
    assert_allclose(fit.vcov().iloc[:7, :7], R["three"][name], atol=1e-7)
    assert np.isnan(fit.standard_errors.loc["k3", "hr"])
    assert fit.wald_tests()["p_value"].isna().tolist() == [False, True]
    assert "Std. Errors" in str(fit.summary())


def test_real_tables_match_glm(iris):
    fit = pn.multinom("low ~ age + factor(ftv)", pn.datasets.load("birthwt"))
    assert_allclose(fit.coef_table().iloc[:-1, :4], R["birthwt"], rtol=1e-6)
    table = pn.multinom("Species ~ .", iris, reference="virginica").coef_table()
    assert_allclose(table.loc["versicolor"].iloc[:, :4], R["iris"], rtol=1e-5)
    assert table.loc["setosa", "std_error"].isna().all()


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e6), (86400, 1.7e9)])
def test_units_do_not_matter(scale, shift):
    errors = pn.multinom("y ~ x + g", TOY.assign(x=TOY.x * scale + shift)).standard_errors
    assert_allclose(errors["x"] * scale, R["limits"]["coefficients"][1][1], rtol=1e-6)
    assert errors.isna().tolist() == [False, False, False, True]


@pytest.mark.parametrize("options", [{}, {"robust": True}, {"groups": "id"}])
def test_complete_separation_has_no_errors(options):
    fit = pn.multinom("I(x > 0) ~ x + g", TOY, **options)
    assert fit.vcov().isna().all(axis=None) and fit.wald_tests()["p_value"].isna().all()
    assert "Wald" not in str(fit.summary())


def test_other_intervals_are_refused_with_the_remedy():
    fit = pn.multinom("y ~ x + h + I(id == 1 & y == 0)", TOY)
    with pytest.raises(pn.PynnetError, match="firth=True"):
        fit.predict(interval="confidence")
    with pytest.raises(pn.PynnetError, match="firth=True"):
        pn.bootstrap(pn.multinom("three ~ x + h", TOY), 10, seed=1)
    slopes = pn.slopes(fit, "x")
    assert slopes.table["lower"].isna().all() and "firth=True" in slopes.note


def test_censored_classes_are_advised_decay():
    with pytest.warns(pn.PynnetWarning, match="add decay"):
        pn.multinom("cbind(x < 0.2, x > 0) ~ x", TOY, censored=True)


@pytest.mark.filterwarnings("ignore:Aliased")
def test_linear_programming_agrees_on_each_coefficient():
    partial = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        x = np.column_stack([random.normal(size=40), random.random((40, 2)) < 0.12])
        names, y = np.unique(random.integers(0, 2 + seed % 3, 40), return_inverse=True)
        fit = pn.multinom(x * 10.0 ** random.integers(-6, 6, 3), y)
        signs, columns = np.eye(len(names))[:, 1:], np.column_stack([np.ones(40), x])
        margins = np.einsum("ijk,il->ijkl", signs[y][:, None] - signs, columns)
        margins = margins.reshape(40 * len(names), -1)
        # A coefficient runs away if a direction that harms no row can move it.
        moves = [
            min(linprog(s * e, -margins, 0 * margins[:, 0], bounds=(-1, 1)).fun for s in (1, -1))
            for e in np.eye(margins.shape[1])
        ]
        assert np.isnan(fit.solution.coefficients.errors).tolist() == [
            move < -1e-6 for move in moves
        ], seed
        partial += 0 < np.isnan(fit.solution.coefficients.errors).mean() < 1
    assert partial > 10
