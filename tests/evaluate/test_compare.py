import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeRegressor

import pynnet as pn

COUNTS = {"weights_type": "frequency"}
OPTIONS = {"size": 2, "decay": 0.1, "standardize": True, "seed": 1, "restarts": 2}


@pytest.fixture
def fit(ozone):
    return pn.nnet("O3 ~ temp + log(ibh)", ozone, **OPTIONS)


def test_the_table_agrees_with_other_routes(fit, ozone):
    folds = np.arange(330) % 5
    result = pn.compare(fit, folds=folds, newdata=ozone[:50])
    table, x = result.table, pn.model_matrix("~ temp + log(ibh)", ozone)
    errors = ozone.O3 - cross_val_predict(
        LinearRegression(), x, ozone.O3, cv=PredefinedSplit(folds)
    )
    assert table.loc["linear", "cv_rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    assert table.loc[fit.name, "cv_mae"] == pytest.approx(pn.cross_validate(fit, folds)["mae"])
    assert table.loc[fit.name, "test_rmse"] == pytest.approx(pn.score(fit, ozone[:50]).rmse)
    assert table["cv_rmse"].is_monotonic_increasing and "in-sample" in str(result)
    by_fold = result.fold_scores.pivot(index="fold", columns="model", values="mae")
    gaps = by_fold["linear"] - by_fold[table.index[0]]
    expected = [gaps.mean(), np.sqrt(gaps.var() * (1 / 5 + 1 / 4))]
    assert_allclose(table.loc["linear", ["cv_mae_diff", "cv_mae_se"]], expected)
    assert_allclose(result.difference("linear", table.index[0]).loc["mae"], expected)


def test_a_network_wins_on_an_interaction_and_not_on_a_line():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "noise"])
    for signal, wins in ((data.a * data.b, True), (data.a + data.b, False)):
        fit = pn.nnet("y ~ a + b", data.assign(y=signal + data.noise / 3), **OPTIONS | {"size": 4})
        gap, se = pn.compare(fit, seed=1).difference("additive", fit.name).loc["rmse"]
        assert (gap > 2 * se) == wins


@pytest.mark.parametrize("weighted", [False, True])
def test_foreign_regressions_equal_the_linear_baseline(fit, ozone, weighted):
    formula, weights = "O3 ~ temp + np.log(ibh)", 1 + ozone.wind % 3
    theirs = smf.wls(formula, ozone, weights=weights) if weighted else smf.ols(formula, ozone)
    fit = fit.update(weights=weights, weights_type="frequency") if weighted else fit
    rivals = {"sm": theirs.fit(), "knn": KNeighborsRegressor()}
    table = pn.compare(LinearRegression(), fit, **rivals, folds=3, newdata=ozone[:9]).table
    scores = ["r_squared", "cv_rmse", "cv_mae", "test_rmse"]
    assert_allclose(table.loc["sm", [*scores, "aic"]], table.loc["linear", [*scores, "aic"]])
    assert_allclose(table.loc["LinearRegression", scores], table.loc["linear", scores])


def test_foreign_classifiers_equal_the_linear_baseline(ozone):
    data = ozone.assign(high=np.where(ozone.O3 > 10, "yes", "no"), band=ozone.O3 // 13)
    binomial = smf.glm("high ~ temp", data, family=sm.families.Binomial()).fit()
    several = smf.mnlogit("band ~ temp", data).fit(disp=0)
    for response, theirs in (("high", binomial), ("factor(band)", several)):
        fit = pn.nnet(f"{response} ~ temp", data, **OPTIONS)
        plain = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10)
        table = pn.compare(fit, sm=theirs, sk=plain, folds=3, seed=1).table
        scores = ["deviance", "cv_log_loss", "cv_accuracy"]
        assert_allclose(table.loc["sk", scores], table.loc["linear", scores], rtol=1e-5)
        assert_allclose(table.loc["sm"], table.loc["linear"], rtol=1e-4, atol=1e-6)


def test_rows_beyond_a_foreign_spline_count_for_no_model(fit, ozone):
    result = pn.compare(fit, smf.ols("O3 ~ bs(ibt, df=5)", ozone).fit(), folds=3, seed=1)
    cases = result.fold_scores.groupby("model")["cases"].sum()
    assert cases.nunique() == 1 and 320 < cases.iloc[0] < 330
    assert "not scored" in str(result)


