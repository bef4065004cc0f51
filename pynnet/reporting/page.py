"""A fit's whole story on one self-contained HTML page."""

import base64
import io
import platform
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from html import escape
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import flag, whole_number
from pynnet.arrays import moments
from pynnet.display import as_html
from pynnet.errors import PynnetError, PynnetWarning
from pynnet.evaluate.compare import compare
from pynnet.evaluate.confusion import confusion
from pynnet.interpret.bootstrap import bootstrap
from pynnet.interpret.effects import effects
from pynnet.interpret.importance import Importance, importance
from pynnet.interpret.slopes import slopes
from pynnet.io.files import FilePath, as_path
from pynnet.models.describe import rows_text
from pynnet.models.fit import Fit, as_fit
from pynnet.plots.history import plot_history
from pynnet.plots.network import plot_network
from pynnet.plots.relevance import plot_relevance
from pynnet.plots.residuals import plot_residuals
from pynnet.plots.restarts import plot_restarts
from pynnet.rng import RRandom, resolve_seed
from pynnet.version import __version__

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

    It has the model and data, the search, the diagram, effects with bootstrap bands,
    importance, residuals or the confusion matrix, the comparison with linear and additive
    models, and the seeds and versions. A part that does not apply says why.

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
    page = _Page(fit, count, resolve_seed(seed))
    sections = {
        "Model": page.model,
        "Data": page.data,
        "Training" if hasattr(fit, "history") else "Restarts": page.search,
        "Diagram": page.diagram,
        "Relevance": page.relevance,
        "Effects": page.effects,
        "Importance": page.importance,
        "Confusion matrix" if fit.lev else "Residuals": page.errors,
        **({"Comparison": page.comparison} if flag("comparison", comparison) else {}),
        "To repeat this": page.versions,
    }
    heading = escape(title or f"{fit.name} for {fit.design.response.name}")
    style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    body = "\n".join(_section(name, content) for name, content in sections.items())
    path.write_text(
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{heading}</title>\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<style>{style}</style></head>\n<body><h1>{heading}</h1>\n{body}</body></html>\n",
        encoding="utf-8",
    )
    return path


