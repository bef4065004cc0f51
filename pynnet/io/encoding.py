"""Records as plain JSON values and numeric arrays, which can be read back without running code.

A list, number, text, logical, None or numeric array stands for itself. Anything else is a dict
whose "type" is listed here or in `records`.
"""

import datetime
import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from pynnet.errors import PynnetError
from pynnet.io.records import ENUMS, FITTERS, RECORDS
from pynnet.models.call import Call
from pynnet.rng import RRandom
from pynnet.tables.reading import is_sparse
from pynnet.tables.values import objects, plain

Functions = Mapping[str, Callable[..., Any]]

_NAMES = {record: name for name, record in RECORDS.items()}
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


def _tagged(kind: str, *parts: Any) -> dict[str, Any]:
    return {"type": kind, "parts": [encode(part) for part in parts]}


def encode(value: Any) -> Any:
    """Return nested JSON values and numeric arrays. Functions are kept by name only."""
    value = plain(value)
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind in (tuple, list, range):
        return [encode(item) for item in value]
    if kind in (np.ndarray, pd.Series):
        array = np.asarray(value)
        return array if array.dtype.kind in "biuf" else _tagged("objects", *array)
    if kind is dict:
        entries = {
            k: _tagged("function", k) if callable(v) else encode(v) for k, v in value.items()
        }
        return {"type": "dict", "parts": [[encode(k), entry] for k, entry in entries.items()]}
    if kind in _NAMES:
        return {"type": _NAMES[kind], "fields": _encode_fields(value)}
    if kind in ENUMS:
        return _tagged(kind.__name__, value.value)
    if kind is RRandom:
        return _tagged("RRandom", value.seed, value.drawn)
    if isinstance(value, pd.Index):
        return _encode_index(value)
    if is_sparse(value):
        return _tagged("sparse", value.data, value.indices, value.indptr, value.shape)
    if kind not in _LABELS:
        raise PynnetError(
            f"The fit holds a {kind.__name__}, which cannot be saved. Use text, numbers or dates "
            "as labels."
        )
    return _tagged(kind.__name__, *_LABELS[kind][0](value))


def _encode_fields(record: Any) -> dict[str, Any]:
    if isinstance(record, Call):  # its data frame has columns that the model does not use
        function = _tagged("fitter", record.function.__name__)
        options, rows = encode(record.options), encode(record.lasting_rows)
        return {"function": function, "options": options, "rows": rows}
    names = getattr(record, "_fields", None) or [f.name for f in fields(record)]
    return {name: encode(getattr(record, name)) for name in names}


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
    "RRandom": RRandom,
    "fitter": FITTERS.__getitem__,
    **{kind.__name__: kind for kind in ENUMS},
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "categories": lambda codes, levels, ordered, name: pd.CategoricalIndex(
        pd.Categorical.from_codes(codes, levels, ordered), name=name
    ),
    "times": _times,
    "index": lambda labels, dtype, name: pd.Index(labels, dtype, name=name, tupleize_cols=False),
}


def decode(value: Any, functions: Functions) -> Any:
    """Undo `encode`. A formula may call only built-in functions and `functions`."""
    if isinstance(value, list | tuple):
        return tuple(decode(item, functions) for item in value)
    if not isinstance(value, Mapping):
        return value
    if "fields" in value:
        stored = {name: decode(item, functions) for name, item in value["fields"].items()}
        return RECORDS[value["type"]](**stored)
    parts = decode(value["parts"], functions)
    if value["type"] != "function":
        return _BUILDERS[value["type"]](*parts)
    if parts[0] not in functions:
        raise PynnetError(
            f"The saved formula calls your function {parts[0]}, and files hold no code. "
            f"Pass it as functions={{{parts[0]!r}: {parts[0]}}}."
        )
    return functions[parts[0]]
