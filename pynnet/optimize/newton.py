"""Newton's method, to finish a search that is already near its minimum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg.lapack import dpotrf, dpotrs

from pynnet.arrays import Floats
from pynnet.parallel import check_interrupt

_SMALL_STEP = 1e-9  # the coordinates have a natural size of 1
_CONTRACTION = 0.75  # a rough Hessian serves while each step is at most this share of the last
_FAST_CONTRACTION = 0.2  # and an exact one, at most this share
_ROUNDING, _HALVINGS = 1e-13, 60


class Point(NamedTuple):
    """Where a search stands."""

    theta: Floats
    value: float
    gradient: Floats


class Finish(NamedTuple):
    """Where Newton's method ended, and the last Hessian that it used."""

    point: Point
    hessian: Floats
    steps: int
    converged: bool


def newton(
    evaluate: Callable[[Floats], Point],
    hessian: Callable[[Floats], Floats],
    point: Point,
    most_steps: int,
    least_gain: float,
    least_slope: float,
    rough: bool = False,
) -> Finish:
    """Step until the steps vanish, reusing each Hessian for as long as they shrink quickly.

    Where the minimum is at infinity the steps never shrink, and the search ends when one promises
    less than `least_gain`, or when a long one descends by no more than `least_slope`, which
    rounding alone could explain. With a `rough` Hessian it gives up where it would take a second.
    """
    contraction = _CONTRACTION if rough else _FAST_CONTRACTION
    curvature = hessian(point.theta)
    root, fresh, last, steps = _damped_root(curvature), True, np.inf, 0
    while True:
        check_interrupt()
        step = -dpotrs(root, point.gradient, lower=True)[0]
        size, gain = float(np.sqrt(step @ step)), -float(point.gradient @ step)
        if size <= _SMALL_STEP or steps >= most_steps:
            return Finish(point, curvature, steps, size <= _SMALL_STEP)
        if size > contraction * last and not fresh:
            if rough:
                return Finish(point, curvature, steps, False)
            curvature = hessian(point.theta)
            root, fresh = _damped_root(curvature), True
            continue
        if fresh and size > 1 and gain <= least_slope * size:
            return Finish(point, curvature, steps, not rough)
        better = _backtrack(evaluate, point, step, gain)
        if better is None or (fresh and steps > 0 and gain <= least_gain):
            if fresh or rough:
                return Finish(better or point, curvature, steps + 1, not rough)
            last = 0.0
            continue
        point, fresh, last, steps = better, False, size, steps + 1


def _damped_root(hessian: Floats) -> Floats:
    """Return the Cholesky factor, after adding the least ridge that gives one."""
    ridge = 1e-15 * max(np.abs(hessian.diagonal()).max(), 1e-100)
    while True:
        root, failed = dpotrf(hessian + ridge * np.eye(len(hessian)), lower=True)
        if not failed or not np.isfinite(ridge):
            return root
        ridge *= 10


def _backtrack(
    evaluate: Callable[[Floats], Point], point: Point, step: Floats, gain: float
) -> Point | None:
    # The last steps gain less than the criterion's rounding error, so that much is forgiven.
    ceiling = point.value + _ROUNDING * abs(point.value)
    for share in 0.5 ** np.arange(_HALVINGS):
        trial = evaluate(point.theta + share * step)
        if trial.value <= ceiling - 1e-4 * share * gain:
            return trial
    return None
