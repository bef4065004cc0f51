"""`mlp`'s arguments: their checks, and what they mean when they are left out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple, Self

from pynnet.arguments import check_memory, choice, flag, number, share, whole_number
from pynnet.arrays import Floats
from pynnet.data.choosing import checked_family, named_family, refuse_glm_habits
from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.observed import read_observed, scorable
from pynnet.data.sample import Sample
from pynnet.data.targets import count_outputs, usual_family
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Family
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.models.fit import INTERNAL, Model
from pynnet.network.shape import Activation, Embedding, Network
from pynnet.optimize.minibatch import Optimizer, Rule
from pynnet.rng import resolve_seed

_OUTPUTS: dict[str, Family] = {"linear": GAUSSIAN, "logistic": BINOMIAL, "softmax": MULTINOMIAL}
# Each optimizer's default learning rate and momentum.
_OPTIMIZERS = {
    "adam": (0.001, 0.9),
    "rmsprop": (0.001, 0.0),
    "sgd": (0.01, 0.0),
    "bfgs": (0.0, 0.0),
}
# Logistic units need weights up to four times those of tanh units, and so longer steps.
_LOGISTIC_RATES = {"adam": 0.007, "rmsprop": 0.005, "sgd": 0.1}
_EPOCHS, _FEWEST_STEPS = 100, 1000
_REFIT_VALIDATION = 0.1


class Validation(NamedTuple):
    """Rows that are scored after each epoch, and never trained on."""

    inputs: Inputs
    y: Any
    weights: Floats
    design: Design  # that coded them


@dataclass(frozen=True, eq=False, kw_only=True)
class MlpArguments(Model):
    """The arguments of `mlp`. With `start_as_tanh`, logistic units start as tanh units would."""

    function = "mlp"
    hidden: Any = (10, 10)
    activation: str = "relu"
    output: str | None = None
    dropout: float = 0.0
    decay: float = 0.0
    optimizer: str = "adam"
    learning_rate: float | None = None
    momentum: float | None = None
    epochs: int | None = None
    batch_size: int = 32
    validation: Any = None  # a share, or a `Validation`
    patience: int | None = None
    snapshots: Any = False
    standardize: bool | str = True
    seed: Any = None
    start_as_tanh: bool = field(default=True, metadata=INTERNAL)

    @property
    def reading(self) -> dict[str, bool]:
        """How `Source` reads the rows for this model."""
        own = super().reading
        return own | {"sparse": True, "classes": own["classes"] or self.output == "softmax"}

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults, less any validation rows."""
        return {k: v for k, v in super().arguments.items() if not isinstance(v, Validation)}

    def checked(self, sample: Sample) -> Self:
        """Refuse bad arguments, put the others in their usual form, and settle the seed."""
        choice("activation", self.activation, ("relu", "tanh", "logistic"))
        if choice("optimizer", self.optimizer, _OPTIMIZERS) == "bfgs":
            for name in ("learning_rate", "momentum", "dropout"):
                if getattr(self, name):
                    raise PynnetError(f'optimizer="bfgs" has no {name}. Drop it, or use "adam".')
        elif self.learning_rate is not None:
            number("learning_rate", self.learning_rate, 1e-300)
        if self.momentum is not None:
            number("momentum", self.momentum, below=1)
        if self.patience is not None and self.validation is None:
            raise PynnetError(
                "patience watches the validation loss. Add validation=0.2, or a data set."
            )
        if checked_family(self.family, sample) is None and self.output is None:
            refuse_glm_habits(sample)
        if isinstance(self.family, str) and self.output is not None:
            raise PynnetError(f'family="{self.family}" settles the outputs. Drop output.')
        own = replace(
            self,
            hidden=_layer_sizes(self.hidden),
            dropout=number("dropout", self.dropout, below=1),
            decay=number("decay", self.decay),
            epochs=None if self.epochs is None else whole_number("epochs", self.epochs),
            batch_size=whole_number("batch_size", self.batch_size, 1),
            validation=_validation(sample, self.validation),
            patience=None if self.patience is None else whole_number("patience", self.patience, 1),
            snapshots=_snapshots(self.snapshots),
            standardize=_scaling(self.standardize),
            seed=resolve_seed(self.seed),
        )
        size = own.network(sample).size
        kept = own.count_epochs(sample) if own.snapshots is True else len(own.snapshots or ())
        numbers = size * ((60 if own.optimizer == "bfgs" else 15) + 3 * kept)
        remedy = "Use smaller layers, or fewer snapshots."
        check_memory(f"Training {size:,} weights", numbers + 1000 * sum(own.hidden), remedy)
        return own

    def network(self, sample: Sample) -> Network:
        """Return the network's shape for a sample."""
        return Network.giving(
            count_outputs(
                sample.design, family := named_family(self.family) or self._family(sample)
            ),
            family,
            len(sample.design.columns),
            hidden=self.hidden,
            activation=Activation[self.activation.upper()],
            embeddings=tuple(Embedding(len(bag.tokens), bag.dim) for bag in sample.inputs.bags),
        )

    def _family(self, sample: Sample) -> Family:
        if self.output is None:
            return usual_family(sample)
        family, response = _OUTPUTS[choice("output", self.output, _OUTPUTS)], sample.design.response
        if response.levels is None:
            family.check(sample.y, response.name)
        elif family.identity:
            raise PynnetError(f'output="linear" needs numbers, but {response.name} is a factor.')
        return family

    def count_epochs(self, sample: Sample) -> int:
        """Return how many epochs are planned."""
        if self.epochs is not None:
            return self.epochs
        needed = math.ceil(_FEWEST_STEPS / math.ceil(len(sample) / self.batch_size))
        return _EPOCHS if self.optimizer == "bfgs" else max(_EPOCHS, needed)

    @property
    def rate(self) -> float:
        """The learning rate."""
        usual = _OPTIMIZERS[self.optimizer][0]
        if self.activation == "logistic":
            usual = _LOGISTIC_RATES.get(self.optimizer, usual)
        return usual if self.learning_rate is None else float(self.learning_rate)

    @property
    def rule(self) -> Rule:
        """The settings of mini-batch training."""
        kind = int(Optimizer[self.optimizer.upper()])
        momentum = _OPTIMIZERS[self.optimizer][1] if self.momentum is None else self.momentum
        return Rule(kind, self.rate, float(momentum), self.batch_size, self.dropout)

    def for_refit(self, sample: Sample, family: Family) -> Self:
        """Return this model for other rows, with the epochs that `sample` had and no snapshots."""
        validation = self.validation
        if isinstance(validation, Validation):
            # Those rows may overlap a fold's held-out ones, so refits stop on a share of their own.
            validation = None if self.patience is None else _REFIT_VALIDATION
        epochs = self.count_epochs(sample)
        return replace(self, family=family, epochs=epochs, validation=validation, snapshots=False)


