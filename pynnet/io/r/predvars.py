"""R's predvars as trees that mean here what they meant when R fitted the model.

R keeps no predictors. So an expression whose meaning rests on them is refused.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pynnet.errors import PynnetError, warn
from pynnet.formula.evaluate import BUILT_IN_NAMES, Learnt, Scope
from pynnet.formula.functions import SUMMARIES
from pynnet.formula.names import CONSTANTS
from pynnet.formula.syntax import Call, Const, Name, Node, call, is_call, names_in, r_text, walk
from pynnet.tables.values import NA_LEVEL, Factor, Matrix, Value, has_any_type, vector

RANKS = ("as.numeric", "as.double", "as.integer")
"""The functions that turn a factor into its codes, and leave numbers as they are."""

_R_FUNCTIONS = {name for name in BUILT_IN_NAMES if not name.startswith("np.")}
_R_FUNCTIONS -= {"center", "Treatment"}
# These change no row's label. xlevels and contrasts hold the order and coding that they gave.
_REORDERING = ("(", "I", "as.factor", "as.ordered", "relevel", "droplevels", "C")
_NEED_NUMBERS = ("+", "-", "*", "/", "^", "<", "<=", ">", ">=", "log", "sqrt")
_FACTOR_ARGUMENTS = ("x", "levels", "labels", "exclude", "ordered")


def read_predvar(
    label: str,
    tree: Node,
    levels: tuple[Any, ...] | None,
    prototypes: Mapping[str, Value],
    kinds: Mapping[str, str],
) -> tuple[Node, Value]:
    """Return the tree for new data, and a value of the type that it gives.

    `levels` are a factor's xlevels, with None for NA, and `kinds` the variables' classes in R.
    """
    reader = _Reader(label, prototypes, kinds)
    if levels is None:
        learnt = reader.fixed(tree)
        if not isinstance(learnt.value, Value):
            raise reader.unknowable()
        return learnt.tree, learnt.value
    named = tuple(NA_LEVEL if level is None else level for level in levels)
    if len(set(named)) < len(named):
        raise PynnetError(f"{label} has both NA and the text 'NA' as levels. Rename that text.")
    if not isinstance(tree, Name) or None in levels:
        inner = reader.labels(tree)
        kept = {"exclude": Const(None)} if None in levels and isinstance(inner, Name) else {}
        tree = call("factor", inner, levels=Const(named), **kept, **{".strict": Const(True)})
    return tree, Factor(np.empty(0, dtype=np.int64), named)


def warn_of_codes(label: str, tree: Node, prototypes: Mapping[str, Value]) -> None:
    """Warn where a variable is most likely numbers, but R would have used a factor's codes."""
    calls = [node for node in walk(tree) if isinstance(node, Call)]
    in_sums = {arg for node in calls if node.function in _NEED_NUMBERS for arg in node.args}
    for node in calls:
        by_order = (
            node.function == "factor" and "levels" not in node.names and "labels" in node.names
        )
        args = node.args[node.function == "ifelse" :]
        for arg in args if by_order or node.function in ("ifelse", "cbind") else ():
            if isinstance(arg, Name) and has_any_type(prototypes[arg.name]) and arg not in in_sums:
                warn(
                    f"R did not keep whether {arg.name} was a factor, and {label} takes it as "
                    f"numbers. If it was one, give its codes, as R's as.integer({arg.name}) does."
                )


