"""Whole R scripts, random splits included, against the answers of tests/reference/scripts.R.

The analyses are of the kinds on nnet's help pages and in chapters 8 and 12 of Venables and Ripley's
Modern Applied Statistics with S, with fewer folds and starts.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

R = json.loads((Path(__file__).parents[1] / "reference" / "scripts.json").read_text())
load = pn.datasets.load

# Many of these fits stop early on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")

STEROIDS = "Type ~ log(Tetrahydrocortisone) + log(Pregnanetriol)"
SPEED = (
    "log10(perf) ~ I(log10(syct) - 2) + I(log10(mmin) - 3) + I(log10(mmax) - 4)"
    " + I(cach / 256) + I(chmin / 100) + I(chmax / 100)"
)
WITH_LINEAR_PART = {"linout": True, "skip": True, "maxit": 1000}


def halves_of_iris(stream):
    iris = load("iris")
    used = np.concatenate([50 * k + stream.sample(50, 25) for k in range(3)])
    return iris.iloc[used], iris.drop(used)


def diagnosed_and_not():
    patients = load("cushings")
    return patients[patients["Type"] != "u"], patients[patients["Type"] == "u"]


def curvatures(hessian):
    return np.linalg.eigvalsh(hessian)[::-1][:3]


def root_mean_square(errors):
    return np.sqrt(np.mean(np.square(errors)))


def iris_indicators(net, stream):
    used, held = halves_of_iris(stream)
    fitted, other = ((d.iloc[:, :4].to_numpy(), pn.class_ind(d["Species"])) for d in (used, held))
    fit = net(*fitted, size=2, rang=0.1, decay=5e-4, maxit=200)
    chosen = pn.class_ind(pd.Categorical(pn.which_is_max(fit.predict(other[0])), range(3)))
    return {
        "value": fit.value,
        "confusion": np.asarray(other[1]).T @ np.asarray(chosen),
        "curvatures": curvatures(fit.hessian(*fitted)),
        "held_out_curvatures": curvatures(fit.hessian(*other)),
    }


def iris_factor(net, stream):
    used, held = halves_of_iris(stream)
    fit = net("Species ~ .", used, size=2, rang=0.1, decay=5e-4, maxit=200)
    return {"value": fit.value, "confusion": pn.confusion(fit, held).table}


def rock(net, stream):
    formula = "log(perm) ~ I(area / 10000) + I(peri / 10000) + shape"
    fit = net(formula, load("rock"), size=3, decay=1e-3, **WITH_LINEAR_PART)
    return {"value": fit.value, "rss": fit.rss, "curvatures": curvatures(fit.hessian())}


def cpus_test_set(net, stream):
    cpus = load("cpus")
    used = stream.sample(len(cpus), 100)
    fits = [net(SPEED, cpus.iloc[used], size=k, decay=0.01, **WITH_LINEAR_PART) for k in (0, 3)]
    return {"rmse": [pn.score(fit, cpus.drop(used)).rmse for fit in fits]}


def averaged_out_of_fold(net, formula, data, fold, **options):
    """Predict each row by the mean of two networks that were fitted without its fold."""
    parts = []
    for k in np.unique(fold):
        fits = [net(formula, data[fold != k], **options) for _ in range(2)]
        parts.append(sum(fit.predict(data[fold == k]) for fit in fits) / 2)
    return pd.concat(parts).sort_index()


def cpus_folds(net, stream):
    cpus = load("cpus")
    fold = stream.sample(5, len(cpus), replace=True)
    predictions = [
        averaged_out_of_fold(net, SPEED, cpus, fold, size=3, decay=decay, **WITH_LINEAR_PART)
        for decay in (0.01, 0.1)
    ]
    return {"rmse": [root_mean_square(each - np.log10(cpus["perf"])) for each in predictions]}


def cushings_decays(net, stream):
    known, unknown = diagnosed_and_not()
    fits = [net(STEROIDS, known, size=2, skip=True, decay=d, maxit=1000) for d in (1e-3, 0.01, 0.1)]
    return {"values": [fit.value for fit in fits], "probabilities": fits[1].predict(unknown)}


def cushings_average(net, stream):
    known, unknown = diagnosed_and_not()
    fits = [net(STEROIDS, known, size=3, skip=True, decay=0.01, maxit=1000) for _ in range(10)]
    return {
        "values": [fit.value for fit in fits],
        "log_determinants": [np.linalg.slogdet(fit.hessian())[1] for fit in fits],
        "probabilities": sum(fit.predict(unknown) for fit in fits) / 10,
    }


def fgl_folds(net, stream):
    glass = load("fgl")
    x, truth = glass.drop(columns="type"), glass["type"].cat.codes.to_numpy()
    glass[x.columns] = (x - x.min()) / (x.max() - x.min())
    fold = stream.sample(5, len(glass), replace=True)
    options = {"size": 6, "decay": 0.01, "maxit": 1000}
    p = averaged_out_of_fold(net, "type ~ .", glass, fold, **options).to_numpy()
    return {
        "errors": (p.argmax(axis=1) != truth).sum(),
        "log_loss": -np.log(p[np.arange(len(p)), truth]).mean(),
    }


def run(name, most=np.inf):
    stream = pn.RRandom(1)

    def net(*rows, maxit, **options):
        return pn.nnet(*rows, maxit=min(maxit, most), method="r", seed=stream, **options)

    found = globals()[name](net, stream)
    assert found.keys() == R["analyses"][name]["long"].keys()
    return found


@pytest.mark.parametrize("name", R["analyses"])
def test_a_script_cut_to_five_iterations(name):
    for key, value in run(name, most=5).items():
        assert_allclose(value, R["analyses"][name]["short"][key], rtol=1e-8, err_msg=key)


@pytest.mark.parametrize("name", R["analyses"])
def test_a_whole_script(name):
    # A long search magnifies rounding. With the rows shuffled, most of R's own numbers keep four
    # digits, but iris_factor's value has a range of 4%, and one of rock's curvatures of 24%.
    # So each number may differ by its range in R, and by a part in 10,000 more.
    for key, value in run(name).items():
        expected, spread = (np.array(R["analyses"][name][part][key]) for part in ("long", "spread"))
        assert np.shape(value) == expected.shape
        assert np.all(abs(np.asarray(value) - expected) <= spread + 1e-4 * abs(expected)), key


def test_low_birth_weight_by_multinom():
    formula = "low ~ age + lwt + factor(race) + smoke + I(ptl > 0) + ht + ui + factor(pmin(ftv, 2))"
    fit, expected = pn.multinom(formula, load("birthwt")), R["logits"]["birthwt"]
    assert_allclose(np.ravel(fit.coef()), expected["coef"], rtol=1e-5)
    assert_allclose([fit.deviance, fit.aic], [expected["deviance"], expected["aic"]], rtol=1e-8)


def test_cushings_by_multinom():
    known, unknown = diagnosed_and_not()
    fit, expected = pn.multinom(STEROIDS, known), R["logits"]["cushings"]
    assert fit.deviance == pytest.approx(expected["deviance"], rel=1e-8)
    assert_allclose(fit.predict(unknown, type="probs"), expected["probabilities"], atol=1e-5)


@pytest.mark.parametrize("case", R["samples"], ids=lambda c: f"{c['size']} of {c['n']}")
def test_samples_are_rs_and_leave_the_stream_where_r_does(case):
    stream = pn.RRandom(3)
    drawn = stream.sample(int(case["n"]), case["size"], case["replace"])
    assert len(drawn) == case["size"]
    assert drawn[-12:].tolist() == list(map(int, case["last"]))
    for same in pn.RRandom(3, stream.drawn), stream:
        assert same.runif(1)[0] == pytest.approx(case["then"], rel=1e-12)


def test_a_sample_with_no_size_is_a_shuffle():
    assert pn.RRandom(1).sample(10).tolist() == [8, 3, 6, 0, 1, 4, 2, 9, 5, 7]  # R's, less 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((3, 4), "Cannot draw 4 of 3 items. Use replace=True"),
        ((0, 1, True), "Cannot draw 1 of 0"),
        (([1, 2], 1), "n must be a whole number"),
        ((3, -1), "size must be a whole number"),
        ((3, 1, "FALSE"), "replace must be True or False"),
        ((1e16, 1), "n must be at most"),
        ((1e12,), "GiB"),
    ],
)
def test_impossible_samples_are_refused(arguments, message):
    with pytest.raises(pn.PynnetError, match=message):
        pn.RRandom(1).sample(*arguments)


@pytest.mark.parametrize("response", R["hessians"])
def test_the_hessian_on_other_rows_is_rs(response):
    births = load("birthwt").assign(w=lambda d: d["ftv"] + 0.5)
    options = {"size": 1, "skip": True, "decay": 0.1, "maxit": 5, "method": "r", "seed": 2}
    fit = pn.nnet(f"{response} ~ I(age / 10) + I(lwt / 100)", births[::2], **options)
    assert_allclose(fit.hessian(births[1::2], weights="w"), R["hessians"][response], 1e-8, 1e-8)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("Claims ~ Age + District + offset(Holders / 10)", {"standardize": True}),
        ("Claims ~ Age + offset(log(Holders))", {"family": "negative_binomial"}),
        ("cbind(Claims, Holders - Claims) ~ Age", {"family": "binomial"}),
        ("ordered(District) ~ log(Holders)", {"family": "ordinal"}),
        ("Age ~ log(Holders)", {"weights": "District", "weights_type": "frequency"}),
    ],
)
def test_hessians_of_two_halves_add_up_to_the_whole(formula, options):
    cars = load("insurance")
    fit = pn.nnet(formula, cars, size=1, decay=0.1, maxit=5, restarts=1, seed=1, **options)
    halves = fit.hessian(cars[:30]) + fit.hessian(cars[30:])
    assert_allclose(halves - np.diag(2 * fit.decays), fit.hessian(), rtol=1e-8, atol=1e-8)


def test_the_hessian_skips_incomplete_rows_and_needs_a_response(ozone):
    fit = pn.nnet("O3 ~ temp", ozone, size=1, decay=0.1, maxit=5, seed=1)
    gappy = ozone.astype(float)
    gappy.loc[0, "O3"] = gappy.loc[1, "temp"] = np.nan
    assert_allclose(fit.hessian(gappy), fit.hessian(ozone[2:]))
    with pytest.raises(pn.PynnetError, match="O3"):
        fit.hessian(ozone[["temp"]])
    with pytest.raises(pn.PynnetError, match="belong to newdata"):
        fit.hessian(weights=np.ones(len(ozone)))
