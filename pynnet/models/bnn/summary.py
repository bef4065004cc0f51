"""What a Bayesian network says about itself."""

import textwrap

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.sample import Sample
from pynnet.display import LINE_WIDTH
from pynnet.models.bnn.likelihood import AGREED, LeaveOneOut
from pynnet.models.fit import Fit
from pynnet.optimize.sampler.chain import Draw
from pynnet.optimize.sampler.posterior import RELU, TANH, TERMS
from pynnet.predictors.posterior import PosteriorPredictor

_ADVISED_R_HAT, _ADVISED_ESS = 1.01, 400  # by Vehtari and others


def relevance_table(scales: Floats, terms: list[str]) -> pd.DataFrame:
    """Summarise the draws of `term_scales`."""
    middle, lower, upper = np.quantile(np.hypot(*scales.swapaxes(0, 1)), [0.5, 0.025, 0.975], 0)
    linear, curved = np.median(scales, axis=0)
    columns = {"relevance": middle, "lower": lower, "upper": upper}
    table = pd.DataFrame(columns | {"linear": linear, "curved": curved}, terms)
    return table.rename_axis("term").sort_values("relevance", ascending=False)


def term_scales(draws: Draw, size: int) -> Floats:
    """Return the prior sd of a slope by the lines and by the units: draws by those by terms."""
    scales = np.exp(draws.log_scales)
    units = scales[:, -size:] * scales[:, np.resize([TANH, RELU], size)]
    # Either kind of unit has a mean squared slope of about a half.
    through_units = np.sqrt(np.square(units).sum(axis=1, keepdims=True) / 2)
    return np.stack([draws.linear_precisions**-0.5, scales[:, TERMS:-size] * through_units], axis=1)


def chains_text(diagnostics: pd.DataFrame, turns: int, draws: int) -> str:
    """Say how well the chains agree, and how far another seed would move the predictions."""
    worst, least = diagnostics.r_hat.max(), diagnostics.ess.min()
    enough = round(worst, 2) <= _ADVISED_R_HAT and round(least) >= _ADVISED_ESS
    verdict = "agree" if enough else "roughly agree" if worst <= AGREED else "disagree"
    mean, limit = seed_errors(diagnostics.ess["typical prediction"])
    text = (
        f"The chains {verdict} after {turns:,} iterations: R-hat {worst:.2f} and effective sample "
        f"size {least:.0f}, where at most {_ADVISED_R_HAT} and at least {_ADVISED_ESS} are "
        f"advised. Another seed would move a typical prediction by about {mean:.1%} of its 95% "
        f"interval's width, and the limits by about {limit:.1%}."
    )
    if not enough:
        text += f" For a longer run, give draws={draws:d}."
    return textwrap.fill(text, LINE_WIDTH)


def seed_errors(ess: float) -> tuple[float, float]:
    """Return the Monte Carlo errors of a mean and a 2.5% limit, in widths of a 95% interval."""
    error = 1 / (3.92 * ess**0.5)
    return error, 2.67 * error  # sqrt(0.025 * 0.975) over the normal density at 1.96


def loo_text(fit: Fit, loo: LeaveOneOut) -> str:
    """Set the leave-one-out score beside the null model's."""
    scorer = fit.predictor.scorer
    null = np.broadcast_to(fit.null_fitted, fit.fitted.shape)
    null = scorer.scores(scorer.tally(null, fit.targets, fit.sample.weights))[0]
    own, name = loo[scorer.names[0]], scorer.names[0].replace("_", " ")
    if scorer.family.least_squares:
        text = f"R^2 {1 - (own / null) ** 2:.2f}, RMSE {own:.4g}"
    else:
        text = f"{name} {own:.3f}, against {null:.3f} for the null model"
    return "\n".join([f"Leave-one-out {text}", *loo.note.splitlines()])


def spread_lines(predictor: PosteriorPredictor, sample: Sample) -> list[str]:
    """Describe the noise, and how groups vary."""
    lines = []
    if predictor.family.identity:
        rows = np.linspace(0, len(sample) - 1, min(len(sample), 1000)).astype(int)
        sd = np.sqrt(np.median(predictor.row_dispersions(sample.inputs.take(rows)), axis=0))
        low, middle, high = np.quantile(sd, [0.05, 0.5, 0.95])
        varies = f", and from {low:.3g} to {high:.3g} over nine rows in ten" if high > low else ""
        unit = " at a weight of 1" if sample.cases.are_precisions else ""
        lines.append(f"Residual sd {middle:.3g}{unit}{varies}")
    elif predictor.family.free_dispersion:
        lines.append(f"Dispersion {np.median(predictor.dispersions):.4g}")
    elif predictor.overdispersion.any():
        lines.append(
            f"Dispersion {np.median(predictor.dispersions):.3g}, which intervals allow for"
        )
    if predictor.intercepts.size:
        low, middle, high = np.quantile(predictor.group_sd, [0.025, 0.5, 0.975])
        lines.append(f"Sd of the groups' intercepts {middle:.3g} (95%: {low:.3g} to {high:.3g})")
    return lines
