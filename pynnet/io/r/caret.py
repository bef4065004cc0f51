"""The network inside an object from caret's train(), as a fit to the user's own variables."""

from typing import Any

import numpy as np

from pynnet.errors import PynnetError
from pynnet.io.r.fit import RFit
from pynnet.io.r.rds import RValue, r_texts
from pynnet.io.r.reading import check_classes, read_fit, read_shape
from pynnet.tables.spelling import quoted

# What is understood: it is read here, or has no effect on what R predicts from the weights.
_METHODS = ("nnet", "multinom")
_FOLDED = ("center", "scale", "range", "remove", "ignore")
_PARTS = """
    method modelInfo modelType results pred bestTune call dots metric control finalModel preProcess
    trainingData ptype resample resampledCM perfNames maximize yLimits times levels terms coefnames
    contrasts xlevels na.action update
"""
_CONTROLS = """
    method number repeats search p initialWindow horizon fixedWindow skip verboseIter returnData
    returnResamp savePredictions classProbs summaryFunction selectionFunction preProcOptions
    sampling index indexOut indexFinal timingSamps predictionBounds seeds adaptive trim
    allowParallel yLimits
"""
_INSTEAD = "Save its finalModel, and give that the preprocessed columns."


def read_train(train: RValue) -> RFit:
    """Convert an object of caret's class train, or name the part that is not understood."""
    _check(train)
    return read_fit(_final_model(train), offsets=False)  # caret drops them from the model matrix


def _check(train: RValue) -> None:
    if (method := train["method"].texts()[0]) not in _METHODS:
        held = "a custom modelInfo" if method == "custom" else f"the method {method!r}"
        raise PynnetError(f"The caret model has {held}. Only 'nnet' and 'multinom' can be read.")
    for holder, known, kind in (train, _PARTS, "part"), (train["control"], _CONTROLS, "setting"):
        for name, value in holder.items().items():
            if value and name not in known.split():
                raise PynnetError(
                    f"The caret model has the {kind} {name!r}, which cannot be read. {_INSTEAD}"
                )
    check_classes(train, "train", "train.formula")
    model, steps = train["finalModel"], train["preProcess"]
    bounds = train["control"]["predictionBounds"]
    if bounds and train["modelType"].texts() == ["Regression"]:
        # TRUE stands for the range of the response; a number is the bound itself.
        binding = bounds.numbers() == 1 if bounds.is_logical else np.isfinite(bounds.numbers())
        if binding.any():
            raise PynnetError(
                "The caret model has predictionBounds, which a network cannot keep. In R, set "
                "fit$control$predictionBounds <- NULL, and clip the predictions here."
            )
    if model["lev"] and model["lev"].texts() != train["levels"].texts():
        raise PynnetError(
            f"The caret model's sampling changed the levels of its classes. {_INSTEAD}"
        )
    for step, columns in steps["method"].items().items():
        if step not in _FOLDED and columns.texts():
            raise PynnetError(
                f"The caret model has the preProcess step {step!r}. Only center, scale, range and "
                f"steps that remove columns can be read. {_INSTEAD}"
            )


def _final_model(train: RValue) -> RValue:
    """Return finalModel with train()'s formula, and with its preprocessing in the weights."""
    model, steps = train["finalModel"], train["preProcess"]
    # With a formula, finalModel saw the columns of the model matrix as its variables.
    multinom = bool(model["vcoefnames"])
    inputs = (model["vcoefnames"] or model["coefnames"]).texts()
    wanted = ["(Intercept)"] * multinom + train["coefnames"].texts() if train["terms"] else inputs
    names = [name if name in inputs else quoted(name) for name in wanted]
    lines = {quoted(name): _line(steps, name) for name in model["xNames"].texts()}
    _, size, outputs = read_shape(model)
    train.budget.spend(8 * (len(inputs) + size + outputs) * len(wanted))
    matrix = np.eye(1 + len(inputs), 1 + len(wanted))  # the inputs, from 1 and the wanted columns
    for row, name in enumerate(inputs, 1):
        matrix[row] = 0
        matrix[row, [0, 1 + names.index(name)]] = lines.get(name, (0, 1))
    wts = model["wts"].numbers()
    hidden = wts[: size * len(matrix)].reshape(size, len(matrix))
    last = wts[hidden.size :].reshape(outputs, -1)
    if last.shape[1] > 1 + size:  # skip-layer weights
        direct = np.hstack([last[:, :1], last[:, 1 + size :]]) @ matrix
        last = np.hstack([direct[:, :1], last[:, 1 : 1 + size], direct[:, 1:]])
    changes: dict[str, Any] = {
        "n": np.array([len(wanted), size, outputs]),
        "wts": np.concatenate([(hidden @ matrix).ravel(), last.ravel()]),
        "vcoefnames" if multinom else "coefnames": r_texts(wanted),
    }
    if train["terms"]:
        changes |= {part: train[part] for part in ("terms", "xlevels", "contrasts")}
    return model.with_items(**changes)


def _line(steps: RValue, name: str) -> tuple[float, float]:
    """Return the intercept and slope with which a column was preprocessed."""

    def held(part: str) -> float:
        return float(steps[part].numbers()[steps[part].attribute("names").texts().index(name)])

    centre = held("mean") if name in steps["method"]["center"].texts() else 0.0
    spread = held("std") if name in steps["method"]["scale"].texts() else 1.0
    if name not in steps["method"]["range"].texts():
        return -centre / spread, 1 / spread
    low, high = steps["ranges"].numbers()[:, steps["ranges"].labels(1).index(name)]
    lower, upper = steps["rangeBounds"].numbers()
    slope = (upper - lower) / (high - low)
    return lower - low * slope, slope
