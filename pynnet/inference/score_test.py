"""Rao's score test that some weights, held at zero in a fitted network, are zero.

Let J hold the derivatives of the links by the free weights, and T those by the weights tested. The
score is U = T̃'r, where r is the residuals and T̃ is T less its regression on J (Neyman 1959). Its
variance is the model's or a sandwich. For a network, White (1989) has the same test.

`curves` of each input join both sets. In T they catch effects that the present hidden units cannot
make. In J they absorb lack of fit, for which a correlated input would otherwise be credited.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy from scipy.special import chdtrc, fdtrc

from pynnet.arguments import check_memory
from pynnet.arrays import Bools, Floats, Ints, moments
from pynnet.blas import single_blas_thread
from pynnet.data.cases import Cases
from pynnet.inference.covariance import at_least_identity, inverse_root
from pynnet.inference.curves import curves
from pynnet.inference.gradients import Block, blocks
from pynnet.network.kernels.workspace import Data
from pynnet.network.shape import Network

_RANK = 1e-11
_NEW = 1e-5  # the share of a direction's sum of squares that the others must leave unexplained
_RELAXED = 0.1  # the share of its penalty that a free weight bears in the regression on J
# The kinds of direction tested, and their shares of the statistic. Simple effects are the usual
# ones, and equal shares would spend most of the power on the rest.
_UNTESTED, _LINE, _SQUARE, _CUBE, _JOINT = range(-1, 4)
_SHARES = (1.0, 0.5, 0.15, 0.35)


class Hypothesis(NamedTuple):
    """What the fitted network was denied."""

    weights: Bools  # zero in the fit
    linear: Bools  # the inputs whose straight effects are in question
    curves: bool  # and whether their curved effects are too
    grades: Ints | None = None  # for each of `weights`, from 0 for the simplest effects to 2


class ScoreTest(NamedTuple):
    """An F statistic; with infinite `residual_df`, a chi-square over its `df`."""

    statistic: float
    df: float
    residual_df: float
    p_value: float


def score_test(
    network: Network,
    wts: Floats,
    data: Data,
    free: Bools,
    prior: Floats,
    hypothesis: Hypothesis,
    cases: Cases,
) -> ScoreTest:
    """Test a hypothesis. The `free` weights may move, each against the curvature `prior`."""
    directions = _Directions.of(network, wts, data, free, hypothesis, cases)
    kinds, width = directions.kinds, len(directions.kinds)
    check_memory("A term's test", 4 * width**2 + 2 * data.n * np.sum(kinds != _UNTESTED), "")
    ridge = np.zeros(width)
    if network.hidden:
        ridge[: directions.moving.sum()] = _RELAXED * prior[directions.moving]
    with single_blas_thread:
        gram, gradient = np.zeros((width, width)), np.zeros(width)
        for block, columns in directions.blocks():
            weights = cases.weights[block.rows, None]
            bent = (block.second * weights[..., None]) @ columns
            gram += columns.reshape(-1, width).T @ bent.reshape(-1, width)
            gradient += np.einsum("rk,rkc->c", block.first * weights, columns)
        untested = kinds == _UNTESTED
        old = inverse_root((gram + np.diag(ridge)) * np.outer(untested, untested), _RANK)
        new, shares = _new_directions(gram, old, kinds)
        spent = float(np.sum(old * (gram @ old))) / network.outputs
        if not len(shares) or cases.n - spent < 2:
            return ScoreTest(np.nan, len(shares), max(cases.n - spent - len(shares), 0), np.nan)
        step, scores = old @ (old.T @ gradient), np.empty((data.n, len(shares)), order="F")
        squares = np.zeros(network.outputs + network.extras)
        for block, columns in directions.blocks():
            residual = block.first - np.einsum("rjk,rk->rj", block.second, columns @ step)
            scores[block.rows] = np.einsum("rk,rkc->rc", residual, columns @ new)
            squares += cases.weights[block.rows] @ residual**2
        family = network.family
        likelihood = not family.least_squares and not family.has_dispersion(data.targets)
        variance = _variance(network, cases, scores, squares, likelihood)
        if not network.hidden and hypothesis.grades is None:
            return _plain_test(new.T @ gradient, variance, cases, spent, likelihood)
        return _weighted_test(new.T @ gradient, variance, shares, cases, spent, likelihood)


def _new_directions(gram: Floats, old: Floats, kinds: Ints) -> tuple[Floats, Floats]:
    """Return orthonormal combinations of what each kind adds in turn, and each one's share."""
    size = np.sqrt(np.diag(gram))
    scaled = np.diag(np.divide(1.0, size, out=np.zeros_like(size), where=size > 0))
    new, shares = scaled[:, :0], []
    for kind, share in enumerate(_SHARES):
        rest = scaled[:, kinds == kind]
        for earlier in (old, new):
            rest = rest - earlier @ (earlier.T @ gram @ rest)
        values, vectors = np.linalg.eigh(rest.T @ gram @ rest)
        kept = values > _NEW
        new = np.hstack([new, rest @ vectors[:, kept] / np.sqrt(values[kept])])
        shares += [share / np.sqrt(max(int(kept.sum()), 1))] * kept.sum()
    return new, np.array(shares)


