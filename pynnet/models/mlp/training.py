"""One run of an `mlp`'s training: its epochs, and their scores."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pynnet.arrays import Bools, Floats, frozen
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.models.network_fit import kernel_data
from pynnet.models.outputs import row_losses
from pynnet.models.scaling import Scaling
from pynnet.network.evaluate import loss_and_gradient, predict, work_of
from pynnet.network.kernels.workspace import Data
from pynnet.network.shape import Network, Output
from pynnet.optimize.minibatch import Optimizer, Progress, Rule, epochs, starting_weights
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import Control, make_problem
from pynnet.optimize.search import iterates
from pynnet.parallel import alongside
from pynnet.simd.elementary import CLIP

if TYPE_CHECKING:
    from pynnet.models.mlp.fit import MlpModel

_WORTH_A_THREAD = 5_000_000  # multiplications
_LEAST_PROBABILITY = float(np.exp(-CLIP))  # what a clipped logistic unit rounds to zero


class Validation(NamedTuple):
    """Rows that are scored after each epoch, and never trained on."""

    inputs: Inputs
    y: Any
    weights: Floats
    formula: str  # that coded them


@dataclass(frozen=True, eq=False)
class Training:
    """A network with its rows, scaled and laid out for mini-batches."""

    recipe: "MlpModel"
    network: Network
    sample: Sample
    scaling: Scaling | None
    held_out: Bools
    validation: Validation | None

    @cached_property
    def data(self) -> Data:
        """All the sample's rows; row by row, since a batch reads scattered ones."""
        data = kernel_data(self.network, self.sample.inputs, self.sample.y, self.scaling)
        return data._replace(x=frozen(data.x.T), by_row=True)

    def start(self, seed: int) -> Progress:
        """Return the state before training, with any pretrained vectors in place."""
        wts = starting_weights(self.network, seed, self.recipe.start_as_tanh)
        for bag, place in zip(self.sample.inputs.bags, self.network.lookups, strict=True):
            if bag.vectors is not None:
                missing = place.of(wts) if bag.trainable else 0.0
                place.of(wts)[:] = np.where(np.isnan(bag.vectors), missing, bag.vectors)
        return Progress.at(wts)

    def advance(self, progress: Progress, weights: Floats, seed: int) -> Iterator[Progress]:
        """Yield the state after each further epoch under these case weights."""
        recipe, network, free = self.recipe, self.network, self._free
        weights, decay = weights * ~self.held_out, recipe.decay
        if recipe.optimizer != "bfgs":
            length = int(np.count_nonzero(self.sample.weights[~self.held_out]))
            kind = int(Optimizer[recipe.optimizer.upper()])
            rule = Rule(
                kind, recipe.learning_rate, recipe.momentum, recipe.batch_size, recipe.dropout
            )
            return epochs(network, self.data, weights, decay, free, rule, seed, progress, length)
        # BFGS's memory is too large to keep, so carrying on retraces the path from its start.
        units = Preconditioner.of(network, self.data, weights)
        decays = np.where(free, decay, 0.0)
        problem = make_problem(network, self.data, decays, free, Control(2**62), units)
        path = enumerate(iterates(problem, self.start(seed).wts, weights), 1)
        states = (Progress(k, wts, progress.averages) for k, wts in path)
        return islice(states, progress.epoch, None)

    @cached_property
    def measure(self) -> str:
        """What the history shows beside the loss."""
        binary = self.network.output == Output.ENTROPY and np.isin(self.data.targets, (0, 1)).all()
        return "accuracy" if binary or self.network.output == Output.SOFTMAX else "mae"

    def scored(
        self, path: Iterator[Progress]
    ) -> Generator[tuple[Progress, list[float]], None, None]:
        """Yield each state with its `scores`; a large network trains on meanwhile."""
        worthwhile = work_of(self.network, self.data) > _WORTH_A_THREAD
        return alongside(lambda state: self.scores(state.wts), path, worthwhile)

    def scores(self, wts: Floats) -> list[float]:
        """Return the mean loss and `measure` of the training rows, then of any validation rows."""
        parts = [(self.data, self.sample.weights * ~self.held_out)]
        if self.validation is not None:
            parts.append((self._validation_data, self.validation.weights))
        elif self.held_out.any():
            parts.append((self.data, self.sample.weights * self.held_out))
        scores, scored = [], None
        for data, weights in parts:
            if data is not scored:
                scored, rows = data, self._row_scores(predict(self.network, wts, data), data)
            scores += self._means(rows, data, weights)
        return scores

    def value(self, wts: Floats, weights: Floats) -> float:
        """Return the criterion of the training rows under these case weights."""
        loss = loss_and_gradient(self.network, wts, self.data, weights * ~self.held_out)[0]
        return loss + self.recipe.decay * float(np.sum(np.square(wts[self._free])))

    def chance(self, null_outputs: Floats) -> dict[str, list[float]]:
        """Return the loss and `measure` of the null model and, for classes, of a uniform guess."""
        outputs, scaling = self.network.outputs, self.scaling
        if scaling is not None:
            null_outputs = scaling.response(null_outputs)
        rows = self._row_scores(np.broadcast_to(null_outputs, (self.data.n, outputs)), self.data)
        null = self._means(rows, self.data, self.sample.weights * ~self.held_out)
        if self.measure == "mae":
            return {"the mean": null}
        if self.network.output == Output.SOFTMAX:
            uniform = [np.log(outputs), 1 / outputs]
        else:
            uniform = [outputs * np.log(2), 1 / outputs if self._one_class_each else 0.5]
        return {"most common class": null, "uniform guess": uniform}

    def _means(self, rows: tuple[Floats, Floats], data: Data, weights: Floats) -> list[float]:
        counts = data.targets.sum(axis=0) if self.network.output == Output.SOFTMAX else 1.0
        cases = (weights * counts).sum()
        return [float((weights * row).sum() / cases) for row in rows]

    @property
    def _one_class_each(self) -> bool:
        several = self.network.outputs > 1
        return several and (self.network.output == Output.SOFTMAX or self.sample.y.ndim == 1)

    @cached_property
    def _free(self) -> Bools:
        free = np.ones(self.network.size)
        for bag, place in zip(self.sample.inputs.bags, self.network.lookups, strict=True):
            place.of(free)[:] = bag.trainable
        return free > 0

    def _row_scores(self, outputs: Floats, data: Data) -> tuple[Floats, Floats]:
        """Return each row's loss and `measure`, in the data's own units."""
        output, targets = self.network.output, data.targets.T
        with np.errstate(over="ignore", invalid="ignore"):  # divergence is reported by name
            if output == Output.LINEAR:
                gaps = (outputs - targets) * (self.scaling.y_scale if self.scaling else 1.0)
                return np.square(gaps).sum(axis=1), np.abs(gaps).mean(axis=1)
            if output == Output.ENTROPY:
                outputs = np.clip(outputs, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
            losses = row_losses(output, outputs, targets)
        if self.measure == "mae":
            return losses, np.abs(outputs - targets).mean(axis=1)
        if self._one_class_each:
            return losses, targets[np.arange(len(targets)), outputs.argmax(axis=1)]
        return losses, ((outputs > 0.5) == targets).mean(axis=1)

    @cached_property
    def _validation_data(self) -> Data:
        assert self.validation is not None
        return kernel_data(self.network, self.validation.inputs, self.validation.y, self.scaling)

    def diverged(self, epoch: int) -> PynnetError:
        """Return the error for a loss that has blown up."""
        rate = self.recipe.learning_rate
        scaled = "" if self.scaling else ", or standardize=True"
        return PynnetError(
            f"Training diverged in epoch {epoch} with learning_rate={rate:g}. "
            f"Try learning_rate={rate / 10:g}{scaled}."
        )
