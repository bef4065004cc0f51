"""Separation: directions in which a converged multinomial fit could go on for ever.

Such a direction changes no odds except those of classes that the fit has ruled out in a row.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Bools, Floats, frozen
from pynnet.models.multinom_search import Criterion
from pynnet.network.shape import Output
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
    remaining = criterion.probabilities(theta) >= _RULED_OUT
    if criterion.network.output == Output.SOFTMAX:
        remaining |= criterion.data.targets > 0
    counted = (criterion.weights > 0) & criterion.data.targets.any(axis=0)
    suspects = _suspects(criterion, remaining, counted)
    if not len(suspects):
        return None
    values, vectors = np.linalg.eigh(_movement(criterion, suspects, remaining & counted))
    rounding = basis.rounding
    directions = vectors.T[values / counted.sum() <= max(_UNMOVED, rounding) ** 2] @ suspects
    if not len(directions):
        return None
    # A random blend of the directions moves whatever any of them does.
    blend = np.random.default_rng(0).standard_normal(len(directions)) @ directions
    working = criterion.by_class(blend)
    raw = criterion.raw_wts(blend, basis).reshape(len(working), -1)
    sizes = np.append(1.0, np.where(basis.spread > 0, basis.spread, np.abs(basis.centre)))
    apart = np.array([np.abs(working - own).max(axis=1) for own in working])
    moved = np.abs(raw).max(axis=0) * sizes
    noise = np.maximum(rounding * np.linalg.norm(basis.matrix, axis=1) * sizes, _MOVED)
    return Separation((moved > noise) | (moved == moved.max()), apart > _MOVED)


def _suspects(criterion: Criterion, remaining: Bools, counted: Bools) -> Floats:
    """Return the nearly flat directions of the Hessian at even odds among the remaining classes."""
    evened = replace(
        criterion,
        network=replace(criterion.network, output=Output.SOFTMAX),
        data=criterion.data._replace(
            targets=frozen(np.full(remaining.shape, 1 / len(remaining))),
            offsets=frozen(np.where(remaining, 0.0, -1e3)),
        ),
        weights=counted / counted.sum(),
    )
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
