"""Labels outside the formula, counts with one outcome, and arguments of the wrong kind."""

import numpy as np
import pandas as pd
import pytest

import pynnet as pn

FORMULA = "body_mass_g ~ bill_length_mm"
USES = {
    "groups": lambda d: pn.linear(FORMULA, d, groups="island"),
    "groups as values": lambda d: pn.linear(FORMULA, d, groups=d.island.values),
    "by": lambda d: pn.slopes(pn.linear(FORMULA, d), by="island"),
    "folds": lambda d: pn.cross_validate(pn.linear(FORMULA, d), "island"),
    "folds as values": lambda d: pn.cross_validate(pn.linear(FORMULA, d), d.island),
    "groups of folds": lambda d: pn.cross_validate(pn.linear(FORMULA, d), 2, "island"),
    "stratify": lambda d: pn.split(d, stratify="island"),
    "groups of a split": lambda d: pn.split(d, groups="island"),
}


@pytest.fixture
def mistyped(penguins):
    data = penguins.dropna().astype({"island": str})
    data.loc[data.index[:3], "island"] = "Biscoe "
    return data


@pytest.mark.parametrize("use", USES)
def test_a_label_typed_in_two_ways_is_refused_unless_categorical(mistyped, use):
    with pytest.raises(pn.PynnetError, match="'Biscoe' and 'Biscoe ', which look the same"):
        USES[use](mistyped)
    USES[use](mistyped.astype({"island": "category"}))


def test_only_the_labels_of_fitted_rows_are_checked(mistyped):
    fit = pn.linear(FORMULA, mistyped, groups="island", subset=slice(3, None))
    assert fit.sample.cases.n_groups == 3


@pytest.mark.parametrize("response", ["cbind(none, some)", "cbind(some, none)"])
@pytest.mark.parametrize(
    "model", [pn.nnet, pn.avnnet, pn.mlp, pn.bnn, pn.linear, pn.additive, pn.multinom]
)
def test_counts_with_one_outcome_are_refused(model, response):
    data = {"x": np.arange(20), "some": np.arange(1, 21), "none": np.zeros(20)}
    options = {} if model is pn.multinom else {"family": "binomial"}
    with pytest.raises(pn.PynnetError, match="none is 0 in all the rows"):
        model(f"{response} ~ x", data, **options)


def test_equal_shares_of_successes_leave_nothing_to_explain():
    data = pd.DataFrame({"x": [0, 1, 2], "s": [5, 10, 15], "f": [5, 10, 15]})
    fit = pn.linear("cbind(s, f) ~ x", data, family="binomial")
    assert "0.0000 explained" in str(fit.summary())


@pytest.mark.parametrize(
    ("analysis", "arguments", "words"),
    [
        (pn.slopes, {"by": 3}, "names of columns"),
        (pn.slopes, {"by": "ibh", "at": {"ibh": 1}}, "both by and at"),
        (pn.slopes, {"at": {"temp": []}}, "No values were given for temp"),
        (pn.slopes, {"adjust": ""}, "adjust must be one of"),
        (pn.effects, {"by": 3}, "not one of the fit's variables"),
        (pn.effects, {"at": {"temp": []}}, "No values were given for temp"),
        (pn.effects, {"grid": {"temp": [[1, 2], [3]]}}, "temp"),
        (pn.interactions, {"pairs": 3}, "not one of the fit's variables"),
        (pn.term_tests, {"terms": 3}, "not one of the terms"),
        (pn.cross_validate, {"folds": [[1], [1, 2]]}, "one label for each row"),
        (pn.plot_weights, {"shape": 2}, "does not hold"),
        (pn.plot_residuals, {"ax": [1, 2, 3]}, "matplotlib Axes"),
    ],
)
def test_an_argument_of_the_wrong_kind_gets_a_message(ozone, analysis, arguments, words):
    fit = pn.nnet("O3 ~ temp + ibh", ozone, 1, decay=0.1, standardize=True, restarts=1, seed=1)
    with pytest.raises(pn.PynnetError, match=words):
        analysis(fit, **arguments)
