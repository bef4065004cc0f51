"""From the values of expressions to the columns of the model matrix."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from pynnet.arguments import check_memory
from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.formula.contrasts import Contrast
from pynnet.formula.syntax import Name, Node
from pynnet.tables.values import Matrix, Value, level_text, numbers

MAX_COLUMNS = 1_000_000
"""The most columns that a model matrix may have."""


@dataclass(frozen=True, eq=False)
class Expression:
    """One of a formula's expressions, such as ``poly(x, 2)``, with what was learnt for it.

    Attributes
    ----------
    label : str
        As R prints it.
    tree : Node
        What new data goes through, with the learnt constants in it: R's ``predvars``.
    recipe : Node or None
        The tree from which to learn those constants again; None if there are none.
    suffixes : tuple of str
        For numbers, what each column's name adds to the label.
    levels : tuple or None
        For a factor, R's ``xlevels``.
    contrast : Contrast or None
        For a factor among the predictors, its coding.
    """

    label: str
    tree: Node
    recipe: Node | None = None
    suffixes: tuple[str, ...] = ("",)
    levels: tuple[Any, ...] | None = None
    contrast: Contrast | None = None


class Part(NamedTuple):
    """An expression within a term. A factor has a `contrast`, or else a column per level."""

    expression: Expression
    contrast: Contrast | None

    def suffixes(self) -> Sequence[str]:
        """Name its columns."""
        if self.expression.levels is None:
            return self.expression.suffixes
        return (
            self.contrast.suffixes
            if self.contrast
            else [level_text(level) for level in self.expression.levels]
        )


class Block(NamedTuple):
    """A term's columns: the products of its parts' columns, the first varying fastest."""

    label: str
    parts: tuple[Part, ...]
    start: int
    width: int

    def names(self) -> list[str]:
        """Name its columns as R does."""
        each = [[p.expression.label + suffix for suffix in p.suffixes()] for p in self.parts]
        return [":".join(reversed(names)) for names in product(*reversed(each))]

    def variable(self) -> str | None:
        """Return the variable whose numbers are its one column, if it is that simple."""
        only = self.parts[0].expression
        simple = len(self.parts) == self.width == 1 and only.levels is None
        return only.tree.name if simple and isinstance(only.tree, Name) else None


def lay_out(
    terms: Iterable[tuple[str, ...]], expressions: Mapping[str, Expression], intercept: bool
) -> tuple[Block, ...]:
    """Choose each factor's coding as R does.

    A factor gets contrasts if the rest of its term is empty or lies within an earlier term, and
    otherwise a column per level. Without an intercept, so does the first factor of all.
    """
    blocks, start = [], 0
    earlier: dict[str, list[set[str]]] = {}  # the terms so far that hold each expression
    for term in terms:
        parts = []
        for label in term:
            expression, rest = expressions[label], set(term) - {label}
            contrast = expression.contrast
            if contrast:
                spanned = not rest or any(rest <= other for other in earlier.get(min(rest), ()))
                contrast, intercept = contrast if spanned and intercept else None, True
            parts.append(Part(expression, contrast))
        for label in term:
            earlier.setdefault(label, []).append(set(term))
        width = math.prod([len(part.suffixes()) for part in parts])
        blocks.append(Block(":".join(term), tuple(parts), start, width))
        start += width
        if start > MAX_COLUMNS:
            raise PynnetError(
                f"With {blocks[-1].label} the model matrix has {start:,} columns, over the limit "
                f"of {MAX_COLUMNS:,}. Merge levels or cross fewer factors."
            )
    return tuple(blocks)


def fill(blocks: Sequence[Block], value_of: Callable[[str], Any], length: int) -> Floats:
    """Build the model matrix. Rows with a missing value get arbitrary numbers."""
    width = blocks[-1].start + blocks[-1].width if blocks else 0
    if width:
        check_memory(
            f"A model matrix of {length:,} rows and {width:,} columns",
            length * width,
            "Use fewer rows, merge rare levels, or use embed() in mlp().",
        )
    x = np.zeros((length, width), order="F")
    for block in blocks:
        if block.variable() is not None:
            x[:, block.start] = value_of(block.label)
            continue
        try:
            with np.errstate(over="raise"):
                _fill_block(x, block, value_of)
        except FloatingPointError as error:
            raise PynnetError(f"{block.label} overflows. Rescale its variables.") from error
    return x


def _fill_block(x: Floats, block: Block, value_of: Callable[[str], Any]) -> None:
    # Indicators only choose each row's column, so their cost does not grow with the levels.
    column, chosen, stride = None, np.ones(len(x), dtype=bool), 1
    dense = []
    for part in block.parts:
        value, contrast = value_of(part.expression.label), part.contrast
        width = len(part.suffixes())
        if part.expression.levels is None:
            array = np.atleast_2d(numbers(value).T)
            dense.append([(j * stride, array[j], slice(None)) for j in range(width)])
        elif contrast and contrast.matrix is not None:
            dense.append([(j * stride, contrast.matrix[:, j], value.codes) for j in range(width)])
        else:
            codes = value.codes
            chosen &= codes >= 0
            if contrast:
                chosen &= codes != contrast.base
                codes = codes - (codes > contrast.base)
            column = codes * stride if column is None else column + codes * stride
        stride *= width
    rows = slice(None) if column is None else np.flatnonzero(chosen)
    first = block.start + (0 if column is None else column[rows])
    for combination in product(*dense):
        shift = sum(step for step, _, _ in combination)
        x[rows, first + shift] = math.prod(array[at][rows] for _, array, at in combination)


def indicators(blocks: Sequence[Block], x: Floats) -> Any:
    """Mark the columns coded from factors alone, and those that hold only 0 and 1."""
    head = x[:8]
    marked = ((head == 0) | (head == 1)).all(axis=0)
    for block in blocks:
        columns = range(block.start, block.start + block.width)
        if all(part.expression.levels is not None for part in block.parts):
            marked[columns] = True
        else:
            for j in columns:
                marked[j] = marked[j] and ((x[:, j] == 0) | (x[:, j] == 1)).all()
    return marked


def total_offset(values: Sequence[Value]) -> Floats | None:
    """Add the offsets, giving one or more columns."""
    arrays = [v.values if isinstance(v, Matrix) else numbers(v)[:, None] for v in values]
    if len({array.shape[1] for array in arrays} - {1}) > 1:
        raise PynnetError("The offsets have different numbers of columns.")
    return np.ascontiguousarray(sum(arrays)) if arrays else None
