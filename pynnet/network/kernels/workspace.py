"""The scratch workspace on which a block of data rows goes through the network.

A workspace has a column for each data row of the block, so that kernels run along memory, and a
line for each quantity, in this order:

    1, inputs | 1, first hidden layer | ... | outputs | targets | offsets | case weight |
    scratch | the family's own lines | a delta for each unit above |
    a dropout mask for each unit above

The lines of ones make a bias a weight like any other. A delta is the derivative of the loss
by a unit's input.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array, vstack

from pynnet.arrays import Floats, Ints, frozen
from pynnet.jit import as_bool, as_int, inner
from pynnet.network.kernels.losses import loss_code
from pynnet.network.shape import Network
from pynnet.simd.lanes import WIDTH, load, prefetch, store

_BLOCK = 256  # rows; larger blocks leave the fastest cache
_RESIDENT_NUMBERS = 100_000  # data this small stay on the workspace for a whole search


class Layout(NamedTuple):
    """A network as the kernels see it: mostly, the workspace's line numbers."""

    layers: Ints  # a row each: source line, sources, unit line, units, first weight, fan-in
    embeddings: Ints  # a row each: unit line, units, first weight
    inputs: int
    activation: int
    loss: int
    least_squares: bool
    censored: bool
    exact: bool
    n_outputs: int
    outputs: int
    targets: int
    offsets: int
    case_weight: int
    scratch: int
    deltas: int  # added to a unit's line
    masks: int  # added to a unit's line
    extras: int  # how many the family has
    first_extra: int  # among the weights
    extra_deltas: int
    extra_scratch: int


class Data(NamedTuple):
    """Rows as the kernels see them; `make_data` builds one."""

    x: Floats  # inputs by rows, or rows by inputs if `by_row`
    by_row: bool
    targets: Floats  # outputs by rows; no lines when predicting
    offsets: Floats  # outputs by rows, or no lines
    # The tables' sparse matrices, one under another, in compressed-row form.
    row_starts: Ints
    entries: Any
    amounts: Floats
    n: int


_NO_SPARSE = (frozen([], np.int64), frozen([], np.int32), frozen([]))
_NO_LINES = frozen(np.empty((0, 0)))
ALL_ROWS = frozen([], np.int64)
"""In place of a list of rows: every row, in order."""


def make_data(
    x: Floats,
    targets: Floats | None = None,
    offsets: Floats | None = None,
    sparse: Sequence[Any] = (),
) -> Data:
    """Wrap arrays with a row per case for the kernels; column-major ones are not copied."""
    by_row = not x.flags.f_contiguous
    compressed = _NO_SPARSE
    if sparse:
        shape = (len(x), max(matrix.shape[1] for matrix in sparse))
        padded = [csr_array((m.data, m.indices, m.indptr), shape) for m in sparse]
        pile = vstack(padded, format="csr") if len(padded) > 1 else padded[0]
        compressed = (
            frozen(pile.indptr, np.int64),
            frozen(pile.indices, np.int32),
            frozen(pile.data),
        )
    return Data(
        frozen(x if by_row else x.T),
        by_row,
        _NO_LINES if targets is None else frozen(targets.T),
        _NO_LINES if offsets is None else frozen(offsets.T),
        *compressed,
        len(x),
    )


@lru_cache(maxsize=256)
def layout_of(network: Network) -> Layout:
    """Assign the workspace's lines."""
    layers: list[list[int]] = []
    line, sources = 0, 1 + network.width
    for layer in network.layers:
        is_hidden = len(layers) < len(network.hidden)
        first_unit = line + sources + is_hidden
        layers.append([line, sources, first_unit, layer.units, layer.start, layer.fan_in])
        line, sources = line + sources, 1 + layer.units
    tables, embedded = [], 1 + network.inputs
    for table, place in zip(network.embeddings, network.embedding_places, strict=True):
        tables.append([embedded if table.dim else layers[0][2], place.fan_in, place.start])
        embedded += table.dim or 0
    outputs, k = layers[-1][2], network.outputs
    offsets = outputs + k + network.family.count_targets(network.means)
    extra_deltas = offsets + k + 2
    deltas = extra_deltas + network.extras + network.family.scratch_lines
    return Layout(
        layers=frozen(layers, np.int64),
        embeddings=frozen(np.reshape(tables, (-1, 3)), np.int64),
        inputs=network.inputs,
        activation=int(network.activation),
        loss=loss_code(network.family),
        least_squares=network.family.least_squares,
        censored=network.family.censored,
        exact=network.exact,
        n_outputs=k,
        outputs=outputs,
        targets=outputs + k,
        offsets=offsets,
        case_weight=offsets + k,
        scratch=offsets + k + 1,
        deltas=deltas,
        masks=deltas + outputs + k,
        extras=network.extras,
        first_extra=network.size - network.extras,
        extra_deltas=extra_deltas,
        extra_scratch=extra_deltas + network.extras,
    )


