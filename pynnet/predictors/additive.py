"""Predictions whose link is a sum of straight lines, splines and offsets."""

from dataclasses import dataclass

import numpy as np

from pynnet.arguments import check_memory
from pynnet.arrays import Floats, Ints, moments
from pynnet.blas import single_blas_thread
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.data.targets import offsets_of
from pynnet.optimize.whitening import Basis
from pynnet.predictors.predictor import Parametric
from pynnet.predictors.splines import Spline


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns of a model matrix that are not aliased, with their centres and scales."""

    kept: Ints
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, sample: Sample) -> Columns:
        """Keep each column that the intercept and the earlier ones do not span."""
        x, weights = sample.inputs.x, sample.weights
        centre, scale = moments(x.T, weights)
        at = np.flatnonzero(~Basis.of(x, weights, True, 0.0).aliased & (scale > 0))
        return cls(at, centre[at], scale[at])

    def matrix(self, x: Floats, splines: tuple[Spline, ...] = ()) -> Floats:
        """Return a column of ones, the kept columns as z-scores, and then each spline's."""
        lines = np.column_stack([np.ones(len(x)), (x[:, self.kept] - self.centre) / self.scale])
        if not splines:
            return lines
        width = lines.shape[1] + sum(spline.mix.shape[1] for spline in splines)
        check_memory("The additive model", 2 * len(x) * width, "Use fewer rows.")
        return np.hstack([lines, *(spline.basis(lines[:, spline.column]) for spline in splines)])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdditivePredictor(Parametric):
    """Its `wts` are the coefficients of ``columns.matrix``, one output's after another's."""

    columns: Columns
    splines: tuple[Spline, ...] = ()

    def outputs_at(self, wts: Floats, inputs: Inputs, link: bool = False) -> Floats:
        """Return `outputs` for other `wts`, or for each of a stack of them."""
        count = len(self.link_names)
        with single_blas_thread:
            by_output = wts.reshape(*wts.shape[:-1], count, -1).swapaxes(-1, -2)
            links = self.columns.matrix(inputs.x, self.splines) @ by_output
        if (offsets := offsets_of(inputs, self.family, count)) is not None:
            links += offsets
        return links if link else self.family.mean(links)

    def jacobian(self, inputs: Inputs) -> Floats:
        """Differentiate the links and any extras by `wts` and the extras: rows first."""
        count, x = len(self.link_names), self.columns.matrix(inputs.x, self.splines)
        extras, width = self.family.extras.size, x.shape[1]
        result = np.zeros((len(x), count + extras, count * width + extras))
        for k in range(count):
            result[:, k, k * width : (k + 1) * width] = x
        result[:, count:, count * width :] = np.eye(extras)
        return result
