"""Checks that the parts of a fit from a file agree, since the kernels check no bounds."""

from typing import Any

import numpy as np

from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.io.r.fit import RFit
from pynnet.models.avnnet.fit import AvnnetFit
from pynnet.models.fit import Fit
from pynnet.models.mlp.fit import MlpFit
from pynnet.models.multinom.fit import MultinomFit
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet.fit import NnetFit, NnetModel
from pynnet.models.outputs import count_outputs
from pynnet.network.shape import Activation, Output, Table


def check_agreement(fit: Any) -> None:
    """Raise a ValueError that names the first part of `fit` that disagrees with the rest."""
    _require(isinstance(fit, Fit) and isinstance(fit.output, Output), "the fit")
    if isinstance(fit, RFit):
        _shaped("the fitted values", (fit.nobs, fit.network.outputs), fit.r_fitted, fit.r_residuals)
        _network(fit, fit.predictor.sample)
        return
    sample = fit.sample
    _rows(sample, sample.inputs, sample.y, sample.weights)
    _require(len(sample.index) == len(sample) > 0, "the row labels")
    if sample.groups is not None:
        _codes("the groups", sample.groups, len(sample), len(sample))
    for counts in sample.tokens.values():
        _require(counts.counts.shape[0] == len(sample), "the tokens")
    _require(all(len(v) == len(sample) for v in sample.other_variables.values()), "the variables")
    if isinstance(fit, NetworkFit):
        _network(fit, sample)
    if isinstance(fit, NnetFit | AvnnetFit):
        _search(fit, fit.recipe if isinstance(fit, NnetFit) else fit.recipe.member)
    elif isinstance(fit, MultinomFit):
        _multinom(fit)
    elif isinstance(fit, MlpFit):
        _mlp(fit)


def _require(condition: Any, part: str) -> None:
    if not condition:
        raise ValueError(f"its parts disagree about {part}")


def _shaped(part: str, shape: tuple[int, ...], *arrays: Any, dtype: Any = np.float64) -> None:
    _require(all(array.shape == shape and array.dtype == dtype for array in arrays), part)


def _codes(part: str, codes: Any, length: int, count: int) -> None:
    _require(codes.shape == (length,) and codes.dtype.kind == "i", part)
    _require(((codes >= 0) & (codes < count)).all(), part)


def _rows(sample: Sample, inputs: Inputs, y: Any, weights: Any) -> None:
    design, n = sample.design, len(y)
    _shaped("the inputs", (n, len(design.columns)), inputs.x)
    _shaped("the inputs", (n,), inputs.complete, dtype=bool)
    _shaped("the case weights", (n,), weights)
    if inputs.offset is not None:
        _shaped("the offset", (n, inputs.offset.shape[1]), inputs.offset)
    if design.response.levels is None:
        _shaped("the response", (n, len(design.response.columns)), y)
    else:
        _codes("the classes", y, n, len(design.response.levels))
    terms = [(name, (n, len(term.tokens)), term.dim) for name, term in design.bags.items()]
    bags = [(bag.name, bag.matrix.shape, bag.dim) for bag in inputs.bags]
    _require(bags == terms, "the sparse inputs")


def _network(fit: NetworkFit, sample: Sample) -> None:
    network = fit.network
    sizes = network.outputs, *network.hidden, *(t.dim for t in network.tables if t.dim is not None)
    _require(all(type(size) is int and size > 0 for size in sizes), "the layers")
    _require(isinstance(network.activation, Activation), "the activation")
    _require(network.output is fit.output, "the kind of output")
    _require(network.inputs == len(sample.design.columns), "the number of inputs")
    _require(network.outputs == count_outputs(sample, fit.output), "the number of outputs")
    tables = tuple(Table(len(term.tokens), term.dim) for term in sample.design.bags.values())
    _require(network.tables == tables, "the sparse inputs")
    members = (fit.recipe.repeats,) if isinstance(fit, AvnnetFit) else ()
    _shaped("the weights", (*members, network.size), fit.wts)
    if fit.scaling is not None:
        _shaped("the scaling", (network.inputs,), fit.scaling.x_centre, fit.scaling.x_scale)
        _shaped("the scaling", (network.outputs,), fit.scaling.y_centre, fit.scaling.y_scale)


def _search(fit: NnetFit | AvnnetFit, recipe: NnetModel) -> None:
    size, found = fit.network.size, fit.solutions
    _require(recipe.network(fit.sample) == fit.network, "the network")
    _shaped("the restarts", (len(found.value), size), found.wts)
    for each in (recipe, *(recipe.search.cells if hasattr(recipe, "search") else ())):
        _require(each.size >= 0 and each.restarts > 0, "the settings")
        own = (each.network(fit.sample).size,)
        _require(np.shape(each.decay) in ((), own), "the decay")
        _require(each.start is None or each.start.shape == own, "the starting weights")
        if each.mask is not None:
            _shaped("the mask", own, each.mask, dtype=bool)


def _multinom(fit: MultinomFit) -> None:
    network, basis = fit.network, fit.basis
    _require(not network.hidden and 0 <= fit.recipe.reference < network.outputs, "the classes")
    _require(not (fit.firth and (fit.decay or fit.runaway)), "the penalty")
    _shaped("the basis", (network.inputs + 1, fit.rank), basis.matrix)
    _shaped("the basis", (network.inputs,), basis.centre, basis.spread)
    _shaped("the coefficients", ((network.outputs - 1) * fit.rank,), fit.theta)


def _mlp(fit: MlpFit) -> None:
    network, recipe = fit.network, fit.recipe
    _require(recipe.hidden == network.hidden and recipe.batch_size > 0, "the settings")
    _shaped("the validation rows", (fit.nobs,), fit.held_out, dtype=bool)
    if fit.validation is not None:
        _rows(fit.sample, *fit.validation[:3])
    moments = fit._training().start(recipe.seed).averages.shape
    _shaped("the optimizer", moments, fit.averages, *(state.averages for state in fit.kept))
    _shaped("the snapshots", (network.size,), *(state.wts for state in fit.kept))
