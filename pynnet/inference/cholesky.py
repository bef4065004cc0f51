"""The inverse and determinant of an information matrix, over all directions or only some."""

import numpy as np

from pynnet.arrays import Floats


def inverse_over(information: Floats, span: Floats | None = None) -> tuple[Floats, float]:
    """Return R such that R R' is the inverse, and half the log determinant.

    With `span`, both are those of the model whose parameters keep to the span of its columns.
    A matrix that is not positive definite there gives NaN and minus infinity.
    """
    from scipy.linalg.lapack import dpotrf, dtrtri

    part = information if span is None else span.T @ information @ span
    if not part.size:
        return np.zeros((len(information), 0)), 0.0
    factor, failed = dpotrf(part)
    if failed or not np.isfinite(factor.diagonal()).all():
        return np.full((len(information), 1), np.nan), -np.inf
    root = dtrtri(factor)[0]
    return root if span is None else span @ root, float(np.log(factor.diagonal()).sum())
