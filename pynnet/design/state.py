"""Records as plain JSON values and numeric arrays, which can be read back without running code.

A list, number, text, logical, None or numeric array stands for itself. Anything else is a dict
whose "type" is one of those listed here.
"""

import datetime
import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from decimal import Decimal
from typing import Any, Self
from uuid import UUID

import numpy as np
import pandas as pd

from pynnet.design.bags import BagTerm, Tokens
from pynnet.design.columns import Expression
from pynnet.design.contrasts import Contrast
from pynnet.design.inputs import Bag, Inputs
from pynnet.design.response import Response
from pynnet.design.syntax import Call, Const, Name
from pynnet.design.tables import is_sparse
from pynnet.design.values import Factor, Matrix, objects, plain
from pynnet.errors import PynnetError

Functions = Mapping[str, Callable[..., Any]]

_RECORDS: dict[str, type] = {
    record.__name__: record
    for record in (
        *(Bag, BagTerm, Call, Const, Contrast, Expression, Factor),
        *(Inputs, Matrix, Name, Response, Tokens),
    )
}
# For each type of label: how to take it apart, and how to put it together again.
_LABELS: dict[type, tuple[Callable[[Any], tuple[Any, ...]], Callable[..., Any]]] = {
    float: (lambda v: (repr(v),), float),
    bytes: (lambda v: (v.hex(),), bytes.fromhex),
    Decimal: (lambda v: (str(v),), Decimal),
    UUID: (lambda v: (str(v),), UUID),
    datetime.date: (lambda v: (v.isoformat(),), datetime.date.fromisoformat),
    datetime.time: (lambda v: (v.isoformat(),), datetime.time.fromisoformat),
    datetime.datetime: (lambda v: (v.isoformat(),), datetime.datetime.fromisoformat),
    datetime.timedelta: (lambda v: (v.days, v.seconds, v.microseconds), datetime.timedelta),
    pd.Timestamp: (lambda v: (v.isoformat(),), pd.Timestamp),
    pd.Timedelta: (lambda v: (v.value,), pd.Timedelta),
    pd.Period: (lambda v: (v.ordinal, v.freqstr), lambda n, freq: pd.Period(ordinal=n, freq=freq)),
    pd.Interval: (lambda v: (v.left, v.right, v.closed), pd.Interval),
    type(pd.NaT): (lambda v: (), lambda: pd.NaT),
    type(pd.NA): (lambda v: (), lambda: pd.NA),
}


class Stored:
    """Gives a dataclass `state` and `from_state`."""

    def __init_subclass__(cls) -> None:
        _RECORDS[cls.__name__] = cls

    def __getstate__(self) -> dict[str, Any]:
        """Leave out cached properties, which may be views that pickling would copy."""
        return _field_values(self)

    def state(self) -> dict[str, Any]:
        """Return nested JSON values and numeric arrays. Functions are kept by name only."""
        return _encode(self)

    @classmethod
    def from_state(cls, state: Mapping[str, Any], functions: Functions | None = None) -> Self:
        """Rebuild from `state`. The formula may call only built-in functions and `functions`."""
        try:
            result = _decode(state, functions or {})
        except PynnetError:
            raise
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise PynnetError(f"The saved {cls.__name__.lower()} is damaged: {error!r}.") from error
        if not isinstance(result, cls):
            raise PynnetError(f"What was saved is not a {cls.__name__.lower()}.")
        return result


def _field_values(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _tagged(kind: str, *parts: Any) -> dict[str, Any]:
    return {"type": kind, "parts": [_encode(part) for part in parts]}


def _encode(value: Any) -> Any:
    value = plain(value)
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind is tuple:
        return [_encode(item) for item in value]
    if kind is np.ndarray:
        return _tagged("objects", *value) if value.dtype == object else value
    if kind is dict:
        entries = {
            k: _tagged("function", k) if callable(v) else _encode(v) for k, v in value.items()
        }
        return {"type": "dict", "parts": [[key, entry] for key, entry in entries.items()]}
    if _RECORDS.get(kind.__name__) is kind:
        stored = {name: _encode(item) for name, item in _field_values(value).items()}
        return {"type": kind.__name__, "fields": stored}
    if isinstance(value, pd.Index):
        return _encode_index(value)
    if is_sparse(value):
        return _tagged("sparse", value.data, value.indices, value.indptr, value.shape)
    if kind not in _LABELS:
        raise PynnetError(f"The label {value!r} cannot be saved. Use text or numbers as labels.")
    return _tagged(kind.__name__, *_LABELS[kind][0](value))


def _encode_index(index: pd.Index) -> dict[str, Any]:
    if isinstance(index, pd.RangeIndex):
        return _tagged("range", index.start, index.stop, index.step, index.name)
    if isinstance(index, pd.MultiIndex):
        return _tagged("multi", tuple(index.levels), tuple(index.codes), tuple(index.names))
    if isinstance(index, pd.CategoricalIndex):
        return _tagged("categories", index.codes, index.categories, index.ordered, index.name)
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        zone = getattr(index, "tz", None)
        times = (index.tz_convert(None) if zone else index).to_numpy()
        return _tagged(
            "times", times.view(np.int64), times.dtype.name, zone and str(zone), index.name
        )
    numeric = isinstance(index.dtype, np.dtype) and index.dtype != object
    labels = index.to_numpy() if numeric else objects(index.tolist())
    return _tagged("index", labels, str(index.dtype), index.name)


def _times(ticks: Any, unit: str, zone: str | None, name: Any) -> pd.Index:
    index = pd.Index(ticks.astype(unit), name=name)
    return index.tz_localize("UTC").tz_convert(zone) if zone else index


def _sparse(data: Any, indices: Any, indptr: Any, shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array((data, indices, indptr), shape=shape, copy=True)
    matrix.check_format(full_check=True)
    return matrix


_BUILDERS: dict[str, Callable[..., Any]] = {
    **{kind.__name__: build for kind, (_, build) in _LABELS.items()},
    "objects": lambda *items: objects(items),
    "dict": lambda *pairs: dict(pairs),
    "sparse": _sparse,
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "categories": lambda codes, levels, ordered, name: pd.CategoricalIndex(
        pd.Categorical.from_codes(codes, levels, ordered), name=name
    ),
    "times": _times,
    "index": lambda labels, dtype, name: pd.Index(labels, dtype, name=name, tupleize_cols=False),
}


def _decode(value: Any, functions: Functions) -> Any:
    if isinstance(value, list | tuple):
        return tuple(_decode(item, functions) for item in value)
    if not isinstance(value, Mapping):
        return value
    if "fields" in value:
        stored = {name: _decode(item, functions) for name, item in value["fields"].items()}
        return _RECORDS[value["type"]](**stored)
    parts = _decode(value["parts"], functions)
    if value["type"] != "function":
        return _BUILDERS[value["type"]](*parts)
    if parts[0] not in functions:
        raise PynnetError(
            f"The saved formula calls your function {parts[0]}, and files hold no code. "
            f"Pass it as functions={{{parts[0]!r}: {parts[0]}}}."
        )
    return functions[parts[0]]
