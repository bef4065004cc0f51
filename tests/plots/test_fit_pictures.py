from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib import pyplot
from numpy.testing import assert_allclose

import pynnet as pn

SMOOTH = {"size": 2, "decay": 0.05, "standardize": True, "seed": 1}


@pytest.fixture
def fit(ozone):
    return pn.nnet("O3 ~ temp + ibh", ozone, **SMOOTH)


def test_effects_are_drawn_from_their_table_and_change_no_settings(fit):
    before, result = dict(matplotlib.rcParams), pn.effects(pn.bootstrap(fit, 20, seed=1))
    given = pyplot.subplots(1, 2)[1]
    assert list(result.plot(given)) == list(given)
    for ax, (name, table) in zip(given, result.table.groupby("variable", sort=False), strict=True):
        assert (ax.get_xlabel(), ax.get_ylabel()) == (name, "O3")
        assert_allclose(ax.lines[0].get_xydata(), table[["value", "fit"]])
    assert dict(matplotlib.rcParams) == before
    with pytest.raises(pn.PynnetError, match="2 panels"):
        result.plot(given[0])


def test_precision_weights_scale_the_residuals_as_in_weighted_least_squares(ozone):
    fit = pn.linear("O3 ~ temp", ozone, weights="ibh", weights_type="precision")
    pearson = np.sort(smf.wls("O3 ~ temp", ozone, weights=ozone.ibh).fit().wresid)
    drawn = pn.plot_residuals(fit)[0].collections[0].get_offsets()[:, 1]
    assert_allclose(drawn, pearson / np.sqrt(np.mean(pearson**2)), atol=1e-8)


def test_surfaces_suit_their_variables(fit, penguins):
    assert pn.effects(fit, ("temp", "ibh")).plot().get_ylabel() == "ibh"
    assert len(pn.effects(fit, ("temp", "ibh"), grid={"ibh": [500, 4000]}).plot().lines) == 2
    classifier = pn.nnet("species ~ bill_length_mm + body_mass_g + sex", penguins, **SMOOTH)
    ax = pn.effects(classifier, ("bill_length_mm", "body_mass_g")).plot()
    assert [text.get_text() for text in ax.figure.legends[0].texts] == classifier.lev
    axes = pn.effects(classifier, ("sex", "body_mass_g")).plot()
    assert [(ax.get_xlabel(), len(ax.lines)) for ax in axes] == [("body_mass_g", 2)] * 3


def test_thirty_long_names_do_not_overlap_or_turn_into_mathematics():
    random = np.random.default_rng(1)
    names = [f"household income in $ for year {k}, before tax_$ and transfers" for k in range(30)]
    x = pd.DataFrame(random.normal(size=(200, 30)), columns=names)
    fit = pn.nnet(x, x.sum(axis=1).rename("total"), **SMOOTH)
    network, bars = pn.plot_network(fit), pn.importance(fit, "olden").plot()
    for ax, texts in ((network, network.texts), (bars, bars.get_yticklabels())):
        ax.figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in texts]
        assert len(boxes) >= 30
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert all(box.x0 >= 0 and box.x1 <= ax.figure.bbox.x1 for box in boxes)


def test_the_diagram_has_an_edge_for_each_weight_but_the_biases(fit):
    ax = pn.plot_network(fit.update(skip=True))
    edges = [c for c in ax.collections if isinstance(c, matplotlib.collections.LineCollection)]
    assert [len(c.get_segments()) for c in edges] == [4, 2, 2]
    assert {"temp", "ibh", "O3", "h1", "h2"} == {text.get_text() for text in ax.texts}


def test_the_histogram_counts_every_start(fit):
    for starts in (1, 25):
        ax = pn.plot_restarts(fit.update(restarts=starts))
        assert sum(bar.get_height() for bar in ax.patches) == starts


def test_residual_panels(fit, iris):
    points = pn.plot_residuals(fit)[0].collections[0].get_offsets()
    assert_allclose(points[:, 1], np.sort(fit.residuals))
    axes = pn.plot_residuals(pn.nnet("Species ~ .", iris, **SMOOTH))
    assert axes[2].get_xlabel() == "Fitted probability of virginica"