def _layer_sizes(hidden: Any) -> tuple[int, ...]:
    sizes = hidden if isinstance(hidden, Iterable) else (hidden,)
    layers = tuple(whole_number("each size in hidden", units, 1) for units in sizes)
    if not layers:
        raise PynnetError("hidden needs at least one layer. For none, use multinom() or nnet().")
    return layers


def _scaling(standardize: Any) -> bool | str:
    if isinstance(standardize, str):
        return choice("standardize", standardize, ("minmax",))
    return flag("standardize", standardize)


def _snapshots(snapshots: Any) -> bool | tuple[int, ...]:
    if isinstance(snapshots, Iterable):
        return tuple(whole_number("each epoch in snapshots", epoch) for epoch in snapshots)
    return flag("snapshots", snapshots)


def _validation(sample: Sample, validation: Any) -> Validation | float | None:
    """Check a share, or code a validation data set like the training rows."""
    if isinstance(validation, Real | None):
        return None if validation is None else share("validation", validation)
    if isinstance(validation, Validation):
        if validation.design is not sample.design:
            raise PynnetError("With another formula or other rows, pass validation= again.")
        return validation
    design, is_pair = sample.design, isinstance(validation, tuple) and len(validation) == 2
    if is_pair == (design.formula is not None):
        expected = "a data frame" if is_pair else "a pair (x, y)"
        raise PynnetError(f"validation must be a share of the rows, or {expected}.")
    x, response = validation if is_pair else (validation, None)
    inputs = design.inputs(x)
    y, weights = read_observed(design, sample.weights_name, x, len(inputs), response)
    usable = scorable(inputs.complete, weights)
    return Validation(inputs.take(usable), y[usable], weights[usable], design)
