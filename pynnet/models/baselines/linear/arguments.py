"""The arguments of `linear`, and the regressions that they and a sample describe."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pynnet.arguments import choice, number
from pynnet.data.choosing import checked_family, family_reading, refuse_glm_habits
from pynnet.data.sample import Sample
from pynnet.data.targets import count_outputs, count_responses
from pynnet.errors import PynnetError
from pynnet.families.catalogue import OFFERED
from pynnet.families.family import Family
from pynnet.models.baselines.fit import BaselineModel, response_arrays
from pynnet.models.fit import INTERNAL
from pynnet.optimize.regression import Regression
from pynnet.predictors.additive import Columns

_QUASI = {"quasipoisson": "poisson", "quasibinomial": "binomial"}


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearArguments(BaselineModel):
    """The arguments of `linear`. With `add_intercept`, it has one whatever the formula says."""

    function = "linear"
    dispersion: float | None = None
    add_intercept: bool = field(default=False, metadata=INTERNAL)

    @property
    def quasi(self) -> bool:
        """Whether the family is a quasi-likelihood, whose dispersion is always estimated."""
        return isinstance(self.family, str) and self.family in _QUASI

    @property
    def _likelihood(self) -> Any:
        """The `family` argument, less any "quasi"."""
        return _QUASI[self.family] if self.quasi else self.family

    @property
    def reading(self) -> dict[str, bool]:
        """How `Source` reads the rows for this model."""
        return family_reading(self._likelihood)

    def family_for(self, sample: Sample) -> Family:
        """Return the family that was given, or the response's usual one."""
        return BaselineModel(family=self._likelihood).family_for(sample)

    def checked(self, sample: Sample) -> Self:
        """Refuse a family that does not suit the response, or a dispersion that cannot apply."""
        if not isinstance(self.family, Family | None):
            choice("family", self.family, [*OFFERED, *_QUASI])
        if checked_family(self._likelihood, sample) is None:
            refuse_glm_habits(sample)
        if self.dispersion is None:
            return self
        family = self.family_for(sample)
        if self.quasi:
            raise PynnetError(f'family="{self.family}" estimates the dispersion. Leave one out.')
        if family.joint or family.extra_labels(count_outputs(sample.design, family)):
            raise PynnetError(f"The {family} family has no dispersion to fix. Leave it out.")
        if sample.cases.need_sandwich(takes_precisions=True):
            raise PynnetError(
                "Groups and sampling weights give sandwich errors, which use no dispersion. "
                "Leave it out."
            )
        return replace(self, dispersion=number("dispersion", self.dispersion, 1e-300))

    def takes_precisions(self, sample: Sample) -> bool:
        """Tell whether precision weights would divide the variance, as the model has it."""
        family = self.family_for(sample)
        if self.quasi or self.dispersion is not None:
            return True
        return family.takes_precisions(response_arrays(sample, family)[0], sample.weights)

    def regressions(self, sample: Sample, columns: Columns) -> list[Regression]:
        """Return the regression of each response."""
        family, x = self.family_for(sample), columns.matrix(sample.inputs.x)
        targets, offsets, weights = response_arrays(sample, family)
        if sample.cases.has_likelihood(self.takes_precisions(sample)):
            weights = sample.weights  # their scale is that of a given dispersion
        count = count_responses(sample, family)
        pairs = zip(np.hsplit(targets, count), np.hsplit(offsets, count), strict=True)
        return [Regression(family, x, y, offset, weights) for y, offset in pairs]
