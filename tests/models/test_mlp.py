"""mlp(): its steps against scikit-learn and mathematics, and what it promises about training."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.neural_network import MLPClassifier

import pynnet as pn

quiet = pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
OZONE = "O3 ~ temp + ibh + doy"


@pytest.fixture
def reviews():
    rng = np.random.default_rng(0)
    mood = rng.choice(["bad", "good"], 400)
    telling = {"bad": ["dull", "awful", "slow"], "good": ["fine", "great", "moving"]}
    filler = [f"w{k}" for k in range(30)]
    text = [" ".join([rng.choice(telling[m]), *rng.choice(filler, 5)]) for m in mood]
    return pd.DataFrame({"mood": mood, "text": text, "word": [t.split()[0] for t in text]})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_full_batches_follow_scikit_learn(iris, optimizer, activation):
    x, y = pn.scale(iris.iloc[:, :4]).to_numpy(), iris.Species.to_numpy()
    options = {"activation": activation, "batch_size": 150, "momentum": 0.9}
    fit = pn.mlp(
        x, y, (5, 4), optimizer=optimizer, learning_rate=0.01, epochs=15, seed=1, **options
    )
    peer = MLPClassifier(hidden_layer_sizes=(5, 4), solver=optimizer, alpha=0, **options)
    peer.set_params(learning_rate_init=0.01, nesterovs_momentum=False, epsilon=1e-7)
    peer.partial_fit(x, y, classes=np.unique(y))
    del peer._optimizer
    start = fit.snapshot(0).wts
    for k, layer in enumerate(fit.network.layers):
        peer.intercepts_[k][:], peer.coefs_[k][:] = layer.of(start)[:, 0], layer.of(start)[:, 1:].T
    for _ in range(15):
        peer.partial_fit(x, y)
    assert_allclose(fit.predict(x), peer.predict_proba(x), atol=1e-8)


@quiet
def test_rmsprop_first_step_is_the_rate_over_root_a_tenth(ozone):
    fit = pn.mlp(OZONE, ozone, 4, activation="tanh", optimizer="rmsprop", batch_size=999, epochs=1)
    moved = np.abs(fit.wts - fit.snapshot(0).wts)
    assert np.median(moved) == pytest.approx(0.001 / np.sqrt(0.1), rel=1e-4)


@pytest.mark.parametrize(
    "training",
    [
        {"optimizer": "bfgs", "epochs": 500},
        {
            "optimizer": "sgd",
            "learning_rate": 0.1,
            "momentum": 0.9,
            "batch_size": 330,
            "epochs": 1500,
        },
    ],
)
def test_decay_and_weights_are_on_nnets_criterion(ozone, training):
    common = {"decay": 0.5, "weights": 1 + np.arange(330) % 3, "standardize": True, "seed": 1}
    fit = pn.mlp("O3 ~ temp + ibh", ozone, 1, activation="logistic", **training, **common)
    polished = pn.nnet("O3 ~ temp + ibh", ozone, 1, Wts=fit.wts, **common)
    assert fit.value == pytest.approx(polished.value, rel=1e-6)


@quiet
@pytest.mark.parametrize("optimizer", ["adam", "rmsprop", "sgd", "bfgs"])
def test_stages_and_snapshots_equal_one_run(ozone, optimizer):
    options = {"optimizer": optimizer, "dropout": 0.2 * (optimizer != "bfgs"), "seed": 4}
    whole = pn.mlp(OZONE, ozone, epochs=9, validation=0.2, snapshots=[2], **options)
    part = pn.mlp(OZONE, ozone, epochs=4, validation=0.2, **options)
    assert np.array_equal(whole.snapshot(4).wts, part.wts)
    for again in part.train(5), whole.snapshot(2).train(7), part.train(5).update():
        assert np.array_equal(again.wts, whole.wts)
        assert again.history.equals(whole.history)
    assert list(whole.history.index) == list(range(10))
    assert not np.array_equal(part.update(seed=5).wts, part.wts)


def test_history_scores_each_snapshot_in_the_datas_units(ozone):
    train, test = ozone[::2], ozone[1::2]
    fit = pn.mlp(OZONE, train, epochs=30, dropout=0.1, validation=test, snapshots=True, seed=1)
    for epoch in 0, 7, 30:
        gaps = [fit.snapshot(epoch).predict(rows) - rows.O3 for rows in (train, test)]
        expected = [f(gap).mean() for gap in gaps for f in (np.square, np.abs)]
        assert_allclose(fit.history.loc[epoch], expected)
    assert fit.baselines.loc["the mean", "loss"] == pytest.approx(train.O3.var(ddof=0))
    assert b"humidity" not in pickle.dumps(fit)
    assert fit.update(epochs=30).history.equals(fit.history)


def test_early_stopping_restores_the_best_epoch(ozone):
    fit = pn.mlp("O3 ~ .", ozone, (64, 64), epochs=1000, validation=0.3, patience=5, seed=1)
    assert fit.epoch == fit.history["validation_loss"].idxmin() == fit.history.index[-1] - 5
    gaps = fit.residuals[fit.held_out]
    assert np.mean(gaps**2) == pytest.approx(fit.history["validation_loss"].min())
    assert f"from epoch {fit.epoch}" in str(fit.summary())


@quiet
@pytest.mark.parametrize("standardize", [True, "minmax"])
def test_nothing_is_learnt_from_validation_rows(ozone, standardize):
    options = {"epochs": 3, "validation": 0.25, "standardize": standardize, "seed": 2}
    fit = pn.mlp("O3 ~ poly(temp, 2) + ibh", ozone, **options)
    spoiled = ozone.astype(float)
    spoiled.loc[fit.held_out] *= 3
    other = pn.mlp("O3 ~ poly(temp, 2) + ibh", spoiled, **options)
    assert_allclose(other.predict(ozone), fit.predict(ozone), rtol=1e-12)
    ibh = ozone.ibh[~fit.held_out]
    assert fit.scaling.x_scale[2] == pytest.approx(
        ibh.std() if standardize is True else np.ptp(ibh)
    )


@quiet
def test_validation_keeps_groups_whole_and_classes_even(iris):
    vowel = pn.datasets.load("vowel")
    fit = pn.mlp("vowel ~ .", vowel, groups="speaker", validation=0.2, epochs=1)
    assert vowel.speaker[fit.held_out].nunique() == 3
    assert not set(vowel.speaker[fit.held_out]) & set(vowel.speaker[~fit.held_out])
    fit = pn.mlp("Species ~ .", iris, validation=0.2, epochs=1)
    assert list(iris.Species[fit.held_out].value_counts()) == [10, 10, 10]
    assert_allclose(fit.baselines, [[np.log(3), 1 / 3]] * 2)


def test_outputs_follow_the_response(iris):
    x, flags = iris.iloc[:, :4], pn.class_ind(iris.Species)
    softmax = pn.mlp(x, iris.Species, seed=1)
    assert_allclose(softmax.predict(x).sum(axis=1), 1)
    for fit in pn.mlp(x, iris.Species, output="logistic", seed=1), pn.mlp(x, flags, seed=1):
        assert "logistic outputs" in str(fit)
        assert not np.allclose(fit.predict(x).sum(axis=1), 1)
        assert (fit.predict(x).idxmax(axis=1) == iris.Species).mean() > 0.9


@quiet
def test_sparse_input_is_the_same_network_and_stays_sparse():
    rng = np.random.default_rng(0)
    x = sparse.random_array((2000, 50_000), density=2e-4, format="csr", rng=rng)
    y = rng.normal(size=2000)
    pn.mlp(x[:50], y[:50], 3, epochs=1)
    tracemalloc.start()
    fit = pn.mlp(x, y, 3, epochs=2, batch_size=500, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2000 * 50_000 / 10
    w = fit.coef()
    first = np.array([[w[f"i{j + 1}->h{u}"] for u in (1, 2, 3)] for j in x[[5]].indices])
    hidden = np.maximum(x[[5]].data @ first + w[["b->h1", "b->h2", "b->h3"]].to_numpy(), 0)
    z = w["b->o"] + hidden @ w[["h1->o", "h2->o", "h3->o"]]
    assert fit.predict(x)[5] == pytest.approx(y.mean() + y.std(ddof=1) * z)


@pytest.mark.parametrize("term", ["words(text)", "embed(text, dim=4)", "embed(word, dim=2)"])
def test_text_terms_learn_and_pass_over_unseen_words(reviews, term):
    fit = pn.mlp(
        f"mood ~ {term}", reviews, 8, epochs=40, learning_rate=0.01, validation=0.2, seed=1
    )
    new = pd.DataFrame({"text": ["great zzz", "awful", "zzz"], "word": ["great", "awful", "zzz"]})
    assert list(fit.predict(new, type="class")[:2]) == ["good", "bad"]
    assert fit.predict(new).notna().all()
    assert fit.history["validation_accuracy"].iloc[-1] > 0.95


def test_pretrained_vectors_are_frozen_or_tuned(reviews):
    table = pd.DataFrame(np.eye(6), ["dull", "awful", "slow", "fine", "great", "moving"])
    options = {"epochs": 30, "decay": 0.1, "seed": 1}
    frozen = pn.mlp("mood ~ embed(word, vectors=table, freeze=TRUE)", reviews, **options)
    tuned = pn.mlp("mood ~ embed(word, vectors=table)", reviews, **options)
    assert_allclose(frozen.embeddings("word").loc[table.index], table, rtol=0, atol=0)
    assert_allclose(tuned.snapshot(0).embeddings().loc[table.index], table, rtol=0, atol=0)
    assert not np.allclose(tuned.embeddings().loc[table.index], table)
    with pytest.raises(pn.PynnetError, match=r"It has embed\(word"):
        tuned.embeddings("text")


@quiet
def test_dropout_is_off_when_predicting_and_slows_overfitting(ozone):
    plain, dropped = (pn.mlp("O3 ~ .", ozone, (64, 64), dropout=p, seed=1) for p in (0, 0.5))
    assert dropped.predict(ozone).equals(dropped.predict(ozone))
    assert 0.6 < dropped.r_squared < plain.r_squared


def test_pictures(ozone, reviews):
    fit = pn.mlp("O3 ~ .", ozone, 4, validation=0.2, seed=1)
    loss, mae = pn.plot_history(fit)
    assert [line.get_label() for line in mae.lines] == ["training", "validation", "the mean"]
    assert_allclose(loss.lines[0].get_ydata(), fit.history["loss"])
    tiles = pn.plot_weights(fit, shape=(3, 3))
    expected = fit.coef()[[f"i{j}->h2" for j in range(1, 10)]]
    assert_allclose(tiles[1].images[0].get_array().ravel(), expected)
    words = pn.plot_weights(pn.mlp("mood ~ words(text)", reviews, 4, seed=1))
    assert "great" in [label.get_text() for label in words.get_xticklabels()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": "sgd", "learning_rate": 50}, "diverged in epoch 1 with learning_rate=50"),
        ({"optimizer": "bfgs", "dropout": 0.5}, "has no dropout"),
        ({"patience": 3}, "Add validation"),
        ({"validation": 20}, "between 0 and 1"),
        ({"validation": 1e-6}, "too few rows"),
        ({"hidden": ()}, "at least one layer"),
        ({"hidden": (10, 0)}, "each size in hidden"),
        ({"hidden": (10**5, 10**5)}, "over the limit"),
        ({"dropout": 1}, "below 1"),
        ({"activation": "ReLU"}, "Did you mean 'relu'"),
        ({"output": "logistic"}, "O3 runs from 1 to 38"),
    ],
)
def test_bad_arguments(ozone, options, message):
    with pytest.raises(pn.PynnetError, match=message):
        pn.mlp(OZONE, ozone, seed=1, **options)


def test_a_small_table_trains_long_enough_to_match_a_line():
    rock = pn.datasets.load("rock")
    line = pn.nnet("log(perm) ~ area + peri", rock, 0, skip=True)
    fits = [pn.mlp("log(perm) ~ area + peri", rock, seed=seed) for seed in range(10)]
    assert sum(fit.r_squared > line.r_squared for fit in fits) >= 9


@pytest.mark.parametrize("hidden", [(10, 10), (10, 10, 10, 10)])
def test_logistic_units_learn_a_circle_by_default(hidden):
    accuracies = []
    for seed in range(4):
        x = np.random.default_rng(seed).uniform(-1.5, 1.5, (500, 2))
        fit = pn.mlp(x, np.hypot(*x.T) < 1, hidden, activation="logistic", seed=seed)
        accuracies.append(fit.history["accuracy"].iloc[-1])
    assert np.mean(accuracies) > 0.97  # one that is stuck has 0.65, and would bring this to 0.91


@pytest.mark.parametrize("formula", ["O3 ~ temp + ibh", "O3 ~ temp + words(t) + embed(t, dim=2)"])
def test_logistic_units_start_with_the_function_of_tanh_units(ozone, formula):
    data = ozone.assign(t=np.where(ozone.wind > 5, "windy day", "calm day"))
    logistic, tanh = (
        pn.mlp(formula, data, (5, 4, 3), activation=name, epochs=0, seed=1)
        for name in ("logistic", "tanh")
    )
    np.testing.assert_allclose(logistic.fitted, tanh.fitted)


def test_a_recipe_without_the_choice_of_start_retraces_glorots(ozone):
    fit = pn.mlp("O3 ~ temp", ozone, 3, activation="logistic", epochs=30, seed=1)
    start = replace(fit.recipe, start_as_tanh=False).fit(fit.sample).snapshot(0)
    assert (start.wts == fit.update(activation="tanh", epochs=0).wts).all()


@pytest.mark.filterwarnings("ignore:The fit is no better")
def test_validation_rows_have_their_share_of_rare_ones():
    data = {"x": np.arange(100.0), "y": (np.arange(100) % 20 == 0) * 1}
    for seed in range(10):
        fit = pn.mlp("y ~ x", data, hidden=2, epochs=1, validation=0.2, seed=seed)
        assert data["y"][fit.held_out].sum() == 1
