"""The covariance of an `nnet` fit's weights, where its Hessian can support one."""

from dataclasses import replace

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.data.targets import as_cases
from pynnet.errors import PynnetError
from pynnet.inference.covariance import at_least_identity, inverse_root, sandwich
from pynnet.inference.gradients import blocks, row_scores
from pynnet.models.nnet.minimum import Minimum
from pynnet.network.evaluate import loss_and_gradient
from pynnet.optimize.state import Status
from pynnet.predictors.network import training_data

_NEAR_MINIMUM = 0.75  # the most that a Newton step may move the fit, in standard errors
_FLAT = 1e-6  # curvature, as a share of the Gauss-Newton Hessian's
_SOFT = 0.25  # the same
_BOOTSTRAP = "or use bootstrap(fit)."


def weight_covariance(minimum: Minimum, groups: Ints | None) -> Floats:
    """Return H⁻¹ M H⁻¹, with H the exact Hessian of the criterion and M the scores' covariance."""
    root, covariance = _in_standard_coordinates(minimum, groups)
    with single_blas_thread:
        return root @ covariance @ root.T


def cautious_sandwich(minimum: Minimum) -> Floats:
    """Return the sandwich, raised in any direction where the model-based covariance is larger.

    The sandwich alone is too small where few rows bear on the fit, and ignores the bias that
    decay brings.
    """
    root, covariance = _in_standard_coordinates(minimum, minimum.fit.sample.groups)
    floor = minimum.dispersion()
    with single_blas_thread:
        raised = floor * at_least_identity(covariance / floor) if floor else covariance
        return root @ raised @ root.T


def _in_standard_coordinates(minimum: Minimum, groups: Ints | None) -> tuple[Floats, Floats]:
    """Return R and V such that the sandwich is R V R', and R R' inverts the Gauss-Newton Hessian.

    Working in these coordinates makes every check blind to the data's units.
    """
    fit, decay, free = minimum.fit, minimum.penalty.decays, minimum.free
    network = fit.network
    _require_finite_minimum(minimum, bool(decay[free].any()))
    cases = as_cases(replace(fit.sample, groups=groups), fit.family)
    n = cases.cases.n
    spent = minimum.edf / network.outputs if fit.family.least_squares else minimum.edf
    if n - spent < 1:
        raise PynnetError(f"{n:,.0f} cases are too few for {minimum.edf:.1f} degrees of freedom.")
    scores = row_scores(network, fit.wts, training_data(network, cases, fit.scaling))
    filling = cases.cases.meat(scores)
    gradient = loss_and_gradient(network, fit.wts, minimum.data, fit.sample.weights)[1]
    as_lm = cases.cases.are_precisions and groups is None and fit.family.identity
    with single_blas_thread:
        root = inverse_root((minimum.information + minimum.prior) * np.outer(free, free))
        curvature = root.T @ (minimum.hessian + minimum.prior - np.diag(2 * decay)) @ root
        step = np.linalg.norm(root.T @ (gradient + 2 * decay * fit.wts))
        noise = max(minimum.dispersion(np.max), 1e-12 * minimum.value, 1e-300)
        values, vectors = np.linalg.eigh(curvature)
        if minimum.penalty.chosen and minimum.status == Status.CONVERGED:
            # The default size leaves units to spare, which can trade work at almost no cost.
            curvature = (vectors * np.maximum(values, _SOFT)) @ vectors.T
        elif step > _NEAR_MINIMUM * np.sqrt(noise) or values.min(initial=1) < _FLAT:
            raise PynnetError(
                "The fit is not at a clear minimum of its criterion, so its Hessian gives no "
                "standard errors. Fit with the default method and a larger maxit or decay, "
                + _BOOTSTRAP
            )
        bread = np.asarray(np.linalg.solve(curvature, root.T), np.float64)
        if as_lm:
            filling = _modelled_meat(minimum) * (n - spent) / n
        counted = spent if network.hidden or fit.has_dispersion or fit.family.least_squares else 0.0
        return root, sandwich(bread, filling, cases.cases, counted)


def _modelled_meat(minimum: Minimum) -> Floats:
    """Return the scores' covariance if each response's variance is inverse to its weight."""
    fit = minimum.fit
    weights, scale = fit.sample.weights, 1.0 if fit.scaling is None else fit.scaling.y_scale
    gaps = (fit.targets - fit.fitted) / scale
    between = 4 * (gaps.T * weights) @ gaps / (fit.sample.cases.n - minimum.edf / len(gaps.T))
    each = (
        np.einsum(
            "r,rja,jk,rkb->ab", weights[b.rows], b.jacobian, between, b.jacobian, optimize=True
        )
        for b in blocks(fit.network, fit.wts, minimum.data)
    )
    return np.asarray(sum(each))


def _require_finite_minimum(minimum: Minimum, decayed: bool) -> None:
    fit = minimum.fit
    if decayed:
        return
    if fit.network.hidden:
        raise PynnetError(
            "Without decay the weights are not pinned down, and standard errors from the Hessian "
            "would be too small. Fit with decay, such as decay=0.01 with standardize=True, "
            + _BOOTSTRAP
        )
    if fit.family.probability and fit.deviance < 1e-3 * fit.null_deviance:
        raise PynnetError(
            "The classes are separated, so without decay the weights have no finite best value "
            "and no standard errors. Fit with decay."
        )
