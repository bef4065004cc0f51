import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pynnet as pn

FORMULA, OPTIONS = "O3 ~ temp + ibh", {"size": 2, "decay": 0.1, "standardize": True}


def test_it_is_the_mean_of_consecutive_fits_from_one_seed(ozone):
    stream, own = pn.RRandom(4), pn.RRandom(4)
    singles = [pn.nnet(FORMULA, ozone, **OPTIONS, restarts=1, seed=stream) for _ in range(3)]
    fit = pn.avnnet(FORMULA, ozone, **OPTIONS, repeats=3, seed=own)
    assert_array_equal(fit.wts, [single.wts for single in singles])
    assert_allclose(fit.predict(ozone), np.mean([s.predict(ozone) for s in singles], axis=0))
    assert fit.edf == pytest.approx(np.mean([single.edf for single in singles]))
    assert own.drawn == stream.drawn


def test_probabilities_are_averaged(iris):
    fit = pn.avnnet("Species ~ .", iris, 2, decay=0.1, seed=1)
    assert_allclose(fit.predict(), np.mean([member.predict() for member in fit.members], axis=0))
    assert_allclose(np.exp(fit.predict(type="link")), fit.predict())
    assert (fit.predict(type="class") == iris.Species).mean() > 0.9


def test_bags_draw_whole_groups_whatever_the_jobs(ozone):
    months = ozone.doy // 30
    fit = pn.avnnet(FORMULA, ozone, **OPTIONS, bag=True, groups=months, seed=1, n_jobs=1)
    for member in fit.members:
        drawn = ozone.assign(w=member.sample.weights).groupby(months).w
        assert (drawn.nunique() == 1).all()
        assert drawn.first().sum() == months.nunique()
    assert len({member.sample.weights.tobytes() for member in fit.members}) == 5
    assert_array_equal(fit.update(n_jobs=2).wts, fit.wts)


def test_it_serves_wherever_a_fit_does(ozone):
    fit = pn.avnnet(FORMULA, ozone, **OPTIONS, bag=True, seed=1)
    limits = pn.bootstrap(fit, 40, seed=1).predict(ozone[:5], interval="confidence")
    assert (limits["lower"] < limits["fit"]).all() and (limits["fit"] < limits["upper"]).all()
    assert pn.effects(fit, "temp").table["fit"].is_monotonic_increasing
    assert pn.cross_validate(fit, 3, seed=1)["rmse"] < ozone.O3.std() * 0.65
    assert "average of 5 bagged 2-2-1" in str(fit.summary())
    assert fit.update(". ~ . + ibt", repeats=2).coef().shape == (2, 11)


def test_refusals(ozone):
    with pytest.raises(TypeError, match="Did you mean 'decay'"):
        pn.avnnet(FORMULA, ozone, 2, decya=1)
    with pytest.raises(pn.PynnetError, match="alike"):
        pn.avnnet(FORMULA, ozone, 2, Wts=np.ones(9))
    with pytest.raises(pn.PynnetError, match="repeats"):
        pn.avnnet(FORMULA, ozone, 2, repeats=0)
