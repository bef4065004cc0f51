"""Which variables interact, and how strongly."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import as_list, whole_number
from pynnet.arrays import Floats
from pynnet.data.targets import as_cases
from pynnet.display import Part, Result
from pynnet.errors import PynnetError
from pynnet.inference.coefficients import TEST_COLUMNS
from pynnet.inference.score_test import ScoreTest
from pynnet.interpret.additivity import Additivity, Pair
from pynnet.interpret.variables import Rows
from pynnet.models.fit import Fit, as_fit
from pynnet.parallel import run
from pynnet.plots.estimates import draw_estimates
from pynnet.rng import generator
from pynnet.typeset import p_text

_ROWS, _MOST_PAIRS, _PRINTED = 4000, 1000, 20


@dataclass(frozen=True, eq=False, repr=False)
class Interactions(Result):
    """What `interactions` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        Indexed by pair, as ``a:b``, the strongest first. `strength` is the standard deviation of
        the pair's interaction in the fit, as a share of that of the whole link. The F
        `statistic`, its `df` and `p_value` test the pair against the additive model.
    overall : pandas.Series
        The same test of all these pairs at once: whether the additive model is rejected.
    """

    table: pd.DataFrame
    overall: pd.Series
    label: str

    def plot(self, ax: Any = None, top: int = 20) -> Any:
        """Draw a bar for each of the `top` pairs, labelled with its p-value; return the Axes."""
        table = self.table[: whole_number("top", top, 1)].reset_index()
        tests = ["no test" if np.isnan(p) else f"p {_p(p)}" for p in table.p_value]
        names = table.pair + " (" + pd.Series(tests) + ")"
        return draw_estimates(
            names, table.strength, table, "Strength of interaction", ax, bars=True
        )

    def _parts(self) -> list[Part]:
        p_value, count = self.overall["p_value"], len(self.table)
        verdict = "is rejected" if p_value < 0.05 else "is not rejected"
        overall = f"The additive model {verdict} at 5%: p {_p(p_value)}"
        untested = "There are too few rows or groups to test all these pairs at once."
        notes = [untested if np.isnan(p_value) else overall]
        if self.table.p_value.hasnans:
            notes.append("A pair with too few for its own test has NaN.")
        if count > 1:
            notes.append(f"The p-values are not adjusted for there being {count:,} pairs.")
        if count > _PRINTED:
            notes.append(f"These are the strongest {_PRINTED}; .table has them all.")
        return [f"Interactions in {self.label}", self.table[:_PRINTED], "\n".join(notes)]


def _p(value: float) -> str:
    return text if (text := p_text(value)).startswith("<") else f"= {text}"


def interactions(fit: Any, pairs: Any = None, n_jobs: int | None = None) -> Interactions:
    """Measure how strongly pairs of variables interact, and test them against additive effects.

    Both are on the link's scale: log odds for classes, and logarithms for counts. The strength is
    the fit's own. The tests ask the data, so they are the same for every fit of one formula.

    Parameters
    ----------
    fit : Fit
    pairs : str or list, optional
        As ``"a:b"`` or ``("a", "b")``; by default, every pair of the fit's variables.
    n_jobs : int, optional
        As in joblib. It never changes the result.

    Returns
    -------
    Interactions

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.nnet("O3 ~ temp + humidity + wind", pn.datasets.load("ozone"), seed=1)
    >>> pn.interactions(fit).table.index[0]
    'temp:humidity'
    """
    fit = as_fit(fit)
    fit.sample.cases.require_type("Tests")
    rows = Rows.of(as_cases(fit.sample, fit.family))
    in_terms = {name for held in fit.design.term_variables.values() for name in held}
    names = [name for name in rows.values if name in in_terms]
    if fit.design.bags or len(names) < 2 or not all(map(rows.can_vary, names)):
        raise PynnetError("interactions() needs two or more variables, and no texts or matrices.")
    every = list(combinations(names, 2))
    chosen = every if pairs is None else _read_pairs(pairs, rows, names)
    if len(chosen) > _MOST_PAIRS:
        raise PynnetError(f"There are {len(chosen):,} pairs. Name up to {_MOST_PAIRS:,} in pairs.")
    additivity = Additivity.of(fit, names)
    tests = run(_test, (additivity, every), [*([pair] for pair in chosen), chosen], n_jobs, "pairs")
    table = pd.DataFrame(tests)[TEST_COLUMNS]
    overall, table = table.iloc[-1].rename("overall"), table[:-1].copy()
    table.insert(0, "strength", _strengths(fit, rows, chosen))
    table.index = pd.Index([":".join(pair) for pair in chosen], name="pair")
    table = table.sort_values(["strength", "p_value"], ascending=[False, True], kind="stable")
    return Interactions(table, overall, fit.design.response.name)


def _read_pairs(pairs: Any, rows: Rows, names: list[str]) -> list[Pair]:
    single = isinstance(pairs, tuple) and all(p in names for p in pairs)
    given = [pairs] if single else as_list(pairs)
    found = [p.split(":") if isinstance(p, str) else as_list(p) for p in given]
    checked = [rows.choose([str(name).strip() for name in pair]) for pair in found]
    if not checked or any(len(pair) != 2 or not set(pair) <= set(names) for pair in checked):
        raise PynnetError('Each of pairs is two variables of the terms, as "a:b" or ("a", "b").')
    return list(dict.fromkeys((a, b) for a, b in checked))


def _test(shared: tuple[Additivity, list[Pair]], pairs: list[Pair]) -> ScoreTest:
    """One pair is tested given the others, so that it is not credited with their interactions."""
    additivity, every = shared
    others = [pair for pair in every if set(pair) != set(pairs[0])] if len(pairs) == 1 else []
    return additivity.test(pairs, others)


def _strengths(fit: Fit, rows: Rows, pairs: list[Pair]) -> Floats:
    """Swap in other rows' values of each variable and of both. What does not add up interacts.

    The mean square of that second difference is four times the interaction's variance.
    """
    random, shares = generator(0), rows.weights / rows.weights.sum()
    base = rows.take(random.choice(len(rows), _ROWS, p=shares))
    names = dict.fromkeys(name for pair in pairs for name in pair)
    swaps = {name: base.values[name][random.permutation(_ROWS)] for name in names}

    def links(*swapped: str) -> Floats:
        inputs = base.changed({name: swaps[name] for name in swapped}).inputs()
        values = fit.predictor.outputs(replace(inputs, offset=None), link=True)
        return np.where(inputs.complete[:, None], fit.family.identified(values), np.nan)

    plain, alone = links(), {name: links(name) for name in names}
    variance: Any = np.maximum(np.nanvar(plain, axis=0), 1e-300)
    variance = variance.mean() if fit.family.joint else variance  # responses have their own units
    gaps = (plain - alone[a] - alone[b] + links(a, b) for a, b in pairs)
    return np.sqrt([np.nanmean(gap**2 / variance) / 4 for gap in gaps]).round(10)
