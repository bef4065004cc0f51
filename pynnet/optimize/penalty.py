"""The decay that a fit bears: given as one number, given for each weight, or chosen.

The criterion is the loss plus Σ decays[j] wts[j]², so the penalty's Hessian is 2 diag(decays).
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pynnet.arrays import Floats, frozen
from pynnet.network.shape import Network
from pynnet.optimize.preconditioner import Preconditioner

_BIAS_SHARE = 0.1  # of a chosen decay, in covariances only: enough to matter for idle units alone


@dataclass(frozen=True, eq=False)
class Penalty:
    """A decay as the user knows it, and what each weight bears."""

    decay: float | Floats
    decays: Floats
    chosen: ClassVar[bool] = False

    @classmethod
    def given(cls, decay: float | Floats, network: Network) -> Penalty:
        """Return the penalty of a decay that was not chosen."""
        return Penalty(decay, frozen(decay if np.ndim(decay) else decay * network.decayed))

    def prior(self, preconditioner: Preconditioner) -> Floats:
        """Return the penalty's Hessian, as covariances and degrees of freedom take it."""
        return np.diag(2 * self.decays)

    def describe(self) -> str:
        """Say what was chosen, and how."""
        return ""


@dataclass(frozen=True, eq=False)
class ChosenPenalty(Penalty):
    """A decay for z-scores, with the evidence for it."""

    decay: float
    cost: float  # the size of one case's loss, which `decays` include
    tried: Floats
    losses: Floats  # the held-out mean loss at each decay tried
    folds: str
    chosen: ClassVar[bool] = True

    @property
    def loss(self) -> float:
        """The held-out loss at the step nearest the chosen decay."""
        return float(self.losses[np.abs(np.log(self.tried / self.decay)).argmin()])

    def prior(self, preconditioner: Preconditioner) -> Floats:
        """Add a weak prior on each hidden unit's input at the data's centre.

        An emptied unit's bias does nothing, so would otherwise count as a free parameter.
        """
        network = preconditioner.network
        centres = np.zeros((sum(network.hidden), network.size))
        for j, row in enumerate(centres):
            network.layers[0].of(row)[j] = [
                1.0,
                *network.layers[0].of(preconditioner.source_mean)[j, 1:],
            ]
        strength = 2 * _BIAS_SHARE * self.decay * self.cost
        return super().prior(preconditioner) + strength * np.einsum("ja,jb->ab", centres, centres)

    def describe(self) -> str:
        """Say what was chosen, and how."""
        return (
            f"Chose decay={self.decay:g} by cross-validation, among {len(self.tried)} values from "
            f"{self.tried[0]:.2g} down to {self.tried[-1]:.2g}. It is for z-scores; weights from "
            "hidden units bear a tenth of it, and biases none."
        )
