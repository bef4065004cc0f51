"""The compiled losses and their derivatives, against SciPy's distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from pynnet.errors import PynnetError
from pynnet.families.gamma import GAMMA
from pynnet.families.negative_binomial import NEGATIVE_BINOMIAL
from pynnet.families.ordinal import ORDINAL
from pynnet.families.poisson import POISSON
from pynnet.families.zero_inflated import ZERO_INFLATED_POISSON
from pynnet.inference.gradients import row_scores
from pynnet.network.derivatives import hessian
from pynnet.network.evaluate import loss_and_gradient, predict
from pynnet.network.kernels.workspace import make_data
from pynnet.network.shape import Network

FAMILIES = [POISSON, GAMMA, NEGATIVE_BINOMIAL, ORDINAL, ZERO_INFLATED_POISSON]


def problem(family, seed):
    random = np.random.default_rng(seed)
    n, means = int(random.choice([1, 9, 300, 3001])), int(random.integers(2, 7)) * family.joint or 1
    hidden, skip = (3,) * (seed % 2), bool(seed % 3)
    network = Network.giving(means + len(family.further_means), family, 2, hidden=hidden, skip=skip)
    if family.joint:
        y = np.eye(means)[random.integers(means, size=n)]
    else:
        y = random.poisson(random.choice([0.5, 30]), (n, 1)) + 0.1 * (family == GAMMA)
    data = make_data(random.normal(size=(n, 2)), y, random.normal(size=(n, network.outputs)))
    weights = np.append(1.0, random.integers(0, 4, n - 1) / 2)
    return network, random.normal(scale=0.5, size=network.size), data, weights, y


def plain_losses(family, link, y, extras):
    mean = np.exp(link)
    if family == POISSON:
        return stats.poisson.logpmf(y, y) - stats.poisson.logpmf(y, mean)
    if family == ZERO_INFLATED_POISSON:
        zero = special.expit(link[:, 1:])
        counted = np.log1p(-zero) + stats.poisson.logpmf(y, mean[:, :1])
        either = np.where(y > 0, counted, np.logaddexp(np.log(zero), counted))
        return stats.poisson.logpmf(y, y) - either
    if family == GAMMA:
        return stats.expon.logpdf(y, scale=y) - stats.expon.logpdf(y, scale=mean)
    if family == NEGATIVE_BINOMIAL:
        return -stats.nbinom.logpmf(y, np.exp(extras), 1 / (1 + mean / np.exp(extras)))
    thresholds = np.r_[-np.inf, 0, np.cumsum(np.exp(extras)), np.inf]
    return -np.log((y * np.diff(special.expit(thresholds - link))).sum(axis=1, keepdims=True))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_loss_gradient_and_hessian(family, seed):
    network, wts, data, weights, y = problem(family, seed)
    own, (loss, gradient) = network.family_at(wts), loss_and_gradient(network, wts, data, weights)
    rows = plain_losses(family, predict(network, wts, data, link=True), y, own.extras)[:, 0]
    assert loss == pytest.approx(weights @ rows, rel=1e-10)
    assert_allclose(own.loss(predict(network, wts, data), y), rows, rtol=1e-9, atol=1e-12)
    ends = [
        [loss_and_gradient(network, wts + sign * step, data, weights) for sign in (1, -1)]
        for step in 1e-5 * np.eye(network.size)
    ]
    size = 1e-6 * max(np.abs(gradient).max(), 1)
    assert_allclose(gradient, [(up[0] - down[0]) / 2e-5 for up, down in ends], atol=size)
    exact = hessian(network, wts, data, weights)
    assert_allclose(exact, [(up[1] - down[1]) / 2e-5 for up, down in ends], atol=size)
    scores = np.vstack([block for _, block in row_scores(network, wts, data)])
    assert_allclose(weights @ scores, gradient, atol=size)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("bias", [-1e4, 1e4])
def test_a_wild_link_has_a_large_and_finite_loss(family, bias):
    network, wts, data, weights, _ = problem(family, 2)
    usual = loss_and_gradient(network, wts, data, weights)[0]
    wts[network.layers[-1].start] = bias
    loss, gradient = loss_and_gradient(network, wts, data, weights)
    assert usual < loss < np.inf and np.isfinite(gradient).all()


def test_a_family_with_no_compiled_loss_is_refused():
    class Unlisted(type(POISSON)):
        name = "unlisted"

    network, wts, data, weights, _ = problem(Unlisted(), 0)
    with pytest.raises(PynnetError, match="no compiled loss"):
        loss_and_gradient(network, wts, data, weights)
