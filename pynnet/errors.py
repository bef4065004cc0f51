"""The package's error and warning types."""

import os
import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from types import FrameType

_PACKAGE = os.path.dirname(__file__) + os.sep


class PynnetError(ValueError):
    """Bad input: the message names the cause and the remedy."""


class PynnetWarning(UserWarning):
    """A result that needs a second look."""


def caller_frame() -> tuple[FrameType, int]:
    """Return the nearest frame outside this package, and how many calls up it is."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def warn(message: str) -> None:
    """Issue a `PynnetWarning` that points at the user's line."""
    warnings.warn(message, PynnetWarning, stacklevel=caller_frame()[1])


def suggestion(name: object, known: Iterable[object]) -> str:
    """Return " Did you mean ...?" for the nearest known name, or nothing."""
    folded = {str(candidate).strip().lower(): candidate for candidate in known}
    near = get_close_matches(str(name).lower(), folded, n=1)
    return f" Did you mean {folded[near[0]]!r}?" if near else ""
