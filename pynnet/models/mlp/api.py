"""The `mlp` function: its arguments, and their checks."""

import math
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from pynnet.arguments import check_memory, choice, flag, number, share, whole_number
from pynnet.data.observed import read_observed, scorable
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError, warn
from pynnet.models.call import Reused, read_call
from pynnet.models.mlp.fit import MlpFit, MlpModel
from pynnet.models.mlp.training import Validation
from pynnet.models.outputs import check_response
from pynnet.network.shape import Activation, Output
from pynnet.rng import RRandom, resolve_seed

_OUTPUTS = {"linear": Output.LINEAR, "logistic": Output.ENTROPY, "softmax": Output.SOFTMAX}
# Each optimizer's default learning rate and momentum.
_OPTIMIZERS = {
    "adam": (0.001, 0.9),
    "rmsprop": (0.001, 0.0),
    "sgd": (0.01, 0.0),
    "bfgs": (0.0, 0.0),
}
# Logistic units need weights up to four times those of tanh units, and so longer steps.
_LOGISTIC_RATES = {"adam": 0.007, "rmsprop": 0.005, "sgd": 0.1}
_EPOCHS, _FEWEST_STEPS = 100, 1000
_REFIT_VALIDATION = 0.1


def mlp(
    formula: Any = None,
    data: Any = None,
    hidden: int | Iterable[int] = (10, 10),
    *,
    activation: str = "relu",
    output: str | None = None,
    dropout: float = 0.0,
    decay: float = 0.0,
    optimizer: str = "adam",
    learning_rate: float | None = None,
    momentum: float | None = None,
    epochs: int | None = None,
    batch_size: int = 32,
    validation: Any = None,
    patience: int | None = None,
    snapshots: bool | Iterable[int] = False,
    standardize: bool | str = True,
    seed: int | RRandom | None = None,
    weights: Any = None,
    weights_type: str | None = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Any = None,
    x: Any = None,
    y: Any = None,
) -> MlpFit:
    """Train a network with any number of hidden layers.

    Call it as ``mlp(formula, data, hidden)`` or ``mlp(x, y, hidden)``.

    Parameters
    ----------
    formula : str, or the inputs x
        As for `nnet`, and with the terms ``words(text, top=10000)`` and ``embed(word, dim=8)``.
        x may be a SciPy sparse matrix, which is never made dense.
    data : data frame or dict, or the response y
        A text, categorical or logical response is classified.
    hidden : int or sequence of int
        The units in each hidden layer.
    activation : {"relu", "tanh", "logistic"}
        The function of the hidden units.
    output : {"linear", "logistic", "softmax"}, optional
        Logistic outputs are independent of each other, and fitted by cross-entropy. By default
        logistic for two classes or zeros and ones, softmax for more classes, and else linear.
    dropout : float
        The chance that a hidden unit is silenced for a training row.
    decay : float
        The penalty on each squared weight, added to the summed loss as in `nnet`.
    optimizer : {"adam", "rmsprop", "sgd", "bfgs"}
        BFGS uses all rows at once, and an epoch is one iteration.
    learning_rate : float, optional
        0.001, or 0.01 for SGD. For logistic units 0.007, or 0.005 for RMSprop and 0.1 for SGD.
    momentum : float, optional
        0, or 0.9 for Adam, where it is the first moment's memory.
    epochs : int, optional
        Passes over the training rows: 100, or on a small table enough for 1,000 steps.
    batch_size : int
        Rows in each step.
    validation : float, data frame or (x, y), optional
        A share of the rows to hold out, or other rows, to score after each epoch.
    patience : int, optional
        Stop after so many epochs without a lower validation loss, and keep the best epoch.
    snapshots : bool or sequence of int
        Keep every epoch's weights, or these epochs', so that ``snapshot`` need not train again.
    standardize : bool or "minmax"
        Scale dense numeric inputs to z-scores or to [0, 1], and a linear response to z-scores,
        as learnt from the training rows.
    seed : int or RRandom, optional
        Left out, one is drawn and kept in ``fit.seed``.
    weights, weights_type, groups, subset, na_action, contrasts, x, y
        As for `nnet`. A validation share keeps each group on one side.

    Returns
    -------
    MlpFit

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.mlp("Species ~ .", pn.datasets.load("iris"), hidden=(10, 10), seed=1)
    >>> bool(fit.history["accuracy"].iloc[-1] > 0.9)
    True
    """
    sample, call = read_call(mlp, locals(), sparse=True, classes=output == "softmax")
    call.options["seed"] = seed = resolve_seed(seed)
    if isinstance(validation, Validation):
        if not isinstance(formula, Reused) or validation.formula != sample.design.expanded:
            raise PynnetError("With another formula or other rows, pass validation= again.")
        rows: Validation | None = validation
    else:
        rows = None if isinstance(validation, Real | None) else _rows(sample, validation)
    if patience is not None and validation is None:
        raise PynnetError(
            "patience watches the validation loss. Add validation=0.2, or a data set."
        )
    if rows is None:
        held_share = 0.0 if validation is None else share("validation", validation)
    else:
        # The data set may overlap a fold's held-out rows, so refits stop on a share of their own.
        held_share = 0.0 if patience is None else _REFIT_VALIDATION
        call.options["validation"] = rows  # and not the user's frame, with all its other columns
    units = Activation[choice("activation", activation, ("relu", "tanh", "logistic")).upper()]
    rate, memory = _step_settings(optimizer, units, learning_rate, momentum, dropout)
    batch_size = whole_number("batch_size", batch_size, 1)
    if epochs is None:
        steps = math.ceil(len(sample) / batch_size)
        epochs = _EPOCHS if optimizer == "bfgs" else max(_EPOCHS, math.ceil(_FEWEST_STEPS / steps))
    recipe = MlpModel(
        output=_output(sample, output),
        hidden=_layer_sizes(hidden),
        activation=units,
        optimizer=optimizer,
        learning_rate=rate,
        momentum=memory,
        epochs=whole_number("epochs", epochs),
        batch_size=batch_size,
        dropout=number("dropout", dropout, below=1),
        decay=number("decay", decay),
        standardize=_scaling(standardize),
        validation_share=held_share,
        patience=None if patience is None else whole_number("patience", patience, 1),
        snapshots=_snapshots(snapshots),
        seed=seed,
        start_as_tanh=units == Activation.LOGISTIC,
    )
    size = recipe.network(sample).size
    kept = recipe.epochs if recipe.snapshots is True else len(recipe.snapshots or ())
    numbers = size * ((60 if optimizer == "bfgs" else 15) + 3 * kept) + 1000 * sum(recipe.hidden)
    check_memory(f"Training {size:,} weights", numbers, "Use smaller layers, or fewer snapshots.")
    fit = replace(recipe.untrained(sample, rows), call=call).trained()
    if recipe.epochs and fit.deviance >= fit.null_deviance:
        remedy = "decay" if optimizer == "bfgs" else f"learning_rate than {rate:g}"
        warn(f"The fit is no better than the null model. Try more epochs, or another {remedy}.")
    return fit


