"""Average marginal effects: a network's counterpart of regression coefficients."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import flag, share
from pynnet.arrays import Floats, moments
from pynnet.data.targets import as_cases
from pynnet.display import LINE_WIDTH, Part, Printable
from pynnet.errors import PynnetError
from pynnet.inference.uncertainty import Uncertainty
from pynnet.interpret.curves import Change
from pynnet.interpret.debiasing import Debiaser
from pynnet.interpret.variables import Rows, output_label, shown_outputs
from pynnet.models.fit import subject_of
from pynnet.plots.estimates import draw_estimates
from pynnet.tables.values import level_text

_STEP = 1e-4  # standard deviations


@dataclass(frozen=True, eq=False, repr=False)
class Slopes(Printable):
    """What `slopes` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        ``variable``, ``contrast``, ``estimate``, ``lower`` and ``upper``, and ``output`` where
        there are several.
    note : str
        How the intervals were made, or why there are none.
    """

    table: pd.DataFrame
    label: str
    note: str

    def plot(self, ax: Any = None) -> Any:
        """Draw each estimate with its interval, on `ax` or a new figure, and return the Axes."""
        table = self.table
        names = table.variable.where(
            table.contrast == "slope", table.variable + ": " + table.contrast
        )
        label = f"Average change in {self.label}"
        return draw_estimates(names, table.estimate, table, label, ax)

    def _parts(self) -> list[Part]:
        note = textwrap.fill(self.note, LINE_WIDTH)
        return [f"Average marginal effects on {self.label}", self.table, note]


def slopes(fit: Any, variables: Any = None, level: float = 0.95, *, debias: bool = True) -> Slopes:
    """Average, over the fitted rows, the change in prediction per unit of each variable.

    A factor's levels are each contrasted with its first, and a 0/1 variable's 1 with its 0.
    Decay shrinks slopes, and so does an `mlp`'s short training. The estimates are corrected.

    Parameters
    ----------
    fit : Fit or Bootstrap
        A bootstrap gives its intervals. A fit gives the delta method's or, if it cannot support
        them, NaN and a note that says why.
    variables : str or list, optional
        The data's variables; by default, all of them.
    level : float
        The intervals' coverage.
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
    """
    (fit, known), level = subject_of(fit), share("level", level)
    cases = as_cases(fit.sample, fit.family)
    rows, refusal = Rows.of(cases), ""
    names, shown = rows.choose(variables), shown_outputs(fit)
    outputs = fit.output_names[shown]
    try:
        uncertainty = known or fit._delta()
    except PynnetError as error:
        uncertainty, refusal = Uncertainty(fit.predictor), f"No intervals. {error}"
    # Censored rows have no residuals that could show what was shrunk away.
    corrected = flag("debias", debias) and fit._bias().shrunk and not fit.family.censored
    debiaser = Debiaser(fit, cases) if corrected else None

    def limits(change: Change) -> Floats:
        if debiaser is None:
            return uncertainty.limits(change.stack(uncertainty), level)
        return debiaser.limits(uncertainty, change, level)

    records = [
        (name, contrast, output, *ends)
        for name in names
        for contrast, change in _changes(rows, name)
        for output, ends in zip(outputs, limits(change).T[shown], strict=True)
    ]
    columns = ["variable", "contrast", "output", "estimate", "lower", "upper"]
    table = pd.DataFrame(records, columns=columns).drop(columns=["output"] * (len(outputs) == 1))
    notes = ["Corrected for shrinkage."] * corrected + [refusal or uncertainty.describe(level)]
    return Slopes(table, output_label(fit), " ".join(notes))


def _changes(rows: Rows, name: str) -> Iterator[tuple[str, Change]]:
    """Yield each of a variable's contrasts, with its name."""
    if rows.is_discrete(name):
        levels = rows.factor(name).levels
        base, *others = (rows.value_of(name, [level]) for level in levels)
        for level, value in zip(levels[1:], others, strict=True):
            change = Change.between(rows.changed({name: base}), rows.changed({name: value}))
            yield f"{level_text(level)} - {level_text(levels[0])}", change
        return
    x = rows.numbers(name)
    known = np.isfinite(x)
    deviation = moments(x[None, known], rows.weights[known])[1][0] or 1.0
    if name in rows.stepped:
        contrast, step = "slope over 1 sd", np.full(len(x), deviation / 2)
    else:  # shorter steps near zero, where logs and roots bend sharply
        scale = np.clip(x, 1e-4 * deviation, deviation) if x[known].min() > 0 else deviation
        contrast, step = "slope", np.full(len(x), _STEP * scale)
    low, high = (
        np.where(rows.changed({name: end}).inputs().complete, end, x)
        for end in (x - step, x + step)
    )
    distance = np.where(high > low, high - low, np.inf)
    if np.isin(x, (0, 1)).all():
        contrast, low, high, distance = "1 - 0", np.zeros(1), np.ones(1), np.ones(1)
    ends = rows.changed({name: low}), rows.changed({name: high})
    yield contrast, Change.between(*ends, distance)
