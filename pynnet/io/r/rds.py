"""R's .rds files as plain Python values and syntax trees."""

import gzip
import lzma
import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pynnet.errors import PynnetError
from pynnet.formula.syntax import Call, Const, Name, Node
from pynnet.io.budget import VALUE, Budget
from pynnet.io.files import FilePath, as_path, replacing
from pynnet.io.r.stream import NA_INTEGER, NULL, Item, Kind, read_stream, stream_bytes
from pynnet.tables.values import level_text, objects

_EXPANSION = 100
_PACKAGES = ("base", "stats", "splines", "nnet")
_NUMBERS = {"b": Kind.LOGICAL, "i": Kind.INTEGER, "f": Kind.DOUBLE}
_FUNCTIONS = (Kind.FUNCTION, Kind.BUILTIN, Kind.SPECIAL)
_DAMAGE = (EOFError, LookupError, OSError, OverflowError, ValueError, lzma.LZMAError, zlib.error)


class RValue:
    """An object of R's, converted only where it is looked at."""

    def __init__(self, item: Item | None, budget: Budget) -> None:
        self._stored, self.budget = item or NULL, budget

    @cached_property
    def _item(self) -> Item:
        return _expanded(self._stored, self.budget)

    @property
    def _kind(self) -> Kind:
        return self._item.kind

    def __bool__(self) -> bool:
        return self._stored.kind != Kind.NULL

    def __getitem__(self, name: str) -> RValue:
        names = self.attribute("names").texts()
        return RValue(self._item.value[names.index(name)] if name in names else NULL, self.budget)

    @property
    def is_text(self) -> bool:
        """Whether it is a character vector."""
        return self._kind == Kind.TEXT

    @property
    def is_logical(self) -> bool:
        """Whether it is a logical vector."""
        return self._kind == Kind.LOGICAL

    def attribute(self, name: str) -> RValue:
        """Return an attribute, or NULL."""
        return RValue(dict((self._stored.attributes or NULL).value or ()).get(name), self.budget)

    def elements(self) -> list[RValue]:
        """Return the elements of a list."""
        return [RValue(item, self.budget) for item in self._values()]

    def items(self) -> dict[str, RValue]:
        """Return the elements of a list, by name."""
        return dict(zip(self.attribute("names").texts(), self.elements(), strict=False))

    def with_items(self, **changes: Any) -> RValue:
        """Return a list with other elements under these names, and the same class."""
        both = self.items() | changes
        return RValue(_built(both, {"class": self.attribute("class")}), self.budget)

    def texts(self, missing: Any = "NA") -> list[Any]:
        """Return a character vector; NULL is empty."""
        return [missing if text is None else _decoded(text) for text in self._values()]

    def _values(self) -> list[Any]:
        if not isinstance(values := self._item.value if self else [], list):
            raise TypeError("it has numbers where a list or texts should be")
        return values

    def numbers(self) -> Any:
        """Return a vector or matrix as floats."""
        values = _floats(self._item)
        shape = self.attribute("dim")
        return values.reshape(shape.numbers().astype(int), order="F") if shape else values

    def number(self) -> float:
        """Return a single number."""
        return float(self.numbers().item())

    def labels(self, axis: int) -> list[str]:
        """Return a matrix's row or column names, if it has them."""
        both = self.attribute("dimnames").elements()
        return both[axis].texts() if both else []

    def function_names(self) -> Iterator[str]:
        """Name the functions that were saved with an environment and with its parents."""
        environment, met = self._item, set()
        while environment.kind == Kind.ENVIRONMENT and environment not in met:
            met.add(environment)
            environment, pairs, hashed = environment.value
            for chain in (pairs, *(hashed.value or ())):
                for name, item in chain.value or ():
                    if (item.value[0][1] if item.kind == Kind.PROMISE else item).kind in _FUNCTIONS:
                        yield name

    def arguments(self) -> list[RValue]:
        """Return a call's function and then its arguments; nothing for anything else."""
        pairs = self._item.value if self._kind == Kind.CALL else []
        return [RValue(item, self.budget) for _, item in pairs]

    def tree(self) -> Node:
        """Return an expression as a syntax tree."""
        if self._kind == Kind.SYMBOL:
            return Name(_decoded(self._item.value))
        if self._kind != Kind.CALL:
            return Const(self._constant())
        head, *trees = (value.tree() for value in self.arguments())
        names = tuple(name for name, _ in self._item.value[1:])
        return Call(_function_name(head), tuple(trees), names)

    def _constant(self) -> Any:
        if self._kind in (Kind.NULL, Kind.NO_ARGUMENT):
            return None
        if self._kind == Kind.LIST:
            named = {name: item._constant() for name, item in self.items().items()}
            return named or tuple(item._constant() for item in self.elements())
        self.budget.spend(VALUE * len(self._item.value))
        values = self.texts(math.nan) if self.is_text else self.numbers().ravel().tolist()
        if self.is_logical:
            values = [value if np.isnan(value) else bool(value) for value in values]
        return values[0] if len(values) == 1 else tuple(values)


