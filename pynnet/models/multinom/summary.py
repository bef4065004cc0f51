"""What a multinomial fit prints."""

import textwrap
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.cases import ASK_FOR_TYPE
from pynnet.display import LINE_WIDTH, Part, listed, r_format, r_named_vector, r_number
from pynnet.models.describe import family_notes, rows_text
from pynnet.models.multinom.solution import Solution
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet.diagnose import flattened_text
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.predictors.network import training_data
from pynnet.tables.values import listing


def printed(solution: Solution) -> list[Part]:
    """Return R's print-out, and what is wrong with the fit."""
    if len(solution.compared) == 1 and solution.vcoefnames:
        table = r_named_vector(solution.vcoefnames, r_format(solution.estimates))
    else:
        table = _by_class(solution, solution.estimates)
    return [
        _call(solution),
        f"Coefficients:\n{table}",
        _deviance(solution),
        *_method(solution),
        *cautions(solution),
    ]


def summary_parts(
    solution: Solution, null_test: Callable[[], pd.Series], level: float
) -> list[Part]:
    """Return R's summary, and then what R leaves out."""
    if solution.fit.sample.weights_type is None:
        ask = f"Standard errors and tests depend on what the weights mean. {ASK_FOR_TYPE}"
        return [*printed(solution), rows_text(solution.fit.sample), textwrap.fill(ask, LINE_WIDTH)]
    none_finite = bool(solution.runaway) and np.isnan(solution.coefficients.errors).all()
    if len(solution.compared) == 1:
        both = np.column_stack([solution.estimates, solution.coefficients.errors])
        tables = ["Coefficients:\n" + _matrix(solution.vcoefnames, ["Values", "Std. Err."], both)]
    else:
        tables = ["Coefficients:\n" + _by_class(solution, solution.estimates)]
        tables += (
            []
            if none_finite
            else ["Std. Errors:\n" + _by_class(solution, solution.coefficients.errors)]
        )
    tests = [] if none_finite or not solution.vcoefnames else _tests(solution, level)
    return [
        _call(solution),
        *tables,
        _deviance(solution),
        *tests,
        _quality(solution, null_test),
        *_method(solution),
        *cautions(solution),
    ]


def cautions(solution: Solution) -> list[str]:
    """Say why the coefficients should not be taken at face value, if there is a reason."""
    found = [separation_text(solution)] if solution.runaway else []
    if solution.aliased:
        found.append(
            f"Aliased, and so NaN: {listed(solution.aliased)}. In these rows each is constant or a "
            "combination of earlier columns. Drop it, or merge the levels that have no rows."
        )
    if not solution.converged:
        found.append(f"The search had not converged at maxit={solution.model.maxit}. Raise maxit.")
    return found


def separation_text(solution: Solution) -> str:
    """Name the classes and columns of a separated fit, and the remedy."""
    assert solution.runaway is not None
    names, apart = solution.fit.output_names, solution.runaway.classes
    alone = [k for k in range(len(names)) if apart[k].sum() == len(names) - 1][: len(names) - 1]
    rest = "the other classes" if len(names) > 2 else names[1]
    each = "each of " if len(alone) > 1 else ""
    splits = [f"{each}{listed([str(names[k]) for k in alone])} from {rest}"] if alone else []
    pairs = combinations([k for k in range(len(names)) if k not in alone], 2)
    splits += [f"{names[j]} from {names[k]}" for j, k in pairs if apart[j, k]]
    if (solution.infinite | np.isnan(solution.estimates)).all():
        kept = "there are no standard errors or intervals"
    else:
        kept = "have no standard errors. The other coefficients keep theirs"
    # Firth's penalty needs every row's class.
    remedy = "add decay" if solution.model.censored else "fit with firth=True"
    told = listed(splits, comma="; ")
    return (
        f"Separation: in some or all rows the model tells {told} without error. "
        f"The likelihood has no maximum, so coefficients of {_infinite_names(solution)} are "
        f"infinite: the values shown are arbitrary, and {kept}. Predictions still work, without "
        f"intervals. For finite estimates and all intervals, {remedy}; or drop terms, or merge "
        "rare levels or classes."
    )


def _infinite_names(solution: Solution) -> str:
    """List the columns that run away, with their classes unless they do so in all."""
    names, by_column = [], solution.infinite.reshape(len(solution.compared), -1).T
    for column, marks in zip(solution.vcoefnames, by_column, strict=True):
        if marks.any() and (column != "(Intercept)" or not by_column[1:].any()):
            classes = listed([str(solution.compared[k]) for k in np.flatnonzero(marks)])
            names.append(column if marks.all() else f"{column} (for {classes})")
    return listed(names)


def _method(solution: Solution) -> list[str]:
    if not solution.firth:
        return []
    text = "These are Firth's bias-reduced estimates."
    if solution.rescued:
        text += (
            " The rows are separated, so some owe their size to the penalty: the data bound them "
            "on one side only, and the bootstrap's limits for them can be far too narrow."
        )
    return [textwrap.fill(text, LINE_WIDTH)]


