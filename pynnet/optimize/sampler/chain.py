"""One Markov chain: its state, its turns, and how it tunes itself in the warm-up.

A turn is a path of Hamiltonian Monte Carlo with partial refreshment of the momentum (Horowitz
1991), and then Gibbs steps for the dispersion and the linear coefficients' prior precisions.
"""

import copy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.optimize.sampler.hamiltonian import Hamiltonian, cholesky
from pynnet.optimize.sampler.noise import (
    count_dispersions,
    draw_gamma_dispersion,
    draw_variance,
    draw_variance_slopes,
    fit_overdispersion,
    variance_information,
)
from pynnet.optimize.sampler.posterior import FIXED, Posterior

STEPS = 32  # in a path
_ACCEPTANCE = 0.8  # the rate that the step length is tuned to, as in Stan
_JITTER = 0.5  # of the log step length, so that no path length resonates with the posterior
_LONGEST_STEP = 0.8  # in posterior standard deviations; leapfrog is unstable beyond 2
_PERSISTENCE = 0.6  # of the momentum, so that short paths do not double back
# Shares of the warm-up. Scales that moved before the units found their work would turn them off.
_SCALES_HELD, _SHORT_PATHS, _TEMPERED = 0.15, 0.25, 0.8


class Draw(NamedTuple):
    """One point of the posterior or, with leading axes, many."""

    wts: Floats  # the network's, and then the groups' intercepts
    log_scales: Floats
    linear: Floats  # outputs by the columns of z
    linear_precisions: Floats  # by term
    dispersion: Floats  # of a typical row
    overdispersion: Floats  # see `fit_overdispersion`
    variance_slopes: Floats
    variance_precisions: Floats


@dataclass
class Chain:
    """All that a chain needs to carry on. Its arrays are replaced, and never changed."""

    random: np.random.Generator
    warmup: int
    draw: Draw
    links: Floats
    momentum: Floats
    # Tuned in the warm-up. Curvatures are for a dispersion of 1.
    curvature: Floats  # of each row's loss
    squares: Floats  # each weight's and log scale's mean squared gradient, which is its curvature
    moments: (
        Floats  # running means of each count's variance by its family, and of its squared residual
    )
    step: float = 0.1
    log_steps: list[float] = field(default_factory=list)
    turns: int = 0
    accepted: float = 0.0  # summed over the turns since the warm-up


def new_chain(posterior: Posterior, warmup: int, random: np.random.Generator) -> Chain:
    """Start from random hidden units, with little weight on them."""
    network, scales, prior = posterior.network, posterior.scales, posterior.prior
    logs = scales.mean + scales.mean[scales.parent]
    wts = random.normal(size=posterior.size) * np.exp(logs[scales.first] + logs[scales.second])
    out = network.layers[-1]
    out.of(wts)[:] *= 0.3
    wts[network.size :] = 0.0
    if network.extras:
        offsets = None if posterior.offsets is None else posterior.offsets.T
        rough = network.family.start(posterior.targets.T, offsets, posterior.weights).links
        wts[network.size - network.extras : network.size] = rough[network.outputs :]
    linear, terms = np.zeros((network.outputs, posterior.z.shape[1])), np.ones(posterior.n_terms)
    noise = (
        np.float64(1.0),
        np.zeros(2),
        np.zeros(network.inputs),
        terms / prior.variance.typical**2,
    )
    draw = Draw._make([wts, logs, linear, terms / prior.linear.typical**2, *noise])
    links = np.zeros((len(posterior.x), network.outputs))
    links = links if posterior.offsets is None else links + posterior.offsets
    curvature = _curvature(posterior, wts, links)
    squares = np.append(np.full(wts.size, 0.02 * curvature.sum()), np.full(logs.size, 10.0))
    momentum = random.normal(size=squares.size + linear.size)
    return Chain(
        random, warmup, draw, links, momentum, curvature, squares, np.zeros((2, len(links)))
    )


