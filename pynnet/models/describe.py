"""Paragraphs that the summaries of all kinds of fit share."""

import textwrap
from contextlib import suppress

import numpy as np
lazy from scipy.special import chdtrc

from pynnet.data.outliers import gross_outliers
from pynnet.data.sample import Sample
from pynnet.display import LINE_WIDTH, counted, listed, r_number
from pynnet.errors import PynnetError
from pynnet.families.family import is_whole
from pynnet.families.poisson import POISSON
from pynnet.models.fit import Fit


def rows_text(sample: Sample) -> str:
    """Say how many rows were fitted and left out, and how they are weighted and grouped."""
    text = counted(len(sample), "row")
    if sample.n_omitted:
        text += f" ({sample.n_omitted:,} left out for missing values)"
    if sample.weighted:
        kind = f"{sample.weights_type} " if sample.weights_type else ""
        source = f" from {sample.weights_name}" if sample.weights_name else ""
        text += f"; {kind}weights{source}, summing to {sample.weights.sum():,.7g}"
    if sample.groups is not None:
        source = f" of {sample.groups_name}" if sample.groups_name else ""
        text += f"; {counted(int(sample.groups.max()) + 1, 'group')}{source}"
    return text


def outliers_text(sample: Sample) -> str:
    """Name the inputs that have gross outliers, each with its furthest value."""
    x, found = sample.inputs.x, []
    for j, outlying in gross_outliers(x.T, sample.weights).items():
        rest = x[~outlying & (sample.weights > 0), j]
        row = int((np.abs(x[:, j] - rest.mean()) * outlying).argmax())
        others = (
            f", with {counted(n, 'more row')} far out" if (n := int(outlying.sum()) - 1) else ""
        )
        found.append(
            f"{sample.design.columns[j]} is {x[row, j]:.7g} in row {sample.index[row]}{others}, "
            f"while the rest lie from {rest.min():.4g} to {rest.max():.4g}"
        )
    if not found:
        return ""
    advice = "Correct any mistake, and make any code for a missing value NaN."
    return textwrap.fill(f"Outliers: {listed(found, 3, '; ')}. {advice}", LINE_WIDTH)


def quality_text(fit: Fit, dispersion: bool = True, extras: bool = True) -> str:
    """Set the fit's loss beside the null model's."""
    measure = fit.predictor.deviance_family.wording.deviance
    explained = f"{fit.deviance_explained:.4f}"
    text = f"{measure} {r_number(fit.deviance)} against {r_number(fit.null_deviance)} for the null "
    text += (
        f"model; R-squared {explained}"
        if fit.predictor.deviance_family.least_squares
        else f"model; {explained} explained"
    )
    if fit.predictor.response.levels is not None:
        right = fit.predictor.probabilities(fit.fitted).argmax(axis=1) == fit.sample.y.ravel()
        text += f"\nAccuracy on these rows {np.average(right, weights=fit.sample.weights):.4f}"
    return "\n".join([text, *family_notes(fit, dispersion, extras)])


def family_notes(fit: Fit, dispersion: bool = True, extras: bool = True) -> list[str]:
    """Give the family's own estimates, and point to another family where one would suit."""
    family, response = fit.family, fit.design.response
    notes = [fit.noise_family.describe(fit.lev)] if extras else []
    if dispersion and not family.least_squares and not family.extras.size and fit.has_dispersion:
        with suppress(PynnetError):  # the weights have no known meaning, or no rows are left over
            notes.append(_dispersion_text(fit))
    if response.ordered and not family.has_percentiles(False) and len(response.levels or ()) > 2:
        notes.append(f'{response.name} is ordered. nnet(..., family="ordinal") would use that.')
    return [textwrap.fill(note, LINE_WIDTH) for note in notes if note]


def _dispersion_text(fit: Fit) -> str:
    noise = fit.noise()
    dispersion, df = noise.dispersion[0], noise.df
    text = f"Dispersion {dispersion:.4g}"
    if fit.family.free_dispersion or not is_overdispersed(dispersion, df):
        return text
    text += ": overdispersed. Intervals and tests allow for that, and AIC does not."
    return text + overdispersion_advice(fit)


def is_overdispersed(dispersion: float, df: float) -> bool:
    """Tell whether Pearson's dispersion is above 1 by enough to matter, and beyond chance."""
    return bool(dispersion >= 1.1 and chdtrc(df, dispersion * df) <= 0.01)


def overdispersion_advice(fit: Fit) -> str:
    """Point to the negative binomial, where it can be fitted."""
    counts = fit.family == POISSON and is_whole(fit.targets) and fit.targets.max() > 1
    if counts and not fit.sample.cases.are_precisions:
        return ' family="negative_binomial" models it.'
    return ""


def held_out_text(fit: Fit, loss: float, folds: str) -> str:
    """Set a cross-validated mean loss beside the one on the fitted rows."""
    scorer = fit.predictor.scorer
    both = np.stack(np.broadcast_arrays(fit.fitted, fit.null_fitted))
    tallies = scorer.tally(both, fit.targets, fit.sample.weights)
    own, null = tallies[:, 1] / tallies[:, 0]
    if fit.predictor.deviance_family.least_squares:
        text = f"R-squared {1 - loss / null:.2f}, against {1 - own / null:.2f}"
    elif scorer.names[0] == "deviance":
        text = f"deviance explained {1 - loss / null:.2f}, against {1 - own / null:.2f}"
    else:
        text = f"log loss {loss:.3f}, against {own:.3f}"
    verdict = "\nIt predicts new rows worse than the null model does." if loss > 1.05 * null else ""
    return f"Cross-validated {text} on these rows ({folds}){verdict}"
