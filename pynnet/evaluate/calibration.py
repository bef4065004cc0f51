"""Whether a classifier's probabilities come true as often as they say."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import choice, share, whole_number
from pynnet.arrays import Floats
from pynnet.display import Part, Result
from pynnet.evaluate.classified import Classified
from pynnet.inference.covariance import t_quantile
from pynnet.plots.classification import draw_calibration
from pynnet.plots.style import PALETTE


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """What `calibration` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        A row per `class` and bin: its `cases`, their mean `predicted` probability, the share
        `observed` in the class, and Wilson's limits `lower` and `upper` for that share.
    """

    table: pd.DataFrame
    level: float
    rows: str

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between predicted and observed."""
        gaps = (self.table["predicted"] - self.table["observed"]).abs()
        return float(np.average(gaps, weights=self.table["cases"]))

    def plot(self, ax: Any = None) -> Any:
        """Draw observed against predicted. A calibrated fit follows the diagonal."""
        return draw_calibration(self.table, ax)

    def _parts(self) -> list[Part]:
        return [
            f"Calibration on {self.rows}\nMean gap {self.error:.4f}. The {100 * self.level:g}% "
            "intervals treat cases as independent.",
            self.table.round(4),
        ]


def calibration(
    fit: Any,
    newdata: Any = None,
    y: Any = None,
    *,
    weights: Any = None,
    bins: int = 10,
    by: str | None = None,
    level: float = 0.95,
) -> Calibration:
    """Compare predicted probabilities with observed shares, in bins of about equal size.

    Parameters
    ----------
    fit : Fit or CrossValidation
        Any classifier, or its held-out predictions.
    newdata, y, weights
        As for `confusion`.
    bins : int
        The most bins for each class. Equal probabilities share a bin.
    by : {"class", "top"}, optional
        Judge each class's probability (of two classes, the second's), or that of each row's most
        probable class. The default is ``"class"`` for up to seven classes.
    level : float
        The intervals' coverage.

    Returns
    -------
    Calibration

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.multinom("low ~ lwt + smoke", pn.datasets.load("birthwt"))
    >>> len(pn.calibration(fit, bins=4).table)
    4
    """
    bins, z = whole_number("bins", bins, 1), t_quantile(share("level", level), np.inf)
    judged = Classified.of(fit, newdata, y, weights)
    if by is None:
        by = "class" if len(judged.classes) <= len(PALETTE) else "top"
    if choice("by", by, ("class", "top")) == "class":
        events = judged.against_rest()
    else:
        p, counts = judged.probabilities, judged.counts
        top = np.arange(len(p)), p.argmax(axis=1)
        events = [("most probable", p[top], counts[top], counts.sum(axis=1))]
    tables = [
        pd.DataFrame({"class": name} | _binned(probability, hits, totals, bins, z, judged.sampling))
        for name, probability, hits, totals in events
    ]
    return Calibration(pd.concat(tables, ignore_index=True), level, judged.rows)


def _binned(
    probability: Floats, hits: Floats, totals: Floats, bins: int, z: float, sampling: bool
) -> dict[str, Any]:
    place = np.unique(probability, return_inverse=True)[1]
    tied = np.bincount(place, totals)
    middles = (tied.cumsum() - tied / 2) / tied.sum()
    bin_of = np.unique(np.minimum(np.floor(middles * bins), bins - 1), return_inverse=True)[1][
        place
    ]
    cases = np.bincount(bin_of, totals)
    observed = np.bincount(bin_of, hits) / cases
    n = cases**2 / np.bincount(bin_of, totals**2) if sampling else cases  # Kish's effective size
    centre = (n * observed + z**2 / 2) / (n + z**2)
    reach = z * np.sqrt(n * observed * (1 - observed) + z**2 / 4) / (n + z**2)
    return {
        "cases": cases,
        "predicted": np.bincount(bin_of, totals * probability) / cases,
        "observed": observed,
        "lower": np.clip(centre - reach, 0, observed),
        "upper": np.clip(centre + reach, observed, 1),
    }
