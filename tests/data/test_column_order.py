"""Unnamed columns that are matched by position. Any unexpected warning fails a test."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

COLUMNS, OPTIONS = ["temp", "ibh"], {"size": 1, "decay": 0.1, "standardize": True, "seed": 1}


@pytest.mark.parametrize(
    "bare", [pd.DataFrame.to_numpy, lambda x: x.values.tolist(), lambda x: pd.DataFrame(x.values)]
)
def test_a_named_fit_says_which_order_it_assumed(ozone, bare):
    x = ozone[COLUMNS]
    for fit in (pn.nnet("O3 ~ temp + log(ibh)", ozone, **OPTIONS), pn.nnet(x, ozone.O3, **OPTIONS)):
        with pytest.warns(pn.PynnetWarning, match="in order: 'temp', 'ibh'") as caught:
            assert_allclose(fit.predict(bare(x)), fit.predict(x))
        assert [warning.filename for warning in caught] == [__file__]


def test_a_matrix_variable_does_too(ozone):
    fit = pn.nnet("y ~ m", {"y": ozone.O3, "m": ozone[COLUMNS]}, **OPTIONS)
    fit.predict({"m": ozone[COLUMNS]})
    with pytest.warns(pn.PynnetWarning, match="m in the new data.*'temp', 'ibh'"):
        fit.predict({"m": ozone[COLUMNS].to_numpy()})


def test_nothing_is_said_where_nothing_can_be_confused(ozone):
    x = ozone[COLUMNS].to_numpy()
    pn.nnet("O3 ~ poly(temp, 2)", ozone, **OPTIONS).predict([50, 60])
    pn.nnet(x, ozone.O3, **OPTIONS).predict(x)
    pn.nnet(pd.DataFrame(x), ozone.O3, **OPTIONS).predict(x)
    pn.nnet("y ~ m", {"y": ozone.O3, "m": x}, **OPTIONS).predict({"m": x})


def test_the_estimators_leave_the_warning_to_scikit_learn(ozone):
    from pynnet.sklearn import NNetRegressor

    model = NNetRegressor(1, random_state=1).fit(ozone[COLUMNS], ozone.O3)
    model.predict(ozone[COLUMNS])
    with pytest.warns(UserWarning, match="valid feature names") as caught:
        model.predict(ozone[COLUMNS].to_numpy())
    assert len(caught) == 1
