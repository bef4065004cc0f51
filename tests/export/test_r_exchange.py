import gzip
import json
import os
import pickle
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pynnet as pn
from pynnet import PynnetError

FILES = Path(__file__).parent / "from_r"
R = json.loads((FILES.parents[1] / "reference" / "exchange.json").read_text("utf-8"))
DATA = pd.DataFrame(R["data"])
DATA["o"] = pd.Categorical(DATA["o"], ["lo", "mid", "hi"], ordered=True)
DATA["number"] = pd.Categorical(DATA["k"], [10, 2, 4])
DATA["level"] = DATA["k"]  # a factor in R
DATA["kept"] = DATA["gaps"]  # in R, a factor with NA as a level
X = DATA[["x", "z"]].to_numpy()


def rows_for(fit):
    if fit.design.formula is None and not fit.design.named:
        return X
    return {"M": DATA[["x", "z"]]} if fit.design.variables == ("M",) else DATA


def raw(fit, rows):
    values = np.asarray(fit.predict(rows, type="raw"))
    return values.reshape(len(values), -1)


@pytest.mark.filterwarnings("ignore:R did not keep whether")
@pytest.mark.parametrize("name", R["fits"])
def test_a_fit_from_r_predicts_as_in_r(name, tmp_path):
    fit, expected = pn.from_r(FILES / f"{name}.rds"), R["fits"][name]
    pn.to_r(fit, tmp_path / "fit.rds")
    pn.save(fit, tmp_path / "fit.pynnet")
    copies = pn.from_r(tmp_path / "fit.rds"), pn.load(tmp_path / "fit.pynnet")
    for each in (fit, *copies, pickle.loads(pickle.dumps(fit))):
        assert_allclose(raw(each, rows_for(fit)), expected["raw"], rtol=0, atol=1e-10)
        assert_allclose(raw(each, None), expected["raw"], rtol=0, atol=1e-10)
    if "offset" not in name:
        assert_allclose(np.ravel(fit.coef()), np.ravel(expected["coef"]), rtol=1e-14)
    assert "Fitted in R to 48 rows" in str(fit.summary())


@pytest.mark.parametrize("name", ["linear", "classes", "matrix"])
def test_it_prints_as_in_r(name):
    assert str(pn.from_r(FILES / f"{name}.rds")).splitlines() == R["fits"][name]["printed"]


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("multinom_binary", [False, True]),
        ("multinom_numbers", [2, 4, 10]),
        ("empty_class", list("pqr")),
    ],
)
def test_classes_keep_their_type(name, classes):
    fit = pn.from_r(FILES / f"{name}.rds")
    assert list(map(repr, fit.lev)) == list(map(repr, classes))
    assert list(fit.predict(DATA, type="class")) == list(fit.predict(type="class"))


@pytest.mark.parametrize(
    "action",
    ["effects", "bootstrap", "importance", "cross_validate", "compare", "slopes", "term_tests"],
)
def test_what_needs_the_rows_is_refused(action):
    with pytest.raises(PynnetError, match="a fit from R does not hold them"):
        getattr(pn, action)(pn.from_r(FILES / "linear.rds"))


def test_a_fit_from_r_is_scored_on_new_rows():
    fit, gaps = pn.from_r(FILES / "linear.rds"), np.ravel(R["fits"]["linear"]["raw"]) - DATA["y"]
    assert pn.score(fit, DATA)["rmse"] == pytest.approx(np.sqrt(np.mean(gaps**2)))
    classifier = pn.from_r(FILES / "classes.rds")
    assert "p" in str(pn.confusion(classifier, DATA)).split()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("own_function", "pnorm"),
        ("unkept", "R did not keep"),
        ("share", "R did not keep"),
        ("codes", r"as.numeric\(level\) means one thing if level was a factor"),
        ("shadowed", r"log\(\) of your own"),
        ("lm", "class lm"),
    ],
)
def test_what_cannot_be_read_is_named(name, message):
    with pytest.raises(PynnetError, match=message):
        pn.from_r(FILES / f"{name}.rds")


@pytest.mark.parametrize(
    "content", [b"", b"x,y\n1,2\n", (FILES / "linear.rds").read_bytes()[:900]], ids=len
)
def test_a_damaged_file(content, tmp_path):
    (tmp_path / "fit.rds").write_bytes(content)
    with pytest.raises(PynnetError, match="damaged"):
        pn.from_r(tmp_path / "fit.rds")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x28\xb5\x2f\xfd\0", "zstd"),
        (gzip.compress(b"RDX3\n"), "workspace"),
        (b"B\n\3\0\0\0", "xdr = FALSE"),
    ],
    ids=["zstd", "save", "native"],
)
def test_other_kinds_of_file_are_named(content, message, tmp_path):
    (tmp_path / "fit.rds").write_bytes(content)
    with pytest.raises(PynnetError, match=message):
        pn.from_r(tmp_path / "fit.rds")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a changed number may overflow
