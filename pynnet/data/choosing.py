"""The `family` argument: what it does to a sample, and the habits that need it."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from pynnet.arguments import choice
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.catalogue import OFFERED
from pynnet.families.family import Family, is_whole
from pynnet.families.ordinal import ORDINAL
from pynnet.formula.syntax import Call, Const, Node, call, is_call, r_text


def named_family(given: Any) -> Family | None:
    """Return the family that an argument names, if it names one."""
    if given is None or isinstance(given, Family):
        return given
    return OFFERED[choice("family", given, OFFERED)]


def family_reading(given: Any) -> dict[str, bool]:
    """Return how the response is read for the `family` that a user gave by name."""
    return {"classes": given == "ordinal", "trials": isinstance(given, str) and given == "binomial"}


def checked_family(given: Any, sample: Sample) -> Family | None:
    """Return the family that an argument names, if the response suits it."""
    family, response = named_family(given), sample.design.response
    if family is None:
        return None
    if response.levels is None:
        if family == ORDINAL:
            raise PynnetError(f'family="ordinal" takes one column of classes, not {response.name}.')
        family.check(sample.y, response.name)
        return family
    family.check_classes(response.levels, response.ordered, response.name)
    if isinstance(given, str) and family == BINOMIAL and len(response.levels) > 2:
        raise PynnetError(
            f'family="binomial" takes two classes, but {response.name} has '
            f'{len(response.levels):,}. Leave family out, or use "ordinal" if they have an order.'
        )
    return family


def refuse_glm_habits(sample: Sample) -> None:
    """Refuse the two formulas that plainly mean a GLM, and would be nonsense by least squares."""
    design, y, tree = sample.design, sample.y, sample.design.response.expression.tree
    inside = (cast(Call, design.expressions[label].tree).args[0] for label in design.offsets)
    exposure = any(is_call(offset, "log", "np.log") for offset in inside)
    failures = len(parts := _parts(tree)) == 2 and is_call(parts[1], "-")
    if not (exposure or failures) or y.ndim == 1 or y.min() < 0 or not is_whole(y):
        return
    if failures:
        habit, family = f"{design.response.name} counts successes and failures", '"binomial"'
    elif np.isin(y, (0, 1)).all():
        return
    else:
        habit = f"{design.response.name} has {design.offsets[0]}, as a count with an exposure does"
        family = '"poisson" (or "negative_binomial", or "gamma" for amounts)'
    raise PynnetError(f'{habit}. Give family={family}. For least squares, give family="gaussian".')


def _parts(tree: Node) -> tuple[Node, ...]:
    return cast(Call, tree).args if is_call(tree, "cbind") else ()


def with_trials(sample: Sample) -> Sample:
    """Read a binomial response as proportions, whose precision weights are their trials.

    The rows stay the independent units, so that intervals allow for overdispersion.
    """
    response, y = sample.design.response, sample.y
    if y.ndim == 1 or y.shape[1] == 1:
        plain = sample.weights_type is None and y.ndim == 2 and BINOMIAL.has_dispersion(y)
        return replace(sample, weights_type="precision") if plain else sample
    if len(parts := _parts(response.expression.tree)) != 2 or y.shape[1] != 2:
        raise PynnetError(
            f'family="binomial" takes cbind(successes, failures), not {response.name}. For more '
            "classes use multinom(), or softmax=True."
        )
    if y.min() < 0:
        row, column = np.argwhere(y < 0)[0]
        cause = "more successes than trials" if column else "a negative count"
        raise PynnetError(
            f"{response.name} has {cause} in row {sample.index[row]}. It must be "
            "cbind(successes, trials - successes)."
        )
    if sample.weighted and sample.cases.are_counts:
        raise PynnetError(
            "Rows of cbind(successes, failures) cannot have frequency weights too. Repeat the "
            "rows, or multiply both counts by the weights."
        )
    total, trials = call("+", *(call("(", part) for part in parts)), y.sum(axis=1)
    share = call("/", call("(", parts[0]), call("pmax", total, Const(1e-300)))
    expression = replace(response.expression, tree=share, recipe=None, suffixes=("",))
    response = replace(response, expression=expression, columns=response.columns[:1])
    name, own = f"{r_text(parts[0])} + ({r_text(parts[1])})", sample.weights_name
    weights, kind = trials, "precision"
    if own and own.endswith((name, f"({name})")):  # a saved fit is being updated
        weights, kind, name = sample.weights, sample.weights_type or kind, own
    elif sample.weighted:
        weights, kind = sample.weights * trials, sample.weights_type or "sampling"
        name = (own and f"({own}) * ({name})") or ""
    return replace(
        sample,
        design=replace(sample.design, response=response),
        y=y[:, :1] / np.maximum(trials, 1e-300)[:, None],
        weights=weights,
        weighted=True,
        weights_type=kind,
        weights_name=name or None,
    )
