"""The `tune` function, and its result."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import choice, number, whole_number
from pynnet.arrays import Ints, moments
from pynnet.data.choosing import family_reading
from pynnet.data.folds import Splits, make_folds
from pynnet.data.sample import Sample
from pynnet.data.source import Source
from pynnet.data.targets import is_binary, scorer_for, split_counts, start_for
from pynnet.display import Part, Result
from pynnet.errors import PynnetError
from pynnet.evaluate.grid_search import CRITERIA, TUNING_FOLDS, GridSearch
from pynnet.families.binomial import BINOMIAL, LOGISTIC_SQUARES
from pynnet.families.family import Family
from pynnet.families.scorer import LABELS
from pynnet.models.avnnet.api import split_arguments
from pynnet.models.code import call_code
from pynnet.models.fit import Fit
from pynnet.models.nnet.fit import NnetModel
from pynnet.plots.validation import draw_grid
from pynnet.rng import resolve_seed

SIZES, DECAYS = (1, 2, 3, 5, 8), (0.01, 0.1, 0.3, 1.0, 3.0)
_AVERAGE = 5


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Result):
    """What `tune` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each cell: `size`, `decay`, the cross-validated scores with the `se` of the
        metric (or `edf`, `aic` and `bic`), and whether it was `chosen`.
    best : NnetFit or AvnnetFit
        The winner, fitted to all rows. Cross-validating or comparing it repeats the tuning.
    size, decay
        The winner's.
    code : str
        The call that repeats the winner.
    seed : int
        Repeats the folds and the starts.
    """

    table: pd.DataFrame
    best: Fit
    size: int
    decay: float
    metric: str
    code: str
    seed: int
    heading: str

    def plot(self, ax: Any = None) -> Any:
        """Draw the metric against decay, with a line for each size, and return the Axes."""
        chosen = int(self.table["chosen"].argmax())
        return draw_grid(self.table, self.metric, _metric_text(self.metric), chosen, ax)

    def predict(self, newdata: Any = None, *arguments: Any, **options: Any) -> Any:
        """Predict as the winner, `best`, does."""
        return self.best.predict(newdata, *arguments, **options)

    def as_subject(self) -> tuple[Fit, None]:
        """Return the winner, for an analysis."""
        return self.best, None

    def _parts(self) -> list[Part]:
        grid = self.table.pivot(index="size", columns="decay", values=self.metric)
        text = f"Chosen: size={self.size}, decay={self.decay:g}."
        edges = {
            "largest size": len(grid) > 2 and self.size == grid.index[-1],
            "largest decay": grid.shape[1] > 2 and self.decay == grid.columns[-1],
            "smallest decay": grid.shape[1] > 2 and 0 < self.decay == grid.columns[0],
        }
        if any(edges.values()):
            text += f" That is the {' and the '.join(k for k in edges if edges[k])} tried."
        if self.metric not in CRITERIA:
            text += "\nThe winner's score flatters it; cross_validate() of this result is fair."
        return [self.heading, grid.rename(columns="{:g}".format), text, self.code]


def _metric_text(metric: str) -> str:
    return metric.upper() if metric in CRITERIA else f"cross-validated {LABELS[metric]}"


def tune(
    formula: Any = None,
    data: Any = None,
    size: Any = None,
    decay: Any = None,
    *,
    grid: Any = None,
    metric: str | None = None,
    rule: str = "best",
    folds: Any = 10,
    repeats: int = 1,
    average: bool | int = False,
    **arguments: Any,
) -> Tuning:
    """Choose a network's size and decay, and fit the winner.

    Parameters
    ----------
    formula, data
        As for `nnet`; or x and y.
    size, decay : number or sequence, optional
        Every pair is tried: by default sizes 1, 2, 3, 5 and 8 by decays 0.01, 0.1, 0.3, 1 and 3.
        Those decays are multiplied by the mean of sampling or precision weights and, for a
        logistic output, by the power of ten nearest the response's variance.
    grid : sequence of (size, decay), optional
        The pairs to try, in place of `size` and `decay`.
    metric : {"rmse", "mae", "log_loss", "deviance", "accuracy", "bic", "aic"}, optional
        By default, cross-validated RMSE, log loss or deviance. BIC and AIC need no folds.
    rule : {"best", "one_se"}
        The best cell; or, of those within one standard error of it, the smallest size with the
        largest decay.
    folds, repeats
        As for `cross_validate`. Every cell has the same folds and seed.
    average : bool or int
        Tune `avnnet`, with five networks or this many.
    **arguments
        `nnet`'s, except ``Wts``, ``mask``, ``Hess`` and ``trace``. ``standardize`` is on by
        default. In the folds, each size walks down the decays, as when `nnet` chooses one. Give
        ``restarts``, ``maxit`` or ``reltol`` to fit every cell afresh; the others are then 3, 300
        and 1e-6 in the folds, and `nnet`'s own for the winner.

    Returns
    -------
    Tuning

    Examples
    --------
    >>> import pynnet as pn
    >>> ozone = pn.datasets.load("ozone")
    >>> tuned = pn.tune("O3 ~ temp + ibh", ozone, size=[1, 3], decay=[0.1, 1], seed=1)
    >>> tuned.best.r_squared > 0.65
    True
    """
    for name in ("Wts", "mask"):
        if arguments.get(name) is not None:
            raise PynnetError(f"{name} belongs to one size of network, so it cannot be tuned.")
    source, x, y = split_arguments("tune", arguments)
    sample, source = source.read(formula, data, x, y, **family_reading(arguments.get("family")))
    seed = resolve_seed(arguments.get("seed"))
    network = NnetModel(standardize=True).changed(**arguments | {"seed": seed}).checked(sample)
    # Left to choose its decay, nnet fits zeros and ones by entropy.
    family = network.network(sample).family
    if decay is None and grid is None and family == BINOMIAL and is_binary(sample.y, family):
        network = replace(network, entropy=True)
    family = replace(network, decay=0.0).network(sample).family
    members = (_AVERAGE if average else 0) if isinstance(average, bool | np.bool_) else average
    scores = scorer_for(sample, family).names
    metric = scores[0] if metric is None else choice("metric", metric, scores + CRITERIA)
    if choice("rule", rule, ("best", "one_se")) == "one_se" and metric in CRITERIA:
        raise PynnetError(f'{metric.upper()} has no standard error. Use rule="best".')
    repeats = whole_number("repeats", repeats, 1)
    effort = any(arguments.get(name) is not None for name in ("maxit", "reltol", "restarts"))
    search = GridSearch(
        family=family,
        network=network,
        grid=_cells(size, decay, grid, _usual_decays(sample, family)),
        average=whole_number("average", members),
        metric=metric,
        rule=rule,
        folds=TUNING_FOLDS
        if metric in CRITERIA
        else _folds(folds, repeats, sample, source, family),
        repeats=repeats,
        walks=network.method != "r" and not (members or effort),
    )
    for k in range(len(search.grid)):
        search.candidate(k).checked(sample)
    return _finish(search, sample, source)


def _usual_decays(sample: Sample, family: Family) -> list[float]:
    """Scale the default decays along with the loss, where standardizing does not fix its size."""
    weights, unit = sample.weights, sample.cases.mean_weight
    if family.logarithmic:
        null = start_for(sample, family)
        unit *= 10 ** np.round(np.log10(2 * null.loss / null.reach[0] ** 2))
    elif family == LOGISTIC_SQUARES:
        unit *= 10.0 ** round(np.log10(np.mean(moments(sample.y.T, weights)[1] ** 2) + 1e-300))
    return [float(f"{decay * unit:.12g}") for decay in DECAYS]


def _cells(size: Any, decay: Any, grid: Any, usual: list[float]) -> tuple[tuple[int, float], ...]:
    if grid is None:
        given = (SIZES if size is None else size), (usual if decay is None else decay)
        grid = product(*(np.ravel(np.array(values, object)) for values in given))
    elif size is not None or decay is not None:
        raise PynnetError("Give either grid, or size and decay, not both.")
    elif isinstance(grid, pd.DataFrame) and {"size", "decay"} <= set(grid):
        grid = zip(grid["size"], grid["decay"], strict=True)
    pairs = np.array(list(grid) if np.iterable(grid) else grid, object)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise PynnetError("The grid must hold one or more (size, decay) pairs, as in [(2, 0.1)].")
    checked = dict.fromkeys((whole_number("size", s), number("decay", d)) for s, d in pairs)
    return tuple(checked)


def _folds(
    folds: Any, repeats: int, sample: Sample, source: Source, family: Family
) -> int | Ints | Splits:
    """Return a number of folds, a code for each row of the data, or a splitter's splits."""
    plan, (cases, rows) = source.folds(folds, sample, ...), split_counts(sample, family)
    # Dealing them once refuses folds that the rows cannot fill.
    make_folds(cases, plan[rows] if isinstance(plan, np.ndarray) else plan, 0, repeats)
    if not isinstance(plan, np.ndarray):
        return plan
    codes = np.zeros(sample.n_source, np.int64)
    codes[sample.rows] = plan
    return codes


def _finish(search: GridSearch, sample: Sample, source: Source) -> Tuning:
    found = search.search(sample)
    winner = replace(search, family=None).candidate(found.chosen)
    size, decay = search.grid[found.chosen]
    rule = "; the simplest within one standard error wins" if search.rule == "one_se" else ""
    best = replace(winner.run(sample, source), selection=search)
    return Tuning(
        table=found.table.assign(chosen=found.table.index == found.chosen),
        best=best,
        size=size,
        decay=decay,
        metric=search.metric,
        code=call_code(best),
        seed=search.network.position.seed,
        heading=f"Tuning by {_metric_text(search.metric)} on {found.text}{rule}",
    )
