"""The models in a comparison: the user's, checked to be comparable, and the baselines."""

import textwrap
from dataclasses import replace
from typing import Any

import numpy as np

from pynnet.blas import single_blas_thread
from pynnet.data.folds import Fold, Folds
from pynnet.data.sample import Sample
from pynnet.display import LINE_WIDTH
from pynnet.errors import PynnetError
from pynnet.evaluate.external import external_fit
from pynnet.models.baselines.additive import AdditiveModel
from pynnet.models.baselines.fit import NullModel, response_arrays
from pynnet.models.baselines.linear import LinearModel
from pynnet.models.baselines.rescue import class_counts
from pynnet.models.fit import Fit, Model
from pynnet.models.multinom.estimate import maximum_likelihood
from pynnet.models.multinom.fit import MultinomModel
from pynnet.models.outputs import SOFTMAX_OUTPUTS, count_outputs
from pynnet.models.scorer import Scorer
from pynnet.network.shape import Output
from pynnet.parallel import run

BASELINES = ("null", "linear", "additive")
_MOST_COEFFICIENTS = {"linear": 2000, "additive": 400}  # before any smooth is added


def given_fits(models: list[tuple[str | None, Any]], seed: int) -> dict[str, Fit]:
    """Return the user's models as fits under distinct names, with the first pynnet fit first."""
    models = [(name, getattr(model, "best", model)) for name, model in models]
    models.sort(key=lambda entry: not isinstance(entry[1], Fit))
    if not models or not isinstance(first := models[0][1], Fit):
        raise PynnetError("compare() needs a pynnet fit, to take the rows and the formula from.")
    fits: dict[str, Fit] = {}
    for name, model in models:
        if not isinstance(model, Fit):
            model = external_fit(model, name, first, baseline_output(first), seed)
        if name in BASELINES:
            raise PynnetError(f"{name!r} is the name of a baseline. Call that model otherwise.")
        tuned = "tuned " if hasattr(model.recipe, "search") else ""
        label = stem = name or tuned + model.name
        count, reserved = 1, [*BASELINES, *(key for key, _ in models if key != name)]
        while label in fits or label in reserved:
            count += 1
            label = f"{stem} ({count})"
        _check_comparable(first, model, f"{next(iter(fits), label)} and {label}")
        fits[label] = model
    return fits


def _check_comparable(first: Fit, other: Fit, pair: str) -> None:
    a, b = first.sample, other.sample
    if len(a) != len(b) or (a.labelled and b.labelled and not a.index.equals(b.index)):
        raise PynnetError(
            f"{pair} were fitted to different rows, or in another order ({len(a):,} and "
            f"{len(b):,} rows). Missing values can cause that: drop them first, for all variables."
        )
    same_kind = Scorer.of(a, first.output) == Scorer.of(b, other.output)
    if not same_kind or a.y.shape != b.y.shape or not np.allclose(a.y, b.y, rtol=1e-12, atol=0):
        raise PynnetError(
            f"{pair} have different responses ({_response_text(first)}, and "
            f"{_response_text(other)}), so their scores are not on one scale. Use the same "
            "transform, kind of output and order of classes."
        )
    if a.weights_type != b.weights_type or not np.array_equal(a.weights, b.weights):
        raise PynnetError(f"{pair} have different weights or weights_type. Use the same for both.")


def _response_text(fit: Fit) -> str:
    kind = "a quantity" if Scorer.of(fit.sample, fit.output).kind == Output.LINEAR else "classes"
    return f"{fit.design.response.name} as {kind}"


def shared_groups(fits: dict[str, Fit]) -> Sample:
    """Return the first fit's sample, with the groups of any fit that has them."""
    samples = [fit.sample for fit in fits.values()]
    grouped = [sample for sample in samples if sample.groups is not None]
    if not grouped or grouped == samples[:1]:
        return samples[0]
    if not all(
        np.array_equal(np.asarray(s.groups), np.asarray(grouped[0].groups)) for s in grouped
    ):
        raise PynnetError("The fits have different groups. Say which the folds need with groups=.")
    return replace(samples[0], groups=grouped[0].groups, groups_name=grouped[0].groups_name)


def baseline_output(fit: Fit) -> Output:
    """Return the output of an ordinary regression of a fit's response."""
    levels = fit.design.response.levels
    if levels is None:
        return Output.LINEAR if fit.gaussian else fit.judged_as
    offset = fit.sample.inputs.offset
    by_class = offset is not None and offset.shape[1] > 1
    return Output.SOFTMAX if len(levels) > 2 or by_class else Output.ENTROPY


def baseline_recipes(fit: Fit) -> tuple[dict[str, Model], list[str]]:
    """Return the baselines that suit a fit, and the reason for each that does not."""
    sample, output = fit.sample, baseline_output(fit)
    joint = count_outputs(sample, output) - 1 if output in SOFTMAX_OUTPUTS else 1
    several = MultinomModel(output, firth=None)
    linear = several if output in SOFTMAX_OUTPUTS else LinearModel(output)
    recipes: dict[str, Model] = {"linear": linear, "additive": AdditiveModel(output)}
    reason, notes = "", []
    if sample.inputs.bags:
        reason = "it cannot take sparse inputs, such as words() and embed()"
    elif fit.output == Output.LOGISTIC and output == Output.LINEAR and sample.design.offsets:
        reason, output = "the offset is on the logistic scale (use entropy=True)", fit.output
    for name, most in _MOST_COEFFICIENTS.items():
        size = (len(sample.design.columns) + 1) * joint
        if reason or size > most:
            why = reason or f"its {size:,} coefficients are over the limit of {most:,}"
            notes.append(f"The {name} model is left out: {why}.")
            del recipes[name]
    return {"null": NullModel(output)} | recipes, notes


def separation_notes(
    models: dict[str, Fit], cases: Sample, folds: Folds | None, n_jobs: int | None
) -> list[str]:
    """Say where the baselines gave up maximum likelihood; `folds` were dealt from `cases`."""
    widest = models.get("linear", models["null"])
    if widest.least_squares:
        return []
    baselines = [models[name] for name in BASELINES if name in models]
    places = ["the whole table"] * any(getattr(fit, "rescued", False) for fit in baselines)
    if folds is not None:
        shared = cases, widest.output, "linear" in models
        if count := sum(run(_is_separated, shared, folds.each, n_jobs)):
            places.append(f"{count} of the {len(folds.each)} folds' training rows")
    text = (
        f"The classes are separated in {' and in '.join(places)}. Maximum likelihood has no finite "
        "estimates there, so the baselines have Firth's adjustment, as in multinom(firth=True)."
    )
    return [textwrap.fill(text, LINE_WIDTH)] if places else []


def _is_separated(shared: tuple[Sample, Output, bool], fold: Fold) -> bool:
    cases, output, with_columns = shared
    training = fold.training(cases)
    x = training.inputs.x if with_columns else training.inputs.x[:, :0]
    with single_blas_thread:
        each = class_counts(output, x, *response_arrays(training, output))
        return any(maximum_likelihood(counts).separation for counts in each)
