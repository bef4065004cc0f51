"""Measure, by simulation, how often `multinom`'s limits cover where separation is common.

    python benchmarks/separation.py

It prints a Markdown table. Every data set has its own seed, so the figures do not depend on the
number of workers.
"""

import argparse
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

import pynnet as pn
from pynnet.parallel import run

CLUSTER_SIZE, RESAMPLES = 5, 200


@dataclass(frozen=True)
class Case:
    n: int
    rare_rows: int  # of the level whose indicator is `rare`
    slope: float = 1.0  # of x, for the last class
    classes: int = 2
    errors: str = "plain"  # or "robust", "clustered", "bootstrap"
    effect: float = -2.0  # of the rare level, for the last class

    @property
    def truth(self) -> pd.Series:
        """The last class's coefficients. Those of any middle class are zero."""
        return pd.Series({"x": self.slope, "rare": self.effect, "noise": 0.0})

    def draw(self, random: np.random.Generator) -> pd.DataFrame:
        data = pd.DataFrame(random.normal(size=(self.n, 2)), columns=["x", "noise"])
        data["rare"] = (random.permutation(self.n) < self.rare_rows).astype(float)
        utilities = random.gumbel(size=(self.n, self.classes))
        utilities[:, -1] += data[self.truth.index] @ self.truth
        return data.assign(y=utilities.argmax(axis=1), group=np.arange(self.n) // CLUSTER_SIZE)


CASES = [
    Case(100, 2),
    Case(100, 8),
    Case(500, 4),
    Case(150, 6, classes=3),
    Case(30, 4, slope=4.0),
    Case(100, 4, errors="robust"),
    Case(100, 4, errors="clustered"),
    Case(100, 4, errors="bootstrap"),
    Case(100, 4, effect=-4.0),
]


def covers(limits: pd.DataFrame, case: Case) -> pd.Series:
    """Return 1 or 0 for each of the last class's coefficients, or NaN if it has no limits."""
    own = limits.loc[case.classes - 1].loc[case.truth.index]
    return case.truth.between(own["lower"], own["upper"]).astype(float).mask(own["lower"].isna())


def one_run(case: Case, seed: int) -> dict[str, float]:
    data = case.draw(np.random.default_rng([CASES.index(case), seed]))
    options = {"robust": {"robust": True}, "clustered": {"groups": "group"}}.get(case.errors, {})
    warnings.simplefilter("ignore", pn.PynnetWarning)
    plain = pn.multinom("y ~ x + rare + noise", data, **options)
    firth = plain.update(firth=True)
    found = {"separated": float(bool(plain.separated))}
    if case.errors == "bootstrap":
        if plain.separated:  # it is refused
            return found
        limits = pn.bootstrap(firth, RESAMPLES, seed).confint()
    else:
        limits = firth.confint()
        found["finite x"] = covers(plain.confint(), case)["x"] if plain.separated else np.nan
        found["test of noise"] = pn.term_tests(firth, "noise").table["p_value"].iloc[0] < 0.05
    covered = covers(limits, case)
    return found | {"Firth x": covered["x"], "Firth rare": covered["rare"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="half as many for the bootstrap")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    columns = ["separated", "finite x", "Firth x", "Firth rare", "test of noise"]
    print(f"| rows | rare rows | effect | slope | classes | errors | {' | '.join(columns)} |")
    print("|--:|--:|--:|--:|--:|---|" + "--:|" * len(columns))
    for case in CASES:
        seeds = range(given.runs // 2 if case.errors == "bootstrap" else given.runs)
        shares = pd.DataFrame(run(one_run, case, seeds, given.jobs), columns=columns).mean()
        cells = [case.n, case.rare_rows, f"{case.effect:g}", f"{case.slope:g}"]
        cells += [case.classes, case.errors]
        cells += ["" if np.isnan(share) else f"{100 * share:.1f}" for share in shares]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
