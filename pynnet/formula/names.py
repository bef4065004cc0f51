"""Finding what a formula's names stand for: columns first, then the caller's own things."""

import math
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Mapping
from copy import copy
from types import ModuleType
from typing import Any, cast

import numpy as np
import pandas as pd

from pynnet.arrays import Bools
from pynnet.errors import PynnetError, caller_frame, suggestion
from pynnet.formula.evaluate import BUILT_IN_NAMES, Scope, as_constant, built_in
from pynnet.formula.smooths import JOINT_ADVICE, OTHER_SMOOTHS
from pynnet.formula.syntax import Call, Name, Node, walk
from pynnet.tables.checks import unknown_column
from pynnet.tables.reading import (
    Table,
    check_rows,
    has_rows,
    read_column,
    read_documents,
    unwrapped,
)
from pynnet.tables.values import Value

CONSTANTS = {"T": True, "F": False, "pi": math.pi, "np.pi": math.pi, "np.e": math.e}
CONSTANTS |= {"np.inf": math.inf, "np.nan": math.nan}
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")
_LONGEST_CONSTANT = 1000  # A longer vector was meant as a column.


def is_built_in(function: str) -> bool:
    """Tell whether a formula can call `function` with no help from the caller."""
    return function in BUILT_IN_NAMES or built_in(function) is not None


def caller_variables() -> Mapping[str, Any]:
    """Return the variables in sight where the package was called."""
    frame = caller_frame()[0]
    scopes = [frame.f_locals]
    while frame.f_code.co_name in _COMPREHENSIONS and frame.f_back is not None:
        frame = frame.f_back
        scopes.append(frame.f_locals)
    return ChainMap(*scopes, frame.f_globals)


class Names:
    """Collects a `Scope`. If it is `closed`, the table's columns are the only variables.

    What is taken from the caller goes into `captured`, and what is already there comes first. So
    a formula means the same when it is read again.
    """

    def __init__(
        self, table: Table, captured: dict[str, Any] | None = None, closed: bool = False
    ) -> None:
        self.table, self.closed, self.columns = table, closed, set(table.names)
        self.captured = {} if captured is None else captured
        self.variables: dict[str, Value] = {}
        self.constants: dict[str, Any] = {}
        self.functions: dict[str, Callable[..., Any]] = {}
        self.scope = Scope(self.variables, self.constants, self.functions)

    def bind(self, trees: Iterable[Node], documents: Collection[str] = ()) -> Scope:
        """Find every name in `trees`. The variables in `documents` are read as texts."""
        for tree in trees:
            for node in (tree,) if isinstance(tree, Name) else walk(tree):
                if isinstance(node, Name) and node.name not in self.variables:
                    read = read_documents if node.name in documents else read_column
                    self._variable(node.name, read, whole_term=node is tree)
                elif isinstance(node, Call) and node.function not in self.functions:
                    self._function(node.function)
        return self.scope

    def _variable(self, name: str, read: Callable[[str, Any], Value], whole_term: bool) -> None:
        if name in self.columns:
            self.variables[name] = read(name, self.table.column(name))
            return
        if name in self.constants and not whole_term:
            return
        value: Any = ChainMap(self.captured, cast(Any, caller_variables()), CONSTANTS).get(name)
        if has_rows(value) and not self.closed:
            fits = len(value) == self.table.length
            if fits or (whole_term and not suggestion(name, self.columns)):
                check_rows(f"Your variable {name}", value, self.table.length, self.table.index)
                self.variables[name], self.captured[name] = read(name, value), copy(value)
                return
        short = has_rows(value) and len(value) <= _LONGEST_CONSTANT and np.ndim(value) <= 2
        if whole_term or not (short or np.isscalar(value)):
            raise unknown_column(name, self.table.names)
        self.constants[name] = self.captured[name] = as_constant(value)

    def is_callers(self, function: str) -> bool:
        """Tell whether the caller has replaced a built-in function."""
        if callable(self.captured.get(function)):
            return True
        # An imported log or scale must not replace R's, but one the caller wrote does.
        home = getattr(self.find(function), "__globals__", None)
        return home is caller_frame()[0].f_globals and not self.closed

    def _function(self, name: str) -> None:
        if not name[0].isalpha() and name in BUILT_IN_NAMES:
            return
        if is_built_in(name) and not self.is_callers(name):
            return
        found = self.find(name)
        if "." in name and found is not None and not isinstance(found, np.ufunc):
            raise PynnetError(
                f"A formula cannot call {name}(). Give it a plain name first, as in f = {name}."
            )
        if not callable(found):
            if name in ("words", "embed"):
                raise PynnetError(f"{name}() must be a term of its own, not part of another.")
            if name in OTHER_SMOOTHS:
                raise PynnetError(f"There is no {name}(): {JOINT_ADVICE}")
            raise PynnetError(
                f"The formula calls {name}(), which is neither built in nor a function of yours."
                + suggestion(name, [known for known in BUILT_IN_NAMES if known[0].isalpha()])
            )
        self.functions[name] = self.captured[name] = found

    def missing(self, name: str) -> Bools:
        """Mark the missing values of a column of any type."""
        if name not in self.columns:
            raise unknown_column(name, self.table.names)
        absent = np.asarray(pd.isna(unwrapped(self.table.column(name))))
        return np.asarray(absent.reshape(len(absent), -1).any(axis=1))

    def find(self, path: str) -> Any:
        """Return the caller's object, or a public attribute of one; None if there is none."""
        if path in self.captured:
            return self.captured[path]
        root, *attributes = path.split(".")
        found = caller_variables().get(
            root, {"str": str, "list": list}.get(root) if attributes else None
        )
        for attribute in attributes:
            found = None if attribute.startswith("_") else getattr(found, attribute, None)
        return None if isinstance(found, ModuleType) else found
