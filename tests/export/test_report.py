import re
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import pynnet as pn
from pynnet.reporting.page import _Page


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_complete_self_contained_and_repeatable(ozone, tmp_path):
    fit = pn.nnet("O3 ~ temp + ibh", ozone, 2, decay=0.001, seed=77)
    page = Page(pn.report(fit, tmp_path / "a.html", seed=5))
    assert page.tags.count("h2") == 10
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"] * 6
    for expected in (
        "b->h1",
        "21115.41",
        "additive",
        "seed=77",
        "bootstrap intervals",
        np.__version__,
    ):
        assert expected in page.text
    assert f"{ozone.temp.std():.4g}" in page.text
    assert "Left out" not in page.text
    assert pyplot.get_fignums() == []
    assert Page(pn.report(fit, tmp_path / "b.html", seed=5)).text == page.text


def test_names_and_labels_stay_text(iris, tmp_path):
    name, label = "<b>$a_1^$", "<script>$x^$"
    data = iris.rename(columns={"Petal.Width": name}).replace("setosa", label)
    fit = pn.nnet(f"Species ~ `{name}`", data, 2, decay=0.1, standardize=True, seed=1)
    page = Page(pn.report(fit, tmp_path / "a.html", title="<i>", resamples=20))
    assert not {"b", "i", "script"} & set(page.tags)
    assert name in page.text
    assert label in page.text


TEXTS = {"y": ["a", "b"] * 30, "text": ["good film", "bad film"] * 30}
KINDS = {
    "separated": (lambda d: pn.multinom("Species ~ .", d), "There are no bands"),
    "avnnet": (lambda d: pn.avnnet("Petal.Width ~ Species", d, 1, decay=0.1), "of the 5 networks"),
    "arrays": (lambda d: pn.mlp(d.iloc[:, :2].to_numpy(), d.iloc[:, 2:4].to_numpy()), "Training"),
    "text": (lambda d: pn.mlp("y ~ words(text)", TEXTS, epochs=5), "Confusion matrix"),
    "tuned": (lambda d: pn.tune("Petal.Width ~ Petal.Length", d, [1], [0.1, 1]), "tuned"),
    "baseline": (lambda d: pn.compare(pn.nnet("Petal.Width ~ .", d, 1))["additive"], "Effects"),
}


@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_fit(iris, tmp_path, kind):
    make, expected = KINDS[kind]
    page = Page(pn.report(make(iris), tmp_path / "a.html", resamples=5))
    assert expected in page.text
    assert page.tags.count("img") >= 3


def test_a_missing_folder_is_named(ozone, tmp_path):
    with pytest.raises(pn.PynnetError, match="no folder"):
        pn.report(pn.nnet("O3 ~ temp", ozone, 0, skip=True), tmp_path / "nowhere" / "a.html")


def test_the_page_opens_with_what_was_found(tmp_path):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.uniform(-2, 2, (300, 3)), columns=["a", "b", "idle"])
    data["y"] = 2 * data.a + data.a * data.b + random.normal(size=300)
    fit = pn.nnet("y ~ .", data, 3, seed=1)
    text = Page(pn.report(fit, tmp_path / "a.html", resamples=0, seed=1)).text
    found = text[text.index("Findings") : text.index("The data show interactions") + 40]
    true_share = 1 - 1 / data.y.var()
    assert int(re.search(r"explains (\d+)%", found)[1]) == pytest.approx(100 * true_share, abs=3)
    for words in "better than the linear", "better than the additive", "a and b", "sign of idle":
        assert words in found
    assert found.endswith("a with b (p ") and text.index("Interactions") < text.index("b->h1")


def test_a_multinom_is_listed_once(tmp_path):
    fit = pn.multinom("race ~ lwt + age", pn.datasets.load("birthwt"))
    page = pn.report(fit, tmp_path / "a.html", resamples=0, seed=1).read_text("utf-8")
    assert ">multinom</td>" in page and ">linear</td>" not in page


