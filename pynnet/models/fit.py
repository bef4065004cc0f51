"""What every fit has, and all that the analysis functions may rely on."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NoReturn, Protocol, Self, cast

import numpy as np
import pandas as pd

from pynnet.arguments import abbreviation, choice, share
from pynnet.arrays import Floats, Ints
from pynnet.data.choosing import family_reading
from pynnet.data.design import Design
from pynnet.data.folds import Fold
from pynnet.data.inputs import Inputs
from pynnet.data.labels import labelled, labelled_classes, labelled_limits, like
from pynnet.data.observed import precisions, read_observed
from pynnet.data.sample import Sample
from pynnet.data.source import ROW_ARGUMENTS, Source
from pynnet.data.state import Stored
from pynnet.data.targets import as_cases, offsets_of
from pynnet.display import Result, Summary
from pynnet.errors import PynnetError, suggestion
from pynnet.families.family import LEAST_PROBABILITY, Family, is_whole
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.negative_binomial import NEGATIVE_BINOMIAL, NegativeBinomial
from pynnet.families.poisson import POISSON
from pynnet.families.scorer import targets_of
from pynnet.inference.covariance import error_df, residual_df
from pynnet.inference.noise import Noise, check_predictable
from pynnet.inference.uncertainty import Bias, Uncertainty
from pynnet.optimize.null import null_means
from pynnet.optimize.penalty import Penalty
from pynnet.optimize.search import Solutions
from pynnet.predictors.predictor import Predictor

Refit = Callable[[Floats, int], Solutions]
"""Fits the same rows again under each row of case weights. It takes a seed too."""

INTERNAL = {"public": False}
"""Marks a field of a `Model` that is no argument of its function."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """The arguments of a fitting function, apart from its rows. None stands for a default.

    `family` follows the response if it is left out. A refit to other rows has it fixed.
    """

    function: ClassVar[str]
    portable: ClassVar[bool] = True  # it can be sent to another process
    family: Any = None

    @property
    def reading(self) -> dict[str, bool]:
        """How `Source` reads the rows for this model."""
        return family_reading(self.family)

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults."""
        own = ((f, getattr(self, f.name)) for f in fields(self) if f.metadata != INTERNAL)
        return {f.name: v for f, v in own if not _is_default(v, f.default)}

    def changed(self, **changes: Any) -> Self:
        """Return this model with other arguments."""
        known = [f.name for f in fields(self) if f.metadata != INTERNAL]
        for name in sorted(changes.keys() - set(known)):
            raise TypeError(
                f"{self.function}() got an unexpected keyword argument {name!r}."
                + suggestion(name, [*known, *ROW_ARGUMENTS])
            )
        return replace(self, **changes)

    def checked(self, sample: Sample) -> Self:
        """Refuse bad arguments, put the others in their usual form, and settle the seed."""
        return self

    def fit(self, sample: Sample) -> Fit:
        """Fit these rows, with no checks of the arguments and no warnings."""
        raise NotImplementedError

    def run(self, sample: Sample, source: Source) -> Fit:
        """Check the arguments, fit, and warn of whatever needs a second look."""
        return replace(self.checked(sample).fit(sample), source=source)

    def call(self, source: Source, formula: Any, data: Any, x: Any = None, y: Any = None) -> Any:
        """Read the rows, and `run`."""
        return self.run(*source.read(formula, data, x, y, **self.reading))


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and value == default)


