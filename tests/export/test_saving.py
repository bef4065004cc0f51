import io
import json
import os
import pickle
import re
import warnings
import zipfile
from dataclasses import fields
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from export.write_fixtures import answers_of, make_fits, make_rows, new_rows
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import pynnet as pn
from pynnet import PynnetError
from pynnet.io import schema
from pynnet.models.fit import Fit

KEPT = sorted((Path(__file__).parent / "saved").glob("*/*.pynnet"))
KINDS = sorted({path.stem for path in KEPT})
ROWS = make_rows()


@pytest.fixture(scope="module")
def fits():
    with warnings.catch_warnings():  # so small an mlp may learn nothing, and is saved all the same
        warnings.filterwarnings("ignore", "The fit is no better")
        return make_fits(ROWS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.pynnet"


def reloaded(fit, path, **options):
    pn.save(fit, path)
    return pn.load(path, **options)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_comes_back_the_same(kind, fits, path):
    fit, new = fits[kind], new_rows(ROWS)
    summary = str(fit.summary())
    for copy in (reloaded(fit, path), pickle.loads(pickle.dumps(fit))):
        assert type(copy) is type(fit) and type(copy.recipe) is type(fit.recipe)
        assert copy.predict(new, type="raw").equals(fit.predict(new, type="raw"))
        assert copy.residuals.equals(fit.residuals)
        assert str(copy.summary()) == summary
        assert not hasattr(copy, "wts") or not copy.wts.flags.writeable
    assert set(vars(pickle.loads(pickle.dumps(fit)))) == {field.name for field in fields(fit)}
    assert not any(b"private" in content for content in members(path).values())


@pytest.mark.parametrize("file", KEPT, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_kept_files_still_load(file):
    answers = json.loads((file.parent / "expected.json").read_bytes())
    predicted = pn.load(file).predict(pd.DataFrame(answers["rows"]), type="raw")
    assert_allclose(predicted, answers["predictions"][file.stem], rtol=1e-10)


def figures(text):
    return [float(word) for word in re.findall(r"-?\d+\.\d+(?:e-?\d+)?", text)]


@pytest.mark.parametrize("file", KEPT, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_kept_files_answer_as_the_release_that_wrote_them_did(file, path):
    new = pd.DataFrame(json.loads((file.parent / "expected.json").read_bytes())["rows"])
    expected = json.loads((file.parent / "answers.json").read_bytes())[file.stem]
    found = answers_of(reloaded(pn.load(file), path), new)
    # A summary may gain lines. That of this linear model now has R's small-sample factor.
    shown = np.array(figures(found["summary"]))
    summary = expected.pop("summary")
    if file.stem == "bnn" and "with 95% limits" not in summary:  # its relevances had quartiles
        summary = re.sub(r"(?m)^([xz] +\S+) +\S+ +\S+", r"\1", summary)
    for figure in figures(summary) * (file.stem != "linear"):
        assert np.isclose(shown, figure, rtol=1e-6).any(), figure
    if file.match("format-2/linear_counts.*"):  # that release's refits held theta fixed
        del expected["bootstrap"]
    for name, values in expected.items():
        # Searches stop at a tolerance, so another processor's end a little apart.
        assert_allclose(found[name], values, atol=1e-9 if name == "effects" else 0.02, err_msg=name)


def test_no_kind_of_fit_is_left_out(fits):
    def leaves(kind):
        below = kind.__subclasses__()
        return {leaf for each in below for leaf in leaves(each)} if below else {kind}

    # compare() wraps other libraries' models as fits, for its own use.
    ours = {kind for kind in leaves(Fit) if kind.__module__.startswith("pynnet")}
    ours -= {kind for kind in ours if kind.__module__ == "pynnet.evaluate.external"}
    assert ours == {type(fit) for fit in fits.values()} == {k.fit for k in schema.KINDS.values()}
    assert set(fits) == set(KINDS)


@pytest.mark.parametrize("kind", ["nnet", "mlp"])
def test_the_optimisers_state_is_optional(kind, fits, path):
    pn.save(fits[kind], path)
    document = json.loads(members(path)["fit.json"])
    del document["optimiser"]
    rewrite(path, members(path) | {"fit.json": json.dumps(document)})
    assert_array_equal(pn.load(path).fitted, fits[kind].fitted)
    assert pn.load(path).value == fits[kind].value


def test_a_loaded_fit_can_be_worked_with(fits, path):
    for kind, work in {
        "nnet": lambda fit: fit.update(size=1).wts,
        "nnet_offset": lambda fit: fit.predict(ROWS, interval="confidence"),
        "multinom": lambda fit: fit.update(". ~ . - g").standard_errors,
        "avnnet": lambda fit: fit.update(repeats=3).wts,
        "tuned": lambda fit: pn.cross_validate(fit, 2, seed=1).table,
        "tuned_average": lambda fit: fit.update(size=1).wts,
        "mlp": lambda fit: fit.update(epochs=30).train(3).history,
        "mlp_text": lambda fit: fit.snapshot(3).wts,
    }.items():
        assert_array_equal(work(reloaded(fits[kind], path)), work(fits[kind]))


def test_arguments_of_any_usual_type(path):
    first = pn.nnet("y ~ x", ROWS, 1, decay=[0.1] * 4, seed=pn.RRandom(3, 8))
    second = first.update(Wts=first.coef(), mask=np.array([True, True, False, True]))
    for fit in (first, second):
        assert_array_equal(reloaded(fit, path).update().wts, fit.update().wts)


def test_fits_to_arrays(path):
    x, y = ROWS[["x", "z"]].to_numpy(), ROWS["cls"].to_numpy()
    sparse = pn.mlp(csr_array(x), y, hidden=(3,), epochs=50, learning_rate=0.03, seed=1)
    for fit, rows in (pn.multinom(x, y), x), (sparse, csr_array(x)):
        assert_array_equal(reloaded(fit, path).predict(rows, "probs"), fit.predict(rows, "probs"))


def test_functions_are_passed_and_never_stored(path):
    def double(x):
        return 2 * x

    fit = pn.nnet("y ~ double(x)", ROWS, 1, decay=0.1, seed=1)
    assert reloaded(fit, path, functions={"double": double}).predict(ROWS).equals(fit.predict(ROWS))
    with pytest.raises(PynnetError, match="your function double"):
        pn.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format": 3', b'"format": 4', "Upgrade pynnet"),
        (b'"kind": "nnet"', b'"kind": "Path"', "damaged"),
        (b'"text": "ns(', b'"text": "print(', "not built in"),
        (b'"text": "ns(', b'"text": "np.load(', "not built in"),
        (b'"hidden": [2]', b'"hidden": [200]', "the weights"),
        (b'"size": 2', b'"size": 3', "the network"),
        (b'"size": 2', b'"size": "two"', "whole number"),
        (b'"name": "gaussian"', b'"name": "multinomial"', "damaged"),
    ],
)
def test_an_edited_file_is_refused(old, new, message, fits, path):
    pn.save(fits["nnet"], path)
    rewrite(path, {name: content.replace(old, new) for name, content in members(path).items()})
    with pytest.raises(PynnetError, match=message):
        pn.load(path)


def test_a_text_term_without_its_expression_is_refused(fits, path):
    pn.save(fits["mlp_text"], path)
    document = json.loads(members(path)["fit.json"])
    document["predictor"]["design"]["bags"][1][1]["tree"] = None
    rewrite(path, members(path) | {"fit.json": json.dumps(document)})
    with pytest.raises(PynnetError, match="the terms"):
        pn.load(path)


@pytest.mark.parametrize("kind", ["nnet", "multinom", "avnnet", "mlp", "mlp_text"])
def test_arrays_that_kernels_read_must_agree(kind, fits, path):
    pn.save(fits[kind], path)
    contents, names = members(path), set()

    def note(entry):
        read = ("x", "y", "weights", "wts", "theta", "averages", "x_scale", "held_out")
        names.update(entry[k]["array"] for k in read if isinstance(entry.get(k), dict))
        return entry

    json.loads(contents["fit.json"], object_hook=note)
    assert len(names) > 3
    for name in names:
        rewrite(path, contents | {name: npy(np.load(io.BytesIO(contents[name]))[:-1])})
        with pytest.raises(PynnetError, match="disagree"):
            pn.load(path)


def test_a_changed_byte_is_refused_or_harmless(fits, path):
    fit, refused = fits["nnet"], 0
    pn.save(fit, path)
    whole = path.read_bytes()
    for at in np.random.default_rng(0).integers(len(whole), size=200):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert_array_equal(pn.load(path).fitted, fit.fitted)
        except PynnetError:
            refused += 1
    assert refused > 150


def test_other_files_are_refused(fits, path):
    pn.save(fits["nnet"], path)
    contents, cut = members(path), path.read_bytes()[:-40]
    rewrite(path, contents | {"arrays/0.npy": npy(np.array([{}], object))})
    for content in (path.read_bytes(), cut, b"", pickle.dumps(fits["nnet"])):
        path.write_bytes(content)
        with pytest.raises(PynnetError, match="damaged"):
            pn.load(path)
    with pytest.raises(PynnetError, match="takes a fit"):
        pn.save(path, fits["nnet"])


def test_a_failed_save_keeps_the_old_file(fits, path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left")

    pn.save(fits["nnet"], path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        pn.save(fits["mlp"], path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_loaded_fit_updates_with_its_subset_and_contrasts(penguins, tmp_path):
    rows = {"subset": "year > 2007", "contrasts": {"island": "contr.sum"}, "na_action": "exclude"}
    fit = pn.multinom("sex ~ body_mass_g + island", penguins, **rows)
    pn.save(fit, tmp_path / "fit.pynnet")
    again = pn.load(tmp_path / "fit.pynnet").update(data=penguins)
    assert again.fitted_values.equals(fit.fitted_values)
    assert again.coefnames == ["body_mass_g", "island1", "island2"]


def places(stored, above=()):
    keys = stored if isinstance(stored, dict) else range(len(stored[:2]))
    for key in keys:
        yield (*above, key)
        if isinstance(stored[key], dict | list):
            yield from places(stored[key], (*above, key))


@pytest.mark.filterwarnings("ignore")  # an edited number may overflow
@pytest.mark.parametrize("kind", KINDS)
def test_any_edited_field_gives_a_fit_that_works_or_a_message(kind, fits, path):
    pn.save(fits[kind], path)
    contents, random, refused = members(path), np.random.default_rng(0), 0
    edits = [None, "x", -1, 0, 7, 1.5, True, [], {}, ["x"], {"array": "arrays/1.npy"}]
    every = list(places(json.loads(contents["fit.json"])))
    for k in random.permutation(len(every))[:60]:
        document = json.loads(contents["fit.json"])
        *above, key = every[k]
        reduce(getitem, above, document)[key] = edits[random.integers(len(edits))]
        rewrite(path, contents | {"fit.json": json.dumps(document)})
        try:
            fit = pn.load(path)
            fit.predict(new_rows(ROWS)), fit.predict(), str(fit), str(fit.summary())
        except PynnetError:
            refused += 1
    assert refused > 30
