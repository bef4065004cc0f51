"""What an analysis is given: a fit, or a bootstrap of one."""

from typing import Any

from pynnet.errors import PynnetError
from pynnet.models.fit import Fit
from pynnet.models.spread import Spread


def spread_of(subject: Any, function: str) -> Spread:
    """Return a bootstrap as it is, and a fit as predictions with no intervals."""
    if isinstance(subject, Spread):
        return subject
    if isinstance(subject, Fit):
        return Spread(subject)
    raise PynnetError(
        f"{function}() takes a fit, such as nnet() returns, not a {type(subject).__name__}."
    )


def output_label(fit: Fit) -> str:
    """Say what a fit's outputs measure."""
    name = fit.design.response.name
    if fit.lev is None:
        return name
    return f"P({name} = {fit.output_names[0]})" if len(fit.output_names) == 1 else "probability"