@pytest.mark.parametrize("name", ["in_function", "made_factors", "multinom"])
def test_a_changed_byte_gives_a_fit_or_a_message(name, tmp_path):
    content, refused = gzip.decompress((FILES / f"{name}.rds").read_bytes()), 0
    random = np.random.default_rng(0)
    for _ in range(150):
        changed = bytearray(content)
        changed[random.integers(len(content))] = random.integers(256)
        (tmp_path / "fit.rds").write_bytes(changed)
        try:
            pn.from_r(tmp_path / "fit.rds")
        except PynnetError:
            refused += 1
    assert 0 < refused < 150


def test_text_from_a_latin_1_locale():
    fit = pn.from_r(FILES / "latin1.rds")  # least squares, so it predicts each city's mean
    assert_allclose(fit.predict({"g": ["Bern", "Z\u00fcrich"]}), [2, 3.5], atol=1e-3)


def test_labels_without_levels_need_every_value_and_an_order():
    with pytest.warns(pn.PynnetWarning, match="whether k was a factor"):
        fit = pn.from_r(FILES / "labelled.rds")
    with pytest.raises(PynnetError, match="must hold all 3 of the values"):
        fit.predict(DATA[DATA["k"] > 2])
    with pytest.raises(PynnetError, match="which text has which label"):
        fit.predict(DATA.assign(k=DATA["k"].astype(str)))


def test_a_number_finds_its_level_however_r_spelt_it():
    fit, expected = pn.from_r(FILES / "made_factors.rds"), R["fits"]["made_factors"]["raw"]
    assert "factor(large)1e+05" in fit.coefnames
    for kind in int, float, "category":
        assert_allclose(raw(fit, DATA.astype({"large": kind})), expected, rtol=0, atol=1e-10)
    with pytest.raises(PynnetError, match="new level 7"):
        fit.predict(DATA.assign(large=7))


def net(formula, size=2, **options):
    return pn.nnet(formula, DATA, size, decay=0.02, restarts=1, seed=1, **options)


OURS = {
    "standardized": lambda: net("y ~ x + log(z) + g + b + o + `odd name`", standardize=True),
    "bases": lambda: net("y ~ poly(x, 3) + ns(z, 3) + bs(x) + I(scale(z)^2) + center(k)"),
    "surface": lambda: net("y ~ poly(x, z, degree=2) + poly(k, 2, raw=TRUE)"),
    "crossed": lambda: net("y ~ h:g + g + x:factor(k) + b:o", skip=True),
    "no_intercept": lambda: net("y ~ x + g + h + x:o - 1"),
    "coded": lambda: net(
        "y ~ C(k, contr.sum) + relevel(factor(g), 'b') + o", contrasts={"o": [1, 2, 4]}
    ),
    "numbered": lambda: net("y ~ x + number + C(g, Treatment('b'))"),
    "cut": lambda: net("y ~ cut(z, 3) + interaction(h, b) + I(x - mean(x))"),
    "text": lambda: net("y ~ I(g == 'a') + ifelse(h %in% c('u'), x, 0)"),
    "ranks": lambda: net("y ~ as.numeric(o) + I(o > 'lo') + as.numeric(number) + x"),
    "rounded": lambda: net("y ~ np.round(z, 1) + as.numeric(k) + as.integer(b)"),
    "numpy": lambda: net("y ~ np.log(z) + np.maximum(x, 0) + round(z, 1) + plogis(x)"),
    "offset": lambda: net("y ~ x * h + offset(log(z)) + offset(k)", standardize=True),
    "two_responses": lambda: net("cbind(y, z) ~ x + offset(k)", skip=True),
    "no_hidden": lambda: net("y ~ x + g", 0, skip=True),
    "logistic": lambda: net("I(z / 5) ~ x + y"),
    "two_classes": lambda: net("h ~ x + z + y"),
    "two_by_softmax": lambda: net("h ~ x + y + offset(z / 9)", softmax=True),
    "classes": lambda: net("cls ~ x + g", standardize=True),
    "arrays": lambda: pn.nnet(X, DATA["y"].to_numpy(), 2, decay=0.01, seed=1),
    "array_classes": lambda: pn.nnet(X, DATA["cls"].to_numpy(), 2, decay=0.01, seed=1),
    "frame": lambda: pn.nnet(DATA[["x", "g"]], DATA["y"], 2, decay=0.01, seed=1),
    "avnnet": lambda: pn.avnnet("y ~ x + g", DATA, 2, repeats=3, skip=True, decay=0.1, seed=1),
    "multinom": lambda: pn.multinom("cls ~ x * z", DATA, reference="q"),
    "multinom_binary": lambda: pn.multinom("b ~ x + g", DATA),
    "multinom_counts": lambda: pn.multinom("cbind(k, rest=12 - k) ~ g - 1", DATA),
    "multinom_offset": lambda: pn.multinom("h ~ x + offset(9 * z)", DATA),
    "multinom_null": lambda: pn.multinom("cls ~ 1", DATA),
}
# Two rows lack most levels, and R's reader turns the text into factors with its own order.
SCRIPT = """
library(nnet)
d <- read.csv("rows.csv", check.names = FALSE, stringsAsFactors = TRUE, encoding = "UTF-8")
for (name in sub(".rds", "", dir(pattern = "rds$"), fixed = TRUE)) try({
  fit <- readRDS(paste0(name, ".rds"))
  type <- if (inherits(fit, "multinom")) "probs" else "raw"
  rows <- if (is.null(fit$terms)) as.matrix(d[c("x", "z")]) else d
  few <- if (is.null(fit$terms)) rows[1:2, ] else droplevels(rows[1:2, ])
  answer <- list(
    all = unname(predict(fit, rows, type)), few = unname(predict(fit, few, type)),
    one = c(unname(predict(fit, rows[1, , drop = FALSE], type))),
    printed = capture.output(print(fit), if (name != "multinom_offset") summary(fit))
  )
  if (length(fit$lev) || type == "probs") answer$class <- as.character(predict(fit, rows, "class"))
  if (name == "multinom") answer$errors <- unname(summary(fit)$standard.errors)
  jsonlite::write_json(answer, paste0(name, ".json"), digits = I(17))
})
"""


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    with warnings.catch_warnings(action="ignore", category=pn.PynnetWarning):  # poor fits will do
        fits = {name: make() for name, make in OURS.items()}
    folder = tmp_path_factory.mktemp("to_r")
    for name, fit in fits.items():
        pn.to_r(fit, folder / f"{name}.rds")
    return folder, fits


