"""Folds, other formulas, sparse terms and saved samples."""

import pickle

import numpy as np
import pandas as pd
import pytest
from export.write_fixtures import saved_and_loaded
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pynnet.data.build import make_sample
from pynnet.errors import PynnetError
from pynnet.formula.terms import update_formula

LEARNT = "y ~ scale(x) + poly(x, 2):b + ns(x, 3) + I(x - mean(x)) + cut(x, 2) + factor(k) + g"
REVIEWS = {
    "y": [1, 0, 1, 0, 1],
    "text": ["Good, good film!", "Bad film.", "Don’t miss", "bad", None],
    "word": ["hid", "hId", "hid", "had", "had"],
}


@pytest.mark.parametrize("seed", range(5))
def test_a_fold_is_a_fit_to_its_rows_alone(data, seed):
    rows = np.random.default_rng(seed).integers(30, size=40)
    sample = make_sample(LEARNT, data)
    fold, fresh = sample.take(rows), make_sample(LEARNT, data.iloc[rows])
    assert fold.design.columns == sample.design.columns
    assert fold.inputs.x.flags.f_contiguous
    assert_allclose(fold.inputs.x, fresh.inputs.x)
    assert_allclose(sample.held_out(range(30), fold.design).x, fresh.design.inputs(data).x)
    assert_array_equal(sample.take(rows, relearn=False).inputs.x, sample.inputs.x[rows])
    pd.testing.assert_frame_equal(fold.frame, fresh.frame)


def test_a_degenerate_fold_keeps_its_columns_and_classes(data):
    sample = make_sample(
        "g ~ poly(k, 2) + scale(k) + cut(x, quantile(x), include.lowest=T) + b", data
    )
    fold = sample.take([0, 0, 0])
    assert fold.design.response.levels == ("a", "b", "c")
    assert fold.inputs.x.shape == (3, 7)
    held_out = sample.held_out(range(30), fold.design)
    assert held_out.complete.all() and np.isfinite(held_out.x).all()
    assert fold.with_formula("g ~ b").design.response.levels == ("a", "b", "c")


def test_another_formula_keeps_the_rows_and_what_was_learnt(data):
    data.loc[:4, "k"] = np.nan
    degree = 2
    sample = make_sample("y ~ poly(x, degree) + g + k", data, weights="x", contrasts={"g": "sum"})
    smaller = sample.with_formula(update_formula(sample.design.expanded, ". ~ . - k"))
    assert_array_equal(smaller.inputs.x, sample.inputs.x[:, : degree + 2])
    assert_array_equal(smaller.weights, sample.weights)
    assert sample.with_formula("~ 1").inputs.x.shape == (25, 0)
    with pytest.raises(PynnetError, match="no column 'b'"):
        sample.with_formula("y ~ b")


def test_updating_a_dot_leaves_it_to_the_data():
    assert update_formula("y ~ .", ". ~ . - z") == "y ~ . - z"
    assert update_formula("y ~ . - x", "log(.) ~ .^2") == "log(y) ~ (. - x)^2"


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(30, name="row"),
        pd.Index([f"r{i // 2}" for i in range(30)]),
        pd.Index([1, "a", None, 2.5, (1, 2)] * 6),
        pd.date_range("2020", periods=30, tz="Europe/Paris"),
        pd.Index(pd.date_range("2020", periods=30).date),
        pd.period_range("2020", periods=30, freq="M"),
        pd.to_timedelta(range(30), unit="D"),
        pd.interval_range(0, 30),
        pd.CategoricalIndex(["b", "a"] * 15, ["b", "a"], ordered=True),
        pd.MultiIndex.from_product([["a", "b"], range(15)], names=["site", "visit"]),
    ],
)
def test_a_sample_survives_saving(data, index):
    data = data.assign(band=pd.cut(data["y"], [-np.inf, 0, np.inf])).set_axis(index)
    data.iloc[3, 1] = np.nan
    formula = LEARNT.replace("y ~", "band ~") + " + offset(cbind(x, k))"
    sample = make_sample(formula, data, groups="k", contrasts={"g": "poly"}, na_action="exclude")
    for copy in (
        saved_and_loaded(sample),
        pickle.loads(pickle.dumps(sample)),
    ):
        assert copy.pad(copy.y)[1].equals(index) and copy.index.dtype == index.dtype
        assert copy.index.names == index.names
        assert copy.design.response.levels == sample.design.response.levels
        assert copy.inputs.x.flags.f_contiguous
        assert_array_equal(copy.design.inputs(data).x, sample.design.inputs(data).x)
        assert_array_equal(copy.take(range(25)).inputs.x, sample.take(range(25)).inputs.x)


