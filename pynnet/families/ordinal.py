"""Ordered classes, by cumulative logits.

The chance of class k or lower is logistic(threshold k - link). The first threshold is 0, since the
output's bias moves them all, and the extras are the logarithms of the gaps between them.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from pynnet.arrays import Floats, moments
from pynnet.blas import single_blas_thread
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Ancillary, Start, mean_offset, surprise
from pynnet.families.multinomial import Multinomial
from pynnet.jit import inline, inner
from pynnet.simd.elementary import softplus
from pynnet.simd.lanes import WIDTH, filled, if_less, load, store, total

_MOST_CLASSES, _NARROWEST = 100, -30.0


class Ordinal(Multinomial):
    """One output unit, and a mean for each class."""

    name = "ordinal"
    softmax = in_r = False
    scratch_lines = 3
    absorbs_intercept = True

    @property
    def gaps(self) -> Floats:
        """The distances between neighbouring thresholds."""
        return np.exp(self.extras.clip(_NARROWEST, -_NARROWEST))

    @property
    def thresholds(self) -> Floats:
        """Where the link passes from each class to the next."""
        return np.cumsum(np.insert(self.gaps, 0, 0.0, axis=-1), axis=-1)

    def count_links(self, means: int) -> int:
        return 1

    def count_free_links(self, means: int) -> int:
        return 1

    def identified(self, links: Floats) -> Floats:
        return links

    def link_labels(self, names: list[Any]) -> list[Any]:
        return [f"latent {names[0]}"]

    def link_offsets(self, offset: Floats, links: int) -> Floats:
        return offset

    def extra_labels(self, means: int) -> tuple[str, ...]:
        return tuple(f"log(gap{k})" for k in range(1, means - 1))

    def ancillary(self, intercept: float, classes: list[Any] | None) -> Ancillary:
        labels = [f"{a}|{b}" for a, b in pairwise(classes or ())]
        return Ancillary(labels, self.thresholds - intercept, self._reach(len(labels)))

    def check_classes(self, levels: tuple[Any, ...], ordered: bool, name: str) -> None:
        numbers = all(isinstance(level, int | float) for level in levels)
        if not ordered and not (numbers and list(levels) == sorted(levels)):
            shown = ", ".join(f'"{level}"' for level in levels[:3])
            shown += ", ..." if len(levels) > 3 else ""
            raise PynnetError(
                f'family="ordinal" needs to know the order of the levels of {name}. Make it an '
                f"ordered Categorical, or write ordered({name}, levels = c({shown})) with them in "
                "order."
            )
        if len(levels) > _MOST_CLASSES:
            raise PynnetError(
                f"{name} has {len(levels):,} different values, and an ordinal response may have "
                f"{_MOST_CLASSES}. Fit it as a quantity, or make classes with cut()."
            )

    def mean(self, link: Floats) -> Floats:
        ends = self.thresholds[..., None, :] - link
        at_most, above = BINOMIAL.mean(ends), BINOMIAL.mean(-ends)
        # A product, unlike the difference of two cumulative chances, keeps the tails' digits.
        between = at_most[..., 1:] * above[..., :-1] * -np.expm1(-self.gaps)[..., None, :]
        return np.concatenate([at_most[..., :1], between, above[..., -1:]], axis=-1)

    def link(self, mean: Floats) -> Floats:
        return surprise(mean[..., :1], 1e-300) - surprise(mean[..., 1:].sum(-1)[..., None], 1e-300)

    def _reach(self, count: int) -> Floats:
        """Return how each threshold less the link moves with the link and with each extra."""
        return np.column_stack([-np.ones(count), np.tri(count, count - 1, -1) * self.gaps])

    def moved(self, moves: Floats, mean: Floats) -> Floats:
        at_most, above = _tails(mean)
        cumulative = at_most * above * np.einsum("...l,kl->...k", moves, self._reach(len(above.T)))
        return np.diff(cumulative, prepend=0.0, append=0.0)

    def gradient(self, y: Floats, t: Floats) -> Floats:
        at_most, above = _tails(y.T)
        by_threshold = np.diff(t / np.maximum(y, 1e-300), axis=0) * (at_most * above).T
        return np.einsum("kl,kr->lr", self._reach(len(y) - 1), by_threshold)

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        reach, (at_most, above) = self._reach(len(y) - 1), _tails(y.T)
        first, density, p = self.gradient(y, t), (at_most * above).T, np.maximum(y, 1e-300)
        # By the thresholds the Hessian is tridiagonal, as each bounds only the classes beside it.
        counts, down, up = y * t.sum(axis=0) if expected else t, density / p[:-1], density / p[1:]
        own, beside = counts[:-1] * down**2 + counts[1:] * up**2, counts[1:-1] * up[:-1] * down[1:]
        if not expected:
            own += np.diff(t / p, axis=0) * density * (above - at_most).T
        pairs = np.einsum("kl,km->lmk", reach[:-1], reach[1:])
        with single_blas_thread:
            second = np.tensordot(np.einsum("kl,km->lmk", reach, reach), own, 1)
            second -= np.tensordot(pairs + pairs.swapaxes(0, 1), beside, 1)
        if not expected:
            extras = np.arange(1, len(first))
            second[extras, extras] += first[1:]
        return first, second

    def usual_information(self, y: Floats, t: Floats) -> Floats:
        """As in polr, it is the observed."""
        return self.derivatives(y, t)[1]

    def start(self, t: Floats, offsets: Floats | None, weights: Floats) -> Start:
        shares = moments(t, weights)[0] + 1e-6
        ends = BINOMIAL.link(np.cumsum(shares / shares.sum())[:-1])
        links = np.append(-ends[0] - mean_offset(offsets, weights), np.log(np.diff(ends)))
        return Start(links, np.ones_like(links), 1 / 6)

    def has_percentiles(self, trials: bool) -> bool:
        return True

    def percentiles(
        self, mean: Floats, targets: Floats, variance: Floats, precisions: Floats
    ) -> tuple[Floats, Floats]:
        at_most = (mean.cumsum(axis=1) * targets).sum(axis=1, keepdims=True)
        return at_most - (mean * targets).sum(axis=1, keepdims=True), at_most

    def describe(self, classes: list[Any] | None) -> str:
        pairs = zip(pairwise(classes or ()), self.thresholds, strict=True)
        return "Thresholds " + ", ".join(f"{a}|{b} {value:.4g}" for (a, b), value in pairs)


ORDINAL = Ordinal()


def _tails(mean: Floats) -> tuple[Floats, Floats]:
    """Return the chances of falling below each threshold, and above it."""
    return mean.cumsum(axis=-1)[..., :-1], mean[..., ::-1].cumsum(axis=-1)[..., -2::-1]


@inner
def ordinal_loss(layout: Any, workspace: Floats, width: int, wts: Floats) -> float:
    """Return the weighted loss of the rows on the workspace, and leave their deltas.

    A row between the thresholds a and b has the chance logistic(b - link) logistic(link - a)
    (1 - exp(a - b)).
    """
    last, loss = layout.extras + 1, filled(0.0)
    lower, upper, higher = layout.extra_scratch, layout.extra_scratch + 1, layout.extra_scratch + 2
    for r in range(0, width, WIDTH):
        for line in range(lower, higher + 1):
            store(workspace, line, r, 0.0)
    threshold = 0.0
    for k in range(1, last + 1):
        gap = _gap(layout, wts, k) if k < last else 0.0
        cost = -math.log(-math.expm1(-gap)) if k < last else 0.0
        for r in range(0, width, WIDTH):
            t = load(workspace, layout.targets + k, r)
            store(workspace, lower, r, load(workspace, lower, r) + t * threshold)
            store(workspace, upper, r, load(workspace, upper, r) + t * (threshold + gap))
            loss += load(workspace, layout.case_weight, r) * t * cost
        threshold += gap
    for r in range(0, width, WIDTH):
        link, weight = load(workspace, layout.outputs, r), load(workspace, layout.case_weight, r)
        a = if_less(
            0.5, load(workspace, layout.targets, r), -700.0, load(workspace, lower, r) - link
        )
        top = load(workspace, layout.targets + last, r)
        b = if_less(0.5, top, -700.0, link - load(workspace, upper, r))
        (cost_a, slope_a), (cost_b, slope_b) = softplus(a), softplus(b)
        loss += weight * (cost_a + cost_b)
        store(workspace, lower, r, weight * slope_a)
        store(workspace, upper, r, weight * slope_b)
        store(workspace, layout.deltas + layout.outputs, r, weight * (slope_b - slope_a))
    for k in range(last - 1, 0, -1):  # a gap moves the top of its own class, and all above it
        gap = _gap(layout, wts, k)
        narrowness = 1.0 / math.expm1(gap)
        for r in range(0, width, WIDTH):
            t = load(workspace, layout.targets + k, r)
            above = load(workspace, higher, r) + load(workspace, layout.targets + k + 1, r)
            store(workspace, higher, r, above)
            slope = above * load(workspace, lower, r) - (above + t) * load(workspace, upper, r)
            slope -= t * load(workspace, layout.case_weight, r) * narrowness
            store(workspace, layout.extra_deltas + k - 1, r, slope * gap)
    return total(loss)


@inline
def _gap(layout: Any, wts: Floats, k: int) -> float:
    return math.exp(min(max(wts[layout.first_extra + k - 1], _NARROWEST), -_NARROWEST))
