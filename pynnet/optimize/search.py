"""Drive searches to their end: many small ones in compiled code, a large one from Python."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats, Ints, frozen
from pynnet.blas import single_blas_thread
from pynnet.jit import as_int, inner, jit
from pynnet.network.derivatives import hessian
from pynnet.network.evaluate import check_sizes, chunks, evaluator, work_of
from pynnet.network.kernels.passes import BACKWARD, LOAD, VALUE, VALUE_AND_GRADIENT, sweep
from pynnet.network.kernels.workspace import Data, Layout, block_size, layout_of, new_workspace
from pynnet.network.shape import Network
from pynnet.optimize.curvature import reset
from pynnet.optimize.nash import advance_nash
from pynnet.optimize.state import (
    DONE,
    NEEDS_BOTH,
    NEEDS_GRADIENT,
    NEEDS_VALUE,
    Search,
    SolverOptions,
    Status,
    copy,
    new_search,
    penalty,
    read_gradient,
)
from pynnet.optimize.wolfe import advance_wolfe
from pynnet.parallel import check_interrupt

_CONVERGED, _OUT_OF_ITERATIONS = int(Status.CONVERGED), int(Status.OUT_OF_ITERATIONS)
_FAILED = int(Status.FAILED)
_HESSIAN_EVERY = 40  # iterations; each Hessian costs as much as many gradients
_DAMPING = 1e-4  # Levenberg's ridge; in the search's coordinates, curvatures are about 1
SLICE_WORK = 200_000_000  # multiplications between looks for Ctrl-C: some 50 ms


@dataclass(frozen=True)
class Problem:
    """A criterion, apart from its case weights, and how to search it."""

    network: Network
    data: Data
    options: SolverOptions
    hessian_rows: tuple[Data, Floats] | None = None  # weighted rows, for Gauss-Newton restarts

    @property
    def work(self) -> int:
        """The multiplications in one iteration, roughly."""
        free = self.options.free.size
        return work_of(self.network, self.data) + free * (4 * self.options.history or free)


class Solutions(NamedTuple):
    """Where each of several searches ended."""

    wts: Floats
    value: Floats
    convergence: Ints
    iterations: Ints


def join(parts: list[Solutions]) -> Solutions:
    """Put several batches of solutions end to end."""
    return Solutions(*map(np.concatenate, zip(*parts, strict=True)))


def minimise(
    problem: Problem,
    starts: Floats,
    weights: Floats,
    report: Callable[[int, float], None] | None = None,
) -> Solutions:
    """Search from each row of `starts`, one after another.

    `weights` holds case weights: one vector for all starts, or a row for each. `report` is told
    the iteration count and the criterion as each pass begins.
    """
    network, data, found = problem.network, problem.data, _unsolved(starts)
    check_sizes(network, data, starts, weights)
    weights, search = frozen(np.atleast_2d(weights)), new_search(problem.options)
    if report or problem.hessian_rows or len(chunks(data.n, work_of(network, data))) > 1:
        for k in range(len(starts)):
            status, reported = search.status[0], 0
            for iteration in _steps(problem, weights[k % len(weights)], search, found, k):
                while report and reported < status["passes"]:
                    reported += 1
                    report(iteration, float(status["value"]))
        return found
    layout, rows = layout_of(network), np.empty(data.n, np.int64)
    arguments = layout, data, weights, rows, frozen(rows, np.int64), new_workspace(layout, data.n)
    evaluations = 1 + SLICE_WORK // problem.work
    while not _run_slice(*arguments, problem.options, search, found, evaluations):
        check_interrupt()
    return found


def iterates(problem: Problem, start: Floats, weights: Floats) -> Iterator[Floats]:
    """Yield the weights after each iteration of one search."""
    search, found = new_search(problem.options), _unsolved(start[None])
    for before, after in pairwise(_steps(problem, weights, search, found, 0)):
        if after > before:
            yield search.wts.copy()


def _unsolved(starts: Floats) -> Solutions:
    count = len(starts)
    return Solutions(np.array(starts, order="C"), np.empty(count), *np.empty((2, count), np.int64))


def _steps(
    problem: Problem, weights: Floats, search: Search, found: Solutions, k: int
) -> Iterator[int]:
    """Search from start `k`, yielding the iteration count after each evaluation."""
    status, options = search.status[0], problem.options
    search.trial[:] = found.wts[k]
    status["start"], status["request"], request = k, DONE, NEEDS_BOTH
    with evaluator(problem.network, problem.data, weights) as evaluate:
        while request != DONE:
            if request == NEEDS_VALUE:  # R's search only asks whether it is lower, or level
                level = (1.01 + options.reltol) * (status["value"] + options.reltol**2)
                loss = evaluate(search.trial, None, max(level, options.abstol))
            else:
                loss = evaluate(search.trial, search.loss_gradient)
            request = _advance(options, search, found, loss)
            if (
                problem.hessian_rows
                and status["updates"] % _HESSIAN_EVERY == 1
                and not status["trials"]
            ):
                _restart_from_hessian(problem, problem.hessian_rows, search)
            yield int(status["iterations"])


def _restart_from_hessian(problem: Problem, rows: tuple[Data, Floats], search: Search) -> None:
    """Give BFGS these rows' Gauss-Newton matrix, which changes faster than BFGS can learn it."""
    options, own = problem.options, np.arange(problem.options.free.size)
    axes = np.zeros((search.trial.size, own.size))
    axes[options.free, own] = options.scale
    axes[options.bias, own] -= options.scale * options.shift
    information = hessian(problem.network, search.wts, *rows, gauss_newton=True)
    if not np.isfinite(information).all():
        return
    with single_blas_thread:
        matrix = axes.T @ (information + np.diag(2 * options.decay)) @ axes
        ridge = _DAMPING + 1e-12 * matrix.trace()
        search.curvature[:] = np.linalg.inv(matrix + ridge * np.eye(own.size))


