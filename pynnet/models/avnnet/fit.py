"""The average of several networks: the recipe that fits it, and the fit."""

import textwrap
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.display import LINE_WIDTH, Part, Summary, r_number
from pynnet.models.baselines.fit import to_link
from pynnet.models.describe import choice_text, held_out_text, quality_text, rows_text
from pynnet.models.held_out import cheap_held_out
from pynnet.models.network_fit import NetworkFit, endings_table
from pynnet.models.nnet.fit import NnetFit, NnetModel
from pynnet.models.nnet.penalty import Choice
from pynnet.models.scaling import Scaling, standardized
from pynnet.network.shape import Output
from pynnet.optimize.search import Solutions, join
from pynnet.parallel import run
from pynnet.rng import generator

_STREAM = 7
_PARALLEL_WORK = 50_000  # rows times weights times starts, to pay for threads


@dataclass(frozen=True, eq=False)
class AvnnetModel:
    """The settled arguments of `avnnet`."""

    member: NnetModel
    repeats: int
    bag: bool = False

    @property
    def output(self) -> Output:
        """The kind of output, which every refit keeps."""
        return self.member.output

    def for_refit(self) -> "AvnnetModel":
        """Return this recipe with random starts."""
        return replace(self, member=self.member.for_refit())

    def fit(self, sample: Sample) -> "AvnnetFit":
        """Fit a sample, with no checks of the arguments and no warnings."""
        member, network = self.member, self.member.network(sample)
        scaling = Scaling.learn(sample, network) if member.standardize else None
        work = len(sample) * network.size * member.restarts * self.repeats
        n_jobs = 1 if member.n_jobs is None and work < _PARALLEL_WORK else member.n_jobs
        choice = member.choose(sample, scaling)[0] if member.decay is None else None
        settled = replace(self, member=replace(member, decay=choice.decays)) if choice else self
        shared = settled, standardized(sample, scaling)
        found = join(run(_fit_member, shared, range(self.repeats), n_jobs, "networks"))
        return AvnnetFit(
            sample=sample,
            recipe=self,
            network=network,
            scaling=scaling,
            wts=found.wts,
            solutions=found,
            choice=choice,
        )

    def member_of(self, sample: Sample, k: int) -> tuple[NnetModel, Sample]:
        """Return network k's recipe, which takes the seed's next draws, and its weighted rows."""
        member = self.member
        drawn = member.drawn + k * member.restarts * member.network(sample).size
        if self.bag:
            weights = _resampled(sample, generator(member.seed, _STREAM, drawn))
            sample = replace(sample, weights=weights, weighted=True)
        return replace(member, drawn=drawn), sample


def _fit_member(shared: tuple[AvnnetModel, Sample], k: int) -> Solutions:
    recipe, sample = shared[0].member_of(shared[1], k)
    fit = replace(recipe, standardize=False).fit(sample)
    return _one_of(fit.solutions, fit.winner)


def _one_of(found: Solutions, k: int) -> Solutions:
    return Solutions._make(values[[k]] for values in found)


