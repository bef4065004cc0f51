"""The `avnnet` function."""

from dataclasses import fields
from typing import Any, cast

from pynnet.data.source import ROW_ARGUMENTS, Source
from pynnet.errors import suggestion
from pynnet.models.avnnet.fit import AvnnetFit, AvnnetModel
from pynnet.models.nnet.fit import NnetModel


def avnnet(
    formula: Any = None,
    data: Any = None,
    size: int | None = None,
    repeats: int = 5,
    bag: bool = False,
    **arguments: Any,
) -> AvnnetFit:
    """Average the predictions of several networks, fitted from different random starts.

    Parameters
    ----------
    formula, data, size
        As for `nnet`; or x, y and size.
    repeats : int
        How many networks.
    bag : bool
        Fit each to its own bootstrap sample, of groups if there are any.
    **arguments
        `nnet`'s, except ``Hess`` and ``trace``. Each network has one start, unless `restarts`
        makes it the best of several. ``Wts`` needs `bag`.

    Returns
    -------
    AvnnetFit

    Examples
    --------
    >>> import pynnet as pn
    >>> ozone = pn.datasets.load("ozone")
    >>> fit = pn.avnnet("O3 ~ temp + ibh", ozone, size=3, decay=0.1, standardize=True, seed=1)
    >>> len(fit.members)
    5
    """
    source, x, y = split_arguments("avnnet", arguments)
    model = AvnnetModel(repeats=repeats, bag=bag).changed(size=size, **arguments)
    return cast(AvnnetFit, model.call(source, formula, data, x, y))


def split_arguments(function: str, arguments: dict[str, Any]) -> tuple[Source, Any, Any]:
    """Take the source of the rows, x and y out of arguments that are passed on to `nnet`."""
    known = {*ROW_ARGUMENTS, "x", "y", *(f.name for f in fields(NnetModel) if not f.metadata)}
    known -= {"Hess", "trace"}
    for name in sorted(arguments.keys() - known):
        raise TypeError(
            f"{function}() got an unexpected keyword argument {name!r}." + suggestion(name, known)
        )
    source = Source(**{name: arguments.pop(name) for name in ROW_ARGUMENTS if name in arguments})
    return source, arguments.pop("x", None), arguments.pop("y", None)
