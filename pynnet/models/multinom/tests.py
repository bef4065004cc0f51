"""Wald and likelihood-ratio tests of a multinomial model's terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.data.targets import offsets_of
from pynnet.inference.coefficients import ratio_test
from pynnet.models.multinom.solution import Solution
from pynnet.models.network_fit import NetworkFit
from pynnet.models.regression import combination_of


def wald_test(
    solution: Solution, columns: Sequence[int], finite_only: bool = False
) -> tuple[float, float, float]:
    """Test that these inputs have no effect on any class: the statistic, its df and p.

    A coefficient that runs away makes it NaN or, with `finite_only`, is left out.
    """
    places = np.arange(solution.estimates.size).reshape(len(solution.compared), -1)
    rows = places[:, np.array(columns, int) + solution.fit.design.intercept].ravel()
    return solution.coefficients.test(rows[~(solution.infinite[rows] & finite_only)])


def ratio_name(solution: Solution) -> str:
    """Name the fit's kind of likelihood-ratio test."""
    return "Penalised likelihood-ratio" if solution.firth else "Likelihood-ratio"


def nested_test(small: Solution, large: Solution) -> tuple[float, float, float]:
    """Return the likelihood-ratio statistic, penalised for Firth fits, its df and p."""
    df = large.edf - small.edf
    if not large.firth:
        return ratio_test(small.fit.deviance - large.fit.deviance, df)[:3]
    return ratio_test(_penalised_gain(small, large) if df else 0.0, df)[:3]


def class_order(one: Solution, other: Solution) -> list[int]:
    """Return where each of one fit's classes stands among the other's."""
    return [other.fit.output_names.index(name) for name in one.fit.output_names]


def _penalised_gain(small: Solution, large: Solution) -> float:
    """Return twice what the larger model's criterion loses when it is held to the smaller model.

    Each fit's own penalty depends on its columns and their units, so the two cannot be compared
    (Heinze and Schemper 2002).
    """
    criterion, inputs, penalised = large.criterion, large.fit.sample.inputs, large.penalised
    links = small.fit.predictor.outputs(small.fit.sample.inputs, link=True)[
        :, class_order(large, small)
    ]
    gaps = links - large.fit.predictor.outputs(inputs, link=True)
    gaps = np.delete(gaps - gaps[:, [criterion.reference]], criterion.reference, axis=1)
    rows = (criterion.weights > 0) & criterion.data.targets.any(axis=0)
    with single_blas_thread:
        wanted = np.hstack([gaps, small.criterion.data.x.T])[rows]
        mix: Any = np.linalg.lstsq(criterion.data.x.T[rows], wanted, rcond=None)[0]
        start = large.theta + mix[:, : gaps.shape[1]].T.ravel()
        within = criterion.for_each_class(mix[:, gaps.shape[1] :])
        gain = penalised.least_within(start, within) - penalised.value(large.theta)
    return 2 * gain / penalised.case_weight


def same_response(one: Solution, other: Solution) -> bool:
    """Tell whether two fits have the same classes in each row, in whatever order."""
    if one.fit.family != other.fit.family or set(one.fit.output_names) != set(
        other.fit.output_names
    ):
        return False
    return np.array_equal(one.fit.targets, other.fit.targets[:, class_order(one, other)])


def _offsets(fit: NetworkFit) -> Floats:
    offsets = offsets_of(fit.sample.inputs, fit.family, fit.network.outputs)
    return np.zeros((1, fit.network.outputs)) if offsets is None else offsets


def is_nested(small: Solution, large: Solution) -> bool:
    """Tell whether the larger model's columns span the smaller's, and its offsets."""
    gaps = _offsets(small.fit) - _offsets(large.fit)[:, class_order(small, large)]
    gaps = np.broadcast_to(gaps - gaps[:, :1], small.fit.targets.shape)
    counted_rows = (small.fit.sample.weights > 0) & small.fit.targets.any(axis=1)
    wanted = np.hstack([small.criterion.data.x.T, gaps])[counted_rows]
    return combination_of(large.criterion.data.x.T[counted_rows], wanted) is not None
