"""How each call's time grows with ten times the rows, columns, levels or classes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tables import large_regression

import pynnet as pn
from timing.race import duration, timed

FORMULAS = {name: f"{name} ~ . - " + " - ".join(sorted({*"ykc"} - {name})) for name in "ykc"}


class Shape(NamedTuple):
    rows: int = 2000
    columns: int = 6
    levels: int = 5
    classes: int = 4


@cache
def table(shape: Shape) -> pd.DataFrame:
    """Return numbers and a factor g, with a quantity y, a count k and a class c."""
    (x, y), random = large_regression(shape.rows, shape.columns), np.random.default_rng(1)
    g = random.integers(shape.levels, size=shape.rows)
    y = y + random.normal(0, 0.5, shape.levels)[g]
    links = x @ random.normal(0, shape.columns**-0.5, (shape.columns, shape.classes))
    c = (links + random.gumbel(size=links.shape)).argmax(axis=1)
    others = {"g": pd.Categorical(g), "k": random.poisson(np.exp(y / 3)), "c": pd.Categorical(c)}
    return pd.DataFrame(x).add_prefix("x").assign(y=y, **others)


@cache
def network(shape: Shape) -> Any:
    return pn.nnet(FORMULAS["y"], table(shape), seed=1)


def fresh(shape: Shape) -> Any:
    """Return the plain call's fit, with nothing yet worked out from it."""
    return replace(network(shape))


def multinom(shape: Shape) -> Any:
    return pn.multinom(FORMULAS["c"], table(shape))


# Each call, and whether it has classes.
CALLS: dict[str, tuple[Callable[[Shape], Any], bool]] = {
    "`nnet`, the plain call": (lambda s: pn.nnet(FORMULAS["y"], table(s), seed=1), False),
    "the same for counts": (
        lambda s: pn.nnet(FORMULAS["k"], table(s), family="poisson", seed=1),
        False,
    ),
    "the same for classes": (lambda s: pn.nnet(FORMULAS["c"], table(s), seed=1), True),
    "`bnn`, 100 draws": (lambda s: pn.bnn(FORMULAS["y"], table(s), draws=25, seed=1), False),
    "`linear`": (lambda s: pn.linear(FORMULAS["y"], table(s)), False),
    "`additive`": (lambda s: pn.additive(FORMULAS["y"], table(s)), False),
    "`multinom`": (multinom, True),
    "`compare` of a `multinom`": (lambda s: pn.compare(multinom(s), folds=5, seed=1), True),
    "`slopes` of the factor": (lambda s: pn.slopes(fresh(s), "g"), False),
    "`importance`": (lambda s: pn.importance(fresh(s)), False),
    "`term_tests` of one term": (lambda s: pn.term_tests(fresh(s), "x5"), False),
    "`interactions` of one pair": (lambda s: pn.interactions(fresh(s), "x1:x2"), False),
}


def rows(chosen: Callable[[str], Any]) -> Iterator[list[str]]:
    """Yield each call's name and time, and the factor by which each dimension multiplies that."""
    usual = Shape()
    larger = [usual._replace(**{name: 10 * size}) for name, size in usual._asdict().items()]
    for work, (call, has_classes) in CALLS.items():
        if chosen(work):
            shapes = [usual, *larger[: 3 + has_classes]]
            for shape in shapes[:4]:
                network(shape)
            call(usual)
            first, *others = (timed(lambda c=call, s=shape: c(s))[0] for shape in shapes)
            factors = [f"{seconds / first:.1f}" for seconds in others]
            yield [work, duration(first), *factors, *[""] * (not has_classes)]
