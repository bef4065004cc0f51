"""What was learnt from a formula and its data, and how new data goes through it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Bools
from pynnet.data.inputs import Inputs
from pynnet.data.newdata import conformed, read_newdata, row_labels
from pynnet.data.response import Response
from pynnet.data.state import Stored
from pynnet.errors import PynnetError
from pynnet.formula.columns import Block, Expression, fill, lay_out, total_offset
from pynnet.formula.evaluate import Scope, column_value
from pynnet.formula.names import is_built_in
from pynnet.formula.smooths import dimension_of
from pynnet.formula.syntax import Call, Node, is_call, names_in, walk
from pynnet.formula.terms import formula_text
from pynnet.formula.text import BagTerm, Tokens, sparse_tokens
from pynnet.tables.checks import check_finite
from pynnet.tables.reading import is_sparse, read_table
from pynnet.tables.values import Matrix, Value, as_factor, is_clean, missing


@dataclass(frozen=True, eq=False)
class Design(Stored):
    """A formula with everything that was learnt from the training data.

    Attributes
    ----------
    formula : str or None
        As it was given; None for a fit to x and y.
    response : Response
    intercept : bool
    term_factors : dict
        For each term's label, in R's order, the labels of the expressions it crosses.
    expressions : dict
        The `Expression` of each label, offsets included.
    offsets : tuple of str
        The offsets' labels.
    prototypes : dict
        Each raw variable with no rows: its type and levels.
    levels : dict
        The values, in level order, of each raw variable that acts as a factor.
    indicator : numpy.ndarray of bool
        The columns that are coded from factors alone or hold only 0 and 1.
    bags : dict
        The `BagTerm` of each sparse term.
    functions, constants : dict
        The caller's own, as they were at the time of the fit.
    array_order : tuple of str or None
        The variables that the columns of an array stand for, where these are not `variables`.
    named : bool
        False if the training columns had no names, so that new ones go by position.
    """

    formula: str | None
    response: Response
    intercept: bool
    term_factors: dict[str, tuple[str, ...]]
    expressions: dict[str, Expression]
    offsets: tuple[str, ...]
    prototypes: dict[str, Value]
    levels: dict[str, tuple[Any, ...]]
    indicator: Bools
    bags: dict[str, BagTerm] = field(default_factory=dict)
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)
    array_order: tuple[str, ...] | None = None
    named: bool = True

    def __post_init__(self) -> None:
        for tree in self._trees():
            for node in walk(tree) if isinstance(tree, Call) else ():
                if isinstance(node, Call) and not is_built_in(node.function):
                    self._require(node.function)
        for bag in self.bags.values():
            if bag.tokenizer:
                self._require(bag.tokenizer)

    def _trees(self) -> list[Node | None]:
        expressions = [self.response.expression, *self.expressions.values()]
        trees = [tree for part in expressions for tree in (part.tree, part.recipe)]
        return trees + [bag.tree for bag in self.bags.values()]

    def _require(self, function: str) -> None:
        if function not in self.functions:
            raise PynnetError(f"The formula calls {function}(), which is not built in.")

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """The layout of the model matrix."""
        dense = (parts for label, parts in self.term_factors.items() if label not in self.bags)
        return lay_out(dense, self.expressions, self.intercept)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """R's names for the model matrix's columns, without the intercept."""
        return tuple(name for block in self.blocks for name in block.names())

    @cached_property
    def terms(self) -> dict[str, tuple[int, ...]]:
        """The positions of each term's columns. ``words()`` and ``embed()`` have none."""
        dense = {b.label: tuple(range(b.start, b.start + b.width)) for b in self.blocks}
        return {label: dense.get(label, ()) for label in self.term_factors}

    @cached_property
    def smooths(self) -> dict[str, int | None]:
        """The ``s()`` terms, each with its k if that was given."""
        trees = {} if "s" in self.functions else {k: e.tree for k, e in self.expressions.items()}
        return {label: dimension_of(tree) for label, tree in trees.items() if is_call(tree, "s")}

    @cached_property
    def term_variables(self) -> dict[str, tuple[str, ...]]:
        """The raw variables of each term."""
        return {label: self._variables_in(parts) for label, parts in self.term_factors.items()}

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The raw variables that new data must have, with those of offsets last."""
        labels = [label for parts in self.term_factors.values() for label in parts]
        used = set(self._variables_in(tuple(labels)))
        in_order = [name for name in self.prototypes if name in used]
        return tuple(dict.fromkeys([*in_order, *self._variables_in(self.offsets)]))

    def _variables_in(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        parts = [self.expressions.get(label) or self.bags[label] for label in labels]
        return tuple(dict.fromkeys(n for part in parts if part.tree for n in names_in(part.tree)))

    @cached_property
    def plain_columns(self) -> dict[str, int]:
        """The variables that are columns of the model matrix as they stand."""
        return {name: b.start for b in self.blocks if (name := b.variable()) is not None}

    @cached_property
    def learns(self) -> bool:
        """Whether other training rows would give other transforms."""
        return any(expression.recipe for expression in self.expressions.values()) or any(
            bag.tree for bag in self.bags.values()
        )

    @cached_property
    def expanded(self) -> str:
        """The formula with every term spelt out, for a fit to x and y too."""
        return formula_text(self.response.name, [*self.term_factors, *self.offsets], self.intercept)

    def is_matrix_of(self, names: tuple[str, ...]) -> bool:
        """Tell whether these variables, side by side, are all the inputs."""
        simple = len(self.plain_columns) == len(self.term_factors) and not self.offsets
        return simple and tuple(self.plain_columns) == names

    def inputs(self, newdata: Any, strict: bool = True) -> Inputs:
        """Put new data through the training transforms.

        Parameters
        ----------
        newdata : data frame, dict or array
            Columns are matched by name where both sides have names, else by position.
        strict : bool
            If False, a level that was never seen only makes its row incomplete.

        Returns
        -------
        Inputs
            With a row for each of `newdata`'s, complete or not.
        """
        for bag in self.bags.values():
            if bag.tree is None:
                return self._sparse_inputs(bag, newdata)
        newdata = newdata.toarray() if is_sparse(newdata) else newdata
        order = self.array_order or self.variables
        table = read_newdata(newdata, self.variables, order, self.named)
        if table.block is not None and self.is_matrix_of(table.names):
            with np.errstate(all="ignore"):
                if np.isfinite(table.block.sum()):
                    return Inputs(table.block, None, np.ones(table.length, dtype=bool), None)
        variables = conformed(table, self.variables, self.prototypes)
        return self.encode(variables, {}, table.length, row_labels(table), strict)

    def _sparse_inputs(self, bag: BagTerm, newdata: Any) -> Inputs:
        tokens = sparse_tokens(newdata, "newdata")
        length, width = tokens.counts.shape
        if width != len(bag.tokens):
            raise PynnetError(
                f"The new data has {width:,} column(s), but the fit needs {len(bag.tokens):,}."
            )
        return self.encode({}, {bag.label: tokens}, length, None, strict=True)

    def encode(
        self,
        variables: Mapping[str, Value],
        tokens: Mapping[str, Tokens],
        length: int,
        index: pd.Index | None,
        strict: bool,
    ) -> Inputs:
        """Build inputs from variables. Unless `strict`, a bad value only makes a row incomplete."""
        scope = Scope(variables, self.constants, self.functions)
        values = {
            label: self.value(e, scope, length, strict) for label, e in self.expressions.items()
        }
        bags, texts = [], {}
        for label, bag in self.bags.items():
            if label not in tokens and bag.tree:
                texts[label] = scope.evaluate(bag.tree)
            bags.append(bag.bag(tokens.get(label) or bag.tokenise(texts[label], self.functions)))
        flawed = {label: v for label, v in (values | texts).items() if not is_clean(v)}
        complete = np.ones(length, dtype=bool)
        if flawed and strict:
            sources = {name: variables[name] for name in self._variables_in(tuple(flawed))}
            check_finite(sources | flawed, True, index)
        with np.errstate(all="ignore"):
            x = fill(self.blocks, values.__getitem__, length)
            offset = total_offset([values[label] for label in self.offsets])
        if flawed:
            for value in flawed.values():
                complete &= ~missing(value, or_infinite=True)
            for array in (x,) if offset is None else (x, offset):
                array[~complete] = 0.0
        return Inputs(x, offset, complete, index, tuple(bags))

    @staticmethod
    def value(expression: Expression, scope: Scope, length: int, strict: bool) -> Value:
        """Compute an expression, with a factor in its training levels."""
        value = column_value(expression.label, scope.evaluate(expression.tree), length)
        if expression.levels is None:
            width, fitted = (
                len(value.names) if isinstance(value, Matrix) else 1,
                expression.suffixes,
            )
            if width != len(fitted):
                raise PynnetError(
                    f"{expression.label} gives {width} column(s), but the fit needs {len(fitted)}."
                )
            return value
        if strict:
            return as_factor(value).within(expression.levels, expression.label)
        return as_factor(value).with_levels(expression.levels)

    def observed(self, newdata: Any) -> tuple[Any, Bools]:
        """Read the response from new data.

        Parameters
        ----------
        newdata : data frame, dict or array
            A table with the response's columns, or the response alone.

        Returns
        -------
        y : numpy.ndarray
            Class codes, or a matrix of floats, with zeros where it is missing.
        complete : numpy.ndarray of bool
        """
        expression = self.response.expression
        names = names_in(expression.tree)
        given = read_table(newdata, "newdata")
        has_predictors = given.named and not set(self.variables).isdisjoint(given.names)
        named = has_predictors or (self.formula is not None and not isinstance(newdata, pd.Series))
        table = read_newdata(newdata, names, names, named)
        scope = Scope(conformed(table, names, self.prototypes), self.constants, self.functions)
        value = self.value(expression, scope, table.length, strict=True)
        check_finite({expression.label: value}, True, table.index)
        y, complete = self.response.coded(value), ~missing(value)
        y[~complete] = 0
        return y, complete
