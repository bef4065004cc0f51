"""Measure, by simulation, how often intervals cover and how often tests reject.

    python benchmarks/intervals.py intervals
    python benchmarks/intervals.py tests --runs 400
    python benchmarks/intervals.py bayes --runs 100      (the kink needs R and mgcv)

Each prints a Markdown table. Every data set has its own seed, so the figures do not depend on
the number of workers.
"""

import argparse
import io
import subprocess
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

import pynnet as pn
from pynnet.parallel import run

TRUTHS: dict[str, Callable[[Any, Any], Any]] = {
    "linear": lambda a, b: 0.6 * a - 0.4 * b,
    "saturating": lambda a, b: np.tanh(1.5 * a) + 0.25 * b**2,
    "wave": lambda a, b: np.sin(1.5 * a) + 0.5 * b,
    "interaction": lambda a, b: 0.5 * a + 0.4 * a * b,
    "slight interaction": lambda a, b: 0.5 * a + 0.4 * b + 0.05 * a * b,
    "kink": lambda a, b: np.abs(a) + 0.5 * b,
}
GRID, EDGE = np.linspace(-1.9, 1.9, 15), 1.5
CLUSTER_SIZE, NEW_ROWS, SCORED_ROWS, TRIALS = 10, 200, 10_000, 20
# How the responses are drawn, and the family that they are fitted by.
FAMILIES = {
    "counts": "poisson",
    "overdispersed counts": "poisson",
    "negative binomial": "negative_binomial",
    "costs": "gamma",
    "overdispersed trials": "binomial",
    "ordered": "ordinal",
    "excess zeros": "zero_inflated_poisson",
}


@dataclass(frozen=True)
class Case:
    truth: str
    n: int
    errors: str = "normal"  # or "unequal", "clustered", "binary", or one of FAMILIES
    decay: float | None = None
    size: int | None = None
    idle: bool = False  # the model also has a variable that is only noise
    model: str = "nnet"

    def mean(self, a: Any, b: Any) -> Any:
        value = TRUTHS[self.truth](a, b)
        if self.errors in ("binary", "ordered", "overdispersed trials"):
            return special.expit(1.5 * value)
        return np.exp(1 + 0.6 * value) if self.errors in FAMILIES else value

    def scattered(self, random: np.random.Generator, mean: Any) -> Any:
        """Draw the response of one of FAMILIES. For ordered classes, `mean` is the top one's."""
        if self.errors == "ordered":
            return np.digitize(special.logit(mean) + random.logistic(size=len(mean)), [-2, -1, 0])
        if self.errors == "overdispersed trials":
            return random.binomial(TRIALS, random.beta(9 * mean, 9 * (1 - mean))) / TRIALS
        if self.errors == "excess zeros":
            return random.poisson(mean / 0.75) * (random.random(len(mean)) < 0.75)
        rate = mean if self.errors == "counts" else random.gamma(2, mean / 2)
        return rate if self.errors == "costs" else random.poisson(rate)

    def curves(self) -> Any:
        return np.concatenate([self.mean(GRID, 0.0), self.mean(0.0, GRID)])

    def slope(self, data: pd.DataFrame) -> float:
        return (self.mean(data.a + 1e-5, data.b) - self.mean(data.a - 1e-5, data.b)).mean() / 2e-5

    def draw(self, random: np.random.Generator, n: int, weak: float = 0.0) -> pd.DataFrame:
        """Draw a, b, a `free` variable that is independent and a `tied` one, 0.8 with a."""
        group = np.arange(n) // CLUSTER_SIZE

        def normal() -> Any:
            own = random.normal(size=n)
            shared = random.normal(size=group[-1] + 1)[group]
            return (own + shared) / np.sqrt(2) if self.errors == "clustered" else own

        a, b, free = (4 * special.ndtr(normal()) - 2 for _ in range(3))
        tied = 0.8 * a + 0.6 * np.sqrt(4 / 3) * normal()
        mean = self.mean(a, b)
        if self.errors == "binary":
            y = random.random(n) < special.expit(special.logit(mean) + 4 * weak)
        elif self.errors in FAMILIES:
            y = self.scattered(
                random,
                mean * np.exp(weak)
                if mean.max() > 1
                else special.expit(special.logit(mean) + 2 * weak),
            )
        else:
            y = mean + weak + normal() * (0.5 + 0.2 * a * (self.errors == "unequal"))
        columns = {"y": y, "a": a, "b": b, "free": free, "tied": tied}
        return pd.DataFrame(columns | {"group": group, "trials": TRIALS})

    def fit(self, terms: str, data: pd.DataFrame, seed: int) -> Any:
        groups = "group" if self.errors == "clustered" else None
        response = "factor(y)" if self.errors == "binary" else "y"
        formula = f"{response} ~ {terms}"
        if self.model == "mlp":
            return pn.mlp(formula, data, groups=groups, seed=seed)
        options = {} if self.decay is None else {"decay": self.decay, "standardize": self.decay > 0}
        options |= {"family": FAMILIES.get(self.errors)}
        options |= {"weights": "trials"} if options["family"] == "binomial" else {}
        fitter = getattr(pn, self.model)
        return fitter(formula, data, self.size, groups=groups, seed=seed, **options)

    def labels(self) -> dict[str, Any]:
        given = {"size": self.size, "decay": self.decay}
        options = ", ".join(f"{k}={v:g}" for k, v in given.items() if v is not None)
        truth = self.truth + " + noise" * self.idle
        return {
            "truth": truth,
            "errors": self.errors,
            "n": self.n,
            "fit": f"{self.model}({options})",
        }


