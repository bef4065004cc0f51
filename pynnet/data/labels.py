"""Give predictions the labels and the shape that the user's data call for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy import narwhals as nw

from pynnet.arrays import Floats, Ints
from pynnet.data.inputs import Inputs
from pynnet.data.response import Response
from pynnet.data.sample import Sample

LIMITS = ("fit", "lower", "upper")
ESTIMATES = ["estimate", "lower", "upper"]


def labelled(sample: Sample | None, inputs: Inputs, values: Floats, names: Sequence[Any]) -> Any:
    """Label rows by outputs. The sample's own `inputs` get back the rows that were excluded."""
    index = inputs.index
    if sample is not None and inputs is sample.inputs:
        values, index = sample.pad(values)
    elif not inputs.complete.all():
        values[~inputs.complete] = np.nan
    if inputs.index is None:
        return values[:, 0] if len(names) == 1 else values
    if len(names) == 1:
        return pd.Series(values[:, 0], index, name=names[0], copy=False)
    return pd.DataFrame(values, index, names, copy=False)


def labelled_limits(
    sample: Sample | None, inputs: Inputs, limits: Floats, names: Sequence[Any]
) -> Any:
    """Label fit, lower and upper, each of them rows by outputs."""
    several = len(names) > 1
    columns = pd.MultiIndex.from_product([LIMITS, names]) if several else LIMITS
    table = labelled(sample, inputs, np.hstack(list(limits)), columns)
    return table.reshape(len(table), 3, len(names)) if several and inputs.index is None else table


def labelled_classes(sample: Sample | None, inputs: Inputs, codes: Ints, response: Response) -> Any:
    """Turn class codes, with -1 for a missing one, into labels of the response's own type."""
    index = inputs.index
    if sample is not None and inputs is sample.inputs:
        padded, index = sample.pad(codes.astype(np.float64))
        codes = np.nan_to_num(padded, nan=-1).astype(np.int64)
    if response.levels is None:
        labels = np.array([*response.columns, None], dtype=object)[codes]
    else:
        labels = response.labels(codes)
    if inputs.index is None:
        return np.asarray(labels)
    return pd.Series(labels, index, name=response.name)


def like(newdata: Any, result: Any) -> Any:
    """Turn a prediction into a polars one, if that is what the new data are."""
    if type(newdata).__module__.partition(".")[0] != "polars":
        return result
    table = pd.DataFrame(result)
    names = ["_".join(map(str, np.atleast_1d(name))) for name in table.columns]
    columns = [
        own.astype(object).where(own.notna(), None) if own.hasnans else own
        for _, own in table.items()
    ]
    values = [own.to_numpy() if own.dtype.kind in "fb" else own.tolist() for own in columns]
    frame = nw.from_dict(dict(zip(names, values, strict=True)), backend="polars")
    return (frame if result.ndim == 2 else frame[names[0]]).to_native()
