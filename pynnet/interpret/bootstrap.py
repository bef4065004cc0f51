"""Refit to resamples once, and read every interval from the refits."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd

from pynnet.arguments import abbreviation, check_memory, share, whole_number
from pynnet.arrays import Bools, Floats, Ints
from pynnet.data.labels import LIMITS
from pynnet.data.resampling import Resampler
from pynnet.data.targets import as_cases, split_counts
from pynnet.display import Part, Result, counted
from pynnet.errors import PynnetError, warn
from pynnet.inference.covariance import t_quantile
from pynnet.inference.noise import Noise
from pynnet.inference.uncertainty import Resampled, Uncertainty
from pynnet.interpret.optimism import Refits, held_out_error, unexplained
from pynnet.models.fit import Fit, Refit, as_fit
from pynnet.optimize.search import Solutions, join
from pynnet.optimize.state import Status
from pynnet.parallel import run
from pynnet.predictors.predictor import Parametric
from pynnet.rng import RRandom, resolve_seed
from pynnet.tables.values import listing

_TOO_MANY_FAILURES = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Result):
    """What `bootstrap` returns. Pass it to `effects` or `slopes` in place of the fit.

    Attributes
    ----------
    fit : Fit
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

    fit: Fit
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
        type : {"raw", "probs", "link", "response"}
            As for the fit's ``predict``.
        interval : {"confidence", "prediction"}
            For the mean or probability, or for a new response.
        level : float

        Returns
        -------
        DataFrame or array
            Columns ``fit``, ``lower`` and ``upper``, each with a column per output if there are
            several.
        """
        type = abbreviation("type", type, ("raw", "probs", "link", "response"))
        type = self.fit.response_type if type == "response" else type
        return self.fit.with_limits(self._uncertainty, self._noise, newdata, type, interval, level)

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
        limits = partial(self._uncertainty.percentiles, level=share("level", level))
        return self.fit.weight_limits(self.wts, limits)

    def r_squared(self, level: float = 0.95) -> pd.Series:
        """Return R², or the share of deviance explained, as it would be on new rows.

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
        name = fit.predictor.deviance_family.wording.explained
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
        return ["\n".join(lines), self.table, self._uncertainty.describe(0.95)]

    def as_subject(self) -> tuple[Fit, Uncertainty]:
        """Return the fit and its resampled uncertainty, for an analysis."""
        return self.fit, self._uncertainty

    def _noise(self) -> Noise:
        known = np.isfinite(self.fit.edf)
        return (
            self.fit.noise()
            if known
            else self.fit.noise()._replace(dispersion=self._held_out_error, df=np.inf)
        )

    @cached_property
    def _uncertainty(self) -> Resampled:
        bias, units = self.fit.shrinkage(), max(self._resampler.cases.sum(), 2)
        lighter = bias.lighter() if bias.lighter else self.wts[:0]
        predictor = cast(Parametric, self.fit.predictor)
        return Resampled(predictor, self.wts, lighter, units, bias.conditions)

    @cached_property
    def _resampler(self) -> Resampler:
        return _resampler(self.fit, self.n, self.seed)

    def _refits(self) -> Refits:
        """Yield each chunk's case weights, and its refits' outputs for the original cases."""
        resampler, done = self._resampler, 0
        for chunk in resampler.chunks:
            weights = resampler.draw(chunk)[0][self.convergence[chunk] != Status.FAILED]
            wts, done = self.wts[done : done + len(weights)], done + len(weights)
            if len(wts):
                yield weights, self._uncertainty.predictor.outputs_at(wts, resampler.sample.inputs)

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
    fit : Fit
        From `nnet`, `multinom`, `avnnet`, `mlp` or `linear`.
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
    n, seed = whole_number("n", n, 2), resolve_seed(seed)
    fit.sample.cases.require_type("Resamples")
    refit, resampler = fit.refitter(*split_counts(fit.sample, fit.family)), _resampler(fit, n, seed)
    check_memory(f"{n:,} refits", 3 * n * (resampler.size + 4), "Lower n.")
    if scarce := resampler.scarce_levels():
        unit = "cases" if fit.sample.groups is None else "groups"
        warn(
            f"Fewer than 5 {unit} have {listing(scarce, 4)}. Resampling cannot show how so few "
            "vary, so intervals there may be too narrow. Merge rare levels if you can."
        )
    parts = run(_refit, (refit, resampler), resampler.chunks, n_jobs, "bootstrap")
    found = join([solutions for solutions, _ in parts])
    good = np.isfinite(found.value) & np.isfinite(found.wts).reshape(n, -1).all(axis=1)
    good &= found.convergence != Status.FAILED
    failures = f"{n - good.sum():,} of the {n:,} refits failed"
    remedy = "Rescale the variables, merge rare levels or, in a network, use more decay."
    if good.sum() < 2:
        raise PynnetError(f"{failures}. {remedy}")
    if good.mean() < 1 - _TOO_MANY_FAILURES:
        warn(f"{failures}, so the intervals may be too narrow. {remedy}")
    convergence = np.where(good, found.convergence, Status.FAILED)
    smoothed = np.concatenate([marks for _, marks in parts])
    return Bootstrap(fit, found.wts[good], seed, convergence, smoothed)


def _resampler(fit: Fit, count: int, seed: int) -> Resampler:
    size = cast(Parametric, fit.predictor).wts.size
    return Resampler(as_cases(fit.sample, fit.family), count, seed, size)


def _refit(shared: tuple[Refit, Resampler], chunk: range) -> tuple[Solutions, Bools]:
    refit, resampler = shared
    weights, smoothed = resampler.draw(chunk)
    return refit(weights, (resampler.seed + chunk.start + 1) % (2**31 - 1)), smoothed
