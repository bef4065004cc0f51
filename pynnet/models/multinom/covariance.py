"""The covariance of a multinomial model's coefficients, and tests of them.

The Hessian is inverted in working coordinates, where the predictors' units cannot harm it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pynnet.arguments import check_memory
from pynnet.arrays import Bools, Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.inference.cholesky import inverse_over
from pynnet.inference.covariance import inverse_root, square_root
from pynnet.models.cases import as_cases
from pynnet.models.multinom.criterion import Criterion
from pynnet.models.multinom.separation import undecided_rows

if TYPE_CHECKING:
    from pynnet.models.multinom.fit import MultinomFit

TEST_COLUMNS = ["statistic", "df", "p_value"]


def covariance_root(fit: "MultinomFit") -> Floats:
    """Return R, with a row for each of `wts`, such that R R' is their covariance.

    Under separation it is that of the limiting model, which has no use for the separating
    directions. The rows of the weights that those move mean nothing.
    """
    if not fit.theta.size:
        return np.zeros((fit.network.size, 0))
    with single_blas_thread:
        span = np.linalg.svd(fit.directions)[2][len(fit.directions) :].T if fit.runaway else None
        root = inverse_over(fit.information + np.diag(2 * fit.criterion.decay), span)[0]
        if fit.sandwich and root.size and not np.isnan(root).any():
            middle = _meat(fit)
            root = root[:, :0] if middle is None else root @ (root.T @ square_root(middle))
        if not root.size or np.isnan(root).any():  # nothing is finite, or the search stopped short
            return np.full((fit.network.size, 1), np.nan)
        return fit.criterion.raw_wts(root.T, fit.basis).T


def informative_groups(criterion: Criterion, theta: Floats, groups: Ints) -> Bools:
    """Mark the groups that have a row whose class separation has not decided."""
    return np.bincount(groups, undecided_rows(criterion, theta)) > 0


def _meat(fit: "MultinomFit") -> Floats | None:
    """Return the covariance of the scores, or None if separation leaves a single group."""
    cases = as_cases(fit.sample, fit.output)
    check_memory("Robust standard errors", 2 * len(cases) * fit.theta.size, "Use fewer terms.")
    criterion = fit.criterion if cases is fit.sample else fit.recipe.criterion(cases, fit.basis)
    weights = cases.weights
    if fit.runaway and cases.groups is not None:
        counted = informative_groups(criterion, fit.theta, cases.groups)
        if counted.sum() < 2:
            return None
        weights = weights * counted[cases.groups]
    middle = replace(cases.cases, weights=weights).meat(criterion.scores(fit.theta))
    return middle + fit.penalised.imaginary_meat(fit.theta) if fit.firth else middle


def wald_test(
    fit: "MultinomFit", columns: Sequence[int], finite_only: bool = False
) -> tuple[float, float, float]:
    """Test that these inputs have no effect on any class: the statistic, its df and p.

    The statistic is a chi-square. With G groups it is read as Hotelling's T², by F on G - df.
    A coefficient that runs away makes it NaN or, with `finite_only`, is left out.
    """
    from scipy.special import chdtrc, fdtrc

    places = np.arange(fit.estimates.size).reshape(len(fit.compared), -1)
    rows = places[:, np.array(columns, int) + fit.design.intercept].ravel()
    rows = rows[~np.isnan(fit.estimates[rows]) & ~(fit.infinite[rows] & finite_only)]
    root = fit.root[rows]
    if not rows.size or np.isnan(root).any():
        return np.nan, rows.size, np.nan
    with single_blas_thread:
        scores = fit.estimates[rows] @ inverse_root(root @ root.T)
    if scores.size < rows.size:  # too few groups to judge so many coefficients
        return np.nan, rows.size, np.nan
    statistic, df, freedom = float(scores @ scores), rows.size, fit.freedom
    if np.isinf(freedom):
        return statistic, df, float(chdtrc(df, statistic))
    spare = freedom - df + 1
    return statistic, df, float(fdtrc(df, spare, statistic * spare / (freedom * df)))


def nested_test(small: "MultinomFit", large: "MultinomFit") -> tuple[float, float, float]:
    """Return the likelihood-ratio statistic, penalised for Firth fits, its df and p."""
    df = large.edf - small.edf
    if not large.firth:
        return _ratio_test(small.deviance - large.deviance, df)
    return _ratio_test(_penalised_gain(small, large) if df else 0.0, df)


def class_order(one: "MultinomFit", other: "MultinomFit") -> list[int]:
    """Return where each of one fit's classes stands among the other's."""
    return [other.output_names.index(name) for name in one.output_names]


def _penalised_gain(small: "MultinomFit", large: "MultinomFit") -> float:
    """Return twice what the larger model's criterion loses when it is held to the smaller model.

    Each fit's own penalty depends on its columns and their units, so the two cannot be compared.
    """
    criterion, inputs, penalised = large.criterion, large.sample.inputs, large.penalised
    links = small.outputs(small.sample.inputs, link=True)[:, class_order(large, small)]
    gaps = links - large.outputs(inputs, link=True)
    gaps = np.delete(gaps - gaps[:, [criterion.reference]], criterion.reference, axis=1)
    rows = (criterion.weights > 0) & criterion.data.targets.any(axis=0)
    with single_blas_thread:
        wanted = np.hstack([gaps, small.criterion.data.x.T])[rows]
        mix: Any = np.linalg.lstsq(criterion.data.x.T[rows], wanted, rcond=None)[0]
        start = large.theta + mix[:, : gaps.shape[1]].T.ravel()
        within = criterion.for_each_class(mix[:, gaps.shape[1] :])
        gain = penalised.least_within(start, within) - penalised.value(large.theta)
    return 2 * gain / penalised.case_weight


def _ratio_test(gain: float, df: float) -> tuple[float, float, float]:
    """Test a fall in the deviance: the statistic, its df and p."""
    from scipy.special import chdtrc

    statistic = max(gain, 0.0)
    return statistic, df, float(chdtrc(df, statistic)) if df > 0 else np.nan
