"""Slopes, contrasts and means by group, against R's emmeans."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn
from pynnet.inference.covariance import t_quantile

R = json.loads((Path(__file__).parents[1] / "reference" / "contrasts.json").read_text())
FORMULA = (
    "body_mass_g ~ species * sex + poly(flipper_length_mm, 2, raw = TRUE) + sex:flipper_length_mm"
)
PENGUINS, CELL = pn.datasets.load("penguins").dropna(), {"Type": "Tower", "Cont": "High"}
FLIPPERS = {"flipper_length_mm": (190, 210)}


@pytest.fixture(scope="module")
def linear():
    return pn.linear(FORMULA, PENGUINS)


@pytest.fixture(scope="module")
def logit():
    return pn.multinom("Sat ~ Infl + Type + Cont", pn.datasets.load("housing"), weights="Freq")


@pytest.mark.parametrize(
    ("name", "variables", "options"),
    [
        ("reference", "species", {}),
        ("sequential", "species", {"contrast": "sequential", "adjust": "holm"}),
        ("tukey", "species", {"contrast": "pairwise", "adjust": "tukey"}),
        ("bonferroni", "species", {"contrast": "pairwise", "adjust": "bonferroni"}),
        ("two_values", FLIPPERS, {}),
        ("trends", "flipper_length_mm", {"at": FLIPPERS}),
    ],
)
def test_a_linear_models_contrasts(linear, name, variables, options):
    found = pn.slopes(linear, variables, by="sex", **options).table
    assert found.sex.tolist() == sorted(["female", "male"] * (len(found) // 2))
    for column in ("estimate", "std_error"):
        assert_allclose(found[column], R[name][column], rtol=1e-5)
    assert_allclose(found.p_value, R[name]["p_value"], rtol=1e-3, atol=1e-9)


def test_means_by_group(linear):
    found = pn.effects(linear, "species", by="sex", interval=True).table.sort_values(
        ["sex", "value"]
    )
    assert list(found) == ["variable", "value", "sex", "fit", "lower", "upper"]
    assert_allclose(found.fit, R["means"]["estimate"])
    reach = t_quantile(0.95, len(PENGUINS) - linear.edf) * np.array(R["means"]["std_error"])
    assert_allclose(found.upper - found.fit, reach, rtol=1e-6)


def test_a_multinomial_models_probabilities_and_their_gaps(logit):
    chances = pn.effects(logit, "Infl", by="Cont", at={"Type": "Tower"}).table.query(
        "Cont == 'High'"
    )
    assert_allclose(chances.fit.values.reshape(3, 3).T.ravel(), R["chances"]["estimate"], rtol=1e-5)
    found = pn.slopes(logit, "Infl", at=CELL, contrast="pairwise").table
    assert found.contrast.unique().tolist() == ["Medium - Low", "High - Low", "High - Medium"]
    for column in ("estimate", "std_error", "p_value"):
        by_class = found[column].to_numpy().reshape(3, 3).T.ravel()
        assert_allclose(
            by_class, R["chance_gaps"][column], rtol=2e-3 if column == "p_value" else 1e-4
        )


def test_linear_hypotheses(logit):
    one = logit.hypothesis("High:InflHigh = Medium:InflHigh")
    assert one["statistic"] == pytest.approx(R["one"], rel=1e-5)
    assert one["statistic"] == pytest.approx((one["estimate"] / one["std_error"]) ** 2)
    two = logit.hypothesis(
        ["2 * High:InflHigh - Medium:InflHigh*2", "High:ContHigh = Medium:ContHigh"]
    )
    assert [two["statistic"], two["df"]] == pytest.approx([R["two"], 2], rel=1e-5)
    chain = logit.hypothesis("High:ContHigh = Medium:ContHigh = 0")
    assert chain.tolist() == pytest.approx(logit.wald_tests().loc["Cont"].tolist())
    shifted = logit.hypothesis(
        f"High:(Intercept) + 1 = {logit.params['High:(Intercept)'] + 1:.12f}"
    )
    assert shifted["p_value"] == pytest.approx(1)
    for text, words in {
        "High:InflHihg = 0": "Did you mean 'High:InflHigh'",
        "High:InflHigh * High:ContHigh = 1": "linear",
        "High:InflHigh = 0, 2 * High:InflHigh = 0": "follow from",
    }.items():
        with pytest.raises(pn.PynnetError, match=words):
            logit.hypothesis(text)


def test_subgroups_average_to_the_whole_and_need_not_be_in_the_formula():
    fit = pn.nnet("body_mass_g ~ flipper_length_mm + sex", PENGUINS, seed=1)
    for source in (fit, pn.bootstrap(fit, 30, seed=1)):
        parts = pn.slopes(source, "flipper_length_mm", by="island", debias=False)
        sizes = PENGUINS.island.value_counts()[parts.table.island]
        whole = pn.slopes(source, "flipper_length_mm", debias=False).table.estimate[0]
        assert np.average(parts.table.estimate, weights=sizes) == pytest.approx(whole)
        assert "island = Dream" in parts.plot().get_yticklabels()[1].get_text().replace("\n", " ")
    with pytest.raises(pn.PynnetError, match="two values"):
        pn.slopes(fit, {"flipper_length_mm": 200})


def test_every_level_has_its_label_and_an_outlier_does_not_stretch_a_panel():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.normal(size=280), "y": random.normal(size=280)})
    data["g"], data.loc[0, "x"] = [f"the county of number {k % 28}" for k in range(280)], 500
    fit = pn.linear("y ~ x + g", data)
    for axes in (pn.effects(fit).plot(), pn.compare(fit, folds=2, seed=1).plot_effects()):
        axes[0].figure.canvas.draw()
        boxes = [label.get_window_extent() for label in axes[1].get_xticklabels()]
        assert len(boxes) == 28 and not any(a.overlaps(b) for a, b in pairwise(boxes))
        assert axes[0].get_xlim()[1] < 5
