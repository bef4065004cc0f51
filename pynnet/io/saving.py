"""Saved fits: a zip of one JSON document and its arrays. docs/saving.md gives the format."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from pynnet.arguments import check_memory
from pynnet.errors import PynnetError
from pynnet.io.document import read_fit, write_fit
from pynnet.io.files import FilePath, as_path, replacing
from pynnet.io.migrations import MIGRATIONS
from pynnet.io.schema import Functions
from pynnet.models.fit import Fit
from pynnet.version import __version__

FORMAT = 2
_HEADER, _FIT = "pynnet.json", "fit.json"
_DAMAGE = (
    *(ArithmeticError, AttributeError, BadZipFile, EOFError, LookupError, MemoryError, OSError),
    *(RuntimeError, TypeError, ValueError, zlib.error),
)


def save(fit: Fit, path: FilePath) -> None:
    """Write a fit to a file that `load` reads without running any code.

    The file holds the fitted rows: their labels, and the columns that the model uses. An older
    file at `path` is replaced only once the new one is complete.

    Parameters
    ----------
    fit : Fit
        Any kind of fit.
    path : str or path
        By custom it ends in ``.pynnet``.
    """
    if not isinstance(fit, Fit):
        hint = " Save its .best." if hasattr(fit, "best") else ""
        raise PynnetError(f"save() takes a fit and then a path, not a {type(fit).__name__}.{hint}")
    arrays: dict[int, tuple[str, np.ndarray]] = {}

    def reference(array: np.ndarray) -> dict[str, str]:
        return {"array": arrays.setdefault(id(array), (f"arrays/{len(arrays)}.npy", array))[0]}

    document = json.dumps(write_fit(fit), default=reference, allow_nan=False)
    with replacing(path) as file, ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(_HEADER), json.dumps({"format": FORMAT, "pynnet": __version__}))
        archive.writestr(ZipInfo(_FIT), document, ZIP_DEFLATED, compresslevel=1)
        for name, array in arrays.values():
            with archive.open(ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: FilePath, functions: Functions | None = None) -> Any:
    """Read a fit that `save` wrote. Opening the file runs no code from it.

    Parameters
    ----------
    path : str or path
    functions : dict, optional
        Your own functions that the formula calls, by name. Files hold only their names.

    Returns
    -------
    Fit
        Of the kind that was saved, with the same predictions.

    Raises
    ------
    PynnetError
        If the file is damaged or has a newer format, or a function is missing.
    """
    functions = {} if functions is None else functions
    if not (hasattr(functions, "values") and all(map(callable, functions.values()))):
        raise PynnetError('functions must map names to functions, as in {"double": double}.')
    with open(as_path(path), "rb") as file, _reading(path), ZipFile(file) as archive:
        header = json.loads(archive.read(_HEADER))
        if header["format"] > FORMAT:
            raise PynnetError(
                f"{path} was saved by pynnet {header['pynnet']} in format {header['format']}, and "
                f"pynnet {__version__} reads up to format {FORMAT}. Upgrade pynnet."
            )
        size = sum(member.file_size for member in archive.infolist())
        check_memory(f"The fit in {path}", size // 4, "Load it on a larger machine.")

        def resolved(entry: dict[str, Any]) -> Any:
            # Reading a member to its end is what verifies its checksum.
            return _array(archive.read(entry["array"])) if "array" in entry else entry

        document = json.loads(archive.read(_FIT), object_hook=resolved)
        for older in range(header["format"], FORMAT):
            document = MIGRATIONS[older](document)
        return read_fit(document, functions)


def _array(content: bytes) -> np.ndarray:
    array = np.lib.format.read_array(BytesIO(content), allow_pickle=False)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"an array has the type {array.dtype}")
    return array


@contextmanager
def _reading(path: FilePath) -> Iterator[None]:
    try:
        yield
    except PynnetError:
        raise
    except _DAMAGE as error:
        raise PynnetError(
            f"{path} is damaged, or was not written by save(): {error}. "
            "For a file from R, use from_r()."
        ) from error
