"""The default search, the fit's contents, and what bad arguments and poor fits are told."""

import pickle
import time
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

quiet = pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
R_LUCKY_START = 6104.38  # R's best value in 300 long runs of the headline model


def headline(data, **options):
    return pn.nnet("O3 ~ temp + ibh", data, **{"size": 2, "decay": 0.001, "seed": 1} | options)


def wide_table(n, p=20):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p))
    return x, np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(scale=0.3, size=n)


def test_every_seed_finds_the_real_fit(ozone):
    fits = [headline(ozone, linout=True, seed=seed) for seed in range(200)]
    assert min(fit.r_squared for fit in fits) >= 0.70
    values = np.array([fit.value for fit in fits])
    assert values.max() < 1.01 * R_LUCKY_START
    assert np.mean(values < R_LUCKY_START) > 0.4


def test_value_is_rs_criterion_on_the_data_as_given(ozone):
    fit = headline(ozone)
    assert fit.value == pytest.approx(fit.rss + 0.001 * np.sum(fit.wts**2), rel=1e-12)
    again = headline(ozone, Wts=fit.wts, method="r")
    assert again.value == pytest.approx(fit.value, rel=1e-6)


@quiet
@pytest.mark.parametrize(
    ("x_unit", "shift", "y_unit"), [(1e-9, 0, 1), (1e9, 0, 1e6), (1, 1e6, 1), (1, 0, 1e-9)]
)
def test_the_search_is_blind_to_units(ozone, x_unit, shift, y_unit):
    other = ozone.assign(ibh=ozone.ibh * x_unit + shift, O3=ozone.O3 * y_unit)
    fits = [headline(data, decay=0, linout=True, maxit=15) for data in (ozone, other)]
    assert fits[1].r_squared == pytest.approx(fits[0].r_squared, abs=1e-6)


@quiet
def test_a_tiny_response_fits_through_a_logistic_output(ozone):
    fit = headline(ozone.assign(O3=ozone.O3 * 1e-5), decay=0, linout=False)
    assert fit.r_squared > 0.70
    assert "outputs are logistic" in str(fit.summary())


def test_no_hidden_units_is_least_squares_with_offsets_and_weights(ozone):
    weights = np.linspace(0.5, 2, len(ozone))
    fit = pn.nnet("O3 ~ temp + ibh + offset(wind)", ozone, 0, skip=True, weights=weights)
    x, root = pn.model_matrix("~ temp + ibh", ozone).to_numpy(), np.sqrt(weights)
    expected = np.linalg.lstsq(x * root[:, None], (ozone.O3 - ozone.wind) * root)[0]
    assert_allclose(fit.wts, expected, rtol=1e-6)
    assert_allclose(fit.predict(ozone), x @ expected + ozone.wind, rtol=1e-6, atol=1e-6)
    assert fit.edf == pytest.approx(3)


