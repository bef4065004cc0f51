"""Effective degrees of freedom."""

import numpy as np

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread

_RANK_TOLERANCE = 1e-12


def effective_freedom(information: Floats, decay: Floats) -> float:
    """Return the trace of H₀H⁻¹, with H₀ the Gauss-Newton Hessian and H = H₀ + 2 diag(decay).

    Without decay this is the rank of H₀.
    """
    size = np.sqrt(np.diag(information) + 2 * decay)
    used = size > 0
    scaled = information[np.ix_(used, used)] / np.outer(size[used], size[used])
    with single_blas_thread:
        values, vectors = np.linalg.eigh(scaled + np.diag(2 * decay[used] / size[used] ** 2))
        kept = values > _RANK_TOLERANCE * values.max(initial=0.0)
        penalised = (2 * decay[used] / size[used] ** 2) @ vectors[:, kept] ** 2 / values[kept]
    return float(kept.sum() - penalised.sum())
