"""Splitters, held-out predictions as a classifier's, and levels that were never seen."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)

import pynnet as pn


@pytest.mark.parametrize("splitter", [TimeSeriesSplit(4, gap=3), KFold(3), GroupKFold(3)])
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_gives_scikit_learns_scores(ozone, splitter):
    data = ozone.assign(temp=ozone.temp.mask(ozone.index % 50 == 0), month=ozone.doy // 30)
    fit, rows = pn.linear("O3 ~ temp + ibh", data, groups="month"), data.dropna()
    options = {"cv": splitter, "groups": fit.sample.groups, "scoring": "neg_mean_absolute_error"}
    theirs = -cross_val_score(LinearRegression(), rows[["temp", "ibh"]], rows.O3, **options)
    assert_allclose(pn.cross_validate(fit, splitter).fold_scores.mae, theirs)
    assert_allclose(pn.compare(fit, folds=splitter).fold_scores.mae[: len(theirs)], theirs)


def test_a_tuning_on_a_splitter_is_saved_nested_and_predicts(ozone, tmp_path):
    tuned = pn.tune("O3 ~ temp", ozone, [1], [0.1, 1], folds=TimeSeriesSplit(4), seed=1)
    assert tuned.predict(ozone).equals(tuned.best.predict(ozone))
    pn.save(tuned.best, tmp_path / "fit.pynnet")
    both = (
        pn.cross_validate(f, TimeSeriesSplit(2)) for f in (tuned, pn.load(tmp_path / "fit.pynnet"))
    )
    assert len({result["rmse"] for result in both}) == 1


def test_classifiers_are_judged_on_held_out_predictions():
    births = pn.datasets.load("birthwt").sample(frac=1, random_state=0)
    folds = pn.cross_validate(pn.multinom("low ~ lwt + smoke", births), KFold(4))
    peer = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10)
    p = cross_val_predict(
        peer, births[["lwt", "smoke"]], births.low, cv=KFold(4), method="predict_proba"
    )
    assert_array_equal(pn.confusion(folds).table, confusion_matrix(births.low, p.argmax(axis=1)))
    assert pn.roc(folds).auc == pytest.approx(roc_auc_score(births.low, p[:, 1]))
    assert pn.confusion(folds).log_loss == pytest.approx(folds["log_loss"])
    repeated = pn.cross_validate(folds._fit, 3, repeats=2, seed=1)
    assert pn.calibration(repeated).table.cases.sum() == len(births)


def test_rows_with_unseen_levels_are_counted_and_skipped(penguins):
    data = penguins.dropna()
    fit, known = pn.linear("body_mass_g ~ island + sex", data), data[2:]
    new = data.assign(island=["Anvers", "Anvers", *known.island])
    assert pn.score(fit, new).rmse == pn.score(fit, known).rmse
    assert "2 left out" in repr(pn.score(fit, new))
    result = pn.compare(fit, newdata=new, folds=None)
    assert "2 left out" in repr(result) and result.table.test_rmse["linear"] == pytest.approx(
        pn.score(fit, known).rmse
    )
