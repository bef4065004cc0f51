"""Newton's method with a backtracking line search (Nocedal and Wright 2006, chapter 3).

A step is d = -H⁻¹g, for the gradient g and Hessian H. Its *gain*, -g'd, is the squared Newton
decrement: twice the fall in the criterion that the quadratic model predicts.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
lazy from scipy.linalg.lapack import dpotrf, dpotrs

from pynnet.arrays import Floats
from pynnet.parallel import check_interrupt

_SMALL_STEP = 1e-9  # the coordinates have a natural size of 1
# A Hessian is kept while each step is at most this share of the last. An exact one is cheap to
# renew; a rough one, from a share of the rows, is given up for the whole table's.
_EXACT_CONTRACTION, _ROUGH_CONTRACTION = 0.2, 0.75
_ROUNDING = 1e-13  # the relative error of a sum over many rows
_HALVINGS = 60  # they leave 1e-18 of a step, which is below any coordinate's rounding error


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
    noise: float = 0.0,
    move: Callable[[Floats, Floats], Floats] = np.add,
) -> Finish:
    """Step until the steps vanish, reusing each Hessian for as long as they shrink quickly.

    Where the minimum is at infinity the steps never shrink, and the search ends when one promises
    less than `least_gain`, or when a long one descends by no more than `least_slope`, which
    rounding alone could explain. With a `rough` Hessian it gives up where it would take a second.
    `noise` is any error in the value beyond that of a sum, and `move` applies a step to θ.
    """
    contraction = _ROUGH_CONTRACTION if rough else _EXACT_CONTRACTION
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
        better = backtrack(evaluate, point, step, noise, move)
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


class _Evaluated(Protocol):
    @property
    def theta(self) -> Floats: ...
    @property
    def value(self) -> float: ...
    @property
    def gradient(self) -> Floats: ...


def backtrack[P: _Evaluated](
    evaluate: Callable[[Floats], P],
    point: P,
    step: Floats,
    noise: float,
    move: Callable[[Floats, Floats], Floats] = np.add,
) -> P | None:
    """Halve a step until it descends, and return where it leads; None if it never does.

    It must win a tenth of its gain (Armijo's rule). A fall within the value's `noise` cannot be
    seen, so there the slope decides: 0.8 of the gain is the same rule for a quadratic (the
    approximate Wolfe condition of Hager and Zhang 2005).
    """
    gain, noise = -point.gradient @ step, noise + _ROUNDING * abs(point.value)
    for share in 0.5 ** np.arange(_HALVINGS):
        trial = evaluate(move(point.theta, share * step))
        if trial.value < point.value - 0.1 * share * gain - noise:
            return trial
        if trial.value <= point.value + noise and trial.gradient @ step <= 0.8 * gain:
            return trial
    return None
