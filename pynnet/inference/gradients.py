"""Each row's derivatives of the loss, a block of rows at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.network.derivatives import jacobian, slice_rows
from pynnet.network.evaluate import predict
from pynnet.network.kernels.workspace import Data
from pynnet.network.shape import Network
from pynnet.parallel import check_interrupt

_BLOCK_NUMBERS = 1_000_000


class Block(NamedTuple):
    """Some rows' derivatives. A link is an output unit's input."""

    rows: slice
    jacobian: Floats  # of the links by the weights: rows by outputs by weights
    first: Floats  # of the loss by the links: rows by outputs
    second: Floats  # the same twice, in expectation: rows by outputs by outputs


def blocks(network: Network, wts: Floats, data: Data) -> Iterator[Block]:
    """Differentiate the rows in blocks of bounded size."""
    step = max(_BLOCK_NUMBERS // ((network.outputs + network.extras) * network.size), 16)
    for start in range(0, data.n, step):
        check_interrupt()
        rows = slice(start, start + step)
        part = slice_rows(data, rows)
        outputs = predict(network, wts, part).T
        first, second = network.family_at(wts).derivatives(outputs, part.targets, expected=True)
        yield Block(rows, jacobian(network, wts, part), first.T, second.transpose(2, 0, 1))


def row_scores(network: Network, wts: Floats, data: Data) -> Iterator[tuple[slice, Floats]]:
    """Yield slices of rows, with the gradient of each one's loss: rows by weights."""
    for block in blocks(network, wts, data):
        yield block.rows, np.einsum("rk,rkw->rw", block.first, block.jacobian)
