"""The `nnet` function: its arguments, and their checks."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pynnet.arguments import check_memory, choice, flag, number, whole_number
from pynnet.arrays import Floats, frozen
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.models.call import Call, read_call
from pynnet.models.nnet.diagnose import diagnose
from pynnet.models.nnet.fit import MAXIT, RESTARTS, NnetFit, NnetModel
from pynnet.models.nnet.penalty import FOLDS
from pynnet.models.outputs import choose_output, count_outputs, is_binary
from pynnet.network.shape import Network, Output
from pynnet.optimize.restarts import Control
from pynnet.rng import RRandom, resolve_seed

SIZE = 8


def nnet(
    formula: Any = None,
    data: Any = None,
    size: int | None = None,
    *,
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
        choose a decay for several responses.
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
    sample, call = read_call(nnet, locals())
    recipe = nnet_recipe(sample, **call.options)
    fit = recipe.fit(sample, flag("trace", trace))
    settle_seed(call, recipe, fit.wts.size)
    fit = replace(fit, call=call)
    diagnose(fit)
    if flag("Hess", Hess):
        fit.hessian()
    return fit


def nnet_recipe(sample: Sample, **arguments: Any) -> NnetModel:
    """Check `nnet`'s model arguments against a sample, and fill in the defaults."""
    given = (nnet.__kwdefaults__ or {}) | {"size": None} | arguments
    method, rang = choice("method", given["method"], MAXIT), number("rang", given["rang"])
    linout = None if given["linout"] is None else flag("linout", given["linout"])
    entropy, softmax, censored = (flag(k, given[k]) for k in ("entropy", "softmax", "censored"))
    output = choose_output(sample, linout, entropy, softmax, censored, as_r=method == "r")
    outputs = count_outputs(sample, output)
    size = max(SIZE, outputs) if given["size"] is None else whole_number("size", given["size"])
    if not (skip := flag("skip", given["skip"])) and size == 0:
        raise PynnetError("size=0 leaves the inputs unconnected. Add skip=True.")
    maxit = MAXIT[method] if given["maxit"] is None else whole_number("maxit", given["maxit"])
    random_start = given["Wts"] is None
    own_criterion = given["decay"] is None and method == "bfgs" and random_start and maxit > 0
    if own_criterion and linout is None and is_binary(sample, output):
        output = Output.ENTROPY
    chosen, standardize = own_criterion and size > 0, given["standardize"]
    if standardize is None:  # or the response in the largest units would choose for them all
        standardize = chosen and output == Output.LINEAR and outputs > 1
    if given["restarts"] is not None:
        restarts = whole_number("restarts", given["restarts"], 1)
        if restarts > 1 and not (random_start and rang):
            same = "rang=0" if random_start else "Wts"
            raise PynnetError(f"With {same}, all {restarts} restarts would be alike. Drop one.")
    else:
        one_minimum = size == 0 and output not in (Output.LOGISTIC, Output.CENSORED)
        several = method == "bfgs" and random_start and rang and maxit and not one_minimum
        restarts = (2 * FOLDS if chosen else RESTARTS) if several else 1

    seed = given["seed"]
    recipe = NnetModel(
        output=output,
        size=size,
        decay=None if chosen else 0.0,
        seed=seed.seed if isinstance(seed, RRandom) else resolve_seed(seed),
        drawn=seed.drawn if isinstance(seed, RRandom) else 0,
        limits=Control(maxit, number("abstol", given["abstol"]), number("reltol", given["reltol"])),
        restarts=restarts,
        skip=skip,
        rang=rang,
        method=method,
        standardize=flag("standardize", standardize),
        random_start=random_start,
        n_jobs=given["n_jobs"],
    )
    network = recipe.network(sample)
    _check_size(network, restarts, given["MaxNWts"])
    return replace(recipe, **_per_weight(network, given["decay"], given["Wts"], given["mask"]))


def settle_seed(call: Call, recipe: NnetModel, weights: int) -> None:
    """Move a stream past the draws for so many weights, and keep a seed that repeats the call."""
    seed = call.options.get("seed")
    if isinstance(seed, RRandom) and recipe.random_start and recipe.rang > 0:
        seed.skip(recipe.restarts * weights)
    if not recipe.drawn:
        call.options["seed"] = recipe.seed


def _check_size(network: Network, restarts: int, most: int | None) -> None:
    if most is not None and network.size > whole_number("MaxNWts", most, 1):
        raise PynnetError(f"The network has {network.size:,} weights, more than MaxNWts={most}.")
    what = f"{restarts:,} start(s) of a network with {network.size:,} weights"
    sheet = 1000 * (network.width + sum(network.hidden) + network.outputs)
    numbers = network.size * (4 * restarts + 80) + sheet
    check_memory(what, numbers, "Use a smaller size, or fewer restarts.")


def _per_weight(network: Network, decay: Any, start: Any, mask: Any) -> dict[str, Any]:
    settled: dict[str, Any] = {}
    if isinstance(decay, list | tuple) or np.ndim(decay):
        settled["decay"] = _one_per_weight("decay", decay, network)
        number("decay", float(settled["decay"].min()))
    elif decay is not None:
        settled["decay"] = number("decay", decay)
    if start is not None:
        settled["start"] = _one_per_weight("Wts", start, network)
    if mask is not None:
        switches = _one_per_weight("mask", mask, network)
        if not np.isin(switches, (0, 1)).all():
            raise PynnetError("mask must be True or False for each weight.")
        settled["mask"] = frozen(switches, bool)
    return settled


def _one_per_weight(name: str, values: Any, network: Network) -> Floats:
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise PynnetError(f"{name} must hold a number for each weight: {error}.") from None
    if array.shape != (network.size,):
        shape = f"{network.inputs}-{sum(network.hidden)}-{network.outputs}"
        raise PynnetError(
            f"{name} has {' by '.join(map(str, array.shape)) or 1} values, but this {shape} "
            f"network has {network.size} weights. Give one for each, in the order of coef()."
        )
    if not np.isfinite(array).all():
        raise PynnetError(f"{name} has {array[~np.isfinite(array)][0]}; all must be finite.")
    return frozen(array)
