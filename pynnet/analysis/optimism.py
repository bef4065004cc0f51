"""How much worse bootstrap refits do on cases that they were not fitted to."""

from collections.abc import Iterable

import numpy as np

from pynnet.arrays import Floats
from pynnet.design import Sample
from pynnet.models.fit import Fit
from pynnet.models.null import null_outputs
from pynnet.models.outputs import offsets_of, row_losses, targets_of

Refits = Iterable[tuple[Floats, Floats]]
"""Chunks of resamples: their case weights, and their refits' outputs for all the cases."""


def optimism(fit: Fit, cases: Sample, refits: Refits) -> tuple[float, Floats]:
    """Return the share of the null loss that the fit explains, and each refit's optimism."""
    output, count = fit.output, len(fit.output_names)
    targets, offsets = targets_of(cases.y, count), offsets_of(cases.inputs, output, count)

    def null_loss(weights: Floats) -> float:
        null = null_outputs(output, targets, offsets, weights)
        return float((weights * row_losses(output, null, targets)).sum())

    original, parts = null_loss(cases.weights), []
    for weights, outputs in refits:
        losses, nulls = row_losses(output, outputs, targets), [null_loss(w) for w in weights]
        with np.errstate(all="ignore"):  # a resample's response may be constant
            own = (losses * weights).sum(axis=1) / nulls
        parts.append((losses * cases.weights).sum(axis=1) / original - own)
    loss = (cases.weights * row_losses(output, fit.outputs(cases.inputs), targets)).sum()
    gaps = np.concatenate(parts)
    return float(1 - loss / original), gaps[np.isfinite(gaps)]


def held_out_error(fit: Fit, refits: Refits) -> Floats:
    """Return each response's mean squared error on the cases that the resamples left out."""
    squares, total = np.zeros(len(fit.output_names)), 0.0
    for weights, outputs in refits:
        left_out = np.maximum(fit.sample.weights - weights, 0.0)
        squares += np.einsum("dr,drk->k", left_out, (outputs - fit.targets) ** 2)
        total += left_out.sum()
    return squares / total
