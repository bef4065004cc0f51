"""A linear fit as statsmodels' own results."""

from typing import Any

import pandas as pd
lazy from statsmodels.genmod import families
lazy from statsmodels.genmod.generalized_linear_model import GLM
lazy from statsmodels.regression.linear_model import OLS

from pynnet.errors import PynnetError
from pynnet.optimize.regression import Regression


def statsmodels_results(
    regression: Regression, x: pd.DataFrame, estimates: pd.Series, dispersion: float
) -> Any:
    """Have statsmodels fit one response, starting at its `estimates` for the columns of `x`."""
    family: Any = regression.family
    theirs = {
        "gaussian": lambda: families.Gaussian(),
        "binomial": lambda: families.Binomial(),
        "poisson": lambda: families.Poisson(),
        "negative_binomial": lambda: families.NegativeBinomial(alpha=1 / family.theta.item()),
        "gamma": lambda: families.Gamma(families.links.Log()),
    }
    if family.name not in theirs:
        raise PynnetError(f"statsmodels' GLM has no {family} family. See this fit's coef_table().")
    x, start = x.loc[:, estimates.notna().to_numpy()], estimates.dropna().to_numpy()
    y, offset, weights = regression.targets[:, 0], regression.offsets[:, 0], regression.weights
    if family.identity and (weights == 1).all():
        return OLS(y - offset, x).fit()
    model = GLM(y, x, theirs[family.name](), offset, freq_weights=weights)
    results = model.fit(start, scale=1.0)  # left to estimate it, it fails on a perfect fit
    results.scale = dispersion
    return results
