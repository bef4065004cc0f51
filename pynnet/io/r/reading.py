"""A fit from the list that R's nnet package keeps."""

import re
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.build import make_sample
from pynnet.data.design import Design
from pynnet.data.targets import is_binary
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL, LOGISTIC_SQUARES
from pynnet.families.family import Family
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import CENSORED, MULTINOMIAL
from pynnet.formula.parser import parse
from pynnet.formula.syntax import Call, Name, Node, is_call, r_text, walk
from pynnet.io.budget import OBJECT
from pynnet.io.r.design import design_from_parts, in_own_type
from pynnet.io.r.fit import RFit, RModel
from pynnet.io.r.rds import RValue
from pynnet.network.shape import Network
from pynnet.predictors.network import NetworkPredictor
from pynnet.tables.values import listing

_QUALIFIER = re.compile(r"\b(?:base|stats|splines|nnet)::")


def check_classes(model: RValue, *known: str) -> None:
    """Refuse an object with a further class, for which R may have another way to predict."""
    for kind in model.attribute("class").texts():
        if kind not in known:
            raise PynnetError(
                f"The fit has the class {kind!r}, which may change R's predictions. If it does "
                "not, remove that class in R and save the fit again."
            )


def read_shape(model: RValue) -> tuple[int, int, int]:
    """Return the numbers of inputs, hidden units and outputs."""
    inputs, size, outputs = map(int, model["n"].numbers())
    model.budget.spend(OBJECT * (abs(inputs) + abs(size) + abs(outputs)))  # each gets a name
    return inputs, size, outputs


def read_fit(model: RValue, offsets: bool = True) -> RFit:
    """Convert an object of R's class nnet. Without `offsets`, the weights never met them."""
    kinds = model.attribute("class").texts()
    if "nnet" not in kinds:
        found = f"an object of class {kinds[0]}" if kinds else "an object with no class"
        raise PynnetError(
            f"The file holds {found}, not a fit from nnet() or multinom(). In R, write the fit "
            'alone, with saveRDS(fit, "fit.rds") and not save().'
        )
    check_classes(model, "nnet", "nnet.formula", "multinom")
    multinom, fitted = "multinom" in kinds, model["fitted.values"]
    inputs, size, outputs = read_shape(model)
    # R's lev keeps classes that had no rows, and so no output.
    names = fitted.labels(1) or model["lab"].texts()
    classes = model["lev"].texts() and (names if outputs > 1 and names else model["lev"].texts())
    names = names or [str(k + 1) for k in range(outputs)]
    wts = model["wts"].numbers()
    hidden = wts[: size * (1 + inputs)].reshape(size, 1 + inputs)
    last = wts[hidden.size :].reshape(outputs, -1)
    skip = last.shape[1] > 1 + size or not size
    if model["terms"]:
        # R's nnet fits its weights as if there were no offset.
        design, columns = _formula_design(model, classes, names, offsets and multinom)
        hidden = _reordered(hidden, 1, design, columns)
        last = _reordered(last, 1 + size, design, columns) if skip else last
    else:
        model.budget.spend(8 * inputs * len(classes))
        design = _matrix_design(inputs, classes, names)
    family, decay = _family(model, outputs), model["decay"].numbers()
    values, residuals = fitted.numbers(), model["residuals"].numbers()
    predictor = NetworkPredictor(
        design=design,
        family=family,
        binary=not design.response.levels and is_binary((values + residuals).round(12), family),
        network=Network(len(design.columns), (size,) if size else (), outputs, family, skip),
        wts=np.concatenate([hidden.ravel(), last.ravel()]),
    )
    return RFit(
        predictor=predictor,
        recipe=RModel(multinom=multinom, decay=decay if decay.size > 1 else decay.item()),
        training=None,
        value=model["value"].number(),
        convergence=int(model["convergence"].number()),
        r_fitted=values,
        r_residuals=residuals,
        row_names=pd.Index(fitted.labels(0) or range(len(values))),
        r_deviance=model["deviance"].number() if multinom else None,
        r_edf=model["edf"].number() if multinom else None,
    )


def _family(model: RValue, outputs: int) -> Family:
    for switch, family in {
        "censored": CENSORED,
        "softmax": MULTINOMIAL,
        "entropy": BINOMIAL,
    }.items():
        if model[switch].number():
            return family
    linear = model["nsunits"].number() == model["nunits"].number() - outputs
    return GAUSSIAN if linear else LOGISTIC_SQUARES


def _matrix_design(inputs: int, classes: list[str], names: list[str]) -> Design:
    """Return the design of any unnamed x, by making up one of the right width."""
    rows = np.arange(max(len(classes), 2), dtype=np.float64)[:, None] + 2
    y: Any = rows if len(names) == 1 else pd.DataFrame(rows + np.zeros(len(names)), columns=names)
    y = pd.Categorical(classes, classes) if classes else y
    return make_sample(rows + np.zeros(inputs), y).design


