"""A design from the parts that R keeps in a fitted model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pynnet.data.design import Design
from pynnet.data.response import describe_response
from pynnet.errors import PynnetError
from pynnet.formula.columns import Expression
from pynnet.formula.contrasts import make_contrast
from pynnet.formula.evaluate import Learnt, Scope
from pynnet.formula.names import CONSTANTS, is_built_in
from pynnet.formula.syntax import Call, Const, Name, Node, names_in, r_text, walk
from pynnet.formula.terms import expand
from pynnet.tables.values import (
    Factor,
    Matrix,
    Value,
    factor_of,
    level_text,
    logical,
    objects,
    vector,
)

_FACTOR_MAKERS = ("factor", "as.factor", "ordered", "as.ordered", "relevel", "C", "droplevels")


def design_from_parts(
    formula: str,
    predvars: Mapping[str, Node],
    xlevels: Mapping[str, Sequence[str]],
    contrasts: Mapping[str, Any] | None = None,
    logicals: Collection[str] = (),
    classes: Sequence[Any] | None = None,
    matrices: Mapping[str, Sequence[str]] | None = None,
) -> Design:
    """Build a design with no data.

    Parameters
    ----------
    formula : str
        With any "." spelt out.
    predvars : mapping
        By label, the trees that hold learnt constants. Other expressions stand as written.
    xlevels, contrasts : mapping
        By label, each factor's levels, and its contrasts' name or matrix.
    logicals : collection of str
        The logical variables. Others are numbers, unless `xlevels` shows them to be factors.
    classes : sequence, optional
        The levels of a factor response.
    matrices : mapping, optional
        The column names of each variable that is a matrix.

    Returns
    -------
    Design
    """
    expanded = expand(formula)
    if expanded.response is None:
        raise PynnetError(f"The formula {formula!r} needs a response before its ~.")
    response = r_text(expanded.response)
    sources = {response: expanded.response} | expanded.expressions
    trees = {label: predvars.get(label, node) for label, node in sources.items()}
    known = {label: tuple(levels) for label, levels in xlevels.items()}
    known |= {} if classes is None else {response: tuple(classes)}
    examples, levels = _examples(trees, known, logicals, matrices or {})
    expressions, values = {}, {}
    for label, tree in trees.items():
        learnt = _learn_nothing(label, tree, examples)
        values[label] = value = learnt.value
        suffixes = value.names if isinstance(value, Matrix) else ("",)
        expressions[label] = Expression(label, learnt.tree, None, suffixes)
        if isinstance(value, Factor):
            own = {level_text(level): level for level in value.levels}
            order = tuple(own.get(text, text) for text in known.get(label, own))
            wanted, factor = (contrasts or {}).get(label), value.with_levels(order)
            contrast = None if label == response else make_contrast(label, factor, wanted)
            expressions[label] = replace(expressions[label], levels=order, contrast=contrast)
    design = Design(
        formula=formula,
        response=describe_response(expanded.response, expressions[response], values[response]),
        intercept=expanded.intercept,
        term_factors={":".join(term): term for term in expanded.terms},
        expressions={label: expressions[label] for label in expanded.expressions},
        offsets=expanded.offsets,
        prototypes={name: value[np.empty(0, dtype=int)] for name, value in examples.items()},
        levels={},
        indicator=np.empty(0, dtype=bool),
    )
    coded = [all(part.expression.levels for part in block.parts) for block in design.blocks]
    return replace(
        design,
        levels={name: levels[name] for name in design.variables if name in levels},
        indicator=np.repeat(np.array(coded, dtype=bool), [block.width for block in design.blocks]),
    )


def _examples(
    trees: Mapping[str, Node],
    known: Mapping[str, tuple[Any, ...]],
    logicals: Collection[str],
    matrices: Mapping[str, Sequence[str]],
) -> tuple[dict[str, Value], dict[str, tuple[Any, ...]]]:
    """Make up rows that show each variable's type and every level."""
    length = max([2, *map(len, known.values())])
    names = [name for tree in trees.values() for name in names_in(tree) if name not in CONSTANTS]
    names += [tree.name for tree in trees.values() if isinstance(tree, Name)]
    examples: dict[str, Value] = dict.fromkeys(names, np.arange(1.0, length + 1))
    levels: dict[str, tuple[Any, ...]] = {}
    for name, columns in matrices.items():
        examples[name] = Matrix(np.ones((length, len(columns))), tuple(columns))
    for node in (node for tree in trees.values() for node in walk(tree)):
        for name, texts in _compared_with_text(node).items():
            examples[name] = factor_of(np.resize(objects(texts), length))
    for label in known.keys() & trees.keys():
        for name, texts in _crossed_levels(trees[label], known[label]).items():
            if set(texts) <= {"FALSE", "TRUE"}:
                logicals = [*logicals, name]
            elif isinstance(as_numbers(texts)[0], str):
                examples[name] = factor_of(np.resize(objects(texts), length))
    for name in set(logicals) & set(examples):
        examples[name], levels[name] = logical(np.arange(length) % 2), (False, True)
    for label in sorted(known.keys() & trees.keys(), key=lambda k: isinstance(trees[k], Name)):
        inner = _inside_factor(trees[label])
        if isinstance(inner, Name) and inner.name not in logicals:
            found = known[label] if inner is trees[label] else as_numbers(known[label])
            codes, levels[inner.name] = np.arange(length) % len(found), found
            is_factor = inner is trees[label] or isinstance(found[0], str)
            kind = "r" if isinstance(found[0], str) else "plain"
            examples[inner.name] = (
                Factor(codes, found, kind) if is_factor else np.array(found)[codes]
            )
    return examples, levels


