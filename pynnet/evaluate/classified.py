"""A classifier's probabilities beside the classes that were observed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.evaluate.cross_validate import CrossValidation
from pynnet.evaluate.scores import judged_rows
from pynnet.families.binomial import BINOMIAL
from pynnet.families.scorer import both_classes, class_probabilities, targets_of
from pynnet.models.fit import Fit, as_fit


@dataclass(frozen=True, eq=False)
class Classified:
    """Rows by classes: the predicted probabilities, and the weighted count of cases."""

    classes: list[Any]
    probabilities: Floats
    counts: Floats
    sampling: bool  # the weights are not numbers of cases
    rows: str  # which rows these are, in words

    @classmethod
    def of(cls, model: Any, newdata: Any, y: Any, weights: Any) -> Classified:
        """Predict new rows, or the fitted ones, and read their classes."""
        folds = isinstance(model, CrossValidation)
        if folds and any(given is not None for given in (newdata, y, weights)):
            raise PynnetError("A cross-validation has its own held-out rows. Drop newdata.")
        classes = _classes(fit := model._fit if folds else as_fit(model))
        judged = model._held_out if folds else judged_rows(fit, newdata, y, weights)
        predicted, observed, case_weights, text = judged
        counts = targets_of(observed, len(classes))
        counts, predicted = both_classes(counts), both_classes(predicted)
        if fit.lev is None:
            predicted = class_probabilities(predicted, fit.family)
        if counts.min() < 0:
            raise PynnetError(f"{fit.design.response.name} has values that are not classes.")
        if fit.family.censored:
            known = counts.sum(axis=1) == 1
            counts, text = counts * known[:, None], f"{text}; {known.sum():,} have a known class"
        counts = counts * case_weights[:, None]
        used = counts.any(axis=1)
        if not used.any():
            raise PynnetError("No row has a case whose class is known.")
        repeats = fit.training is None or fit.training.cases.are_counts
        sampling = not repeats or not np.allclose(counts, counts.round())
        return cls(classes, predicted[used], counts[used], sampling, text)

    def against_rest(self) -> list[tuple[Any, Floats, Floats, Floats]]:
        """Return each class, its probability, its cases and all cases; of two, only the second."""
        totals, first = self.counts.sum(axis=1), int(len(self.classes) == 2)
        columns = zip(self.classes, self.probabilities.T, self.counts.T, strict=True)
        return [(name, p, cases, totals) for name, p, cases in columns][first:]


def _classes(fit: Fit) -> list[Any]:
    """Return the classes, which logistic outputs may have been given as indicators."""
    if fit.lev is not None:
        return fit.lev
    y, response = fit.sample.y, fit.design.response
    indicators = fit.family.probability and np.isin(y, (0, 1)).all()
    if y.shape[1] == 1 and (indicators or fit.family == BINOMIAL):
        return [0, 1]
    if indicators and (y.sum(axis=1) == 1).all():
        return list(response.columns)
    raise PynnetError(
        f"{response.name} is numeric, so this fit has no classes. Use score() to judge it, or fit "
        f"factor({response.name}) ~ ... to classify."
    )
