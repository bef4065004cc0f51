"""The real tables on which the studies measure held-out error."""

import pandas as pd

import pynnet as pn

FORMULAS = {
    "ozone": "O3 ~ .",
    "boston": "medv ~ .",
    "cpus": "log10(perf) ~ syct + mmin + mmax + cach + chmin + chmax",
    "rock": "log(perm) ~ area + peri + shape",
    "penguins": "body_mass_g ~ bill_length_mm + bill_depth_mm + flipper_length_mm + sex",
    "birthwt": "factor(low) ~ age + lwt + factor(race) + smoke + ptl + ht + ui",
    "synth.tr": "factor(yc) ~ xs + ys",
    "iris": "Species ~ .",
    "fgl": "type ~ .",
}


def real_tables() -> list[tuple[str, str, pd.DataFrame]]:
    """Return each table's name, formula and complete rows."""
    return [(name, formula, pn.datasets.load(name).dropna()) for name, formula in FORMULAS.items()]
