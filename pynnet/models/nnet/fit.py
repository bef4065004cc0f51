"""A network with one hidden layer: the recipe that fits it, and the fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from pynnet.arguments import whole_number
from pynnet.arrays import Bools, Floats
from pynnet.data.sample import Sample
from pynnet.display import Part, Summary
from pynnet.errors import PynnetError
from pynnet.inference.df import effective_df
from pynnet.models.held_out import cheap_held_out
from pynnet.models.network_fit import NetworkFit, endings_table, training_data
from pynnet.models.nnet import covariance
from pynnet.models.nnet import summary as nnet_text
from pynnet.models.nnet.output_layer import solved_outputs
from pynnet.models.nnet.penalty import FOLDS, Choice, choose_decay
from pynnet.models.outputs import count_outputs
from pynnet.models.scaling import Scaling
from pynnet.network.derivatives import hessian
from pynnet.network.kernels.workspace import Data
from pynnet.network.shape import Network, Output
from pynnet.optimize.path import shaken
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import Control, make_problem, run_starts
from pynnet.optimize.search import Problem, Solutions, join, minimise
from pynnet.optimize.trace import traced_starts
from pynnet.rng import RRandom, generator

_REFIT_ITERATIONS = 200
_LIGHTER = 3.0
RESTARTS, MAXIT = 10, {"bfgs": 2000, "r": 100}


@dataclass(frozen=True, eq=False)
class NnetModel:
    """The settled arguments of `nnet`."""

    output: Output
    size: int
    seed: int
    limits: Control
    restarts: int
    skip: bool = False
    decay: float | Floats | None = 0.0  # None chooses it
    rang: float = 0.7
    method: str = "bfgs"
    standardize: bool = False
    mask: Bools | None = None
    start: Floats | None = None  # R's Wts
    random_start: bool = True  # if so, `start` gives only the masked weights
    drawn: int = 0  # uniforms that the seed's stream had given before this fit
    n_jobs: int | None = None

    def network(self, sample: Sample) -> Network:
        """Return the network's shape for a sample."""
        hidden, outputs = (self.size,) if self.size else (), count_outputs(sample, self.output)
        return Network(len(sample.design.columns), hidden, outputs, self.output, self.skip)

    def free(self, network: Network) -> Bools:
        """Return which weights the search may move."""
        return np.ones(network.size, bool) if self.mask is None else self.mask

    def for_refit(self) -> "NnetModel":
        """Return this recipe with random starts, since `Wts` may have been learnt."""
        return replace(self, random_start=True, rang=self.rang or 0.7 * (not self.random_start))

    def with_default_search(self) -> "NnetModel":
        """Return this model under the default search, which inference relies on."""
        return replace(
            self,
            method="bfgs",
            limits=Control(MAXIT["bfgs"]),
            restarts=RESTARTS if self.size else 1,
            random_start=True,
            rang=self.rang or 0.7,
        )

    def fit(self, sample: Sample, trace: bool = False) -> "NnetFit":
        """Fit a sample, with no checks of the arguments and no warnings."""
        network = self.network(sample)
        scaling = Scaling.learn(sample, network) if self.standardize else None
        data, free = training_data(network, sample, scaling), self.free(network)
        units = None if self.method == "r" else Preconditioner.of(network, data, sample.weights)
        starts, choice = self._starts(network, free, units, self.restarts), None
        if self.decay is None:
            choice, near = self.choose(sample, scaling)
            starts[: len(near)] = near[: len(starts)]
        decays = np.full(network.size, choice.decays if choice else self.decay)
        problem = make_problem(network, data, decays, free, self.limits, units)
        if trace:
            found = traced_starts(problem, starts, sample.weights, int(free.sum()))
        else:
            found = run_starts(problem, starts, sample.weights, self.n_jobs)
        if units is not None and self.limits.maxit:
            found = solved_outputs(found, units, data, sample.weights, decays, free)
        best = int(np.argmin(np.where(np.isnan(found.value), np.inf, found.value)))
        if not np.isfinite(found.value[best]):
            raise PynnetError(
                "The criterion is not finite at the starting weights. Rescale the data "
                "(standardize=True), or start from smaller weights."
            )
        return NnetFit(
            sample=sample,
            recipe=self,
            network=network,
            scaling=scaling,
            wts=found.wts[best].copy(),
            solutions=found,
            winner=best,
            choice=choice,
        )

    def choose(self, sample: Sample, scaling: Scaling | None) -> tuple[Choice, Floats]:
        """Choose the decay, and return with it some starts that are near the fit."""
        network = self.network(sample)
        units = Preconditioner.of(network, training_data(network, sample, scaling), sample.weights)
        starts = self._starts(network, free := self.free(network), units, FOLDS)
        effort = self.n_jobs, self.limits.maxit
        return choose_decay(sample, scaling, units, free, starts, self.seed, *effort)

    def _starts(
        self, network: Network, free: Bools, units: Preconditioner | None, count: int
    ) -> Floats:
        if self.start is not None and not self.random_start:
            return self.start[None]
        stream = RRandom(self.seed, self.drawn)
        draws = stream.runif(count * network.size, -self.rang, self.rang)
        draws = draws.reshape(count, network.size)
        if self.start is not None:
            draws[:, ~free] = self.start[~free]
        if units is None:
            return draws
        draws[:, ~free] = draws[0, ~free]  # every start must search the same criterion
        return units.starts(draws, free)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NnetFit(NetworkFit):
    """What `nnet` returns. It has all that a `Fit` and a `NetworkFit` have."""

    recipe: NnetModel
    solutions: Solutions
    winner: int
    choice: Choice | None = None

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "nnet " + "-".join(map(str, self.n))

    @property
    def value(self) -> float:
        """The criterion at `wts`: the weighted loss plus the decay penalty."""
        return float(self.solutions.value[self.winner])

    @property
    def convergence(self) -> int:
        """0 if the search converged, 1 if it reached `maxit`, 2 if it was given up as poor."""
        return int(self.solutions.convergence[self.winner])

    @property
    def seed(self) -> int:
        """The seed that repeats this fit."""
        return self.recipe.seed

    @property
    def decay(self) -> float | Floats:
        """The weight decay as given or, if it was chosen, the decay for z-scores."""
        return self.choice.decay if self.choice else cast(Any, self.recipe.decay)

    @property
    def decays(self) -> Floats:
        """Each weight's decay. Given as ``decay``, it repeats the criterion, here or in R."""
        return self.choice.decays if self.choice else np.full(self.network.size, self.decay)

    @property
    def settled(self) -> NnetModel:
        """The recipe with its decay fixed, for refits that take the choice as given."""
        return replace(self.recipe, decay=self.decays)

    @property
    def restarts(self) -> pd.DataFrame:
        """A row for each start: its `value`, `convergence` and `iterations`."""
        return endings_table(self.solutions, "start")

    def restart(self, k: int) -> "NnetFit":
        """Return the fit that start `k`, counted from 0, ended at."""
        count = len(self.solutions.value)
        if whole_number("k", k) >= count:
            raise PynnetError(f"There is no start {k}: they run from 0 to {count - 1}.")
        return replace(self, wts=self.solutions.wts[int(k)].copy(), winner=int(k))

    @cached_property
    def held_out(self) -> tuple[float, str] | None:
        """The cross-validated mean loss and its folds, if they are known or cheap to find."""
        if self.choice is not None:
            return self.choice.loss, self.choice.folds
        work = self.network.size, int(self.solutions.iterations.sum())
        return cheap_held_out(self, self.seed, *work) if self.recipe.limits.maxit else None

    def summary(self) -> Summary:
        """Describe the fit: R's summary, a key to the inputs, the fit's quality and the starts."""
        return Summary(nnet_text.summary_parts(self))

    def _parts(self) -> list[Part]:
        return [nnet_text.printed(self)]

    def hessian(self) -> pd.DataFrame:
        """Return the exact Hessian of the criterion over all weights, decay included."""
        labels = self.network.labels()
        return pd.DataFrame(self.exact_hessian, labels, labels, copy=True)

    @cached_property
    def exact_hessian(self) -> Floats:
        """`hessian` as an array."""
        loss = hessian(self.network, self.wts, self.data, self.sample.weights)
        return loss + np.diag(2 * self.decays)

    @cached_property
    def information(self) -> Floats:
        """The Gauss-Newton Hessian of the loss, without the penalty."""
        return hessian(self.network, self.wts, self.data, self.sample.weights, gauss_newton=True)

    @cached_property
    def edf(self) -> float:
        """The effective degrees of freedom; without decay, the rank of the Jacobian."""
        free = np.ix_(*[self.recipe.free(self.network)] * 2)
        return effective_df(self.information[free], self.prior[free])

    @cached_property
    def prior(self) -> Floats:
        """The penalty's part in covariances and degrees of freedom."""
        own = np.diag(2 * self.decays)
        if self.choice is None:
            return own
        return own + self.choice.bias_curvature(self.units)

    def vcov(self, groups: Any = None) -> pd.DataFrame:
        """Return the sandwich covariance of the weights, decay included.

        Single weights are poorly determined, so do not test them: use `term_tests` and `slopes`.

        Parameters
        ----------
        groups : str or array-like, optional
            Clusters, as a column of the data or a label per row. By default, the fit's own.

        Returns
        -------
        DataFrame
            Masked weights have zeros.

        Raises
        ------
        PynnetError
            If hidden units have no decay, or the fit is not at a minimum.
        """
        codes = self.sample.groups if groups is None else covariance.group_codes(self, groups)
        labels = self.network.labels()
        return pd.DataFrame(covariance.sandwich(self, codes), labels, labels)

    def wts_covariance(self) -> Floats:
        """Return `vcov`, raised wherever the model-based covariance is larger."""
        return covariance.cautious_sandwich(self)

    def rival_wts(self) -> Floats:
        """Return the ends of the starts that fit nearly as well."""
        return self._minima

    def lighter_wts(self) -> Floats:
        """Return the minima at a third of a chosen decay, which show what it has smoothed away."""
        return super().lighter_wts() if self.choice is None else self.lighter._minima

    @cached_property
    def lighter(self) -> "NnetFit":
        """The fit at a third of the decay."""
        network, free, weights = self.network, self.recipe.free(self.network), self.sample.weights
        recipe = replace(self.recipe, decay=self.decays / _LIGHTER)
        problem = make_problem(network, self.data, recipe.decay, free, recipe.limits, self.units)
        starts = shaken(np.tile(self.wts, (FOLDS, 1)), self.units, free, generator(self.seed))
        found = run_starts(problem, starts, weights, recipe.n_jobs)
        best = int(found.value.argmin())
        changes = {"wts": found.wts[best].copy(), "solutions": found, "winner": best}
        return replace(self, recipe=recipe, choice=None, **changes)

    @cached_property
    def _minima(self) -> Floats:
        return covariance.plausible_minima(self)

    def explored(self) -> "NnetFit":
        """Return this fit with the ends of further starts, if it had fewer than is usual."""
        recipe = self.settled.with_default_search()
        enough = self.recipe.method == recipe.method and len(self.solutions.value) >= RESTARTS
        if enough or self.choice or not self.network.hidden:
            return self
        more = replace(recipe, start=self.wts).fit(self.sample).solutions
        return replace(self, solutions=join([self.solutions, more]))

    @property
    def data(self) -> Data:
        """The fitted rows as the network sees them."""
        return training_data(self.network, self.sample, self.scaling)

    def refit(self, weights: Floats, seed: int) -> Solutions:
        """Search again under each row of case `weights`, from `wts` and its rivals by turns.

        Starting always from `wts` would hide that other data might favour another minimum.
        """
        turns = seed + np.arange(len(weights))
        starts = self._minima[turns // 2 % len(self._minima)]
        if not covariance.may_run_away(self):
            starts[turns % 2 == 0] = self.wts
        problem, free = self._refit_problem, self.recipe.free(self.network)
        found = minimise(problem, starts, weights)
        return solved_outputs(found, self.units, problem.data, weights, problem.options.decay, free)

    @cached_property
    def units(self) -> Preconditioner:
        """The natural size of each weight, on the fitted rows."""
        return Preconditioner.of(self.network, self.data, self.sample.weights)

    @cached_property
    def _refit_problem(self) -> Problem:
        network, recipe = self.network, self.recipe
        limits = replace(recipe.limits, maxit=_REFIT_ITERATIONS)
        return make_problem(
            network, self.data, self.decays, recipe.free(network), limits, self.units
        )
