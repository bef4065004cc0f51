"""The printed form and the summary of an `nnet` fit, in R's layout."""

import textwrap

import numpy as np

from pynnet.arrays import Floats
from pynnet.display import LINE_WIDTH, counted, r_format, r_named_vector, r_number
from pynnet.families.binomial import BINOMIAL, LOGISTIC_SQUARES
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import CENSORED, MULTINOMIAL
from pynnet.models.describe import held_out_text, outliers_text, quality_text, rows_text
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet.diagnose import steps_text
from pynnet.models.nnet.minimum import Minimum
from pynnet.optimize.state import Status
from pynnet.predictors.predictor import output_labels

_OUTPUT_OPTIONS = {
    GAUSSIAN: " linear output units ",
    LOGISTIC_SQUARES: "",
    BINOMIAL: " entropy fitting ",
    MULTINOMIAL: " softmax modelling ",
    CENSORED: " softmax modelling ",
}
_STATUSES = {
    Status.CONVERGED: "converged",
    Status.OUT_OF_ITERATIONS: "stopped at maxit",
    Status.GIVEN_UP: "given up early",
    Status.FAILED: "failed",
}
_SAME_VALUE = 1e-3  # relative


def printed(fit: NetworkFit, decay: float | Floats) -> str:
    """Return what R's ``print`` shows."""
    lines = [_title(fit)]
    if fit.design.formula is not None:
        lines.append(" ".join(["inputs:", *fit.coefnames, ""]))
        lines.append(f"output(s): {fit.design.response.name} ")
    return "\n".join([*lines, _options(fit, decay)])


def summary_parts(minimum: Minimum, held_out: tuple[float, str] | None) -> list[str]:
    """Return R's summary, then the paragraphs that R lacks."""
    fit, penalty = minimum.fit, minimum.penalty
    lines = [rows_text(fit.sample), quality_text(fit)]
    lines += [held_out_text(fit, *held_out) if held_out else "", _search(minimum)]
    lines += [textwrap.fill(note, LINE_WIDTH) for note in (penalty.describe(), steps_text(minimum))]
    lines.append(outliers_text(fit.sample))
    return [*weight_parts(fit, penalty.decay, penalty.chosen), "\n".join(filter(None, lines))]


def weight_parts(fit: NetworkFit, decay: float | Floats, exact: bool = False) -> list[str]:
    """Return R's summary, and a key to its labels. `exact` keeps three digits in any units."""
    labels = fit.network.labels()
    cells = [f"{w:.3g}" for w in fit.wts] if exact else r_format(np.round(fit.wts, 2))
    edges = [*fit.network.biases, len(labels)]
    units = [slice(*pair) for pair in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    weights = [r_named_vector(labels[unit], cells[unit]) for unit in units]
    return ["\n".join([_title(fit), _options(fit, decay), *weights]), _key(fit)]


def _title(fit: NetworkFit) -> str:
    return f"a {'-'.join(map(str, fit.n))} network with {fit.network.size} weights"


def _options(fit: NetworkFit, decay: float | Floats) -> str:
    skip = " skip-layer connections " if fit.network.skip else ""
    kind = _OUTPUT_OPTIONS.get(fit.family, f" {fit.family} family ")
    first = float(np.ravel(decay)[0])
    shown = f" decay={r_number(first)}" if first > 0 else ""
    return f"options were -{skip}{kind}{shown}"


def _key(fit: NetworkFit) -> str:
    names = output_labels(fit.predictor)
    outputs = [f"o{k if len(names) > 1 else ''} = {name}" for k, name in enumerate(names, 1)]
    inputs = [f"i{k} = {name}" for k, name in enumerate(fit.coefnames, 1)]
    lines = _wrapped(inputs) + _wrapped(outputs)
    if fit.family == LOGISTIC_SQUARES:
        lines.append("The outputs are logistic, and fitted by least squares.")
    if fit.scaling is not None:
        response = " and the response" if fit.family.identity else ""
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


def _search(minimum: Minimum) -> str:
    found, model = minimum.solutions, minimum.model
    seed, drawn = model.position
    if model.control.maxit == 0:
        ending = "with no search"
    else:
        iterations = counted(int(found.iterations[minimum.winner]), "iteration")
        ending = f"{_STATUSES[minimum.status]} after {iterations}"
    origin = f"seed {seed}" + (f", after {drawn:,} draws" if drawn else "")
    origin = origin if model.random_start else "from Wts"
    text = f'Value {r_number(minimum.value)}, {ending} (method="{model.method}", {origin})'
    if len(found.value) == 1:
        return text
    counts = np.bincount(found.convergence, minlength=len(Status))
    endings = ", ".join(
        f"{counts[code]} {word}" for code, word in _STATUSES.items() if counts[code]
    )
    near = np.count_nonzero(found.value <= np.nanmin(found.value) * (1 + _SAME_VALUE))
    return (
        f"{text}\nStart {minimum.winner} of {len(found.value)}, counting from 0: {endings}; "
        f"{near} within {_SAME_VALUE:.1%} of the best"
    )
