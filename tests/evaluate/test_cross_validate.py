import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pynnet as pn
from pynnet.data.build import make_sample
from pynnet.data.folds import make_folds

OPTIONS = {"size": 2, "decay": 0.1, "standardize": True, "seed": 1}
LINEAR = {"size": 0, "skip": True, "reltol": 1e-15, "abstol": 0, "seed": 1}


def held_weights(sample, folds):
    return np.array([sample.weights - fold.training_weights(sample) for fold in folds.each])


def test_leaving_one_out_of_a_regression_gives_press(ozone):
    data = ozone[:40]
    x = pn.model_matrix("~ temp + ibh", data).to_numpy()
    hat = x @ np.linalg.pinv(x)
    errors = (data.O3 - hat @ data.O3) / (1 - np.diag(hat))
    result = pn.cross_validate(pn.nnet("O3 ~ temp + ibh", data, **LINEAR), folds=40)
    assert_allclose(result.predictions, data.O3 - errors, atol=1e-5)
    assert result["rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    assert result["mae"] == pytest.approx(errors.abs().mean())


def test_a_fold_is_a_fresh_fit_to_the_other_rows(ozone):
    data, formula = ozone.assign(part=ozone.index % 3), "O3 ~ ns(temp, 3) + scale(ibh)"
    fit = pn.nnet(formula, data, **OPTIONS)
    by_hand = pn.nnet(formula, data[data.part != 1], **OPTIONS).predict(data[data.part == 1])
    assert_allclose(pn.cross_validate(fit, "part").predictions[data.part == 1], by_hand)


@pytest.mark.parametrize("kind", ["warm start", "tuned", "tuned average", "bagged"])
def test_held_out_responses_never_reach_their_own_predictions(kind, ozone):
    def predicted(data):
        formula, grid = "O3 ~ temp + ibh", {"size": [1, 3], "decay": [0.01, 3], "folds": 3}
        if kind.startswith("tuned"):
            fit = pn.tune(formula, data, **grid, average=2 * (kind != "tuned"), seed=1)
        elif kind == "bagged":
            fit = pn.avnnet(formula, data, **OPTIONS, bag=True)
        else:
            fit = pn.nnet(formula, data, **OPTIONS, Wts=pn.nnet(formula, data, **OPTIONS).wts)
        return pn.cross_validate(fit, ozone.index % 2).predictions[::2]

    spoilt = ozone.assign(O3=np.where(ozone.index % 2, ozone.O3, ozone.wind * 3))
    assert_array_equal(predicted(ozone), predicted(spoilt))


@pytest.mark.parametrize("seed", range(12))
def test_folds_share_out_every_weight_once(seed):
    rng = np.random.default_rng(seed)
    n, count = rng.integers(30, 80), int(rng.integers(2, 8))
    y, groups = np.arange(n) % 3, np.arange(n) // 2 if seed % 3 == 0 else None
    weights = [None, rng.integers(0, 5, n), rng.random(n), rng.integers(1, 10**9, n)][seed % 4]
    sample = make_sample(
        "factor(y) ~ x",
        {"y": y, "x": rng.random(n)},
        weights=weights,
        groups=groups,
        weights_type="frequency" if seed % 2 else None,
    )
    held = held_weights(sample, make_folds(sample, count, seed))
    assert len(held) == count
    assert_allclose(held.sum(axis=0), sample.weights)
    if groups is not None:
        assert pd.DataFrame(held.T).groupby(groups).any().sum(axis=1).max() == 1
    elif seed % 4 < 2:
        assert np.ptp(held.sum(axis=1)) <= 1
        assert np.ptp(held @ np.eye(3)[y], axis=0).max() <= 1


def test_frequencies_counts_and_repeated_rows_agree():
    table = pd.DataFrame({"x": [0.0, 1, 2], "no": [5, 3, 2], "yes": [2, 4, 6]})
    cases = table.melt("x", var_name="y", value_name="n")
    fits = [
        pn.nnet("y ~ x", cases.loc[cases.index.repeat(cases.n)], **LINEAR),
        pn.nnet("y ~ x", cases, weights="n", **LINEAR),
        pn.nnet("cbind(no, yes) ~ x", table, softmax=True, **LINEAR),
    ]
    results = [pn.cross_validate(fit, folds=22) for fit in fits]
    for result in results[1:]:
        assert_allclose(result.table, results[0].table, rtol=1e-5)
    assert results[2].predictions.shape == (3, 2)


def test_standard_error_is_nadeau_and_bengios(ozone):
    result = pn.cross_validate(pn.nnet("O3 ~ temp", ozone, **OPTIONS), 5, repeats=3, seed=1)
    expected = np.sqrt(result.fold_scores["mae"].var() * (1 / 15 + 66 / 264))
    assert result.table.loc["mae", "se"] == pytest.approx(expected)
    assert len(result.plot().lines[0].get_xdata()) == 15


def test_labels_follow_their_rows_when_some_are_left_out(penguins):
    fit = pn.nnet("body_mass_g ~ sex + bill_depth_mm", penguins, na_action="exclude", **OPTIONS)
    named = pn.cross_validate(fit, "island")
    assert named.predictions.index.equals(penguins.index)
    for labels in (
        penguins.island[::-1],
        penguins.island.tolist(),
        penguins.dropna().island.values,
    ):
        assert pn.cross_validate(fit, labels).table.equals(named.table)
    inherited = pn.cross_validate(fit.update(groups="island"), 3)
    assert inherited["rmse"] == pytest.approx(named["rmse"])
    assert pn.cross_validate(fit, 3, "island")["rmse"] == pytest.approx(named["rmse"])


def test_a_row_that_its_folds_formula_cannot_take_is_counted(ozone):
    fit = pn.nnet("O3 ~ sqrt(vh - min(vh))", ozone, **LINEAR)
    result = pn.cross_validate(fit, seed=1)
    assert result.predictions.index[result.predictions.isna()].tolist() == [ozone.vh.idxmin()]
    assert result.fold_scores["cases"].sum() == 329
    assert "1 held-out row not scored" in str(result)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"folds": 1}, "at least 2"),
        ({"folds": 331}, "there are 330"),
        ({"folds": [1, 2]}, "cannot be matched"),
        ({"folds": [1] * 330}, "two different"),
        ({"folds": [None] + [1] * 329}, "missing"),
        ({"folds": "wind", "repeats": 2}, "Drop repeats"),
        ({"groups": "Wind"}, "Did you mean 'wind'"),
        ({"groups": np.arange(330) % 4}, "folds=4"),
    ],
)
def test_refusals(ozone, arguments, message):
    with pytest.raises(pn.PynnetError, match=message):
        pn.cross_validate(pn.nnet("O3 ~ temp", ozone, **LINEAR), **arguments)
