"""`nnet`'s arguments: their checks, and what they mean when they are left out."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from pynnet.arguments import check_memory, choice, flag, number, whole_number
from pynnet.arrays import Bools, Floats, frozen
from pynnet.data.choosing import checked_family, named_family, refuse_glm_habits
from pynnet.data.sample import Sample
from pynnet.data.targets import count_outputs, usual_family
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL, LOGISTIC_SQUARES
from pynnet.families.family import Family
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import CENSORED, MULTINOMIAL
from pynnet.models.fit import INTERNAL, Model
from pynnet.models.nnet.choice import FOLDS
from pynnet.network.shape import Network
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import Control
from pynnet.predictors.network import NetworkPredictor
from pynnet.predictors.scaling import Scaling
from pynnet.rng import Position, RRandom

SIZE, RESTARTS, MAXIT = 8, 10, {"bfgs": 2000, "r": 100}
_RANG = 0.7
_FLAGS = ("entropy", "softmax", "censored", "skip", "Hess", "trace")


@dataclass(frozen=True, eq=False, kw_only=True)
class NnetArguments(Model):
    """The arguments of `nnet`. With `fresh`, `Wts` gives only the weights that `mask` holds."""

    function = "nnet"
    size: int | None = None
    decay: Any = None
    Wts: Any = None
    mask: Any = None
    linout: bool | None = None
    entropy: bool = False
    softmax: bool = False
    censored: bool = False
    skip: bool = False
    rang: float = _RANG
    maxit: int | None = None
    Hess: bool = False
    trace: bool = False
    MaxNWts: int | None = None
    abstol: float = 1e-4
    reltol: float = 1e-8
    method: str = "bfgs"
    restarts: int | None = None
    standardize: bool | None = None
    seed: Any = None
    n_jobs: int | None = None
    fresh: bool = field(default=False, metadata=INTERNAL)

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults."""
        return super().arguments | {"seed": self.position.as_seed()}

    def checked(self, sample: Sample) -> Self:
        """Refuse bad arguments, put the others in their usual form, and settle the seed."""
        usual: dict[str, Any] = {name: flag(name, getattr(self, name)) for name in _FLAGS}
        usual |= {name: number(name, getattr(self, name)) for name in ("rang", "abstol", "reltol")}
        for name, least in {"size": 0, "maxit": 0, "restarts": 1, "MaxNWts": 1}.items():
            if getattr(self, name) is not None:
                usual[name] = whole_number(name, getattr(self, name), least)
        for name in ("linout", "standardize"):
            if getattr(self, name) is not None:
                usual[name] = flag(name, getattr(self, name))
        choice("method", self.method, MAXIT)
        own = replace(self, seed=Position.of(self.seed), **usual)
        own._check_family(sample)
        network = own.network(sample)
        if own.size == 0 and not own.skip:
            raise PynnetError("size=0 leaves the inputs unconnected. Add skip=True.")
        if (starts := own.count_starts(network)) > 1 and not (own.random_start and own.rang):
            same = "rang=0" if own.random_start else "Wts"
            raise PynnetError(f"With {same}, all {starts} restarts would be alike. Drop one.")
        _check_size(network, starts, own.MaxNWts)
        return replace(own, **_per_weight(network, own.decay, own.Wts, own.mask))

    # What the defaults come to

    @property
    def position(self) -> Position:
        """Where the random starts begin in R's stream."""
        return Position.of(self.seed)

    @property
    def control(self) -> Control:
        """When a search stops."""
        maxit = MAXIT[self.method] if self.maxit is None else self.maxit
        return Control(maxit, self.abstol, self.reltol)

    @property
    def random_start(self) -> bool:
        """Whether the free weights start at random."""
        return self.Wts is None or self.fresh

    @property
    def _own_criterion(self) -> bool:
        """Whether nothing in the call asks for R's criterion."""
        searches = self.method == "bfgs" and self.random_start and self.maxit != 0
        return self.decay is None and searches

    @property
    def chooses_decay(self) -> bool:
        """Whether the decay is chosen from the data."""
        return self._own_criterion and self.size != 0

    def network(self, sample: Sample) -> Network:
        """Return the network's shape for a sample."""
        family = named_family(self.family) or self._family(sample)
        outputs = count_outputs(sample.design, family)
        size = max(SIZE, family.count_links(outputs)) if self.size is None else self.size
        layers = {"hidden": (size,) * (size > 0), "skip": self.skip}
        return Network.giving(outputs, family, len(sample.design.columns), **layers)

    def _check_family(self, sample: Sample) -> None:
        switches = {name: getattr(self, name) for name in ("entropy", "softmax", "censored")}
        given = [name for name, on in (switches | {"linout": self.linout}).items() if on]
        family = checked_family(self.family, sample)
        if family is None and not given and self.method != "r":
            refuse_glm_habits(sample)
        own = {"gaussian": ["linout"], "binomial": ["entropy"]}.get(str(family))
        if isinstance(self.family, str) and given not in ([], own):
            raise PynnetError(f'family="{family}" settles the outputs. Drop {given[0]}=True.')
        if family is not None and not family.in_r and self.method == "r":
            raise PynnetError(f'R\'s nnet has no family="{family}". Drop method="r".')

    def _family(self, sample: Sample) -> Family:
        """Settle R's four switches, and check that the response suits the result."""
        response, y = sample.design.response, sample.y
        switches = {"linout": self.linout, "entropy": self.entropy}
        switches |= {"softmax": self.softmax and not self.censored, "censored": self.censored}
        chosen = [name for name, on in switches.items() if on]
        if len(chosen) > 1:
            raise PynnetError(f"{chosen[0]}=True and {chosen[1]}=True ask for different outputs.")
        if response.levels is not None:
            if self.linout or self.censored:
                raise PynnetError(
                    f"{chosen[0]}=True needs a numeric response, but {response.name} is a factor. "
                    f"Leave {chosen[0]} out to classify."
                )
            return MULTINOMIAL if self.softmax else usual_family(sample)
        family: Family = LOGISTIC_SQUARES
        if chosen:
            family = {"linout": GAUSSIAN, "entropy": BINOMIAL, "softmax": MULTINOMIAL}.get(
                chosen[0], CENSORED
            )
        elif self.linout is None and self.method == "r":
            # A logistic output is clipped within 3e-7 of 0 and 1, so it cannot follow tiny units.
            in_range = y.min() >= 0 and y.max() <= 1 and min(y.max(), 1 - y.min()) > 1e-5
            family = family if in_range else GAUSSIAN
        elif self.linout is None:
            usual = usual_family(sample)
            family = (
                usual if usual.identity or (self._own_criterion and y.shape[1] == 1) else family
            )
        family.check(y, response.name)
        return family

    def free(self, network: Network) -> Bools:
        """Return which weights the search may move."""
        return np.ones(network.size, bool) if self.mask is None else self.mask

    def count_starts(self, network: Network) -> int:
        """Return how many starts are searched."""
        if self.restarts is not None:
            return self.restarts
        one_minimum = not network.hidden and network.family not in (LOGISTIC_SQUARES, CENSORED)
        several = self.method == "bfgs" and self.random_start and self.rang and self.maxit != 0
        if one_minimum or not several:
            return 1
        return 2 * FOLDS if self.chooses_decay else RESTARTS

    def scaling(self, sample: Sample, network: Network) -> Scaling | None:
        """Learn the scales, if the fit is standardized."""
        # Otherwise the response in the largest units would choose the decay for them all.
        usual = self.chooses_decay and network.family.identity and network.outputs > 1
        wanted = usual if self.standardize is None else self.standardize
        return Scaling.learn(sample, network, robust=self.method != "r") if wanted else None

    def starts(self, network: Network, preconditioner: Preconditioner | None, count: int) -> Floats:
        """Return so many rows of starting weights, or the one that was given."""
        if not self.random_start:
            return np.array(self.Wts[None])
        free, stream = self.free(network), RRandom(*self.position)
        draws = stream.runif(count * network.size, -self.rang, self.rang).reshape(count, -1)
        if self.Wts is not None:
            draws[:, ~free] = self.Wts[~free]
        if preconditioner is None:
            return draws
        draws[:, ~free] = draws[0, ~free]  # every start must search the same criterion
        return preconditioner.starts(draws, free)

    def move_stream(self, seed: Any, network: Network, fits: int = 1) -> None:
        """If `seed` is the user's stream, move it past the starts of so many fits."""
        if isinstance(seed, RRandom) and self.random_start and self.rang > 0:
            seed.skip(fits * self.count_starts(network) * network.size)

    # Related models

    def for_refit(self, network: Network) -> Self:
        """Return this model for other rows, with random starts, since `Wts` may be learnt."""
        return replace(
            self,
            family=network.family,
            decay=0.0 if self.decay is None and not self.chooses_decay else self.decay,
            restarts=self.count_starts(network),
            rang=self.rang or _RANG * (not self.random_start),
            fresh=True,
        )

    def with_default_search(self, predictor: NetworkPredictor, decays: Floats) -> Self:
        """Return a fit's own criterion under the default search, which inference relies on."""
        usual = NnetArguments()
        return replace(
            self,
            family=predictor.family,
            decay=decays,
            standardize=predictor.scaling is not None,
            method=usual.method,
            maxit=None,
            abstol=usual.abstol,
            reltol=usual.reltol,
            restarts=RESTARTS if predictor.network.hidden else 1,
            rang=self.rang or _RANG,
            fresh=True,
        )


