"""The model that knows no predictors."""

import numpy as np

from pynnet.arrays import Floats
from pynnet.network.evaluate import predict
from pynnet.network.kernels.workspace import make_data
from pynnet.network.shape import Network, Output
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import Control, make_problem
from pynnet.optimize.search import minimise


def null_outputs(
    output: Output, targets: Floats, offsets: Floats | None, weights: Floats
) -> Floats:
    """Return the best outputs from intercepts and offsets alone; one row if all are alike."""
    if output == Output.LINEAR and offsets is not None:
        return offsets + null_outputs(output, targets - offsets, None, weights)
    if offsets is None and output != Output.CENSORED:
        totals = np.einsum("i,ik->k", weights, targets)[None]
        return totals / (totals.sum() if output == Output.SOFTMAX else weights.sum())
    network = Network(0, (), targets.shape[1], output)
    data = make_data(np.empty((len(targets), 0)), targets, offsets)
    units, free = Preconditioner.of(network, data, weights), np.ones(network.size, bool)
    limits = Control(1000, abstol=0.0, reltol=1e-15)
    problem = make_problem(network, data, np.zeros(network.size), free, limits, units)
    return predict(network, minimise(problem, units.null_wts[None], weights).wts[0], data)
