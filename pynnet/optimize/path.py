"""Walk several folds' networks down a path of decays, each step starting from the last."""

from collections.abc import Iterable, Iterator

import numpy as np

from pynnet.arrays import Bools, Floats
from pynnet.network.kernels.workspace import Data
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import LONG_TABLE, PARALLEL_WORK, Control, make_problem
from pynnet.optimize.search import Problem, minimise
from pynnet.parallel import run

_ITERATIONS, _LONG_TABLE_ITERATIONS, _TOLERANCE = 100, 50, 1e-6
_SHAKE = 0.35  # half the usual range of starting weights


def walk(
    data: Data,
    units: Preconditioner,
    free: Bools,
    decays: Iterable[Floats],
    starts: Floats,
    weights: Floats,
    random: np.random.Generator,
    n_jobs: int | None,
    maxit: int,
) -> Iterator[Floats]:
    """Yield, for each decay, the weights that each row of `starts` and of case `weights` reach."""
    iterations = _LONG_TABLE_ITERATIONS if data.n > LONG_TABLE else _ITERATIONS
    control = Control(min(maxit, iterations), reltol=_TOLERANCE)
    for decay in decays:
        problem = make_problem(units.network, data, decay, free, control, units)
        quick = problem.work * control.maxit * len(starts) < PARALLEL_WORK
        tasks = list(zip(starts, weights, strict=True))
        ends = np.vstack(run(_step, problem, tasks, 1 if quick and n_jobs is None else n_jobs))
        yield ends
        starts = shaken(ends, units, free, random)


def shaken(wts: Floats, units: Preconditioner, free: Bools, random: np.random.Generator) -> Floats:
    """Add noise, without which a unit that strong decay has emptied has no gradient to leave by."""
    draws = random.uniform(-_SHAKE, _SHAKE, wts.shape) * free
    return wts + units.starts(draws, free) - units.starts(np.zeros_like(draws), free)


def _step(problem: Problem, task: tuple[Floats, Floats]) -> Floats:
    return minimise(problem, task[0][None], task[1]).wts
