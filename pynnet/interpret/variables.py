"""The data's own variables, and the model's inputs when some of them are changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pynnet.arguments import as_list
from pynnet.arrays import Floats, Ints
from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.newdata import conformed, read_newdata
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError, suggestion
from pynnet.formula.syntax import is_call, names_in, walk
from pynnet.formula.text import Tokens
from pynnet.models.fit import Fit
from pynnet.tables.reading import read_table
from pynnet.tables.values import Factor, Matrix, Value, as_factor, listing, objects

_ROUNDING = ("cut", "floor", "ceiling", "round", "trunc", "sign", "as.integer", "%/%", "%%")
_COMPARING = ("<", "<=", ">", ">=", "==", "!=", "%in%", "as.logical")
_FEW_VALUES = 10


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of raw variables, each with a positive weight."""

    design: Design
    values: Mapping[str, Value]
    tokens: Mapping[str, Tokens]
    weights: Floats

    @classmethod
    def of(cls, sample: Sample) -> Rows:
        """Return the fitted rows that have any weight."""
        values = {name: sample.raw[name] for name in sample.design.variables}
        rows = cls(sample.design, values, sample.tokens, sample.weights)
        return rows if sample.weights.all() else rows.take(np.flatnonzero(sample.weights))

    @classmethod
    def read(cls, design: Design, newdata: Any, weights: Floats) -> Rows:
        """Return the rows of new data, which has been checked by `Design.inputs`."""
        order = design.array_order or design.variables
        table = read_newdata(newdata, design.variables, order, design.named)
        values = conformed(table, design.variables, design.prototypes)
        return cls(design, values, {}, weights)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Ints) -> Rows:
        """Return the rows at these positions."""
        values = {name: value[rows] for name, value in self.values.items()}
        tokens = {label: counts[rows] for label, counts in self.tokens.items()}
        return Rows(self.design, values, tokens, self.weights[rows])

    def changed(self, changes: Mapping[str, Value]) -> Rows:
        """Return these rows with other values; one value stands for all rows."""
        first = np.zeros(len(self), np.int64)
        full = {k: v if len(v) == len(self) else v[first] for k, v in changes.items()}
        reads = self.design.term_variables
        tokens = {k: t for k, t in self.tokens.items() if full.keys().isdisjoint(reads[k])}
        return replace(self, values={**self.values, **full}, tokens=tokens)

    def shuffled(self, name: str, donors: Ints) -> Rows:
        """Return these rows with one variable taken from the rows at `donors`."""
        rows, reads = self.changed({name: self.values[name][donors]}), self.design.term_variables
        moved = {k: counts[donors] for k, counts in self.tokens.items() if reads[k] == (name,)}
        return replace(rows, tokens={**rows.tokens, **moved})

    def inputs(self) -> Inputs:
        """Put the rows through the formula. One for which it is undefined is incomplete."""
        return self.design.encode(self.values, self.tokens, len(self), None, strict=False)

    @cached_property
    def stepped(self) -> set[str]:
        """The variables that the formula makes steps of, which have no useful derivative."""
        return {
            name
            for expression in self.design.expressions.values()
            for node in walk(expression.tree)
            if is_call(node, *_ROUNDING, *_COMPARING)
            or (node is expression.tree and expression.levels is not None)
            for name in names_in(node)
        }

    # One variable at a time

    def is_discrete(self, name: str) -> bool:
        """Tell whether a variable is a factor, or the formula treats its few values as one."""
        if name in self.design.levels or isinstance(self.values[name], Factor):
            return True
        stepped = name in self.stepped and self.can_vary(name)
        return stepped and len(np.unique(self.numbers(name))) <= _FEW_VALUES

    def can_vary(self, name: str) -> bool:
        """Tell whether a variable is one number or level, and not a text or a matrix."""
        return not isinstance(self.values[name], Matrix) and not self.is_text(name)

    def is_text(self, name: str) -> bool:
        """Tell whether a variable holds the documents of ``words()`` or ``embed()``."""
        value = self.values[name]
        return isinstance(value, np.ndarray) and value.dtype == object

    def numbers(self, name: str) -> Floats:
        """Return a numeric variable."""
        return np.asarray(self.values[name], dtype=np.float64)

    def factor(self, name: str) -> Factor:
        """Return a discrete variable with the levels that occur, in the fit's order."""
        factor = as_factor(self.values[name])
        factor = factor.with_levels(self.design.levels.get(name, factor.levels))
        return factor.with_levels(factor.used())

    def value_of(self, name: str, given: Any) -> Value:
        """Read the user's values for a variable, and refuse those that it cannot take."""
        column = as_values(name, given)
        table = read_table({name: objects(column).tolist()}, name)
        value = conformed(table, [name], self.design.prototypes)[name]
        if self.is_discrete(name):
            known = self.design.levels.get(name) or as_factor(self.values[name]).levels
            if as_factor(value).within(known, name).codes.min() < 0:
                raise PynnetError(f"The values for {name} must not be missing.")
        elif self.can_vary(name) and not np.isfinite(np.asarray(value)).all():
            raise PynnetError(f"The values for {name} must be finite, not {listing(column)}.")
        return value

    def typical(self, name: str) -> Value:
        """Return, as one row, a variable's weighted mean or its most common level."""
        value = self.values[name]
        if self.is_discrete(name):
            codes = self.factor(name).codes
            commonest = np.bincount(codes + 1, self.weights)[1:].argmax()
            return value[np.flatnonzero(codes == commonest)[:1]]
        if isinstance(value, Matrix):
            return Matrix(np.average(value.values, 0, self.weights, keepdims=True), value.names)
        numbers = self.numbers(name)
        known = np.isfinite(numbers)
        return np.average(numbers[known], weights=self.weights[known], keepdims=True)

    def choose(self, wanted: Any, varying: bool = True) -> list[str]:
        """Check the user's names of variables; None means all that can be used."""
        usable = [name for name in self.values if self.can_vary(name) or not varying]
        if not self.values and self.design.bags:
            raise PynnetError("A sparse matrix's columns cannot be varied. Fit to x.toarray().")
        if wanted is None and not usable:
            raise PynnetError("This fit has no numeric or factor variable that could be varied.")
        if wanted is None:
            return usable
        names = as_list(wanted)
        if not names:
            raise PynnetError("variables is empty. Leave it out to use them all.")
        for name in names:
            if not isinstance(name, str) or name not in self.values:
                raise PynnetError(
                    f"{name!r} is not one of the fit's variables: {listing(list(self.values))}. "
                    f"Name them as the data do: x, not log(x).{suggestion(name, self.values)}"
                )
            if name not in usable:
                raise PynnetError(f"{name} is a text or a matrix, so it has no range to vary over.")
        return list(dict.fromkeys(names))


