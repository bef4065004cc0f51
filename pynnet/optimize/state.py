"""The state of a quasi-Newton search, and the moves that both searches share.

The criterion is the data's loss plus the sum of decay times weight squared. A search never
evaluates the loss itself. It leaves a point in `Search.trial` and says what it needs there,
so that the caller can pause it, or spread the rows over threads.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.jit import any_order, inner

# What a search asks for. GRADIENT is at the point whose VALUE it has just had.
DONE, NEEDS_VALUE, NEEDS_GRADIENT, NEEDS_BOTH = 0, 1, 2, 3


class Status(IntEnum):
    """The `convergence` codes; the first two are R's."""

    CONVERGED = 0
    OUT_OF_ITERATIONS = 1
    GIVEN_UP = 2  # trailed the other starts on a large table
    FAILED = 3  # the criterion was not finite at the start


class SolverOptions(NamedTuple):
    """What stays fixed during a search.

    The search moves in coordinates of its own, one for each `free` weight. A step u there moves
    that weight by ``u * scale``, and its unit's `bias` by ``-u * scale * shift``.
    """

    decay: Floats
    free: Ints
    scale: Floats
    shift: Floats
    bias: Ints
    replay_r: bool
    maxit: int
    abstol: float
    reltol: float
    unit: float  # of the criterion, for the tolerances
    reach: float  # the longest step, in these coordinates, before any curvature is known
    history: int  # pairs that limited-memory BFGS keeps; 0 for a dense matrix
    shrinkage: float  # the least factor for that matrix, after a step that had to be cut


_COUNTERS = "request iterations passes updates ending trials stalls start rows".split()  # noqa: SIM905
_NUMBERS = "value tried step slope low low_value low_slope high gamma".split()  # noqa: SIM905
_STATUS = np.dtype([(n, np.int64) for n in _COUNTERS] + [(n, np.float64) for n in _NUMBERS])


class Search(NamedTuple):
    """Everything that changes during a search."""

    status: Any  # one record
    # By weight:
    wts: Floats
    trial: Floats
    move: Floats  # the direction
    loss_gradient: Floats  # at `trial`, without the penalty
    # By coordinate:
    gradient: Floats
    new_gradient: Floats
    direction: Floats
    scratch: Floats
    curvature: Floats  # the inverse Hessian, or the pairs that stand for it


def new_search(options: SolverOptions) -> Search:
    """Allocate a search."""
    m, free = options.decay.size, options.free.size
    shape = (2 * options.history, free + 2) if options.history else (free, free)
    vectors = [*np.empty((4, m)), *np.empty((4, free))]
    return Search._make([np.zeros(1, _STATUS), *vectors, np.empty(shape)])


@any_order
def dot(a: Floats, b: Floats) -> float:
    """Return the inner product, over the length of `a`."""
    result = 0.0
    for j in range(a.size):
        result += a[j] * b[j]
    return result


@inner
def copy(source: Floats, target: Floats) -> None:
    """Copy `source` into the front of `target`."""
    for j in range(source.size):
        target[j] = source[j]


@any_order
def penalty(decay: Floats, wts: Floats) -> float:
    """Return the sum of decay times weight squared."""
    result = 0.0
    for j in range(wts.size):
        result += decay[j] * wts[j] * wts[j]
    return result


@inner
def read_gradient(options: SolverOptions, search: Search) -> None:
    """Set `new_gradient` to the criterion's gradient at `trial`, in search coordinates."""
    for k in range(options.free.size):
        j, b = options.free[k], options.bias[k]
        own = search.loss_gradient[j] + 2.0 * options.decay[j] * search.trial[j]
        biased = search.loss_gradient[b] + 2.0 * options.decay[b] * search.trial[b]
        search.new_gradient[k] = options.scale[k] * (own - options.shift[k] * biased)


@inner
def aim(options: SolverOptions, search: Search) -> float:
    """Turn `direction` into a `move` of the weights, and return the slope along it."""
    for j in range(search.move.size):
        search.move[j] = 0.0
    for k in range(options.free.size):
        change = search.direction[k] * options.scale[k]
        search.move[options.free[k]] += change
        search.move[options.bias[k]] -= change * options.shift[k]
    return dot(search.direction, search.gradient)


@inner
def place_trial(search: Search, step: float, offset: float) -> bool:
    """Put `trial` a `step` along the move; say if any weight, added to `offset`, changed."""
    moved = False
    for j in range(search.wts.size):
        search.trial[j] = search.wts[j] + step * search.move[j]
        moved |= offset + search.trial[j] != offset + search.wts[j]
    return moved
