"""The rows that a model is fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.data.cases import Cases
from pynnet.data.design import Design
from pynnet.data.frame import ModelFrame
from pynnet.data.inputs import Inputs, positions
from pynnet.data.rows import check_row_by_row
from pynnet.data.state import Stored
from pynnet.errors import PynnetError
from pynnet.formula.columns import Expression
from pynnet.formula.evaluate import Scope
from pynnet.formula.names import Names
from pynnet.formula.parser import parse
from pynnet.formula.smooths import smoothed
from pynnet.formula.syntax import BINARY, call, is_call, r_text
from pynnet.formula.terms import expand, formula_text, has_dot
from pynnet.formula.text import Tokens
from pynnet.tables.checks import check_finite
from pynnet.tables.reading import Table
from pynnet.tables.spelling import quoted
from pynnet.tables.values import Factor, Matrix, Value, is_clean


@dataclass(frozen=True, eq=False)
class Sample(Stored):
    """The rows that a model is fitted to, in memory of their own.

    Attributes
    ----------
    design : Design
    inputs : Inputs
    y : numpy.ndarray
        Class codes from 0, or a matrix of floats.
    weights : numpy.ndarray
        Ones unless `weighted`.
    weighted : bool
    weights_type : {"frequency", "sampling", "precision"} or None
        None if the user did not say, and the data do not.
    groups : numpy.ndarray or None
        A code from 0 for each row's cluster.
    weights_name, groups_name : str or None
    index : pandas.Index
        The rows' labels, or their positions in the data if it had none.
    rows : numpy.ndarray
        Their positions in the data, which had `n_source` rows.
    n_omitted : int
        How many rows were left out for missing values.
    other_variables : dict
        The raw variables that are not columns of ``inputs.x``.
    tokens : dict
        Each sparse term's counts.
    padding : tuple or None
        For ``na_action="exclude"``: each original row's position here or -1, and its label.
    """

    design: Design
    inputs: Inputs
    y: Any
    weights: Floats
    weighted: bool
    weights_type: str | None
    groups: Ints | None
    weights_name: str | None
    groups_name: str | None
    index: pd.Index
    rows: Ints
    n_source: int
    n_omitted: int
    other_variables: dict[str, Value]
    tokens: dict[str, Tokens] = field(default_factory=dict)
    padding: tuple[Ints, pd.Index] | None = None

    def __post_init__(self) -> None:
        # A saved file may have stored the matrix row by row.
        if not self.inputs.x.flags.f_contiguous:
            inputs = replace(self.inputs, x=np.asfortranarray(self.inputs.x))
            object.__setattr__(self, "inputs", inputs)
        for array in (self.inputs.x, self.inputs.offset, self.y, self.weights, self.groups):
            if array is not None:
                array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.y)

    @property
    def labelled(self) -> bool:
        """False if arrays came in, so that arrays should go out."""
        return self.inputs.index is not None

    @cached_property
    def cases(self) -> Cases:
        """How the rows count."""
        return Cases(self.weights, self.weights_type, self.groups)

    @cached_property
    def raw(self) -> dict[str, Value]:
        """The variables that the formula uses, as `Design.encode` takes them."""
        in_x = {name: self.inputs.x[:, j] for name, j in self.design.plain_columns.items()}
        held = in_x | self.other_variables
        return {name: held[name] for name in self.design.prototypes}

    @cached_property
    def variables(self) -> Mapping[str, Any]:
        """The raw columns that the formula uses: arrays, and a Categorical for each factor."""
        columns, response = {}, self.design.response
        known = {response.name: response.levels} if response.levels else {}
        for name, value in self.raw.items():
            if isinstance(value, Factor):
                levels = self.design.levels.get(name) or known.get(quoted(name), value.levels)
                columns[name] = value.with_levels(levels).categorical()
            else:
                columns[name] = value.values if isinstance(value, Matrix) else value
        return MappingProxyType(columns)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """`variables` as a data frame. A matrix variable has an array in each cell."""
        columns = {k: list(v) if v.ndim > 1 else v for k, v in self.variables.items()}
        return pd.DataFrame(columns, index=self.index)

    def pad(self, values: Any) -> tuple[Any, pd.Index]:
        """Return per-row values and their index, with NaN rows for ``na_action="exclude"``."""
        if self.padding is None:
            return values, self.index
        source, index = self.padding
        return pd.api.extensions.take(values, source, allow_fill=True), index

    def take(self, rows: Any, relearn: bool = True) -> Sample:
        """Return the rows at these positions, which may repeat.

        Scales, polynomials, knots, breaks and vocabularies are learnt again from these rows alone,
        unless `relearn` is False. Levels and the response's transform are kept, and so are the
        columns; a vocabulary may change its order and shrink.
        """
        rows = positions(rows, len(self))
        design, tokens = self.design, {k: counts[rows] for k, counts in self.tokens.items()}
        if relearn and design.learns:
            values = {name: value[rows] for name, value in self.raw.items()}
            scope = Scope(values, design.constants, design.functions)
            design = replace(
                design,
                expressions={
                    k: _relearnt(e, scope, len(rows)) for k, e in design.expressions.items()
                },
                bags={
                    k: bag.learn(tokens[k]) if bag.tree else bag for k, bag in design.bags.items()
                },
            )
            inputs = design.encode(values, tokens, len(rows), self._labels(rows), strict=False)
        else:
            inputs = self.inputs.take(rows)
        return replace(
            self,
            design=design,
            inputs=inputs,
            y=self.y[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else pd.factorize(self.groups[rows])[0],
            index=self.index.take(rows) if inputs.index is None else inputs.index,
            rows=self.rows[rows],
            n_omitted=0,
            other_variables={name: value[rows] for name, value in self.other_variables.items()},
            tokens=tokens,
            padding=None,
        )

    def held_out(self, rows: Any, design: Design) -> Inputs:
        """Put the rows at these positions through another design, such as a fold's."""
        if design is self.design:
            return self.inputs.take(rows)
        rows = positions(rows, len(self))
        values = {name: self.raw[name][rows] for name in design.variables}
        tokens = {k: counts[rows] for k, counts in self.tokens.items() if k in design.bags}
        return design.encode(values, tokens, len(rows), self._labels(rows), strict=False)

    def _labels(self, rows: Ints) -> pd.Index | None:
        return self.index.take(rows) if self.labelled else None

    def without_smooths(self) -> Sample:
        """Return the same rows with x in place of each ``s(x)``."""
        design = self.design
        if not design.smooths:
            return self
        # Inside I(), an operator keeps its arithmetic meaning.
        bare = {label: smoothed(parse(label)) for label in design.smooths}
        bare = {k: call("I", x) if is_call(x, *BINARY, "(") else x for k, x in bare.items()}
        terms = [r_text(bare[label]) if label in bare else label for label in design.terms]
        return self.with_formula(formula_text("", [*terms, *design.offsets], design.intercept))

    def with_formula(self, text: str, smooths: bool = True) -> Sample:
        """Return the same rows under another formula, which may use only the variables held.

        Expressions that both formulas have keep what was learnt for them. Without a left side,
        the response stays. Unless `smooths`, ``s()`` is refused.
        """
        old = self.design
        text = f"{old.response.name} {text}" if text.lstrip().startswith("~") else text
        formula = expand(text, tuple(self.raw) if has_dot(text) else ())
        table = Table(tuple(self.raw), len(self), self.raw.__getitem__, self.index)
        names = Names(table, old.constants | old.functions, closed=True)
        frame = ModelFrame(formula, names, bool(old.bags), smooths, earlier=old)
        check_row_by_row(frame)
        check_finite(frame.values, True, self.index)
        for label, value in frame.values.items():
            if not is_clean(value):
                raise PynnetError(f"{label} is undefined in some of the rows that were fitted.")
        same_response = formula.response and r_text(formula.response) == old.response.name
        coded = frame.code(slice(None), None, bool(same_response and old.response.levels))
        kept = {label: bag for label, bag in old.bags.items() if label in formula.expressions}
        tokens = {label: self.tokens[label] for label in kept} | coded.tokens
        bags = tuple(bag for bag in self.inputs.bags if bag.name in kept) + coded.inputs.bags
        order = old.array_order or old.variables
        design = replace(coded.design, formula=text, bags=kept | coded.design.bags, named=old.named)
        if set(design.variables) <= set(order):
            design = replace(design, array_order=order)
        inputs = replace(coded.inputs, index=self.inputs.index, bags=bags)
        if same_response and old.response.levels is None:  # it may have been read as proportions
            design, coded = replace(design, response=old.response), replace(coded, y=self.y)
        changes = {"y": coded.y, "other_variables": coded.other_variables, "tokens": tokens}
        return replace(self, design=design, inputs=inputs, **changes)


def _relearnt(expression: Expression, scope: Scope, length: int) -> Expression:
    """Learn again, unless the rows are too few or too alike for that to give the same columns."""
    if expression.recipe is None:
        return expression
    try:
        again = replace(expression, tree=scope.learn(expression.recipe).tree)
        value = Design.value(again, scope, length, strict=False)
    except PynnetError:
        return expression
    suffixes = value.names if isinstance(value, Matrix) else ("",)
    return again if is_clean(value) and suffixes == expression.suffixes else expression