def _floats(item: Item) -> Any:
    values = item.value.astype(np.float64)
    if item.kind in (Kind.LOGICAL, Kind.INTEGER):
        values[item.value == NA_INTEGER] = np.nan
    return values


def _expanded(item: Item, budget: Budget) -> Item:
    """Spell out what R keeps in short: a range, numbers that stand for text, or a wrapper."""
    if item.kind != Kind.COMPACT:
        return item
    about, state = item.value
    name = about.value[0][1].value
    if name in ("compact_intseq", "compact_realseq"):
        count, start, step = map(int, state.value)
        budget.spend(8 * count)
        return Item(Kind.DOUBLE, start + step * np.arange(count), item.attributes)
    if name != "deferred_string" and not name.startswith("wrap_"):
        return item
    inner = _expanded(state.value[0] if state.kind == Kind.LIST else state.value[0][1], budget)
    if name != "deferred_string":
        return Item(inner.kind, inner.value, item.attributes)
    budget.spend(VALUE * len(inner.value))
    texts = [None if v == NA_INTEGER else level_text(v) for v in inner.value.tolist()]
    return Item(Kind.TEXT, texts, item.attributes)


def _decoded(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise PynnetError(
            f"The text {text.encode(errors='surrogateescape')!r} is not in the encoding that R "
            'recorded. In R, read the data with its fileEncoding, such as "latin1", and fit again.'
        ) from None
    return text


def _function_name(head: Node) -> str:
    match head:
        case Name(name):
            return "poly" if name == "polym" else name
        case Call("::", (Name(package), Name(name) as function)):
            return _function_name(function) if package in _PACKAGES else f"{package}::{name}"
    raise PynnetError("The formula defines a function of its own, which only R can run.")


def read_rds(path: FilePath, max_size: float | None) -> RValue:
    """Parse a file. Nothing in it is run."""
    content = as_path(path).read_bytes()
    budget = Budget(_EXPANSION * len(content), max_size)
    try:
        return RValue(read_stream(content, budget), budget)
    except PynnetError:
        raise
    except _DAMAGE as error:
        raise PynnetError(
            f"{path} is damaged, or was not written by R's saveRDS(): {error!r}."
        ) from error


@dataclass(frozen=True)
class Attributed:
    """A value to be written with R's attributes."""

    value: Any
    attributes: dict[str, Any] = field(default_factory=dict)


def r_matrix(values: Any, rows: Any = None, columns: Any = None) -> Attributed:
    """Return a matrix with row and column names."""
    names = [None if side is None else r_texts(side) for side in (rows, columns)]
    return Attributed(values.ravel("F"), {"dim": np.array(values.shape), "dimnames": names})


def r_texts(labels: Any) -> Any:
    """Return labels as a character vector, spelt as R would."""
    return objects([level_text(label) for label in labels])


def write_rds(value: Any, path: FilePath) -> None:
    """Write dicts and lists as lists, arrays and scalars as vectors, and trees as calls."""
    content = gzip.compress(stream_bytes(_built(value)), 1, mtime=0)
    with replacing(path) as file:
        file.write(content)


def _built(value: Any, attributes: dict[str, Any] | None = None) -> Item:
    attributes = attributes or {}
    if isinstance(value, RValue):
        return value._stored
    if isinstance(value, Attributed):
        return _built(value.value, value.attributes)
    if isinstance(value, dict):
        return _built(list(value.values()), {"names": r_texts(value), **attributes})
    if isinstance(value, Const):
        return _built(_constant(value.value))
    if isinstance(value, Name):
        return Item(Kind.SYMBOL, value.name)
    if value is None:
        return NULL
    content: Any
    if isinstance(value, Call):
        package, _, name = value.function.rpartition("::")
        head = (
            Call("::", (Name(package), Name(name)), ("", "")) if package else Name(value.function)
        )
        arguments = zip(value.names, map(_built, value.args), strict=True)
        kind, content = Kind.CALL, [("", _built(head)), *arguments]
    elif isinstance(value, list):
        kind, content = Kind.LIST, [_built(item) for item in value]
    elif (array := np.atleast_1d(value)).dtype.kind in _NUMBERS:
        kind, content = _NUMBERS[array.dtype.kind], array
    else:
        kind, content = Kind.TEXT, [None if text is None else str(text) for text in array]
    pairs = [(name, _built(attribute)) for name, attribute in attributes.items()]
    return Item(kind, content, Item(Kind.PAIRS, pairs) if pairs else None)


def _constant(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _constant(item) for name, item in value.items()}
    items = value if isinstance(value, tuple) else (value,)
    if value is None or any(isinstance(item, dict | tuple) for item in items):
        return value and [_constant(item) for item in items]
    if all(isinstance(item, int | float) for item in items):
        return np.array(items, bool if {type(item) for item in items} == {bool} else np.float64)
    return objects([level_text(item) if item == item else None for item in items])
