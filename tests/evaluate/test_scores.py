import numpy as np
import pytest
from sklearn import metrics

import pynnet as pn

OPTIONS = {"size": 2, "decay": 0.1, "standardize": True, "seed": 1}


def test_regression_scores_are_weighted_and_skip_missing_rows(ozone):
    data = ozone.assign(w=ozone.wind + 0.5, temp=ozone.temp.astype(float))
    fit, new = pn.nnet("log(O3) ~ temp", data[::2], weights="w", **OPTIONS), data[1::2].copy()
    new.loc[new.index[0], "temp"] = new.loc[new.index[1], "w"] = np.nan
    scores, kept = pn.score(fit, new), new[2:]
    pair, weights = (np.log(kept.O3), fit.predict(kept)), {"sample_weight": kept.w}
    assert scores.rmse == pytest.approx(metrics.root_mean_squared_error(*pair, **weights))
    assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(*pair, **weights))
    assert scores.table["r_squared"].item() == pytest.approx(metrics.r2_score(*pair, **weights))
    assert "2 left out" in str(scores)
    assert pn.score(fit).r_squared == pytest.approx(fit.r_squared)


@pytest.mark.parametrize("first", [0, 50])
def test_class_scores_from_arrays(iris, first):
    x, y = iris.iloc[first:, :2].to_numpy(), iris.Species[first:].astype(str).to_numpy()
    fit = pn.nnet(x[::2], y[::2], **OPTIONS)
    scores = pn.score(fit, x[1::2], y[1::2])
    assert scores.log_loss == pytest.approx(
        metrics.log_loss(y[1::2], fit.predict(x[1::2], "probs"))
    )
    assert scores.accuracy == pytest.approx((fit.predict(x[1::2], "class") == y[1::2]).mean())
    with pytest.raises(pn.PynnetError, match="no named response"):
        pn.score(fit, x)


def test_counts_and_shares_score_as_their_cases():
    table = {"x": [0.0, 1, 2], "no": [5, 3, 1], "yes": [1, 4, 6]}
    cases = {"x": table["x"] * 2, "y": ["no"] * 3 + ["yes"] * 3, "n": table["no"] + table["yes"]}
    options = {"size": 0, "skip": True, "reltol": 1e-14}
    expected = pn.score(pn.nnet("y ~ x", cases, weights="n", **options)).values
    counts = pn.nnet("cbind(no, yes) ~ x", table, softmax=True, **options)
    shares = pn.nnet("I(yes / (no + yes)) ~ x", table, weights=[6, 7, 7], entropy=True, **options)
    assert pn.score(counts, table).values == pytest.approx(expected)
    assert pn.score(shares).values == pytest.approx(expected)
