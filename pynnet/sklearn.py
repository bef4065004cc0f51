"""`nnet` and `bnn` as scikit-learn estimators, for Pipeline, GridSearchCV and their kin."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from pynnet.arrays import Floats
from pynnet.data.build import make_sample
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.data.weights import is_table
from pynnet.errors import PynnetError
from pynnet.models.bnn.fit import BnnModel
from pynnet.models.nnet.fit import NnetFit, NnetModel

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import check_array, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("This needs scikit-learn: pip install scikit-learn.") from error

__all__ = ["BNNClassifier", "BNNRegressor", "NNetClassifier", "NNetRegressor"]


class _Estimator(BaseEstimator):
    """What is the same for any model: its rows and seed, and its outputs."""

    def _read(self, x: Any, y: Any, weights: Any, **options: Any) -> tuple[Sample, dict[str, Any]]:
        """Return the sample, and the parameters as a model's arguments."""
        if weights is not None:
            weights = np.full(len(x), weights) if isinstance(weights, Real) else weights
            weights = check_array(weights, ensure_2d=False, input_name="sample_weight")
            if not weights.any():
                raise PynnetError("sample_weight is zero for every row.")
        if hasattr(self, "feature_names_in_"):
            x = pd.DataFrame(x, columns=self.feature_names_in_, copy=False)
        settings = self.get_params()
        seed = settings.pop("random_state")
        if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**31):
            seed = check_random_state(seed).randint(2**31 - 1)
        settings |= {"seed": seed, "n_jobs": effective_n_jobs(self.n_jobs)}
        return make_sample(x, y, weights=weights, **options), settings

    def outputs_for(self, x: ArrayLike) -> Floats:
        check_is_fitted(self, "fit_")
        rows = validate_data(self, x, dtype=np.float64, reset=False)
        inputs = Inputs(rows, None, np.ones(len(rows), bool), None)
        return np.asarray(self.fit_.predictor.outputs(inputs))


class _NNet(_Estimator):
    def __init__(
        self,
        size: int | None = None,
        *,
        decay: float | None = None,
        skip: bool = False,
        standardize: bool = True,
        restarts: int = 3,
        maxit: int = 2000,
        reltol: float = 1e-14,
        rang: float = 0.7,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.size = size
        self.decay = decay
        self.skip = skip
        self.standardize = standardize
        self.restarts = restarts
        self.maxit = maxit
        self.reltol = reltol
        self.rang = rang
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, x: Any, y: Any, weights: Any, **output: bool) -> Self:
        sample, settings = self._read(x, y, weights)
        settings |= output
        model = NnetModel(**settings).checked(sample)
        self.fit_ = fit = _chosen(model, sample) if model.chooses_decay else model.fit(sample)
        self.n_iter_ = int(fit.solutions.iterations[fit.winner])
        if fit.convergence:
            message = f"The search had not converged at maxit={self.maxit}. Raise maxit or decay."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self


def _chosen(model: NnetModel, sample: Sample) -> NnetFit:
    """Choose the decay on the distinct rows, each with the summed weight of its copies.

    scikit-learn promises that a weight is the same as repeating a row, and does not say what it
    means. Copies stay in one fold unless the rows are a frequency table, so any reading is safe.
    """
    used = np.flatnonzero(sample.weights)
    rows = np.column_stack([sample.inputs.x, sample.y])[used]
    _, first, copy_of = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    weights = np.bincount(copy_of.ravel(), sample.weights[used]).astype(np.float64)
    columns, inputs = list(rows[first].T), sample.inputs.x.shape[1]
    counts = (weights % 1 == 0).all() and is_table(columns[inputs:], columns[:inputs])
    kind = "frequency" if counts else "sampling"
    distinct = replace(sample.take(used[first]), weights=weights, weights_type=kind)
    return replace(model.fit(distinct), training=sample)


class NNetRegressor(MultiOutputMixin, RegressorMixin, _NNet):
    """A network with one hidden layer and linear outputs, fitted by least squares.

    Parameters
    ----------
    size : int, optional
        The number of hidden units; 0 needs `skip`. By default, `nnet`'s.
    decay : float, optional
        The penalty on each squared weight. Left out, it is chosen by cross-validation.
    skip : bool
        Join the inputs straight to the outputs too.
    standardize : bool
        Fit to z-scores of the response and of the inputs that are not 0/1 indicators.
    restarts, maxit, rang
        As for `nnet`.
    reltol : float
        As for `nnet`, but so tight that weights and repeated rows agree to seven digits.
    random_state : int, RandomState or None
        A whole number is `nnet`'s seed.
    n_jobs : int, optional
        Cores for the restarts; as elsewhere in scikit-learn, None means one.

    Attributes
    ----------
    fit_ : NnetFit
        The fit, for `effects`, `importance`, `to_r` and the rest.
    n_iter_ : int
        The iterations of the winning start.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit one response or several; `sample_weight` multiplies each row's loss."""
        X, y = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        return self._fit(X, np.asarray(y, np.float64), sample_weight, linout=True)

    def predict(self, X: ArrayLike) -> Floats:
        """Return a value for each row, or a column for each of several responses."""
        outputs = self.outputs_for(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs


class _Classifier(ClassifierMixin, _Estimator):
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit two or more classes; `sample_weight` multiplies each row's loss."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise PynnetError("y has only one class, so there is nothing to tell apart.")
        return self._fit(X, pd.Categorical.from_codes(codes, self.classes_), sample_weight)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each row's probability of each of ``classes_``."""
        outputs = self.outputs_for(X)
        return self.fit_.predictor.probabilities(outputs)

    def predict(self, X: ArrayLike) -> Any:
        """Return each row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class NNetClassifier(_Classifier, _NNet):
    """A network with one hidden layer, fitted to classes by maximum likelihood.

    It has the parameters and attributes of `NNetRegressor`, and ``classes_``.
    """


class _BNN(_Estimator):
    def __init__(
        self,
        size: int | None = None,
        *,
        chains: int = 4,
        draws: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.size = size
        self.chains = chains
        self.draws = draws
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, x: Any, y: Any, weights: Any, family: Any = None) -> Self:
        kind = None if weights is None else "frequency"
        sample, settings = self._read(x, y, weights, weights_type=kind)
        self.fit_ = BnnModel(**settings, family=family).checked(sample).fit(sample)
        return self


class BNNRegressor(RegressorMixin, _BNN):
    """A Bayesian network for a Gaussian response, which predicts by the posterior mean.

    Parameters
    ----------
    size, chains, draws
        As for `bnn`.
    random_state : int, RandomState or None
        A whole number is `bnn`'s seed.
    n_jobs : int, optional
        Cores for the chains; as elsewhere in scikit-learn, None means one.

    Attributes
    ----------
    fit_ : BnnFit
        The fit, for its intervals, `relevance`, `effects` and the rest.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit one response; `sample_weight` counts repeated rows."""
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        return self._fit(X, np.asarray(y, np.float64), sample_weight, "gaussian")

    def predict(self, X: ArrayLike) -> Floats:
        """Return a value for each row."""
        return self.outputs_for(X)[:, 0]


class BNNClassifier(_Classifier, _BNN):
    """A Bayesian network for classes, which predicts by their posterior mean probabilities.

    It has the parameters and attributes of `BNNRegressor`, and ``classes_``.
    """
