"""From counts to coefficients: by maximum likelihood, or with Firth's penalty."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.models.multinom.criterion import Counts, Criterion, SearchEnd
from pynnet.models.multinom.firth import Penalised
from pynnet.models.multinom.separation import Separation, find_separation, separating_directions
from pynnet.optimize.restarts import Control
from pynnet.optimize.whitening import Basis

CONTROL = Control(1000, abstol=1e-8, reltol=1e-12)
_PATIENCE = 500  # iterations: half the usual limit
_START_CONTROL = Control(200, abstol=0.0, reltol=1e-8)  # loose, as it only finds a start
_DRAWN_IN = (0.9, 0.99, 1.0)  # shares of a runaway to undo, as Firth's log odds are a few units

Report = Callable[[int, float], None] | None


class Estimate(NamedTuple):
    """A minimum with its coordinates, and any separation in the rows."""

    basis: Basis
    criterion: Criterion
    found: SearchEnd
    separation: Separation | None

    @property
    def wts(self) -> Floats:
        """Class by class, the intercept and then a weight for each of the data's own columns."""
        return self.criterion.raw_wts(self.found.theta, self.basis)


def maximum_likelihood(
    counts: Counts,
    reference: int = 0,
    decay: float = 0.0,
    control: Control = CONTROL,
    report: Report = None,
    wts: Floats | None = None,
) -> Estimate:
    """Find the maximum, or follow the likelihood until it is level and name what runs away."""
    basis = Basis.of(counts.x, counts.cases, counts.intercept, decay)
    criterion = Criterion.of(counts, basis, reference, decay)
    if wts is None:
        start = criterion.null_theta(basis.means)
    else:  # the coefficients that give the same log odds
        by_class = wts.reshape(counts.targets.shape[1], -1)
        odds = np.delete(by_class - by_class[reference], reference, axis=0)
        links = odds[:, 0] + counts.x @ odds[:, 1:].T
        start = np.linalg.lstsq(basis.columns(counts.x), links, rcond=None)[0].T.ravel()
    # A search that is still going after so long has usually been given a poor scale.
    first = replace(control, maxit=control.maxit if decay else min(control.maxit, _PATIENCE))
    found = criterion.minimum(start, first, report)
    if not found.converged and first != control:
        basis, criterion, start = _rescaled(counts, basis, criterion, found.theta, reference)
        found = criterion.minimum(start, control, report, spent=found.iterations)
    doubtful = found.converged and not found.proven and not decay
    separation = find_separation(criterion, found.theta, basis) if doubtful else None
    if doubtful and not separation:
        before = basis
        basis, criterion, start = _rescaled(counts, basis, criterion, found.theta, reference)
        if basis is not before:
            found = criterion.minimum(start, control, spent=found.iterations)
    return Estimate(basis, criterion, found, separation)


def _rescaled(
    counts: Counts, basis: Basis, criterion: Criterion, theta: Floats, reference: int
) -> tuple[Basis, Criterion, Floats]:
    """Change to coordinates whose scale is not set by far-out rows that are sure of their class."""
    p = criterion.probabilities(theta)
    local = Basis.of(counts.x, counts.cases * (p * (1 - p)).sum(axis=0), counts.intercept, 0)
    if (local.aliased != basis.aliased).any():
        return basis, criterion, theta
    start = local.same_as(basis, theta.reshape(len(p) - 1, -1)).ravel()
    return local, Criterion.of(counts, local, reference, 0.0), start


def bias_reduced(
    counts: Counts, plain: Estimate, maxit: int = CONTROL.maxit, report: Report = None
) -> Estimate:
    """Go on from the maximum-likelihood estimate, `plain`, to Firth's."""
    penalised, theta = Penalised(plain.criterion, counts.case_weight), plain.found.theta
    # The determinant is reported in the data's own units.
    used = plain.basis.matrix[plain.basis.matrix.any(axis=1)]
    shift = counts.case_weight * (counts.targets.shape[1] - 1) * np.linalg.slogdet(used)[1]
    shifted = report and (lambda step, value: report(step, value + shift))
    start = theta if plain.found.proven else _smoothed_start(counts, plain)
    found = penalised.minimum(start, maxit, shifted)
    if not plain.found.proven:
        # That start can lead to a lesser peak, which flattens a slope to suit a far-out row. So
        # try what maximum likelihood settled too, with what ran away drawn in.
        directions = separating_directions(plain.criterion, theta)
        runaway = directions @ theta @ directions
        other = min((theta - share * runaway for share in _DRAWN_IN), key=penalised.value)
        if penalised.value(other) < found.value:
            found = penalised.minimum(other, maxit, shifted)
    return plain._replace(found=found._replace(value=found.value + shift))


def _smoothed_start(counts: Counts, plain: Estimate) -> Floats:
    """Fit the rows with Firth's imaginary cases spread evenly over them and over the classes."""
    criterion, targets = plain.criterion, plain.criterion.data.targets
    seen = targets / np.maximum(targets.sum(axis=0), 1e-300)
    added = counts.case_weight * plain.found.theta.size / 2 / counts.cases.sum()
    smoothed = criterion.with_targets(seen + added / len(targets), counts.cases)
    start = smoothed.null_theta(plain.basis.means)
    return smoothed.quasi_newton(start, smoothed.weights[None], _START_CONTROL).wts[0]
