"""The compiled leapfrog integrator of Hamiltonian Monte Carlo (Neal 2011).

It moves the weights w, the log prior scales and the linear coefficients β, in coordinates that
make the posterior nearer to a standard normal:

- A weight's coordinate is w √(prior precision + `information`). That is the centred
  parametrisation where the data fix w, and the non-centred one where they do not, so that
  neither case makes a funnel (Papaspiliopoulos, Roberts and Sköld 2007).
- The linear coefficients are reparametrised as β + (Z'WZ)⁻¹Z'W f, with W the rows' curvatures, so
  that they are uncorrelated with the network's output f. This shear keeps volume. They are then
  whitened by `root`, where root root' = (Z'WZ)⁻¹, with the prior's precision added.

All rows stay on their workspaces, since the shear needs every output before any loss.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.jit import any_order, as_bool, as_int, inner, jit
from pynnet.network.kernels.passes import BACKWARD, FORWARD, LOSS, sweep
from pynnet.network.kernels.products import add_inner_products, combine
from pynnet.network.kernels.workspace import Data, Layout, block_size
from pynnet.optimize.sampler.posterior import FIXED, Scales
from pynnet.simd.lanes import WIDTH, load, store

_DIVERGED = 300.0  # a rise in energy from which no path comes back


class Rows(NamedTuple):
    """The rows, on a stack of workspaces that have further lines."""

    layout: Layout
    data: Data
    weights: Floats  # unused, like `order`, as nothing is loaded on the way
    order: Ints
    blocks: Floats
    groups: Ints  # or empty
    network_size: int
    z: int  # the first line of Z
    curvature: int  # W
    links: int
    spare: int


class Path(NamedTuple):
    """All that a path reads and changes."""

    # By coordinate: the weights, the log scales, and then β
    position: Floats
    momentum: Floats
    gradient: Floats
    step: Floats
    # By weight
    wts: Floats
    loss_gradient: Floats
    information: Floats
    precision: Floats
    width: Floats  # the weight over its coordinate
    # Outputs by the columns of Z, flat
    linear: Floats
    linear_precision: Floats
    sums: Floats
    # Others
    root: Floats
    scale_precision: Floats


@jit
def start_path(rows: Rows, scales: Scales, path: Path) -> float:
    """Return the energy. `position` has the log scales and whitened β, and is finished here."""
    return _energy(path, _potential(rows, scales, path, as_bool(True)))


@jit
def leapfrog(rows: Rows, scales: Scales, path: Path, steps: int, start: float) -> float:
    """Take so many steps, and return the energy: infinity if it is far above its `start`."""
    position, momentum, gradient, step = path.position, path.momentum, path.gradient, path.step
    potential = math.inf
    for _ in range(steps):
        for k in range(position.size):
            momentum[k] -= 0.5 * step[k] * gradient[k]
            position[k] += step[k] * momentum[k]
        potential = _potential(rows, scales, path, as_bool(False))
        for k in range(position.size):
            momentum[k] -= 0.5 * step[k] * gradient[k]
        if not potential < start + _DIVERGED:
            return math.inf
    return _energy(path, potential)


@inner
def _energy(path: Path, potential: float) -> float:
    """Add the momentum's energy, and the logarithms that `_potential` leaves out to save time."""
    for k in range(path.wts.size):
        potential += 0.5 * math.log1p(path.information[k] / path.precision[k])
    for k in range(path.momentum.size):
        potential += 0.5 * path.momentum[k] ** 2
    return potential


@inner
def _potential(rows: Rows, scales: Scales, path: Path, starting: bool) -> float:
    """Fill `wts`, `linear` and `gradient` from `position`, and return minus the log posterior."""
    wts, precision, width, position = path.wts, path.precision, path.width, path.position
    size, count = wts.size, scales.mean.size
    logs, by_log = position[size : size + count], path.gradient[size : size + count]
    for m in range(count):
        path.scale_precision[m], by_log[m] = math.exp(-2.0 * logs[m]), 0.0
    for k in range(size):
        precision[k] = (
            path.scale_precision[scales.first[k]] * path.scale_precision[scales.second[k]]
        )
    for k in range(size):
        width[k] = 1.0 / math.sqrt(path.information[k] + precision[k])
    if starting:
        for k in range(size):
            position[k] = wts[k] / width[k]
    for k in range(size):
        wts[k], path.loss_gradient[k] = position[k] * width[k], 0.0

    value = _loss(rows, path, position[size + count :], path.gradient[size + count :], starting)
    for k in range(size):
        pull, free = precision[k] * wts[k], precision[k] * width[k] ** 2
        slope = path.loss_gradient[k] + pull
        path.gradient[k] = slope * width[k]
        value += 0.5 * pull * wts[k]
        by_scale = (slope * free - pull) * wts[k] + 1.0 - free
        by_log[scales.first[k]] += by_scale
        by_log[scales.second[k]] += by_scale
    for m in range(FIXED, count):
        gap = (logs[m] - scales.mean[m] - logs[scales.parent[m]]) / scales.sd[m]
        value += 0.5 * gap * gap
        by_log[m] += gap / scales.sd[m]
        by_log[scales.parent[m]] -= gap / scales.sd[m]
    return value


