"""Penalised regressions that choose their own penalties.

Each column of the matrix has an owner: a smooth, counted from 1, or 0 if it is not penalised.
A smooth's penalty is its λ times the sum of its squared coefficients. Each function returns
the coefficients, and each column's share of the effective degrees of freedom.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.sparse.linalg import LinearOperator, cg
lazy from scipy.special import log_softmax

from pynnet.arrays import Floats, Ints
from pynnet.families.family import Family
from pynnet.parallel import check_interrupt

_REACH = 18.0  # how far log λ may move from its start
_RIDGE = 1e-3  # keeps the slopes of separated classes finite
_ITERATIONS, _SETTLED = 200, 5e-3
_HASTE, _LONGEST_MOVE = 1.7, 2.0  # of log λ's updates
_MANY_CLASSES, _MANY_COEFFICIENTS = 6, 300


def smooth_quantity(x: Floats, y: Floats, weights: Floats, owner: Ints) -> tuple[Floats, Floats]:
    """Fit by least squares, with the λs that minimise generalised cross-validation (GCV)."""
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
    offsets: Any,
    weights: Floats,
    owner: Ints,
    censored: bool,
    added: Floats,
) -> tuple[Floats, Floats]:
    """Fit a multinomial logit, with the λs of restricted maximum likelihood (REML).

    Coefficients sum to zero over the classes, and a smooth has one λ for them all, so the classes'
    order does not matter.
    `added` holds further cases, rows by classes, which are neither weighted nor censored.
    """
    classes = counts.shape[1]
    contrasts = np.linalg.svd(np.ones((1, classes)))[2][1:]
    mass = (weights if censored else weights * counts.sum(axis=1)) + added.sum(axis=1)
    start = _starting_lambdas(mass @ x**2 / classes, owner)

    def evaluate(beta: Floats) -> tuple[float, Floats, Floats]:
        """Return the loss, the probabilities, and the counts that they should match."""
        logs = log_softmax(x @ (beta.reshape(classes - 1, -1).T @ contrasts) + offsets, axis=1)
        p, cost = np.exp(logs), -(added * logs).sum()
        if not censored:
            return cost - weights @ (counts * logs).sum(axis=1), p, counts
        possible = (counts * p).sum(axis=1, keepdims=True) + 1e-300
        return cost - weights @ np.log(possible[:, 0]), p, counts * p / possible

    def derivatives(beta: Floats) -> _Derivatives:
        _, p, expected = evaluate(beta)
        slope = contrasts @ (p.T * mass - expected.T * weights - added.T) @ x
        if classes >= _MANY_CLASSES and slope.size > _MANY_COEFFICIENTS:
            return _Derivatives(slope.ravel(), partial(_solve_by_class, x, p, mass, contrasts))
        return _Derivatives(slope.ravel(), partial(_solve, _information(x, p, mass, contrasts)))

    ridge = np.tile(np.append(_RIDGE**2, np.full(len(owner) - 1, _RIDGE)), classes - 1)
    owners = np.tile(owner, classes - 1)
    beta, shares = _reml(lambda b: evaluate(b)[0], derivatives, 0 * ridge, ridge, owners, start)
    return beta.reshape(classes - 1, -1).T @ contrasts, shares.reshape(classes - 1, -1).sum(axis=0)


def smooth_family(
    family: Family, x: Floats, targets: Floats, offsets: Floats, weights: Floats, owner: Ints
) -> tuple[Floats, Floats, Family]:
    """Fit one link by REML too. Return also the family, with its extras as they were fitted."""
    null, width = family.start(targets.T, offsets.T, weights), x.shape[1]
    begin = np.concatenate([null.links[:1], np.zeros(width - 1), null.links[1:]])

    def at(beta: Floats) -> tuple[Family, Floats]:
        own = family.at(beta[width:])
        return own, own.mean(x @ beta[:width, None] + offsets)

    def loss(beta: Floats) -> float:
        own, mean = at(beta)
        return float(weights @ own.loss(mean, targets, 1e-300))

    def derivatives(beta: Floats) -> _Derivatives:
        own, mean = at(beta)
        first, second = (part * weights for part in own.derivatives(mean.T, targets.T, True))
        cross = second[1:, 0] @ x
        information = np.block(
            [[(x.T * second[0, 0]) @ x, cross.T], [cross, second[1:, 1:].sum(2)]]
        )
        free = own.free_dispersion
        pearson = float(weights @ own.pearson(mean, targets)[:, 0])
        slope = np.append(first[0] @ x, first[1:].sum(axis=1))
        return _Derivatives(slope, partial(_solve, information), pearson if free else None)

    owners = np.append(owner, np.zeros(len(begin) - width, np.int64))
    own, mean = at(begin)
    curvature = weights * own.derivatives(mean.T, targets.T, True)[1][0, 0]
    start = _starting_lambdas(curvature @ x**2, owner)
    ridge = np.full(len(begin), _RIDGE**2)
    beta, shares = _reml(loss, derivatives, begin, ridge, owners, start, weights.sum())
    return beta[:width, None], shares[:width], family.at(beta[width:])


class _Derivatives(NamedTuple):
    """Of a loss; and Pearson's statistic, if the dispersion is to be estimated."""

    slope: Floats
    solve: Callable[[Floats, Floats], tuple[Floats, Floats]]  # as `_solve` does
    pearson: float | None = None


