"""Bad input names its cause."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pynnet as pn
from pynnet.data.build import make_sample
from pynnet.errors import PynnetError


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ X", "no column 'X'. Did you mean 'x'"),
        ("y ~ . - gg", "no column 'gg'"),
        ("y ~ message", "no column 'message'"),
        ("y ~ lg(x)", "Did you mean 'log'"),
        ("y + x", "needs one ~"),
        ("~ x", "needs a response"),
        ("y ~ x +", "missing at its end"),
        ("y ~ body mass", "backticks"),
        ("y ~ data$x", "Name the column alone"),
        ("y ~ 2*x", r"inside I\(\)"),
        ("y ~ x^0.5", r"I\(x\^0.5\)"),
        ("y ~ x + (1 | g)", "groups="),
        ("y ~ log(g)", "needs numbers"),
        ("y ~ log(k - 1)", r"log\(k - 1\) is infinite \(-inf\) in 10 of the rows, first in row 0"),
        ("y ~ scale(log(k - 1))", "infinite"),
        ("y ~ poly(k, 3)", "distinct values, 3"),
        ("y ~ poly(x, dgree = 3)", "dgree"),
        ("y ~ relevel(g, 'z')", "'z' is not among the levels"),
        ("y ~ I(1e200 * x):I(1e200 * k)", "overflows"),
        ("y ~ mean(x)", "value for each"),
        ("y ~ sqrt(x, y)", "takes 1 argument"),
        ("y ~ offset(x):g", "offset cannot"),
        ("y ~ words(g)", r"mlp\(\)"),
        ("y ~ io.open('file')", "cannot call"),
        ("y ~ np.load('file')", "cannot call"),
        ("y ~ data.eval('x')", "cannot call"),
        ("y ~ eval('x')", "neither built in"),
        ("y ~ __import__('os')", "neither built in"),
        ("y ~ " + "(" * 500 + "x" + ")" * 500, "nests more than"),
        ("y ~ I(" + "x + " * 3000 + "x)", "nests more than"),
        ("y ~ factor(x):factor(y):factor(-x):factor(-y):g", "over the limit"),
        ("y ~ bs(x, df = 1e9)", "over the limit"),
        ("I(0 * y) ~ x", "is constant"),
    ],
    ids=lambda text: text[:30],
)
def test_formulas(data, formula, message):
    with pytest.raises(PynnetError, match=message):
        make_sample(formula, data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [-1] + [1] * 29}, "row 0 has -1"),
        ({"weights": [np.inf] + [1] * 29}, "weights is infinite"),
        ({"weights": np.zeros(30)}, "All weights are zero"),
        ({"weights": [1, 2]}, "2 values, but the data has 30 rows"),
        ({"weights": "g"}, "must be numbers"),
        ({"weights": pd.Series(1.0, index=range(29, -1, -1))}, "different indexes"),
        ({"groups": pd.Series(1, index=range(1, 31))}, "different indexes"),
        ({"groups": "G"}, "Did you mean 'g'"),
        ({"subset": "x > 99"}, "No rows are left"),
        ({"subset": [-1, 2]}, "holds -1"),
        ({"subset": [0, 1] * 15}, "mask"),
        ({"subset": [True, False]}, "2 values"),
        ({"subset": "g == 'a'"}, "only the level 'a'"),
        ({"subset": "b"}, "only the class True"),
        ({"weights": "b"}, "only the class True"),
        ({"na_action": "drop"}, "na_action must be one of"),
        ({"contrasts": {"x": "sum"}}, "not a factor"),
        ({"contrasts": {"g": "helmet"}}, "Did you mean 'helmert'"),
        ({"contrasts": {"g": np.eye(2)}}, "each of its 3 levels"),
    ],
)
def test_options(data, options, message):
    with pytest.raises(PynnetError, match=message):
        make_sample("b ~ x + g", data, **options)


NUMBERS = [f"{value}.5" for value in range(29)]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([*NUMBERS, "?"], r"because of '\?'.*factor\(v\).*na_values"),
        (
            [*map(str, range(1, 14)), "X", "Y"] * 2,
            r"labels or numbers.*'X', 'Y'. If you mean a factor",
        ),
        (["1", "2", "."] * 10, r"because of '\.'"),
        ([1, 2, "?"] * 10, r"because of '\?'"),
        (["1,5", "2,5", "3"] * 10, "decimal commas"),
        (["1,200", "950", "1 000"] * 10, "thousands separators"),
        ([*NUMBERS[:14], "<0.5"] * 2, "because of '<0.5'"),
        ([f"${value}" for value in NUMBERS[:15]] * 2, r"because of '\$0.5'"),
        (NUMBERS[:15] * 2, "to_numeric"),
        (["−1", "2", "3"] * 10, "not ASCII"),
        (["a", "a ", "b"] * 10, "look the same"),
        (["male", "Male", "female"] * 10, "look the same"),
        (["Dream", "Dream.", "Biscoe"] * 10, "look the same"),
        (["caf\u00e9", "cafe\u0301", "tea"] * 10, "look the same"),
        ([" male", " NA", " female"] * 10, "marks a missing value"),
        ([f"case {i}" for i in range(30)], r"identifier.*factor\(v\)"),
        (["2020-01-01", "2020-02-01"] * 15, "dates"),
        (pd.date_range("2020", periods=30), "dates"),
        (pd.date_range("2020", periods=30, tz="UTC"), "dates"),
        (pd.date_range("2020", periods=30).date, "dates"),
        ([np.nan] * 30, r"No rows are left.* v \(30\)"),
        ([np.inf, 1] * 15, "v is infinite"),
        ([1j, 2j] * 15, "neither numbers nor labels"),
    ],
)
@pytest.mark.parametrize("formula", ["y ~ v", "v ~ x"])
def test_columns(data, formula, column, message):
    with pytest.raises(PynnetError, match=message):
        make_sample(formula, data.assign(v=column))


@pytest.mark.parametrize(
    ("term", "column", "width"),
    [
        ("factor(v)", [f"case {i}" for i in range(30)], 29),
        ("factor(v)", ["1", "2", "?"] * 10, 2),
        ("v", ["1", "2", "3+"] * 10, 2),
        ("v", ["0.5", "1", "2"] * 10, 2),
        ("v", ["18-24", "25-34", "?"] * 10, 2),
        ("v", ["AA", "Aa", "aa", "hid", "hId"] * 6, 4),
        ("v", ["+", "-"] * 15, 1),
        ("v", ["+", "-", "0"] * 10, 2),
        ("v", ["08:00", "12:00", "16:00"] * 10, 2),
        ("v", [3.0] * 30, 1),
    ],
)
def test_what_is_meant_is_accepted(data, term, column, width):
    assert make_sample(f"y ~ {term}", data.assign(v=column)).inputs.x.shape == (30, width)


def with_column(values):
    column = np.random.default_rng(0).permutation(np.repeat(list(values), 3))
    return {"y": np.arange(len(column)), "v": column}


@pytest.mark.parametrize(
    "pattern",
    [
        "{} km/h",
        "{} \u00b0F",
        "{}%",
        "{} m2",
        "{}kg",
        "${},000",
        "USD {}.50",
        "-{},5",
        "<{}",
        " {}",
        "{}:30",
    ],
)
@pytest.mark.parametrize("stray", [[], ["unknown"]], ids=["clean", "stray"])
def test_numbers_with_any_unit_are_refused(pattern, stray):
    with pytest.raises(PynnetError, match="labels or numbers"):
        make_sample("y ~ v", with_column([*map(pattern.format, range(40, 100)), *stray]))


@pytest.mark.parametrize(
    "layout",
    [
        *("%d %B %Y", "%d%b%Y", "%B %d, %Y", "%d-%b-%y", "%a %d %b %Y", "%m/%d/%y", "%d.%m.%Y"),
        *("%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p EST"),
    ],
)
@pytest.mark.parametrize("days", [2, 60])
def test_dates_in_any_layout_are_refused(layout, days):
    with pytest.raises(PynnetError, match="holds dates"):
        make_sample(
            "y ~ v", with_column(pd.date_range("2020-03-05", periods=days).strftime(layout))
        )


@pytest.mark.parametrize(
    "pattern",
    [
        "{}{letter}",
        "{}_{}",
        "{}-{}",
        "{}.{}.1",
        "{}:{}",
        "site {}{}",
        "P{}{}",
        "{} to {}",
        "202{} Q{}",
    ],
)
def test_labels_with_digits_are_factors(pattern):
    labels = [pattern.format(a, b, letter="ABCD"[b - 1]) for a in range(1, 9) for b in range(1, 5)]
    assert make_sample("y ~ v", with_column(labels)).inputs.x.shape == (96, 31)


def test_a_row_of_units_is_named_even_if_it_is_left_out():
    table = {"y": [None, *range(200)], "v": ["kg", *map(str, np.arange(200) % 20)]}
    with pytest.raises(PynnetError, match="because of 'kg'"):
        make_sample("y ~ v", table)


def test_a_group_of_cases_may_have_a_level_to_itself():
    table = {"a": range(1, 13), "b": range(20, 8, -1), "state": list("abcdefghijkl")}
    assert make_sample("cbind(a, b) ~ state", table).inputs.x.shape == (12, 11)
    for formula in "a ~ state", "cbind(a / 7, b) ~ state", "cbind(a, b) ~ .":
        with pytest.raises(PynnetError, match="identifier"):
            make_sample(formula, table)


def test_a_quantity_is_not_taken_as_classes():
    boston, codes = pn.datasets.load("boston"), np.arange(260) % 26
    with pytest.raises(PynnetError, match=r"229 different numbers.*factor\(medv\)"):
        pn.multinom("medv ~ .", boston)
    assert len(make_sample("factor(medv) ~ rm", boston, classes=True).design.response.levels) == 229
    assert len(make_sample(np.arange(260), codes, classes=True).design.response.levels) == 26


@pytest.mark.parametrize(
    ("save", "formula", "message"),
    [
        (lambda d: d.to_csv(sep=";", index=False), "y ~ x", "semicolons.*sep=';'"),
        (lambda d: d.to_csv(sep=";", decimal=",", index=False), "y ~ .", "semicolons"),
        (lambda d: d.to_csv(sep="\t", index=False), "y ~ x", "tabs"),
        (lambda d: "sep=,\n" + d.to_csv(index=False), "y ~ .", "sep= line"),
        (lambda d: "Results,,,,\n" + d.to_csv(index=False), "y ~ .", "above the column names"),
        (lambda d: d.to_csv(), "y ~ .", "index_col=0"),
        (lambda d: "Results,,,,\n" + d.to_csv(index=False), "y ~ x", "skiprows"),
        (lambda d: d.to_csv(index=False, header=False), "y ~ x", "no header"),
        (lambda d: d.to_csv(index=False).replace(",", ", "), "y ~ x", "skipinitialspace"),
    ],
)
def test_misread_files(data, save, formula, message):
    with pytest.raises(PynnetError, match=message):
        make_sample(formula, pd.read_csv(io.StringIO(save(data))))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"g": "d"}, "g has the new level 'd'"),
        ({"k": 3}, "new level 3"),
        ({"g": 1}, "g held text.*has numbers"),
        ({"x": "high"}, "x held numbers.*has text"),
        ({"b": 2}, "b held logical"),
        ({"x": np.inf}, "x is infinite"),
    ],
)
def test_new_data(data, change, message):
    design = make_sample("y ~ scale(x) + g + factor(k) + b", data).design
    with pytest.raises(PynnetError, match=message):
        design.inputs(data.assign(**change))


def test_new_data_of_the_wrong_shape(data):
    design = make_sample("y ~ x + k", data).design
    with pytest.raises(PynnetError, match="new data has no column 'k'"):
        design.inputs(data[["x", "y"]])
    with pytest.raises(PynnetError, match="needs 2"):
        design.inputs(np.ones((4, 3)))


def test_x_and_y(data):
    for x, y, message in [
        (data, data["y"], "holds the response 'y' too"),
        (data[["x"]], data["y"][::-1], "different indexes"),
        (np.ones((3, 2)), [1, 2], "2 values"),
        (np.ones((3, 2, 2)), [1, 2, 3], "reshape"),
        (sparse.eye(30), data["y"], "mlp"),
        (data, "y ~ x", "formula and then its data"),
        ("y ~ x", "data.csv", "read_csv"),
        ("y ~ x", data.iloc[:0], "no rows"),
        ("y ~ x", data[["y", "x", "x"]], "several columns"),
    ]:
        with pytest.raises(PynnetError, match=message):
            make_sample(x, y)


def test_na_fail(data):
    with pytest.raises(PynnetError, match=r"missing in x \(15\)"):
        make_sample("y ~ x", data.assign(x=[1, np.nan] * 15), na_action="fail")


def test_a_matrix_too_big_for_memory_is_refused_before_it_is_made():
    codes = np.arange(100_000) % 50_000
    with pytest.raises(PynnetError, match="over the limit of 16 GiB"):
        make_sample("y ~ factor(k)", {"y": codes, "k": codes})
