"""How a factor's levels become columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from formulaic.transforms import poly
lazy from formulaic.transforms.contrasts import HelmertContrasts, SumContrasts

from pynnet.arguments import check_memory
from pynnet.arrays import Floats
from pynnet.errors import PynnetError, suggestion
from pynnet.tables.values import Factor, level_text, listing

MAX_POLYNOMIAL_LEVELS = 95
"""As in R: beyond this, polynomial contrasts cannot be computed accurately."""

_NAMES = ("treatment", "sum", "helmert", "poly", "SAS")


@dataclass(frozen=True, eq=False)
class Contrast:
    """A coding of levels: a `matrix` with a row per level, or indicators of all but `base`."""

    name: str | None  # R's function, such as "contr.sum"; None for the user's own coding
    suffixes: tuple[str, ...]
    matrix: Floats | None = None
    base: int = 0


def contrast_name(spelling: str) -> str | None:
    """Return R's name for "sum", "Sum", "contr.sum" and the like, or None."""
    short = spelling.removeprefix("contr.").removeprefix("contr_").lower()
    return next((f"contr.{name}" for name in _NAMES if name.lower() == short), None)


def make_contrast(label: str, factor: Factor, wanted: Any = None) -> Contrast:
    """Code a factor by a name, a matrix, a ``{"base": level}`` or, for None, R's default."""
    levels = factor.levels
    if wanted is None:
        wanted = factor.contrast or ("poly" if factor.ordered else "treatment")
    if isinstance(wanted, Mapping) and set(wanted) == {"base"}:
        return _treatment(None, levels, level_position(levels, wanted["base"]))
    if not isinstance(wanted, str):
        return _custom(label, levels, wanted)
    name = contrast_name(wanted)
    if name is None:
        raise PynnetError(
            f"The contrasts of {label} must be a matrix or one of {listing(_NAMES)}, not "
            f"{wanted!r}.{suggestion(wanted.removeprefix('contr.'), _NAMES)}"
        )
    if name in ("contr.treatment", "contr.SAS"):
        return _treatment(name, levels, len(levels) - 1 if name == "contr.SAS" else 0)
    return _computed(label, name, len(levels))


def level_position(levels: tuple[Any, ...], wanted: Any) -> int:
    """Find a level by its label or, as R reads a number, by its place counted from 1."""
    if isinstance(wanted, float) and wanted.is_integer() and 1 <= wanted <= len(levels):
        return int(wanted) - 1
    texts = [level_text(level) for level in levels]
    if level_text(wanted) not in texts:
        raise PynnetError(
            f"{level_text(wanted)!r} is not among the levels {listing(levels)}."
            + suggestion(wanted, texts)
        )
    return texts.index(level_text(wanted))


def _treatment(name: str | None, levels: tuple[Any, ...], base: int) -> Contrast:
    return Contrast(name, tuple(map(level_text, levels[:base] + levels[base + 1 :])), base=base)


def _computed(label: str, name: str, count: int) -> Contrast:
    check_memory(f"The contrasts of {label}", count**2, "Use treatment contrasts.")
    suffixes = tuple(map(str, range(1, count)))
    if name != "contr.poly":
        coder = SumContrasts() if name == "contr.sum" else HelmertContrasts()
        return Contrast(name, suffixes, np.array(coder.get_coding_matrix(range(count)), float))
    if count > MAX_POLYNOMIAL_LEVELS:
        raise PynnetError(
            f"{label} has {count:,} levels, and polynomial contrasts allow "
            f"{MAX_POLYNOMIAL_LEVELS}. Use it as a number, or choose treatment contrasts."
        )
    suffixes = (".L", ".Q", ".C", *(f"^{suffix}" for suffix in suffixes[3:]))[: count - 1]
    return Contrast(name, suffixes, np.array(poly(np.arange(count), count - 1, _state={})))


def _custom(label: str, levels: tuple[Any, ...], wanted: Any) -> Contrast:
    names = None
    if isinstance(wanted, pd.DataFrame):
        wanted = wanted.loc[list(levels)] if set(levels) <= set(wanted.index) else wanted
        names = None if isinstance(wanted.columns, pd.RangeIndex) else wanted.columns
    try:
        matrix = np.array(wanted, dtype=np.float64, ndmin=1)
    except TypeError, ValueError:
        matrix = np.empty(0)
    if matrix.ndim > 2 or len(matrix) != len(levels) or not np.isfinite(matrix).all():
        raise PynnetError(
            f"The contrasts of {label} must be one of {listing(_NAMES)}, or a matrix of numbers "
            f"with a row for each of its {len(levels)} levels ({listing(levels)})."
        )
    matrix = matrix.reshape(len(levels), -1)
    suffixes = range(1, matrix.shape[1] + 1) if names is None else names
    return Contrast(None, tuple(map(str, suffixes)), matrix)
