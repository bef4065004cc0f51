"""The printed form and the summary of an `mlp` fit."""

from typing import TYPE_CHECKING

from pynnet.display import Part, counted, r_number
from pynnet.models.describe import quality_text, rows_text
from pynnet.network.shape import Output

if TYPE_CHECKING:
    from pynnet.models.mlp.fit import MlpFit

_OUTPUTS = {
    Output.LINEAR: "linear outputs",
    Output.ENTROPY: "logistic outputs with cross-entropy",
    Output.SOFTMAX: "softmax outputs",
}
_LISTED_INPUTS = 12


def printed(fit: "MlpFit") -> str:
    """Name the network, its inputs and its options."""
    recipe, inputs = fit.recipe, fit.coefnames[:_LISTED_INPUTS]
    if len(fit.coefnames) > len(inputs):
        inputs.append(f"and {len(fit.coefnames) - len(inputs):,} more")
    inputs += [f"{bag.name} [{len(bag.tokens):,}]" for bag in fit.sample.inputs.bags]
    options = [f"{recipe.activation.name.lower()} units", _OUTPUTS[fit.output]]
    amounts = {"dropout": recipe.dropout, "decay": recipe.decay}
    options += [f"{name}={r_number(value)}" for name, value in amounts.items() if value]
    return (
        f"a {'-'.join(map(str, fit.n))} network with {fit.network.size:,} weights\n"
        f"inputs: {' '.join(inputs)}\n"
        f"output(s): {fit.design.response.name}\n"
        f"options were - {', '.join(options)}"
    )


def summary_parts(fit: "MlpFit") -> list[Part]:
    """Return the printed form, the training, a few epochs' scores and the fit's quality."""
    last = len(fit.scores) - 1
    shown = sorted({*(last * k // 4 for k in range(5)), fit.epoch})
    rows = rows_text(fit.sample)
    if fit.held_out.any():
        rows += f", with the {fit.held_out.sum():,} held out for validation"
    return [printed(fit), _training(fit), fit.history.loc[shown], f"{rows}\n{quality_text(fit)}"]


def _training(fit: "MlpFit") -> str:
    recipe, last = fit.recipe, len(fit.scores) - 1
    if recipe.optimizer == "bfgs":
        lines = [f"Trained by BFGS for {counted(last, 'iteration')} (seed {recipe.seed})"]
    else:
        lines = [
            f"Trained by {recipe.optimizer} for {counted(last, 'epoch')} in batches of "
            f"{recipe.batch_size} (learning_rate={recipe.learning_rate:g}, seed {recipe.seed})"
        ]
    if recipe.patience is not None:
        lines.append(
            f"The weights are from epoch {fit.epoch}, which had the least validation loss."
        )
    if fit.scaling is not None and fit.coefnames:
        scale = "scaled to [0, 1]" if recipe.standardize == "minmax" else "as z-scores"
        lines.append(f"The weights refer to the numeric inputs {scale}.")
    return "\n".join(lines)
