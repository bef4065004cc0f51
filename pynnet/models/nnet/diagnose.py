"""Warn, once, about a fit that should not be taken at face value."""

from dataclasses import replace

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.display import listed
from pynnet.errors import warn
from pynnet.families.binomial import LOGISTIC_SQUARES
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet.minimum import Minimum
from pynnet.models.nnet.output_layer import response_spreads
from pynnet.network.evaluate import hidden_outputs
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.state import Status
from pynnet.predictors.network import kernel_data

_NOTHING_EXPLAINED = 0.002  # share of the null model's loss
_RUNAWAY = 100.0  # a weight, on standardized data
_FLATTENING = 0.5  # share of the null loss that the penalty charges for a modest effect
_KEPT = 0.25  # the share of an effect below which it is all but removed
_STEEP, _OFF, _ON_THE_WAY = 15.0, 0.02, 0.25  # per standard deviation; output; share of rows
_ENOUGH_ROWS = 5000
_UNEQUAL = 30.0  # one response's standard deviation over another's


def diagnose(minimum: Minimum, preface: str = "") -> None:
    """Issue one warning that gives each symptom with its likely cause."""
    fit = minimum.fit
    if minimum.model.control.maxit == 0 or not fit.network.inputs:
        return
    if minimum.penalty.chosen:  # which suits the units, and may rightly find nothing
        if text := _unconverged(minimum):
            warn(preface + text)
        return
    preconditioner = minimum.preconditioner
    start = "Leave decay out, or use" if _could_choose(minimum) else "Use"
    remedy = f"{start} {_rescaling(minimum)}, so that the decay treats all variables alike."
    flattened = flattened_text(fit, minimum.penalty.decays, preconditioner, remedy)
    flattened = flattened or _penalty_dominates(minimum, remedy)
    ending = _no_better_than_null(minimum, preconditioner, bool(flattened)) or _runaway(
        minimum, preconditioner
    )
    found = [
        ending or _unconverged(minimum),
        flattened,
        _unequal_responses(minimum, preconditioner),
    ]
    if any(found):
        warn(preface + " ".join(filter(None, found)))


def _could_choose(minimum: Minimum) -> bool:
    """Tell whether a decay that was left out would be chosen, rather than be 0."""
    return replace(minimum.model, decay=None).chooses_decay


def _rescaling(minimum: Minimum) -> str:
    """Name the options, not yet in use, that would free the decay from the units."""
    fit = minimum.fit
    options = ["standardize=True"] if fit.scaling is None else []
    if fit.family == LOGISTIC_SQUARES:  # only a linear output's response is standardized
        options.append("linout=True")
    return " with ".join(options)


def _penalty_dominates(minimum: Minimum, remedy: str) -> str:
    fit = minimum.fit
    if fit.scaling is not None or not fit.family.identity:
        return ""
    if np.sum(minimum.penalty.decays * fit.wts**2) <= fit.null_rss:
        return ""
    return (
        "In these units the decay penalty exceeds the null model's whole loss, so it shapes the "
        f"fit more than the data do. {remedy}"
    )


def _unequal_responses(minimum: Minimum, preconditioner: Preconditioner) -> str:
    fit = minimum.fit
    spreads = response_spreads(preconditioner)
    ratio = spreads.max() / spreads.min()
    if ratio < _UNEQUAL or not fit.network.hidden or fit.scaling is not None:
        return ""
    large, small = fit.output_names[spreads.argmax()], fit.output_names[spreads.argmin()]
    return (
        f"{large} varies {ratio:,.0f} times as much as {small}, so the hidden units all but "
        f"ignore {small}. Use standardize=True, so that the responses count alike."
    )


def _no_better_than_null(
    minimum: Minimum, preconditioner: Preconditioner, explained_elsewhere: bool
) -> str:
    fit = minimum.fit
    if fit.deviance < (1 - _NOTHING_EXPLAINED) * fit.null_deviance:
        return ""
    reading = fit.network.from_inputs[0]
    reach = np.abs(preconditioner.source_mean[reading]) + preconditioner.source_spread[reading]
    penalty = np.sum(minimum.penalty.decays * fit.wts**2)
    if explained_elsewhere:
        cause = ""
    elif minimum.model.method == "r" and reach.max() > 10:
        cause = (
            f" Inputs as large as {fit.coefnames[reach.argmax()]} saturate the hidden units at "
            "R's starting weights. Use the default method, or standardize=True."
        )
    elif fit.family == LOGISTIC_SQUARES and min(fit.targets.max(), 1 - fit.targets.min()) < 1e-3:
        cause = " The response is too near the end of a logistic output's range. Use linout=True."
    elif penalty > 1e-3 * minimum.value or np.max(minimum.penalty.decay) > 0.01 * minimum.value:
        other = f", or use {_rescaling(minimum)}" if _rescaling(minimum) else ""
        cause = f" The decay may be too strong for these units. Lower it{other}."
    elif not fit.network.hidden:
        cause = " The predictors may say nothing about the response, or nothing that is linear."
    elif minimum.model.rang == 0 and minimum.model.random_start:
        cause = " With rang=0 the hidden units start alike and stay so."
    else:
        cause = " The predictors may say nothing about the response; more restarts would show."
    return "The fit is no better than the null model." + cause


