"""The `avnnet` function."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pynnet.arguments import check_memory, flag, whole_number
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError, suggestion
from pynnet.models.avnnet.fit import AvnnetFit, AvnnetModel
from pynnet.models.call import ROW_ARGUMENTS, Call, read_call
from pynnet.models.nnet.api import nnet, nnet_recipe, settle_seed
from pynnet.models.nnet.diagnose import diagnose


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
    sample, call = read_nnet_call(avnnet, formula, data, arguments)
    recipe = avnnet_recipe(sample, repeats, bag, size=size, **call.options)
    fit = recipe.fit(sample)
    call.options.update(size=size, repeats=repeats, bag=bag)
    settle_seed(call, recipe.member, fit.wts.size)
    diagnose(fit.members[int(fit.solutions.convergence.argmax())])
    return replace(fit, call=call)


def avnnet_recipe(sample: Sample, repeats: int, bag: bool, **arguments: Any) -> AvnnetModel:
    """Check `avnnet`'s model arguments against a sample, and fill in the defaults."""
    repeats, bag = whole_number("repeats", repeats, 1), flag("bag", bag)
    starts = {"restarts": 1} if arguments.get("restarts") is None else {}
    member = nnet_recipe(sample, **arguments | starts)
    if repeats > 1 and not bag and not (member.random_start and member.rang):
        same = "rang=0" if member.random_start else "Wts"
        raise PynnetError(f"With {same}, all {repeats} networks would be alike. Drop it, or bag.")
    check_memory(f"{repeats:,} networks", 2 * repeats * member.network(sample).size, "Use fewer.")
    return AvnnetModel(member, repeats, bag)


def read_nnet_call(
    function: Callable[..., Any], formula: Any, data: Any, arguments: dict[str, Any]
) -> tuple[Sample, Call]:
    """Do `read_call` for a function that passes its keyword arguments on to `nnet`."""
    defaults = nnet.__kwdefaults__ or {}
    known = defaults.keys() - {"Hess", "trace"}
    for name in sorted(arguments.keys() - known):
        raise TypeError(
            f"{function.__name__}() got an unexpected keyword argument {name!r}."
            + suggestion(name, known)
        )
    rows = {name: defaults[name] for name in ROW_ARGUMENTS}
    return read_call(function, {"formula": formula, "data": data} | rows | arguments)
