"""`multinom`'s arguments, and their checks."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pynnet.arguments import check_memory, flag, number, whole_number
from pynnet.arrays import Floats
from pynnet.data.design import Design
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError, suggestion
from pynnet.families.family import Family
from pynnet.families.multinomial import CENSORED, MULTINOMIAL
from pynnet.models.fit import INTERNAL, Model
from pynnet.models.multinom.estimate import CONTROL
from pynnet.optimize.restarts import Control
from pynnet.tables.values import listing

_MANY_CLASSES = 20  # beyond this, classes of one or two rows each suggest a quantity or an id


@dataclass(frozen=True, eq=False, kw_only=True)
class MultinomArguments(Model):
    """The arguments of `multinom`. `linear` asks for `firth_if_separated`."""

    function = "multinom"
    reference: Any = None
    censored: bool = False
    decay: float = 0.0
    firth: bool = False
    robust: bool = False
    Wts: Any = None
    maxit: int = CONTROL.maxit
    abstol: float = CONTROL.abstol
    reltol: float = CONTROL.reltol
    trace: bool = False
    MaxNWts: int | None = None
    firth_if_separated: bool = field(default=False, metadata=INTERNAL)

    @property
    def reading(self) -> dict[str, bool]:
        """`make_sample`'s options for this model."""
        return {"classes": True}

    def changed(self, **changes: Any) -> Self:
        """Return this model with other arguments, less those of R's that change nothing."""
        if changes.get("family") is not None:
            raise PynnetError("multinom() has no family. Use nnet(..., size=0, skip=True).")
        own = {k: v for k, v in changes.items() if k not in ("Hess", "summ", "model")}
        return super().changed(**own)

    def checked(self, sample: Sample) -> Self:
        """Refuse bad arguments, and put the others in their usual form."""
        classes, response = _classes(sample), sample.design.response
        flags, numbers = ("censored", "firth", "robust", "trace"), ("decay", "abstol", "reltol")
        usual: dict[str, Any] = {name: flag(name, getattr(self, name)) for name in flags}
        usual |= {name: number(name, getattr(self, name)) for name in numbers}
        own = replace(self, maxit=whole_number("maxit", self.maxit), **usual)
        if response.levels is None:
            own.kind.check(sample.y, response.name)
        elif own.censored:
            raise PynnetError(
                "censored=True needs a column for each class, as in cbind(a, b, c), that marks "
                f"each row's possible classes. {response.name} gives every row one class."
            )
        baseline, offset = own.baseline(sample.design), sample.inputs.offset
        _check_firth(own, sample)
        if offset is not None and offset.shape[1] == 1 and len(classes) == 2 and baseline:
            raise PynnetError(
                f"With reference={own.reference!r}, one offset could belong to either class. Give "
                f"a column for each of {listing(classes)}, as in offset(cbind(a, b))."
            )
        _check_size(sample, len(classes), own.MaxNWts)
        if own.Wts is None:
            return own
        return replace(own, Wts=_start(own.Wts, sample.design, len(classes)))

    @property
    def kind(self) -> Family:
        """The family."""
        return CENSORED if self.censored else MULTINOMIAL

    @property
    def control(self) -> Control:
        """When the search stops."""
        return Control(self.maxit, self.abstol, self.reltol)

    def baseline(self, design: Design) -> int:
        """Return the position of the reference class."""
        classes = design.response.levels or design.response.columns
        return 0 if self.reference is None else _position(self.reference, classes)


def _check_firth(model: MultinomArguments, sample: Sample) -> None:
    if model.firth:
        sample.cases.require_type("Firth's estimates")
    if model.firth and model.decay:
        raise PynnetError(
            "firth=True and decay are two different penalties. Keep one: firth=True gives finite "
            "estimates in any units, and needs decay=0."
        )
    if model.firth and model.censored:
        raise PynnetError(
            "firth=True removes bias only if every row's class is known, so it cannot go with "
            "censored=True. For finite estimates from censored classes, use decay."
        )


def _classes(sample: Sample) -> tuple[Any, ...]:
    response = sample.design.response
    classes = response.levels or response.columns
    cases = max(sample.weights.sum(), len(sample))
    if response.levels and len(classes) > max(_MANY_CLASSES, cases / 2):
        raise PynnetError(
            f"{response.name} has {len(classes):,} different values in {len(sample):,} rows, too "
            "many to be classes. For a quantity use nnet(), or make classes with cut()."
        )
    return classes


def _start(given: Any, design: Design, classes: int) -> Floats:
    """Read starting weights, laid out as a fit's `wts` or as R's."""
    width, wts = 1 + len(design.columns), np.ravel(given)
    in_r = width + design.intercept  # there the intercept is an input, beside a bias
    if wts.dtype.kind not in "iuf" or not np.isfinite(wts).all():
        raise PynnetError("Wts must hold finite numbers.")
    if classes == 2 and wts.size == in_r:  # R has one output for two classes
        wts = np.concatenate([np.zeros(in_r), wts])
    if wts.size not in (classes * width, classes * in_r):
        raise PynnetError(
            f"Wts has {wts.size:,} values, but the model has {classes * width:,}: for each of "
            f"{classes} classes, an intercept and {width - 1:,} more. R's have {classes * in_r:,}."
        )
    by_class = wts.reshape(classes, -1).astype(np.float64)
    intercepts, slopes = np.split(by_class, [by_class.shape[1] - width + 1], axis=1)
    return np.column_stack([intercepts.sum(axis=1), slopes]).ravel()


def _position(reference: Any, classes: tuple[Any, ...]) -> int:
    if np.ndim(reference) == 0:
        for names, wanted in ((classes, reference), (tuple(map(str, classes)), str(reference))):
            if wanted in names:
                return names.index(wanted)
    raise PynnetError(
        f"reference must be one of the classes {listing(classes)}, not {reference!r}."
        + suggestion(reference, classes)
    )


def _check_size(sample: Sample, classes: int, most: int | None) -> None:
    count = (classes - 1) * (len(sample.design.columns) + sample.design.intercept)
    if most is not None and count > whole_number("MaxNWts", most, 1):
        raise PynnetError(f"The model has {count:,} coefficients, more than MaxNWts={most}.")
    check_memory(
        f"A model with {classes:,} classes and {count:,} coefficients",
        8 * count**2 + 3 * classes * len(sample),
        "Use fewer terms or classes, or mlp(), which needs no Hessian.",
    )
