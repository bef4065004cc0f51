"""Predictions of a Bayesian network: means over the draws from its posterior."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.data.inputs import Inputs
from pynnet.data.targets import offsets_of
from pynnet.families.family import Family
from pynnet.network.evaluate import predict
from pynnet.network.kernels.workspace import make_data
from pynnet.network.shape import Activation, Network
from pynnet.parallel import check_interrupt
from pynnet.predictors.coding import Coding
from pynnet.predictors.predictor import Parametric

_BLOCK_NUMBERS = 250_000


def network_of(coding: Coding, size: int, means: int, family: Family) -> Network:
    """Return the network that `bnn` samples."""
    return Network.giving(
        means, family, len(coding.terms), hidden=(size,), activation=Activation.MIXED
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PosteriorPredictor(Parametric):
    """A network, a linear part and noise for each draw. Arrays have a row for each draw.

    Where methods take `groups`, it holds each row's group, or -1 for a new one. Rows of new groups,
    and all rows without `groups`, get the mean over the population of groups.
    """

    coding: Coding
    size: int
    linear: Floats  # draws by outputs by the columns of z
    link_centre: Floats  # with `link_scale`, takes the sampler's links to the data's
    link_scale: float
    dispersions: Floats
    overdispersion: Floats  # the mean a and b of counts' dispersion, 1 + a + b V(mean) precision
    variance_slopes: Floats  # of the log variance
    intercepts: Floats  # draws by groups by outputs, on the data's links
    group_sd: Floats  # zeros if there are no groups

    def __post_init__(self) -> None:
        super().__post_init__()
        count, network, coding = len(self.wts), self.network, self.coding
        inputs, outputs = network.inputs, network.outputs
        shapes = [
            (self.wts, (count, network.size)),
            (self.linear, (count, outputs, 1 + inputs)),
            (self.link_centre, (outputs,)),
            (self.overdispersion, (2,)),
            (self.variance_slopes, (count, inputs)),
            (self.intercepts, (count, self.intercepts.shape[1], outputs)),
            (coding.centre, (len(self.design.columns),)),
            (coding.mix, (len(self.design.columns), inputs)),
            *((part, (count,)) for part in (self.dispersions, self.group_sd)),
            *(
                (part, (inputs,))
                for part in (coding.numeric, coding.soft_centre, coding.soft_scale)
            ),
            *((part, (inputs,)) for part in (coding.knee_centre, coding.knee)),
        ]
        if self.size < 1 or any(part.shape != shape for part, shape in shapes):
            raise ValueError("the design, the layers and the draws disagree")
        object.__setattr__(self, "family", network.family_at(np.median(self.wts, axis=0)))

    @cached_property
    def network(self) -> Network:
        """The shape of each draw's network."""
        return network_of(self.coding, self.size, len(self.names), self.family)

    def outputs(self, inputs: Inputs, link: bool = False, groups: Ints | None = None) -> Floats:
        """Return the point estimate of the outputs, or with `link` of the links."""
        result = np.empty((len(inputs), len(self.link_names if link else self.names)))
        for rows, block, own in self.blocks(inputs, groups):
            result[rows] = self.central(self.draws(block, link, own), link)
        return result

    def blocks(
        self, inputs: Inputs, groups: Ints | None = None
    ) -> Iterator[tuple[slice, Inputs, Ints | None]]:
        """Cut the rows and their groups, so that all the draws for a block are not large."""
        step = max(_BLOCK_NUMBERS // (len(self.wts) * len(self.names)), 64)
        for start in range(0, len(inputs), step):
            check_interrupt()
            rows = slice(start, start + step)
            yield rows, inputs.take(rows), None if groups is None else groups[rows]

    def draws(self, inputs: Inputs, link: bool = False, groups: Ints | None = None) -> Floats:
        """Return each draw's outputs: draws by rows by outputs."""
        links, sd = self._links(inputs, groups), self.unknown_sd(groups)
        if link:
            return links
        family, seen = self.network.family_at(self.wts), self.intercepts.shape[1]
        return family.over_population(links, sd, seen) if sd.any() else family.mean(links)

    def central(self, draws: Floats, link: bool = False) -> Floats:
        """Return the point estimate from draws: their mean or, under a log link, their median."""
        return draws.mean(axis=0) if link else self.family.central(draws)

    def unknown_sd(self, groups: Ints | None) -> Floats:
        """Return the spread of whatever intercept is unknown, shaped to be added to the links."""
        return self.group_sd[:, None, None] * (1.0 if groups is None else (groups < 0)[:, None])

    def row_dispersions(self, inputs: Inputs) -> Floats:
        """Return each draw's dispersion, for a weight of 1: draws by rows by one."""
        with single_blas_thread:
            logs = self.variance_slopes @ self.coding(inputs.x).x.T
        return (self.dispersions[:, None] * np.exp(logs))[..., None]

    def variances(self, inputs: Inputs, means: Floats, precisions: Floats) -> Floats:
        """Return each draw's variance of the response, given a stack of `means`."""
        unit = self.family.variance(means)
        if self.family.free_dispersion:
            return self.row_dispersions(inputs) * unit / precisions
        (a, b), typical = self.overdispersion, self.family.variance(self.central(means))
        return np.asarray(unit * ((1 + a) / precisions + b * typical))

    def _links(self, inputs: Inputs, groups: Ints | None) -> Floats:
        with single_blas_thread:
            z, x = self.coding(inputs.x)
            linear = (self.linear.reshape(-1, z.shape[1]) @ z.T).reshape(*self.linear.shape[:2], -1)
        links = predict(self.network, self.wts, make_data(x), link=True) + linear.swapaxes(1, 2)
        links *= self.link_scale
        offsets = offsets_of(inputs, self.family, links.shape[-1])
        links += self.link_centre if offsets is None else self.link_centre + offsets
        if groups is not None:
            links += self.intercepts[:, groups] * (groups >= 0)[:, None]
        return links
