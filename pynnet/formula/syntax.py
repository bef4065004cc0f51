"""Syntax trees of R expressions, and their text as R prints it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pynnet.tables.spelling import number_text, quoted

# How tightly R's operators bind.
BINARY = {
    **{"~": 1, "|": 2, "&": 3},
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], 5),
    **{"+": 6, "-": 6, "*": 7, "/": 7, "%%": 8, "%/%": 8, "%in%": 8, ":": 9, "^": 11},
}
UNARY = {"~": 1, "!": 4, "+": 10, "-": 10}
_UNSPACED = {"/", "^", ":", "%%", "%/%"}


@dataclass(frozen=True)
class Name:
    """A variable."""

    name: str


@dataclass(frozen=True)
class Const:
    """A number, text, logical or None, or a tuple or dict of them. `text` overrides its print."""

    value: Any
    text: str | None = None


@dataclass(frozen=True)
class Call:
    """A function, operator or bracket. `names` holds each argument's keyword, or ""."""

    function: str
    args: tuple[Node, ...]
    names: tuple[str, ...]


Node = Name | Const | Call


def call(function: str, *args: Node, **keywords: Node) -> Call:
    """Build a call."""
    return Call(function, (*args, *keywords.values()), ("",) * len(args) + tuple(keywords))


def is_call(node: Node, *functions: str) -> bool:
    """Tell whether `node` calls one of `functions`."""
    return isinstance(node, Call) and node.function in functions


def walk(node: Node) -> Iterator[Node]:
    """Yield `node` and everything below it, from left to right."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        if isinstance(node, Call):
            stack.extend(reversed(node.args))


def names_in(node: Node) -> tuple[str, ...]:
    """List the variables that `node` mentions."""
    if isinstance(node, Name):
        return (node.name,)
    return tuple(dict.fromkeys(part.name for part in walk(node) if isinstance(part, Name)))


def substitute(node: Node, replacements: Mapping[str, Node]) -> Node:
    """Replace variables by trees."""
    if isinstance(node, Call):
        return Call(
            node.function, tuple(substitute(a, replacements) for a in node.args), node.names
        )
    return replacements.get(node.name, node) if isinstance(node, Name) else node


def r_text(node: Node, exact: bool = False) -> str:
    """Write a tree as R does. With `exact`, numbers keep every digit.

    Keywords that start with a dot are this package's own, and are left out.
    """
    if isinstance(node, Name):
        return quoted(node.name)
    if isinstance(node, Const):
        return node.text or _constant_text(node.value, exact)
    function, args = node.function, [r_text(arg, exact) for arg in node.args]
    if function == "(":
        return f"({args[0]})"
    if function in UNARY and len(args) == 1:
        return function + args[0]
    if function in BINARY:
        if function == "^" and args[0].startswith("-"):
            args[0] = f"({args[0]})"
        return (function if function in _UNSPACED else f" {function} ").join(args)
    pairs = zip(node.names, args, strict=True)
    listed = (f"{quoted(k)} = {arg}" if k else arg for k, arg in pairs if not k.startswith("."))
    return f"{function}({', '.join(listed)})"


def _constant_text(value: Any, exact: bool) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        text = number_text(value)
        return repr(value) if exact and math.isfinite(value) and float(text) != value else text
    if isinstance(value, dict):
        return r_text(call("list", **{key: Const(item) for key, item in value.items()}), exact)
    if isinstance(value, tuple):
        nested = any(isinstance(item, dict | tuple) for item in value)
        return r_text(call("list" if nested else "c", *map(Const, value)), exact)
    return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
