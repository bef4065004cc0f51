"""Rows of counts, written out as the separate cases that they stand for."""

from dataclasses import replace

import numpy as np

from pynnet.data.sample import Sample
from pynnet.network.shape import Output


def as_cases(sample: Sample, output: Output) -> Sample:
    """Give each class of a row of counts its own row, weighted by the count.

    The criterion keeps its minimum. Resampling and sandwiches can then treat the cases, and not
    the table's rows, as the independent units. Proportions weighted by their trials are counts
    too. Any other sample comes back as it is.
    """
    y, weights = sample.y, sample.weights[:, None]
    if y.ndim == 1 or sample.weights_type != "frequency":
        return sample
    if output == Output.SOFTMAX:
        counts, classes = weights * y, np.eye(y.shape[1])
    elif output == Output.ENTROPY and y.shape[1] == 1 and sample.weighted:
        counts, classes = weights * np.hstack([1 - y, y]), np.array([[0.0], [1.0]])
    else:
        return sample
    if output == Output.SOFTMAX and not np.allclose(counts, counts.round()):
        return sample
    rows, columns = np.nonzero(counts)
    cases = sample.take(rows, relearn=False)
    return replace(cases, y=classes[columns], weights=counts[rows, columns], weighted=True)