def in_our_order(fit, values):
    """R puts the reference class first."""
    first = fit.output_names.index(fit.reference) if hasattr(fit, "reference") else 0
    order = [first, *(k for k in range(fit.network.outputs) if k != first)]
    return np.reshape(values, (-1, len(order)))[:, np.argsort(order)]


@pytest.mark.parametrize("name", OURS)
def test_a_fit_comes_back_from_its_file(name, written):
    folder, fits = written
    fit, again = fits[name], pn.from_r(folder / f"{name}.rds")
    rows = rows_for(fit)
    assert_allclose(in_our_order(fit, raw(again, rows)), raw(fit, rows), rtol=0, atol=1e-10)


@pytest.fixture(scope="module")
def live(written):
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    folder = written[0]
    DATA.assign(b=DATA["b"].map({True: "TRUE", False: "FALSE"})).to_csv(folder / "rows.csv")
    (folder / "predict.R").write_text(SCRIPT, encoding="utf-8")
    options = {"cwd": folder, "env": os.environ | {"LC_ALL": "C.UTF-8"}, "text": True}
    return subprocess.run(
        ["Rscript", "predict.R"], capture_output=True, check=True, **options
    ).stderr


@pytest.mark.parametrize("name", OURS)
def test_r_predicts_the_same(name, written, live):
    folder, fits = written
    assert (folder / f"{name}.json").exists(), live
    fit, answer = fits[name], json.loads((folder / f"{name}.json").read_text("utf-8"))
    expected = raw(fit, rows_for(fit))
    for key, count in ("all", len(DATA)), ("few", 2), ("one", 1):
        assert_allclose(in_our_order(fit, answer[key]), expected[:count], rtol=0, atol=1e-10)
    if "class" in answer and name != "multinom_null":
        ours = np.asarray(fit.predict(rows_for(fit), type="class")).astype(str)
        assert_array_equal(np.char.lower(answer["class"]), np.char.lower(ours))
    if "errors" in answer:
        assert_allclose(answer["errors"], fit.standard_errors, rtol=1e-8)


def test_r_has_no_complaint(live):
    assert live == ""


def test_what_r_cannot_predict_is_named(tmp_path):
    def double(x):
        return 2 * x

    refused = {
        "mlp": pn.mlp("y ~ x", DATA, 3, activation="tanh", optimizer="bfgs", decay=0.1, seed=1),
        "double": pn.nnet("y ~ double(x)", DATA, 1, decay=0.1, seed=1),
        "np.cbrt": net("y ~ np.cbrt(x)"),
        "avnnet": pn.avnnet("h ~ x + y + z", DATA, 2, repeats=2, decay=0.01, seed=1),
        "DataFrame": DATA,
    }
    for word, fit in refused.items():
        with pytest.raises(PynnetError, match=word):
            pn.to_r(fit, tmp_path / "fit.rds")
    assert not list(tmp_path.iterdir())
