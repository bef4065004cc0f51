"""A network of any depth: the model, and its fit."""

from collections import deque
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, override

import numpy as np
import pandas as pd

from pynnet.arguments import whole_number
from pynnet.arrays import Bools, Floats, Ints
from pynnet.data.holdout import hold_out
from pynnet.data.sample import Sample
from pynnet.data.source import Source
from pynnet.display import Part, Summary
from pynnet.errors import PynnetError, suggestion, warn
from pynnet.inference.uncertainty import Bias
from pynnet.models.fit import Refit
from pynnet.models.mlp import summary
from pynnet.models.mlp.arguments import MlpArguments
from pynnet.models.mlp.training import Training
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet.fit import NnetModel, nnet_like
from pynnet.optimize.minibatch import Progress
from pynnet.parallel import with_progress
from pynnet.predictors.network import NetworkPredictor
from pynnet.predictors.scaling import Scaling
from pynnet.rng import generator

_DIVERGED = 20.0  # times the loss before training
_LONGER = 3  # times the fit's epochs: the further training that shows its bias


@dataclass(frozen=True, eq=False, kw_only=True)
class MlpModel(MlpArguments):
    """`mlp`'s model."""

    def fit(self, sample: Sample) -> MlpFit:
        """Fit these rows. Transforms and scales are learnt from those that train the network."""
        held_out, training_rows = np.zeros(len(sample), bool), sample
        if isinstance(self.validation, float):
            held_out = hold_out(sample, self.validation, generator(self.seed, 0, 1))
            training_rows = sample.take(~held_out)
            if sample.design.learns:
                design = training_rows.design
                sample = replace(sample, design=design, inputs=sample.held_out(slice(None), design))
        network, scaling = self.network(sample), None
        if self.standardize:
            # Plain gradient steps diverge on the huge z-score that ReLU units would pass on.
            robust = not (self.optimizer == "sgd" and self.activation == "relu")
            scaling = Scaling.learn(training_rows, network, self.standardize == "minmax", robust)
        start = Training(self, network, sample, scaling, held_out).start(self.seed)
        parts = {"network": network, "scaling": scaling, "wts": start.wts}
        return MlpFit(
            predictor=NetworkPredictor.of(sample, network.family, **parts),
            recipe=self,
            training=sample,
            held_out=held_out,
            epoch=0,
            averages=start.averages,
        )._trained()

    def run(self, sample: Sample, source: Source) -> MlpFit:
        """Check the arguments, fit, and warn of whatever needs a second look."""
        fit = replace(self.checked(sample).fit(sample), source=source)
        if self.epochs != 0 and fit.deviance >= fit.null_deviance:
            remedy = "decay" if self.optimizer == "bfgs" else f"learning_rate than {self.rate:g}"
            warn(f"The fit is no better than the null model. Try more epochs, or another {remedy}.")
        return fit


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
        return int(self.recipe.seed)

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
        pairs = zip(self.sample.inputs.bags, self.network.embedding_places, strict=True)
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
        return Summary(
            summary.summary_parts(self, self.recipe, self.history, self.epoch, self.held_out)
        )

    def _parts(self) -> list[Part]:
        return [summary.printed(self, self.recipe)]

    def snapshot(self, epoch: int) -> MlpFit:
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

    def train(self, epochs: int) -> MlpFit:
        """Return this fit trained for so many more epochs, with no early stopping."""
        return self._planned(self._progress, self.epoch + whole_number("epochs", epochs))._trained()

    def _trained(self) -> MlpFit:
        """Carry on to the recipe's last epoch, or until the validation loss stops falling."""
        recipe, training, best = self.recipe, self._training(), self._progress
        scores, kept = self.scores[: self.epoch].tolist(), list(self.kept)
        count = recipe.count_epochs(self.sample) - self.epoch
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
        return self._at(best, scores=np.array(scores), kept=tuple(kept))

    @override
    def as_selected(self) -> MlpModel:
        return self.recipe.for_refit(self.sample, self.family)

    @override
    def refitter(self, cases: Sample, rows: Ints) -> Refit:
        training = Training(self.recipe, self.network, cases, self.scaling, self.held_out[rows])
        return partial(training.refit, self.epoch)

    def shrinkage(self) -> Bias:
        """Training that stops short shrinks a fit as decay does."""
        return Bias(True, "allowing for the bias of stopping early", lambda: self._longer)

    @cached_property
    def _longer(self) -> Floats:
        path = self._training().advance(self._progress, self.sample.weights, self.seed)
        return deque(chain([self._progress], islice(path, _LONGER * self.epoch)), 1)[0].wts[None]

    @override
    def as_nnet(self) -> tuple[NnetModel, None]:
        if not self.network.is_classic:
            raise PynnetError(
                "term_tests() needs at most one layer of logistic units and no sparse inputs, "
                f"unlike {self.name}. importance(fit) shows which variables it uses."
            )
        return nnet_like(self, sum(self.network.hidden))

    @property
    def _progress(self) -> Progress:
        return Progress(self.epoch, self.wts, self.averages)

    @cached_property
    def _measure(self) -> str:
        return self._training().measure

    def _training(self) -> Training:
        return Training(self.recipe, self.network, self.sample, self.scaling, self.held_out)

    def _at(self, state: Progress, **changes: Any) -> MlpFit:
        own: dict[str, Any] = {"epoch": state.epoch, "averages": state.averages} | changes
        return replace(self, predictor=replace(self.predictor, wts=state.wts), **own)

    def _planned(self, state: Progress, epochs: int) -> MlpFit:
        """Return the fit at `state`, with a recipe that trains for exactly `epochs`."""
        return self._at(
            state,
            recipe=replace(self.recipe, epochs=epochs, patience=None),
            scores=self.scores[: state.epoch + 1],
            kept=tuple(earlier for earlier in self.kept if earlier.epoch <= state.epoch),
        )
