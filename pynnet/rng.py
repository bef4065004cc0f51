"""R's uniform random numbers and samples, from R's seeds."""

import secrets
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np

from pynnet.arguments import check_memory, flag, whole_number
from pynnet.arrays import Floats, Ints
from pynnet.errors import PynnetError

_LARGEST_SEED = 2**31 - 1
_DISCARDED, _STATE_SIZE = 51, 624
_MOST_ITEMS = 4_500_000_000_000_000  # R's limit
_MANY_ITEMS = 10**7  # beyond which R draws a small sample in another way

# k steps of s -> 69069 s + 1 are s -> a[k] s + c[k], so the whole state is one product.
_MULTIPLIERS = np.cumprod(np.full(_DISCARDED + _STATE_SIZE, 69069, np.uint32), dtype=np.uint32)
_INCREMENTS = np.cumsum(_MULTIPLIERS, dtype=np.uint32) - _MULTIPLIERS + np.uint32(1)


class _NoSeed(np.random.bit_generator.ISeedSequence):
    """Spares MT19937 its own seeding, which is slow and would be overwritten."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return [0] * n_words


class RRandom:
    """R's default generator: a stream that carries on from call to call.

    Pass one as ``seed`` to several fits to mirror a single ``set.seed`` before several
    calls in R.

    Parameters
    ----------
    seed : int
        As for R's ``set.seed``.
    drawn : int
        How many draws to pass over first.

    Examples
    --------
    >>> RRandom(2019).runif(2).round(7)
    array([0.7699015, 0.7128397])
    """

    def __init__(self, seed: int, drawn: int = 0) -> None:
        self.seed = _checked(seed)
        self.drawn = 0
        key = (_MULTIPLIERS * np.uint32(self.seed % 2**32) + _INCREMENTS)[_DISCARDED:]
        self._bits = np.random.MT19937(cast(Any, _NoSeed()))
        self._bits.state = {
            "bit_generator": "MT19937",
            "state": {"key": key.tolist(), "pos": _STATE_SIZE},
        }
        self.skip(whole_number("drawn", drawn))

    def __repr__(self) -> str:
        return f"RRandom({self.seed}) after {self.drawn} draws"

    def skip(self, n: int) -> None:
        """Pass over `n` draws."""
        self.drawn += n
        self._bits.random_raw(n, output=False)

    def runif(self, n: int, min: float = 0.0, max: float = 1.0) -> Floats:
        """Draw `n` uniform numbers, as R's ``runif`` does.

        Parameters
        ----------
        n : int
            How many.
        min, max : float
            The ends of the range.

        Returns
        -------
        numpy.ndarray
        """
        self.drawn += n
        return min + (max - min) * (np.asarray(self._bits.random_raw(n)) * 2.0**-32)

    def sample(self, n: int, size: int | None = None, replace: bool = False) -> Ints:
        """Draw positions at random, as ``sample(n, size, replace) - 1`` does in R 3.6 and later.

        Parameters
        ----------
        n : int
            How many items there are. For R's ``sample(x, size)``, index `x` by the result.
        size : int, optional
            How many to draw; by default `n`, which shuffles them.
        replace : bool
            Whether an item may be drawn again.

        Returns
        -------
        numpy.ndarray
            Positions from 0 to ``n - 1``.

        Examples
        --------
        >>> RRandom(1).sample(10, 4)
        array([8, 3, 6, 0])
        """
        n, replace = whole_number("n", n), flag("replace", replace)
        size = n if size is None else whole_number("size", size)
        if n > _MOST_ITEMS:
            raise PynnetError(f"n must be at most {_MOST_ITEMS:.1e}, as in R, not {n}.")
        if size > n and not (replace and n):
            remedy = " Use replace=True to draw an item more than once." if n else ""
            raise PynnetError(f"Cannot draw {size:,} of {n:,} items.{remedy}")
        check_memory(f"A sample of {size:,}", size, "Draw fewer.")
        if replace:
            return np.fromiter((self._below(n) for _ in range(size)), np.int64, size)
        if n > _MANY_ITEMS and size <= n / 2:
            distinct: dict[int, None] = {}  # a set that keeps its order
            while len(distinct) < size:
                distinct[self._below(n)] = None
            return np.fromiter(distinct, np.int64, size)
        items, chosen = np.arange(n), np.empty(size, np.int64)
        for k in range(size):
            place = self._below(n - k)
            chosen[k], items[place] = items[place], items[n - k - 1]  # the last fills the gap
        return chosen

    def _below(self, n: int) -> int:
        """Draw a whole number below `n`, by rejecting those of as many bits that are too large."""
        bits = (n - 1).bit_length()
        draws = bits // 16 + 1  # each gives its top 16 bits; R takes a spare at multiples of 16
        while True:
            self.drawn += draws
            value = 0
            for _ in range(draws):
                value = value << 16 | self._bits.random_raw() >> 16
            if (value := value % 2**bits) < n:
                return value


class Position(NamedTuple):
    """A place in R's stream for a seed. Unlike an `RRandom`, it does not move."""

    seed: int
    drawn: int = 0

    @classmethod
    def of(cls, seed: Any) -> Position:
        """Read a `seed` argument; if there is none, draw one."""
        if isinstance(seed, RRandom | Position):
            return cls(_checked(seed.seed), seed.drawn)
        return cls(resolve_seed(seed))

    def as_seed(self) -> int | RRandom:
        """Return a `seed` argument that starts here."""
        return RRandom(*self) if self.drawn else self.seed


def resolve_seed(seed: int | RRandom | None) -> int:
    """Return a whole-number seed: the one given, a stream's next, or a fresh one."""
    if seed is None:
        return secrets.randbelow(_LARGEST_SEED)
    if isinstance(seed, RRandom):
        return int(seed.runif(1)[0] * _LARGEST_SEED)
    return _checked(seed)


def generator(seed: int, *stream: int) -> np.random.Generator:
    """Return NumPy's generator for a resolved seed; each `stream` is independent."""
    return np.random.default_rng([seed % 2**32, *stream])


def _checked(seed: object) -> int:
    if isinstance(seed, Real) and abs(float(seed)) <= _LARGEST_SEED and float(seed).is_integer():
        return int(float(seed))
    raise PynnetError(
        f"seed must be a whole number between -{_LARGEST_SEED} and {_LARGEST_SEED}, as in R, "
        f"or an RRandom stream, not {seed!r}."
    )