SMOOTH = ("linear", "saturating", "wave", "interaction")
INTERVAL_CASES = [
    *(Case(truth, 100) for truth in SMOOTH),
    *(Case(truth, 300) for truth in SMOOTH),
    Case("slight interaction", 300),
    Case("wave", 100, idle=True),
    Case("saturating", 300, idle=True),
    Case("wave", 2000),
    Case("saturating", 300, "unequal"),
    Case("wave", 300, "clustered"),
    Case("wave", 100, "binary"),
    Case("wave", 300, "binary"),
    Case("kink", 300),
    Case("wave", 100, decay=0.003, size=4),
    Case("wave", 300, decay=0.1, size=4),
    Case("wave", 300, decay=1, size=4),
    Case("wave", 300, decay=0, size=4),
    Case("wave", 300, size=1),
    Case("wave", 100, model="avnnet"),
    Case("saturating", 300, "binary", model="avnnet"),
    Case("wave", 100, model="mlp"),
    Case("saturating", 300, "binary", model="mlp"),
    *(Case("wave", 300, errors) for errors in FAMILIES),
]
BAYES_CASES = [
    replace(case, model="bnn")
    for case in [
        *(Case(truth, 300) for truth in SMOOTH),
        Case("linear", 100),
        Case("wave", 100, idle=True),
        Case("saturating", 300, "unequal"),
        Case("wave", 300, "clustered"),
        Case("wave", 300, "binary"),
        Case("kink", 300),
        *(Case("wave", 300, errors) for errors in FAMILIES),
    ]
]
TEST_CASES = [
    Case("linear", 100),
    Case("wave", 100),
    Case("saturating", 300),
    Case("interaction", 300),
    Case("wave", 2000),
    Case("saturating", 300, "unequal"),
    Case("wave", 300, "clustered"),
    Case("wave", 100, "binary"),
    Case("wave", 300, "binary"),
    Case("wave", 100, decay=0.01, size=3),
    Case("wave", 300, decay=0, size=3),
    Case("wave", 300, size=1),
    *(Case("wave", 300, errors) for errors in FAMILIES),
]
TEST_COLUMNS = ["noise", "correlated noise", "product", "F, correlated noise"]
TEST_COLUMNS += ["power, line", "F, line", "power, U", "F, U"]


