"""Solve the output layer exactly: a GLM's, and that of responses of very different sizes.

The search stops when the whole criterion settles, and a response in small units is too little
of it to be noticed. Given the hidden units, each output is a ridge regression of its own.
"""

from dataclasses import replace

import numpy as np

from pynnet.arrays import Bools, Floats
from pynnet.blas import single_blas_thread
from pynnet.inference.covariance import inverse_root
from pynnet.network.derivatives import hessian
from pynnet.network.evaluate import evaluator, hidden_outputs
from pynnet.network.kernels.workspace import Data
from pynnet.network.shape import Network
from pynnet.optimize.newton import Point, newton
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.search import Problem, Solutions
from pynnet.optimize.state import Status

_NEWTON_STEPS = 25
_ALIASED = 1e-7  # a singular value, against the largest


def response_spreads(units: Preconditioner) -> Floats:
    """Return each linear output's standard deviation; ones for other outputs."""
    network = units.network
    if not network.family.identity:
        return np.ones(network.outputs)
    return network.layers[-1].of(units.target_spread)[:, 0]


def solved_outputs(
    found: Solutions, units: Preconditioner, data: Data, weights: Floats, decay: Floats, free: Bools
) -> Solutions:
    """Finish each search, if the responses' sizes differ; `weights` may have a row for each."""
    spreads = response_spreads(units)
    if spreads.max() < 10 * spreads.min():
        return found
    with single_blas_thread:
        return _solved(found, units.network, data, weights, decay, free)


def _solved(
    found: Solutions, network: Network, data: Data, weights: Floats, decay: Floats, free: Bools
) -> Solutions:
    targets = data.targets - data.offsets if data.offsets.size else data.targets
    roots = np.broadcast_to(np.sqrt(weights), (len(found.wts), targets.shape[1]))
    wts, value = found.wts.copy(), found.value.copy()
    positions = network.layers[-1].of(np.arange(network.size, dtype=float)).astype(int)
    for k in np.flatnonzero(np.isfinite(value)):
        sources = _sources(network, wts[k], data) * roots[k][:, None]
        for target, at in zip(targets, positions, strict=True):
            moving, ridge = at[free[at]], np.sqrt(decay[at][free[at]])
            matrix = np.vstack([sources[:, free[at]], np.diag(ridge)])
            gaps = np.r_[target * roots[k] - sources @ wts[k, at], -ridge * wts[k, moving]]
            norms = np.linalg.norm(matrix, axis=0)
            norms[norms == 0] = 1.0
            step = np.linalg.lstsq(matrix / norms, gaps, rcond=_ALIASED)[0] / norms
            wts[k, moving] += step
            value[k] = max(value[k] - np.sum((matrix @ step) ** 2), 0.0)
    return found._replace(wts=wts, value=value)


def _sources(network: Network, wts: Floats, data: Data) -> Floats:
    """Return rows by what an output reads: a constant, the hidden units and skipped inputs."""
    x = data.x if data.by_row else data.x.T
    columns = [np.ones((len(x), 1))]
    if network.hidden:
        columns.append(hidden_outputs(network, wts, data))
    return np.hstack([*columns, x] if network.skip else columns)


def finished(
    found: Solutions, problem: Problem, units: Preconditioner, weights: Floats
) -> Solutions:
    """Take each converged search of a GLM on to its exact minimum, by Newton's method."""
    wts, value = found.wts.copy(), found.value.copy()
    for k in np.flatnonzero(found.convergence == Status.CONVERGED) if problem.options.maxit else ():
        wts[k], value[k] = _newton(wts[k], problem, weights, units.null_loss * units.total_weight)
    return found._replace(wts=wts, value=value)


def _newton(start: Floats, problem: Problem, weights: Floats, size: float) -> tuple[Floats, float]:
    network, data, decay = replace(problem.network, exact=True), problem.data, problem.options.decay
    free = np.isin(np.arange(network.size), problem.options.free)

    def curvature(wts: Floats) -> Floats:
        return hessian(network, wts, data, weights) + np.diag(2 * decay)

    with single_blas_thread, evaluator(network, data, weights) as loss:
        # In these coordinates the Hessian starts as a multiple of the identity, with no aliases.
        axes = inverse_root(curvature(start) * np.outer(free, free) / size, 1e-12)

        def evaluate(theta: Floats) -> Point:
            wts, gradient = start + axes @ theta, np.empty(network.size)
            total = loss(wts, gradient) + decay @ wts**2
            return Point(theta, float(total), (gradient + 2 * decay * wts) @ axes)

        def bend(theta: Floats) -> Floats:
            if not theta.any():
                return size * np.eye(len(theta))
            return axes.T @ curvature(start + axes @ theta) @ axes

        point = evaluate(np.zeros(axes.shape[1]))
        if axes.size:
            point = newton(evaluate, bend, point, _NEWTON_STEPS, 1e-14 * size, 1e-13 * size).point
        return start + axes @ point.theta, point.value
