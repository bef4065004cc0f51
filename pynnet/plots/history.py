"""Learning curves."""

from typing import Any, cast

from pynnet.errors import PynnetError
from pynnet.families.scorer import loss_name
from pynnet.models.fit import as_fit
from pynnet.models.mlp.fit import MlpFit
from pynnet.plots.style import BLUE, GREY, VERMILION, drawn_on, panels


def plot_history(fit: MlpFit, ax: Any = None) -> Any:
    """Draw an `mlp`'s loss, and its accuracy or MAE, by epoch, beside what chance scores.

    Parameters
    ----------
    fit : MlpFit
    ax : two matplotlib Axes, optional

    Returns
    -------
    array of Axes
    """
    fit = cast(MlpFit, as_fit(fit))
    if not hasattr(fit, "history"):
        raise PynnetError("Only an mlp() has epochs. For nnet(), see plot_restarts.")
    history, axes = fit.history, panels(ax, 2, (4.6, 3.6))
    loss = loss_name(fit.family).capitalize()
    labels = {"loss": loss, "accuracy": "Accuracy", "mae": "Mean absolute error"}
    for panel, (column, chance) in zip(axes, fit.baselines.items(), strict=True):
        panel.plot(history[column], color=BLUE, label="training")
        if f"validation_{column}" in history:
            panel.plot(history[f"validation_{column}"], color=VERMILION, label="validation")
        for (name, level), dashes in zip(chance.items(), ("--", ":"), strict=False):
            panel.axhline(level, color=GREY, linestyle=dashes, linewidth=1, label=name)
        if fit.epoch < history.index[-1]:
            panel.axvline(fit.epoch, color="black", linewidth=0.8, label="epoch kept")
        panel.set(xlabel="Epoch", ylabel=labels[column], ylim=(0, None))
        panel.locator_params(axis="x", integer=True)
    axes[-1].legend(fontsize="small", edgecolor="none")
    return drawn_on(axes)
