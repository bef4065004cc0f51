import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "separation.json").read_bytes())
TOY = pd.DataFrame(R["tables"]["toy"])
OPTIONS = {"size": 1, "decay": 0.1, "standardize": True, "seed": 1, "restarts": 1}


def compared(formula, data, folds=5, **options):
    return pn.compare(pn.nnet(formula, data, **OPTIONS | options), folds=folds, seed=1)


def note(result):
    return " ".join(result.notes.split())


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("toy", "factor(y) ~ x + g"),
        ("iris", "Species ~ ."),
        ("fgl", "type ~ ."),
        ("birthwt", "factor(low) ~ lwt + smoke + ht + ui + factor(ptl)"),
    ],
)
def test_separated_baselines_beat_the_null_model(name, formula):
    result = compared(formula, TOY if name == "toy" else pn.datasets.load(name))
    losses = result.table["cv_log_loss"]
    assert losses[["linear", "additive"]].max() < losses["null"]
    assert "separated in the whole table" in note(result)
    assert all("Firth" in str(result[model].summary()) for model in ("linear", "additive"))


def test_the_linear_baseline_is_brglm2s():
    linear, expected = (
        compared("factor(y) ~ x + g + offset(o)", TOY)["linear"],
        R["firth"]["offset"],
    )
    assert_allclose(linear.table["estimate"], expected["coef"], rtol=1e-6)
    assert_allclose(linear.table["std_error"], expected["errors"], rtol=1e-6)
    with pytest.raises(pn.PynnetError, match="Firth"):
        linear.to_statsmodels()
    clustered = compared("factor(y) ~ x + g", TOY, groups="id")["linear"].table["std_error"]
    assert_allclose(clustered**2, np.diag(R["firth_sandwiches"]["clustered"]), rtol=1e-6)
    several = compared("three ~ x + h", TOY)["linear"]
    assert_allclose(np.ravel(several.coef()), R["firth"]["empty_cell"]["coef"], atol=1e-6)


def test_an_additive_model_without_smooths_is_firths():
    counts = pd.crosstab(TOY.h, TOY.three) + 0.5
    expected = counts.div(counts.sum(axis=1), axis=0).loc[TOY.h]
    assert_allclose(compared("three ~ h", TOY)["additive"].fitted, expected, atol=1e-3)


@pytest.mark.parametrize("response", ["factor(y)", "cut(x + y, 3)"])
def test_rows_that_are_not_separated_keep_maximum_likelihood(response):
    result = compared(f"{response} ~ o + w", TOY)
    assert "separated" not in note(result)
    assert_allclose(result["linear"].deviance, pn.multinom(f"{response} ~ o + w", TOY).deviance)


def test_only_the_folds_that_are_separated_change():
    data, folds = TOY.assign(y=TOY.y.mask(TOY.index == 0, 1)), np.arange(len(TOY)) % 4
    result = compared("factor(y) ~ x + g", data, folds)  # the rare level has one row of each class
    assert "separated in 2 of the 4 folds" in note(result) and not result["linear"].rescued
    held_out = pn.cross_validate(result["linear"], folds).predictions
    for k in range(4):
        own = pn.multinom("y ~ x + g", data[folds != k], firth=k < 2)
        assert_allclose(held_out[folds == k], own.predict(data[folds == k], "probs")[1], 1e-6)


@pytest.mark.parametrize("common", [["a"], ["a", "b"]])
def test_a_fold_may_lack_a_class_and_a_level(common):
    data = TOY.assign(kind=["lone", *np.resize(common, len(TOY) - 1)])
    folds = np.arange(len(TOY)) // 40
    result = compared("kind ~ x + g", data, folds)
    # With a half added to each class of the other 80 rows
    chance = pn.cross_validate(result["null"], folds).predictions.to_numpy()[0]
    assert np.ravel(chance)[-1] == pytest.approx(0.5 / (80 + (1 + len(common)) / 2))
    for model in ("linear", "additive"):
        held_out = pn.cross_validate(result[model], folds).predictions.to_numpy()
        assert np.ravel(held_out[0])[-1] > 1e-4 and np.isfinite(held_out).all()


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("cbind(x < 0.2, x > 0) ~ x", {"censored": True}),
        ("cbind(x > 0, y > 0) ~ x", {"entropy": True}),
        ("cbind(3 * (x > 0), 2 * (x <= 0)) ~ x", {"softmax": True}),
        ("I(x > 0) ~ x", {"weights": "w", "weights_type": "sampling"}),
    ],
)
def test_every_kind_of_class_response_is_rescued(formula, options, tmp_path):
    result = compared(formula, TOY, **options)
    losses = result.table["cv_log_loss"]
    assert losses[["linear", "additive"]].max() < losses["null"]
    for model in ("linear", "additive"):
        pn.save(result[model], tmp_path / "fit.pynnet")
        assert "Firth" in str(pn.load(tmp_path / "fit.pynnet").summary())
