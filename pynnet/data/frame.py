"""R's model frame: a formula's expressions computed on all the data, and the design they give."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.response import describe_response
from pynnet.errors import PynnetError, suggestion
from pynnet.formula.columns import Expression, fill, indicators, lay_out, total_offset
from pynnet.formula.contrasts import make_contrast
from pynnet.formula.evaluate import Learnt, column_value
from pynnet.formula.names import Names
from pynnet.formula.smooths import check_smooths
from pynnet.formula.syntax import Call, Name, Node, is_call, names_in, r_text, walk
from pynnet.formula.terms import Formula
from pynnet.formula.text import BAG_FUNCTIONS, BagTerm, Tokens, learn_bag, text_argument
from pynnet.tables.checks import check_classes, check_factor
from pynnet.tables.spelling import quoted
from pynnet.tables.values import Factor, Matrix, Value, as_factor, listing, numbers

_NUMBERS = np.empty(0)


@dataclass(frozen=True)
class Coded:
    """The chosen rows of a `ModelFrame`, as a `Sample` holds them."""

    design: Design
    inputs: Inputs
    y: Any
    other_variables: dict[str, Value]
    tokens: dict[str, Tokens]


class ModelFrame:
    """As in R, transforms are learnt from every row, before any is left out.

    Whatever an `earlier` design on the same rows has learnt is kept, and not checked again.
    """

    def __init__(
        self,
        formula: Formula,
        names: Names,
        sparse: bool,
        smooths: bool = False,
        earlier: Design | None = None,
    ) -> None:
        self.formula, self.names, self.earlier = formula, names, earlier
        self.known = dict(earlier.expressions) if earlier else {}
        self.bag_calls = _bag_calls(formula, sparse)
        self.sources: dict[str, Node] = {}
        if formula.response:
            self.sources[r_text(formula.response)] = formula.response
        self.response = next(iter(self.sources), "")
        if earlier:
            self.known.setdefault(earlier.response.name, earlier.response.expression)
        self.sources |= formula.expressions
        self.sources |= {label: text_argument(node) for label, node in self.bag_calls.items()}
        if not names.is_callers("s"):
            crossed = {label for term in formula.terms if len(term) > 1 for label in term}
            check_smooths(self.sources, {self.response, *crossed}, smooths)
        self.scope = names.bind(self.sources.values(), self._documents())
        self.learnt = {label: self._learn(label, node) for label, node in self.sources.items()}
        self.values: dict[str, Value] = {label: part.value for label, part in self.learnt.items()}

    def _documents(self) -> set[str]:
        """Name the variables that only words() and embed() read."""
        if not self.bag_calls:
            return set()
        direct = {k: n.name for k in self.bag_calls if isinstance(n := self.sources[k], Name)}
        others = (node for label, node in self.sources.items() if label not in direct)
        return set(direct.values()).difference(*map(names_in, others))

    def _learn(self, label: str, node: Node) -> Learnt:
        if known := self.known.get(label):
            learnt = Learnt(self.scope.evaluate(known.tree), known.tree, known.recipe or known.tree)
        else:
            learnt = self.scope.learn(node)
        if label in self.bag_calls and isinstance(learnt.value, Value):
            return learnt
        return Learnt(column_value(label, learnt.value, self.names.table.length), *learnt[1:])

    def code(
        self, rows: Any, contrasts: Any, classes: bool = False, drop_levels: bool = True
    ) -> Coded:
        """Learn levels and vocabulary from `rows` (positions, or a slice of all) and code them."""
        formula, values = self.formula, dict(self.values)
        length = self.names.table.length if isinstance(rows, slice) else len(rows)
        if classes and isinstance(values.get(self.response), np.ndarray):
            values[self.response] = factor = as_factor(values[self.response])
            if not self.earlier:
                check_classes(self.response, factor[rows])
        wanted = self._wanted_contrasts(contrasts)
        expressions, factors = {}, {}
        for label, value in values.items():
            if label not in self.bag_calls:
                learnt = self.learnt[label]
                recipe = None if learnt.recipe == learnt.tree else learnt.recipe
                suffixes = value.names if isinstance(value, Matrix) else ("",)
                expression = Expression(label, learnt.tree, recipe, suffixes)
                if isinstance(value, Factor):
                    chosen = value[rows]
                    expression = self._factor(expression, chosen, wanted.get(label), drop_levels)
                    factors[label] = chosen.with_levels(expression.levels or ())
                expressions[label] = expression

        def value_of(label: str) -> Any:  # Numbers are cut one at a time, to save memory.
            return factors[label] if label in factors else values[label][rows]

        response, y = None, None
        if formula.response:
            own = expressions[self.response]
            response = describe_response(formula.response, own, values[self.response])
            y = response.coded(value_of(self.response))
        predictors = {
            label: expressions[label] for label in formula.expressions if label in expressions
        }
        dense = [term for term in formula.terms if term[0] not in self.bag_calls]
        blocks = lay_out(dense, predictors, formula.intercept)
        plain = [block.variable() for block in blocks]
        table = self.names.table
        if (
            table.block is not None
            and isinstance(rows, slice)
            and plain == [*table.names[: table.block.shape[1]]]
        ):
            x = table.block
        else:
            x = fill(blocks, value_of, length)
        offset = total_offset([value_of(label) for label in formula.offsets])
        bags, tokens = self._bags(rows)
        in_x = set(plain)
        others = {n: _owned(v[rows]) for n, v in self.scope.variables.items() if n not in in_x}
        design = Design(
            formula=None,
            response=response or describe_response(Name(""), Expression("", Name("")), _NUMBERS),
            intercept=formula.intercept,
            term_factors={":".join(term): term for term in formula.terms},
            expressions=predictors,
            offsets=formula.offsets,
            prototypes={name: _prototype(value) for name, value in self.scope.variables.items()},
            levels=self._variable_levels(predictors, bags, rows),
            indicator=indicators(blocks, x),
            bags=bags,
            functions=dict(self.scope.functions),
            constants=dict(self.scope.constants),
        )
        coded_bags = tuple(bag.bag(tokens[label]) for label, bag in bags.items())
        inputs = Inputs(x, offset, np.ones(length, dtype=bool), None, coded_bags)
        return Coded(design, inputs, y, others, tokens)

    def _wanted_contrasts(self, contrasts: Any) -> dict[str, Any]:
        if contrasts is None:
            return {}
        factors = [k for k in self.formula.expressions if isinstance(self.values[k], Factor)]
        if isinstance(contrasts, str):
            return {k: contrasts for k in factors if as_factor(self.values[k]).contrast is None}
        if not isinstance(contrasts, Mapping):
            raise PynnetError(
                "contrasts must be a name such as 'sum', or a dict such as {'g': 'sum'}, not "
                f"{type(contrasts).__name__}."
            )
        wanted: dict[str, Any] = {}
        for name, contrast in contrasts.items():
            labels = [k for k in factors if k == name] or [
                k for k in factors if names_in(self.learnt[k].tree) == (name,)
            ]
            if not labels:
                raise PynnetError(
                    f"contrasts names {name!r}, which is not a factor among the predictors."
                    + (
                        suggestion(name, factors)
                        or f" For numbers, write factor({quoted(str(name))})."
                    )
                )
            wanted |= dict.fromkeys(labels, contrast)
        return wanted

    def _factor(self, expression: Expression, value: Factor, wanted: Any, drop: bool) -> Expression:
        label, tree = expression.label, expression.tree
        is_predictor = label in self.formula.expressions
        known = self.known.get(label)
        if known and known.levels is not None and (known.contrast or not is_predictor):
            return known
        keep = (value.kind == "logical" and is_predictor) or not (drop or value.kind == "text")
        levels = value.levels if keep else value.used()
        if self.earlier and isinstance(tree, Name):
            levels = self.earlier.levels.get(tree.name, levels)
        elif isinstance(tree, Name) and value.kind in ("text", "categorical"):
            check_factor(tree.name, value, self._counts and tree.name not in self.formula.dotted)
        if not is_predictor:
            return replace(expression, levels=levels)
        if len(levels) < 2:
            raise PynnetError(
                f"{label} has only the level {listing(levels)} in the rows used, so it can explain "
                "nothing. Leave it out."
            )
        return replace(
            expression,
            levels=levels,
            contrast=make_contrast(label, value.with_levels(levels), wanted),
        )

    @property
    def _counts(self) -> bool:
        """Whether the response is a table of counts."""
        y = self.values.get(self.response)
        return isinstance(y, Matrix) and not ((y.values < 0) | (y.values % 1 > 0)).any()

    def _bags(self, rows: Any) -> tuple[dict[str, BagTerm], dict[str, Tokens]]:
        bags, tokens = {}, {}
        for label, node in self.bag_calls.items():
            if not (self.earlier and label in self.earlier.bags):
                tree, value = self.learnt[label].tree, self.values[label][rows]
                bags[label], tokens[label] = learn_bag(node, tree, value, self.names)
            elif tokenizer := self.earlier.bags[label].tokenizer:
                self.names.functions[tokenizer] = self.earlier.functions[tokenizer]
        return bags, tokens

    def _variable_levels(
        self, expressions: Mapping[str, Expression], bags: Mapping[str, BagTerm], rows: Any
    ) -> dict[str, tuple[Any, ...]]:
        """Find the raw variables that act as factors, and their values in level order."""
        levels: dict[str, tuple[Any, ...]] = {}
        for expression in expressions.values():
            tree, own = expression.tree, expression.levels
            if isinstance(tree, Name):
                levels |= {} if own is None else {tree.name: own}
                continue
            calls = (n for n in walk(tree) if is_call(n, "factor", "C", "relevel", "interaction"))
            coded = [arg for node in calls if isinstance(node, Call) for arg in node.args]
            for name in names_in(tree):
                value = self.scope.variables[name]
                if name not in levels and (isinstance(value, Factor) or Name(name) in coded):
                    found = as_factor(value[rows]).used()
                    same = own and Name(name) in coded and set(own) == set(found)
                    levels[name] = own if own and same else found
        if self.earlier:
            return {name: self.earlier.levels.get(name, found) for name, found in levels.items()}
        return levels


def _bag_calls(formula: Formula, sparse: bool) -> dict[str, Call]:
    calls = {
        label: node
        for label, node in formula.expressions.items()
        if isinstance(node, Call) and node.function in BAG_FUNCTIONS
    }
    for label in calls:
        if not sparse:
            raise PynnetError(f"{label} is a sparse term, which only mlp() takes.")
        if any(len(term) > 1 and label in term for term in formula.terms):
            raise PynnetError(f"{label} cannot be part of an interaction: add it with +.")
    return calls


def _owned(value: Value) -> Value:
    """Copy a variable out of the caller's data, as floats if it is numeric."""
    if isinstance(value, Factor):
        return value
    if isinstance(value, Matrix):
        return Matrix(numbers(value).copy(), value.names)
    copy = np.array(value, dtype=object if value.dtype == object else np.float64)
    copy.flags.writeable = False
    return copy


def _prototype(value: Value) -> Value:
    is_numbers = isinstance(value, np.ndarray) and value.dtype != object
    return _NUMBERS if is_numbers else value[np.empty(0, dtype=np.int64)]
