"""Reading columns from frames, dicts and arrays."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy import narwhals as nw

from pynnet.arguments import check_memory
from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.tables.values import (
    Factor,
    Matrix,
    Value,
    factor_of,
    listing,
    logical,
    matrix,
    objects,
    plain,
)

_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TEMPORAL = {"datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period"}
_BLOCK = 2**15  # numbers per block of a transposition: 256 KiB


@dataclass(frozen=True, eq=False)
class Table:
    """The caller's data, of any kind, read one column at a time."""

    names: tuple[str, ...]
    length: int
    column: Callable[[str], Any]
    index: pd.Index | None = None  # the caller's own row labels
    named: bool = True
    block: Floats | None = None  # for a numeric array: our own column-major copy


def read_table(data: Any, what: str = "data") -> Table:
    """Wrap a data frame, dict or array. Only an array is copied."""
    if isinstance(data, pd.Series):
        return _array_table(data, what) if data.name is None else _pandas_table(data.to_frame())
    if isinstance(data, pd.DataFrame):
        return _pandas_table(data)
    if isinstance(data, Mapping):
        return _dict_table({str(name): column for name, column in data.items()})
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _dict_table({name: data[name] for name in data.dtype.names})
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return _pandas_table(pd.DataFrame(data))
    if isinstance(data, np.ndarray | list | tuple | range | pd.Categorical | pd.Index):
        return _array_table(data, what)
    if _is_ordered_dictionary(data):
        return _array_table(unwrapped(data), what)
    if is_sparse(data):
        raise PynnetError(f"{what} is a sparse matrix. Use mlp(x, y), or {what}.toarray().")
    frame = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(frame, nw.Series):
        if not frame.name:
            return Table(("x1",), len(data), lambda _: data, named=False)
        frame = frame.to_frame()
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return Table(tuple(frame.columns), len(frame), frame.get_column)
    if hasattr(data, "__array__"):
        return _array_table(np.asarray(data), what)
    hint = " Read a file with pandas.read_csv first." if isinstance(data, str) else ""
    raise PynnetError(
        f"{what} must be a data frame, a dict of columns or an array, not "
        f"{type(data).__name__}.{hint}"
    )


def is_sparse(data: Any) -> bool:
    """Tell a SciPy sparse matrix, without importing SciPy."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def _pandas_table(frame: pd.DataFrame) -> Table:
    keys = frame.columns.tolist()
    names = tuple(map(str, keys))
    lookup = dict(zip(names, keys, strict=True))

    def column(name: str) -> Any:
        if len(lookup) < len(names) and names.count(name) > 1:
            raise PynnetError(f"The data has several columns called {name!r}. Rename them.")
        return frame[lookup[name]]

    return Table(names, len(frame), column, frame.index)


def _dict_table(columns: dict[str, Any]) -> Table:
    sized = {name: len(c) for name, c in columns.items() if has_rows(c)}
    length = max(sized.values(), default=1)
    index = next((c.index for c in columns.values() if isinstance(c, pd.Series)), None)

    def column(name: str) -> Any:
        values = columns[name]
        if name not in sized:
            return [plain(values[()] if isinstance(values, np.ndarray) else values)] * length
        check_rows(f"The column {name!r}", values, length, index)
        return values

    return Table(tuple(columns), length, column, index)


def _array_table(data: Any, what: str) -> Table:
    index = data.index if isinstance(data, pd.Series) else None
    if isinstance(data, pd.Series | pd.Categorical):
        return Table(("x1",), len(data), lambda _: data, index, named=False)
    array = _array(data)
    if array.ndim not in (1, 2):
        raise PynnetError(
            f"{what} has shape {array.shape}, but needs rows and columns. "
            f"Use {what}.reshape(len({what}), -1)."
        )
    array = array[:, None] if array.ndim == 1 else array
    # A lone logical column is a factor, as in a frame; a logical matrix holds 0 and 1, as in R.
    numeric = array.dtype.kind in "iuf" or (array.dtype == bool and array.shape[1] > 1)
    block = column_major(array) if numeric else None
    source = array if block is None else block
    position = {f"x{j + 1}": j for j in range(array.shape[1])}
    return Table(tuple(position), len(array), lambda n: source[:, position[n]], None, False, block)


def column_major(array: np.ndarray) -> Floats:
    """Copy to column-major floats, in blocks of rows that stay in the cache."""
    check_memory("The inputs", array.size, "Use fewer rows or columns.")
    result = np.empty(array.shape, order="F")
    step = max(len(array) if array.flags.f_contiguous else _BLOCK // array.shape[1], 64)
    for start in range(0, len(array), step):
        result[start : start + step] = array[start : start + step]
    return result


def has_rows(values: Any) -> bool:
    """Tell a column from a single value."""
    sized = hasattr(values, "__len__") and getattr(values, "ndim", 1) > 0
    return sized and not isinstance(values, str | bytes | Mapping | set | type)


def check_rows(what: str, values: Any, length: int, index: pd.Index | None) -> None:
    """Refuse values that do not line up with the data's rows."""
    if not has_rows(values):
        raise PynnetError(f"{what} must have a value for each row, not be {values!r}.")
    if len(values) != length:
        raise PynnetError(f"{what} has {len(values):,} values, but the data has {length:,} rows.")
    labelled = isinstance(values, pd.Series | pd.DataFrame)
    if labelled and index is not None and not values.index.equals(index):
        raise PynnetError(
            f"{what} and the data have different indexes, so their rows may not match. Use "
            ".loc[data.index] to match by label, or .to_numpy() to match by position."
        )


