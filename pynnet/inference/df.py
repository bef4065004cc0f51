"""Effective degrees of freedom."""

import numpy as np

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.inference.covariance import inverse_root

_RANK_TOLERANCE = 1e-12


def effective_df(information: Floats, prior: Floats) -> float:
    """Return the trace of H₀H⁻¹, with H₀ the Gauss-Newton Hessian and H that plus the penalty's.

    Without a penalty this is the rank of H₀.
    """
    root = inverse_root(information + prior, _RANK_TOLERANCE)
    with single_blas_thread:
        return float(root.shape[1] - np.sum(root * (prior @ root)))