def _check_size(network: Network, restarts: int, most: int | None) -> None:
    if most is not None and network.size > most:
        raise PynnetError(f"The network has {network.size:,} weights, more than MaxNWts={most}.")
    what = f"{restarts:,} start(s) of a network with {network.size:,} weights"
    workspace = 1000 * (network.width + sum(network.hidden) + network.outputs)
    numbers = network.size * (4 * restarts + 80) + workspace
    check_memory(what, numbers, "Use a smaller size, or fewer restarts.")


def _per_weight(network: Network, decay: Any, start: Any, mask: Any) -> dict[str, Any]:
    settled: dict[str, Any] = {}
    if isinstance(decay, list | tuple) or np.ndim(decay):
        settled["decay"] = _one_per_weight("decay", decay, network)
        number("decay", float(settled["decay"].min()))
    elif decay is not None:
        settled["decay"] = number("decay", decay)
    if start is not None:
        settled["Wts"] = _one_per_weight("Wts", start, network)
    if mask is not None:
        switches = _one_per_weight("mask", mask, network)
        if not np.isin(switches, (0, 1)).all():
            raise PynnetError("mask must be True or False for each weight.")
        settled["mask"] = frozen(switches, bool)
    return settled


def _one_per_weight(name: str, values: Any, network: Network) -> Floats:
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise PynnetError(f"{name} must hold a number for each weight: {error}.") from None
    if array.shape != (network.size,):
        shape = f"{network.inputs}-{sum(network.hidden)}-{network.outputs}"
        raise PynnetError(
            f"{name} has {' by '.join(map(str, array.shape)) or 1} values, but this {shape} "
            f"network has {network.size} weights. Give one for each, in the order of coef()."
        )
    if not np.isfinite(array).all():
        raise PynnetError(f"{name} has {array[~np.isfinite(array)][0]}; all must be finite.")
    return frozen(array)
