"""The average of several networks: the model, and its fit."""

import textwrap
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self, override

import numpy as np
import pandas as pd

from pynnet.arguments import check_memory, flag, whole_number
from pynnet.arrays import Floats, Ints
from pynnet.data.sample import Sample
from pynnet.data.source import Source
from pynnet.data.targets import as_cases
from pynnet.display import LINE_WIDTH, Part, Summary, r_number
from pynnet.errors import PynnetError
from pynnet.inference.uncertainty import Bias
from pynnet.models.describe import held_out_text, outliers_text, quality_text, rows_text
from pynnet.models.fit import INTERNAL, Model, Refit
from pynnet.models.held_out import cheap_held_out
from pynnet.models.network_fit import NetworkFit, endings_table
from pynnet.models.nnet.diagnose import diagnose
from pynnet.models.nnet.fit import NnetFit, NnetModel
from pynnet.models.nnet.minimum import Minimum, decay_bias
from pynnet.models.nnet.search import choose, search
from pynnet.optimize.penalty import Penalty
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.search import Solutions, join
from pynnet.parallel import run
from pynnet.predictors.network import AveragePredictor, NetworkPredictor, training_data
from pynnet.predictors.scaling import standardized
from pynnet.rng import Position, RRandom, generator

_STREAM = 7
_PARALLEL_WORK = 50_000  # rows times weights times starts, to pay for threads