def _resampled(sample: Sample, rng: np.random.Generator) -> Floats:
    """Return the case weights of a bootstrap sample of groups, or else of cases."""
    weights, groups = sample.weights, sample.groups
    if groups is None and sample.cases.repeats_rows:
        total = weights.sum()
        cases = max(round(total), 1)
        return rng.multinomial(cases, weights / total) * (total / cases)
    units = np.arange(len(sample)) if groups is None else groups
    live = np.bincount(units, weights) > 0
    return weights * rng.multinomial(live.sum(), live / live.sum())[units]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AvnnetFit(NetworkFit):
    """What `avnnet` returns. It has all that a `Fit` has; `wts` is networks by weights."""

    recipe: AvnnetModel
    solutions: Solutions
    choice: Choice | None = None

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "avnnet " + "-".join(map(str, self.n))

    @property
    def seed(self) -> int:
        """The seed that repeats this fit."""
        return self.recipe.member.seed

    @property
    def decay(self) -> float | Floats:
        """The weight decay as given or, if it was chosen, the decay for z-scores."""
        return self.members[0].decay

    @property
    def convergence(self) -> int:
        """0 if every network's search converged."""
        return int(self.solutions.convergence.max())

    @cached_property
    def members(self) -> tuple[NnetFit, ...]:
        """The networks, each as a fit. A bagged one has its resample as case weights."""
        return tuple(map(self._member, range(len(self.wts))))

    def _member(self, k: int) -> NnetFit:
        recipe, sample = self.recipe.member_of(self.sample, k)
        return NnetFit(
            sample=sample,
            recipe=recipe,
            network=self.network,
            scaling=self.scaling,
            wts=self.wts[k],
            solutions=_one_of(self.solutions, k),
            winner=0,
            choice=self.choice,
        )

    @property
    def restarts(self) -> pd.DataFrame:
        """A row for each network: its `value`, `convergence` and `iterations`."""
        return endings_table(self.solutions, "network")

    def coef(self) -> pd.DataFrame:
        """Return the weights, with a row for each network."""
        table = pd.DataFrame(self.wts, columns=self.network.labels(), copy=True)
        return table.rename_axis("network")

    @cached_property
    def edf(self) -> float:
        """The mean of the networks' effective degrees of freedom, as for averaged smoothers."""
        return float(np.mean([member.edf for member in self.members]))

    def _outputs(self, raw_wts: Floats, inputs: Inputs, link: bool) -> Floats:
        """Average on the response's scale. The link is that of the average."""
        outputs, count = super()._outputs, raw_wts.shape[-2]
        total = np.zeros((*raw_wts.shape[:-2], len(inputs), self.network.outputs))
        for k in range(count):
            total += outputs(raw_wts[..., k, :], inputs, False)
        return to_link(self.output, total / count) if link else total / count

    def lighter_wts(self) -> Floats:
        """Return the average at a third of a chosen decay."""
        if self.choice is None:
            return super().lighter_wts()
        return np.array([[member.lighter.wts for member in self.members]])

    def refit(self, weights: Floats, seed: int) -> Solutions:
        """Search again from each network's `wts` under each row of case `weights`."""
        own, found = self.sample.weights, []
        for member in self.members:
            share = np.divide(member.sample.weights, own, out=np.zeros_like(own), where=own > 0)
            found.append(member.refit(weights * share, seed))
        wts, value, ending, steps = (np.stack(part, axis=1) for part in zip(*found, strict=True))
        return Solutions(wts, value.mean(axis=1), ending.max(axis=1), steps.max(axis=1))

    def summary(self) -> Summary:
        """Describe the average, each network's search, and the fit's quality."""
        lines = [rows_text(self.sample), quality_text(self)]
        starts = self.recipe.member.restarts * (3 if self.choice else 1)  # the path is about two
        iterations = starts * int(self.solutions.iterations.sum())
        if held_out := cheap_held_out(self, self.seed, self.network.size, iterations):
            lines.append(held_out_text(self, *held_out))
        if self.choice:
            lines.append(textwrap.fill(choice_text(self.choice), LINE_WIDTH))
        return Summary([*self._parts(), self.restarts, "\n".join([*lines, f"Seed {self.seed}"])])

    def _parts(self) -> list[Part]:
        shape, bagged = "-".join(map(str, self.n)), "bagged " * self.recipe.bag
        decays = np.unique([np.min(self.decay), np.max(self.decay)])
        lines = [
            f"the average of {len(self.wts)} {bagged}{shape} networks, "
            f"each with {self.network.size} weights",
            " ".join(["inputs:", *self.coefnames]),
            f"output(s): {self.design.response.name}",
            f"decay={' to '.join(map(r_number, decays))}"
            + (", on standardized data" if self.scaling else ""),
        ]
        return ["\n".join(lines)]
