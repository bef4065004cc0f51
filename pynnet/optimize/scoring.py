"""Fisher scoring, with secant corrections for the curvature that the information leaves out.

It is limited-memory BFGS that starts each step from the inverse information at that point. Plain
scoring creeps or overshoots where a penalty bends the criterion as much as the data do.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.parallel import check_interrupt

_SMALL_STEP = 1e-8  # standard errors
_MEMORY, _HALVINGS = 30, 60
_UNSEEN = 1e-7  # a change in a log-likelihood that rounding may hide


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

    `rounding` is the error in the gradient, which control how small the steps can become.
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
        better = _backtrack(evaluate, point, _step(point, pairs))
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
    rest, shares = -point.gradient, []
    for move, change in reversed(pairs):
        shares.append(move @ rest / (move @ change))
        rest = rest - shares[-1] * change
    step = point.root @ (rest @ point.root)
    for (move, change), share in zip(pairs, reversed(shares), strict=True):
        step += (share - change @ step / (move @ change)) * move
    return step


def _backtrack(evaluate: Callable[[Floats], Scored], point: Scored, step: Floats) -> Scored | None:
    gain, ceiling = -point.gradient @ step, point.value + _UNSEEN + 1e-13 * abs(point.value)
    for share in 0.5 ** np.arange(_HALVINGS):
        trial = evaluate(point.theta + share * step)
        if trial.value < point.value - 0.1 * share * gain - _UNSEEN:
            return trial
        # The last steps gain too little to show in the value, so the slope judges them.
        if trial.value <= ceiling and trial.gradient @ step <= 0.8 * gain:
            return trial
    return None
