import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn
from pynnet.data.build import make_sample
from pynnet.models.baselines.additive import AdditiveModel
from pynnet.models.baselines.fit import NullModel
from pynnet.models.baselines.linear.fit import LinearModel

R = json.loads((Path(__file__).parents[1] / "reference" / "baselines.json").read_bytes())
RECIPES = (NullModel, LinearModel, AdditiveModel)


def fitted(recipe, formula, data, output=None, **rows):
    return recipe(family=output).fit(make_sample(formula, data, **rows))


@pytest.fixture(params=R["cases"])
def case(request):
    case = R["cases"][request.param]
    return case | {"call": (case["formula"], pn.datasets.load(case["table"]).dropna())}


def test_null_and_linear_match_glm(case):
    null, linear = fitted(NullModel, *case["call"]), fitted(LinearModel, *case["call"])
    assert_allclose([null.deviance, null.aic], [case["null_deviance"], case["null_aic"]])
    assert_allclose([linear.deviance, linear.aic], [case["deviance"], case["aic"]])
    assert linear.coef().to_dict() == pytest.approx(case["coef"], rel=1e-6)
    assert_allclose(linear.table["std_error"], case["se"], rtol=1e-3)  # glm's are one iteration old
    assert_allclose(linear.to_statsmodels().bse, case["se"], rtol=1e-3)


def test_additive_explains_as_much_as_mgcv(case):
    fit = fitted(AdditiveModel, *case["call"])
    assert abs(fit.deviance - case["additive_deviance"]) / case["null_deviance"] < 0.01
    assert fit.table.query("kind == 'smooth'").index.tolist() == case["smooth"]


def test_additive_matches_mgcv_closely_despite_ties_and_beyond_the_data(ozone):
    fit = fitted(AdditiveModel, "O3 ~ temp + ibh + ibt", ozone)
    assert fit.edf == pytest.approx(R["cases"]["ozone3"]["additive_edf"], abs=0.02)
    assert_allclose(fit.predict(R["beyond"]), R["beyond_fit"], atol=0.02)
    far = fit.predict({"temp": [1e3, 2e3, 1e9], "ibh": [0] * 3, "ibt": [0] * 3}).to_numpy()
    assert (far[2] - far[0]) / (1e9 - 1e3) == pytest.approx((far[1] - far[0]) / 1e3)


def test_sampling_weights_and_offset_match_lm_and_sandwich(ozone):
    formula = "O3 ~ temp + ibh + offset(ibt / 50)"
    fit = fitted(LinearModel, formula, ozone, weights=ozone.wind + 0.5)
    assert_allclose(fit.table["estimate"], R["weighted_coef"])
    assert_allclose(fit.table["std_error"], R["weighted_se"])


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("response", ["O3", "I(O3 > 10)"])
def test_frequency_weights_are_repeated_rows(recipe, response, ozone):
    counts, formula = np.random.default_rng(1).integers(0, 3, len(ozone)), f"{response} ~ temp"
    weighted = fitted(recipe, formula, ozone, weights=counts, weights_type="frequency")
    repeated = fitted(recipe, formula, ozone.loc[ozone.index.repeat(counts)])
    assert_allclose(weighted.predict(ozone), repeated.predict(ozone), atol=1e-5)
    assert weighted.aic == pytest.approx(repeated.aic)


@pytest.mark.parametrize("recipe", RECIPES)
def test_units_and_aliased_columns_change_nothing(recipe, ozone):
    odd = ozone.assign(temp=ozone.temp * 1e-9, ibh=ozone.ibh + 1e9, twice=2 * ozone.temp, one=1.0)
    fit = fitted(recipe, "I(O3 * 1e-7) ~ temp + twice + one + ibh", odd)
    plain = fitted(recipe, "O3 ~ temp + ibh", ozone)
    assert_allclose(fit.fitted * 1e7, plain.fitted, atol=1e-3)
    assert fit.edf == pytest.approx(plain.edf, abs=1e-2)
    assert fit.name in str(fit.summary())


@pytest.mark.parametrize("recipe", RECIPES)
def test_several_responses_are_fitted_one_by_one(recipe, ozone):
    both = fitted(recipe, "cbind(O3, vis) ~ temp + ibh", ozone)
    assert_allclose(both.predict()["vis"], fitted(recipe, "vis ~ temp + ibh", ozone).predict())
    assert "R-squared" in str(both.summary())


def test_additive_classes_recover_curves_in_any_order():
    rng = np.random.default_rng(2)
    x = rng.uniform(-3, 3, 3000)
    truth = np.exp(np.column_stack([0 * x, 2 * np.sin(x), x**2 / 3 - 1]))
    truth /= truth.sum(axis=1, keepdims=True)
    y = (rng.random((len(x), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    fit = fitted(AdditiveModel, "factor(y) ~ x", {"x": x, "y": y})
    assert np.abs(fit.fitted - truth).mean() < 0.02
    backwards = fitted(AdditiveModel, "factor(y) ~ x", {"x": x, "y": 2 - y})
    assert_allclose(backwards.fitted[:, ::-1], fit.fitted, atol=1e-6)


@pytest.mark.parametrize("recipe", RECIPES[1:])
def test_perfect_fits_and_too_few_rows_stay_finite(recipe):
    rng = np.random.default_rng(3)
    x = np.arange(30.0)
    for weights in (None, 1 + x % 2):
        exact = fitted(
            recipe, "y ~ x", {"x": x, "y": 2 * x}, weights=weights, weights_type="frequency"
        )
        assert_allclose(exact.predict(), 2 * x, atol=1e-6)
    separated = fitted(recipe, "y ~ x", {"x": x, "y": x > 14})
    assert (separated.predict(type="class") == (x > 14)).all()
    wide = fitted(recipe, pd.DataFrame(rng.normal(size=(12, 20))), rng.normal(size=12))
    assert (wide.edf, wide.r_squared) == pytest.approx((12, 1))
    assert "12 rows" in str(wide.summary())
