"""The inputs of a Bayesian network, on scales where one prior suits any data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import block_diag

from pynnet.arrays import Bools, Floats, Ints, moments
from pynnet.data.outliers import bulk_moments
from pynnet.data.sample import Sample
from pynnet.formula.columns import Block

_KNEE = 1.5  # the z-score beyond which the hidden units see a logarithm


class Coded(NamedTuple):
    """Rows as the linear part sees them, after a column of ones, and as the hidden units do."""

    z: Floats
    x: Floats


@dataclass(frozen=True, eq=False)
class Coding:
    """Numbers become z-scores, and a factor a centred indicator for each level, however coded.

    The hidden units see numbers through asinh, so that an outlier cannot claim a unit for itself.
    The linear part sees them as they are, so that a linear truth stays within the model.
    """

    centre: Floats
    mix: Floats  # the model matrix's columns by the inputs
    terms: Ints  # each input's place among the design's blocks
    numeric: Bools
    knee_centre: Floats
    knee: Floats
    soft_centre: Floats
    soft_scale: Floats

    @classmethod
    def learn(cls, sample: Sample) -> Coding:
        """Learn the centres and scales of a sample."""
        design, x = sample.design, sample.inputs.x
        centre, spread = moments(x.T, sample.weights)
        scale = np.where(design.indicator, 1.0, np.where(spread > 0, spread, np.inf))
        mixes, numeric = [], []
        for block in design.blocks:
            own, levels = slice(block.start, block.start + block.width), _to_levels(block)
            mixes.append(np.diag(1 / scale[own]) if levels is None else levels)
            numeric += list(~design.indicator[own]) if levels is None else [False] * len(levels.T)
        mix, terms = block_diag(*mixes), np.repeat(range(len(mixes)), [len(m.T) for m in mixes])
        # Gross outliers may be real, and on the line. They set only the scale of the linear part.
        z = (x - centre) @ mix
        (bulk, narrow), plain = bulk_moments(z.T, sample.weights), moments(z.T, sample.weights)[1]
        knee = _KNEE * np.divide(narrow, plain, out=np.ones_like(plain), where=narrow > 0)
        middle, reach = moments(np.arcsinh((z - bulk) / knee).T, sample.weights)
        soft = bulk, knee, middle, np.where(reach > 0, reach, 1.0)
        return cls(centre, mix, terms, np.array(numeric), *soft)

    def __call__(self, columns: Floats) -> Coded:
        """Code rows of the model matrix."""
        z = (columns - self.centre) @ self.mix
        soft = (np.arcsinh((z - self.knee_centre) / self.knee) - self.soft_centre) / self.soft_scale
        x = np.asfortranarray(np.where(self.numeric, soft, z))
        return Coded(np.column_stack([np.ones(len(z)), z]), x)


def _to_levels(block: Block) -> Floats | None:
    """Return what turns a lone factor's centred contrasts into its levels' centred indicators."""
    contrast, levels = block.parts[0].contrast, block.parts[0].expression.levels
    if len(block.parts) > 1 or contrast is None or levels is None:
        return None
    matrix = contrast.matrix
    matrix = np.delete(np.eye(len(levels)), contrast.base, 1) if matrix is None else matrix
    mix = np.linalg.pinv(matrix - matrix.mean(axis=0))
    return mix[:, 1:] if len(levels) == 2 else mix
