"""The analyses on weights, repeated row labels and step-like formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn


@pytest.fixture
def data():
    random = np.random.default_rng(4)
    table = pd.DataFrame({"a": random.normal(size=60), "b": random.uniform(1, 5, 60)})
    table["k"], table["w"] = np.arange(60) % 3 + 1, random.integers(4, size=60)
    table["y"] = 2 * table.a + table.b + 3 * (table.k == 2) + random.normal(size=60)
    return table.assign(site=np.arange(60) // 15)


def linear(formula, data, **options):
    return pn.nnet(formula, data, 0, skip=True, linout=True, seed=1, **options)


@pytest.mark.parametrize(
    "term", ["I(k == 2)", "as.numeric(k != 2)", "ifelse(k %in% c(1, 3), 1, 0)", "I(k %% 2)"]
)
def test_a_compared_number_with_few_values_is_contrasted_level_by_level(data, term):
    fit, means = linear(f"y ~ {term}", data), data.y.groupby(data.k == 2).mean().to_numpy()
    assert_allclose(pn.slopes(fit).table.estimate, [means[1] - means[0], 0], atol=1e-5)
    for kind in ("at_means", "partial", "ale"):
        assert_allclose(pn.effects(fit, kind=kind).table.fit, means[[0, 1, 0]], atol=1e-5)


def test_as_integer_has_the_slope_of_floor(data):
    one, other = (pn.slopes(linear(f"y ~ {f}(b)", data)).table for f in ("as.integer", "floor"))
    assert one.estimate[0] == pytest.approx(other.estimate[0])


def test_importance_reads_new_rows_as_score_does(data):
    weighted = linear("y ~ a + b", data, weights="w")
    x, y = data[["a", "b"]].to_numpy(), data.y.to_numpy()
    for fit, rows in ((weighted, data), (linear(x, y), (x, y))):
        assert_allclose(
            pn.importance(fit, newdata=rows).table.importance, pn.importance(fit).table.importance
        )


def test_importance_averages_over_responses(data):
    one, two = (linear(f"{y} ~ a", data.assign(z=data.y)) for y in ("y", "cbind(y, z)"))
    assert_allclose(*(pn.importance(fit).table.importance for fit in (one, two)), rtol=1e-4)


def test_a_response_in_another_order_is_refused(data):
    fit, y = linear("y ~ a", data), data.y.sort_values()
    with pytest.raises(pn.PynnetError, match="different indexes"):
        pn.score(fit, data[["a"]], y)
    with pytest.raises(pn.PynnetError, match="different indexes"):
        pn.compare(fit, newdata=(data[["a"]], y), folds=None)


def test_fold_labels_follow_their_rows(data):
    data.loc[[3, 20], "a"] = np.nan
    stacked = data.set_axis(np.arange(60) % 15)
    clean = data.dropna()
    expected = pn.cross_validate(linear("y ~ a", clean), clean.site.to_numpy())["rmse"]
    assert pn.cross_validate(linear("y ~ a", stacked), "site")["rmse"] == pytest.approx(expected)
    order = np.random.default_rng(1).permutation(len(clean))
    shuffled = linear("y ~ a", clean.to_dict("list"), subset=order)
    assert pn.cross_validate(shuffled, "site")["rmse"] == pytest.approx(expected, rel=1e-5)


def test_tuning_folds_follow_rows_whose_labels_repeat(data):
    tables = [
        pn.cross_validate(
            pn.tune("y ~ a", rows, 1, [0.1, 9], folds="site", seed=1), 3, seed=1
        ).table
        for rows in (data.set_axis(np.arange(60) % 15), data.reset_index(drop=True))
    ]
    assert tables[0].equals(tables[1])


def test_terms_chosen_on_all_rows_are_not_cross_validated(data):
    chosen = pn.step(pn.multinom("I(y > 4) ~ 1", data), "~ a + b")
    for family in (pn.cross_validate, pn.compare):
        with pytest.raises(pn.PynnetError, match="would flatter"):
            family(chosen)
    assert pn.cross_validate(chosen.update(), seed=1)["log_loss"] < np.log(2)
    assert "multinom" in pn.compare(chosen, newdata=data, folds=None).table.index


def test_a_report_describes_frequency_weights_as_repeated_rows(data, tmp_path):
    data.loc[data.w == 0, "a"] = 12345
    fit, repeated = (
        linear("y ~ a", data, weights="w", weights_type="frequency"),
        data.a.repeat(data.w),
    )
    page = pn.report(fit, tmp_path / "fit.html", resamples=0, comparison=False).read_text("utf-8")
    for figure in (repeated.std(), repeated.max()):
        assert f"<td>{figure:.4g}</td>" in page


def test_a_long_legend_leaves_the_picture_its_width(data):
    classes = [f"quite a long class {k}" for k in np.arange(60) % 30]
    fit = pn.multinom("c ~ a", data.assign(c=classes), decay=1)
    ax = pn.effects(fit).plot()
    ax.figure.draw_without_rendering()
    assert ax.get_window_extent().width / ax.figure.dpi > 4


def test_a_network_without_inputs_has_no_weights_to_draw(data):
    with pytest.raises(pn.PynnetError, match="no inputs"):
        pn.plot_weights(pn.multinom("factor(k) ~ 1", data))


@pytest.mark.filterwarnings("ignore:The fit is no better")  # on the spoilt validation rows
@pytest.mark.parametrize("validation", [None, 0.25])
def test_an_mlp_of_counts_is_bootstrapped_without_its_validation_rows(data, validation):
    data = data.assign(u=data.k, v=data.w + 1)
    options = {"output": "softmax", "optimizer": "bfgs", "epochs": 50, "validation": validation}
    fit = pn.mlp("cbind(u, v) ~ a", data, hidden=(2,), seed=1, **options)
    data.loc[fit.held_out, "u"] = 100
    boot = pn.bootstrap(fit.update(data=data), 10, seed=1, n_jobs=1)
    trained = data[~fit.held_out]
    share = trained.u.sum() / (trained.u + trained.v).sum()
    assert boot._uncertainty.stack(fit.sample.inputs)[1:, :, 0].mean() == pytest.approx(
        share, abs=0.06
    )


def test_new_rows_are_weighted_as_the_fit_was_or_not_at_all(ozone):
    def fit_with(weights):
        return pn.nnet("O3 ~ temp", ozone, 0, skip=True, weights=weights)

    squares = fit_with("1 / vh").residuals ** 2
    weighted = np.sqrt(np.average(squares, weights=1 / ozone.vh))
    assert pn.score(fit_with("1 / vh"), ozone).rmse == pytest.approx(weighted)
    # This Series is still called vh, but the new rows' vh is not their weight.
    assert pn.score(fit_with(1 / ozone.vh), ozone).rmse == pytest.approx(np.sqrt(squares.mean()))
