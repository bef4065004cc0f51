"""Every public function, on a table of any length."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from matplotlib import pyplot
from sklearn import calibration, inspection, metrics, model_selection, preprocessing
from sklearn.base import clone
from sklearn.neural_network import MLPClassifier, MLPRegressor
from tables import large_classification, large_regression

import pynnet as pn
from pynnet.sklearn import NNetClassifier, NNetRegressor
from timing import peers, r
from timing.race import Race, close, no_worse

INPUTS = [f"x{j}" for j in range(1, 8)]
RIGHT = " + ".join(INPUTS)
REGRESSION, CLASSES = f"y ~ {RIGHT}", f"kind ~ {RIGHT}"
MODEL = {"size": 4, "decay": 0.1, "seed": 1}
R_MODEL = "size=4, decay=0.1, linout=TRUE, trace=FALSE"
PEER_MODEL = {"hidden_layer_sizes": (4,), "activation": "logistic", "solver": "lbfgs"}
_FOLDER = tempfile.TemporaryDirectory()


def races(n: int) -> Iterator[Race]:
    x, y = large_regression(n, len(INPUTS))
    codes = np.digitize(x[:, 0] - x[:, 5] + np.random.default_rng(1).logistic(size=n), [-1, 0, 1])
    table = pd.DataFrame(x, columns=INPUTS).assign(y=y)
    table["kind"] = pd.Categorical.from_codes(codes, list("abcd"))
    for name, values in {"d": table, "x": x, "y": y, "fold": np.arange(n) % 5}.items():
        r.send(name, values)
    fit, model = pn.nnet(REGRESSION, table, **MODEL), pn.multinom(CLASSES, table)
    r.send("start", fit.wts)
    r.run(f"fit <- nnet({REGRESSION}, d, Wts=start, maxit=0, {R_MODEL}); 0")
    r.run(f"bare <- nnet(x, y, Wts=start, maxit=0, {R_MODEL}); 0")
    yield from _fitting(table, x, y, codes)
    yield from _using(table, x, y, fit)
    yield from _refitting(table, fit)
    yield from _classifying(table, x, codes, model)
    yield from _helpers(table)
    yield from _files_and_pictures(table, fit)


def _fitting(table: pd.DataFrame, x: Any, y: Any, codes: Any) -> Iterator[Race]:
    short = {"method": "r", "maxit": 30, **MODEL}
    for way, ours, theirs in (
        ("formula", (REGRESSION, table), f"{REGRESSION}, d"),
        ("arrays", (x, y), "x, y"),
    ):
        code = f"set.seed(1); nnet({theirs}, maxit=30, {R_MODEL})$value"
        work = f'`nnet`, {way}, `method="r"`'
        yield Race(work, lambda a=ours: pn.nnet(*a, **short).value, {"R": code}, close(1e-4))

    def estimators(work: str, ours: Any, theirs: Any, target: Any) -> Race:
        def error(model: Any) -> peers.Later:
            fits = [clone(model).set_params(random_state=k).fit(x, target) for k in (1, 2, 3, 4)]
            return lambda: 1 - max(fit.score(x, target) for fit in fits)

        return Race(
            work, lambda: error(ours), {"scikit-learn": lambda: error(theirs)}, no_worse(0.15)
        )

    ours, theirs = (
        {"restarts": 1, "maxit": 100},
        {"max_iter": 100},
    )
    ours, theirs = ours | {"size": 4, "decay": 0.1}, theirs | PEER_MODEL | {"alpha": 0.1}
    yield estimators("`NNetRegressor`, 4 seeds", NNetRegressor(**ours), MLPRegressor(**theirs), y)
    yield estimators(
        "`NNetClassifier`, 4 seeds", NNetClassifier(**ours), MLPClassifier(**theirs), codes
    )
    in_r = {"R": f"multinom({CLASSES}, d, trace=FALSE)$deviance"}
    yield Race(
        "`multinom`, formula", lambda: pn.multinom(CLASSES, table).deviance, in_r, close(1e-5)
    )
    deviances = peers.logistic(x, codes)
    yield Race("`multinom`, arrays", lambda: pn.multinom(x, codes).deviance, deviances, close(1e-5))
    arrays = peers.mlp_race("`mlp`, arrays", x, codes, (16, 16), 20, 32)
    yield arrays

    def deep() -> float:
        return pn.mlp(CLASSES, table, (16, 16), epochs=20, seed=1).history["accuracy"].iloc[-1]

    yield replace(arrays, work="`mlp`, formula", ours=deep)
    average = f"rowMeans(replicate(5, fitted(nnet({REGRESSION}, d, {R_MODEL}))[, 1]))"
    yield Race(
        "`avnnet`",
        lambda: pn.avnnet(REGRESSION, table, method="r", **MODEL).rss,
        {"R": f"set.seed(1); sum((y - {average})^2)"},
        no_worse(0.15),
    )


def _using(table: pd.DataFrame, x: Any, y: Any, fit: Any) -> Iterator[Race]:
    peer = MLPRegressor(max_iter=1, **PEER_MODEL).fit(x, y)
    for k, layer in enumerate(fit.network.layers):
        peer.intercepts_[k], peer.coefs_[k] = layer.of(fit.wts)[:, 0], layer.of(fit.wts)[:, 1:].T
    exact = close(1e-5)  # scikit-learn does not clip the logistic function
    frame = {"R": "sum(predict(fit, d))"}
    yield Race("`predict`, frame", lambda: fit.predict(table).to_numpy().sum(), frame)
    arrays = {"R": "sum(predict(bare, x))", "scikit-learn": lambda: peer.predict(x).sum()}
    yield Race("`predict`, arrays", lambda: fit.predict(x).sum(), arrays, exact)
    score = {"R": "sqrt(mean((predict(fit, d) - d$y)^2))"}
    yield Race("`score`", lambda: pn.score(fit, table).rmse, score)
    hessian = {"R": "nnetHess(bare, x, y)"}
    yield Race("`hessian`", lambda: fit.restart(fit.winner).hessian().to_numpy(), hessian)
    yield Race("`summary`", lambda: str(fit.restart(fit.winner).summary()))
    yield Race("`vcov`", lambda: fit.restart(fit.winner).vcov())
    yield Race("`predict`, intervals", lambda: fit.predict(table, interval="confidence"))
    yield Race("`effects`", lambda: pn.effects(fit))
    yield Race("`effects`, ALE", lambda: pn.effects(fit, kind="ale"))
    grid = np.linspace(-2, 2, 30)
    yield Race(
        "`effects`, partial",
        lambda: pn.effects(fit, "x1", "partial", grid=grid, max_rows=len(x)).table["fit"],
        {
            "scikit-learn": lambda: inspection.partial_dependence(
                peer, x, [0], custom_values={0: grid}
            )["average"]
        },
        exact,
    )
    yield Race("`slopes`", lambda: pn.slopes(fit))
    shuffles = {"scoring": "neg_mean_squared_error", "n_repeats": 10, "random_state": 1}
    yield Race(
        "`importance`",
        lambda: pn.importance(fit).table["importance"].sum(),
        {
            "scikit-learn": lambda: inspection.permutation_importance(
                peer, x, y, **shuffles
            ).importances_mean.sum()
        },
        close(0.1),
    )


def _refitting(table: pd.DataFrame, fit: Any) -> Iterator[Race]:
    fold, replay = np.arange(len(table)) % 5, fit.update(method="r")

    def bootstrap() -> peers.Later:
        boot = pn.bootstrap(fit, 20, seed=1)
        return lambda: np.median(
            np.square(fit.predictor.outputs_at(boot.wts, fit.sample.inputs) - fit.targets).sum(
                axis=(1, 2)
            )
        )

    refit = f"nnet({REGRESSION}, d[sample(nrow(d), replace=TRUE), ], Wts=start, {R_MODEL})"
    r.run("refit_rss <- function(w) { bare$wts <- w; sum((predict(bare, x) - y)^2) }; 0")
    loop = f"set.seed(1); median(replicate(20, refit_rss({refit}$wts)))"
    yield Race("`bootstrap`, 20 refits", bootstrap, {"R": loop}, close(0.1))
    boot = pn.bootstrap(fit, 20, seed=1)
    yield Race("`slopes` of a bootstrap", lambda: pn.slopes(boot))
    yield Race("`term_tests`", lambda: pn.term_tests(replay, "x7"))
    network = peers.r_folds("d", f"nnet({REGRESSION}, train, {R_MODEL})", "y")
    yield Race(
        "`cross_validate`, 5 folds",
        lambda: pn.cross_validate(replay, fold).table.loc["rmse", "estimate"],
        {"R": f"set.seed(1); {network}"},
        close(0.15),
    )
    yield Race(
        "`tune`, 2 cells",
        lambda: pn.tune(
            REGRESSION, table, [2, 4], [0.1], folds=fold, restarts=1, seed=1
        ).table.rmse.min(),
        {"R": peers.r_tuning(REGRESSION, "d", [2, 4], [0.1], starts=1)},
        no_worse(0.15),
    )
    smooth = "y ~ " + " + ".join(f's({name}, bs="cr")' for name in INPUTS)
    whole = f"lm({REGRESSION}, d); bam({smooth}, data=d)"
    rivals = [
        peers.r_folds("d", model, "y")
        for model in (f"lm({REGRESSION}, train)", f"bam({smooth}, data=train)")
    ]
    yield Race(
        "`compare`, 5 folds",
        lambda: pn.compare(replay, folds=fold).table.loc[["linear", "additive"], "cv_rmse"],
        {"R, mgcv": f"{network}; {whole}; c({', '.join(rivals)})"},
        close(0.01),
    )


def _classifying(table: pd.DataFrame, x: Any, codes: Any, model: Any) -> Iterator[Race]:
    def logit() -> Any:
        return sm.MNLogit(codes, sm.add_constant(x)).fit(disp=0)

    errors = {"statsmodels": lambda: logit().bse}
    yield Race("`multinom`, standard errors", lambda: model.update().standard_errors.T, errors)
    fitted = logit()
    yield Race(
        "`slopes` of a `multinom`",
        lambda: pn.slopes(model).table["estimate"],
        {"statsmodels": lambda: fitted.get_margeff().margeff} if len(x) < 10_000 else {},
        close(1e-4),
    )
    small = model.update("kind ~ x1")

    def in_r(formulas: list[str]) -> dict[str, Any]:
        fits = (f"multinom({formula}, d, trace=FALSE)$AIC" for formula in formulas)
        return {"R": f"sum({', '.join(fits)})"}

    dropped, added = (
        in_r([f"{CLASSES} - {v}" for v in INPUTS]),
        in_r([f"kind ~ x1 + {v}" for v in INPUTS[1:]]),
    )
    yield Race("`drop1`", lambda: pn.drop1(model).table["aic"][1:].sum(), dropped, close(1e-5))
    yield Race("`add1`", lambda: pn.add1(small, CLASSES).table["aic"][1:].sum(), added, close(1e-5))
    r.run(f"model <- multinom({CLASSES}, d, trace=FALSE); small <- update(model, . ~ x1); 0")
    statistic = {"R": "anova(small, model)[2, 6]"}
    yield Race(
        "`anova`", lambda: pn.anova(small, model).table["statistic"].iloc[1], statistic, close(1e-4)
    )
    stepped = {"R": "capture.output(chosen <- step(model, trace=0)); chosen$AIC"}
    yield Race("`step`", lambda: pn.step(model).aic, stepped, close(1e-5))

    peer = peers.LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10).fit(x, codes)
    matrix = {"scikit-learn": lambda: metrics.confusion_matrix(codes, peer.predict(x))}
    yield Race("`confusion`", lambda: pn.confusion(model, table).table, matrix)
    area = {
        "scikit-learn": lambda: metrics.roc_auc_score(
            codes, peer.predict_proba(x), multi_class="ovr"
        )
    }
    yield Race("`roc`", lambda: pn.roc(model, table).auc, area)

    def curves() -> float:
        columns = enumerate(peer.predict_proba(x).T)
        return np.mean(
            [
                calibration.calibration_curve(codes == k, p, n_bins=10, strategy="quantile")[0]
                for k, p in columns
            ]
        )

    shares = {"scikit-learn": curves}
    yield Race(
        "`calibration`",
        lambda: pn.calibration(model, table).table["observed"].mean(),
        shares,
        close(0.01),
    )


def _helpers(table: pd.DataFrame) -> Iterator[Race]:
    formula, numbers = "y ~ poly(x1, 3) + kind * x2 + ns(x3, df=4) + I(x4^2)", table[INPUTS]
    matrix = {"R": f"sum(model.matrix({formula}, d)[1, ])"}
    yield Race(
        "`model_matrix`", lambda: pn.model_matrix(formula, table).to_numpy()[0].sum(), matrix
    )
    scaled = {"R": "scale(d[1:7])[1, ]", "scikit-learn": lambda: preprocessing.scale(numbers)[0]}
    yield Race("`scale`", lambda: pn.scale(numbers).to_numpy()[0], scaled, close(0.01))
    yield Race(
        "`class_ind`",
        lambda: pn.class_ind(table["kind"]).to_numpy()[0],
        {"R": "class.ind(d$kind)[1, ]"},
    )
    x = numbers.to_numpy()
    yield Race("`which_is_max`", lambda: pn.which_is_max(x)[0] + 1, {"R": 'max.col(x, "first")[1]'})
    parts = {
        "scikit-learn": lambda: len(
            model_selection.train_test_split(table, stratify=table["kind"])[1]
        )
    }
    yield Race("`split`", lambda: len(pn.split(table, stratify="kind").test), parts)


def _files_and_pictures(table: pd.DataFrame, fit: Any) -> Iterator[Race]:
    saved, rds = Path(_FOLDER.name, "fit.pynnet"), Path(_FOLDER.name, "fit.rds")
    yield Race("`save` and `load`", lambda: (pn.save(fit, saved), pn.load(saved)))
    yield Race("`to_r` and `from_r`", lambda: (pn.to_r(fit, rds), pn.from_r(rds)))
    deep = pn.mlp(REGRESSION, table, epochs=5, seed=1)

    def drawn(plot: Callable[[Any], Any], subject: Any) -> None:
        np.ravel(plot(subject))[0].figure.savefig(BytesIO())
        pyplot.close("all")

    def every_plot() -> None:
        for plot in pn.plot_network, pn.plot_restarts, pn.plot_residuals, pn.plot_weights:
            drawn(plot, fit)
        drawn(pn.plot_history, deep)

    yield Race("the five `plot_` functions", every_plot)
    page, single = Path(_FOLDER.name, "fit.html"), fit.update(restarts=1, maxit=100)
    yield Race("`report`, 20 resamples", lambda: pn.report(single, page, resamples=20))


def shapes() -> Iterator[Race]:
    """Yield work on tables of awkward shapes."""
    x, y = large_regression(500, 1000)
    r.send("x", x)
    r.send("y", y)
    code = f"set.seed(1); nnet(x, y, maxit=20, MaxNWts=1e4, {R_MODEL})$value"
    replay = {"method": "r", "maxit": 20, **MODEL}
    yield Race(
        '`nnet`, 500 by 1,000, `method="r"`',
        lambda: pn.nnet(x, y, **replay).value,
        {"R": code},
        close(1e-4),
    )
    peer = MLPRegressor(alpha=0.1, max_iter=100, random_state=1, **PEER_MODEL)
    yield Race(
        "`nnet`, 500 by 1,000, 100 iterations",
        lambda: pn.nnet(x, y, restarts=1, maxit=100, **MODEL).value,
        {"scikit-learn": lambda: 2 * len(y) * peer.fit(x, y).loss_},
        no_worse(0.15),
    )

    rng, (x, y) = np.random.default_rng(2), large_regression(20_000, 6)
    levels = pd.DataFrame(
        {"y": y, "x": x[:, 0], "g": [f"g{k:03}" for k in rng.integers(0, 300, len(y))]}
    )
    r.send("d", levels)
    code = f"set.seed(1); nnet(y ~ x + g, d, maxit=20, MaxNWts=1e4, {R_MODEL})$value"
    work = "`nnet`, 20,000 rows, a factor of 300 levels"
    yield Race(work, lambda: pn.nnet("y ~ x + g", levels, **replay).value, {"R": code}, close(1e-4))

    for n, p, classes in (20_000, 10, 60), (5_000, 300, 3), (200_000, 10, 2):
        x, y = large_classification(n, p, classes)
        work = f"`multinom`, {n:,} by {p}, {classes} classes"
        yield Race(
            work, lambda a=x, b=y: pn.multinom(a, b).deviance, peers.logistic(x, y), close(1e-4)
        )
    x, y = large_classification(10_000, 300, 10)
    work = "`mlp`, 300-128-128-10, 10,000 rows, 10 epochs"
    yield peers.mlp_race(work, x, y, (128, 128), 10, 200)
    x, y = large_classification(10_000, 784, 10)
    yield peers.mlp_race("`mlp`, 784-256-10, 10,000 rows, 3 epochs", x, y, (256,), 3, 128)

    x, y = large_regression(1_000_000, len(INPUTS))
    table = pd.DataFrame(x, columns=INPUTS).assign(y=y)
    fit, row = pn.nnet(REGRESSION, table[:500], **MODEL), table[:1]
    r.send("d", table)
    r.send("start", fit.wts)
    r.run(f"fit <- nnet({REGRESSION}, d[1:500, ], Wts=start, maxit=0, {R_MODEL}); row <- d[1, ]; 0")
    r.run(f"x <- as.matrix(row[1:7]); bare <- nnet(x, 1, Wts=start, maxit=0, {R_MODEL}); 0")
    yield Race(
        "`predict`, a frame of 1,000,000 rows",
        lambda: fit.predict(table).to_numpy().sum(),
        {"R": "sum(predict(fit, d))"},
    )
    yield Race(
        "`predict`, a frame of one row", lambda: fit.predict(row), {"R": "predict(fit, row)"}
    )
    yield Race(
        "`predict`, an array of one row", lambda: fit.predict(x[:1]), {"R": "predict(bare, x)"}
    )
