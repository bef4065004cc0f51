"""Smooth functions of one variable, along which tests and corrections look for lack of fit."""

import numpy as np

from pynnet.arrays import Floats


def curves(z: Floats, degree: int) -> Floats:
    """Return the powers 1 to `degree` of tanh(z / 2), for z-scores, along a new first axis.

    They are near polynomials in the bulk of the data, and bounded, so no outlier decides them.
    """
    return np.cumprod(np.broadcast_to(np.tanh(z / 2), (degree, *z.shape)), axis=0)
