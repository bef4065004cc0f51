"""The search of a grid of sizes and decays, as a recipe that can be run again inside a fold."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.data.folds import Fold, Folds, make_folds, most_folds, split_counts
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.evaluate.cross_validate import lost_text
from pynnet.models.avnnet.fit import AvnnetModel
from pynnet.models.fit import Fit
from pynnet.models.held_out import tally_folds
from pynnet.models.nnet.fit import NnetModel
from pynnet.models.scaling import Scaling, standardized
from pynnet.models.scorer import Scorer, predictions
from pynnet.network.shape import Output
from pynnet.optimize.path import shaken, walk
from pynnet.optimize.restarts import Control
from pynnet.parallel import run
from pynnet.rng import generator

CRITERIA = ("aic", "bic")


class Found(NamedTuple):
    """A row for each cell, the position of the chosen one, and how they were scored."""

    table: pd.DataFrame
    chosen: int
    text: str


class FoldLabels(NamedTuple):
    """The folds that the user gave, with the rows that they belong to."""

    index: pd.Index
    codes: Ints

    def of(self, sample: Sample, rows: Ints) -> Ints:
        """Return the codes for `rows` of the tuned sample, or of a part of it."""
        if sample.index.equals(self.index):
            return self.codes[rows]
        first = ~self.index.duplicated()
        labels, codes = self.index[first], self.codes[first]
        if not np.array_equal(codes[labels.get_indexer(self.index)], self.codes):
            raise PynnetError(
                "Rows in different tuning folds share an index label, so those folds cannot be "
                "followed inside another. Tune on data.reset_index(drop=True)."
            )
        return codes[labels.get_indexer(sample.index)][rows]


@dataclass(frozen=True, eq=False)
class GridSearch:
    """The settled arguments of `tune`. Fitting it to any rows tunes on those rows."""

    cells: tuple[NnetModel, ...]  # as each would be fitted, if it won
    limits: Control  # of the searches in the folds
    restarts: int  # likewise
    average: int  # networks to average; 0 keeps the best start
    metric: str
    rule: str
    folds: int
    repeats: int
    labels: FoldLabels | None = None
    walks: bool = False  # in a fold, each decay starts from the fit at the next larger one

    @property
    def output(self) -> Output:
        """The kind of output, which every refit keeps."""
        return self.cells[0].output

    def for_refit(self) -> "GridSearch":
        """Return this recipe, which knows nothing of the data."""
        return self

    def fit(self, sample: Sample) -> Fit:
        """Tune on these rows, and fit the winner to them."""
        return self.winner(self.search(sample).chosen).fit(sample)

    def winner(self, chosen: int) -> "TunedNnet | TunedAvnnet":
        """Return a cell's recipe, which remembers that it was chosen by this search."""
        cell = self.cells[chosen]
        if self.average:
            return TunedAvnnet(cell, self.average, search=self)
        return TunedNnet(**{f.name: getattr(cell, f.name) for f in fields(cell)}, search=self)

    def candidate(self, cell: NnetModel) -> NnetModel | AvnnetModel:
        """Return what is fitted for a cell: a network, or an average of them."""
        return AvnnetModel(cell, self.average) if self.average else cell

    def search(self, sample: Sample) -> Found:
        """Score every cell, and choose one."""
        sizes, decays = [c.size for c in self.cells], [cast(float, c.decay) for c in self.cells]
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
        found = run(_criteria, (self, sample), self.cells, self.cells[0].n_jobs, "tuning")
        return dict(zip(("edf", *CRITERIA), np.transpose(found), strict=True)), "all rows"

    def _by_folds(self, sample: Sample) -> tuple[dict[str, Floats], str]:
        cases, rows = split_counts(sample, self.output)
        folds, n_jobs = self._folds(sample, cases, rows), self.cells[0].n_jobs
        # A task is one size in one fold, with its decays from the largest down.
        order = np.lexsort(np.transpose([(-cast(float, c.decay), c.size) for c in self.cells]))
        by_size = np.split(order, np.flatnonzero(np.diff([self.cells[k].size for k in order])) + 1)
        tasks = [(fold, cells) for fold in folds.each for cells in by_size]
        parts = run(_predict_cells, (self, cases), tasks, n_jobs, "tuning")
        starts, places = range(0, len(parts), len(by_size)), np.argsort(order)
        predicted = [np.concatenate(parts[k : k + len(by_size)])[places] for k in starts]
        scorer = Scorer.of(sample, self.output)
        tallies, lost = tally_folds(scorer, cases, folds, predicted)
        columns = dict(zip(scorer.names, scorer.scores(tallies.sum(axis=0)).T, strict=True))
        spread = scorer.deviations(tallies)[..., scorer.names.index(self.metric)]
        columns["se"] = spread.std(axis=0, ddof=1) / np.sqrt(folds.count)
        return columns, folds.text + lost_text(lost)

    def _folds(self, sample: Sample, cases: Sample, rows: Ints) -> Folds:
        """Follow the user's labels while two are left; a fold's rows may allow fewer folds."""
        seed = self.cells[0].seed
        if self.labels is not None and np.ptp(codes := self.labels.of(sample, rows)):
            return make_folds(cases, codes, seed)
        if most_folds(cases) < 2:
            raise PynnetError("A fold leaves one group to tune on, and tuning needs two or more.")
        return make_folds(cases, min(self.folds, most_folds(cases)), seed, self.repeats)


