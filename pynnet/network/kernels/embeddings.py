"""Sparse inputs and embeddings: each row's entries pick vectors from a table of weights.

A vector goes through the workspace's scratch line: in lanes, and then what is left one by one.
"""

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.jit import inner
from pynnet.network.kernels.workspace import Data, Layout, row_number
from pynnet.simd.lanes import WIDTH, element, filled, load, store


@inner
def look_up(
    layout: Layout, data: Data, rows: Ints, first: int, count: int, wts: Floats, workspace: Floats
) -> None:
    """Start the embeddings and the first layer at the sums of their rows' vectors."""
    for line in range(1 + layout.inputs, layout.layers[0, 2] + layout.layers[0, 3]):
        if not layout.layers[0, 1] <= line < layout.layers[0, 2]:  # spare the line of ones
            for r in range(0, count, WIDTH):
                store(workspace, line, r, 0.0)
    for table in range(layout.embeddings.shape[0]):
        line, units, start = _table(layout.embeddings, table)
        whole = units // WIDTH * WIDTH
        for r in range(count):
            entries, amounts = _row(data, table * data.n + row_number(rows, first + r))
            for u in range(0, whole, WIDTH):
                lanes = filled(0.0)
                for k in range(entries.size):
                    lanes += element(amounts, k) * load(wts, 0, start + entries[k] * units + u)
                store(workspace, layout.scratch, u, lanes)
            for u in range(whole, units):
                number = 0.0
                for k in range(entries.size):
                    number += amounts[k] * wts[np.uint64(start + entries[k] * units + u)]
                workspace[layout.scratch, u] = number
            for u in range(units):
                workspace[line + u, r] += workspace[layout.scratch, u]


@inner
def add_lookup_gradient(
    layout: Layout,
    data: Data,
    rows: Ints,
    first: int,
    count: int,
    gradient: Floats,
    workspace: Floats,
) -> None:
    """Hand each row's deltas back to the entries that it looked up."""
    for table in range(layout.embeddings.shape[0]):
        line, units, start = _table(layout.embeddings, table)
        whole = units // WIDTH * WIDTH
        for r in range(count):
            entries, amounts = _row(data, table * data.n + row_number(rows, first + r))
            for u in range(units):
                workspace[layout.scratch, u] = workspace[layout.deltas + line + u, r]
            for u in range(0, whole, WIDTH):
                lanes = load(workspace, layout.scratch, u)
                for k in range(entries.size):
                    at = start + entries[k] * units + u
                    store(gradient, 0, at, load(gradient, 0, at) + element(amounts, k) * lanes)
            for u in range(whole, units):
                number = workspace[layout.scratch, u]
                for k in range(entries.size):
                    gradient[np.uint64(start + entries[k] * units + u)] += amounts[k] * number


@inner
def _table(tables: Ints, k: int) -> tuple[int, int, int]:
    return tables[k, 0], tables[k, 1], tables[k, 2]


@inner
def _row(data: Data, row: int) -> tuple[Ints, Floats]:
    first, last = data.row_starts[row], data.row_starts[row + 1]
    return data.entries[first:last], data.amounts[first:last]
