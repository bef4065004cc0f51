"""The `nnet` function: its arguments, and their checks."""

from typing import Any, cast

from numpy.typing import ArrayLike

from pynnet.data.source import Source
from pynnet.models.nnet.fit import NnetFit, NnetModel
from pynnet.rng import RRandom


def nnet(
    formula: Any = None,
    data: Any = None,
    size: int | None = None,
    *,
    family: str | None = None,
    weights: Any = None,
    weights_type: str | None = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Any = None,
    Wts: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    linout: bool | None = None,
    entropy: bool = False,
    softmax: bool = False,
    censored: bool = False,
    skip: bool = False,
    rang: float = 0.7,
    decay: float | ArrayLike | None = None,
    maxit: int | None = None,
    Hess: bool = False,
    trace: bool = False,
    MaxNWts: int | None = None,
    abstol: float = 1e-4,
    reltol: float = 1e-8,
    method: str = "bfgs",
    restarts: int | None = None,
    standardize: bool | None = None,
    seed: int | RRandom | None = None,
    n_jobs: int | None = None,
    x: Any = None,
    y: Any = None,
) -> NnetFit:
    """Fit a neural network with one hidden layer: R's model, by R's criterion.

    Call it as ``nnet(formula, data, size)`` or ``nnet(x, y, size)``.

    Parameters
    ----------
    formula : str, or the inputs x
        An R formula such as ``"O3 ~ temp + log(ibh)"``.
    data : data frame or dict, or the response y
        A text, categorical or logical response is classified.
    size : int, optional
        The number of hidden units; 0 needs `skip`. By default 8, or one for each output if there
        are more.
    family : str, optional
        "gaussian", "binomial", "poisson", "negative_binomial", "gamma", "ordinal" or
        "zero_inflated_poisson". Left out, it follows the response and R's switches.
    weights : str or array-like, optional
        Case weights, or their column.
    weights_type : {"frequency", "sampling", "precision"}, optional
        What the weights mean: repeated rows, survey weights or inverse variances. Whole numbers
        need it for all but fitting and predicting, unless the data are a frequency table.
    groups : str or array-like, optional
        Marks clustered rows, for standard errors, resampling and folds.
    subset : str or array-like, optional
        The rows to use: a condition such as ``"temp > 50"``, a mask, or positions from 0.
    na_action : {"omit", "exclude", "fail"}
        What to do with rows that have missing values.
    contrasts : dict, optional
        The coding of factors, as in ``{"g": "contr.sum"}``.
    Wts : array-like, optional
        Starting weights, in R's order. There is then one start.
    mask : array-like of bool, optional
        False for each weight that must stay at its start.
    linout : bool, optional
        Linear outputs. Left out, it is on for a numeric response other than zeros and ones; under
        ``method="r"``, for one with values outside [0, 1].
    entropy, softmax, censored : bool
        Fit by likelihood: of logistic outputs; of class counts; of sets of possible classes.
    skip : bool
        Join the inputs straight to the outputs too.
    rang : float
        Random starting weights are uniform on [-rang, rang].
    decay : float or array-like, optional
        The penalty on each squared weight: one number, or one per weight. Left out, it is chosen
        by cross-validation; or is 0, as in R, with ``method="r"``, ``size=0``, ``maxit=0`` or
        `Wts`.
    maxit : int, optional
        The most iterations of one start: 2000, or R's 100 under ``method="r"``.
    Hess : bool
        Compute the Hessian now, not on the first call of ``hessian()``.
    trace : bool
        Print the criterion every ten iterations. Starts then run one at a time.
    MaxNWts : int, optional
        Refuse a network with more weights.
    abstol, reltol : float
        Stop when the criterion, or its relative change, falls below these.
    method : {"bfgs", "r"}
        ``"bfgs"`` searches in centred and scaled coordinates, so raw data fit well. ``"r"``
        replays R's search, and gives R's numbers from R's seed.
    restarts : int, optional
        Starts, of which the lowest criterion wins: 10, or 1 under ``method="r"``. A chosen
        decay has 8, of which 4 are its folds' fits.
    standardize : bool, optional
        Fit to z-scores of the numeric inputs and of a linear-output response. Weights then
        refer to that scale; predictions stay in the data's units. Left out, it is on only to
        choose a decay for several responses. Gross outliers do not set the scale that hidden units
        read, except under ``method="r"``.
    seed : int or RRandom, optional
        As for R's ``set.seed``. Left out, one is drawn and kept in ``fit.seed``.
    n_jobs : int, optional
        As in joblib; by default all cores, when that pays. It never changes the result.
    x, y : array-like
        The inputs and the response, for calls that name them.

    Returns
    -------
    NnetFit

    Examples
    --------
    >>> import pynnet as pn
    >>> ozone = pn.datasets.load("ozone")
    >>> pn.nnet("O3 ~ .", ozone, seed=1).r_squared > 0.75
    True
    >>> pn.nnet("O3 ~ temp + ibh", ozone, size=2, decay=0.001, seed=1).r_squared > 0.7
    True
    """
    model = NnetModel(
        size=size,
        family=family,
        decay=decay,
        Wts=Wts,
        mask=mask,
        linout=linout,
        entropy=entropy,
        softmax=softmax,
        censored=censored,
        skip=skip,
        rang=rang,
        maxit=maxit,
        Hess=Hess,
        trace=trace,
        MaxNWts=MaxNWts,
        abstol=abstol,
        reltol=reltol,
        method=method,
        restarts=restarts,
        standardize=standardize,
        seed=seed,
        n_jobs=n_jobs,
    )
    source = Source(weights, weights_type, groups, subset, na_action, contrasts)
    return cast(NnetFit, model.call(source, formula, data, x, y))
