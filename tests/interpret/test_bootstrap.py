import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pynnet as pn
from pynnet.data.resampling import Resampler
from pynnet.models.nnet.minimum import Minimum
from pynnet.network.alignment import aligned

R = json.loads((Path(__file__).parents[1] / "reference" / "inference.json").read_bytes())
LINEAR = {"size": 0, "skip": True, "seed": 1}
SMOOTH = {"size": 2, "decay": 0.05, "standardize": True, "seed": 1}


@pytest.fixture
def fit(ozone):
    return pn.nnet("O3 ~ temp + ibh", ozone, **SMOOTH)


def test_the_seed_decides_and_the_workers_do_not(fit):
    boot = pn.bootstrap(fit, 120, n_jobs=1)
    assert_array_equal(boot.wts, pn.bootstrap(fit, 120, boot.seed, n_jobs=3).wts)
    assert not np.array_equal(boot.wts, pn.bootstrap(fit, 120, boot.seed + 1).wts)
    assert repr(pickle.loads(pickle.dumps(boot))) == repr(boot)
    assert "pointwise, and conditional on size and decay" in repr(pn.effects(boot))


@pytest.mark.parametrize(
    ("options", "key"),
    [({}, "hc1"), ({"weights": "share"}, "weighted"), ({"groups": "month"}, "clustered")],
)
def test_a_linear_network_varies_as_rs_sandwich_says(ozone, options, key):
    ozone = ozone.assign(month=ozone.doy // 30, share=1 + ozone.doy % 7 / 10)
    boot = pn.bootstrap(pn.nnet("O3 ~ temp + ibh", ozone, **LINEAR, **options), 2000, seed=1)
    assert_allclose(boot.wts.std(axis=0), np.sqrt(np.diag(R[key])), rtol=0.1)
    assert_allclose(pn.slopes(boot).table.lower, boot.confint().lower[1:], rtol=1e-6)


def test_counts_are_resampled_as_cases():
    cells = pd.DataFrame({"x": [0, 1], "no": [300, 100], "yes": [100, 400]})
    long = cells.melt("x", var_name="y", value_name="n")
    reach = 1.96 * np.sqrt(0.25 * 0.75 / 400 + 0.8 * 0.2 / 500)
    for fit in (
        pn.nnet("y ~ x", long, weights="n", **LINEAR),
        pn.nnet("cbind(no, yes) ~ x", cells, softmax=True, **LINEAR),
        pn.multinom("cbind(no, yes) ~ x", cells),
    ):
        table = pn.slopes(pn.bootstrap(fit, 2000, seed=1)).table
        assert_allclose(table[["lower", "upper"]], [[0.55 - reach, 0.55 + reach]], atol=0.006)


def test_groups_are_drawn_whole_and_weightless_rows_never(ozone):
    groups, weights = ozone.doy // 30, (ozone.index % 5 > 0) * 0.5
    sample = pn.nnet("O3 ~ temp", ozone, groups=groups, weights=weights, **LINEAR).sample
    drawn = Resampler(sample, 20, 1, 2).draw(range(20))[0]
    assert not drawn[:, weights == 0].any()
    times = pd.DataFrame(drawn.T / 0.5)[weights > 0].groupby(groups)
    assert (times.nunique() == 1).all(axis=None) and (times.first().sum() == groups.nunique()).all()


def test_prediction_intervals_are_near_lms(ozone):
    boot = pn.bootstrap(pn.nnet("O3 ~ temp + ibh", ozone, **LINEAR), seed=1)
    assert_allclose(boot.predict(ozone[:3], interval="prediction"), R["prediction"], atol=0.06)


def test_optimism_is_that_of_least_squares():
    random, ratios = np.random.default_rng(1), []
    for seed in range(10):
        x = random.normal(size=(400, 10))
        fit = pn.nnet(x, x[:, 0] + random.normal(size=400), **LINEAR)
        result = pn.bootstrap(fit, 2, seed=seed).r_squared()
        assert result.apparent == pytest.approx(fit.r_squared)
        assert result.lower < result.corrected < result.apparent < result.upper
        ratios.append(result.optimism / (1 - fit.r_squared))
    expected = (1 + 1 / 360) * (360 - 2) / (360 - 12) / (1 - 11 / 400) - 1
    assert np.mean(ratios) == pytest.approx(expected, rel=0.15)


def test_r_squared_of_an_overfitted_network_is_that_of_new_rows():
    random, gaps, covered = np.random.default_rng(2), [], 0
    for seed in range(12):
        x = random.normal(size=(5250, 5))
        y = np.sin(1.5 * x[:, 0]) + 0.5 * x[:, 1] + random.normal(0, 1.5, 5250)
        fit = pn.nnet(x[:250], y[:250], 4, decay=0.01, standardize=True, restarts=3, seed=seed)
        result, new = pn.bootstrap(fit, 2, seed=seed).r_squared(), pn.score(fit, x[250:], y[250:])
        assert result.apparent > new.r_squared + 0.2
        gaps.append(result.corrected - new.r_squared)
        covered += result.lower <= new.r_squared <= result.upper
    assert abs(np.mean(gaps)) < 0.08 and covered >= 10


def test_alignment_undoes_swaps_and_flips(fit):
    w = fit.wts
    disguised = np.concatenate([-w[3:6], w[:3], [w[6] + w[8], -w[8], w[7]]])
    assert_allclose(fit.predictor.outputs_at(disguised, fit.sample.inputs), fit.fitted, atol=1e-5)
    assert_allclose(aligned(fit.network, disguised[None], w, fit.minimum.data)[0], w)


def test_no_resample_loses_a_rare_level(ozone):
    ozone["site"] = np.where(ozone.index % 66 == 0, "rare", "usual")
    fit = pn.nnet("O3 ~ temp + site", ozone, **LINEAR)
    boot = pn.bootstrap(fit, 2000, seed=1)
    assert 4 < boot.smoothed.sum() < 28  # a share of e^-5
    assert f"{boot.smoothed.sum()} resamples lacked a level" in repr(boot)
    drawn = Resampler(fit.sample, 2000, 1, 3).draw(range(2000))[0]
    assert drawn[:, ozone.site == "rare"].any(axis=1).all()
    assert_allclose(drawn.sum(axis=1), 330)
    with pytest.warns(pn.PynnetWarning, match="Fewer than 5 cases have 'site = rare'"):
        pn.bootstrap(fit.update(data=ozone[:100]), 10)


def test_failed_refits_are_counted_and_left_out(fit, monkeypatch):
    refit = Minimum.refit

    def failing(self, weights, seed):
        found = refit(self, weights, seed)
        found.wts[::10] = np.nan
        return found

    monkeypatch.setattr(Minimum, "refit", failing)
    with pytest.warns(pn.PynnetWarning, match="10 of the 100 refits failed"):
        boot = pn.bootstrap(fit, 100, seed=1)
    assert boot.failed == 10 and "10 refits failed" in repr(boot)
    assert np.isfinite(boot.predict()).all(axis=None) and np.isfinite(boot.r_squared()).all()


@pytest.mark.parametrize("kind", ["at_means", "partial", "ale"])
def test_bands_hold_the_fits_own_curve(fit, kind):
    boot = pn.bootstrap(fit, 100, seed=1)
    wide, narrow = (pn.effects(boot, kind=kind, level=level).table for level in (0.95, 0.5))
    assert_allclose(wide.fit, pn.effects(fit, kind=kind).table.fit)
    assert ((wide.lower < narrow.lower) & (narrow.upper < wide.upper)).all()


def test_other_networks_are_bootstrapped_too(ozone):
    for fit in (
        pn.avnnet("O3 ~ temp + ibh", ozone, repeats=2, **SMOOTH),
        pn.mlp("O3 ~ temp + ibh", ozone, hidden=(8,), epochs=100, seed=1),
    ):
        boot = pn.bootstrap(fit, 20, seed=1)
        table = boot.predict(interval="prediction")
        assert 0.92 < ozone.O3.between(table.lower, table.upper).mean() < 0.99
        assert pn.slopes(boot).table.lower[0] > 0
        with pytest.raises(pn.PynnetError, match="cannot be matched"):
            boot.confint()


def test_bands_for_many_rows_take_little_memory(fit):
    boot = pn.bootstrap(fit, 500, seed=1)
    new = pd.DataFrame({"temp": np.linspace(30, 90, 40_000), "ibh": 1000.0})
    tracemalloc.start()
    table = boot.predict(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # all the refits' predictions would take 160e6
    assert_allclose(table[-3:], boot.predict(new[-3:]))


@pytest.mark.parametrize("decay", [0.01, 0])
@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
def test_bands_cover_a_known_curve(decay):
    grid, covered = np.linspace(-1.8, 1.8, 10), []
    for seed in range(40):
        random = np.random.default_rng(seed)
        x, z = random.uniform(-2, 2, (2, 150))
        data = {"x": x, "z": z, "y": np.sin(1.5 * x) + z + random.normal(0, 0.5, 150)}
        boot = pn.bootstrap(pn.nnet("y ~ x + z", data, 4, decay=decay, seed=seed), 60, seed)
        band = pn.effects(boot, "x", at={"z": 0}, grid=grid).table
        covered.append((band.lower < np.sin(1.5 * grid)) & (np.sin(1.5 * grid) < band.upper))
    assert np.mean(covered) > 0.91
