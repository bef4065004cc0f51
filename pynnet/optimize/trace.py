"""Searches that print their progress, in R's words."""

from pynnet.arrays import Floats
from pynnet.optimize.race import race
from pynnet.optimize.search import Problem, Solutions, join, minimise
from pynnet.optimize.state import Status


def traced_starts(problem: Problem, starts: Floats, weights: Floats, free: int) -> Solutions:
    """Search as `run_starts` does, but one start at a time and aloud."""
    size = problem.network.size

    def one(stage: Problem, start: Floats, weights: Floats) -> Solutions:
        print(f"# weights:  {size}" + (f" ({free} variable)" if free < size else ""))
        begun = False

        def report(iteration: int, value: float) -> None:
            nonlocal begun
            if not begun:
                print(f"initial  value {value:f} ")
            begun = True
            if iteration % 10 == 0:
                print(f"iter{iteration:4d} value {value:f}", flush=True)

        found = minimise(stage, start[None], weights, report)
        if stage.options.maxit:
            print(f"final  value {found.value[0]:f} ")
            converged = found.convergence[0] == Status.CONVERGED
            print("converged" if converged else f"stopped after {found.iterations[0]} iterations")
        return found

    return race(
        problem, starts, weights, lambda stage, own, w: join([one(stage, s, w) for s in own])
    )
