"""R's search: algorithm 21 of Nash, *Compact Numerical Methods for Computers* (1990).

BFGS that backtracks by fifths, and starts again from steepest descent whenever it stalls.
"""

import math

from pynnet.jit import inner
from pynnet.optimize.curvature import reset, update
from pynnet.optimize.state import (
    DONE,
    NEEDS_GRADIENT,
    NEEDS_VALUE,
    Search,
    SolverOptions,
    aim,
    copy,
    place_trial,
    read_gradient,
)

_SHRINK, _SUFFICIENT = 0.2, 1e-4
_RESOLUTION = 10.0  # a step moves nothing if every weight plus this stays the same


@inner
def advance_nash(options: SolverOptions, search: Search, value: float) -> int:
    """Take the criterion at `trial`, and return what is needed next."""
    status = search.status[0]
    if status.request == NEEDS_VALUE:
        status.tried = value
        bound = status.value + _SUFFICIENT * status.step * status.slope
        if math.isfinite(value) and value <= bound:
            if not _has_stalled(options, status.value, value):
                status.value = value
                return NEEDS_GRADIENT
        else:
            status.step *= _SHRINK
            if place_trial(search, status.step, _RESOLUTION):
                return NEEDS_VALUE
        if not _recover(options, search):
            return DONE
    elif status.request == NEEDS_GRADIENT:
        copy(search.trial, search.wts)
        read_gradient(options, search)
        update(options, search, status.step)
        status.iterations += 1
        if status.iterations >= options.maxit:
            return DONE
        if status.updates > 2 * options.free.size:
            reset(search)

    while True:
        status.passes += 1
        status.slope, status.step = aim(options, search), 1.0
        if not status.slope < 0.0:
            if status.updates == 0:
                return DONE
            reset(search)
        elif place_trial(search, 1.0, _RESOLUTION):
            return NEEDS_VALUE
        elif not _recover(options, search):
            return DONE


@inner
def _has_stalled(options: SolverOptions, old: float, new: float) -> bool:
    return new <= options.abstol or abs(new - old) <= options.reltol * (abs(old) + options.reltol)


@inner
def _recover(options: SolverOptions, search: Search) -> bool:
    """Stay at the last point tried, and say whether steepest descent is still untried."""
    status = search.status[0]
    copy(search.trial, search.wts)
    if _has_stalled(options, status.value, status.tried):
        status.value = status.tried
    if status.updates == 0:
        return False
    reset(search)
    return True
