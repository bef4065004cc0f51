"""Poisson counts with excess zeros (Lambert 1992).

A row is an excess zero with the chance π, and otherwise Poisson with the mean λ. The links are
log λ and logit π, and the means are (1 - π) λ and π.
"""

from typing import Any, NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Distribution, Family, Start
from pynnet.families.logarithmic import REACH, Logarithmic, bounded, check_counts
from pynnet.families.poisson import POISSON
from pynnet.jit import inner
from pynnet.simd.elementary import exp, log, softplus
from pynnet.simd.lanes import WIDTH, filled, if_less, load, store, total

_SURE = 30.0  # a logit beyond which 1 - π would lose all its digits


class ZeroInflatedPoisson(Logarithmic):
    """The loss is half the deviance from a saturated Poisson model."""

    name, further_means = "zero_inflated_poisson", ("zero",)

    @property
    def scale(self) -> Family:
        return POISSON

    def link_labels(self, names: list[Any]) -> list[Any]:
        return [f"log mean of {names[0]}, if not an excess zero", "log odds of an excess zero"]

    def link_offsets(self, offset: Floats, links: int) -> Floats:
        return offset * [1.0, 0.0]  # an exposure multiplies the count alone

    def check(self, y: Floats, name: str) -> None:
        super().check(y, name)
        check_counts(self, y, name)

    def mean(self, link: Floats) -> Floats:
        return _joined(POISSON.mean(link[..., :1]), BINOMIAL.mean(link[..., 1:].clip(max=_SURE)))

    def link(self, mean: Floats) -> Floats:
        rate, zero = _parts(mean)
        return np.concatenate([POISSON.link(rate), BINOMIAL.link(zero)], axis=-1)

    def moved(self, moves: Floats, mean: Floats) -> Floats:
        by_zero = mean[..., 1:] * moves[..., 1:]
        each = mean[..., :1] * (moves[..., :1] - by_zero), (1 - mean[..., 1:]) * by_zero
        return np.concatenate(each, axis=-1)

    def clip(self, means: Floats) -> Floats:
        return np.minimum(super().clip(means), [np.inf, 1.0][: means.shape[-1]])

    def over_population(self, links: Floats, sd: Floats, groups: int) -> Floats:
        rate = POISSON.over_population(links[..., :1], sd, groups)
        return _joined(rate, BINOMIAL.over_population(links[..., 1:].clip(max=_SURE), sd, groups))

    def loss(self, mean: Floats, targets: Floats, floor: float = 0.0) -> Floats:
        rate, zero = _parts(mean)
        counted = POISSON.loss(rate, targets) - np.log1p(-zero[..., 0])
        either = np.logaddexp(np.log(zero[..., 0] + 1e-300), -counted)
        return np.where(targets[..., 0] > 0, counted, -either)

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        rate, zero = (part[:, 0] for part in _parts(y.T))
        given_zero = BINOMIAL.mean(BINOMIAL.link(zero) + rate)  # that a zero is an excess one
        excess = given_zero * (t[0] == 0)
        first = np.array([(1 - excess) * rate - t[0], zero - excess])
        excess = zero if expected else excess
        doubt = excess * (1 - given_zero)
        second = [(1 - excess) * rate - doubt * rate**2, -doubt * rate, zero * (1 - zero) - doubt]
        return first, np.array([second[:2], second[1:]])

    def usual_information(self, y: Floats, t: Floats) -> Floats:
        """Return the observed, as is usual for a mixture."""
        return self.derivatives(y, t)[1]

    def start(self, t: Floats, offsets: Floats | None, weights: Floats) -> Start:
        (level,), (reach,), loss = POISSON.start(t, offsets, weights)
        zero = max(np.average(t[0] == 0, weights=weights) / 2, 0.01)
        links = np.array([level - np.log1p(-zero), np.log(zero / (1 - zero))])
        return Start(links, np.array([reach, 1.0]), loss)

    def null(self, targets: Floats, offsets: Floats | None, weights: Floats) -> Floats | None:
        return None

    def variance(self, mean: Floats) -> Floats:
        rate, zero = _parts(mean)
        return mean[..., :1] * (1 + zero * rate)

    def distribution(self, mean: Floats, variance: Floats, precisions: Floats) -> Distribution:
        rate, zero = _parts(mean)
        own = rate + (variance - self.variance(mean)) / (1 - zero)
        return Distribution(_Inflated(POISSON.distribution(rate, own, np.ones(1)).frozen, zero))

    def quantile(self, mean: Floats, variance: Floats, precisions: Floats, share: Floats) -> Floats:
        rate, zero = _parts(mean)
        own = rate + (variance - self.variance(mean)) / (1 - zero)
        counted = POISSON.quantile(rate, own, np.ones(1), (share - zero) / (1 - zero))
        return np.where(share <= zero, 0.0, counted)


ZERO_INFLATED_POISSON = ZeroInflatedPoisson()


class _Inflated(NamedTuple):
    counts: Any
    zero: Floats

    def logpmf(self, y: Floats) -> Floats:
        counted = np.log1p(-self.zero) + self.counts.logpmf(y)
        return np.where(y > 0, counted, np.logaddexp(np.log(self.zero + 1e-300), counted))

    def cdf(self, y: Floats) -> Floats:
        return np.asarray(self.zero * (y >= 0) + (1 - self.zero) * self.counts.cdf(y))


def _parts(mean: Floats) -> tuple[Floats, Floats]:
    return mean[..., :1] / (1 - mean[..., 1:]), mean[..., 1:]


def _joined(rate: Floats, zero: Floats) -> Floats:
    return np.concatenate([(1 - zero) * rate, zero], axis=-1)


@inner
def zero_inflated_loss(layout: Any, workspace: Floats, width: int, wts: Floats) -> float:
    """Return the weighted loss of the rows on the workspace, and leave their deltas."""
    loss, deltas = filled(0.0), layout.deltas + layout.outputs
    for r in range(0, width, WIDTH):
        link, logit = load(workspace, layout.outputs, r), load(workspace, layout.outputs + 1, r)
        t, weight = load(workspace, layout.targets, r), load(workspace, layout.case_weight, r)
        rate = exp(bounded(link))
        (cost, zero), (relief, counted) = softplus(logit), softplus(0.0 - logit - rate)
        poisson = t * (log(if_less(t, 0.5, 1.0, t)) - if_less(REACH, link, REACH, link)) + rate - t
        loss += weight * (cost + if_less(t, 0.5, 0.0 - logit - relief, poisson))
        counted = if_less(t, 0.5, counted, 1.0)  # the chance that it is no excess zero
        store(workspace, deltas, r, weight * (counted * rate - t))
        store(workspace, deltas + 1, r, weight * (zero + counted - 1.0))
    return total(loss)
