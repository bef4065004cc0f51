"""R's scale(), poly(), bs() and ns().

A ``learn_`` function returns the constants that R keeps in a model's ``predvars``.
"""

from itertools import product
from typing import Any

import numpy as np
lazy from formulaic.transforms import basis_spline
lazy from formulaic.transforms import poly as orthogonal
lazy from scipy.interpolate import BSpline

from pynnet.arguments import check_memory, whole_number
from pynnet.arrays import Floats
from pynnet.errors import PynnetError
from pynnet.tables.values import Matrix, Value, matrix, numbers, vector


def learn_scale(x: Any, center: Any = True, scale: Any = True) -> dict[str, Any]:
    """Find the centre and spread. A constant column is left at zero, not made NaN."""
    values = numbers(x)
    count = np.count_nonzero(~np.isnan(values), axis=0)
    if center is True:
        # Measuring from one of the values makes the mean of a constant column exact.
        origin = np.fmax.reduce(values, axis=0, initial=-np.inf)
        center = _constant(origin + np.nansum(values - origin, axis=0) / count)
    if scale is True:
        squares = np.nansum((values - numbers(center)) ** 2, axis=0)
        scale = _constant(np.where(squares > 0, np.sqrt(squares / np.maximum(count - 1, 1)), 1.0))
    return {"center": center, "scale": scale}


def scale(x: Any, center: Any, scale: Any) -> Any:
    """R's scale(), for a known centre and spread."""
    result = (numbers(x) - numbers(center)) / numbers(1.0 if scale is False else scale)
    return Matrix(result, x.names) if isinstance(x, Matrix) else result


def _constant(values: Any) -> Any:
    return tuple(values.tolist()) if values.ndim else float(values)


def _columns(args: Any) -> list[Floats]:
    return [column for arg in args for column in np.atleast_2d(numbers(arg).T)]


def learn_poly(
    *args: Any, degree: Any = 1, raw: bool = False, coefs: Any = None, x: Any = None
) -> dict[str, Any]:
    """Find the recurrence of the orthogonal polynomials."""
    args = args if x is None else (x, *args)
    if not isinstance(args[-1], Value):
        *columns, degree = args
        args = tuple(columns)
    degree = whole_number("the degree", degree, 1)
    powers = (degree + 1) ** len(_columns(args))
    check_memory("The polynomial", powers * max(len(args[0]), 1000), "Use a lower degree.")
    if raw:
        return {"degree": degree, "raw": True}
    if coefs is None:
        found = tuple(_recurrence(column, degree) for column in _columns(args))
        coefs = found if len(found) > 1 else found[0]
    return {"degree": degree, "coefs": coefs}


def _recurrence(x: Floats, degree: int) -> dict[str, Any]:
    x = x[~np.isnan(x)]
    distinct = len(np.unique(x[:1000]))
    if distinct <= degree and (distinct := len(np.unique(x))) <= degree:
        raise PynnetError(f"the degree must be below the number of distinct values, {distinct}.")
    state: dict[str, Any] = {}
    orthogonal(x, degree, _state=state)
    return {
        "alpha": tuple(float(state["alpha"][k]) for k in range(degree)),
        "norm2": (1.0, *(float(state["norms2"][k]) for k in range(degree + 1))),
    }


def poly(*args: Any, degree: int, raw: bool = False, coefs: Any = None) -> Any:
    """R's poly(), for one or several variables."""
    columns, degree = _columns(args), int(degree)
    if raw:
        bases = [column[:, None] ** np.arange(1, degree + 1) for column in columns]
    else:
        states = [{"alpha": vector(c["alpha"]), "norms2": c["norm2"][1:]} for c in vector(coefs)]
        pairs = zip(columns, states, strict=True)
        bases = [np.asarray(orthogonal(x, degree, _state=state)) for x, state in pairs]
    if len(bases) == 1:
        return matrix(bases[0])
    grid = product(range(degree + 1), repeat=len(bases))
    powers = [power[::-1] for power in grid if 0 < sum(power) <= degree]
    products = [
        np.prod([basis[:, k - 1] for basis, k in zip(bases, power, strict=True) if k], axis=0)
        for power in powers
    ]
    return matrix(np.column_stack(products), [".".join(map(str, power)) for power in powers])


def _knots(x: Any, df: Any, fixed: int, knots: Any, boundary: Any) -> dict[str, Any]:
    """Place `df` less `fixed` inner knots at quantiles, unless the user placed them."""
    x = numbers(x)
    x = x[~np.isnan(x)]
    low, high = sorted(vector(boundary)) if boundary else (float(x.min()), float(x.max()))
    if not low < high:
        raise PynnetError("a spline needs a variable that varies.")
    if knots is None and df is not None:
        count = whole_number("df", df, fixed) - fixed
        check_memory("The spline", (len(x) + count) * count, "Use a smaller df.")
        inside = x[(x >= low) & (x <= high)]
        knots = tuple(np.quantile(inside, np.linspace(0, 1, count + 2)[1:-1]).tolist())
    return {"knots": tuple(sorted(vector(knots))), "Boundary.knots": (low, high)}


def learn_bs(
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: bool = False,
    Boundary_knots: Any = None,
) -> dict[str, Any]:
    """Place the knots of a B-spline."""
    degree = whole_number("the degree", degree, 1)
    placed = _knots(x, df, degree + bool(intercept), knots, Boundary_knots)
    return {"degree": degree, **placed, "intercept": bool(intercept)}


def bs(x: Any, degree: int, knots: Any, Boundary_knots: Any, intercept: bool) -> Any:
    """R's bs(). Beyond the boundary the outer polynomials carry on."""
    low, high = Boundary_knots
    basis = basis_spline(
        numbers(x),
        knots=vector(knots),
        degree=int(degree),
        include_intercept=intercept,
        lower_bound=low,
        upper_bound=high,
        extrapolation="extend",
        _state={},
    )
    return matrix(np.column_stack(list(basis.values())))


def learn_ns(
    x: Any, df: Any = None, knots: Any = None, intercept: bool = False, Boundary_knots: Any = None
) -> dict[str, Any]:
    """Place the knots of a natural spline."""
    placed = _knots(x, df, 1 + bool(intercept), knots, Boundary_knots)
    low, high = placed["Boundary.knots"]
    if not all(low <= knot < high for knot in placed["knots"]):
        raise PynnetError("its knots must lie inside the variable's range. Use a smaller df.")
    return {**placed, "intercept": bool(intercept)}


def ns(x: Any, knots: Any, Boundary_knots: Any, intercept: bool) -> Any:
    """R's ns(): cubic B-splines with no curvature at the boundary, and linear beyond it.

    formulaic's natural splines span the same space in another basis, so SciPy computes these.
    """
    x, (low, high) = numbers(x), Boundary_knots
    sequence = np.array([*[low] * 4, *vector(knots), *[high] * 4])
    splines = np.eye(len(sequence) - 4)[:, 0 if intercept else 1 :]
    curvature = BSpline(sequence, splines, 3)([low, high], nu=2)
    straight = np.linalg.qr(curvature.T, mode="complete")[0][:, 2:]
    spline, inside = BSpline(sequence, splines @ straight, 3), np.clip(x, low, high)
    basis = spline(inside)
    outside = np.flatnonzero(x != inside)
    basis[outside] += (x - inside)[outside, None] * spline(inside[outside], nu=1)
    return matrix(basis)
