"""Saved fits: a zip of one JSON document and its arrays. docs/saving.md gives the format."""

import json
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from pynnet.arguments import check_memory
from pynnet.errors import PynnetError
from pynnet.io.budget import ALLOWANCE, VALUE, Budget, within_memory
from pynnet.io.document import read_fit, write_fit
from pynnet.io.files import FilePath, as_path, replacing
from pynnet.io.migrations.format_1 import from_format_1
from pynnet.io.migrations.format_2 import from_format_2
from pynnet.io.schema import Functions
from pynnet.models.fit import Fit
from pynnet.version import __version__

FORMAT = 3
MIGRATIONS = {1: from_format_1, 2: from_format_2}  # each gives the next format
_HEADER, _FIT = "pynnet.json", "fit.json"
_EXPANSION = 250  # more than `save` can pack: deflate's level 1 reaches about 230
_DAMAGE = (
    *(ArithmeticError, AttributeError, BadZipFile, EOFError, LookupError, OSError),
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

    document = json.dumps(write_fit(fit), default=reference, allow_nan=False).encode()
    # A long document might shrink so far that `load` would refuse it.
    method = ZIP_DEFLATED if len(document) + _parsed_size(document) < ALLOWANCE else ZIP_STORED
    with replacing(path) as file, ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(_HEADER), json.dumps({"format": FORMAT, "pynnet": __version__}))
        archive.writestr(ZipInfo(_FIT), document, method, compresslevel=1)
        for name, array in arrays.values():
            with archive.open(ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(
    path: FilePath, functions: Functions | None = None, *, max_size: float | None = None
) -> Any:
    """Read a fit that `save` wrote. Opening the file runs no code from it.

    Parameters
    ----------
    path : str or path
    functions : dict, optional
        Your own functions that the formula calls, by name. Files hold only their names.
    max_size : float, optional
        The most bytes that the file may unpack to. By default, 128 MiB plus 250 times its size.

    Returns
    -------
    Fit
        Of the kind that was saved, with the same predictions.

    Raises
    ------
    PynnetError
        If the file is damaged, unpacks to too much or has a newer format, or a function is missing.
    """
    functions = {} if functions is None else functions
    if not (hasattr(functions, "values") and all(map(callable, functions.values()))):
        raise PynnetError('functions must map names to functions, as in {"double": double}.')
    with open(as_path(path), "rb") as file, _reading(path), ZipFile(file) as archive:
        members = _Members(archive, Budget(_EXPANSION * os.fstat(file.fileno()).st_size, max_size))
        header = members.document(_HEADER)
        if header["format"] > FORMAT:
            raise PynnetError(
                f"{path} was saved by pynnet {header['pynnet']} in format {header['format']}, and "
                f"pynnet {__version__} reads up to format {FORMAT}. Upgrade pynnet."
            )
        size = sum(member.file_size for member in archive.infolist())
        check_memory(f"The fit in {path}", size // 4, "Load it on a larger machine.")
        document = members.document(_FIT)
        for older in range(header["format"], FORMAT):
            document = MIGRATIONS[older](document)
        return read_fit(document, functions)


def _parsed_size(document: bytes) -> int:
    """Bound the memory that the values in some JSON take, beyond their text."""
    return VALUE * sum(map(document.count, b",[{"))


class _Members(NamedTuple):
    """Reads an archive, and trusts none of the sizes that it declares."""

    archive: ZipFile
    budget: Budget

    def document(self, name: str) -> Any:
        content = self._content(name)
        self.budget.spend(_parsed_size(content))
        return json.loads(content, object_hook=self._resolved)

    def _content(self, name: str) -> bytes:
        info = self.archive.getinfo(name)
        if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile cannot bound the others
            raise ValueError(f"{name} is compressed, but not with deflate")
        self.budget.spend(info.file_size)
        with self.archive.open(info) as member:
            # This unpacks no more than was declared. Reaching that end verifies the checksum.
            return member.read(info.file_size)

    def _resolved(self, entry: dict[str, Any]) -> Any:
        if entry.get("type") == "range":  # as row labels, it may be spelt out
            self.budget.spend(VALUE * len(range(*entry["parts"][:3])))
        return self._array(entry["array"]) if "array" in entry else entry

    def _array(self, name: str) -> np.ndarray:
        file = BytesIO(content := self._content(name))
        if np.lib.format.read_magic(file) != (1, 0):
            raise ValueError(f"{name} is in another version of NumPy's format")
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "biuf":
            raise ValueError(f"an array has the type {dtype}")
        if math.prod(shape) * dtype.itemsize != len(content) - file.tell():
            raise ValueError(f"{name} does not hold an array of its shape, {shape}")
        if 0 in shape:  # rows with no columns take no room here, but are counted and labelled later
            self.budget.spend(dtype.itemsize * math.prod(filter(None, shape)))
        return np.lib.format.read_array(BytesIO(content), allow_pickle=False)


@contextmanager
def _reading(path: FilePath) -> Iterator[None]:
    try:
        with within_memory(path):
            yield
    except PynnetError:
        raise
    except _DAMAGE as error:
        raise PynnetError(
            f"{path} is damaged, or was not written by save(): {error}. "
            "For a file from R, use from_r()."
        ) from error
