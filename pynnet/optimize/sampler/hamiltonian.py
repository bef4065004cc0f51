"""The buffers that paths run on, and one path's run."""

import numpy as np
lazy from scipy.linalg.lapack import dpotrf, dtrtri

from pynnet.arrays import Floats, frozen
from pynnet.network.evaluate import work_of
from pynnet.network.kernels.passes import LOAD, sweep
from pynnet.network.kernels.workspace import ALL_ROWS, blank_workspaces, layout_of, make_data
from pynnet.optimize.sampler.leapfrog import Path, Rows, leapfrog, start_path
from pynnet.optimize.sampler.posterior import Posterior
from pynnet.optimize.search import SLICE_WORK
from pynnet.parallel import check_interrupt
from pynnet.simd.lanes import WIDTH

_BLOCK = 384  # rows, at most


def lines_per_row(posterior: Posterior) -> int:
    """Return how many numbers a running chain holds for each row."""
    network = posterior.network
    return layout_of(network).masks + posterior.z.shape[1] + 1 + 2 * network.outputs


def cholesky(matrix: Floats) -> tuple[Floats, Floats]:
    """Return the lower triangular root of a precision matrix, and the upper one of its inverse."""
    # The ridge outweighs rounding error where inputs are collinear. Any root gives a valid path.
    lower = dpotrf(matrix + np.diag(1e-11 * matrix.diagonal()), lower=1)[0]
    return lower, dtrtri(lower, lower=1)[0].T


class Hamiltonian:
    """A posterior's rows on their workspaces, and a `path` over them."""

    def __init__(self, posterior: Posterior) -> None:
        network, self._scales = posterior.network, posterior.scales
        (n, inputs), outputs, layout = posterior.z.shape, network.outputs, layout_of(network)
        width = int(np.ceil(n / np.ceil(n / _BLOCK) / WIDTH)) * WIDTH
        blocks = blank_workspaces(layout, -(-n // width), lines_per_row(posterior), width)
        data = make_data(posterior.x, posterior.targets, posterior.offsets)
        loading, unused = (layout, data, frozen(posterior.weights), ALL_ROWS), np.zeros(0)
        for first, block in zip(range(0, n, width), blocks, strict=True):
            sweep(*loading, first, min(first + width, n), unused, unused, block, LOAD, 0.0, 0)

        groups = ALL_ROWS if posterior.groups is None else frozen(posterior.groups, np.int64)
        own = layout.masks + np.cumsum([0, inputs, 1, outputs])  # no dropout needs those lines
        self._rows = Rows._make([*loading, blocks, groups, network.size, *own.tolist()])
        self._padded = np.zeros((len(blocks), width))
        for j, column in enumerate(posterior.z.T):
            self._put(self._rows.z + j, column)
        self._slice = 1 + SLICE_WORK // work_of(network, data)

        count = len(self._scales.mean)
        vectors = [
            *np.zeros((4, posterior.size + count + outputs * inputs)),
            *np.zeros((5, posterior.size)),
            *np.zeros((3, outputs * inputs)),
        ]
        self.path = Path._make([*vectors, np.zeros((inputs, inputs)), np.zeros(count)])

    def _put(self, line: int, values: Floats) -> None:
        self._padded.reshape(-1)[: len(values)] = values
        self._rows.blocks[:, line, :-8] = self._padded

    def weigh(self, weights: Floats, curvature: Floats) -> None:
        """Set what multiplies each row's loss, and roughly its second derivative by a link."""
        self._put(self._rows.layout.case_weight, weights)
        self._put(self._rows.curvature, curvature)

    def start(self) -> float:
        """Return the energy at the start of `path`, and find the gradient there."""
        return start_path(self._rows, self._scales, self.path)

    def run(self, steps: int, start: float) -> float:
        """Return the energy after so many steps, from the energy at the `start`."""
        energy = start
        while steps and np.isfinite(energy):
            check_interrupt()
            some = min(steps, self._slice)
            energy, steps = leapfrog(self._rows, self._scales, self.path, some, start), steps - some
        return energy

    def links(self) -> Floats:
        """Return a copy of the links at the path's end: rows by outputs."""
        rows = self._rows
        lines = rows.blocks[:, rows.links : rows.spare, :-8]
        return np.array(lines.swapaxes(1, 2)).reshape(-1, lines.shape[1])[: rows.data.n]
