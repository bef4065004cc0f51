"""The forward and backward pass, for any depth."""

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.jit import as_bool, as_int, inner, jit
from pynnet.network.kernels.embeddings import add_lookup_gradient, look_up
from pynnet.network.kernels.losses import block_loss
from pynnet.network.kernels.products import add_inner_products, combine
from pynnet.network.kernels.workspace import Data, Layout, block_size, load_block
from pynnet.network.shape import Activation
from pynnet.simd.elementary import logistic, tanh
from pynnet.simd.lanes import WIDTH, if_less, load, store

_LOGISTIC, _TANH = int(Activation.LOGISTIC), int(Activation.TANH)
_RELU, _MIXED = int(Activation.RELU), int(Activation.MIXED)

# The steps of a sweep. Rows that fit on one workspace need not be loaded, or sent forward, twice.
LOAD, FORWARD, LOSS, BACKWARD = 1, 2, 4, 8
VALUE = LOAD | FORWARD | LOSS
VALUE_AND_GRADIENT = VALUE | BACKWARD


@jit
def sweep(
    layout: Layout,
    data: Data,
    weights: Floats,
    rows: Ints,
    first: int,
    last: int,
    wts: Floats,
    gradient: Floats,
    workspace: Floats,
    steps: int,
    dropout: float,
    noise: int,
) -> float:
    """Return the loss of ``rows[first:last]``, and add its gradient to `gradient`.

    Each hidden unit is silenced with probability `dropout`, by a draw that `noise` fixes.
    """
    loss, sparse = 0.0, layout.embeddings.shape[0] > 0
    for start in range(first, last, block_size(workspace)):
        count = min(block_size(workspace), last - start)
        if steps & LOAD:
            load_block(layout, data, weights, rows, start, count, workspace)
        if steps & FORWARD:
            if sparse:
                look_up(layout, data, rows, start, count, wts, workspace)
            if dropout > 0.0:
                _draw_masks(layout, workspace, count, dropout, noise + start)
            _forward(layout, wts, workspace, count, data.offsets.size > 0, dropout)
        if steps & LOSS:
            loss += block_loss(layout, workspace, count, wts)
        if steps & BACKWARD:
            _backward(layout, wts, workspace, count, gradient, dropout)
            if sparse:
                add_lookup_gradient(layout, data, rows, start, count, gradient, workspace)
    return loss


@inner
def _forward(
    layout: Layout, wts: Floats, workspace: Floats, width: int, offset: bool, dropout: float
) -> None:
    """Fill the hidden units' lines, and the outputs' lines with their inputs."""
    depth, one = layout.layers.shape[0], as_int(1)
    for k in range(depth):
        source, sources, unit, units, start, fan_in = _layer(layout.layers, k)
        looked_up = k == 0 and layout.embeddings.shape[0] > 0
        combine(workspace, width, source, sources, unit, units, wts, start, fan_in, one, looked_up)
        if fan_in > sources:
            skipping, add = fan_in - sources, as_bool(True)
            combine(
                workspace, width, one, skipping, unit, units, wts, start + sources, fan_in, one, add
            )
        if k < depth - 1:
            _activate(layout.activation, workspace, width, unit, units)
            if dropout > 0.0:
                _merge_lines(workspace, width, unit, layout.masks + unit, units, as_bool(True))
    if offset:
        _merge_lines(
            workspace, width, layout.outputs, layout.offsets, layout.n_outputs, as_bool(False)
        )


@inner
def _backward(
    layout: Layout, wts: Floats, workspace: Floats, width: int, gradient: Floats, dropout: float
) -> None:
    """Carry the outputs' deltas back, adding each layer's gradient on the way."""
    one = as_int(1)
    if layout.extras:  # each is like a unit with only a bias
        ones, own, at = as_int(0), layout.extra_deltas, layout.first_extra
        add_inner_products(workspace, width, ones, one, own, layout.extras, gradient, at, one)
    for k in range(layout.layers.shape[0] - 1, -1, -1):
        source, sources, unit, units, start, fan_in = _layer(layout.layers, k)
        delta = layout.deltas + unit
        add_inner_products(workspace, width, source, sources, delta, units, gradient, start, fan_in)
        if fan_in > sources:
            skipping, at = fan_in - sources, start + sources
            add_inner_products(workspace, width, one, skipping, delta, units, gradient, at, fan_in)
        fixed = 1 if k > 0 else 1 + layout.inputs  # the bias and the data need no deltas
        below, count, add = layout.deltas + source + fixed, sources - fixed, as_bool(False)
        combine(workspace, width, delta, units, below, count, wts, start + fixed, one, fan_in, add)
        if k > 0:
            _apply_slopes(layout, workspace, width, source + 1, count, dropout)


@inner
def _layer(layers: Ints, k: int) -> tuple[int, int, int, int, int, int]:
    return layers[k, 0], layers[k, 1], layers[k, 2], layers[k, 3], layers[k, 4], layers[k, 5]


@inner
def _function_of(activation: int, position: int) -> int:
    """Return the activation of the unit at a position in its layer."""
    return activation if activation != _MIXED else _RELU if position % 2 else _TANH


@inner
def _activate(activation: int, workspace: Floats, width: int, first: int, units: int) -> None:
    for unit in range(first, first + units):
        function = _function_of(activation, unit - first)
        for r in range(0, width, WIDTH):
            z = load(workspace, unit, r)
            if function == _LOGISTIC:
                z = logistic(z)
            elif function == _TANH:
                z = tanh(z)
            else:
                z = if_less(z, 0.0, 0.0, z)
            store(workspace, unit, r, z)


@inner
def _apply_slopes(
    layout: Layout, workspace: Floats, width: int, first: int, units: int, dropout: float
) -> None:
    for unit in range(first, first + units):
        function = _function_of(layout.activation, unit - first)
        for r in range(0, width, WIDTH):
            h, delta = load(workspace, unit, r), load(workspace, layout.deltas + unit, r)
            if dropout > 0.0:
                h *= 1.0 - dropout
                delta *= load(workspace, layout.masks + unit, r)
            if function == _LOGISTIC:
                delta *= h * (1.0 - h)
            elif function == _TANH:
                delta *= 1.0 - h * h
            else:
                delta = if_less(0.0, h, delta, 0.0)
            store(workspace, layout.deltas + unit, r, delta)


@inner
def _merge_lines(
    workspace: Floats, width: int, target: int, source: int, lines: int, multiply: bool
) -> None:
    for k in range(lines):
        for r in range(0, width, WIDTH):
            a, b = load(workspace, target + k, r), load(workspace, source + k, r)
            store(workspace, target + k, r, a * b if multiply else a + b)


@inner
def _draw_masks(layout: Layout, workspace: Floats, width: int, dropout: float, noise: int) -> None:
    """Draw 0 or 1 / (1 - dropout) for each hidden unit and row."""
    state, kept = _scramble(np.uint64(noise)), 1.0 / (1.0 - dropout)
    threshold = np.uint64(dropout * 2.0**64)
    for unit in range(layout.layers[0, 2], layout.outputs):
        line = workspace[layout.masks + unit]
        for r in range(width):
            state += np.uint64(0x9E3779B97F4A7C15)
            line[r] = 0.0 if _scramble(state) < threshold else kept


@inner
def _scramble(bits: np.uint64) -> np.uint64:
    """Mix bits with the output function of the SplitMix64 generator."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
