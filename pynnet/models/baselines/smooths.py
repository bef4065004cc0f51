"""Which columns of an additive model are smoothed, and the dimension of each one's basis."""

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.design import Design
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.formula.smooths import LEAST_DIMENSION
from pynnet.formula.syntax import Name
from pynnet.predictors.additive import Columns
from pynnet.predictors.splines import Spline

_DIMENSION = 10  # mgcv's default; also the fewest distinct values that are smoothed unasked
_QUICK_COEFFICIENTS, _SMALL_DIMENSION = 300, 5  # time grows as the cube, so many smooths shrink
_COEFFICIENTS_PER_ROW = 0.75  # the rest are left to measure the dispersion


def choose_splines(sample: Sample, columns: Columns, links: int) -> tuple[Spline, ...]:
    """Return a spline for each ``s()`` or, if there is none, for each numeric main effect.

    `links` is how many sets of coefficients are fitted together. A fold may have fewer distinct
    values than a k asks for, and then gets as many as it has.
    """
    design, lines = sample.design, columns.matrix(sample.inputs.x)[sample.weights > 0]
    asked = {design.terms[label][0]: k or _DIMENSION for label, k in design.smooths.items()}
    wanted = asked or _main_effects(design)
    distinct = {j: np.unique(lines[:, j]) for j, c in enumerate(columns.kept, 1) if c in wanted}
    if asked:
        dimensions = {j: min(asked[columns.kept[j - 1]], len(v)) for j, v in distinct.items()}
    else:
        places = [j for j, values in distinct.items() if len(values) >= _DIMENSION]
        dimensions = dict.fromkeys(places, _shared_dimension(lines, len(places), links))
    splines = (
        Spline.learn(j, distinct[j], k) for j, k in dimensions.items() if k >= LEAST_DIMENSION
    )
    return tuple(spline for spline in splines if spline.mix.size)


def check_smooths(sample: Sample) -> None:
    """Refuse an ``s()`` that these rows cannot support."""
    design = sample.design
    kept = Columns.learn(sample).kept if design.smooths else ()
    for label, k in design.smooths.items():
        (column,) = design.terms[label]
        count = len(np.unique(sample.inputs.x[sample.weights > 0, column]))
        if count < LEAST_DIMENSION:
            raise PynnetError(
                f"{label} needs {LEAST_DIMENSION} distinct values for a curve, and has {count}. "
                "Write it without s()."
            )
        if k and k > count:
            raise PynnetError(f"{label} has only {count} distinct values. Give k={count} or less.")
        if column not in kept:
            raise PynnetError(
                f"{label} includes a straight line, which the terms before it already give. Leave "
                "the variable out of those, as in y ~ . - x + s(x)."
            )


def _shared_dimension(lines: Floats, smooths: int, links: int) -> int:
    """Return the dimension of automatic smooths. Two of each one's are already among `lines`."""
    (rows, width), smooths = lines.shape, max(smooths, 1)
    quick = max(2 + (_QUICK_COEFFICIENTS // links - width) // smooths, _SMALL_DIMENSION)
    room = 2 + (int(_COEFFICIENTS_PER_ROW * rows) - width) // smooths
    return min(_DIMENSION, quick, room)


def _main_effects(design: Design) -> set[int]:
    """Return the columns of numeric main effects. Of x and I(x^2), only the first is one."""
    found: set[int] = set()
    seen = set()
    for block in design.blocks:
        expression, variables = block.parts[0].expression, design.term_variables[block.label]
        simple = len(block.parts) == 1 and expression.levels is None
        one_each = block.width == 1 or isinstance(expression.tree, Name)
        if simple and one_each and variables not in seen:
            found.update(design.terms[block.label])
            seen.add(variables)
    return found