class Selection(Protocol):
    """How a fit's arguments were themselves learnt from its rows."""

    prefix: ClassVar[str]  # for the fit's name

    def for_refit(self) -> Model | None:
        """Return the model that selects again, or None if nothing was selected after all."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Result, Stored):
    """A fitted model. Fits are immutable.

    Attributes
    ----------
    predictor : Predictor
        The fitted function, which needs no data.
    recipe : Model
        The arguments that it was fitted with.
    """

    predictor: Predictor
    recipe: Model
    training: Sample | None  # None if it was fitted elsewhere
    source: Source = field(default_factory=Source)
    selection: Selection | None = None

    _floor: ClassVar[float] = LEAST_PROBABILITY  # under a probability, in the deviance

    def __getstate__(self) -> dict[str, Any]:
        source = self.source if self.training is None else self.source.lasting(self.training)
        return super().__getstate__() | {"source": source}

    # Each kind of fit supplies these three.

    def summary(self) -> Summary:
        """Describe the model and how well it fits."""
        raise NotImplementedError

    @property
    def name(self) -> str:
        """A short label, for tables of several fits."""
        raise NotImplementedError

    @property
    def edf(self) -> float:
        """The effective degrees of freedom."""
        raise NotImplementedError

    # The model

    @property
    def sample(self) -> Sample:
        """The rows that were fitted."""
        return self._refuse() if self.training is None else self.training

    def _refuse(self) -> NoReturn:
        raise PynnetError(
            "This needs the rows that were fitted, and a fit from R does not hold them. Fit the "
            "same model to the data here; nnet(..., Wts=fit.wts, maxit=0) keeps R's weights."
        )

    @property
    def design(self) -> Design:
        """How a data frame becomes this model's inputs."""
        return self.predictor.design

    @property
    def family(self) -> Family:
        """The kind of response, with its link and loss. It prints as its name."""
        return self.predictor.family

    @property
    def coefnames(self) -> list[str]:
        """The inputs: the columns of the model matrix, less the intercept."""
        return list(self.design.columns)

    @property
    def lev(self) -> list[Any] | None:
        """The classes, or None if the response is a quantity."""
        return self.predictor.classes

    @property
    def output_names(self) -> list[Any]:
        """A label for each output unit: a response, or the class whose probability it is."""
        return self.predictor.names

    @property
    def nobs(self) -> int:
        """The number of rows fitted, or of the cases that frequency weights or counts give."""
        sample = self.sample
        if sample.weights_type != "frequency":
            return len(sample)
        return round(as_cases(sample, self.family).cases.n)

    @cached_property
    def targets(self) -> Floats:
        """The response as rows by output units."""
        return targets_of(self.sample.y, len(self.output_names))

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> Any:
        """Fit again with some arguments changed, as R's ``update`` does.

        Parameters
        ----------
        formula : str, optional
            A dot stands for the old side, as in ``". ~ . + ibt"``.
        data : data frame, optional
            Other rows to fit.
        **changes
            Any other argument of the function that made this fit.

        Returns
        -------
        Fit
        """
        rows = {name: changes.pop(name) for name in ROW_ARGUMENTS if name in changes}
        model = self.recipe.changed(**changes)
        return model.run(*self.source.again(self.sample, formula, data, rows, **model.reading))

    # Predictions

    def predict(
        self,
        newdata: Any = None,
        type: str = "raw",
        interval: str | None = None,
        level: float = 0.95,
    ) -> Any:
        """Predict new rows, or the fitted ones.

        Parameters
        ----------
        newdata : data frame, dict or array, optional
            Columns are found by name. A row with a missing predictor gives NaN.
        type : {"raw", "class", "probs", "link", "response"}
            The output units; the most probable class (the first, in a tie); a probability for
            every class; the output units' inputs; or the mean or probabilities, whichever apply.
        interval : {"confidence", "prediction"}, optional
            Add limits for the mean or probability, or for a new response.
        level : float
            The intervals' coverage.

        Returns
        -------
        Series, DataFrame or array
            A Series for one output and a DataFrame for several, on the index of `newdata`.
            Arrays give arrays, and polars gives polars. With `interval`, the columns are ``fit``,
            ``lower`` and ``upper``, each with a column per output if there are several.
        """
        type = self._type(type)
        if interval is not None:
            return self._limits(self._delta(), self._noise, newdata, type, interval, level)
        predictor = self.predictor
        inputs = self.sample.inputs if newdata is None else self.design.inputs(newdata)
        values = self._outputs(inputs, newdata, type == "link")
        names = predictor.link_names if type == "link" else self.output_names
        if type == "raw":
            values = self.family.clip(values)
        if type in ("class", "probs"):
            values, names = predictor.probabilities(values), self.lev or []
        if type == "class":
            codes = np.where(inputs.complete, values.argmax(axis=1), -1)
            return like(newdata, labelled_classes(self.training, inputs, codes, predictor.response))
        return like(newdata, labelled(self.training, inputs, values, names))

    def _outputs(self, inputs: Inputs, newdata: Any, link: bool) -> Floats:
        """Return the outputs for the `inputs` of `newdata`, whose other columns may matter too."""
        return self.predictor.outputs(inputs, link)

    @property
    def _response_type(self) -> str:
        return "probs" if self.lev and len(self.output_names) > 1 else "raw"

    def _type(self, type: str) -> str:
        """Spell out a type of prediction, which may be shortened as in R."""
        type = abbreviation("type", type, ("raw", "class", "probs", "link", "response"))
        return self._response_type if type == "response" else type

    def _limits(
        self,
        uncertainty: Uncertainty,
        noise: Callable[[], Noise],
        newdata: Any,
        type: str,
        interval: str,
        level: float,
    ) -> Any:
        """Return a labelled table of predictions and their limits."""
        level, sample = share("level", level), self.sample
        names = self.predictor.link_names if type == "link" else self.output_names
        choice("interval", interval, ("confidence", "prediction"))
        inputs = sample.inputs if newdata is None else self.design.inputs(newdata)
        limits = uncertainty.row_limits(inputs, level, type == "link")
        if interval == "prediction":
            check_predictable(self.predictor, self.targets, sample.cases, type)
            weights = precisions(sample, newdata, len(inputs))
            limits = noise().widened(limits, level, weights)
        if type in ("class", "probs"):
            self.predictor.probabilities(limits[0])  # refuses a numeric response
            if len(names) == 1:
                limits, names = np.dstack([1 - limits[[0, 2, 1]], limits]), self.lev or []
        return like(newdata, labelled_limits(sample, inputs, limits, names))

    @cached_property
    def fitted(self) -> Floats:
        """The outputs for the fitted rows, as a read-only array."""
        values = self._outputs(self.sample.inputs, None, False)
        values.flags.writeable = False
        return values

    @property
    def fitted_values(self) -> Any:
        """The outputs for the fitted rows, shaped like a prediction."""
        return labelled(self.sample, self.sample.inputs, self.fitted.copy(), self.output_names)

    @property
    def residuals(self) -> Any:
        """The targets less the fitted values."""
        gaps = self.targets - self.fitted
        return labelled(self.sample, self.sample.inputs, gaps, self.output_names)

    # How well it fits

    @cached_property
    def null_fitted(self) -> Floats:
        """The outputs of the model with only intercepts and offsets; one row if constant."""
        offsets = offsets_of(self.sample.inputs, self.family, len(self.output_names))
        return null_means(self.family, self.targets, offsets, self.sample.weights)

    def _deviance(self, family: Family, fitted: Floats) -> float:
        rows = family.deviance(fitted, self.targets, self._floor)
        return float((self.sample.weights * rows).sum())

    @cached_property
    def rss(self) -> float:
        """The weighted residual sum of squares, without the decay penalty."""
        return self._deviance(GAUSSIAN, self.fitted)

    @cached_property
    def null_rss(self) -> float:
        """The null model's weighted residual sum of squares."""
        return self._deviance(GAUSSIAN, self.null_fitted)

    @property
    def r_squared(self) -> float:
        """One less `rss` over `null_rss`, on the fitted rows."""
        return 1 - self.rss / self.null_rss

    @cached_property
    def deviance(self) -> float:
        """The family's deviance, without the penalty: `rss`, or twice a classifier's log loss."""
        return self._deviance(self.predictor.judge, self.fitted)

    @cached_property
    def null_deviance(self) -> float:
        """The null model's deviance."""
        return self._deviance(self.predictor.judge, self.null_fitted)

    @property
    def deviance_explained(self) -> float:
        """One less `deviance` over `null_deviance`, on the fitted rows."""
        return 1 - self.deviance / self.null_deviance

    @property
    def dispersion(self) -> Any:
        """The residual variance, Pearson's dispersion, or a negative binomial's theta.

        Classes have 1. Several responses have one each.
        """
        if self.family == NEGATIVE_BINOMIAL:
            return cast(NegativeBinomial, self._noise_family).theta.item()
        each = self._noise().dispersion if self._is_scattered else np.ones(1)
        return each.item() if len(each) == 1 else pd.Series(each, self.output_names)

    @cached_property
    def _is_scattered(self) -> bool:
        """Whether the rows vary about their means by an amount that must be estimated."""
        judge = self.predictor.judge
        # Counts of classes stand for separate cases, which have no scatter of their own.
        scattered = judge.least_squares or judge.is_scattered(self.targets)
        return scattered and as_cases(self.sample, judge) is self.sample

    @property
    def has_likelihood(self) -> bool:
        """Whether the response and its weights allow `loglik`, `aic` and `bic`."""
        cases, judge = self.sample.cases, self.predictor.judge
        counts = judge != POISSON or is_whole(self.targets[:, 0] * cases.precisions)
        return counts and cases.has_likelihood(judge.takes_precisions(self.targets, cases.weights))

    def loglik(self) -> float:
        """Return the log-likelihood, as R's ``logLik`` has it for the family."""
        cases, judge = self.sample.cases, self.predictor.judge
        kind = cases.require_type("Likelihoods, AIC and BIC")
        if not self.has_likelihood:
            cause = "Fractional counts" if cases.repeats_rows else f"{kind.capitalize()} weights"
            remedy = ' If the weights count repeated rows, fit with weights_type="frequency".'
            raise PynnetError(
                f"{cause} give this fit no likelihood, so no AIC, BIC or likelihood-ratio test."
                + remedy * (not cases.repeats_rows)
            )
        if judge.probability and not judge.least_squares and cases.repeats_rows:
            return -self.deviance / 2
        used = cases.weights > 0
        rows = self._log_densities(self.fitted[used], self.targets[used], cases.precisions[used])
        return float((rows * cases.weights[used] / cases.precisions[used]).sum())

    def _log_densities(self, mean: Floats, y: Floats, precisions: Floats) -> Floats:
        """Return each row's log density, with any dispersion taken from the deviance, as in R."""
        judge, cases, precisions = self.predictor.judge, self.sample.cases, precisions[:, None]
        dispersion: Any = 1.0
        if judge.least_squares:  # each response has its own
            dispersion = np.einsum("i,ik->k", cases.weights, (self.targets - self.fitted) ** 2)
            dispersion = np.maximum(dispersion / cases.n, 1e-300)
        elif judge.free_dispersion:
            dispersion = max(self.deviance / cases.n, 1e-300)
        variance = dispersion * judge.variance(mean) / precisions
        return np.asarray(judge.distribution(mean, variance, precisions).log_density(y).sum(axis=1))

    @property
    def aic(self) -> float:
        """Akaike's criterion, from `edf`; a Gaussian model's variances count as parameters."""
        return -2 * self.loglik() + 2 * self._parameters

    @property
    def bic(self) -> float:
        """Schwarz's criterion, from `edf` and the number of cases."""
        held = self.sample.weights @ self.family.cases(self.targets)
        cases = self.sample.cases.n if self._is_scattered else held
        return -2 * self.loglik() + float(np.log(cases)) * self._parameters

    @property
    def _parameters(self) -> float:
        return self.edf + len(self.output_names) * self.predictor.judge.free_dispersion

    # What an analysis may ask for. A fit that cannot give it says why.

    def _table(self) -> pd.DataFrame:
        if hasattr(self, "table") or not hasattr(self, "coef"):
            return super()._table()
        weights = cast(Any, self).coef()
        return weights.to_frame("weight") if weights.ndim == 1 else weights.rename_axis(columns="")

    def _subject(self) -> tuple[Fit, Uncertainty | None]:
        """Return the fit that an analysis is about, and any resampled uncertainty."""
        return self, None

    def _for_refit(self) -> Model:
        """Return the model that repeats, on other rows, all that was learnt from these."""
        return (self.selection and self.selection.for_refit()) or self._unselected()

    def _unselected(self) -> Model:
        """Return `recipe` with its family fixed, and less whatever may know these rows."""
        return replace(self.recipe, family=self.family)

    def _held_out(self, fold: Fold) -> Floats:
        """Refit without a fold and predict it, for a model that is not `portable`."""
        raise NotImplementedError

    def _scored(self, newdata: Any) -> Floats:
        """Return what is scored for new rows."""
        inputs = self.design.inputs(newdata, strict=False)
        return self.predictor.scored(inputs, self._outputs(inputs, newdata, False))

    def _delta(self) -> Uncertainty:
        """Return the uncertainty that is known without resampling."""
        raise PynnetError(f"The {self.name} model gives no intervals.")

    def _refit(self, cases: Sample, rows: Ints) -> Refit:
        """Return what refits `cases`, which come from these `rows` of the sample."""
        raise PynnetError(f"The {self.name} model cannot be bootstrapped.")

    def _bias(self) -> Bias:
        """Return what is known of how the fit is shrunk."""
        return Bias()

    def _weight_limits(self, refits: Floats, limits: Callable[[Floats], Floats]) -> pd.DataFrame:
        """Tabulate the `limits` of the weights, from a stack of the fit's own and its refits'."""
        raise PynnetError(
            f"The weights of {self.name} cannot be matched from one refit to the next. "
            "effects() and slopes() give intervals for what the weights do."
        )

    def _as_nnet(self) -> tuple[Any, Penalty | None]:
        """Return the `NnetModel` that term tests fit without each term, and any known penalty."""
        raise PynnetError(f"The {self.name} model has no term tests.")

    def _own_term_tests(self) -> Callable[[list[str]], tuple[pd.DataFrame, str]] | None:
        """Return what gives a table and a title for some terms, if the model has its own tests."""
        return None

    def _noise(self) -> Noise:
        """Return how new responses scatter about their means."""
        cases = self.sample.cases
        spent = np.nan_to_num(self.edf - self.family.extras.size) / len(self.output_names)
        df = residual_df(cases, spent)
        return Noise.of(self._noise_family, self.fitted, self.targets, cases, df)

    @property
    def _noise_family(self) -> Family:
        """The family, with the extras that new responses would have."""
        return self.family

    @property
    def _error_df(self) -> float:
        """The degrees of freedom behind standard errors."""
        if not self.family.least_squares and not self._is_scattered:
            return error_df(self.sample.cases, 0.0, False)
        return error_df(self.sample.cases, self.edf / len(self.output_names), True)


def subject_of(thing: Any) -> tuple[Fit, Uncertainty | None]:
    """Read what an analysis is given: a fit, a bootstrap or a tuning."""
    if not hasattr(thing, "_subject"):
        raise PynnetError(f"Give a fit, such as nnet() returns, not {type(thing).__name__}.")
    return cast(tuple[Fit, Uncertainty | None], thing._subject())


def as_fit(thing: Any) -> Fit:
    """Return a fit, or that of a bootstrap or a tuning."""
    return subject_of(thing)[0]


def observed_in(
    fit: Fit, newdata: Any, length: int, y: Any, weights: Any = None
) -> tuple[Any, Floats]:
    """Return new rows' response and weights, as `read_observed` does, for judging a fit."""
    source = None if fit.training is None else fit.training.weights_name
    return read_observed(fit.design, source, newdata, length, y, weights)