def one_interval_run(shared: tuple[Case, int], seed: int) -> dict[str, Any]:
    case, resamples = shared
    random = np.random.default_rng([seed, case.n])
    data, new = case.draw(random, case.n), case.draw(random, NEW_ROWS)
    fit = case.fit("a + b" + " + free" * case.idle, data, seed)
    boot = pn.bootstrap(fit, resamples, seed)
    truth, slope = case.curves(), case.slope(data)
    edge = (case.mean(data.a + 1e-5, EDGE) - case.mean(data.a - 1e-5, EDGE)).mean() / 2e-5
    result = {}
    for name, source in {"boot": boot, "delta": fit}.items():
        try:
            band = _band(source)
        except pn.PynnetError:
            continue
        result[name] = _covers(band, truth)
        result[f"{name} width"] = (band.upper - band.lower).median()
        result[f"{name} slope"] = _covers(_top(pn.slopes(source, "a").table), slope)
        at_edge = pn.slopes(source, "a", at={"b": EDGE}).table
        result[f"{name} slope at"] = _covers(_top(at_edge), edge)
        if case.errors not in ("binary", "ordered"):
            result[f"{name} new"] = _covers(source.predict(new, interval="prediction"), new.y)
    r_squared, many = boot.r_squared(), case.draw(random, SCORED_ROWS)
    achieved = _explained(fit, many)
    result["boot R2"] = r_squared["lower"] <= achieved <= r_squared["upper"]
    result["R2 error"] = r_squared["corrected"] - achieved
    return result


def _band(source: Any) -> pd.DataFrame:
    where = {"at": {"a": 0, "b": 0}, "grid": {"a": GRID, "b": GRID}}
    return pn.effects(source, ["a", "b"], interval=True, **where).table.pipe(_top)


def one_bayes_run(shared: tuple[Case, int], seed: int) -> dict[str, Any]:
    """Judge a bnn's intervals; in every fourth run, set its width beside nnet's bootstrap's."""
    case, resamples = shared
    random, terms = np.random.default_rng([seed, case.n]), "a + b" + " + free" * case.idle
    data, new = case.draw(random, case.n), case.draw(random, NEW_ROWS).drop(columns="group")
    fit = case.fit(terms, data, seed)
    band = _band(fit)
    result = {"band": _covers(band, case.curves()), "agree": fit.converged}
    for name, debias in {"slope": True, "uncorrected slope": False}.items():
        table = _top(pn.slopes(fit, "a", debias=debias).table)
        result[name] = _covers(table, case.slope(data))
    if case.errors not in ("binary", "ordered"):
        result["new"] = _covers(fit.predict(new, interval="prediction"), new.y)
    if seed % 4 == 0:
        boot = _band(
            pn.bootstrap(replace(case, model="nnet").fit(terms, data, seed), resamples, seed)
        )
        result["widths"] = [(each.upper - each.lower).median() for each in (band, boot)]
    if case.truth == "kink":
        result["mgcv band"] = _covers(_mgcv_band(data), case.curves())
    return result


def _mgcv_band(data: pd.DataFrame) -> pd.DataFrame:
    script = f"""
        rows <- read.csv(file("stdin"))
        fit <- mgcv::gam(y ~ s(a) + s(b), data = rows, method = "REML")
        grid <- seq({GRID[0]}, {GRID[-1]}, length.out = {len(GRID)})
        p <- predict(fit, data.frame(a = c(grid, 0 * grid), b = c(0 * grid, grid)), se.fit = TRUE)
        write.csv(data.frame(lower = p$fit - 1.96 * p$se.fit, upper = p$fit + 1.96 * p$se.fit))"""
    command = ["Rscript", "-e", "; ".join(script.strip().splitlines())]
    found = subprocess.run(command, input=data.to_csv(), capture_output=True, text=True, check=True)
    return pd.read_csv(io.StringIO(found.stdout))


def bayes_row(case: Case, runs: list[dict[str, Any]]) -> dict[str, Any]:
    row = case.labels()
    del row["fit"]
    for key in ("band", "new", "slope", "uncorrected slope", "mgcv band", "agree"):
        row[key] = f"{100 * np.mean([one[key] for one in runs]):.1f}" if key in runs[0] else ""
    row["worst point"] = f"{100 * np.mean([one['band'] for one in runs], 0).min():.0f}"
    own, boot = np.mean([one["widths"] for one in runs if "widths" in one], axis=0)
    return row | {"width": f"{own:.2f}", "bootstrap's": f"{boot:.2f}"}


def _explained(fit: Any, new: pd.DataFrame) -> float:
    """Return R², or the share of deviance explained, on new rows."""
    if fit.family == "gaussian":
        return float(pn.score(fit, new).r_squared)
    scorer, y = fit.predictor.scorer, fit.design.observed(new)[0]
    predicted = fit.predictor.scored(fit.design.inputs(new))
    null = np.broadcast_to(predicted.mean(axis=0), predicted.shape)
    own, plain = (scorer.by_row(values, y)[1].sum() for values in (predicted, null))
    return float(1 - own / plain)