def _reml(
    loss: Callable[[Floats], float],
    derivatives: Callable[[Floats], _Derivatives],
    beta: Floats,
    ridge: Floats,
    owner: Ints,
    start: Floats,
    n: float = 0.0,
) -> tuple[Floats, Floats]:
    """Alternate Newton's steps with Fellner and Schall's update of the λs."""
    before: Any
    lambdas, before, last, stride = start, np.inf * start, 0 * start, np.ones(len(start))
    for _ in range(_ITERATIONS):
        check_interrupt()
        penalty = np.where(owner > 0, np.append(0.0, lambdas)[owner], ridge)
        slope, solve, pearson = derivatives(beta)
        value, slope = loss(beta) + penalty @ beta**2 / 2, slope + penalty * beta
        (step, variances), length = solve(penalty, -slope), 1.0
        while length > 1e-6:
            trial = beta + length * step
            if loss(trial) + penalty @ trial**2 / 2 <= value:
                break
            length /= 2
        beta, shares = beta + length * step, 1 - penalty * variances
        spent, size = (np.bincount(owner, values)[1:] for values in (shares, beta**2))
        scale = 1.0 if pearson is None else max(pearson / max(n - shares.sum(), 1.0), 1e-12)
        if -step @ slope < 1e-4 * scale and np.abs(spent - before).max(initial=0.0) < _SETTLED:
            break
        # The update creeps, most of all towards a straight line, so it speeds up until it turns.
        move = np.log((scale * spent + 1e-200).clip(1e-200) / (size + 1e-200) / lambdas)
        stride = np.where(move * last > 0, _HASTE * stride, np.maximum(stride / _HASTE**2, 1.0))
        reach = np.maximum(np.abs(move), _LONGEST_MOVE)
        lambdas, last = lambdas * np.exp((stride * move).clip(-reach, reach)), move
        before, lambdas = spent, lambdas.clip(start * np.exp(-_REACH), start * np.exp(_REACH))
    return beta, shares


def _solve(information: Floats, penalty: Floats, pull: Floats) -> tuple[Floats, Floats]:
    """Return the penalised information's inverse times `pull`, and that inverse's diagonal."""
    inverse = np.linalg.inv(information + np.diag(penalty))
    return inverse @ pull, np.diag(inverse)


def _solve_by_class(
    x: Floats, p: Floats, mass: Floats, contrasts: Floats, penalty: Floats, pull: Floats
) -> tuple[Floats, Floats]:
    """Do as `_solve` does, in time proportional to the classes.

    The step is exact, by conjugate gradients. The diagonal is that of each class's own block.
    """
    count, width = len(contrasts), x.shape[1]
    own = (mass * (count + 1) / count) * (p * (1 - p)).T
    blocks = np.linalg.inv([(x.T * w) @ x + np.diag(penalty[:width]) for w in own])

    def times(beta: Floats) -> Floats:
        moves = p * (x @ (beta.reshape(count, -1).T @ contrasts))
        moves -= p * moves.sum(axis=1, keepdims=True)
        return (contrasts @ (moves.T @ weighted)).ravel() + penalty * beta

    def roughly(slope: Floats) -> Floats:
        by_class = contrasts.T @ slope.reshape(count, -1)
        return np.ravel(contrasts @ (blocks @ by_class[..., None])[..., 0])

    weighted = mass[:, None] * x
    matrix, helper = (LinearOperator((pull.size,) * 2, f, dtype=float) for f in (times, roughly))
    step = cg(matrix, pull, rtol=1e-2, maxiter=100, M=helper)[0]
    return step, np.tile(blocks.diagonal(axis1=1, axis2=2).mean(axis=0), count)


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
