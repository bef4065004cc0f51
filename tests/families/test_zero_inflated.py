"""Zero-inflated counts, against R's pscl."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "zero_inflated.json").read_text())
CALL = {"formula": "y ~ x + g + offset(log(t))", "data": pd.DataFrame(R["rows"])}
CALL |= {"family": "zero_inflated_poisson"}


def test_a_linear_fit_has_pscls_table():
    table = pn.linear(**CALL, dispersion=1).coef_table()
    assert_allclose(table.estimate, R["coef"], atol=1e-5)
    assert_allclose(table.std_error, R["errors"], rtol=1e-4)


@pytest.mark.parametrize("model", ["linear", "nnet"])
def test_predictions_are_pscls(model):
    fit = pn.linear(**CALL) if model == "linear" else pn.nnet(**CALL, size=0, skip=True, seed=1)
    assert fit.loglik() == pytest.approx(R["loglik"], rel=1e-8)
    assert_allclose(fit.predict(), R["mean"], rtol=1e-4)
    assert_allclose(fit.predict(type="zero"), R["zero"], rtol=1e-4)
    assert_allclose(fit.residuals, np.subtract(R["rows"]["y"], R["mean"]), atol=1e-3)
    far = fit.predict({"x": [2, 9], "g": "b", "t": 1}, "zero", "confidence")
    assert (far.lower > 0).all() and (far.upper <= 1).all()
