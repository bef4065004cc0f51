"""A labelled row for each of several estimates: importances, slopes."""

from typing import Any

import numpy as np
import pandas as pd

from pynnet.plots.style import GREY, line_style, panels, plain


def draw_estimates(
    names: pd.Series,
    values: pd.Series,
    table: pd.DataFrame,
    label: str,
    ax: Any,
    bars: bool = False,
) -> Any:
    """Draw points or bars from the top down, with `table`'s limits and outputs if it has them."""
    place, labels = pd.factorize(names)
    series, outputs = pd.factorize(table.get("output", pd.Series(0, table.index)))
    texts = [plain(name, 36) for name in labels]
    lines = max(text.count("\n") + 1 for text in texts)
    pitch = max(0.1 + 0.17 * lines, 0.1 * len(outputs))
    own_figure = ax is None
    (ax,) = panels(ax, 1, (6.5, 1.2 + pitch * len(labels)))
    thickness = 0.75 / len(outputs)
    for k, output in enumerate(outputs):
        own, colour = series == k, line_style(k)["color"]
        y, name = place[own] + thickness * (k - (len(outputs) - 1) / 2), " " + plain(output, 24)
        if bars:
            ax.barh(y, values[own], thickness, color=colour, label=name, hatch="//" * (k // 7))
        else:
            ax.plot(values[own], y, "os^D"[k // 7 % 4], color=colour, ms=5, label=name)
        if "lower" in table:
            ax.hlines(y, table.lower[own], table.upper[own], color="black" if bars else colour)
    ax.axvline(0, color=GREY, lw=0.8)
    ax.set_yticks(np.arange(len(labels)), texts)
    ax.set(ylim=(len(labels) - 0.4, -0.6), xlabel=plain(label, 50))
    if len(outputs) > 1:
        outside = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if own_figure else {}
        ax.legend(frameon=False, **outside)
    return ax
