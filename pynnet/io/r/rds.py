"""R's .rds files as plain Python values and syntax trees, through the rdata package.

rdata's own converters lose the named arguments of calls, and cannot write a formula.
"""

import gzip
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pynnet.errors import PynnetError
from pynnet.formula.syntax import Call, Const, Name, Node
from pynnet.io.files import FilePath, as_path, replacing
from pynnet.tables.values import level_text, objects

try:
    from rdata.conversion import convert_python_to_r_data
    from rdata.conversion.to_r import build_r_char, build_r_object
    from rdata.parser import CharFlags, RData, RObject, RObjectType, parse_data
    from rdata.unparser import unparse_fileobj
except ImportError as error:
    raise ImportError("Exchange with R needs rdata: pip install rdata.") from error

_PACKAGES = ("base", "stats", "splines", "nnet")
_NUMBERS = {"b": RObjectType.LGL, "i": RObjectType.INT, "f": RObjectType.REAL}
_WIDE = "Fit to a matrix x, without column names, in place of a formula."
_NULL = build_r_object(RObjectType.NILVALUE)


class RValue:
    """An object of R's, converted only where it is looked at, so environments never are."""

    def __init__(self, parsed: RObject) -> None:
        self._parsed = parsed.referenced_object or parsed
        self._type = self._parsed.info.type

    def __bool__(self) -> bool:
        return self._type != RObjectType.NILVALUE

    def __getitem__(self, name: str) -> "RValue":
        return self.items().get(name, RValue(_NULL))

    @property
    def is_text(self) -> bool:
        """Whether it is a character vector."""
        return self._type == RObjectType.STR

    def attribute(self, name: str) -> "RValue":
        """Return an attribute, or NULL."""
        return dict(RValue(self._parsed.attributes or _NULL)._pairs()).get(name, RValue(_NULL))

    def elements(self) -> list["RValue"]:
        """Return the elements of a list."""
        return [RValue(item) for item in self._parsed.value] if self else []

    def items(self) -> dict[str, "RValue"]:
        """Return the elements of a list, by name."""
        return dict(zip(self.attribute("names").texts(), self.elements(), strict=False))

    def texts(self) -> list[str]:
        """Return a character vector; NULL is empty."""
        return [item._text() for item in self.elements()]

    def numbers(self) -> Any:
        """Return a vector or matrix as floats."""
        values = np.ma.filled(self._parsed.value.astype(np.float64), np.nan)
        shape = self.attribute("dim")
        return values.reshape(shape.numbers().astype(int), order="F") if shape else values

    def number(self) -> float:
        """Return a single number."""
        return float(self.numbers().item())

    def labels(self, axis: int) -> list[str]:
        """Return a matrix's row or column names, if it has them."""
        both = self.attribute("dimnames").elements()
        return both[axis].texts() if both else []

    def tree(self) -> Node:
        """Return an expression as a syntax tree."""
        if self._type == RObjectType.SYM:
            return Name(self._text())
        if self._type != RObjectType.LANG:
            return Const(self._constant())
        (_, head), *arguments = self._pairs()
        trees = tuple(value.tree() for _, value in arguments)
        return Call(_function_name(head.tree()), trees, tuple(name for name, _ in arguments))

    def _constant(self) -> Any:
        if not self:
            return None
        if self._type == RObjectType.VEC:
            named = {name: item._constant() for name, item in self.items().items()}
            return named or tuple(item._constant() for item in self.elements())
        values = self.texts() if self.is_text else self.numbers().ravel().tolist()
        if self._type == RObjectType.LGL:
            values = [value if np.isnan(value) else bool(value) for value in values]
        return values[0] if len(values) == 1 else tuple(values)

    def _text(self) -> str:
        if self._type == RObjectType.SYM:
            return RValue(self._parsed.value)._text()
        latin = self._parsed.info.gp & CharFlags.LATIN1
        content = self._parsed.value
        return "NA" if content is None else str(content.decode("cp1252" if latin else "utf-8"))

    def _pairs(self) -> list[tuple[str, "RValue"]]:
        pairs, cell = [], self
        while cell:
            tag, (head, rest) = cell._parsed.tag, cell._parsed.value
            pairs.append(("" if tag is None else RValue(tag)._text(), RValue(head)))
            cell = RValue(rest)
        return pairs


def _function_name(head: Node) -> str:
    match head:
        case Name(name):
            return "poly" if name == "polym" else name
        case Call("::", (Name(package), Name(name) as function)):
            return _function_name(function) if package in _PACKAGES else f"{package}::{name}"
    raise PynnetError("The formula defines a function of its own, which only R can run.")


def read_rds(path: FilePath) -> RValue:
    """Parse a file. Nothing in it is run."""
    content = as_path(path).read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            return RValue(parse_data(content, extension=".rds").object)
    except RecursionError:
        raise PynnetError(f"{path} has a formula with too many terms to read. {_WIDE}") from None
    except Exception as error:  # the parser lets through whatever its decoders raise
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
    empty = convert_python_to_r_data(None)
    content = RData(empty.versions, empty.extra, _built(value))
    with replacing(path) as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as packed:
        unparse_fileobj(packed, content)


def _built(value: Any, attributes: dict[str, Any] | None = None) -> RObject:
    attributes = attributes or {}
    if isinstance(value, Attributed):
        return _built(value.value, value.attributes)
    if isinstance(value, dict):
        return _built(list(value.values()), {"names": r_texts(value), **attributes})
    if isinstance(value, Const):
        return _built(_constant(value.value))
    if isinstance(value, Name):
        return build_r_object(RObjectType.SYM, value=build_r_char(value.name, encoding="utf-8"))
    if value is None:
        return _NULL
    content: Any
    if isinstance(value, Call):
        package, _, name = value.function.rpartition("::")
        head = (
            Call("::", (Name(package), Name(name)), ("", "")) if package else Name(value.function)
        )
        arguments = _chain(list(zip(value.names, value.args, strict=True)))
        kind, content = RObjectType.LANG, (_built(head), arguments)
    elif isinstance(value, list):
        kind, content = RObjectType.VEC, [_built(item) for item in value]
    elif (array := np.atleast_1d(value)).dtype.kind in _NUMBERS:
        kind, content = _NUMBERS[array.dtype.kind], array
    else:
        kind, content = RObjectType.STR, [build_r_char(str(v), encoding="utf-8") for v in array]
    chain = _chain(list(attributes.items())) if attributes else None
    return build_r_object(kind, value=content, attributes=chain, is_object="class" in attributes)


def _chain(pairs: list[tuple[str, Any]]) -> RObject:
    rest = _NULL
    for name, value in reversed(pairs):
        tag = _built(Name(name)) if name else None
        rest = build_r_object(RObjectType.LIST, value=(_built(value), rest), tag=tag)
    return rest


def _constant(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _constant(item) for name, item in value.items()}
    items = value if isinstance(value, tuple) else (value,)
    if value is None or any(isinstance(item, dict | tuple) for item in items):
        return value and [_constant(item) for item in items]
    if all(isinstance(item, int | float) for item in items):
        return np.array(items, bool if {type(item) for item in items} == {bool} else np.float64)
    return r_texts(items)
