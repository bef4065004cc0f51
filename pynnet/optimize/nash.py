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
    Plan,
    Search,
    aim,
    copy,
    place_trial,
    read_gradient,
)

_SHRINK, _SUFFICIENT = 0.2, 1e-4
_RESOLUTION = 10.0  # a step moves nothing if every weight plus this stays the same


@inner
def advance_nash(plan: Plan, search: Search, value: float) -> int:
    """Take the criterion at `trial`, and return what is needed next."""
    status = search.status[0]
    if status.request == NEEDS_VALUE:
        status.tried = value
        bound = status.value + _SUFFICIENT * status.step * status.slope
        if math.isfinite(value) and value <= bound:
            if not _has_stalled(plan, status.value, value):
                status.value = value
                return NEEDS_GRADIENT
        else:
            status.step *= _SHRINK
            if place_trial(search, status.step, _RESOLUTION):
                return NEEDS_VALUE
        if not _recover(plan, search):
            return DONE
    elif status.request == NEEDS_GRADIENT:
        copy(search.trial, search.wts)
        read_gradient(plan, search)
        update(plan, search, status.step)
        status.iterations += 1
        if status.iterations >= plan.maxit:
            return DONE
        if status.updates > 2 * plan.free.size:
            reset(search)

    while True:
        status.passes += 1
        status.slope, status.step = aim(plan, search), 1.0
        if not status.slope < 0.0:
            if status.updates == 0:
                return DONE
            reset(search)
        elif place_trial(search, 1.0, _RESOLUTION):
            return NEEDS_VALUE
        elif not _recover(plan, search):
            return DONE


@inner
def _has_stalled(plan: Plan, old: float, new: float) -> bool:
    return new <= plan.abstol or abs(new - old) <= plan.reltol * (abs(old) + plan.reltol)


@inner
def _recover(plan: Plan, search: Search) -> bool:
    """Stay at the last point tried, and say whether steepest descent is still untried."""
    status = search.status[0]
    copy(search.trial, search.wts)
    if _has_stalled(plan, status.value, status.tried):
        status.value = status.tried
    if status.updates == 0:
        return False
    reset(search)
    return True
