"""The call that made a fit, kept so that `update` can make it again."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pynnet.data.build import make_sample
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.formula.terms import update_formula

ROW_ARGUMENTS = ("weights", "weights_type", "groups", "subset", "na_action", "contrasts")


@dataclass(frozen=True, eq=False)
class Call:
    """A fitting function with its arguments.

    Attributes
    ----------
    function : callable
        Such as `nnet`. It accepts a `Reused` in place of a formula and data.
    options : dict
        The arguments that describe the model.
    data : object or None
        The data frame, for formulas that need further columns. It is not pickled or saved.
    rows : dict
        The arguments that chose and weighted the rows of `data`; those that hold a value per
        row are dropped along with it.
    """

    function: Callable[..., Any]
    options: dict[str, Any]
    data: Any = None
    rows: dict[str, Any] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, (self.function, self.options, None, self.lasting_rows)

    @property
    def lasting_rows(self) -> dict[str, Any]:
        """Those of `rows` that still mean something without `data`."""
        return {
            name: value
            for name, value in self.rows.items()
            if name == "contrasts" or (name in ("subset", "na_action") and isinstance(value, str))
        }

    def again(self, sample: Sample, formula: str | None, data: Any, changes: dict[str, Any]) -> Any:
        """Repeat the call on `sample`, or on new rows if the changes ask for them."""
        if not isinstance(formula, str | None):
            raise PynnetError('formula must be text, such as ". ~ . + x". Give new rows as data=.')
        options, old = self.options | changes, sample.design.formula
        new_rows = data is not None or any(name in changes for name in ROW_ARGUMENTS)
        if formula is None and not new_rows:
            return self.function(Reused(sample, self.data, self.rows), **options)
        if old is None:
            raise PynnetError("A fit to x and y has no formula or data to update. Fit it anew.")
        text = old if formula is None else update_formula(sample.design.expanded, formula)
        if data is None and self.data is None and not new_rows:
            return self.function(Reused(sample.with_formula(text), None, self.rows), **options)
        data = self.data if data is None else data
        if data is None:
            raise PynnetError("A loaded fit has only the rows it was fitted to. Pass data= too.")
        rows = self.rows if "weights" in self.rows else _row_arguments(sample) | self.rows
        return self.function(text, data, **rows | options)


@dataclass(frozen=True)
class Reused:
    """Stands for the formula and data when a call is repeated on the same rows."""

    sample: Sample
    data: Any = None
    rows: dict[str, Any] = field(default_factory=dict)


def read_call(
    function: Callable[..., Any], arguments: dict[str, Any], **settings: Any
) -> tuple[Sample, Call]:
    """Build the sample and the record from a fitting function's ``locals()``."""
    options = dict(arguments)
    first, second = options.pop("formula"), options.pop("data")
    x, y = options.pop("x", None), options.pop("y", None)
    rows = {name: options.pop(name) for name in ROW_ARGUMENTS}
    if isinstance(first, Reused):
        return first.sample, Call(function, options, first.data, first.rows)
    if (x is not None and first is not None) or (y is not None and second is not None):
        raise PynnetError("Give either a formula and data, or x and y, not both.")
    first, second = first if x is None else x, second if y is None else y
    if first is None:
        raise PynnetError('Give a formula and data, as in ("y ~ a + b", data), or x and y.')
    sample = make_sample(first, second, **rows, **settings)
    if not isinstance(first, str):
        return sample, Call(function, options)
    # A shallow copy costs nothing, and keeps later edits to the columns out.
    data = second.copy(deep=False) if isinstance(second, pd.DataFrame) else second
    return sample, Call(function, options, dict(data) if isinstance(data, dict) else data, rows)


def _row_arguments(sample: Sample) -> dict[str, Any]:
    """Recover how rows were weighted and grouped, for a fit that has lost its call's data."""
    if (sample.weighted and not sample.weights_name) or (
        sample.groups is not None and not sample.groups_name
    ):
        raise PynnetError("This fit's weights or groups belong to its own rows. Fit it anew.")
    kind = sample.weights_type if sample.weighted else None
    return {"weights": sample.weights_name, "weights_type": kind, "groups": sample.groups_name}