def _criteria(shared: tuple[GridSearch, Sample], cell: NnetModel) -> tuple[float, ...]:
    fit = shared[0].candidate(cell).fit(shared[1])
    return fit.edf, fit.aic, fit.bic


def _predict_cells(shared: tuple[GridSearch, Sample], task: tuple[Fold, Ints]) -> Floats:
    """Return cells by held-out rows by outputs, with one design and scaling for them all."""
    (search, sample), (fold, cells) = shared, task
    training, first = fold.training(sample), search.cells[0]
    held_out = sample.held_out(fold.rows, training.design)
    scaling = Scaling.learn(training, first.network(training)) if first.standardize else None
    quick: dict[str, Any] = {"limits": search.limits, "standardize": False}
    recipes = [
        replace(cell, restarts=min(cell.restarts, search.restarts), **quick)
        for cell in (search.cells[k] for k in cells)
    ]
    scaled = standardized(training, scaling)
    fits = (
        _walked(recipes, scaled)
        if search.walks
        else (search.candidate(r).fit(scaled) for r in recipes)
    )
    return np.stack([predictions(replace(fit, scaling=scaling), held_out) for fit in fits])


def _walked(recipes: list[NnetModel], sample: Sample) -> Iterator[Any]:
    """Fit the first recipe, and walk from there down the others' decays."""
    yield (fit := replace(recipes[0], restarts=1).fit(sample))
    size, random = fit.network.size, generator(fit.seed)
    free, decays = fit.recipe.free(fit.network), (np.full(size, r.decay) for r in recipes[1:])
    start = shaken(fit.wts[None], fit.units, free, random)
    weights, maxit = sample.weights[None], fit.recipe.limits.maxit
    for wts in walk(fit.data, fit.units, free, decays, start, weights, random, 1, maxit):
        yield replace(fit, wts=wts[0])


@dataclass(frozen=True, eq=False, kw_only=True)
class TunedNnet(NnetModel):
    """The winner's recipe. Its size and decay were learnt, so unlearning them tunes again."""

    search: GridSearch

    def for_refit(self) -> Any:
        """Return the search that chose this recipe."""
        return self.search


@dataclass(frozen=True, eq=False, kw_only=True)
class TunedAvnnet(AvnnetModel):
    """As `TunedNnet`, for an average."""

    search: GridSearch

    def for_refit(self) -> Any:
        """Return the search that chose this recipe."""
        return self.search
