"""The `linear` and `additive` functions: `compare`'s baselines, fitted alone."""

from typing import Any, cast

from pynnet.data.source import Source
from pynnet.models.baselines.additive import AdditiveFit, AdditiveModel
from pynnet.models.baselines.linear.fit import LinearModel


def linear(
    formula: Any = None,
    data: Any = None,
    *,
    family: str | None = None,
    dispersion: float | None = None,
    weights: Any = None,
    weights_type: str | None = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Any = None,
    x: Any = None,
    y: Any = None,
) -> Any:
    """Fit a linear model of any family, as R's ``lm``, ``glm``, ``glm.nb`` and ``polr`` do.

    Separated classes get Firth's estimates, unless they are ordered.

    Parameters
    ----------
    formula, data, weights, weights_type, groups, subset, na_action, contrasts, x, y
        As for `nnet`. A factor, or zeros and ones, are classified.
    family : str, optional
        As for `nnet`; or "quasipoisson" or "quasibinomial", whose standard errors are always
        scaled by Pearson's dispersion.
    dispersion : float, optional
        Take the dispersion as known: 1 gives ``glm``'s errors for counts and proportions. By
        default they are widened for any overdispersion.

    Returns
    -------
    LinearFit; a MultinomFit for three or more unordered classes

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.linear("O3 ~ temp + ibh", pn.datasets.load("ozone"))
    >>> fit.coef().index.tolist()
    ['(Intercept)', 'temp', 'ibh']
    """
    source = Source(weights, weights_type, groups, subset, na_action, contrasts)
    return LinearModel(family=family, dispersion=dispersion).call(source, formula, data, x, y)


def additive(
    formula: Any = None,
    data: Any = None,
    *,
    family: str | None = None,
    weights: Any = None,
    weights_type: str | None = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Any = None,
    x: Any = None,
    y: Any = None,
) -> AdditiveFit:
    """Fit an additive model: a sum of penalised splines, with their smoothness chosen by REML.

    Parameters
    ----------
    formula : str
        As for `nnet`. Each numeric main effect with ten or more distinct values gets a spline. Or
        name the smooths, as in mgcv: ``s(x)``, or ``s(x, k=20)`` for a basis of another dimension
        than 10. The other terms then stay straight.
    data, family, weights, weights_type, groups, subset, na_action, contrasts, x, y
        As for `nnet`. A factor, or zeros and ones, are classified.

    Returns
    -------
    AdditiveFit

    Examples
    --------
    >>> import pynnet as pn
    >>> ozone = pn.datasets.load("ozone")
    >>> pn.additive("O3 ~ temp + ibh", ozone).table["kind"].tolist()
    ['smooth', 'smooth']
    >>> pn.additive("O3 ~ s(temp, k=5) + ibh", ozone).table["kind"].tolist()
    ['smooth', 'parametric']
    """
    source = Source(weights, weights_type, groups, subset, na_action, contrasts)
    return cast(AdditiveFit, AdditiveModel(family=family).call(source, formula, data, x, y))
