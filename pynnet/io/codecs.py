"""The pieces that the schema is written in. Each writes a value, and reads and checks it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from pynnet.formula.parser import parse
from pynnet.formula.syntax import Call, Const, Name, Node, call, is_call, r_text
from pynnet.io.values import decode, encode

_CONSTANT, _OWN = ".constant", "pynnet"


class Codec(NamedTuple):
    """A value to JSON and arrays, and back."""

    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def require(condition: Any, part: str) -> None:
    """Raise a ValueError that names a part of the file, unless the condition holds."""
    if not condition:
        raise ValueError(f"its parts disagree about {part}")


def plain_value(*types: type) -> Codec:
    """Store a label or other plain value, of one of these types if any are given."""

    def read(stored: Any) -> Any:
        value = decode(stored)
        is_flag = isinstance(value, bool) and bool not in types  # Python takes it for an int
        require(
            not types or (isinstance(value, types) and not is_flag), f"the type of {value!r:.40}"
        )
        return value

    return Codec(encode, read)


def array(dtype: Any, *dimensions: int) -> Codec:
    """Store an array of this kind of number, with one of these numbers of dimensions."""

    def read(stored: Any) -> Any:
        require(stored.dtype.kind == np.dtype(dtype).kind and stored.ndim in dimensions, "an array")
        return stored.astype(dtype, copy=False)

    return Codec(np.asarray, read)


def maybe(codec: Codec) -> Codec:
    """Allow None too."""
    return Codec(*(partial(lambda f, v: None if v is None else f(v), f) for f in codec))


def each(codec: Codec) -> Codec:
    """Store a tuple of like values."""
    return Codec(lambda items: list(map(codec.write, items)), lambda s: tuple(map(codec.read, s)))


def by_label(codec: Codec) -> Codec:
    """Store a dict whose keys are the user's labels, as a list of pairs."""
    return Codec(
        lambda items: [[label, codec.write(value)] for label, value in items.items()],
        lambda pairs: {TEXT.read(label): codec.read(value) for label, value in pairs},
    )


def record(build: Callable[..., Any], /, **parts: Codec) -> Codec:
    """Store these attributes, and no others, as a JSON object. `build` takes them by name."""
    return Codec(
        lambda value: {name: codec.write(getattr(value, name)) for name, codec in parts.items()},
        lambda stored: build(**{name: codec.read(stored[name]) for name, codec in parts.items()}),
    )


def write_tree(tree: Node) -> dict[str, Any]:
    """Write an expression as text. ``.constant(k)`` stands for what text would not keep exactly."""
    constants: list[Any] = []

    def lifted(node: Node) -> Node:
        if isinstance(node, Call):
            names = tuple(_OWN + name if name.startswith(".") else name for name in node.names)
            return Call(node.function, tuple(map(lifted, node.args)), names)
        if isinstance(node, Name):
            return node
        if type(node.value) is float and 0 < node.value < math.inf and node.text is None:
            return node
        constants.append([encode(node.value), node.text])
        return call(_CONSTANT, Const(len(constants) - 1.0))

    return {"text": r_text(lifted(tree), exact=True), "constants": constants}


def _read_tree(stored: dict[str, Any]) -> Node:
    def restored(node: Any) -> Node:
        if is_call(node, _CONSTANT):
            value, text = decode(stored["constants"][int(node.args[0].value)])
            require(r_text(Const(value)), "a constant")
            return Const(value, maybe(TEXT).read(text))
        if not isinstance(node, Call):
            return cast(Node, node)
        names = (n.removeprefix(_OWN) if n.startswith(_OWN + ".") else n for n in node.names)
        return Call(node.function, tuple(map(restored, node.args)), tuple(names))

    return restored(parse(stored["text"]))


VALUE, TEXT, FLAG = plain_value(), plain_value(str), plain_value(bool)
WHOLE, NUMBER, INDEX = plain_value(int), plain_value(int, float), plain_value(pd.Index)
TEXTS, VALUES = each(TEXT), each(VALUE)
VECTOR, MATRIX, CODES = array(np.float64, 1), array(np.float64, 2), array(np.int64, 1)
MARKS, TREE = array(bool, 1), Codec(write_tree, _read_tree)