def test_the_seed_fixes_a_random_estimator(fit):
    tables = [pn.compare(fit, ExtraTreeRegressor(), seed=1, n_jobs=n).table for n in (1, 2)]
    assert tables[0].equals(tables[1])


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("cbind(O3, vis) ~ temp + ibh", {}),
        ("I(O3 / 40) ~ temp", {"decay": 0.01}),
        ("I(O3 / 40) ~ temp", {"entropy": True, "weights": np.full(330, 40)} | COUNTS),
        ("cbind(O3 > 9, vis > 99) ~ temp", {"entropy": True}),
        ("cbind(O3, wind, 3) ~ temp", {"softmax": True}),
        ("cbind(O3 < 9, O3 > 6 & O3 < 20, O3 > 17) ~ temp", {"censored": True}),
        ("I(O3 > 9) ~ temp + offset(ibt / 300)", {}),
        ("I(O3 > 9) ~ temp", {"softmax": True}),
        ("cut(O3, 3) ~ temp + offset(cbind(0 * ibt, ibt / 200, ibt / 100))", {}),
        ("O3 ~ temp * factor(wind > 4) + I(2 * temp) - 1", {"weights": np.linspace(0, 1, 330)}),
        ("O3 ~ poly(temp, 2)", {"groups": "wind"}),
    ],
)
def test_every_kind_of_response_has_its_baselines(ozone, formula, options):
    result = pn.compare(pn.nnet(formula, ozone, **OPTIONS | options), folds=3, seed=1)
    assert len(result.table) == 4 and result.table.index[-1] == "null"
    assert result.table.filter(like="cv_").notna().all(axis=None)
    null, linear, additive = (result[name] for name in ("null", "linear", "additive"))
    assert null.deviance == pytest.approx(linear.null_deviance)
    assert additive.deviance <= linear.deviance * (1 + 1e-4) < null.deviance
    assert all(str(model.summary()) for model in (null, linear, additive))


def test_arrays_and_a_test_set_alone(ozone):
    x, y = ozone[["temp", "ibh"]].to_numpy(), ozone.O3.to_numpy()
    fit = pn.nnet(x[::2], y[::2], **OPTIONS)
    result = pn.compare(fit, fit.update(decay=1), newdata=(x[1::2], y[1::2]), folds=None)
    assert result.table.loc[fit.name, "test_mae"] == pytest.approx(
        pn.score(fit, x[1::2], y[1::2]).mae
    )
    assert f"{fit.name} (2)" in result.table.index
    assert result.plot().get_xlabel() == "test RMSE"


def test_sparse_inputs_leave_the_null_model_and_a_reason():
    data = {"text": ["good fun", "bad dull"] * 20, "y": ["up", "down"] * 20}
    fit = pn.mlp("y ~ words(text)", data, 2, activation="tanh", learning_rate=0.05, seed=1)
    result = pn.compare(fit, folds=2, seed=1)
    assert len(result.table) == 2
    assert "The linear model is left out: it cannot take sparse inputs" in str(result)


def test_pictures(penguins):
    fit = pn.nnet("species ~ bill_length_mm + sex", penguins, **OPTIONS)
    result = pn.compare(fit, folds=3, seed=1)
    assert [label.get_text() for label in result.plot().get_yticklabels()] == list(
        result.table.index
    )
    curves, _ = result.plot_effects(output="Adelie")
    expected = pn.effects(result["additive"], "bill_length_mm").table.query("output == 'Adelie'")
    assert_allclose(curves.lines[2].get_ydata(), expected["fit"])


def test_models_that_cannot_be_compared_are_refused(fit, ozone):
    others = {
        "different rows": fit.update(subset="temp > 40"),
        "different responses": fit.update("log(O3) ~ ."),
        "different weights": fit.update(weights="wind"),
        "response is not": smf.ols("np.log(O3) ~ temp", ozone).fit(),
        "has 300 rows": smf.ols("O3 ~ temp", ozone[:300]).fit(),
        "weights are not": smf.wls("O3 ~ temp", ozone, weights=ozone.temp).fit(),
        "options that": smf.quantreg("O3 ~ temp", ozone).fit(0.8),
        "is a classifier": LinearSVC(),
        "of type DataFrame": ozone,
    }
    for message, other in others.items():
        with pytest.raises(pn.PynnetError, match=message):
            pn.compare(fit, other)
    with pytest.raises(pn.PynnetError, match="needs a pynnet fit"):
        pn.compare(LinearRegression())


