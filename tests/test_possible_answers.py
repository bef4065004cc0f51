"""Every model, family and analysis gives a possible answer, or a PynnetError.

A family joins by its line in the catalogue, and must then be refused by nothing in `ALWAYS`.
"""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import pynnet as pn
from pynnet.families.catalogue import OFFERED

MODELS = {
    "nnet": {"size": 2, "seed": 1},
    "avnnet": {"size": 2, "decay": 0.1, "repeats": 2, "seed": 1},
    "mlp": {"hidden": 4, "epochs": 30, "learning_rate": 0.03, "seed": 1},
    "bnn": {"size": 2, "chains": 1, "draws": 30, "seed": 1},
    "linear": {},
    "additive": {},
}
# What a family that is not listed here is given: counts with some zeros, and an exposure.
RESPONSES = {
    "gaussian": "level",
    "binomial": "cbind(successes, 9 - successes)",
    "gamma": "cost",
    "ordinal": "rating",
    "two classes": "I(as.numeric(level > 0))",
    "three classes": "kind",
}
NEW = pd.DataFrame({"x": [-1.0, 0.0, 2.5, 9.0], "g": list("abca"), "t": 2.0})


def rows(n=90):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.normal(size=n), "g": random.choice(list("abc"), n)})
    link, data["t"] = np.sin(data.x) + 0.5 * (data.g == "b"), random.uniform(1, 3, n)
    rating = np.digitize(2 * link + random.logistic(size=n), [-0.5, 1])
    return data.assign(
        level=link + random.normal(size=n),
        successes=random.binomial(9, 1 / (1 + np.exp(-link))),
        cost=random.gamma(3, np.exp(link)),
        rating=rating,
        kind=np.array(list("uvw"))[rating],
        count=random.poisson(data.t * np.exp(1 + link)) * (random.random(n) < 0.8),
    )


@cache
def fitted(model, family):
    formula = f"{RESPONSES[family]} ~ x + g" if family in RESPONSES else "count ~ x + g"
    formula += "" if family in RESPONSES else " + offset(log(t))"
    named = {"family": family} if family in OFFERED else {}
    return getattr(pn, model)(formula, rows(), **named, **MODELS[model])


@cache
def with_limits(fit):
    return pn.bootstrap(fit, 10, seed=1) if fit.recipe.function in ("avnnet", "mlp") else fit


def assert_in_range(fit, values):
    values, family = np.asarray(values, float), fit.family
    assert values.size and np.isfinite(values).all()
    assert family == "gaussian" or (values >= 0).all()
    assert not family.probability or (values <= 1).all()


def assert_within_limits(table, estimate="fit"):
    lower, middle, upper = (np.asarray(table[name], float) for name in ("lower", estimate, "upper"))
    assert np.isfinite([lower, upper]).all() and (lower <= middle).all() and (middle <= upper).all()


def predictions(fit, folder):
    assert_in_range(fit, fit.predict(NEW, "response"))
    assert np.isfinite(np.asarray(fit.predict(NEW, "link"))).all()
    assert np.shape(fit.residuals) == np.shape(fit.fitted_values)
    assert 0 < fit.deviance_explained < 1 and "nan" not in str(fit.summary())


def confidence(fit, folder):
    limits = with_limits(fit).predict(NEW, "response", "confidence")
    assert_in_range(fit, limits)
    assert_within_limits(limits)
    assert "nan" not in str(with_limits(fit))


def prediction(fit, folder):
    limits = with_limits(fit).predict(rows(), interval="prediction")
    assert_in_range(fit, limits)
    y = fit.targets[:, 0]
    assert ((limits.lower <= y + 1e-9) & (y - 1e-9 <= limits.upper)).mean() > 0.85


def effects(fit, folder):
    for kind in ("at_means", "partial"):
        table = pn.effects(with_limits(fit), kind=kind, grid=3, interval=True).table
        assert_in_range(fit, table[["fit", "lower", "upper"]])
        assert_within_limits(table)
    assert_within_limits(pn.effects(with_limits(fit), "x", kind="ale", interval=True).table)


def slopes(fit, folder):
    table = pn.slopes(with_limits(fit)).table
    assert_within_limits(table, "estimate")
    assert table.p_value.between(0, 1).all()
    assert table[table.variable == "x"].estimate.iloc[-1] > 0


def importance(fit, folder):
    assert pn.importance(fit, seed=1).table.set_index("variable").importance["x"] > 0


def term_tests(fit, folder):
    p_values = pn.term_tests(fit).table.p_value
    assert p_values.between(0, 1).all() and p_values["x"] < 0.05


def interactions(fit, folder):
    assert pn.interactions(fit).table.p_value.between(0, 1).all()


def scores(fit, folder):
    assert np.isfinite(pn.score(fit, rows()).table.to_numpy(float)).all()
    table = pn.compare(fit, folds=2, seed=1, newdata=rows()).table
    assert np.isfinite(table.filter(regex="^(cv|test)_")).all(axis=None)


def likelihood(fit, folder):
    assert np.isfinite(fit.loglik())
    assert np.isfinite([fit.aic, fit.bic]).all() or fit.name.startswith("mlp")  # which has no edf


def pictures(fit, folder):
    assert all(ax.has_data() for ax in np.ravel(pn.plot_residuals(fit)))
    pyplot.close("all")


def saving(fit, folder):
    pn.save(fit, folder / "fit.pynnet")
    assert pn.load(folder / "fit.pynnet").predict(NEW).equals(fit.predict(NEW))


ALWAYS = [
    predictions,
    confidence,
    effects,
    slopes,
    importance,
    interactions,
    scores,
    pictures,
    saving,
]


@pytest.mark.parametrize("family", [*OFFERED, "two classes", "three classes"])
@pytest.mark.parametrize("model", MODELS)
def test_every_analysis(model, family, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pn.PynnetWarning)
        fit = fitted(model, family)
        for analysis in ALWAYS:
            analysis(fit, tmp_path)
        refused = set()
        for analysis in prediction, term_tests, likelihood:
            try:
                analysis(fit, tmp_path)
            except pn.PynnetError:
                refused.add(analysis)
    assert (prediction in refused) == (fit.lev is not None)
    assert model not in ("nnet", "linear", "additive") or not refused - {prediction}
