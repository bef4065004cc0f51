"""A fit's whole story on one self-contained HTML page."""

import platform
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from importlib import metadata, resources
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import flag, whole_number
from pynnet.arrays import Floats, moments
from pynnet.data.folds import most_folds
from pynnet.data.targets import as_cases
from pynnet.display import as_html, counted
from pynnet.errors import PynnetError
from pynnet.evaluate.compare import Comparison, compare
from pynnet.evaluate.confusion import confusion
from pynnet.evaluate.stepwise import Steps
from pynnet.interpret.bootstrap import bootstrap
from pynnet.interpret.effects import effects
from pynnet.interpret.importance import Importance, importance
from pynnet.interpret.interactions import Interactions, interactions
from pynnet.interpret.slopes import slopes
from pynnet.interpret.term_tests import TermTests, term_tests
from pynnet.io.files import FilePath, as_path, replacing
from pynnet.models.code import call_code, literal
from pynnet.models.describe import rows_text
from pynnet.models.fit import Fit, as_fit
from pynnet.plots.history import plot_history
from pynnet.plots.network import plot_network
from pynnet.plots.relevance import plot_relevance
from pynnet.plots.residuals import plot_residuals
from pynnet.plots.restarts import plot_restarts
from pynnet.reporting.findings import (
    baselines_text,
    interactions_text,
    prediction_text,
    predicts_anything,
    variables_text,
)
from pynnet.reporting.markup import figure, paragraph, section, table
from pynnet.rng import RRandom, resolve_seed
from pynnet.version import __version__

_FOLDS, _MOST_CROSSED = 10, 15
_MOST_PANELS, _MOST_VARIABLES = 9, 40
_RESAMPLES, _FEWER_RESAMPLES, _CHEAP_REFIT = 1000, 200, 1_000_000  # the last: rows by weights
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "formulaic", "statsmodels")


def report(
    fit: Any,
    path: FilePath,
    *,
    title: str | None = None,
    resamples: int | None = None,
    comparison: bool = True,
    seed: int | RRandom | None = None,
) -> Path:
    """Write one HTML page that describes a fit, and needs no other file.

    It opens with what was found. Then come effects, the comparison with linear and additive
    models, tests and diagnostics, and last the weights, the search, the seeds and the versions. A
    part that does not apply says why.

    Parameters
    ----------
    fit : Fit
        Any kind.
    path : str or path
        The file to write.
    title : str, optional
        By default, the model and its response.
    resamples : int, optional
        For the bands: 1000, or 200 for an `mlp` or a large fit. 0 leaves the bands out.
        A `bnn` has bands from its draws.
    comparison : bool
        False leaves out the comparison, which refits the model ten times.
    seed : int, optional
        For the resamples, shuffles and folds. Left out, one is drawn and shown on the page.

    Returns
    -------
    pathlib.Path
        The file.
    """
    fit, path = as_fit(fit), as_path(path)
    if not path.parent.is_dir():  # say so before the work, not after
        raise PynnetError(f"There is no folder {str(path.parent)!r} for the report.")
    count = _usual_resamples(fit) if resamples is None else whole_number("resamples", resamples)
    page = _Page(fit, count, resolve_seed(seed), flag("comparison", comparison))
    sections = {
        "Findings": page.findings,
        "Effects": page.effects,
        "Comparison": page.comparison,
        "Importance and tests": page.tests,
        "Relevance": page.relevance,
        "Interactions": page.interactions,
        "Confusion matrix" if _has_confusion(fit) else "Residuals": page.errors,
        "Data": page.data,
        "Model": page.model,
        "Training" if hasattr(fit, "history") else "Restarts": page.search,
        "To repeat this": page.versions,
    }
    heading = escape(title or f"{fit.name} for {fit.design.response.name}")
    style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    body = "\n".join(section(name, content) for name, content in sections.items())
    text = (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{heading}</title>\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<style>{style}</style></head>\n<body><h1>{heading}</h1>\n{body}</body></html>\n"
    )
    with replacing(path) as file:
        file.write(text.encode("utf-8"))
    return path


