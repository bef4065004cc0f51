"""Results as tables for a paper, and for other libraries."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import pynnet as pn
from pynnet.typeset import Cells

PENGUINS = pn.datasets.load("penguins").dropna().assign(male=lambda d: d.sex == "male")
BIRTHS = pn.datasets.load("birthwt")


def results():
    fit = pn.nnet("species ~ body_mass_g + island + male + factor(year)", PENGUINS, 2, seed=1)
    logit, folds = pn.multinom("race ~ lwt + smoke", BIRTHS), {"folds": 2, "seed": 1}
    yield from (
        pn.effects(fit),
        pn.effects(fit, ["island", "male", "year"]),
        pn.effects(fit, by="male"),
    )
    yield from (pn.slopes(fit, by="sex"), pn.importance(fit), pn.bootstrap(fit, 4, seed=1))
    yield from (f(logit) for f in (pn.term_tests, pn.interactions, pn.anova, pn.drop1, pn.score))
    yield from (f(logit) for f in (pn.confusion, pn.roc, pn.calibration))
    yield from (
        pn.cross_validate(logit, **folds),
        pn.compare(logit, **folds),
        pn.split(BIRTHS, stratify="race"),
    )
    yield from (pn.tune("bwt ~ lwt", BIRTHS, 1, 0.1, **folds), pn.linear("bwt ~ lwt", BIRTHS))
    yield pn.additive("bwt ~ lwt", BIRTHS)


def test_every_result_gives_latex_markdown_polars_and_parquet(tmp_path):
    for result in results():
        table = result.table
        assert (
            result.to_latex().count(r" \\")
            == result.to_markdown().count("\n") - 1
            == len(table) + 1
        )
        assert "_" not in result.to_markdown().splitlines()[0]
        assert pl.from_pandas(table).shape == table.shape
        table.to_parquet(tmp_path / "table.parquet")
        assert pd.read_parquet(tmp_path / "table.parquet").shape == table.shape


def test_digits_and_escapes():
    data = pd.DataFrame({"y": BIRTHS.bwt / 1e3, "50%_of|x": BIRTHS.lwt * 1e3})
    fit = pn.linear("y ~ `50%_of|x`", data)
    (estimate, error), row = (
        fit.coef_table().iloc[1, :2],
        fit.to_latex().splitlines()[5].split(" & "),
    )
    assert row[0] == r"\textasciigrave{}50\%\_of\textbar{}x\textasciigrave{}"
    assert "Std. error" in fit.to_latex()
    assert row[1:3] == [rf"${value * 1e6:.2f} \times 10^{{-6}}$" for value in (estimate, error)]
    assert r"50%\_of\|x" in fit.to_markdown() and "| < 0.001 |" in fit.to_markdown()
    assert "| b-\\>o |" in pn.nnet("y ~ .", data, 1, seed=1).to_markdown()


@pytest.mark.parametrize("function", [pn.multinom, pn.linear])
def test_statsmodels_names_and_maketables(function):
    import maketables

    fit, theirs = (
        function("low ~ lwt + smoke", BIRTHS),
        smf.logit("low ~ lwt + smoke", BIRTHS).fit(disp=0),
    )
    for name in ("params", "bse", "tvalues", "pvalues", "llf", "aic"):
        assert_allclose(getattr(fit, name), getattr(theirs, name), rtol=1e-5)
    assert_allclose(fit.conf_int(0.1), theirs.conf_int(0.1), rtol=1e-5)
    side_by_side = maketables.ETable([fit, pn.multinom("race ~ lwt", BIRTHS)]).make(type="tex")
    for text in (f"{theirs.params['smoke']:.3f}", f"({theirs.bse['smoke']:.3f})", "189", "low"):
        assert text in side_by_side


def test_predictions_go_straight_into_a_polars_frame(penguins):
    frame, fit = pl.from_pandas(penguins), pn.multinom("island ~ body_mass_g", penguins)
    joined = frame.with_columns(fit.predict(frame, "probs"), guess=fit.predict(frame))
    assert_allclose(joined["Dream"], fit.predict(penguins, "probs")["Dream"])
    assert joined["guess"].null_count() == joined["Dream"].null_count() == 2
    assert joined["guess"].drop_nulls().to_list() == fit.predict(penguins).dropna().tolist()
    assert "lower_Dream" in frame.with_columns(fit.predict(frame, "probs", "confidence")).columns


LABELS = [
    *("*", "**", "[1]", "≤18", "≥65", "α", "ΔΩ", "CO₂", "m²", "5\u2009µg", "Zürich", "−1"),
    *("@home", "a:b:c", "1--2", "a...", "it's", '"q"', "!`", "<b>", "$x$", "a_b_", "~a^2^", "&lt;"),
]


def labelled(labels):
    return Cells.of(pd.DataFrame({"estimate": 1.5}, labels))


def test_labels_are_escaped():
    cells = labelled(["**", "≤18", "α", "CO₂", "u\u0308", "@home"])
    found = [line.split(" & ")[0] for line in cells.latex().splitlines()[4:9]]
    assert found == ["{*}{*}", r"$\leq$18", r"$\alpha$", r"CO\textsubscript{2}", "ü"]
    assert r"| \@home |" in cells.markdown()


@pytest.mark.skipif(not shutil.which("pandoc"), reason="Pandoc is not installed")
@pytest.mark.parametrize("dialect", ["markdown", "gfm"])
def test_pandoc_reads_labels_as_plain_text(dialect):
    text = labelled(LABELS).markdown().encode()
    done = subprocess.run(["pandoc", "-f", dialect, "-t", "json"], input=text, capture_output=True)
    rows = json.loads(done.stdout)["blocks"][0]["c"][4][0][3]
    found = [row[1][0][4][0]["c"] for row in rows]
    assert found == [[{"t": "Str", "c": label}] for label in LABELS]


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="LaTeX is not installed"
)
def test_pdflatex_sets_labels(tmp_path):
    signs = "αβγδεζηθικλμνξοπρςστυφχψωΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ≤≥≠⩽⩾≦≧≪≫≡≈∼∝∞√∆∑∈∅∪∩∂⋅∗↔⇒ϕϑ′″±×°→‰"
    table = labelled([*LABELS, *(signs[k : k + 20] for k in range(0, len(signs), 20))]).latex()
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(start + table + r"\end{document}", encoding="utf-8")
    for command in "pdflatex -halt-on-error a.tex", "pdftotext -layout a.pdf":
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    words = (tmp_path / "a.txt").read_text("utf-8").split()
    assert {"*", "**", "[1]", "≤18", "α", "@home", "1--2", '"q"', "<b>"} <= set(words)


def test_close_labels_stay_distinct():
    data = BIRTHS.assign(dose=np.where(BIRTHS.smoke, 7.001, 7.004))
    fit = pn.linear("bwt ~ lwt + dose", data)
    for result in (
        pn.slopes(fit, "lwt", by="dose"),
        pn.slopes(fit, "lwt", at={"dose": [7.001, 7.004]}),
        pn.effects(fit, "lwt", by="dose"),
        pn.effects(fit, "dose"),
    ):
        for text in result.to_markdown(), result.to_latex():
            assert "7.001" in text and "7.004" in text
    assert [row[0] for row in labelled([1e7 + 0.1, 1e7 + 0.2]).rows] == ["10000000.1", "10000000.2"]


def test_maketables_counts_the_cases_of_a_table():
    import maketables

    housing = pn.datasets.load("housing")
    wide = housing.pivot_table("Freq", ["Infl", "Type", "Cont"], "Sat", observed=True).reset_index()
    for fit in (
        pn.multinom("Sat ~ Infl + Type + Cont", housing, weights="Freq"),
        pn.multinom("cbind(Low, Medium, High) ~ Infl + Type + Cont", wide),
        pn.linear("I(Sat == 'High') ~ Infl", housing, weights="Freq", weights_type="frequency"),
    ):
        assert fit.nobs == housing.Freq.sum() == 1681
        assert "1,681" in maketables.ETable([fit]).make(type="tex")
    surveyed = pn.multinom("Sat ~ Infl", housing, weights="Freq", weights_type="sampling")
    assert surveyed.nobs == len(housing)


@pytest.mark.parametrize(
    ("response", "family", "peer"),
    [
        ("low", None, smf.logit),
        ("race", "classes", smf.mnlogit),
        ("ftv", "poisson", smf.poisson),
        ("ftv", "negative_binomial", smf.negativebinomial),
    ],
)
def test_prsquared_is_mcfaddens(response, family, peer):
    formula = f"{response} ~ age + smoke"
    offset = {"offset": np.log(BIRTHS.lwt / 100)} if response == "ftv" else {}
    theirs = peer(formula, BIRTHS, **offset).fit(disp=0, method="newton")
    if family == "classes":
        fit = pn.multinom(formula, BIRTHS)
    else:
        fit = pn.linear(formula + " + offset(log(lwt / 100))" * bool(offset), BIRTHS, family=family)
    assert fit.llnull == pytest.approx(theirs.llnull, rel=1e-7)
    assert fit.prsquared == pytest.approx(theirs.prsquared, rel=1e-5)


def test_a_continuous_response_has_no_prsquared():
    for family in "gaussian", "gamma":
        assert pn.linear("bwt ~ lwt", BIRTHS, family=family).prsquared is None
