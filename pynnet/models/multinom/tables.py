"""The labelled tables of a multinomial fit."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pynnet.arguments import share
from pynnet.arrays import Floats
from pynnet.inference.uncertainty import t_quantile
from pynnet.models.multinom.covariance import TEST_COLUMNS, nested_test, wald_test
from pynnet.models.network_fit import training_data
from pynnet.network.derivatives import hessian

if TYPE_CHECKING:
    from pynnet.models.multinom.fit import MultinomFit


def shaped(fit: "MultinomFit", values: Floats) -> Any:
    """Label a value for each coefficient, as R lays out ``coef``."""
    classes = fit.compared
    if len(classes) == 1:
        return pd.Series(values, fit.vcoefnames, name=classes[0])
    return pd.DataFrame(values.reshape(len(classes), -1), classes, fit.vcoefnames)


def square(fit: "MultinomFit", values: Floats) -> pd.DataFrame:
    """Label a value for each pair of coefficients."""
    labels = fit.vcoefnames
    if len(fit.compared) > 1:
        labels = [f"{name}:{term}" for name in fit.compared for term in labels]
    return pd.DataFrame(values, labels, labels)


def hessian_table(fit: "MultinomFit") -> pd.DataFrame:
    """Return the criterion's Hessian in the data's own units."""
    data = training_data(fit.network, fit.sample, None)
    loss = hessian(fit.network, fit.wts, data, fit.sample.weights)[fit.shown][:, fit.shown]
    return square(fit, loss + 2 * fit.decay * np.eye(len(loss)))


def coefficient_table(fit: "MultinomFit", level: float) -> pd.DataFrame:
    """Return each coefficient with its Wald test and limits."""
    from scipy.special import ndtr, stdtr

    estimates, errors, freedom = fit.estimates, fit.errors, fit.freedom
    reach = t_quantile(share("level", level), freedom) * errors
    statistic = estimates / np.where(errors > 0, errors, np.nan)
    tail = ndtr(-abs(statistic)) if np.isinf(freedom) else stdtr(freedom, -abs(statistic))
    columns = {"estimate": estimates, "std_error": errors, "statistic": statistic}
    columns |= {"p_value": 2 * tail, "lower": estimates - reach, "upper": estimates + reach}
    index = pd.MultiIndex.from_product([fit.compared, fit.vcoefnames], names=["class", "term"])
    return pd.DataFrame(columns, index)


def wald_table(fit: "MultinomFit") -> pd.DataFrame:
    """Test each term's coefficients, in all classes at once."""
    terms = fit.design.terms
    tests = [wald_test(fit, columns) for columns in terms.values()]
    return pd.DataFrame(tests, pd.Index(list(terms), name="term"), TEST_COLUMNS)


def ratio_name(fit: "MultinomFit") -> str:
    """Name the fit's kind of likelihood-ratio test."""
    return "Penalised likelihood-ratio" if fit.firth else "Likelihood-ratio"


def null_test(fit: "MultinomFit") -> pd.Series:
    """Test the fit against intercepts and offsets alone; without an intercept, offsets alone."""
    if fit.sandwich:
        name, result = "Wald", wald_test(fit, range(fit.network.inputs), finite_only=True)
    else:
        offsets = "".join(f" + {offset}" for offset in fit.design.offsets)
        null = fit.fit_alike(fit.sample.with_formula(f"~ {int(fit.design.intercept)}{offsets}"))
        name, result = ratio_name(fit), nested_test(null, fit)
    return pd.Series(result, TEST_COLUMNS, name=name)
