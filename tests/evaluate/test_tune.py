import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pynnet as pn

FORMULA, GRID = "O3 ~ temp + ibh", {"size": [1, 3], "decay": [0.03, 1.0], "seed": 1}


def test_each_cell_is_its_own_cross_validation(ozone):
    formula, effort = "O3 ~ poly(temp, 2) + offset(ibt / 50)", {"maxit": 900, "reltol": 1e-6}
    tuned = pn.tune(formula, ozone, **GRID, **effort, restarts=2, folds=4)
    for cell in tuned.table.itertuples():
        fit = tuned.best.update(size=cell.size, decay=cell.decay)
        assert cell.rmse == pytest.approx(pn.cross_validate(fit, 4, seed=1)["rmse"])
    assert tuned.table["chosen"].argmax() == tuned.table["rmse"].argmin()


@pytest.mark.parametrize(
    "options", [{}, {"average": 2}, {"weights": "wind", "weights_type": "precision", "skip": True}]
)
def test_the_printed_call_repeats_the_winner(ozone, options):
    tuned = pn.tune(FORMULA, ozone, grid=[(1, 0.1), (2, 0.3)], folds=3, **options)
    again = eval(str(tuned).splitlines()[-1], {"nnet": pn.nnet, "avnnet": pn.avnnet, "data": ozone})
    assert_array_equal(again.wts, tuned.best.wts)


def test_one_se_takes_the_simplest_cell_that_is_near_enough(ozone):
    tuned = pn.tune(FORMULA, ozone, size=[4, 2], decay=[0.1, 1, 60], rule="one_se", seed=1)
    best = tuned.table.loc[tuned.table["rmse"].idxmin()]
    near = tuned.table[tuned.table["rmse"] <= best["rmse"] + best["se"]]
    assert (set(near["size"]), set(near["decay"])) == ({2, 4}, {0.1, 1})
    assert (tuned.size, tuned.decay) == (2, 1)


def test_bic_and_accuracy(ozone, iris):
    tuned = pn.tune(FORMULA, ozone, **GRID, metric="bic")
    assert tuned.best.bic == pytest.approx(tuned.table["bic"].min())
    assert tuned.plot().get_ylabel() == "BIC"
    tuned = pn.tune("Species ~ .", iris, [1, 3], [0.01, 30], metric="accuracy", folds=3, seed=1)
    assert tuned.table.query("chosen")["accuracy"].item() == tuned.table["accuracy"].max()
    assert [text.get_text() for text in tuned.plot().get_legend().texts][:2] == ["size 1", "size 3"]


def test_the_winner_is_an_ordinary_fit_that_tunes_again_on_other_rows(ozone):
    tuned = pn.tune(FORMULA, ozone, **GRID, folds=ozone.index % 4)
    assert tuned.best.vcov().equals(tuned.best.update().vcov())
    assert pn.term_tests(tuned.best).table.equals(pn.term_tests(tuned.best.update()).table)
    rest = ozone[ozone.index % 4 > 0]
    by_hand = pn.tune(FORMULA, rest, **GRID, folds=rest.index % 4).best.predict(ozone[::4])
    assert_array_equal(pn.cross_validate(tuned, ozone.index % 4).predictions[::4], by_hand)


def test_a_sharp_curve_needs_more_than_one_unit():
    rng = np.random.default_rng(1)
    x = rng.uniform(-3, 3, (200, 1))
    tuned = pn.tune(x, np.sin(2 * x[:, 0]) + rng.normal(0, 0.1, 200), folds=3, seed=1)
    assert tuned.size >= 3 and tuned.best.r_squared > 0.95


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": []}, "one or more"),
        ({"size": [1.5]}, "whole number"),
        ({"decay": [-1]}, "decay must"),
        ({"grid": [1, 2]}, "pairs"),
        ({"grid": [(1, 1)], "size": 2}, "not both"),
        ({"metric": "accuracy"}, "must be one of"),
        ({"metric": "bic", "rule": "one_se"}, "no standard error"),
        ({"metric": "bic", "weights": np.full(330, 0.5)}, "Sampling weights"),
        ({"Wts": [1.0]}, "cannot be tuned"),
        ({"folds": 500}, "there are 330"),
    ],
)
def test_refusals(ozone, arguments, message):
    with pytest.raises(pn.PynnetError, match=message):
        pn.tune(FORMULA, ozone, **arguments)


def test_the_default_decays_follow_the_scale_of_the_loss(ozone):
    weights, small = ozone.wind + 0.5, {"size": 2, "folds": 3, "seed": 1}
    tables = [pn.tune(FORMULA, ozone, weights=w, **small).table for w in (weights, weights * 999)]
    assert tables[0]["rmse"].tolist() == pytest.approx(tables[1]["rmse"].tolist(), rel=1e-3)
    share = pn.tune("I(O3 / 1000) ~ temp + ibh", ozone, **small).best
    assert share.r_squared > pn.compare(share, folds=2)["linear"].r_squared
