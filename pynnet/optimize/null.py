"""The null model: intercepts and offsets, and no predictors."""

import numpy as np

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.families.family import Family
from pynnet.optimize.regression import Regression


def null_means(family: Family, targets: Floats, offsets: Floats | None, weights: Floats) -> Floats:
    """Return the null model's means; one row if all are alike.

    Thresholds between classes are fitted afresh. Other extras are held at the family's values, as
    the deviance that is to be explained depends on them.
    """
    if (known := family.null(targets, offsets, weights)) is not None:
        return known
    return fit_null(family, targets, offsets, weights, hold_extras=not family.joint)[0]


def fit_null(
    family: Family,
    targets: Floats,
    offsets: Floats | None,
    weights: Floats,
    hold_extras: bool = False,
) -> tuple[Floats, Family]:
    """Fit it by maximum likelihood. Return its means, and the family with its extras."""
    rows, links = len(targets), family.count_links(targets.shape[1] + len(family.further_means))
    offsets = np.zeros((rows, links)) if offsets is None else offsets
    null = Regression(family, np.ones((rows, 1)), targets, offsets, weights)
    with single_blas_thread:
        start = null.start()[:links] if hold_extras and family.extras.size else None
        return null.means(null.fit(start=start).point.theta)
