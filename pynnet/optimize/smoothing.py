"""Penalised regressions that choose their own penalties.

Each column of the matrix has an owner: a smooth, counted from 1, or 0 if it is not penalised.
A smooth's penalty is its λ times the sum of its squared coefficients. Both functions return
the coefficients, and each column's share of the effective degrees of freedom.
"""

from typing import Any

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.parallel import check_interrupt

_REACH = 18.0  # how far log λ may move from its start
_RIDGE = 1e-3  # keeps the slopes of separated classes finite
_ITERATIONS, _SETTLED = 200, 5e-3


def smooth_quantity(x: Floats, y: Floats, weights: Floats, owner: Ints) -> tuple[Floats, Floats]:
    """Fit by least squares, with the λs that minimise generalised cross-validation (GCV)."""
    from scipy.optimize import minimize

    n, mean = weights.sum(), np.average(y, weights=weights)
    y = y - mean
    gram, moment, total = (x.T * weights) @ x, (weights * y) @ x, weights @ y**2
    start = _starting_lambdas(np.diag(gram), owner)

    def solve(logs: Floats) -> tuple[Floats, Floats, Floats]:
        penalty = np.append(0.0, start * np.exp(logs))[owner]
        inverse = np.linalg.inv(gram + np.diag(penalty))
        return inverse @ moment, inverse, penalty

    def log_gcv(logs: Floats) -> tuple[float, Floats]:
        check_interrupt()
        beta, inverse, penalty = solve(logs)
        pull, shrunk = penalty * beta, penalty * np.diag(inverse)
        rss = max(float(total - beta @ moment - beta @ pull), 0.0) + 1e-12 * total + 1e-300
        left = max(n - len(beta) + shrunk.sum(), 1e-8)
        by_rss, by_edf = 2 * pull * (inverse @ pull), penalty * (inverse**2 @ penalty) - shrunk
        slope = np.bincount(owner, by_rss / rss + 2 * by_edf / left)[1:]
        return n * (np.log(rss) - 2 * np.log(left / n)), n * slope

    logs = np.zeros(len(start))
    if len(start):
        bounds, control = [(-_REACH, _REACH)] * len(start), {"gtol": 2e-3, "ftol": 1e-11}
        logs = minimize(
            log_gcv, logs, method="L-BFGS-B", jac=True, bounds=bounds, options=control
        ).x
    beta, inverse, penalty = solve(logs)
    beta[0] += mean
    return beta, 1 - penalty * np.diag(inverse)


def smooth_classes(
    x: Floats,
    counts: Floats,
    offsets: Floats | None,
    weights: Floats,
    owner: Ints,
    censored: bool,
    added: Floats,
) -> tuple[Floats, Floats]:
    """Fit a multinomial logit, with the λs of restricted maximum likelihood (REML).

    Newton's steps alternate with Fellner and Schall's update of λ. Coefficients sum to zero over
    the classes, and a smooth has one λ for them all, so the classes' order does not matter.
    `added` holds further cases, rows by classes, which are neither weighted nor censored.
    """
    classes = counts.shape[1]
    contrasts = np.linalg.svd(np.ones((1, classes)))[2][1:]
    mass = (weights if censored else weights * counts.sum(axis=1)) + added.sum(axis=1)
    start = _starting_lambdas(mass @ x**2 / classes, owner)

    def evaluate(beta: Floats, penalty: Floats) -> tuple[float, Floats, Floats]:
        """Return the criterion, the probabilities, and the counts that they should match."""
        link = x @ (beta.T @ contrasts) + (0.0 if offsets is None else offsets)
        logs = link - np.logaddexp.reduce(link, axis=1, keepdims=True)
        p, cost = np.exp(logs), (penalty * beta**2).sum() / 2 - (added * logs).sum()
        if not censored:
            return cost - weights @ (counts * logs).sum(axis=1), p, counts
        possible = (counts * p).sum(axis=1, keepdims=True) + 1e-300
        return cost - weights @ np.log(possible[:, 0]), p, counts * p / possible

    before: Any
    beta, lambdas, before = np.zeros((classes - 1, x.shape[1])), start, np.inf * start
    for _ in range(_ITERATIONS):
        check_interrupt()
        penalty = np.append(_RIDGE, lambdas)[owner]
        penalty[0] = _RIDGE**2  # the intercept of a class with no rows
        value, p, expected = evaluate(beta, penalty)
        slope = contrasts @ (expected.T * weights + added.T - p.T * mass) @ x - penalty * beta
        hessian = _information(x, p, mass, contrasts) + np.diag(np.tile(penalty, classes - 1))
        inverse = np.linalg.inv(hessian)
        step = (inverse @ slope.ravel()).reshape(beta.shape)
        gain, length = (step * slope).sum(), 1.0
        while length > 1e-6 and not evaluate(beta + length * step, penalty)[0] <= value:
            length /= 2
        beta = beta + length * step
        freedom = (1 - penalty * np.diag(inverse).reshape(beta.shape)).sum(axis=0)
        spent = np.bincount(owner, freedom)[1:]
        if gain < 1e-4 and np.abs(spent - before).max(initial=0.0) < _SETTLED:
            break
        before, size = spent, np.bincount(owner, (beta**2).sum(axis=0))[1:]
        lambdas = (spent / (size + 1e-200)).clip(start * np.exp(-_REACH), start * np.exp(_REACH))
    return beta.T @ contrasts, freedom


def _starting_lambdas(information: Floats, owner: Ints) -> Floats:
    """Return λs that leave each smooth a few degrees of freedom."""
    smooths = range(1, owner.max() + 1)
    return np.array([np.median(information[owner == k]) for k in smooths])


def _information(x: Floats, p: Floats, mass: Floats, contrasts: Floats) -> Floats:
    means, count, width = p @ contrasts.T, len(contrasts), x.shape[1]
    blocks = np.empty((count, width, count, width))
    for a, b in zip(*np.triu_indices(count), strict=True):
        covariance = p @ (contrasts[a] * contrasts[b]) - means[:, a] * means[:, b]
        blocks[a, :, b] = blocks[b, :, a] = (x.T * (mass * covariance)) @ x
    return blocks.reshape(count * width, -1)
