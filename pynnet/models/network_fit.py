"""What the fits of `nnet`, `multinom`, `mlp` and `avnnet` share: a network and its weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, override

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.labels import ESTIMATES
from pynnet.errors import PynnetError
from pynnet.families.family import Family
from pynnet.inference.uncertainty import Uncertainty
from pynnet.models.fit import Fit
from pynnet.network.alignment import aligned
from pynnet.network.shape import Network
from pynnet.optimize.search import Solutions
from pynnet.predictors.network import NetworkPredictor, kernel_data
from pynnet.predictors.scaling import Scaling

_ALIGNING_ROWS = 500


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkFit(Fit):
    """A fit that is a network. It has all that a `Fit` has."""

    predictor: NetworkPredictor

    @property
    def network(self) -> Network:
        """Its shape."""
        return self.predictor.network

    @property
    def wts(self) -> Floats:
        """The weights in R's order. They refer to standardized data if `scaling` is set."""
        return self.predictor.wts

    @property
    def scaling(self) -> Scaling | None:
        """The centres and scales of a standardized fit."""
        return self.predictor.scaling

    @property
    def n(self) -> tuple[int, ...]:
        """The layer sizes, from inputs to outputs. The sample size is `nobs`."""
        network = self.network
        sparse = sum(table.entries for table in network.embeddings if table.dim is None)
        return network.width + sparse, *(network.hidden or (0,)), network.outputs

    @property
    def raw_wts(self) -> Floats:
        """The weights for data in its own units, with any standardizing folded in."""
        return self.predictor.raw_wts

    def coef(self) -> Any:
        """Return the weights, labelled ``b->h1``, ``i1->h1`` and so on."""
        return pd.Series(self.wts, self.network.labels(), copy=True)

    @cached_property
    @override
    def noise_family(self) -> Family:
        if not self.network.hidden or not self.network.extras:
            return self.family
        cases = self.sample.cases  # hidden units can absorb much of the noise
        leverage = min(np.nan_to_num(self.edf - self.network.extras) / cases.n, 1.0)
        return self.family.adjusted(self.fitted, self.targets, cases.weights, leverage)

    @override
    def uncertainty(self) -> Uncertainty:
        raise PynnetError(
            f"The {self.name} model has no Hessian, so no delta-method intervals. "
            "Use bootstrap(fit)."
        )

    @override
    def weight_limits(self, refits: Floats, limits: Callable[[Floats], Floats]) -> pd.DataFrame:
        network = self.network
        if self.wts.ndim > 1 or not network.is_classic:
            return super().weight_limits(refits, limits)
        if network.hidden and self._units_can_swap:
            some = self.sample.inputs.take(
                slice(None, None, -(-len(self.sample) // _ALIGNING_ROWS))
            )
            data = kernel_data(network, some, scaling=self.scaling)
            refits = aligned(network, refits, self.wts, data)
        return pd.DataFrame(limits(np.vstack([self.wts, refits])).T, network.labels(), ESTIMATES)

    @property
    def _units_can_swap(self) -> bool:
        return True


def endings_table(found: Solutions, name: str) -> pd.DataFrame:
    """Return a row for each search: its `value`, `convergence` and `iterations`."""
    return pd.DataFrame({k: v for k, v in found._asdict().items() if k != "wts"}).rename_axis(name)
