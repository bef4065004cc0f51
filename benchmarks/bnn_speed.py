"""bnn's time, and its time to a held-out loss beside NumPyro's NUTS on the same model.

    python benchmarks/bnn_speed.py rows      seconds of the default call, by the number of rows
    python benchmarks/bnn_speed.py race      needs pip install numpyro

In the race each side runs one chain, for longer and longer, until its mean held-out loss over three
seeds is within 5% of the default fit's. Neither side's compiling is counted.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from tables import large_regression

import pynnet as pn
from pynnet.models.bnn.arguments import SIZE
from pynnet.optimize.sampler.posterior import Prior, Shrinkage

SEEDS, SLACK, PRIOR = (1, 2, 3), 1.05, Prior()


def same_model(z: Any, x: Any, y: Any = None) -> Any:
    """State bnn's Gaussian model for numeric inputs, non-centred, as is usual for NUTS."""
    import jax.numpy as jnp
    from numpyro import deterministic, sample
    from numpyro import distributions as dist

    inputs = x.shape[1]

    def normal(name: str, *shape: int) -> Any:
        return sample(name, dist.Normal().expand(shape))

    def scale(name: str, median: float, sd: float, *shape: int) -> Any:
        return median * jnp.exp(sd * normal(name, *shape))

    def slopes(name: str, prior: Shrinkage) -> Any:
        rate = prior.common_shape / prior.typical**2
        common = sample(f"{name} common", dist.Gamma(prior.common_shape, rate))
        each = sample(f"{name} each", dist.Gamma(prior.shape, prior.shape).expand([inputs]))
        return normal(name, inputs) * jnp.sqrt(common / each)

    terms = scale("common", *PRIOR.inputs) * scale("terms", inputs**-0.5, PRIOR.term_spread, inputs)
    sums = x @ (terms[:, None] * normal("into", inputs, SIZE))
    sums += scale("bias scale", *PRIOR.biases) * normal("biases", SIZE)
    sums *= scale("units", 1, PRIOR.unit_spread, SIZE)
    out = scale("out scales", *PRIOR.outputs, 2, 1) * normal("out", 2, SIZE // 2) / SIZE**0.5
    mean = jnp.tanh(sums[:, ::2]) @ out[0] + jnp.maximum(sums[:, 1::2], 0) @ out[1]
    mean += np.hypot(PRIOR.intercept, 1) * normal("intercept") + z[:, 1:] @ slopes(
        "lines", PRIOR.linear
    )
    variance = jnp.exp(x @ slopes("variance", PRIOR.variance)) / sample(
        "tau", dist.Gamma(*PRIOR.noise)
    )
    sample("y", dist.Normal(deterministic("mean", mean), jnp.sqrt(variance)), obs=y)


def by_nuts(fit: Any, new: pd.DataFrame, length: int) -> Iterator[tuple[float, Any]]:
    """Yield each seed's time and predictions, with half of `length` as warm-up."""
    import jax
    from numpyro.infer import NUTS, Predictive, init_to_median

    predictor = fit.predictor
    centre, scale = predictor.link_centre, predictor.link_scale
    rows = *predictor.coding(fit.sample.inputs.x), (fit.targets[:, 0] - centre) / scale
    kernel = NUTS(same_model, init_strategy=init_to_median)
    step = jax.jit(lambda state: kernel.sample(state, rows, {}))
    for seed in SEEDS:
        state = kernel.init(jax.random.key(seed), length // 2, None, rows, {})
        jax.block_until_ready(step(step(state)))
        start, points = time.process_time(), []
        for _ in range(length):
            state = jax.block_until_ready(step(state))
            points.append(state.z)
        seconds, constrain = time.process_time() - start, kernel.postprocess_fn(rows, {})
        draws = jax.vmap(constrain)(jax.tree.map(lambda *v: np.stack(v), *points[length // 2 :]))
        del draws["mean"]
        predictive = Predictive(same_model, draws, return_sites=["mean"], parallel=True)
        means = predictive(jax.random.key(0), *predictor.coding(fit.design.inputs(new).x))["mean"]
        yield seconds, centre + scale * np.asarray(means.mean(axis=0))


def by_bnn(fit: Any, new: pd.DataFrame, length: int) -> Iterator[tuple[float, Any]]:
    for seed in SEEDS:
        start = time.process_time()
        short = fit.update(chains=1, draws=length // 2, seed=seed)
        yield time.process_time() - start, short.predict(new)


def reach(method: Callable[..., Any], fit: Any, new: pd.DataFrame, longest: int) -> str:
    """Describe the first run that is good enough, or the longest."""
    target, length = np.mean((fit.predict(new) - new.y) ** 2), 20
    while True:
        found = [(s, np.mean((p - new.y) ** 2) / target) for s, p in method(fit, new, length)]
        seconds, loss = np.mean(found, axis=0)
        if loss <= SLACK or length >= longest:
            return f"{seconds:.3g} | {loss:.3f}"
        length *= 2


def simulated(n: int) -> pd.DataFrame:
    x, y = large_regression(n, 10)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def race(longest: int) -> None:
    ozone = pn.datasets.load("ozone").rename(columns={"O3": "y"}).sample(frac=1, random_state=1)
    print("| table | bnn, s | its loss | NUTS, s | its loss |\n|---|--:|--:|--:|--:|")
    for name, data, n in ("ozone", ozone, 220), ("simulated", simulated(3000), 1000):
        fit = pn.bnn("y ~ .", data[:n], seed=0, n_jobs=1)
        ours, theirs = reach(by_bnn, fit, data[n:], 2560), reach(by_nuts, fit, data[n:], longest)
        print(f"| {name} | {ours} | {theirs} |", flush=True)


def rows(sizes: list[int]) -> None:
    pn.bnn("y ~ .", simulated(100), draws=10)
    print("| rows | iterations | seconds | seconds for each 200 | R-hat |\n|--:|--:|--:|--:|--:|")
    for n in sizes:
        data, start = simulated(n), time.perf_counter()
        fit = pn.bnn("y ~ .", data, seed=1)
        seconds, worst = time.perf_counter() - start, fit.diagnostics.r_hat.max()
        each = 200 * seconds / fit.iterations
        print(
            f"| {n:,} | {fit.iterations} | {seconds:.3g} | {each:.3g} | {worst:.2f} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["rows", "race"])
    parser.add_argument("--sizes", type=int, nargs="*", default=[100, 1000, 10_000])
    parser.add_argument("--longest", type=int, default=320, help="iterations of NUTS")
    options = parser.parse_args()
    rows(options.sizes) if options.study == "rows" else race(options.longest)


if __name__ == "__main__":
    main()
