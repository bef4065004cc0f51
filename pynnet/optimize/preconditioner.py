"""The natural size of each weight, which makes the default search blind to units.

The model and the criterion stay as the user wrote them. Only the starts and the search's
coordinates are those of centred and scaled data.
"""

from dataclasses import dataclass

import numpy as np

from pynnet.arrays import Bools, Floats, Ints, frozen, moments
from pynnet.data.outliers import bulk_moments
from pynnet.network.kernels.workspace import Data
from pynnet.network.shape import Activation, Network

# The criterion's curvature per unit of case weight and of null loss, in scaled coordinates.
_CURVATURE = 0.1
_FIRST_STEP = 0.3  # in weights of standardized data
_FEW_SOURCES = 12


@dataclass(frozen=True)
class Preconditioner:
    """For each weight, the scale of what it reads and of what it feeds."""

    network: Network
    source_mean: Floats  # 0 for a bias
    source_spread: Floats  # 1 for a bias
    target_spread: Floats  # a natural range for the unit's input
    null_wts: Floats  # the network that predicts the mean
    null_loss: float  # per unit of case weight
    total_weight: float

    @classmethod
    def of(
        cls, network: Network, data: Data, weights: Floats, robust: bool = True
    ) -> Preconditioner:
        """Measure the inputs and targets; if `robust`, without the inputs' gross outliers."""
        mean, spread = np.zeros(network.size), np.ones(network.size)
        if network.activation == Activation.LOGISTIC:
            for layer, units in zip(network.layers[1:], network.hidden, strict=True):
                layer.of(mean)[:, 1 : 1 + units] = 0.5
        x = data.x.T if data.by_row else data.x
        # A logistic unit saturates at an outlier, which therefore should not set its scale.
        bounded = network.hidden and network.activation == Activation.LOGISTIC
        measure = bulk_moments if robust and bounded else moments
        mean[network.from_inputs], spread[network.from_inputs] = measure(x, weights)

        offsets = data.offsets if data.offsets.size else None
        level, reach, null_loss = network.family.start(data.targets, offsets, weights)
        target, null_wts = np.ones(network.size), np.zeros(network.size)
        network.layers[-1].of(target)[:] = reach[: network.outputs, None]
        network.layers[-1].of(null_wts)[:, 0] = level[: network.outputs]
        null_wts[network.size - network.extras :] = level[network.outputs :]
        return cls(network, mean, spread, target, null_wts, null_loss or 1.0, float(weights.sum()))

    @property
    def reach(self) -> float:
        """How far, in the search's coordinates, a first step may safely go."""
        return _FIRST_STEP * float(np.sqrt(_CURVATURE * self.total_weight * self.null_loss))

    def starts(self, draws: Floats, free: Bools) -> Floats:
        """Turn rows of draws, meant for scaled data, into weights for the data as given.

        Masked weights keep their draws, as in R.
        """
        varies = self.source_spread > 0
        scale = self.target_spread * varies / np.where(varies, self.source_spread, 1.0)
        for layer in self.network.layers:  # or a unit with many sources would start saturated
            layer.of(scale)[:, 1:] *= min(1.0, np.sqrt(_FEW_SOURCES / layer.fan_in))
        wts = np.where(free, draws * scale + self.null_wts, draws)
        biases = self.network.biases
        wts[:, biases] -= np.add.reduceat(wts * self.source_mean, biases, axis=1) * free[biases]
        return wts

    def coordinates(self, decay: Floats, free: Bools) -> tuple[Ints, Floats, Floats, Ints]:
        """Return `SolverOptions`'s free, scale, shift and bias.

        They make the identity a fair first inverse Hessian, of loss and penalty together.
        Centring a source moves its unit's bias, so it goes only as far as that bias's own
        penalty, or its mask, allows.
        """
        bias = self.network.bias_of
        loss = _CURVATURE * self.total_weight * self.null_loss / self.target_spread**2
        centring = free[bias] * loss / (loss + 2 * decay[bias])
        variance = self.source_spread**2 + (1 - centring) * self.source_mean**2
        curvature = loss * variance + 2 * decay
        moving = np.flatnonzero(free & (curvature > 0))
        return (
            frozen(moving, np.int64),
            frozen(curvature[moving] ** -0.5),
            frozen((centring * self.source_mean)[moving]),
            frozen(bias[moving], np.int64),
        )
