"""Array types, and the read-only views that fits and kernels hold."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def frozen(values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return a contiguous read-only view, copying only if the layout or type differs.

    numba compiles once per array type, and being writable is part of the type, so every
    input of a kernel passes through here.
    """
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view


def moments(columns: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weighted mean and standard deviation (over n) of each line of `columns`.

    A spread that is only rounding error comes back as zero.
    """
    share = weights / weights.sum()
    mean, variance = np.einsum("ji,i->j", columns, share), np.zeros(len(columns))
    step = max(256, 100_000 // max(len(columns), 1))
    for start in range(0, len(share), step):
        gap = columns[:, start : start + step] - mean[:, None]
        variance += np.einsum("ji,ji,i->j", gap, gap, share[start : start + step])
    spread = np.sqrt(variance)
    return mean, np.where(spread > 1e-12 * np.abs(mean), spread, 0.0)
