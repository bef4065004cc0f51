"""Both directions against R itself, where it is installed.

These fits are made afresh, because their environments hold code from R's packages.
"""

import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynnet as pn

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")

RANDOM = np.random.default_rng(17)
ROWS = 120


def pick(*values):
    return RANDOM.permutation(np.resize(np.array(values, object), ROWS)).tolist()


DATA = pd.DataFrame(
    {
        "y": RANDOM.normal(size=ROWS).round(3),
        "x": RANDOM.uniform(0, 0.5, ROWS).round(2),
        "z": RANDOM.uniform(101, 400, ROWS).round(),
        "day": pick(*range(1, 31)),
        "k": pick(2, 4, 10),
        "whole": pick(5, 100000, 2000000),  # integers in R, and the next are doubles
        "large": pick(5.0, 100000.0, 1000.0),
        "small": pick(0.0001, 0.5, 1e5),
        "gap": pick(1, 2, np.nan),
        "g": pick("b", "a", "c"),
        "h": pick("u", "v", None),
        "b": pick(True, False),
        "cls": pick("p", "q", "r"),
    }
)
TERMS = """
x; log(z); g; b; factor(k); factor(z > 200); as.factor(round(z/100)); factor(day %% 7)
factor(k, labels = c("p", "q", "r")); factor(k, c(10, 2, 4), c("p", "q", "p")); ordered(day %/% 10)
factor(whole); factor(large); factor(small); factor(large, levels = c(1e5, 5L, 1000))
interaction(whole, b); interaction(g, k, sep = "_"); interaction(factor(k), z > 200, drop = TRUE)
factor(h, exclude = NULL); addNA(h); addNA(gap); addNA(factor(gap)); addNA(z > 200 & gap > 1)
factor(h, levels = c("v", NA, "u"), exclude = NULL); factor(cls, exclude = "p"); factor(h)
factor(round(x, 1)); round(x, 1); round(z, -1); factor(floor(log(large, 10))); factor(k * 0.1 + 0.1)
factor(k/10 + day %% 3/10); factor(b); factor(b + 1L); I(b * x); I(k == 4); is.na(gap)
relevel(factor(k), "4"); relevel(factor(g), ref = 3); C(factor(k), sum); droplevels(factor(g))
cut(z, c(0, 200, 300, Inf)); factor(cut(x, c(-1, 0.2, 1), labels = FALSE)); as.character(k)
ifelse(x > 0.2, "hi", "lo"); factor(ifelse(g == "a", k, 0)); I(h %in% c("u", NA)); factor(g == "a")
as.numeric(z > 200); as.numeric(as.character(k)); as.numeric(factor(g, levels = c("c", "a", "b")))
poly(log(z - 100), 2); scale(qlogis(x/2 + 0.1)); ns(z, 2); factor(pmin(k, 4), ordered = TRUE)
"""
TERMS = [term.strip() for term in TERMS.strip().replace("\n", ";").split(";")]
FORMULAS = [f"y ~ {term}" for term in TERMS] + [
    "y ~ " + RANDOM.choice(["{} + {} + {}", "{} * {} + {}", "{}:{} + {} - 1"]).format(*terms)
    for terms in (RANDOM.choice(TERMS, 3, replace=False) for _ in range(40))
]
START = """
suppressMessages({library(nnet); library(splines)})
set.seed(1)
d <- read.csv("rows.csv", na.strings = "", colClasses = c(large = "numeric"))
d$b <- as.logical(d$b)
d$cls <- factor(d$cls)
keep <- function(name, fit, answer = predict(fit, d), ...) {
  saveRDS(fit, paste0(name, ".rds"), ...)
  answer <- unname(as.matrix(answer))
  jsonlite::write_json(answer, paste0(name, ".json"), digits = I(17), na = "null")
}
net <- function(f, rows = d) nnet(f, rows, size = 1, linout = TRUE, maxit = 3, trace = FALSE)
"""


