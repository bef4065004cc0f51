"""Choose a family's compiled loss, from within a kernel.

Each loss takes the layout, a workspace, the number of rows on it and the weights. It returns the
weighted loss, and leaves its derivatives by the links and extras on the workspace.
"""

from collections.abc import Callable
from typing import Any

from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.families.catalogue import LOSSES
from pynnet.families.family import Family
from pynnet.jit import inner

_DISTINCT = list(dict.fromkeys(LOSSES.values()))


def loss_code(family: Family) -> int:
    """Return the number by which `block_loss` knows a family's loss."""
    if family not in LOSSES:
        raise PynnetError(f"The family {family} has no compiled loss in families/catalogue.py.")
    return _DISTINCT.index(LOSSES[family])


def _from(code: int) -> Callable[[Any, Floats, int, Floats], float]:
    """Chain the losses from this one on, since numba cannot index a list of functions."""
    own = _DISTINCT[code]
    if code == len(_DISTINCT) - 1:
        return own
    later = _from(code + 1)

    def loss(layout: Any, workspace: Floats, width: int, wts: Floats) -> float:
        if layout.loss == code:
            return own(layout, workspace, width, wts)
        return later(layout, workspace, width, wts)

    return inner(loss, inline="always")  # or each link of the chain would be optimised afresh


block_loss = _from(0)
