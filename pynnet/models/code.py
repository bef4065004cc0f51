"""The call that repeats a fit, as Python code."""

import ast
from typing import Any

import numpy as np

from pynnet.data.source import Source
from pynnet.families.catalogue import OFFERED
from pynnet.families.family import Family
from pynnet.models.fit import Fit
from pynnet.rng import RRandom

_BY_ROW = ("weights", "groups", "subset")


def call_code(fit: Fit) -> str:
    """Write the call out. Data, and what else cannot be spelt out, stand as their own names."""
    sample, formula, usual = fit.sample, fit.design.formula, Source().arguments
    given = fit.recipe.arguments
    if isinstance(given.get("family"), Family):  # settled by compare() or linear(), not the user
        family = str(given.pop("family"))
        given |= {"family": family} if family in OFFERED else {}
    if getattr(fit, "rescued", False) and fit.recipe.function == "multinom":
        given["firth"] = True
    if (validation := getattr(fit.recipe, "validation", None)) is not None:
        given["validation"] = validation
    # A loaded fit knows that it had weights or groups, even where they had no name.
    held = {"weights": sample.weighted, "groups": sample.groups is not None}
    for name, value in fit.source.arguments.items():
        if held.get(name) or not (isinstance(value, str | None) and value == usual[name]):
            given[name] = value
    parts = ["x", "y"] if formula is None else [repr(formula), "data"]
    for name, value in given.items():
        spelt = name not in _BY_ROW or isinstance(value, str | slice)
        parts.append(f"{name}={(spelt and literal(value)) or name}")
    return f"{fit.recipe.function}({', '.join(parts)})"


def literal(value: Any) -> str | None:
    """Return code that gives a value, or None if it is more than plain numbers and text."""
    if isinstance(value, RRandom):
        return f"RRandom({value.seed}, {value.drawn})"
    code = repr(_plain(value))
    try:
        ast.literal_eval(code)
    except SyntaxError, ValueError:
        return code if isinstance(value, slice) else None
    return code


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
