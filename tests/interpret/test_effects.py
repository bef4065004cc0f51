import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "inference.json").read_bytes())
LINEAR = {"size": 0, "skip": True, "reltol": 1e-15, "abstol": 0, "seed": 1}
SMOOTH = {"size": 2, "decay": 0.05, "standardize": True, "seed": 1}


@pytest.fixture
def exact():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"x": random.uniform(1, 9, 200), "g": random.choice([*"abbc"], 200)})
    data["z"], data["on"] = data.x + random.normal(size=200), random.integers(2, size=200)
    data["y"] = 2 * np.log(data.x) + data.z * (1 + (data.g == "c")) + 3 * data.on
    return data, pn.nnet("y ~ log(x) + z * g + on", data, **LINEAR)


def test_curves_and_slopes_agree_with_rs_predictions(ozone):
    fit = pn.nnet("O3 ~ poly(temp, 2) + log(ibh)", ozone, 2, Wts=R["wts"], maxit=0)
    for kind in ("at_means", "partial"):
        table = pn.effects(fit, "ibh", kind, grid={"ibh": R["heights"]}).table
        assert_allclose(table.fit, R[kind], rtol=1e-8)
    assert_allclose(pn.slopes(fit, "ibh").table.estimate, R["slope"], rtol=1e-5)


def test_other_variables_are_held_at_means_modes_or_as_told(exact):
    data, fit = exact
    result = pn.effects(fit, "x")
    assert result.at == pytest.approx({"z": data.z.mean(), "g": "b", "on": data.on.mean()})
    table = result.table
    assert (table.value.min(), table.value.max()) == (data.x.min(), data.x.max())
    assert_allclose(table.fit, 2 * np.log(table.value) + data.z.mean() + 3 * data.on.mean())
    table = pn.effects(fit, "g", at={"x": 1, "z": 2, "on": 0}).table
    assert table.value.tolist() == ["a", "b", "c"]
    assert_allclose(table.fit, [2, 2, 4], atol=1e-6)


def test_ale_recovers_an_additive_part_despite_correlation(exact):
    data, fit = exact
    table = pn.effects(fit, "x", "ale").table
    assert_allclose(np.diff(table.fit), np.diff(2 * np.log(table.value)), atol=1e-6)
    assert np.interp(data.x, table.value, table.fit).mean() == pytest.approx(
        data.y.mean(), abs=0.02
    )
    steps = np.diff(pn.effects(fit, "g", "ale").table.fit)
    assert_allclose(steps, [0, data.z[data.g != "a"].mean()], atol=1e-6)


def test_slopes_are_derivatives_and_contrasts(exact):
    data, fit = exact
    table = pn.slopes(fit).table.set_index(["variable", "contrast"]).estimate
    expected = {
        ("x", "slope"): (2 / data.x).mean(),
        ("z", "slope"): 1 + (data.g == "c").mean(),
        ("g", "b - a"): 0,
        ("g", "c - a"): data.z.mean(),
        ("on", "1 - 0"): 3,
    }
    assert table.to_dict() == pytest.approx(expected, abs=1e-5)


def test_slopes_at_steps_and_at_the_edge_of_a_domain():
    data = pd.DataFrame({"x": np.arange(21.0)})
    stepped = pn.nnet("y ~ I(x > 10)", data.assign(y=5.0 * (data.x > 10)), **LINEAR)
    half = data.x.std(ddof=0) / 2
    crossing = ((data.x + half > 10) & (data.x - half <= 10)).mean()
    assert_allclose(pn.slopes(stepped).table.estimate, 5 * crossing / (2 * half), rtol=1e-6)
    edged = pn.nnet("y ~ I(sqrt(x)^2)", data.assign(y=3 * data.x), **LINEAR)
    assert_allclose(pn.slopes(edged).table.estimate, 3, rtol=1e-6)


def test_a_surface_is_the_prediction_on_a_grid(penguins):
    fit = pn.nnet("species ~ bill_length_mm + body_mass_g + factor(year)", penguins, **SMOOTH)
    table = pn.effects(fit, ("bill_length_mm", "year"), at={"body_mass_g": 4000}, grid=4).table
    assert len(table) == 4 * 3 * 3
    gentoo = table[table.output == "Gentoo"]
    new = {"bill_length_mm": gentoo.value, "year": gentoo.value2.astype(int)}
    assert_allclose(gentoo.fit, fit.predict(pd.DataFrame(new).assign(body_mass_g=4000)).Gentoo)


def test_two_classes_show_the_second_for_every_kind_of_fit(penguins):
    for fit in (
        pn.nnet("sex ~ body_mass_g", penguins, **SMOOTH),
        pn.multinom("sex ~ body_mass_g", penguins),
    ):
        table = pn.effects(fit, interval=True).table
        assert table.columns.tolist() == ["variable", "value", "fit", "lower", "upper"]
        assert_allclose(table.fit, fit.predict({"body_mass_g": table.value}, "probs")["male"])


def test_rows_without_weight_do_not_count(ozone):
    fit = pn.nnet("O3 ~ temp + ibh", ozone, weights=1 * (ozone.temp < 70), **SMOOTH)
    result = pn.effects(fit, "temp")
    assert result.table.value.max() == 69
    assert result.at["ibh"] == pytest.approx(ozone.ibh[ozone.temp < 70].mean())


