"""What is sampled. With each row's inputs z for the linear part and x for the hidden units,

    link = offset + linear @ (1, z) + network(x) + the intercept of the row's group

Every weight has a normal prior about zero. The standard deviation of a weight of the network, or of
a group's intercept, is the product of two *scales*, which are learnt:

    input to hidden unit     its term's scale, times its unit's
    hidden unit's bias       the biases' scale, times its unit's
    hidden unit to output    one scale for the tanh units, and one for the ReLU units
    group's intercept        the groups' scale

Scales are log-normal, and the terms' lie about a common one. The linear slopes, and those of the
log variance of a Gaussian response, have a precision for each term: see `Shrinkage`.
"""  # noqa: D400

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pynnet.arrays import Floats, Ints, frozen
from pynnet.network.shape import Network

# The scales' positions. The first `FIXED` never move; the terms' and then the units' come last.
ONE, WIDE, COMMON, BIASES, TANH, RELU, GROUPS, TERMS = range(8)
FIXED = 2


class Shrinkage(NamedTuple):
    """Slopes whose terms have gamma precisions, with a common rate.

    The rate over `shape` is a typical variance, and itself is gamma with mean `typical` squared.
    """

    typical: float
    shape: float = 1.0
    common_shape: float = 0.5

    def draw(self, slopes: Floats, terms: Ints, precisions: Floats, random: Any) -> Floats:
        """Return each term's next precision, given `slopes`, which are outputs by inputs."""
        shape = self.common_shape + self.shape * len(precisions)
        rate = self.common_shape / self.typical**2 + self.shape * precisions.sum()
        common = random.standard_gamma(shape) / rate
        counts, squares = np.bincount(terms), np.bincount(terms, np.square(slopes).sum(axis=0))
        gammas = random.standard_gamma(self.shape + len(slopes) * counts / 2)
        return np.asarray(gammas / (self.shape * common + squares / 2))


class Prior(NamedTuple):
    """The prior's constants, for standardized data. A pair is a median and a logarithm's sd.

    They were chosen by held-out loss in ``benchmarks/accuracy.py bayes``.
    """

    inputs: tuple[float, float] = (1.0, 1.0)  # of all the terms together
    biases: tuple[float, float] = (1.0, 0.5)
    outputs: tuple[float, float] = (1.0, 1.0)  # of all the units together
    groups: tuple[float, float] = (0.4, 1.25)
    term_spread: float = 1.5
    unit_spread: float = 0.5
    intercept: float = 5.0  # a standard deviation
    extras: float = 3.0  # that of a family's own parameters
    linear: Shrinkage = Shrinkage(1.5, 0.5)
    variance: Shrinkage = Shrinkage(0.1)
    noise: tuple[float, float] = (0.05, 1e-6)  # the shape and rate of one over the dispersion


class Scales(NamedTuple):
    """Log scale m is normal about `mean[m]` plus log scale `parent[m]`."""

    first: Any  # each weight's two scales; unsigned, which spares the kernel a check
    second: Any
    parent: Any
    mean: Floats
    sd: Floats


@dataclass(frozen=True, eq=False)
class Posterior:
    """A network, its prior, and standardized rows."""

    network: Network
    x: Floats
    z: Floats  # with a first column of ones
    terms: Ints  # a code from 0 for each input
    targets: Floats
    offsets: Floats | None
    weights: Floats  # they multiply a row's loss
    counts: Floats  # the cases in each row, which inform the dispersion
    groups: Ints | None = None
    equal_variance: bool = True
    prior: Prior = field(default_factory=Prior)
    quasi: bool = False  # the counts may be overdispersed

    @cached_property
    def n_terms(self) -> int:
        """How many terms have a scale."""
        return int(self.terms.max()) + 1

    @cached_property
    def size(self) -> int:
        """The network's weights, and then each group's intercept for each output."""
        groups = 0 if self.groups is None else int(self.groups.max()) + 1
        return self.network.size + groups * self.network.outputs

    @cached_property
    def precisions(self) -> Floats:
        """The weight of one case in each row."""
        return self.weights / np.maximum(self.counts, 1e-300)

    @cached_property
    def distinct_precisions(self) -> tuple[Floats, Floats]:
        """Each precision that a case has, and how many cases have it."""
        used = self.counts > 0
        values, codes = np.unique(self.precisions[used], return_inverse=True)
        return values, np.asarray(np.bincount(codes, self.counts[used]), np.float64)

    @cached_property
    def scales(self) -> Scales:
        """Which scales each weight has, and their prior."""
        prior, (into, out) = self.prior, self.network.layers
        terms = TERMS + np.arange(self.n_terms)
        units = TERMS + self.n_terms + np.arange(into.units)
        first, second = np.full(self.size, WIDE), np.full(self.size, ONE)
        into.of(first)[:] = [BIASES, *terms[self.terms]]
        into.of(second)[:] = units[:, None]
        out.of(first)[:] = [ONE, *np.resize([TANH, RELU], into.units)]
        first[self.network.size :] = GROUPS

        table = np.ones((units[-1] + 1, 2))
        table[WIDE, 0], table[COMMON], table[BIASES] = prior.extras, prior.inputs, prior.biases
        table[[TANH, RELU]], table[GROUPS] = prior.outputs, prior.groups
        table[COMMON, 0] /= np.sqrt(self.n_terms)
        table[[TANH, RELU], 0] /= np.sqrt(into.units)
        table[terms, 1], table[units, 1] = prior.term_spread, prior.unit_spread
        parent = np.full(len(table), ONE)
        parent[terms] = COMMON
        places = (frozen(codes, np.uint64) for codes in (first, second, parent))
        return Scales._make([*places, frozen(np.log(table[:, 0])), frozen(table[:, 1])])

    @cached_property
    def alike(self) -> Ints:
        """A code for each weight and then each scale, shared by those that may change places.

        Units trade roles as a chain moves, so like units are given one mass.
        """
        into, out = self.network.layers
        codes: Any = np.arange(self.size + len(self.scales.mean))
        kinds = np.arange(into.units) % 2
        into.of(codes)[:] = into.of(codes)[kinds]
        out.of(codes)[:, 1:] = out.of(codes)[0, 1 + kinds]
        codes[-into.units :] = codes[-into.units :][kinds]
        intercepts = codes[self.network.size : self.size]
        intercepts[:] = np.repeat(intercepts[:: out.units], out.units)
        return np.unique(codes, return_inverse=True)[1]
