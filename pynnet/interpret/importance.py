"""How much a fit relies on each variable."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from pynnet.arguments import choice, whole_number
from pynnet.arrays import Bools, Floats, Ints, moments
from pynnet.data.design import Design
from pynnet.data.observed import x_and_y
from pynnet.data.targets import as_cases
from pynnet.display import Part, Result
from pynnet.errors import PynnetError
from pynnet.families.scorer import loss_name, targets_of
from pynnet.formula.syntax import names_in
from pynnet.interpret.variables import Rows, shown_outputs
from pynnet.models.fit import Fit, as_fit, observed_in
from pynnet.models.network_fit import NetworkFit
from pynnet.plots.estimates import draw_estimates
from pynnet.rng import RRandom, generator, resolve_seed

_BY_WEIGHTS = {
    "olden": "Sum of products of weights, per standard deviation (Olden)",
    "garson": "Share of the absolute weights (Garson)",
}


@dataclass(frozen=True, eq=False, repr=False)
class Importance(Result):
    """What `importance` returns.

    Attributes
    ----------
    table : pandas.DataFrame
        ``variable`` and ``importance``, the largest first. Permutation adds ``sd``, the spread
        between shuffles; the other methods add ``output`` where there are several.
    method : str
    """

    table: pd.DataFrame
    method: str
    label: str

    def plot(self, ax: Any = None, top: int = 40) -> Any:
        """Draw a bar for each of the `top` variables, on `ax` or a new figure; return the Axes."""
        names = self.table.variable.unique()[: whole_number("top", top, 1)]
        table = self.table[self.table.variable.isin(names)]
        if "sd" in table:
            table = table.assign(
                lower=table.importance - table.sd, upper=table.importance + table.sd
            )
        return draw_estimates(table.variable, table.importance, table, self.label, ax, bars=True)

    def _parts(self) -> list[Part]:
        return [self.label, self.table]


def importance(
    fit: Fit,
    method: str = "permutation",
    newdata: Any = None,
    repeats: int = 10,
    seed: int | RRandom | None = 0,
) -> Importance:
    """Rank the variables by how much the fit relies on them.

    Parameters
    ----------
    fit : Fit
    method : {"permutation", "olden", "garson"}
        The rise in mean loss when a variable is shuffled; the signed sum of the products of
        weights along all paths; or the share of the absolute weights. The last two rank the
        columns of the model matrix, each scaled to a standard deviation of 1.
    newdata : data frame, or a pair (x, y), optional
        Shuffle these rows, and not the fitted ones. The fit's weights column, if it is there,
        weights them.
    repeats : int
        The number of shuffles.
    seed : int or None
        For the shuffles.

    Returns
    -------
    Importance

    Examples
    --------
    >>> import pynnet as pn
    >>> fit = pn.nnet("O3 ~ ibh + temp", pn.datasets.load("ozone"), 2, decay=0.001, seed=1)
    >>> pn.importance(fit).table.variable.tolist()
    ['temp', 'ibh']
    """
    fit = as_fit(fit)
    if choice("method", method, ("permutation", *_BY_WEIGHTS)) == "permutation":
        table = _by_shuffling(fit, newdata, whole_number("repeats", repeats, 1), resolve_seed(seed))
        label = f"Rise in {loss_name(fit.predictor.deviance_family)} when shuffled"
    elif newdata is not None:
        raise PynnetError(f'method="{method}" reads only the weights. Leave newdata out.')
    else:
        table, label = _by_weights(fit, method), _BY_WEIGHTS[method]
    size = table.importance.abs() if method == "olden" else table.importance
    order = np.argsort(-size.groupby(table.variable).transform("sum").to_numpy(), kind="stable")
    return Importance(table.iloc[order].reset_index(drop=True), method, label)


def _by_shuffling(fit: Fit, newdata: Any, repeats: int, seed: int) -> pd.DataFrame:
    names = Rows.of(fit.sample).choose(None, varying=False)
    rows, targets = _scored_rows(fit, newdata)
    predictor, cases = fit.predictor, fit.family.cases(targets)

    inputs, own = rows.inputs(), _own_columns(fit.design)
    varied = predictor.varying(inputs)

    def mean_loss(outputs: Floats, complete: Bools) -> float:
        weights, losses = (
            rows.weights * complete,
            predictor.deviance_family.scores(outputs, targets)[0],
        )
        return float((weights * losses).sum() / (weights * cases).sum())

    def shuffled_loss(name: str, donors: Ints) -> float:
        if name in own and inputs.complete.all():
            return mean_loss(varied(own[name], inputs.x[:, own[name]][donors]), inputs.complete)
        changed = rows.shuffled(name, donors).inputs()
        return mean_loss(predictor.outputs(changed), changed.complete)

    original, mass = mean_loss(predictor.outputs(inputs), inputs.complete), rows.weights * cases
    rises, even = np.empty((repeats, len(names))), np.ptp(mass) == 0
    for k in range(repeats):
        random, shares = generator(seed, k), mass / mass.sum()
        donors = (
            random.permutation(len(rows)) if even else random.choice(len(rows), len(rows), p=shares)
        )
        rises[k] = [shuffled_loss(name, donors) - original for name in names]
    spread = rises.std(axis=0, ddof=1) if repeats > 1 else np.nan
    return pd.DataFrame({"variable": names, "importance": rises.mean(axis=0), "sd": spread})


def _own_columns(design: Design) -> dict[str, Ints]:
    """Return the columns of each variable that shares none, and so is shuffled by moving them."""
    columns: dict[str, list[int]] = {}
    shared = {name for label in design.offsets for name in names_in(design.expressions[label].tree)}
    for label, held in design.term_variables.items():
        if len(held) == 1 and label not in design.bags:
            columns.setdefault(held[0], []).extend(design.terms[label])
        else:
            shared.update(held)
    return {name: np.array(own, np.int64) for name, own in columns.items() if name not in shared}


def _scored_rows(fit: Fit, newdata: Any) -> tuple[Rows, Floats]:
    if newdata is None:
        cases = as_cases(fit.sample, fit.family)
        return Rows.of(cases), targets_of(cases.y[cases.weights > 0], len(fit.output_names))
    x, y = x_and_y(newdata)
    inputs = fit.design.inputs(x)
    y, weights = observed_in(fit, x, len(inputs), y)
    kept = np.flatnonzero(inputs.complete & (weights > 0))
    if len(kept) < 2:
        raise PynnetError("newdata needs at least two complete rows to shuffle.")
    return Rows.read(fit.design, x, weights).take(kept), targets_of(y[kept], len(fit.output_names))


def _by_weights(fit: Fit, method: str) -> pd.DataFrame:
    network = getattr(fit, "network", None)
    if network is None or network.embeddings:
        raise PynnetError(
            f'method="{method}" needs one set of weights and no text. Use "permutation".'
        )
    if method == "garson" and (len(network.hidden) != 1 or network.skip):
        raise PynnetError(
            'method="garson" shares out the units of one hidden layer, so it does not apply to '
            'skip connections, or to more or fewer layers. Use "olden" or "permutation".'
        )
    deviations = moments(fit.sample.inputs.x.T, fit.sample.weights)[1]
    members = cast(NetworkFit, fit).raw_wts.reshape(
        -1, network.size
    )  # an average of networks has several
    first, *later = (layer.of(members)[..., 1:] for layer in network.layers)
    values = first * deviations
    if method == "garson":
        values = _shares(np.abs(later[0]) @ _shares(np.abs(values)))
    else:
        for matrix in later:
            values = matrix[..., : values.shape[1]] @ values
        if network.skip and network.hidden:
            values += later[-1][..., network.hidden[-1] :] * deviations
        if fit.family.softmax:  # only differences between classes matter
            values -= values[:, :1] if network.outputs == 2 else values.mean(axis=1, keepdims=True)
    values, outputs = values[:, shown_outputs(fit)], fit.predictor.link_names[shown_outputs(fit)]
    index = pd.MultiIndex.from_product([fit.coefnames, outputs], names=["variable", "output"])
    table = pd.DataFrame({"importance": values.mean(axis=0).T.ravel()}, index).reset_index()
    return table if len(outputs) > 1 else table.drop(columns="output")


def _shares(values: Floats) -> Floats:
    totals = values.sum(axis=-1, keepdims=True)
    return values / np.where(totals > 0, totals, 1.0)
