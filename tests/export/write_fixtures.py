"""Write one saved fit of each kind, with what it answers, into saved/format-N/.

Once a format has been released its files are kept for good, and are never written again.
Run from the top of the checkout: PYTHONPATH=. python tests/export/write_fixtures.py
"""

import json
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import pynnet as pn
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.io.saving import FORMAT
from pynnet.models.baselines.fit import NullModel

HERE = Path(__file__).parent


def make_rows():
    rng, n = np.random.default_rng(1), 60
    x, z = rng.normal(size=n).round(2), rng.uniform(1, 5, n).round(2)
    y = (x + np.sin(2 * z) + rng.normal(size=n) / 2).round(2)
    classes = np.array(["low", "mid", "top"])[np.digitize(y + rng.normal(size=n), [-0.7, 0.7])]
    text = [f"{'good' if v > 0 else 'bad'} {rng.choice(['film', 'book'])}" for v in y]
    columns = {"x": x, "z": z, "y": y, "g": rng.choice(list("abc"), n), "cls": classes}
    return pd.DataFrame(columns | {"text": text, "w": rng.integers(1, 4, n), "unused": "private"})


def make_fits(rows):
    search = {"decay": 0.05, "seed": 1, "standardize": True}
    tuning = {"size": [1, 2], "decay": [0.1], "folds": np.arange(len(rows)) % 3, "seed": 1}
    training = {"hidden": (4, 3), "epochs": 40, "learning_rate": 0.03, "seed": 1}
    counts = {"weights_type": "frequency"}
    net = pn.nnet("y ~ poly(x, 2) + ns(z, 3) + g", rows, 2, weights="w", **counts, **search)
    plain = pn.nnet("y ~ x + z + offset(x / 2)", rows, 2, groups="g", **search)
    return {
        "nnet": net,
        "nnet_chosen": pn.nnet("y ~ cut(x, 3) + z", rows, 2, subset=rows.w > 1, seed=1),
        "nnet_offset": plain,
        "nnet_classes": pn.nnet("cls ~ x + z", rows, 2, skip=True, **search),
        "multinom": pn.multinom("cls ~ x + g", rows, reference="mid"),
        "firth": pn.multinom("I(x > 0) ~ x + z", rows, firth=True),
        "stepped": pn.step(pn.multinom("cls ~ x + z + g", rows)),
        "avnnet": pn.avnnet("y ~ x + z", rows, 2, repeats=2, bag=True, **search),
        "tuned": pn.tune("y ~ x + z", rows, **tuning).best,
        "tuned_average": pn.tune("y ~ x + z", rows, average=2, **tuning).best,
        "mlp": pn.mlp("y ~ x + z", rows[:45], validation=rows[45:], snapshots=[5], **training),
        "mlp_text": pn.mlp("cls ~ x + words(text) + embed(g, dim=2)", rows, **training),
        "bnn": pn.bnn("y ~ x + z", rows, 2, groups="g", chains=2, draws=10, seed=1),
        "null": NullModel().fit(plain.sample),
        "linear": pn.linear("y ~ x + z + offset(x / 2)", rows, groups="g"),
        "linear_counts": pn.linear(
            "I(floor(y^2)) ~ x + z", rows, family="negative_binomial", groups="w"
        ),
        "linear_ordinal": pn.linear("ordered(cls) ~ x + g", rows, family="ordinal"),
        "linear_cells": pn.linear("y ~ g + x - 1", rows),
        "additive": pn.additive("y ~ x + z + offset(x / 2)", rows, groups="g"),
        "from_r": pn.from_r(HERE / "from_r" / "in_function.rds"),
    }


def new_rows(rows):
    return rows[:6].assign(g=list("ababab"))


def saved_and_loaded(sample):
    """Send a sample through a file, inside the simplest fit."""
    family = MULTINOMIAL if sample.y.ndim == 1 else GAUSSIAN
    with tempfile.TemporaryDirectory() as folder:
        pn.save(NullModel(family=family).fit(sample), path := Path(folder) / "fit.pynnet")
        return pn.load(path).sample


def answers_of(fit, new):
    """Return what a loaded fit must go on answering, less whatever it refuses."""
    questions = {
        "summary": lambda: str(fit.summary()),
        "effects": lambda: pn.effects(fit, grid=3).table["fit"],
        "bootstrap": lambda: pn.bootstrap(fit, 20, seed=1).wts,
        "update": lambda: fit.update().predict(new, type="raw"),
        "update_formula": lambda: fit.update(". ~ . + I(x^3)").predict(new, type="raw"),
    }
    if fit.recipe.function == "bnn":  # another processor's chains go their own way
        del questions["update"], questions["update_formula"]
    answers = {}
    for name, question in questions.items():
        with suppress(pn.PynnetError), warnings.catch_warnings():
            warnings.simplefilter("ignore", pn.PynnetWarning)
            answers[name] = np.asarray(question()).tolist()
    return answers


if __name__ == "__main__":
    folder, rows = HERE / "saved" / f"format-{FORMAT}", make_rows()
    folder.mkdir(parents=True, exist_ok=True)
    new, expected, answers = new_rows(rows), {}, {}
    for name, fit in make_fits(rows).items():
        pn.save(fit, folder / f"{name}.pynnet")
        expected[name] = fit.predict(new, type="raw").to_numpy().tolist()
        answers[name] = answers_of(fit, new)
    kept = {"pynnet": pn.__version__, "rows": new.to_dict("list"), "predictions": expected}
    (folder / "expected.json").write_text(json.dumps(kept) + "\n")
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")
