"""R's operators, and its functions of numbers."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from pynnet.arguments import check_memory
from pynnet.errors import PynnetError
from pynnet.formula.contrasts import level_position
from pynnet.tables.values import (
    Factor,
    Matrix,
    Value,
    as_factor,
    factor_of,
    level_text,
    logical,
    matrix,
    missing,
    numbers,
    objects,
    vector,
)

Function = Callable[..., Any]


def elementwise(function: Function) -> Function:
    """Extend a function of arrays to logicals, and to matrices, which keep their names."""

    def apply(*args: Any) -> Any:
        if isinstance(function, np.ufunc) and len(args) != function.nin:
            raise PynnetError(f"it takes {function.nin} argument(s), not {len(args)}.")
        result = function(*(numbers(arg).T for arg in args))
        if result.dtype == bool:
            return logical(result)
        wide = next((arg for arg in args if isinstance(arg, Matrix)), None)
        return result if wide is None else Matrix(result.T, wide.names)

    return apply


def _is_text(value: Any) -> bool:
    if isinstance(value, Factor):
        return value.kind != "logical"
    return not isinstance(value, Value) and any(isinstance(item, str) for item in vector(value))


def _texts(value: Any) -> Any:
    factor = as_factor(value)
    return factor.per_row(objects([level_text(level) for level in factor.levels]), None)


def _compare(test: Function, left: Any, right: Any) -> Factor:
    if _is_text(left) or _is_text(right):
        if test in (operator.eq, operator.ne):
            left, right = _texts(left), _texts(right)
            return logical(test(left, right), missing(left) | missing(right))
        scale = left if isinstance(left, Factor) else right
        if not (isinstance(scale, Factor) and scale.ordered):
            numbers(scale)
            raise PynnetError("only numbers and ordered factors have an order.")
        left, right = (
            side.with_levels(scale.levels).ranks()
            if isinstance(side, Factor)
            else level_position(scale.levels, level_text(side)) + 1
            for side in (left, right)
        )
    left, right = numbers(left), numbers(right)
    return logical(test(left, right), np.isnan(left) | np.isnan(right))


def _either(decisive: bool, left: Any, right: Any) -> Factor:
    """Compute | (`decisive` is True) or &. A decisive side settles it even beside an NA."""
    left, right = numbers(left), numbers(right)
    settled = [((side != 0) == decisive) & ~np.isnan(side) for side in (left, right)]
    known = settled[0] | settled[1]
    return logical(known == decisive, ~known & (np.isnan(left) | np.isnan(right)))


def _among(x: Any, table: Any) -> Factor:
    if not _is_text(x) and not _is_text(table):
        x, table = numbers(x), numbers(table)
        return logical(np.isin(x, table) | (np.isnan(x) & np.isnan(table).any()))
    factor, wanted = as_factor(x), set(_texts(table))
    found = [level_text(level) in wanted for level in factor.levels]
    return logical(factor.per_row(found, None in wanted))


def _ifelse(test: Any, yes: Any, no: Any) -> Any:
    test = np.atleast_1d(numbers(test))
    if _is_text(yes) or _is_text(no):
        chosen = np.where(test != 0, _texts(yes), _texts(no))
        return factor_of(np.where(np.isnan(test), None, chosen))
    result = np.where(np.isnan(test), np.nan, np.where(test != 0, numbers(yes), numbers(no)))
    if all(isinstance(side, bool | Factor) for side in (yes, no)):
        return logical(result == 1, np.isnan(result))
    return result


def _as_numeric(x: Any) -> Any:
    if not isinstance(x, Factor) or x.kind == "logical":
        return numbers(x)
    if x.kind == "text":
        return x.per_row([float(level) for level in x.levels], np.nan)
    return x.ranks()


def _parallel(function: Function, skipping: Function, *args: Any, na_rm: bool = False) -> Any:
    return reduce(elementwise(skipping if na_rm else function), args)


def _log(x: Any, base: Any = None) -> Any:
    if base is None:
        return elementwise(np.log)(x)
    if isinstance(base, float) and base in (2, 10):  # log(1000) / log(10) is just below 3
        return elementwise(np.log2 if base == 2 else np.log10)(x)
    return elementwise(lambda a, b: np.log(a) / np.log(b))(x, base)


def _round(x: Any, digits: float = 0) -> Any:
    """Take the nearer of the two neighbours, and on a tie the even one: 0.15 is nearer 0.1."""
    power = 10.0 ** abs(int(digits))
    shift, back = (np.multiply, np.divide) if digits >= 0 else (np.divide, np.multiply)

    def nearer(a: Any) -> Any:
        steps = np.floor(shift(a, power))
        down, up = back(steps, power), back(np.ceil(shift(a, power)), power)
        below, above = a - down, up - a
        return np.where((below < above) | ((below == above) & (steps % 2 == 0)), down, up)

    return elementwise(nearer)(x)


def _sequence(start: float, to: float, by: float | None = None, length_out: Any = None) -> Any:
    by = by or (1.0 if to >= start else -1.0)
    count = int(length_out or (to - start) / by + 1 + 1e-10)
    check_memory("The sequence", 100 * count, "Use a shorter one.")
    return np.linspace(start, to, count) if length_out else start + by * np.arange(count)


def cbind(columns: list[Any], names: list[str]) -> Any:
    """Join columns. Unnamed ones have the name ""."""
    length = max(len(column) if isinstance(column, Value) else 1 for column in columns)
    arrays = [a if a.ndim else np.full(length, a) for a in map(numbers, columns)]
    pairs = zip(columns, names, strict=True)
    labels = [n for c, name in pairs for n in (c.names if isinstance(c, Matrix) else [name])]
    return matrix(np.column_stack(arrays), labels if any(labels) else None)


def _summary(function: Function) -> Function:
    """Summarise the values present, with or without R's na.rm."""

    def apply(x: Any, *args: Any, na_rm: bool = True, **options: Any) -> Any:
        values = numbers(x)
        present = values[~np.isnan(values)]
        if not present.size:
            raise PynnetError("it has no values to summarise.")
        return function(present, *args, **options)

    return apply


