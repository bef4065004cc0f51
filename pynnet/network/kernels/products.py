"""The two matrix products of a pass, on lines of a workspace.

Both take several lines at a time, as many as AVX2's registers hold, so that each number read
serves several sums. A last group of fewer repeats its final line.
"""

import numpy as np

from pynnet.arrays import Floats
from pynnet.jit import inline, inner
from pynnet.simd.lanes import WIDTH, Lanes, element, filled, load, store, totals


@inner
def combine(
    workspace: Floats,
    width: int,
    source: int,
    sources: int,
    target: int,
    targets: int,
    wts: Floats,
    start: int,
    target_step: int,
    source_step: int,
    add: bool,
) -> None:
    """Set each target line to a weighted sum of the source lines, or `add` that sum to it.

    Source i reaches target t by ``wts[start + t * target_step + i * source_step]``.
    """
    t0 = 0
    while targets - t0 >= 3:
        t1, t2, t3 = t0 + 1, t0 + 2, min(t0 + 3, targets - 1)
        for r in range(0, width, WIDTH):
            a = b = c = d = filled(0.0)
            if add:
                a, b = load(workspace, target + t0, r), load(workspace, target + t1, r)
                c, d = load(workspace, target + t2, r), load(workspace, target + t3, r)
            for i in range(sources):
                x, at = load(workspace, source + i, r), start + i * source_step
                a += x * element(wts, at + t0 * target_step)
                b += x * element(wts, at + t1 * target_step)
                c += x * element(wts, at + t2 * target_step)
                d += x * element(wts, at + t3 * target_step)
            store(workspace, target + t0, r, a)
            store(workspace, target + t1, r, b)
            store(workspace, target + t2, r, c)
            store(workspace, target + t3, r, d)
        t0 += 4
    for t in range(t0, targets):
        for r in range(0, width, WIDTH):
            a = load(workspace, target + t, r) if add else filled(0.0)
            for i in range(sources):
                weight = element(wts, start + t * target_step + i * source_step)
                a += load(workspace, source + i, r) * weight
            store(workspace, target + t, r, a)


@inner
def add_inner_products(
    workspace: Floats,
    width: int,
    source: int,
    sources: int,
    target: int,
    targets: int,
    sums: Floats,
    start: int,
    target_step: int,
) -> None:
    """Add source line i times target line t to ``sums[start + t * target_step + i]``."""
    for i0 in range(0, sources, 3):
        i1, i2 = min(i0 + 1, sources - 1), min(i0 + 2, sources - 1)
        for t in range(0, targets, 2):
            a = b = c = d = e = f = filled(0.0)
            paired = t + 1 < targets
            for r in range(0, width, WIDTH):
                x, y = load(workspace, target + t, r), load(workspace, target + t + paired, r)
                z = load(workspace, source + i0, r)
                a, d = a + x * z, d + y * z
                z = load(workspace, source + i1, r)
                b, e = b + x * z, e + y * z
                z = load(workspace, source + i2, r)
                c, f = c + x * z, f + y * z
            at = start + t * target_step + i0
            _add_totals(sums, at, sources - i0, a, b, c)
            if paired:
                _add_totals(sums, at + target_step, sources - i0, d, e, f)


@inline
def _add_totals(sums: Floats, at: int, count: int, a: Lanes, b: Lanes, c: Lanes) -> None:
    first, second, third, _ = totals(a, b, c, c)
    sums[np.uint64(at)] += first
    if count > 1:
        sums[np.uint64(at + 1)] += second
    if count > 2:
        sums[np.uint64(at + 2)] += third
