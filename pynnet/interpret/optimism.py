"""How much worse a model does on cases that it was not fitted to."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.folds import make_folds, most_folds
from pynnet.data.targets import as_cases, offsets_of
from pynnet.families.scorer import targets_of
from pynnet.models.fit import Fit, Model
from pynnet.models.held_out import held_out_predictions
from pynnet.optimize.null import null_means

Refits = Iterable[tuple[Floats, Floats]]
"""Chunks of resamples: their case weights, and their refits' outputs for all the cases."""

_FOLDS = 10


def unexplained(fit: Fit, seed: int) -> tuple[float, float]:
    """Cross-validate the share of the null loss that is left; give its logarithm's error too.

    Each fold starts afresh. A bootstrap refit starts from the fit, which has seen every row.
    """
    sample, count = as_cases(fit.sample, fit.family), len(fit.output_names)
    # A tuning is run again in each fold. The terms of a stepwise fit are taken as given.
    model = fit.for_refit() if isinstance(fit.selection, Model) else fit.as_selected()
    folds = make_folds(sample, min(_FOLDS, most_folds(sample)), seed)
    predicted = np.concatenate(held_out_predictions([(model, sample)], folds, None), axis=1)[0]
    rows, weights = folds.held_out
    kept = ~np.isnan(predicted).any(axis=1)
    rows, weights, predicted = rows[kept], weights[kept], predicted[kept]
    targets, offsets = targets_of(sample.y, count), offsets_of(sample.inputs, fit.family, count)
    null = null_means(fit.family, targets, offsets, sample.weights)
    null = np.broadcast_to(null, (len(targets), count))
    scorer = fit.predictor.scorer
    losses = np.array([scorer.by_row(p, sample.y[rows])[1] for p in (predicted, null[rows])])
    totals = (losses * weights).sum(axis=1) + 1e-300
    groups = None if sample.groups is None else sample.groups[rows]
    cases = replace(sample.cases, weights=weights, groups=groups)
    variance = cases.meat((losses[0] / totals[0] - losses[1] / totals[1])[:, None]).item()
    return float(totals[0] / totals[1]), float(np.sqrt(variance * folds.overlap))


def held_out_error(fit: Fit, refits: Refits) -> Floats:
    """Return each response's dispersion on the cases that the resamples left out."""
    squares, total = np.zeros(fit.targets.shape[1]), 0.0
    for weights, outputs in refits:
        left_out = np.maximum(fit.sample.weights - weights, 0.0)
        # A refit whose mean is near 0 would otherwise decide the whole sum.
        variance = np.maximum(fit.family.variance(outputs), fit.family.variance(fit.fitted))
        gaps = fit.family.residuals(outputs, fit.targets) ** 2 / np.maximum(variance, 1e-300)
        squares += np.einsum("dr,drk->k", left_out, gaps)
        total += left_out.sum()
    cases = fit.sample.cases
    return squares / total * cases.mean_precision
