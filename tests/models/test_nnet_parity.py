"""method="r" against R's own answers, written by tests/reference/nnet.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "nnet.json").read_bytes())

# Most of these fits stop early on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
every_case = pytest.mark.parametrize("case", R["cases"].values(), ids=list(R["cases"]))


def table(case):
    return pd.DataFrame(R["toy"]) if case["data"] == "toy" else pn.datasets.load(case["data"])


def fit_case(case, **more):
    data, args = table(case), case["args"] | more
    if case["formula"]:
        return pn.nnet(case["formula"], data, method="r", seed=case["seed"], **args)
    args["weights"] = data[args["weights"]] if "weights" in args else None
    return pn.nnet(data[case["x"]], data[case["y"]], method="r", seed=case["seed"], **args)


def assert_close(ours, theirs):
    assert_allclose(np.reshape(np.asarray(ours), np.shape(theirs)), theirs, rtol=1e-8, atol=1e-8)


@every_case
def test_a_few_iterations(case):
    fit = fit_case(case, maxit=5, Hess=True)
    assert_close(fit.wts, case["wts"])
    assert_close(fit.value, case["value"])
    assert_close(fit.predict(table(case).iloc[0:48:8]), case["predictions"])
    assert_close(fit.residuals[:3], case["residuals"])
    assert fit.convergence == case["convergence"]
    assert list(fit.coef().index) == case["labels"]
    if case["hessian"]:
        assert_close(fit.hessian(), case["hessian"])


@every_case
def test_a_hundred_iterations(case):
    assert fit_case(case).value == pytest.approx(case["long_value"], rel=1e-4)


@every_case
def test_printed_text(case, capsys):
    fit = fit_case(case, maxit=5)
    assert str(fit).split("\n") == case["print"]
    assert str(fit.summary()).split("\n\n")[0].split("\n") == case["summary"]
    capsys.readouterr()
    fit_case(case, maxit=12, trace=True)
    assert capsys.readouterr().out.splitlines() == case["trace"]


def test_uniforms_are_rs():
    assert_allclose(pn.RRandom(-7).runif(700)[[0, 1, 2, -3, -2, -1]], R["uniforms"], rtol=1e-12)


def test_textbook_unscaled_fit_fails_as_in_r(ozone):
    with pytest.warns(pn.PynnetWarning, match="no better than the null model.*ibh saturate"):
        fit = pn.nnet("O3 ~ temp + ibh + ibt", ozone, 2, linout=True, method="r", seed=2019)
    assert fit.value == pytest.approx(21099.40, abs=0.005)
    assert fit.null_rss == pytest.approx(21115.41, abs=0.005)


@pytest.mark.parametrize(
    ("formula", "size", "decay", "winner", "value", "r_squared"),
    [
        ("O3 ~ temp + ibh + ibt", 2, 0, 72, 89.0786, 0.72924),
        ("O3 ~ temp + ibh + ibt", 2, 0.001, 21, 92.05643, 1 - 91.84243 / 329),
        ("O3 ~ .", 4, 0, 96, 48.46849, 0.85268),
    ],
)
@pytest.mark.parametrize("standardize", [False, True])
def test_textbook_table(ozone, formula, size, decay, winner, value, r_squared, standardize):
    data = ozone if standardize else pn.scale(ozone)
    options = {"decay": decay, "standardize": standardize, "linout": True}
    fit = pn.nnet(formula, data, size, method="r", restarts=100, seed=2019, **options)
    assert fit.restarts["value"].idxmin() + 1 == winner
    # R's own 89.0786 moves between 89.0784 and 89.0787 when the rows are shuffled.
    assert fit.value == pytest.approx(value, rel=1e-5)
    assert fit.r_squared == pytest.approx(r_squared, abs=1e-5)
    if winner == 72:
        textbook = [-1.14, 0.95, -0.83, -0.28, 35.90, -18.32, 63.10, 34.91, -1.83, 4.51, 0.69]
        assert_allclose(fit.wts, textbook, atol=0.005, rtol=5e-4)
        assert fit.restarts["convergence"].sum() == pytest.approx(
            72, abs=2
        )  # R's count, to rounding


def test_a_stream_carries_on_like_set_seed(ozone):
    options = {"size": 2, "linout": True, "method": "r", "maxit": 10, "standardize": True}
    together = pn.nnet("O3 ~ temp", ozone, restarts=3, seed=2019, **options)
    stream = pn.RRandom(2019)
    for k in range(3):
        fit = pn.nnet("O3 ~ temp", ozone, seed=stream, **options)
        assert np.array_equal(fit.wts, together.restart(k).wts)
