"""Output units and the loss of a block of rows.

With t the target and y the output, a row costs its case weight times

    least squares       sum of (y - t)²
    binomial            sum of t log(t / y) + (1 - t) log((1 - t) / (1 - y))
    multinomial         -sum of t log y
    censored            -log of the summed y of the classes with t = 1

As in R, the entropy's denominators have 1e-80 added, and a probability that underflows to
zero costs 1000. Those limits leave a far outlier with a slope but no change in loss, so an
`exact` network does without them. Each function turns the outputs' inputs into outputs in place,
and leaves the deltas. The families that R's nnet lacks have their losses in their own files.
"""

import math

from pynnet.arrays import Floats
from pynnet.families.binomial import BINOMIAL
from pynnet.families.gamma import GAMMA, gamma_loss
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import CENSORED
from pynnet.families.negative_binomial import NEGATIVE_BINOMIAL, negative_binomial_loss
from pynnet.families.ordinal import ORDINAL, ordinal_loss
from pynnet.families.poisson import POISSON, poisson_loss
from pynnet.jit import inline, inner
from pynnet.network.kernels.workspace import Layout
from pynnet.simd.elementary import UNDERFLOW, exp, log, logistic, softplus
from pynnet.simd.lanes import WIDTH, Lanes, filled, if_less, load, store, total

_GAUSSIAN, _BINOMIAL, _CENSORED = GAUSSIAN.code, BINOMIAL.code, CENSORED.code
_POISSON, _GAMMA, _ORDINAL = POISSON.code, GAMMA.code, ORDINAL.code
_NEGATIVE_BINOMIAL = NEGATIVE_BINOMIAL.code
_TINY = 1e-80
_UNDERFLOW_COST = 1000.0


@inner
def block_loss(layout: Layout, workspace: Floats, width: int, wts: Floats) -> float:
    """Return the weighted loss of the rows on the workspace."""
    if layout.family == _POISSON:
        return poisson_loss(layout, workspace, width)
    if layout.family == _GAMMA:
        return gamma_loss(layout, workspace, width)
    if layout.family == _NEGATIVE_BINOMIAL:
        return negative_binomial_loss(layout, workspace, width, wts)
    if layout.family == _ORDINAL:
        return ordinal_loss(layout, workspace, width, wts)
    if layout.family > _BINOMIAL:
        return _softmax_loss(layout, workspace, width)
    if layout.family == _BINOMIAL and layout.exact:
        return _exact_entropy(layout, workspace, width)
    loss = filled(0.0)
    for k in range(layout.n_outputs):
        unit = layout.outputs + k
        for r in range(0, width, WIDTH):
            y, t = load(workspace, unit, r), load(workspace, layout.targets + k, r)
            weight = load(workspace, layout.case_weight, r)
            if layout.family != _GAUSSIAN:
                y = logistic(y)
                store(workspace, unit, r, y)
            delta = weight * (y - t)
            if layout.family == _BINOMIAL:
                loss += weight * _entropy(y, t)
            else:
                loss += delta * (y - t)
                delta *= filled(2.0) if layout.family == _GAUSSIAN else 2.0 * y * (1.0 - y)
            store(workspace, layout.deltas + unit, r, delta)
    return total(loss)


@inline
def _entropy(y: Lanes, t: Lanes) -> Lanes:
    rest = 1.0 - t
    if total(t * rest) == 0.0:  # targets of 0 and 1 need only one logarithm
        return 0.0 - log(if_less(t, 0.5, 1.0 - y, y) + _TINY)
    hit = t * log(if_less(0.0, t, t / (y + _TINY), 1.0))
    return hit + rest * log(if_less(0.0, rest, rest / (1.0 - y + _TINY), 1.0))


@inner
def _exact_entropy(layout: Layout, workspace: Floats, width: int) -> float:
    loss = filled(0.0)
    for k in range(layout.n_outputs):
        unit = layout.outputs + k
        for r in range(0, width, WIDTH):
            z, t = load(workspace, unit, r), load(workspace, layout.targets + k, r)
            (cost, y), weight = softplus(z), load(workspace, layout.case_weight, r)
            loss += weight * (cost - t * z + (_entropy(filled(0.5), t) - math.log(2)))
            store(workspace, unit, r, y)
            store(workspace, layout.deltas + unit, r, weight * (y - t))
    return total(loss)


@inner
def _softmax_loss(layout: Layout, workspace: Floats, width: int) -> float:
    loss, lost = filled(0.0), -math.inf if layout.exact else UNDERFLOW
    first, targets, deltas = layout.outputs, layout.targets, layout.deltas + layout.outputs
    for r in range(0, width, WIDTH):
        top = load(workspace, first, r)
        for k in range(1, layout.n_outputs):
            z = load(workspace, first + k, r)
            top = if_less(top, z, z, top)

        # -log y = log(denominator) - z, so a row needs a single logarithm.
        denominator = count = live_count = cost = possible = filled(0.0)
        for k in range(layout.n_outputs):
            z, t = load(workspace, first + k, r) - top, load(workspace, targets + k, r)
            share = if_less(z, UNDERFLOW, 0.0, exp(z))
            store(workspace, first + k, r, share)
            denominator += share
            possible += t * share
            count += t
            live_count += if_less(z, lost, 0.0, t)
            cost += if_less(z, lost, if_less(0.0, t, _UNDERFLOW_COST, 0.0), 0.0 - t * z)

        weight, scale = load(workspace, layout.case_weight, r), 1.0 / denominator
        if layout.family == _CENSORED:
            cost = if_less(possible, 1e-300, _UNDERFLOW_COST, 0.0 - log(possible * scale))
            given_possible = if_less(possible, 1e-300, 0.0, 1.0 / possible)
        else:
            cost += live_count * log(denominator)
            given_possible = scale
        loss += weight * cost

        for k in range(layout.n_outputs):
            share, t = load(workspace, first + k, r), load(workspace, targets + k, r)
            y = share * scale
            store(workspace, first + k, r, y)
            delta = y - t * share * given_possible if layout.family == _CENSORED else count * y - t
            store(workspace, deltas + k, r, weight * delta)
    return total(loss)
