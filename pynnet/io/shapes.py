"""Checks that the arrays of a fit from a file agree, since the kernels check no bounds."""

from typing import Any

import numpy as np
import pandas as pd

from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.data.targets import scorer_for
from pynnet.evaluate.grid_search import CRITERIA, GridSearch
from pynnet.formula.syntax import names_in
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
from pynnet.tables.values import Factor


def check_shapes(fit: Fit) -> None:
    """Raise a ValueError that names the first part of `fit` that disagrees with the rest."""
    _design(fit.design)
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
    _variables(sample)
    if sample.padding is not None:
        source, labels = sample.padding
        require(isinstance(labels, pd.Index), "the excluded rows")
        _codes("the excluded rows", source + 1, len(labels), n + 1)
    if isinstance(search := fit.selection, GridSearch):
        known = (*scorer_for(sample, search.family).names, *CRITERIA)
        require(np.shape(search.grid)[1:] == (2,) and search.metric in known, "the tuning")
        require(bool(search.average) == isinstance(fit, AvnnetFit), "the tuning")
        if isinstance(search.folds, np.ndarray):
            _shaped("the folds", (sample.n_source,), search.folds)
    if isinstance(fit, NnetFit | AvnnetFit):
        model, found = fit.recipe if isinstance(fit, NnetFit) else fit.recipe.member, fit.solutions
        require(model.network(sample) == fit.network, "the network")
        require(np.shape(fit.penalty.decay) in ((), (fit.network.size,)), "the decay")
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
        require(0 <= fit.epoch < len(fit.scores), "the epochs")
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


def _design(design: Design) -> None:
    response, expressions = design.response, design.expressions
    in_terms = {label for term in design.term_factors.values() for label in term}
    require({*in_terms, *design.offsets} - design.bags.keys() == expressions.keys(), "the terms")
    require(all(":".join(term) == k for k, term in design.term_factors.items()), "the terms")
    require(all(part.label == label for label, part in expressions.items()), "the terms")
    require(response.levels == response.expression.levels, "the classes")
    require(len(design.indicator) == len(design.columns), "the columns")
    require(design.formula is None or all(bag.tree for bag in design.bags.values()), "the terms")
    trees = [part.tree for part in (response.expression, *expressions.values())]
    names = {*design.variables, *(name for tree in trees for name in names_in(tree))}
    require(names <= design.prototypes.keys(), "the variables")
    parts = response.expression, *expressions.values(), *design.prototypes.values()
    tokens = [term.tokens for term in design.bags.values()]
    for levels in [getattr(part, "levels", None) or () for part in parts] + tokens:
        require(len(set(levels)) == len(levels), "the levels")


def _variables(sample: Sample) -> None:
    for name, value in sample.raw.items():
        require(len(value) == len(sample), "the variables")
        require(type(value) is type(sample.design.prototypes[name]), "the variables")
        if isinstance(value, Factor):
            _codes("the levels", value.codes + 1, len(sample), len(set(value.levels)) + 1)


def _predictor(predictor: Predictor) -> None:
    extras = predictor.family.extra_labels(len(predictor.names))
    _shaped("the family", (len(extras),), predictor.family.extras)
    if isinstance(predictor, AdditivePredictor):
        x = predictor.columns.matrix(
            np.zeros((1, len(predictor.design.columns))), predictor.splines
        )
        size = x.size * len(predictor.link_names)
        require(predictor.wts.shape in ((size,), (size + len(extras),)), "the weights")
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
