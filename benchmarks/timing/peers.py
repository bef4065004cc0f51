"""The same work, as each peer does it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

import pynnet as pn
from timing.race import Race, Runner

Later = Callable[[], Any]  # an answer that is worked out after the clock has stopped


def logistic(x: Any, y: Any, solvers: Sequence[str] = ()) -> dict[str, Runner]:
    """Return scikit-learn's solvers for an unpenalised multinomial model; each gives a deviance."""

    def fit(solver: str) -> Later:
        model = LogisticRegression(alpha=0, solver=solver, max_iter=1000).fit(x, y)
        return lambda: 2 * log_loss(y, model.predict_proba(x), normalize=False)

    solvers = solvers or ("lbfgs", "newton-cg", "newton-cholesky")
    return {f"scikit-learn, {solver}": lambda s=solver: fit(s) for solver in solvers}


def mlp_race(
    work: str,
    x: Any,
    y: Any,
    hidden: tuple[int, ...],
    epochs: int,
    batch: int,
) -> Race:
    """Train the same classifier by Adam for equal epochs and batches; compare the accuracies."""
    y = np.unique(np.asarray(y), return_inverse=True)[1]

    def ours() -> Later:
        labels = y == 1 if y.max() == 1 else y
        output = None if y.max() == 1 else "softmax"
        options = {"epochs": epochs, "batch_size": batch, "standardize": False, "seed": 1}
        fit = pn.mlp(x, labels, hidden, output=output, **options)
        return lambda: fit.history["accuracy"].iloc[-1]

    def theirs() -> Later:
        model = MLPClassifier(hidden_layer_sizes=hidden, alpha=0, batch_size=batch, random_state=1)
        model.set_params(max_iter=epochs, n_iter_no_change=epochs).fit(x, y)
        return lambda: model.score(x, y)

    return Race(work, ours, {"scikit-learn": theirs}, lambda a, b: a > b - 0.05)


def r_folds(data: str, fit: str, response: str) -> str:
    """Return R code for the RMSE over the folds in `fold`; `fit` is fitted to `train`."""
    return (
        f"sqrt(mean(unlist(lapply(unique(fold), function(k) {{ train <- {data}[fold != k, ];"
        f"test <- {data}[fold == k, ]; (predict({fit}, test) - test${response})^2 }}))))"
    )


def r_best_of(starts: int, fit: str) -> str:
    return (
        f"{{ fits <- replicate({starts}, {fit}, simplify=FALSE);"
        'fits[[which.min(sapply(fits, `[[`, "value"))]] }'
    )


def r_tuning(formula: str, data: str, sizes: list[int], decays: list[float], starts: int) -> str:
    """Return R code for the least cross-validated RMSE on a grid."""
    fit = f"nnet({formula}, train, size=size, decay=decay, linout=TRUE, trace=FALSE)"
    cell = r_folds(data, r_best_of(starts, fit), formula.split()[0])
    grid = f"expand.grid(c({str(sizes)[1:-1]}), c({str(decays)[1:-1]}))"
    cells = f"mapply(function(size, decay) {cell}, grid[[1]], grid[[2]])"
    return f"set.seed(1); grid <- {grid}; min({cells})"
