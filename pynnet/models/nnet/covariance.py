"""The covariance of an `nnet` fit's weights, where its Hessian can support one."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.data.build import make_sample
from pynnet.data.rows import read_groups
from pynnet.errors import PynnetError
from pynnet.inference.covariance import at_least_identity, inverse_root
from pynnet.inference.scores import blocks, row_scores
from pynnet.models.cases import as_cases
from pynnet.models.network_fit import training_data
from pynnet.network.evaluate import loss_and_gradient
from pynnet.network.shape import Output
from pynnet.tables.reading import Table

if TYPE_CHECKING:
    from pynnet.models.nnet.fit import NnetFit

_NEAR_MINIMUM = 0.75  # the most that a Newton step may move the fit, in standard errors
_FLAT = 1e-6  # curvature, as a share of the Gauss-Newton Hessian's
_SOFT = 0.25  # the same
_BOOTSTRAP = "or use bootstrap(fit)."


def sandwich(fit: "NnetFit", groups: Ints | None) -> Floats:
    """Return H⁻¹ M H⁻¹, with H the exact Hessian of the criterion and M the scores' covariance."""
    root, covariance = _in_standard_coordinates(fit, groups)
    with single_blas_thread:
        return root @ covariance @ root.T


def group_codes(fit: "NnetFit", groups: Any) -> Ints:
    """Read clusters that the fit was not given: a label per fitted row, or as `nnet` would."""
    sample, call = fit.sample, fit.call
    codes: Any
    if call is not None and call.data is not None and np.shape(groups) != (len(sample),):
        codes = make_sample(
            sample.design.formula, call.data, **call.rows | {"groups": groups}
        ).groups
    else:
        table = Table(
            tuple(sample.variables), len(sample), sample.variables.get, sample.inputs.index
        )
        codes = read_groups(groups, table)
    if len(codes) != len(sample) or np.isnan(codes).any():
        raise PynnetError("groups is missing in some of the rows that were fitted.")
    return np.asarray(codes, dtype=np.int64)


def cautious_sandwich(fit: "NnetFit") -> Floats:
    """Return the sandwich, raised in any direction where the model-based covariance is larger.

    The sandwich alone is too small where few rows bear on the fit, and ignores the bias that
    decay brings.
    """
    root, covariance = _in_standard_coordinates(fit, fit.sample.groups)
    floor = dispersion(fit)
    with single_blas_thread:
        raised = floor * at_least_identity(covariance / floor) if floor else covariance
        return root @ raised @ root.T


def plausible_minima(fit: "NnetFit") -> Floats:
    """Return the ends of the starts that a likelihood-ratio region at about 99% would hold.

    A fit whose weights run away can beat the others by any margin, so there every start counts.
    """
    values = fit.solutions.value
    if len(values) == 1:
        return fit.wts[None]
    worst = fit.value + (fit.edf + 3.3 * np.sqrt(fit.edf) + 2.5) * dispersion(fit, np.max) / 2
    if may_run_away(fit):
        worst = values[np.isfinite(values)].max()
    return fit.solutions.wts[values <= worst]


def may_run_away(fit: "NnetFit") -> bool:
    """Tell whether outputs can saturate at no cost, so that a search from there cannot move."""
    return fit.output != Output.LINEAR and not np.any(fit.decay)


def dispersion(fit: "NnetFit", pick: Callable[[Floats], Any] = np.min) -> float:
    """Return the factor that makes the inverse Hessian a model-based covariance.

    Several responses have a variance each, and `pick` chooses among them.
    """
    sample, weights = fit.sample, fit.sample.weights
    squares = np.einsum("i,ik->k", weights, (fit.targets - fit.fitted) ** 2)
    if fit.least_squares:
        squares /= 1.0 if fit.scaling is None else fit.scaling.y_scale**2
        freedom = max(sample.cases.n - fit.edf / len(squares), 1.0)
        return float(2 * pick(squares) / freedom)
    unit = sample.cases.unit
    if fit.output == Output.ENTROPY and not np.isin(fit.targets, (0, 1)).all():
        binomial = np.einsum("i,ik->", weights, fit.fitted * (1 - fit.fitted))
        return unit * (
            1.0
            if as_cases(sample, fit.output) is not sample
            else min(squares.sum() / binomial, 1.0)
        )
    return unit


