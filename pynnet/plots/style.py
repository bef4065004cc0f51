"""The look that all pictures share. Nothing here changes matplotlib's global settings."""

import textwrap
from typing import Any

import numpy as np
lazy from matplotlib import pyplot

from pynnet.errors import PynnetError

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#666666"
PALETTE = (BLUE, VERMILION, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")


def line_style(k: int) -> dict[str, str]:
    """Return the colour and dashes of the k-th line."""
    return {"color": PALETTE[k % len(PALETTE)], "linestyle": _DASHES[k // len(PALETTE) % 4]}


def plain(text: object, width: int = 32) -> str:
    """Wrap the user's text, and keep matplotlib from reading it as mathematics."""
    lines = textwrap.wrap(str(text), width, max_lines=3, placeholder=" …") or [""]
    return "\n".join(lines).replace("$", r"\$")


def panels(
    ax: Any,
    count: int = 1,
    size: tuple[float, float] = (6.0, 4.0),
    columns: int | None = None,
    **options: Any,
) -> list[Any]:
    """Return `count` axes: the caller's, or a new grid in which each has about this `size`."""
    if ax is not None:
        axes = list(np.ravel(np.asarray(ax, object)))
        if not all(hasattr(each, "plot") and hasattr(each, "figure") for each in axes):
            raise PynnetError(f"ax must be matplotlib Axes, not {type(ax).__name__}.")
        if len(axes) < count:
            raise PynnetError(f"This picture has {count} panels, but ax has {len(axes)}.")
        return axes[:count]
    columns = columns or (count if count <= 3 else int(np.ceil(np.sqrt(count))))
    rows = -(-count // columns)
    figsize = size[0] * columns, size[1] * rows
    _, grid = pyplot.subplots(rows, columns, figsize=figsize, layout="constrained", **options)
    axes = list(np.ravel(grid))
    for spare in axes[count:]:
        spare.remove()
    for panel in axes[:count]:
        panel.spines[["top", "right"]].set_visible(False)
    return axes[:count]


def drawn_on(axes: list[Any]) -> Any:
    """Return what a plot function hands back: the one Axes, or an array of them."""
    return axes[0] if len(axes) == 1 else np.array(axes, dtype=object)
