"""The models in a comparison: the user's, checked to be comparable, and the baselines."""

import textwrap
from dataclasses import replace
from typing import Any

import numpy as np

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.data.folds import Fold, Folds
from pynnet.data.sample import Sample
from pynnet.data.targets import count_outputs
from pynnet.display import LINE_WIDTH
from pynnet.errors import PynnetError
from pynnet.evaluate.external import external_fit
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Family
from pynnet.families.scorer import DensityScorer, Scorer, both_classes
from pynnet.models.baselines.additive import AdditiveModel
from pynnet.models.baselines.firth import class_counts
from pynnet.models.baselines.fit import NullModel, baseline_family, response_arrays
from pynnet.models.baselines.linear.fit import LinearModel
from pynnet.models.fit import Fit, Model, as_fit
from pynnet.models.multinom.estimate import maximum_likelihood
from pynnet.parallel import run

BASELINES = ("null", "linear", "additive")
_MOST_COEFFICIENTS = {"linear": 2000, "additive": 400}  # before any smooth is added


def given_fits(models: list[tuple[str | None, Any]], seed: int) -> dict[str, Fit]:
    """Return the user's models as fits under distinct names, with the first pynnet fit first."""
    ours = [(name, as_fit(model)) for name, model in models if hasattr(model, "as_subject")]
    if not ours:
        raise PynnetError("compare() needs a pynnet fit, to take the rows and the formula from.")
    first, fits = ours[0][1], dict[str, Fit]()
    theirs = [
        (name, external_fit(model, name, first.sample, baseline_family(first), seed))
        for name, model in models
        if not hasattr(model, "as_subject")
    ]
    for name, model in ours + theirs:
        if name in BASELINES:
            raise PynnetError(f"{name!r} is the name of a baseline. Call that model otherwise.")
        prefix = model.selection.prefix if model.selection else ""
        mixed = any(not fit.family.in_r and fit.family != model.family for _, fit in ours)
        mixed |= not model.family.in_r and any(fit.family != model.family for _, fit in ours)
        label = stem = name or prefix + (f"{model.name} {model.family}" if mixed else model.name)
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
    same_kind = first.predictor.scorer == other.predictor.scorer or all(
        map(_has_density, (first, other))
    )
    y, other_y = _as_scored(first), _as_scored(other)
    if not same_kind or y.shape != other_y.shape or not np.allclose(y, other_y, rtol=1e-12, atol=0):
        raise PynnetError(
            f"{pair} have different responses ({_response_text(first)}, and "
            f"{_response_text(other)}), so their scores are not on one scale. Use the same "
            "transform, kind of output and order of classes."
        )
    if a.weights_type != b.weights_type or not np.array_equal(a.weights, b.weights):
        raise PynnetError(f"{pair} have different weights or weights_type. Use the same for both.")


def _as_scored(fit: Fit) -> Floats:
    """Return the response, with two classes in one form whether they are a factor or 0 and 1."""
    return fit.targets if fit.lev is None else both_classes(fit.targets)


def _has_density(fit: Fit) -> bool:
    """Tell whether a fit can be set beside one of another family."""
    return not fit.family.probability and fit.targets.shape[1] == 1


def common_scorer(fits: dict[str, Fit]) -> Scorer:
    """Return the fits' own scorer or, if their families differ, that of their log densities."""
    scorer, *others = (fit.predictor.scorer for fit in fits.values())
    if all(other == scorer for other in others):
        return scorer
    for name, fit in fits.items():
        if not fit.has_likelihood:
            raise PynnetError(
                f"Fits of different families are compared by likelihood, and {name} has none: it "
                "has fractional counts, or its weights allow none."
            )
    return DensityScorer(scorer.family)


def _response_text(fit: Fit) -> str:
    kind = "classes" if fit.predictor.deviance_family.of_classes else "a quantity"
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


def baseline_models(fit: Fit) -> tuple[dict[str, Model], list[str]]:
    """Return the baselines that suit a fit, and the reason for each that does not."""
    sample, family = fit.sample, baseline_family(fit)
    joint = family.count_free_links(count_outputs(sample.design, family))
    # A network has biases whatever its formula says, so it is matched with an intercept.
    linear = LinearModel(family=family, add_intercept=not sample.design.intercept)
    models = {"linear": linear, "additive": AdditiveModel(family=family)}
    reason, notes = "", []
    if sample.inputs.bags:
        reason = "it cannot take sparse inputs, such as words() and embed()"
    elif fit.family.probability and family.identity and sample.design.offsets:
        reason, family = "the offset is on the logistic scale (use entropy=True)", fit.family
    for name, most in _MOST_COEFFICIENTS.items():
        size = (len(sample.design.columns) + 1) * joint
        if reason or size > most:
            why = reason or f"its {size:,} coefficients are over the limit of {most:,}"
            notes.append(f"The {name} model is left out: {why}.")
            del models[name]
    return {"null": NullModel(family=family), **models}, notes


def separation_notes(
    models: dict[str, Fit], cases: Sample, folds: Folds | None, n_jobs: int | None
) -> list[str]:
    """Say where the baselines gave up maximum likelihood; `folds` were dealt from `cases`."""
    widest = models.get("linear", models["null"])
    if not (widest.family.softmax or widest.family == BINOMIAL):
        return []
    baselines = [models[name] for name in BASELINES if name in models]
    places = ["the whole table"] if any(getattr(fit, "rescued", False) for fit in baselines) else []
    if folds is not None:
        shared = cases, widest.family, "linear" in models
        if count := sum(run(_is_separated, shared, folds.each, n_jobs)):
            places.append(f"{count} of the {len(folds.each)} folds' training rows")
    text = (
        f"The classes are separated in {' and in '.join(places)}. Maximum likelihood has no finite "
        "estimates there, so the baselines have Firth's adjustment, as in multinom(firth=True)."
    )
    return [textwrap.fill(text, LINE_WIDTH)] if places else []


def _is_separated(shared: tuple[Sample, Family, bool], fold: Fold) -> bool:
    cases, family, with_columns = shared
    training = fold.training(cases)
    x = training.inputs.x if with_columns else training.inputs.x[:, :0]
    with single_blas_thread:
        each = class_counts(family, x, *response_arrays(training, family))
        return any(maximum_likelihood(counts).separation for counts in each)
