"""What the baselines share, and the simplest of them: the null model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.data.choosing import checked_family, named_family, refuse_glm_habits
from pynnet.data.sample import Sample
from pynnet.data.targets import count_outputs, offsets_of, usual_family
from pynnet.display import Part, Summary
from pynnet.errors import PynnetError
from pynnet.families.family import Family
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.families.scorer import targets_of
from pynnet.models.baselines.firth import class_counts, firth_if_separated
from pynnet.models.describe import quality_text, rows_text
from pynnet.models.fit import Fit, Model
from pynnet.optimize.null import fit_null, null_means
from pynnet.predictors.additive import AdditivePredictor, Columns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BaselineFit(Fit):
    """A model whose link is a sum of terms and offsets. It has all that a `Fit` has.

    Attributes
    ----------
    rescued : bool
        Whether the rows are separated, so that Firth's adjustment keeps the estimates finite.
    """

    predictor: AdditivePredictor
    rescued: bool = False

    _floor = 1e-300  # the null model's deviance is whole too

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return self.recipe.function

    @cached_property
    def deviance(self) -> float:
        """The family's deviance: `rss`, or twice a classifier's log loss."""
        links = self.predictor.outputs(self.sample.inputs, link=True)
        return float((self.sample.weights * self.family.deviance_at(links, self.targets)).sum())

    @cached_property
    def llnull(self) -> float:
        """The log-likelihood of intercepts and offsets alone, with their own dispersion."""
        return NullModel(family=self.family).fit(self.sample).loglik()

    def summary(self) -> Summary:
        """Describe the model and how well it fits."""
        quality = f"{rows_text(self.sample)}\n{quality_text(self)}"
        return Summary([*self._parts(), *self._details(), quality])

    def _details(self) -> list[Part]:
        return []

    def _parts(self) -> list[Part]:
        method = self.family.wording.method
        if not self.family.least_squares:
            method += f" ({self.family})"
        if self.rescued:
            method += " with Firth's adjustment, as the rows are separated"
        return [
            f"{self.name} model of {self.design.response.name}, fitted by {method}; "
            f"degrees of freedom: {self.edf:.4g}"
        ]


def response_arrays(sample: Sample, family: Family) -> tuple[Floats, Floats, Floats]:
    """Return targets, offsets (zero if there are none) and weights that count cases or trials."""
    outputs = count_outputs(sample.design, family)
    targets, offsets = targets_of(sample.y, outputs), offsets_of(sample.inputs, family, outputs)
    weights, links = sample.weights, family.count_links(outputs)
    trials = sample.cases.are_precisions and family.takes_precisions(targets, weights)
    if family.free_dispersion or not trials:
        weights = weights * (sample.cases.n / weights.sum())
    return targets, np.zeros((len(targets), links)) if offsets is None else offsets, weights


@dataclass(frozen=True, eq=False, kw_only=True)
class BaselineModel(Model):
    """A model with no settings and no starting values."""

    def checked(self, sample: Sample) -> Self:
        """Refuse a formula without an intercept, which would not be the model that is fitted."""
        if checked_family(self.family, sample) is None:
            refuse_glm_habits(sample)
        numeric = all(e.levels is None for e in sample.design.expressions.values())
        if not sample.design.intercept and numeric:
            raise PynnetError(f"{self.function}() always has an intercept. Drop the - 1 or + 0.")
        return self

    def family_for(self, sample: Sample) -> Family:
        """Return the family that was given, or the response's usual one."""
        return named_family(self.family) or usual_family(sample)


@dataclass(frozen=True, eq=False, kw_only=True)
class NullModel(BaselineModel):
    """Intercepts and offsets alone."""

    function = "null"

    def fit(self, sample: Sample) -> NullFit:
        """Fit these rows."""
        family = self.family_for(sample)
        targets, offsets, weights = response_arrays(sample, family)
        given = None if sample.inputs.offset is None else offsets
        if family.extra_labels(targets.shape[1]):
            family = fit_null(family, targets, given, weights)[1]
        links = family.link(null_means(family, targets, given, weights))
        row = np.abs(links).max(axis=1).argmin()  # the farthest from being clipped
        intercepts, rescued = links[row] - offsets[row], False
        # A fold may lack a class, which must not then be given no chance at all.
        each = class_counts(family, np.empty((len(sample), 0)), targets, offsets, weights)
        for k, counts in enumerate(each):
            if not family.censored and (weights @ counts.targets).all():
                continue
            with single_blas_thread:
                found = firth_if_separated(counts)
            if found is not None:
                own = slice(None) if family.joint else slice(k, k + 1)
                intercepts[own], rescued = found.coefficients[0, -len(intercepts[own]) :], True
        columns = Columns(np.empty(0, np.int64), np.empty(0), np.empty(0))
        predictor = AdditivePredictor.of(sample, family, columns=columns, wts=intercepts)
        return NullFit(predictor=predictor, recipe=self, training=sample, rescued=rescued)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NullFit(BaselineFit):
    """The model that knows no predictors."""

    @property
    def edf(self) -> float:
        """The number of free intercepts."""
        return float(self.family.count_free_links(len(self.output_names)) + self.family.extras.size)


def baseline_family(fit: Fit) -> Family:
    """Return the family of an ordinary regression of a fit's response."""
    if fit.design.response.levels is None or not fit.family.in_r:
        return fit.predictor.deviance_family.baseline
    offset = fit.sample.inputs.offset
    return MULTINOMIAL if offset is not None and offset.shape[1] > 1 else usual_family(fit.sample)