def _compared_with_text(node: Node) -> dict[str, tuple[str, ...]]:
    """Find the g of ``g == "a"``, whose type R does not record."""
    if not (isinstance(node, Call) and node.function in ("==", "!=", "%in%", "factor")):
        return {}
    constants = [v for part in walk(node) if isinstance(part, Const) for v in vector(part.value)]
    texts = tuple(value for value in constants if isinstance(value, str))
    sides = [
        arg.args[0] if isinstance(arg, Call) and arg.function == "as.character" else arg
        for arg in node.args
    ]
    return {side.name: texts for side in sides if texts and isinstance(side, Name)}


def _crossed_levels(tree: Node, levels: tuple[Any, ...]) -> dict[str, tuple[str, ...]]:
    """Read the values of a and b from the levels of ``interaction(a, b)``."""
    if not (isinstance(tree, Call) and tree.function == "interaction"):
        return {}
    args = [arg for key, arg in zip(tree.names, tree.args, strict=True) if not key]
    pieces = [level.split(".") for level in levels]
    if any(len(each) != len(args) for each in pieces):
        return {}
    pairs = zip(args, zip(*pieces, strict=True), strict=True)
    return {arg.name: texts for arg, texts in pairs if isinstance(arg, Name)}


def as_numbers(texts: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return R's levels as numbers if they all are, and otherwise unchanged."""
    try:
        found = tuple(int(v) if v.is_integer() else v for v in map(float, texts))
    except ValueError:
        return texts
    return (
        found
        if all(level_text(float(v)) == t for v, t in zip(found, texts, strict=True))
        else texts
    )


def _learn_nothing(label: str, tree: Node, examples: dict[str, Value]) -> Learnt:
    """Put a tree in its usual form, and refuse one whose constants would depend on the data."""
    for node in walk(tree):
        if isinstance(node, Call) and not is_built_in(node.function):
            raise PynnetError(f"{label} calls {node.function}(), which is not built in.")
    shifted = {k: v * 2 + 1 if isinstance(v, np.ndarray) else v for k, v in examples.items()}
    try:
        learnt = Scope(examples, CONSTANTS, {}).learn(tree)
        # The levels of factor(k) depend on the data too, but xlevels has given them.
        given = isinstance(_inside_factor(tree), Name)
        other = learnt if given else Scope(shifted, CONSTANTS, {}).learn(tree)
    except PynnetError as error:
        raise _unknowable(label) from error
    if r_text(learnt.tree) != r_text(other.tree):
        raise _unknowable(label)
    return learnt


def _inside_factor(tree: Node) -> Node:
    """Return the k of factor(k) and its like. Given labels hide what k held."""
    while isinstance(tree, Call) and tree.function in _FACTOR_MAKERS and "labels" not in tree.names:
        tree = tree.args[0]
    return tree


def _unknowable(label: str) -> PynnetError:
    return PynnetError(
        f"{label} depends on the training data, and R did not keep how. Make it a column of the "
        "data and fit again."
    )
