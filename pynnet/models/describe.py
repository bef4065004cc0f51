"""Paragraphs that the summaries of all kinds of fit share."""

import numpy as np

from pynnet.design import Sample
from pynnet.display import counted, r_number
from pynnet.models.fit import Fit


def rows_text(sample: Sample) -> str:
    """Say how many rows were fitted and left out, and how they are weighted and grouped."""
    text = counted(len(sample), "row")
    if sample.n_omitted:
        text += f" ({sample.n_omitted:,} left out for missing values)"
    if sample.weighted:
        source = f" from {sample.weights_name}" if sample.weights_name else ""
        text += f"; {sample.weights_type} weights{source}, summing to {sample.weights.sum():,.7g}"
    if sample.groups is not None:
        source = f" of {sample.groups_name}" if sample.groups_name else ""
        text += f"; {counted(int(sample.groups.max()) + 1, 'group')}{source}"
    return text


def quality_text(fit: Fit) -> str:
    """Set the fit's loss beside the null model's."""
    measure = "RSS" if fit.least_squares else "Deviance"
    explained = f"{1 - fit.deviance / fit.null_deviance:.4f}"
    text = f"{measure} {r_number(fit.deviance)} against {r_number(fit.null_deviance)} for the null "
    text += f"model; R² {explained}" if fit.least_squares else f"model; {explained} explained"
    if fit.design.response.levels is not None:
        right = fit.probabilities(fit.fitted).argmax(axis=1) == fit.sample.y
        text += f"\nAccuracy on these rows {np.average(right, weights=fit.sample.weights):.4f}"
    return text
