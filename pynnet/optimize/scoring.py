"""Fisher scoring, with secant corrections for the curvature that the information leaves out.

It is limited-memory BFGS (Nocedal 1980) that starts each step from the inverse information at that
point. Plain scoring creeps or overshoots where a penalty bends the criterion as much as the data.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.optimize.newton import backtrack
from pynnet.parallel import check_interrupt

_SMALL_STEP = 1e-8  # standard errors
_MEMORY = 30  # pairs of steps and changes in the gradient; more than most searches take
_NOISE = 1e-7  # a change in a log-likelihood that rounding may hide


class Scored(NamedTuple):
    """Where a search stands. Outside the criterion's domain, `value` is infinite."""

    theta: Floats
    value: float
    gradient: Floats
    root: Floats  # R R' inverts the information; steps keep to the span of R's columns


def scoring(
    evaluate: Callable[[Floats], Scored],
    point: Scored,
    most_steps: int,
    rounding: float,
    report: Callable[[int, float], None] | None = None,
) -> tuple[Scored, int, bool]:
    """Return the minimum, the steps taken, and whether they converged.

    `rounding` is the error in the gradient, which limits how small the steps can become.
    """
    pairs: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    steps = 0
    while np.isfinite(point.value):
        check_interrupt()
        least = _SMALL_STEP + rounding * np.linalg.norm(point.root)
        if np.linalg.norm(point.gradient @ point.root) <= least:
            return point, steps, True
        if steps >= most_steps:
            break
        steps += 1
        if report:
            report(steps, point.value)
        better = backtrack(evaluate, point, _step(point, pairs), _NOISE)
        if better is None:
            if not pairs:
                break
            pairs.clear()
            continue
        move, change = better.theta - point.theta, better.gradient - point.gradient
        if move @ change > 0:
            pairs.append((move, change))
        else:  # the criterion is not convex here, so the earlier secants mislead
            pairs.clear()
        point = better
    return point, steps, False


def _step(point: Scored, pairs: Sequence[tuple[Floats, Floats]]) -> Floats:
    """Apply the two-loop recursion, with R R' as its first estimate of the inverse Hessian."""
    rest, shares = -point.gradient, []
    for move, change in reversed(pairs):
        shares.append(move @ rest / (move @ change))
        rest = rest - shares[-1] * change
    step = point.root @ (rest @ point.root)
    for (move, change), share in zip(pairs, reversed(shares), strict=True):
        step += (share - change @ step / (move @ change)) * move
    return step
