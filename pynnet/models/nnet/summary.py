"""The printed form and the summary of an `nnet` fit, in R's layout."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from pynnet.display import LINE_WIDTH, counted, r_format, r_named_vector, r_number
from pynnet.models.describe import choice_text, held_out_text, quality_text, rows_text
from pynnet.models.nnet.diagnose import steps_text
from pynnet.network.shape import Output
from pynnet.optimize.state import Status

if TYPE_CHECKING:
    from pynnet.models.nnet.fit import NnetFit

_OUTPUT_OPTIONS = {
    Output.LINEAR: " linear output units ",
    Output.LOGISTIC: "",
    Output.ENTROPY: " entropy fitting ",
    Output.SOFTMAX: " softmax modelling ",
    Output.CENSORED: " softmax modelling ",
}
_ENDINGS = {
    Status.CONVERGED: "converged",
    Status.OUT_OF_ITERATIONS: "stopped at maxit",
    Status.GIVEN_UP: "given up early",
    Status.FAILED: "failed",
}
_SAME_VALUE = 1e-3  # relative


def printed(fit: "NnetFit") -> str:
    """Return what R's ``print`` shows."""
    lines = [_title(fit)]
    if fit.design.formula is not None:
        lines.append(" ".join(["inputs:", *fit.coefnames, ""]))
        lines.append(f"output(s): {fit.design.response.name} ")
    return "\n".join([*lines, _options(fit)])


def summary_parts(fit: "NnetFit") -> list[str]:
    """Return R's summary, then the paragraphs that R lacks."""
    held_out = held_out_text(fit, *fit.held_out) if fit.held_out else ""
    notes = [choice_text(fit.choice) if fit.choice else "", steps_text(fit)]
    lines = [rows_text(fit.sample), quality_text(fit), held_out, _search(fit)]
    lines += [textwrap.fill(note, LINE_WIDTH) for note in notes]
    return [*weight_parts(fit, exact=bool(fit.choice)), "\n".join(filter(None, lines))]


def weight_parts(fit: "NnetFit", exact: bool = False) -> list[str]:
    """Return R's summary, and a key to its labels. `exact` keeps three digits in any units."""
    labels = fit.network.labels()
    cells = [f"{w:.3g}" for w in fit.wts] if exact else r_format(np.round(fit.wts, 2))
    edges = [*fit.network.biases, len(labels)]
    units = [slice(*pair) for pair in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    weights = [r_named_vector(labels[unit], cells[unit]) for unit in units]
    return ["\n".join([_title(fit), _options(fit), *weights]), _key(fit)]


def _title(fit: "NnetFit") -> str:
    return f"a {'-'.join(map(str, fit.n))} network with {fit.network.size} weights"


def _options(fit: "NnetFit") -> str:
    skip = " skip-layer connections " if fit.network.skip else ""
    first = float(np.ravel(fit.decay)[0])
    decay = f" decay={r_number(first)}" if first > 0 else ""
    return f"options were -{skip}{_OUTPUT_OPTIONS[fit.output]}{decay}"


def _key(fit: "NnetFit") -> str:
    names = [f"P({name})" if fit.lev else name for name in fit.output_names]
    outputs = [f"o{k if len(names) > 1 else ''} = {name}" for k, name in enumerate(names, 1)]
    inputs = [f"i{k} = {name}" for k, name in enumerate(fit.coefnames, 1)]
    lines = _wrapped(inputs) + _wrapped(outputs)
    if fit.output == Output.LOGISTIC:
        lines.append("The outputs are logistic, and fitted by least squares.")
    if fit.scaling is not None:
        response = " and the response" if fit.output == Output.LINEAR else ""
        lines.append(f"The weights and value refer to z-scores of the numeric inputs{response}.")
    return "\n".join(lines)


def _wrapped(items: list[str]) -> list[str]:
    lines = items[:1]
    for item in items[1:]:
        if len(lines[-1]) + len(item) + 3 > LINE_WIDTH:
            lines[-1:] = [lines[-1] + ",", item]
        else:
            lines[-1] += ", " + item
    return lines


def _search(fit: "NnetFit") -> str:
    found, recipe = fit.solutions, fit.recipe
    if recipe.limits.maxit == 0:
        ending = "with no search"
    else:
        iterations = counted(int(found.iterations[fit.winner]), "iteration")
        ending = f"{_ENDINGS[Status(fit.convergence)]} after {iterations}"
    origin = f"seed {recipe.seed}" + (f", after {recipe.drawn:,} draws" if recipe.drawn else "")
    origin = origin if recipe.random_start else "from Wts"
    text = f'Value {r_number(fit.value)}, {ending} (method="{recipe.method}", {origin})'
    if len(found.value) == 1:
        return text
    counts = np.bincount(found.convergence, minlength=len(Status))
    endings = ", ".join(f"{counts[code]} {word}" for code, word in _ENDINGS.items() if counts[code])
    near = np.count_nonzero(found.value <= np.nanmin(found.value) * (1 + _SAME_VALUE))
    return (
        f"{text}\nStart {fit.winner} of {len(found.value)}, counting from 0: {endings}; "
        f"{near} within {_SAME_VALUE:.1%} of the best"
    )