def new_workspace(layout: Layout, rows: int) -> Floats:
    """Allocate a workspace for passes over `rows` rows."""
    lines = layout.masks + layout.outputs
    block = rows if rows * layout.masks <= _RESIDENT_NUMBERS else min(rows, _BLOCK)
    block = max(block, 1, *layout.embeddings[:, 1])  # the scratch line holds a table's vector
    return blank_workspaces(layout, 1, lines, block)[0]


def blank_workspaces(layout: Layout, count: int, lines: int, block: int) -> Floats:
    """Allocate a stack of workspaces for `block` rows each, with only their lines of ones set."""
    # Lines start on cache-line boundaries, and the 8 spare columns spread them over cache sets.
    columns = -(-block // WIDTH) * WIDTH + 8
    memory = np.zeros(count * lines * columns + 8)
    first = -memory.__array_interface__["data"][0] // 8 % 8
    workspaces = memory[first : first + memory.size - 8].reshape(count, lines, columns)
    workspaces[:, layout.layers[:, 0]] = 1.0
    return workspaces


@inner
def block_size(workspace: Floats) -> int:
    """Return how many data rows a workspace holds."""
    return workspace.shape[1] - 8


@inner
def row_number(rows: Ints, position: int) -> int:
    """Return the data row at a position of `rows`, which may be `ALL_ROWS`."""
    return rows[position] if rows.size else position


@inner
def load_block(
    layout: Layout,
    data: Data,
    weights: Floats,
    rows: Ints,
    first: int,
    count: int,
    workspace: Floats,
) -> None:
    """Put `count` of `rows` on the workspace. Spare lanes get zeros and no weight."""
    _copy_lines(data.x, data.by_row, rows, first, count, workspace, as_int(1))
    _copy_lines(data.targets, as_bool(False), rows, first, count, workspace, layout.targets)
    _copy_lines(data.offsets, as_bool(False), rows, first, count, workspace, layout.offsets)
    if weights.size:
        store(workspace, layout.case_weight, (count - 1) // WIDTH * WIDTH, 0.0)
        whole = 0 if rows.size else count // WIDTH * WIDTH
        for r in range(0, whole, WIDTH):
            store(workspace, layout.case_weight, r, load(weights, 0, first + r))
        for r in range(whole, count):
            workspace[layout.case_weight, r] = weights[row_number(rows, first + r)]


@inner
def _copy_lines(
    source: Floats, by_row: bool, rows: Ints, first: int, count: int, workspace: Floats, line: int
) -> None:
    lines = source.shape[1] if by_row else source.shape[0]
    for j in range(lines):
        store(workspace, line + j, (count - 1) // WIDTH * WIDTH, 0.0)
    if by_row:
        # Eight rows at a time fill one cache line of the workspace before moving to the next.
        for group in range(0, count, 8):
            for j in range(lines):
                for r in range(group, min(group + 8, count)):
                    at = np.uint64(row_number(rows, first + r))
                    workspace[np.uint64(line + j), np.uint64(r)] = source[at, j]
        return
    whole = 0 if rows.size else count // WIDTH * WIDTH
    for j in range(lines):
        for r in range(0, whole, WIDTH):
            store(workspace, line + j, r, load(source, j, first + r))
            prefetch(source, j, first + count + r)
        for r in range(whole, count):
            at = np.uint64(row_number(rows, first + r))
            workspace[np.uint64(line + j), np.uint64(r)] = source[j, at]