def test_words_marks_the_most_frequent_tokens():
    sample = make_sample("y ~ words(text, top=4)", REVIEWS, sparse=True)
    (bag,) = sample.inputs.bags
    assert (bag.tokens, bag.dim, sample.n_omitted) == (("bad", "film", "good", "don't"), None, 1)
    assert_array_equal(
        bag.matrix.toarray(), [[0, 1, 1, 0], [1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0]]
    )
    saved = saved_and_loaded(sample)
    new = saved.design.inputs({"text": ["A GOOD one", "", None]})
    assert_array_equal(new.bags[0].matrix.toarray(), [[0, 0, 1, 0], [0] * 4, [0] * 4])
    assert list(new.complete) == [True, True, False]


def test_a_fold_learns_its_vocabulary_without_tokenising_again():
    seen = []

    def letters(text):
        seen.append(text)
        return list(text)

    sample = make_sample("y ~ words(word, tokenizer=letters)", REVIEWS, sparse=True)
    fold = sample.take([0, 1, 2])
    assert fold.inputs.bags[0].tokens == ("d", "h", "i", "I")
    assert_array_equal(sample.held_out([3], fold.design).bags[0].matrix.toarray(), [[1, 1, 0, 0]])
    assert sample.with_formula(sample.design.expanded).inputs.bags[0].matrix.shape == (5, 5)
    assert seen == REVIEWS["word"]


def test_embed_averages_tokens_or_looks_up_a_level():
    table = pd.DataFrame([[1.0, 2.0], [4.0, 8.0]], index=["good", "film"])
    formula = "y ~ embed(text, vectors=table, freeze=TRUE) + embed(word, dim=3)"
    text, word = make_sample(formula, REVIEWS, sparse=True).inputs.bags
    assert (text.dim, text.trainable, word.dim, word.trainable) == (2, False, 3, True)
    assert_allclose(
        (text.matrix @ np.nan_to_num(text.vectors))[0], (2 * table.iloc[0] + table.iloc[1]) / 3
    )
    assert np.isnan(text.vectors[text.tokens.index("bad")]).all()
    assert word.tokens == ("hid", "hId", "had")


def test_token_lists():
    table = {"y": [0, 1], "ids": [[5, 7], np.array([7, 7])]}
    for data in table, pd.DataFrame(table):
        (bag,) = make_sample("y ~ words(ids)", data, sparse=True).inputs.bags
        assert (bag.tokens, bag.matrix.toarray().tolist()) == ((7, 5), [[1, 1], [1, 0]])


def test_a_sparse_x_stays_sparse():
    x = sparse.random(20, 6, density=0.3, format="coo", random_state=0)
    sample = make_sample(x, [np.nan, *range(19)], sparse=True)
    assert sample.inputs.x.shape == (19, 0)
    assert_array_equal(sample.take([2, 2]).inputs.bags[0].matrix.toarray(), x.toarray()[[3, 3]])
    assert_array_equal(sample.design.inputs(x).bags[0].matrix.toarray(), x.toarray())
    with pytest.raises(PynnetError, match="needs 6"):
        sample.design.inputs(sparse.eye(3))
