"""A fit as the list that R's nnet package keeps."""

from typing import Any

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.targets import offsets_of
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Family
from pynnet.formula.syntax import Name, call
from pynnet.io.r.fit import RFit
from pynnet.io.r.rds import Attributed, r_matrix, r_texts
from pynnet.io.r.terms import formula_parts
from pynnet.models.avnnet.fit import AvnnetFit
from pynnet.models.fit import Fit
from pynnet.models.multinom.fit import MultinomFit
from pynnet.models.nnet.fit import NnetFit
from pynnet.network.shape import Network

Exportable = NnetFit | MultinomFit | AvnnetFit | RFit


def r_object(fit: Any) -> Attributed:
    """Return R's form of a fit, or say why it has none."""
    _check(fit)
    design, outputs = fit.design, fit.network.outputs
    multinom = isinstance(fit, MultinomFit) or (isinstance(fit, RFit) and fit.recipe.multinom)
    by_position = design.formula is None and not design.named and not multinom
    parts = {} if by_position and design.is_matrix_of(design.variables) else formula_parts(design)
    # R's baseline class is always the first.
    first = fit.output_names.index(fit.reference) if isinstance(fit, MultinomFit) else 0
    order = [first, *(k for k in range(outputs) if k != first)]
    hidden, last = _layers(fit)
    if design.offsets:
        passed = _offset_weights(design, fit.family, outputs)
        skipping = last.shape[1] > 1 + len(hidden)
        direct = np.zeros((outputs, 0 if skipping else fit.network.inputs))
        hidden = np.hstack([hidden, np.zeros((len(hidden), passed.shape[1]))])
        last = np.hstack([last, direct, passed])
    last, inputs = last[order], hidden.shape[1] - 1
    if multinom and design.intercept:  # there it is an input, beside a bias of zero
        last, inputs = np.hstack([np.zeros((outputs, 1)), last]), inputs + 1
        parts["coefnames"] = r_texts(["(Intercept)", *parts["coefnames"]])
    names = [fit.output_names[k] for k in order]
    wts = np.concatenate([hidden.ravel(), last.ravel()])
    decay = fit.decays if isinstance(fit, NnetFit) and fit.penalty.chosen else fit.decay
    result = _wiring(inputs, len(hidden), last.shape, fit.family) | {
        "decay": decay if np.ndim(decay) == 0 or len(decay) == len(wts) else decay[0],
        "value": float(np.mean(fit.solutions.value)) if isinstance(fit, AvnnetFit) else fit.value,
        "wts": wts,
        "convergence": int(fit.convergence > 0),
        **_rows(fit, order, names if outputs > 1 else None),
        **parts,
    }
    classes = design.response.levels if outputs == 1 else fit.lev and names
    # Given two levels, R's multinom expects one output, whose logistic function it clips.
    if classes and not (multinom and outputs == 2):
        result["lev"] = r_texts(classes)
    formula = {"formula": parts["terms"].value} if parts else {"x": Name("x"), "y": Name("y")}
    result["call"] = call("multinom" if multinom else "nnet", **formula)
    if multinom:
        result |= _multinom_parts(fit, names, parts["coefnames"])
    kind = ["multinom"] if multinom else ["nnet.formula"] if parts else []
    return Attributed(result, {"class": r_texts([*kind, "nnet"])})


def _check(fit: Any) -> None:
    if isinstance(fit, Fit) and not fit.family.in_r:
        raise PynnetError(
            f'R\'s nnet package cannot predict from a fit of family="{fit.family}". save() takes '
            "any fit."
        )
    if isinstance(fit, AvnnetFit) and not fit.family.identity:
        raise PynnetError(
            "R's nnet cannot average the probabilities of an avnnet fit. Write each of "
            "fit.members, and average their predictions in R."
        )
    if not isinstance(fit, Exportable):
        what = f"the {fit.name} model" if hasattr(fit, "recipe") else f"a {type(fit).__name__}"
        raise PynnetError(
            f"R's nnet package cannot predict from {what}. to_r() takes a fit from nnet() or "
            "multinom(); save() takes any fit."
        )


def _layers(fit: Exportable) -> tuple[Floats, Floats]:
    """Return the hidden and the output units' raw weights. An average is one wider network."""
    network: Network = fit.network
    members, size = np.atleast_2d(fit.raw_wts), sum(network.hidden)
    hidden = members[:, : size * (1 + network.inputs)].reshape(-1, 1 + network.inputs)
    last = network.layers[-1].of(members) / len(members)
    bias, from_hidden, direct = np.split(last, [1, 1 + size], axis=2)
    return hidden, np.hstack([bias.sum(axis=0), *from_hidden, direct.sum(axis=0)])


def _offset_weights(design: Design, family: Family, outputs: int) -> Floats:
    """Return the weights, outputs by offset columns, that add the offsets to the outputs."""
    widths = [len(design.expressions[label].suffixes) for label in design.offsets]
    units = np.vstack([np.broadcast_to(np.eye(width), (width, max(widths))) for width in widths])
    inputs = Inputs(units, units, np.ones(len(units), bool), None)
    return np.transpose(np.asarray(offsets_of(inputs, family, outputs)))


def _wiring(inputs: int, size: int, last: tuple[int, ...], family: Family) -> dict[str, Any]:
    """List each weight's source. Units are numbered from the bias, 0, to the outputs."""
    outputs, fan_in = last
    units, own = 1 + inputs + size + outputs, np.arange(1.0, inputs + 1)
    to_output = np.concatenate([[0], inputs + 1 + np.arange(size), own])[:fan_in]
    fans = [0] * (2 + inputs) + [1 + inputs] * size + [fan_in] * outputs
    return {
        "n": np.array([inputs, size, outputs], np.float64),
        "nunits": units,
        "nconn": np.cumsum(fans, dtype=np.float64),
        "conn": np.concatenate([np.tile([0.0, *own], size), np.tile(to_output, outputs)]),
        "nsunits": units if family.probability and not family.joint else units - outputs,
        "entropy": family == BINOMIAL,
        "softmax": family.joint,
        "censored": family.censored,
    }


def _rows(fit: Exportable, order: list[int], names: list[Any] | None) -> dict[str, Any]:
    """Return the fitted values and residuals, without the rows' labels, which may identify."""
    if isinstance(fit, RFit):
        residuals = fit.r_residuals
    elif isinstance(fit, MultinomFit) and not fit.family.censored:
        residuals = fit.targets / np.maximum(fit.targets.sum(axis=1)[:, None], 1e-300) - fit.fitted
    else:
        residuals = fit.targets - fit.fitted
    both = {"fitted.values": fit.fitted, "residuals": residuals}
    return {key: r_matrix(values[:, order], None, names) for key, values in both.items()}


def _multinom_parts(fit: Any, names: list[Any], columns: Any) -> dict[str, Any]:
    parts = {"deviance": fit.deviance, "vcoefnames": columns, "edf": float(fit.edf)}
    parts["AIC"] = fit.deviance + 2 * fit.edf
    if len(names) > 1:
        parts["lab"] = r_texts(names)
    if isinstance(fit, MultinomFit):
        counts = fit.targets.sum(axis=1) if not fit.family.censored else 1.0
        parts |= {"weights": fit.sample.weights * counts, "rank": fit.rank}
        if not fit.design.offsets:  # with it, R's summary() and vcov() need no data
            hessian = fit.hessian()
            parts["Hessian"] = r_matrix(hessian.to_numpy(), hessian.index, hessian.columns)
    return parts
