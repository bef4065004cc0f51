import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

SMOOTH = {"size": 2, "decay": 0.01, "standardize": True, "seed": 1}


def simulated(seed, n=200):
    random = np.random.default_rng(seed)
    group = np.arange(n) // 5
    x, own, noise = (random.normal(size=(3, n)) + random.normal(size=(3, n))[:, group]) / np.sqrt(2)
    y = np.sin(1.5 * x) + noise * (0.4 + 0.1 * x**2)
    return pd.DataFrame({"y": y, "x": x, "tied": 0.8 * x + 0.6 * own, "group": group})


@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
def test_correlated_noise_in_clustered_rows_is_seldom_significant():
    fits = (pn.nnet("y ~ x + tied", simulated(k), groups="group", **SMOOTH) for k in range(250))
    p_values = np.array([pn.term_tests(fit, "tied").table.p_value.item() for fit in fits])
    assert (p_values < 0.05).mean() <= 0.08
    assert 0.35 < (p_values < 0.5).mean() < 0.65


def test_a_curve_with_no_trend_and_a_pure_interaction_are_found():
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.uniform(-2, 2, (400, 3)), columns=["a", "b", "c"])
    data["y"] = data.a**2 + np.tanh(data.a) + data.a * data.b + random.normal(size=400)
    table = pn.term_tests(pn.nnet("y ~ a + b + c", data, **SMOOTH | {"size": 4})).table
    assert (table.p_value[["a", "b"]] < 1e-4).all() and table.p_value["c"] > 1e-3


def test_a_linear_network_gives_the_robust_auxiliary_regression(ozone):
    fit = pn.nnet("O3 ~ temp + wind", ozone, 0, skip=True, seed=1)
    kept = np.column_stack([np.ones(330), ozone.temp])
    left = (v - kept @ np.linalg.lstsq(kept, v)[0] for v in (ozone.O3, ozone.wind))
    scores = np.prod(list(left), axis=0)
    share = scores.sum() ** 2 / (scores**2).sum() / 330
    row = pn.term_tests(fit, "wind").table.iloc[0]
    assert_allclose(row[:3], [share / (1 - share) * 327, 1, 327], rtol=1e-6)


def test_workers_and_the_scale_of_sampling_weights_do_not_matter(ozone):
    weights = 1.5 + np.sin(ozone.doy)
    one, two = (
        pn.nnet("factor(O3 > 10) ~ temp + wind", ozone, 0, skip=True, weights=weights * k, seed=1)
        for k in (1, 100)
    )
    assert_allclose(pn.term_tests(one, n_jobs=1).table, pn.term_tests(two, n_jobs=2).table, 1e-3)


def test_what_cannot_be_tested_says_why(ozone):
    copied = pn.nnet("O3 ~ temp + I(2 * temp)", ozone, 0, skip=True, seed=1)
    few = pn.nnet("O3 ~ temp + ibh", ozone, groups=ozone.doy % 3, **SMOOTH)
    for fit in (copied, few):
        result = pn.term_tests(fit)
        assert result.table.p_value.isna().all() and "has no test" in repr(result)
    with pytest.raises(pn.PynnetError, match="Did you mean 'temp'"):
        pn.term_tests(few, "tmp")
    with pytest.raises(pn.PynnetError, match="importance"):
        pn.term_tests(pn.mlp("O3 ~ temp", ozone, epochs=50, seed=1))


def test_variables_are_tested_whole_and_products_against_additivity():
    random = np.random.default_rng(2)
    data = pd.DataFrame(random.normal(size=(500, 3)), columns=["a", "b", "c"])
    data["y"] = data.a + data.b + data.a * data.b + np.cos(data.c) + random.normal(size=500)
    for options in (SMOOTH, {"seed": 1}):
        fit = pn.nnet("y ~ a * b + a * c + I(c^2)", data, **options)
        p_values = pn.term_tests(fit).table.p_value
        assert list(p_values.index) == ["a", "b", "c", "a:b", "a:c"]
        assert p_values[:4].max() < 1e-4 and p_values["a:c"] > 1e-3
    with pytest.raises(pn.PynnetError, match="The test of c includes it"):
        pn.term_tests(fit, "I(c^2)")


def test_a_weak_line_is_found_in_a_small_table():
    random, found = np.random.default_rng(3), 0
    for seed in range(30):
        x = random.uniform(-2, 2, (100, 3))
        y = np.sin(1.5 * x[:, 0]) + 0.17 * x[:, 1] + random.normal(0, 0.5, 100)
        tests = pn.term_tests(
            pn.nnet("y ~ a + b + c", dict(zip("abcy", [*x.T, y], strict=True)), 3, seed=seed), "b"
        )
        found += tests.table.p_value.item() < 0.05
    assert found >= 23  # a t test that knew the curve would find 97%


def test_an_average_is_tested_with_its_own_decay(ozone):
    options = SMOOTH | {"decay": 30}
    one, many = (f("O3 ~ temp + wind", ozone, **options) for f in (pn.nnet, pn.avnnet))
    assert_allclose(pn.term_tests(many).table, pn.term_tests(one).table, rtol=1e-3)