def test_a_failed_report_keeps_the_old_file(ozone, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left")

    (path := tmp_path / "a.html").write_bytes(b"the old report")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        pn.report(pn.linear("O3 ~ temp", ozone), path, resamples=0, comparison=False)
    assert path.read_bytes() == b"the old report" and list(tmp_path.iterdir()) == [path]


def test_findings_say_when_pairs_were_left_untested_and_few_groups_still_compare(tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 17))).add_prefix("x")
    data["y"], groups = data.sum(axis=1) + np.random.default_rng(1).normal(size=300), np.arange(300)
    page = pn.report(pn.linear("y ~ .", data), tmp_path / "a.html", resamples=0, seed=1)
    assert "Only 105 of the 136 pairs were tested" in page.read_text("utf-8")
    grouped = pn.linear("y ~ x0", data, groups=groups % 5)
    page = pn.report(grouped, tmp_path / "a.html", resamples=0, seed=1)
    assert "On rows that it has not seen" in page.read_text("utf-8")


BIRTHS = pn.datasets.load("birthwt").assign(w=lambda d: 1 + d.ftv, clinic=np.arange(189) % 9)
OWN = {
    **{name: getattr(pn, name) for name in pn.__all__},
    **{"data": BIRTHS, "x": BIRTHS[["age", "lwt"]].to_numpy(), "y": BIRTHS.bwt.to_numpy()},
    **{"weights": BIRTHS.age / 7, "groups": BIRTHS.clinic.to_numpy(), "subset": BIRTHS.age > 18},
    "validation": BIRTHS[:40],
}
ROWS = "weights='w', weights_type='frequency', groups='clinic', subset='age > least'"
CALLS = [
    f"nnet('bwt ~ I(age^power) + lwt', data, 2, {ROWS})",
    f"multinom('race ~ age', data, reference=2, {ROWS})",
    f"linear('ftv ~ age', data, family='poisson', {ROWS}, na_action='exclude')",
    f"additive('bwt ~ age', data, {ROWS})",
    f"avnnet('bwt ~ age', data, 1, decay=0.1, repeats=2, bag=True, {ROWS})",
    f"bnn('bwt ~ age', data, 2, chains=1, draws=10, {ROWS})",
    f"tune('bwt ~ age', data, [1], [0.1, 1], folds=2, {ROWS}).best",
    f"compare(nnet('low ~ age', data, 1, decay=0.1, {ROWS}), folds=2)['linear']",
    "linear('bwt ~ age', data, weights=weights, groups=groups, subset=subset)",
    "linear('bwt ~ factor(race)', data, contrasts={'factor(race)': 'sum'}, subset=slice(9, 150))",
    "linear('bwt ~ factor(race)', data, contrasts={'factor(race)': np.eye(3)[:, :2]})",
    "linear('ftv ~ age', data, family='ordinal')",
    "linear('cut(bwt, 3) ~ I(bwt / 1000)', data)",
    "nnet(x, y, 1, decay=np.full(5, 0.1), seed=RRandom(1, 12))",
    "nnet(x, y, 1, Wts=np.arange(5) / 90, mask=np.arange(5) > 0)",
    "mlp('bwt ~ age', data, 3, epochs=20, validation=validation, patience=1)",
    "mlp('bwt ~ age', data, 3, epochs=2).train(2)",
    "step(multinom('low ~ lwt + ftv', data, weights='smoke'))",
]


def repeated(fit):
    """Run the report's code, with nothing but the data and pynnet's names."""
    html = "".join(_Page(fit, 0, 1, False).versions())
    *lines, call = map(unescape, re.findall("<code>(.*?)</code>", html))
    exec("\n".join([*lines, f"again = {call}"]), names := dict(OWN))
    return names["again"]


@pytest.mark.filterwarnings("ignore::pynnet.PynnetWarning")
@pytest.mark.parametrize("call", CALLS, ids=range(len(CALLS)))
def test_the_reports_call_repeats_the_fit(call, tmp_path):
    fit = eval(call, OWN | {"np": np, "least": 17, "power": 2})
    pn.save(fit, tmp_path / "fit.pynnet")
    for again in repeated(fit), repeated(pn.load(tmp_path / "fit.pynnet")):
        assert_allclose(again.fitted, fit.fitted, rtol=1e-10)
        assert again.coefnames == fit.coefnames
        for name in "rows", "weights", "weights_type", "groups":
            assert np.array_equal(getattr(again.sample, name), getattr(fit.sample, name))
