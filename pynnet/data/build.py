"""From a call's data arguments to a sample."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import choice
from pynnet.data.cases import WEIGHTS_TYPES
from pynnet.data.frame import Coded, ModelFrame
from pynnet.data.inputs import positions
from pynnet.data.newdata import row_labels
from pynnet.data.response import Response
from pynnet.data.rows import (
    check_row_by_row,
    check_weights,
    incomplete_rows,
    read_labels,
    read_subset,
    read_weights,
)
from pynnet.data.sample import Sample
from pynnet.data.weights import evident_type
from pynnet.display import listed
from pynnet.errors import PynnetError
from pynnet.formula.names import Names, caller_variables
from pynnet.formula.parser import parse
from pynnet.formula.syntax import Name, call, names_in
from pynnet.formula.terms import Formula, expand, has_dot, main_effects
from pynnet.formula.text import BagTerm, Tokens, sparse_tokens
from pynnet.tables.checks import check_dotted, check_labels
from pynnet.tables.reading import Table, check_rows, has_rows, is_sparse, read_table, unwrapped


def make_sample(
    first: Any,
    second: Any,
    *,
    weights: Any = None,
    weights_type: str | None = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Any = None,
    sparse: bool = False,
    smooths: bool = False,
    classes: bool = False,
    captured: dict[str, Any] | None = None,
) -> Sample:
    """Check and code the data of a fit.

    Parameters
    ----------
    first, second
        A formula and its data, or x and y.
    weights, groups : str or array-like, optional
        A column's name, or a value per row.
    weights_type : {"frequency", "sampling", "precision"}, optional
        By default, whatever the data make plain.
    subset : array-like or str, optional
        A mask, positions from 0, or an expression such as ``"temp > 50"``.
    na_action : {"omit", "exclude", "fail"}
    contrasts : str or dict, optional
        A name or matrix for each factor, or one name for them all.
    sparse : bool
        Whether to allow a sparse x, ``words()`` and ``embed()``.
    smooths : bool
        Whether to allow ``s()``.
    classes : bool
        Whether a response of one numeric column is a factor, as in a multinomial model.
    captured : dict, optional
        The caller's variables, as an earlier reading found them. This reading adds its own.

    Returns
    -------
    Sample
    """
    if isinstance(na_action, str):
        na_action = na_action.removeprefix("na.")
    choice("na_action", na_action, ("omit", "exclude", "fail"))
    if weights_type is not None:
        choice("weights_type", weights_type, WEIGHTS_TYPES)
    reserved = [name for name in (weights, groups) if isinstance(name, str)]
    counts = sparse_tokens(first, "x") if sparse and is_sparse(first) else None
    if isinstance(first, str):
        formula, table = _read_formula(first, second, reserved)
        if formula.response is None:
            raise PynnetError(f"The formula {first!r} needs a response before its ~.")
        index = row_labels(table)
    else:
        x = read_table(first, "x") if counts is None else _no_columns(counts.counts.shape[0])
        formula, table = _join(x, second, reserved)
        index = row_labels(x)

    extras = {} if weights is None else {"weights": read_weights(weights, table, captured)}
    if groups is not None:
        group_labels = read_labels("groups", groups, table, captured)
        codes = pd.factorize(group_labels)[0]
        extras["groups"] = np.where(codes < 0, np.nan, codes)
    chosen = None if subset is None else read_subset(subset, table, captured)
    if chosen is not None and not len(chosen):
        raise PynnetError("No rows are left: subset chooses none.")
    frame = ModelFrame(formula, Names(table, captured), sparse, smooths)
    check_row_by_row(frame)
    rows, padding, n_omitted = _rows(chosen, incomplete_rows(frame, extras, chosen, na_action))
    coded = frame.code(rows, contrasts, classes)
    if counts is not None:
        coded = _with_sparse_x(coded, counts if isinstance(rows, slice) else counts[rows])

    labels = pd.RangeIndex(table.length) if index is None else index.copy()
    kept = labels if isinstance(rows, slice) else labels.take(rows)
    case_weights = np.ones(len(kept)) if weights is None else extras["weights"][rows]
    if weights is not None:
        check_weights(case_weights, kept)
    if groups is not None:
        check_labels(_name(groups, table) or "groups", group_labels[rows])
    _check_varies(coded.design.response, coded.y if weights is None else coded.y[case_weights > 0])
    text, source = first if isinstance(first, str) else None, _name(weights, table)
    if weights is None:
        weights_type = weights_type or "frequency"
    elif weights_type is None:
        weights_type = evident_type(extras["weights"], table, coded.design, source, coded.y)
    return Sample(
        design=replace(coded.design, formula=text, named=table.named),
        inputs=replace(coded.inputs, index=None if index is None else kept),
        y=coded.y,
        weights=case_weights,
        weighted=weights is not None,
        weights_type=weights_type,
        groups=None if groups is None else pd.factorize(extras["groups"][rows])[0],
        weights_name=source,
        groups_name=_name(groups, table),
        index=kept,
        rows=positions(rows, table.length),
        n_source=table.length,
        n_omitted=n_omitted,
        other_variables=coded.other_variables,
        tokens=coded.tokens,
        padding=(padding, labels if chosen is None else labels.take(chosen))
        if n_omitted and na_action == "exclude"
        else None,
    )


def model_matrix(formula: str, data: Any = None, contrasts: Any = None) -> pd.DataFrame:
    """Build a formula's model matrix, with R's rows, columns and names.

    Parameters
    ----------
    formula : str
        As in R. The response may be left out.
    data : data frame or dict
    contrasts : str or dict, optional
        "treatment", "sum", "helmert", "poly", "SAS" or a matrix for each factor, or one name for
        them all.

    Returns
    -------
    pandas.DataFrame
        The complete rows, with ``(Intercept)`` first.

    Examples
    --------
    >>> model_matrix("~ g", {"g": ["a", "b"]}).columns.tolist()
    ['(Intercept)', 'gb']
    """
    if not isinstance(formula, str):
        raise PynnetError(f"formula must be text such as 'y ~ x', not {type(formula).__name__}.")
    expanded, table = _read_formula(formula, data, [])
    frame = ModelFrame(expanded, Names(table), sparse=False)
    rows = _rows(None, incomplete_rows(frame, {}, None, "omit"))[0]
    coded = frame.code(rows, contrasts, drop_levels=False)
    index = pd.RangeIndex(table.length) if table.index is None else table.index
    result = pd.DataFrame(coded.inputs.x, index[rows], list(coded.design.columns), copy=False)
    if expanded.intercept:
        result.insert(0, "(Intercept)", 1.0)
    return result


def _no_columns(length: int) -> Table:
    return Table((), length, dict[str, Any]().__getitem__, named=False)


def _read_formula(text: str, data: Any, reserved: list[str]) -> tuple[Formula, Table]:
    dotted = has_dot(text)
    table = _callers_rows(text) if data is None else read_table(data)
    if not table.length:
        raise PynnetError("The data has no rows.")
    if not dotted:
        return expand(text), table
    if data is None:
        raise PynnetError(f"The . in {text!r} stands for the data's columns, so it needs data.")
    formula = expand(text, tuple(name for name in table.names if name not in reserved))
    check_dotted(formula.dotted, table.names)
    return formula, table


def _callers_rows(text: str) -> Table:
    """Without data, the first of the caller's vectors in the formula gives the rows."""
    caller = caller_variables()
    for name in names_in(parse(text)):
        if has_rows(values := caller.get(name, 0)):
            index = values.index if isinstance(values, pd.Series | pd.DataFrame) else None
            return replace(_no_columns(len(values)), index=index, named=True)
    raise PynnetError(f"The formula {text!r} needs data: pass a data frame after it.")


