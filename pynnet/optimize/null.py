"""The model that knows no predictors."""

import numpy as np

from pynnet.arrays import Floats
from pynnet.families.family import Family
from pynnet.network.evaluate import predict
from pynnet.network.kernels.workspace import Data, make_data
from pynnet.network.shape import Network
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import Control, make_problem
from pynnet.optimize.search import minimise


def null_means(family: Family, targets: Floats, offsets: Floats | None, weights: Floats) -> Floats:
    """Return the best means from intercepts and offsets alone; one row if all are alike."""
    if (known := family.null(targets, offsets, weights)) is not None:
        return known
    network, data, wts = null_search(family, targets, offsets, weights, not family.joint)
    return predict(network, wts, data)


def null_search(
    family: Family, targets: Floats, offsets: Floats | None, weights: Floats, held: bool = False
) -> tuple[Network, Data, Floats]:
    """Fit a network with no inputs. If `held`, the extras stay at the family's own values."""
    network = Network.giving(targets.shape[1] + len(family.further_means), family, 0, hidden=())
    data = make_data(np.empty((len(targets), 0)), targets, offsets)
    units, free = Preconditioner.of(network, data, weights), np.ones(network.size, bool)
    start = units.null_wts.copy()
    if held and family.extras.size:
        start[network.outputs :], free[network.outputs :] = family.extras, False
    control = Control(1000, abstol=0.0, reltol=1e-15)
    problem = make_problem(network, data, np.zeros(network.size), free, control, units)
    return network, data, minimise(problem, start[None], weights).wts[0]
