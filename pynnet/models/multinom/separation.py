"""Separation: directions in which a converged multinomial fit could go on for ever.

The maximum-likelihood estimate is infinite if some direction raises the likelihood of every row
that it affects (Albert and Anderson 1984). Such a direction changes no odds except those of classes
that the fit has ruled out in a row, so it is found in the null space of the other log odds.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Bools, Floats, frozen
from pynnet.models.multinom.criterion import Criterion
from pynnet.optimize.whitening import Basis

_RULED_OUT = 1e-5  # a probability, in a fit whose minimum is not proven finite
_SUSPECT = 1e-8  # a curvature that the Hessian measures too roughly
_UNMOVED, _MOVED = 1e-10, 1e-6  # log odds, for a step of unit length
_CHUNK_NUMBERS = 1_000_000


class Separation(NamedTuple):
    """What has no finite estimate."""

    columns: Bools  # the intercept, then the inputs
    classes: Bools  # for each pair, whether their log odds is infinite in some row


def find_separation(criterion: Criterion, theta: Floats, basis: Basis) -> Separation | None:
    """Name the columns and classes that are separated at a converged `theta`, if any are."""
    directions = separating_directions(criterion, theta)
    if not len(directions):
        return None
    working = criterion.by_class(directions).swapaxes(0, 1)
    apart = np.array([np.linalg.norm(working - own, axis=(1, 2)) for own in working])
    columns = np.asarray(moved_weights(criterion, directions, basis).any(axis=0))
    return Separation(columns, apart > _MOVED)


def separating_directions(criterion: Criterion, theta: Floats) -> Floats:
    """Return orthonormal rows that span the moves of `theta` which the likelihood cannot see."""
    remaining, counted = _remaining(criterion, theta), _counted(criterion)
    suspects = _suspects(criterion, remaining, counted)
    if not len(suspects):
        return suspects
    values, vectors = np.linalg.eigh(_movement(criterion, suspects, remaining & counted))
    return vectors.T[values / counted.sum() <= max(_UNMOVED, criterion.rounding) ** 2] @ suspects


def moved_weights(criterion: Criterion, directions: Floats, basis: Basis) -> Bools:
    """Mark what any of the directions moves: classes by the intercept and the data's columns."""
    raw = np.linalg.norm(criterion.raw_wts(directions, basis), axis=0)
    sizes = np.append(1.0, np.where(basis.spread > 0, basis.spread, np.abs(basis.centre)))
    moved = raw.reshape(-1, len(sizes)) * sizes
    noise = np.maximum(basis.rounding * np.linalg.norm(basis.matrix, axis=1) * sizes, _MOVED)
    return (moved > noise) | (moved == moved.max())


def undecided_rows(criterion: Criterion, theta: Floats) -> Bools:
    """Mark the rows in which several classes are still possible. The others inform no estimate."""
    return (_remaining(criterion, theta).sum(axis=0) > 1) & _counted(criterion)


def _remaining(criterion: Criterion, theta: Floats) -> Bools:
    remaining = criterion.probabilities(theta) >= _RULED_OUT
    seen = criterion.data.targets > 0
    if not criterion.network.family.censored:
        return remaining | seen
    # A censored row that allows all the remaining classes says nothing of their odds.
    silent = ~(remaining & ~seen).any(axis=0)
    return remaining & ~(silent & (remaining.cumsum(axis=0) > 1))


def _counted(criterion: Criterion) -> Bools:
    return (criterion.weights > 0) & criterion.data.targets.any(axis=0)


def _suspects(criterion: Criterion, remaining: Bools, counted: Bools) -> Floats:
    """Return the nearly flat directions of the Hessian at even odds among the remaining classes."""
    targets = np.full(remaining.shape, 1 / len(remaining))
    evened = criterion.with_targets(targets, counted / counted.sum())
    offsets = frozen(np.where(remaining, 0.0, -1e3))
    evened = replace(evened, data=evened.data._replace(offsets=offsets))
    values, vectors = np.linalg.eigh(evened.information(np.zeros_like(criterion.decay)))
    return vectors.T[values <= _SUSPECT]


def _movement(criterion: Criterion, directions: Floats, remaining: Bools) -> Floats:
    """Return the cross-products of how the directions move the remaining classes' log odds."""
    undecided = np.flatnonzero(remaining.sum(axis=0) > 1)
    by_class, products = criterion.by_class(directions), np.zeros((len(directions),) * 2)
    step = max(_CHUNK_NUMBERS // (len(directions) * len(remaining)), 1)
    for start in range(0, undecided.size, step):
        rows = undecided[start : start + step]
        among = remaining[:, rows]
        links = by_class @ criterion.data.x[:, rows] * among
        moves = (links - links.sum(axis=1, keepdims=True) / among.sum(axis=0))[:, among]
        products += moves @ moves.T
    return products
