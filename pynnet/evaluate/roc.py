"""How well a classifier's probabilities rank the cases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.display import Part, Result
from pynnet.errors import PynnetError
from pynnet.evaluate.classified import Classified
from pynnet.plots.classification import draw_roc


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Result):
    """What `roc` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        The curves: `class`, `threshold`, `false_positive_rate` and `true_positive_rate`. A case
        is called positive if its probability is at least the threshold.
    areas : pandas.Series
        The area under each curve; NaN for a class that has no cases.
    """

    table: pd.DataFrame
    areas: pd.Series
    rows: str

    @property
    def auc(self) -> float:
        """The area under the curve; with several classes, the unweighted mean of `areas`."""
        return float(self.areas.mean())

    def plot(self, ax: Any = None) -> Any:
        """Draw the curves. Of many classes, those with the least area are named."""
        return draw_roc(self.table, self.areas.dropna(), ax)

    def _parts(self) -> list[Part]:
        if len(self.areas) == 1:
            return [f"ROC curve for {self.areas.index[0]} on {self.rows}\nAUC {self.auc:.4f}"]
        heading = f"ROC curves, each class against the rest, on {self.rows}"
        return [f"{heading}\nMean AUC {self.auc:.4f}", self.areas.round(4).to_frame()]


def roc(fit: Any, newdata: Any = None, y: Any = None, *, weights: Any = None) -> Roc:
    """Trace the ROC curve of each class against the rest; with two classes, of the second.

    The area under a curve is the chance that a case of the class gets a higher probability than
    a case of another class, with ties counted as half.

    Parameters
    ----------
    fit : Fit or CrossValidation
        Any classifier, or its held-out predictions.
    newdata, y, weights
        As for `confusion`.

    Returns
    -------
    Roc

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.multinom("low ~ lwt + smoke", pn.datasets.load("birthwt"))
    >>> pn.roc(fit).auc > 0.6
    True
    """
    judged = Classified.of(fit, newdata, y, weights)
    curves, areas = [], {}
    for name, probability, cases, totals in judged.against_rest():
        areas[name] = np.nan
        if cases.any() and (totals > cases).any():
            thresholds, false, true = _curve(probability, cases, totals - cases)
            areas[name] = float(np.diff(false) @ (true[1:] + true[:-1]) / 2)
            rates = {"false_positive_rate": false, "true_positive_rate": true}
            curves.append(pd.DataFrame({"class": name, "threshold": thresholds} | rates))
    if not curves:
        raise PynnetError("All these rows are of one class. A ROC curve needs cases of two.")
    by_class = pd.Series(areas, name="auc").rename_axis("class")
    return Roc(pd.concat(curves, ignore_index=True), by_class, judged.rows)


def _curve(probability: Floats, hits: Floats, misses: Floats) -> tuple[Floats, Floats, Floats]:
    negated, place = np.unique(-probability, return_inverse=True)
    false, true = (np.append(0.0, np.bincount(place, cases).cumsum()) for cases in (misses, hits))
    return np.append(np.inf, -negated), false / false[-1], true / true[-1]