def _extreme(function: Function, *args: Any, na_rm: bool = True) -> float:
    return function([_summary(function)(arg) for arg in args])


_UFUNCS: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("abs", "sqrt", "floor", "trunc", "sign")},
    **{name: getattr(np, name) for name in ("exp", "expm1", "log2", "log10", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
    **{"ceiling": np.ceil, "*": np.multiply, "/": np.divide, "^": np.power},
    **{"%%": np.mod, "%/%": np.floor_divide},
    "+": lambda a, b=0.0: a + b,
    "-": lambda a, b=None: -a if b is None else a - b,
    "plogis": lambda x: 1 / (1 + np.exp(-x)),
    "qlogis": lambda p: np.log(p / (1 - p)),
    "np.clip": np.clip,
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}

FUNCTIONS: dict[str, Function] = {
    **{name: elementwise(function) for name, function in _UFUNCS.items()},
    **{sign: partial(_compare, getattr(operator, name)) for sign, name in _COMPARISONS.items()},
    **dict.fromkeys(["(", "I"], lambda x: x),
    "offset": elementwise(np.positive),
    "|": partial(_either, True),
    "&": partial(_either, False),
    "!": lambda x: _compare(operator.eq, numbers(x), 0.0),
    "%in%": _among,
    ":": _sequence,
    "seq": lambda *args, **kw: _sequence(*([kw.pop("from")] if "from" in kw else []), *args, **kw),
    "numeric": lambda length=0: (0.0,) * min(int(length), 1),  # R writes no knots as numeric(0).
    "list": lambda *args, **named: named or args,
    "log": _log,
    "round": _round,
    "np.round": lambda x, digits=0: elementwise(lambda a: np.round(a, int(digits)))(x),
    "pmin": partial(_parallel, np.minimum, np.fmin),
    "pmax": partial(_parallel, np.maximum, np.fmax),
    "ifelse": _ifelse,
    "is.na": lambda x: logical(missing(x)),
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": lambda x: np.trunc(_as_numeric(x)),
    "as.logical": lambda x: _compare(operator.ne, numbers(x), 0.0),
    "as.character": lambda x: factor_of(_texts(x)),
    "nchar": lambda x: (f := as_factor(x)).per_row([len(level_text(t)) for t in f.levels], np.nan),
    "rowSums": lambda x: numbers(x).sum(axis=1),
    "rowMeans": lambda x: numbers(x).mean(axis=1),
}

SUMMARIES: dict[str, Function] = {
    "mean": _summary(lambda x: np.mean(x)),
    "median": _summary(lambda x: np.median(x)),
    "sum": _summary(lambda x: np.sum(x)),
    "sd": _summary(lambda x: np.std(x, ddof=1)),
    "var": _summary(lambda x: np.var(x, ddof=1)),
    "np.std": _summary(lambda x, ddof=0: np.std(x, ddof=ddof)),
    "np.var": _summary(lambda x, ddof=0: np.var(x, ddof=ddof)),
    "range": _summary(lambda x: (x.min(), x.max())),
    "IQR": _summary(lambda x: np.subtract(*np.quantile(x, [0.75, 0.25]))),
    "quantile": _summary(lambda x, probs=(0, 0.25, 0.5, 0.75, 1): np.quantile(x, probs)),
    "min": partial(_extreme, np.min),
    "max": partial(_extreme, np.max),
    "length": lambda x: float(len(x)),
}
