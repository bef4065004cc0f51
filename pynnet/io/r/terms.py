"""A design as the terms, levels and contrasts from which R builds the same model matrix."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from pynnet.data.design import Design
from pynnet.errors import PynnetError
from pynnet.formula.columns import Expression, lay_out
from pynnet.formula.parser import parse
from pynnet.formula.syntax import BINARY, UNARY, Call, Const, Name, Node, call, is_call, r_text
from pynnet.formula.terms import formula_text
from pynnet.io.r.predvars import RANKS
from pynnet.io.r.rds import Attributed, r_matrix, r_texts
from pynnet.tables.spelling import number_text
from pynnet.tables.values import NA_LEVEL, Factor, has_any_type, level_text, vector

_MATHS = ("abs", "sqrt", "floor", "trunc", "sign", "exp", "expm1", "log", "log2", "log10", "log1p")
_ANGLES = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_BASE = (
    *(*BINARY, *UNARY, *RANKS, *_MATHS, *_ANGLES, *(f"a{name}" for name in _ANGLES), "atan2"),
    *("(", "I", "ceiling", "round", "pmin", "pmax", "ifelse", "is.na", "as.logical", "nchar"),
    *("as.character", "rowSums", "rowMeans", "cbind", "scale", "factor", "cut", "interaction"),
)
# A fit in a file has no environment, so R finds only base functions without their package.
_IN_R = {
    **{name: name for name in _BASE},
    **{name: f"stats::{name}" for name in ("poly", "plogis", "qlogis")},
    **{name: f"splines::{name}" for name in ("bs", "ns")},
    **{f"np.{name}": name for name in (*_MATHS, *_ANGLES, "round")},
    **{f"np.arc{name}": f"a{name}" for name in (*_ANGLES, "tan2")},
    **{"np.ceil": "ceiling", "np.absolute": "abs", "np.power": "^", "np.where": "ifelse"},
    **{"np.minimum": "pmin", "np.maximum": "pmax", "offset": "I"},
}


def formula_parts(design: Design) -> dict[str, Any]:
    """Return a fit's `terms`, `coefnames`, `xlevels` and `contrasts`.

    R's predict ignores offsets, so each becomes an ordinary term, after all the others.
    """
    for name in design.functions:
        if any(f"{name}(" in r_text(part.tree) for part in design.expressions.values()):
            raise PynnetError(
                f"The formula calls your Python function {name}(), which R cannot run. Make its "
                "result a column of the data and fit again."
            )
    renamed = {label: "I" + label.removeprefix("offset") for label in design.offsets}
    for label in design.offsets:
        while renamed[label] in design.expressions:
            renamed[label] = f"I({renamed[label]})"
    expressions = {
        renamed.get(label, label): replace(expression, label=renamed.get(label, label))
        for label, expression in design.expressions.items()
    }
    terms = [*design.term_factors.values(), *((label,) for label in renamed.values())]
    blocks = lay_out(terms, expressions, design.intercept)
    factors = {_column(e): e for e in expressions.values() if e.levels is not None}
    parts = {
        "terms": _terms(design, expressions, terms),
        "coefnames": r_texts(name for block in blocks for name in block.names()),
        "xlevels": {k: r_texts(e.levels) for k, e in factors.items() if _class(e) == "factor"},
    }
    contrasts = {name: _contrast(e) for name, e in factors.items() if e.contrast}
    return parts | ({"contrasts": contrasts} if contrasts else {})


def _column(expression: Expression) -> str:
    """Name an expression's column in R's model frame."""
    source = parse(expression.label)
    return source.name if isinstance(source, Name) else expression.label


def _class(expression: Expression) -> str | None:
    if expression.levels is not None:
        logical = tuple(map(repr, expression.levels)) == ("False", "True")
        return "logical" if logical and not is_call(expression.tree, "factor") else "factor"
    plain = isinstance(expression.tree, Name)
    width = len(expression.suffixes)
    return None if not plain else "numeric" if width == 1 else f"nmatrix.{width}"


def _terms(
    design: Design, expressions: dict[str, Expression], terms: list[tuple[str, ...]]
) -> Attributed:
    response, labels = design.response, [":".join(term) for term in terms]
    rows = {label: i for i, label in enumerate(expressions, 1)}
    codes = np.zeros((1 + len(rows), len(terms)), np.int32)
    # R itself recodes the first factor of a model with no intercept.
    for j, block in enumerate(lay_out(terms, expressions, True)):
        for part in block.parts:
            indicators = part.expression.levels is not None and part.contrast is None
            codes[rows[part.expression.label], j] = 1 + indicators
    # As symbols, the variables name their columns exactly as xlevels and contrasts do.
    variables = [Name(_column(e)) for e in (response.expression, *expressions.values())]
    computed = [_predvar(expression, design) for expression in expressions.values()]
    classes = {_column(e): _class(e) for e in expressions.values() if _class(e)}
    for name in design.variables:  # R passes over these, and from_r() learns their type
        if isinstance(design.prototypes[name], np.ndarray):
            classes.setdefault(name, "numeric")
        elif getattr(design.prototypes[name], "kind", "") == "logical":
            classes.setdefault(name, "logical")
    if response.levels:
        kinds = {type(level) for level in response.levels}
        kind = "logical" if kinds == {bool} else "numeric" if kinds <= {int, float} else "factor"
        classes[variables[0].name] = kind
    attributes = {
        "variables": call("list", *variables),
        "factors": r_matrix(codes, [response.name, *rows], labels) if terms else codes.ravel(),
        "term.labels": r_texts(labels),
        "order": np.array([len(term) for term in terms], np.int32),
        "intercept": int(design.intercept),
        "response": 1,
        "class": r_texts(["terms", "formula"]),
        "predvars": call("list", variables[0], *computed),
        "dataClasses": Attributed(r_texts(classes.values()), {"names": r_texts(classes)}),
    }
    return Attributed(
        _as_written(parse(formula_text(response.name, labels, design.intercept))), attributes
    )


def _as_written(node: Node) -> Node:
    """Turn the words that the parser took for constants, such as contr.sum, back into names."""
    if isinstance(node, Call):
        return replace(node, args=tuple(map(_as_written, node.args)))
    is_word = isinstance(node, Const) and node.text and isinstance(node.value, str)
    return Name(r_text(node)) if is_word else node


def _contrast(expression: Expression) -> Any:
    contrast, levels = expression.contrast, expression.levels
    assert contrast is not None and levels is not None
    if contrast.name:
        return contrast.name
    matrix = contrast.matrix
    if matrix is None:
        matrix = np.delete(np.eye(len(levels)), contrast.base, axis=1)
    return r_matrix(matrix, levels, contrast.suffixes)


def _predvar(expression: Expression, design: Design) -> Node:
    """Return what R must compute. xlevels and contrasts then order and code a factor's levels."""
    tree = expression.tree
    while isinstance(tree, Call) and tree.function in ("C", "relevel"):
        tree = tree.args[0]
    if _class(expression) == "factor":
        tree = _as_factor(tree, expression.levels or ())
    return _in_r(tree, design, "factor")


