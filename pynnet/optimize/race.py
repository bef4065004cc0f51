"""Successive halving of the starts on a large table (Jamieson and Talwalkar 2016).

Each round takes the best starts further, on a larger sample of the rows, and gives up the others.
Most of a search is spent reaching the basin of its minimum, which a sample shows nearly as well as
the whole table.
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

_RACE_WORK = 4_000_000  # multiplications in an iteration; below it, every start is cheap
_FINALISTS = 2
# By round: the most starts that run, their share of the rows, and their passes over the table.
_ROUNDS = (None, 1 / 8, 25), (6, 1 / 3, 50), (_FINALISTS, 1.0, 60)
_ROWS_PER_WEIGHT = 25  # a smaller sample would be overfitted, and rank the starts wrongly
_FEWEST_ITERATIONS = 60  # before which the starts' order says little

Runner = Callable[[Problem, Floats, Floats], Solutions]


def race(problem: Problem, starts: Floats, weights: Floats, run: Runner) -> Solutions:
    """Have `run` search from the starts, under the case weights."""
    options, count = problem.options, len(starts)
    longest = options.maxit // (len(_ROUNDS) + 1)
    if options.replay_r or problem.work < _RACE_WORK or count <= _FINALISTS or longest < 20:
        return run(problem, starts, weights)
    sample = _sampler(problem.data, weights)
    fewest = _ROWS_PER_WEIGHT * options.free.size / np.count_nonzero(weights)
    hessian_rows = sample(fewest) if fewest < 0.5 and not options.history else None
    found = Solutions(starts.copy(), np.zeros(count), *np.zeros((2, count), np.int64))

    def advance(most: int | None, share: float, iterations: int) -> None:
        """Take the best starts further on a share of the rows, and judge them on all."""
        best = np.argsort(found.value, kind="stable")[:most]
        data, own = sample(share)
        # At a random start, the curvature says nothing yet.
        stage = replace(
            _with_maxit(problem, iterations), data=data, hessian_rows=hessian_rows if most else None
        )
        ends = run(stage, found.wts[best], own)
        found.wts[best], found.convergence[best] = ends.wts, ends.convergence
        found.value[best] = minimise(_with_maxit(problem, 0), ends.wts, weights).value
        found.iterations[best] += ends.iterations

    for most, share, passes in _ROUNDS if hessian_rows else ((None, 1.0, _FEWEST_ITERATIONS),):
        share = max(share, fewest) if hessian_rows else share
        advance(most, share, min(max(int(passes / share), _FEWEST_ITERATIONS), longest))
    found.convergence[found.convergence != Status.FAILED] = Status.GIVEN_UP
    advance(1 if hessian_rows else _FINALISTS, 1.0, options.maxit - int(found.iterations.max()))
    return found


def finish(found: Solutions, k: int, problem: Problem, weights: Floats) -> None:
    """If start `k` ran out of iterations, give it as many again, with the table's own curvature."""
    if found.convergence[k] == Status.OUT_OF_ITERATIONS and not problem.options.history:
        end = minimise(
            replace(problem, hessian_rows=(problem.data, weights)), found.wts[[k]], weights
        )
        found.wts[k], found.value[k], found.convergence[k] = (part[0] for part in end[:3])
        found.iterations[k] += end.iterations[0]


def _with_maxit(problem: Problem, maxit: int) -> Problem:
    return replace(problem, options=problem.options._replace(maxit=int(maxit)))


def _sampler(data: Data, weights: Floats) -> Callable[[float], tuple[Data, Floats]]:
    """Return what draws a share of the rows, with case weights that make it stand for them all.

    A row's chance grows with its squared z-scores, so outliers and rare levels are not missed.
    """
    columns = data.x.T if data.by_row else data.x
    sizes = np.full(data.n, 1e-9)
    for block in (columns, data.targets):
        for column, mean, spread in zip(block, *moments(block, weights), strict=True):
            sizes += np.square((column - mean) / (spread or np.inf))
    sizes *= weights * np.count_nonzero(weights) / (sizes * weights).sum()
    draws = generator(0).random(data.n)

    def sample(share: float) -> tuple[Data, Floats]:
        if share == 1:
            return data, weights
        chances = np.minimum(share * sizes, 1.0)
        rows = np.flatnonzero(draws < chances)
        return slice_rows(data, rows), weights[rows] / chances[rows]

    return sample
