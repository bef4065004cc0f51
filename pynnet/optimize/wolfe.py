"""The default search: BFGS with a line search that meets the weak Wolfe conditions.

With f the criterion along the direction, a step t is accepted if f(t) ≤ f(0) + c₁ t f'(0) and
f'(t) ≥ c₂ f'(0) (Nocedal and Wright 2006, chapter 3). Most iterations take one evaluation. The
search has converged when several steps in a row gain less than the relative tolerance, since
one small gain may be a plateau.
"""

import math

from pynnet.jit import inner
from pynnet.optimize.curvature import reset, update
from pynnet.optimize.state import (
    DONE,
    NEEDS_BOTH,
    Search,
    SolverOptions,
    aim,
    copy,
    dot,
    place_trial,
    read_gradient,
)

_SUFFICIENT, _FLATTER = 1e-4, 0.9  # c₁ and c₂, at their usual values for quasi-Newton methods
_STALLS, _MOST_TRIALS = 3, 25


@inner
def advance_wolfe(options: SolverOptions, search: Search, value: float) -> int:
    """Take the criterion and its gradient at `trial`, and return what is needed next."""
    status = search.status[0]
    if status.passes > 0:
        read_gradient(options, search)
        slope = dot(search.new_gradient, search.direction)
        lower = value <= status.value + _SUFFICIENT * status.step * status.slope
        lower &= math.isfinite(value + slope)
        status.trials += 1
        if lower and (slope >= _FLATTER * status.slope or status.high < math.inf):
            gain, status.value = status.value - value, value
            copy(search.trial, search.wts)
            update(options, search, status.step)
            status.iterations += 1
            small = gain <= options.reltol * (abs(value) + options.reltol * options.unit)
            status.stalls = status.stalls + 1 if small else 0
            finished = status.stalls >= _STALLS or value <= options.abstol * options.unit
            if finished or status.iterations >= options.maxit:
                return DONE
        else:
            if lower:  # and still steep
                status.low, status.low_value, status.low_slope = status.step, value, slope
                status.step *= 4.0
            else:
                status.high = status.step
                status.step = _interpolate(search, value, slope)
            if status.trials < _MOST_TRIALS and place_trial(search, status.step, 0.0):
                return NEEDS_BOTH
            if status.updates == 0:
                return DONE
            reset(search)

    status.passes += 1
    status.slope = aim(options, search)
    if not status.slope < 0.0:
        reset(search)
        status.slope = aim(options, search)
        if not status.slope < 0.0:
            return DONE
    status.step = 1.0
    if status.updates == 0:  # no curvature is known, and a long step could saturate the units
        status.step = min(1.0, options.reach / math.sqrt(-status.slope))
    status.low, status.low_value, status.low_slope = 0.0, status.value, status.slope
    status.high, status.trials = math.inf, 0
    place_trial(search, status.step, 0.0)
    return NEEDS_BOTH


@inner
def _interpolate(search: Search, value: float, slope: float) -> float:
    """Return the minimum of the cubic through both ends of the bracket, kept well inside it."""
    status = search.status[0]
    span = status.high - status.low
    bend = status.low_slope + slope - 3.0 * (value - status.low_value) / span
    root = math.sqrt(bend * bend - status.low_slope * slope)
    share = 1.0 - (slope + root - bend) / (slope - status.low_slope + 2.0 * root)
    return status.low + span * (min(share, 0.7) if share > 0.1 else 0.1)
