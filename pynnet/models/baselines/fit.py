"""What the baselines share, and the simplest of them: the null model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.display import Part, Summary
from pynnet.models.baselines.rescue import class_counts, rescue
from pynnet.models.describe import quality_text, rows_text
from pynnet.models.fit import Fit
from pynnet.models.null import null_outputs
from pynnet.models.outputs import SOFTMAX_OUTPUTS, count_outputs, offsets_of, targets_of
from pynnet.network.shape import Output
from pynnet.optimize.preconditioner import moments

_ALIASED = 1e-12  # the share of a column's variance that earlier columns leave unexplained


@dataclass(frozen=True, eq=False)
class BaselineModel:
    """A model with no settings and no starting values."""

    output: Output

    def fit(self, sample: Sample) -> Fit:
        """Fit these rows."""
        raise NotImplementedError

    def for_refit(self) -> Self:
        """Return this recipe, which knows nothing of the data."""
        return self


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BaselineFit(Fit):
    """A model whose link is a sum of terms and offsets.

    Attributes
    ----------
    rescued : bool
        Whether the rows are separated, so that Firth's adjustment keeps the estimates finite.
    """

    rescued: bool = False

    def terms_total(self, x: Floats) -> Floats:
        """Return the link without the offsets, in new memory: rows by outputs."""
        raise NotImplementedError

    def outputs(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return rows by output units, in the data's units; `link` skips the units' function."""
        values = self.terms_total(inputs.x)
        offsets = offsets_of(inputs, self.output, values.shape[1])
        values = values if offsets is None else values + offsets
        return values if link else from_link(self.output, values)

    def summary(self) -> Summary:
        """Describe the model and how well it fits."""
        quality = f"{rows_text(self.sample)}\n{quality_text(self)}"
        return Summary([*self._parts(), *self._details(), quality])

    def _details(self) -> list[Part]:
        return []

    def _parts(self) -> list[Part]:
        method = "least squares" if self.least_squares else "likelihood"
        method += " with Firth's adjustment, as the rows are separated" * self.rescued
        return [
            f"{self.name} model of {self.design.response.name}, fitted by {method}; "
            f"degrees of freedom: {self.edf:.4g}"
        ]


def from_link(output: Output, link: Floats) -> Floats:
    """Apply the output units' function."""
    if output == Output.LINEAR:
        return link
    if output in SOFTMAX_OUTPUTS:
        powers = np.exp(link - link.max(axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)
    return np.exp(-np.logaddexp(0, -link))


def to_link(output: Output, outputs: Floats) -> Floats:
    """Undo `from_link`, keeping the result finite."""
    if output == Output.LINEAR:
        return outputs
    logs = np.log(np.maximum(outputs, 1e-300))
    return logs if output in SOFTMAX_OUTPUTS else logs - np.log(np.maximum(1 - outputs, 1e-300))


def response_arrays(sample: Sample, output: Output) -> tuple[Floats, Floats, Floats]:
    """Return targets, offsets (zero if there are none) and weights that sum to the sample size."""
    outputs = count_outputs(sample, output)
    targets, offsets = targets_of(sample.y, outputs), offsets_of(sample.inputs, output, outputs)
    weights = sample.weights * (sample.cases.n / sample.weights.sum())
    return targets, np.zeros_like(targets) if offsets is None else offsets, weights


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns of a model matrix that are not aliased, with their centres and scales."""

    kept: Ints
    centre: Floats
    scale: Floats

    @classmethod
    def learn(cls, sample: Sample) -> "Columns":
        """Keep each column that the intercept and the earlier ones do not span, as R does."""
        x, weights = sample.inputs.x, sample.weights
        centre, scale = moments(x.T, weights)
        z = (x - centre) / np.where(scale > 0, scale, np.inf)
        correlation = (z.T * (weights / weights.sum())) @ z
        factor, kept = np.zeros_like(correlation), []
        for j in range(len(correlation)):  # Cholesky's, passing over the aliased
            rest = correlation[j] - factor[:j, j] @ factor[:j]
            if rest[j] > _ALIASED:
                factor[j] = rest / np.sqrt(rest[j])
                kept.append(j)
        at = np.array(kept, np.int64)
        return cls(at, centre[at], scale[at])

    def matrix(self, x: Floats) -> Floats:
        """Return a column of ones, then the kept columns as z-scores."""
        return np.column_stack([np.ones(len(x)), (x[:, self.kept] - self.centre) / self.scale])


@dataclass(frozen=True, eq=False)
class NullModel(BaselineModel):
    """Intercepts and offsets alone."""

    def fit(self, sample: Sample) -> "NullFit":
        """Fit these rows."""
        targets, offsets, weights = response_arrays(sample, self.output)
        given = None if sample.inputs.offset is None else offsets
        links = to_link(self.output, null_outputs(self.output, targets, given, weights))
        row = np.abs(links).max(axis=1).argmin()  # the farthest from being clipped
        intercepts, rescued = links[row] - offsets[row], False
        # A fold may lack a class, which must not then be given no chance at all.
        each = class_counts(self.output, np.empty((len(sample), 0)), targets, offsets, weights)
        for k, counts in enumerate(each):
            if self.output != Output.CENSORED and (weights @ counts.targets).all():
                continue
            with single_blas_thread:
                found = rescue(counts)
            if found is not None:
                own = slice(None) if self.output in SOFTMAX_OUTPUTS else slice(k, k + 1)
                intercepts[own], rescued = found.coefficients[0, -len(intercepts[own]) :], True
        return NullFit(sample=sample, recipe=self, intercepts=intercepts, rescued=rescued)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NullFit(BaselineFit):
    """The model that knows no predictors."""

    intercepts: Floats

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "null"

    @property
    def edf(self) -> float:
        """The number of free intercepts."""
        return float(len(self.intercepts) - (self.output in SOFTMAX_OUTPUTS))

    def terms_total(self, x: Floats) -> Floats:
        """Return the intercepts for each row."""
        return np.tile(self.intercepts, (len(x), 1))
