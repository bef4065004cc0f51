import numpy as np
import pandas as pd
import pytest

import pynnet as pn


def draw(n=300, seed=0, interaction=0.0):
    random = np.random.default_rng(seed)
    a, c = random.normal(size=(2, n))
    b, g = 0.8 * a + 0.6 * random.normal(size=n), random.choice([*"pqr"], n)
    mean = a**2 + np.sin(2 * b) + (g == "q") + interaction * a * c
    return pd.DataFrame({"a": a, "b": b, "c": c, "g": g, "y": mean + random.normal(size=n)})


def test_the_pair_that_interacts_comes_first():
    found = pn.interactions(pn.nnet("y ~ .", draw(600, interaction=0.6), seed=1))
    assert list(found.table) == ["strength", "statistic", "df", "p_value"]
    assert found.table.index[0] == "a:c" and found.table.p_value.iloc[0] < 1e-4
    assert found.table.p_value.iloc[1:].min() > 1e-3 and found.overall["p_value"] < 0.01
    assert "is rejected" in repr(found) and len(found.plot().patches) == 6


def test_curved_effects_of_correlated_variables_are_not_taken_for_an_interaction():
    fits = (pn.linear("y ~ a + b", draw(150, seed)) for seed in range(100))
    p_values = np.array([pn.interactions(fit).table.p_value["a:b"] for fit in fits])
    assert (p_values < 0.05).mean() <= 0.1 and 0.35 < p_values.mean() < 0.65


def test_strength_is_the_interactions_share_of_the_standard_deviation():
    data = draw(4000).assign(y=lambda d: 2 * d.a + d.a * d.c)
    found = pn.interactions(pn.linear("y ~ a * c + b", data), ["a:c", ("a", "b")]).table
    assert found.strength.tolist() == pytest.approx([1 / np.sqrt(5), 0], abs=0.03)
    assert found.p_value["a:c"] < 1e-10  # although the formula has that term


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "ordinal", "binomial", None])
def test_every_kind_of_response(family):
    data = draw(600).assign(
        link=lambda d: np.tanh(d.a * d.c) + np.random.default_rng(1).normal(size=600) / 2
    )
    counts = np.random.default_rng(2).poisson(np.exp(1 + data.link))
    data["y"] = {
        "binomial": counts > 2,
        "ordinal": counts.clip(0, 4),
        None: counts.clip(1, 3).astype(str),
    }.get(family, counts)
    p_values = pn.interactions(pn.linear("y ~ a + c + g", data, family=family)).table.p_value
    assert p_values["a:c"] < 1e-6 and p_values[["a:g", "c:g"]].min() > 1e-4


def test_what_has_no_pairs_is_refused():
    fit = pn.linear("y ~ a + b", draw())
    for arguments in ([fit.update("y ~ a")], [fit, "a:a"], [fit, "a:z"]):
        with pytest.raises(pn.PynnetError, match="variables"):
            pn.interactions(*arguments)
