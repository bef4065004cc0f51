"""Set up a search, and run it from many starts in parallel."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from pynnet.arguments import check_memory
from pynnet.arrays import Bools, Floats, frozen
from pynnet.network.kernels.workspace import Data
from pynnet.network.shape import Network
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.race import race
from pynnet.optimize.search import Problem, Solutions, join, minimise
from pynnet.optimize.state import SolverOptions
from pynnet.parallel import job_count, run

LONG_TABLE = 5000  # rows
# After a step that was cut, BFGS's inverse Hessian is scaled down by up to this, which saves half
# the evaluations. Short tables do without, as overlong steps find better minima there.
_SHRINKAGE = 0.75
_DENSE_WEIGHTS, _HISTORY = 1000, 20  # beyond the first, BFGS keeps only this many steps
# Work in multiplications: to pay for a thread, and in a task between steps of a progress bar.
PARALLEL_WORK, _TASK_WORK = 10_000_000, 1_000_000_000


@dataclass(frozen=True)
class Control:
    """When a search stops."""

    maxit: int
    abstol: float = 1e-4
    reltol: float = 1e-8


def make_problem(
    network: Network,
    data: Data,
    decay: Floats,
    free: Bools,
    control: Control,
    preconditioner: Preconditioner | None,
    limited: bool = False,
) -> Problem:
    """Set up the default search, or R's if there is no `preconditioner`.

    A `limited` search keeps only its last steps, as one of many weights always does.
    """
    if preconditioner is None:
        moving = frozen(np.flatnonzero(free), np.int64)
        coordinates = moving, frozen(np.ones(moving.size)), frozen(np.zeros(moving.size)), moving
        check_memory(
            f'method="r" with {moving.size:,} weights',
            moving.size**2,
            'The default, method="bfgs", needs no such matrix.',
        )
    else:
        coordinates = preconditioner.coordinates(decay, free)
    limited |= preconditioner is not None and coordinates[0].size > _DENSE_WEIGHTS
    options = SolverOptions(
        frozen(decay),
        *coordinates,
        replay_r=preconditioner is None,
        maxit=control.maxit,
        abstol=control.abstol,
        reltol=control.reltol,
        unit=preconditioner.null_loss * preconditioner.total_weight / data.n
        if preconditioner
        else 1.0,
        reach=preconditioner.reach if preconditioner else 1.0,
        history=_HISTORY if limited else 0,
        shrinkage=_SHRINKAGE if data.n > LONG_TABLE else 1.0,
    )
    return Problem(network, data, options)


def run_starts(
    problem: Problem, starts: Floats, weights: Floats, n_jobs: int | None = None
) -> Solutions:
    """Search from each start, in parallel."""
    return race(problem, starts, weights, partial(_in_parallel, n_jobs=n_jobs))


def _in_parallel(
    problem: Problem, starts: Floats, weights: Floats, n_jobs: int | None
) -> Solutions:
    work = problem.work * min(problem.options.maxit, 200) * len(starts)
    jobs = job_count(n_jobs)
    if n_jobs is None and work < PARALLEL_WORK:
        return minimise(problem, starts, weights)
    count = min(len(starts), max(4 * jobs, work // _TASK_WORK))
    edges = [len(starts) * k // count for k in range(count + 1)]
    tasks = [starts[first:last] for first, last in pairwise(edges)]
    return join(run(_search_from, (problem, weights), tasks, n_jobs, "restarts"))


def _search_from(shared: tuple[Problem, Floats], starts: Floats) -> Solutions:
    return minimise(shared[0], starts, shared[1])
