"""A network of any depth: the recipe that trains it, and the fit."""

from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np
import pandas as pd

from pynnet.arguments import whole_number
from pynnet.arrays import Bools, Floats
from pynnet.data.holdout import hold_out
from pynnet.data.sample import Sample
from pynnet.display import Part, Summary
from pynnet.errors import PynnetError, suggestion
from pynnet.models.mlp import summary as mlp_text
from pynnet.models.mlp.training import Training, Validation
from pynnet.models.network_fit import NetworkFit
from pynnet.models.outputs import count_outputs
from pynnet.models.scaling import Scaling
from pynnet.network.shape import Activation, Network, Output, Table
from pynnet.optimize.minibatch import Progress
from pynnet.optimize.search import Solutions
from pynnet.optimize.state import Status
from pynnet.parallel import with_progress
from pynnet.rng import generator

_DIVERGED = 20.0  # times the loss before training


@dataclass(frozen=True, eq=False)
class MlpModel:
    """The settled arguments of `mlp`."""

    output: Output
    hidden: tuple[int, ...]
    activation: Activation
    optimizer: str
    learning_rate: float
    momentum: float
    epochs: int
    batch_size: int
    dropout: float
    decay: float
    standardize: bool | str
    validation_share: float
    patience: int | None
    snapshots: bool | tuple[int, ...]
    seed: int
    start_as_tanh: bool = False  # for logistic units

    def network(self, sample: Sample) -> Network:
        """Return the network's shape for a sample."""
        tables = tuple(Table(len(bag.tokens), bag.dim) for bag in sample.inputs.bags)
        inputs, outputs = len(sample.design.columns), count_outputs(sample, self.output)
        return Network(inputs, self.hidden, outputs, self.output, False, self.activation, tables)

    def for_refit(self) -> "MlpModel":
        """Return this recipe for refits, which need no snapshots."""
        return replace(self, snapshots=False)

    def fit(self, sample: Sample) -> "MlpFit":
        """Fit a sample, with no checks of the arguments and no warnings."""
        return self.untrained(sample).trained()

    def untrained(self, sample: Sample, validation: Validation | None = None) -> "MlpFit":
        """Return the fit at epoch 0, with transforms and scales learnt from the training rows."""
        held_out, training_rows = np.zeros(len(sample), bool), sample
        if validation is None and self.validation_share:
            held_out = hold_out(sample, self.validation_share, generator(self.seed, 0, 1))
            training_rows = sample.take(~held_out)
            if sample.design.learns:
                design = training_rows.design
                sample = replace(sample, design=design, inputs=sample.held_out(slice(None), design))
        network, scaling = self.network(sample), None
        if self.standardize:
            scaling = Scaling.learn(training_rows, network, self.standardize == "minmax")
        start = Training(self, network, sample, scaling, held_out, validation).start(self.seed)
        return MlpFit(
            sample=sample,
            recipe=self,
            network=network,
            scaling=scaling,
            held_out=held_out,
            validation=validation,
            **start._asdict(),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MlpFit(NetworkFit):
    """What `mlp` returns. It has all that a `Fit` and a `NetworkFit` have.

    Attributes
    ----------
    epoch : int
        The epoch that the weights are from: the last, or the best under early stopping.
    held_out : numpy.ndarray of bool
        The rows of the validation share. They are among the fit's rows, but did not train it.
    """

    recipe: MlpModel
    epoch: int
    averages: Floats
    held_out: Bools
    validation: Validation | None
    scores: Floats = field(default_factory=lambda: np.empty((0, 0)))
    kept: tuple[Progress, ...] = ()

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "mlp " + "-".join(map(str, self.n))

    @property
    def edf(self) -> float:
        """NaN: a network that is not trained to a minimum has no such count."""
        return np.nan

    @property
    def seed(self) -> int:
        """The seed that repeats this fit."""
        return self.recipe.seed

    @property
    def value(self) -> float:
        """The criterion on the training rows, as `nnet` defines it."""
        return self._training().value(self.wts, self.sample.weights)

    @property
    def history(self) -> pd.DataFrame:
        """A row for each epoch from 0: the mean loss, and accuracy or MAE, without dropout."""
        names = ["loss", self._measure]
        names += [f"validation_{name}" for name in names]
        return pd.DataFrame(
            self.scores, None, names[: self.scores.shape[1]], copy=True
        ).rename_axis("epoch")

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """What chance scores on the training rows, in the columns of `history`."""
        return pd.DataFrame(self._training().chance(self.null_fitted), ["loss", self._measure]).T

    def embeddings(self, term: str | None = None) -> pd.DataFrame:
        """Return the vectors of an ``embed()`` term, with a row for each token.

        Parameters
        ----------
        term : str, optional
            The term or its variable, if the formula has several.

        Returns
        -------
        pandas.DataFrame
        """
        pairs = zip(self.sample.inputs.bags, self.network.lookups, strict=True)
        tables = {bag.name: (bag, place) for bag, place in pairs if bag.dim}
        variables = self.design.term_variables
        found = [name for name in tables if term in (None, name, *variables[name])]
        if len(found) != 1:
            known = f"It has {', '.join(tables) or 'none'}.{suggestion(term, tables)}"
            raise PynnetError(f"Name one embed() term of this fit, not {term!r}. {known}")
        bag, place = tables[found[0]]
        return pd.DataFrame(place.of(self.wts), pd.Index(bag.tokens, name="token"), copy=True)

    def summary(self) -> Summary:
        """Describe the network, its training and how well it fits."""
        return Summary(mlp_text.summary_parts(self))

    def _parts(self) -> list[Part]:
        return [mlp_text.printed(self)]

    def snapshot(self, epoch: int) -> "MlpFit":
        """Return the fit as it stood after an epoch; 0 is before any training.

        An epoch that ``snapshots`` did not keep is reached by training again from the last
        one that it did, which gives the same weights.
        """
        last, epoch = len(self.scores) - 1, whole_number("epoch", epoch)
        if epoch > last:
            raise PynnetError(f"There is no epoch {epoch}: they run from 0 to {last}.")
        training = self._training()
        known = [training.start(self.seed), *self.kept, self._progress]
        state = max((s for s in known if s.epoch <= epoch), key=lambda s: s.epoch)
        path = training.advance(state, self.sample.weights, self.seed)
        for state in islice(path, epoch - state.epoch):  # noqa: B007, B020
            pass
        return self._planned(state, epoch)

    def train(self, epochs: int) -> "MlpFit":
        """Return this fit trained for so many more epochs, with no early stopping."""
        return self._planned(self._progress, self.epoch + whole_number("epochs", epochs)).trained()

    def trained(self) -> "MlpFit":
        """Carry on to the recipe's last epoch, or until the validation loss stops falling."""
        recipe, training, best = self.recipe, self._training(), self._progress
        scores, kept = self.scores[: self.epoch].tolist(), list(self.kept)
        count = recipe.epochs - self.epoch
        later = islice(training.advance(best, self.sample.weights, self.seed), count)
        with closing(training.scored(chain([best], later))) as path:
            for state, row in with_progress(path, count + 1, "epochs"):
                scores.append(row)
                if not row[0] <= _DIVERGED * scores[0][0]:
                    raise training.diverged(state.epoch)
                wanted = recipe.snapshots is True or state.epoch in (recipe.snapshots or ())
                if wanted and state.epoch > self.epoch:
                    kept.append(state)
                if recipe.patience is None or row[2] < scores[best.epoch][2]:
                    best = state
                elif state.epoch - best.epoch >= recipe.patience:
                    break
        return replace(self, scores=np.array(scores), kept=tuple(kept), **best._asdict())

    def refit(self, weights: Floats, seed: int) -> Solutions:
        """Train afresh for as many epochs under each row of case `weights`.

        Carrying on from `wts` would overfit by more than this fit does.
        """
        training, count = self._training(), len(weights)
        wts, values = np.empty((count, self.wts.size)), np.empty(count)
        for k, own_seed in enumerate(generator(seed).integers(2**31, size=count).tolist()):
            wts[k] = (start := training.start(own_seed)).wts
            for state in islice(training.advance(start, weights[k], own_seed), self.epoch):
                wts[k] = state.wts
            values[k] = training.value(wts[k], weights[k])
        endings = np.where(np.isfinite(values), Status.CONVERGED, Status.FAILED)
        return Solutions(wts, values, endings, np.full(count, self.epoch))

    @property
    def _progress(self) -> Progress:
        return Progress(self.epoch, self.wts, self.averages)

    @cached_property
    def _measure(self) -> str:
        return self._training().measure

    def _training(self) -> Training:
        parts = self.network, self.sample, self.scaling, self.held_out, self.validation
        return Training(self.recipe, *parts)

    def _planned(self, state: Progress, epochs: int) -> "MlpFit":
        """Return the fit at `state`, with a recipe and call that train for exactly `epochs`."""
        changes = {"epochs": epochs, "patience": None}
        call = self.call and replace(self.call, options=self.call.options | changes)
        return replace(
            self,
            recipe=replace(self.recipe, epochs=epochs, patience=None),
            call=call,
            scores=self.scores[: state.epoch + 1],
            kept=tuple(earlier for earlier in self.kept if earlier.epoch <= state.epoch),
            **state._asdict(),
        )
