"""Where a fit's rows came from, so that they can be read again, or given further labels."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import whole_number
from pynnet.arrays import Ints
from pynnet.data.build import make_sample
from pynnet.data.choosing import with_trials
from pynnet.data.folds import Splits, splits_of
from pynnet.data.rows import read_labels
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.formula.terms import update_formula
from pynnet.tables.checks import check_labels
from pynnet.tables.reading import Table, read_table, unwrapped

ROW_ARGUMENTS = ("weights", "weights_type", "groups", "subset", "na_action", "contrasts")
_SHARES_EDITS = int(pd.__version__.partition(".")[0]) < 3  # in a shallow copy of a data frame


@dataclass(frozen=True, eq=False)
class Source:
    """The arguments that chose and weighted the rows, and what they were applied to.

    Attributes
    ----------
    data : object or None
        The data frame, for formulas that need further columns. It is not pickled or saved.
    captured : dict
        The caller's variables that the formula and the arguments named, as they were then.
    """

    weights: Any = None
    weights_type: str | None = None
    groups: Any = None
    subset: Any = None
    na_action: str = "omit"
    contrasts: Any = None
    data: Any = None
    captured: dict[str, Any] = field(default_factory=dict)

    @property
    def arguments(self) -> dict[str, Any]:
        """The `ROW_ARGUMENTS`."""
        return {name: getattr(self, name) for name in ROW_ARGUMENTS}

    def read(
        self, formula: Any, data: Any, x: Any = None, y: Any = None, **reading: Any
    ) -> tuple[Sample, Source]:
        """Return the sample for a formula and its data, or x and y, and a lasting record."""
        if (x is not None and formula is not None) or (y is not None and data is not None):
            raise PynnetError("Give either a formula and data, or x and y, not both.")
        first, second = formula if x is None else x, data if y is None else y
        if first is None:
            raise PynnetError('Give a formula and data, as in ("y ~ a + b", data), or x and y.')
        captured, trials = dict(self.captured), reading.pop("trials", False)
        sample = make_sample(first, second, **self.arguments, captured=captured, **reading)
        sample = with_trials(sample) if trials else sample
        kept = self.arguments | {"data": second if isinstance(first, str) else None}
        return sample, Source(**{k: _snapshot(v) for k, v in kept.items()}, captured=captured)

    def again(
        self, sample: Sample, formula: Any, data: Any, changes: dict[str, Any], **reading: Any
    ) -> tuple[Sample, Source]:
        """Return `sample`, or other rows if a formula, data or changed arguments ask for them."""
        if not isinstance(formula, str | None):
            raise PynnetError('formula must be text, such as ". ~ . + x". Give new rows as data=.')
        new_rows, old = data is not None or bool(changes), sample.design.formula
        if formula is None and not new_rows:
            return sample, self
        if old is None:
            raise PynnetError("A fit to x and y has no formula or data to update. Fit it anew.")
        text = old if formula is None else update_formula(sample.design.expanded, formula)
        data = self.data if data is None else data
        if data is None and not new_rows:
            return sample.with_formula(text, reading.get("smooths", False)), self
        if data is None:
            raise PynnetError("A loaded fit has only the rows it was fitted to. Pass data= too.")
        needed = {"weights": sample.weighted, "groups": sample.groups is not None}
        lost = (needed[k] and getattr(self, k) is None and k not in changes for k in needed)
        if self.data is None and any(lost):
            raise PynnetError("This fit's weights or groups belong to its own rows. Fit it anew.")
        return replace(self, **changes).read(text, data, **reading)

    def lasting(self, sample: Sample) -> Source:
        """Return what may be saved: none of the data, and so no values for other rows."""
        design = sample.design
        constants = {k: v for k, v in self.captured.items() if np.isscalar(v) or type(v) is tuple}
        return replace(
            self,
            weights=sample.weights_name,
            weights_type=sample.weights_type if sample.weighted else None,
            groups=sample.groups_name,
            data=None,
            captured=constants | design.constants | design.functions,
        )

    def labels(self, name: str, labels: Any, sample: Sample) -> tuple[Ints, Any]:
        """Return a code for each fitted row's label, and the distinct labels.

        Text names a column or an expression. Values may be for all the data's rows, or for the
        fitted ones.
        """
        if isinstance(labels, str):
            own = Table(tuple(sample.variables), len(sample), sample.variables.get, sample.index)
            table = own if self.data is None else read_table(self.data)
            values = read_labels(name, labels, table, dict(self.captured))
            values = values if self.data is None else values[sample.rows]
        elif not _is_column(labels):
            raise PynnetError(f"{name} must be a column's name, or one label for each row.")
        else:
            values = unwrapped(pd.Series(labels))[_matched(name, labels, sample)]
        check_labels(labels if isinstance(labels, str) else name, values)
        codes, distinct = pd.factorize(np.asarray(values), sort=True)
        if codes.min() < 0:
            raise PynnetError(f"{name} is missing for row {sample.index[codes.argmin()]!r}.")
        return codes.astype(np.int64), distinct

    def group_labels(self, sample: Sample) -> pd.Index | None:
        """Return the label of each of the sample's groups; None if the data are gone."""
        labels = self.groups
        if isinstance(labels, str):
            if self.data is None:
                return None
            labels = read_labels("groups", labels, read_table(self.data), dict(self.captured))
        firsts = sample.rows[np.unique(np.asarray(sample.groups), return_index=True)[1]]
        return (
            None
            if labels is None
            else pd.Index(np.asarray(labels)[firsts], name=sample.groups_name)
        )

    def grouped(self, sample: Sample, groups: Any) -> Sample:
        """Return the sample with these groups in place of its own, if any are given."""
        if groups is None:
            return sample
        name = groups if isinstance(groups, str) else None
        return replace(sample, groups=self.labels("groups", groups, sample)[0], groups_name=name)

    def folds(self, folds: Any, sample: Sample, rows: Any) -> int | Ints | Splits:
        """Return a number of folds, a code for each of these `rows` of the sample, or splits."""
        if hasattr(folds, "get_n_splits"):
            return splits_of(folds, sample)
        if np.iterable(folds):
            return self.labels("folds", folds, sample)[0][rows]
        return whole_number("folds", folds, 2)


def _is_column(labels: Any) -> bool:
    try:
        return np.ndim(labels) == 1
    except ValueError:  # lists of unequal lengths
        return False


def _matched(name: str, labels: Any, sample: Sample) -> Ints:
    """Return where each fitted row is among the labels."""
    index = labels.index if isinstance(labels, pd.Series) and sample.labelled else None
    for length, at in (sample.n_source, sample.rows), (len(sample), np.arange(len(sample))):
        if len(labels) == length and (index is None or index.take(at).equals(sample.index)):
            return at
    if index is not None and index.is_unique and (at := index.get_indexer(sample.index)).min() >= 0:
        return at
    raise PynnetError(
        f"{name} has {len(labels):,} labels that cannot be matched to the "
        f"{len(sample):,} rows fitted. Give one for each, in their order or on their index."
    )


def _snapshot(value: Any) -> Any:
    """Return a copy that the user's later edits cannot reach."""
    if isinstance(value, dict):
        return {name: _snapshot(item) for name, item in value.items()}
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.copy(deep=_SHARES_EDITS)
    return value.copy() if isinstance(value, np.ndarray | list | pd.Categorical) else value
