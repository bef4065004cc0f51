"""Decorators that compile the hot loops with numba."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels work in buffers that Python allocates. Without numba's reference counting they
# compile sooner and call one another for free.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# numba checks only a function's own file, so a cached caller would keep a stale callee.
_HERE = Path(__file__)
_SOURCES = [_HERE, *_HERE.parent.glob("network/*.py"), *_HERE.parent.glob("optimize/*.py")]
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(_SOURCES)))).hexdigest()[:12]


def jit(function: Function) -> Function:
    """Compile a kernel that Python calls, and keep it on disk for later runs."""
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inner(function: Function, **options: Any) -> Function:
    """Compile a kernel that only other kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function))


def inline(function: Function) -> Function:
    """Compile a few lines straight into the loops that call them."""
    return inner(function, forceinline=True)


def any_order(function: Function) -> Function:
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
