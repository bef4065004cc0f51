"""Format 1, turned into format 2."""

from typing import Any

import numpy as np

from pynnet.data.targets import is_binary
from pynnet.families.catalogue import FAMILIES
from pynnet.formula.syntax import Call, Const, Name, Node
from pynnet.io.codecs import write_tree
from pynnet.io.schema import Document
from pynnet.io.values import decode

_FAMILIES = (
    *("gaussian", "gaussian with a logit link", "binomial"),
    *("multinomial", "censored multinomial"),
)
_KINDS = {"RFit": "from_r", "SteppedFit": "multinom"}
_KEYED = ("term_factors", "expressions", "prototypes", "levels", "bags", "constants")
_KEYED_ROWS = ("other_variables", "tokens")


def from_format_1(stored: Document) -> Document:
    """Turn format 1, a dump of records, into format 2."""
    kind = _KINDS.get(stored["type"], stored["type"].removesuffix("Fit").lower())
    fit = _unwrapped(stored)
    recipe, call, sample = fit["recipe"], fit["call"] or {}, fit["sample"]
    family = _FAMILIES[recipe.get("member", recipe)["output"]["parts"][0]]
    options, given_rows = (dict(call[k]["parts"]) if call else {} for k in ("options", "rows"))
    rows = None if kind == "from_r" else _rows(sample)
    results = {"rescued": False, "shares": fit.get("freedom")} | fit
    if kind == "nnet":
        arguments = _nnet(recipe, options, family)
    elif kind == "avnnet":
        member = _nnet(recipe["member"], options, family)
        arguments = {"member": member, "repeats": recipe["repeats"], "bag": recipe["bag"]}
    elif kind == "multinom":
        arguments = _multinom(recipe, options, sample["design"]["response"], family)
    elif kind == "mlp":
        arguments = _mlp(recipe, options, fit["validation"])
        arguments |= {"output": "linear"} if family == "gaussian" else {}
    elif kind == "from_r":
        arguments = {"multinom": recipe["multinom"], "decay": recipe["decay"]}
    else:
        arguments = {"family": {"fixed": family}}
    if kind in ("nnet", "avnnet"):
        decay = recipe.get("member", recipe)["decay"]
        results["penalty"] = {
            "decay": decay,
            "decays": np.full(fit["wts"].shape[-1], decay, np.float64),
        }
    source: Document = {
        "subset": None,
        "na_action": "omit",
        "contrasts": None,
        "captured": [],
    } | given_rows
    training = {"arguments": arguments, "rows": rows, "source": source, "results": results}
    training["selection"] = _selection(fit, options, family, rows or {})
    predictor = _predictor(fit, family)
    return {"kind": kind, "predictor": predictor, "training": training, "optimiser": fit}


def _family(name: str) -> Document:
    return {"name": name, "extras": np.empty(0)}


def _unwrapped(value: Any) -> Any:
    """Turn each record into the plain object of its fields, and each syntax tree into text."""
    if isinstance(value, list):
        return list(map(_unwrapped, value))
    if not isinstance(value, dict):
        return value
    if value["type"] in ("Name", "Const", "FormulaCall"):
        return write_tree(_tree(value))
    if "fields" in value:
        return {name: _unwrapped(item) for name, item in value["fields"].items()}
    return value | {"parts": _unwrapped(value["parts"])}


def _tree(stored: Document) -> Node:
    parts = stored["fields"]
    if stored["type"] == "FormulaCall":
        # Its round() broke decimal ties as NumPy does.
        function = "np.round" if parts["function"] == "round" else parts["function"]
        return Call(function, tuple(map(_tree, parts["args"])), tuple(parts["names"]))
    if stored["type"] == "Name":
        return Name(parts["name"])
    return Const(decode(parts["value"]), parts["text"])


