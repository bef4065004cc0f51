"""Draw the dispersion of a response, given the means."""

import numpy as np
lazy from scipy.optimize import nnls
lazy from scipy.special import gammaln

from pynnet.arrays import Floats
from pynnet.optimize.sampler.hamiltonian import cholesky
from pynnet.optimize.sampler.posterior import Posterior

_STEPS, _STEP = 3, (0.15, 0.5)  # in whitened units, where a quarter turn is 1.57
_WINDOW = 2.0


def draw_variance(posterior: Posterior, squares: Floats, random: np.random.Generator) -> float:
    """Draw a Gaussian variance, from each row's weighted squared residual."""
    shape, rate = posterior.prior.noise
    gamma = random.standard_gamma(shape + posterior.counts.sum() / 2)
    return float((rate + squares.sum() / 2) / gamma)


def draw_gamma_dispersion(
    posterior: Posterior, links: Floats, dispersion: float, random: np.random.Generator
) -> Floats:
    """Move a gamma response's dispersion, by slice sampling of its logarithm."""
    family, (shape, rate) = posterior.network.family, posterior.prior.noise
    rate += float(posterior.weights @ family.loss(family.mean(links), posterior.targets))
    precisions, counts = posterior.distinct_precisions

    def log_density(at: float) -> float:
        shapes = precisions * np.exp(-at)
        rows = counts @ (shapes * (np.log(shapes) - 1) - gammaln(shapes))
        return float(rows - shape * at - rate * np.exp(-at))

    now = np.log(dispersion)
    height, low = log_density(now) - random.standard_exponential(), now - _WINDOW * random.random()
    high = low + _WINDOW
    while log_density(tried := random.uniform(low, high)) < height:
        low, high = (tried, high) if tried < now else (low, tried)
    return np.array(np.exp(tried))


def count_dispersions(v: Floats, overdispersion: Floats) -> Floats:
    """Return each row's 1 + a + b v, where v is the variance that its family gives its count.

    Dividing each row's log-likelihood by this gives a quasi-posterior, whose intervals cover. The
    term a is quasi-Poisson's, and the term b v is the negative binomial's.
    """
    a, b = overdispersion
    return np.asarray(1 + a + b * v)


def fit_overdispersion(posterior: Posterior, v: Floats, squares: Floats, last: Floats) -> Floats:
    """Return the a, b ≥ 0 of `count_dispersions`, by a regression of squared Pearson residuals.

    The variance of one of those is about (2 + 1 / v) dispersion².
    """
    pearson = squares / (v + 1e-300)
    root = np.sqrt(posterior.counts * v / (2 * v + 1)) / count_dispersions(v, last)
    return np.asarray(nnls(np.column_stack([root, root * v]), root * (pearson - 1))[0])


def variance_information(posterior: Posterior) -> Floats:
    """Return Fisher's information about the slopes of the log variance, which is constant."""
    return (posterior.x.T * posterior.counts) @ posterior.x / 2


def draw_variance_slopes(
    posterior: Posterior,
    information: Floats,
    squares: Floats,
    slopes: Floats,
    precision: Floats,
    random: np.random.Generator,
) -> Floats:
    """Move the slopes of the log variance along a short Hamiltonian path.

    `squares` are the weighted squared residuals, over the variance where the inputs are zero.
    """
    x, counts = posterior.x, posterior.counts
    root = cholesky(information + np.diag(precision))[1]

    def potential(at: Floats) -> tuple[float, Floats]:
        logs = x @ at
        scaled = squares * np.exp(-logs)
        value = (counts @ logs + scaled.sum() + precision @ at**2) / 2
        return float(value), ((counts - scaled) @ x / 2 + precision * at) @ root

    momentum, step, moved = random.normal(size=len(slopes)), random.uniform(*_STEP), slopes
    if random.random() < 0.25:  # an outlier makes the curvature far exceed its mean
        step /= 5
    value, gradient = potential(slopes)
    start = value + momentum @ momentum / 2
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(_STEPS):
            momentum -= step / 2 * gradient
            moved = moved + step * (root @ momentum)
            value, gradient = potential(moved)
            momentum -= step / 2 * gradient
        accepted = value + momentum @ momentum / 2 < start + random.standard_exponential()
    return moved if accepted else slopes
