"""Evaluating syntax trees, and fixing in them whatever was learnt from the data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pynnet.errors import PynnetError
from pynnet.formula import bases, factors
from pynnet.formula.functions import FUNCTIONS, SUMMARIES, Function, cbind, elementwise
from pynnet.formula.smooths import smooth_value
from pynnet.formula.syntax import Call, Const, Name, Node, call, r_text
from pynnet.tables.checks import check_finite, check_text
from pynnet.tables.reading import has_rows, read_column
from pynnet.tables.values import Factor, Matrix, Value, as_factor, numbers, plain, vector

_BUILT_IN: dict[str, Function] = {
    **FUNCTIONS,
    **SUMMARIES,
    **{name: getattr(bases, name) for name in ("scale", "poly", "bs", "ns")},
    **{name: getattr(factors, name) for name in ("factor", "relevel", "interaction", "cut")},
    "s": smooth_value,
    "C": factors.with_contrast,
    "contr.treatment": factors.treatment,
    "Treatment": lambda reference=0.0: factors.treatment(
        base=reference + 1 if isinstance(reference, float) else reference
    ),
    **{f"contr.{name}": partial(lambda name, n=None: name, name) for name in ("sum", "helmert")},
    "contr.poly": lambda n=None: "poly",
}
# Each gives the function that new data goes through, and that function's constants.
_LEARNERS: dict[str, tuple[str, Function]] = {
    **{name: (name, getattr(bases, f"learn_{name}")) for name in ("scale", "poly", "bs", "ns")},
    **{name: (name, getattr(factors, f"learn_{name}")) for name in ("factor", "relevel", "cut")},
    **dict.fromkeys(["as.factor", "droplevels"], ("factor", factors.learn_factor)),
    **dict.fromkeys(
        ["ordered", "as.ordered"], ("factor", partial(factors.learn_factor, ordered=True))
    ),
    "addNA": ("factor", factors.learn_add_na),
    "center": ("scale", partial(bases.learn_scale, scale=False)),
}
_NUMPY_NAMES = {"where": "ifelse", "abs": "abs"} | {
    name: name for name in ("mean", "median", "sum", "min", "max", "quantile")
}
_NEED_FINITE = {"scale", "center", "poly", "bs", "ns", "mean", "sd", "var"}
BUILT_IN_NAMES = frozenset({*_BUILT_IN, *_LEARNERS, "c", "cbind"})


def built_in(name: str) -> Function | None:
    """Find one of R's functions, or NumPy's by a name such as ``np.log``."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    module, _, short = name.partition(".")
    if module not in ("np", "numpy"):
        return None
    if isinstance(ufunc := vars(np).get(short), np.ufunc):
        return elementwise(ufunc)
    return _BUILT_IN.get(_NUMPY_NAMES.get(short, f"np.{short}"))


class Learnt(NamedTuple):
    """An expression's value, the tree for new data, and the tree for learning it again."""

    value: Any
    tree: Node
    recipe: Node


