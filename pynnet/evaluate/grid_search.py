"""The search of a grid of sizes and decays, as a model that can be run again inside a fold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.data.folds import Fold, Folds, Splits, given_folds, make_folds, most_folds
from pynnet.data.sample import Sample
from pynnet.data.targets import as_cases, scorer_for
from pynnet.errors import PynnetError
from pynnet.evaluate.cross_validate import lost_text
from pynnet.models.avnnet.fit import AvnnetModel
from pynnet.models.fit import Fit, Model
from pynnet.models.held_out import tally_folds
from pynnet.models.nnet.fit import NnetFit, NnetModel
from pynnet.optimize.path import perturbed, walk
from pynnet.optimize.penalty import Penalty
from pynnet.parallel import run
from pynnet.predictors.network import NetworkPredictor
from pynnet.predictors.scaling import standardized
from pynnet.rng import generator

CRITERIA, TUNING_FOLDS = ("aic", "bic"), 10
_QUICK_MAXIT, _QUICK_RELTOL, _QUICK_RESTARTS = 300, 1e-6, 3


class Found(NamedTuple):
    """A row for each cell, the position of the chosen one, and how they were scored."""

    table: pd.DataFrame
    chosen: int
    text: str


@dataclass(frozen=True, eq=False, kw_only=True)
class GridSearch(Model):
    """The arguments of `tune`. Fitting it to any rows tunes on those rows."""

    function = "tune"
    prefix: ClassVar[str] = "tuned "
    network: NnetModel  # as the winner is fitted, but for its size and decay
    grid: tuple[tuple[int, float], ...]
    average: int  # networks to average; 0 keeps the best start
    metric: str
    rule: str
    folds: int | Ints | Splits  # how many, a code for each row of the data, or splits
    repeats: int
    walks: bool  # in a fold, each decay starts from the fit at the next larger one

    def for_refit(self) -> Self:
        """Return this, since the winner's size and decay were learnt."""
        return self

    def fit(self, sample: Sample) -> Fit:
        """Tune on these rows, and fit the winner to them."""
        return replace(self.candidate(self.search(sample).chosen).fit(sample), selection=self)

    def candidate(self, k: int, **changes: Any) -> NnetModel | AvnnetModel:
        """Return what is fitted for a cell: a network, or an average of them."""
        size, decay = self.grid[k]
        cell = replace(self.network, size=size, decay=decay, **changes)
        if self.family is not None:
            cell = replace(cell, family=self.family)
        return AvnnetModel(member=cell, repeats=self.average) if self.average else cell

    def quick(self, k: int, sample: Sample) -> NnetModel | AvnnetModel:
        """Return a cell's model for the folds, whose rows are already standardized.

        Ranking needs less effort than the winner, but a looser reltol stops on plateaus.
        """
        own, changes = self.network, dict[str, Any](standardize=False)
        if own.method != "r":
            changes["maxit"] = _QUICK_MAXIT if own.maxit is None else own.maxit
            changes["reltol"] = _QUICK_RELTOL if own.reltol == NnetModel.reltol else own.reltol
        if own.restarts is None and not self.average:
            cell = cast(NnetModel, self.candidate(k))
            most = 1 if self.walks else _QUICK_RESTARTS
            changes["restarts"] = min(cell.count_starts(cell.network(sample)), most)
        return self.candidate(k, **changes)

    def search(self, sample: Sample) -> Found:
        """Score every cell, and choose one."""
        sizes, decays = map(list, zip(*self.grid, strict=True))
        scored = self._by_criterion if self.metric in CRITERIA else self._by_folds
        columns, text = scored(sample)
        loss = -columns[self.metric] if self.metric == "accuracy" else columns[self.metric]
        tie_break = columns.get("log_loss", loss)
        chosen = int(np.lexsort((tie_break, loss))[0])
        if self.rule == "one_se":
            near = np.flatnonzero(loss <= loss[chosen] + columns["se"][chosen]).tolist()
            chosen = min(near, key=lambda k: (sizes[k], -decays[k]), default=chosen)
        return Found(pd.DataFrame({"size": sizes, "decay": decays} | columns), chosen, text)

    def _by_criterion(self, sample: Sample) -> tuple[dict[str, Floats], str]:
        found = run(_criteria, (self, sample), range(len(self.grid)), self.network.n_jobs, "tuning")
        return dict(zip(("edf", *CRITERIA), np.transpose(found), strict=True)), "all rows"

    def _by_folds(self, sample: Sample) -> tuple[dict[str, Floats], str]:
        cases = as_cases(sample, self.family)
        folds, n_jobs = self._folds(cases), self.network.n_jobs
        # A task is one size in one fold, with its decays from the largest down.
        order = np.lexsort(np.transpose([(-decay, size) for size, decay in self.grid]))
        by_size = np.split(order, np.flatnonzero(np.diff([self.grid[k][0] for k in order])) + 1)
        tasks = [(fold, cells) for fold in folds.each for cells in by_size]
        parts = run(_predict_cells, (self, cases), tasks, n_jobs, "tuning")
        starts, places = range(0, len(parts), len(by_size)), np.argsort(order)
        predicted = [np.concatenate(parts[k : k + len(by_size)])[places] for k in starts]
        scorer = scorer_for(sample, self.family)
        tallies, lost = tally_folds(scorer, cases, folds, predicted)
        columns = dict(zip(scorer.names, scorer.scores(tallies.sum(axis=0)).T, strict=True))
        spread = scorer.deviations(tallies)[..., scorer.names.index(self.metric)]
        columns["se"] = spread.std(axis=0, ddof=1) / np.sqrt(folds.count)
        return columns, folds.text + lost_text(lost)

    def _folds(self, cases: Sample) -> Folds:
        """Follow the user's labels while two are left; a fold's rows may allow fewer folds."""
        seed, count = self.network.position.seed, self.folds
        if not isinstance(count, int):
            given = count if isinstance(count, tuple) else count[cases.rows]
            if len(given_folds(given, cases)) > 1:
                return make_folds(cases, given, seed)
            count = TUNING_FOLDS
        if most_folds(cases) < 2:
            raise PynnetError("A fold leaves one group to tune on, and tuning needs two or more.")
        return make_folds(cases, min(count, most_folds(cases)), seed, self.repeats)


