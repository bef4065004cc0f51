"""The prior scale that a Bayesian network learnt for each term."""

from typing import Any

from pynnet.errors import PynnetError
from pynnet.plots.estimates import draw_estimates

_MOST_TERMS = 30


def plot_relevance(fit: Any, ax: Any = None) -> Any:
    """Draw the relevance of a `bnn`'s 30 leading terms, each with its 95% limits.

    Parameters
    ----------
    fit : BnnFit
    ax : matplotlib Axes, optional
        By default, a new figure's.

    Returns
    -------
    matplotlib Axes
    """
    if not hasattr(fit, "relevance"):
        raise PynnetError("Only a bnn has relevances. importance(fit).plot() takes any fit.")
    table = fit.relevance.head(_MOST_TERMS).reset_index()
    label = "Relevance (learnt prior scale), with 95% limits"
    return draw_estimates(table.term, table.relevance, table, label, ax, bars=True)
