"""The `mlp` function: its arguments, and their checks."""

from collections.abc import Iterable
from typing import Any, cast

from pynnet.data.source import Source
from pynnet.models.mlp.fit import MlpFit, MlpModel
from pynnet.rng import RRandom


def mlp(
    formula: Any = None,
    data: Any = None,
    hidden: int | Iterable[int] = (10, 10),
    *,
    family: str | None = None,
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
    family : str, optional
        As for `nnet`, in place of `output`.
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
    model = MlpModel(
        hidden=hidden,
        family=family,
        activation=activation,
        output=output,
        dropout=dropout,
        decay=decay,
        optimizer=optimizer,
        learning_rate=learning_rate,
        momentum=momentum,
        epochs=epochs,
        batch_size=batch_size,
        validation=validation,
        patience=patience,
        snapshots=snapshots,
        standardize=standardize,
        seed=seed,
    )
    source = Source(weights, weights_type, groups, subset, na_action, contrasts)
    return cast(MlpFit, model.call(source, formula, data, x, y))
