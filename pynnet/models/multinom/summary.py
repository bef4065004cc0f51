"""What a multinomial fit prints."""

import textwrap
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.cases import ASK_FOR_TYPE
from pynnet.display import LINE_WIDTH, Part, listed, r_format, r_named_vector, r_number
from pynnet.models.describe import rows_text

if TYPE_CHECKING:
    from pynnet.models.multinom.fit import MultinomFit


def printed(fit: "MultinomFit") -> list[Part]:
    """Return R's print-out, and what is wrong with the fit."""
    if len(fit.compared) == 1 and fit.vcoefnames:
        table = r_named_vector(fit.vcoefnames, r_format(fit.estimates))
    else:
        table = _by_class(fit, fit.estimates)
    return [_call(fit), f"Coefficients:\n{table}", _deviance(fit), *_method(fit), *cautions(fit)]


def summary_parts(fit: "MultinomFit", level: float) -> list[Part]:
    """Return R's summary, and then what R leaves out."""
    if fit.sample.weights_type is None:
        ask = f"Standard errors and tests depend on what the weights mean. {ASK_FOR_TYPE}"
        return [*printed(fit), rows_text(fit.sample), textwrap.fill(ask, LINE_WIDTH)]
    none_finite = bool(fit.runaway) and np.isnan(fit.errors).all()
    if len(fit.compared) == 1:
        both = np.column_stack([fit.estimates, fit.errors])
        tables = ["Coefficients:\n" + _matrix(fit.vcoefnames, ["Values", "Std. Err."], both)]
    else:
        tables = ["Coefficients:\n" + _by_class(fit, fit.estimates)]
        tables += [] if none_finite else ["Std. Errors:\n" + _by_class(fit, fit.errors)]
    tests = [] if none_finite or not fit.vcoefnames else _tests(fit, level)
    return [
        _call(fit),
        *tables,
        _deviance(fit),
        *tests,
        _quality(fit),
        *_method(fit),
        *cautions(fit),
    ]


def cautions(fit: "MultinomFit") -> list[str]:
    """Say why the coefficients should not be taken at face value, if there is a reason."""
    found = [separation_text(fit)] if fit.runaway else []
    if fit.aliased:
        found.append(
            f"Aliased, and so NaN: {listed(fit.aliased)}. In these rows each is constant or a "
            "combination of earlier columns. Drop it, or merge the levels that have no rows."
        )
    if fit.convergence:
        found.append(
            f"The search had not converged at maxit={fit.recipe.limits.maxit}. Raise maxit."
        )
    return found


def separation_text(fit: "MultinomFit") -> str:
    """Name the classes and columns of a separated fit, and the remedy."""
    assert fit.runaway is not None
    names, apart = fit.output_names, fit.runaway.classes
    alone = [k for k in range(len(names)) if apart[k].sum() == len(names) - 1][: len(names) - 1]
    rest = "the other classes" if len(names) > 2 else names[1]
    each = "each of " * (len(alone) > 1)
    splits = [f"{each}{listed([str(names[k]) for k in alone])} from {rest}"] if alone else []
    pairs = combinations([k for k in range(len(names)) if k not in alone], 2)
    splits += [f"{names[j]} from {names[k]}" for j, k in pairs if apart[j, k]]
    if (fit.infinite | np.isnan(fit.estimates)).all():
        kept = "there are no standard errors or intervals"
    else:
        kept = "have no standard errors. The other coefficients keep theirs"
    # Firth's penalty needs every row's class.
    remedy = "add decay" if fit.output.name == "CENSORED" else "fit with firth=True"
    told = listed(splits, comma="; ")
    return (
        f"Separation: in some or all rows the model tells {told} without error. "
        f"The likelihood has no maximum, so coefficients of {_infinite_names(fit)} are infinite: "
        f"the values shown are arbitrary, and {kept}. Predictions still work, without intervals. "
        f"For finite estimates and all intervals, {remedy}; or drop terms, or merge rare levels "
        "or classes."
    )


def _infinite_names(fit: "MultinomFit") -> str:
    """List the columns that run away, with their classes unless they do so in all."""
    names, by_column = [], fit.infinite.reshape(len(fit.compared), -1).T
    for column, marks in zip(fit.vcoefnames, by_column, strict=True):
        if marks.any() and (column != "(Intercept)" or not by_column[1:].any()):
            classes = listed([str(fit.compared[k]) for k in np.flatnonzero(marks)])
            names.append(column if marks.all() else f"{column} (for {classes})")
    return listed(names)


def _method(fit: "MultinomFit") -> list[str]:
    if not fit.firth:
        return []
    text = "These are Firth's bias-reduced estimates."
    if fit.rescued:
        text += (
            " The rows are separated, so some owe their size to the penalty: the data bound them "
            "on one side only, and the bootstrap's limits for them can be far too narrow."
        )
    return [textwrap.fill(text, LINE_WIDTH)]


def _call(fit: "MultinomFit") -> str:
    sample, recipe = fit.sample, fit.recipe
    options = {
        "formula": fit.design.formula,
        "weights": sample.weights_name,
        "groups": sample.groups_name,
        "reference": repr(fit.reference) if recipe.reference else None,
        "decay": r_number(recipe.decay) if recipe.decay else None,
        "firth": fit.firth or None,
        "censored": fit.output.name == "CENSORED" or None,
    }
    given = [f"{name} = {value}" for name, value in options.items() if value is not None]
    return f"Call:\nmultinom({', '.join(['x, y'] * (fit.design.formula is None) + given)})"


def _deviance(fit: "MultinomFit") -> str:
    text = f"Residual Deviance: {r_number(fit.deviance)} "
    return f"{text}\nAIC: {r_number(fit.aic)} " if fit.has_likelihood else text


def _tests(fit: "MultinomFit", level: float) -> list[Part]:
    tests, freedom = fit.coef_table(level), fit.freedom
    table = tests[["statistic", "p_value"]].join(fit.risk_ratios(level))
    table.columns = ["z" if np.isinf(freedom) else "t", "p_value", "ratio", "lower", "upper"]
    table = table[~fit.infinite]
    kind = "Odds" if len(fit.compared) == 1 else "Relative-risk"
    text = f"Wald tests. {kind} ratios against {fit.reference}, with {100 * level:g}% intervals"
    if not np.isinf(freedom):
        text += f"\nStandard errors are clustered; t has {freedom:g} degrees of freedom"
    elif fit.sandwich:
        text += "\nStandard errors are robust (sandwich)"
    if fit.runaway:
        text += "\nThe infinite coefficients are left out"
    if fit.decay:
        text += "\nDecay shrinks the coefficients towards 0, so the tests are approximate"
    return [text + ":", table]


def _quality(fit: "MultinomFit") -> str:
    lines = [
        rows_text(fit.sample),
        f"Null deviance {r_number(fit.null_deviance)}; McFadden's R² {fit.pseudo_r_squared:.4f}",
    ]
    test = fit.null_test()
    if np.isfinite(test["p_value"]):
        p_value = "< 1e-300" if test["p_value"] < 1e-300 else f"= {test['p_value']:.3g}"
        partial = " (finite coefficients only)" * bool(fit.runaway and fit.sandwich)
        lines.append(
            f"{test.name} test against the null model{partial}: {test['statistic']:.6g} on "
            f"{test['df']:.4g} df, p {p_value}"
        )
    return "\n".join(lines)


def _by_class(fit: "MultinomFit", values: Floats) -> str:
    rows = [str(name) for name in fit.compared]
    return _matrix(rows, fit.vcoefnames, values.reshape(len(rows), -1))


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
