"""The sampler against mathematics: a known posterior, calibration, and the gradient."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from benchmarks.calibration import ranks, uniformity
from pynnet.families.catalogue import FAMILIES
from pynnet.inference.convergence import effective_size, r_hat
from pynnet.network.shape import Activation, Network
from pynnet.optimize.sampler.hamiltonian import Hamiltonian
from pynnet.optimize.sampler.posterior import FIXED, Posterior, Prior, Shrinkage
from pynnet.optimize.sampler.run import runs


def posterior_of(name, means, z, targets, groups, weights=None, **options):
    shape = {"hidden": (2,), "activation": Activation.MIXED}
    network, ones = Network.giving(means, FAMILIES[name], z.shape[1] - 1, **shape), np.ones(len(z))
    weights, terms = ones if weights is None else weights, np.arange(z.shape[1] - 1)
    return Posterior(network, z[:, 1:], z, terms, targets, None, weights, ones, groups, **options)


def test_a_linear_mixed_model_has_its_closed_form():
    random, n, sure = np.random.default_rng(1), 30, 1e9
    z = np.insert(random.normal(size=(n, 2)) + random.normal(size=(n, 1)), 0, 1, axis=1)
    groups, weights = np.arange(n) % 3, random.uniform(0.3, 3, n)
    y = z @ [1, 0.5, -0.5] + groups / 2 + random.normal(size=n) / np.sqrt(weights)
    prior = Prior(
        outputs=(1e-7, 1e-3),
        groups=(0.6, 1e-4),
        linear=Shrinkage(0.3, sure, sure),
        noise=(sure, 0.8 * sure),
    )
    posterior = posterior_of("gaussian", 1, z, y[:, None], groups, weights, prior=prior)
    draws = next(runs(posterior, 2, 600, 1, 1)).draws
    found = np.concatenate([draws.linear[:, :, 0], draws.wts[..., -3:]], axis=-1)
    found[..., 0] += draws.wts[..., posterior.network.layers[1].start]  # the output's own bias

    x, variances = np.hstack([z, np.eye(3)[groups]]), np.array([25 + 1, *[0.09] * 2, *[0.36] * 3])
    covariance = np.linalg.inv(x.T * weights @ x / 0.8 + np.diag(1 / variances))
    mean = covariance @ x.T @ (weights * y) / 0.8
    white = (found - mean) @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    assert effective_size(white).min() > 400  # so that the limits below are four errors wide
    assert_allclose(white.mean(axis=(0, 1)), 0, atol=0.2)
    assert_allclose(np.cov(white.reshape(-1, 6).T), np.eye(6), atol=0.28)


@pytest.mark.parametrize(("family", "count"), [("gaussian", 60), ("gamma", 30)])
def test_the_truths_rank_among_the_draws_is_uniform(family, count):
    shares = pd.DataFrame(ranks(family, seed, draws=60) for seed in range(count))
    assert uniformity(shares).min() > 0.002 / shares.shape[1]
    assert np.median(uniformity(shares**3)) < 0.002 / shares.shape[1]  # the test can fail


MEANS = {"multinomial": 3, "ordinal": 4}


@pytest.mark.parametrize(
    "name", ["gaussian", "binomial", "poisson", "negative_binomial", "gamma", *MEANS]
)
def test_the_gradient_is_that_of_the_energy(name):
    random, n, means = np.random.default_rng(2), 403, MEANS.get(name, 1)  # two blocks, one ragged
    z, codes = np.insert(random.normal(size=(n, 2)), 0, 1, axis=1), random.integers(4, size=n)
    targets = np.eye(means)[codes % means] if means > 1 else codes[:, None] % 2 + (name == "gamma")
    posterior = posterior_of(name, means, z, targets * 1.0, np.arange(n) % 5)
    hamiltonian = Hamiltonian(posterior)
    hamiltonian.weigh(random.uniform(0.5, 2, n), random.uniform(0.5, 2, n))
    path = hamiltonian.path
    path.root[:], path.linear_precision[:] = np.triu(random.uniform(0.02, 0.05, (3, 3))), 2.0
    path.information[:], path.wts[:] = random.uniform(0, 9, (2, posterior.size)) / [[1], [18]]
    path.position[:] = random.normal(size=path.position.size) / 3
    hamiltonian.start()
    origin, gradient = path.position.copy(), path.gradient.copy()

    def energy(k, change):
        path.position[:] = origin + change * (np.arange(origin.size) == k)
        return hamiltonian.run(1, 1e300)  # a step of length 0

    moving = np.delete(np.arange(origin.size), posterior.size + np.arange(FIXED))
    slopes = [(energy(k, 1e-6) - energy(k, -1e-6)) / 2e-6 for k in moving]
    assert_allclose(gradient[moving], slopes, rtol=1e-5, atol=1e-4)


def test_effective_size_of_an_autoregression():
    noise = np.random.default_rng(3).normal(size=(4, 2000, 10))
    draws = signal.lfilter([1], [1, -0.6], noise, axis=1)
    assert effective_size(draws).mean() == pytest.approx(8000 * 0.4 / 1.6, rel=0.08)
    assert r_hat(draws).max() < 1.01


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_convergence_figures_are_arviz():
    arviz = pytest.importorskip("arviz")
    draws = signal.lfilter(
        [1], [1, -0.7], np.random.default_rng(4).normal(size=(4, 300, 4)), axis=1
    )
    draws[0, :, 1] += 1  # a chain apart
    draws[0, :, 2] *= 3  # a chain too wide
    draws[..., 3] = draws[..., 3].round()  # ties
    each = np.moveaxis(draws, -1, 0)
    assert_allclose(r_hat(draws), [arviz.rhat(one) for one in each], rtol=1e-6)
    # The sums of autocorrelations are cut off by slightly different rules.
    assert_allclose(effective_size(draws), [arviz.ess(one) for one in each], rtol=0.05)
