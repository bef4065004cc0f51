"""Time pynnet and its peers on one piece of work, and check that their answers agree."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from timing import r

Runner = Callable[[], Any] | str  # text is R code
Agreement = Callable[[Any, Any], bool]

_BUDGET, _MOST_RUNS = 1.0, 25  # seconds, and runs, for each runner


def close(tolerance: float) -> Agreement:
    """Agree if the answers differ by no more than this share of their size."""
    return lambda a, b: bool(np.abs(np.ravel(a) - np.ravel(b)).max() <= tolerance * np.abs(b).max())


def no_worse(share: float) -> Agreement:
    """For two searches of a loss: agree if ours is at most this share above the peer's."""
    return lambda ours, theirs: bool(ours <= theirs * (1 + share))


@dataclass(frozen=True)
class Race:
    """Each runner does the work and returns an answer; a function of none is called after it."""

    work: str
    ours: Callable[[], Any]
    peers: dict[str, Runner] = field(default_factory=dict)
    agree: Agreement = field(default=close(1e-6))


@dataclass(frozen=True)
class Outcome:
    seconds: float
    peer: str = ""
    peer_seconds: float = np.nan
    agreed: bool = True

    @property
    def ratio(self) -> str:
        if not self.peer:
            return ""
        times = self.peer_seconds / self.seconds
        return (f"{times:.1f}" if times < 10 else f"{times:.0f}") + (
            "" if self.agreed else " (answers differ)"
        )


def timed(runner: Runner) -> tuple[float, Any]:
    """Return the median seconds of repeated runs, and the answer. Short work is warmed up."""
    times: list[float] = []
    while len(times) < _MOST_RUNS and (sum(times) < _BUDGET or (len(times) < 3 and sum(times) < 4)):
        if isinstance(runner, str):
            seconds, answer = r.run(runner)
        else:
            started = time.perf_counter()
            answer = runner()
            seconds = time.perf_counter() - started
        times.append(seconds)
    return float(np.median(times[1:] or times)), answer() if callable(answer) else answer


def run(race: Race) -> Outcome:
    """Set pynnet beside the fastest peer that reached the same answer."""
    seconds, answer = timed(race.ours)
    results = []
    for name, runner in race.peers.items():
        time.sleep(0.15)  # a BLAS's idle threads spin for a while, and would slow the next runner
        peer_seconds, theirs = timed(runner)
        results.append(Outcome(seconds, name, peer_seconds, race.agree(answer, theirs)))
    time.sleep(0.15 * bool(results))
    return min(results, key=lambda o: (not o.agreed, o.peer_seconds), default=Outcome(seconds))


def peak_bytes(function: Callable[[], Any]) -> int:
    """Return the most memory that Python and NumPy held for one call."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"
