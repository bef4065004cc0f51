"""What turns a model's inputs into its predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.response import Response
from pynnet.data.sample import Sample
from pynnet.data.state import Stored
from pynnet.data.targets import count_outputs, is_binary
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Family
from pynnet.families.scorer import Scorer, class_probabilities


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictor(Stored):
    """A fitted function of a design's inputs.

    Attributes
    ----------
    design : Design
    family : Family
    binary : bool
        Whether a numeric response of zeros and ones is judged as two classes.
    """

    design: Design
    family: Family
    binary: bool = False

    @classmethod
    def of(cls, sample: Sample, family: Family, **parts: Any) -> Self:
        """Return a predictor of a sample's response."""
        return cls(design=sample.design, family=family, binary=is_binary(sample.y, family), **parts)

    def outputs(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return rows by output units, in the data's units; `link` skips the units' function."""
        raise NotImplementedError

    def row_dispersions(self, inputs: Inputs) -> Floats:
        """Return the rows' dispersions, up to a common factor: draws by rows by one."""
        return np.ones((1, len(inputs), 1))

    def varying(self, inputs: Inputs) -> Callable[[Ints, Floats], Floats]:
        """Return what gives the `outputs` of these rows, with other values in some columns."""

        def outputs(columns: Ints, values: Floats) -> Floats:
            x = inputs.x.copy(order="F")
            x[:, columns] = values
            return self.outputs(replace(inputs, x=x))

        return outputs

    @cached_property
    def response(self) -> Response:
        """The design's response, with zeros and ones as classes if they are judged so."""
        return replace(self.design.response, levels=(0, 1)) if self.binary else self.design.response

    @property
    def classes(self) -> list[Any] | None:
        """The classes, or None if the response is a quantity."""
        if self.response.levels is not None:
            return list(self.response.levels)
        return list(self.response.columns) if self.family.joint else None

    @property
    def names(self) -> list[Any]:
        """A label for each output: a response, or the class whose probability it is."""
        names = list(self.design.response.levels or self.design.response.columns)
        names += self.family.further_means
        return names[-count_outputs(self.design, self.family) :]

    @property
    def link_names(self) -> list[Any]:
        """A label for each output unit's input."""
        count = len(self.names)
        return self.names if self.family.count_links(count) == count else [self.response.name]

    @property
    def deviance_family(self) -> Family:
        """The family whose deviance judges it: two classes have a log loss, however fitted."""
        return BINOMIAL if self.binary else self.family

    @property
    def scorer(self) -> Scorer:
        """What scores its predictions."""
        return Scorer.of(self.family, self.response.levels is not None)

    def probabilities(self, outputs: Floats) -> Floats:
        """Turn outputs into a probability for every class; the last axis runs over them."""
        if self.classes is None:
            name = self.response.name
            raise PynnetError(
                f"{name} is numeric, so this fit has no classes. To classify, fit "
                f"factor({name}) ~ ..., or give y as text or a Categorical."
            )
        return class_probabilities(outputs, self.family)

    def scored(self, inputs: Inputs, outputs: Floats | None = None) -> Floats:
        """Return what is scored: a column per response or class, with NaN for incomplete rows."""
        values, complete = self.outputs(inputs) if outputs is None else outputs, inputs.complete
        values = values if self.design.response.levels is None else self.probabilities(values)
        return values if complete.all() else np.where(complete[:, None], values, np.nan)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Parametric(Predictor):
    """A predictor that depends on weights, `wts`, and can try others in their place."""

    wts: Floats

    def __post_init__(self) -> None:
        self.wts.flags.writeable = False

    def outputs(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return rows by output units, in the data's units; `link` skips the units' function."""
        return self.outputs_at(self.wts, inputs, link)

    def outputs_at(self, wts: Floats, inputs: Inputs, link: bool = False) -> Floats:
        """Return `outputs` for other `wts`, or for each of a stack of them."""
        raise NotImplementedError

    def jacobian(self, inputs: Inputs) -> Floats:
        """Differentiate the links by `wts`: rows by links by weights."""
        raise NotImplementedError

    def summed_jacobian(self, inputs: Inputs, coefficients: Floats) -> Floats:
        """Sum `jacobian` with each of a stack of coefficients, which are rows by links."""
        return np.tensordot(coefficients, self.jacobian(inputs), 2)


def output_labels(predictor: Predictor) -> list[str]:
    """Say what each output unit stands for."""
    family, names = predictor.family, predictor.link_names
    if family.in_r and predictor.classes:
        return [f"P({name})" for name in names]
    return family.link_labels(names)
