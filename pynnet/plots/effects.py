"""Effect curves with their bands and rugs, and surfaces for two variables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib.lines import Line2D

from pynnet.arrays import Floats
from pynnet.plots.style import GREY, PALETTE, drawn_on, line_style, panels, plain

_MOST_LINES, _MOST_TICKS = 7, 80
_MARKERS = "os^Dv<>"


class Axis(NamedTuple):
    """A variable that varies: its values on the grid and, unless a factor, some from the data."""

    name: str
    values: Any
    rug: Floats | None


class Panel(NamedTuple):
    """A curve or surface. `limits` is the fit, or that and its limits, by points by outputs."""

    axes: tuple[Axis, ...]
    limits: Floats
    classes: Any  # of the rows in the rugs, or None


def draw_effects(
    drawn: Sequence[Panel], label: str, outputs: Sequence[Any], classes: Any, ax: Any
) -> Any:
    """Draw curves on one scale, or one surface."""
    if len(drawn[0].axes) == 2:
        return drawn_on(_surfaces(drawn[0], label, outputs, classes, ax))
    if classes is None and len(outputs) > 1:  # several responses, each in its own units
        pairs = [(panel, k) for k in range(len(outputs)) for panel in drawn]
        rows: dict[str, Any] = {"columns": len(drawn), "sharey": "row"} if len(drawn) <= 5 else {}
        axes = panels(ax, len(pairs), _size(drawn, len(pairs)), **rows)
        for axes_, (panel, k) in zip(axes, pairs, strict=True):
            _curves(axes_, panel.axes[0], panel.limits[..., k : k + 1], [outputs[k]])
            axes_.set_ylabel(plain(outputs[k], 24))
        return drawn_on(axes)
    axes = panels(ax, len(drawn), _size(drawn, len(drawn)), sharey=True)
    for axes_, panel in zip(axes, drawn, strict=True):
        _curves(axes_, panel.axes[0], panel.limits, outputs)
        if ax is not None or axes_.get_subplotspec().is_first_col():
            axes_.set_ylabel(plain(label, 26))
    if len(outputs) > 1:
        _legend(axes[0], None, own_figure=ax is None)
    return drawn_on(axes)


def draw_by(
    drawn: Sequence[Panel], label: str, outputs: Sequence[Any], classes: Any, ax: Any
) -> Any:
    """Draw a panel for each variable and output, with a curve for each value of the second axis."""
    pairs = [(panel, k) for k in range(len(outputs)) for panel in drawn]
    several = len(outputs) > 1
    columns = len(drawn) if several and 1 < len(drawn) <= 5 else None
    same_units = not several or classes is not None
    axes = panels(ax, len(pairs), _size(drawn, len(pairs)), columns, sharey=same_units)
    for axes_, (panel, k) in zip(axes, pairs, strict=True):
        names = [f"{v:.4g}" if isinstance(v, float) else v for v in panel.axes[1].values]
        _curves(axes_, panel.axes[0], panel.limits[..., k], names)
        name = (f"P({outputs[k]})" if classes else outputs[k]) if several else label
        axes_.set_ylabel(plain(name, 26))
    _legend(axes[0], plain(drawn[0].axes[1].name, 18), ax is None)
    return drawn_on(axes)


def _size(drawn: Sequence[Panel], count: int) -> tuple[float, float]:
    return panel_size([panel.axes[0].values for panel in drawn if panel.axes[0].rug is None], count)


def panel_size(factors: Sequence[Any], count: int) -> tuple[float, float]:
    """Return the size of each of so many panels, with room to label these factors' levels."""
    width, height = (5.5, 3.8) if count == 1 else (3.1, 2.7)
    most = min(max(map(len, factors), default=0), _MOST_TICKS)
    upright = max(map(_upright_letters, factors), default=0)
    return max(width, 0.7 + 0.15 * most), height + 0.065 * upright


