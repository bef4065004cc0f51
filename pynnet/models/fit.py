"""A `Model` holds a fitting function's arguments, and gives a `Fit`, whose parts are in base/."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Protocol, Self, cast

from pynnet.arrays import Floats
from pynnet.data.choosing import family_reading
from pynnet.data.observed import read_observed
from pynnet.data.sample import Sample
from pynnet.data.source import ROW_ARGUMENTS, Source
from pynnet.errors import PynnetError, suggestion
from pynnet.inference.uncertainty import Uncertainty
from pynnet.models.base.predictions import Predictions
from pynnet.models.base.protocol import Refit as Refit

INTERNAL = {"public": False}
"""Marks a field of a `Model` that is no argument of its function."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """The arguments of a fitting function, apart from its rows. None stands for a default.

    `family` follows the response if it is left out. A refit to other rows has it fixed.
    """

    function: ClassVar[str]
    portable: ClassVar[bool] = True  # it can be sent to another process
    family: Any = None

    @property
    def reading(self) -> dict[str, bool]:
        """How `Source` reads the rows for this model."""
        return family_reading(self.family)

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults."""
        own = ((f, getattr(self, f.name)) for f in fields(self) if f.metadata != INTERNAL)
        return {f.name: v for f, v in own if not _is_default(v, f.default)}

    def changed(self, **changes: Any) -> Self:
        """Return this model with other arguments."""
        known = [f.name for f in fields(self) if f.metadata != INTERNAL]
        for name in sorted(changes.keys() - set(known)):
            raise TypeError(
                f"{self.function}() got an unexpected keyword argument {name!r}."
                + suggestion(name, [*known, *ROW_ARGUMENTS])
            )
        return replace(self, **changes)

    def checked(self, sample: Sample) -> Self:
        """Refuse bad arguments, put the others in their usual form, and settle the seed."""
        return self

    def fit(self, sample: Sample) -> Fit:
        """Fit these rows, with no checks of the arguments and no warnings."""
        raise NotImplementedError

    def run(self, sample: Sample, source: Source) -> Fit:
        """Check the arguments, fit, and warn of whatever needs a second look."""
        return replace(self.checked(sample).fit(sample), source=source)

    def call(self, source: Source, formula: Any, data: Any, x: Any = None, y: Any = None) -> Any:
        """Read the rows, and `run`."""
        return self.run(*source.read(formula, data, x, y, **self.reading))


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and value == default)


class Selection(Protocol):
    """How a fit's arguments were themselves learnt from its rows."""

    prefix: ClassVar[str]  # for the fit's name

    def for_refit(self) -> Model | None:
        """Return the model that selects again, or None if nothing was selected after all."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Predictions):
    """A fitted model. Fits are immutable.

    Attributes
    ----------
    predictor : Predictor
        The fitted function, which needs no data.
    recipe : Model
        The arguments that it was fitted with.
    """

    recipe: Model
    source: Source = field(default_factory=Source)
    selection: Selection | None = None

    def __getstate__(self) -> dict[str, Any]:
        source = self.source if self.training is None else self.source.lasting(self.training)
        return super().__getstate__() | {"source": source}

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Any:
        """Fit again with some arguments changed, as R's ``update`` does.

        Parameters
        ----------
        formula : str, optional
            A dot stands for the old side, as in ``". ~ . + ibt"``.
        data : data frame, optional
            Other rows to fit.
        **changes
            Any other argument of the function that made this fit.

        Returns
        -------
        Fit
        """
        rows = {name: changes.pop(name) for name in ROW_ARGUMENTS if name in changes}
        model = self.recipe.changed(**changes)
        return model.run(*self.source.again(self.sample, formula, data, rows, **model.reading))

    def as_subject(self) -> tuple[Fit, Uncertainty | None]:
        """Return the fit that an analysis is about, and any resampled uncertainty."""
        return self, None

    def for_refit(self) -> Model:
        """Return the model that repeats, on other rows, all that was learnt from these."""
        return (self.selection and self.selection.for_refit()) or self.as_selected()

    def as_selected(self) -> Model:
        """Return `recipe` with its family fixed, and less whatever may know these rows."""
        return replace(self.recipe, family=self.family)


def subject_of(thing: Any) -> tuple[Fit, Uncertainty | None]:
    """Read what an analysis is given: a fit, a bootstrap or a tuning."""
    if not hasattr(thing, "as_subject"):
        raise PynnetError(f"Give a fit, such as nnet() returns, not {type(thing).__name__}.")
    return cast(tuple[Fit, Uncertainty | None], thing.as_subject())


def as_fit(thing: Any) -> Fit:
    """Return a fit, or that of a bootstrap or a tuning."""
    return subject_of(thing)[0]


def observed_in(
    fit: Fit, newdata: Any, length: int, y: Any, weights: Any = None
) -> tuple[Any, Floats]:
    """Return new rows' response and weights, as `read_observed` does, for judging a fit."""
    source = None if fit.training is None else fit.training.weights_name
    return read_observed(fit.design, source, newdata, length, y, weights)