def run_r(folder, script):
    DATA.to_csv(folder / "rows.csv", index=False)
    (folder / "script.R").write_text(START + script, encoding="utf-8")
    done = subprocess.run(
        ["Rscript", "script.R"], cwd=folder, env=os.environ | {"TZ": "UTC"}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return folder


def assert_as_in_r(fit, path, rows=DATA):
    expected = np.array(json.loads(path.with_suffix(".json").read_bytes()), float)
    type = "probs" if fit.lev and expected.shape[1] > 1 else "raw"
    found = np.reshape(np.asarray(fit.predict(rows, type=type)), expected.shape)
    assert np.isfinite(expected).any()
    assert_allclose(found, expected, rtol=0, atol=1e-10)


@pytest.fixture(scope="module")
def both_ways(tmp_path_factory):
    folder, ours = tmp_path_factory.mktemp("formulas"), {}
    lines = [f"keep('theirs{i}', net({formula}))" for i, formula in enumerate(FORMULAS)]
    for i, formula in enumerate(FORMULAS):
        ours[i] = pn.nnet(formula, DATA, 1, linout=True, rang=0.1, maxit=0, restarts=1, seed=i)
        pn.to_r(ours[i], folder / f"ours{i}.rds")
        lines.append(f"keep('ours{i}', readRDS('ours{i}.rds'))")
    return run_r(folder, "\n".join(lines)), ours


@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")  # the fits are only starting weights
@pytest.mark.parametrize("i", range(len(FORMULAS)), ids=FORMULAS)
def test_generated_formulas_predict_alike(i, both_ways):
    folder, ours = both_ways
    theirs = pn.from_r(folder / f"theirs{i}.rds")
    assert_as_in_r(theirs, folder / f"theirs{i}")
    assert_as_in_r(ours[i], folder / f"ours{i}")
    assert_as_in_r(pn.from_r(folder / f"ours{i}.rds"), folder / f"ours{i}")
    assert_allclose(
        ours[i].design.inputs(DATA).x.sum(),
        theirs.design.inputs(DATA).x.sum(),
        rtol=1e-9,
        atol=1e-9,
    )


ENVIRONMENTS = {
    "unused_argument": "",
    "glm": "other <- glm(b ~ x, binomial, rows)",
    "mgcv": "other <- mgcv::gam(y ~ s(x), data = rows)",
    "package": "a <- as.environment('package:stats'); b <- .BaseNamespaceEnv; e <- emptyenv()",
    "namespace": "everything <- as.list(asNamespace('stats'))[1:200]; names(everything) <- NULL",
    "s4": "a <- methods::getClass('numeric'); b <- methods::setRefClass('A', list(v = 'list'))",
    "vectors": "a <- as.raw(1:9); b <- 1i; e <- 1:1e9; f <- as.character(1:9); i <- sort(rows$x)",
    "pointer": "a <- stdin(); b <- methods::new('externalptr'); e <- sum; f <- `if`",
    "deep": "a <- as.formula(paste('y ~', paste0('v', 1:2000, collapse = '+')))",
    "many": "for (i in 1:3000) assign(paste0('v', i), i)",
}
FILES = {"ascii": "ascii = TRUE", "hex": "ascii = NA", "old": "version = 2"}
FILES |= {"plain": "compress = FALSE", "xz": "compress = 'xz'", "bzip2": "compress = 'bzip2'"}


@pytest.fixture(scope="module")
def environments(tmp_path_factory):
    lines = [
        f"{name}_ <- function(rows, unused = stop('no'), absent, ...) "
        f"{{ {code}\n net(y ~ x + g, rows) }}\nkeep('{name}', {name}_(d, extra = 1))"
        for name, code in ENVIRONMENTS.items()
    ]
    lines.append(
        "mixed <- function() { a <- as.raw(1:3); b <- glm(b ~ x, binomial, d); q <- '?\\\\?'"
    )
    lines.append("net(y ~ x + g) }")
    lines += [f"keep('{name}', mixed(), {options})" for name, options in FILES.items()]
    lines.append("keep('called', do.call(nnet, list(y ~ x, d, size = 1, linout = TRUE)))")
    return run_r(tmp_path_factory.mktemp("environments"), "\n".join(lines))


@pytest.mark.parametrize("name", [*ENVIRONMENTS, *FILES, "called"])
def test_whatever_the_environment_holds(name, environments):
    assert_as_in_r(pn.from_r(environments / f"{name}.rds"), environments / name)


CARET = {
    "formula": "y ~ log(z) * g + factor(k) + b, d, 'nnet', linout = TRUE",
    "scaled": "y ~ z + g + I(0 * x), d, 'nnet', c('zv', 'scale'), linout = TRUE, skip = TRUE",
    "centred": "y ~ z + g, d, 'nnet', c('center', 'scale'), linout = TRUE, skip = TRUE",
    "classes": "cls ~ poly(x, 2) + z + g, d, 'nnet', 'range'",
    "x_and_y": "d[c('g', 'z', 'x')], d$cls, 'nnet', c('center', 'scale')",
    "multinom": "cls ~ z + g:x, d, 'multinom', c('center', 'scale')",
    "multinom_x_and_y": "d[c('g', 'z')], d$cls, 'multinom', 'range'",
    "offset": "y ~ x + offset(log(z)), d, 'nnet', linout = TRUE",
    "multinom_offset": "factor(b) ~ x + offset(log(z)), d, 'multinom'",
    "multinom_offsets": "cls ~ x + offset(cbind(x, y, 0)), d, 'multinom', 'scale'",
    "two_classes": "factor(b) ~ x + g, d, 'nnet', 'center'",
    "no_intercept": "cls ~ x + g - 1, d, 'multinom', c('center', 'scale')",
    "contrasts": "y ~ x + g, d, 'nnet', 'scale', contrasts = list(g = 'contr.sum'), linout = TRUE",
    "ordered": "ordered(cls, c('r', 'p', 'q')) ~ x + ordered(k), d, 'nnet', 'range'",
    "constant": "y ~ x + I(0 * x + 2), d, 'nnet', c('center', 'scale'), linout = TRUE",
    "constant_range": "y ~ x + I(0 * x + 2), d, 'nnet', 'range', linout = TRUE",
    "correlated": "y ~ x + I(2 * x) + z, d, 'nnet', c('corr', 'nzv', 'center'), linout = TRUE",
    "other_range": "cls ~ x + z, d, 'nnet', 'range', "
    "control = list(preProcOptions = list(rangeBounds = c(-1, 3)))",
    "weighted": "d[c('g', 'x')], d$cls, 'multinom', weights = d$k",
    "logical_x": "d[c('b', 'k', 'x')], d$y, 'nnet', c('center', 'scale'), linout = TRUE",
    "matrix_x": "as.matrix(d[c('z', 'x')]), d$cls, 'nnet', 'range'",
    "omitted": "y ~ x + z, within(d, z[k <= 2] <- NA), 'nnet', na.action = na.omit, linout = TRUE",
    "sampled": "factor(k > 2) ~ x + z, d, 'nnet', control = list(sampling = 'down', trim = TRUE)",
    "unbounded": "y ~ x, d, 'nnet', control = list(predictionBounds = c(-Inf, NA))",
    "bounded_classes": "cls ~ x, d, 'nnet', control = list(predictionBounds = c(0.3, 0.35))",
}
# Each is the R code for a fit, and what its refusal must name.
REFUSED = {
    "pca": ("quick(y ~ x + z, d, 'nnet', 'pca')", "step 'pca'"),
    "imputed": ("quick(y ~ x + z, d, 'nnet', 'medianImpute')", "step 'medianImpute'"),
    "average": ("quick(y ~ x + z, d, 'avNNet')", "'avNNet'"),
    "custom": ("quick(y ~ x, d, caret::getModelInfo('nnet', FALSE)[[1]])", "custom modelInfo"),
    "recipe": (
        "caret::train(recipes::step_normalize(recipes::recipe(y ~ z, d), z), d, 'nnet', "
        "trace = FALSE, tuneLength = 1, trControl = caret::trainControl('none'))",
        "part 'recipe'",
    ),
    "bounds": (
        "quick(y ~ x, d, 'nnet', control = list(predictionBounds = c(0, NA)))",
        "predictionBounds",
    ),
    "own_bounds": (
        "quick(y ~ x, d, 'nnet', control = list(predictionBounds = c(FALSE, TRUE)))",
        "predictionBounds",
    ),
    "relevelled": (
        "quick(factor(b) ~ x, d, 'nnet', control = list(sampling = function(x, y) "
        "list(x = x, y = relevel(y, 'TRUE'))))",
        "sampling",
    ),
    "new_part": ("`$<-`(quick(y ~ x, d, 'nnet'), 'calibration', 2)", "part 'calibration'"),
    "new_setting": ("{f <- quick(y ~ x, d, 'nnet'); f$control$link <- 1; f}", "setting 'link'"),
    "subclass": ("`class<-`(quick(y ~ x, d, 'nnet'), c('mine', 'train'))", "class 'mine'"),
    "nnet_subclass": ("`class<-`(net(y ~ x), c('mine', 'nnet'))", "class 'mine'"),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    if subprocess.run(["Rscript", "-e", "find.package('caret')"], capture_output=True).returncode:
        pytest.skip("caret is not installed")
    script = """
    downSample <- caret::downSample
    d$g <- factor(d$g)
    quick <- function(a, b, method, steps = NULL, ..., control = NULL) caret::train(
      a, b, method = method, preProcess = steps, ..., trace = FALSE, tuneLength = 1,
      trControl = do.call(caret::trainControl, c(list("none"), control))
    )
    answer <- function(fit) predict(fit, d, if (fit$modelType == "Regression") "raw" else "prob")
    inner <- quick(y ~ x + z, d, "nnet", linout = TRUE)$finalModel
    keep("final", inner)
    f <- update(quick(y ~ x + z, d, "nnet", linout = TRUE), list(size = 2, decay = 0.1))
    keep("updated", f)
    """
    script += "\n".join(f"f <- quick({c}); keep('{n}', f, answer(f))" for n, c in CARET.items())
    script += "".join(f"\nsaveRDS({code}, '{name}.rds')" for name, (code, _) in REFUSED.items())
    return run_r(tmp_path_factory.mktemp("caret"), script)


@pytest.mark.parametrize("name", [*CARET, "final", "updated"])
def test_a_caret_model_predicts_as_in_r(name, trained):
    assert_as_in_r(pn.from_r(trained / f"{name}.rds"), trained / name)


@pytest.mark.parametrize("name", REFUSED)
def test_other_caret_models_are_refused_by_name(name, trained):
    with pytest.raises(pn.PynnetError, match=REFUSED[name][1]):
        pn.from_r(trained / f"{name}.rds")