def _curves(ax: Any, axis: Axis, limits: Floats, names: Sequence[Any]) -> None:
    """Draw a line, or for a factor a set of points, for each entry of the last axis."""
    for k, name in enumerate(names):
        style, (fit, *band) = line_style(k), limits[..., k]
        colour, label = style["color"], " " + plain(name, 24)  # a leading _ would hide it
        if axis.rug is None:
            x = np.arange(len(fit)) + 0.4 * (k - (len(names) - 1) / 2) / len(names)
            ax.plot(x, fit, _MARKERS[k // len(PALETTE) % 7], color=colour, ms=5, label=label)
            if band:
                ax.vlines(x, *band, color=colour)
        else:
            order = np.argsort(axis.values)
            x, marker = axis.values[order], "o" if len(order) <= 2 else ""
            ax.plot(x, fit[order], marker=marker, ms=5, label=label, **style)
            if band:
                ax.fill_between(x, band[0][order], band[1][order], color=colour, alpha=0.2, lw=0)
    ax.set_xlabel(plain(axis.name, 28))
    if axis.rug is None:
        level_ticks(ax, axis.values)
        ax.set_xlim(-0.5, len(axis.values) - 0.5)
        return
    inside = axis.rug[(axis.rug >= axis.values.min()) & (axis.rug <= axis.values.max())]
    ax.vlines(inside, 0, 0.035, GREY, lw=0.5, alpha=0.5, transform=ax.get_xaxis_transform())
    ax.locator_params(axis="x", nbins=4)
    ax.margins(y=0.08)


def _upright_letters(levels: Any) -> int:
    """Return the length of the longest tick label if they are too crowded to lie flat, or 0."""
    longest = max(len(str(level)) for level in levels)
    return min(longest, 24) if len(levels) * (longest + 1) > 30 else 0


def level_ticks(ax: Any, levels: Any) -> None:
    """Label a factor's levels along the x axis, upright if they are crowded."""
    places = np.arange(len(levels))[:: -(-len(levels) // _MOST_TICKS)]
    crowded = _upright_letters(levels) > 0
    texts = [str(level) for level in levels[places]]
    # Levels tend to differ at one end or the other.
    labels = [plain(text if len(text) <= 24 else f"{text[:15]}…{text[-8:]}") for text in texts]
    ax.set_xticks(places, labels, **({"rotation": 90, "fontsize": "small"} if crowded else {}))


def _legend(ax: Any, title: str | None, own_figure: bool, handles: Any = None) -> None:
    handles = handles or ax.get_legend_handles_labels()[0]
    options: dict[str, Any] = {"title": title, "frameon": False, "ncols": -(-len(handles) // 12)}
    if own_figure:
        figure = ax.figure
        box = figure.legend(handles=handles, loc="outside right upper", **options)
        width, height = box.get_window_extent().size / figure.dpi + 0.2
        figure.set_size_inches(figure.get_figwidth() + width, max(figure.get_figheight(), height))
    else:
        ax.legend(handles=handles, **options)


def _surfaces(panel: Panel, label: str, outputs: Sequence[Any], classes: Any, ax: Any) -> list[Any]:
    first, second = panel.axes
    limits = panel.limits
    if _is_few(first) and not _is_few(second):
        first, second, limits = second, first, limits.swapaxes(1, 2)
    if classes is not None and not _is_few(second) and first.rug is not None:
        axes = panels(ax, 1, (5.2, 4.4))
        _class_map(axes[0], panel, classes, ax is None)
        return axes
    axes = panels(ax, len(outputs), (5.5, 4.0) if len(outputs) == 1 else (4.0, 3.2))
    for k, (axes_, output) in enumerate(zip(axes, outputs, strict=True)):
        name = label if len(outputs) == 1 else f"P({output})" if classes else output
        if _is_few(second):
            names = [f"{v:.4g}" if isinstance(v, float) else v for v in second.values]
            _curves(axes_, first, limits[..., k], names)
            axes_.set_ylabel(plain(name, 26))
        else:
            _contours(axes_, first, second, limits[0, ..., k], name)
    if _is_few(second):
        _legend(axes[0], plain(second.name, 18), ax is None)
    return axes


def _is_few(axis: Axis) -> bool:
    """Tell whether a variable is better shown as separate lines."""
    return axis.rug is None or len(axis.values) <= _MOST_LINES


def _contours(ax: Any, first: Axis, second: Axis, heights: Floats, name: Any) -> None:
    x, y, heights = _in_order(first, second, heights)
    filled = ax.contourf(x, y, heights, levels=12, cmap="viridis")
    ax.figure.colorbar(filled, ax=ax, label=plain(name))
    ax.scatter(first.rug, second.rug, s=7, c="white", edgecolors="black", linewidths=0.3)
    _frame(ax, first, second)


def _class_map(ax: Any, panel: Panel, classes: Sequence[Any], own_figure: bool) -> None:
    first, second = panel.axes
    x, y, shares = _in_order(first, second, panel.limits[0])
    if shares.shape[-1] == 1:
        shares = np.dstack([1 - shares, shares])
    scores, handles = np.log(shares + 1e-300), []  # logs cross more nearly in straight lines
    for k, name in enumerate(classes):
        colour, marker = line_style(k)["color"], _MARKERS[(k + k // len(PALETTE)) % 7]
        lead = scores[..., k] - np.delete(scores, k, axis=-1).max(axis=-1)
        if (lead > 0).any():
            ax.contourf(x, y, lead, [0, 1e3], colors=[colour], alpha=0.15)
        if (lead > 0).any() and (lead < 0).any():
            ax.contour(x, y, lead, [0], colors="black", linewidths=0.8)
        if panel.classes is not None:
            own = panel.classes == k
            points = np.asarray(first.rug)[own], np.asarray(second.rug)[own]
            ax.scatter(*points, s=14, color=colour, marker=marker, linewidths=0)
        handles.append(Line2D([], [], color=colour, marker=marker, ls="", label=plain(name, 24)))
    _frame(ax, first, second)
    _legend(ax, None, own_figure, handles)


def _in_order(first: Axis, second: Axis, values: Floats) -> tuple[Floats, Floats, Floats]:
    across, up = np.argsort(first.values), np.argsort(second.values)
    return first.values[across], second.values[up], values[across][:, up].swapaxes(0, 1)


def _frame(ax: Any, first: Axis, second: Axis) -> None:
    ax.set(xlabel=plain(first.name), xlim=(first.values.min(), first.values.max()))
    ax.set(ylabel=plain(second.name), ylim=(second.values.min(), second.values.max()))
