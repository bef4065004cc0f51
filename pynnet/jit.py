"""Decorators that compile the hot loops with numba."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, cast

import numba
import numpy as np
from numba.core import event

from pynnet.errors import PynnetError

# Kernels work in buffers that Python allocates. Without numba's reference counting they
# compile sooner and call one another for free.
_njit = partial(
    cast(Any, numba.njit), nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True
)

# numba checks only a function's own file, so a cached caller would keep a stale callee.
_HERE = Path(__file__)
_FOLDERS = ("simd", "families", "network", "optimize")
_FILES = [_HERE, *(path for name in _FOLDERS for path in (_HERE.parent / name).rglob("*.py"))]
_SOURCES = [path.read_bytes() for path in sorted(_FILES)]
_KERNELS = [text for text in _SOURCES if re.search(rb"pynnet\.jit|numba|IntEnum|LOSSES", text)]
_DIGEST = hashlib.sha256(b"".join(_KERNELS)).hexdigest()[:12]

# numba compiles a callee afresh for each literal argument. These make a literal a plain value.
as_int: Callable[[int], int] = cast(Any, np.int64)
as_bool: Callable[[bool], bool] = cast(Any, np.bool_)


def _refuse(*arguments: Any) -> NoReturn:
    raise PynnetError(
        "NUMBA_DISABLE_JIT is set, and pynnet's kernels run only when numba compiles them. "
        "Unset it, and start Python again."
    )


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel that Python calls, and keep it on disk for later runs."""
    if vars(numba.config)["DISABLE_JIT"]:
        return cast(Function, _refuse)
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return cast(Function, _njit(function, cache=True))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return cast(Function, _njit(function))


def inner[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a kernel that only other kernels call."""
    return cast(Function, _njit(function, no_cpython_wrapper=True, **options))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a few lines straight into the loops that call them."""
    return inner(function, forceinline=True)


def any_order[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an inner kernel whose sums may be regrouped, so that they vectorise."""
    # Not the other fast-math flags: they would delete the checks for NaN and infinity.
    return inner(function, fastmath={"reassoc", "contract"})


class _CompileNotice(event.Listener):
    """Explain the first run's wait, once."""

    said = False

    def on_start(self, compilation: Any) -> None:
        module = getattr(compilation.data["dispatcher"], "__module__", "")
        if not self.said and module.startswith("pynnet."):
            self.said = True
            print("pynnet: compiling for this processor, on first use only ...", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
