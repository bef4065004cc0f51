"""On a large table, run heats on samples of the rows, and give up the starts that trail.

Most of a search is spent finding its valley, which a sample shows nearly as well as all the rows.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pynnet.arrays import Floats, moments
from pynnet.network.derivatives import slice_rows
from pynnet.network.kernels.workspace import Data
from pynnet.optimize.search import Problem, Solutions, minimise
from pynnet.optimize.state import Status
from pynnet.rng import generator

_RACE_WORK = 4_000_000  # multiplications in an iteration
# For each heat: the most starts that run, their share of the rows, and their passes over the table.
_HEATS = ((None, 1 / 8, 25), (4, 1 / 3, 65), (2, 1.0, 100))
_ROWS_PER_WEIGHT, _FEWEST_ITERATIONS = 25, 60

Runner = Callable[[Problem, Floats, Floats], Solutions]


def race(problem: Problem, starts: Floats, weights: Floats, run: Runner) -> Solutions:
    """Have `run` search from the starts, under the case weights."""
    options, longest = problem.options, problem.options.maxit // (len(_HEATS) + 1)
    if options.replay_r or problem.work < _RACE_WORK or len(starts) <= 2 or longest < 15:
        return run(problem, starts, weights)
    sample = _sampler(problem.data, weights)
    fewest = min(_ROWS_PER_WEIGHT * options.free.size / np.count_nonzero(weights), 1.0)
    primer = sample(fewest) if fewest < 0.5 and not options.history else None
    count, whole = len(starts), with_maxit(problem, 0)
    found = Solutions(starts.copy(), np.zeros(count), *np.zeros((2, count), np.int64))
    for most, share, passes in (*_HEATS, (1, 1.0, options.maxit)):
        running = np.argsort(found.value, kind="stable")[:most]
        if most and not (running := running[found.convergence[running] == Status.GIVEN_UP]).size:
            continue
        share = max(share, fewest) if primer else 1.0
        iterations = min(max(int(passes / share), _FEWEST_ITERATIONS), longest)
        iterations = options.maxit - found.iterations[running[0]] if most == 1 else iterations
        data, own = sample(share)
        heat = replace(with_maxit(problem, iterations), data=data, primer=primer if most else None)
        ends = run(heat, found.wts[running], own)
        unfinished = (ends.convergence == Status.OUT_OF_ITERATIONS) & (most != 1)
        if share < 1:
            ends = minimise(whole, ends.wts, weights)._replace(iterations=ends.iterations)
            unfinished = ends.convergence != Status.FAILED
        ends.convergence[unfinished] = Status.GIVEN_UP
        found.wts[running], found.value[running], found.convergence[running] = ends[:3]
        found.iterations[running] += ends.iterations
    return found


def with_maxit(problem: Problem, maxit: int) -> Problem:
    """Return the same problem with another limit on iterations."""
    return replace(problem, options=problem.options._replace(maxit=int(maxit)))


def _sampler(data: Data, weights: Floats) -> Callable[[float], tuple[Data, Floats]]:
    """Return what draws a share of the rows, with case weights that make it stand for them all.

    A row's chance grows with its squared z-scores, so outliers and rare levels are not missed.
    """
    lines = data.x.T if data.by_row else data.x
    sizes = np.full(data.n, 1e-9)
    for block in (lines, data.targets):
        for line, mean, spread in zip(block, *moments(block, weights), strict=True):
            sizes += np.square((line - mean) / (spread or np.inf))
    sizes *= weights * np.count_nonzero(weights) / (sizes * weights).sum()
    draws = generator(0).random(data.n)

    def sample(share: float) -> tuple[Data, Floats]:
        if share == 1:
            return data, weights
        chances = np.minimum(share * sizes, 1.0)
        rows = np.flatnonzero(draws < chances)
        return slice_rows(data, rows), weights[rows] / chances[rows]

    return sample