def test_a_text_is_averaged_over_and_can_be_shuffled():
    random = np.random.default_rng(1)
    data = pd.DataFrame(
        {"x": random.normal(size=200), "text": random.choice(["so good", "bad"], 200)}
    )
    data["y"] = data.x + 5 * (data.text == "bad")
    fit = pn.mlp(
        "y ~ x + words(text)", data, hidden=(4,), activation="tanh", optimizer="bfgs", seed=1
    )
    table = pn.effects(fit).table
    assert_allclose(table.fit, table.value + 5 * (data.text == "bad").mean(), atol=0.05)
    assert pn.importance(fit).table.variable.tolist() == ["text", "x"]
    with pytest.raises(pn.PynnetError, match="text or a matrix"):
        pn.effects(fit, "text")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "log(x)"}, r"x, not log\(x\)"),
        ({"variables": []}, "empty"),
        ({"kind": "partal"}, "Did you mean 'partial'"),
        ({"at": {"g": "d"}}, "new level 'd'"),
        ({"at": {"z": [1, 2]}}, "surface"),
        ({"at": {"z": np.nan}}, "finite"),
        ({"at": {"Z": 1}}, "Did you mean 'z'"),
        ({"grid": {"x": 1}}, "at least 2"),
        ({"grid": 10**12}, "GiB"),
        ({"variables": ("x", "z"), "kind": "ale"}, "one variable"),
    ],
)
def test_bad_arguments_are_named(exact, options, message):
    with pytest.raises(pn.PynnetError, match=message):
        pn.effects(exact[1], **options)


def test_permutation_importance_is_twice_a_linear_terms_variance(exact):
    data, fit = exact
    expected = {"x": 8 * np.log(data.x).var(ddof=0), "on": 18 * data.on.var(ddof=0)}
    for newdata in (None, data):
        table = pn.importance(fit, newdata=newdata, repeats=40).table.set_index("variable")
        assert table.importance[["x", "on"]].to_dict() == pytest.approx(expected, rel=0.04)


def test_olden_and_garson_by_hand():
    data = pd.DataFrame({"a": [-1.0, 1, -1, 1], "b": [-2.0, -2, 2, 2], "y": [1.0, 2, 3, 5]})
    wts = [0, 1, 1.5, 0, -2, 1, 0, 3, -1]  # per standard deviation, h1 reads 1 and 3, h2 -2 and 2
    fit = pn.nnet("y ~ a + b", data, 2, Wts=wts, maxit=0)
    skip = pn.nnet("y ~ a + b", data, 2, Wts=[*wts, 10, -1], maxit=0, skip=True)

    def values(fit, method):
        return pn.importance(fit, method).table.set_index("variable").importance.to_dict()

    assert values(fit, "olden") == pytest.approx({"a": 5, "b": 7})
    assert values(skip, "olden") == pytest.approx({"a": 15, "b": 5})
    assert values(fit, "garson") == pytest.approx({"a": 1.25 / 4, "b": 2.75 / 4})
    with pytest.raises(pn.PynnetError, match="skip connections"):
        pn.importance(skip, "garson")


def test_slopes_refuse_values_that_they_would_not_use(ozone):
    with pytest.raises(pn.PynnetError, match="two values to compare"):
        pn.slopes(pn.linear("O3 ~ temp", ozone), {"temp": 28})


def test_a_subgroups_slope_is_not_shrunk_towards_the_others():
    random, gaps, covered = np.random.default_rng(0), [], 0
    for seed in range(20):
        data = pd.DataFrame(random.normal(size=(400, 2)), columns=[*"xz"])
        data["g"] = random.choice([*"ab"], 400, p=[0.85, 0.15])
        data["y"] = 0.3 * data.x * (1 + (data.g == "b")) + 0.5 * data.z + random.normal(size=400)
        row = pn.slopes(pn.nnet("y ~ .", data, seed=seed), "x", by="g").table.iloc[1]
        gaps.append(row.estimate - pn.linear("y ~ x + z", data[data.g == "b"]).coef()["x"])
        covered += row.lower < 0.6 < row.upper
    assert abs(np.mean(gaps)) < 0.04 and covered >= 17  # the others' slope is 0.3 less


def test_a_p_value_agrees_with_lopsided_limits():
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.normal(size=(40, 12))).add_prefix("x")
    data["y"] = random.lognormal(0.2 * data.sum(axis=1))
    table = pn.slopes(pn.bootstrap(pn.linear("y ~ .", data), 200, seed=1)).table
    nearer = table.lower.where(table.estimate > 0, table.upper)
    reach = stats.t.ppf(0.975, 39)
    assert_allclose(table.statistic, reach * table.estimate / (table.estimate - nearer).abs())
    assert ((table.p_value < 0.05) == (table.lower * table.upper > 0)).all()


@pytest.mark.filterwarnings("ignore:The fit is no better")
def test_the_bands_of_a_fit_that_decay_has_emptied_still_hold_the_linear_fit():
    data, emptied = pd.DataFrame({"x": np.linspace(-1, 1, 60)}), 0
    for seed in range(30):
        data["y"] = 0.25 * data.x + np.random.default_rng(seed).normal(size=60)
        if (fit := pn.nnet("y ~ x", data, seed=seed)).edf < 1.1:
            band, emptied = pn.effects(fit, interval=True).table, emptied + 1
            line = np.polyval(np.polyfit(data.x, data.y, 1), band.value)
            assert ((band.lower < line) & (line < band.upper)).all()
    assert emptied > 5
