"""Refit without each fold, and tally the predictions for it."""

from collections.abc import Sequence

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.folds import Fold, Folds, make_folds
from pynnet.data.sample import Sample
from pynnet.data.targets import as_cases
from pynnet.errors import PynnetError
from pynnet.families.scorer import Scorer, both_classes
from pynnet.models.fit import Fit, Model
from pynnet.parallel import run

Entry = tuple[Model, Sample]
_SUMMARY_FOLDS = 5
_CHEAP_WORK = 500_000_000  # rows times weights times iterations: a fit of about a quarter second


def held_out_predictions(
    models: Sequence[Entry], folds: Folds, n_jobs: int | None, densities: bool = False
) -> list[Floats]:
    """Return, for each fold, models by held-out rows by responses or classes.

    With `densities`, the last axis is as `with_densities` gives it.
    """
    return run(_predict_fold, (models, densities), folds.each, n_jobs, "folds")


def _predict_fold(shared: tuple[Sequence[Entry], bool], fold: Fold) -> Floats:
    (models, densities), parts, predicted = shared, {}, []
    for model, sample in models:
        if sample not in parts:
            training = fold.training(sample)
            parts[sample] = training, sample.held_out(fold.rows, training.design)
        training, held_out = parts[sample]
        values = (fit := model.fit(training)).predictor.scored(held_out)
        observed = sample.y[fold.rows], sample.cases.precisions[fold.rows]
        predicted.append(with_densities(fit, values, *observed) if densities else values)
    return stacked(predicted)


def stacked(predicted: Sequence[Floats]) -> Floats:
    """Stack models' predictions, of which some may have one column for two classes."""
    mixed = len({values.shape[-1] for values in predicted}) > 1
    return np.stack([both_classes(values) if mixed else values for values in predicted])


def with_densities(fit: Fit, means: Floats, y: Floats, precisions: Floats) -> Floats:
    """Put beside each predicted mean the log density of the response that was observed."""
    with np.errstate(all="ignore"):  # incomplete rows are NaN
        densities = fit.log_densities(means, y, np.where(precisions > 0, precisions, 1.0))
    return np.column_stack([fit.family.expected(means), densities])


def tally_folds(
    scorer: Scorer, sample: Sample, folds: Folds, predicted: Sequence[Floats]
) -> tuple[Floats, int]:
    """Return folds by models by tally, and how many rows some model could not predict.

    Such rows count for no model, so that all are scored alike.
    """
    tallies, lost = [], np.zeros(len(sample), bool)
    for fold, values in zip(folds.each, predicted, strict=True):
        kept = ~np.isnan(values).any(axis=(0, 2))
        lost[fold.rows[~kept]] = True
        tallies.append(scorer.tally(values[:, kept], sample.y[fold.rows[kept]], fold.weights[kept]))
    if not any(tally[0, 0] for tally in tallies):
        raise PynnetError("No held-out row could be predicted from the other folds' rows.")
    return np.stack(tallies), int(lost.sum())


def cheap_held_out(fit: Fit, seed: int, weights: int, iterations: int) -> tuple[float, str] | None:
    """Cross-validate a fit that took little work, for its summary; None if that cannot be."""
    if len(fit.sample) * weights * max(iterations, 100) > _CHEAP_WORK:
        return None
    try:
        cases = as_cases(fit.sample, fit.family)
        folds = make_folds(cases, _SUMMARY_FOLDS, seed)
        predicted = held_out_predictions([(fit.for_refit(), cases)], folds, None)
        tallies = tally_folds(fit.predictor.scorer, cases, folds, predicted)[0]
    except PynnetError:  # too few rows or groups, or weights of no known meaning
        return None
    count, total = tallies.sum(axis=0)[0, :2]
    return float(total / count), folds.kind
