"""Held-out results of mlp() on five well-known exercises.

Usage: python benchmarks/exercises.py [FOLDER]

FOLDER holds the tables whose terms do not let them ship; docs/mlp.md describes them. Without
it, only the Boston and sine-wave exercises run.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tables import sine_waves

import pynnet as pn

SEEDS = range(1, 6)
Row = tuple[str, str, str, list[float]]


def accuracy(fit: Any, new: Any, truth: Any) -> float:
    return float(np.mean(np.asarray(fit.predict(new, type="class")) == np.asarray(truth)))


def split_accuracy(formula: str, table: pd.DataFrame, **options: Any) -> list[float]:
    """Train on a random 80% and score the rest, once for each seed."""
    scores = []
    for seed in SEEDS:
        test = table.sample(frac=0.2, random_state=seed)
        fit = pn.mlp(formula, table.drop(test.index), seed=seed, **options)
        scores.append(accuracy(fit, test, test[fit.design.response.name]))
    return scores


def read_vowels(folder: Path) -> pd.DataFrame:
    table = pd.read_csv(folder / "vowels-s03.tsv", sep="\t")
    return table[table.plt_vclass.isin(["iy", "i", "ey", "e", "ae"])].dropna(subset="F3")


def outside_tables(folder: Path) -> Iterator[Row]:
    vowels, formula = read_vowels(folder), "plt_vclass ~ F1 + F2 + F3 + dur"
    for hidden, dropout in ((10, 10), 0.0), ((10, 10, 10), 0.0), ((100,) * 4, 0.5):
        scores = split_accuracy(formula, vowels, hidden=hidden, dropout=dropout, epochs=500)
        yield "vowels", f"{hidden}, dropout {dropout}, Adam", "accuracy", scores

    text = {"optimizer": "rmsprop", "batch_size": 512}
    reviews = pd.read_csv(folder / "imdb.csv.gz").astype({"label": "category"})
    scores = split_accuracy("label ~ words(text)", reviews, hidden=(16, 16), epochs=4, **text)
    yield "IMDB", "(16, 16), RMSprop", "accuracy", scores

    news = pd.read_csv(folder / "reuters-r8.csv.gz")
    train, test = news[news.part == "train"], news[news.part == "test"]
    fits = (pn.mlp("topic ~ words(text)", train, (64, 64), epochs=9, seed=s, **text) for s in SEEDS)
    yield (
        "Reuters R8",
        "(64, 64), RMSprop",
        "accuracy",
        [accuracy(f, test, test.topic) for f in fits],
    )


def own_tables() -> Iterator[Row]:
    boston, errors = pn.datasets.load("boston"), {"(64, 64), RMSprop": [], "linear model": []}
    for seed in SEEDS:
        fold, gaps = np.random.default_rng(seed).permutation(len(boston)) % 4, []
        for k in range(4):
            train, test = boston[fold != k], boston[fold == k]
            deep = pn.mlp("medv ~ .", train, (64, 64), optimizer="rmsprop", seed=seed)
            linear = pn.nnet("medv ~ .", train, size=0, skip=True, seed=seed)
            gaps.append([(fit.predict(test) - test.medv).abs().mean() for fit in (deep, linear)])
        for scores, error in zip(errors.values(), np.mean(gaps, axis=0), strict=True):
            scores.append(error)
    yield from (("Boston", model, "MAE, 4 folds", scores) for model, scores in errors.items())

    for name, options in ("Adam", {}), ("SGD, momentum 0.9", {"optimizer": "sgd", "momentum": 0.9}):
        scores = []
        for seed in SEEDS:
            x, y = sine_waves(1500, seed)
            fit = pn.mlp(x[:1000], y[:1000], (50, 50), epochs=20, seed=seed, **options)
            scores.append(accuracy(fit, x[1000:], y[1000:]))
        yield "sine waves", f"(50, 50), {name}", "accuracy", scores


if __name__ == "__main__":
    print("| exercise | network | measure | mean | range |\n|---|---|---|---|---|")
    rows = [own_tables(), *(outside_tables(Path(folder)) for folder in sys.argv[1:2])]
    for *labels, scores in (row for part in rows for row in part):
        figures = f"{np.mean(scores):.3f}", f"{min(scores):.3f} to {max(scores):.3f}"
        print("|", " | ".join([*labels, *figures]), "|", flush=True)
