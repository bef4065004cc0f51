"""Checks that the arrays of a fit from a file agree, since the kernels check no bounds."""

from typing import Any

import numpy as np

from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.io.codecs import require
from pynnet.models.avnnet.fit import AvnnetFit
from pynnet.models.bnn.fit import BnnFit
from pynnet.models.fit import Fit
from pynnet.models.mlp.arguments import Validation
from pynnet.models.mlp.fit import MlpFit
from pynnet.models.multinom.fit import MultinomFit
from pynnet.models.nnet.fit import NnetFit
from pynnet.predictors.additive import AdditivePredictor
from pynnet.predictors.network import AveragePredictor, NetworkPredictor
from pynnet.predictors.predictor import Predictor


def check_shapes(fit: Fit) -> None:
    """Raise a ValueError that names the first part of `fit` that disagrees with the rest."""
    _predictor(fit.predictor)
    if (sample := fit.training) is None:
        return
    n = len(sample)
    _rows(sample.design, sample.inputs, sample.y, sample.weights)
    require(len(sample.index) == len(sample.rows) == n > 0, "the row labels")
    _codes("the rows' positions", sample.rows, n, sample.n_source)
    if sample.groups is not None:
        _codes("the groups", sample.groups, n, n)
    require(all(counts.counts.shape[0] == n for counts in sample.tokens.values()), "the tokens")
    require(all(len(value) == n for value in sample.other_variables.values()), "the variables")
    if isinstance(fit, NnetFit | AvnnetFit):
        model, found = fit.recipe if isinstance(fit, NnetFit) else fit.recipe.member, fit.solutions
        require(model.network(sample) == fit.network, "the network")
        _shaped("the decay", (fit.network.size,), fit.penalty.decays)
        _shaped("the starts", (len(found.value), fit.network.size), found.wts)
        _shaped("the starts", found.value.shape, found.convergence, found.iterations)
        require(0 <= getattr(fit, "winner", 0) < len(found.value), "the starts")
    elif isinstance(fit, MultinomFit):
        network, basis = fit.network, fit.basis
        require(not network.hidden and not (fit.firth and fit.runaway), "the model")
        _shaped("the basis", (network.inputs + 1, fit.rank), basis.matrix)
        _shaped("the basis", (network.inputs,), basis.centre, basis.spread, basis.aliased)
        _shaped("the coefficients", ((network.outputs - 1) * fit.rank,), fit.theta)
    elif isinstance(fit, BnnFit):
        draws, groups = fit.predictor.intercepts.shape[:2]
        _shaped("the scales", (draws, 2, len(fit.design.blocks)), fit.scales)
        require(draws % fit.recipe.chains == 0 and len(fit._labels) == groups, "the draws")
        require(groups == (0 if sample.groups is None else sample.groups.max() + 1), "the groups")
    elif isinstance(fit, MlpFit):
        require(fit.recipe.network(sample) == fit.network, "the network")
        _shaped("the validation rows", (n,), fit.held_out)
        if isinstance(fit.recipe.validation, Validation):
            _rows(sample.design, *fit.recipe.validation[:3])
        _shaped("the optimizer", (2, fit.wts.size), fit.averages, *(s.averages for s in fit.kept))
        _shaped("the snapshots", fit.wts.shape, *(state.wts for state in fit.kept))


def _shaped(part: str, shape: tuple[int, ...], *arrays: Any) -> None:
    require(all(array.shape == shape for array in arrays), part)


def _codes(part: str, codes: Any, length: int, count: int) -> None:
    require(codes.shape == (length,) and codes.dtype.kind == "i", part)
    require(((codes >= 0) & (codes < count)).all(), part)


def _predictor(predictor: Predictor) -> None:
    extras = predictor.family.extra_labels(len(predictor.names))
    _shaped("the family", (len(extras),), predictor.family.extras)
    if isinstance(predictor, AdditivePredictor):
        x = predictor.columns.matrix(
            np.zeros((1, len(predictor.design.columns))), predictor.splines
        )
        _shaped("the weights", (x.size * len(predictor.link_names),), predictor.wts)
    elif isinstance(predictor, NetworkPredictor):
        network, scaling = predictor.network, predictor.scaling
        sizes = (
            *network.hidden,
            *(table.dim for table in network.embeddings if table.dim is not None),
        )
        require(all(size > 0 for size in sizes), "the layers")
        require(predictor.wts.ndim == 1 + isinstance(predictor, AveragePredictor), "the weights")
        if scaling is not None:
            _shaped("the scaling", (network.inputs,), scaling.x_centre, scaling.x_scale)
            _shaped("the scaling", (network.outputs,), scaling.y_centre, scaling.y_scale)


def _rows(design: Design, inputs: Inputs, y: Any, weights: Any) -> None:
    n = len(y)
    _shaped("the inputs", (n, len(design.columns)), inputs.x)
    _shaped("the case weights", (n,), weights)
    require(inputs.offset is None or len(inputs.offset) == n, "the offset")
    if design.response.levels is None:
        require(y.shape == (n, len(design.response.columns)) and y.dtype == float, "the response")
    else:
        _codes("the classes", y, n, len(design.response.levels))
    for bag in inputs.bags:
        _shaped("the sparse inputs", (n, len(bag.tokens)), bag.matrix)