def _join(x: Table, response: Any, reserved: list[str]) -> tuple[Formula, Table]:
    """Make one table of x and y, and the formula that relates them."""
    if response is None or isinstance(response, str):
        raise PynnetError(
            f"y must hold the response, not be {response!r}. Pass a formula and then its data, "
            "as in ('y ~ x', data), or x and then y."
        )
    y = read_table(response, "y")
    check_rows("y", response if has_rows(response) else range(y.length), x.length, x.index)
    if not x.length or not y.names:
        raise PynnetError("x has no rows." if y.names else "y has no columns.")
    own = list(y.names) if y.named else [f"y{j + 1}" for j in range(len(y.names))]
    own = ["y"] if own == ["y1"] and not y.named else own
    taken = set(x.names)
    for j, source in enumerate(y.names):
        if own[j] in taken and _same_values(x.column(own[j]), y.column(source)):
            raise PynnetError(f"x holds the response {own[j]!r} too. Drop that column from x.")
        while own[j] in taken:
            own[j] = f"y.{own[j]}"
    sources = dict(zip(own, y.names, strict=True))
    predictors = [name for name in x.names if name not in reserved]
    check_dotted(predictors, ())
    left = Name(own[0]) if len(own) == 1 else call("cbind", *map(Name, own))
    return main_effects(left, tuple(predictors)), replace(
        x,
        names=(*x.names, *own),
        column=lambda name: y.column(sources[name]) if name in sources else x.column(name),
        index=y.index if x.index is None else x.index,
    )


