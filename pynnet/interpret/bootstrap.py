"""Refit to resamples once, and read every interval from the refits."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import check_memory, choice, share, whole_number
from pynnet.arrays import Bools, Floats, Ints
from pynnet.data.folds import split_counts
from pynnet.data.inputs import Inputs
from pynnet.data.labels import LIMITS
from pynnet.data.resampling import Resampler
from pynnet.display import Part, Printable, counted
from pynnet.errors import PynnetError, warn
from pynnet.evaluate.scores import as_fit
from pynnet.inference.uncertainty import Uncertainty, conditions, t_quantile
from pynnet.interpret.alignment import aligned
from pynnet.interpret.optimism import Refits, held_out_error, unexplained
from pynnet.models.cases import as_cases
from pynnet.models.mlp.fit import MlpFit
from pynnet.models.multinom.fit import MultinomFit
from pynnet.models.network_fit import NetworkFit, kernel_data
from pynnet.network.shape import Activation
from pynnet.optimize.search import Solutions, join
from pynnet.optimize.state import Status
from pynnet.parallel import run
from pynnet.rng import RRandom, resolve_seed
from pynnet.tables.values import listing

_TOO_MANY_FAILURES = 0.05
_ALIGNING_ROWS = 500


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Uncertainty, Printable):
    """What `bootstrap` returns. Pass it to `effects` or `slopes` in place of the fit.

    Attributes
    ----------
    fit : NetworkFit
    wts : numpy.ndarray
        The weights of each refit that succeeded.
    seed : int
        The seed that repeats these resamples.
    convergence : numpy.ndarray
        A code for each resample: 0 if its refit converged, 1 if it stopped at the limit on
        iterations, and 3 if it failed and is left out.
    smoothed : numpy.ndarray of bool
        The resamples that lacked a level, and were given fractional weights instead.
    """

    fit: NetworkFit
    wts: Floats
    seed: int
    convergence: Ints
    smoothed: Bools

    @property
    def n(self) -> int:
        """The number of resamples."""
        return len(self.convergence)

    @property
    def failed(self) -> int:
        """The number of refits that failed."""
        return self.n - len(self.wts)

    @property
    def table(self) -> pd.DataFrame:
        """The result of `r_squared`, as a table of one row."""
        return self.r_squared().to_frame().T

    def predict(
        self,
        newdata: Any = None,
        type: str = "raw",
        interval: str = "confidence",
        level: float = 0.95,
    ) -> Any:
        """Predict new rows, or the fitted ones, with pointwise intervals.

        Parameters
        ----------
        newdata : data frame, dict or array, optional
        type : {"raw", "probs", "link"}
            The output units, a probability for every class, or the output units' inputs.
        interval : {"confidence", "prediction"}
            For the mean or probability, or for a new response.
        level : float

        Returns
        -------
        DataFrame or array
            Columns ``fit``, ``lower`` and ``upper``, each with a column per output if there are
            several.
        """
        return super().predict(
            newdata, choice("type", type, ("raw", "probs", "link")), interval, level
        )

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Return intervals for the weights, after aligning the hidden units for order and sign.

        Parameters
        ----------
        level : float

        Returns
        -------
        DataFrame
            A row for each weight: ``estimate``, ``lower`` and ``upper``.
        """
        limits = self._percentiles(np.vstack([self.fit.wts, self._aligned]), share("level", level))
        table = pd.DataFrame(limits.T, self.fit.network.labels(), ["estimate", *LIMITS[1:]])
        if isinstance(self.fit, MultinomFit):
            coefficients = self.fit.coef_table()["estimate"]
            table = table[self.fit.shown].set_axis(coefficients.index)
            table[coefficients.isna()] = np.nan
        return table

    def r_squared(self, level: float = 0.95) -> pd.Series:
        """Return R², or a classifier's share of deviance explained, as it would be on new rows.

        It comes from ten-fold cross-validation of the whole fit, with this bootstrap's seed.

        Parameters
        ----------
        level : float

        Returns
        -------
        Series
            ``apparent``, ``optimism``, ``corrected``, and ``lower`` and ``upper`` limits for
            what the fit would achieve on new rows.
        """
        fit, (left, error) = self.fit, self._unexplained
        apparent = 1 - fit.deviance / fit.null_deviance
        units = max(self._resampler.cases.sum(), 2)
        reach = np.exp(t_quantile(share("level", level), units - 1) * error)
        values = [apparent, apparent - 1 + left, 1 - left, 1 - left * reach, 1 - left / reach]
        name = "R²" if fit.gaussian else "deviance explained"
        return pd.Series(values, ["apparent", "optimism", "corrected", *LIMITS[1:]], name=name)

    def _parts(self) -> list[Part]:
        clustered, cases = self.fit.sample.groups is not None, round(self._resampler.cases.sum())
        units = counted(cases, "group" if clustered else "case")
        lines = [
            f"Bootstrap of {self.fit.name}: {self.n:,} resamples of {units} (seed {self.seed})"
        ]
        if stopped := int(np.sum(self.convergence == Status.OUT_OF_ITERATIONS)):
            lines.append(f"{counted(stopped, 'refit')} stopped at the limit on iterations")
        if smoothed := int(self.smoothed.sum()):
            lines.append(f"{counted(smoothed, 'resample')} lacked a level and took smooth weights")
        if self.failed:
            lines.append(f"{counted(self.failed, 'refit')} failed (left out of all intervals)")
        return ["\n".join(lines), self.table, self.describe(0.95)]

    # As a Uncertainty

    @property
    def numbers_per_row(self) -> int:
        """How many numbers `stack` holds at once for each row and output."""
        return 2 * len(self.wts)

    def stack(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return the fit's outputs and then the refits': variants by rows by outputs."""
        return self.fit.outputs_at(self._with_fit, inputs, link)

    def limits(self, stack: Floats, level: float) -> Floats:
        """Return the estimate and percentile limits, widened by any allowance for bias."""
        own, lighter = np.split(stack, [1 + len(self.wts)])
        estimate, *ends = limits = self._percentiles(own, level)
        if not len(lighter):
            return limits
        bias = np.sqrt(np.square(lighter - estimate).mean(axis=0))
        below, above = np.hypot(np.array(ends) - estimate, bias)
        return np.stack([estimate, estimate - below, estimate + above])

    def _percentiles(self, stack: Floats, level: float) -> Floats:
        """Return the estimate and percentile limits, widened as t is for few cases or groups."""
        from scipy.special import ndtr

        units = max(self._resampler.cases.sum(), 2)
        tail = ndtr(-t_quantile(level, units - 1) * np.sqrt(units / (units - 1)))
        ordered, count = np.sort(np.moveaxis(stack[1:], 0, -1)), len(stack) - 1
        places = np.clip((count + 1) * np.array([tail, 1 - tail]) - 1, 0, count - 1)
        before = np.minimum(places.astype(int), count - 2)
        ends = ordered[..., before] + (places - before) * (
            ordered[..., before + 1] - ordered[..., before]
        )
        estimate = stack[0]  # the refits of an overfitted network may all lie to one side of it
        lower, upper = np.minimum(ends[..., 0], estimate), np.maximum(ends[..., 1], estimate)
        return np.stack([estimate, lower, upper])

    def describe(self, level: float) -> str:
        """Say what the limits are, and what they take for granted."""
        given = conditions(self.fit) if self.fit.network.hidden else "conditional on the model"
        return f"{100 * level:g}% bootstrap intervals: pointwise, and {given}."

    def noise(self) -> tuple[Floats, float]:
        """Return each response's residual variance, and its degrees of freedom."""
        return super().noise() if np.isfinite(self.fit.edf) else (self._held_out_error, np.inf)

    # Worked out when first needed

    @cached_property
    def _with_fit(self) -> Floats:
        return np.concatenate([self.fit.wts[None], self.wts, self.fit.lighter_wts()])

    @cached_property
    def _resampler(self) -> Resampler:
        return _resampler(self.fit, self.n, self.seed)

    @cached_property
    def _aligned(self) -> Floats:
        fit, network = self.fit, self.fit.network
        one_layer = len(network.hidden) == 1 and network.activation == Activation.LOGISTIC
        if fit.wts.ndim > 1 or network.tables or (network.hidden and not one_layer):
            raise PynnetError(
                f"The weights of {fit.name} cannot be matched from one refit to the next. "
                "effects() and slopes() give intervals for what the weights do."
            )
        if not network.hidden or getattr(fit.recipe, "mask", None) is not None:
            return self.wts  # a mask makes the units differ, so they cannot swap
        some = fit.sample.inputs.take(slice(None, None, -(-fit.nobs // _ALIGNING_ROWS)))
        return aligned(network, self.wts, fit.wts, kernel_data(network, some, scaling=fit.scaling))

    def _refits(self) -> Refits:
        """Yield each chunk's case weights, and its refits' outputs for the original cases."""
        resampler, done = self._resampler, 0
        for chunk in resampler.chunks:
            weights = resampler.draw(chunk)[0][self.convergence[chunk] != Status.FAILED]
            wts, done = self.wts[done : done + len(weights)], done + len(weights)
            if len(wts):
                yield weights, self.fit.outputs_at(wts, resampler.sample.inputs)

    @cached_property
    def _unexplained(self) -> tuple[float, float]:
        return unexplained(self.fit, self.seed)

    @cached_property
    def _held_out_error(self) -> Floats:
        return held_out_error(self.fit, self._refits())


def bootstrap(
    fit: Any, n: int = 1000, seed: int | RRandom | None = None, n_jobs: int | None = None
) -> Bootstrap:
    """Refit a network to resamples of its cases, or of its groups if it has them.

    Every refit keeps the fit's size, decay and transforms. Those of an `nnet` fit start in turn
    from its weights and from the other minima that fit nearly as well.

    Parameters
    ----------
    fit : NetworkFit
        From `nnet`, `multinom`, `avnnet` or `mlp`.
    n : int
        The number of resamples.
    seed : int, optional
        Left out, one is drawn and kept in the result's ``seed``.
    n_jobs : int, optional
        As in joblib; by default all cores. It never changes the result.

    Returns
    -------
    Bootstrap

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.nnet("O3 ~ temp + ibh", pn.datasets.load("ozone"), 2, decay=0.001, seed=1)
    >>> boot = pn.bootstrap(fit, 200, seed=1)
    >>> boot.predict({"temp": [70], "ibh": [1500]}).columns.tolist()
    ['fit', 'lower', 'upper']
    """
    fit = as_fit(fit)
    if not isinstance(fit, NetworkFit):
        raise PynnetError(
            "bootstrap() takes a fit from nnet(), multinom(), avnnet() or mlp(), not a "
            f"{type(fit).__name__}."
        )
    n, seed = whole_number("n", n, 2), resolve_seed(seed)
    check_memory(f"{n:,} refits", 3 * n * (fit.wts.size + 4), "Lower n.")
    fit.sample.cases.require_type("Resamples")
    resampler = _resampler(fit, n, seed)
    if scarce := resampler.scarce_levels():
        unit = "cases" if fit.sample.groups is None else "groups"
        warn(
            f"Fewer than 5 {unit} have {listing(scarce, 4)}. Resampling cannot show how so few "
            "vary, so intervals there may be too narrow. Merge rare levels if you can."
        )
    cases = fit.explored()
    if resampler.sample is not fit.sample:
        cases = replace(cases, sample=resampler.sample)
        if isinstance(cases, MlpFit):  # the cases of a validation row stay out of training
            cases = replace(cases, held_out=cases.held_out[split_counts(fit.sample, fit.output)[1]])
    parts = run(_refit, (cases, resampler), resampler.chunks, n_jobs, "bootstrap")
    found = join([solutions for solutions, _ in parts])
    good = np.isfinite(found.value) & np.isfinite(found.wts).reshape(n, -1).all(axis=1)
    good &= found.convergence != Status.FAILED
    failures = f"{n - good.sum():,} of the {n:,} refits failed"
    remedy = "Use standardize=True, or more decay."
    if good.sum() < 2:
        raise PynnetError(f"{failures}. {remedy}")
    if good.mean() < 1 - _TOO_MANY_FAILURES:
        warn(f"{failures}, so the intervals may be too narrow. {remedy}")
    convergence = np.where(good, found.convergence, Status.FAILED)
    smoothed = np.concatenate([marks for _, marks in parts])
    return Bootstrap(fit, found.wts[good], seed, convergence, smoothed)


def _resampler(fit: NetworkFit, count: int, seed: int) -> Resampler:
    return Resampler(as_cases(fit.sample, fit.output), count, seed, fit.wts.size)


def _refit(shared: tuple[NetworkFit, Resampler], chunk: range) -> tuple[Solutions, Bools]:
    fit, resampler = shared
    weights, smoothed = resampler.draw(chunk)
    return fit.refit(weights, (resampler.seed + chunk.start + 1) % (2**31 - 1)), smoothed
