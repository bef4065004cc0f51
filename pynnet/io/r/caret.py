"""The network inside an object from caret's train(), as a fit to the user's own variables."""

from typing import Any

import numpy as np

from pynnet.errors import PynnetError
from pynnet.io.r.rds import RValue, r_texts
from pynnet.tables.spelling import quoted

_FOLDED = ("center", "scale", "range", "remove", "ignore")


def final_model(train: RValue) -> RValue:
    """Return finalModel with train()'s formula, and with its preprocessing in the weights."""
    model, steps = train["finalModel"], train["preProcess"]
    if "nnet" not in model.attribute("class").texts():
        raise PynnetError(
            f"The file holds a caret model of method {train['method'].texts()[0]!r}. Only "
            "'nnet' and 'multinom' can be read."
        )
    for step, columns in steps["method"].items().items():
        if step not in _FOLDED and columns.texts():
            raise PynnetError(
                f"The caret model has the preProcess step {step!r}. Only center, scale, range and "
                "steps that remove columns can be read. Save its finalModel, and give that the "
                "preprocessed columns."
            )
    # With a formula, finalModel saw the columns of the model matrix as its variables.
    multinom = bool(model["vcoefnames"])
    inputs = (model["vcoefnames"] or model["coefnames"]).texts()
    wanted = ["(Intercept)"] * multinom + train["coefnames"].texts() if train["terms"] else inputs
    names = [name if name in inputs else quoted(name) for name in wanted]
    lines = {quoted(name): _line(steps, name) for name in model["xNames"].texts()}
    matrix = np.eye(1 + len(inputs), 1 + len(wanted))  # the inputs, from 1 and the wanted columns
    for row, name in enumerate(inputs, 1):
        matrix[row] = 0
        matrix[row, [0, 1 + names.index(name)]] = lines.get(name, (0, 1))
    _, size, outputs = map(int, model["n"].numbers())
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
