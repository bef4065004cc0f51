"""The terms ``s(x)`` and ``s(x, k=)``. Their value is x, which `additive` gives a spline."""

from collections.abc import Collection
from typing import Any, cast

import numpy as np

from pynnet.errors import PynnetError
from pynnet.formula.syntax import Call, Const, Node, is_call, r_text, walk
from pynnet.tables.values import Factor

LEAST_DIMENSION = 3  # a constant, a line and one curve
MOST_DIMENSION = 500  # the basis takes time in proportion to its cube
OTHER_SMOOTHS = ("te", "ti", "t2")  # mgcv's, of several variables

JOINT_ADVICE = "additive() smooths one variable at a time. For a joint effect use nnet() or bnn()."
_ADVICE = {
    "by": "Fit each group alone, with subset=, or let nnet() or bnn() find the interaction.",
    "bs": "Every smooth is a thin-plate regression spline. For random effects, see groups=.",
    "fx": "For a spline without a penalty, write ns(x, df).",
    "df": "k is the basis's dimension, and REML chooses the degrees of freedom within it.",
}


def smooth_value(x: Any, k: Any = None) -> Any:
    """Compute ``s(x, k=)``, which is x."""
    if isinstance(x, Factor):
        raise PynnetError("a factor has no curve to smooth. Write it without s().")
    if not isinstance(x, np.ndarray) or x.dtype == object:
        raise PynnetError("it takes one column of numbers.")
    whole = isinstance(k, float) and k.is_integer()
    if k is not None and not (whole and LEAST_DIMENSION <= k <= MOST_DIMENSION):
        raise PynnetError(f"k must be a whole number from {LEAST_DIMENSION} to {MOST_DIMENSION}.")
    return x


def smoothed(node: Node) -> Node:
    """Return the x of ``s(x)``."""
    return cast(Call, node).args[cast(Call, node).names.index("")]


def dimension_of(tree: Node) -> int | None:
    """Return the k of a learnt ``s(x, k=)``, if it has one."""
    given = dict(zip(cast(Call, tree).names, cast(Call, tree).args, strict=True)).get("k")
    return int(given.value) if isinstance(given, Const) and given.value else None


def check_smooths(expressions: dict[str, Node], in_products: Collection[str], taken: bool) -> None:
    """Refuse any s() that is not a term of its own, or that the model has not `taken`."""
    for label, tree in expressions.items():
        for node in walk(tree):
            if not isinstance(node, Call) or not is_call(node, "s"):
                continue
            if not taken:
                raise PynnetError(
                    f"Only additive() takes {r_text(node)}. A network needs no s(), since its "
                    "hidden units find the curves: write the variable alone. For a curve in "
                    "linear() or multinom(), write ns(x, df) or poly(x, degree)."
                )
            if node is not tree or label in in_products:
                raise PynnetError(
                    f"{r_text(node)} must be a term of its own, added with +. It cannot be the "
                    "response, part of an interaction or inside another function."
                )
            for name in node.names:
                if name not in ("", "k"):
                    advice = _ADVICE.get(name, "Its only option is k.")
                    raise PynnetError(f"{label}: s() does not take {name}=. {advice}")
            if node.names.count("") != 1:
                raise PynnetError(
                    f"{label}: s() takes one variable, and k by name, as in s(x, k=5). "
                    + JOINT_ADVICE
                )