def _predictor(fit: Document, family: str) -> Document:
    design = fit["sample"]["design"]
    design = design | {name: design[name]["parts"] for name in _KEYED}
    design["functions"] = [name for name, _ in design["functions"]["parts"]]
    y = (
        (fit["r_fitted"] + fit["r_residuals"]).round(12)
        if "r_fitted" in fit
        else fit["sample"]["y"]
    )
    binary = design["response"]["levels"] is None and is_binary(y, FAMILIES[family])
    shared = {"design": design, "family": _family(family), "binary": binary}
    if "network" in fit:
        units = ("logistic", "tanh", "relu")[fit["network"]["activation"]["parts"][0]]
        network = fit["network"] | {"activation": units}
        return shared | {"wts": fit["wts"], "network": network, "scaling": fit["scaling"]}
    none = {"kept": np.empty(0, np.int64), "centre": np.empty(0), "scale": np.empty(0)}
    wts = next(fit[name] for name in ("intercepts", "scaled", "coefficients") if name in fit)
    terms = {"columns": fit.get("columns", none), "splines": fit.get("splines", [])}
    return shared | terms | {"wts": wts.T.ravel()}


def _rows(sample: Document) -> Document:
    """Format 1 lacks the rows' positions in the data, unless their labels are those."""
    n, index = len(sample["y"]), decode(sample["index"])
    labelled, length = sample["inputs"]["index"] is not None, n + sample["n_omitted"]
    positions = index.dtype.kind == "i" and index.is_unique and index.min() >= 0
    if positions and (not labelled or (index.max() < length and index.is_monotonic_increasing)):
        rows, length = index.to_numpy(np.int64), max(length, int(index.max()) + 1)
    else:
        rows, length = np.arange(n), n
    keyed = {name: sample[name]["parts"] for name in _KEYED_ROWS}
    return sample | keyed | {"labelled": labelled, "rows": rows, "n_source": length}


def _nnet(recipe: Document, options: Document, family: str) -> Document:
    """Spell out whatever was left out, and would now mean something else."""
    switches = ("linout", "entropy", "softmax", "censored", "maxit", "restarts", "MaxNWts")
    settled = ("size", "decay", "skip", "rang", "method", "standardize", "mask", "n_jobs")
    arguments = {name: options[name] for name in switches if name in options}
    arguments |= {name: recipe[name] for name in settled}
    arguments |= {name: recipe["limits"][name] for name in ("abstol", "reltol")}
    if family in _FAMILIES[:2]:
        arguments["linout"] = family == "gaussian"
    if not options:  # it was not made by a call
        effort = {"maxit": recipe["limits"]["maxit"], "restarts": recipe["restarts"]}
        arguments |= effort | {"family": {"fixed": family}}
    seed = {"type": "RRandom", "parts": [recipe["seed"], recipe["drawn"]]}
    fresh = recipe["random_start"] and recipe["start"] is not None
    return arguments | {"seed": seed, "Wts": recipe["start"], "fresh": fresh}


def _multinom(recipe: Document, options: Document, response: Document, family: str) -> Document:
    classes, position = response["levels"] or response["columns"], recipe["reference"]
    return recipe["limits"] | {
        "reference": classes[position] if position else options.get("reference"),
        "censored": family == _FAMILIES[4],
        "decay": recipe["decay"],
        "robust": recipe["robust"],
        "MaxNWts": options.get("MaxNWts"),
    }


def _mlp(recipe: Document, options: Document, validation: Document | None) -> Document:
    """Logistic units keep the start and the learning rate that they had."""
    arguments = options | {name: recipe[name] for name in ("hidden", "snapshots", "seed")}
    if options["activation"] == "logistic":
        arguments |= {"learning_rate": recipe["learning_rate"] or None, "start_as_tanh": False}
    return arguments | {"validation": validation or recipe["validation_share"] or None}


def _selection(fit: Document, options: Document, family: str, rows: Document) -> Document | None:
    if (search := fit["recipe"].get("search")) is None:
        return {"moves": fit["moves"]} if "moves" in fit else None
    folds = search["folds"]
    if search["labels"] is not None:
        folds = np.zeros(rows["n_source"], np.int64)
        folds[rows["rows"]] = search["labels"]["codes"]
    grid = [[cell["size"], cell["decay"]] for cell in search["cells"]]
    network = _nnet(search["cells"][0], options, family)
    return search | {
        "family": _family(family),
        "network": network,
        "grid": grid,
        "folds": folds,
        "walks": False,
    }
