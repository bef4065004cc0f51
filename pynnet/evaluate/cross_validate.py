"""Refit without each fold, and score the predictions for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import flag
from pynnet.arrays import Floats, Ints
from pynnet.data.folds import Folds, make_folds
from pynnet.data.labels import labelled
from pynnet.data.sample import Sample
from pynnet.data.targets import split_counts
from pynnet.display import Part, Result, counted
from pynnet.families.scorer import LABELS, Scorer
from pynnet.models.describe import rows_text
from pynnet.models.fit import Fit, as_fit
from pynnet.models.held_out import held_out_predictions, tally_folds
from pynnet.plots.validation import draw_folds
from pynnet.rng import RRandom, resolve_seed


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Result):
    """What `cross_validate` returns. `confusion`, `roc` and `calibration` take it for a fit.

    Attributes
    ----------
    table : pandas.DataFrame
        Indexed by score: the `estimate`, pooled over all held-out rows, and its `se`.
    fold_scores : pandas.DataFrame
        A row for each fold: `repeat`, `fold`, the `cases` held out, and the scores.
    predictions : Series, DataFrame or array
        Out-of-fold outputs, shaped like ``fit.fitted_values``. A row that is held out more than
        once has their mean.
    seed : int
        Repeats these folds.
    """

    table: pd.DataFrame
    fold_scores: pd.DataFrame
    predictions: Any
    seed: int
    heading: str
    _fit: Fit
    _held_out: tuple[Floats, Any, Floats, str]  # as `judged_rows` gives them

    def __getitem__(self, name: str) -> float:
        return float(self.table.loc[name, "estimate"])

    def plot(self, ax: Any = None) -> Any:
        """Draw each fold's loss about the pooled one, and return the Axes."""
        loss = self.table.index[0]
        return draw_folds(self.fold_scores, loss, self[loss], LABELS[loss], ax)

    def _parts(self) -> list[Part]:
        return [self.heading, self.table]


def cross_validate(
    fit: Fit,
    folds: Any = 10,
    groups: Any = None,
    seed: int | RRandom | None = None,
    *,
    repeats: int = 1,
    stratify: bool = True,
    n_jobs: int | None = None,
) -> CrossValidation:
    """Estimate a fit's error on new rows by k-fold cross-validation.

    Each fold learns everything afresh from its training rows: transforms, scaling, starting
    weights and, for a tuned fit, size and decay.

    Parameters
    ----------
    fit : Fit
    folds : int, str, array-like or splitter
        How many; a fold's label for each row, or the column that holds them; or a scikit-learn
        splitter, such as ``TimeSeriesSplit()``.
    groups : str or array-like, optional
        Rows of one group are held out together. By default, the fit's groups.
    seed : int, optional
        Chooses the folds. Left out, one is drawn and kept in the result.
    repeats : int
        How many times to deal the folds.
    stratify : bool
        Uncertainty each class evenly over the folds.
    n_jobs : int, optional
        As in joblib. It never changes the result.

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> import pynnet as pn
    >>> ozone = pn.datasets.load("ozone")
    >>> fit = pn.nnet("O3 ~ temp + ibh", ozone, size=2, decay=0.1, standardize=True, seed=1)
    >>> pn.cross_validate(fit, seed=1)["rmse"] < 5
    True
    """
    fit, seed = as_fit(fit), resolve_seed(seed)
    model, grouped = fit.for_refit(), fit.source.grouped(fit.sample, groups)
    sample, rows = split_counts(grouped, fit.family)
    plan = fit.source.folds(folds, grouped, rows)
    dealt = make_folds(sample, plan, seed, repeats, flag("stratify", stratify))
    predicted = held_out_predictions([(model, sample)], dealt, n_jobs)
    scorer = fit.predictor.scorer
    tallies, lost = tally_folds(scorer, sample, dealt, predicted)
    tallies = tallies[:, 0]
    estimates = {
        "estimate": scorer.scores(tallies.sum(axis=0)),
        "se": dealt.standard_error(scorer.deviations(tallies)),
    }
    heading = f"Cross-validation of {fit.name} on {dealt.text}\n{rows_text(grouped)}"
    return CrossValidation(
        pd.DataFrame(estimates, pd.Index(scorer.names, name="score")),
        fold_table(scorer, dealt, tallies),
        _by_row(fit, dealt, rows, [values[0] for values in predicted]),
        seed,
        heading + lost_text(lost),
        fit,
        _held_out(sample, dealt, np.concatenate(predicted, axis=1)[0]),
    )


def _held_out(sample: Sample, folds: Folds, predicted: Floats) -> tuple[Floats, Any, Floats, str]:
    """Pool the folds. A row that several repeats hold out is shared among them."""
    (rows, weights), kept = folds.held_out, ~np.isnan(predicted).any(axis=1)
    weights = weights * folds.count / len(folds.each)
    return predicted[kept], sample.y[rows[kept]], weights[kept], f"held-out rows, in {folds.text}"


def lost_text(lost: int) -> str:
    """Return a line about the rows that `tally_folds` left out, if there are any."""
    cause = "not scored: the formula, learnt from the other folds, is undefined there."
    return f"\n{counted(lost, 'held-out row')} {cause}" if lost else ""


def fold_table(scorer: Scorer, folds: Folds, tallies: Floats) -> pd.DataFrame:
    """Return one model's scores, fold by fold."""
    repeat, fold = np.divmod(np.arange(len(folds.each)), folds.count)
    scores = dict(zip(scorer.names, scorer.scores(tallies).T, strict=True))
    return pd.DataFrame({"repeat": repeat, "fold": fold, "cases": tallies[:, 0]} | scores)


def _by_row(fit: Fit, folds: Folds, rows: Ints, predicted: list[Floats]) -> Any:
    names = fit.output_names
    sums, total = np.zeros((len(fit.sample), len(names))), np.zeros((len(fit.sample), 1))
    for fold, values in zip(folds.each, predicted, strict=True):
        share = np.where(fold.weights > 0, fold.weights, 1.0)[:, None]
        np.add.at(sums, rows[fold.rows], share * values[:, -len(names) :])
        np.add.at(total, rows[fold.rows], share)
    return labelled(fit.sample, fit.sample.inputs, sums / np.where(total > 0, total, np.nan), names)