@dataclass(frozen=True, eq=False, kw_only=True)
class AvnnetModel(Model):
    """`avnnet`'s model: so many repeats of `member`."""

    function = "avnnet"
    member: NnetModel = field(default_factory=NnetModel, metadata=INTERNAL)
    repeats: int = 5
    bag: bool = False

    @property
    def reading(self) -> dict[str, bool]:
        """How `Source` reads the rows for this model."""
        return self.member.reading

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults."""
        return self.member.arguments | super().arguments

    def changed(self, **changes: Any) -> Self:
        """Return this model with other arguments."""
        own = {name: changes.pop(name) for name in ("repeats", "bag") if name in changes}
        return replace(self, member=self.member.changed(**changes), **own)

    @property
    def each(self) -> NnetModel:
        """The model of one network, which has one start unless it was given more."""
        return replace(self.member, restarts=1) if self.member.restarts is None else self.member

    def checked(self, sample: Sample) -> Self:
        """Refuse bad arguments, put the others in their usual form, and settle the seed."""
        repeats, bag = whole_number("repeats", self.repeats, 1), flag("bag", self.bag)
        member = self.each.checked(sample)
        if repeats > 1 and not bag and not (member.random_start and member.rang):
            same = "rang=0" if member.random_start else "Wts"
            raise PynnetError(
                f"With {same}, all {repeats} networks would be alike. Drop it, or bag."
            )
        size = member.network(sample).size
        check_memory(f"{repeats:,} networks", 2 * repeats * size, "Use fewer.")
        member = replace(member, restarts=self.member.restarts and member.restarts)
        return replace(self, member=member, repeats=repeats, bag=bag)

    def fit(self, sample: Sample) -> AvnnetFit:
        """Fit these rows, with no checks of the arguments and no warnings."""
        member, network = self.each, self.member.network(sample)
        scaling = member.scaling(sample, network)
        work = len(sample) * network.size * member.count_starts(network) * self.repeats
        n_jobs = 1 if member.n_jobs is None and work < _PARALLEL_WORK else member.n_jobs
        penalty = Penalty.given(0.0 if member.decay is None else member.decay, network)
        if member.chooses_decay:
            data = training_data(network, sample, scaling)
            preconditioner = Preconditioner.of(network, data, sample.weights)
            penalty = choose(member, sample, scaling, preconditioner)[0]
        settled = self.changed(decay=penalty.decays, family=network.family, standardize=False)
        shared = settled, standardized(sample, scaling)
        found = join(run(_fit_member, shared, range(self.repeats), n_jobs, "networks"))
        parts = {"network": network, "scaling": scaling, "wts": found.wts}
        predictor = AveragePredictor.of(sample, network.family, **parts)
        return AvnnetFit(
            predictor=predictor, recipe=self, training=sample, penalty=penalty, solutions=found
        )

    def run(self, sample: Sample, source: Source) -> AvnnetFit:
        """Check the arguments, fit, and warn of whatever needs a second look."""
        fit = replace(self.checked(sample).fit(sample), source=source)
        fit.recipe.each.move_stream(self.member.seed, fit.network, fit.recipe.repeats)
        diagnose(fit.minimum, "This is about one of the networks that are averaged. ")
        return fit

    def member_of(self, sample: Sample, k: int) -> tuple[NnetModel, Sample]:
        """Return network k's model, which takes the seed's next draws, and its weighted rows."""
        member, network = self.each, self.member.network(sample)
        seed, drawn = member.position
        drawn += k * member.count_starts(network) * network.size
        if self.bag:
            sample = as_cases(sample, network.family)
            counts = sample.cases.resample(generator(seed, _STREAM, drawn))
            sample = replace(sample, weights=sample.cases.resampled_weights(counts), weighted=True)
        return replace(member, seed=Position(seed, drawn), family=network.family), sample


def _fit_member(shared: tuple[AvnnetModel, Sample], k: int) -> Solutions:
    found = search(*shared[0].member_of(shared[1], k))
    return _one_of(found.solutions, found.winner)


def _one_of(found: Solutions, k: int) -> Solutions:
    return Solutions._make(values[[k]] for values in found)


def _refit_members(members: list[Minimum], own: Floats, weights: Floats, seed: int) -> Solutions:
    """Search again from each network's weights, under each row of case `weights`."""
    found = []
    for member in members:
        share = np.divide(member.fit.sample.weights, own, out=np.zeros_like(own), where=own > 0)
        found.append(member.refit(weights * share, seed))
    wts, value, status, steps = (np.stack(part, axis=1) for part in zip(*found, strict=True))
    return Solutions(wts, value.mean(axis=1), status.max(axis=1), steps.max(axis=1))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AvnnetFit(NetworkFit):
    """What `avnnet` returns. It has all that a `Fit` has; `wts` is networks by weights."""

    recipe: AvnnetModel
    penalty: Penalty
    solutions: Solutions

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "avnnet " + "-".join(map(str, self.n))

    @property
    def seed(self) -> int | RRandom:
        """The seed that repeats this fit."""
        return self.recipe.member.position.as_seed()

    @property
    def decay(self) -> float | Floats:
        """The weight decay as given or, if it was chosen, the decay for z-scores."""
        return self.penalty.decay

    @property
    def convergence(self) -> int:
        """0 if every network's search converged."""
        return int(self.solutions.convergence.max())

    @cached_property
    def members(self) -> tuple[NnetFit, ...]:
        """The networks, each as a fit. A bagged one has its resample as case weights."""
        return tuple(map(self._member, range(len(self.wts))))

    def _member(self, k: int) -> NnetFit:
        model, sample = self.recipe.member_of(self.sample, k)
        parts = {"network": self.network, "scaling": self.scaling, "wts": self.wts[k]}
        return NnetFit(
            predictor=NetworkPredictor.of(self.sample, self.family, **parts),
            recipe=model,
            training=sample,
            penalty=self.penalty,
            solutions=_one_of(self.solutions, k),
            winner=0,
        )

    @property
    def minimum(self) -> Minimum:
        """That of the network whose search ended worst."""
        return self.members[int(self.solutions.convergence.argmax())].minimum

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

    @override
    def as_selected(self) -> AvnnetModel:
        return replace(self.recipe, member=self.recipe.each.for_refit(self.network))

    @override
    def shrinkage(self) -> Bias:
        def lighter() -> Floats:
            return np.array([[member.minimum.lighter.fit.wts for member in self.members]])

        return decay_bias(self.penalty, self.network, lighter)

    @override
    def refitter(self, cases: Sample, rows: Ints) -> Refit:
        minima = [member.minimum for member in self.members]
        members = minima if self.recipe.bag else [minimum.on(cases) for minimum in minima]
        return partial(_refit_members, members, cases.weights)

    @override
    def as_nnet(self) -> tuple[NnetModel, Penalty | None]:
        return self.members[0].as_nnet()

    def summary(self) -> Summary:
        """Describe the average, each network's search, and the fit's quality."""
        lines, member = [rows_text(self.sample), quality_text(self)], self.recipe.each
        # Choosing the decay costs about two starts.
        starts = member.count_starts(self.network) * (3 if self.penalty.chosen else 1)
        iterations = starts * int(self.solutions.iterations.sum())
        if held_out := cheap_held_out(self, member.position.seed, self.network.size, iterations):
            lines.append(held_out_text(self, *held_out))
        lines += textwrap.wrap(self.penalty.describe(), LINE_WIDTH)
        lines += outliers_text(self.sample).splitlines()
        return Summary([*self._parts(), self.restarts, "\n".join([*lines, f"Seed {self.seed}"])])

    def _parts(self) -> list[Part]:
        shape, bagged = "-".join(map(str, self.n)), ("bagged " if self.recipe.bag else "")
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
