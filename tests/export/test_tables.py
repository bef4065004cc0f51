"""Results as tables for a paper, and for other libraries."""

import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import pynnet as pn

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
    assert row[0] == r"`50\%\_of\textbar{}x`" and "Std. error" in fit.to_latex()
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
