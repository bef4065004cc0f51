"""Held-out error and convergence of nnet() for several amounts of search.

Usage: python benchmarks/defaults.py
"""

import warnings
from typing import Any

import numpy as np
from tables import real_tables

import pynnet as pn

SEARCHES = {
    'method="r"': {"method": "r"},
    'method="r", standardized': {"method": "r", "standardize": True},
    "1 start, 100 iterations": {"restarts": 1, "maxit": 100},
    "1 start, 2000": {"restarts": 1},
    "10 starts, 100": {"maxit": 100},
    "**10 starts, 2000**": {},
    "50 starts, 2000": {"restarts": 50},
}


def held_out_error(fit: Any) -> tuple[float, float]:
    """Return the median error of 25 folds, and the share of their fits that converged."""
    sample, errors, converged = fit.sample, [], []
    for repeat in range(5):
        fold = np.random.default_rng(repeat).permutation(len(sample)) % 5
        for k in range(5):
            trained = fit.update(seed=5 * repeat + k).recipe.fit(sample.take(fold != k))
            outputs = trained.outputs(sample.held_out(fold == k, trained.design))
            truth = sample.y[fold == k]
            if fit.lev:
                errors.append(np.mean(fit.probabilities(outputs).argmax(axis=1) != truth))
            else:
                errors.append(np.mean((outputs - truth) ** 2) / sample.y.var())
            converged.append(trained.convergence == 0)
    return float(np.median(errors)), float(np.mean(converged))


if __name__ == "__main__":
    warnings.simplefilter("ignore", pn.PynnetWarning)
    tables = real_tables()
    print("| search |", " | ".join(name for name, _, _ in tables), "| converged |")
    print("|---" * (len(tables) + 2) + "|")
    rows = SEARCHES | {"default, decay=0.1, standardized": {"decay": 0.1, "standardize": True}}
    for label, options in rows.items():
        fits = (pn.nnet(formula, data, 3, seed=1, **options) for _, formula, data in tables)
        errors, converged = zip(*map(held_out_error, fits), strict=True)
        cells = " | ".join(f"{error:.2f}" for error in errors)
        print(f"| {label} | {cells} | {np.mean(converged):.0%} |", flush=True)