def _in_standard_coordinates(fit: "NnetFit", groups: Ints | None) -> tuple[Floats, Floats]:
    """Return R and V such that the sandwich is R V R', and R R' inverts the Gauss-Newton Hessian.

    Working in these coordinates makes every check blind to the data's units.
    """
    network, decay, free = fit.network, fit.decays, fit.recipe.free(fit.network)
    _require_finite_minimum(fit, bool(decay[free].any()))
    cases = as_cases(replace(fit.sample, groups=groups), fit.output)
    n = cases.cases.n
    spent = fit.edf / network.outputs if fit.least_squares else fit.edf
    if n - spent < 1:
        raise PynnetError(f"{n:,.0f} cases are too few for {fit.edf:.1f} degrees of freedom.")
    scores = row_scores(network, fit.wts, training_data(network, cases, fit.scaling))
    filling = cases.cases.meat(scores)
    gradient = loss_and_gradient(network, fit.wts, fit.data, fit.sample.weights)[1]
    as_lm = cases.weights_type == "precision" and groups is None and fit.output == Output.LINEAR
    with single_blas_thread:
        root = inverse_root((fit.information + fit.prior) * np.outer(free, free))
        curvature = root.T @ (fit.exact_hessian + fit.prior - np.diag(2 * decay)) @ root
        step = np.linalg.norm(root.T @ (gradient + 2 * decay * fit.wts))
        noise = max(dispersion(fit, np.max), 1e-12 * fit.value, 1e-300)
        values, vectors = np.linalg.eigh(curvature)
        if fit.choice is not None and not fit.convergence:
            # The default size leaves units to spare, which can trade work at almost no cost.
            curvature = (vectors * np.maximum(values, _SOFT)) @ vectors.T
        elif step > _NEAR_MINIMUM * np.sqrt(noise) or values.min(initial=1) < _FLAT:
            raise PynnetError(
                "The fit is not at a clear minimum of its criterion, so its Hessian gives no "
                "standard errors. Fit with the default method and a larger maxit or decay, "
                + _BOOTSTRAP
            )
        bread = np.linalg.solve(curvature, root.T)
        if as_lm:
            filling = _modelled_meat(fit) * (n - spent) / n
        return root, bread @ filling @ bread.T * ((n - (groups is not None)) / (n - spent))


def _modelled_meat(fit: "NnetFit") -> Floats:
    """Return the scores' covariance if each response's variance is inverse to its weight."""
    weights, scale = fit.sample.weights, 1.0 if fit.scaling is None else fit.scaling.y_scale
    gaps = (fit.targets - fit.fitted) / scale
    between = 4 * (gaps.T * weights) @ gaps / (fit.sample.cases.n - fit.edf / len(gaps.T))
    return sum(
        np.einsum(
            "r,rja,jk,rkb->ab", weights[b.rows], b.jacobian, between, b.jacobian, optimize=True
        )
        for b in blocks(fit.network, fit.wts, fit.data)
    )


def _require_finite_minimum(fit: "NnetFit", decayed: bool) -> None:
    if decayed:
        return
    if fit.network.hidden:
        raise PynnetError(
            "Without decay the weights are not pinned down, and standard errors from the Hessian "
            "would be too small. Fit with decay, such as decay=0.01 with standardize=True, "
            + _BOOTSTRAP
        )
    if fit.output != Output.LINEAR and fit.deviance < 1e-3 * fit.null_deviance:
        raise PynnetError(
            "The classes are separated, so without decay the weights have no finite best value "
            "and no standard errors. Fit with decay."
        )
