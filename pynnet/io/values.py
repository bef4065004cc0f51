"""Labels and other plain values as JSON, which can be read back without running code.

A list, number, text, logical, None or numeric array stands for itself. Anything else is a dict
with a "type" that is listed here, and its "parts".
"""

import datetime
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from pynnet.errors import PynnetError
from pynnet.rng import Position, RRandom
from pynnet.tables.reading import is_sparse
from pynnet.tables.values import objects, plain

# For each type of label: how to take it apart, and how to put it together again.
_LABELS: dict[type, tuple[Callable[[Any], tuple[Any, ...]], Callable[..., Any]]] = {
    float: (lambda v: (repr(v),), float),
    slice: (lambda v: (v.start, v.stop, v.step), slice),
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
    """Return nested JSON values and numeric arrays."""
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
        return _tagged("dict", *value.items())
    if kind in (RRandom, Position):
        return _tagged("RRandom", value.seed, value.drawn)
    if kind is pd.DataFrame:
        return _tagged("frame", value.to_numpy(), value.index, value.columns)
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
    matrix = csr_array((data, indices, indptr), shape=shape, copy=True)
    matrix.check_format(full_check=True)
    return matrix


_BUILDERS: dict[str, Callable[..., Any]] = {
    **{kind.__name__: build for kind, (_, build) in _LABELS.items()},
    "objects": lambda *items: objects(items),
    "dict": lambda *pairs: dict(pairs),
    "sparse": _sparse,
    "RRandom": RRandom,
    "frame": lambda values, index, columns: pd.DataFrame(np.asarray(values), index, columns),
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "categories": lambda codes, levels, ordered, name: pd.CategoricalIndex(
        pd.Categorical.from_codes(codes, levels, ordered), name=name
    ),
    "times": _times,
    "index": lambda labels, dtype, name: pd.Index(labels, dtype, name=name, tupleize_cols=False),
}


def decode(value: Any) -> Any:
    """Undo `encode`."""
    if isinstance(value, list | tuple):
        return tuple(map(decode, value))
    if isinstance(value, Mapping):
        return _BUILDERS[value["type"]](*decode(value["parts"]))
    return value
