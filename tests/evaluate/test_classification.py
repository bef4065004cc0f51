import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.calibration import calibration_curve

import pynnet as pn

VOWEL = pn.datasets.load("vowel")
BIRTHWT = pn.datasets.load("birthwt")
HOUSING = pn.datasets.load("housing")


@pytest.fixture(scope="module")
def vowels():
    train, test = pn.split(VOWEL, 0.4, groups="speaker", seed=1)
    return pn.multinom("vowel ~ x1 + x2 + x3", train, decay=0.01), test


def test_confusion_and_roc_match_scikit_learn(vowels):
    fit, test = vowels
    weights = np.random.default_rng(0).uniform(0.5, 2, len(test))
    y, chosen = pd.Categorical(test.vowel, fit.lev).codes, fit.predict(test, "probs").to_numpy()
    p, chosen, weighted = chosen, chosen.argmax(axis=1), {"sample_weight": weights}
    result = pn.confusion(fit, test, weights=weights)
    assert_allclose(result.table, metrics.confusion_matrix(y, chosen, **weighted))
    assert_allclose(result.accuracy, metrics.accuracy_score(y, chosen, **weighted))
    assert_allclose(result.log_loss, metrics.log_loss(y, p, **weighted))
    squares = np.square(p - np.eye(11)[y]).sum(axis=1)
    assert_allclose(result.brier, np.average(squares, weights=weights))
    expected = metrics.precision_recall_fscore_support(y, chosen, average=None, **weighted)
    assert_allclose(result.classes[["precision", "recall", "f1", "cases"]].T, expected)
    assert result.pairs.cases[0] == (result.table * (1 - np.eye(11))).max(axis=None)
    area = metrics.roc_auc_score(y, p, multi_class="ovr", **weighted)
    assert_allclose(pn.roc(fit, test, weights=weights).auc, area)


def test_two_classes_with_ties_match_scikit_learn():
    fit = pn.multinom("low ~ smoke + factor(race)", BIRTHWT)
    p, curve = fit.predict(type="probs")[1], pn.roc(fit)
    false, true, thresholds = metrics.roc_curve(BIRTHWT.low, p, drop_intermediate=False)
    assert_allclose(curve.table.iloc[:, 1:].T, [thresholds, false, true])
    assert_allclose(curve.auc, metrics.roc_auc_score(BIRTHWT.low, p))
    assert_allclose(pn.confusion(fit).brier, metrics.brier_score_loss(BIRTHWT.low, p))


def test_chance_baselines():
    baselines = pn.confusion(pn.multinom("low ~ age", BIRTHWT)).baselines
    assert_allclose(baselines, [0.5, 130 / 189, (130**2 + 59**2) / 189**2])


def test_calibration_matches_scikit_learn_and_wilson():
    from statsmodels.stats.proportion import proportion_confint

    data = pn.datasets.load("synth.tr")
    fit = pn.multinom("yc ~ xs + ys", data)
    table = pn.calibration(fit, bins=5).table
    expected = calibration_curve(data.yc, fit.fitted[:, 1], n_bins=5, strategy="quantile")
    assert_allclose(table[["observed", "predicted"]].T, expected)
    limits = proportion_confint(table.observed * 50, 50, method="wilson")
    assert_allclose(table[["lower", "upper"]].T, limits, atol=1e-12)


def test_a_saturated_model_is_calibrated():
    fit = pn.multinom("Sat ~ Infl", HOUSING, weights="Freq")
    assert pn.calibration(fit).error < 1e-8
    assert pn.calibration(fit, by="top").error < 1e-8


def test_counts_weights_and_repeated_rows_agree():
    wide = HOUSING.pivot(index=["Infl", "Type", "Cont"], columns="Sat", values="Freq").reset_index()
    counts = pn.multinom("cbind(Low, Medium, High) ~ Infl + Type", wide)
    weighted = pn.multinom("Sat ~ Infl + Type", HOUSING, weights="Freq")
    repeated = HOUSING.loc[HOUSING.index.repeat(HOUSING.Freq)].drop(columns="Freq")
    for family in (pn.confusion, pn.roc, pn.calibration):
        expected = family(weighted, repeated).table.select_dtypes("number")
        for result in (family(counts), family(counts, wide), family(weighted, HOUSING)):
            assert_allclose(result.table.select_dtypes("number"), expected, atol=1e-7)


