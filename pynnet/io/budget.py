"""A limit on what a file may unpack to, so that a small file cannot use up memory or time."""

from collections.abc import Iterator
from contextlib import contextmanager

from pynnet.arguments import number
from pynnet.errors import PynnetError
from pynnet.io.files import FilePath

ALLOWANCE = 128 * 2**20
# About the bytes that Python takes to hold a text or JSON value, and to read an object of R's.
VALUE, OBJECT = 64, 256


class Budget:
    """The bytes that a file may still unpack to. Spend before allocating."""

    def __init__(self, beyond_allowance: int, max_size: float | None) -> None:
        usual = ALLOWANCE + beyond_allowance
        self.limit = self.left = usual if max_size is None else number("max_size", max_size)

    def spend(self, size: float) -> None:
        """Take so many bytes, or refuse the file."""
        if not size >= 0:
            raise ValueError(f"it gives a size of {size}")
        self.left -= size
        if self.left < 0:
            raise PynnetError(
                f"The file unpacks to more than the limit of {self.limit / 2**20:,.0f} MiB. If "
                "you trust it and it is not damaged, give a larger max_size, in bytes."
            )


@contextmanager
def within_memory(path: FilePath) -> Iterator[None]:
    """Give a reason for a MemoryError, which often has none."""
    try:
        yield
    except MemoryError:
        raise PynnetError(f"There is not enough memory to read {path}.") from None
