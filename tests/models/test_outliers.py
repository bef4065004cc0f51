"""A gross outlier in a predictor costs its own row, and no more."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pynnet as pn
from pynnet.data.outliers import gross_outliers

FORMULA = "O3 ~ temp + ibh"


def spoilt(data, name, values):
    """Return the data with these values in its first rows, and the other rows."""
    bad = data.astype({name: float})
    bad.loc[: len(values) - 1, name] = values
    return bad, data[len(values) :]


def r_squared(fit, rows, y):
    return 1 - np.mean((y - fit.predict(rows)) ** 2) / np.var(y)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("values", [[9999], [-9999], [-9999, 99999]], ids=str)
def test_the_plain_call_keeps_the_variable(ozone, values, seed):
    bad, rest = spoilt(ozone, "temp", values)
    # A plane through the other rows has 0.65, and ibh alone 0.36.
    assert r_squared(pn.nnet(FORMULA, bad, seed=seed), rest, rest.O3) > 0.68


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (pn.nnet, {"skip": True}),
        (pn.nnet, {"family": "poisson"}),
        (pn.nnet, {"standardize": True, "decay": 0.1, "size": 3}),
        (pn.avnnet, {}),
        (pn.mlp, {"activation": "tanh"}),
        (pn.bnn, {"chains": 2, "draws": 60}),
    ],
)
def test_every_network_keeps_the_variable_and_names_the_value(ozone, model, options):
    bad, rest = spoilt(ozone, "temp", [-9999, 99999])
    fit = model(FORMULA, bad, seed=1, **options)
    assert r_squared(fit, rest, rest.O3) > 0.67
    note = "temp is 99999 in row 1, with 1 more row far out, while the rest lie from 25 to 93"
    assert note in " ".join(str(fit.summary()).split())


def test_classes_are_told_apart_as_without_the_outlier(iris):
    bad, rest = spoilt(iris, "Petal.Width", [9999])
    fit = pn.nnet("Species ~ Petal.Width", bad, seed=1)
    assert np.mean(fit.predict(rest, type="class") == rest.Species) > 0.93  # two cuts give 0.96


@pytest.mark.parametrize("model", [pn.nnet, pn.bnn])
def test_a_tenth_of_a_small_table_may_be_outliers(model):
    bad, rest = spoilt(pn.datasets.load("rock"), "peri", [999999] * 5)
    plane = pn.linear("log(perm) ~ area + peri", rest).r_squared
    fit = model("log(perm) ~ area + peri", bad, seed=1)
    assert r_squared(fit, rest, np.log(rest.perm)) > plane - 0.05


def test_a_far_value_in_line_with_the_rest_is_followed():
    random, errors = np.random.default_rng(0), []
    while len(errors) < 25:
        x = random.lognormal(0, 1.3, 60)
        if gross_outliers(x[None], np.ones(60)):
            fit = pn.nnet("y ~ x", {"x": x, "y": x + random.normal(size=60)}, seed=1)
            new = random.lognormal(0, 1.3, 2000).clip(0, x.max())
            errors.append(np.mean((fit.predict({"x": new}) - new) ** 2))
    assert stats.gmean(errors) < 0.4  # of the noise's variance; the bulk's scale alone gives 0.6


@pytest.mark.parametrize("name", ["ozone", "boston", "cpus", "rock", "birthwt", "penguins"])
def test_skewed_and_few_valued_variables_have_no_outliers(name):
    columns = pn.datasets.load(name).select_dtypes("number").dropna().to_numpy(float).T
    assert not gross_outliers(columns, np.ones(columns.shape[1]))


def test_a_row_with_no_weight_is_not_named(ozone):
    bad = spoilt(ozone, "temp", [9999])[0]
    fit = pn.nnet(FORMULA, bad, 1, weights=1 * (bad.temp < 9999), seed=1)
    assert "Outliers" not in str(fit.summary())


@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
def test_rs_method_standardizes_as_r_does(ozone):
    bad = spoilt(ozone, "temp", [9999])[0]
    fit = pn.nnet(FORMULA, bad, 1, method="r", standardize=True, seed=1)
    assert_allclose(fit.scaling.x_scale, bad[["temp", "ibh"]].std())