def _as_factor(tree: Node, levels: tuple[Any, ...]) -> Node:
    """Turn numbers into a factor, with levels of the type that xlevels spells."""
    if isinstance(tree, Call) and tree.function == "factor":
        given: dict[str, Any] = dict(zip(tree.names[1:], tree.args[1:], strict=True))
        if "labels" not in given:
            own = {level: level for level in levels}
            given["levels"] = Const(tuple(own.get(v, v) for v in vector(given["levels"].value)))
        return call("factor", tree.args[0], **given)
    if all(isinstance(level, str) for level in levels):
        return tree
    return call("factor", tree, levels=Const(levels))


def _in_r(node: Node, design: Design, within: str) -> Node:
    if isinstance(node, Const):
        return node
    if isinstance(node, Name):
        return node if within == "factor" else _variable(node, design, within)
    function = _IN_R.get(node.function.replace("numpy.", "np."))
    if function is None:
        raise PynnetError(
            f"R has no equal of {r_text(node)} in this formula. Write it with R's functions, or "
            "make it a column of the data, and fit again."
        )
    pairs = [pair for pair in zip(node.names, node.args, strict=True) if pair[0][:1] != "."]
    if function == "interaction":
        pairs = [
            (
                key,
                _as_factor(arg, design.levels.get(arg.name, ())) if isinstance(arg, Name) else arg,
            )
            for key, arg in pairs
        ]
    inside = {"(": within, "interaction": "factor"}.get(function, function)
    args = tuple(_in_r(arg, design, inside) for _, arg in pairs)
    if (
        node.function.endswith(".round") and len(args) == 2
    ):  # NumPy breaks decimal ties by another rule
        power = call("^", Const(10.0), args[1])
        return call("/", call("round", call("*", args[0], power)), power)
    if function == "stats::poly" and sum(not name for name, _ in pairs) > 1:
        function = "stats::polym"  # poly() takes one row of a second variable for the degree
    result = Call(function, args, tuple(name for name, _ in pairs))
    return _matched(result) if function == "factor" and "levels" in result.names else result


def _matched(node: Call) -> Call:
    """Make R's factor() find every level, and label it as xlevels does."""
    given: dict[str, Any] = dict(zip(node.names[1:], node.args[1:], strict=True))
    x, levels = node.args[0], vector(given["levels"].value)
    own = tuple(map(level_text, levels))
    spelt = tuple(number_text(v) if type(v) in (int, float) else level_text(v) for v in levels)
    if any(type(v) in (int, float) and "e" in text for v, text in zip(levels, spelt, strict=True)):
        x = call("as.numeric", call("as.character", x))  # R spells 1e5 and 100000L differently
    elif "exclude" not in given:
        return node
    if "exclude" in given:
        excluded = {level_text(value) for value in vector(given["exclude"].value)}
        if NA_LEVEL not in excluded:
            given["levels"] = Const(tuple(math.nan if t == NA_LEVEL else t for t in spelt))
        own = tuple(t for t, text in zip(own, spelt, strict=True) if text not in excluded)
    given.setdefault("labels", Const(own))
    return call("factor", x, **given)


def _variable(node: Name, design: Design, within: str) -> Node:
    """Make a variable inside a call mean the same, whether R holds it as text or as a factor."""
    kind = design.prototypes.get(node.name)
    if not isinstance(kind, Factor) or kind.kind == "logical" or has_any_type(kind):
        return node
    if kind.kind != "text" and (within in RANKS or (kind.ordered and within in BINARY)):
        return _matched(
            call("factor", node, levels=Const(kind.levels), ordered=Const(kind.ordered))
        )
    return call("as.character", node)