def _call(solution: Solution) -> str:
    sample, model = solution.fit.sample, solution.model
    options = {
        "formula": solution.fit.design.formula,
        "weights": sample.weights_name,
        "groups": sample.groups_name,
        "reference": repr(solution.fit.output_names[solution.baseline])
        if solution.baseline
        else None,
        "decay": r_number(model.decay) if model.decay else None,
        "firth": solution.firth or None,
        "censored": solution.model.censored or None,
    }
    given = [f"{name} = {value}" for name, value in options.items() if value is not None]
    if solution.fit.design.formula is None:
        given.insert(0, "x, y")
    return f"Call:\nmultinom({', '.join(given)})"


def _deviance(solution: Solution) -> str:
    text = f"Residual Deviance: {r_number(solution.fit.deviance)} "
    return f"{text}\nAIC: {r_number(solution.fit.aic)} " if solution.fit.has_likelihood else text


def _tests(solution: Solution, level: float) -> list[Part]:
    tests, df = solution.coefficients.table(solution.index, level), solution.coefficients.df
    table = tests[["statistic", "p_value"]].join(solution.risk_ratios(level))
    table.columns = ["z" if np.isinf(df) else "t", "p_value", "ratio", "lower", "upper"]
    table = table[~solution.infinite]
    kind = "Odds" if len(solution.compared) == 1 else "Relative-risk"
    reference = solution.fit.output_names[solution.baseline]
    text = f"Wald tests. {kind} ratios against {reference}, with {100 * level:g}% intervals"
    if not np.isinf(df):
        text += f"\nStandard errors are clustered; t has {df:g} degrees of freedom"
    elif solution.sandwich:
        text += "\nStandard errors are robust (sandwich)"
    if solution.runaway:
        text += "\nThe infinite coefficients are left out"
    if solution.model.decay:
        text += "\nDecay shrinks the coefficients towards 0, so the tests are approximate"
    return [text + ":", table]


def _quality(solution: Solution, null_test: Callable[[], pd.Series]) -> str:
    explained = 1 - solution.fit.deviance / solution.fit.null_deviance
    lines = [
        rows_text(solution.fit.sample),
        f"Null deviance {r_number(solution.fit.null_deviance)}; "
        f"McFadden's R-squared {explained:.4f}",
    ]
    test = null_test()
    if np.isfinite(test["p_value"]):
        p_value = "< 1e-300" if test["p_value"] < 1e-300 else f"= {test['p_value']:.3g}"
        partial = " (finite coefficients only)" if solution.runaway and solution.sandwich else ""
        lines.append(
            f"{test.name} test against the null model{partial}: {test['statistic']:.6g} on "
            f"{test['df']:.4g} df, p {p_value}"
        )
    return "\n".join([*lines, *family_notes(solution.fit)])


def _by_class(solution: Solution, values: Floats) -> str:
    rows = [str(name) for name in solution.compared]
    return _matrix(rows, solution.vcoefnames, values.reshape(len(rows), -1))


def _matrix(rows: Sequence[str], columns: Sequence[str], values: Floats) -> str:
    """Lay out a matrix as R does: each column in its own format, wrapped at the line's width."""
    margin = max(map(len, rows), default=0)
    start = [f"{label:<{margin}}" for label in ("", *rows)]
    done: list[str] = []
    lines = start
    for name, column in zip(columns, values.T, strict=True):
        cells = [name, *r_format(column)]
        width = max(map(len, cells))
        if lines is not start and len(lines[0]) + 1 + width > LINE_WIDTH:
            done, lines = done + lines, start
        lines = [f"{line} {cell:>{width}}" for line, cell in zip(lines, cells, strict=True)]
    return "\n".join(done + lines)


def empty_classes(fit: NetworkFit) -> list[str]:
    """Name the classes that no case is in."""
    cases = fit.sample.weights @ fit.targets
    empty = [name for name, count in zip(fit.output_names, cases, strict=True) if count == 0]
    if not empty:
        return []
    return [
        f"No case is in the class(es) {listing(empty)}: every weight or count is 0. Leave them "
        "out, with subset or from cbind()."
    ]


def decay_cautions(fit: NetworkFit, decay: float) -> list[str]:
    """Name the terms whose units make the decay remove them."""
    if not decay or not fit.coefnames:
        return []
    network, sample = fit.network, fit.sample
    units = Preconditioner.of(network, training_data(network, sample, None), sample.weights)
    remedy = "Write scale(x) for such a term, so that decay treats all variables alike."
    text = flattened_text(fit, np.full(network.size, decay), units, remedy)
    return [text] if text else []


def print_progress(iteration: int, value: float) -> None:
    """Trace the search, in R's words."""
    if iteration <= 1:
        print(f"initial  value {value:f} ")
    elif iteration % 10 == 0:
        print(f"iter{iteration:4d} value {value:f}", flush=True)
