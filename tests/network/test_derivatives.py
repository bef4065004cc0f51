"""Seeded property tests: the kernels against plain NumPy, and against finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

from pynnet.arrays import frozen
from pynnet.families.binomial import BINOMIAL, LOGISTIC_SQUARES
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import CENSORED, MULTINOMIAL
from pynnet.jit import jit
from pynnet.network.derivatives import hessian, jacobian
from pynnet.network.evaluate import loss_and_gradient, predict
from pynnet.network.kernels.passes import VALUE_AND_GRADIENT, sweep
from pynnet.network.kernels.workspace import ALL_ROWS, layout_of, make_data, new_workspace
from pynnet.network.shape import Activation, Embedding, Network
from pynnet.simd import elementary, lanes


def random_problem(seed, deep):
    rng = np.random.default_rng(seed)
    output = (GAUSSIAN, LOGISTIC_SQUARES, BINOMIAL, MULTINOMIAL, CENSORED)[seed % 5]
    n, p = int(rng.choice([1, 7, 16, 33, 300, 3001])), int(rng.integers(1, 7))
    k = int(rng.integers(2 if output.joint else 1, 6))
    depth = rng.integers(1, 4) if deep else rng.integers(0, 2)
    hidden = tuple(int(units) for units in rng.integers(1, 8, depth))
    activation = Activation(seed % len(Activation)) if deep else Activation.LOGISTIC
    tables = ((), (Embedding(5),), (Embedding(4, 3), Embedding(6), Embedding(3, 19)))[
        rng.integers(3) * deep
    ]
    network = Network(p, hidden, k, output, not deep and bool(rng.integers(2)), activation, tables)
    x = rng.normal(size=(n, p))
    targets = rng.random((n, k))
    if output == CENSORED:
        targets = (targets >= np.median(targets, axis=1, keepdims=True)).astype(float)
    bags = [rng.random((n, t.entries)) * (rng.random((n, t.entries)) < 0.4) for t in tables]
    offsets = rng.normal(size=(n, k)) if rng.integers(2) else None
    weights = rng.integers(0, 4, n) / 2.0
    weights[0] = 1.0
    x = np.asfortranarray(x) if rng.integers(2) else x
    data = make_data(x, targets, offsets, [sparse.csr_array(bag) for bag in bags])
    wts = rng.normal(scale=0.5, size=network.size)
    return network, wts, data, weights, (x, bags, offsets, targets)


def plain_link(network, wts, x, bags, offsets):
    def mixed(z):
        return np.where(np.arange(z.shape[1]) % 2, np.maximum(z, 0), np.tanh(z))

    unit = [special.expit, np.tanh, lambda z: np.maximum(z, 0), mixed][network.activation]
    looked_up = [
        bag @ place.of(wts) for bag, place in zip(bags, network.embedding_places, strict=True)
    ]
    pairs = list(zip(looked_up, network.embeddings, strict=True))
    values = np.hstack([x, *(part for part, table in pairs if table.dim)])
    for depth, layer in enumerate(network.layers):
        sources = np.hstack([np.ones((len(x), 1)), values, x])[:, : layer.fan_in]
        z = sources @ layer.of(wts).T
        z += sum(part for part, table in pairs if depth == 0 and not table.dim)
        values = unit(z)
    return z if offsets is None else z + offsets


def plain_losses(output, z, t):
    y = special.softmax(z, axis=1) if output.joint else special.expit(z)
    if output == CENSORED:
        return -np.log((t * y).sum(axis=1))
    entropy = special.rel_entr(t, y) + special.rel_entr(1 - t, 1 - y)
    losses = {GAUSSIAN: (z - t) ** 2, LOGISTIC_SQUARES: (y - t) ** 2, BINOMIAL: entropy}
    return losses.get(output, -t * np.log(y)).sum(axis=1)


def differences(function, wts, step=1e-6):
    steps = step * np.eye(len(wts))
    return np.array([(function(wts + h) - function(wts - h)) / (2 * step) for h in steps])


@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_loss_and_gradient(seed, deep):
    network, wts, data, weights, (x, bags, offsets, targets) = random_problem(seed, deep)
    link = plain_link(network, wts, x, bags, offsets)
    assert_allclose(predict(network, wts, data, link=True), link, atol=1e-13)
    loss, gradient = loss_and_gradient(network, wts, data, weights)
    assert loss == pytest.approx(weights @ plain_losses(network.family, link, targets), rel=1e-12)
    slopes = differences(lambda w: loss_and_gradient(network, w, data, weights)[0], wts, 1e-7)
    assert_allclose(gradient, slopes, atol=1e-7 * (1 + loss))


@pytest.mark.parametrize("seed", range(40))
def test_hessian_and_jacobian(seed):
    network, wts, data, weights, _ = random_problem(seed, deep=False)
    numeric = differences(lambda w: loss_and_gradient(network, w, data, weights)[1], wts)
    assert_allclose(hessian(network, wts, data, weights), numeric, atol=1e-7 * data.n)
    slopes = differences(lambda w: predict(network, w, data, link=True), wts)
    assert_allclose(jacobian(network, wts, data), np.moveaxis(slopes, 0, -1), atol=1e-8)
    information = hessian(network, wts, data, weights, gauss_newton=True)
    assert np.linalg.eigvalsh(information).min() > -1e-10 * data.n


@pytest.mark.parametrize("seed", range(9))
def test_gradient_under_a_fixed_dropout_draw(seed):
    network, wts, data, weights, _ = random_problem(seed, deep=True)
    layout = layout_of(network)
    workspace = new_workspace(layout, data.n)

    def evaluate(w):
        gradient, rows = np.zeros_like(w), (layout, data, frozen(weights), ALL_ROWS, 0, data.n)
        return sweep(*rows, w, gradient, workspace, VALUE_AND_GRADIENT, 0.4, seed), gradient

    loss, gradient = evaluate(wts)
    slopes = differences(lambda w: evaluate(w)[0], wts, 1e-7)
    assert_allclose(gradient, slopes, atol=1e-7 * (1 + loss))


@jit
def exp_and_log(table):
    for r in range(0, table.shape[1], lanes.WIDTH):
        lanes.store(table, 0, r, elementary.exp(lanes.load(table, 0, r)))
        lanes.store(table, 1, r, elementary.log(lanes.load(table, 1, r)))


def test_exp_and_log_are_right_to_the_last_bits():
    x = np.random.default_rng(0).uniform(-700, 700, 2**16) / np.tile([1, 30, 700, 1e6], 2**14)
    table = np.array([x, np.exp(x)])
    exp_and_log(table)
    assert_allclose(table, [np.exp(x), np.log(np.exp(x))], rtol=7e-16)


def test_the_logistic_is_clipped_and_underflow_costs_1000():
    x = np.array([[-15.001], [-14.999], [14.999], [15.001], [-1e300], [1e300]])
    y = predict(Network(1, (), 1, LOGISTIC_SQUARES), np.array([0.0, 1.0]), make_data(x))[:, 0]
    assert_allclose(y, [0, *special.expit(x[1:3, 0]), 1, 0, 1], rtol=1e-15)
    data = make_data(np.ones((1, 1)), np.array([[3.0, 0.0]]))
    wts = np.array([0.0, -2000.0, 0.0, 0.0])
    assert loss_and_gradient(Network(1, (), 2, MULTINOMIAL), wts, data, np.ones(1))[0] == 1000
