"""R's uniform random numbers, from R's seeds."""

import secrets
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np

from pynnet.arrays import Floats
from pynnet.errors import PynnetError

_LARGEST_SEED = 2**31 - 1
_DISCARDED, _STATE_SIZE = 51, 624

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
        self.skip(drawn)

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


class Position(NamedTuple):
    """A place in R's stream for a seed. Unlike an `RRandom`, it does not move."""

    seed: int
    drawn: int = 0

    @classmethod
    def of(cls, seed: Any) -> "Position":
        """Read a `seed` argument; if there is none, draw one."""
        if isinstance(seed, RRandom | Position):
            return cls(_checked(seed.seed), seed.drawn)
        return cls(resolve_seed(seed))

    def as_seed(self) -> int | RRandom:
        """Return a `seed` argument that starts here."""
        return RRandom(*self) if self.drawn else self.seed


def resolve_seed(seed: "int | RRandom | None") -> int:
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
