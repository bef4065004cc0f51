"""What every kind of response supplies.

A row has three sets of numbers, which need not be equally many:

    targets   what was observed: a count, an indicator for each class
    links     the inputs of the output units: a log mean, a latent score
    means     what the links say of the response: its mean or each class's probability, and then any
              further parameter of its distribution, such as the chance of an excess zero

`observed` and `expected` bring targets and means to one shape, so that they can be subtracted.
Arrays are rows by those numbers, or stacks of such. "In the kernels' order" means transposed.
"""

from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
lazy from scipy.special import ndtri
lazy from scipy.stats.qmc import Sobol

from pynnet.arrays import Floats
from pynnet.errors import PynnetError

LEAST_PROBABILITY = 1e-15
"""The floor under a probability in a log loss: one certain mistake costs 34.5, not infinity."""


class Start(NamedTuple):
    """Roughly, the model without predictors. It sets the scale of a search."""

    links: Floats  # and then any extras
    reach: Floats  # a natural range for each link
    loss: float  # for each unit of case weight


class Ancillary(NamedTuple):
    """A family's own parameters in their usual form, such as thresholds."""

    labels: list[str]
    values: Floats
    jacobian: Floats  # by the intercept, and then by each extra


class Wording(NamedTuple):
    """What summaries call a deviance, the share of it that is explained, and the method."""

    deviance: str
    explained: str
    method: str


