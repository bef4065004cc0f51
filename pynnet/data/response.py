"""The left side of a formula."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pynnet.formula.columns import Expression
from pynnet.formula.syntax import Call, Name, Node, r_text
from pynnet.tables.values import Factor, Matrix, Value, as_factor, numbers, objects


@dataclass(frozen=True, eq=False)
class Response:
    """What a model predicts.

    Attributes
    ----------
    name : str
        As R prints it.
    columns : tuple of str
        The names of a numeric response's columns; empty for a factor.
    levels : tuple or None
        A factor's classes, in the response's own type.
    expression : Expression
        How it is computed from the data.
    categories : tuple or None
        All the categories of a categorical response, those without rows too.
    ordered : bool
        Whether the classes have an order.
    """

    name: str
    columns: tuple[str, ...]
    levels: tuple[Any, ...] | None
    expression: Expression
    categories: tuple[Any, ...] | None = None
    ordered: bool = False

    def labels(self, codes: Any) -> Any:
        """Return the classes with these codes, where -1 means missing.

        A categorical response gives a Categorical that compares with the original, and any other
        an array. With missing values that array holds objects, floats, or nullable integers.
        """
        classes = Factor(np.asarray(codes), self.levels or (), ordered=self.ordered)
        if self.categories is not None:
            return classes.with_levels(self.categories).categorical()
        kinds = set(map(type, classes.levels))
        complete = classes.codes.min(initial=0) >= 0
        if kinds == {int} and not complete:
            return pd.array(classes.levels).take(classes.codes, allow_fill=True)
        if kinds <= {int, float} or (kinds == {bool} and complete):
            levels = np.array(classes.levels)
            return levels[classes.codes] if complete else classes.per_row(levels, np.nan)
        return classes.per_row(objects(classes.levels), None)

    def coded(self, value: Value) -> Any:
        """Return codes, or a matrix of floats, in memory of their own."""
        if self.levels is not None:
            return as_factor(value).within(self.levels, self.name).codes.copy()
        return np.array(numbers(value), order="C").reshape(len(value), len(self.columns))


def describe_response(source: Node, expression: Expression, value: Value) -> Response:
    """Name a response's columns or classes."""
    label = expression.label
    if isinstance(value, Factor):
        categories = value.levels if value.kind == "categorical" else None
        return Response(label, (), expression.levels, expression, categories, value.ordered)
    if not isinstance(value, Matrix):
        return Response(
            label, (source.name if isinstance(source, Name) else label,), None, expression
        )
    names = list(value.names)
    if isinstance(source, Call) and source.function == "cbind" and len(source.args) == len(names):
        parts = zip(source.names, source.args, strict=True)
        names = [key or (arg.name if isinstance(arg, Name) else r_text(arg)) for key, arg in parts]
    columns = tuple(name or str(j) for j, name in enumerate(names, 1))
    return Response(label, columns, None, expression)
