import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import pynnet as pn
from pynnet.sklearn import NNetClassifier, NNetRegressor


@parametrize_with_checks([NNetRegressor(), NNetClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_without_hidden_units_they_are_regressions(ozone):
    x, y, weights = ozone[["temp", "ibh"]], ozone["O3"], 1 + np.arange(len(ozone)) % 3
    plain = {"size": 0, "skip": True, "decay": 0, "random_state": 1}
    expected = LinearRegression().fit(x, y, weights).predict(x)
    assert_allclose(NNetRegressor(**plain).fit(x, y, weights).predict(x), expected, atol=1e-5)
    logistic = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-12).fit(x, y > 10)
    chances = NNetClassifier(**plain).fit(x, y > 10).predict_proba(x)
    assert_allclose(chances, logistic.predict_proba(x), atol=1e-6)


def test_it_is_nnet_with_the_same_seed(ozone):
    x = ozone[["temp", "ibh"]]
    model = NNetRegressor(2, decay=0.1, reltol=1e-8, random_state=4).fit(x, ozone["O3"])
    fit = pn.nnet("O3 ~ temp + ibh", ozone, 2, decay=0.1, standardize=True, restarts=3, seed=4)
    assert_array_equal(model.predict(x), fit.predict(ozone))
    assert model.fit_.coefnames == ["temp", "ibh"]


def test_grid_search_over_a_pipeline(penguins):
    rows = penguins.dropna()
    coder = make_column_transformer((OneHotEncoder(), ["island", "sex"]), remainder="passthrough")
    pipeline = make_pipeline(coder, NNetClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"nnetclassifier__size": [1, 3]}, cv=3)
    search.fit(rows.drop(columns="species"), rows["species"])
    assert search.best_score_ > 0.95


def test_defaults_beat_a_line_on_raw_data(ozone):
    x, y, folds = ozone.drop(columns="O3"), ozone["O3"], KFold(5, shuffle=True, random_state=0)
    models = NNetRegressor(random_state=0), LinearRegression()
    network, line = (cross_val_score(model, x, y, cv=folds).mean() for model in models)
    assert network > line


def test_a_short_search_warns_and_bad_settings_are_named(ozone):
    model = NNetRegressor(maxit=2, random_state=2**32 - 1)
    with pytest.warns(ConvergenceWarning, match="maxit=2"):
        model.fit(ozone[["temp"]], ozone["O3"])
    with pytest.raises(pn.PynnetError, match="size"):
        clone(model).set_params(size=-1).fit(ozone[["temp"]], ozone["O3"])


def test_one_weight_stands_for_every_row(ozone):
    x, y = ozone[["temp", "ibh"]], ozone["O3"]
    model = NNetRegressor(1, decay=0.1, random_state=1)
    expected = clone(model).fit(x, y, np.full(len(x), 2.5)).predict(x)
    assert_array_equal(model.fit(x, y, 2.5).predict(x), expected)
