"""Predictions of a Bayesian network: means over the draws from its posterior."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
lazy from scipy.special import ndtri
lazy from scipy.stats.qmc import Sobol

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
    """A network, lines and noise for each draw. Arrays have a row for each draw.

    Where methods take `groups`, it holds each row's group, or -1 for a new one. Rows of new groups,
    and all rows without `groups`, get the mean over the population of groups.
    """

    coding: Coding
    size: int
    lines: Floats  # draws by outputs by the columns of z
    link_centre: Floats  # with `link_scale`, takes the sampler's links to the data's
    link_scale: float
    dispersions: Floats
    variance_slopes: Floats  # of the log variance
    intercepts: Floats  # draws by groups by outputs, on the data's links
    group_sd: Floats  # zeros if there are no groups

    def __post_init__(self) -> None:
        super().__post_init__()
        count, network, coding = len(self.wts), self.network, self.coding
        inputs, outputs = network.inputs, network.outputs
        shapes = [
            (self.wts, (count, network.size)),
            (self.lines, (count, outputs, 1 + inputs)),
            (self.link_centre, (outputs,)),
            (self.variance_slopes, (count, inputs)),
            (self.intercepts, (count, self.intercepts.shape[1], outputs)),
            (coding.centre, (len(self.design.columns),)),
            (coding.mix, (len(self.design.columns), inputs)),
            *((part, (count,)) for part in (self.dispersions, self.group_sd)),
            *(
                (part, (inputs,))
                for part in (coding.numeric, coding.soft_centre, coding.soft_scale)
            ),
        ]
        if self.size < 1 or any(part.shape != shape for part, shape in shapes):
            raise ValueError("the design, the layers and the draws disagree")
        object.__setattr__(self, "family", network.family_at(np.median(self.wts, axis=0)))

    @cached_property
    def network(self) -> Network:
        """The shape of each draw's network."""
        return network_of(self.coding, self.size, len(self.names), self.family)

    def outputs(self, inputs: Inputs, link: bool = False, groups: Ints | None = None) -> Floats:
        """Return the posterior mean of the outputs, or with `link` of the links."""
        result = np.empty((len(inputs), len(self.link_names if link else self.names)))
        for rows, block, own in self.blocks(inputs, groups):
            result[rows] = self.draws(block, link, own).mean(axis=0)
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
        links = self._links(inputs, groups)
        if link or self.family.identity:
            return links
        return self.over_groups(self.network.family_at(self.wts).mean, links, groups)

    def over_groups(
        self, function: Callable[[Floats], Floats], links: Floats, groups: Ints | None
    ) -> Floats:
        """Average a function of each draw's links over whatever intercepts are unknown."""
        if not (sd := self.unknown_sd(groups)).any():
            return function(links)
        nodes = zip(*_normal_nodes(links.shape[-1]), strict=True)
        return np.asarray(sum(share * function(links + sd * node) for node, share in nodes))

    def unknown_sd(self, groups: Ints | None) -> Floats:
        """Return the spread of whatever intercept is unknown, shaped to be added to the links."""
        return self.group_sd[:, None, None] * (1.0 if groups is None else (groups < 0)[:, None])

    def row_dispersions(self, inputs: Inputs) -> Floats:
        """Return each draw's dispersion, for a weight of 1: draws by rows by one."""
        with single_blas_thread:
            logs = self.variance_slopes @ self.coding(inputs.x).x.T
        return (self.dispersions[:, None] * np.exp(logs))[..., None]

    def _links(self, inputs: Inputs, groups: Ints | None) -> Floats:
        with single_blas_thread:
            z, x = self.coding(inputs.x)
            lines = (self.lines.reshape(-1, z.shape[1]) @ z.T).reshape(*self.lines.shape[:2], -1)
        links = predict(self.network, self.wts, make_data(x), link=True) + lines.swapaxes(1, 2)
        links *= self.link_scale
        offsets = offsets_of(inputs, self.family, links.shape[-1])
        links += self.link_centre if offsets is None else self.link_centre + offsets
        if groups is not None:
            links += self.intercepts[:, groups] * (groups >= 0)[:, None]
        return links


@cache
def _normal_nodes(dimensions: int) -> tuple[Floats, Floats]:
    """Return points and shares that average a function over a standard normal vector."""
    if dimensions == 1:
        nodes, shares = np.polynomial.hermite_e.hermegauss(15)
        return nodes[:, None], shares / shares.sum()
    half = ndtri(Sobol(dimensions, scramble=False).random(32) + 1 / 64)
    return np.vstack([half, -half]) / half.std(axis=0), np.full(64, 1 / 64)
