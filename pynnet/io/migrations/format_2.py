"""Format 2, turned into format 3."""

from pynnet.io.schema import Document


def from_format_2(stored: Document) -> Document:
    """Turn format 2 into format 3."""
    stored = _linear(stored)
    return _bnn(_additive(stored))


def _linear(stored: Document) -> Document:
    return stored


# ---


def _additive(stored: Document) -> Document:
    """Mark the smoothing parameters as unknown: these formats did not keep them."""
    if stored["kind"] == "additive":
        stored["training"]["results"]["lambdas"] = None
    return stored


# ---


def _bnn(stored: Document) -> Document:
    return stored
