"""The kind of output that a response calls for, its targets, and its loss."""

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.network.shape import Output

SOFTMAX_OUTPUTS = (Output.SOFTMAX, Output.CENSORED)
SQUARED_OUTPUTS = (Output.LINEAR, Output.LOGISTIC)


def choose_output(
    sample: Sample,
    linout: bool | None,
    entropy: bool,
    softmax: bool,
    censored: bool,
    as_r: bool = False,
) -> Output:
    """Settle R's four switches, and check that the response suits the result.

    Left to itself, only zeros and ones get logistic outputs; `as_r`, anything within [0, 1].
    """
    response = sample.design.response
    switches = {"linout": linout, "entropy": entropy, "softmax": softmax and not censored}
    chosen = [name for name, on in (switches | {"censored": censored}).items() if on]
    if len(chosen) > 1:
        raise PynnetError(f"{chosen[0]}=True and {chosen[1]}=True ask for different outputs.")
    if response.levels is not None:
        if linout or censored:
            raise PynnetError(
                f"{chosen[0]}=True needs a numeric response, but {response.name} is a factor. "
                f"Leave {chosen[0]} out to classify."
            )
        return Output.SOFTMAX if softmax or len(response.levels) > 2 else Output.ENTROPY
    if softmax or censored:
        return check_response(sample, Output.CENSORED if censored else Output.SOFTMAX)
    y = sample.y
    # A logistic output is clipped within 3e-7 of 0 and 1, so it cannot follow tiny units.
    in_range = _within_unit_range(y) and min(y.max(), 1 - y.min()) > 1e-5
    bounded = in_range if as_r else np.isin(y, (0, 1)).all()
    if linout or (linout is None and not entropy and not bounded):
        return Output.LINEAR
    return check_response(sample, Output.ENTROPY if entropy else Output.LOGISTIC)


def check_response(sample: Sample, output: Output) -> Output:
    """Return `output` if a numeric response can be its target."""
    y, name = sample.y, sample.design.response.name
    if output in (Output.LOGISTIC, Output.ENTROPY) and not _within_unit_range(y):
        raise PynnetError(
            f"{name} runs from {y.min():g} to {y.max():g}, but logistic outputs stay within "
            f"[0, 1]. Use linout=True for a quantity, or factor({name}) for classes."
        )
    if output in SOFTMAX_OUTPUTS:
        if y.shape[1] < 2:
            raise PynnetError(
                f"Softmax outputs need a column for each class, but {name} has one. "
                f"If it holds classes, write factor({name})."
            )
        if y.min() < 0:
            raise PynnetError(f"{name} must hold counts of classes, but has {y.min():g}.")
    if output == Output.CENSORED and not (np.isin(y, (0, 1)).all() and y.any(axis=1).all()):
        raise PynnetError(
            f"With censored=True, {name} must mark each row's possible classes, at least "
            "one, with 1 and the others with 0."
        )
    return output


def is_binary(sample: Sample, output: Output) -> bool:
    """Tell whether the response is one column of zeros and ones that stand for two classes."""
    y = sample.y
    logistic = output in (Output.LOGISTIC, Output.ENTROPY)
    return logistic and y.shape[1:] == (1,) and bool(((y == 0) | (y == 1)).all())


def both_classes(values: Floats) -> Floats:
    """Put the first class's share before a lone column of the second's."""
    return np.concatenate([1 - values, values], axis=-1) if values.shape[-1] == 1 else values


def count_outputs(sample: Sample, output: Output) -> int:
    """Return the number of output units."""
    levels = sample.design.response.levels
    if levels is None:
        return int(sample.y.shape[1])
    return 1 if len(levels) == 2 and output not in SOFTMAX_OUTPUTS else len(levels)


def targets_of(y: np.ndarray, outputs: int) -> Floats:
    """Return a response, which may be class codes, as rows by outputs."""
    if y.ndim == 2:
        return y
    classes = np.arange(outputs) if outputs > 1 else np.array([1])
    return (classes[:, None] == y).astype(np.float64).T


def offsets_of(inputs: Inputs, output: Output, outputs: int) -> Floats | None:
    """Return the offset as rows by outputs."""
    offset = inputs.offset
    if offset is None or offset.shape[1] == outputs:
        return offset
    if offset.shape[1] == 1 and outputs == 2 and output in SOFTMAX_OUTPUTS:
        return np.hstack([np.zeros_like(offset), offset])  # the second class's log odds
    if offset.shape[1] > 1 or output in SOFTMAX_OUTPUTS:
        raise PynnetError(
            f"The offset has {offset.shape[1]} column(s) but the model has {outputs} outputs. "
            "Give one for each, as in offset(cbind(a, b, c))."
        )
    return np.broadcast_to(offset, (len(offset), outputs))


def row_losses(output: Output, fitted: Floats, targets: Floats) -> Floats:
    """Return each row's loss from its outputs; the last axis runs over outputs."""
    if output in SQUARED_OUTPUTS:
        return np.square(fitted - targets).sum(axis=-1)
    if output == Output.CENSORED:
        return -np.log((targets * fitted).sum(axis=-1) + 1e-300)
    if output == Output.SOFTMAX:
        return -(targets * np.log(fitted + 1e-300)).sum(axis=-1)
    return (_divergence(targets, fitted) + _divergence(1 - targets, 1 - fitted)).sum(axis=-1)


def _divergence(t: Floats, y: Floats) -> Floats:
    return t * np.log(np.where(t > 0, t, 1.0) / (y + 1e-80))


def _within_unit_range(y: Floats) -> bool:
    return bool(y.min() >= 0 and y.max() <= 1)
