"""The plain call."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

import pynnet as pn
from pynnet.models.nnet import search


def simulated(truth, n, seed, noise=0.3):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.uniform(-2, 2, (n, 4)), columns=list("abcd"))
    return data.assign(y=truth(data.a, data.b) + random.normal(0, noise, n))


def test_it_beats_the_linear_model_and_says_what_it_chose(ozone):
    fit = pn.nnet("O3 ~ .", ozone, seed=1)
    table = pn.compare(fit, folds=5, seed=1).table.cv_rmse
    assert table[fit.name] < 0.9 * table["linear"]
    text = str(fit.summary())
    assert "b->h1" in text and f"Chose decay={fit.decay:g} by cross-validation" in text
    assert "Cross-validated R" in text and "step" not in text


@pytest.mark.parametrize(
    "truth", [lambda a, b: a * b, lambda a, b: a**2, lambda a, b: np.sin(3 * a), lambda a, b: a]
)
def test_it_finds_what_has_no_linear_trend(truth):
    data = simulated(truth, 2400, seed=1)
    assert pn.score(pn.nnet("y ~ .", data[:400], seed=1), data[400:]).rmse < 0.3 * 1.25


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_fitted_as_noise_without_a_warning(seed):
    data = simulated(lambda a, b: 0, 2150, seed)
    assert pn.score(pn.nnet("y ~ .", data[:150], seed=seed), data[150:]).r_squared > -0.1


@pytest.mark.parametrize("seed", range(3))
def test_units_do_not_matter(seed):
    data = simulated(lambda a, b: np.sin(a) + b, 200, seed).assign(d=lambda t: 1.0 * (t.d > 0))
    random = np.random.default_rng(seed)
    scale = 10.0 ** random.integers(-8, 9, 5)
    other = (data + random.normal(0, 50, 5)) * scale
    fit, moved = (pn.nnet("y ~ .", d, 3, seed=1) for d in (data, other))
    assert moved.decay == pytest.approx(fit.decay, rel=0.1)
    assert_allclose(moved.residuals / scale[-1], fit.residuals, atol=0.02)
    assert_allclose(fit.update(standardize=True).residuals, fit.residuals, atol=0.02)


def test_the_criterion_is_rs_with_a_decay_for_each_weight(ozone):
    fit = pn.nnet("O3 ~ temp + ibh", ozone, 2, seed=1)
    assert fit.value == pytest.approx(fit.rss + fit.decays @ fit.wts**2)
    variances = ozone[["O3", "temp", "ibh"]].var(ddof=0).to_numpy()
    hidden = [0, *variances[0] * variances[1:]]
    assert_allclose(fit.decays, fit.decay * np.array([*hidden, *hidden, 0, 0.1, 0.1]))
    again = pn.nnet("O3 ~ temp + ibh", ozone, 2, Wts=fit.wts, decay=fit.decays, maxit=0)
    assert again.value == pytest.approx(fit.value)


@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
@pytest.mark.parametrize(
    "options", [{"method": "r"}, {"size": 0, "skip": True}, {"Wts": np.ones(4)}, {"decay": 0}]
)
def test_when_there_is_no_decay(ozone, options):
    fit = pn.nnet("O3 ~ temp", ozone, **{"size": 1, "seed": 1} | options)
    assert fit.decay == 0 and fit.value == pytest.approx(fit.rss)


def test_the_seed_repeats_it_on_any_number_of_cores(ozone):
    fit = pn.nnet("O3 ~ temp + ibh", ozone, 3, n_jobs=2)
    assert_array_equal(pn.nnet("O3 ~ temp + ibh", ozone, 3, seed=fit.seed, n_jobs=1).wts, fit.wts)
    assert_array_equal(fit.update().wts, fit.wts)


def test_each_fold_chooses_again(ozone, monkeypatch):
    fit, seen, choose = pn.nnet("O3 ~ temp", ozone, 2, seed=1), [], search.choose_decay
    monkeypatch.setattr(search, "choose_decay", lambda s, *a: seen.append(len(s)) or choose(s, *a))
    pn.cross_validate(fit, folds=3, seed=1)
    assert seen == [220] * 3


def test_copies_in_a_group_do_not_vouch_for_each_other():
    data = simulated(lambda a, b: 0, 2060, seed=1)
    copied = data[:60].loc[np.repeat(range(60), 8)].rename_axis("id").reset_index()
    fit = pn.nnet("y ~ a + b + c + d", copied, groups="id", seed=1)
    assert pn.score(fit, data[60:]).r_squared > -0.15


@pytest.mark.parametrize("weights_type", ["sampling", "precision"])
def test_the_scale_of_weights_does_not_matter(ozone, weights_type):
    one, other = (
        pn.nnet(
            "O3 ~ temp", ozone, 2, weights=k * (1 + ozone.wind), weights_type=weights_type, seed=1
        )
        for k in (1, 1000)
    )
    assert one.decay == other.decay
    assert_allclose(one.predict(), other.predict(), rtol=1e-3)


def test_many_classes_get_enough_units_and_several_responses_count_alike(ozone):
    assert pn.nnet("vowel ~ x1 + x2", pn.datasets.load("vowel")[::5], maxit=0).n[1] == 11
    fit = pn.nnet("cbind(O3, ibh) ~ temp + ibt", ozone, seed=1)
    assert (fit.residuals.var() / ozone[["O3", "ibh"]].var()).max() < 0.4


def test_an_average_chooses_once_and_a_vector_prints_as_its_range(ozone):
    fit = pn.avnnet("O3 ~ temp + ibh", ozone, 2, seed=1)
    assert fit.decay == pn.nnet("O3 ~ temp + ibh", ozone, 2, seed=1).decay
    assert "Chose decay" in str(fit.summary())
    assert "decay=0.1 to 0.9" in str(fit.update(decay=np.arange(1, 10) / 10, standardize=True))


def test_the_summary_shows_an_overfit_and_names_a_step(ozone):
    data = simulated(lambda a, b: 0.1 * a, 80, seed=1)
    text = str(pn.nnet("y ~ .", data, 5, decay=1e-3, standardize=True, seed=1).summary())
    assert "Cross-validated R-squared -" in text and "worse than the null model" in text
    # The lowest minima have a step. Ten starts find one only half the time.
    fit = pn.nnet("O3 ~ temp + ibh", ozone, 2, decay=0.001, restarts=100, seed=1)
    assert "(mostly in ibh) has become a step" in str(fit.summary())
    assert "step" not in str(fit.update(decay=None, restarts=None).summary())


def test_a_continuous_response_gets_linear_outputs_in_any_range(ozone):
    options = {"size": 2, "decay": 0.01, "standardize": True, "seed": 1}
    ppm = pn.nnet("I(O3 / 1000) ~ temp + ibh", ozone, **options)
    assert ppm.r_squared == pytest.approx(pn.nnet("O3 ~ temp + ibh", ozone, **options).r_squared)
    shifted = pn.nnet("I(O3 / 50) ~ temp + offset(ibt / 1000)", ozone, **options)
    moved = shifted.predict(ozone.assign(ibt=ozone.ibt + 100))
    assert_allclose(moved - shifted.predict(), 0.1)
    for logistic in ({"linout": False}, {"method": "r", "maxit": 2000}):
        assert "outputs are logistic" in str(
            pn.nnet("I(O3 / 50) ~ temp", ozone, **options | logistic).summary()
        )


@pytest.mark.parametrize("options", [{}, {"decay": 0.1, "standardize": True}])
def test_zeros_and_ones_are_judged_as_two_classes(options):
    births = pn.datasets.load("birthwt")
    fit = pn.nnet("low ~ lwt + smoke", births, 2, seed=1, **options)
    p = fit.predict()
    assert fit.predict(type="class").tolist() == (p > 0.5).astype(int).tolist()
    assert fit.loglik() == pytest.approx(np.log(np.where(births.low, p, 1 - p)).sum())
    assert fit.aic == pytest.approx(2 * fit.edf - 2 * fit.loglik())
    assert pn.score(fit, births).log_loss == pytest.approx(-fit.loglik() / 189)
    glm = smf.logit("low ~ lwt + smoke", births).fit(disp=0)
    table = pn.compare(fit, glm=glm, folds=3, seed=1).table
    assert table.aic["linear"] == pytest.approx(glm.aic)
    assert table.cv_log_loss["linear"] == pytest.approx(table.cv_log_loss["glm"])
    if options:  # a given decay keeps R's least squares
        assert fit.value == pytest.approx(fit.rss + 0.1 * fit.wts @ fit.wts)
