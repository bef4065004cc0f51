"""Format 3, written out by hand. docs/saving.md describes it.

The names here are the format. A class may gain fields freely, but changing what is listed here
needs a new format number, and a migration to it.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from pynnet.data.response import Response
from pynnet.families.catalogue import FAMILIES
from pynnet.formula.columns import Expression
from pynnet.formula.contrasts import Contrast
from pynnet.formula.text import BagTerm, Tokens
from pynnet.io.codecs import (
    CODES,
    FLAG,
    INDEX,
    MARKS,
    MATRIX,
    NUMBER,
    TEXT,
    TEXTS,
    TREE,
    VALUE,
    VALUES,
    VECTOR,
    WHOLE,
    Codec,
    array,
    by_label,
    each,
    maybe,
    plain_value,
    record,
)
from pynnet.io.r.fit import RFit, RModel
from pynnet.models.avnnet.fit import AvnnetFit, AvnnetModel
from pynnet.models.baselines.additive import AdditiveFit, AdditiveModel
from pynnet.models.baselines.fit import NullFit, NullModel
from pynnet.models.baselines.linear.fit import LinearFit, LinearModel
from pynnet.models.bnn.fit import BnnFit, BnnModel
from pynnet.models.fit import Fit, Model
from pynnet.models.mlp.fit import MlpFit, MlpModel
from pynnet.models.multinom.fit import MultinomFit, MultinomModel
from pynnet.models.multinom.separation import Separation
from pynnet.models.nnet.fit import NnetFit, NnetModel
from pynnet.network.shape import Activation
from pynnet.optimize.minibatch import Progress
from pynnet.optimize.penalty import ChosenPenalty, Penalty
from pynnet.optimize.whitening import Basis
from pynnet.predictors.additive import AdditivePredictor, Columns
from pynnet.predictors.coding import Coding
from pynnet.predictors.network import AveragePredictor, NetworkPredictor
from pynnet.predictors.posterior import PosteriorPredictor
from pynnet.predictors.predictor import Parametric
from pynnet.predictors.scaling import Scaling
from pynnet.predictors.splines import Spline
from pynnet.tables.values import Factor, Matrix, Value

Functions = Mapping[str, Callable[..., Any]]
Document = dict[str, Any]

# The predictor

_FACTOR = record(Factor, codes=CODES, levels=VALUES, kind=TEXT, ordered=FLAG)
_COLUMNS = record(Matrix, values=MATRIX, names=TEXTS)


def _write_variable(value: Value) -> Any:
    return {Factor: _FACTOR, Matrix: _COLUMNS}.get(type(value), VALUE).write(value)


def _read_variable(stored: Any) -> Value:
    keys = stored if isinstance(stored, dict) else ()
    codec = (
        _FACTOR if "codes" in keys else _COLUMNS if "values" in keys else plain_value(np.ndarray)
    )
    return cast(Value, codec.read(stored))


_VARIABLES = by_label(Codec(_write_variable, _read_variable))
_EXPRESSION = record(
    Expression,
    label=TEXT,
    tree=TREE,
    recipe=maybe(TREE),
    suffixes=TEXTS,
    levels=maybe(VALUES),
    contrast=maybe(
        record(Contrast, name=maybe(TEXT), suffixes=TEXTS, matrix=maybe(MATRIX), base=WHOLE)
    ),
)
_DESIGN = record(
    dict,
    formula=maybe(TEXT),
    response=record(
        Response,
        name=TEXT,
        columns=TEXTS,
        levels=maybe(VALUES),
        expression=_EXPRESSION,
        categories=maybe(VALUES),
        ordered=FLAG,
    ),
    intercept=FLAG,
    term_factors=by_label(TEXTS),
    expressions=by_label(_EXPRESSION),
    offsets=TEXTS,
    prototypes=_VARIABLES,
    levels=by_label(VALUES),
    indicator=MARKS,
    bags=by_label(
        record(
            BagTerm,
            label=TEXT,
            tree=maybe(TREE),
            top=maybe(WHOLE),
            dim=maybe(WHOLE),
            trainable=FLAG,
            tokenizer=maybe(TEXT),
            split=FLAG,
            tokens=VALUES,
            vectors=maybe(MATRIX),
        )
    ),
    functions=TEXTS,  # by name only
    constants=by_label(VALUE),
    array_order=maybe(TEXTS),
    named=FLAG,
)
_FAMILY = record(lambda name, extras: FAMILIES[name].at(extras), name=TEXT, extras=VECTOR)
_ACTIVATION = Codec(lambda units: units.name.lower(), lambda name: Activation[name.upper()])
NETWORK = record(
    dict,
    network=record(dict, hidden=each(WHOLE), skip=FLAG, activation=_ACTIVATION),
    scaling=maybe(
        record(Scaling, x_centre=VECTOR, x_scale=VECTOR, y_centre=VECTOR, y_scale=VECTOR)
    ),
)
ADDITIVE = record(
    dict,
    columns=record(Columns, kept=CODES, centre=VECTOR, scale=VECTOR, intercept=FLAG),
    splines=each(record(Spline, column=WHOLE, knots=VECTOR, mix=MATRIX)),
)
_STACK = array(np.float64, 3)
POSTERIOR = record(
    dict,
    coding=record(
        Coding,
        centre=VECTOR,
        mix=MATRIX,
        terms=CODES,
        numeric=MARKS,
        knee_centre=VECTOR,
        knee=VECTOR,
        soft_centre=VECTOR,
        soft_scale=VECTOR,
    ),
    size=WHOLE,
    linear=_STACK,
    link_centre=VECTOR,
    link_scale=NUMBER,
    dispersions=VECTOR,
    overdispersion=VECTOR,
    variance_slopes=MATRIX,
    intercepts=_STACK,
    group_sd=VECTOR,
)
PREDICTOR = record(dict, design=_DESIGN, family=_FAMILY, binary=FLAG, wts=array(np.float64, 1, 2))

# The training

_INPUTS = record(dict, x=MATRIX, offset=maybe(MATRIX), bags=each(record(dict, matrix=VALUE)))
ROWS = record(
    dict,
    inputs=_INPUTS,
    labelled=FLAG,
    y=plain_value(np.ndarray),
    weights=VECTOR,
    weighted=FLAG,
    weights_type=maybe(TEXT),
    groups=maybe(CODES),
    weights_name=maybe(TEXT),
    groups_name=maybe(TEXT),
    index=INDEX,
    rows=CODES,
    n_source=WHOLE,
    n_omitted=WHOLE,
    other_variables=_VARIABLES,
    tokens=by_label(record(Tokens, counts=VALUE, labels=VALUES, vectors=maybe(MATRIX))),
    padding=VALUE,
)
VALIDATION = record(dict, inputs=_INPUTS, y=plain_value(np.ndarray), weights=VECTOR)
SOURCE = record(dict, subset=VALUE, na_action=TEXT, contrasts=VALUE, captured=by_label(VALUE))
_DECAY = plain_value(int, float, np.ndarray)
_GIVEN = record(Penalty, decay=_DECAY, decays=VECTOR)
_CHOSEN = record(
    ChosenPenalty, decay=NUMBER, decays=VECTOR, cost=NUMBER, tried=VECTOR, losses=VECTOR, folds=TEXT
)
_PENALTY = Codec(
    lambda penalty: (_CHOSEN if penalty.chosen else _GIVEN).write(penalty),
    lambda stored: (_CHOSEN if "tried" in stored else _GIVEN).read(stored),
)
_ENDS = record(dict, value=VECTOR, convergence=CODES, iterations=CODES)
TUNING = record(
    dict,
    family=_FAMILY,
    grid=VALUE,
    average=WHOLE,
    metric=TEXT,
    rule=TEXT,
    folds=plain_value(int, np.ndarray, tuple),
    repeats=WHOLE,
    walks=FLAG,
)


class Kind(NamedTuple):
    """How one kind of fit is stored. Its arguments are its model's fields, by their names."""

    fit: type[Fit]
    model: type[Model]
    predictor: type[Parametric]
    results: Codec
    optimiser: Codec = record(dict)