def _top(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.output == table.output.max()] if "output" in table else table


def _covers(table: pd.DataFrame, truth: Any) -> Any:
    return ((table.lower <= truth) & (truth <= table.upper)).to_numpy()


def interval_row(case: Case, runs: list[dict[str, Any]]) -> dict[str, Any]:
    row = case.labels()
    for name in ("boot", "delta"):
        own = [one for one in runs if name in one]

        def percent(key: str, own: list[dict[str, Any]] = own) -> str:
            return (
                f"{100 * np.mean([one[key] for one in own]):.1f}" if own and key in own[0] else ""
            )

        row[f"{name} band"] = percent(name) or "refused"
        row[f"{name} worst"] = (
            f"{100 * np.mean([r[name] for r in own], 0).min():.0f}" if own else ""
        )
        row[f"{name} width"] = f"{np.mean([r[f'{name} width'] for r in own]):.2f}" if own else ""
        row |= {
            f"{name} {kind}": percent(f"{name} {kind}") for kind in ("slope", "slope at", "new")
        }
    row["R² covered"] = f"{100 * np.mean([one['boot R2'] for one in runs]):.1f}"
    row["R² bias"] = f"{np.mean([one['R2 error'] for one in runs]):.3f}"
    return row


def one_test_run(shared: tuple[Case, int], seed: int) -> dict[str, Any]:
    """Test both noise terms; in every fourth run, also test `free` with a weak effect added."""
    case = shared[0]
    terms, result = "a + b + free + tied", {}
    data = case.draw(np.random.default_rng([seed, case.n]), case.n)
    p_values = pn.term_tests(case.fit(terms, data, seed), ["free", "tied"]).table.p_value
    result = {"noise": p_values["free"], "correlated noise": p_values["tied"]}
    if case.truth != "interaction" and seed % 2:
        product = pn.term_tests(case.fit("a * tied + b", data, seed), "a:tied")
        result["product"] = product.table.p_value["a:tied"]
    result["F, correlated noise"] = _linear_f_test(data, "tied")
    for shape, effect in (
        {"line": data.free, "U": data.free**2 - 4 / 3}.items() if seed % 4 == 0 else ()
    ):
        weak = 2 / np.sqrt(case.n) * effect / effect.std()
        signal = case.draw(np.random.default_rng([seed, case.n]), case.n, weak.to_numpy())
        result[f"power, {shape}"] = pn.term_tests(
            case.fit(terms, signal, seed), "free"
        ).table.p_value["free"]
        result[f"F, {shape}"] = _linear_f_test(signal, "free")
    return result


def _linear_f_test(data: pd.DataFrame, term: str) -> float:
    x = data[["a", "b", "free", "tied"]].assign(one=1.0)
    y = data.y.to_numpy(float)
    full, reduced = (np.linalg.lstsq(m, y)[1][0] for m in (x, x.drop(columns=term)))
    return float(stats.f.sf((reduced - full) / full * (len(y) - 5), 1, len(y) - 5))


def test_row(case: Case, runs: list[dict[str, Any]]) -> dict[str, Any]:
    p_values = pd.DataFrame(runs).reindex(columns=TEST_COLUMNS)
    rates = 100 * (p_values < 0.05).sum() / p_values.count()
    return case.labels() | {k: f"{v:.1f}" if v == v else "" for k, v in rates.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["intervals", "tests", "bayes"])
    parser.add_argument("--runs", type=int, default=100, help="data sets for each case")
    parser.add_argument("--resamples", type=int, default=100)
    parser.add_argument("--cases", type=int, nargs="*", help="positions in the list of cases")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", pn.PynnetWarning)
    cases, one_run, summarise = {
        "intervals": (INTERVAL_CASES, one_interval_run, interval_row),
        "bayes": (BAYES_CASES, one_bayes_run, bayes_row),
        "tests": (TEST_CASES, one_test_run, test_row),
    }[options.study]
    for k, position in enumerate(options.cases or range(len(cases))):
        case = cases[position]
        runs = run(one_run, (case, options.resamples), range(options.runs), options.jobs)
        row = summarise(case, runs)
        if k == 0:
            print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        print("| " + " | ".join(map(str, row.values())) + " |", flush=True)


if __name__ == "__main__":
    main()