def unwrapped(column: Any) -> Any:
    """Return any column as a NumPy or pandas array."""
    if isinstance(column, pd.Series | pd.Index):
        return column.values if isinstance(column.dtype, np.dtype) else column.array
    if isinstance(column, pd.api.extensions.ExtensionArray):
        return column
    if isinstance(column, np.ndarray | list | tuple | range):
        return _array(column)
    series = nw.from_native(column, pass_through=True, allow_series=True)
    native = series.to_native() if isinstance(series, nw.Series) else column
    if _is_ordered_dictionary(native):
        return native.to_pandas().array
    if not isinstance(series, nw.Series):
        return np.asarray(column)
    if series.dtype.is_numeric():
        return series.to_numpy()
    if isinstance(series.dtype, nw.Enum):
        return pd.Categorical(series.to_list(), series.dtype.categories)
    # Other categoricals list their levels as first met, which is no order of the user's.
    return objects(series.to_list())


def _is_ordered_dictionary(column: Any) -> bool:
    """Tell PyArrow's ordered factor, which narwhals shows as any other categorical."""
    return getattr(getattr(column, "type", None), "ordered", False) is True


def _array(data: Any) -> np.ndarray:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.nan, data.data.astype(object))
    if isinstance(data, np.ndarray):
        return np.asarray(data)
    try:
        array = np.asarray(data)
    except ValueError:  # rows of different lengths
        return objects(data)
    # NumPy would turn the numbers and NaN among texts into text too.
    return np.array(data, dtype=object) if array.dtype.kind in "US" else array


def read_column(name: str, column: Any) -> Value:
    """Return numbers (not copied, and of any numeric type), a factor or a matrix."""
    if isinstance(column, Factor | Matrix):
        return column
    if isinstance(column, pd.DataFrame):
        return _read_matrix(name, unwrapped(column.to_numpy()), column.columns.tolist())
    array = unwrapped(column)
    if isinstance(array, np.ndarray):
        if array.ndim > 1:
            return _read_matrix(name, array, None)
        if array.dtype.kind in "iuf":
            return array
    elif isinstance(array, pd.Categorical):
        levels = tuple(map(plain, array.categories.tolist()))
        return Factor(array.codes.astype(np.int64), levels, "categorical", bool(array.ordered))
    elif array.dtype.kind in "iuf":
        return array.to_numpy(np.float64, na_value=np.nan)
    elif isinstance(array.dtype, pd.StringDtype):
        return factor_of(array)
    elif isinstance(array.dtype, pd.ArrowDtype) and hasattr(array.dtype.pyarrow_dtype, "ordered"):
        return read_column(name, array.__arrow_array__().to_pandas())
    if array.dtype == bool:
        return logical(np.asarray(array))
    return _read_objects(name, array)


def _read_matrix(name: str, array: np.ndarray, names: list[Any] | None) -> Value:
    if array.shape[1:] == (1,):
        return read_column(name, array[:, 0])
    try:
        if array.ndim == 2 and array.shape[1] and array.dtype.kind in "biufO":
            return matrix(np.where(pd.isna(array), np.nan, array).astype(np.float64), names)
    except TypeError, ValueError:
        pass
    raise PynnetError(f"{name} has shape {array.shape}: it must be a column or a numeric matrix.")


def _read_objects(name: str, array: Any) -> Value:
    kind = "datetime" if array.dtype.kind in "mM" else ""
    array = np.asarray(array, dtype=object)
    absent = pd.isna(array)
    present = array[~absent]
    kind = kind or pd.api.types.infer_dtype(present)
    if kind in _NUMERIC:
        return np.where(absent, np.nan, array).astype(np.float64)
    if kind == "boolean":
        return logical(np.where(absent, False, array).astype(bool), absent)
    if kind in _TEMPORAL:
        raise date_error(name, str(present[0]) if len(present) else None)
    if kind != "complex":
        try:
            return factor_of(array)
        except TypeError:  # lists and other things that cannot be labels
            pass
    raise PynnetError(
        f"{name} holds values such as {listing(present, 1)}, which are neither numbers nor labels."
        " Leave it out, or use words() in mlp() for lists of tokens."
    )


def date_error(name: str, example: Any) -> PynnetError:
    """Explain that dates are not predictors."""
    return PynnetError(
        f"{name} holds dates or times, such as {example!r}. Make numbers or a factor from it "
        f"(days since a start, pd.to_datetime(data[{name!r}]).dt.month), or leave it out."
    )


def read_documents(name: str, column: Any) -> Value:
    """Return texts or token lists as an object array, and anything else as `read_column` does."""
    if isinstance(column, Factor):
        return column
    array = objects(column) if isinstance(column, list | tuple) else unwrapped(column)
    if isinstance(array, pd.Categorical) or array.dtype.kind in "biufmM":
        return read_column(name, array)
    items = [tuple(map(plain, item)) if has_rows(item) else item for item in array.tolist()]
    if not any(isinstance(item, str | tuple) for item in items):
        return read_column(name, array)
    return objects([None if pd.isna(item) is True else item for item in items])
