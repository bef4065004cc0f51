"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pynnet.errors import PynnetError

FilePath = str | os.PathLike[str]


def as_path(path: FilePath) -> Path:
    """Check that `path` names a file, and expand ``~``."""
    if not isinstance(path, str | os.PathLike):
        raise PynnetError(f"path must be a file's name, not a {type(path).__name__}.")
    return Path(path).expanduser()


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is complete."""
    target = as_path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {target.parent}.")
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
