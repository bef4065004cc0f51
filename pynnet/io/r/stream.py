"""The bytes of an .rds file, to and from a tree of items.

A fit carries its formula's environment, which may hold anything of R's. The rdata package stops
at an unused argument, a raw vector or a deep call there, so this reads the stream itself.
"""

import bz2
import codecs
import gzip
import io
import lzma
import re
import struct
from collections.abc import Generator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from pynnet.errors import PynnetError
from pynnet.io.budget import OBJECT, VALUE, Budget


class Kind(IntEnum):
    """The type of an item, as the stream numbers them."""

    SYMBOL, PAIRS, FUNCTION, ENVIRONMENT, PROMISE, CALL, SPECIAL, BUILTIN = range(1, 9)
    STRING, LOGICAL = 9, 10
    INTEGER, DOUBLE, COMPLEX, TEXT, DOTS = range(13, 18)
    LIST, EXPRESSION, BYTECODE, POINTER, WEAK_REFERENCE, RAW, S4 = range(19, 26)
    COMPACT, ATTRIBUTED_PAIRS, ATTRIBUTED_CALL, BASE, EMPTY, SHARED_USE, SHARED = range(238, 245)
    PERSISTENT, PACKAGE, NAMESPACE, BASE_NAMESPACE, NO_ARGUMENT, UNBOUND = range(247, 253)
    GLOBAL, NULL, REFERENCE = range(253, 256)


@dataclass(eq=False, slots=True, repr=False)
class Item:
    """One object of R's.

    `value` is an array of numbers, a list of texts (None for NA), a list of items, a symbol's
    name or, for pairs and calls, a list of (name, item).
    """

    kind: Kind
    value: Any = None
    attributes: Item | None = None


NULL = Item(Kind.NULL)
_HAS_CLASS, _HAS_ATTRIBUTES, _HAS_TAG = 1 << 8, 1 << 9, 1 << 10
_LATIN1, _UTF8, _ASCII = 1 << 14, 1 << 15, 1 << 18
NA_INTEGER = -(2**31)
_NA_DOUBLE = np.array(0x7FF8_0000_0000_07A2).view(np.float64)  # the NaN that R prints as NA
_LINKED = (Kind.PAIRS, Kind.CALL, Kind.FUNCTION, Kind.PROMISE, Kind.DOTS)
_ATTRIBUTED = (Kind.ATTRIBUTED_PAIRS, Kind.ATTRIBUTED_CALL)
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZ": bz2, b"\xfd7": lzma}
_CHUNK = 2**20
_USE_SAVE_RDS = 'In R, use saveRDS(fit, "fit.rds").'

# A step yields the steps whose results it needs, so that depth costs no recursion.
Step = Generator[Any, Any, Any]


def read_stream(content: bytes, budget: Budget) -> Item:
    """Return the object in a file's bytes. Nothing in it is run."""
    if content.startswith(b"\x28\xb5\x2f\xfd"):
        raise PynnetError('The file is compressed with zstd. In R, use compress = "gzip".')
    if unpacker := _UNPACKERS.get(content[:2]):
        content = _unpacked(unpacker, content, budget)
    if content.startswith((b"RDX", b"RDA", b"RDB")):
        raise PynnetError(f"The file is a workspace from save(). {_USE_SAVE_RDS}")
    if content.startswith(b"B\n"):
        raise PynnetError(
            "The file is from serialize(xdr = FALSE), in the byte order of the machine that wrote "
            f"it. {_USE_SAVE_RDS}"
        )
    reader = {b"X": _Reader, b"A": _AsciiReader}[content[:1]](content, budget)
    steps, result = [reader.item()], None
    while steps:
        try:
            steps.append(steps[-1].send(result))
            budget.spend(OBJECT)
            result = None
        except StopIteration as done:
            steps.pop()
            result = done.value
    assert result is not None
    return result


def _unpacked(unpacker: Any, content: bytes, budget: Budget) -> bytes:
    whole = io.BytesIO()
    with unpacker.open(io.BytesIO(content)) as file:
        while chunk := file.read(_CHUNK):
            budget.spend(whole.write(chunk))
    return whole.getvalue()