class _Reader:
    """Tries an expression on two sets of made-up rows, which must teach it nothing."""

    def __init__(
        self, label: str, prototypes: Mapping[str, Value], kinds: Mapping[str, str]
    ) -> None:
        self.label, self.prototypes, self.kinds = label, prototypes, kinds

    def labels(self, node: Node) -> Node:
        """Return a tree that gives each row its label, whatever the order of the levels."""
        if not isinstance(node, Call):
            return node
        if node.function in _REORDERING:
            return self.labels(node.args[0])
        if node.function == "addNA":
            return call("factor", self.labels(node.args[0]), exclude=Const(None))
        if node.function == "interaction":
            pairs = zip(node.names, node.args, strict=True)
            sep = {key: self.constant(arg) for key, arg in pairs if key == "sep"}
            crossed = (arg for key, arg in zip(node.names, node.args, strict=True) if not key)
            return call("interaction", *map(self.labels, crossed), **sep)
        if node.function not in ("factor", "ordered"):
            return self.fixed(node).tree
        given = {key: arg for key, arg in zip(node.names, node.args, strict=True) if key}
        unnamed = (arg for key, arg in zip(node.names, node.args, strict=True) if not key)
        given |= zip((key for key in _FACTOR_ARGUMENTS if key not in given), unnamed, strict=False)
        for key in given.keys() - {*_FACTOR_ARGUMENTS}:
            raise PynnetError(f"{self.label} has the argument {key}. Spell it out and fit again.")
        x = given.pop("x")
        given.pop("ordered", None)
        if "labels" not in given and names_in(given.get("levels", Const(None))):
            del given["levels"]  # as in levels = unique(g): xlevels has them
        constants = {key: self.constant(arg) for key, arg in given.items()}
        by_order = "labels" in given and "levels" not in given
        if by_order and not isinstance(self.fixed(given["labels"]).value, tuple):
            raise self.unknowable()  # R numbers a single label, once for each value
        inner = self.fixed(x).tree if by_order else self.labels(x)
        return call("factor", inner, **constants) if constants else inner

    def constant(self, node: Node) -> Node:
        """Compute an argument that must not depend on the data."""
        if not isinstance(tree := self.fixed(node).tree, Const):
            raise self.unknowable()
        return tree

    def fixed(self, tree: Node) -> Learnt:
        """Put a tree in its usual form."""
        tree = _with_degree(tree)
        for node in walk(tree):
            if isinstance(node, Call):
                self._check(node)
        try:
            one, other = (self._scope(tree, shift).learn(tree) for shift in (0, 4))
        except PynnetError as error:
            raise self.unknowable() from error
        has_learnt_levels = any(".strict" in getattr(n, "names", ()) for n in walk(one.tree))
        if has_learnt_levels or r_text(one.tree) != r_text(other.tree):
            raise self.unknowable()
        return one

    def _check(self, node: Call) -> None:
        if node.function not in _R_FUNCTIONS:
            raise PynnetError(f"{self.label} calls {node.function}(), which is not built in.")
        if node.function in SUMMARIES and self.prototypes.keys() & set(names_in(node)):
            raise self.unknowable()
        if node.function not in RANKS:
            return
        inner = node.args[0]
        while isinstance(inner, Call) and inner.function in ("(", "I", "C"):
            inner = inner.args[0]
        if is_call(inner, "interaction", "relevel"):
            raise self.unknowable()
        name = inner.name if isinstance(inner, Name) else ""
        if has_any_type(self.prototypes.get(name)) or self.kinds.get(name) == "character":
            raise PynnetError(
                f"{self.label} means one thing if {name} was a factor and another if it was not, "
                f"and R did not keep which. Make {r_text(node)} a column of the data and fit again."
            )

    def _scope(self, tree: Node, shift: int) -> Scope:
        """Make up rows. Numbers can stand for a variable of any type."""
        values = np.arange(7.0 + shift) + 1 + shift / 3
        rows: dict[str, Value] = {}
        for name in self.prototypes.keys() & set(names_in(tree)):
            like = self.prototypes[name]
            if isinstance(like, Matrix):
                rows[name] = Matrix(np.outer(values, np.ones(len(like.names))), like.names)
            elif isinstance(like, Factor) and like.levels:
                rows[name] = replace(like, codes=np.arange(len(values)) % len(like.levels))
            else:
                rows[name] = values
        return Scope(rows, CONSTANTS, {})

    def unknowable(self) -> PynnetError:
        """Explain that the file lacks what the expression needs."""
        return PynnetError(
            f"{self.label} depends on the training data or on a variable in R, and R did not keep "
            "how. Make it a column of the data and fit again."
        )


def _with_degree(tree: Node) -> Node:
    """Read the k of poly(x, k) from the coefficients, since R keeps only its name."""
    match tree:
        case Call("poly", (x, Name(), Const(dict(coefs))), ("", "" | "degree", "coefs")):
            degree = Const(float(len(vector(coefs["alpha"]))))
            return call("poly", x, degree=degree, coefs=Const(coefs))
    return tree