def _output(sample: Sample, output: str | None) -> Output:
    response = sample.design.response
    if output is not None:
        chosen = _OUTPUTS[choice("output", output, _OUTPUTS)]
    elif response.levels is not None:
        chosen = Output.SOFTMAX if len(response.levels) > 2 else Output.ENTROPY
    else:
        chosen = Output.ENTROPY if np.isin(sample.y, (0, 1)).all() else Output.LINEAR
    if response.levels is None:
        return check_response(sample, chosen)
    if chosen == Output.LINEAR:
        raise PynnetError(f'output="linear" needs numbers, but {response.name} is a factor.')
    return chosen


def _layer_sizes(hidden: Any) -> tuple[int, ...]:
    sizes = hidden if isinstance(hidden, Iterable) else (hidden,)
    layers = tuple(whole_number("each size in hidden", units, 1) for units in sizes)
    if not layers:
        raise PynnetError("hidden needs at least one layer. For none, use multinom() or nnet().")
    return layers


def _step_settings(
    optimizer: str, units: Activation, rate: Any, momentum: Any, dropout: Any
) -> tuple[float, float]:
    defaults = _OPTIMIZERS[choice("optimizer", optimizer, _OPTIMIZERS)]
    if optimizer == "bfgs":
        unused = {"learning_rate": rate, "momentum": momentum, "dropout": dropout}
        for name in filter(unused.get, unused):
            raise PynnetError(f'optimizer="bfgs" has no {name}. Drop it, or use "adam".')
        return defaults
    usual = _LOGISTIC_RATES[optimizer] if units == Activation.LOGISTIC else defaults[0]
    return (
        usual if rate is None else number("learning_rate", rate, 1e-300),
        defaults[1] if momentum is None else number("momentum", momentum, below=1),
    )


def _scaling(standardize: Any) -> bool | str:
    if isinstance(standardize, str):
        return choice("standardize", standardize, ("minmax",))
    return flag("standardize", standardize)


def _snapshots(snapshots: Any) -> bool | tuple[int, ...]:
    if isinstance(snapshots, Iterable):
        return tuple(whole_number("each epoch in snapshots", epoch) for epoch in snapshots)
    return flag("snapshots", snapshots)


def _rows(sample: Sample, validation: Any) -> Validation:
    """Code a validation data set like the training rows."""
    design, is_pair = sample.design, isinstance(validation, tuple) and len(validation) == 2
    if is_pair == (design.formula is not None):
        expected = "a data frame" if is_pair else "a pair (x, y)"
        raise PynnetError(f"validation must be a share of the rows, or {expected}.")
    x, response = validation if is_pair else (validation, None)
    inputs = design.inputs(x)
    y, weights = read_observed(sample, x, len(inputs), response)
    usable = scorable(inputs.complete, weights)
    return Validation(inputs.take(usable), y[usable], weights[usable], design.expanded)