def as_values(name: str, given: Any) -> list[Any]:
    """Return the one or more values that a user gave for a variable."""
    values = as_list(given)
    if not values:
        raise PynnetError(f"No values were given for {name}.")
    return values


def shown(value: Value) -> Any:
    """Return a variable's values as the user knows them."""
    return value.labels() if isinstance(value, Factor) else value


def weighted_quantiles(values: Floats, weights: Floats, shares: Floats) -> Floats:
    """Return quantiles that are data values, as repeated rows would give them."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    total = np.cumsum(weights[order])
    return values[order[np.searchsorted(total, shares * total[-1] * (1 - 1e-12))]]


def shown_outputs(fit: Fit) -> slice:
    """Choose the outputs to report: of two classes, the first only mirrors the second."""
    return (
        slice(-1, None)
        if len(fit.lev or ()) == 2
        else slice(fit.family.count_targets(len(fit.output_names)))
    )


def output_label(fit: Fit) -> str:
    """Say what a fit's outputs measure."""
    name = fit.design.response.name
    if fit.lev is None:
        trials = fit.family.probability and len(fit.output_names) == 1 and name.startswith("cbind(")
        return f"the share of successes in {name}" if trials else name
    return f"P({name} = {fit.lev[1]})" if len(fit.lev) == 2 else "probability"
