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
    intercept: bool = True

    @classmethod
    def learn(cls, sample: Sample, intercept: bool = True) -> Columns:
        """Keep each column that any intercept and the earlier ones do not span."""
        x, weights = sample.inputs.x, sample.weights
        centre, scale = moments(x.T, weights)
        if not intercept:  # nothing could take up a shift
            centre, scale = np.zeros_like(centre), np.hypot(centre, scale)
        at = np.flatnonzero(~Basis.of(x, weights, intercept, 0.0).aliased & (scale > 0))
        return cls(at, centre[at], scale[at], intercept)

    def matrix(self, x: Floats, splines: tuple[Spline, ...] = ()) -> Floats:
        """Return any column of ones, the kept columns as z-scores, and then each spline's."""
        ones = np.ones((len(x), int(self.intercept)))
        lines = np.column_stack([ones, (x[:, self.kept] - self.centre) / self.scale])
        if not splines:
            return lines
        width = lines.shape[1] + sum(spline.mix.shape[1] for spline in splines)
        check_memory("The additive model", 2 * len(x) * width, "Use fewer rows.")
        return np.hstack([lines, *(spline.basis(lines[:, spline.column]) for spline in splines)])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdditivePredictor(Parametric):
    """Its `wts` are the coefficients of ``columns.matrix``, one link's after another's.

    Any further ones are the family's extras.
    """

    columns: Columns
    splines: tuple[Spline, ...] = ()

    def outputs_at(self, wts: Floats, inputs: Inputs, link: bool = False) -> Floats:
        """Return `outputs` for other `wts`, or for each of a stack of them."""
        count, x = len(self.link_names), self.columns.matrix(inputs.x, self.splines)
        coefficients, extras = np.split(wts, [count * x.shape[1]], axis=-1)
        with single_blas_thread:
            links = x @ coefficients.reshape(*wts.shape[:-1], count, x.shape[1]).swapaxes(-1, -2)
        if (offsets := offsets_of(inputs, self.family, count)) is not None:
            links += offsets
        return links if link else self.family.at(extras).mean(links)

    def jacobian(self, inputs: Inputs) -> Floats:
        """Differentiate the links, and then the extras, by `wts`: rows by links by weights."""
        count, x = len(self.link_names), self.columns.matrix(inputs.x, self.splines)
        size = count * x.shape[1]
        result = np.zeros((len(x), count + self.wts.size - size, self.wts.size))
        result[:, :count, :size] = np.kron(np.eye(count), x[:, None])
        result[:, count:, size:] = np.eye(self.wts.size - size)
        return result
