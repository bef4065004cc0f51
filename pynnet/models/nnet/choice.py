"""Choose the decay by cross-validation, whatever the data's units.

A chosen decay is meant for z-scores. Each weight bears it in proportion to the variance of what
it reads, so that the criterion is still R's, with a decay for each weight.
"""

import numpy as np

from pynnet.arrays import Bools, Floats, frozen
from pynnet.data.folds import Folds, make_folds, most_folds
from pynnet.data.outliers import gross_outliers
from pynnet.data.sample import Sample
from pynnet.data.targets import as_cases, scorer_for
from pynnet.errors import PynnetError
from pynnet.families.family import Family
from pynnet.network.evaluate import predict
from pynnet.optimize.path import perturbed, walk
from pynnet.optimize.penalty import ChosenPenalty
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.restarts import LONG_TABLE
from pynnet.predictors.network import training_data
from pynnet.predictors.scaling import Scaling
from pynnet.rng import generator

FOLDS = 4
_STREAM = 8
_LEAST, _STEPS_PER_DECADE = 1e-3, 2
# Cheap output weights let the units work in their straight middle, so that the fit shrinks
# towards the linear model, and follows it beyond the data.
_OUTPUT_SHARE = 0.1
_SOMETHING_FOUND = 0.9  # of the first loss, which is about the null model's
_SAME = 5e-4  # a share of the first loss
_FLAT, _SLIGHT = 0.01, 1e-4  # a share of the loss; a decay for each case
_MOST_STEP_COST = 0.006  # a step must lower the loss by 2 / n, as in AIC, or by this share


def _unit_cost(sample: Sample, preconditioner: Preconditioner) -> float:
    """Return the size of one case's loss, against which a decay for z-scores is set."""
    family = preconditioner.network.family
    if family.of_classes:  # a log loss has no units
        return sample.cases.mean_weight * 0.5
    return sample.cases.mean_weight * (
        preconditioner.null_loss / family.count_targets(preconditioner.network.means)
    )


def choose_decay(
    sample: Sample,
    scaling: Scaling | None,
    preconditioner: Preconditioner,
    free: Bools,
    starts: Floats,
    seed: int,
    n_jobs: int | None,
    maxit: int,
) -> tuple[ChosenPenalty, Floats]:
    """Walk the folds from `starts` down the decays. Return the best, and new starts near it."""
    sample.cases.require_type("The folds that choose a decay")
    network, cases = preconditioner.network, as_cases(sample, preconditioner.network.family)
    if most_folds(cases) < 2:
        raise PynnetError("Choosing a decay needs two or more groups or cases. Give decay.")
    folds = make_folds(cases, min(FOLDS, most_folds(cases)), seed)
    data, random = training_data(network, cases, scaling), generator(seed, _STREAM)
    training = np.array([fold.training_weights(cases) for fold in folds.each])
    scored = _scored_weights(folds, training, data.targets, network.family)
    # No decay can help a fold to predict a gross outlier, whose loss would swamp the others'.
    for outlying in gross_outliers(cases.inputs.x.T, cases.weights).values():
        scored = [w * ~outlying[fold.rows] for w, fold in zip(scored, folds.each, strict=True)]
    scorer, shares = scorer_for(cases, network.family), _shares(sample, scaling, preconditioner)

    size = 1.0 if scaling is None else scaling.y_scale

    def loss(ends: Floats) -> float:
        tallies = [
            scorer.tally(
                predict(network, wts, data)[fold.rows] * size,
                data.targets.T[fold.rows] * size,
                weights,
            )
            for wts, fold, weights in zip(ends, folds.each, scored, strict=True)
        ]
        count, total = np.sum(tallies, axis=0)[:2]
        return float(total / count)

    grid, losses, ends = _grid(cases.cases.n * network.inputs), list[float](), []
    decays = (decay * shares for decay in grid)
    starts = starts[: folds.count]
    for wts in walk(data, preconditioner, free, decays, starts, training, random, n_jobs, maxit):
        losses.append(loss(wts))
        ends.append(wts)
        if _is_enough(losses, grid[len(losses) - 1], cases.cases.n, network.size):
            break
    # The first decays all empty the network. Only the last of those is a candidate.
    empty = int(np.isclose(losses, losses[0], _SAME, 0).cumprod()[1:].sum())
    # Where the losses are nearly level, chance alone should not choose a wiggly fit.
    step_cost = 1 + min(2 / cases.cases.n, _MOST_STEP_COST)
    charged = losses[empty:] * step_cost ** np.arange(len(losses) - empty)
    best = empty + int(charged.argmin())
    decay = float(f"{grid[best] * _refinement(charged, best - empty):.2g}")
    choice = ChosenPenalty(
        decay,
        frozen(decay * shares),
        _unit_cost(sample, preconditioner),
        grid[: len(losses)],
        frozen(losses),
        folds.kind,
    )
    return choice, perturbed(ends[best], preconditioner, free, random)


