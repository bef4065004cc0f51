"""The arguments of `bnn`, and the posterior that they and a sample describe."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pynnet.arguments import check_memory, flag, whole_number
from pynnet.arrays import Floats
from pynnet.data.choosing import checked_family, named_family, refuse_glm_habits
from pynnet.data.sample import Sample
from pynnet.data.targets import (
    count_outputs,
    may_be_overdispersed,
    offsets_of,
    start_for,
    usual_family,
)
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Family, is_whole
from pynnet.families.poisson import POISSON
from pynnet.families.scorer import targets_of
from pynnet.models.fit import INTERNAL, Model
from pynnet.optimize.sampler.hamiltonian import lines_per_row
from pynnet.optimize.sampler.posterior import Posterior
from pynnet.predictors.coding import Coding
from pynnet.predictors.posterior import network_of
from pynnet.rng import resolve_seed

SIZE, DRAWS = 16, 120


class Standardized(NamedTuple):
    """A posterior, and the way back from its links and dispersion to the data's."""

    posterior: Posterior
    coding: Coding
    link_centre: Floats
    link_scale: float
    dispersion_scale: float


@dataclass(frozen=True, eq=False, kw_only=True)
class BnnArguments(Model):
    """The arguments of `bnn`."""

    function = "bnn"
    size: int | None = None
    chains: int = 4
    draws: int | None = None
    equal_variance: bool | None = None
    seed: Any = None
    n_jobs: int | None = None
    group_labels: pd.Index | None = field(default=None, metadata=INTERNAL)
    # Groups that are only there to make folds get no intercepts.
    has_intercepts: bool = field(default=True, metadata=INTERNAL)

    def checked(self, sample: Sample) -> Self:
        """Refuse bad arguments, put the others in their usual form, and settle the seed."""
        usual: dict[str, Any] = {"chains": whole_number("chains", self.chains, 1)}
        for name, least in {"size": 2, "draws": 10}.items():
            if getattr(self, name) is not None:
                usual[name] = whole_number(name, getattr(self, name), least)
        if (family := checked_family(self.family, sample)) is None:
            refuse_glm_habits(sample)
        if self.equal_variance is not None:
            usual["equal_variance"] = flag("equal_variance", self.equal_variance)
        _check_sample(sample, family or usual_family(sample))
        return replace(self, seed=resolve_seed(self.seed), **usual)

    def standardized(self, sample: Sample) -> Standardized:
        """Return the posterior for a sample."""
        family, cases = named_family(self.family) or usual_family(sample), sample.cases
        coding, outputs = Coding.learn(sample), count_outputs(sample.design, family)
        targets, offsets = targets_of(sample.y, outputs), offsets_of(sample.inputs, family, outputs)
        start = start_for(sample, family)
        centre = start.links[: family.count_links(outputs)]
        offsets = np.tile(centre, (len(targets), 1)) + (0 if offsets is None else offsets)
        scale, unit = 1.0, cases.mean_weight if family.free_dispersion else 1.0
        if family.identity:
            scale = float(start.reach[0])
            targets, offsets = (targets - offsets) / scale, None
        z, x = coding(sample.inputs.x)
        groups = sample.groups if self.has_intercepts else None
        # Groups that fan out would pass for rows of larger variance, and so seem independent.
        equal = groups is not None if self.equal_variance is None else self.equal_variance
        posterior = Posterior(
            network_of(coding, self.size or max(SIZE, 2 * len(centre)), outputs, family),
            x,
            z,
            coding.terms,
            targets,
            offsets,
            sample.weights / unit,
            cases.counts,
            groups,
            equal or not family.identity,
            quasi=may_be_overdispersed(sample, family),
        )
        kept = 5 * self.chains * (self.draws or 2 * DRAWS) * posterior.size
        check_memory("The draws", kept, "Use fewer draws, inputs or groups.")
        rows = len(sample) * lines_per_row(posterior)
        check_memory("Each chain's copy of the rows", rows, "Use nnet, or a sample of the rows.")
        return Standardized(posterior, coding, centre, scale, scale**2 * unit)


def _check_sample(sample: Sample, family: Family) -> None:
    """Refuse whatever has no likelihood here."""
    response, inputs = sample.design.response, len(sample.design.columns)
    if not inputs:
        raise PynnetError("bnn needs at least one predictor.")
    check_memory(f"A linear part of {inputs:,} inputs", 8 * inputs**2, "Use mlp, or fewer inputs.")
    if response.levels is None and sample.y.shape[1] > 1 and not family.joint:
        raise PynnetError(
            f"bnn takes one response, but {response.name} has several columns. Fit each alone or, "
            'for successes and failures, give family="binomial".'
        )
    cases, y = sample.cases, targets_of(sample.y, count_outputs(sample.design, family))
    kind = cases.require_type("A posterior and its intervals")
    counted = is_whole(y[:, 0] * cases.precisions)
    trials = family == BINOMIAL and kind == "precision" and response.name.startswith("cbind(")
    if (family == POISSON or (family == BINOMIAL and kind == "precision")) and not counted:
        remedy = "cbind(successes, failures)" if family == BINOMIAL else "offset(log(exposure))"
        raise PynnetError(
            f"A {family} likelihood needs whole counts, and {response.name} gives fractions. "
            f"Fit the counts with {remedy}, or use nnet, which takes fractions."
        )
    if not cases.has_likelihood(trials or family.takes_precisions(y, cases.weights)):
        raise PynnetError(
            f"{kind.capitalize()} weights give a {family} response no likelihood, and so no "
            "posterior. nnet takes them. If the weights count repeated rows, give "
            'weights_type="frequency".'
        )
    if sample.groups is not None:
        _ = cases.n_groups  # which refuses a single group
