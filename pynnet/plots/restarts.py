"""Where the random starts of a fit ended."""

from typing import Any

import numpy as np
lazy from matplotlib.ticker import MaxNLocator

from pynnet.errors import PynnetError
from pynnet.models.fit import as_fit
from pynnet.optimize.state import Status
from pynnet.plots.style import BLUE, VERMILION, panels


def plot_restarts(fit: Any, ax: Any = None) -> Any:
    """Draw a histogram of the criterion at the end of each start.

    A best value that many starts share is probably the lowest there is. One that stands alone
    calls for more restarts.

    Parameters
    ----------
    fit : NnetFit
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    table = getattr(as_fit(fit), "restarts", None)
    if table is None:
        raise PynnetError("plot_restarts() takes a fit from nnet(), which has random starts.")
    table = table[np.isfinite(table.value)]
    values, converged = table.value.to_numpy(), (table.convergence == Status.CONVERGED).to_numpy()
    best = values.min()
    reach = max(np.ptp(values), 0.01 * abs(best)) or 1.0  # smaller gaps are the same minimum
    (ax,) = panels(ax, 1, (5.5, 3.6))
    edges = best + reach * np.linspace(-0.0125, 1.0125, 42)
    done, other = (np.histogram(values[own], edges)[0] for own in (converged, ~converged))
    bars = {"x": edges[:-1], "width": edges[1] - edges[0], "align": "edge", "edgecolor": "white"}
    if done.any():
        ax.bar(height=done, color=BLUE, label="converged", **bars)
    if other.any():
        ax.bar(
            height=other, bottom=done, color=VERMILION, hatch="//", label="stopped early", **bars
        )
    ax.axvline(best, color="black", ls="--", lw=1, label=f"best: {best:.6g}")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.locator_params(axis="x", nbins=6)
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.set(xlabel="Criterion at the end of the search", ylabel="Starts")
    ax.set_ylim(0, 1.3 * (done + other).max())
    ax.legend(frameon=False, loc="upper right")
    return ax
