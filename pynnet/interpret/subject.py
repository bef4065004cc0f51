"""What an analysis is given: a fit, or a bootstrap of one."""

from typing import Any

from pynnet.evaluate.scores import as_fit
from pynnet.inference.uncertainty import Uncertainty
from pynnet.models.fit import Fit


def spread_of(subject: Any) -> Uncertainty:
    """Return a bootstrap as it is, and a fit as predictions with no intervals."""
    return subject if isinstance(subject, Uncertainty) else Uncertainty(as_fit(subject))


def shown_outputs(fit: Fit) -> slice:
    """Choose the outputs to report: of two classes, the first only mirrors the second."""
    return slice(-1, None) if len(fit.lev or ()) == 2 else slice(None)


def output_label(fit: Fit) -> str:
    """Say what a fit's outputs measure."""
    name = fit.design.response.name
    if fit.lev is None:
        return name
    return f"P({name} = {fit.lev[1]})" if len(fit.lev) == 2 else "probability"
