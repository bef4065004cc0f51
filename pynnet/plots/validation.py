"""Pictures of held-out scores: folds, a tuning grid, and rival models."""

from typing import Any

import numpy as np
import pandas as pd

from pynnet.plots.effects import level_ticks, panel_size
from pynnet.plots.style import BLUE, GREY, VERMILION, drawn_on, line_style, panels, plain
from pynnet.tables.values import objects


def draw_folds(table: pd.DataFrame, column: str, pooled: float, label: str, ax: Any) -> Any:
    """Draw a point for each fold's score, and a line at the pooled score."""
    (panel,) = panels(ax)
    panel.plot(table["fold"], table[column], "o", color=BLUE, alpha=0.8)
    panel.axhline(pooled, color=GREY, linestyle="--", label=f"all folds: {pooled:.4g}")
    panel.xaxis.get_major_locator().set_params(integer=True)
    panel.set(xlabel="fold", ylabel=f"held-out {label}")
    panel.legend(frameon=False)
    return panel


def draw_grid(table: pd.DataFrame, column: str, label: str, chosen: int, ax: Any) -> Any:
    """Draw a score against decay, with a line for each size and a ring round the chosen cell."""
    (panel,) = panels(ax, size=(6.5, 4.0))
    decays, best = np.unique(table["decay"]), table.iloc[chosen]
    # Decays are spaced evenly, since a logarithmic axis has no place for zero.
    for k, (size, cells) in enumerate(table.sort_values("decay").groupby("size")):
        at = np.searchsorted(decays, cells["decay"])
        panel.plot(at, cells[column], marker="o", ms=4, label=f"size {size}", **line_style(k))
    at = np.searchsorted(decays, best["decay"])
    ring = {"marker": "o", "ms": 12, "mfc": "none", "color": "black", "linestyle": "none"}
    name = "chosen, ± 1 SE" if "se" in table else "chosen"
    panel.errorbar(at, best[column], best.get("se"), label=name, linewidth=1, capsize=3, **ring)
    panel.set_xticks(range(len(decays)), [f"{decay:.3g}" for decay in decays])
    panel.set(xlabel="decay", ylabel=label)
    panel.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return panel


def draw_ranking(scores: pd.Series, errors: pd.Series | None, label: str, ax: Any) -> Any:
    """Draw each model's score, best first, with two standard errors of its gap to the best."""
    (panel,) = panels(ax, size=(6.5, 1.4 + 0.4 * len(scores)))
    rows = np.arange(len(scores))
    panel.axvline(scores.iloc[0], color=GREY, linewidth=0.8, linestyle="--")
    if errors is not None:
        panel.errorbar(scores[1:], rows[1:], xerr=2 * errors[1:], fmt="none", color=BLUE, capsize=3)
        label += "\nbars: ± 2 SE of the difference from the best"
    panel.scatter(scores, rows, c=[VERMILION] + [BLUE] * (len(rows) - 1), zorder=3)
    panel.set_yticks(rows, [plain(name) for name in scores.index])
    panel.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    return panel


def draw_curves(table: pd.DataFrame, label: str, ax: Any) -> Any:
    """Draw a panel for each `variable`, with each `model`'s `fit` by `value` or `level`."""
    variables, models = table["variable"].unique(), list(table["model"].unique())
    own = table.groupby("variable", sort=False)["level"]
    factors = {name: levels.dropna().unique() for name, levels in own if levels.notna().any()}
    axes = panels(
        ax, len(variables), panel_size(list(factors.values()), len(variables)), sharey=True
    )
    for panel, variable in zip(axes, variables, strict=True):
        cells, levels = table[table["variable"] == variable], list(factors.get(variable, ()))
        for model, curve in cells.groupby("model", sort=False):
            k = models.index(model)
            if levels:
                shift = 0.5 * (k - (len(models) - 1) / 2) / len(models)
                at = [levels.index(value) + shift for value in curve["level"]]
                panel.plot(at, curve["fit"], "o", color=line_style(k)["color"])
            else:
                panel.plot(curve["value"].tolist(), curve["fit"], **line_style(k))
        if levels:
            level_ticks(panel, objects(levels))
            panel.set_xlim(-0.5, len(levels) - 0.5)
        panel.set_xlabel(plain(variable))
        if ax is not None or panel.get_subplotspec().is_first_col():
            panel.set_ylabel(plain(label))
    keys = [axes[0].plot([], [], **line_style(k))[0] for k in range(len(models))]
    axes[0].legend(keys, [plain(model) for model in models], frameon=False, fontsize="small")
    return drawn_on(axes)
