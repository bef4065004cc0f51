"""Simulation-based calibration of bnn's sampler.

    python benchmarks/calibration.py --runs 1000

Parameters are drawn from the prior and a response from them, here by code that shares nothing with
the sampler. If the sampler is right, the truth's rank among its draws is uniform.
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from pynnet.families.catalogue import OFFERED
from pynnet.network.shape import Activation, Network
from pynnet.optimize.sampler.posterior import (
    BIASES,
    COMMON,
    GROUPS,
    RELU,
    TANH,
    TERMS,
    Posterior,
    Prior,
    Shrinkage,
)
from pynnet.optimize.sampler.run import runs

ROWS, UNITS, CLUSTERS = 24, 2, 4
TERM_OF = np.array([0, 1, 1])
# Lighter tails than the defaults, under which a simulated count could overflow.
PRIOR = Prior(
    inputs=(1.0, 0.4),
    outputs=(0.7, 0.4),
    groups=(0.4, 0.5),
    term_spread=0.5,
    unit_spread=0.3,
    intercept=0.7,
    extras=0.7,
    linear=Shrinkage(0.3, 4.0, 4.0),
    variance=Shrinkage(0.3, 4.0, 4.0),
    noise=(5.0, 1.5),
)


def shrunk_slopes(prior: Shrinkage, random: np.random.Generator) -> tuple[Any, Any]:
    common = random.gamma(prior.common_shape, prior.typical**2 / prior.common_shape)
    precisions = random.gamma(prior.shape, 1 / (prior.shape * common), 2)
    return random.normal(size=3) / np.sqrt(precisions[TERM_OF]), precisions


def from_prior(random: np.random.Generator, extras: int) -> dict[str, Any]:
    def log_scale(median: float, sd: float, size: int | None = None) -> Any:
        return random.normal(np.log(median), sd, size)

    logs = np.zeros(TERMS + 2 + UNITS)
    logs[COMMON] = log_scale(*PRIOR.inputs) - np.log(2) / 2
    logs[BIASES], logs[GROUPS] = log_scale(*PRIOR.biases), log_scale(*PRIOR.groups)
    logs[[TANH, RELU]] = log_scale(*PRIOR.outputs, 2) - np.log(UNITS) / 2
    logs[TERMS:-UNITS] = logs[COMMON] + log_scale(1, PRIOR.term_spread, 2)
    logs[-UNITS:] = log_scale(1, PRIOR.unit_spread, UNITS)
    scales = np.exp(logs)
    into = np.outer(scales[-UNITS:], scales[[BIASES, *(TERMS + TERM_OF)]])
    sd = [*into.flat, 1.0, *scales[[TANH, RELU]], *[PRIOR.extras] * extras]
    slopes, precisions = shrunk_slopes(PRIOR.linear, random)
    return {
        "wts": random.normal(0, [*sd, *[scales[GROUPS]] * CLUSTERS]),
        "log_scales": logs,
        "linear": np.append(random.normal(0, PRIOR.intercept), slopes)[None],
        "linear_precisions": precisions,
        "dispersion": PRIOR.noise[1] / random.gamma(PRIOR.noise[0]),
        "variance_slopes": shrunk_slopes(PRIOR.variance, random)[0],
    }


def links_at(point: dict[str, Any], z: Any, groups: Any) -> Any:
    wts = point["wts"]
    first, second = wts[:8].reshape(UNITS, 4) @ z.T
    network = wts[8] + wts[9] * np.tanh(first) + wts[10] * np.maximum(second, 0)
    return network + z @ point["linear"][0] + wts[-CLUSTERS:][groups]


def response_at(family: str, point: dict[str, Any], z: Any, groups: Any) -> Any:
    """Return the distribution of the response or, for ordered classes, of a latent one."""
    links = links_at(point, z, groups)
    if family == "gaussian":
        variance = point["dispersion"] * np.exp(z[:, 1:] @ point["variance_slopes"])
        return stats.norm(links, np.sqrt(variance))
    if family == "ordinal":
        return stats.logistic(links)
    if family == "negative_binomial":
        theta = np.exp(point["wts"][11])
        return stats.nbinom(theta, theta / (theta + np.exp(links)))
    if family == "gamma":
        return stats.gamma(1 / point["dispersion"], scale=point["dispersion"] * np.exp(links))
    return (
        stats.poisson(np.exp(links))
        if family == "poisson"
        else stats.bernoulli(special.expit(links))
    )


def ranks(family: str, seed: int, draws: int = 150) -> dict[str, float]:
    """Return the share of one simulation's draws that lie below the truth, for each quantity."""
    random = np.random.default_rng(seed)
    z, groups = np.insert(random.normal(size=(ROWS, 3)), 0, 1, axis=1), np.arange(ROWS) % CLUSTERS
    shape = {"hidden": (UNITS,), "activation": Activation.MIXED}
    network = Network.giving(3 if family == "ordinal" else 1, OFFERED[family], 3, **shape)
    truth = from_prior(random, network.extras)
    y = response_at(family, truth, z, groups).rvs(random_state=random)
    targets = y[:, None] * 1.0
    if family == "ordinal":
        y = np.digitize(y, [0, np.exp(truth["wts"][11])])
        targets = np.eye(3)[y]
    rows = z[:, 1:], z, TERM_OF, targets, None, np.ones(ROWS), np.ones(ROWS), groups
    posterior = Posterior(network, *rows, family != "gaussian", PRIOR)
    found = next(runs(posterior, 1, draws, seed, 1)).draws._asdict()

    def quantities(point: dict[str, Any]) -> dict[str, float]:
        links, logs = links_at(point, z, groups), point["log_scales"]
        result = {"link": links[0], "fit": links @ y - links @ links / 2}
        result |= {"line": point["linear"][0, 1], "line precision": point["linear_precisions"][1]}
        result |= {"term scale": logs[TERMS], "tanh scale": logs[TANH], "unit scale": logs[-1]}
        result |= {"intercept": point["wts"][-1], "group sd": logs[GROUPS]}
        if family in ("gaussian", "gamma"):
            result["dispersion"] = point["dispersion"]
        if family == "gaussian":
            result["variance slope"] = point["variance_slopes"][0]
        if network.extras:
            result["extra"] = point["wts"][11]
        return result

    kept = np.linspace(0, draws - 1, 15).astype(int)
    drawn = pd.DataFrame(quantities({name: v[0, k] for name, v in found.items()}) for k in kept)
    below = (drawn < pd.Series(quantities(truth))).sum()
    return dict((below + random.random(len(below))) / (len(kept) + 1))


def uniformity(shares: pd.DataFrame) -> pd.Series:
    """Test each column for a shift and for a wrong spread, and return the p-values."""
    scores = special.ndtri(shares)
    statistic = len(scores) * (scores.mean() ** 2 + ((scores**2).mean() - 1) ** 2 / 2)
    return pd.Series(stats.chi2.sf(statistic, 2), shares.columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--families", nargs="*", default=list(OFFERED))
    options = parser.parse_args()
    print("| family | quantities | least p-value | in the central 90% |\n|---|--:|--:|--:|")
    for family in options.families:
        shares = pd.DataFrame(ranks(family, seed) for seed in range(options.runs))
        p, inside = uniformity(shares), 100 * ((shares - 0.5).abs() < 0.45).mean()
        figures = f"{p.min():.3f} ({p.idxmin()}) | {inside.min():.1f} to {inside.max():.1f}%"
        print(f"| {family} | {len(p)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
