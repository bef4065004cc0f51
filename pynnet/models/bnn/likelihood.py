"""Each draw's log-likelihood for each fitted case, and what is judged by it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.data.sample import Sample
from pynnet.data.targets import split_counts
from pynnet.display import Part, Result
from pynnet.families.scorer import targets_of
from pynnet.inference.convergence import effective_size, r_hat
from pynnet.predictors.posterior import PosteriorPredictor

AGREED = 1.1  # the R-hat up to which chains count as agreeing
_WATCHED_ROWS, _WORST_SHARE = 100, 0.1
_FEW_DRAWS = 0.05  # of them all: an importance sample worth less is not to be trusted


class Pointwise(NamedTuple):
    """A fit's draws, and its rows split into cases."""

    predictor: PosteriorPredictor
    cases: Sample
    groups: Ints | None

    @classmethod
    def of(cls, predictor: PosteriorPredictor, sample: Sample) -> Pointwise:
        """Pair the draws with the rows that they were fitted to."""
        cases, rows = split_counts(sample, predictor.family)
        grouped = sample.groups is not None and predictor.intercepts.size
        return cls(predictor, cases, np.asarray(sample.groups)[rows] if grouped else None)

    @property
    def counts(self) -> Floats:
        """How many cases each row stands for."""
        return self.cases.cases.counts

    def blocks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Yield some rows, each draw's means there, and its log-likelihood for one case of each."""
        predictor, cases = self.predictor, self.cases
        targets = targets_of(cases.y, len(predictor.names))
        family = predictor.network.family_at(predictor.wts)
        for rows, block, groups in predictor.blocks(cases.inputs, self.groups):
            means, y = predictor.draws(block, groups=groups), targets[rows]
            if family.extras.size or (family.probability and cases.cases.repeats_rows):
                yield rows, means, -family.loss(means, y)  # these losses omit no constant
                continue
            precisions = np.where(self.counts[rows] > 0, cases.cases.precisions[rows], 1.0)[:, None]
            variances = predictor.variances(block, means, precisions)
            yield (
                rows,
                means,
                family.distribution(means, variances, precisions).log_density(y)[..., 0],
            )


def effective_df(pointwise: Pointwise) -> float:
    """Sum each fitted value's posterior variance over its response's: a smoother's trace."""
    predictor, cases, total = pointwise.predictor, pointwise.cases, 0.0
    for rows, block, groups in predictor.blocks(cases.inputs, pointwise.groups):
        means = predictor.draws(block, groups=groups)
        mean, spread = predictor.central(means), means.var(axis=0)
        if predictor.family.logarithmic:  # a few draws would decide an exponential's variance
            spread = mean**2 * np.log(means).var(axis=0)
        precisions = np.maximum(cases.cases.precisions[rows, None], 1e-300)
        variance = mean / precisions
        if not predictor.family.joint:
            variance = predictor.variances(block, mean[None], precisions).mean(axis=0)
        total += float(pointwise.counts[rows] @ (spread / (variance + 1e-300)).sum(axis=1))
    return float(min(total, len(predictor.link_names) * (cases.cases.n - 1)))


