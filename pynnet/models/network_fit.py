"""What the fits of `nnet`, `multinom`, `mlp` and `avnnet` share: a network and its weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Floats
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.inference.covariance import square_root
from pynnet.inference.delta import Delta
from pynnet.inference.uncertainty import Uncertainty, error_df
from pynnet.models.fit import Fit
from pynnet.models.outputs import offsets_of, targets_of
from pynnet.models.scaling import Scaling
from pynnet.network.derivatives import jacobian
from pynnet.network.evaluate import predict
from pynnet.network.kernels.workspace import Data, make_data
from pynnet.network.shape import Network
from pynnet.optimize.search import Solutions


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkFit(Fit):
    """A fit that is a network.

    Attributes
    ----------
    wts : numpy.ndarray
        The weights in R's order, read-only. They refer to standardized data if `scaling` is set.
    network : Network
        Its shape.
    scaling : Scaling or None
        The centres and scales of a standardized fit.
    """

    network: Network
    wts: Floats
    scaling: Scaling | None = None

    def __post_init__(self) -> None:
        self.wts.flags.writeable = False

    @property
    def n(self) -> tuple[int, ...]:
        """The layer sizes, from inputs to outputs. The sample size is `nobs`."""
        network = self.network
        sparse = sum(table.entries for table in network.tables if table.dim is None)
        return network.width + sparse, *(network.hidden or (0,)), network.outputs

    @cached_property
    def raw_wts(self) -> Floats:
        """The weights for data in its own units, with any standardizing folded in."""
        return self._unscaled(self.wts)

    def coef(self) -> Any:
        """Return the weights, labelled ``b->h1``, ``i1->h1`` and so on."""
        return pd.Series(self.wts, self.network.labels(), copy=True)

    def outputs(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return rows by output units, in the data's units; `link` skips the units' function."""
        return self._outputs(self.raw_wts, inputs, link)

    def outputs_at(self, wts: Floats, inputs: Inputs, link: bool = False) -> Floats:
        """Return `outputs` for each of a stack of other `wts`: draws by rows by output units."""
        return self._outputs(self._unscaled(wts), inputs, link)

    def refit(self, weights: Floats, seed: int) -> Solutions:
        """Fit the same rows again under each row of case `weights`, one after another.

        The design and scaling stay. The result's ``wts`` is a stack for `outputs_at`. `seed` is
        for fits that draw random numbers while they train.
        """
        raise NotImplementedError

    def wts_covariance(self) -> Floats:
        """Return the covariance of all of `wts`, with zeros for those that are held fixed.

        A fit that supplies this has delta-method intervals for predictions, effects and slopes.
        """
        raise PynnetError(
            f"The {self.name} model has no Hessian, so no delta-method intervals. "
            "Use bootstrap(fit)."
        )

    def rival_wts(self) -> Floats:
        """Return a stack of other minima that the data allow; they widen the intervals."""
        return np.empty((0, self.network.size))

    def lighter_wts(self) -> Floats:
        """Return a stack of fits with less decay. Their gaps from this one stand for its bias."""
        return np.empty((0, *self.wts.shape))

    def explored(self) -> "NetworkFit":
        """Return this fit, after enough of a search for `rival_wts` and `refit` to rely on."""
        return self

    def spread(self) -> Uncertainty:
        """Return the delta method's uncertainty, or say why the fit cannot support it."""
        return self._delta

    @cached_property
    def _delta(self) -> Delta:
        root = square_root(self.wts_covariance())
        lighter = self.lighter_wts()
        rivals = lighter if len(lighter) else self.explored().rival_wts()
        return Delta(self, root, rivals, error_df(self))

    def link_jacobian(self, inputs: Inputs) -> Floats:
        """Differentiate ``outputs(inputs, link=True)`` by `wts`: rows by outputs by weights."""
        data = kernel_data(self.network, inputs, scaling=self.scaling)
        result = jacobian(self.network, self.wts, data)
        return result if self.scaling is None else result * self.scaling.y_scale[:, None]

    def _unscaled(self, wts: Floats) -> Floats:
        return wts if self.scaling is None else self.scaling.unscaled_wts(self.network, wts)

    def _outputs(self, raw_wts: Floats, inputs: Inputs, link: bool) -> Floats:
        return predict(self.network, raw_wts, kernel_data(self.network, inputs), link)


def endings_table(found: Solutions, name: str) -> pd.DataFrame:
    """Return a row for each search: its `value`, `convergence` and `iterations`."""
    return pd.DataFrame({k: v for k, v in found._asdict().items() if k != "wts"}).rename_axis(name)


def kernel_data(
    network: Network,
    inputs: Inputs,
    y: np.ndarray | None = None,
    scaling: Scaling | None = None,
) -> Data:
    """Return rows, and their response if it is given, as the network sees them."""
    if scaling is not None:
        inputs, y = scaling.inputs(inputs), None if y is None else scaling.response(y)
    offsets = offsets_of(inputs, network.output, network.outputs)
    targets = None if y is None else targets_of(y, network.outputs)
    return make_data(inputs.x, targets, offsets, [bag.matrix for bag in inputs.bags])


def training_data(network: Network, sample: Sample, scaling: Scaling | None) -> Data:
    """Return a sample as the network sees it."""
    return kernel_data(network, sample.inputs, sample.y, scaling)