@inner
def _loss(rows: Rows, path: Path, position: Floats, gradient: Floats, starting: bool) -> float:
    """Return the loss and β's penalty, at β's `position`, and fill its `gradient`."""
    linear, sums, root = path.linear, path.sums, path.root
    _over_blocks(rows, path, as_int(FORWARD))
    _times(root, sums, gradient, as_bool(True))
    for j in range(linear.size):
        if starting:
            position[j] += gradient[j]
        sums[j] = position[j] - gradient[j]
    _times(root, sums, linear, as_bool(False))

    value = _over_blocks(rows, path, as_int(LOSS))
    for j in range(linear.size):
        sums[j] += path.linear_precision[j] * linear[j]
        value += 0.5 * path.linear_precision[j] * linear[j] ** 2
    _times(root, sums, gradient, as_bool(True))
    _times(root, gradient, sums, as_bool(False))
    _over_blocks(rows, path, as_int(BACKWARD))
    return value


@inner
def _over_blocks(rows: Rows, path: Path, stage: int) -> float:
    """Take every block through one step of a sweep.

    FORWARD leaves in `sums` the weighted products of z and the network's outputs. LOSS adds Zβ,
    and leaves β's gradient there. BACKWARD first takes from the deltas the part that the
    shear carries, whose slopes it finds there.
    """
    layout, sums, loss = rows.layout, path.sums, 0.0
    inputs, outputs, zero, one = path.root.shape[0], layout.n_outputs, as_int(0), as_int(1)
    wts, gradient = path.wts[: rows.network_size], path.loss_gradient[: rows.network_size]
    deltas, size = layout.deltas + layout.outputs, block_size(rows.blocks[0])
    if stage != BACKWARD:
        for j in range(sums.size):
            sums[j] = 0.0
    for b in range(rows.blocks.shape[0]):
        block, count = rows.blocks[b], min(size, rows.data.n - b * size)
        groups = rows.groups[b * size : b * size + count]
        if stage == LOSS:
            at, add = layout.outputs, as_bool(True)
            combine(block, count, rows.z, inputs, at, outputs, path.linear, zero, inputs, one, add)
            for k in range(outputs):
                for r in range(0, count, WIDTH):
                    store(block, rows.links + k, r, load(block, at + k, r))
        elif stage == BACKWARD:
            at, add = rows.spare, as_bool(False)
            combine(block, count, rows.z, inputs, at, outputs, sums, zero, inputs, one, add)
            for k in range(outputs):
                for r in range(0, count, WIDTH):
                    carried = load(block, at + k, r) * load(block, rows.curvature, r)
                    store(block, deltas + k, r, load(block, deltas + k, r) - carried)
                for r in range(groups.size):
                    place = wts.size + groups[r] * outputs + k
                    path.loss_gradient[place] += block[deltas + k, r]
        data, weights, order = rows.data, rows.weights, rows.order
        loss += sweep(
            layout, data, weights, order, zero, count, wts, gradient, block, stage, 0.0, zero
        )
        if stage == FORWARD:
            for k in range(outputs):
                for r in range(groups.size):
                    block[layout.outputs + k, r] += path.wts[wts.size + groups[r] * outputs + k]
                for r in range(0, count, WIDTH):
                    weighted = load(block, layout.outputs + k, r) * load(block, rows.curvature, r)
                    store(block, rows.spare + k, r, weighted)
        if stage != BACKWARD:
            at = rows.spare if stage == FORWARD else deltas
            add_inner_products(block, count, rows.z, inputs, at, outputs, sums, zero, inputs)
    return loss


@any_order
def _times(root: Any, source: Floats, target: Floats, transposed: bool) -> None:
    """Multiply each output's part of `source` by the upper triangular `root`, or its transpose."""
    size = root.shape[0]
    for start in range(0, source.size, size):
        given, found = source[start : start + size], target[start : start + size]
        for i in range(size):
            found[i] = 0.0
        for i in range(size):
            line, total = root[i], 0.0
            if transposed:
                for j in range(np.uint64(i), np.uint64(size)):
                    found[j] += line[j] * given[i]
            else:
                for j in range(np.uint64(i), np.uint64(size)):
                    total += line[j] * given[j]
                found[i] = total