@pytest.mark.parametrize("response", ["factor(low)", "low", "cbind(a = 1 - low, b = low)"])
def test_networks_are_judged_too(response):
    options = {"size": 1, "decay": 0.1, "standardize": True, "seed": 1}
    fit = pn.nnet(f"{response} ~ lwt + smoke + ht", BIRTHWT, **options)
    second = fit.fitted[:, -1] > (fit.fitted[:, 0] if "cbind" in response else 0.5)
    assert_array_equal(pn.confusion(fit).table, metrics.confusion_matrix(BIRTHWT.low, second))


def test_missing_rows_and_absent_classes(penguins):
    fit = pn.multinom("species ~ bill_length_mm", penguins)
    assert "2 left out" in str(pn.confusion(fit, penguins))
    two = penguins[penguins.species != "Gentoo"]
    assert np.isnan(pn.confusion(fit, two).classes.recall["Gentoo"])
    assert np.isnan(pn.roc(fit, two).areas["Gentoo"])
    with pytest.raises(pn.PynnetError, match="one class"):
        pn.roc(fit, penguins[:3])


def test_a_regression_is_refused(ozone):
    with pytest.raises(pn.PynnetError, match="no classes"):
        pn.confusion(pn.nnet("O3 ~ temp", ozone, size=0, skip=True))


def test_pictures_show_the_tables_and_keep_text_as_text():
    names = {1: "$a^$", 2: "_b", 3: "<c>"}
    fit = pn.multinom("race ~ lwt + smoke", BIRTHWT.assign(race=BIRTHWT.race.map(names)))
    matrix = pn.confusion(fit)
    axes = matrix.plot()
    assert sum(int(text.get_text()) for text in axes.texts) == 189
    axes.figure.canvas.draw()
    assert "<c>" not in matrix._repr_html_()
    for result in (pn.roc(fit), pn.calibration(fit)):
        axes = result.plot()
        assert len(axes.get_legend().get_texts()) == 3
        axes.figure.canvas.draw()


@pytest.mark.parametrize("seed", range(20))
def test_stratified_splits_partition_and_balance(seed):
    random = np.random.default_rng(seed)
    n = int(random.integers(20, 300))
    data = pd.DataFrame({"y": random.geometric(0.4, n)}, random.integers(0, 9, n))
    parts = pn.split(data, 0.3, stratify="y", seed=seed)
    assert sorted([*parts.train_rows, *parts.test_rows]) == list(range(n))
    assert len(parts.test) == round(0.3 * n)
    assert set(parts.train.y) == set(data.y)
    exact = data.y.value_counts() * len(parts.test) / n
    assert (parts.table.test - exact).abs().max() < 1.5
    assert parts.test.equals(pn.split(data, 0.3, stratify="y", seed=parts.seed).test)


def test_no_group_is_on_both_sides():
    parts = pn.split(VOWEL, 1 / 3, stratify="vowel", groups="speaker")
    assert set(parts.train.speaker).isdisjoint(parts.test.speaker)
    assert parts.test.speaker.nunique() == 5
    assert_allclose(parts.table.test_share, 1 / 11)


def test_split_keeps_the_type_of_the_data(ozone):
    import polars

    rows = pn.split(ozone, 30, stratify="ibh", seed=2).test_rows
    for data in (ozone.to_dict("list"), polars.DataFrame(ozone.to_dict("list"))):
        test = pn.split(data, 30, stratify="ibh", seed=2).test
        assert (type(test), list(test["O3"])) == (type(data), list(ozone.O3[rows]))
    parts = pn.split(ozone.to_numpy(), 30, stratify=ozone.ibh.to_numpy(), seed=2)
    assert_array_equal(parts.test, ozone.to_numpy()[rows])
    assert len(parts.table) <= 5


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"test": 1.5}, "between 0 and 1"),
        ({"test": 344}, "none of the 344"),
        ({"stratify": "specie"}, "species"),
        ({"groups": "sex"}, "missing in 11 rows"),
        ({"groups": [1] * 344}, "one group"),
    ],
)
def test_bad_splits_name_their_cause(penguins, options, words):
    with pytest.raises(pn.PynnetError, match=words):
        pn.split(penguins, **options)
