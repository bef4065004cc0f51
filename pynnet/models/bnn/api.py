"""The `bnn` function."""

from typing import Any, cast

from pynnet.data.source import Source
from pynnet.models.bnn.fit import BnnFit, BnnModel
from pynnet.rng import RRandom


def bnn(
    formula: Any = None,
    data: Any = None,
    size: int | None = None,
    *,
    family: str | None = None,
    chains: int = 4,
    draws: int | None = None,
    equal_variance: bool | None = None,
    weights: Any = None,
    weights_type: str | None = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Any = None,
    seed: int | RRandom | None = None,
    n_jobs: int | None = None,
    x: Any = None,
    y: Any = None,
) -> BnnFit:
    """Fit a Bayesian network, which averages over all the weights that suit the data.

    It has a linear part and one hidden layer, and learns a prior scale for each variable, so there
    is nothing to tune. Its intervals come from the draws.

    Parameters
    ----------
    formula, data
        As for `nnet`; or x and y.
    size : int, optional
        The number of hidden units: 16, or two for each class if that is more. The prior keeps
        spare units from overfitting, so more cost only time.
    family : str, optional
        As for `nnet`. Left out, it follows the response.
    chains : int
        How many Markov chains.
    draws : int, optional
        How many draws to keep from each chain, after a warm-up two thirds as long. Left out, it
        is 120, and chains that disagree run twice as long, or four times with up to 500 rows.
    equal_variance : bool, optional
        Give a Gaussian response one variance. Otherwise its logarithm may slope with each input.
        By default it is equal only if there are `groups`.
    weights, weights_type
        As for `nnet`: frequency or precision weights. Sampling weights give no likelihood.
    groups : str or array-like, optional
        Each group gets a random intercept. `BnnFit.predict` uses it for rows that name a known
        group in the same column, and predicts other rows from the population of groups.
    subset, na_action, contrasts
        As for `nnet`.
    seed : int, optional
        Left out, one is drawn and kept in the fit.
    n_jobs : int, optional
        As in joblib. It never changes the draws.
    x, y : array-like, optional
        In place of a formula and data.

    Returns
    -------
    BnnFit

    Examples
    --------
    >>> import pynnet as pn
    >>> post = pn.bnn("O3 ~ temp + ibh", pn.datasets.load("ozone"), draws=50, seed=1)
    >>> post.relevance.index[0]
    'temp'
    """
    source = Source(weights, weights_type, groups, subset, na_action, contrasts)
    model = BnnModel(
        size=size,
        family=family,
        chains=chains,
        draws=draws,
        equal_variance=equal_variance,
        seed=seed,
        n_jobs=n_jobs,
    )
    return cast(BnnFit, model.call(source, formula, data, x, y))
