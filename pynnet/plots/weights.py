"""The first layer's weights, drawn as images."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from pynnet.arguments import as_list, whole_number
from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.models.fit import as_fit
from pynnet.models.network_fit import NetworkFit
from pynnet.plots.style import drawn_on, panels, plain

_NAMED_INPUTS, _MOST_TILES = 40, 64


def plot_weights(
    fit: NetworkFit,
    shape: tuple[int, int] | None = None,
    units: Sequence[int] | None = None,
    ax: Any = None,
) -> Any:
    """Draw the weights from the inputs to the first layer: red if positive, blue if negative.

    Parameters
    ----------
    fit : NnetFit or MlpFit
    shape : (rows, columns), optional
        For inputs that are pixels: draw each unit as a picture of this shape. Otherwise there is
        one image, with a row for each unit. Of many words, it shows the 40 with most weight.
    units : sequence of int, optional
        The units to draw, counted from 0; by default all, or the first 64 pictures.
    ax : matplotlib Axes, optional
        With `shape`, one for each unit.

    Returns
    -------
    Axes or array of Axes
    """
    fit = cast(NetworkFit, as_fit(fit))
    if not hasattr(fit, "network") or fit.wts.ndim != 1:
        raise PynnetError("plot_weights draws a single network, such as nnet() or mlp() returns.")
    weights, names = _first_layer(fit)
    if not names:
        raise PynnetError("This network has no inputs to draw.")
    every = range(len(weights) if shape is None else min(len(weights), _MOST_TILES))
    chosen = [whole_number("each of units", k) for k in as_list(every if units is None else units)]
    if not chosen or max(chosen) >= len(weights):
        raise PynnetError(f"units must be among 0 to {len(weights) - 1}, not {units!r}.")
    weights, letter = weights[chosen], "h" if fit.network.hidden else "o"
    labels, reach = [f"{letter}{unit + 1}" for unit in chosen], np.abs(weights).max() or 1.0
    look = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "interpolation": "nearest"}
    if shape is None:
        axes = panels(ax, size=(8.0, 3.8 + 0.07 * min(max(len(str(n)) for n in names), 60)))
        image = _draw_matrix(axes[0], weights, labels, names, bool(fit.network.embeddings), look)
    else:
        sides = [whole_number("each side of shape", side, 1) for side in as_list(shape)]
        if len(sides) != 2 or sides[0] * sides[1] != len(names):
            raise PynnetError(f"shape={shape!r} does not hold this fit's {len(names):,} inputs.")
        axes = panels(ax, len(chosen), (1.5, 1.5))
        for panel, unit, label in zip(axes, weights, labels, strict=True):
            image = panel.imshow(unit.reshape(sides), **look)
            panel.set_title(label, fontsize="small")
            panel.set_axis_off()
    axes[0].figure.colorbar(image, ax=axes, label="Weight", shrink=0.8)
    return drawn_on(axes)


def _first_layer(fit: NetworkFit) -> tuple[Floats, list[str]]:
    """Return the weights as units by inputs, and the inputs' names."""
    network, names, bags = fit.network, fit.coefnames, fit.sample.inputs.bags
    blocks = [network.layers[0].of(fit.wts)[:, 1 : 1 + network.width]]
    names += [f"{bag.name} {k + 1}" for bag in bags for k in range(bag.dim or 0)]
    for bag, place in zip(bags, network.embedding_places, strict=True):
        if bag.dim is None:
            blocks.append(place.of(fit.wts).T)
            names += map(str, bag.tokens)
    return np.hstack(blocks), names


def _draw_matrix(
    panel: Any, weights: Floats, units: list[str], names: list[str], sparse: bool, look: Any
) -> Any:
    title = "Input"
    if sparse and len(names) > _NAMED_INPUTS:
        strongest = np.argsort(-np.square(weights).sum(axis=0))[:_NAMED_INPUTS]
        strongest = strongest[np.argsort(weights[0, strongest])]
        title = f"The {_NAMED_INPUTS} inputs with most weight, of {len(names):,}"
        weights, names = weights[:, strongest], [names[j] for j in strongest]
    image = panel.imshow(weights, aspect="auto", **look)
    if len(names) <= _NAMED_INPUTS:
        labels = [plain(name, 24 if len(names) < 15 else 60) for name in names]
        panel.set_xticks(range(len(names)), labels, rotation=90, fontsize="small")
    step = -(-len(units) // 20)
    panel.set_yticks(range(0, len(units), step), units[::step], fontsize="small")
    panel.set(xlabel=title, ylabel="Unit")
    return image
