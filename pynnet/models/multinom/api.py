"""The `multinom` function: its arguments, and their checks."""

from typing import Any, cast

from pynnet.data.source import Source
from pynnet.models.multinom.estimate import CONTROL
from pynnet.models.multinom.fit import MultinomFit, MultinomModel


def multinom(
    formula: Any = None,
    data: Any = None,
    *,
    weights: Any = None,
    weights_type: str | None = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Any = None,
    reference: Any = None,
    censored: bool = False,
    decay: float = 0.0,
    firth: bool = False,
    robust: bool = False,
    Wts: Any = None,
    maxit: int = CONTROL.maxit,
    abstol: float = CONTROL.abstol,
    reltol: float = CONTROL.reltol,
    trace: bool = False,
    MaxNWts: int | None = None,
    Hess: bool = False,
    summ: int = 0,
    model: bool = False,
    x: Any = None,
    y: Any = None,
) -> MultinomFit:
    """Fit a multinomial log-linear model by maximum likelihood.

    Call it as ``multinom(formula, data)`` or ``multinom(x, y)``.

    Parameters
    ----------
    formula : str, or the inputs x
        An R formula such as ``"Sat ~ Infl + Type"``. The response is a column of classes, of any
        type, or counts as in ``cbind(a, b, c)``. An offset has a column for each class; with two
        classes, one column is added to the log odds of the second.
    data : data frame or dict, or the response y
    weights : str or array-like, optional
        Case weights, or their column.
    weights_type : {"frequency", "sampling", "precision"}, optional
        What the weights mean. Whole numbers need it for all but fitting and predicting, unless the
        data are a frequency table.
    groups : str or array-like, optional
        Marks clustered rows, for standard errors, resampling and folds.
    subset : str or array-like, optional
        The rows to use: a condition such as ``"age > 20"``, a mask, or positions from 0.
    na_action : {"omit", "exclude", "fail"}
        What to do with rows that have missing values.
    contrasts : dict, optional
        The coding of factors, as in ``{"g": "contr.sum"}``.
    reference : optional
        The baseline class; the first by default.
    censored : bool
        The response's columns mark the classes that each row may be in.
    decay : float
        The penalty on each squared coefficient, intercepts included.
    firth : bool
        Use Firth's bias-reduced estimates, which are finite even if the classes are separated,
        and do not depend on the predictors' units. Not with `decay` or `censored`.
    robust : bool
        Use sandwich standard errors. `groups` and sampling weights always do.
    Wts : array-like, optional
        Starting weights: another fit's `wts`, or R's, in which each class has one more. The
        maximum does not depend on them; ``maxit=0`` stays there.
    maxit : int
        The most iterations.
    abstol, reltol : float
        When the quasi-Newton search hands over to Newton's method, which goes on to the maximum.
    trace : bool
        Print the criterion every ten iterations.
    MaxNWts : int, optional
        Refuse a model with more coefficients.
    Hess, summ, model
        Accepted so that R's calls run; they change nothing. The Hessian is computed when it is
        needed, and a fit always keeps its rows.
    x, y : array-like
        The inputs and the response, for calls that name them.

    Returns
    -------
    MultinomFit

    Examples
    --------
    >>> import pynnet as pn
    >>> housing = pn.datasets.load("housing")
    >>> fit = pn.multinom("Sat ~ Infl + Type + Cont", housing, weights="Freq")
    >>> round(fit.aic, 2)
    3498.08
    """
    arguments = MultinomModel(
        reference=reference,
        censored=censored,
        decay=decay,
        firth=firth,
        robust=robust,
        Wts=Wts,
        maxit=maxit,
        abstol=abstol,
        reltol=reltol,
        trace=trace,
        MaxNWts=MaxNWts,
    )
    source = Source(weights, weights_type, groups, subset, na_action, contrasts)
    return cast(MultinomFit, arguments.call(source, formula, data, x, y))
