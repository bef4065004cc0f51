"""Jacobians and exact Hessians of networks with at most one hidden layer.

Every weight joins a source (1, an input or a hidden unit) to a unit. So a block of the Hessian
is a weighted cross-product of two units' sources, the row weights being the second derivatives
of the loss by those two units' inputs.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pynnet.arguments import check_memory
from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.network.evaluate import hidden_outputs, predict
from pynnet.network.kernels.workspace import Data, make_data
from pynnet.network.shape import Network
from pynnet.parallel import check_interrupt, run_local

_CHUNK_NUMBERS = 500_000  # a chunk's weighted sources stay in cache


def jacobian(network: Network, wts: Floats, data: Data) -> Floats:
    """Return the derivatives of the links, extras included: rows by links by weights."""
    check_memory("The Jacobian", data.n * network.outputs * network.size, "Use fewer rows.")
    state = _State.at(network, wts, data)
    result = np.zeros((data.n, network.outputs + network.extras, network.size))
    for k in range(1, 1 + network.extras):
        result[:, -k, -k] = 1.0
    if network.hidden:
        reach = state.slopes.T[:, None, :] * state.outgoing
        network.layers[0].of(result)[:, : network.outputs] = (
            reach[..., None] * state.inputs.T[:, None, None, :]
        )
    for k in range(network.outputs):
        network.layers[-1].of(result)[:, k, k] = state.sources.T
    return result


def summed_jacobian(network: Network, wts: Floats, data: Data, coefficients: Floats) -> Floats:
    """Sum the Jacobian with each of a stack of coefficients, rows by links, without forming it."""
    state, result = _State.at(network, wts, data), np.zeros((len(coefficients), network.size))
    own, extras = np.split(coefficients.swapaxes(1, 2), [network.outputs], axis=1)
    result[:, network.size - network.extras :] = extras.sum(axis=2)
    network.layers[-1].of(result)[:] = own @ state.sources.T
    if network.hidden:
        network.layers[0].of(result)[:] = state.outgoing.T @ own * state.slopes @ state.inputs.T
    return result


def hessian(
    network: Network, wts: Floats, data: Data, weights: Floats, gauss_newton: bool = False
) -> Floats:
    """Return the Hessian of the weighted loss, without any penalty.

    The `gauss_newton` form drops the terms that carry a residual, and is never indefinite.
    """
    size = network.size
    check_memory(f"The Hessian of {size:,} weights", 3 * size**2, "Use fewer inputs or units.")
    multinomial = network.family == MULTINOMIAL and not network.hidden
    step = max(256, _CHUNK_NUMBERS // max(size * (1 + network.extras), network.means**2))
    step = max(step, size) if multinomial else step

    def part(starts: range) -> Floats:
        upper = np.zeros((size, size))
        for rows in (slice(start, start + step) for start in starts):
            check_interrupt()
            some = network, wts, slice_rows(data, rows), weights[rows]
            if multinomial:
                _add_multinomial_rows(upper, *some)
            else:
                _add_rows(upper, *some, gauss_newton)
        return upper

    starts = range(0, data.n, step)
    parts = min(len(starts), 8 if size < 1000 else 2)
    with single_blas_thread:
        upper = sum(run_local(part, [starts[k::parts] for k in range(parts)]))
    return np.triu(upper) + np.triu(upper, 1).T


def slice_rows(data: Data, rows: slice | Ints) -> Data:
    """Return some dense rows."""
    x = data.x[rows] if data.by_row else data.x[:, rows].T
    targets, offsets = (a[:, rows].T if a.size else None for a in (data.targets, data.offsets))
    return make_data(np.asfortranarray(x), targets, offsets)


@dataclass(frozen=True)
class _State:
    """What the units see; rows run along the last axis."""

    inputs: Floats  # sources of a hidden unit
    hidden: Floats
    sources: Floats  # sources of an output unit
    outgoing: Floats  # weights from the hidden units: outputs by hidden units

    @classmethod
    def at(cls, network: Network, wts: Floats, data: Data) -> _State:
        x, ones = data.x.T if data.by_row else data.x, np.ones((1, data.n))
        hidden = hidden_outputs(network, wts, data).T if network.hidden else ones[:0]
        direct = x if network.skip or not network.hidden else x[:0]
        outgoing = network.layers[-1].of(wts)[:, 1 : 1 + len(hidden)]
        return cls(np.vstack([ones, x]), hidden, np.vstack([ones, hidden, direct]), outgoing)

    @property
    def slopes(self) -> Floats:
        return self.hidden * (1 - self.hidden)


def _add_rows(
    upper: Floats, network: Network, wts: Floats, data: Data, weights: Floats, gauss_newton: bool
) -> None:
    state = _State.at(network, wts, data)
    y = predict(network, wts, data).T
    first, second = network.family_at(wts).derivatives(y, data.targets, gauss_newton)
    if extras := network.extras:
        bent = (second[:, -extras:] * weights).transpose(2, 0, 1).reshape(-1, extras)
        upper[:, -extras:] += jacobian(network, wts, data).reshape(len(bent), -1).T @ bent
        first, second = first[:-extras], second[:-extras, :-extras]
    first = first * (0.0 if gauss_newton else weights)
    start = 0
    for own, pairs in _unit_pairs(state, first, second * weights):
        column = start
        for curvatures, sources in pairs:
            weighted = (curvatures[:, None] * sources).reshape(-1, data.n)
            upper[start : start + len(own), column : column + len(weighted)] += own @ weighted.T
            column += len(weighted)
        start += len(own)
    if network.hidden:
        # A weight out of hidden unit j also moves with the weights into j.
        into, out = network.layers
        for j, slope in enumerate(state.slopes):
            rows = slice(j * into.fan_in, (j + 1) * into.fan_in)
            upper[rows, out.start + 1 + j : network.size - extras : out.fan_in] += (
                state.inputs @ (first * slope).T
            )


def _add_multinomial_rows(
    upper: Floats, network: Network, wts: Floats, data: Data, weights: Floats
) -> None:
    """Use that two classes' curvature is minus a product, so all their blocks are one square."""
    sources, y = _State.at(network, wts, data).sources, predict(network, wts, data).T
    cases, shape = weights * data.targets.sum(axis=0), (len(y), len(sources))
    scaled = ((np.sqrt(cases) * y)[:, None] * sources).reshape(-1, data.n)
    blocks = scaled @ scaled.T
    np.multiply((cases * y * (y - 1))[:, None], sources, out=scaled.reshape(*shape, -1))
    own = np.arange(len(y))
    blocks.reshape(*shape, *shape)[own, :, own] = (scaled @ sources.T).reshape(*shape, -1)
    upper -= blocks


def _unit_pairs(
    state: _State, first: Floats, second: Floats
) -> Iterator[tuple[Floats, list[tuple[Floats, Floats]]]]:
    """Yield each unit's sources, with the curvatures and sources of it and all later units."""
    slopes = state.slopes
    for j, (slope, outgoing) in enumerate(zip(slopes, state.outgoing.T, strict=True)):
        with_outputs = np.tensordot(outgoing, second, 1) * slope
        with_hidden = state.outgoing.T[j:] @ with_outputs * slopes[j:]
        with_hidden[0] += outgoing @ first * slope * (1 - 2 * state.hidden[j])
        yield state.inputs, [(with_hidden, state.inputs), (with_outputs, state.sources)]
    for k in range(len(second)):
        yield state.sources, [(second[k, k:], state.sources)]