def diagnose(pointwise: Pointwise, chains: int) -> pd.DataFrame:
    """Tabulate R-hat and effective sample size, for the log-likelihood and the fitted values."""
    counts, total, watched = pointwise.counts, np.zeros(len(pointwise.predictor.wts)), []
    used = np.flatnonzero(counts)
    chosen = np.zeros(len(counts), bool)
    chosen[used[np.linspace(0, len(used) - 1, _WATCHED_ROWS).astype(int)]] = True
    for rows, means, logs in pointwise.blocks():
        total += (logs * counts[rows]).sum(axis=1)
        likeliest = means[:, chosen[rows]].mean(axis=0).argmax(axis=1)  # of several classes
        watched.append(means[:, np.flatnonzero(chosen[rows]), likeliest])
    draws = np.column_stack([total, *watched])
    draws = draws.reshape(chains, -1, draws.shape[1])
    ratios, sizes = r_hat(draws), effective_size(draws)
    figures = {
        "r_hat": [ratios[0], *np.quantile(ratios[1:], [0.5, 1 - _WORST_SHARE])],
        "ess": [sizes[0], *np.quantile(sizes[1:], [0.5, _WORST_SHARE])],
    }
    names = ["log-likelihood", "typical prediction", "worst tenth of predictions"]
    return pd.DataFrame(figures, names)


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut(Result):
    """What `BnnFit.loo` returns. ``loo["rmse"]`` is that estimate.

    Attributes
    ----------
    table : pandas.DataFrame
        The `estimate` and `std_error` of `elpd`, the summed log predictive density, and of the
        scores that `cross_validate` gives.
    p_loo : float
        The effective number of parameters: how far the fitted rows flatter the log density.
    influential : float
        The share of cases that sway the fit so much that few draws can stand for its absence.
    """

    table: pd.DataFrame
    p_loo: float
    influential: float
    note: str

    def __getitem__(self, name: str) -> float:
        return float(self.table.loc[name, "estimate"])

    def _parts(self) -> list[Part]:
        heading = f"Leave-one-out scores, by importance sampling; {self.p_loo:.1f} parameters"
        return [heading, self.table, *filter(None, [self.note])]


def leave_one_out(pointwise: Pointwise) -> LeaveOneOut:
    """Weigh each draw by one over a case's likelihood, with Ionides' truncation."""
    predictor, cases, counts = pointwise.predictor, pointwise.cases, pointwise.counts
    left_out, fitted, worth = np.empty((3, len(cases)))
    predicted, count = np.empty((len(cases), len(predictor.names))), len(predictor.wts)
    for rows, means, logs in pointwise.blocks():
        least, most = logs.min(axis=0), logs.max(axis=0)
        ratios = np.exp(least - logs)
        cap = np.sqrt(count) * ratios.mean(axis=0)
        shares = np.minimum(ratios, cap)
        total = shares.sum(axis=0)
        left_out[rows] = least + np.log((cap / np.maximum(ratios, cap)).sum(axis=0) / total)
        fitted[rows] = most + np.log(np.exp(logs - most).mean(axis=0))
        worth[rows] = total**2 / np.square(shares).sum(axis=0) / count
        predicted[rows] = predictor.family.central(means, (shares / total)[..., None])

    scorer, n = predictor.scorer, counts.sum()
    each = np.stack(np.broadcast_arrays(*scorer.by_row(predicted, cases.y)), axis=-1)
    tallies = each * (cases.weights / np.where(counts > 0, counts, 1.0))[:, None]  # of one case
    pooled = counts @ tallies
    gaps = (tallies[:, 1:] - tallies[:, :1] * pooled[1:] / pooled[0]) / pooled[0]
    scores, errors = scorer.scores(pooled), np.sqrt(counts @ gaps**2)
    if scorer.family.least_squares:
        errors[0] /= 2 * scores[0]
    elpd = counts @ left_out
    figures: dict[str, Any] = {
        "estimate": [elpd, *scores],
        "std_error": [np.sqrt(counts @ (left_out - elpd / n) ** 2), *errors],
    }
    influential = float(counts @ (worth < _FEW_DRAWS) / n)
    notes = (
        ["Each case is predicted with the rest of its group."]
        if pointwise.groups is not None
        else []
    )
    if influential > 0.025:
        notes.append(
            f"This may flatter the fit, since {influential:.0%} of the cases sway it strongly.\n"
            "cross_validate(fit) refits without them."
        )
    table = pd.DataFrame(figures, pd.Index(["elpd", *scorer.names], name="score"))
    return LeaveOneOut(table, float(counts @ fitted - elpd), influential, "\n".join(notes))
