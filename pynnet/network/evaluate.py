"""Outputs, loss and gradient of a network on a whole table, spread over threads."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise

import numpy as np

from pynnet.arrays import Floats, Ints, frozen
from pynnet.errors import PynnetError
from pynnet.jit import as_int, jit
from pynnet.network.kernels.passes import (
    BACKWARD,
    FORWARD,
    LOAD,
    LOSS,
    VALUE,
    VALUE_AND_GRADIENT,
    sweep,
)
from pynnet.network.kernels.workspace import (
    ALL_ROWS,
    Data,
    Layout,
    block_size,
    layout_of,
    new_workspace,
)
from pynnet.network.shape import Network
from pynnet.parallel import check_interrupt, run_local, spare_threads

_NO_WEIGHTS = frozen([])
# Work is counted in multiplications. A chunk is worth a thread, and ends before Ctrl-C is missed.
_SMALLEST_CHUNK, _LARGEST_CHUNK, _ENOUGH_CHUNKS = 2_000_000, 500_000_000, 16


def work_of(network: Network, data: Data) -> int:
    """Estimate the multiplications in one forward pass; a unit's function counts as 15."""
    dense = sum(layer.units * (layer.fan_in + 15) for layer in network.layers)
    return data.n * dense + 4 * data.entries.size * network.layers[0].units


def check_sizes(network: Network, data: Data, wts: Floats, weights: Floats | None = None) -> None:
    """Refuse arrays that a kernel, which checks no bounds, would read past."""
    if (
        wts.shape[-1] != network.size
        or data.x.shape[data.by_row] != network.inputs
        or (weights is not None and weights.shape[-1] != data.n)
    ):
        raise PynnetError("The network, its weights and its rows disagree in size.")


def chunks(rows: int, work: float) -> list[tuple[int, int]]:
    """Cut rows into ranges, by the size of the problem alone and never by the threads."""
    count = max(min(work // _SMALLEST_CHUNK, _ENOUGH_CHUNKS), work // _LARGEST_CHUNK, 1)
    count = 1 << (int(count).bit_length() - 1)  # a power of two shares out evenly
    return list(pairwise(sorted({rows * k // count for k in range(count + 1)})))


def predict(network: Network, wts: Floats, data: Data, link: bool = False) -> Floats:
    """Return the outputs, rows by outputs; with `link`, the output units' inputs.

    `wts` may be a stack of weight vectors, whose leading axes lead the result's.
    """
    family = network.family
    steps = FORWARD if link or family.identity or not family.in_r else FORWARD | LOSS
    values = _read_lines(network, wts, data, steps, layout_of(network).outputs, network.outputs)
    return values if link or family.in_r else network.family_at(wts).mean(values)


def hidden_outputs(network: Network, wts: Floats, data: Data) -> Floats:
    """Return the outputs of the first hidden layer, rows by units."""
    line, units = layout_of(network).layers[0, 2:4]
    return _read_lines(network, wts, data, FORWARD, int(line), int(units))


def loss_and_gradient(
    network: Network, wts: Floats, data: Data, weights: Floats
) -> tuple[float, Floats]:
    """Return the weighted loss, without any penalty, and its gradient."""
    check_sizes(network, data, wts, weights)
    gradient = np.empty(network.size)
    with evaluator(network, data, weights) as evaluate:
        return evaluate(wts, gradient), gradient


class Evaluator:
    """The loss of fixed rows as a function of the weights.

    Chunks of rows are summed in order, so the threads do not change the last digits.
    """

    def __init__(
        self, network: Network, data: Data, weights: Floats, pool: ThreadPoolExecutor, threads: int
    ) -> None:
        # Picking rows out costs about twice as much as reading them in order.
        dense = not data.by_row and 2 * np.count_nonzero(weights) > data.n
        rows = ALL_ROWS if dense or weights.all() else frozen(np.flatnonzero(weights), np.int64)
        count, layout = rows.size or data.n, layout_of(network)
        self._arguments = layout, data, frozen(weights), rows
        self._chunks = chunks(count, work_of(network, data))
        self._pool = pool
        self._workspaces = [new_workspace(layout, data.n) for _ in self._chunks[:threads]]
        self._gradients = np.empty((len(self._chunks), network.size))

    def __call__(
        self, wts: Floats, gradient: Floats | None = None, ceiling: float = np.inf
    ) -> float:
        """Return the loss at `wts`, and fill `gradient` if it is given.

        A loss above the `ceiling` comes back as infinity, as soon as some rows show that.
        """
        self._losses, self._ceiling = [0.0] * len(self._chunks), ceiling
        # Threads take chunks as they become free; next() on one iterator is atomic.
        job = np.array(wts), VALUE if gradient is None else VALUE_AND_GRADIENT
        todo = iter(range(len(self._chunks)))
        others = [
            self._pool.submit(self._work, *job, todo, workspace)
            for workspace in self._workspaces[1:]
        ]
        try:
            self._work(*job, todo, self._workspaces[0])
        finally:
            list(todo)  # after Ctrl-C, leave the other threads nothing to take
        for other in others:
            other.result()
        if gradient is not None:
            self._gradients.sum(axis=0, out=gradient)
        return np.inf if (loss := sum(self._losses)) > ceiling else loss

    def _work(self, wts: Floats, steps: int, todo: Iterator[int], workspace: Floats) -> None:
        for k in todo:
            check_interrupt()
            if sum(self._losses) > self._ceiling:
                return
            first, last = self._chunks[k]
            gradient = self._gradients[k]
            if steps & BACKWARD:
                gradient.fill(0.0)
            self._losses[k] = sweep(
                *self._arguments, first, last, wts, gradient, workspace, steps, 0.0, 0
            )


@contextmanager
def evaluator(network: Network, data: Data, weights: Floats) -> Iterator[Evaluator]:
    """Provide an `Evaluator` with threads that last as long as the block."""
    threads = spare_threads()
    with ThreadPoolExecutor(max(threads - 1, 1)) as pool:
        yield Evaluator(network, data, weights, pool, threads)


def _read_lines(
    network: Network, wts: Floats, data: Data, steps: int, line: int, lines: int
) -> Floats:
    check_sizes(network, data, wts)
    layout, stack = layout_of(network), np.array(wts, order="C").reshape(-1, network.size)
    out = np.empty((len(stack), lines, data.n))

    def fill(chunk: tuple[int, int]) -> None:
        workspace = new_workspace(layout, min(chunk[1] - chunk[0], 256))
        _fill(layout, data, _NO_WEIGHTS, ALL_ROWS, *chunk, stack, workspace, steps, line, out)

    list(run_local(fill, chunks(data.n, work_of(network, data) * len(stack))))
    return out.reshape(*wts.shape[:-1], lines, data.n).swapaxes(-1, -2)


@jit
def _fill(
    layout: Layout,
    data: Data,
    weights: Floats,
    rows: Ints,
    first: int,
    last: int,
    stack: Floats,
    workspace: Floats,
    steps: int,
    line: int,
    out: Floats,
) -> None:
    for start in range(first, last, block_size(workspace)):
        end = min(start + block_size(workspace), last)
        for k in range(stack.shape[0]):
            wts, todo = stack[k], steps | LOAD if k == 0 else steps
            sweep(
                layout, data, weights, rows, start, end, wts, wts, workspace, todo, 0.0, as_int(0)
            )
            for j in range(out.shape[1]):
                source, target = workspace[line + j], out[k, j, start:end]
                for r in range(end - start):
                    target[r] = source[r]