KINDS = {
    "nnet": Kind(
        NnetFit,
        NnetModel,
        NetworkPredictor,
        record(dict, penalty=_PENALTY, solutions=_ENDS, winner=WHOLE),
        record(dict, solutions=record(dict, wts=MATRIX)),
    ),
    "avnnet": Kind(
        AvnnetFit, AvnnetModel, AveragePredictor, record(dict, penalty=_PENALTY, solutions=_ENDS)
    ),
    "multinom": Kind(
        MultinomFit,
        MultinomModel,
        NetworkPredictor,
        record(
            dict,
            basis=record(Basis, centre=VECTOR, matrix=MATRIX, spread=VECTOR, aliased=MARKS),
            theta=VECTOR,
            value=NUMBER,
            convergence=WHOLE,
            iterations=WHOLE,
            runaway=maybe(record(Separation, columns=MARKS, classes=array(bool, 2))),
            rescued=FLAG,
        ),
    ),
    "mlp": Kind(
        MlpFit,
        MlpModel,
        NetworkPredictor,
        record(dict, epoch=WHOLE, held_out=MARKS, scores=MATRIX),
        record(
            dict,
            averages=MATRIX,
            kept=each(record(Progress, epoch=WHOLE, wts=VECTOR, averages=MATRIX)),
        ),
    ),
    "bnn": Kind(
        BnnFit,
        BnnModel,
        PosteriorPredictor,
        record(dict, scales=_STACK, iterations=WHOLE, acceptance=VECTOR),
    ),
    "null": Kind(NullFit, NullModel, AdditivePredictor, record(dict, rescued=FLAG)),
    "linear": Kind(LinearFit, LinearModel, AdditivePredictor, record(dict, rescued=FLAG)),
    "additive": Kind(
        AdditiveFit,
        AdditiveModel,
        AdditivePredictor,
        record(dict, rescued=FLAG, shares=VECTOR, lambdas=maybe(MATRIX)),
    ),
    "from_r": Kind(
        RFit,
        RModel,
        NetworkPredictor,
        record(
            dict,
            value=NUMBER,
            convergence=WHOLE,
            r_fitted=MATRIX,
            r_residuals=MATRIX,
            row_names=INDEX,
            r_deviance=maybe(NUMBER),
            r_edf=maybe(NUMBER),
        ),
    ),
}
