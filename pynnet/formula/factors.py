"""R's functions that make factors.

A ``learn_`` function returns the constant arguments with which its partner codes new data as
it coded the training data.
"""

import math
from dataclasses import replace
from itertools import pairwise, product
from typing import Any

import numpy as np

from pynnet.arguments import check_memory, whole_number
from pynnet.errors import PynnetError
from pynnet.formula.contrasts import level_position
from pynnet.tables.values import NA_LEVEL, Factor, as_factor, level_text, listing, numbers, vector


def learn_factor(
    x: Any,
    levels: Any = None,
    labels: Any = None,
    exclude: Any = math.nan,
    ordered: Any = None,
    _strict: bool = False,
) -> dict[str, Any]:
    """Fix the levels. Where the user gave none, other values are errors, not missing."""
    learnt = {"levels": factor(x, exclude=exclude).levels if levels is None else vector(levels)}
    given = {"labels": labels, "ordered": ordered, ".strict": _strict or levels is None or None}
    learnt |= {} if exclude != exclude else {"exclude": exclude}
    return learnt | {name: value for name, value in given.items() if value is not None}


def learn_add_na(x: Any, ifany: bool = False) -> dict[str, Any]:
    """R's addNA(), as the arguments of factor()."""
    source = _without(as_factor(x), None)
    always = () if ifany or NA_LEVEL in source.levels else (NA_LEVEL,)
    return learn_factor(x, source.levels + always, exclude=None, _strict=True)


def factor(
    x: Any,
    levels: Any = None,
    labels: Any = None,
    exclude: Any = math.nan,
    ordered: Any = None,
    _strict: bool = False,
) -> Factor:
    """R's factor(). As there, values are alike if they are written alike."""
    source = _without(as_factor(x), exclude)
    if levels is None:
        if labels is not None:
            _check_order(source, vector(labels))
        levels = {(isinstance(v, str), level_text(v)): v for v in source.used()}.values()
    elif not _strict:  # The levels take the values' own type.
        own = {level_text(level): level for level in source.levels}
        own |= {level: level for level in source.levels}
        given = _without(as_factor(levels), exclude).labels()
        levels = (own.get(v, own.get(level_text(v), v)) for v in given if v is not None)
    else:
        levels = vector(levels)
    levels = tuple(dict.fromkeys(levels))
    source = source.spelt_as(levels)
    result = source.within(levels, "it") if _strict else source.with_levels(levels)
    if labels is not None:
        result = _relabelled(result, vector(labels))
    ordered = source.ordered if ordered is None else bool(ordered)
    kind = "categorical" if source.kind == "categorical" else "plain"
    return Factor(result.codes, result.levels, kind, ordered)


def _without(source: Factor, exclude: Any) -> Factor:
    """Make the excluded values missing. Unless NA is one of them, it becomes a level."""
    if exclude != exclude:
        return source
    excluded, gaps = vector(exclude), source.codes < 0
    if gaps.any() and all(value == value for value in excluded):
        if NA_LEVEL in source.levels:
            raise PynnetError("it has both missing values and the text 'NA'. Rename that text.")
        codes = np.where(gaps, len(source.levels), source.codes)
        source = replace(source, codes=codes, levels=(*source.levels, NA_LEVEL))
    excluded = tuple(value for value in excluded if value == value)
    source = source.spelt_as(excluded)
    return source.with_levels(tuple(level for level in source.levels if level not in excluded))


def _check_order(source: Factor, labels: tuple[Any, ...]) -> None:
    """In a fit from R, labels without levels go to the new data's own values, in their order."""
    if source.kind == "text":
        raise PynnetError(
            "R did not keep which text has which label. Give the column as a pandas Categorical "
            "with R's order of levels, or give factor() its levels in R and fit again."
        )
    if len(source.used()) != len(labels):
        raise PynnetError(
            f"R did not keep which value has which label, so the new data must hold all "
            f"{len(labels)} of the values that were fitted, and it has {listing(source.used())}. "
            "Or give factor() its levels in R and fit again."
        )


def _relabelled(source: Factor, labels: tuple[Any, ...]) -> Factor:
    if len(labels) != len(source.levels):
        raise PynnetError(f"it has {len(labels)} labels for {len(source.levels)} levels.")
    return replace(source, levels=labels).with_levels(tuple(dict.fromkeys(labels)))


