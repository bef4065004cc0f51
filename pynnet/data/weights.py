"""What case weights mean, where the data alone make that plain."""

from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.data.design import Design
from pynnet.formula.syntax import names_in
from pynnet.tables.reading import Table, unwrapped


def evident_type(
    weights: Floats, table: Table, design: Design, source: str | None, y: Any
) -> str | None:
    """Return the type of weights that were given none, or None if it would be a guess.

    All the table's rows count, so that a subset cannot change the answer. `source` is the
    weights' own column.
    """
    known = weights[np.isfinite(weights)]
    if np.isin(known, (0, 1)).all():
        return "frequency"
    if y.ndim == 2 and y.shape[1] > 1 and (y == np.abs(np.floor(y))).all() and y.max() > 1:
        return None  # the rows hold counts already
    if (known != np.floor(known)).any():
        return "sampling"  # they count nothing, and its sandwich errors suit precisions too

    def codes(name: str) -> Ints | None:
        values = unwrapped(table.column(name))
        try:
            return pd.factorize(values, use_na_sentinel=False)[0] if values.ndim == 1 else None
        except TypeError:  # cells that hold lists
            return None

    columns = {name: c for name in table.names if name != source and (c := codes(name)) is not None}
    response = names_in(design.response.expression.tree)
    if not set(response) <= set(columns):
        return None
    own = [c for name, c in columns.items() if name in design.variables]
    # A model may leave out some of the table's factors. Row numbers and shares are not factors.
    others = [
        c for name, c in columns.items() if name not in design.prototypes and 2 * c.max() < len(c)
    ]
    outcomes = [columns[name] for name in response]
    listed = (is_table(outcomes, cells) for cells in (own, own + others) if cells or y.ndim == 1)
    return "frequency" if any(listed) else None


def is_table(outcomes: list[Any], predictors: list[Any]) -> bool:
    """Tell whether each pattern of the predictors lists most outcomes, and none of them twice."""

    def distinct(columns: list[Any]) -> int:
        return int((~pd.DataFrame(dict(enumerate(columns))).duplicated()).sum()) if columns else 1

    rows = len(outcomes[0])
    full = distinct(outcomes) * distinct(predictors)
    return 3 * rows >= 2 * full and distinct(outcomes + predictors) == rows
