"""Penalised regressions that choose their own penalties.

Each column of the matrix has an owner: a smooth, counted from 1, or 0 if it is not penalised.
A smooth's penalty is its λ times the sum of its squared coefficients. Each function returns
the coefficients, and each column's share of the effective degrees of freedom.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.families.family import Family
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
        link = x @ (beta.reshape(classes - 1, -1).T @ contrasts) + offsets
        logs = link - np.logaddexp.reduce(link, axis=1, keepdims=True)
        p, cost = np.exp(logs), -(added * logs).sum()
        if not censored:
            return cost - weights @ (counts * logs).sum(axis=1), p, counts
        possible = (counts * p).sum(axis=1, keepdims=True) + 1e-300
        return cost - weights @ np.log(possible[:, 0]), p, counts * p / possible

    def derivatives(beta: Floats) -> _Derivatives:
        _, p, expected = evaluate(beta)
        slope = contrasts @ (p.T * mass - expected.T * weights - added.T) @ x
        return _Derivatives(slope.ravel(), _information(x, p, mass, contrasts))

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
        pearson = float(weights @ ((targets - mean) ** 2 / own.variance(mean))[:, 0])
        slope = np.append(first[0] @ x, first[1:].sum(axis=1))
        return _Derivatives(slope, information, pearson if own.free_dispersion else None)

    owners = np.append(owner, np.zeros(len(begin) - width, np.int64))
    start = _starting_lambdas(derivatives(begin).information.diagonal(), owners)
    ridge = np.full(len(begin), _RIDGE**2)
    beta, shares = _reml(loss, derivatives, begin, ridge, owners, start, weights.sum())
    return beta[:width, None], shares[:width], family.at(beta[width:])


class _Derivatives(NamedTuple):
    """Of a loss; and Pearson's statistic, if the dispersion is to be estimated."""

    slope: Floats
    information: Floats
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
    lambdas, before = start, np.inf * start
    for _ in range(_ITERATIONS):
        check_interrupt()
        penalty = np.where(owner > 0, np.append(0.0, lambdas)[owner], ridge)
        slope, information, pearson = derivatives(beta)
        value, slope = loss(beta) + penalty @ beta**2 / 2, slope + penalty * beta
        inverse = np.linalg.inv(information + np.diag(penalty))
        step, length = -inverse @ slope, 1.0
        while length > 1e-6:
            trial = beta + length * step
            if loss(trial) + penalty @ trial**2 / 2 <= value:
                break
            length /= 2
        beta, shares = beta + length * step, 1 - penalty * np.diag(inverse)
        spent, size = (np.bincount(owner, values)[1:] for values in (shares, beta**2))
        scale = 1.0 if pearson is None else max(pearson / max(n - shares.sum(), 1.0), 1e-12)
        if -step @ slope < 1e-4 * scale and np.abs(spent - before).max(initial=0.0) < _SETTLED:
            break
        lambdas = scale * spent / (size + 1e-200)
        before, lambdas = spent, lambdas.clip(start * np.exp(-_REACH), start * np.exp(_REACH))
    return beta, shares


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
