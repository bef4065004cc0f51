"""Average marginal effects: a network's counterpart of regression coefficients."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import stdtr
lazy from scipy.stats import studentized_range
lazy from statsmodels.stats.multitest import multipletests

from pynnet.arguments import as_list, choice, flag, share
from pynnet.arrays import Floats, Ints
from pynnet.data.targets import split_counts
from pynnet.display import LINE_WIDTH, Part, Result, listed
from pynnet.errors import PynnetError
from pynnet.inference.covariance import t_quantile
from pynnet.inference.uncertainty import Uncertainty
from pynnet.interpret.contrasts import CONTRASTS, Average, Averager
from pynnet.interpret.debiasing import Debiaser
from pynnet.interpret.variables import Rows, as_values, output_label, shown_outputs
from pynnet.models.fit import Fit, subject_of
from pynnet.plots.estimates import draw_estimates
from pynnet.tables.values import level_text

_ADJUSTMENTS = {"holm": "holm", "bonferroni": "bonferroni", "fdr": "fdr_bh", "tukey": ""}
_COLUMNS = ["estimate", "lower", "upper", "std_error", "statistic", "p_value"]
_MOST_GROUPS, _AT_ONCE = 100, 64


@dataclass(frozen=True, eq=False, repr=False)
class Slopes(Result):
    """What `slopes` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        ``variable``, ``contrast``, ``estimate``, ``lower``, ``upper``, ``std_error``, ``statistic``
        and ``p_value``; a column for each of `by` and `at`; and ``output`` where there are several.
    note : str
        How the intervals were made, or why there are none.
    """

    table: pd.DataFrame
    label: str
    note: str
    _within: tuple[str, ...] = ()

    def plot(self, ax: Any = None) -> Any:
        """Draw each estimate with its interval, on `ax` or a new figure, and return the Axes."""
        table = self.table
        names = table.variable.where(
            table.contrast == "slope", table.variable + ": " + table.contrast
        )
        for name in self._within:
            names = names + f", {name} = " + table[name].map(level_text).astype(str)
        label = f"Average change in {self.label}"
        return draw_estimates(names, table.estimate, table, label, ax)

    def _parts(self) -> list[Part]:
        note = textwrap.fill(self.note, LINE_WIDTH)
        return [f"Average marginal effects on {self.label}", self.table, note]


def slopes(
    fit: Any,
    variables: Any = None,
    level: float = 0.95,
    *,
    by: Any = None,
    at: Mapping[str, Any] | None = None,
    contrast: str = "reference",
    adjust: str | None = None,
    debias: bool = True,
) -> Slopes:
    """Average, over the fitted rows, the change in prediction per unit of each variable.

    A factor's levels are contrasted, and a 0/1 variable's 1 with its 0. Decay shrinks slopes, and
    so does an `mlp`'s short training. The estimates are corrected for that.

    Parameters
    ----------
    fit : Fit or Bootstrap
        A bootstrap gives its intervals. A fit gives the delta method's or, if it cannot support
        them, NaN and a note that says why.
    variables : str, list or dict, optional
        The data's variables; by default, all of them. ``{"age": (30, 40)}`` compares two values.
    level : float
        The intervals' coverage.
    by : str or list of str, optional
        Average within each subgroup of these columns, which need not be in the formula.
    at : dict, optional
        For a variable, one or more values to give every row. Each combination has its slopes.
    contrast : {"reference", "pairwise", "sequential"}
        Set each level of a factor against the first, against every earlier one, or against the
        one before.
    adjust : {"holm", "bonferroni", "tukey", "fdr"}, optional
        Adjust the p-values of each variable's contrasts, within each subgroup and output.
    debias : bool
        False gives the slopes of the fitted curve itself, with limits that ignore their bias.

    Returns
    -------
    Slopes

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.nnet("O3 ~ temp + ibh", pn.datasets.load("ozone"), 2, decay=0.001, seed=1)
    >>> bool(pn.slopes(fit).table.lower[0] > 0)
    True
    >>> pn.slopes(fit, "temp", at={"temp": [50, 80]}).table["temp"].tolist()
    [50, 80]
    """
    (fit, known), level = subject_of(fit), share("level", level)
    choice("contrast", contrast, CONTRASTS)
    method = None if adjust is None else choice("adjust", adjust, _ADJUSTMENTS)
    if method == "tukey" and contrast != "pairwise":
        raise PynnetError(
            'adjust="tukey" is for all pairs. Add contrast="pairwise", or use "holm".'
        )
    cases, origin = split_counts(fit.sample, fit.family)
    rows, refusal = Rows.of(cases), ""
    names, ends = rows.choose(variables), variables if isinstance(variables, Mapping) else {}
    try:
        uncertainty = known or fit.uncertainty()
    except PynnetError as error:
        uncertainty, refusal = Uncertainty(fit.predictor), f"No intervals. {error}"
    # Censored rows have no residuals that could show what was shrunk away.
    corrected = flag("debias", debias) and fit.shrinkage().shrunk and not fit.family.censored
    debiaser = Debiaser(fit, cases) if corrected else None
    groups = _column_names(by)
    parts = list(_subgroups(fit, rows, origin[cases.weights > 0], groups, at))
    given = [*groups, *(at or ())]
    labels, estimates = [], []
    for some in [[name] for name in names] if given else [names]:
        averager, averages = (
            Averager(uncertainty, debiaser and debiaser.within(some[0], given), rows),
            [],
        )
        for name, (k, (where, own)) in product(some, enumerate(parts)):
            for label, average in averager.changes(own, name, ends.get(name), contrast).items():
                labels.append({"variable": name, "contrast": label, **where, "": k})
                averages.append(average)
        estimates += _estimates(averager, averages, level)
    table = _table(fit, pd.DataFrame(labels), np.concatenate(estimates, axis=1))
    if adjust is not None:
        families = table.groupby([c for c in ("variable", "", "output") if c in table], sort=False)
        for _, family in families:
            table.loc[family.index, "p_value"] = _adjusted(family, adjust, uncertainty.error_df)
    notes = [refusal or uncertainty.describe(level)]
    if corrected:
        notes.insert(0, "Corrected for shrinkage.")
    if adjust:
        notes.append(f"The p-values, and not the limits, are adjusted ({adjust}).")
    return Slopes(table.drop(columns=""), output_label(fit), " ".join(notes), tuple(parts[0][0]))


def _column_names(by: Any) -> list[str]:
    names = [] if by is None else as_list(by)
    for name in names:
        if not isinstance(name, str):
            raise PynnetError(f'by takes the names of columns, as in by="sex", not {name!r}.')
    return list(dict.fromkeys(names))


def _subgroups(
    fit: Fit, rows: Rows, origin: Ints, groups: list[str], at: Any
) -> Iterator[tuple[dict[str, Any], Rows]]:
    """Yield the rows of each subgroup, at each combination of values, with their description."""
    if not isinstance(at, Mapping | None):
        raise PynnetError(f'at must be a dict, as in at={{"temp": [60, 80]}}, not {at!r}.')
    if both := set(groups) & set(at or ()):
        raise PynnetError(f"{listed(sorted(both))} cannot be in both by and at.")
    found = [fit.source.labels("by", name, fit.sample) for name in groups]
    codes = np.array([own[origin] for own, _ in found], np.int64).reshape(len(found), len(rows))
    cells, cell_of = np.unique(codes.T, axis=0, return_inverse=True)
    if len(cells) > _MOST_GROUPS:
        raise PynnetError(f"by makes {len(cells):,} subgroups. Use at=, or cut() it into a few.")
    held = {name: as_values(name, at[name]) for name in rows.choose(at)} if at else {}
    for (k, cell), values in product(enumerate(cells), product(*held.values())):
        where = {name: own[code] for name, (_, own), code in zip(groups, found, cell, strict=True)}
        given = dict(zip(held, values, strict=True))
        own = rows.take(np.flatnonzero(cell_of.ravel() == k)) if groups else rows
        own = own.changed({name: rows.value_of(name, value) for name, value in given.items()})
        taken = ("variable", "contrast", "output", *_COLUMNS)
        yield {name + ("_" if name in taken else ""): v for name, v in (where | given).items()}, own


def _estimates(averager: Averager, averages: list[Average], level: float) -> list[Floats]:
    """Return blocks of `_COLUMNS` by changes by outputs. Errors are read from the 95% limits."""
    uncertainty, debiaser, blocks = averager.uncertainty, averager.debiaser, []
    for first in range(0, len(averages), _AT_ONCE):
        stacks, moved = zip(*averages[first : first + _AT_ONCE], strict=True)
        stack = np.stack(stacks, axis=1)
        limits: Any = partial(uncertainty.limits, stack)
        limits = debiaser.corrected(uncertainty, stack, np.array(moved)) if debiaser else limits
        found = limits(level)
        estimate, lower, upper = found if level == 0.95 else limits(0.95)
        reach = t_quantile(0.95, uncertainty.error_df)
        # Limits may be lopsided, and the test must agree with the one that faces zero.
        error, facing = (upper - lower) / (2 * reach), np.where(estimate > 0, lower, upper)
        gap = np.abs(estimate - facing)
        statistic = estimate / np.where(gap > 0, gap / reach, np.where(error > 0, error, np.nan))
        p_value = 2 * stdtr(min(uncertainty.error_df, 1e15), -np.abs(statistic))
        blocks.append(np.stack([*found, error, statistic, p_value]))
    return blocks


def _table(fit: Fit, labels: pd.DataFrame, estimates: Floats) -> pd.DataFrame:
    shown = shown_outputs(fit)
    outputs, estimates = fit.output_names[shown], estimates[..., shown]
    table = labels.loc[labels.index.repeat(len(outputs))].reset_index(drop=True)
    if len(outputs) > 1:
        table["output"] = outputs * len(labels)
    return table.assign(**dict(zip(_COLUMNS, estimates.reshape(len(_COLUMNS), -1), strict=True)))


def _adjusted(family: pd.DataFrame, method: str, df: float) -> Floats:
    p_values = family["p_value"].to_numpy(copy=True)
    known = np.isfinite(p_values)
    if method == "tukey" and len(family) > 1:
        levels = round((1 + np.sqrt(1 + 8 * len(family))) / 2)
        ranges = np.sqrt(2) * family["statistic"].abs()[known]
        p_values[known] = studentized_range.sf(ranges, levels, df)
    elif method != "tukey" and known.any():
        p_values[known] = multipletests(p_values[known], method=_ADJUSTMENTS[method])[1]
    return np.asarray(p_values)