@jit
def _run_slice(
    layout: Layout,
    data: Data,
    weights: Floats,
    row_buffer: Ints,
    row_view: Ints,
    workspace: Floats,
    options: SolverOptions,
    search: Search,
    found: Solutions,
    evaluations: int,
) -> bool:
    """Carry on for so many evaluations, and say whether every start is finished."""
    status, zero = search.status[0], as_int(0)
    for _ in range(evaluations):
        if status.start == found.value.size:
            return True
        case_weights = weights[status.start % weights.shape[0]]
        steps = VALUE if status.request == NEEDS_VALUE else VALUE_AND_GRADIENT
        if status.request == DONE:
            copy(found.wts[status.start], search.trial)
            status.rows = _list_weighted_rows(case_weights, row_buffer)
        elif status.rows <= block_size(workspace):  # the workspace still holds the last sweep
            steps = BACKWARD if status.request == NEEDS_GRADIENT else steps & ~LOAD
        rows = row_view[: status.rows if status.rows < data.n else 0]
        wts, gradient = search.trial, search.loss_gradient
        for j in range(gradient.size):
            gradient[j] = 0.0
        loss = sweep(
            layout,
            data,
            case_weights,
            rows,
            zero,
            status.rows,
            wts,
            gradient,
            workspace,
            steps,
            0.0,
            zero,
        )
        if _advance(options, search, found, loss) == DONE:
            status.start += 1
    return False


@inner
def _list_weighted_rows(weights: Floats, rows: Ints) -> int:
    count = 0
    for row in range(weights.size):
        rows[count] = row
        count += weights[row] != 0.0
    return count


@jit
def _advance(options: SolverOptions, search: Search, found: Solutions, loss: float) -> int:
    """Give the search the loss it asked for, or a new search its first; record its end."""
    status = search.status[0]
    value = loss + penalty(options.decay, search.trial)
    searching = True
    if status.request == DONE:
        status.request, status.value, status.tried = NEEDS_BOTH, value, value
        status.passes = status.stalls = 0
        searching = options.maxit > 0 and math.isfinite(value)
        status.iterations = searching  # as in R, the first gradient counts
        copy(search.trial, search.wts)
        read_gradient(options, search)
        copy(search.new_gradient, search.gradient)
        reset(search)
    if not searching:
        status.request = DONE
    elif options.replay_r:
        status.request = advance_nash(options, search, value)
    else:
        status.request = advance_wolfe(options, search, value)
    if status.request == DONE:
        k, cut_short = status.start, 0 < options.maxit <= status.iterations
        copy(search.wts, found.wts[k])
        found.value[k], found.iterations[k] = status.value, status.iterations
        ending = _OUT_OF_ITERATIONS if cut_short else _CONVERGED
        found.convergence[k] = ending if math.isfinite(status.value) else _FAILED
    return status.request
