"""Linear equations in named coefficients."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from pynnet.arrays import Floats
from pynnet.errors import PynnetError, suggestion
from pynnet.formula.evaluate import Scope
from pynnet.formula.parser import parse
from pynnet.tables.values import listing


def linear_restrictions(given: str | Sequence[str], labels: list[str]) -> tuple[Floats, Floats]:
    """Return A and c, with independent rows, such that the equations say A b + c = 0."""
    text = given if isinstance(given, str) else ", ".join(map(str, given))
    # Labels hold colons, brackets and commas of their own, so they are taken out first.
    longest_first = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    pattern = rf"(?<![\w.:])`?({longest_first})`?(?![\w.:])"
    marked = re.sub(pattern, lambda found: f" b.{labels.index(found[1])} ", text)
    # A linear function is known from zero and the unit vectors. The last point checks that it is.
    count = len(labels)
    points = np.vstack([np.zeros(count), np.eye(count), 2 + np.cos(np.arange(count))])
    scope = Scope({f"b.{k}": column for k, column in enumerate(points.T)}, {}, {})
    rows = []
    for equation in marked.split(","):
        sides = [_side(side, scope, labels) for side in re.split("=+", equation)]
        rows += [left - right for left, right in pairwise(sides)] or sides
    values = np.array([np.broadcast_to(row, count + 2) for row in rows])
    constants, matrix = values[:, 0], values[:, 1:-1] - values[:, :1]
    linear = np.allclose(matrix @ points[-1] + constants, values[:, -1])
    if not linear or not matrix.any(axis=1).all():
        raise PynnetError(f"Each equation in {text!r} must be linear in some of the coefficients.")
    if np.linalg.matrix_rank(matrix) < len(matrix):
        raise PynnetError(f"In {text!r}, some equations follow from the others. Drop those.")
    return matrix, constants


def _side(text: str, scope: Scope, labels: list[str]) -> Any:
    for word in re.findall(r"(?<![\w.])[^\W\d][^\s*/+-]*", re.sub(r"b\.\d+", "", text)):
        raise PynnetError(
            f"{word!r} is not one of the coefficients: {listing(labels)}.{suggestion(word, labels)}"
        )
    return scope.evaluate(parse(text))
