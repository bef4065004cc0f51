"""The model that knows no predictors."""

import numpy as np

from pynnet.arrays import Floats
from pynnet.families.family import Family
from pynnet.network.evaluate import predict
from pynnet.network.kernels.workspace import make_data
from pynnet.network.shape import Network
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import Control, make_problem
from pynnet.optimize.search import minimise


def null_means(family: Family, targets: Floats, offsets: Floats | None, weights: Floats) -> Floats:
    """Return the best means from intercepts and offsets alone; one row if all are alike."""
    if (known := family.null(targets, offsets, weights)) is not None:
        return known
    network = Network(0, (), targets.shape[1], family)
    data = make_data(np.empty((len(targets), 0)), targets, offsets)
    units, free = Preconditioner.of(network, data, weights), np.ones(network.size, bool)
    limits = Control(1000, abstol=0.0, reltol=1e-15)
    problem = make_problem(network, data, np.zeros(network.size), free, limits, units)
    return predict(network, minimise(problem, units.null_wts[None], weights).wts[0], data)
