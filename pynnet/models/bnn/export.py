"""A Bayesian network's draws, for ArviZ."""

from typing import Any

import numpy as np

from pynnet.arguments import check_memory
from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.families.family import is_whole
from pynnet.models.bnn.likelihood import Pointwise


def to_arviz(pointwise: Pointwise, chains: int, scales: Floats, group_labels: Any) -> Any:
    """Return what is identified in each draw, with the log-likelihood of each case."""
    try:
        import arviz
    except ImportError as error:
        raise ImportError("This needs ArviZ: pip install arviz.") from error

    predictor, counts, design = pointwise.predictor, pointwise.counts, pointwise.cases.design
    if not is_whole(counts):
        raise PynnetError("ArviZ needs whole cases, and these frequency weights have fractions.")
    numbers = 2 * len(predictor.wts) * counts.sum() * (1 + len(predictor.names))
    check_memory("Every draw for every case", numbers, "Fit with fewer draws.")
    rows = np.repeat(np.arange(len(counts)), counts.round().astype(int))
    _, means, logs = zip(*pointwise.blocks(), strict=True)
    fitted, log_likelihood = (np.concatenate(part, axis=1)[:, rows] for part in (means, logs))
    several = len(predictor.names) > 1
    posterior = {
        "total_log_likelihood": log_likelihood.sum(axis=1),
        "relevance": np.hypot(*scales.swapaxes(0, 1)),
        "fitted": fitted if several else fitted[..., 0],
    }
    dims = {"relevance": ["term"], "fitted": ["case", "class"][: 1 + several]}
    coords = {"term": [block.label for block in design.blocks], "class": predictor.names}
    if predictor.family.free_dispersion or predictor.overdispersion.any():
        posterior["dispersion"] = predictor.dispersions
    for k, label in enumerate(extras := predictor.family.extra_labels(len(predictor.names))):
        posterior[label] = predictor.wts[:, k - len(extras)]
    if pointwise.groups is not None:
        intercepts, many = predictor.intercepts, predictor.intercepts.shape[-1] > 1
        posterior["group_sd"] = predictor.group_sd
        posterior["intercepts"] = intercepts if many else intercepts[..., 0]
        dims["intercepts"], coords["group"] = ["group", "class"][: 1 + many], list(group_labels)
    # ArviZ has one set of names for variables and dimensions, and takes a slash for a path.
    response = design.response.name
    if "/" in response or response in {*posterior, *coords, "case", "chain", "draw", "sample"}:
        response = "response"
    dims[response] = ["case"]
    parts: Any = {
        part: {name: draws.reshape(chains, -1, *draws.shape[1:]) for name, draws in values.items()}
        for part, values in [
            ("posterior", posterior),
            ("log_likelihood", {response: log_likelihood}),
        ]
    }
    return arviz.from_dict(parts, coords=coords, dims=dims)