@dataclass(frozen=True)
class Scope:
    """What the names in a tree stand for."""

    variables: Mapping[str, Value]
    constants: Mapping[str, Any]
    functions: Mapping[str, Function]

    def evaluate(self, node: Node) -> Any:
        """Compute a tree that has nothing left to learn."""
        if isinstance(node, Const):
            return node.value
        if isinstance(node, Name):
            return self.variables[node.name]
        return self._apply(node, [self.evaluate(arg) for arg in node.args], node)

    def learn(self, node: Node) -> Learnt:
        """Compute a tree, and put into it the constants that the data and the caller gave."""
        if isinstance(node, Name) and node.name not in self.variables:
            node = Const(self.constants[node.name])
        if not isinstance(node, Call):
            return Learnt(self.evaluate(node), node, node)
        parts = [self.learn(arg) for arg in node.args]
        values = [part.value for part in parts]
        tree = replace(node, args=tuple(part.tree for part in parts))
        recipe = replace(node, args=tuple(part.recipe for part in parts))
        if node.function in _NEED_FINITE:
            check_finite(dict(zip(map(r_text, node.args), values, strict=True)), True, None)
        if node.function in _LEARNERS and node.function not in self.functions:
            function, learner = _LEARNERS[node.function]
            constants = self._run(learner, node, values, node)
            data = [part for part in parts if isinstance(part.value, Value)]
            fixed = {name: Const(value) for name, value in constants.items()}
            tree = call(function, *(part.tree for part in data), **fixed)
            values = [*(part.value for part in data), *constants.values()]
            if function in ("factor", "relevel"):
                recipe = call(function, *(part.recipe for part in data), **fixed)
            elif function == "cut":
                recipe = _cut_recipe(recipe, fixed["labels"])
        value = self._apply(tree, values, node)
        if isinstance(value, Value):
            return Learnt(value, tree, recipe)
        from_data = any(not isinstance(part.recipe, Const) for part in parts)
        return Learnt(value, Const(value), recipe if from_data else Const(value))

    def _apply(self, node: Call, values: list[Any], source: Call) -> Any:
        name = node.function
        if name in self.functions:
            return self._run(partial(_own, name, self.functions[name]), node, values, source)
        if name in ("c", "cbind"):
            pairs = zip(node.names, source.args, strict=True)
            names = [key or (arg.name if isinstance(arg, Name) else "") for key, arg in pairs]
            unnamed = replace(node, names=("",) * len(values))
            join = _join if name == "c" else lambda *columns: cbind(list(columns), names)
            return self._run(join, unnamed, values, source)
        result = self._run(built_in(name), node, values, source)
        by_row = name.rpartition(".")[2] not in SUMMARIES and isinstance(result, Value)
        if by_row and any(isinstance(value, Value) for value in values):
            return result
        return as_constant(result)

    def _run(self, function: Any, node: Call, values: list[Any], source: Call) -> Any:
        pairs = list(zip(node.names, values, strict=True))
        positional = [value for key, value in pairs if not key]
        named = {key.replace(".", "_"): value for key, value in pairs if key}
        try:
            with np.errstate(all="ignore"):
                return function(*positional, **named)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            for arg, value in zip(node.args, values, strict=True):
                is_text = isinstance(value, Factor) and value.kind == "text"
                if is_text and isinstance(arg, Name) and "needs numbers" in str(error):
                    check_text(arg.name, value)
            shown = shorten(r_text(source), 100, placeholder=" ...)")
            raise PynnetError(f"Cannot compute {shown}: {error}") from error


def _join(*values: Any) -> tuple[Any, ...]:
    return tuple(item for value in values for item in vector(value))


def _cut_recipe(node: Call, labels: Const) -> Call:
    """Keep the labels, so that bins learnt again make the same columns."""
    positional = [arg for key, arg in zip(node.names, node.args, strict=True) if not key]
    named = {key: arg for key, arg in zip(node.names, node.args, strict=True) if key}
    order = ("x", "breaks", "labels", "include.lowest", "right", "dig.lab", "ordered_result")
    free = (key for key in order if key not in named)
    named |= dict(zip(free, positional, strict=False)) | {"labels": labels, ".open": Const(True)}
    return call("cut", named.pop("x"), **named)


def as_constant(value: Any) -> Any:
    """Turn NumPy's and pandas' values into plain ones: floats, texts, logicals and tuples."""
    if isinstance(value, Factor):
        value = value.labels()
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if has_rows(value):
        rows = value.to_numpy() if isinstance(value, pd.DataFrame) else value
        return tuple(map(as_constant, rows))
    value = plain(value)
    return float(value) if type(value) is int else value


def _own(name: str, function: Function, *args: Any, **named: Any) -> Any:
    """Call a function of the user's, with a Series for each column."""

    def given(value: Any) -> Any:
        if isinstance(value, Factor):
            if value.kind == "categorical":
                return pd.Series(value.categorical())
            return pd.Series(value.labels()).infer_objects()
        if isinstance(value, Matrix):
            return value.values.copy()
        if isinstance(value, np.ndarray):
            return pd.Series(value if value.dtype == object else numbers(value), copy=True)
        return int(value) if isinstance(value, float) and value.is_integer() else value

    result = function(*map(given, args), **{key: given(value) for key, value in named.items()})
    rows = [len(value) for value in (*args, *named.values()) if isinstance(value, Value)]
    if rows and has_rows(result) and len(result) == rows[0]:
        return read_column(f"{name}()", result)
    return as_constant(result)


def column_value(label: str, value: Any, length: int) -> Value:
    """Return a whole expression's value, or refuse one without a value for each row."""
    if not isinstance(value, Value) or len(value) != length:
        raise PynnetError(
            f"{label} does not have a value for each of the {length:,} rows. "
            "Use a column of the data in it."
        )
    return as_factor(value) if isinstance(value, np.ndarray) and value.dtype == object else value