def test_many_weights_need_no_dense_matrix():
    x, y = wide_table(200, 3000)
    tracemalloc.start()
    fit = pn.nnet(x, y, 0, skip=True, decay=50.0, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ones = np.column_stack([np.ones(len(x)), x])
    ridge = ones.T @ np.linalg.solve(ones @ ones.T + 50 * np.eye(len(x)), y)
    assert_allclose(fit.wts, ridge, atol=1e-5)
    assert peak < 8 * 3000**2 / 2


@quiet
def test_memory_stays_within_three_times_the_input():
    x, y = wide_table(200_000)
    tracemalloc.start()
    pn.nnet(x, y, 10, maxit=3, restarts=2, seed=1).summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.nbytes + peak < 3 * x.nbytes


def test_standardize_is_a_fit_to_scaled_data(penguins):
    data, formula = penguins.dropna(), "body_mass_g ~ flipper_length_mm + sex"
    numeric = ["body_mass_g", "flipper_length_mm"]
    scaled = data.assign(**pn.scale(data[numeric]))
    ours = pn.nnet(formula, data, 1, decay=0.1, standardize=True, method="r", seed=1)
    by_hand = pn.nnet(formula, scaled, 1, decay=0.1, method="r", seed=1)
    assert_allclose(ours.wts, by_hand.wts, rtol=1e-6)
    assert_allclose(ours.hessian(), by_hand.hessian(), rtol=1e-5)
    grams = by_hand.predict(scaled) * data.body_mass_g.std() + data.body_mass_g.mean()
    assert_allclose(ours.predict(data), grams, rtol=1e-7)
    assert "z-scores" in str(ours.summary())


def test_frequency_weights_are_repeated_rows(ozone):
    counts = np.arange(len(ozone)) % 3
    options = {"size": 1, "decay": 0.1, "standardize": True, "restarts": 1}
    weighted = headline(ozone, weights=counts, weights_type="frequency", **options)
    repeated = headline(ozone.loc[ozone.index.repeat(counts)], **options)
    assert_allclose(weighted.wts, repeated.wts, rtol=1e-5)
    for name in ("rss", "null_rss", "aic", "bic"):
        assert getattr(weighted, name) == pytest.approx(getattr(repeated, name), rel=1e-6)


def test_masked_weights_stay_put_in_every_start(ozone):
    mask = np.arange(9) != 8
    fit = headline(ozone, mask=mask, standardize=True)
    assert set(fit.solutions.wts[:, 8]) == {pn.RRandom(1).runif(9, -0.7, 0.7)[8]}
    start = np.array([0, 0.05, 0, -1, 0.01, 0, 0, 10, 1.0])
    held = headline(ozone, Wts=start, mask=np.arange(9) % 3 != 0)
    assert np.array_equal(held.wts[::3], start[::3])
    assert held.r_squared > 0.6


def test_a_constant_predictor_fits(ozone):
    for standardize in (False, True):
        fit = pn.nnet("O3 ~ temp + k", ozone.assign(k=0.1), 1, standardize=standardize, seed=1)
        assert np.isfinite(fit.wts).all()
        assert fit.r_squared > 0.6


@quiet
@pytest.mark.parametrize("rows", [300, 30_000])
@pytest.mark.parametrize("restarts", [1, 4])
def test_threads_and_tracing_do_not_change_the_weights(rows, restarts):
    x, y = wide_table(rows)
    options = {"size": 8, "restarts": restarts, "maxit": 80, "seed": 3}
    options["decay"] = None if rows < 1000 else 0.01  # choosing one would take many times as long
    fits = [pn.nnet(x, y, n_jobs=jobs, **options) for jobs in (1, 2, 3, None)]
    fits.append(pn.nnet(x, y, trace=True, **options))
    for fit in fits[1:]:
        assert np.array_equal(fit.solutions.wts, fits[0].solutions.wts)
    assert (fits[0].restarts["convergence"] == 2).sum() == (3 if rows * restarts > 1e5 else 0)


@quiet
def test_threads_do_not_change_the_decay_chosen_for_a_large_table():
    x, y = wide_table(30_000)
    one, three = (pn.nnet(x, y, 8, restarts=1, maxit=5, seed=3, n_jobs=jobs) for jobs in (1, 3))
    assert np.array_equal(one.penalty.losses, three.penalty.losses)
    assert np.array_equal(one.wts, three.wts)


def test_worker_processes_give_the_same_weights(ozone):
    with joblib.parallel_config(backend="loky", n_jobs=2):
        fit = headline(ozone, restarts=30)
    assert np.array_equal(fit.solutions.wts, headline(ozone, restarts=30, n_jobs=1).solutions.wts)


@pytest.mark.parametrize(
    ("rows", "restarts", "n_jobs"), [(300, 20_000, 1), (300, 20_000, 2), (100_000, 1, 2)]
)
def test_ctrl_c_stops_a_long_fit(ozone, rows, restarts, n_jobs, ctrl_c_after):
    x, y = wide_table(rows)
    headline(ozone)  # compile first
    started = time.process_time()  # which a busy machine does not lengthen
    ctrl_c_after(0.5)
    with pytest.raises(KeyboardInterrupt):
        pn.nnet(x, y, 12, restarts=restarts, n_jobs=n_jobs, maxit=10**6, reltol=0)
    assert time.process_time() - started < 2.0 * n_jobs


def test_a_drawn_seed_repeats_the_fit(ozone):
    fit = headline(ozone, seed=None)
    assert np.array_equal(fit.wts, headline(ozone, seed=fit.seed).wts)
    assert np.array_equal(fit.wts, fit.update().wts)


def test_fits_are_immutable_and_pickle(ozone):
    fit = headline(ozone)
    expected = fit.predict(ozone)
    with pytest.raises(ValueError, match="read-only"):
        fit.wts[0] = 0
    with pytest.raises(AttributeError):
        fit.wts = None
    original = ozone.copy()
    ozone["temp"] = 0
    assert_allclose(fit.fitted_values, expected)
    assert pickle.loads(pickle.dumps(fit)).predict(original).equals(expected)


def test_update_reaches_other_columns(ozone):
    wider = headline(ozone, standardize=True).update(". ~ . + ibt", size=1)
    direct = pn.nnet("O3 ~ temp + ibh + ibt", ozone, 1, decay=0.001, standardize=True, seed=1)
    assert np.array_equal(wider.wts, direct.wts)


def test_predictions_keep_rows_labels_and_shape(penguins):
    data = penguins.set_axis(["a", "b"] * 172)
    options = {"decay": 0.1, "standardize": True, "seed": 1, "na_action": "exclude"}
    fit = pn.nnet("species ~ bill_length_mm + sex", data, 2, **options)
    missing = data[["bill_length_mm", "sex"]].isna().any(axis=1)
    for result in fit.predict(data), fit.fitted_values, fit.residuals:
        assert list(result.columns) == fit.lev == ["Adelie", "Chinstrap", "Gentoo"]
        assert result.isna().all(axis=1).equals(missing)
    classes = fit.predict(data, type="class")
    assert classes.isna().equals(missing)
    assert classes.equals(fit.predict(type="class"))
    assert list(classes[~missing]) == list(fit.predict(data)[~missing].idxmax(axis=1))
    assert fit.predict(data[:1]).shape == (1, 3)
    assert "333 rows (11 left out" in str(fit.summary())


def test_arrays_in_arrays_out_and_frames_by_name(iris):
    x, y = iris.iloc[:, :4], iris.Species == "virginica"
    by_array = pn.nnet(x.to_numpy(), y.to_numpy(), 1, decay=0.1, seed=1)
    by_name = pn.nnet(x=x, y=y, size=1, decay=0.1, seed=1)
    assert by_array.predict(x.to_numpy(), type="class").dtype == bool
    assert np.array_equal(by_array.predict(x.to_numpy()), by_name.predict(iris.iloc[:, ::-1]))


def test_the_first_class_wins_a_tie(iris):
    fit = pn.nnet("Species ~ .", iris, 1, rang=0, maxit=0, method="r")
    assert set(fit.predict(type="class")) == {"setosa"}


def test_html_keeps_names_as_text():
    data = pd.DataFrame({"<b>": np.arange(30.0), "y": np.sqrt(np.arange(30.0))})
    fit = pn.nnet("y ~ .", data, 1, decay=0.01, seed=1)
    for page in fit._repr_html_(), fit.summary()._repr_html_():
        assert "&lt;b&gt;" in page
        assert "<b>" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 2.5}, "size must be a whole number"),
        ({"size": 0}, "skip=True"),
        ({"size": 10**9}, "over the limit"),
        ({"size": 20_000, "method": "r"}, "needs no such matrix"),
        ({"MaxNWts": 5}, "9 weights, more than MaxNWts=5"),
        ({"linout": False}, "O3 runs from 1 to 38"),
        ({"entropy": True}, "O3 runs from 1 to 38"),
        ({"linout": "TRUE"}, "True or False"),
        ({"linout": True, "entropy": True}, "different outputs"),
        ({"softmax": True}, r"factor\(O3\)"),
        ({"Wts": np.zeros(8)}, "Wts has 8 values.*9 weights"),
        ({"Wts": np.full(9, np.nan)}, "finite"),
        ({"Wts": np.zeros(9), "restarts": 5}, "alike"),
        ({"mask": [True] * 10}, "mask has 10 values"),
        ({"mask": np.arange(9)}, "True or False"),
        ({"decay": [0.1, 0.2]}, "decay has 2 values"),
        ({"decay": -1}, "decay must be"),
        ({"method": "BFGS"}, "Did you mean 'bfgs'"),
        ({"seed": 2**40}, "seed must be"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments(ozone, options, message):
    with pytest.raises(pn.PynnetError, match=message):
        headline(ozone, **options)


def test_other_misuse(ozone, iris):
    with pytest.raises(TypeError, match="linOut"):
        headline(ozone, linOut=True)
    with pytest.raises(pn.PynnetError, match=r"factor\(O3\)"):
        headline(ozone).predict(type="class")
    with pytest.raises(pn.PynnetError, match="Species is a factor"):
        pn.nnet("Species ~ .", iris, 2, linout=True)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d, {"maxit": 5}, "not converged at maxit=5"),
        (
            lambda d: d.assign(temp=d.temp * 1e-8),
            {},
            "removes the effect of temp. Leave decay out, or use standardize",
        ),
        (lambda d: d.assign(temp=d.temp + 1e9), {}, "removes the effect of temp"),
        (lambda d: d.assign(O3=d.O3 * 1e-9), {"linout": True}, "effect of temp, ibh"),
        (lambda d: d, {"decay": 1e6, "standardize": True}, "null model. The decay may be"),
        (lambda d: d.assign(O3=5.0 * (d.ibh > 2000)), {"decay": 0}, "run away.*Leave decay out"),
    ],
)
def test_a_doubtful_fit_warns_once(ozone, change, options, message):
    with pytest.warns(pn.PynnetWarning, match=message) as caught:
        headline(change(ozone), **options)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("change", [{"temp": lambda d: d.temp + 1e6}, {"O3": lambda d: d.O3 / 1e5}])
def test_awkward_units_that_the_fit_overcomes_give_no_warning(ozone, change):
    plane = pn.linear("O3 ~ temp + ibh", ozone)
    # With temp shifted, some minima have only a line's worth of it. Without temp, R² is 0.36.
    assert headline(ozone.assign(**change), linout=True).r_squared > plane.r_squared - 0.01


@quiet
def test_a_wide_network_does_not_start_saturated():
    x, y = wide_table(300, 1000)
    assert pn.nnet(x, y, 4, decay=0.1, restarts=1, maxit=60, seed=1).r_squared > 0.95


def test_one_offset_shifts_two_softmax_outputs_when_standardized():
    data = pn.datasets.load("birthwt")
    formula, options = "factor(low) ~ lwt + offset(smoke)", {"size": 0, "skip": True, "seed": 1}
    two = pn.nnet(formula, data, softmax=True, standardize=True, **options)
    assert two.deviance == pytest.approx(pn.nnet(formula, data, **options).deviance, rel=1e-7)
