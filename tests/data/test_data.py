"""Kinds of data, missing values, weights and the caller's own names."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pynnet as pn
from pynnet import scale
from pynnet.data.build import make_sample, model_matrix
from pynnet.data.helpers import class_ind, which_is_max
from pynnet.errors import PynnetError, PynnetWarning

COLUMNS = {
    "y": [1.5, 2.5, 0.5, 4.0, 3.0, 6.0, 7.0],
    "k": [1, 2, None, 4, 5, 6, 7],
    "g": ["b", "a", "a", None, "b", "a", "b"],
    "b": [True, False, True, True, None, True, False],
}
KINDS = {
    "dict": lambda: COLUMNS,
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "arrow types": lambda: pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
    "arrow dictionary": lambda: pd.DataFrame(COLUMNS).assign(
        g=pd.arrays.ArrowExtensionArray(pa.array(pd.Categorical(COLUMNS["g"])))
    ),
    "category": lambda: pd.DataFrame(COLUMNS).astype({"g": "category"}),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "lazy": lambda: pl.LazyFrame(COLUMNS),
    "polars category": lambda: pl.DataFrame(COLUMNS).cast({"g": pl.Categorical}),
    "pyarrow": lambda: pa.table(COLUMNS),
    "records": lambda: pd.DataFrame(COLUMNS).to_dict("records"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_gives_the_same_sample(kind):
    sample = make_sample("y ~ .", KINDS[kind]())
    assert sample.design.columns == ("k", "gb", "bTRUE")
    assert_array_equal(sample.inputs.x, [[1, 1, 1], [2, 0, 0], [6, 0, 1], [7, 1, 0]])
    assert (list(sample.index), sample.n_omitted, sample.labelled) == ([0, 1, 5, 6], 3, True)
    for other in KINDS.values():
        inputs = sample.design.inputs(other())
        assert list(np.flatnonzero(inputs.complete)) == [0, 1, 5, 6]
        assert_array_equal(inputs.x[inputs.complete], sample.inputs.x)
        assert not inputs.x[~inputs.complete].any()


def test_categoricals_keep_their_order_and_lose_empty_levels():
    values, order = ["lo", "hi", "hi", "lo"], ["none", "lo", "hi"]
    for column in pd.Categorical(values, order), pl.Series(values, dtype=pl.Enum(order)):
        table = {"y": [1, 2, 3, 5], "g": column}
        assert make_sample("y ~ g", table).design.levels == {"g": ("lo", "hi")}
        assert list(model_matrix("y ~ g", table)) == ["(Intercept)", "glo", "ghi"]


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(["b", "a", "b"]),
        pd.Series([True, False, True]),
        pd.Series(pd.Categorical(["b", "a", "b"], ["c", "b", "a"], ordered=True)),
        pd.Series(pd.cut([1, 5, 1], [0, 2, 6])),
        pd.Series([7, 3, 7]),
    ],
)
def test_class_labels_come_back_in_their_own_type(y):
    sample = make_sample([1.0, 2.0, 3.0], y, classes=True)
    response = sample.design.response
    pd.testing.assert_series_equal(pd.Series(response.labels(sample.y)), y)
    assert list(pd.isna(response.labels([0, -1]))) == [False, True]
    assert_array_equal(sample.design.observed(y)[0], sample.y)


def test_whole_classes_stay_whole_beside_a_missing_one(data):
    fit = pn.multinom("k ~ x", data)
    classes = fit.predict(data.assign(x=data["x"].mask(data.index == 1)))
    expected = fit.predict(data).astype("Int64").mask(data.index == 1)
    pd.testing.assert_series_equal(classes, expected)


def test_an_ordered_arrow_dictionary_keeps_its_order():
    ordered = pd.Categorical(["lo", "hi", "mid", "lo"], ["lo", "mid", "hi"], ordered=True)
    columns = {"y": [1, 2, 3, 5], "g": pa.array(ordered)}
    for table in (
        columns,
        pa.table(columns),
        pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    ):
        design = make_sample("y ~ g", table).design
        assert (design.levels, design.columns) == ({"g": ("lo", "mid", "hi")}, ("g.L", "g.Q"))
    for y in columns["g"], pa.table(columns)["g"]:
        response = make_sample(columns["y"], y).design.response
        assert (response.levels, response.ordered) == (("lo", "mid", "hi"), True)


def test_missing_weights_and_groups_omit_rows_and_exclude_pads_them(data):
    data = data.assign(w=2.0, id=np.arange(30) // 3).set_axis(["r"] * 30)
    data.iloc[1, 1] = data.iloc[4, 5] = np.nan
    data["id"] = data["id"].where(np.arange(30) != 5)
    options = {"weights": "w", "groups": "id", "subset": range(8), "na_action": "exclude"}
    sample = make_sample("y ~ . - g", data, **options)
    assert sample.design.variables == ("x", "k", "b")
    assert (len(sample), sample.n_omitted, list(sample.groups)) == (5, 3, [0, 0, 1, 2, 2])
    padded, index = sample.pad(sample.y)
    assert list(index) == ["r"] * 8
    assert_array_equal(padded[:, 0], data["y"][:8].mask(np.isin(range(8), [1, 4, 5])))


def test_subset_by_mask_positions_or_text(data):
    limit = 5
    rows = np.flatnonzero(data["x"] > limit)
    for subset in "x > limit", "x > 5 and k > 0", data["x"] > limit, rows, list(rows):
        assert list(make_sample("y ~ x", data, subset=subset).index) == list(rows)


def test_the_sample_shares_nothing_with_the_caller(data):
    columns = {name: data[name].to_numpy(copy=True) for name in ("y", "x", "k")}
    x, weights = np.asfortranarray(data[["x"]].to_numpy(copy=True)), np.ones(30)
    samples = [
        make_sample("y ~ x + log(k) + offset(x)", columns, weights=weights),
        make_sample(x, columns["y"]),
    ]
    for sample in samples:
        held = [sample.inputs.x, sample.inputs.offset, sample.y, sample.weights]
        for array in [*held, *sample.variables.values()]:
            assert not any(np.shares_memory(array, own) for own in [x, weights, *columns.values()])
    assert all(array.flags.writeable for array in [x, weights, *columns.values()])


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, lambda x: pd.DataFrame(x.astype(int))])
def test_large_data_is_copied_once(wrap):
    numbers = np.random.default_rng(0).uniform(0, 99, size=(50_000, 40))
    x, y = wrap(numbers), numbers[:, 0] + 1
    tracemalloc.start()
    sample = make_sample(x, y)
    assert all(np.shares_memory(v, sample.inputs.x) for v in list(sample.variables.values())[1:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * numbers.nbytes
    assert sample.inputs.x.flags.f_contiguous
    assert_array_equal(sample.inputs.x, x)


def test_thousands_of_levels_and_terms():
    codes = np.arange(4000) % 2000
    x = make_sample("y ~ factor(k)", {"y": codes, "k": codes}).inputs.x
    assert_array_equal(x @ np.arange(1, 2000), codes)
    table = {f"v{j}": [j, j + 1] for j in range(2000)}
    assert model_matrix("~ " + " + ".join(table), table).shape == (2, 2001)


def test_x_and_y_go_by_name_if_both_sides_have_names(data):
    named = make_sample(data[["x", "k", "g"]], data["y"]).design
    expected = named.inputs(data).x
    assert_array_equal(named.inputs(data[["g", "y", "k", "x"]]).x, expected)
    with pytest.warns(PynnetWarning, match="in order: 'x', 'k', 'g'"):
        assert_array_equal(named.inputs(data[["x", "k", "g"]].to_numpy()).x, expected)
    sample = make_sample(data[["x", "k"]].to_numpy().tolist(), list(data["y"]))
    assert (sample.design.expanded, sample.labelled) == ("y ~ x1 + x2", False)
    assert_array_equal(sample.design.inputs(data[["x", "k"]]).x, expected[:, :2])
    assert_array_equal(sample.design.inputs({"x2": 1, "x1": 3}).x, [[3, 1]])
    assert sample.design.inputs([3, 1]).index is None


def test_one_new_row_in_any_form(data):
    sample = make_sample("y ~ poly(x, 2) * g + factor(k) + b", data)
    row = data.iloc[12]
    for new in row, row.to_dict(), data.iloc[[12]], sample.frame.iloc[[12]], [row.to_dict()]:
        assert_allclose(sample.design.inputs(new).x, sample.inputs.x[[12]])
    assert sample.design.inputs(data.iloc[:0]).x.shape == (0, 11)
    assert not sample.design.inputs(row.to_dict() | {"g": None, "x": None}).complete[0]


def test_what_a_design_says_of_its_terms(data):
    design = make_sample("y ~ offset(x) + C(k):log(x) + g + I(b + 0)", data, contrasts="sum").design
    assert design.terms == {"g": (0, 1), "I(b + 0)": (2,), "C(k):log(x)": (3, 4, 5)}
    assert design.term_variables["C(k):log(x)"] == ("k", "x")
    assert design.levels == {"k": (1, 2, 10), "g": ("a", "b", "c"), "b": (False, True)}
    assert list(design.indicator) == [True] * 3 + [False] * 3


def test_python_spellings(data):
    python = "~ np.log(x) + I(x**2) + {x - x.mean()} + C(k) + np.where(b, 1, 2) + np.maximum(x, 3)"
    r = "~ log(x) + I(x^2) + I(x - mean(x)) + factor(k) + ifelse(b, 1, 2) + pmax(x, 3)"
    assert_array_equal(model_matrix(python, data), model_matrix(r, data))
    for term in "C(g, Treatment('b'))", "C(g, base = 2)", "C(g, contr.treatment(3, base = 2))":
        assert_array_equal(model_matrix(f"~ {term}", data).iloc[:, 1], data["g"] == "a")


def test_columns_named_like_functions(data):
    table = data.rename(columns={"x": "scale", "k": "C"})
    assert_allclose(model_matrix("~ scale(scale) + C", table).std(), [0, 1, data["k"].std()])


def test_a_matrix_of_contrasts(data):
    coding = pd.DataFrame({"trend": [1, 0, -1]}, index=["c", "b", "a"])
    x = model_matrix("~ g", data, {"g": coding})
    assert_array_equal(x["gtrend"], data["g"].map(coding["trend"]))


def test_the_callers_names_are_captured(data):
    power, knots, extra = 2, [3, 6], np.arange(30.0)

    def above(x, limit):
        return (x - limit).clip(lower=0)

    sample = make_sample("y ~ I(x^power) + above(x, mean(x)) + extra + bs(x, knots=knots)", data)
    power, knots[0] = power + 1, 4
    x = sample.design.inputs(data.assign(extra=extra).iloc[:5]).x
    assert_allclose(x, sample.inputs.x[:5])
    assert_allclose(x[:, :2].T, [data["x"][:5] ** 2, above(data["x"], data["x"].mean())[:5]])


def test_a_function_that_looks_across_rows_cannot_be_fitted(data):
    def demean(x):
        return x - x.mean()

    assert model_matrix("~ demean(x)", data).iloc[:, 1].sum() == pytest.approx(0, abs=1e-12)
    with pytest.raises(PynnetError, match="depends on the other rows"):
        make_sample("y ~ demean(x)", data)


def test_a_formula_without_data():
    y, inputs = [1.0, 2.0, 4.0], np.eye(3)[:, :2]
    sample = make_sample("y ~ inputs", None)
    assert sample.design.columns == ("inputs1", "inputs2")
    assert_array_equal(np.column_stack([sample.y, sample.inputs.x]), np.column_stack([y, inputs]))


def test_rows_lost_to_a_transform_are_reported(data):
    with pytest.warns(PynnetWarning, match=r"log\(y\) is undefined"):
        assert len(make_sample("x ~ log(y)", data)) == (data["y"] > 0).sum()
    assert len(make_sample("x ~ ifelse(y > 0, log(y), NA)", data)) == (data["y"] > 0).sum()


def test_a_mostly_empty_column_taken_in_by_the_dot_is_reported(data):
    with pytest.warns(PynnetWarning, match="note is missing in 20 of the 30 rows"):
        make_sample("y ~ .", data.assign(note=[None, None, 1.0] * 10))


def test_a_comprehension_sees_the_variables_around_it(data):
    shift = 3
    first = [model_matrix("~ I(k^d + shift)", data).iloc[1, 1] for d in (1, 2)]
    assert first == [2 + shift, 4 + shift]


def test_scale(data):
    data.loc[0, "x"] = np.nan
    scaled = scale(data.assign(c=0.1, day=pd.Timestamp("2020-01-01")))
    numeric = data[["y", "x", "k"]]
    assert_allclose(scaled[["y", "x", "k"]], (numeric - numeric.mean()) / numeric.std())
    pd.testing.assert_frame_equal(scaled[["g", "b"]], data[["g", "b"]])
    assert not scaled["c"].any()
    assert_allclose(scale(numeric.to_numpy()), scaled[["y", "x", "k"]])
    pd.testing.assert_series_equal(scale(data["k"]), scaled["k"])
    assert_allclose(scale(data[["k"]][:2], **scaled.attrs), scaled[["k"]][:2])
    assert_array_equal(scale([1, 3], scale=False), [-1, 1])


def test_class_ind_and_which_is_max():
    table = class_ind(pd.Series(["b", "a", None], index=[7, 8, 9]))
    assert (list(table.index), list(table)) == ([7, 8, 9], ["a", "b"])
    assert_array_equal(table, [[0, 1], [1, 0], [np.nan, np.nan]])
    assert list(which_is_max(table)) == [1, 0, -1]
    assert which_is_max([1, np.nan, 3, 3]) == 2