def learn_relevel(x: Any, ref: Any) -> dict[str, Any]:
    """Name the baseline, which the user may have given by its place."""
    levels = as_factor(x).levels
    return {"ref": level_text(levels[level_position(levels, ref)])}


def relevel(x: Any, ref: Any) -> Factor:
    """R's relevel(). New data need not hold the baseline."""
    source = as_factor(x)
    if source.ordered:
        raise PynnetError("an ordered factor has no baseline. Use factor(x, ordered=FALSE) first.")
    levels = tuple(sorted(source.levels, key=lambda level: level_text(level) != level_text(ref)))
    kind = "categorical" if source.kind == "categorical" else "plain"
    return replace(source.with_levels(levels), kind=kind)


def with_contrast(x: Any, contr: Any = None, base: Any = None, levels: Any = None) -> Factor:
    """R's C(), which here also takes numbers and text."""
    source = as_factor(x) if levels is None else factor(x, levels)
    contrast = contr if base is None else {"base": base}
    return replace(source, kind=source.kind.replace("text", "plain"), contrast=contrast)


def treatment(n: Any = None, base: Any = 1.0, reference: Any = None) -> dict[str, Any]:
    """R's contr.treatment(), as an argument of C()."""
    return {"base": base if reference is None else reference}


def interaction(*args: Any, drop: bool = False, sep: str = ".") -> Factor:
    """R's interaction(): the first factor varies fastest."""
    factors = [as_factor(arg) for arg in reversed(args)]
    shape = [len(part.levels) for part in factors]
    check_memory("The levels", 1000 * math.prod(shape), "Cross fewer factors.")
    codes = np.zeros(len(factors[0]), dtype=np.int64)
    for part in factors:
        codes = np.where((codes < 0) | (part.codes < 0), -1, codes * len(part.levels) + part.codes)
    crossed = product(*(map(level_text, part.levels) for part in factors))
    result = Factor(codes, tuple(sep.join(reversed(names)) for names in crossed))
    if len(set(result.levels)) < len(result.levels):
        raise PynnetError(f"two combinations of levels get the same name. Use another sep={sep!r}.")
    return result.with_levels(result.used()) if drop else result


def learn_cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: float = 3,
    ordered_result: bool = False,
    _open: bool = False,
) -> dict[str, Any]:
    """Fix the breaks and labels. Bins that span the data's range stay open at both ends."""
    edges = np.sort(numbers(vector(breaks)))
    if len(edges) == 1:
        count = whole_number("the number of intervals", edges[0], 2)
        check_memory("The intervals", 1000 * count, "Use fewer.")
        low, high = np.nanmin(numbers(x)), np.nanmax(numbers(x))
        edges = np.linspace(low, high, count + 1)
        edges[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
    if not _open and not (np.diff(edges) > 0).all():
        raise PynnetError(f"its breaks {listing(edges.tolist())} are not all different.")
    if labels is None:
        labels = _interval_labels(edges, include_lowest, right, int(dig_lab))
    if _open or len(vector(breaks)) == 1:
        edges[[0, -1]] = -np.inf, np.inf
    learnt = {"breaks": tuple(edges.tolist()), "labels": labels, "include.lowest": include_lowest}
    return learnt | {"right": right, "ordered_result": ordered_result}


def _interval_labels(edges: Any, include_lowest: bool, right: bool, digits: int) -> tuple[str, ...]:
    for precision in range(digits, max(digits, 17) + 1):
        texts = [f"{edge + 0.0:.{precision}g}".replace("inf", "Inf") for edge in edges]
        if texts[0] == "-Inf" and texts[-1] == "Inf":
            texts[-1] = " Inf"  # R pads the two to one width.
        if len(set(texts)) == len(texts):
            break
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(texts)]
    if include_lowest:
        end = 0 if right else -1
        labels[end] = f"[{labels[end][1:-1]}]"
    return tuple(labels)


def cut(
    x: Any, breaks: Any, labels: Any, include_lowest: bool, right: bool, ordered_result: bool
) -> Any:
    """R's cut(), for known breaks."""
    x, count = numbers(x), len(breaks) - 1
    codes = np.searchsorted(breaks, x, side="left" if right else "right") - 1
    if include_lowest:
        codes[x == breaks[0 if right else -1]] = 0 if right else count - 1
    codes[codes >= count] = -1
    bins = Factor(codes, tuple(range(count)), ordered=bool(ordered_result))
    return bins.ranks() if labels is False else _relabelled(bins, vector(labels))
