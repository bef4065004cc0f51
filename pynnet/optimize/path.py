"""The regularisation path: each fold's network at falling decays, with warm starts."""

from collections.abc import Iterable, Iterator

import numpy as np

from pynnet.arrays import Bools, Floats
from pynnet.network.kernels.workspace import Data
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import LONG_TABLE, PARALLEL_WORK, Control, make_problem
from pynnet.optimize.search import Problem, minimise
from pynnet.parallel import run

# A warm start is near its minimum, and only the held-out losses' order matters.
_ITERATIONS, _LONG_TABLE_ITERATIONS, _TOLERANCE = 100, 50, 1e-6
_PERTURBATION = 0.35  # half the usual range of starting weights


def walk(
    data: Data,
    preconditioner: Preconditioner,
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
        problem = make_problem(preconditioner.network, data, decay, free, control, preconditioner)
        quick = problem.work * control.maxit * len(starts) < PARALLEL_WORK
        tasks = list(zip(starts, weights, strict=True))
        ends = np.vstack(run(_step, problem, tasks, 1 if quick and n_jobs is None else n_jobs))
        yield ends
        starts = perturbed(ends, preconditioner, free, random)


def perturbed(
    wts: Floats, preconditioner: Preconditioner, free: Bools, random: np.random.Generator
) -> Floats:
    """Add noise, without which a unit that strong decay has emptied has no gradient to leave by."""
    draws = random.uniform(-_PERTURBATION, _PERTURBATION, wts.shape) * free
    return (
        wts + preconditioner.starts(draws, free) - preconditioner.starts(np.zeros_like(draws), free)
    )


def _step(problem: Problem, task: tuple[Floats, Floats]) -> Floats:
    return minimise(problem, task[0][None], task[1]).wts
