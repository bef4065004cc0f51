"""The `multinom` function: its arguments, and their checks."""

from dataclasses import replace
from typing import Any

import numpy as np

from pynnet.arguments import check_memory, flag, number, whole_number
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError, suggestion, warn
from pynnet.models.call import read_call
from pynnet.models.multinom.estimate import LIMITS
from pynnet.models.multinom.fit import MultinomFit, MultinomModel
from pynnet.models.multinom.summary import cautions
from pynnet.models.network_fit import training_data
from pynnet.models.nnet.diagnose import flattened_text
from pynnet.models.outputs import check_response
from pynnet.network.shape import Output
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import Control
from pynnet.tables.values import listing

_MANY_CLASSES = 20  # beyond this, classes of one or two rows each suggest a quantity or an id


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
    maxit: int = LIMITS.maxit,
    abstol: float = LIMITS.abstol,
    reltol: float = LIMITS.reltol,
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
    sample, call = read_call(multinom, locals(), classes=True)
    classes = _classes(sample)
    recipe = MultinomModel(
        output=_output(sample, flag("censored", censored)),
        reference=0 if reference is None else _position(reference, classes),
        decay=number("decay", decay),
        robust=flag("robust", robust),
        limits=Control(
            whole_number("maxit", maxit), number("abstol", abstol), number("reltol", reltol)
        ),
        firth=flag("firth", firth),
    )
    _check_firth(recipe, sample)
    offset = sample.inputs.offset
    if offset is not None and offset.shape[1] == 1 and len(classes) == 2 and recipe.reference:
        raise PynnetError(
            f"With reference={reference!r}, one offset could belong to either class. Give a "
            f"column for each of {listing(classes)}, as in offset(cbind(a, b))."
        )
    _check_size(sample, len(classes), MaxNWts)
    fit = replace(recipe.fit(sample, _report if flag("trace", trace) else None), call=call)
    if trace:
        ending = f"stopped after {fit.iterations} iterations" if fit.convergence else "converged"
        print(f"final  value {fit.value:f} \n{ending}")
    if found := _empty_classes(fit) + cautions(fit) + _decay_cautions(fit):
        warn(" ".join(found))
    return fit


def _check_firth(recipe: MultinomModel, sample: Sample) -> None:
    if recipe.firth:
        sample.cases.require_type("Firth's estimates")
    if recipe.firth and recipe.decay:
        raise PynnetError(
            "firth=True and decay are two different penalties. Keep one: firth=True gives finite "
            "estimates in any units, and needs decay=0."
        )
    if recipe.firth and recipe.output == Output.CENSORED:
        raise PynnetError(
            "firth=True removes bias only if every row's class is known, so it cannot go with "
            "censored=True. For finite estimates from censored classes, use decay."
        )


def _empty_classes(fit: MultinomFit) -> list[str]:
    cases = fit.sample.weights @ fit.targets
    empty = [name for name, count in zip(fit.output_names, cases, strict=True) if count == 0]
    if not empty:
        return []
    return [
        f"No case is in the class(es) {listing(empty)}: every weight or count is 0. Leave them "
        "out, with subset or from cbind()."
    ]


def _decay_cautions(fit: MultinomFit) -> list[str]:
    if not fit.decay or not fit.coefnames:
        return []
    network, sample = fit.network, fit.sample
    units = Preconditioner.of(network, training_data(network, sample, None), sample.weights)
    remedy = "Write scale(x) for such a term, so that decay treats all variables alike."
    text = flattened_text(fit, np.full(network.size, fit.decay), units, remedy)
    return [text] if text else []


def _classes(sample: Sample) -> tuple[Any, ...]:
    response = sample.design.response
    classes = response.levels or response.columns
    cases = max(sample.weights.sum(), len(sample))
    if response.levels and len(classes) > max(_MANY_CLASSES, cases / 2):
        raise PynnetError(
            f"{response.name} has {len(classes):,} different values in {len(sample):,} rows, too "
            "many to be classes. For a quantity use nnet(), or make classes with cut()."
        )
    return classes


def _output(sample: Sample, censored: bool) -> Output:
    response = sample.design.response
    if response.levels is None:
        check_response(sample, Output.CENSORED if censored else Output.SOFTMAX)
    elif censored:
        raise PynnetError(
            f"censored=True needs a column for each class, as in cbind(a, b, c), that marks each "
            f"row's possible classes. {response.name} gives every row one class."
        )
    return Output.CENSORED if censored else Output.SOFTMAX


def _position(reference: Any, classes: tuple[Any, ...]) -> int:
    if np.ndim(reference) == 0:
        for names, wanted in ((classes, reference), (tuple(map(str, classes)), str(reference))):
            if wanted in names:
                return names.index(wanted)
    raise PynnetError(
        f"reference must be one of the classes {listing(classes)}, not {reference!r}."
        + suggestion(reference, classes)
    )


def _check_size(sample: Sample, classes: int, most: int | None) -> None:
    count = (classes - 1) * (len(sample.design.columns) + sample.design.intercept)
    if most is not None and count > whole_number("MaxNWts", most, 1):
        raise PynnetError(f"The model has {count:,} coefficients, more than MaxNWts={most}.")
    check_memory(
        f"A model with {classes:,} classes and {count:,} coefficients",
        8 * count**2 + 3 * classes * len(sample),
        "Use fewer terms or classes, or mlp(), which needs no Hessian.",
    )


def _report(iteration: int, value: float) -> None:
    if iteration <= 1:
        print(f"initial  value {value:f} ")
    elif iteration % 10 == 0:
        print(f"iter{iteration:4d} value {value:f}", flush=True)
