"""What an expression can be worth.

Something with a value per row is an array (numbers, or texts for `words`), a `Matrix` or a
`Factor`. A logical is a factor with levels False and True. Constants are plain Python values,
with tuples for vectors.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Bools, Floats, Ints
from pynnet.errors import PynnetError, suggestion
from pynnet.tables.spelling import number_text

# The order of ASCII signs in an English locale. They all come before digits and letters.
_SIGNS = str.maketrans({s: i for i, s in enumerate(" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$")})


@dataclass(frozen=True, eq=False)
class Matrix:
    """Two or more numeric columns. `names` are appended to the expression's label."""

    values: Floats
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Matrix:
        return Matrix(self.values[rows], self.names)


@dataclass(frozen=True, eq=False)
class Factor:
    """Codes into `levels`, with -1 for a missing value."""

    codes: Ints
    levels: tuple[Any, ...]
    kind: str = "plain"  # or "text", "logical", "categorical", "r": the type it came in
    ordered: bool = False
    contrast: Any = None  # what C() asked for
    unseen: int = 0  # how many of the last levels the training data lacked

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Factor:
        return replace(self, codes=self.codes[rows])

    def per_row(self, per_level: Any, fill: Any) -> Any:
        """Spread one value per level over the rows, with `fill` where they are missing."""
        return np.append(per_level, [fill])[self.codes]

    def labels(self) -> Any:
        """Return each row's level, in an object array."""
        return self.per_row(objects(self.levels), None)

    def used(self) -> tuple[Any, ...]:
        """Return the levels that occur."""
        counts = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        return self.levels if counts.all() else tuple(self.levels[i] for i in counts.nonzero()[0])

    def with_levels(self, levels: tuple[Any, ...]) -> Factor:
        """Recode by label. Rows whose label is not in `levels` become missing."""
        if levels is self.levels:
            return self
        position = {level: i for i, level in enumerate(levels)}
        moved = np.array([position.get(level, -1) for level in self.levels], dtype=np.int64)
        return replace(self, codes=self.per_row(moved, -1), levels=levels, unseen=0)

    def spelt_as(self, levels: tuple[Any, ...]) -> Factor:
        """Rename each level to the one of `levels` that R writes alike, if there is one."""
        known, by_text = set(levels), {level_text(level): level for level in levels}

        def renamed(level: Any) -> Any:
            alike = () if level in known else _spellings(level)
            return next((by_text[text] for text in alike if text in by_text), level)

        names = tuple(map(renamed, self.levels))
        return replace(self, levels=names).with_levels(tuple(dict.fromkeys(names)))

    def within(self, levels: tuple[Any, ...], name: str) -> Factor:
        """Recode by label, and refuse a label that is not in `levels`."""
        result = self.with_levels(levels)
        lost = (result.codes < 0) & (self.codes >= 0)
        if lost.any():
            level = self.levels[self.codes[lost.argmax()]]
            near = suggestion(level, levels) if isinstance(level, str) else ""
            raise PynnetError(
                f"{name} has the new level {level!r}; the fit knows only {listing(levels)}.{near}"
                " Recode or drop such rows, or fit again with them."
            )
        return result

    def ranks(self) -> Floats:
        """Return R's integer codes, which count from 1."""
        if self.unseen:
            self.within(self.levels[: -self.unseen], "The factor")
        return self.per_row(np.arange(1.0, len(self.levels) + 1), np.nan)

    def categorical(self) -> pd.Categorical:
        """Return the same as a pandas array."""
        levels = pd.Index(list(self.levels), tupleize_cols=False)
        return pd.Categorical.from_codes(self.codes, levels, self.ordered)


Value = np.ndarray | Matrix | Factor

NA_LEVEL = "NA"
"""The level that addNA() gives to missing values."""

ANY_TYPE = Factor(np.empty(0, dtype=np.int64), (), "r")
"""The prototype of a variable whose type R did not record."""


def has_any_type(prototype: Any) -> bool:
    """Tell `ANY_TYPE`, or a copy of it."""
    return isinstance(prototype, Factor) and prototype.kind == "r" and not prototype.levels


def objects(items: Sequence[Any]) -> Any:
    """Return a one-dimensional object array, even of lists or tuples."""
    return np.fromiter(items, dtype=object, count=len(items))


def listing(items: Sequence[Any], most: int = 8) -> str:
    """Show the first few items in a message."""
    shown = (text if len(text) < 60 else text[:56] + "..." for text in map(repr, items[:most]))
    return ", ".join(shown) + (f", ... ({len(items):,} in all)" if len(items) > most else "")


