"""Firth's (1993) estimates, which are finite, for a baseline whose classes are separated."""

from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Family
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.models.multinom.criterion import Counts
from pynnet.models.multinom.estimate import bias_reduced, maximum_likelihood
from pynnet.models.multinom.firth import Penalised


class Firth(NamedTuple):
    """Firth's fit of a linear model to separated rows."""

    coefficients: Floats  # the intercept and then the columns, by classes; zero for the first
    added: Floats  # rows by classes: with these further cases, it is the maximum-likelihood fit


def class_counts(
    family: Family, x: Floats, targets: Floats, offsets: Floats, weights: Floats
) -> list[Counts]:
    """Return a response as multinomial models: one for each logistic output; none for a quantity.

    The `weights` count cases, and `x` has no intercept.
    """
    if family.softmax:
        return [Counts(x, True, family, targets, offsets, weights)]
    pairs = zip(targets.T, offsets.T, strict=True) if family == BINOMIAL else ()
    return [
        Counts(x, True, MULTINOMIAL, np.column_stack([1 - y, y]), np.outer(o, [0, 1]), weights)
        for y, o in pairs
    ]


def firth_if_separated(counts: Counts) -> Firth | None:
    """Return Firth's fit if the rows are separated."""
    plain = maximum_likelihood(counts)
    if not plain.separation:
        return None
    firth = bias_reduced(counts, plain)
    added = Penalised(firth.criterion, counts.case_weight).imaginary_cases(firth.found.theta)
    return Firth(firth.wts.reshape(len(added), -1).T, added.T)
