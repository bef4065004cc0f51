"""How predictions change along each variable."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import check_memory, choice, flag, is_several, share, whole_number
from pynnet.arrays import Floats
from pynnet.data.targets import as_cases
from pynnet.display import LINE_WIDTH, Part, Result
from pynnet.errors import PynnetError
from pynnet.inference.uncertainty import Uncertainty
from pynnet.interpret import curves
from pynnet.interpret.variables import Rows, output_label, shown, shown_outputs, weighted_quantiles
from pynnet.models.fit import subject_of
from pynnet.plots.effects import Axis, Panel, draw_by, draw_effects
from pynnet.rng import generator
from pynnet.tables.values import Value, as_factor, level_text

_TITLES = {
    "at_means": "Effects on {}",
    "partial": "Partial dependence of {}",
    "ale": "Accumulated local effects on {}, about the mean prediction",
}
# Points along a variable, in a curve and in a surface.
_POINTS = {"at_means": (50, 60), "partial": (30, 20), "ale": (21, 0)}
_RUG, _PRINTED, _ENOUGH_TO_TRIM = 1000, 5, 20


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Result):
    """What `effects` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        ``variable``, ``value`` and ``fit``; ``lower`` and ``upper`` with intervals; ``output``
        where there are several; ``variable2`` and ``value2`` for a surface; and a column for `by`.
        Where numbers and factors are mixed, the factors' values are in ``level``.
    kind : str
    at : dict
        The values at which variables were held.
    """

    table: pd.DataFrame
    kind: str
    at: dict[str, Any]
    panels: tuple[Panel, ...]
    label: str
    outputs: tuple[Any, ...]
    classes: tuple[Any, ...] | None
    notes: tuple[str, ...]
    by: str | None = None

    def plot(self, ax: Any = None) -> Any:
        """Draw a panel for each variable, with a rug, or the surface.

        Parameters
        ----------
        ax : Axes or array of Axes, optional
            One for each panel. Left out, a new figure is made.

        Returns
        -------
        Axes, or an array of them
        """
        if self.by is not None:
            return draw_by(self.panels, self.label, self.outputs, self.classes, ax)
        return draw_effects(self.panels, self.label, self.outputs, self.classes, ax)

    def _parts(self) -> list[Part]:
        kept = np.concatenate([_some_points(panel) for panel in self.panels])
        some = self.table[np.repeat(kept, len(self.outputs))].reset_index(drop=True)
        more = [] if kept.all() else [f"{len(some)} of the {len(self.table):,} rows of .table"]
        return ["\n".join([_TITLES[self.kind].format(self.label), *self.notes]), some, *more]


def effects(
    fit: Any,
    variables: Any = None,
    kind: str = "at_means",
    at: Mapping[str, Any] | None = None,
    grid: Mapping[str, Any] | int | None = None,
    *,
    by: str | None = None,
    interval: bool = False,
    level: float = 0.95,
    max_rows: int = 2000,
) -> Effects:
    """Trace the prediction along each variable, in the data's own units.

    Parameters
    ----------
    fit : Fit or Bootstrap
        A bootstrap adds pointwise bands.
    variables : str, list or tuple, optional
        The data's variables: ``"x"``, not ``"log(x)"``. A list gives a panel for each, and a
        tuple of two gives a surface. By default, all of them.
    kind : {"at_means", "partial", "ale"}
        Hold the other variables at their means and most common levels; average over the rows
        (partial dependence); or accumulate local effects, which stay close to the data when
        variables are correlated.
    at : dict, optional
        A value at which to hold a variable.
    grid : dict or int, optional
        For a variable, its values or their number; or one number for all.
    by : str, optional
        A variable of the fit. Each panel gets a curve for each of its levels, or for its quartiles
        or the values in `grid`.
    interval : bool
        Give a plain fit delta-method bands.
    level : float
        The bands' coverage.
    max_rows : int
        Partial dependence averages over a fixed random sample of at most so many rows.

    Returns
    -------
    Effects

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.nnet("O3 ~ temp + log(ibh)", pn.datasets.load("ozone"), 2, decay=0.01, seed=1)
    >>> pn.effects(fit, "ibh", grid={"ibh": [500, 5000]}).table.columns.tolist()
    ['variable', 'value', 'fit']
    """
    (fit, known), level, kind = (
        subject_of(fit),
        share("level", level),
        choice("kind", kind, _TITLES),
    )
    known = fit.uncertainty() if flag("interval", interval) and not known else known
    uncertainty = known or Uncertainty(fit.predictor)
    rows = Rows.of(as_cases(fit.sample, fit.family))
    names = rows.choose(variables)
    surface = isinstance(variables, tuple) and len(names) == 2
    within = [] if by is None else rows.choose([by])
    names = [name for name in names if name != by] or names
    if within and (surface or by in names):
        raise PynnetError(f"by={by!r} needs one or more other variables to vary, given as a list.")
    if (surface or within) and kind == "ale":
        raise PynnetError('kind="ale" takes one variable at a time. Use "partial" for a surface.')
    grids = _grids(rows, names, grid, kind, _POINTS[kind][surface])
    grids |= {name: _groups(rows, name, grid) for name in within}
    held = _held(rows, at)
    if kind == "at_means":
        held = {name: rows.typical(name) for name in rows.values if not rows.is_text(name)} | held
    # No text is typical, so predictions are averaged over the rows' texts.
    averaging = kind == "partial" or (kind == "at_means" and len(held) < len(rows.values))
    notes, base = [], rows.changed(held) if averaging or kind == "ale" else rows
    if averaging and len(rows) > whole_number("max_rows", max_rows, 1):
        base = base.take(generator(0).choice(len(rows), int(max_rows), replace=False))
        notes.append(f"Averaged over {len(base):,} of the {len(rows):,} rows.")

    panels = []
    for varied in [names] if surface else [[name, *within] for name in names]:
        shape = [len(grids[name]) for name in varied]
        check_memory("This grid", np.prod(shape, dtype=float) * 20, "Use fewer points.")
        places = np.indices(shape).reshape(len(shape), -1)
        points = {name: grids[name][k] for name, k in zip(varied, places, strict=True)}
        if averaging:
            limits = curves.partial(uncertainty, base, points, level)
        elif kind == "at_means":
            limits = curves.at_points(uncertainty, base, {**held, **points}, level)
        else:
            along = base.changed({varied[0]: rows.values[varied[0]]})
            limits = curves.accumulated(uncertainty, along, varied[0], grids[varied[0]], level)
        limits = limits if kind == "ale" else fit.family.clip(limits)
        limits = limits[: 3 if known else 1, :, shown_outputs(fit)]
        axes = tuple(_axis(rows, name, grids[name]) for name in varied)
        panels.append(Panel(axes, limits.reshape(len(limits), *shape, -1), _classes(fit)))

    fixed = {k: np.asarray(shown(v)).tolist()[0] for k, v in held.items() if rows.can_vary(k)}
    varied = names * (len(panels) == 1) + within
    fixed = {name: value for name, value in fixed.items() if name not in varied}
    notes += [_held_text(fixed), uncertainty.describe(level)]
    outputs = tuple(fit.output_names[shown_outputs(fit)])
    return Effects(
        _table(panels, outputs, by),
        kind,
        fixed,
        tuple(panels),
        output_label(fit),
        outputs,
        tuple(fit.lev) if fit.lev else None,
        tuple(filter(None, notes)),
        by,
    )


def _held(rows: Rows, at: Any) -> dict[str, Value]:
    if at is None:
        return {}
    if not isinstance(at, Mapping):
        raise PynnetError(f'at must be a dict, as in at={{"temp": 70}}, not {at!r}.')
    held = {name: rows.value_of(name, at[name]) for name in at and rows.choose(at, varying=False)}
    for name, value in held.items():
        if len(value) > 1:
            raise PynnetError(
                f"at holds {name} at one value. For a curve at each of several, ask for a surface: "
                f'effects(fit, ("x", "{name}"), grid={{"{name}": [...]}}).'
            )
    return held


def _grids(rows: Rows, names: list[str], grid: Any, kind: str, usual: int) -> dict[str, Value]:
    if grid is None or isinstance(grid, Mapping):
        given = {name: grid[name] for name in rows.choose(grid)} if grid else {}
    elif not is_several(grid) or len(names) == 1:
        given = dict.fromkeys(names, grid)
    else:
        raise PynnetError(f'Say which variable the grid is for: grid={{"{names[0]}": [...]}}.')
    return {name: _grid(rows, name, given.get(name, usual), kind) for name in names}


def _grid(rows: Rows, name: str, given: Any, kind: str) -> Value:
    if is_several(given) or (isinstance(given, str) and rows.is_discrete(name)):
        values = rows.value_of(name, given)
        if rows.is_discrete(name):
            return values[np.sort(np.unique(as_factor(values).codes, return_index=True)[1])]
        return np.unique(np.asarray(values)) if kind == "ale" else values
    count = whole_number(f"The number of grid points for {name}", given, 2)
    check_memory("This grid", 20 * count, "Use fewer points.")
    if rows.is_discrete(name):
        codes, first = np.unique(rows.factor(name).codes, return_index=True)
        return rows.values[name][first[codes >= 0]]
    numbers = rows.numbers(name)
    if kind == "ale":
        return np.unique(weighted_quantiles(numbers, rows.weights, np.linspace(0, 1, count)))
    ends = np.unique([np.nanmin(numbers), np.nanmax(numbers)])
    return ends if np.isin(numbers, ends).all() else np.linspace(*_bulk(numbers), count)


def _bulk(numbers: Floats) -> tuple[float, float]:
    """Return the range of the data, less the few values that lie far outside the rest."""
    ordered = np.sort(numbers[np.isfinite(numbers)])
    few = -(-len(ordered) // 100) if len(ordered) >= _ENOUGH_TO_TRIM else 0
    low, high = ordered[few], ordered[-1 - few]
    kept = ordered[np.abs(ordered - (low + high) / 2) <= high - low] if high > low else ordered
    return kept[0], kept[-1]


def _groups(rows: Rows, name: str, grid: Any) -> Value:
    """Return the values of `by` that each get a curve."""
    given = grid.get(name) if isinstance(grid, Mapping) else None
    if given is not None or rows.is_discrete(name):
        return _grid(rows, name, 2 if given is None else given, "at_means")
    numbers = rows.numbers(name)
    distinct = np.unique(numbers[np.isfinite(numbers)])
    quartiles = weighted_quantiles(numbers, rows.weights, np.array([0.25, 0.5, 0.75]))
    return distinct if len(distinct) <= _PRINTED else np.unique(quartiles)


def _axis(rows: Rows, name: str, grid: Value) -> Axis:
    if rows.is_discrete(name):
        return Axis(name, as_factor(grid).labels(), None)
    return Axis(name, np.asarray(grid), rows.numbers(name)[:: _rug_step(len(rows))])


def _classes(fit: Any) -> Floats | None:
    """Return the class of each row in the rug, where rows have one."""
    if fit.predictor.response.levels is None:
        return None
    codes = fit.sample.y[fit.sample.weights > 0].ravel()
    return codes[:: _rug_step(len(codes))]


def _rug_step(rows: int) -> int:
    return -(-rows // _RUG)


def _table(panels: list[Panel], outputs: tuple[Any, ...], by: str | None) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {}
    for panel in panels:
        *places, output = np.indices(panel.limits.shape[1:]).reshape(len(panel.axes) + 1, -1)
        part = {}
        for suffix, axis, place in zip(("", "2"), panel.axes, places, strict=False):
            part["variable" + suffix] = np.full(len(place), axis.name, dtype=object)
            part["value" + suffix] = axis.values[place]
        if len(outputs) > 1:
            part["output"] = pd.Index(outputs).to_numpy()[output]
        flat = panel.limits.reshape(len(panel.limits), -1)
        for key, values in (
            part | dict(zip(("fit", "lower", "upper"), flat, strict=False))
        ).items():
            columns.setdefault(key, []).append(values)
    table = pd.DataFrame({key: _joined(parts) for key, parts in columns.items()})
    if any(factors := [panel.axes[0].rug is None for panel in panels]) and not all(factors):
        # One column cannot hold both, in polars or in Parquet.
        is_factor = np.repeat(factors, list(map(len, columns["value"])))
        values = np.concatenate([np.asarray(part, object) for part in columns["value"]])
        table["value"] = np.where(is_factor, np.nan, values).astype(np.float64)
        table.insert(2, "level", pd.Series(values).map(level_text).where(is_factor))
    if by is None:
        return table
    return table.drop(columns="variable2").rename(
        columns={"value2": by + ("_" if by in table else "")}
    )


def _joined(parts: list[Any]) -> Any:
    """Join the panels' values; as text, if their labels are of different types."""
    values = np.concatenate(parts)
    mixed = values.dtype == object and len(set(map(type, values))) > 1
    return list(map(level_text, values)) if mixed else pd.Series(values).infer_objects()


def _some_points(panel: Panel) -> Any:
    """Mark a few evenly spaced points of a panel, and every level of a factor."""
    marks = np.ones(1, bool)
    for axis in panel.axes:
        count = len(axis.values)
        chosen = np.linspace(0, count - 1, _PRINTED).round()
        every = axis.rug is None or count <= 2 * _PRINTED
        marks = np.outer(marks, np.isin(np.arange(count), chosen) | every).ravel()
    return marks


def _held_text(fixed: dict[str, Any]) -> str:
    cells = [f"{v:.4g}" if isinstance(v, float) else level_text(v) for v in fixed.values()]
    listed = ", ".join(f"{name} = {cell}" for name, cell in zip(fixed, cells, strict=True))
    return textwrap.fill(f"Held, unless varied: {listed}", LINE_WIDTH) if fixed else ""