def flattened_text(
    fit: NetworkFit, decay: Floats, preconditioner: Preconditioner, remedy: str
) -> str:
    """Name the inputs whose effect costs too much decay in their units, and is lost to it."""
    network = fit.network
    if not decay.any():
        return ""
    at = network.from_inputs
    spread, budget = (
        preconditioner.source_spread[at],
        _FLATTENING * preconditioner.null_loss * preconditioner.total_weight,
    )
    per_square = decay[at] + decay[network.bias_of[at]] * preconditioner.source_mean[at] ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        cost = (per_square * (preconditioner.target_spread[at] / spread) ** 2).min(axis=0)
    # A decay that would flatten standardized data too is the user's choice, not the units' doing.
    standardized = decay[at].min(axis=0) * preconditioner.null_loss
    flat = (cost > budget) & (cost > 100 * standardized) & (spread[0] > 0)
    flat &= ~fit.design.indicator | (preconditioner.null_loss < 0.01)
    if not flat.any() or fit.scaling is not None:
        return ""
    names = [fit.coefnames[j] for j in _shrunk_away(fit, np.flatnonzero(flat), spread[0])]
    if not names:
        return ""
    return f"In these units the decay all but removes the effect of {listed(names, 5)}. {remedy}"


def _shrunk_away(fit: NetworkFit, suspects: Ints, spread: Floats) -> list[int]:
    """Keep the inputs whose effect in the fit is small beside the slope left in its residuals.

    The cost alone can mislead, as other inputs may stand in for a bias, or units share the work.
    """
    inputs, cases = fit.sample.inputs, fit.family.cases(fit.targets)
    weights = fit.sample.weights * cases
    residuals = fit.family.residuals(fit.fitted, fit.targets / cases.clip(1e-300)[:, None])
    z = (inputs.x - np.average(inputs.x, 0, weights)) / np.where(spread > 0, spread, np.inf)
    root = np.sqrt(weights)[:, None]
    left = np.linalg.norm(np.linalg.lstsq(z * root, residuals * root, 1e-6)[0], axis=1)
    outputs = fit.predictor.varying(inputs)

    def effect(j: int) -> float:
        change = fit.family.expected(
            outputs(np.array([j]), inputs.x[:, [j]] + spread[j]) - fit.fitted
        )
        return float(np.sqrt(np.average(np.square(change).sum(axis=1), weights=weights)))

    return [j for j in suspects if effect(j) <= _KEPT / (1 - _KEPT) * left[j]]


def _runaway(minimum: Minimum, preconditioner: Preconditioner) -> str:
    fit = minimum.fit
    network = fit.network
    scaled = np.abs(fit.wts) * preconditioner.source_spread / preconditioner.target_spread
    scaled[network.biases] = 0.0
    scaled *= minimum.free & (minimum.penalty.decays == 0)
    if scaled.max() < _RUNAWAY or (not network.hidden and fit.family.identity):
        return ""
    remedy = "Leave decay out, so that it is chosen." if _could_choose(minimum) else "Add decay."
    return (
        f"The weights have run away ({network.labels()[scaled.argmax()]} is {scaled.max():,.0f} "
        "in standardized units), so predictions may jump or be wild between the data points. "
        + remedy
    )


def _unconverged(minimum: Minimum) -> str:
    fit = minimum.fit
    if minimum.status != Status.OUT_OF_ITERATIONS:
        return ""
    text = f"The search had not converged at maxit={minimum.model.control.maxit}. Raise maxit"
    if np.any(minimum.penalty.decay) or not fit.network.hidden:
        return text + "."
    return text + ", or add decay: without it the weights often grow for ever."


def steps_text(minimum: Minimum) -> str:
    """Name the hidden units that switch between 0 and 1 with hardly a row on the way."""
    fit = minimum.fit
    network, weights, preconditioner = fit.network, fit.sample.weights, minimum.preconditioner
    if not network.hidden or not network.inputs:
        return ""
    some = slice(None, None, -(-len(fit.sample) // _ENOUGH_ROWS))
    inputs, weights = fit.sample.inputs.take(some), weights[some] + 1e-300
    hidden = hidden_outputs(network, fit.wts, kernel_data(network, inputs, scaling=fit.scaling))
    off, on = (np.average(side, 0, weights) for side in (hidden < _OFF, hidden > 1 - _OFF))
    # A unit may rightly switch with a factor, which has no values in between.
    pulls = network.layers[0].of(np.abs(fit.wts) * preconditioner.source_spread)[:, 1:]
    pulls = pulls * ~fit.design.indicator
    steep = np.linalg.norm(pulls, axis=1) > _STEEP
    steps = np.flatnonzero(steep & (off > 0) & (on > 0) & (off + on > 1 - _ON_THE_WAY))
    names = [f"h{j + 1} (mostly in {fit.coefnames[pulls[j].argmax()]})" for j in steps]
    if not names:
        return ""
    verb = "has become a step" if len(names) == 1 else "have become steps"
    remedy = " Leave decay out" if _could_choose(minimum) else " Use more decay"
    remedy = "" if minimum.penalty.chosen else f"{remedy} for a smooth fit."
    return f"{listed(names)} {verb}, so effects jump there and slopes can mislead.{remedy}"
