"""A fit as the document that the schema describes, and back."""

from dataclasses import fields, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.data.source import Source
from pynnet.data.targets import count_outputs
from pynnet.errors import PynnetError
from pynnet.evaluate.grid_search import GridSearch
from pynnet.evaluate.stepwise import Steps
from pynnet.families.catalogue import FAMILIES
from pynnet.families.family import Family
from pynnet.formula.text import Bag
from pynnet.io.codecs import Codec
from pynnet.io.r.fit import RFit
from pynnet.io.schema import (
    ADDITIVE,
    KINDS,
    NETWORK,
    POSTERIOR,
    PREDICTOR,
    ROWS,
    SOURCE,
    TUNING,
    VALIDATION,
    Document,
    Functions,
    Kind,
)
from pynnet.io.shapes import check_shapes
from pynnet.io.values import decode, encode
from pynnet.models.baselines.fit import BaselineFit
from pynnet.models.fit import Fit, Model, Selection
from pynnet.models.mlp.arguments import Validation
from pynnet.models.nnet.fit import NnetModel
from pynnet.network.shape import Embedding, Network
from pynnet.optimize.minibatch import Progress
from pynnet.optimize.search import Solutions
from pynnet.predictors.network import NetworkPredictor
from pynnet.predictors.posterior import PosteriorPredictor
from pynnet.predictors.predictor import Parametric
from pynnet.tables.reading import has_rows


def write_fit(fit: Fit) -> Document:
    """Return a fit as JSON values and numeric arrays."""
    if (name := fit.recipe.function) not in KINDS:
        raise PynnetError(f"The {fit.name} model belongs to another library, which must save it.")
    kind, sample = KINDS[name], fit.training
    source = fit.source if sample is None else fit.source.lasting(sample)
    constants = {key: value for key, value in source.captured.items() if not callable(value)}
    subset = np.asarray(source.subset) if has_rows(source.subset) else source.subset
    training = {
        "arguments": _write_model(fit.recipe),
        "rows": None if sample is None else ROWS.write(sample),
        "source": SOURCE.write(replace(source, subset=subset, captured=constants)),
        "selection": _write_selection(fit.selection),
        "results": kind.results.write(fit),
    }
    return {
        "kind": name,
        "predictor": PREDICTOR.write(fit.predictor) | _form(kind).write(fit.predictor),
        "training": training,
        "optimiser": kind.optimiser.write(fit),
    }


def read_fit(document: Document, functions: Functions) -> Fit:
    """Undo `write_fit`. A formula may call only built-in functions and `functions`."""
    kind, training = KINDS[document["kind"]], document["training"]
    predictor = _read_predictor(kind, document["predictor"], functions)
    model = _read_model(kind.model, training["arguments"], predictor.design)
    sample, source = None, Source()
    if kind.fit is not RFit:
        sample = _read_rows(training["rows"], predictor.design)
        source = Source(**SOURCE.read(training["source"])).lasting(sample)
        model = model if issubclass(kind.fit, BaselineFit) else model.checked(sample)
    state = kind.optimiser.read(document["optimiser"]) if "optimiser" in document else {}
    fit = kind.fit(
        predictor=predictor,
        recipe=model,
        training=sample,
        source=source,
        selection=_read_selection(training["selection"], cast(Sample, sample)),
        **_with_state(kind.results.read(training["results"]), state, predictor.wts),
    )
    check_shapes(fit)
    return fit


def _form(kind: Kind) -> Codec:
    """Return what stores the parts that this kind's predictor has beyond any other's."""
    if issubclass(kind.predictor, NetworkPredictor):
        return NETWORK
    return POSTERIOR if kind.predictor is PosteriorPredictor else ADDITIVE


def _read_predictor(kind: Kind, stored: Document, functions: Functions) -> Parametric:
    parts = PREDICTOR.read(stored)
    for name in (names := parts["design"]["functions"]):
        if name not in functions:
            raise PynnetError(
                f"The saved formula calls your function {name}, and files hold no code. "
                f"Pass it as functions={{{name!r}: {name}}}."
            )
    design = Design(**parts["design"] | {"functions": {name: functions[name] for name in names}})
    if not issubclass(kind.predictor, NetworkPredictor):
        return kind.predictor(**parts | _form(kind).read(stored) | {"design": design})
    own, family = NETWORK.read(stored), parts["family"]
    network = Network.giving(
        count_outputs(design, family),
        family,
        len(design.columns),
        embeddings=tuple(Embedding(len(term.tokens), term.dim) for term in design.bags.values()),
        **own["network"],
    )
    return kind.predictor(**parts | own | {"design": design, "network": network})


def _read_inputs(parts: Document, design: Design, index: pd.Index | None) -> Inputs:
    pairs = zip(design.bags.values(), parts["bags"], strict=True)
    bags = [
        Bag(t.label, bag["matrix"], t.tokens, t.dim, t.vectors, t.trainable) for t, bag in pairs
    ]
    return Inputs(parts["x"], parts["offset"], np.ones(len(parts["x"]), bool), index, tuple(bags))


def _read_rows(stored: Document, design: Design) -> Sample:
    parts = ROWS.read(stored)
    index = parts["index"] if parts.pop("labelled") else None
    return Sample(design, **parts | {"inputs": _read_inputs(parts["inputs"], design, index)})


def _write_model(model: Model) -> Document:
    def write(value: Any) -> Any:
        if isinstance(value, Model):
            return _write_model(value)
        if isinstance(value, Validation):
            return VALIDATION.write(value)
        return {"fixed": str(value)} if isinstance(value, Family) else encode(value)

    return {f.name: write(getattr(model, f.name)) for f in fields(model)}


def _read_model(kind: type[Any], stored: Document, design: Design) -> Any:
    def read(name: str, value: Any) -> Any:
        if name == "member":
            return _read_model(NnetModel, value, design)
        if name == "validation" and isinstance(value, dict):
            rows = VALIDATION.read(value)
            inputs = _read_inputs(rows["inputs"], design, None)
            return Validation(inputs, rows["y"], rows["weights"], design)
        return (
            FAMILIES[value["fixed"]]
            if name == "family" and isinstance(value, dict)
            else decode(value)
        )

    return kind(**{name: read(name, value) for name, value in stored.items()})


def _write_selection(selection: Selection | None) -> Document | None:
    if isinstance(selection, GridSearch):
        return TUNING.write(selection) | {"network": _write_model(selection.network)}
    return {"moves": encode(selection.moves)} if isinstance(selection, Steps) else None


def _read_selection(stored: Document | None, sample: Sample) -> Selection | None:
    if stored is None:
        return None
    if "moves" in stored:
        return Steps(decode(stored["moves"]))
    network = _read_model(NnetModel, stored["network"], sample.design).checked(sample)
    search = GridSearch(network=network, **TUNING.read(stored))
    for k in range(len(search.grid)):
        search.candidate(k).checked(sample)
    return search


def _with_state(results: Document, state: Document, wts: Floats) -> Document:
    """Join the results and the optimiser's state, or make do without the latter."""
    if "epoch" in results:
        return {"averages": Progress.at(wts).averages} | results | state
    if "solutions" not in results:
        return results
    ends = results["solutions"] | state.get("solutions", {"wts": np.atleast_2d(wts)})
    if "winner" in results and not state:  # only the winning start is known
        ends |= {name: column[[results["winner"]]] for name, column in results["solutions"].items()}
        results = results | {"winner": 0}
    return results | {"solutions": Solutions(**ends)}
