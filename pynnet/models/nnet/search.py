"""From `nnet`'s arguments and a sample to the least criterion of several starts."""

from typing import NamedTuple

import numpy as np

from pynnet.arrays import Floats
from pynnet.data.outliers import gross_outliers
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.models.nnet.arguments import NnetArguments
from pynnet.models.nnet.choice import FOLDS, choose_decay
from pynnet.models.nnet.output_layer import finished, solved_outputs
from pynnet.optimize.penalty import ChosenPenalty, Penalty
from pynnet.optimize.preconditioner import Preconditioner
from pynnet.optimize.race import finish
from pynnet.optimize.restarts import make_problem, run_starts
from pynnet.optimize.search import Solutions
from pynnet.optimize.trace import traced_starts
from pynnet.predictors.network import NetworkPredictor, training_data
from pynnet.predictors.scaling import Scaling


class Found(NamedTuple):
    """The winning network, the penalty that it bore, and where every start ended."""

    predictor: NetworkPredictor
    penalty: Penalty
    solutions: Solutions
    winner: int


def search(model: NnetArguments, sample: Sample, trace: bool = False) -> Found:
    """Choose the decay if it was left out, and search from each start."""
    network = model.network(sample)
    scaling, free = model.scaling(sample, network), model.free(network)
    data = training_data(network, sample, scaling)
    preconditioner = (
        None if model.method == "r" else Preconditioner.of(network, data, sample.weights)
    )
    starts = model.starts(network, preconditioner, model.count_starts(network))
    penalty = Penalty.given(0.0 if model.decay is None else model.decay, network)
    if preconditioner is not None and model.chooses_decay:
        penalty, near = choose(model, sample, scaling, preconditioner)
        starts[: len(near)] = near[: len(starts)]
    problem = make_problem(network, data, penalty.decays, free, model.control, preconditioner)
    if trace:
        found = traced_starts(problem, starts, sample.weights, int(free.sum()))
    else:
        found = run_starts(problem, starts, sample.weights, model.n_jobs)
    if preconditioner is not None and model.control.maxit:
        found = solved_outputs(found, preconditioner, data, sample.weights, penalty.decays, free)
    if (
        preconditioner is not None
        and not network.hidden
        and (model.family == BINOMIAL or not network.family.in_r)
    ):
        found = finished(found, problem, preconditioner, sample.weights)
    best = int(np.argmin(np.where(np.isnan(found.value), np.inf, found.value)))
    if not np.isfinite(found.value[best]):
        raise PynnetError(
            "The criterion is not finite at the starting weights. Rescale the data "
            "(standardize=True), or start from smaller weights."
        )
    if penalty.chosen and model.maxit is None:
        finish(found, best, problem, sample.weights)
    parts = {"network": network, "scaling": scaling, "wts": found.wts[best].copy()}
    return Found(NetworkPredictor.of(sample, network.family, **parts), penalty, found, best)


def choose(
    model: NnetArguments, sample: Sample, scaling: Scaling | None, preconditioner: Preconditioner
) -> tuple[ChosenPenalty, Floats]:
    """Choose the decay, and return with it some starts that are near the fit."""
    network, effort = preconditioner.network, (model.n_jobs, model.control.maxit)
    free, seed, scales = model.free(network), model.position.seed, [preconditioner]
    if gross_outliers(sample.inputs.x.T, sample.weights):
        # A far value may be real and in line with the rest, which the plain scale then suits.
        data = training_data(network, sample, scaling)
        scales.append(Preconditioner.of(network, data, sample.weights, robust=False))
    choices = (
        choose_decay(sample, scaling, own, free, model.starts(network, own, FOLDS), seed, *effort)
        for own in scales
    )
    return min(choices, key=lambda choice: choice[0].losses.min())
