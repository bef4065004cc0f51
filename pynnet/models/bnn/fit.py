"""The Bayesian network: the model, and its fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, override

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.data.inputs import Inputs
from pynnet.data.observed import known_groups
from pynnet.data.sample import Sample
from pynnet.data.source import Source
from pynnet.display import Part, Summary, counted
from pynnet.errors import PynnetError
from pynnet.inference.noise import Noise
from pynnet.inference.posterior import Drawn
from pynnet.inference.uncertainty import Bias
from pynnet.models.bnn.arguments import DRAWS, BnnArguments, Standardized
from pynnet.models.bnn.export import to_arviz
from pynnet.models.bnn.likelihood import (
    AGREED,
    LeaveOneOut,
    Pointwise,
    diagnose,
    effective_df,
    leave_one_out,
)
from pynnet.models.bnn.summary import (
    chains_text,
    loo_text,
    relevance_table,
    spread_lines,
    term_scales,
)
from pynnet.models.describe import outliers_text, quality_text, rows_text
from pynnet.models.fit import Fit, Refit
from pynnet.optimize.sampler.chain import Draw
from pynnet.optimize.sampler.posterior import GROUPS
from pynnet.optimize.sampler.run import Run, runs
from pynnet.predictors.posterior import PosteriorPredictor

_FEW_ROWS = 500  # chains that disagree double their run twice with so few rows, and else once
_MOST_LISTED = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class BnnModel(BnnArguments):
    """`bnn`'s model."""

    def fit(self, sample: Sample) -> BnnFit:
        """Fit these rows, with no checks of the arguments and no warnings."""
        problem = self.standardized(sample)
        found = runs(problem.posterior, self.chains, self.draws or DRAWS, self.seed, self.n_jobs)
        for _ in range(0 if self.draws else 2 if len(sample) <= _FEW_ROWS else 1):
            if (fit := self._fit_of(next(found), problem, sample)).converged:
                return fit
        return self._fit_of(next(found), problem, sample)

    def run(self, sample: Sample, source: Source) -> BnnFit:
        """Check the arguments, and fit."""
        labels = None if sample.groups is None else source.group_labels(sample)
        labels = self.group_labels if labels is None and sample.groups is not None else labels
        model = replace(self, group_labels=labels).checked(sample)
        return replace(model.fit(sample), source=source)

    def _fit_of(self, run: Run, problem: Standardized, sample: Sample) -> BnnFit:
        draws = Draw._make(part.reshape(-1, *part.shape[2:]) for part in run.draws)
        network, scale = problem.posterior.network, problem.link_scale
        wts, intercepts = np.split(draws.wts, [network.size], axis=1)
        predictor = PosteriorPredictor.of(
            sample,
            network.family,
            wts=wts.copy(),
            coding=problem.coding,
            size=network.hidden[0],
            linear=draws.linear,
            link_centre=problem.link_centre,
            link_scale=scale,
            dispersions=draws.dispersion * problem.dispersion_scale,
            overdispersion=draws.overdispersion.mean(axis=0),
            variance_slopes=draws.variance_slopes,
            intercepts=scale * intercepts.reshape(len(wts), -1, network.outputs),
            group_sd=scale * np.exp(draws.log_scales[:, GROUPS]) * bool(intercepts.size),
        )
        varies = np.bincount(problem.coding.terms, np.ptp(problem.posterior.x, axis=0)) > 0
        return BnnFit(
            predictor=predictor,
            recipe=self,
            training=sample,
            scales=term_scales(draws, predictor.size) * varies,
            iterations=run.turns,
            acceptance=run.acceptance,
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BnnFit(Fit):
    """What `bnn` returns. It has all that a `Fit` has.

    Its predictions are posterior means or, under a log link, medians.
    With groups, `predict` and the fitted values include the intercepts of known groups. Effects,
    slopes, importance and cross-validation are about the population of groups.

    Attributes
    ----------
    iterations : int
        How long each chain ran, with its warm-up.
    acceptance : numpy.ndarray
        The share of each chain's paths that were accepted after the warm-up.
    """

    predictor: PosteriorPredictor
    recipe: BnnModel
    scales: Floats  # draws by (linear, curved) by terms
    iterations: int
    acceptance: Floats

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        return "bnn"

    @property
    def seed(self) -> int:
        """The seed that repeats this fit."""
        return int(self.recipe.seed)

    @property
    def dispersion(self) -> float:
        """The median draw of a typical row's variance or dispersion, or of theta."""
        return self.family.own_dispersion or float(np.median(self.predictor.dispersions))

    @property
    def relevance(self) -> pd.DataFrame:
        """The prior scale that was learnt for each term, largest first; `plot_relevance` draws it.

        It is the size of slope that the prior expects: on the link, for a standard deviation of a
        number or a change of level, with a Gaussian response in standard deviations too.
        `relevance` is its posterior median, between the 95% limits `lower` and `upper`. `linear`
        and `curved` are those of its two parts.
        """
        return relevance_table(self.scales, [block.label for block in self.design.blocks])

    @property
    def diagnostics(self) -> pd.DataFrame:
        """`r_hat` and `ess`, for the log-likelihood and for the predictions of 100 fitted rows."""
        return self._diagnostics.copy()

    @cached_property
    def _diagnostics(self) -> pd.DataFrame:
        return diagnose(self._pointwise, self.recipe.chains)

    @property
    def converged(self) -> bool:
        """Whether no R-hat in `diagnostics` is above 1.1."""
        return bool(self._diagnostics.r_hat.max() <= AGREED)

    @property
    def intercepts(self) -> pd.DataFrame:
        """Each group's random intercept, on the link: its `estimate`, and 95% limits."""
        draws, names = self.predictor.intercepts, self.predictor.link_names
        if not draws.size:
            raise PynnetError("This fit has no random intercepts. Give bnn the groups.")
        limits = self.uncertainty().summarised(draws, 0.95, link=True)
        index = self._labels
        if draws.shape[-1] > 1:
            index = pd.MultiIndex.from_product([index, names], names=[index.name, "output"])
        return pd.DataFrame(limits.reshape(3, -1).T, index, ["estimate", "lower", "upper"])

    def loo(self) -> LeaveOneOut:
        """Estimate how well each case would be predicted without it, with no refits.

        For Pareto-smoothed figures and their checks, call ``arviz.loo(fit.to_arviz())``.

        Returns
        -------
        LeaveOneOut
        """
        return self._loo

    @cached_property
    def _loo(self) -> LeaveOneOut:
        return leave_one_out(self._pointwise)

    def to_arviz(self) -> Any:
        """Return the draws for ArviZ's trace plots, `loo` and `compare`. This needs ArviZ.

        Returns
        -------
        arviz.InferenceData
            The fitted values, relevances, dispersion and intercepts, and each case's
            log-likelihood. The weights are left out, since they are not identified.
        """
        return to_arviz(self._pointwise, self.recipe.chains, self.scales, self._labels)

    @cached_property
    def edf(self) -> float:
        """The effective degrees of freedom: how closely the fitted values follow the response."""
        return effective_df(self._pointwise)

    @property
    def has_likelihood(self) -> bool:
        """False: a posterior has no one likelihood, and so no AIC."""
        return False

    def loglik(self) -> float:
        """Refuse, since a posterior has no one likelihood."""
        raise PynnetError("A bnn has no maximised likelihood, AIC or BIC. Use fit.loo() instead.")

    def summary(self) -> Summary:
        """Describe how well it fits and predicts, each term's relevance, and the chains."""
        lines = [rows_text(self.sample), quality_text(self, False), loo_text(self, self._loo)]
        lines += spread_lines(self.predictor, self.sample)
        lines += outliers_text(self.sample).splitlines()
        table = self.relevance
        some = f" (the first {_MOST_LISTED} of {len(table):,})" if len(table) > _MOST_LISTED else ""
        lines.append(f"\nThe prior scale learnt for each term, with 95% limits{some}:")
        relevance = table[:_MOST_LISTED].map("{:.3f}".format)
        chains = self._diagnostics.round({"r_hat": 2, "ess": 0})
        heading, verdict = self._parts()
        parts = [heading, "\n".join(lines), relevance, chains, f"{verdict}\nSeed {self.seed}"]
        return Summary(parts)

    def _parts(self) -> list[Part]:
        predictor, chains = self.predictor, self.recipe.chains
        heading = (
            f"a Bayesian network for {self.design.response.name} ({self.family}), with "
            f"{counted(len(self.design.blocks), 'term')} and {predictor.size} hidden units\n"
            f"{len(predictor.wts):,} draws from {counted(chains, 'chain')}"
        )
        return [heading, chains_text(self._diagnostics, self.iterations, 2 * self.iterations)]

    # What analyses ask for

    @property
    def _pointwise(self) -> Pointwise:
        return Pointwise.of(self.predictor, self.sample)

    @property
    def _labels(self) -> pd.Index:
        labels = self.recipe.group_labels
        return pd.RangeIndex(self.predictor.intercepts.shape[1]) if labels is None else labels

    def _table(self) -> pd.DataFrame:
        return self.relevance

    def _groups(self, newdata: Any) -> Ints | None:
        if not self.predictor.intercepts.size:
            return None
        return known_groups(self.sample, self.recipe.group_labels, newdata)

    @override
    def outputs_for(self, inputs: Inputs, newdata: Any, link: bool) -> Floats:
        return self.predictor.outputs(inputs, link, self._groups(newdata))

    def _row_uncertainty(self, newdata: Any) -> Drawn:
        return Drawn(self.predictor, groups=self._groups(newdata))

    @override
    def uncertainty(self) -> Drawn:
        return Drawn(self.predictor, "" if self.converged else " The chains disagree.")

    @override
    def noise(self) -> Noise:
        family, (a, b) = self.family, self.predictor.overdispersion
        dispersion = self.predictor.dispersions.mean() if family.free_dispersion else 1 + a
        return Noise(family, np.array([dispersion]), np.inf, growth=b)

    @override
    def shrinkage(self) -> Bias:
        return Bias(shrunk=True)

    @override
    def as_selected(self) -> BnnModel:
        grouped = bool(self.predictor.intercepts.size)
        return replace(self.recipe, family=self.family, group_labels=None, has_intercepts=grouped)

    @override
    def refitter(self, cases: Sample, rows: Ints) -> Refit:
        raise PynnetError(
            "A bnn needs no bootstrap: its intervals come from its draws. Give the fit itself to "
            'effects() and slopes(), or use predict(interval="confidence").'
        )
