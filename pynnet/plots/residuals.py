"""Residual diagnostics."""

from dataclasses import replace
from typing import Any

import numpy as np
lazy from scipy.special import ndtri

from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.models.fit import Fit, as_fit
from pynnet.plots.style import BLUE, GREY, VERMILION, drawn_on, panels, plain
from pynnet.rng import generator

_MOST_POINTS, _MOST_BINS = 5000, 40


def plot_residuals(fit: Fit, ax: Any = None) -> Any:
    """Draw residual diagnostics.

    A quantity gets three panels: residuals against fitted values, a normal quantile plot, and
    the residuals' size against fitted values. So do counts, amounts, proportions with trials and
    ordered classes, with randomised quantile residuals, which are normal if the family is right.
    Where the model's sd differs between rows, in a `bnn` or by precision weights, each residual is
    divided by its own. Each class of a classifier gets one panel: mean residuals in bins of fitted
    probability, with the range that holds 95% of them by chance.

    Parameters
    ----------
    fit : Fit
    ax : array of Axes, optional

    Returns
    -------
    Axes, or an array of them
    """
    fit = as_fit(fit)
    if fit.family.censored:
        raise PynnetError("A censored fit has no residuals, since the true classes are not known.")
    used, names = fit.sample.weights > 0, fit.output_names
    fitted, targets, weights = fit.fitted[used], fit.targets[used], fit.sample.weights[used]
    if fit.family.has_percentiles(fit.sample.cases.are_precisions and fit.has_likelihood):
        axes, name = panels(ax, 3, (3.5, 3.1)), fit.predictor.link_names[0]
        links = fit.outputs_for(fit.sample.inputs, None, True)[used, 0]
        _three(axes, links, quantile_residuals(fit)[used], weights, f"link for {name}", scale=1.0)
        axes[0].set_ylabel("Quantile residual")
        return drawn_on(axes)
    binary = fit.family.probability and np.isin(targets, (0, 1)).all()
    if fit.family.joint:
        counts = targets.sum(axis=1)
        targets, weights = targets / np.where(counts > 0, counts, 1)[:, None], weights * counts
        if len(names) == 2:  # the first class only mirrors the second
            names, fitted, targets = names[1:], fitted[:, 1:], targets[:, 1:]
    if binary or fit.family.joint:
        axes = panels(ax, len(names), (5.5, 3.8) if len(names) == 1 else (3.6, 3.0))
        squares = replace(fit.sample.cases, weights=weights).squared_weights
        for k, name in enumerate(names):
            _binned(axes[k], fitted[:, k], targets[:, k], weights, squares, name)
        return drawn_on(axes)
    axes = panels(ax, 3 * len(names), (3.5, 3.1), columns=3)
    residuals, sd = targets - fitted, _row_sds(fit)[used]
    if unequal := np.ptp(sd) > 0:
        weights, residuals = weights / fit.sample.cases.precisions[used], residuals / sd[:, None]
        residuals /= np.sqrt(np.average(residuals**2, 0, weights)) + 1e-300
    for k, name in enumerate(names):
        _three(axes[3 * k : 3 * k + 3], fitted[:, k], residuals[:, k], weights, name)
        if unequal:
            axes[3 * k].set_ylabel("Residual over its row's sd")
    return drawn_on(axes)


def _row_sds(fit: Fit) -> Floats:
    """Return the sd that the model gives each row's response, up to a common factor."""
    inputs, starts = fit.sample.inputs, range(0, len(fit.sample), _MOST_POINTS)
    draws = (fit.predictor.row_dispersions(inputs.take(slice(k, k + _MOST_POINTS))) for k in starts)
    variances = np.concatenate([np.median(block[..., 0], axis=0) for block in draws])
    return np.asarray(np.sqrt(variances) / np.sqrt(fit.sample.cases.precisions.clip(1e-300)))


def quantile_residuals(fit: Fit) -> Floats:
    """Return Dunn and Smyth's randomised quantile residuals."""
    family, mean, y = fit.family, fit.fitted, fit.targets
    precisions = np.maximum(fit.sample.cases.precisions, 1e-300)[:, None]
    variance = (
        family.variance(mean) / precisions * (fit.dispersion if family.free_dispersion else 1)
    )
    low, high = (end[:, 0] for end in family.percentiles(mean, y, variance, precisions))
    return np.asarray(
        ndtri((low + generator(0).random(len(y)) * (high - low)).clip(1e-15, 1 - 1e-15))
    )


def _three(
    axes: list[Any],
    fitted: Floats,
    residuals: Floats,
    weights: Floats,
    name: Any,
    scale: float = 0.0,
) -> None:
    scale = scale or np.sqrt(np.average(residuals**2, weights=weights)) or 1.0
    order = np.argsort(residuals)
    # Evenly spaced in order of residual, so that a large table keeps its extremes.
    some = np.unique(np.linspace(0, len(order) - 1, _MOST_POINTS).round().astype(int))
    dots = {"s": 10, "color": BLUE, "alpha": 0.5 if len(order) < 1500 else 0.2, "linewidths": 0}
    size = np.sqrt(np.abs(residuals) / scale)
    for ax, y, label in ((axes[0], residuals, "Residual"), (axes[2], size, "√|Scaled residual|")):
        ax.scatter(fitted[order[some]], y[order[some]], **dots)
        bins = _bins(fitted, weights, min(int(np.sqrt(len(y)) / 2), 15))
        ax.plot(_means(bins, fitted, weights), _means(bins, y, weights), color=VERMILION)
        ax.set(xlabel=plain(f"Fitted {name}"), ylabel=label)
        ax.locator_params(axis="x", nbins=5)
    axes[0].axhline(0, color=GREY, lw=0.8)
    below = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    axes[1].scatter(ndtri(below[some]), residuals[order[some]] / scale, **dots)
    axes[1].axline((0, 0), slope=1, color=GREY, lw=0.8)
    axes[1].set(xlabel="Normal quantile", ylabel="Scaled residual")


def _binned(
    ax: Any, fitted: Floats, observed: Floats, weights: Floats, squares: Floats, name: Any
) -> None:
    bins = _bins(fitted, weights, min(int(np.sqrt(len(fitted))), _MOST_BINS))
    x, totals = _means(bins, fitted, weights), np.bincount(bins, weights)
    variance = np.bincount(bins, squares * fitted * (1 - fitted))[totals > 0]
    reach = 1.96 * np.sqrt(variance) / totals[totals > 0]
    ax.fill_between(x, -reach, reach, color=GREY, alpha=0.2, lw=0)
    ax.axhline(0, color=GREY, lw=0.8)
    ax.scatter(x, _means(bins, observed - fitted, weights), s=18, color=BLUE, zorder=3)
    ax.set(xlabel=plain(f"Fitted probability of {name}"), ylabel="Mean residual")


def _bins(values: Floats, weights: Floats, count: int) -> Any:
    """Give each row the number of its bin. Bins have about equal weight, and ties share one."""
    rank = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(rank, weights)
    return ((np.cumsum(mass) - mass / 2) / mass.sum() * max(count, 1)).astype(int)[rank]


def _means(bins: Any, values: Floats, weights: Floats) -> Floats:
    totals = np.bincount(bins, weights)
    return np.bincount(bins, weights * values)[totals > 0] / totals[totals > 0]
