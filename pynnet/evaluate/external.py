"""The user's own models in a comparison: scikit-learn estimators and statsmodels formula fits."""

import copy
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
lazy from sklearn.base import clone, is_classifier

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.data.design import Design
from pynnet.data.folds import Fold
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.data.targets import count_outputs, has_classes, is_binary
from pynnet.display import Summary
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Family
from pynnet.formula.names import caller_variables
from pynnet.models.fit import Fit, Model
from pynnet.predictors.predictor import Predictor

_WEIGHTS, _OFFSETS = ("weights", "freq_weights", "var_weights"), ("offset", "exposure")
_ONLY_COMPARED = (
    "A statsmodels model is only scored here. For anything else use its own results, as in "
    "fit.results.predict(newdata)."
)


def external_fit(model: Any, name: str | None, sample: Sample, family: Family, seed: int) -> Fit:
    """Wrap a foreign model as a fit to the rows of a sample."""
    if hasattr(model, "get_params") and hasattr(model, "fit") and not isinstance(model, type):
        return _estimator_model(model, sample, family, seed).fit(sample)
    if getattr(getattr(model, "model", None), "formula", None) is not None:
        return _formula_fit(model, sample, family)
    raise PynnetError(
        f"{name or 'A model'} is of type {type(model).__name__}. compare() takes pynnet "
        "fits, fitted statsmodels formula models, and scikit-learn estimators."
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimatorModel(Model):
    """An unfitted estimator, which is given the model matrix as a data frame."""

    function = "estimator"
    estimator: Any

    def fit(self, sample: Sample) -> EstimatorFit:
        """Fit a copy of the estimator."""
        x, y = _frame(sample.inputs, sample.design), sample.y
        y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
        y = y.astype(np.int64) if is_binary(sample.y, self.family) else y
        options = {}
        if sample.weighted and (keyword := _weight_keyword(self.estimator, _repeatable(sample))):
            scale = 1.0 if sample.cases.repeats_rows else sample.weights.mean()
            options[keyword] = sample.weights / scale
        elif sample.weighted:
            rows = np.repeat(np.arange(len(y)), sample.weights.round().astype(np.int64))
            x, y = x.iloc[rows], y[rows]
        with single_blas_thread:
            estimator = clone(self.estimator).fit(x, y, **options)
        predictor = EstimatorPredictor.of(sample, self.family, estimator=estimator)
        return EstimatorFit(predictor=predictor, recipe=self, training=sample)


def _frame(inputs: Inputs, design: Design) -> pd.DataFrame:
    """Name the columns as R does, less the signs that LightGBM or XGBoost refuse."""
    names: dict[str, None] = {}
    for column in design.columns:
        name = re.sub(r'[][{}<",:]', "_", column)
        while name in names:
            name += "_"
        names[name] = None
    return pd.DataFrame(inputs.x, columns=list(names))


def _repeatable(sample: Sample) -> bool:
    return sample.cases.are_counts and bool((sample.weights % 1 == 0).all())


def _weight_keyword(estimator: Any, repeatable: bool = False) -> str | None:
    """Name the argument of `fit` that takes case weights, through searches and pipelines."""
    if "sample_weight" in inspect.signature(estimator.fit).parameters:
        return "sample_weight"
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        # A search's own folds would split a row's copies, so it gets the weights.
        return _weight_keyword(estimator.estimator)
    if hasattr(estimator, "steps") and not repeatable:  # copies would weight the earlier steps too
        name, last = estimator.steps[-1]
        return (keyword := _weight_keyword(last)) and f"{name}__{keyword}"
    return None


def _estimator_model(model: Any, sample: Sample, family: Family, seed: int) -> EstimatorModel:
    classes = has_classes(sample.y, family)
    faults = {
        "cannot be given offsets or sparse terms": sample.design.offsets or sample.inputs.bags,
        "needs a factor, not counts or shares": not classes and family.probability,
        "has no predict_proba, which log loss needs": classes
        and not hasattr(model, "predict_proba"),
        "is a classifier, but the response is numeric": not classes and is_classifier(model),
        "takes no sample_weight": sample.weighted
        and not (_repeatable(sample) or _weight_keyword(model)),
    }
    for fault, found in faults.items():
        if found:
            raise PynnetError(f"{type(model).__name__} {fault}, so it cannot be compared here.")
    unseeded = [
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    ]
    seeded = clone(model).set_params(**dict.fromkeys(unseeded, seed % 2**32))
    return EstimatorModel(family=family, estimator=seeded)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EstimatorPredictor(Predictor):
    """A fitted scikit-learn estimator. Its classes are codes from 0."""

    estimator: Any

    def outputs(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return rows by output units."""
        x = _frame(inputs, self.design)
        with single_blas_thread:
            if self.classes is None:
                means = np.array(self.estimator.predict(x), np.float64).reshape(len(x), -1)
                return np.maximum(means, 1e-15) if self.family.logarithmic else means
            every = np.zeros((len(x), len(self.classes)))
            every[:, self.estimator.classes_] = self.estimator.predict_proba(x)
        values = every[:, -len(self.names) :]
        return self.family.link(values) if link else values


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EstimatorFit(Fit):
    """A fitted scikit-learn `estimator`. Its classes are codes from 0, in the order of `lev`."""

    predictor: EstimatorPredictor

    @property
    def estimator(self) -> Any:
        """The fitted copy."""
        return self.predictor.estimator

    @property
    def name(self) -> str:
        """The estimator's class, or that of a pipeline's last step."""
        return type(getattr(self.estimator, "steps", [(0, self.estimator)])[-1][1]).__name__

    @property
    def edf(self) -> float:
        """NaN: an estimator does not say."""
        return np.nan

    def _parts(self) -> list[str]:
        return [repr(self.estimator)]

    def summary(self) -> Summary:
        """Show the estimator and its parameters."""
        return Summary(self._parts())


@dataclass(frozen=True, eq=False, kw_only=True)
class FormulaModel(Model):
    """A statsmodels formula. It sees the caller's variables, so it stays in this process."""

    function, portable = "formula", False

    def fit(self, sample: Sample) -> NoReturn:
        """Refuse: only a fold's rows can be found in the model's own data."""
        raise PynnetError(_ONLY_COMPARED)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FormulaPredictor(Predictor):
    """Names the response. The formula has its own columns, so the inputs are of no use to it."""

    def outputs(self, inputs: Inputs, link: bool = False) -> NoReturn:
        """Refuse, and say what does predict."""
        raise PynnetError(_ONLY_COMPARED)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FormulaFit(Fit):
    """Statsmodels' `results`. Its formula has its own columns, so it predicts from data frames."""

    results: Any
    frame: pd.DataFrame  # a row for each of the sample's
    names: Mapping[str, Any]  # what the formula can see
    flipped: bool  # it models the first of two classes

    @property
    def name(self) -> str:
        """The model's class."""
        return type(self.results.model).__name__

    @property
    def edf(self) -> float:
        """The number of coefficients that are not aliased."""
        return float(
            np.linalg.matrix_rank(self.results.model.exog) * np.size(self.results.params[:1])
        )

    @property
    def aic(self) -> float:
        """As for any fit; NaN if its likelihood, such as Poisson's, is not the others'."""
        if self.family.logarithmic:
            return float(getattr(self.results, "aic", np.nan))
        gaussian = type(getattr(self.results.model, "family", None)).__name__ == "Gaussian"
        return (
            super().aic
            if not self.family.least_squares or gaussian or "LS" in self.name
            else np.nan
        )

    @cached_property
    def fitted(self) -> Floats:
        """The outputs for the fitted rows."""
        rows = np.arange(len(self.sample))
        return self._predict(self.results, rows)[:, -len(self.output_names) :]

    @cached_property
    def _settings(self) -> dict[str, Any]:
        settings = self.results.model._get_init_kwds()
        return {
            k: v for k, v in settings.items() if k not in ("formula", "design_info", "model_spec")
        }

    def refitted(self, weights: Floats) -> Any:
        """Fit the formula again, from the start, to the rows that have any of these weights."""
        rows, model = np.flatnonzero(weights), self.results.model
        settings = {
            # A copy, as fitting changes some settings, such as a GEE's correlation structure.
            k: np.asarray(v)[rows] if np.shape(v)[:1] == (len(self.sample),) else copy.copy(v)
            for k, v in self._settings.items()
        }
        for name in _WEIGHTS:
            if np.ndim(settings.get(name, 0)) and (self._settings[name] != 1).any():
                settings[name] = settings[name] * weights[rows] / self.sample.weights[rows]
                break
        quiet = {"disp": 0} if "disp" in inspect.signature(model.fit).parameters else {}
        try:
            again = model.from_formula(
                model.formula, data=self.frame.iloc[rows], eval_env=self.names, **settings
            )
            return again.fit(**quiet)
        except Exception as error:  # each model and each formula engine has its own
            raise PynnetError(
                f"The {self.name} model cannot be fitted again to part of its rows: {error}. "
                "Give a scikit-learn estimator in its place."
            ) from error

    def predict_fold(self, fold: Fold) -> Floats:
        """Predict a fold's rows from the others."""
        return self._predict(self.refitted(fold.training_weights(self.sample)), fold.rows)

    def _predict(self, results: Any, rows: Any) -> Floats:
        offsets = {
            k: self._settings[k][rows] for k in _OFFSETS if np.ndim(self._settings.get(k, 0))
        }
        return self.predictions(results, self.frame.iloc[rows], offsets)

    def scored_rows(self, newdata: Any) -> Floats:
        """Predict new rows."""
        if any(np.ndim(self._settings.get(name, 0)) for name in _OFFSETS):
            raise PynnetError(f"The {self.name} model's offset is not known for newdata.")
        return self.predictions(self.results, pd.DataFrame(newdata), {})

    def predictions(self, results: Any, frame: pd.DataFrame, offsets: dict[str, Floats]) -> Floats:
        """Return what is scored; NaN where the formula refuses a row, such as beyond its knots."""
        try:
            values = results.predict(frame.reset_index(drop=True), **offsets)
        except Exception:  # each formula engine has its own
            if len(frame) == 1:
                return np.full((1, len(self.design.response.levels or [0])), np.nan)
            halves = slice(len(frame) // 2), slice(len(frame) // 2, None)
            parts = ((frame.iloc[h], {k: v[h] for k, v in offsets.items()}) for h in halves)
            return np.vstack([self.predictions(results, *part) for part in parts])
        values = np.asarray(values, np.float64).reshape(len(frame), -1)
        values = 1 - values if self.flipped else values
        if self.lev is not None and values.shape[1] not in (1, len(self.lev)):
            raise PynnetError(f"A fold has no rows of some class, which {self.name} cannot fit.")
        return (
            values if self.design.response.levels is None else self.predictor.probabilities(values)
        )

    def _parts(self) -> list[str]:
        return [str(self.results.summary())]

    def summary(self) -> Summary:
        """Return statsmodels' own summary."""
        return Summary(self._parts())


def _formula_fit(results: Any, sample: Sample, family: Family) -> FormulaFit:
    model = results.model
    name, frame = type(model).__name__, pd.DataFrame(model.data.frame)
    if len(frame) != len(model.endog) and frame.index.is_unique:
        frame = frame.loc[model.data.row_labels]
    if not len(frame) == len(model.endog) == len(sample):
        raise PynnetError(
            f"The {name} model has {len(model.endog):,} rows and the first fit {len(sample):,}. "
            "Fit both to the same complete rows."
        )
    y, endog = sample.y.reshape(len(sample), -1), model.endog.reshape(len(sample), -1)
    flipped = family == BINOMIAL and y.shape == endog.shape and np.array_equal(1 - y, endog)
    if y.shape != endog.shape or not (flipped or np.allclose(y, endog, rtol=1e-9, atol=0)):
        raise PynnetError(
            f"The {name} model's response is not the first fit's {sample.design.response.name}. "
            "Use the same transform, and the same rows in the same order."
        )
    weights = np.ones(len(sample))
    for kind in _WEIGHTS if name in ("WLS", "GLM") else ():
        # A GLM's `weights` are those of its last iteration.
        weights = weights * (1 if (name, kind) == ("GLM", "weights") else getattr(model, kind, 1))
    if not np.allclose(weights, sample.weights):
        raise PynnetError(f"The {name} model's weights are not the first fit's. Use the same.")
    fit = FormulaFit(
        predictor=FormulaPredictor.of(sample, family),
        recipe=FormulaModel(family=family),
        training=sample,
        results=results,
        frame=frame,
        names=dict(caller_variables()),
        flipped=flipped,
    )
    again = fit._predict(fit.refitted(sample.weights), np.arange(len(sample)))
    own = again[:, -count_outputs(sample.design, family) :]
    if not np.allclose(
        own, fit.fitted, rtol=0, atol=1e-3 * np.ptp(fit.fitted) + 1e-9 * abs(y).max()
    ):
        raise PynnetError(
            f"The {name} model was fitted with options that its results do not keep, so it cannot "
            "be refitted in folds. Use a plain .fit(), or a scikit-learn estimator."
        )
    return fit