@dataclass(frozen=True)
class _Page:
    """Each public method yields the HTML of one section; nothing, if it has none."""

    fit: Fit
    resamples: int
    seed: int
    compares: bool

    def findings(self) -> Iterator[str]:
        if self.fit.design.formula is not None:
            yield f"<p><code>{escape(self.fit.design.formula)}</code></p>"
        for sentence in (self._accuracy_text, self._variables_text, self._interactions_text):
            with suppress(PynnetError):  # its own section says why
                yield paragraph(sentence(), "finding")

    def _accuracy_text(self) -> str:
        if not self.compares:
            explained = f"{self.fit.deviance_explained:.0%}"
            return (
                f"The model explains {explained} of the deviance of the rows that it was fitted to."
            )
        result = self._comparison
        name = next(iter(result.models))
        baselines = baselines_text(result, name, self._distinct)
        return f"{prediction_text(self.fit, result, name)} {baselines}"

    def _variables_text(self) -> str:
        try:
            return variables_text(self.fit, self._importance, self._tests, True)
        except PynnetError:
            name = next(iter(self._comparison.models)) if self.compares else None
            useful = name is None or predicts_anything(self._comparison, name)
            return variables_text(self.fit, self._importance, None, useful)

    def _interactions_text(self) -> str:
        return interactions_text(self._interactions, len(self._ranked))

    def model(self) -> Iterator[str]:
        yield self.fit.summary()._repr_html_()
        if members := getattr(self.fit, "members", ()):
            caption = f"The first of the {len(members)} networks that are averaged."
            yield figure(plot_network, members[0], caption=caption)
        elif np.ndim(getattr(self.fit, "wts", 0)) == 1:
            yield figure(plot_network, self.fit, caption="The network's weights.")

    def data(self) -> Iterator[str]:
        variables, weights = self.fit.sample.variables, self.fit.sample.weights
        shown = list(variables)[:_MOST_VARIABLES]
        more = f" These are {len(shown)} of {len(variables):,} variables."
        yield paragraph(rows_text(self.fit.sample) + "." + more * (len(shown) < len(variables)))
        repeated = self.fit.sample.cases.are_counts
        rows = {name: _describe(variables[name], weights, repeated) for name in shown}
        yield pd.DataFrame.from_dict(rows, orient="index").to_html(na_rep="", border=0)

    def search(self) -> Iterator[str]:
        if hasattr(self.fit, "history"):
            yield figure(plot_history, self.fit, caption="The scores after each epoch.")
        elif len(getattr(self.fit, "restarts", ())) > 1 and not hasattr(self.fit, "members"):
            caption = "The criterion at the end of each random start. The lowest is the fit."
            yield figure(plot_restarts, self.fit, caption=caption)

    def relevance(self) -> Iterator[str]:
        if hasattr(self.fit, "relevance"):
            caption = "The size of slope that the prior has learnt to expect of each term."
            yield figure(plot_relevance, self.fit, caption=caption)

    def effects(self) -> Iterator[str]:
        varied = list(effects(self.fit, grid=2).table["variable"].unique())
        if len(varied) > _MOST_PANELS:
            ranked = [name for name in self._importance.table["variable"] if name in varied]
            yield paragraph(f"The {_MOST_PANELS} most important of {len(varied)} variables.")
            varied = ranked[:_MOST_PANELS]
        source: Any = self.fit
        drawn = hasattr(self.fit, "relevance")  # a posterior has its own bands
        if self.resamples and not drawn:
            try:
                source = bootstrap(self.fit, self.resamples, self.seed)
            except PynnetError as reason:
                yield paragraph(f"There are no bands. {reason}", "note")
        curves = effects(source, varied, interval=drawn)
        yield figure(curves.plot, caption=". ".join(n.rstrip(".") for n in curves.notes) + ".")
        found = slopes(source, varied)
        change = f"The average change in {found.label} for each unit of a variable"
        note = f"{change}, or between the two levels named. {found.note}"
        yield table(found.table.drop(columns="statistic"), note)

    def tests(self) -> Iterator[str]:
        yield figure(self._importance.plot, caption=f"{self._importance.label}, on these rows.")
        tests = self._tests
        yield table(
            tests.table.drop(columns="residual_df", errors="ignore"),
            f"{tests.title}.",
            *tests.notes,
        )

    def interactions(self) -> Iterator[str]:
        if len(self.fit.design.variables) > 1:
            found = self._interactions
            notes = "Strength is the interaction's share of the fit's standard deviation."
            yield table(
                found.table[:_MOST_PANELS],
                notes,
                f"The strongest of {counted(len(found.table), 'pair')}; p is not adjusted.",
            )

    def errors(self) -> Iterator[str]:
        if _has_confusion(self.fit):
            matrix = confusion(self.fit)
            yield figure(matrix.plot, caption="The fitted rows, which flatter the model.")
            yield table(matrix.classes)
        else:
            yield figure(plot_residuals, self.fit, caption="The residuals of the fitted rows.")

    def comparison(self) -> Iterator[str]:
        if not self.compares:
            return
        result = self._comparison
        result = replace(result, table=result.table[result.table.index.isin(self._distinct)])
        columns = result.table.filter(
            regex=f"^(cv_{result.scorer.names[1]}|edf|aic)$|cv_{result.scorer.names[0]}"
        )
        same = [name for name in result.models if name not in self._distinct]
        if self.fit.name in same:  # the fit is a baseline, so compare() had to number it
            same.remove(self.fit.name)
            columns = columns.rename({next(iter(result.models)): self.fit.name})
        notes = [f"The {name} model is the same as one of these." for name in same]
        yield table(columns, result.heading.splitlines()[-1] + ".", result.notes, *notes)
        yield figure(result.plot, caption="Each model's error on rows that it has not seen.")

    def versions(self) -> Iterator[str]:
        seeds = {
            "seed of the fit": getattr(self.fit, "seed", None),
            "seed of this report": self.seed,
        }
        versions = {"pynnet": __version__, "Python": platform.python_version()}
        versions |= {name: metadata.version(name) for name in _LIBRARIES}
        # A null model has no function of its own, and a fit from R has no call here.
        if self.fit.training is not None and self.fit.recipe.function != "null":
            yield from self._call()
        facts = (
            f"{name} {value}" for name, value in (seeds | versions).items() if value is not None
        )
        yield as_html("\n".join(facts))

    def _call(self) -> Iterator[str]:
        captured = self.fit.source.lasting(self.fit.sample).captured  # with no data in it
        lines = [f"{name} = {code}" for name, value in captured.items() if (code := literal(value))]
        for line in *lines, call_code(self.fit):
            yield f"<p><code>{escape(line)}</code></p>"
        note = "Names that are not given a value here stand for your own data and functions."
        if isinstance(self.fit.selection, Steps):
            note += " step() chose the terms, and kept only rows that are complete in its scope."
        yield paragraph(note, "note")

    @cached_property
    def _importance(self) -> Importance:
        return importance(self.fit, seed=self.seed)

    @cached_property
    def _tests(self) -> TermTests:
        if len(self.fit.design.terms) > _MOST_VARIABLES:
            raise PynnetError("There are too many terms to test here. Use term_tests(fit).")
        return term_tests(self.fit)

    @cached_property
    def _interactions(self) -> Interactions:
        many = len(self._ranked) > _MOST_CROSSED
        pairs = list(combinations(self._ranked[:_MOST_CROSSED], 2)) if many else None
        return interactions(self.fit, pairs)

    @cached_property
    def _ranked(self) -> list[str]:
        """The variables of the terms, the most important first."""
        held = self.fit.design.term_variables.values()
        return [n for n in self._importance.table["variable"] if any(n in own for own in held)]

    @cached_property
    def _comparison(self) -> Comparison:
        folds = min(_FOLDS, max(most_folds(as_cases(self.fit.sample, self.fit.family)), 2))
        return compare(self.fit, folds=folds, seed=self.seed)

    @cached_property
    def _distinct(self) -> list[str]:
        """The models of the comparison, less any that is the same as an earlier one."""
        fitted: dict[str, Floats] = {}
        for name, model in self._comparison.models.items():
            own = model.predictor.scored(model.sample.inputs)
            if name == "null" or not any(
                np.allclose(own, seen, 1e-4, 1e-7 * np.abs(own).max()) for seen in fitted.values()
            ):
                fitted[name] = own
        return list(fitted)