def _formula_design(
    model: RValue, classes: list[str], names: list[str], offsets: bool
) -> tuple[Design, list[str]]:
    """Return the design, and R's inputs as the design spells them."""
    terms = model["terms"]
    predvars = cast(Call, terms.attribute("predvars").tree()).args
    for name in set(terms.attribute(".Environment").function_names()):
        if any(is_call(node, name) for tree in predvars[1:] for node in walk(tree)):
            raise PynnetError(f"The formula calls a {name}() of your own, which only R can run.")
    variables = cast(Call, terms.attribute("variables").tree()).args
    spelt = terms.attribute("factors").labels(0) or [r_text(node) for node in variables]
    sources = list(map(_parsed, spelt))
    labels = [r_text(source) for source in sources]
    held = terms.attribute("dataClasses")
    kinds = dict(zip(held.attribute("names").texts(), held.texts(), strict=True))
    # R's model frame puts no backticks round a plain variable, and keeps the L of 2L.
    in_frame = [s.name if isinstance(s, Name) else t for s, t in zip(sources, spelt, strict=True)]
    label_of = dict(zip(in_frame, labels, strict=True))
    keys = {*model["xlevels"].items(), *model["contrasts"].items()} - label_of.keys()
    label_of |= (unmatched := {key: r_text(_parsed(key)) for key in keys})
    columns = (model["vcoefnames"] or model["coefnames"]).texts()
    for theirs, ours in (*zip(spelt, labels, strict=True), *unmatched.items()):
        columns = (
            [column.replace(theirs, ours) for column in columns] if theirs != ours else columns
        )
    plain = {s.name: kinds.get(s.name, "") for s in sources[1:] if isinstance(s, Name)}
    levels = tuple(classes) or None
    made = is_call(predvars[0], "factor", "as.factor", "ordered", "as.ordered")
    if levels and (made or kinds.get(in_frame[0]) in ("logical", "numeric")):
        levels = in_own_type(levels)
    xlevels = {label_of[k]: v.texts(None) for k, v in model["xlevels"].items().items()}

    def design_with(response: Node) -> Design:
        return design_from_parts(
            _formula_text(terms),
            dict(zip(labels, (response, *predvars[1:]), strict=False)),
            xlevels,
            {label_of[k]: _contrast(v) for k, v in model["contrasts"].items().items()},
            kinds,
            levels,
            {
                name: _matrix_names(label_of[name], int(kind[8:]), columns)
                for name, kind in plain.items()
                if kind.startswith("nmatrix.") and kind != "nmatrix.1"
            },
        )

    design = _with_response(design_with, predvars[0], in_frame[0], levels is not None)
    if levels is None and len(names) > 1:
        design = replace(design, response=replace(design.response, columns=tuple(names)))
    if not offsets:
        kept = {k: e for k, e in design.expressions.items() if k not in design.offsets}
        design = replace(design, offsets=(), expressions=kept)
    return design, columns


def _with_response(design_with: Any, response: Node, name: str, classified: bool) -> Design:
    """Predictions need no response, so one that cannot be computed here is only a name."""
    try:
        design: Design = design_with(response)
        if (design.response.levels is not None) == classified:
            return design
    except PynnetError:
        pass  # if a predictor is at fault, it fails again below
    return cast(Design, design_with(Name(name)))


def _parsed(text: str) -> Node:
    return parse(_QUALIFIER.sub("", text).replace("polym(", "poly("))


def _formula_text(terms: RValue) -> str:
    """Write the formula. A sum is walked in a loop, as a "." may stand for thousands of terms."""
    _, response, right = terms.arguments()
    summands = []
    while len(parts := right.arguments()) == 3 and parts[0].tree() == Name("+"):
        right = parts[1]
        summands.append(parts[2])
    texts = [r_text(part.tree(), exact=True) for part in (response, right, *summands[::-1])]
    return f"{texts[0]} ~ {' + '.join(texts[1:])}"


def _contrast(coding: RValue) -> Any:
    if coding.is_text:
        return coding.texts()[0]
    return pd.DataFrame(coding.numbers(), columns=coding.labels(1) or None)


def _matrix_names(label: str, width: int, columns: list[str]) -> list[str]:
    """Read a matrix variable's column names from those of the model matrix."""
    if width > len(columns):
        raise ValueError(f"{label} has more columns than the fit has inputs")
    pieces = (piece for column in columns for piece in column.split(":"))
    names = list(dict.fromkeys(p.removeprefix(label) for p in pieces if p.startswith(label)))
    return names if len(names) == width else [str(j + 1) for j in range(width)]


def _reordered(units: Floats, start: int, design: Design, columns: list[str]) -> Floats:
    """Put the weights of R's inputs, which begin at `start`, in the design's order.

    multinom's intercept joins the bias. Its offsets come last, with weights fixed at one.
    """
    head, body = units[:, :start].copy(), units[:, start : start + len(columns)]
    if columns[:1] == ["(Intercept)"]:
        head[:, 0] += body[:, 0]
        body, columns = body[:, 1:], columns[1:]
    if columns != list(design.columns):
        places = {_crossed(name): j for j, name in enumerate(columns)}
        wanted = [_crossed(name) for name in design.columns]
        if len(places) < len(columns) or sorted(places) != sorted(wanted):
            raise PynnetError(
                f"R's inputs are {listing(columns)}, but the same formula here gives "
                f"{listing(design.columns)}. Make them columns of the data in R and fit again."
            )
        body = body[:, [places[name] for name in wanted]]
    return np.hstack([head, body])


def _crossed(column: str) -> tuple[str, ...]:
    """Name a column so that a:b and b:a are alike."""
    return tuple(sorted(column.split(":")))
