"""Mini-batch training: Adam (Kingma and Ba 2015), RMSprop and gradient descent with momentum.

Each step follows a batch's estimate of the gradient of the criterion per unit of case weight,
so that a learning rate means the same for any number of rows.
"""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Bools, Floats, Ints, frozen
from pynnet.jit import any_order, as_int, jit
from pynnet.network.evaluate import work_of
from pynnet.network.kernels.passes import VALUE_AND_GRADIENT, sweep
from pynnet.network.kernels.workspace import Data, Layout, layout_of, new_workspace
from pynnet.network.shape import Network
from pynnet.optimize.search import SLICE_WORK
from pynnet.parallel import check_interrupt
from pynnet.rng import generator

_EPSILON = 1e-7  # added to a gradient's root mean square; Keras's value
_FLOOR = 1e-200  # keeps a dead unit's averages from decaying into slow subnormal numbers


class Optimizer(IntEnum):
    """How a gradient becomes a step."""

    ADAM = 0
    RMSPROP = 1
    SGD = 2


_ADAM, _SGD = int(Optimizer.ADAM), int(Optimizer.SGD)


class Rule(NamedTuple):
    """The settings of mini-batch training."""

    optimizer: int
    learning_rate: float
    momentum: float  # for Adam, the memory of the mean gradient
    batch_size: int
    dropout: float


class Progress(NamedTuple):
    """All that training needs to carry on."""

    epoch: int
    wts: Floats
    averages: Floats  # two rows: of the gradient or step, and of the squared gradient

    @classmethod
    def at(cls, wts: Floats) -> Progress:
        """Return the state before any training."""
        return cls(0, wts, np.zeros((2, wts.size)))


def starting_weights(network: Network, seed: int, as_tanh: bool = False) -> Floats:
    """Draw Glorot and Bengio's uniform weights, with zero biases and small embeddings.

    That rule is for units that pass through zero with slope 1. With `as_tanh`, logistic units
    start with the function that tanh units would: tanh(z) is 2 logistic(2z) - 1.
    """
    sparse = sum(table.entries for table in network.embeddings if table.dim is None)
    fans = [layer.fan_in - 1 + layer.units for layer in network.layers]
    reach = np.sqrt(6 / np.array([fans[0] + sparse, *fans[1:]]))
    if as_tanh:
        reach[:-1] *= 2  # into a hidden unit
        reach[1:] *= 2  # and out of one
    wts = generator(seed, 0).uniform(-1, 1, network.size)
    for layer, limit in zip(network.layers, reach, strict=True):
        layer.of(wts)[:] *= limit
    for table, place in zip(network.embeddings, network.embedding_places, strict=True):
        place.of(wts)[:] *= 0.05 if table.dim else reach[0]
    wts[network.biases] = 0.0
    for layer in network.layers[1:] if as_tanh else ():
        layer.of(wts)[:, 0] = -layer.of(wts).sum(axis=1) / 2
    return wts


def epochs(
    network: Network,
    data: Data,
    weights: Floats,
    decay: float,
    free: Bools,
    rule: Rule,
    seed: int,
    progress: Progress,
    length: int,
) -> Iterator[Progress]:
    """Yield the state after each further epoch, of `length` rows with nonzero weight.

    The shuffle and dropout of an epoch depend on the seed and its number alone, so training in
    stages is the same as training at once.
    """
    layout, rows = layout_of(network), np.flatnonzero(weights)
    workspace, gradient = (
        new_workspace(layout, min(rule.batch_size, length)),
        np.zeros(network.size),
    )
    relative = frozen(weights / weights[rows].mean())
    shrink, ranges = 2 * decay / weights.sum(), []  # of free weights: first, last, whether decayed
    for decayed in (True, False):
        edges = np.diff(free & (network.decayed == decayed), prepend=False, append=False)
        ranges += [[*ends, decayed] for ends in np.flatnonzero(edges).reshape(-1, 2)]
    moving = frozen(np.reshape(ranges, (-1, 3)), np.int64)
    batch_work = 3 * work_of(network, data) * rule.batch_size // data.n + 20 * network.size
    stride = rule.batch_size * (1 + SLICE_WORK // batch_work)
    while True:
        epoch, wts, averages = progress.epoch, progress.wts.copy(), progress.averages.copy()
        rng = generator(seed, 1 + epoch)
        order = frozen(np.resize(rng.permutation(rows), length), np.int64)
        noise, steps = int(rng.integers(2**62)), epoch * -(-length // rule.batch_size)
        for first in range(0, length, stride):
            check_interrupt()
            batches = layout, data, relative, order, first, min(first + stride, length), workspace
            _run_batches(*batches, wts, gradient, averages, shrink, moving, rule, steps, noise)
        progress = Progress(epoch + 1, wts, averages)
        yield progress


@jit
def _run_batches(
    layout: Layout,
    data: Data,
    weights: Floats,
    order: Ints,
    first: int,
    last: int,
    workspace: Floats,
    wts: Floats,
    gradient: Floats,
    averages: Floats,
    shrink: float,
    moving: Ints,
    rule: Rule,
    earlier_steps: int,
    noise: int,
) -> None:
    both, dropout = as_int(VALUE_AND_GRADIENT), rule.dropout
    for start in range(first, last, rule.batch_size):
        end = min(start + rule.batch_size, last)
        sweep(
            layout, data, weights, order, start, end, wts, gradient, workspace, both, dropout, noise
        )
        step, per_row = earlier_steps + start // rule.batch_size + 1, 1.0 / (end - start)
        for k in range(moving.shape[0]):
            part = slice(moving[k, 0], moving[k, 1])
            mean, square = averages[0][part], averages[1][part]
            _step(
                rule, step, per_row, shrink * moving[k, 2], wts[part], gradient[part], mean, square
            )


@any_order
def _step(
    rule: Rule,
    step: int,
    per_row: float,
    shrink: float,
    wts: Floats,
    gradient: Floats,
    mean: Floats,
    square: Floats,
) -> None:
    """Move the weights, and clear the gradient for the next batch."""
    rate, momentum, adam = rule.learning_rate, rule.momentum, rule.optimizer == _ADAM
    if rule.optimizer == _SGD:
        for j in range(wts.size):
            mean[j] = momentum * mean[j] + gradient[j] * per_row + shrink * wts[j] + _FLOOR
            wts[j], gradient[j] = wts[j] - rate * mean[j], 0.0
        return
    memory = 0.999 if adam else 0.9
    if adam:  # both averages start at zero, and so too small
        rate *= math.sqrt(1.0 - memory ** float(step)) / (1.0 - momentum ** float(step))
    for j in range(wts.size):
        slope = gradient[j] * per_row + shrink * wts[j]
        size = memory * square[j] + (1.0 - memory) * slope * slope + _FLOOR
        scale = 1.0 / (math.sqrt(size) + _EPSILON)
        # Adam averages the gradients and then scales; RMSprop scales and then averages.
        average = momentum * mean[j] + slope * (1.0 - momentum if adam else scale) + _FLOOR
        wts[j] -= rate * average * (scale if adam else 1.0)
        mean[j], square[j], gradient[j] = average, size, 0.0