def _criteria(shared: tuple[GridSearch, Sample], k: int) -> tuple[float, ...]:
    fit = shared[0].candidate(k).fit(shared[1])
    return fit.edf, fit.aic, fit.bic


def _predict_cells(shared: tuple[GridSearch, Sample], task: tuple[Fold, Ints]) -> Floats:
    """Return cells by held-out rows by outputs, with one design and scaling for them all."""
    (search, sample), (fold, cells) = shared, task
    training, own = fold.training(sample), replace(search.network, family=search.family)
    held_out = sample.held_out(fold.rows, training.design)
    scaling = own.scaling(training, own.network(training))
    scaled = standardized(training, scaling)
    if search.walks:
        first = cast(NnetFit, search.quick(cells[0], scaled).fit(scaled))
        predictors = _walked(first, [search.grid[k][1] for k in cells[1:]])
    else:
        predictors = (search.quick(k, scaled).fit(scaled).predictor for k in cells)
    return np.stack([replace(each, scaling=scaling).scored(held_out) for each in predictors])


def _walked(fit: NnetFit, decays: list[float]) -> Iterator[NetworkPredictor]:
    """Yield a fit's predictor, and walk from there down these decays."""
    yield fit.predictor
    own, random = fit.minimum, generator(fit.recipe.position.seed)
    path = (Penalty.given(decay, fit.network).decays for decay in decays)
    start = perturbed(fit.wts[None], own.preconditioner, own.free, random)
    weights, maxit = fit.sample.weights[None], fit.recipe.control.maxit
    for wts in walk(own.data, own.preconditioner, own.free, path, start, weights, random, 1, maxit):
        yield replace(fit.predictor, wts=wts[0])
