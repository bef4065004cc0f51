"""Which classes a classifier mistakes for which."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.display import Part, Result
from pynnet.evaluate.classified import Classified
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.families.scorer import Scorer
from pynnet.plots.classification import draw_confusion

_MOST_PRINTED_CLASSES, _PRINTED_PAIRS = 15, 5


@dataclass(frozen=True, eq=False, repr=False)
class Confusion(Result):
    """What `confusion` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        The matrix of cases: observed classes by predicted ones.
    accuracy, log_loss : float
        As `score` defines them.
    brier : float
        The mean squared distance from the probabilities to the observed class. With two classes
        only one probability counts, so it runs from 0 to 1; otherwise from 0 to 2.
    """

    table: pd.DataFrame
    accuracy: float
    log_loss: float
    brier: float
    rows: str

    @property
    def classes(self) -> pd.DataFrame:
        """Each class's `cases`, `precision`, `recall` and `f1`; NaN where no case counts."""
        cells = self.table.to_numpy()
        right, observed, predicted = cells.diagonal(), cells.sum(axis=1), cells.sum(axis=0)
        columns = {
            "cases": observed,
            "precision": _ratio(right, predicted),
            "recall": _ratio(right, observed),
            "f1": _ratio(2 * right, observed + predicted),
        }
        return pd.DataFrame(columns, self.table.index.rename("class"))

    @property
    def pairs(self) -> pd.DataFrame:
        """The mistakes, commonest first, each with its `share` of the observed class."""
        cells, names = self.table.to_numpy(), self.table.index
        rows, columns = np.nonzero(cells * (1 - np.eye(len(cells))))
        cases = cells[rows, columns]
        table = pd.DataFrame({"observed": names[rows], "predicted": names[columns], "cases": cases})
        table["share"] = cases / cells.sum(axis=1)[rows]
        return table.sort_values(["cases", "share"], ascending=False, ignore_index=True)

    @property
    def baselines(self) -> pd.Series:
        """The expected accuracy on these rows of three guesses that ignore the predictors."""
        shares = self.table.sum(axis=1).to_numpy() / self.table.to_numpy().sum()
        chance = {
            "uniform guess": 1 / len(shares),
            "most common class": shares.max(),
            "shuffled labels": np.square(shares).sum(),
        }
        return pd.Series(chance, name="accuracy")

    def plot(self, ax: Any = None) -> Any:
        """Draw the matrix as a heat map, shaded by share of the observed class."""
        return draw_confusion(self.table, f"Accuracy {self.accuracy:.3f}", ax)

    def _parts(self) -> list[Part]:
        chance = ", ".join(f"{name} {value:.4f}" for name, value in self.baselines.items())
        small, pairs = len(self.table) <= _MOST_PRINTED_CLASSES, self.pairs[:_PRINTED_PAIRS]
        parts: list[Part] = [
            f"Confusion matrix of {self.rows}",
            self.table if small else f"For all {len(self.table)} classes, see .table or .plot().",
            f"Accuracy {self.accuracy:.4f}; log loss {self.log_loss:.4f}; Brier score "
            f"{self.brier:.4f}\nBy chance: {chance}",
            self.classes.round(4),
        ]
        if len(pairs) and len(self.table) > 2:
            parts += ["Most confused:", pairs.round({"share": 4})]
        return parts


def confusion(fit: Any, newdata: Any = None, y: Any = None, *, weights: Any = None) -> Confusion:
    """Tabulate observed against predicted classes, and score the classifier.

    Each case is assigned to its most probable class (the first, in a tie).

    Parameters
    ----------
    fit : Fit or CrossValidation
        Any classifier, or its held-out predictions. Each count in a response is a case.
    newdata : data frame, dict or array, optional
        Rows with their response. By default, the rows that were fitted, which flatter the fit.
    y : array-like, optional
        The response, where `newdata` holds only the inputs.
    weights : str or array-like, optional
        Case weights for `newdata`; by default the fit's weights column, if it is there.

    Returns
    -------
    Confusion

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.multinom("species ~ bill_length_mm", pn.datasets.load("penguins"))
    >>> pn.confusion(fit).table.shape
    (3, 3)
    """
    judged = Classified.of(fit, newdata, y, weights)
    p, counts, size = judged.probabilities, judged.counts, len(judged.classes)
    chosen = p.argmax(axis=1)
    cells = np.array([np.bincount(chosen, cases, size) for cases in counts.T])
    if cells.max() < 2**53 and (cells == cells.round()).all():
        cells = cells.astype(np.int64)
    names = pd.Index(judged.classes)
    table = pd.DataFrame(cells, names.rename("observed"), names.rename("predicted"))
    scorer = Scorer(MULTINOMIAL)
    log_loss, accuracy = scorer.scores(scorer.tally(p, counts, np.ones(len(p))))
    distances = np.square(p).sum(axis=1, keepdims=True) - 2 * p + 1
    brier = (counts * distances).sum() / counts.sum() / (2 if size == 2 else 1)
    return Confusion(table, float(accuracy), float(log_loss), float(brier), judged.rows)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)
