"""Sparse inputs and embeddings: each row's entries pick vectors from a table of weights."""

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.jit import any_order, as_int, inner
from pynnet.network.lanes import WIDTH, store
from pynnet.network.sheet import Data, Layout, row_number


@inner
def look_up(
    layout: Layout, data: Data, rows: Ints, first: int, count: int, wts: Floats, sheet: Floats
) -> None:
    """Start the embeddings and the first layer at the sums of their rows' vectors."""
    for line in range(1 + layout.inputs, layout.layers[0, 2] + layout.layers[0, 3]):
        if not layout.layers[0, 1] <= line < layout.layers[0, 2]:  # spare the line of ones
            for r in range(0, count, WIDTH):
                store(sheet, line, r, 0.0)
    vector = sheet[layout.scratch]
    for table in range(layout.tables.shape[0]):
        line, units, start = (
            layout.tables[table, 0],
            layout.tables[table, 1],
            layout.tables[table, 2],
        )
        for r in range(count):
            row = table * data.n + row_number(rows, first + r)
            for u in range(units):
                vector[u] = 0.0
            for k in range(data.row_starts[row], data.row_starts[row + 1]):
                _add_multiple(
                    vector,
                    as_int(0),
                    wts,
                    start + data.entries[k] * units,
                    units,
                    data.amounts[k],
                )
            for u in range(units):
                sheet[line + u, r] += vector[u]


@inner
def add_lookup_gradient(
    layout: Layout, data: Data, rows: Ints, first: int, count: int, gradient: Floats, sheet: Floats
) -> None:
    """Hand each row's deltas back to the entries that it looked up."""
    vector = sheet[layout.scratch]
    for table in range(layout.tables.shape[0]):
        line, units, start = (
            layout.tables[table, 0],
            layout.tables[table, 1],
            layout.tables[table, 2],
        )
        for r in range(count):
            row = table * data.n + row_number(rows, first + r)
            for u in range(units):
                vector[u] = sheet[layout.deltas + line + u, r]
            for k in range(data.row_starts[row], data.row_starts[row + 1]):
                _add_multiple(
                    gradient,
                    start + data.entries[k] * units,
                    vector,
                    as_int(0),
                    units,
                    data.amounts[k],
                )


@any_order
def _add_multiple(
    target: Floats, to: int, source: Floats, start: int, count: int, amount: float
) -> None:
    for u in range(count):
        target[np.uint64(to + u)] += amount * source[np.uint64(start + u)]
