"""The `tune` function, and its result."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, cast

import numpy as np
import pandas as pd

from pynnet.arguments import choice, number, whole_number
from pynnet.data.folds import make_folds, read_folds, split_counts
from pynnet.data.sample import Sample
from pynnet.display import Part, Printable
from pynnet.errors import PynnetError
from pynnet.evaluate.grid_search import CRITERIA, FoldLabels, GridSearch
from pynnet.models.avnnet.api import avnnet, avnnet_recipe, read_nnet_call
from pynnet.models.call import Call
from pynnet.models.fit import Fit
from pynnet.models.nnet.api import nnet, nnet_recipe
from pynnet.models.nnet.diagnose import diagnose
from pynnet.models.nnet.fit import NnetFit
from pynnet.models.outputs import is_binary
from pynnet.models.scorer import LABELS, Scorer
from pynnet.network.shape import Output
from pynnet.optimize.preconditioner import moments
from pynnet.plots.validation import draw_grid
from pynnet.rng import resolve_seed

SIZES, DECAYS = (1, 2, 3, 5, 8), (0.01, 0.1, 0.3, 1.0, 3.0)
# Ranking cells needs less effort than the winner, but a looser reltol stops on plateaus.
_QUICK_LIMITS, _QUICK_RESTARTS = {"maxit": 300, "reltol": 1e-6}, 3
_AVERAGE = 5


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Printable):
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
    metric : {"rmse", "mae", "log_loss", "accuracy", "bic", "aic"}, optional
        By default, cross-validated RMSE or log loss. BIC and AIC need no folds.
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
    sample, call = read_nnet_call(tune, formula, data, arguments)
    seed = resolve_seed(call.options.get("seed"))
    options = {"standardize": True} | call.options | {"seed": seed}
    if decay is None and grid is None and _has_classes(sample, options):
        options["entropy"] = True
    members = (_AVERAGE if average else 0) if isinstance(average, bool | np.bool_) else average
    members = whole_number("average", members)
    cells = tuple(
        avnnet_recipe(sample, members, False, **options, **cell).member
        if members
        else nnet_recipe(sample, **options, **cell)
        for cell in _cells(size, decay, grid, _usual_decays(sample, options))
    )
    scores = Scorer.of(sample, cells[0].output).names
    metric = scores[0] if metric is None else choice("metric", metric, scores + CRITERIA)
    if choice("rule", rule, ("best", "one_se")) == "one_se" and metric in CRITERIA:
        raise PynnetError(f'{metric.upper()} has no standard error. Use rule="best".')
    quick = {} if cells[0].method == "r" else _QUICK_LIMITS
    limits: dict[str, Any] = {k: v for k, v in quick.items() if options.get(k) is None}
    search = GridSearch(
        cells=cells,
        limits=replace(cells[0].limits, **limits),
        restarts=cells[0].restarts if options.get("restarts") else _QUICK_RESTARTS,
        average=members,
        metric=metric,
        rule=rule,
        folds=10,
        repeats=whole_number("repeats", repeats, 1),
        walks=limits == _QUICK_LIMITS and not members and not options.get("restarts"),
    )
    return _finish(_with_folds(search, folds, sample, call), sample, replace(call, options=options))


def _has_classes(sample: Sample, options: dict[str, Any]) -> bool:
    """Tell whether `nnet`, left to choose its decay, would fit zeros and ones by entropy."""
    return is_binary(sample, output := nnet_recipe(sample, **options).output) and (
        output == Output.ENTROPY
    )


def _usual_decays(sample: Sample, options: dict[str, Any]) -> list[float]:
    """Scale the default decays along with the loss, where standardizing does not fix its size."""
    weights, unit = sample.weights, sample.cases.unit
    if nnet_recipe(sample, **options, size=1).output == Output.LOGISTIC:
        unit *= 10 ** np.round(np.log10(np.mean(moments(sample.y.T, weights)[1] ** 2) + 1e-300))
    return [float(f"{decay * unit:.12g}") for decay in DECAYS]


def _cells(size: Any, decay: Any, grid: Any, usual: list[float]) -> list[dict[str, Any]]:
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
    return [{"size": s, "decay": d} for s, d in checked]


def _with_folds(search: GridSearch, folds: Any, sample: Sample, call: Call) -> GridSearch:
    if search.metric in CRITERIA:
        return search
    plan, (cases, rows) = read_folds(folds, sample, call, ...), split_counts(sample, search.output)
    # Dealing them once refuses folds that the rows cannot fill.
    make_folds(cases, plan if isinstance(plan, int) else plan[rows], 0, search.repeats)
    if isinstance(plan, int):
        return replace(search, folds=plan)
    return replace(search, labels=FoldLabels(sample.index, plan))


def _finish(search: GridSearch, sample: Sample, call: Call) -> Tuning:
    found = search.search(sample)
    cell, fit = search.cells[found.chosen], search.winner(found.chosen).fit(sample)
    options = {"size": cell.size, "decay": cell.decay} | call.options
    options |= {"repeats": search.average} if search.average else {}
    call = replace(call, function=avnnet if search.average else nnet, options=options)
    diagnose(fit if isinstance(fit, NnetFit) else fit.members[0])
    rule = "; the simplest within one standard error wins" if search.rule == "one_se" else ""
    return Tuning(
        table=found.table.assign(chosen=found.table.index == found.chosen),
        best=replace(fit, call=call),
        size=cell.size,
        decay=cast(float, cell.decay),
        metric=search.metric,
        code=_code(call, sample),
        seed=cell.seed,
        heading=f"Tuning by {_metric_text(search.metric)} on {found.text}{rule}",
    )


def _code(call: Call, sample: Sample) -> str:
    """Write the call out; an argument that is an array stands as its own name."""
    formula, defaults = sample.design.formula, nnet.__kwdefaults__ or {}
    rows = call.rows or {"weights": sample.weights if sample.weighted else None}
    parts = ["x", "y"] if formula is None else [repr(formula), "data"]
    for name, value in (call.options | rows).items():
        value = value.item() if isinstance(value, np.generic) else value
        literal = value is None or isinstance(value, str | int | float)
        if not literal or value != defaults.get(name):
            parts.append(f"{name}={value!r}" if literal else f"{name}={name}")
    if not call.rows and sample.weighted:
        parts.append(f"weights_type={sample.weights_type!r}")
    return f"{call.function.__name__}({', '.join(parts)})"