class _Reader:
    """Reads the usual, big-endian stream."""

    def __init__(self, content: bytes, budget: Budget) -> None:
        self.file, self.budget = io.BytesIO(content), budget
        self.file.readline()
        self.seen: list[Item] = []  # what later items may refer to
        version = self.integers(3)[0]
        native = self.characters(self.integer()).decode() if version > 2 else "utf-8"
        # In the C locale R passes on whatever bytes it was given.
        self.encoding = "utf-8" if codecs.lookup(native).name == "ascii" else native

    def each(self, count: int) -> range:
        """Count out values that Python will hold one by one."""
        self.budget.spend(VALUE * count)
        return range(count)

    def characters(self, count: int) -> bytes:
        content = self.file.read(count)
        if len(content) != count:
            raise EOFError("the file ends too soon")
        return content

    def raw(self, count: int) -> Any:
        return self.characters(count)

    def integer(self) -> int:
        return int.from_bytes(self.characters(4), signed=True)

    def integers(self, count: int) -> Any:
        return np.frombuffer(self.characters(4 * count), ">i4")

    def doubles(self, count: int) -> Any:
        return np.frombuffer(self.characters(8 * count), ">f8")

    def string(self, flags: int) -> str | None:
        if (length := self.integer()) < 0:
            return None
        encoding = "cp1252" if flags & _LATIN1 else "utf-8" if flags & _UTF8 else self.encoding
        return self.characters(length).decode(encoding, "surrogateescape")

    def strings(self) -> list[str | None]:
        return [self.string(self.integer()) for _ in self.each(self.integer())]

    def item(self, flags: int | None = None) -> Step:
        flags = self.integer() if flags is None else flags
        item = Item(kind := Kind(flags & 255))
        if kind in _LINKED:
            return (yield self.pairs(item, flags))
        match kind:
            case Kind.REFERENCE:
                item = self.seen[(flags >> 8 or self.integer()) - 1]
                if item.kind == Kind.SYMBOL:  # each use may be written out
                    self.budget.spend(len(item.value or ""))
                return item
            case Kind.SYMBOL:
                self.seen.append(item)
                item.value = self.string(self.integer())
            case Kind.STRING:
                item.value = self.string(flags)
            case Kind.LOGICAL | Kind.INTEGER:
                item.value = self.integers(self.integer())
            case Kind.DOUBLE | Kind.COMPLEX:
                item.value = self.doubles(self.integer() * (1 + (kind == Kind.COMPLEX)))
            case Kind.TEXT:
                item.value = self.strings()
            case Kind.LIST | Kind.EXPRESSION:
                item.value = yield self.items(self.integer())
            case Kind.RAW:
                self.raw(self.integer())
            case Kind.SPECIAL | Kind.BUILTIN:
                self.characters(self.integer())
            case Kind.ENVIRONMENT:
                self.seen.append(item)
                self.integer()  # whether it is locked
                *item.value, item.attributes = yield self.items(4)  # parent, pairs, hashed pairs
            case Kind.COMPACT:
                *item.value, item.attributes = yield self.items(3)  # its class and its state
            case Kind.PACKAGE | Kind.NAMESPACE | Kind.PERSISTENT:
                self.seen.append(item)
                self.integer()
                self.strings()
            case Kind.POINTER | Kind.WEAK_REFERENCE:
                self.seen.append(item)
                yield self.items(2 if kind == Kind.POINTER else 0)
            case Kind.BYTECODE:
                self.integer()  # how many calls its constants share
                yield self.skip_bytecode()
        if flags & _HAS_ATTRIBUTES:
            item.attributes = yield self.item()
        return item

    def items(self, count: int) -> Step:
        items = []
        for _ in range(count):
            items.append((yield self.item()))
        return items

    def pairs(self, item: Item, flags: int) -> Step:
        item.value = []
        while not item.value or flags & 255 == Kind.PAIRS:
            if flags & _HAS_ATTRIBUTES:
                attributes = yield self.item()
                item.attributes = item.attributes if item.value else attributes
            tag = (yield self.item()) if flags & _HAS_TAG else NULL
            item.value.append((tag.value if tag.kind == Kind.SYMBOL else "", (yield self.item())))
            flags = self.integer()
        if (last := (yield self.item(flags))).kind != Kind.NULL:
            item.value.append(("", last))
        return item

    def skip_bytecode(self) -> Step:
        yield self.item()  # the instructions
        for _ in range(self.integer()):
            yield self.skip_constant(self.integer())

    def skip_constant(self, kind: int) -> Step:
        if kind == Kind.SHARED:
            kind = self.integers(2)[1]
        if kind == Kind.SHARED_USE:
            self.integer()
        elif kind == Kind.BYTECODE:
            yield self.skip_bytecode()
        elif kind in (Kind.PAIRS, Kind.CALL, *_ATTRIBUTED):
            yield self.items(1 + (kind in _ATTRIBUTED))  # any attributes, and the tag
            yield self.skip_constant(self.integer())
            yield self.skip_constant(self.integer())
        else:
            yield self.item()


