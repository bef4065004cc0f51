"""Pictures that judge a classifier: the confusion matrix, ROC curves and calibration."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.colors import PowerNorm

from pynnet.plots.style import GREY, PALETTE, line_style, panels, plain

_MOST_TICKS, _MOST_NUMBERED, _NAMED_OF_MANY = 60, 50, 5


def draw_confusion(matrix: pd.DataFrame, title: str, ax: Any = None) -> Any:
    """Draw observed by predicted classes, shaded by each cell's share of its row."""
    cells, size = matrix.to_numpy(), len(matrix)
    side = float(np.clip(3 + 0.22 * size, 4.2, 12))
    (axes,) = panels(ax, size=(side + 1, side))
    totals = cells.sum(axis=1, keepdims=True)
    shares = cells / np.where(totals > 0, totals, 1)
    # The root scale keeps rare mistakes visible beside a strong diagonal.
    image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), interpolation="nearest")
    bar = axes.figure.colorbar(image, ax=axes, shrink=0.7, ticks=[0, 0.05, 0.25, 0.5, 0.75, 1])
    bar.set_label("Share of the observed class")

    box = axes.get_window_extent()
    points = 72 * min(box.width, box.height) / axes.figure.dpi / size  # the side of a cell
    step = -(-size // _MOST_TICKS)
    labels = [_one_line(name) for name in matrix.index[::step]]
    font = min(10.0, 0.7 * points * step)
    upright = 0.6 * font * max(map(len, labels)) > points * step
    axes.set_xticks(range(0, size, step), labels, fontsize=font, rotation=90 * upright)
    axes.set_yticks(range(0, size, step), labels, fontsize=font)
    axes.set(xlabel="Predicted", ylabel="Observed", title=title)
    if size <= _MOST_NUMBERED:
        for row, column in zip(*np.nonzero(cells), strict=True):
            count = cells[row, column]
            text = f"{count:.0f}" if count >= 10 else f"{count:.2g}"
            style = {"fontsize": min(10.0, 0.55 * points, 1.4 * points / len(text))}
            colour = "white" if shares[row, column] > 0.4 else "black"
            axes.text(column, row, text, ha="center", va="center", color=colour, **style)
    return axes


def draw_roc(table: pd.DataFrame, areas: pd.Series, ax: Any = None) -> Any:
    """Draw each class's curve. Of many classes, only those with the least area get a colour."""
    axes = _unit_square(ax, "False positive rate", "True positive rate")
    many = len(areas) > len(PALETTE)
    named = list(areas.nsmallest(_NAMED_OF_MANY).index if many else areas.index)
    lines = {}
    for name, curve in table.groupby("class", sort=False):
        faint = {"color": "#CCCCCC", "linewidth": 0.7, "zorder": 1}
        style = line_style(named.index(name)) if name in named else faint
        (lines[name],) = axes.plot(
            curve["false_positive_rate"], curve["true_positive_rate"], **style
        )
    axes.legend(
        [lines[name] for name in named],
        [f"{_one_line(name)}: {areas[name]:.3f}" for name in named],
        title=f"Lowest AUC of {len(areas)}" if many else "AUC",
        loc="lower right",
        frameon=False,
    )
    return axes


def draw_calibration(table: pd.DataFrame, ax: Any = None) -> Any:
    """Draw each bin's observed share, with its interval, against its predicted probability."""
    axes = _unit_square(ax, "Predicted probability", "Observed share")
    lines, labels = [], []
    for k, (name, bins) in enumerate(table.groupby("class", sort=False)):
        style = line_style(k)
        axes.vlines(bins["predicted"], bins["lower"], bins["upper"], style["color"], alpha=0.35)
        lines += axes.plot(bins["predicted"], bins["observed"], marker="o", markersize=4, **style)
        labels.append(_one_line(name))
    axes.legend(lines, labels, loc="best", frameon=False, ncols=1 + len(lines) // 15)
    return axes


def _unit_square(ax: Any, across: str, up: str) -> Any:
    (axes,) = panels(ax, size=(5.0, 5.0))
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1, zorder=0)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up, aspect="equal")
    return axes


def _one_line(name: object) -> str:
    lines = textwrap.wrap(str(name), 24) or [""]
    return plain(lines[0] + "…" if len(lines) > 1 else lines[0])
