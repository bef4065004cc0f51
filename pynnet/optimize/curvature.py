"""BFGS's estimate of the inverse Hessian: a dense matrix, or the last few steps."""

from pynnet.arrays import Floats
from pynnet.jit import any_order, inner
from pynnet.optimize.state import Search, SolverOptions, copy, dot

# BFGS is slow to learn that the criterion is flatter than it thought, as it is in most of a
# network's directions. Letting the whole estimate grow a little saves a third of the iterations.
_MOST_GROWTH = 1.1


@inner
def reset(search: Search) -> None:
    """Go back to the identity, and so to the direction of steepest descent."""
    search.status[0].updates = 0
    for k in range(search.gradient.size):
        search.direction[k] = -search.gradient[k]


@inner
def update(options: SolverOptions, search: Search, step: float) -> None:
    """Learn from a `step` along `direction`, adopt `new_gradient`, and set the next direction."""
    status, s, c = search.status[0], search.direction, search.scratch
    for k in range(s.size):
        s[k] *= step
        c[k] = search.new_gradient[k] - search.gradient[k]
    expected = -step * dot(s, search.gradient)  # s·c, if the estimate were right
    copy(search.new_gradient, search.gradient)
    sc = dot(s, c)
    if not sc > 0.0:
        reset(search)
        return
    if options.history:
        _remember(search.curvature, status.updates % options.history, s, c, sc)
        _two_loops(search.curvature, status.updates + 1, sc / dot(c, c), search.gradient, s)
    else:
        if status.updates == 0:
            _set_identity(search.curvature)
        least = options.shrinkage if step < 1.0 else 1.0
        grow = 1.0 if options.replay_r else min(max(expected / sc, least), _MOST_GROWTH)
        _update_matrix(search.curvature, grow, s, c, sc, search.gradient, search.new_gradient)
        copy(c, s)
    status.updates += 1


@inner
def _set_identity(matrix: Floats) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] = 1.0 if i == j else 0.0


@any_order
def _update_matrix(
    matrix: Floats, grow: float, s: Floats, c: Floats, sc: float, gradient: Floats, bc: Floats
) -> None:
    """Apply the BFGS formula, and leave the new direction in `c`."""
    for i in range(s.size):
        bc[i] = grow * dot(c, matrix[i]) / sc
    stretch = (1.0 + dot(bc, c)) / sc
    for i in range(s.size):
        along_s, along_bc, descent = stretch * s[i] - bc[i], s[i], 0.0
        for j in range(s.size):
            entry = grow * matrix[i, j] + along_s * s[j] - along_bc * bc[j]
            matrix[i, j] = entry
            descent -= entry * gradient[j]
        c[i] = descent


@inner
def _remember(pairs: Floats, slot: int, s: Floats, c: Floats, sc: float) -> None:
    # Each step's line ends with s·c, and with room for the first loop's coefficient.
    copy(s, pairs[2 * slot])
    copy(c, pairs[2 * slot + 1])
    pairs[2 * slot, s.size] = sc


@any_order
def _two_loops(pairs: Floats, count: int, gamma: float, gradient: Floats, d: Floats) -> None:
    """Set `d` to the limited-memory direction (Nocedal's two-loop recursion)."""
    m, slots = d.size, pairs.shape[0] // 2
    oldest = max(count - slots, 0)
    for k in range(m):
        d[k] = -gradient[k]
    for age in range(count - 1, oldest - 1, -1):
        s, c = pairs[age % slots * 2], pairs[age % slots * 2 + 1]
        s[m + 1] = alpha = dot(d, s) / s[m]
        for k in range(m):
            d[k] -= alpha * c[k]
    for k in range(m):
        d[k] *= gamma
    for age in range(oldest, count):
        s, c = pairs[age % slots * 2], pairs[age % slots * 2 + 1]
        beta = s[m + 1] - dot(d, c) / s[m]
        for k in range(m):
            d[k] += beta * s[k]