class Family:
    """A kind of response. It prints as its name, and is equal to it.

    Some have `extras`, parameters of their own that are fitted as a network's last weights.
    Derivatives count them as further links, which are the same in every row.
    """

    name: ClassVar[str]
    least_squares: ClassVar[bool] = False  # the loss is a squared error, and not a log-likelihood
    identity: ClassVar[bool] = False  # the mean is the link, so the response may be rescaled
    probability: ClassVar[bool] = False  # the mean lies within [0, 1]
    joint: ClassVar[bool] = False  # the means are the probabilities of one set of classes
    softmax: ClassVar[bool] = False  # and each of those classes has a link of its own
    censored: ClassVar[bool] = False  # targets mark the possible classes, not the observed one
    logarithmic: ClassVar[bool] = False  # the link is the mean's logarithm
    free_dispersion: ClassVar[bool] = False  # its likelihood has a scale, estimated afterwards
    in_r: ClassVar[bool] = False  # R's nnet has it, so outputs are clipped and decayed as there
    further_means: ClassVar[tuple[str, ...]] = ()  # the names of those that `expected` drops
    scratch_lines: ClassVar[int] = 0  # that its compiled loss needs on the workspace
    absorbs_intercept: ClassVar[bool] = False  # a regression reports `ancillary` in its place
    wording: ClassVar[Wording] = Wording("Deviance", "deviance explained", "likelihood")
    score_names: ClassVar[tuple[str, str]]  # the main loss first

    def __init__(self, extras: Floats | None = None) -> None:
        self.extras = np.empty(0) if extras is None else extras

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Family | str) and self.name == str(other)

    def __hash__(self) -> int:
        return hash(self.name)

    def at(self, extras: Floats) -> Self:
        """Return this family with these values of its extras, or a stack of them."""
        return type(self)(extras) if extras.size else self

    @property
    def of_classes(self) -> bool:
        """Whether its loss is the log loss of classes, or of their shares."""
        return self.probability and not self.least_squares

    @property
    def baseline(self) -> Family:
        """The family of an ordinary regression that is judged by the same loss."""
        return self

    def count_targets(self, means: int) -> int:
        """Return how many targets go with so many means."""
        return means - len(self.further_means)

    def count_links(self, means: int) -> int:
        """Return how many output units give so many means."""
        return means

    def count_free_links(self, means: int) -> int:
        """Return how many of those the data can determine."""
        return self.count_links(means)

    def identified(self, links: Floats) -> Floats:
        """Remove from links, along their last axis, any part that does not affect the means."""
        return links

    def observed(self, targets: Floats) -> Floats:
        """Return the response, in the shape of `expected`."""
        return targets

    def expected(self, mean: Floats) -> Floats:
        """Return the response's expectation."""
        return mean[..., : mean.shape[-1] - len(self.further_means)]

    def residuals(self, mean: Floats, targets: Floats) -> Floats:
        """Return the response less its expectation."""
        return self.observed(targets) - self.expected(mean)

    def link_labels(self, names: list[Any]) -> list[Any]:
        """Say what the output units of these names stand for."""
        return names

    def link_offsets(self, offset: Floats, links: int) -> Floats:
        """Share one column of offsets out among so many links."""
        return np.broadcast_to(offset, (len(offset), links))

    @property
    def scale(self) -> Family:
        """The family on whose link a mean's limits are found; itself, if each mean has a link."""
        return self

    def extra_labels(self, means: int) -> tuple[str, ...]:
        """Name the extras of a model with so many means."""
        return ()

    def ancillary(self, intercept: float, classes: list[Any] | None) -> Ancillary:
        """Return the extras as a regression reports them, given its first link's intercept."""
        count = self.extras.size
        labels = list(self.extra_labels(len(classes or [0])))
        return Ancillary(labels, self.extras, np.eye(count, 1 + count, 1))

    def check_classes(self, levels: tuple[Any, ...], ordered: bool, name: str) -> None:
        """Refuse a factor that cannot be this family's response."""
        if not self.probability:
            raise PynnetError(f'family="{self}" needs numbers, but {name} is a factor.')

    def check(self, y: Floats, name: str) -> None:
        """Refuse a numeric response that cannot be this family's."""

    def mean(self, link: Floats) -> Floats:
        """Apply the output units' function."""
        raise NotImplementedError

    def link(self, mean: Floats) -> Floats:
        """Undo `mean`, keeping the result finite."""
        raise NotImplementedError

    def moved(self, moves: Floats, mean: Floats) -> Floats:
        """Carry a stack of small moves of the links through to the means."""
        raise NotImplementedError

    def clip(self, means: Floats) -> Floats:
        """Bring limits within the range that a mean can take."""
        if self.probability or self.logarithmic:
            return means.clip(0, 1 if self.probability else None)
        return means

    def central(self, draws: Floats, shares: Floats | None = None) -> Floats:
        """Return the point estimate from a stack of posterior draws, which may have weights."""
        return np.asarray(draws.mean(axis=0) if shares is None else (shares * draws).sum(axis=0))

    def over_population(self, links: Floats, sd: Floats, groups: int) -> Floats:
        """Average the means over normal random intercepts, given a study of so many groups."""
        nodes = zip(*_normal_nodes(links.shape[-1]), strict=True)
        return np.asarray(sum(share * self.mean(links + sd * node) for node, share in nodes))

    def loss(self, mean: Floats, targets: Floats, floor: float = LEAST_PROBABILITY) -> Floats:
        """Return each row's squared error or log loss."""
        raise NotImplementedError

    @property
    def loss_per_deviance(self) -> float:
        """Squared error is a deviance; every other loss is half of one, but for a constant."""
        return 1.0 if self.least_squares else 0.5

    def deviance(self, mean: Floats, targets: Floats, floor: float = LEAST_PROBABILITY) -> Floats:
        """Return each row's deviance."""
        return self.loss(mean, targets, floor) / self.loss_per_deviance

    def loss_at(self, link: Floats, targets: Floats) -> Floats:
        """Return `loss` from the links, with no floor under a probability."""
        return self.loss(self.mean(link), targets, 1e-300)

    def deviance_at(self, link: Floats, targets: Floats) -> Floats:
        """Return `deviance` from the links, with no floor under a probability."""
        return self.deviance(self.mean(link), targets, 1e-300)

    def scores(self, mean: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Return each row's part in each of `score_names`."""
        raise NotImplementedError

    def derivatives(self, y: Floats, t: Floats, expected: bool = False) -> tuple[Floats, Floats]:
        """Differentiate each row's loss by the links, once and twice, in the kernels' order.

        The means `y` and targets `t` are outputs by rows; so is the first result, and the second
        is outputs by outputs by rows. With `expected`, terms that average to zero are left out.
        """
        raise NotImplementedError

    def gradient(self, y: Floats, t: Floats) -> Floats:
        """Return the first of `derivatives`, for which a family may have a quicker way."""
        return self.derivatives(y, t, True)[0]

    def usual_information(self, y: Floats, t: Floats) -> Floats:
        """Return the second of `derivatives`, expected or observed as R's standard errors have."""
        return self.derivatives(y, t, True)[1]

    def start(self, t: Floats, offsets: Floats | None, weights: Floats) -> Start:
        """Guess the model without predictors, from targets and offsets in the kernels' order."""
        raise NotImplementedError

    def null(self, targets: Floats, offsets: Floats | None, weights: Floats) -> Floats | None:
        """Return the means of the model without predictors; None if that needs a search."""
        if offsets is not None:
            return None
        totals = np.einsum("i,ik->k", weights, targets)[None]
        return totals / (totals.sum() if self.joint else weights.sum())

    def cases(self, targets: Floats) -> Floats:
        """Return how many cases each row holds, before its weight."""
        return np.ones(len(targets))

    def split(self, y: Floats, weights: Floats) -> tuple[Floats, Floats] | None:
        """If rows count cases, return those counts, rows by classes, and each class's response."""
        return None

    def has_dispersion(self, targets: Floats) -> bool:
        """Tell whether responses vary about their means by an amount that must be estimated."""
        return False

    def variance(self, mean: Floats) -> Floats:
        """Return the variance of a response with this mean, at a dispersion of 1."""
        return mean * (1 - mean) if self.of_classes else 0 * mean + 1

    def pearson(self, mean: Floats, targets: Floats) -> Floats:
        """Return each squared residual over its variance at a dispersion of 1."""
        return self.residuals(mean, targets) ** 2 / np.maximum(self.variance(mean), 1e-300)

    @property
    def own_dispersion(self) -> float | None:
        """Any extra that measures scatter, as users know it."""
        return None

    def has_density(self, targets: Floats, precisions: Floats) -> bool:
        """Tell whether its `distribution` allows these responses, and not only its loss."""
        return True

    def takes_precisions(self, targets: Floats, weights: Floats) -> bool:
        """Tell whether these precision weights leave it a likelihood."""
        return self.free_dispersion

    def distribution(self, mean: Floats, variance: Floats, precisions: Floats) -> Distribution:
        """Return the family's distribution that has this mean and variance."""
        raise NotImplementedError

    def quantile(self, mean: Floats, variance: Floats, precisions: Floats, share: Floats) -> Floats:
        """Return the quantiles of `distribution`."""
        found = self.distribution(mean, variance, precisions)
        return np.asarray(found.frozen.ppf(share) / found.scale)

    def adjusted(self, mean: Floats, targets: Floats, weights: Floats, leverage: float) -> Self:
        """Return this family with any extras that measure noise corrected for overfitting."""
        return self

    def has_percentiles(self, trials: bool) -> bool:
        """Tell whether `percentiles` make the best residuals, given whether rows count `trials`."""
        return True

    def percentiles(
        self, mean: Floats, targets: Floats, variance: Floats, precisions: Floats
    ) -> tuple[Floats, Floats]:
        """Return the chance of a smaller response than each row's, and of one no larger."""
        found = self.distribution(mean, variance, precisions)
        y = np.round(targets * found.scale) if found.discrete else targets
        return found.frozen.cdf(y - found.discrete), found.frozen.cdf(y)

    def describe(self, classes: list[Any] | None) -> str:
        """Give the extras in the terms that users know."""
        return ""


class Distribution(NamedTuple):
    """That of responses which, times `scale`, follow one of SciPy's."""

    frozen: Any
    scale: Floats | float = 1.0

    @property
    def discrete(self) -> bool:
        """Whether it counts."""
        return hasattr(self.frozen, "logpmf")

    def log_density(self, y: Floats) -> Floats:
        """Return the logarithm of each response's probability or density."""
        if self.discrete:
            return np.asarray(self.frozen.logpmf(np.round(y * self.scale)))
        return np.asarray(self.frozen.logpdf(y))


@cache
def _normal_nodes(dimensions: int) -> tuple[Floats, Floats]:
    """Return points and shares that average a function over a standard normal vector."""
    if dimensions == 1:
        nodes, shares = np.polynomial.hermite_e.hermegauss(15)
        return nodes[:, None], shares / shares.sum()
    half = ndtri(Sobol(dimensions, scramble=False).random(32) + 1 / 64)
    return np.vstack([half, -half]) / half.std(axis=0), np.full(64, 1 / 64)


def is_whole(values: Floats) -> bool:
    """Tell whether these are counts, but for rounding error."""
    return bool(np.allclose(values, np.round(values), rtol=1e-12, atol=1e-6))


def diagonal(curvatures: Floats) -> Floats:
    """Return the second derivatives of outputs that do not bear on each other's loss."""
    return np.eye(len(curvatures))[:, :, None] * curvatures


def mean_offset(offsets: Floats | None, weights: Floats) -> Floats | float:
    """Return each output's mean offset, from the kernels' order."""
    return 0.0 if offsets is None else np.einsum("ji,i->j", offsets, weights) / weights.sum()


def surprise(probabilities: Floats, floor: float) -> Floats:
    """Return minus the logarithm."""
    return -np.log(np.maximum(probabilities, floor))
