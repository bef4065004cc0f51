"""Standardized inputs and responses, and the way back to the data's own units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pynnet.arrays import Floats, moments
from pynnet.data.inputs import Inputs
from pynnet.data.outliers import bulk_moments
from pynnet.data.sample import Sample
from pynnet.data.targets import offsets_of
from pynnet.network.shape import Network


@dataclass(frozen=True, eq=False)
class Scaling:
    """The network sees ``(x - x_centre) / x_scale``, and likewise the response."""

    x_centre: Floats
    x_scale: Floats
    y_centre: Floats
    y_scale: Floats

    @classmethod
    def learn(
        cls, sample: Sample, network: Network, minmax: bool = False, robust: bool = True
    ) -> Scaling:
        """Learn z-scores, or the range, of numeric inputs, and z-scores of linear outputs.

        If `robust`, gross outliers do not set the z-scores that hidden units read.
        """
        x, numeric = sample.inputs.x, ~sample.design.indicator
        if minmax:
            counted = (sample.weights > 0)[:, None]
            centre = x.min(axis=0, where=counted, initial=np.inf)
            scale = x.max(axis=0, where=counted, initial=-np.inf) - centre
        else:
            centre, scale = _z_scores(x, sample, robust and bool(network.hidden))
        y_centre, y_scale = np.zeros(network.outputs), np.ones(network.outputs)
        if network.family.identity:
            offsets = offsets_of(sample.inputs, network.family, network.outputs)
            unexplained = sample.y if offsets is None else sample.y - offsets
            y_centre, y_scale = _z_scores(unexplained, sample)
        return cls(
            np.where(numeric, centre, 0.0),
            np.where(numeric & (scale > 0), scale, 1.0),
            y_centre,
            np.where(y_scale > 0, y_scale, 1.0),
        )

    def inputs(self, inputs: Inputs) -> Inputs:
        """Return a scaled copy of the inputs and their offset."""
        x = inputs.x - self.x_centre
        x /= self.x_scale
        offset = inputs.offset
        if offset is not None and (self.y_scale != 1).any():  # only linear outputs are scaled
            offset = offset / self.y_scale
        return replace(inputs, x=x, offset=offset)

    def response(self, y: Any) -> Any:
        """Return a scaled copy of a numeric response, and class codes as they are."""
        return y if y.ndim == 1 else (y - self.y_centre) / self.y_scale

    def unscaled_wts(self, network: Network, wts: Floats) -> Floats:
        """Return weights that do on raw data what `wts`, or each row of it, do on scaled data."""
        raw, reading = np.array(wts, order="C"), network.from_inputs
        raw[..., reading] /= self.x_scale
        if network.inputs:
            biases = network.bias_of[reading[:, 0]]
            raw[..., biases] -= (raw[..., reading] * self.x_centre).sum(axis=-1)
        last = network.layers[-1].of(raw)
        last *= self.y_scale[:, None]
        last[..., 0] += self.y_centre
        return raw


def standardized(sample: Sample, scaling: Scaling | None) -> Sample:
    """Return a sample on the network's scale, so that many fits can share the work."""
    if scaling is None:
        return sample
    return replace(sample, y=scaling.response(sample.y), inputs=scaling.inputs(sample.inputs))


def _z_scores(columns: Floats, sample: Sample, robust: bool = False) -> tuple[Floats, Floats]:
    mean, spread = (bulk_moments if robust else moments)(columns.T, sample.weights)
    n = sample.cases.n if sample.weights_type else sample.weights.sum()
    return mean, spread * np.sqrt(n / (n - 1) if n > 1 else 1.0)