def test_column_names_suit_lightgbm_and_xgboost(ozone):
    formula = "O3 ~ temp * poly(ibh, 2) + cut(vis, 3) + I(wind < 5) + I(wind > 5)"
    result = pn.compare(pn.linear(formula, ozone), own=LinearRegression(), folds=3, seed=1)
    names = result.models["own"].estimator.feature_names_in_
    assert names[0] == "temp" and not set("".join(names)) & set('[]{}<",:')
    assert_allclose(result.table.cv_rmse["own"], result.table.cv_rmse["linear"])


@pytest.mark.parametrize("kind", ["frequency", "sampling"])
def test_weights_reach_an_estimator_inside_a_search_or_pipeline(kind, ozone):
    fit = pn.linear("O3 ~ temp", ozone, weights=1 + ozone.wind % 3, weights_type=kind)
    pipeline = make_pipeline(StandardScaler(), LinearRegression())
    rivals = {
        "search": GridSearchCV(LinearRegression(), {"fit_intercept": [True]}, cv=2),
        "pipeline": pipeline,
        "both": GridSearchCV(pipeline, {"linearregression__fit_intercept": [True]}, cv=2),
    }
    table = pn.compare(fit, **rivals, folds=3, seed=1).table
    assert_allclose(table.cv_rmse[list(rivals)], table.cv_rmse["linear"])


def test_a_gee_with_independence_scores_as_least_squares(ozone):
    data = ozone.assign(month=ozone.doy // 30)
    fit = pn.linear("O3 ~ temp", data, groups="month")
    alike = smf.gee("O3 ~ temp", "month", data, cov_struct=sm.cov_struct.Exchangeable()).fit()
    before = alike.cov_struct.dep_params
    rivals = {"gee": smf.gee("O3 ~ temp", "month", data).fit(), "alike": alike}
    table = pn.compare(fit, **rivals, folds=3, seed=1).table
    assert table.cv_rmse["gee"] == pytest.approx(table.cv_rmse["linear"])
    assert np.isfinite(table.cv_rmse["alike"]) and alike.cov_struct.dep_params == before


def test_either_formula_engine_gives_the_same_scores(fit, ozone, monkeypatch):
    scores = []
    for engine in "patsy", "formulaic":
        monkeypatch.setattr(statsmodels.formula.options, "formula_engine", engine)
        theirs = smf.ols("O3 ~ bs(ibt, df=5)", ozone).fit()
        scores.append(pn.compare(fit, sm=theirs, folds=3, seed=1).table.cv_rmse["sm"])
    assert scores[0] == pytest.approx(scores[1])


def test_an_outside_model_describes_itself_or_says_what_to_use(fit, ozone):
    rivals = {"sm": smf.ols("O3 ~ temp", ozone).fit(), "sk": LinearRegression()}
    fits = pn.compare(fit, **rivals, folds=3, seed=1).models
    assert "OLS Regression" in str(fits["sm"].summary())
    assert str(fits["sk"].summary()) == "LinearRegression()"
    assert_allclose(fits["sk"].predict(ozone), fits["linear"].predict(ozone))
    for action in lambda f: f.predict(ozone), pn.effects, pn.slopes, lambda f: f.update():
        with pytest.raises(pn.PynnetError, match=r"results\.predict"):
            action(fits["sm"])


def test_two_classes_are_one_response_as_a_factor_or_as_zeros_and_ones():
    births = pn.datasets.load("birthwt")
    fits = pn.multinom("low ~ lwt", births), pn.nnet("low ~ lwt", births, 1, decay=0.1, seed=1)
    for order in (fits, fits[::-1]):
        table = pn.compare(*order, folds=3, seed=1, newdata=births[::2]).table
        assert_allclose(table.loc["multinom"], table.loc["linear"], atol=1e-6)
    counted = [fit.update(weights="ftv", weights_type="frequency") for fit in fits]
    for order in (counted, counted[::-1]):
        table = pn.compare(*order, folds=3, seed=1).table
        assert_allclose(table.loc["multinom"], table.loc["linear"], atol=1e-6)
    with pytest.raises(pn.PynnetError, match="different responses"):
        pn.compare(fits[0], fits[1].update("I(1 - low) ~ ."))