def level_text(level: Any) -> str:
    """Write a level as R does in a column name."""
    if isinstance(level, bool):
        return str(level).upper()
    return number_text(level) if isinstance(level, float) else str(level)


def _spellings(level: Any) -> list[str]:
    """R writes 100000 as 1e+05 or in full, according to its type and the option scipen."""
    if type(level) is not float and not (type(level) is int and abs(level) <= 10**15):
        return [level_text(level)]
    short = number_text(level)
    return [level_text(level), short, np.format_float_positional(float(short), trim="-")]


def sorted_levels(levels: Iterable[Any]) -> tuple[Any, ...]:
    """Sort as R does in an English locale: by letter, then accent, then lower case first."""

    def key(level: Any) -> tuple[Any, ...]:
        if not isinstance(level, str):
            return (0, level) if isinstance(level, int | float) else (2, str(level))
        letters = accented = level.casefold()
        if not level.isascii():
            accented = unicodedata.normalize("NFKD", accented)
            letters = "".join(c for c in accented if not unicodedata.combining(c))
        return 1, letters.translate(_SIGNS), accented, level.swapcase()

    return tuple(sorted(levels, key=key))


def logical(true: Any, unknown: Any = False) -> Factor:
    """Make a logical from where it is true and where it is missing."""
    codes = np.atleast_1d(np.where(unknown, -1, true)).astype(np.int64, copy=False)
    return Factor(codes, (False, True), "logical")


def matrix(values: Floats, names: Iterable[Any] | None = None) -> Floats | Matrix:
    """Name the columns, by default 1, 2, ... A single column is a plain array."""
    if values.ndim == 1 or values.shape[1] == 1:
        return values.reshape(-1)
    return Matrix(values, tuple(map(str, names or range(1, values.shape[1] + 1))))


def vector(constant: Any) -> tuple[Any, ...]:
    """Return a constant as a tuple: in R, one value is a vector too."""
    if isinstance(constant, Value):
        raise PynnetError("it was given a whole column where it needs a constant.")
    return constant if isinstance(constant, tuple) else () if constant is None else (constant,)


def numbers(value: Any) -> Floats:
    """Return a value as floats for arithmetic, or refuse it."""
    if isinstance(value, Matrix):
        return value.values
    if not isinstance(value, Factor):
        return np.asarray(value, dtype=np.float64)
    if value.kind != "logical":
        raise PynnetError(f"it needs numbers, not a factor with levels {listing(value.levels)}.")
    return value.per_row([0.0, 1.0], np.nan)


def as_factor(value: Any) -> Factor:
    """Return a value as a factor. Whole numbers become int levels."""
    if isinstance(value, Factor):
        return value
    if isinstance(value, Matrix):
        raise PynnetError("a factor needs one column, not several.")
    if not isinstance(value, np.ndarray):
        value = objects(vector(value))
    if value.dtype == object:
        return factor_of(value)
    codes, found = pd.factorize(value, sort=True)
    whole = bool(np.all(np.abs(found) < 2**63)) and bool(np.all(found == np.round(found)))
    levels = found.astype(np.int64) if whole else found
    return Factor(codes.astype(np.int64, copy=False), tuple(levels.tolist()))


def factor_of(labels: Any) -> Factor:
    """Make a text factor from an array of labels."""
    codes, found = pd.factorize(labels)
    levels = tuple(plain(level) for level in found.tolist())
    return Factor(codes, levels, "text").with_levels(sorted_levels(levels))


def plain(label: Any) -> Any:
    """Return a NumPy scalar as the Python one."""
    return label.item() if isinstance(label, np.generic) else label


def missing(value: Value, or_infinite: bool = False) -> Bools:
    """Mark the rows with a missing value."""
    if isinstance(value, Factor):
        return value.codes < 0
    if isinstance(value, Matrix):
        return np.asarray(missing(value.values, or_infinite).any(axis=1))
    return ~np.isfinite(value) if or_infinite and value.dtype != object else pd.isna(value)


def is_clean(value: Value) -> bool:
    """Tell, in one pass, that nothing is missing or infinite."""
    if isinstance(value, Factor):
        return bool(value.codes.min(initial=0) >= 0)
    array = value.values if isinstance(value, Matrix) else value
    if array.dtype.kind == "O":
        return not pd.isna(array).any()
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())
