"""A score test for columns of the model matrix that a fitted network has left out.

The residuals are regressed on everything that the fitted network could still change, and the
test is for adding the directions in which the left-out columns would move it. Smooth functions
of each column stand beside the network's own directions: among those tested they catch curves
that the present hidden units cannot make, and among the others they soak up lack of fit, which
a correlated column would otherwise be credited with.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pynnet.arguments import check_memory
from pynnet.arrays import Bools, Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.inference.sandwich import at_least_identity, count_groups, inverse_root, meat
from pynnet.inference.scores import Block, blocks
from pynnet.network.shape import Network, Output
from pynnet.network.sheet import Data
from pynnet.optimize.units import moments

_RANK = 1e-11
_NEW = 1e-5  # the share of a direction's sum of squares that the others must leave unexplained


class Cases(NamedTuple):
    """How rows count."""

    weights: Floats
    weights_type: str
    groups: Ints | None
    n: float


class Result(NamedTuple):
    """An F statistic; with infinite `residual_df`, a chi-square over its `df`."""

    statistic: float
    df: int
    residual_df: float
    p_value: float


def score_test(
    network: Network, wts: Floats, data: Data, free: Bools, tested: Bools, cases: Cases
) -> Result:
    """Test the `tested` inputs, whose weights are zero in `wts`; `free` weights may move."""
    from scipy.special import chdtrc, fdtrc

    directions = _Directions.of(network, wts, data, free, tested, cases)
    width = len(directions.added)
    check_memory("A term's test", 4 * width**2 + 2 * data.n * directions.added.sum(), "")
    with single_blas_thread:
        gram, gradient = np.zeros((width, width)), np.zeros(width)
        for block, columns in directions.blocks():
            weights = cases.weights[block.rows, None]
            bent = (block.second * weights[..., None]) @ columns
            gram += columns.reshape(-1, width).T @ bent.reshape(-1, width)
            gradient += np.einsum("rk,rkc->c", block.first * weights, columns)
        old, new = _bases(gram, directions.added)
        df, spent = new.shape[1], old.shape[1] / network.outputs
        units = cases.n - spent
        if cases.groups is not None:
            units = min(units, count_groups(cases.groups, cases.weights))
        if df == 0 or units - df < 1:
            return Result(np.nan, df, max(units - df, 0), np.nan)

        step, scores = old @ (old.T @ gradient), np.empty((data.n, df), order="F")
        for block, columns in directions.blocks():
            residual = block.first - np.einsum("rjk,rk->rj", block.second, columns @ step)
            scores[block.rows] = np.einsum("rk,rkc->rc", residual, columns @ new)
        total = new.T @ gradient
        variance = meat(scores, cases.weights, cases.weights_type, cases.groups)
        likelihood = network.output not in (Output.LINEAR, Output.LOGISTIC)
        if likelihood:
            # The scores' own scatter is too small where a class is rare, so the model's counts.
            unit = cases.weights.sum() / cases.n
            as_modelled = cases.groups is None and cases.weights_type == "frequency"
            variance = np.eye(df) if as_modelled else unit * at_least_identity(variance / unit)
        chi_square = float(np.sum((inverse_root(variance).T @ total) ** 2))
    if likelihood:
        return Result(chi_square / df, df, np.inf, float(chdtrc(df, chi_square)))
    # The scores are not centred, so this is an R², whose F is the usual one.
    if cases.groups is None:
        explained = chi_square / cases.n
    else:
        explained = (
            chi_square / (count_groups(cases.groups, cases.weights) - 1) * (1 - spent / cases.n)
        )
    statistic = explained / max(1 - explained, 1e-12) * (units - df) / df
    return Result(statistic, df, units - df, float(fdtrc(df, units - df, statistic)))


def _bases(gram: Floats, added: Bools) -> tuple[Floats, Floats]:
    """Return orthonormal combinations of the old directions, and of what the added ones add."""
    old = inverse_root(gram * np.outer(~added, ~added), _RANK)
    size = np.sqrt(np.diag(gram))
    own = np.diag(np.divide(1.0, size, out=np.zeros_like(size), where=size > 0))[:, added]
    rest = own - old @ (old.T @ gram @ own)
    values, vectors = np.linalg.eigh(rest.T @ gram @ rest)
    return old, rest @ vectors[:, values > _NEW] / np.sqrt(values[values > _NEW])


@dataclass(frozen=True)
class _Directions:
    """Ways to move the links: by each free weight, and by functions of the inputs."""

    network: Network
    wts: Floats
    data: Data
    free: Bools
    mean: Floats
    spread: Floats
    straight: Bools  # the inputs that enter as they are
    curved: Bools  # and those that enter as two curves too
    added: Bools

    @classmethod
    def of(
        cls, network: Network, wts: Floats, data: Data, free: Bools, tested: Bools, cases: Cases
    ) -> "_Directions":
        x = data.x.T if data.by_row else data.x
        mean, spread = moments(x, cases.weights)
        affordable = free.sum() / network.outputs + 3 * len(tested) < cases.n / 2
        straight = (tested | affordable) & bool(network.hidden) & (spread > 0)
        curved = straight & ((x != 0) & (x != 1)).any(axis=1)
        moved = np.zeros(network.size, bool)
        moved[network.from_inputs[:, tested]] = True
        functions = np.concatenate([tested[straight], tested[curved], tested[curved]])
        added = np.concatenate([moved[free], np.tile(functions, network.outputs)])
        return cls(network, wts, data, free, mean, spread, straight, curved, added)

    def blocks(self) -> Iterator[tuple[Block, Floats]]:
        """Yield each block of rows with its directions: rows by outputs by directions."""
        network, reading = self.network, self.network.from_inputs
        x, biases = self.data.x if self.data.by_row else self.data.x.T, network.bias_of[reading]
        for block in blocks(network, self.wts, self.data):
            # Centring spans the same directions, and spares the cross-products' last digits.
            jacobian = block.jacobian
            jacobian[..., reading] -= jacobian[..., biases] * (self.mean * self.free[biases])
            z = (x[block.rows] - self.mean) / np.where(self.spread > 0, self.spread, 1.0)
            bounded = np.tanh(z[:, self.curved] / 2)
            functions = np.hstack([z[:, self.straight], bounded**2, bounded**3])
            each = np.einsum("jk,rf->rjkf", np.eye(network.outputs), functions)
            each = each.reshape(len(z), network.outputs, -1)
            yield block, np.concatenate([jacobian[..., self.free], each], axis=-1)