class _AsciiReader(_Reader):
    """Reads what ``saveRDS(ascii = TRUE)`` writes: a value on each line."""

    def characters(self, count: int) -> bytes:
        line = self.file.readline().rstrip(b"\r\n")
        # Python reads all of C's escapes but the one for a question mark.
        return re.sub(rb"(\\\\)|\\(\?)", rb"\1\2", line).decode("unicode_escape").encode("latin-1")

    def raw(self, count: int) -> Any:
        return [self.file.readline() for _ in self.each(count)]

    def integer(self) -> int:
        line = self.file.readline().strip()
        return NA_INTEGER if line == b"NA" else int(line)

    def integers(self, count: int) -> Any:
        return np.array([self.integer() for _ in self.each(count)], np.int32)

    def doubles(self, count: int) -> Any:
        lines = (self.file.readline().decode().strip() for _ in self.each(count))
        texts = ("nan" if line == "NA" else line for line in lines)
        return np.array([float.fromhex(t) if "x" in t else float(t) for t in texts])


def stream_bytes(item: Item) -> bytes:
    """Return the uncompressed file that holds a vector, a list or a call."""
    return b"X\n" + _integers(2, 0x040000, 0x020300) + _item_bytes(item)  # readable by R 2.3


def _integers(*values: int) -> bytes:
    return struct.pack(f">{len(values)}i", *values)


def _string_bytes(text: str | None) -> bytes:
    if text is None:
        return _integers(Kind.STRING, -1)
    content = text.encode()
    return _integers(Kind.STRING | (_ASCII if text.isascii() else _UTF8), len(content)) + content


def _item_bytes(item: Item) -> bytes:
    kind, value, flags, attributes = item.kind, item.value, 0, b""
    if item.attributes:
        flags = _HAS_ATTRIBUTES | (_HAS_CLASS if "class" in dict(item.attributes.value) else 0)
        attributes = _item_bytes(item.attributes)
    if kind == Kind.NULL:
        return _integers(kind)
    if kind == Kind.SYMBOL:
        return _integers(kind) + _string_bytes(value)
    if kind in _LINKED:
        parts = []
        for name, element in value:
            tag = _item_bytes(Item(Kind.SYMBOL, name)) if name else b""
            parts += [_integers(kind | flags | (_HAS_TAG if name else 0)), attributes, tag]
            parts.append(_item_bytes(element))
            kind, flags, attributes = Kind.PAIRS, 0, b""
        return b"".join(parts) + _item_bytes(NULL)
    if kind in (Kind.TEXT, Kind.LIST):
        content = b"".join(map(_string_bytes if kind == Kind.TEXT else _item_bytes, value))
    elif kind == Kind.DOUBLE:
        content = np.where(np.isnan(value), _NA_DOUBLE, value).astype(">f8").tobytes()
    else:
        content = value.astype(">i4").tobytes()
    return _integers(kind | flags, len(value)) + content + attributes
