"""The criterion around a fitted network: its curvature, and the other minima near it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pynnet.arrays import Bools, Floats
from pynnet.data.sample import Sample
from pynnet.data.state import Stored
from pynnet.inference.covariance import effective_df
from pynnet.inference.noise import Noise
from pynnet.inference.uncertainty import Bias
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet.arguments import RESTARTS, NnetArguments
from pynnet.models.nnet.choice import FOLDS
from pynnet.models.nnet.output_layer import solved_outputs
from pynnet.models.nnet.search import search
from pynnet.network.derivatives import hessian
from pynnet.network.kernels.workspace import Data
from pynnet.network.shape import Network
from pynnet.optimize.path import perturbed
from pynnet.optimize.penalty import Penalty
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import Control, make_problem, run_starts
from pynnet.optimize.search import Problem, Solutions, join, minimise
from pynnet.optimize.state import Status
from pynnet.predictors.network import training_data
from pynnet.rng import generator

_REFIT_ITERATIONS = 200
# What divides a chosen decay to show its bias. Responses that say less are smoothed more.
_LIGHTER, _LIGHTER_FOR_COUNTS, _LIGHTER_FOR_CLASSES = 3.0, 5.0, 10.0


@dataclass(frozen=True, eq=False)
class Minimum(Stored):
    """Where the search of a `fit` ended, and where its other starts did."""

    fit: NetworkFit
    model: NnetArguments
    penalty: Penalty
    solutions: Solutions
    winner: int

    @property
    def value(self) -> float:
        """The criterion."""
        return float(self.solutions.value[self.winner])

    @property
    def status(self) -> Status:
        """How the search ended."""
        return Status(self.solutions.convergence[self.winner])

    @property
    def free(self) -> Bools:
        """Which weights could move."""
        return self.model.free(self.fit.network)

    @property
    def data(self) -> Data:
        """The fitted rows as the network sees them."""
        return training_data(self.fit.network, self.fit.sample, self.fit.scaling)

    @cached_property
    def preconditioner(self) -> Preconditioner:
        """The natural size of each weight, on the fitted rows."""
        return Preconditioner.of(self.fit.network, self.data, self.fit.sample.weights)

    @cached_property
    def hessian(self) -> Floats:
        """The exact Hessian of the criterion."""
        return self.hessian_on(self.data, self.fit.sample.weights)

    def hessian_on(self, data: Data, weights: Floats) -> Floats:
        """Return the Hessian that the criterion would have here on any rows."""
        loss = hessian(self.fit.network, self.fit.wts, data, weights)
        return loss + np.diag(2 * self.penalty.decays)

    @cached_property
    def information(self) -> Floats:
        """The Gauss-Newton Hessian of the loss, without the penalty."""
        fit = self.fit
        return hessian(fit.network, fit.wts, self.data, fit.sample.weights, gauss_newton=True)

    @cached_property
    def prior(self) -> Floats:
        """The penalty's part in covariances and degrees of freedom."""
        return self.penalty.prior(self.preconditioner)

    @cached_property
    def edf(self) -> float:
        """The effective degrees of freedom; without decay, the rank of the Jacobian."""
        free = np.ix_(self.free, self.free)
        return effective_df(self.information[free], self.prior[free])

    def dispersion(self, pick: Callable[[Floats], Any] = np.min) -> float:
        """Return the factor that makes the inverse Hessian a model-based covariance.

        Several responses have a variance each, and `pick` chooses among them.
        """
        fit, cases = self.fit, self.fit.sample.cases
        exact = fit.family.extras.size and not fit.network.hidden  # as in glm.nb
        if not fit.family.least_squares and (exact or not fit.has_dispersion):
            return cases.mean_weight
        factor = Noise.of(fit.family, fit.fitted, fit.targets, cases, self.edf).factor
        if fit.family.least_squares:  # the loss is twice minus the log-likelihood
            factor = 2 * factor / (1.0 if fit.scaling is None else fit.scaling.y_scale**2)
        return float(cases.mean_multiplier * pick(factor))

    @property
    def may_run_away(self) -> bool:
        """Whether outputs can saturate at no cost, so that a search from there cannot move."""
        return not self.fit.family.identity and not self.penalty.decays.any()

    @cached_property
    def plausible(self) -> Floats:
        """The ends of the starts that a likelihood-ratio region at about 99% would hold.

        A fit whose weights run away can beat the others by any margin, so there every start counts.
        """
        values = self.solutions.value
        if len(values) == 1:
            return self.fit.wts[None]
        chi_square = self.edf + 3.3 * np.sqrt(self.edf) + 2.5
        worst = self.value + chi_square * self.dispersion(np.max) / 2
        if self.may_run_away:
            worst = values[np.isfinite(values)].max()
        return self.solutions.wts[values <= worst]

    def explored(self) -> Minimum:
        """Return this with the ends of further starts, if it had fewer than is usual."""
        fit = self.fit
        enough = self.model.method == "bfgs" and len(self.solutions.value) >= RESTARTS
        if enough or self.penalty.chosen or not fit.network.hidden:
            return self
        model = self.model.with_default_search(fit.predictor, self.penalty.decays)
        more = search(replace(model, Wts=fit.wts), fit.sample).solutions
        return replace(self, solutions=join([self.solutions, more]))

    @cached_property
    def lighter(self) -> Minimum:
        """The minimum at a fraction of the decay, which shows what the decay has smoothed away."""
        fit, model = self.fit, self.model
        divisor = _LIGHTER_FOR_COUNTS if fit.has_dispersion else _LIGHTER_FOR_CLASSES
        divisor = _LIGHTER if fit.family.free_dispersion else divisor
        penalty = Penalty.given(self.penalty.decays / divisor, fit.network)
        random = generator(model.position.seed)
        starts = perturbed(np.tile(fit.wts, (FOLDS, 1)), self.preconditioner, self.free, random)
        problem = self._problem(penalty, model.control)
        found = run_starts(problem, starts, fit.sample.weights, model.n_jobs)
        best = int(found.value.argmin())
        fit = replace(fit, predictor=replace(fit.predictor, wts=found.wts[best].copy()))
        return Minimum(fit, model, penalty, found, best)

    def on(self, cases: Sample) -> Minimum:
        """Return this for the same rows, written out as separate cases."""
        if cases is self.fit.sample:
            return self
        return replace(self, fit=replace(self.fit, training=cases))

    def refit(self, weights: Floats, seed: int) -> Solutions:
        """Search again under each row of case `weights`, from this and other minima by turns.

        Starting always from here would hide that other data might favour another minimum.
        """
        turns = seed + np.arange(len(weights))
        starts, problem = self.plausible[turns // 2 % len(self.plausible)], self._refit_problem
        if not self.may_run_away:
            starts[turns % 2 == 0] = self.fit.wts
        found, decays = minimise(problem, starts, weights), self.penalty.decays
        return solved_outputs(found, self.preconditioner, problem.data, weights, decays, self.free)

    @cached_property
    def _refit_problem(self) -> Problem:
        return self._problem(self.penalty, replace(self.model.control, maxit=_REFIT_ITERATIONS))

    def _problem(self, penalty: Penalty, control: Control) -> Problem:
        network = self.fit.network
        return make_problem(
            network, self.data, penalty.decays, self.free, control, self.preconditioner
        )


def decay_bias(penalty: Penalty, network: Network, lighter: Callable[[], Floats]) -> Bias:
    """Say how a penalty shrinks a network. Only a chosen one is allowed for, by `lighter` fits."""
    if penalty.chosen:
        return Bias(True, "allowing for the chosen decay's bias", lighter)
    return Bias(
        bool(penalty.decays.any()), ("conditional on size and decay" if network.hidden else "")
    )