def _same_values(one: Any, other: Any) -> bool:
    return pd.Series(unwrapped(one)).equals(pd.Series(unwrapped(other)))


def _rows(chosen: Any, lost: Any) -> tuple[Any, Any, int]:
    """Return the rows to keep, each chosen row's place among them or -1, and how many are lost."""
    if lost is None:
        return slice(None) if chosen is None else chosen, None, 0
    keep = ~lost if chosen is None else ~lost[chosen]
    rows = np.flatnonzero(keep) if chosen is None else chosen[keep]
    return rows, np.where(keep, np.cumsum(keep) - 1, -1), len(keep) - len(rows)


def _with_sparse_x(coded: Coded, counts: Tokens) -> Coded:
    term = BagTerm("x", None, tokens=tuple(f"x{j + 1}" for j in range(counts.counts.shape[1])))
    design = replace(coded.design, bags={"x": term})
    inputs = replace(coded.inputs, bags=(term.bag(counts),))
    return replace(coded, design=design, inputs=inputs, tokens={"x": counts})


def _check_varies(response: Response, y: Any) -> None:
    if y.shape[1:] > (1,) and np.count_nonzero(filled := y.any(axis=0)) == 1:
        empty = [name for name, has in zip(response.columns, filled, strict=True) if not has]
        raise PynnetError(
            f"In the response {response.name}, {listed(empty, 5)} is 0 in all the rows used, so "
            "only one outcome occurs. Check subset, weights and missing values."
        )
    # One row of counts, unlike one number, says something about proportions.
    if (y != y[0]).any() or (len(y) == 1 and y.size > 1):
        return
    if response.levels is not None:
        raise PynnetError(
            f"The response {response.name} has only the class {response.levels[y[0]]!r} in the "
            "rows used. A classifier needs two or more: check subset, weights and missing values."
        )
    raise PynnetError(
        f"The response {response.name} is constant ({', '.join(f'{v:g}' for v in y[0])}) in the "
        "rows used, so there is nothing to fit. Check subset, weights and missing values."
    )


def _name(argument: Any, table: Table) -> str | None:
    """Name weights or groups. A Series keeps its name through arithmetic, so compare it too."""
    if isinstance(argument, str):
        return argument
    name = getattr(argument, "name", None)
    known = isinstance(name, str) and name in table.names
    return name if known and _same_values(argument, table.column(str(name))) else None
