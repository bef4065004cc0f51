"""Format 2, turned into format 3."""

import numpy as np

from pynnet.io.schema import Document


def from_format_2(stored: Document) -> Document:
    """Turn format 2 into format 3."""
    return _bnn(_additive(_linear(stored)))


def _linear(stored: Document) -> Document:
    """Every baseline had an intercept, and a linear fit kept theta apart from its weights.

    An ordinal one was a network without hidden units, and it opens as that.
    """
    predictor, arguments = stored["predictor"], stored["training"]["arguments"]
    if "columns" in predictor:
        predictor["columns"] = predictor["columns"] | {"intercept": True}
    if stored["kind"] == "linear":
        predictor["wts"] = np.append(predictor["wts"], predictor["family"]["extras"])
        arguments["add_intercept"] = not predictor["design"]["intercept"]
    if "rescue" in arguments:
        arguments["firth_if_separated"] = arguments.pop("rescue")
    return stored


def _additive(stored: Document) -> Document:
    """Add the extras to the weights. The smoothing parameters were not kept, so stay unknown."""
    if stored["kind"] == "additive":
        predictor = stored["predictor"]
        predictor["wts"] = np.append(predictor["wts"], predictor["family"]["extras"])
        stored["training"]["results"]["lambdas"] = None
    return stored


def _bnn(stored: Document) -> Document:
    """Record that counts had no overdispersion, and that outliers counted in the inputs' scales."""
    if stored["kind"] == "bnn":
        stored["predictor"]["overdispersion"] = np.zeros(2)
        stored["predictor"]["linear"] = stored["predictor"].pop("lines")
        coding = stored["predictor"]["coding"]
        zeros = np.zeros(len(coding["terms"]))
        coding |= {"knee_centre": zeros, "knee": zeros + 1.5}
    return stored
