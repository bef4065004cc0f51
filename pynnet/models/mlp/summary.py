"""The printed form and the summary of an `mlp` fit."""

import pandas as pd

from pynnet.arrays import Bools
from pynnet.display import Part, counted, r_number
from pynnet.families.binomial import BINOMIAL
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.models.describe import outliers_text, quality_text, rows_text
from pynnet.models.mlp.arguments import MlpArguments
from pynnet.models.network_fit import NetworkFit

_OUTPUTS = {
    GAUSSIAN: "linear outputs",
    BINOMIAL: "logistic outputs with cross-entropy",
    MULTINOMIAL: "softmax outputs",
}
_LISTED_INPUTS = 12


def printed(fit: NetworkFit, recipe: MlpArguments) -> str:
    """Name the network, its inputs and its options."""
    inputs = fit.coefnames[:_LISTED_INPUTS]
    if len(fit.coefnames) > len(inputs):
        inputs.append(f"and {len(fit.coefnames) - len(inputs):,} more")
    inputs += [f"{bag.name} [{len(bag.tokens):,}]" for bag in fit.sample.inputs.bags]
    options = [f"{recipe.activation} units", _OUTPUTS.get(fit.family, f"{fit.family} family")]
    amounts = {"dropout": recipe.dropout, "decay": recipe.decay}
    options += [f"{name}={r_number(value)}" for name, value in amounts.items() if value]
    return (
        f"a {'-'.join(map(str, fit.n))} network with {fit.network.size:,} weights\n"
        f"inputs: {' '.join(inputs)}\n"
        f"output(s): {fit.design.response.name}\n"
        f"options were - {', '.join(options)}"
    )


def summary_parts(
    fit: NetworkFit, recipe: MlpArguments, history: pd.DataFrame, epoch: int, held_out: Bools
) -> list[Part]:
    """Return the printed form, the training, a few epochs' scores and the fit's quality."""
    last = len(history) - 1
    shown = sorted({*(last * k // 4 for k in range(5)), epoch})
    rows = rows_text(fit.sample)
    if held_out.any():
        rows += f", with the {held_out.sum():,} held out for validation"
    return [
        printed(fit, recipe),
        _training(fit, recipe, last, epoch),
        history.loc[shown],
        "\n".join(filter(None, [rows, quality_text(fit), outliers_text(fit.sample)])),
    ]


def _training(fit: NetworkFit, recipe: MlpArguments, last: int, epoch: int) -> str:
    if recipe.optimizer == "bfgs":
        lines = [f"Trained by BFGS for {counted(last, 'iteration')} (seed {recipe.seed})"]
    else:
        lines = [
            f"Trained by {recipe.optimizer} for {counted(last, 'epoch')} in batches of "
            f"{recipe.batch_size} (learning_rate={recipe.rate:g}, seed {recipe.seed})"
        ]
    if recipe.patience is not None:
        step = "iteration" if recipe.optimizer == "bfgs" else "epoch"
        lines.append(f"The weights are from {step} {epoch}, which had the least validation loss.")
    if fit.scaling is not None and fit.coefnames:
        scale = "scaled to [0, 1]" if recipe.standardize == "minmax" else "as z-scores"
        lines.append(f"The weights refer to the numeric inputs {scale}.")
    return "\n".join(lines)
