"""Checks of scalar arguments, shared by every public function."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from pynnet.errors import PynnetError, suggestion

MEMORY_LIMIT = 16 * 2**30
"""The most bytes that any one array may need."""


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """Return `value` as an int, or refuse it. R's ``1e3`` is a whole number too."""
    if not _is_number(value) or value != int(value) or value < least:
        raise PynnetError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, least: float = 0.0, below: float = math.inf) -> float:
    """Return `value` as a float in [`least`, `below`), or refuse it."""
    if not _is_number(value) or not least <= value < below:
        bound = "" if below == math.inf else f" and below {below:g}"
        raise PynnetError(f"{name} must be a number of at least {least:g}{bound}, not {value!r}.")
    return float(value)


def share(name: str, value: Any) -> float:
    """Return `value` as a float strictly between 0 and 1, or refuse it."""
    if not _is_number(value) or not 0 < value < 1:
        raise PynnetError(f"{name} must be a number between 0 and 1, not {value!r}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """Return `value` as a bool, or refuse it: the text "FALSE" would count as true."""
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise PynnetError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    """Return `value` if it is one of `allowed`, or refuse it."""
    if not isinstance(value, str) or value not in allowed:
        listed = ", ".join(map(repr, allowed))
        raise PynnetError(
            f"{name} must be one of {listed}, not {value!r}.{suggestion(value, allowed)}"
        )
    return value


def abbreviation(name: str, value: Any, allowed: Collection[str]) -> str:
    """Return the one of `allowed` that starts with `value`, as R's match.arg does, or refuse it."""
    found = [full for full in allowed if isinstance(value, str) and full.startswith(value)]
    return found[0] if len(found) == 1 else choice(name, value, allowed)


def is_several(value: Any) -> bool:
    """Tell a collection from one value, such as a number or a text."""
    return np.iterable(value) and not isinstance(value, str)


def as_list(value: Any) -> list[Any]:
    """Return the items of an argument that takes one value or several."""
    return list(value) if is_several(value) else [value]


def check_memory(what: str, numbers: float, remedy: str) -> None:
    """Refuse, before it is allocated, an array of more than `MEMORY_LIMIT` bytes."""
    if 8 * numbers > MEMORY_LIMIT:
        raise PynnetError(
            f"{what} would need {8 * numbers / 2**30:,.0f} GiB, over the limit of "
            f"{MEMORY_LIMIT / 2**30:,.0f} GiB. {remedy}"
        )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
