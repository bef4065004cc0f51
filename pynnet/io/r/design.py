"""A design from the parts that R keeps in a fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pynnet.data.design import Design
from pynnet.data.response import describe_response
from pynnet.errors import PynnetError
from pynnet.formula.columns import Expression
from pynnet.formula.contrasts import make_contrast
from pynnet.formula.names import CONSTANTS
from pynnet.formula.syntax import Name, Node, names_in, r_text
from pynnet.formula.terms import expand
from pynnet.io.r.predvars import read_predvar, warn_of_codes
from pynnet.tables.values import (
    ANY_TYPE,
    Factor,
    Matrix,
    Value,
    logical,
)

_NO_ROWS = np.empty(0, dtype=np.int64)


def design_from_parts(
    formula: str,
    predvars: Mapping[str, Node],
    xlevels: Mapping[str, Sequence[str | None]],
    contrasts: Mapping[str, Any] | None = None,
    kinds: Mapping[str, str] | None = None,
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
        By label, each factor's levels (None for NA), and its contrasts' name or matrix.
    kinds : mapping, optional
        R's class of each variable whose class it recorded, such as "numeric" or "ordered".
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
    kinds = kinds or {}
    prototypes = _prototypes(trees, known, kinds, matrices or {})
    expressions, values = {}, {}
    for label, source in trees.items():
        tree, value = read_predvar(label, source, known.get(label), prototypes, kinds)
        suffixes = value.names if isinstance(value, Matrix) else ("",)
        values[label], expressions[label] = value, Expression(label, tree, None, suffixes)
        if isinstance(value, Factor):
            wanted = (contrasts or {}).get(label)
            contrast = None if label == response else make_contrast(label, value, wanted)
            expressions[label] = replace(expressions[label], levels=value.levels, contrast=contrast)
    for label in dict.fromkeys(label for term in expanded.terms for label in term):
        warn_of_codes(label, expressions[label].tree, prototypes)
    used = {name for expression in expressions.values() for name in names_in(expression.tree)}
    design = Design(
        formula=formula,
        response=describe_response(expanded.response, expressions[response], values[response]),
        intercept=expanded.intercept,
        term_factors={":".join(term): term for term in expanded.terms},
        expressions={label: expressions[label] for label in expanded.expressions},
        offsets=expanded.offsets,
        prototypes={name: value for name, value in prototypes.items() if name in used},
        levels={},
        indicator=np.empty(0, dtype=bool),
    )
    coded = [all(part.expression.levels for part in block.parts) for block in design.blocks]
    factors = {k: v.levels for k, v in prototypes.items() if isinstance(v, Factor) and v.levels}
    return replace(
        design,
        levels={name: factors[name] for name in design.variables if name in factors},
        indicator=np.repeat(np.array(coded, dtype=bool), [block.width for block in design.blocks]),
    )


def _prototypes(
    trees: Mapping[str, Node],
    known: Mapping[str, tuple[Any, ...]],
    kinds: Mapping[str, str],
    matrices: Mapping[str, Sequence[str]],
) -> dict[str, Value]:
    """Give each variable its type. R records none for a variable that stands only inside calls."""
    plain = {tree.name: label for label, tree in trees.items() if isinstance(tree, Name)}
    prototypes: dict[str, Value] = {}
    for name in (name for tree in trees.values() for name in names_in(tree)):
        if name in matrices:
            prototypes[name] = Matrix(np.empty((0, len(matrices[name]))), tuple(matrices[name]))
        elif kinds.get(name) == "logical":
            prototypes[name] = logical(_NO_ROWS)
        elif found := known.get(plain.get(name, "")):
            levels = tuple(level for level in found if level is not None)
            kind = "r" if all(isinstance(level, str) for level in levels) else "plain"
            prototypes[name] = Factor(_NO_ROWS, levels, kind, kinds.get(name) == "ordered")
        elif name in plain or kinds.get(name) == "numeric":
            prototypes[name] = np.empty(0)
        elif name not in CONSTANTS:
            prototypes[name] = ANY_TYPE
    return prototypes


def in_own_type(texts: tuple[str, ...]) -> tuple[Any, ...]:
    """Return R's levels as logicals or numbers if they all are, and otherwise unchanged."""
    if set(texts) <= {"FALSE", "TRUE"}:
        return tuple(text == "TRUE" for text in texts)
    try:
        found = tuple(int(v) if v.is_integer() else v for v in map(float, texts))
    except ValueError:
        return texts
    return found if Factor(_NO_ROWS, found).spelt_as(texts).levels == texts else texts
