"""Model matrices against R's, which tests/reference/formulas.R wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from export.write_fixtures import saved_and_loaded

from pynnet.data.build import make_sample, model_matrix
from pynnet.errors import PynnetError, PynnetWarning
from pynnet.formula.parser import parse
from pynnet.formula.syntax import r_text
from pynnet.formula.terms import expand, update_formula
from pynnet.io.r.design import design_from_parts

R = json.loads((Path(__file__).parents[1] / "reference/formulas.json").read_text("utf-8"))
CASES = R["cases"]
FITTED = [case for case in CASES if not case["formula"].startswith("~")]
PREDICTED = [case for case in FITTED if "new_sums" in case and "subset" not in case]


def table(columns):
    frame = pd.DataFrame(columns)
    frame["f"] = pd.Categorical(frame["f"], ["low", "mid", "high"])
    frame["o"] = pd.Categorical(frame["o"], ["s", "m", "l", "xl", "xxl"], ordered=True)
    return frame


DATA, NEW = table(R["data"]), table(R["new"])


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["formula"] for case in cases])


def assert_sums(x, expected):
    found = np.sin(np.arange(1, len(x) + 1)) @ np.asarray(x)
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-11)


def less_intercept(case, key):
    return case[key][case["columns"][0] == "(Intercept)" :]


def sample_of(case):
    options = {"contrasts": case.get("contrasts"), "subset": case.get("subset")}
    return make_sample(case["formula"], DATA, **options)


@each([case for case in CASES if "subset" not in case])
def test_model_matrix(case):
    x = model_matrix(case["formula"], DATA, case.get("contrasts"))
    assert list(x.columns) == case["columns"]
    assert list(x.index) == case["rows"]
    assert_sums(x, case["sums"])


@each(FITTED)
def test_sample(case):
    sample = sample_of(case)
    assert list(sample.design.columns) == less_intercept(case, "columns")
    assert list(sample.design.terms) == case.get("terms", [])
    assert list(sample.index) == case["rows"]
    assert_sums(sample.inputs.x, less_intercept(case, "sums"))
    assert_sums(sample.design.inputs(DATA.iloc[case["rows"]]).x, less_intercept(case, "sums"))
    assert_sums(
        sample.with_formula(sample.design.expanded).y,
        np.sin(np.arange(1, len(sample) + 1)) @ sample.y,
    )
    if "response" in case:
        assert_sums(sample.y, case["response"])
    if "offset" in case:
        assert_sums(sample.inputs.offset, case["offset"])


@each([case for case in PREDICTED if "offset" not in case])
def test_new_data(case):
    inputs = sample_of(case).design.inputs(NEW)
    assert list(inputs.complete) == case["new_complete"]
    assert_sums(inputs.x, less_intercept(case, "new_sums"))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ poly(x, 2)",
        "y ~ poly(x, 3, raw = T)",
        "y ~ poly(x, z, degree = 2)",
        "y ~ bs(x)",
        "y ~ bs(x, df = 4)",
        "y ~ ns(x, 2) * h",
        "y ~ scale(x) + m",
        "y ~ factor(k)",
        "y ~ factor(k/4)",
        "y ~ ordered(k)",
        "y ~ relevel(factor(k), ref = '10')",
        "y ~ relevel(f, 'mid')",
        "y ~ b:x + g - 1",
        "y ~ g * x + o + b",
    ],
)
def test_design_from_the_parts_of_an_r_model(formula):
    case = next(case for case in PREDICTED if case["formula"] == formula)
    predvars = dict(zip(expand(formula).expressions, map(parse, case["predvars"]), strict=True))
    parts = formula, predvars, case.get("xlevels", {}), case.get("coding")
    design = design_from_parts(*parts, {"b": "logical"})
    assert list(design.columns) == less_intercept(case, "columns")
    assert_sums(design.inputs(NEW).x, less_intercept(case, "new_sums"))


@pytest.mark.parametrize("term", ["I(x - mean(x))", "cut(x, 3)", "I(scale(x)^2)", "poly(x, 2)"])
def test_parts_that_lack_their_constants_are_refused(term):
    with pytest.raises(PynnetError, match="R did not keep"):
        design_from_parts(f"y ~ {term}", {}, {})


def test_a_variable_that_may_have_been_a_factor_is_named():
    for term in "ifelse(b, k, 0)", "cbind(k, log(x))":
        with pytest.warns(PynnetWarning, match="whether k was a factor"):
            design_from_parts(f"y ~ {term}", {}, {})
    design = design_from_parts("y ~ ifelse(k > 2, k, 0)", {}, {})
    assert design.inputs({"k": [1, 3]}).x.tolist() == [[0], [3]]


@pytest.mark.parametrize("term", ["poly(x, 3)", "ns(x, 3)", "bs(x)", "I((z - mean(z))^2)"])
def test_a_learnt_tree_written_as_text_gives_the_same_columns(term):
    design = make_sample(f"y ~ {term}", DATA).design
    text = r_text(design.expressions[term].tree, exact=True)
    again = design_from_parts(f"y ~ {term}", {term: parse(text)}, {})
    np.testing.assert_array_equal(again.inputs(NEW).x, design.inputs(NEW).x)


def test_levels_sort_as_in_an_english_locale():
    labels = list(np.random.default_rng(0).permutation(R["sorted"]))
    sample = make_sample("y ~ factor(g)", {"y": range(len(labels)), "g": labels})
    assert list(sample.design.levels["g"]) == R["sorted"]


@pytest.mark.parametrize(("old", "new", "expected"), R["updates"])
def test_update_formula(old, new, expected):
    assert update_formula(old, new) == expected


@each([case for case in FITTED if "offset(cbind" not in case["formula"]])
def test_every_formula_survives_as_text_in_a_file(case):
    sample = sample_of(case)
    copy = saved_and_loaded(sample)
    for label, expression in sample.design.expressions.items():
        own = copy.design.expressions[label]
        assert repr((own.tree, own.recipe)) == repr((expression.tree, expression.recipe))
    rows = DATA.loc[sample.index]
    np.testing.assert_array_equal(copy.design.inputs(rows).x, sample.design.inputs(rows).x)
