"""Run several chains side by side, and for longer if they disagree."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.optimize.sampler.chain import Draw, advance, new_chain
from pynnet.optimize.sampler.posterior import Posterior
from pynnet.parallel import run, with_progress
from pynnet.rng import generator

_STREAM = 11
_LEAST_WARMUP, _STAGES = 30, 5  # the stages of a run are the ticks of its progress bar


class Run(NamedTuple):
    """What the chains have found so far."""

    draws: Draw  # each part is chains by draws by its own shape
    turns: int  # of each chain, with the warm-up
    acceptance: Floats  # by chain


def runs(
    posterior: Posterior, chains: int, draws: int, seed: int, n_jobs: int | None = None
) -> Iterator[Run]:
    """Yield so many draws from each chain, and then as many from runs 2, 4, 8... times as long.

    The draws are evenly spaced over the last three fifths of a run.
    """
    warmup = max(2 * draws // 3, _LEAST_WARMUP)
    states = [new_chain(posterior, warmup, generator(seed, _STREAM, k)) for k in range(chains)]
    kept: list[list[Draw]] = [[] for _ in states]
    done, spacing = 0, 1
    while True:
        turns = spacing * (warmup + draws)
        stages = np.diff(np.linspace(done, turns, _STAGES + 1).astype(int)).tolist()
        for stage in with_progress(stages, _STAGES, "sampling" if done == 0 else "sampling on"):
            found = run(advance, (posterior, stage), states, n_jobs)
            states = [state for state, _ in found]
            for earlier, (_, later) in zip(kept, found, strict=True):
                earlier[:] = (earlier + later)[-spacing * draws :]
        spaced = [zip(*each[spacing - 1 :: spacing], strict=True) for each in kept]
        acceptance = np.array([state.accepted for state in states]) / (turns - warmup)
        yield Run(Draw._make(map(np.array, zip(*spaced, strict=True))), turns, acceptance)
        done, spacing = turns, 2 * spacing
