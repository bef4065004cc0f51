"""One run of an `mlp`'s training: its epochs, and their scores."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from pynnet.arrays import Bools, Floats, frozen
from pynnet.data.sample import Sample
from pynnet.data.state import Stored
from pynnet.data.targets import scorer_for
from pynnet.errors import PynnetError
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.families.scorer import Scorer, class_probabilities
from pynnet.models.mlp.arguments import MlpArguments, Validation
from pynnet.network.evaluate import loss_and_gradient, predict, work_of
from pynnet.network.kernels.workspace import Data
from pynnet.network.shape import Network
from pynnet.optimize.minibatch import Progress, epochs, starting_weights
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import Control, make_problem
from pynnet.optimize.search import Solutions, iterates
from pynnet.optimize.state import Status
from pynnet.parallel import alongside
from pynnet.predictors.network import kernel_data
from pynnet.predictors.scaling import Scaling
from pynnet.rng import generator

_GENTLE = 0.1  # of the usual output weights, where the link is a logarithm or a latent score
_WORTH_A_THREAD = 5_000_000  # multiplications


@dataclass(frozen=True, eq=False)
class Training(Stored):
    """A network with its rows, scaled and laid out for mini-batches."""

    recipe: MlpArguments
    network: Network
    sample: Sample
    scaling: Scaling | None
    held_out: Bools

    @property
    def validation(self) -> Validation | None:
        """The rows of a validation data set."""
        rows = self.recipe.validation
        return rows if isinstance(rows, Validation) else None

    @cached_property
    def data(self) -> Data:
        """All the sample's rows; row by row, since a batch reads scattered ones."""
        data = kernel_data(self.network, self.sample.inputs, self.sample.y, self.scaling)
        return data._replace(x=frozen(data.x.T), by_row=True)

    def start(self, seed: int) -> Progress:
        """Return the state before training, with any pretrained vectors in place."""
        as_tanh = self.recipe.start_as_tanh and self.recipe.activation == "logistic"
        wts = starting_weights(self.network, seed, as_tanh)
        for bag, place in zip(self.sample.inputs.bags, self.network.embedding_places, strict=True):
            if bag.vectors is not None:
                missing = place.of(wts) if bag.trainable else 0.0
                place.of(wts)[:] = np.where(np.isnan(bag.vectors), missing, bag.vectors)
        if not (network := self.network).family.in_r:  # the response's units are not scaled away
            null = Preconditioner.of(network, self.data, self.sample.weights * ~self.held_out)
            network.layers[-1].of(wts)[:] *= _GENTLE * network.layers[-1].of(null.target_spread)
            wts = np.where(network.decayed, wts, null.null_wts)
        return Progress.at(wts)

    def advance(self, progress: Progress, weights: Floats, seed: int) -> Iterator[Progress]:
        """Yield the state after each further epoch under these case weights."""
        recipe, network, free = self.recipe, self.network, self._free
        weights, decay = weights * ~self.held_out, recipe.decay
        if recipe.optimizer != "bfgs":
            length = int(np.count_nonzero(self.sample.weights[~self.held_out]))
            rule = recipe.rule
            return epochs(network, self.data, weights, decay, free, rule, seed, progress, length)
        # BFGS's memory is too large to keep, so carrying on retraces the path from its start.
        preconditioner = Preconditioner.of(network, self.data, weights)
        decays = np.where(free & network.decayed, decay, 0.0)
        problem = make_problem(network, self.data, decays, free, Control(2**62), preconditioner)
        path = enumerate(iterates(problem, self.start(seed).wts, weights), 1)
        states = (Progress(k, wts, progress.averages) for k, wts in path)
        return islice(states, progress.epoch, None)

    @cached_property
    def _scorer(self) -> Scorer:
        family, y = self.network.family, self.sample.y
        # Unless several logistic units must be made to add up, the family's own scores are those.
        if family.logarithmic:
            return scorer_for(self.sample, family)
        return Scorer(MULTINOMIAL if y.ndim == 1 and self.network.means > 1 else family)

    @cached_property
    def measure(self) -> str:
        """What the history shows beside the loss."""
        family = self.network.family
        classes = family.joint or (family.probability and np.isin(self.data.targets, (0, 1)).all())
        return "accuracy" if classes else "mae"

    def scored(self, path: Iterator[Progress]) -> Generator[tuple[Progress, list[float]]]:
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
            scores += _means(rows, weights)
        return scores

    def value(self, wts: Floats, weights: Floats) -> float:
        """Return the criterion of the training rows under these case weights."""
        loss = loss_and_gradient(self.network, wts, self.data, weights * ~self.held_out)[0]
        return loss + self.recipe.decay * float(
            np.sum(np.square(wts[self._free & self.network.decayed]))
        )

    def chance(self, null_outputs: Floats) -> dict[str, list[float]]:
        """Return the loss and `measure` of the null model and, for classes, of a uniform guess."""
        outputs, scaling = self.network.means, self.scaling
        if scaling is not None:
            null_outputs = scaling.response(null_outputs)
        rows = self._row_scores(np.broadcast_to(null_outputs, (self.data.n, outputs)), self.data)
        null = _means(rows, self.sample.weights * ~self.held_out)
        if self.measure == "mae":
            return {"the mean": null}
        classes = outputs if self._scorer.family.joint else 2
        return {"most common class": null, "uniform guess": [np.log(classes), 1 / classes]}

    def _row_scores(self, outputs: Floats, data: Data) -> tuple[Floats, Floats, Floats]:
        """Return each row's cases, loss and `measure`, as `score` has them."""
        family, targets = self.network.family, data.targets.T
        with np.errstate(over="ignore", invalid="ignore"):  # divergence is reported by name
            if family.identity and self.scaling:
                outputs, targets = outputs * self.scaling.y_scale, targets * self.scaling.y_scale
            if self._scorer.family.joint:
                outputs = class_probabilities(outputs, family)
            cases, losses, measure = self._scorer.by_row(outputs, targets)
            if self.measure != self._scorer.names[1]:
                measure = np.abs(outputs - targets).mean(axis=1)
        return cases, losses, measure

    def refit(self, count: int, weights: Floats, seed: int) -> Solutions:
        """Train afresh for `count` epochs under each row of case `weights`.

        Carrying on from the fit would overfit by more than it does.
        """
        wts, values = np.empty((len(weights), self.network.size)), np.empty(len(weights))
        for k, own_seed in enumerate(generator(seed).integers(2**31, size=len(weights)).tolist()):
            wts[k] = (start := self.start(own_seed)).wts
            for state in islice(self.advance(start, weights[k], own_seed), count):
                wts[k] = state.wts
            values[k] = self.value(wts[k], weights[k])
        statuses = np.where(np.isfinite(values), Status.CONVERGED, Status.FAILED)
        return Solutions(wts, values, statuses, np.full(len(weights), count))

    @cached_property
    def _free(self) -> Bools:
        free = np.ones(self.network.size)
        for bag, place in zip(self.sample.inputs.bags, self.network.embedding_places, strict=True):
            place.of(free)[:] = bag.trainable
        return free > 0

    @cached_property
    def _validation_data(self) -> Data:
        assert self.validation is not None
        return kernel_data(self.network, self.validation.inputs, self.validation.y, self.scaling)

    def diverged(self, epoch: int) -> PynnetError:
        """Return the error for a loss that has blown up."""
        rate = self.recipe.rate
        scaled = "" if self.scaling else ", or standardize=True"
        return PynnetError(
            f"Training diverged in epoch {epoch} with learning_rate={rate:g}. "
            f"Try learning_rate={rate / 10:g}{scaled}."
        )


def _means(rows: tuple[Floats, Floats, Floats], weights: Floats) -> list[float]:
    cases, *sums = ((weights * row).sum() for row in rows)
    return [float(total / cases) for total in sums]