class _Page:
    """Each public method yields the HTML of one section; nothing, if it has none."""

    def __init__(self, fit: Fit, resamples: int, seed: int) -> None:
        self.fit, self.resamples, self.seed = fit, resamples, seed

    def model(self) -> Iterator[str]:
        if self.fit.design.formula is not None:
            yield f"<p><code>{escape(self.fit.design.formula)}</code></p>"
        yield self.fit.summary()._repr_html_()

    def data(self) -> Iterator[str]:
        variables, weights = self.fit.sample.variables, self.fit.sample.weights
        shown = list(variables)[:_MOST_VARIABLES]
        more = f" These are {len(shown)} of {len(variables):,} variables."
        yield _paragraph(rows_text(self.fit.sample) + "." + more * (len(shown) < len(variables)))
        repeated = self.fit.sample.weights_type == "frequency"
        rows = {name: _describe(variables[name], weights, repeated) for name in shown}
        yield pd.DataFrame.from_dict(rows, orient="index").to_html(na_rep="", border=0)

    def search(self) -> Iterator[str]:
        if hasattr(self.fit, "history"):
            yield _figure(plot_history, self.fit, caption="The scores after each epoch.")
        elif len(getattr(self.fit, "restarts", ())) > 1 and not hasattr(self.fit, "members"):
            caption = "The criterion at the end of each random start. The lowest is the fit."
            yield _figure(plot_restarts, self.fit, caption=caption)

    def diagram(self) -> Iterator[str]:
        if members := getattr(self.fit, "members", ()):
            caption = f"The first of the {len(members)} networks that are averaged."
            yield _figure(plot_network, members[0], caption=caption)
        elif hasattr(self.fit, "network"):
            yield _figure(plot_network, self.fit, caption="The network's weights.")

    def relevance(self) -> Iterator[str]:
        if hasattr(self.fit, "relevance"):
            caption = "The size of slope that the prior has learnt to expect of each term."
            yield _figure(plot_relevance, self.fit, caption=caption)

    def effects(self) -> Iterator[str]:
        varied = list(effects(self.fit, grid=2).table["variable"].unique())
        if len(varied) > _MOST_PANELS:
            ranked = [name for name in self._importance.table["variable"] if name in varied]
            yield _paragraph(f"The {_MOST_PANELS} most important of {len(varied)} variables.")
            varied = ranked[:_MOST_PANELS]
        source: Any = self.fit
        drawn = hasattr(self.fit, "relevance")  # a posterior has its own bands
        if self.resamples and not drawn:
            try:
                source = bootstrap(self.fit, self.resamples, self.seed)
            except PynnetError as reason:
                yield _paragraph(f"There are no bands. {reason}", "note")
        curves = effects(source, varied, interval=drawn)
        yield _figure(curves.plot, caption=". ".join(n.rstrip(".") for n in curves.notes) + ".")
        yield slopes(source, varied)._repr_html_()
        if source is not self.fit:
            yield source._repr_html_()

    def importance(self) -> Iterator[str]:
        yield _figure(self._importance.plot, caption=f"{self._importance.label}, on these rows.")

    def errors(self) -> Iterator[str]:
        if self.fit.lev:
            matrix = confusion(self.fit)
            yield _figure(matrix.plot, caption="The fitted rows, which flatter the model.")
            yield matrix._repr_html_()
        else:
            yield _figure(plot_residuals, self.fit, caption="The residuals of the fitted rows.")

    def comparison(self) -> Iterator[str]:
        result = compare(self.fit, seed=self.seed)
        yield result._repr_html_()
        yield _figure(result.plot, caption="Each model's error on rows that it has not seen.")

    def versions(self) -> Iterator[str]:
        seeds = {
            "seed of the fit": getattr(self.fit, "seed", None),
            "seed of this report": self.seed,
        }
        versions = {"pynnet": __version__, "Python": platform.python_version()}
        versions |= {name: metadata.version(name) for name in _LIBRARIES}
        given = [
            f"{name}={value.tolist() if isinstance(value, np.ndarray) else value!r}"
            for name, value in self.fit.recipe.arguments.items()
        ]
        if self.fit.training is not None:
            call = f"{self.fit.recipe.function}({', '.join(['...', *given])})"
            yield f"<p><code>{escape(call)}</code></p>"
        facts = (
            f"{name} {value}" for name, value in (seeds | versions).items() if value is not None
        )
        yield as_html("\n".join(facts))

    @cached_property
    def _importance(self) -> Importance:
        return importance(self.fit, seed=self.seed)


def _usual_resamples(fit: Fit) -> int:
    if (wts := getattr(fit, "wts", None)) is None:
        return 0
    cheap = not hasattr(fit, "history") and fit.nobs * wts.size <= _CHEAP_REFIT
    return _RESAMPLES if cheap else _FEWER_RESAMPLES


def _section(name: str, content: Callable[[], Iterator[str]]) -> str:
    """Render a section. Its refusals and warnings are for the page's reader, so they go on it."""
    parts = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PynnetWarning)
        try:
            for part in content():
                parts.append(part)
        except PynnetError as reason:
            parts.append(_paragraph(f"Left out: {reason}", "note"))
    notes = dict.fromkeys(str(w.message) for w in caught if w.category is PynnetWarning)
    parts += [_paragraph(note, "note") for note in notes]
    return f"<section><h2>{name}</h2>\n" + "\n".join(parts) + "</section>" if parts else ""


def _paragraph(text: str, kind: str = "text") -> str:
    return f'<p class="{kind}">{escape(text)}</p>'


def _figure(draw: Callable[..., Any], *arguments: Any, caption: str) -> str:
    from matplotlib import pyplot

    with pyplot.ioff():
        figure = np.ravel(draw(*arguments))[0].figure
    try:
        figure.savefig(image := io.BytesIO(), format="png", dpi=130)
    finally:
        pyplot.close(figure)
    source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
    width = round(80 * figure.get_figwidth())
    return (
        f'<figure><img src="{source}" alt="{escape(caption)}" width="{width}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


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
    return {name: f"{figure:.5g}" for name, figure in figures.items()}