def _variance(
    network: Network, cases: Cases, scores: Floats, squares: Floats, likelihood: bool
) -> Floats:
    """Return the covariance of the scores' sum. Under the model it is a multiple of I."""
    identity = np.eye(scores.shape[1])
    if likelihood:
        if not cases.need_sandwich(takes_precisions=False):
            return identity
        # The scores' own scatter is too small where a class is rare, so the model's counts.
        return cases.mean_weight * at_least_identity(cases.meat(scores) / cases.mean_weight)
    if network.family.logarithmic and not network.family.free_dispersion:  # or a count is
        unit = cases.mean_multiplier
        return unit * at_least_identity(cases.meat(scores) / unit)
    as_lm = network.family.identity and network.outputs == 1 and cases.groups is None
    if as_lm and cases.are_precisions:
        return identity * squares[0] / (2 * cases.n)
    return cases.meat(scores)


def _plain_test(
    total: Floats, variance: Floats, cases: Cases, spent: float, likelihood: bool
) -> ScoreTest:
    """Weigh all directions alike, as a regression's own tests do."""
    df, independent = len(total), min(cases.n - spent, _groups(cases))
    if independent - df < 1:
        return ScoreTest(np.nan, df, max(independent - df, 0), np.nan)
    chi_square = float(np.sum((inverse_root(variance).T @ total) ** 2))
    if likelihood:
        return ScoreTest(chi_square / df, df, np.inf, float(chdtrc(df, chi_square)))
    # The scores are not centred, so this is an R², whose F is the usual one.
    if cases.groups is None:
        explained = chi_square / cases.n
    else:
        explained = chi_square / (cases.n_groups - 1) * (1 - spent / cases.n)
    statistic = explained / max(1 - explained, 1e-12) * (independent - df) / df
    return ScoreTest(statistic, df, independent - df, float(fdtrc(df, independent - df, statistic)))


def _weighted_test(
    total: Floats, variance: Floats, shares: Floats, cases: Cases, spent: float, likelihood: bool
) -> ScoreTest:
    """Refer a weighted sum of squared scores to F, by Satterthwaite's matching of moments."""
    scale = np.sqrt(shares / np.maximum(np.diag(variance), 1e-300))
    weighted = variance * np.outer(scale, scale)
    df = float(shares.sum() ** 2 / np.square(weighted).sum())
    mean_square = float(np.square(scale * total).sum() / shares.sum())
    if likelihood:
        return ScoreTest(mean_square, df, np.inf, float(chdtrc(df, mean_square * df)))
    independent = min(cases.n - spent, _groups(cases))
    if independent < 2 * df + 2:
        return ScoreTest(np.nan, df, max(independent - df, 0), np.nan)
    mean_square *= 1 - spent / cases.n
    if cases.groups is not None:
        mean_square *= cases.n_groups / (cases.n_groups - 1)
    statistic = (
        mean_square * (independent - 1) / max(independent - mean_square, 1e-12 * independent)
    )
    return ScoreTest(statistic, df, independent - 1, float(fdtrc(df, independent - 1, statistic)))


def _groups(cases: Cases) -> float:
    return np.inf if cases.groups is None else cases.n_groups


@dataclass(frozen=True)
class _Directions:
    """Ways to move the links: by each weight, and by functions of the inputs."""

    network: Network
    wts: Floats
    data: Data
    moving: Bools  # the weights that are free or in question
    mean: Floats
    spread: Floats
    straight: Bools  # the inputs that enter as they are
    curved: Bools  # and those that enter as two curves too
    kinds: Ints

    @classmethod
    def of(
        cls,
        network: Network,
        wts: Floats,
        data: Data,
        free: Bools,
        hypothesis: Hypothesis,
        cases: Cases,
    ) -> _Directions:
        x = data.x.T if data.by_row else data.x
        mean, spread = moments(x, cases.weights)
        tested, kept = hypothesis.linear, free[network.from_inputs].any(axis=0)
        usable = (spread > 0) & bool(network.hidden)
        straight = usable & (tested | (kept & (kept.sum() < cases.n / 2)))
        curved = straight & np.where(tested, hypothesis.curves, 3 * kept.sum() < cases.n / 2)
        curved &= ((x != 0) & (x != 1)).any(axis=1)
        by_input = [
            np.where(tested, kind, _UNTESTED)[which]
            for kind, which in ((_LINE, straight), (_SQUARE, curved), (_CUBE, curved))
        ]
        moving = free | hypothesis.weights
        graded = _JOINT if hypothesis.grades is None else hypothesis.grades
        by_weight = np.where(hypothesis.weights, graded, _UNTESTED)[moving]
        kinds = np.concatenate([by_weight, np.tile(np.concatenate(by_input), network.outputs)])
        return cls(network, wts, data, moving, mean, spread, straight, curved, kinds)

    def blocks(self) -> Iterator[tuple[Block, Floats]]:
        """Yield each block of rows with its directions: rows by outputs by directions."""
        network, reading = self.network, self.network.from_inputs
        x, biases = self.data.x if self.data.by_row else self.data.x.T, network.bias_of[reading]
        for block in blocks(network, self.wts, self.data):
            # Centring spans the same directions, and spares the cross-products' last digits.
            jacobian = block.jacobian
            jacobian[..., reading] -= jacobian[..., biases] * (self.mean * self.moving[biases])
            z = (x[block.rows] - self.mean) / np.where(self.spread > 0, self.spread, 1.0)
            functions = np.hstack([z[:, self.straight], *curves(z[:, self.curved], 3)[1:]])
            each = np.einsum("jk,rf->rjkf", np.eye(jacobian.shape[1], network.outputs), functions)
            each = each.reshape(*jacobian.shape[:2], -1)
            yield block, np.concatenate([jacobian[..., self.moving], each], axis=-1)
