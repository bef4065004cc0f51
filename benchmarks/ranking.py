"""How the tuned network ranks against the baselines and scikit-learn's MLP, out of sample.

    python benchmarks/ranking.py            the ranking, by nested cross-validation
    python benchmarks/ranking.py --effort   what a longer search inside tune() would gain

Every model sees the same ten outer folds, and tuning is repeated inside each.
"""

import argparse
import warnings

import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import real_tables

import pynnet as pn

SEED = 1


def sklearn_mlp(classes: bool) -> object:
    """Return scikit-learn's defaults, on standardized data and with more epochs."""
    if classes:
        return make_pipeline(StandardScaler(), MLPClassifier(max_iter=500))
    regressor = make_pipeline(StandardScaler(), MLPRegressor(max_iter=500))
    return TransformedTargetRegressor(regressor, transformer=StandardScaler())


def ranking(formula: str, data: pd.DataFrame) -> dict[str, object]:
    tuned = pn.tune(formula, data, seed=SEED)
    rival = sklearn_mlp(tuned.best.lev is not None)
    comparison = pn.compare(tuned=tuned, MLP=rival, seed=SEED)
    losses = comparison.table[f"cv_{tuned.metric}"]
    runner_up = losses.drop("tuned").idxmin()
    gap, se = comparison.difference("tuned", runner_up).loc[tuned.metric]
    return {
        "rows": len(data),
        "loss": tuned.metric,
        **losses[["tuned", "additive", "linear", "MLP", "null"]],
        "rank": int(losses.rank()["tuned"]),
        "gap to best other, in SEs": round(gap / se, 1),
    }


def effort(formula: str, data: pd.DataFrame) -> dict[str, object]:
    settings = {"default": {}, "long": {"restarts": 10, "maxit": 2000, "reltol": 1e-8}}
    tuned = {name: pn.tune(formula, data, seed=SEED, **own) for name, own in settings.items()}
    loss = tuned["default"].metric
    found = {name: pn.cross_validate(t, folds=5, seed=SEED)[loss] for name, t in tuned.items()}
    return found | {"ratio": found["default"] / found["long"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", action="store_true")
    study = effort if parser.parse_args().effort else ranking
    warnings.simplefilter("ignore", ConvergenceWarning)
    rows = {name: study(formula, data) for name, formula, data in real_tables()}
    print(pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
