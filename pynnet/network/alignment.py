"""Undo the symmetries of a hidden layer, so that the weights of several fits can be compared."""

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from pynnet.arrays import Floats
from pynnet.network.evaluate import hidden_outputs
from pynnet.network.kernels.workspace import Data
from pynnet.network.shape import Network


def aligned(network: Network, stack: Floats, reference: Floats, data: Data) -> Floats:
    """Reorder and flip each fit's logistic hidden units to act most like those of `reference`.

    Negating a unit's incoming weights turns h into 1 - h, which the output layer can undo. So
    no prediction changes.
    """
    into, out = network.layers
    wanted = hidden_outputs(network, reference, data) - 0.5
    result, outgoing = stack.copy(), slice(1, 1 + into.units)
    for wts in result:
        likeness = np.einsum("ri,rj->ij", wanted, hidden_outputs(network, wts, data) - 0.5)
        units, order = linear_sum_assignment(np.abs(likeness), maximize=True)
        sign = np.where(likeness[units, order] < 0, -1.0, 1.0)
        leaving = out.of(wts)[:, outgoing][:, order]
        into.of(wts)[:] = into.of(wts)[order] * sign[:, None]
        out.of(wts)[:, 0] += leaving[:, sign < 0].sum(axis=1)
        out.of(wts)[:, outgoing] = leaving * sign
    return result