def _has_confusion(fit: Fit) -> bool:
    """Tell whether a fit's errors are best shown as a confusion matrix, and not as residuals."""
    return bool(fit.lev) and not fit.family.has_percentiles(trials=False)


def _usual_resamples(fit: Fit) -> int:
    if (wts := getattr(fit, "wts", None)) is None:
        return 0
    cheap = not hasattr(fit, "history") and len(fit.sample) * wts.size <= _CHEAP_REFIT
    return _RESAMPLES if cheap else _FEWER_RESAMPLES


def _describe(values: Any, weights: Any, repeated: bool) -> dict[str, str]:
    """Summarise one variable; texts and matrices get an empty row."""
    if isinstance(values, pd.Categorical):
        known = values.codes >= 0
        counts = np.bincount(values.codes[known], weights[known], len(values.categories))
        share = f"{counts.max() / counts.sum():.0%}"
        return {
            "levels": str(len(counts)),
            "commonest": f"{values.categories[counts.argmax()]} ({share})",
        }
    if values.ndim > 1 or values.dtype == object:
        return {"mean": ""}
    known = np.isfinite(values) & (weights > 0)
    values, weights = values[known], weights[known]
    (mean,), (spread,) = moments(values[None], weights)
    cases = weights.sum() if repeated else len(values)
    spread *= np.sqrt(cases / max(cases - 1, 1))
    figures = {"mean": mean, "sd": spread, "least": values.min(), "greatest": values.max()}
    return {name: f"{figure:.4g}" for name, figure in figures.items()}
