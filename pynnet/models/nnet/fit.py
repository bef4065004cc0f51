"""A network with one hidden layer: the model, and its fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, override

import pandas as pd

from pynnet.arguments import whole_number
from pynnet.arrays import Floats, Ints
from pynnet.data.observed import scorable
from pynnet.data.sample import Sample
from pynnet.data.source import Source
from pynnet.display import Part, Summary
from pynnet.errors import PynnetError
from pynnet.inference.covariance import square_root
from pynnet.inference.delta import Delta
from pynnet.inference.uncertainty import Bias
from pynnet.models.fit import Fit, Refit, observed_in
from pynnet.models.held_out import cheap_held_out
from pynnet.models.network_fit import NetworkFit, endings_table
from pynnet.models.nnet import summary
from pynnet.models.nnet.arguments import NnetArguments
from pynnet.models.nnet.choice import FOLDS
from pynnet.models.nnet.covariance import cautious_sandwich, weight_covariance
from pynnet.models.nnet.diagnose import diagnose
from pynnet.models.nnet.minimum import Minimum, decay_bias
from pynnet.models.nnet.search import search
from pynnet.optimize.penalty import ChosenPenalty, Penalty
from pynnet.optimize.search import Solutions
from pynnet.predictors.network import kernel_data
from pynnet.rng import RRandom


@dataclass(frozen=True, eq=False, kw_only=True)
class NnetModel(NnetArguments):
    """`nnet`'s model."""

    def fit(self, sample: Sample, trace: bool = False) -> NnetFit:
        """Fit these rows, with no checks of the arguments and no warnings."""
        return NnetFit(recipe=self, training=sample, **search(self, sample, trace)._asdict())

    def run(self, sample: Sample, source: Source) -> NnetFit:
        """Check the arguments, fit, and warn of whatever needs a second look."""
        model = self.checked(sample)
        fit = replace(model.fit(sample, model.trace), source=source)
        model.move_stream(self.seed, fit.network)
        diagnose(fit.minimum)
        if model.Hess:
            fit.hessian()
        return fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NnetFit(NetworkFit):
    """What `nnet` returns. It has all that a `Fit` and a `NetworkFit` have."""

    recipe: NnetModel
    penalty: Penalty
    solutions: Solutions
    winner: int

    @cached_property
    def minimum(self) -> Minimum:
        """The criterion around the fit."""
        # A copy of the fit, or the two would keep each other's rows alive.
        return Minimum(replace(self), self.recipe, self.penalty, self.solutions, self.winner)

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "nnet " + "-".join(map(str, self.n))

    @property
    def value(self) -> float:
        """The criterion at `wts`: the weighted loss plus the decay penalty."""
        return self.minimum.value

    @property
    def convergence(self) -> int:
        """0 if the search converged, 1 if it reached `maxit`, 2 if it was given up as poor."""
        return int(self.minimum.status)

    @property
    def seed(self) -> int | RRandom:
        """The seed that repeats this fit: a stream, if it was given one that had been used."""
        return self.recipe.position.as_seed()

    @property
    def decay(self) -> float | Floats:
        """The weight decay as given or, if it was chosen, the decay for z-scores."""
        return self.penalty.decay

    @property
    def decays(self) -> Floats:
        """Each weight's decay. Given as ``decay``, it repeats the criterion, here or in R."""
        return self.penalty.decays

    @property
    def edf(self) -> float:
        """The effective degrees of freedom; without decay, the rank of the Jacobian."""
        return self.minimum.edf

    @property
    def restarts(self) -> pd.DataFrame:
        """A row for each start: its `value`, `convergence` and `iterations`."""
        return endings_table(self.solutions, "start")

    def restart(self, k: int) -> NnetFit:
        """Return the fit that start `k`, counted from 0, ended at."""
        count = len(self.solutions.value)
        if whole_number("k", k) >= count:
            raise PynnetError(f"There is no start {k}: they run from 0 to {count - 1}.")
        predictor = replace(self.predictor, wts=self.solutions.wts[int(k)].copy())
        return replace(self, predictor=predictor, winner=int(k))

    @cached_property
    def held_out(self) -> tuple[float, str] | None:
        """The cross-validated mean loss and its folds, if they are known or cheap to find."""
        # The decay was chosen under another value of any such dispersion.
        if isinstance(self.penalty, ChosenPenalty) and self.family.own_dispersion is None:
            return self.penalty.loss, self.penalty.folds
        if not self.recipe.control.maxit:
            return None
        work = self.network.size, int(self.solutions.iterations.sum())
        return cheap_held_out(self, self.recipe.position.seed, *work)

    def summary(self) -> Summary:
        """Describe the fit: R's summary, a key to the inputs, the fit's quality and the starts."""
        return Summary(summary.summary_parts(self.minimum, self.held_out))

    def _parts(self) -> list[Part]:
        return [summary.printed(self, self.decay)]

    def hessian(self, newdata: Any = None, y: Any = None, weights: Any = None) -> pd.DataFrame:
        """Return the exact Hessian of the criterion at `wts`, decay included: R's ``nnetHess``.

        Parameters
        ----------
        newdata : data frame, dict or array, optional
            Rows with their response, in the data's own units. Those with a missing value are left
            out. By default, the rows that were fitted.
        y : array-like, optional
            The response, where `newdata` holds only the inputs.
        weights : str or array-like, optional
            Case weights for `newdata`; by default the fit's weights column, if it is there.

        Returns
        -------
        DataFrame
            A row and a column for every weight, masked or not.
        """
        if newdata is None:
            if y is not None or weights is not None:
                raise PynnetError("y and weights belong to newdata. Give that too.")
            values = self.minimum.hessian
        else:
            inputs = self.design.inputs(newdata)
            y, weights = observed_in(self, newdata, len(inputs), y, weights)
            kept = scorable(inputs.complete, weights)
            data = kernel_data(self.network, inputs.take(kept), y[kept], self.scaling)
            values = self.minimum.hessian_on(data, weights[kept])
        labels = self.network.labels()
        return pd.DataFrame(values, labels, labels, copy=True)

    def vcov(self, groups: Any = None) -> pd.DataFrame:
        """Return the sandwich covariance of the weights, decay included.

        Single weights are poorly determined, so do not test them: use `term_tests` and `slopes`.

        Parameters
        ----------
        groups : str or array-like, optional
            Clusters, as a column of the data or a label per row. By default, the fit's own.

        Returns
        -------
        DataFrame
            Masked weights have zeros.

        Raises
        ------
        PynnetError
            If hidden units have no decay, or the fit is not at a minimum.
        """
        codes, labels = self.source.grouped(self.sample, groups).groups, self.network.labels()
        return pd.DataFrame(weight_covariance(self.minimum, codes), labels, labels)

    @override
    def as_selected(self) -> NnetModel:
        return self.recipe.for_refit(self.network)

    @override
    def uncertainty(self) -> Delta:
        return self._cached_delta

    @cached_property
    def _cached_delta(self) -> Delta:
        root, bias = square_root(cautious_sandwich(self.minimum)), self.shrinkage()
        minima = bias.lighter() if bias.lighter else self.minimum.explored().plausible
        return Delta(self.predictor, root, minima, self.error_df, bias.conditions)

    @override
    def shrinkage(self) -> Bias:
        return decay_bias(self.penalty, self.network, lambda: self.minimum.lighter.plausible)

    @override
    def refitter(self, cases: Sample, rows: Ints) -> Refit:
        return self.minimum.explored().on(cases).refit

    @override
    def as_nnet(self) -> tuple[NnetModel, Penalty | None]:
        model = self.recipe.with_default_search(self.predictor, self.decays)
        restarts = FOLDS if self.penalty.chosen else model.restarts
        return replace(model, Wts=self.wts, restarts=restarts), self.penalty

    @property
    def _units_can_swap(self) -> bool:
        return self.recipe.mask is None


def nnet_like(fit: Fit, size: int) -> tuple[NnetModel, None]:
    """Return a network with so many hidden units, on which to test another kind of fit's terms."""
    model = NnetModel(size=size, skip=not size, seed=0, family=fit.family)
    return model.checked(fit.sample), None
