"""Predictions of a network, and of an average of networks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.data.targets import count_outputs, offsets_of
from pynnet.families.scorer import targets_of
from pynnet.network.derivatives import jacobian, summed_jacobian
from pynnet.network.evaluate import predict
from pynnet.network.kernels.workspace import Data, make_data
from pynnet.network.shape import Network
from pynnet.predictors.predictor import Parametric
from pynnet.predictors.scaling import Scaling


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkPredictor(Parametric):
    """A network whose `wts`, in R's order, refer to standardized data if `scaling` is set."""

    network: Network
    scaling: Scaling | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        network, design = self.network, self.design
        shape = len(design.columns), count_outputs(design, self.family), self.wts.shape[-1]
        if (network.inputs, network.means, network.size) != shape:
            raise ValueError("the design, the layers and the weights disagree")
        if network.extras:
            typical = self.wts.reshape(-1, network.size).mean(axis=0)
            object.__setattr__(self, "family", network.family_at(typical))

    @cached_property
    def raw_wts(self) -> Floats:
        """The weights for data in its own units, with any standardizing folded in."""
        return self._unscaled(self.wts)

    def outputs_at(self, wts: Floats, inputs: Inputs, link: bool = False) -> Floats:
        """Return `outputs` for other `wts`, or for each of a stack of them."""
        raw = self.raw_wts if wts is self.wts else self._unscaled(wts)
        return self._outputs(raw, kernel_data(self.network, inputs), link)

    def jacobian(self, inputs: Inputs) -> Floats:
        """Differentiate the links by `wts`: rows by links by weights."""
        data = kernel_data(self.network, inputs, scaling=self.scaling)
        result = jacobian(self.network, self.wts, data)
        return result if self.scaling is None else result * self.scaling.y_scale[:, None]

    def summed_jacobian(self, inputs: Inputs, coefficients: Floats) -> Floats:
        """Sum `jacobian` with each of a stack of coefficients, which are rows by links."""
        data = kernel_data(self.network, inputs, scaling=self.scaling)
        scale = 1.0 if self.scaling is None else self.scaling.y_scale
        return summed_jacobian(self.network, self.wts, data, coefficients * scale)

    def varying(self, inputs: Inputs) -> Callable[[Ints, Floats], Floats]:
        """Return what gives the `outputs` of these rows, with other values in some columns.

        With many columns, a narrow network reads the first layer's sums and only the changes.
        """
        network, raw, reading = self.network, self.raw_wts, self.network.from_inputs
        if raw.ndim > 1 or network.embeddings or network.inputs < 2 * len(reading):
            return super().varying(inputs)
        with single_blas_thread:
            sums = raw[reading] @ inputs.x.T
        others = np.delete(raw, reading.ravel())

        def outputs(columns: Ints, values: Floats) -> Floats:
            x = np.vstack([sums, (values - inputs.x[:, columns]).T]).T
            narrow = replace(network, inputs=x.shape[1])
            wts = np.empty(narrow.size)
            wts[np.delete(np.arange(narrow.size), narrow.from_inputs.ravel())] = others
            wts[narrow.from_inputs] = np.hstack([np.eye(len(sums)), raw[reading[:, columns]]])
            return predict(narrow, wts, kernel_data(narrow, replace(inputs, x=x)))

        return outputs

    def _unscaled(self, wts: Floats) -> Floats:
        return wts if self.scaling is None else self.scaling.unscaled_wts(self.network, wts)

    def _outputs(self, raw_wts: Floats, data: Data, link: bool) -> Floats:
        return predict(self.network, raw_wts, data, link)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AveragePredictor(NetworkPredictor):
    """The mean of several networks' outputs. Its `wts` are networks by weights."""

    def _outputs(self, raw_wts: Floats, data: Data, link: bool) -> Floats:
        count = raw_wts.shape[-2]
        total = np.zeros((*raw_wts.shape[:-2], data.n, self.network.means))
        for k in range(count):
            total += predict(self.network, raw_wts[..., k, :], data)
        return self.family.link(total / count) if link else total / count


def kernel_data(
    network: Network,
    inputs: Inputs,
    y: np.ndarray | None = None,
    scaling: Scaling | None = None,
) -> Data:
    """Return rows, and their response if it is given, as the network sees them."""
    if scaling is not None:
        inputs, y = scaling.inputs(inputs), None if y is None else scaling.response(y)
    offsets = offsets_of(inputs, network.family, network.outputs)
    targets = None if y is None else targets_of(y, network.means)
    return make_data(inputs.x, targets, offsets, [bag.matrix for bag in inputs.bags])


def training_data(network: Network, sample: Sample, scaling: Scaling | None) -> Data:
    """Return a sample as the network sees it."""
    return kernel_data(network, sample.inputs, sample.y, scaling)