def advance(shared: tuple[Posterior, int], chain: Chain) -> tuple[Chain, list[Draw]]:
    """Return a chain after so many more turns, and the draw after each."""
    posterior, turns = shared
    chain = copy.deepcopy(chain)  # a task may be run twice
    with single_blas_thread:
        mover = _Mover(posterior, chain)
        return chain, [mover.turn() for _ in range(turns)]


def _curvature(posterior: Posterior, wts: Floats, links: Floats) -> Floats:
    network = posterior.network
    family = network.family_at(wts[: network.size])
    second = family.derivatives(family.mean(links).T, posterior.targets.T, expected=True)[1]
    each = second[: network.outputs, : network.outputs].trace() / network.outputs
    return np.asarray(posterior.weights * each / (2 * family.loss_per_deviance))


class _Mover:
    """Takes a chain's turns. What it keeps besides the chain follows from the chain."""

    def __init__(self, posterior: Posterior, chain: Chain) -> None:
        self.posterior, self.chain, self.hamiltonian = posterior, chain, Hamiltonian(posterior)
        self.gaussian = posterior.network.family.least_squares
        self.information = None if posterior.equal_variance else variance_information(posterior)
        self._set_rows()
        self._set_masses()

    def turn(self) -> Draw:
        """Move along a path, and then draw the dispersion and the linear part's precisions."""
        posterior, chain = self.posterior, self.chain
        if posterior.quasi:
            self._fit_overdispersion()
        acceptance, squares = self._move()
        if chain.turns < chain.warmup:
            self._tune(acceptance, squares)
        else:
            chain.accepted += acceptance
        if self.gaussian:
            self._draw_noise()
        elif posterior.network.family.free_dispersion:
            given = chain.links, float(chain.draw.dispersion), chain.random
            chain.draw = chain.draw._replace(dispersion=draw_gamma_dispersion(posterior, *given))
        slopes, before = chain.draw.linear[:, 1:], chain.draw.linear_precisions
        after = posterior.prior.linear.draw(slopes, posterior.terms, before, chain.random)
        chain.draw = chain.draw._replace(linear_precisions=after)
        chain.turns += 1
        return chain.draw

    def _fit_overdispersion(self) -> None:
        """Follow the recent residuals at first, and later their average, so that it settles.

        That also tempers a chain at its start, where large counts would freeze it far from the fit.
        """
        posterior, chain = self.posterior, self.chain
        family = posterior.network.family
        means = family.mean(chain.links)
        each = family.variance(means), family.residuals(means, posterior.targets) ** 2
        latest = np.hstack(each).T * [posterior.precisions, posterior.precisions**2]
        gain = 2 / (6 + max(chain.turns - _TEMPERED * chain.warmup, 0)) if chain.turns else 1.0
        chain.moments = chain.moments + gain * (latest - chain.moments)
        found = fit_overdispersion(
            posterior, chain.moments[0], chain.moments[1], chain.draw.overdispersion
        )
        rows = count_dispersions(chain.moments[0], found)
        typical = np.array(1 / np.average(1 / rows, weights=chain.curvature + 1e-300))
        chain.draw = chain.draw._replace(dispersion=typical, overdispersion=found)
        self._set_rows()

    def _set_rows(self) -> None:
        """Find each row's precision over the typical one, and Z'WZ."""
        posterior, chain = self.posterior, self.chain
        self.relative = np.exp(-posterior.x @ chain.draw.variance_slopes)
        if posterior.quasi:
            rows = count_dispersions(chain.moments[0], chain.draw.overdispersion)
            self.relative = chain.draw.dispersion / rows
        self.gram = (posterior.z.T * (chain.curvature * self.relative)) @ posterior.z

    def _set_masses(self) -> None:
        posterior, alike = self.posterior, self.posterior.alike
        pooled = (np.bincount(alike, self.chain.squares) / np.bincount(alike))[alike]
        self.weight_information, masses = np.split(pooled, [posterior.size])
        self.scale_steps = np.minimum(1 / np.sqrt(masses + 1e-300), posterior.scales.sd)
        self.scale_steps[:FIXED] = 0.0

    def _move(self) -> tuple[float, Floats]:
        """Try a path. Return its chance of acceptance, and the squared gradient at its start."""
        posterior, chain, hamiltonian = self.posterior, self.chain, self.hamiltonian
        draw, random, path = chain.draw, chain.random, hamiltonian.path
        logs = slice(posterior.size, posterior.size + draw.log_scales.size)

        precision = self.relative / draw.dispersion
        weights = posterior.weights * precision / (2 * posterior.network.family.loss_per_deviance)
        hamiltonian.weigh(weights, chain.curvature * precision)
        priors = np.append(posterior.prior.intercept**-2, draw.linear_precisions[posterior.terms])
        lower, path.root[:] = cholesky(self.gram / draw.dispersion + np.diag(priors))
        path.linear_precision.reshape(draw.linear.shape)[:] = priors
        path.wts[:], path.information[:] = draw.wts, self.weight_information / draw.dispersion
        path.position[logs], path.position[logs.stop :] = (
            draw.log_scales,
            (draw.linear @ lower).flat,
        )
        fresh = np.sqrt(1 - _PERSISTENCE**2) * random.normal(size=chain.momentum.size)
        path.momentum[:] = momentum = _PERSISTENCE * chain.momentum + fresh
        path.step[:] = chain.step * np.exp(random.uniform(-_JITTER, _JITTER))
        path.step[logs] *= self.scale_steps * (chain.turns >= _SCALES_HELD * chain.warmup)

        start = hamiltonian.start()
        squares = np.append(path.loss_gradient**2 * draw.dispersion, path.gradient[logs] ** 2)
        steps = STEPS // 3 if chain.turns < _SHORT_PATHS * chain.warmup else STEPS
        fall = start - hamiltonian.run(steps, start)
        acceptance = float(np.exp(min(fall, 0.0))) if np.isfinite(fall) else 0.0
        if random.random() < acceptance:
            linear = path.linear.reshape(draw.linear.shape).copy()
            found = {"wts": path.wts.copy(), "log_scales": path.position[logs].copy()}
            chain.draw = draw._replace(linear=linear, **found)
            chain.links, chain.momentum = hamiltonian.links(), path.momentum.copy()
        else:
            chain.momentum = -momentum
        return acceptance, squares

    def _tune(self, acceptance: float, squares: Floats) -> None:
        chain = self.chain
        gain = 1.0 if chain.turns < chain.warmup / 3 else 0.4
        chain.step = min(chain.step * np.exp(gain * (acceptance - _ACCEPTANCE)), _LONGEST_STEP)
        chain.log_steps.append(np.log(chain.step))
        if chain.turns == chain.warmup - 1:
            chain.step = float(np.exp(np.mean(chain.log_steps[2 * chain.warmup // 3 :])))
        chain.squares = chain.squares + (squares - chain.squares) * 3 / (chain.turns + 6)
        self._set_masses()
        if not self.gaussian and chain.turns % 5 == 4:
            latest = _curvature(self.posterior, chain.draw.wts, chain.links)
            chain.curvature = 0.7 * chain.curvature + 0.3 * latest
            self._set_rows()

    def _draw_noise(self) -> None:
        posterior, chain = self.posterior, self.chain
        draw, random = chain.draw, chain.random
        squares = posterior.weights * np.square(posterior.targets - chain.links)[:, 0]
        variance = draw_variance(posterior, squares * self.relative, random)
        chain.draw = draw = draw._replace(dispersion=np.array(variance))
        # Early on, a variance that could change would excuse the rows that are still fitted badly.
        if self.information is None or chain.turns <= _SHORT_PATHS * chain.warmup:
            return
        slopes, before = draw.variance_slopes, draw.variance_precisions
        given = squares / variance, slopes, before[posterior.terms]
        slopes = draw_variance_slopes(posterior, self.information, *given, random)
        after = posterior.prior.variance.draw(slopes[None], posterior.terms, before, random)
        chain.draw = draw._replace(variance_slopes=slopes, variance_precisions=after)
        self._set_rows()
