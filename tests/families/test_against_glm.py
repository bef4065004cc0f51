"""With no hidden units, each family is R's GLM."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "families.json").read_text())


def table(name):
    if name in R["tables"]:
        return pd.DataFrame(R["tables"][name])
    data = pn.datasets.load(name).dropna()
    return data.assign(Sat=data.Sat.cat.as_ordered()) if name == "housing" else data


def fitted(function, case, **options):
    given = {name: case.get(name) for name in ("family", "weights", "weights_type")}
    return function(case["formula"], table(case["table"]), **given, **options)


@pytest.mark.parametrize("name", R["cases"])
@pytest.mark.parametrize("function", [partial(pn.nnet, size=0, skip=True, seed=1), pn.linear])
def test_fits_match_r(name, function):
    case = R["cases"][name]
    fit = fitted(function, case)
    assert fit.family == case["family"] == str(fit.family)
    # polr stops a little short of the maximum.
    tolerance = {"atol": 1e-6} if name in ("housing", "visits") else {"rtol": 1e-6}
    assert_allclose(fit.predict(type="response"), case["fitted"], **tolerance)
    for figure in ("aic", "deviance", "null_deviance", "dispersion"):
        if figure in case and (name, figure) not in (("births", "dispersion"), *OWN_DF):
            assert getattr(fit, figure) == pytest.approx(case[figure], rel=1e-6), figure
    assert fit.loglik() == pytest.approx(case["loglik"], abs=1e-6)


OWN_DF = [("repeated", "dispersion")]  # glm counts rows, where frequency weights count cases


@pytest.mark.parametrize("name", ["days", "days_nb", "speed", "trials", "births"])
def test_a_glms_errors_are_rs_with_any_overdispersion(name):
    case = R["cases"][name]
    found = fitted(pn.linear, case).coef_table()
    dispersion = {"days": case["dispersion"], "speed": case["dispersion"]}.get(name, 1.0)
    dispersion = max(case["dispersion"], 1.0) if name == "trials" else dispersion
    assert_allclose(found.estimate, pd.Series(case["coef"])[found.index], rtol=1e-5)
    errors = pd.Series(case["unscaled_errors"])[found.index] * np.sqrt(dispersion)
    assert_allclose(found.std_error, errors, rtol=1e-5)


@pytest.mark.parametrize("name", R["additive"])
def test_additive_models_explain_what_mgcvs_do(name):
    case = R["additive"][name]
    assert fitted(pn.additive, case).deviance_explained == pytest.approx(
        case["explained"], abs=0.01
    )
