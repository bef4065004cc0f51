"""How often `interactions` rejects at 5%, beside the test of a ``ti()`` term in mgcv.

    python benchmarks/interactions.py

Needs Rscript with mgcv. The model has a, b and c, and the pair a:b is tested.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import pynnet as pn

NOTHING = "none"
SHAPES = {
    NOTHING: lambda a, b: 0 * a,
    "a b": lambda a, b: a * b,
    "a b^2": lambda a, b: a * (b**2 - 1),
    "ridge": lambda a, b: np.tanh(2 * a) * np.tanh(2 * b),
}
# Rows, the correlation of a and b, the response, and the interaction.
CASES = [
    (100, 0.8, "normal", NOTHING),
    (300, 0.0, "normal", NOTHING),
    (300, 0.8, "normal", NOTHING),
    (2000, 0.8, "normal", NOTHING),
    (300, 0.8, "unequal", NOTHING),
    (300, 0.8, "binary", NOTHING),
    (300, 0.8, "overdispersed counts", NOTHING),
    *((300, 0.0, "normal", shape) for shape in SHAPES if shape != NOTHING),
    (300, 0.8, "normal", "a b"),
    (300, 0.0, "binary", "a b"),
]
MGCV = """
suppressMessages(library(mgcv)); given <- commandArgs(TRUE)
for (d in split(all <- read.csv(given[1]), all$run)) {
  fit <- gam(y ~ s(a) + s(b) + s(c) + ti(a, b), given[2], d, method = "REML")
  cat(summary(fit)$s.table[4, "p-value"], "")
}
"""


def draw(n: int, correlation: float, response: str, shape: str, run: int) -> pd.DataFrame:
    random = np.random.default_rng([n, run])
    a, other, c, noise = random.normal(size=(4, n))
    b = correlation * a + np.sqrt(1 - correlation**2) * other
    size = (7 if response == "binary" else 9 if correlation else 3) / np.sqrt(n)
    effect = SHAPES[shape](a, b)
    link = 0.5 * a**2 + np.sin(2 * b) - 0.5 + size * effect / (effect.std() or 1)
    if response == "binary":
        y = (random.logistic(size=n) < link).astype(int)
    elif response == "overdispersed counts":
        y = random.poisson(np.exp(1 + link / 2) * random.gamma(3, 1 / 3, n))
    else:
        y = link + noise * (np.exp(a / 2) if response == "unequal" else 1)
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": y, "run": run})


def mgcv(tables: list[pd.DataFrame], family: str) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(tables).to_csv(path := Path(folder, "runs.csv"), index=False)
        Path(folder, "test.R").write_text(MGCV)
        command = [
            "Rscript",
            Path(folder, "test.R"),
            path,
            family.replace("poisson", "quasipoisson"),
        ]
        return np.array(subprocess.check_output(command, text=True).split(), float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="a quarter as many go to mgcv")
    runs = parser.parse_args().runs
    print("| n | correlation | response | interaction | a:b | all pairs | mgcv |")
    print("|--:|--:|---|---|--:|--:|--:|")
    for case in CASES:
        family = {"binary": "binomial", "overdispersed counts": "poisson"}.get(case[2], "gaussian")
        tables = [draw(*case, run) for run in range(runs)]
        fits = (pn.linear("y ~ a + b + c", table, family=family) for table in tables)
        found = [pn.interactions(fit, n_jobs=1) for fit in fits]
        p_values = [f.table.p_value["a:b"] for f in found], [f.overall["p_value"] for f in found]
        theirs = [mgcv(tables[: runs // 4], family)] if case[3] != NOTHING else []
        rates = [f"{100 * np.less(p, 0.05).mean():.1f}" for p in (*p_values, *theirs)]
        print("|", " | ".join([*map(str, case), *rates, ""][:7]), "|", flush=True)


if __name__ == "__main__":
    main()
