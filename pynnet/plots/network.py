"""A diagram of a network's units and weights."""

from typing import Any, cast

import numpy as np
lazy from matplotlib.collections import LineCollection
lazy from matplotlib.lines import Line2D

from pynnet.arrays import Floats, moments
from pynnet.errors import PynnetError
from pynnet.models.fit import as_fit
from pynnet.models.network_fit import NetworkFit
from pynnet.plots.style import BLUE, GREY, VERMILION, panels, plain
from pynnet.predictors.predictor import output_labels

_MOST_UNITS, _MOST_WEIGHTS = 100, 5000
_THICKEST = 4.0  # points


def plot_network(fit: NetworkFit, ax: Any = None) -> Any:
    """Draw the network, with each edge's colour for its weight's sign and its width for its size.

    Weights from the inputs are shown per standard deviation, so that units do not matter, and
    widths compare only within a layer. Skip connections are dashed. Biases are left out.

    Parameters
    ----------
    fit : NetworkFit
        From `nnet`, `multinom` or `mlp`.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    fit = cast(NetworkFit, as_fit(fit))
    _check(fit)
    network = fit.network
    inputs = [plain(name, 34) for name in fit.coefnames]
    outputs = [plain(name, 24) for name in output_labels(fit.predictor)]
    counts = [network.inputs, *network.hidden, network.outputs]
    pitch = 0.12 + 0.16 * max(text.count("\n") + 1 for text in inputs + outputs)
    margins = [0.3 + 0.085 * max(map(len, "\n".join(t).split("\n"))) for t in (inputs, outputs)]
    span, own_figure = 1.2 + 1.6 * (len(counts) - 1), ax is None
    (ax,) = panels(ax, 1, (span + sum(margins), max(3.2, 0.8 + pitch * max(counts))))
    heights = [np.linspace(0.5, -0.5, k) * (1 - 1 / k) for k in counts]

    deviations = moments(fit.sample.inputs.x.T, fit.sample.weights)[1]
    for k, layer in enumerate(network.layers):
        wts = layer.of(fit.raw_wts)[:, 1:]
        main, skipping = wts[:, : counts[k]] * (deviations if k == 0 else 1), wts[:, counts[k] :]
        skipping = skipping * deviations if skipping.size else skipping
        largest = max(np.abs(main).max(), np.abs(skipping).max(initial=0)) or 1.0
        _edges(ax, main / largest, (k, heights[k]), (k + 1, heights[k + 1]), "-")
        if skipping.size:
            _edges(ax, skipping / largest, (0, heights[0]), (k + 1, heights[k + 1]), "--")

    first = 1
    for k, column in enumerate(heights):
        hidden = 0 < k < len(counts) - 1
        numbered = hidden and max(network.hidden) <= 12
        size = 380 if numbered else 90
        ax.scatter(np.full(len(column), k), column, size, "white", edgecolors="black", zorder=3)
        for j, y in enumerate(column if numbered else ()):
            ax.text(k, y, f"h{first + j}", ha="center", va="center", fontsize="small")
        first += hidden * len(column)
    for texts, k, side in ((inputs, 0, -1), (outputs, len(counts) - 1, 1)):
        align = {"ha": "left" if side > 0 else "right", "va": "center"}
        for text, y in zip(texts, heights[k], strict=True):
            ax.annotate(text, (k, y), (10 * side, 0), textcoords="offset points", **align)

    keys = [
        Line2D([], [], color=BLUE, label="positive"),
        Line2D([], [], color=VERMILION, label="negative"),
    ]
    if network.skip and network.hidden:
        keys.append(Line2D([], [], color=GREY, ls="--", label="skip"))
    ax.legend(handles=keys, ncols=3, frameon=False, loc="upper center", bbox_to_anchor=(0.5, 0))
    left, right = (0.1, 0.1) if own_figure else np.array(margins) * (len(counts) - 1) / span
    ax.set(xlim=(-left, len(counts) - 1 + right), ylim=(-0.5, 0.5))
    ax.set_axis_off()
    return ax


def _edges(
    ax: Any, wts: Floats, source: tuple[int, Floats], target: tuple[int, Floats], dashes: str
) -> None:
    """Draw weights, given as units by sources and at most 1 in size, the largest on top."""
    order = np.argsort(np.abs(wts), axis=None)[wts.size - np.count_nonzero(wts) :]
    units, sources = np.unravel_index(order, wts.shape)
    along, values = np.linspace(0, 1, 25), wts[units, sources]
    start, end = source[1][sources, None], target[1][units, None]
    y = start + (end - start) * along
    if target[0] - source[0] > 1:  # bow out, so as not to pass for two edges through a unit
        y += np.where(start + end >= 0, 0.3, -0.3) * along * (1 - along)
    x = np.broadcast_to(source[0] + (target[0] - source[0]) * along, y.shape)
    colours, widths = np.where(values > 0, BLUE, VERMILION), 0.25 + _THICKEST * np.abs(values)
    lines = list(np.dstack([x, y]))
    ax.add_collection(
        LineCollection(lines, colors=list(colours), linewidths=widths, linestyles=dashes, alpha=0.8)
    )


def _check(fit: Any) -> None:
    if not hasattr(fit, "network"):
        raise PynnetError(f"plot_network() takes a network's fit, not a {type(fit).__name__}.")
    network = fit.network
    if fit.wts.ndim > 1:
        raise PynnetError("This fit averages several networks. Draw one, such as fit.members[0].")
    if not network.inputs and not network.embeddings:
        raise PynnetError("This network has no inputs to draw.")
    units = max(network.inputs, *network.hidden, network.outputs)
    if network.embeddings or units > _MOST_UNITS or network.size > _MOST_WEIGHTS:
        raise PynnetError(
            f"A diagram can show up to {_MOST_UNITS} units in a layer and {_MOST_WEIGHTS:,} "
            "weights, and no sparse inputs. Use plot_weights(fit) or importance(fit)."
        )