def _grid(numbers: float) -> Floats:
    """Start from a decay that would fit so many numbers of pure noise by a constant."""
    top = np.ceil(_STEPS_PER_DECADE * np.log10(max(numbers, 100)) / 2)
    steps = np.arange(top, _STEPS_PER_DECADE * np.log10(_LEAST) - 0.5, -1)
    return frozen(10 ** (steps / _STEPS_PER_DECADE))


def _is_enough(losses: list[float], decay: float, n: float, weights: int) -> bool:
    """Tell whether the folds now clearly overfit, or have ceased to feel the decay.

    A plateau alone is no reason to stop: curves and interactions need less decay than lines do.
    """
    found = min(losses) < _SOMETHING_FOUND * losses[0]
    overfit = min(losses[-2 if found else -3 :]) > min(losses) * (1 + min(0.05, 0.25 * weights / n))
    flat = found and n > LONG_TABLE and losses[-1] > (1 - _FLAT) * losses[-2]
    return overfit or (flat and decay < _SLIGHT * n)


def _refinement(losses: Floats, best: int) -> float:
    """Return the factor that moves a decay to the vertex of the parabola through its neighbours."""
    if not 0 < best < len(losses) - 1:
        return 1.0
    before, middle, after = losses[best - 1 : best + 2]
    return float(10 ** ((after - before) / (before - 2 * middle + after) / 2 / _STEPS_PER_DECADE))


def _shares(sample: Sample, scaling: Scaling | None, preconditioner: Preconditioner) -> Floats:
    network, x = preconditioner.network, sample.inputs.x
    shares = np.full(network.size, _OUTPUT_SHARE)
    # A rare level's small variance would make its weights nearly free, so its range stands in.
    used = (sample.weights > 0)[:, None]
    low, high = x.min(0, where=used, initial=np.inf), x.max(0, where=used, initial=-np.inf)
    discrete = sample.design.indicator | ((x == low) | (x == high)).all(axis=0, where=used)
    reach = (high - low) / (1.0 if scaling is None else scaling.x_scale)
    spread = np.where(discrete, reach, preconditioner.source_spread[network.from_inputs[0]])
    shares[network.from_inputs] = np.where(spread > 0, spread, 1.0) ** 2
    shares[network.biases] = shares[network.size - network.extras :] = 0.0
    if not network.family.probability:
        shares /= preconditioner.target_spread**2
    return shares * _unit_cost(sample, preconditioner)


def _scored_weights(
    folds: Folds, training: Floats, targets: Floats, family: Family
) -> list[Floats]:
    """Return each fold's held-out weights, less the cases of a class that its training lacks."""
    weights = [fold.weights for fold in folds.each]
    if not family.joint or family.censored:
        return weights
    absent = np.einsum("fr,kr->fk", training, targets) == 0
    parts = zip(folds.each, absent, strict=True)
    known = [fold.weights * ~targets[lost][:, fold.rows].any(axis=0) for fold, lost in parts]
    return known if any(map(np.any, known)) else weights
