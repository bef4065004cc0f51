"""Set fits beside the null, linear and additive models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arguments import flag
from pynnet.arrays import Floats
from pynnet.data.folds import Folds, make_folds
from pynnet.data.observed import scorable, x_and_y
from pynnet.data.sample import Sample
from pynnet.data.targets import as_cases, split_counts
from pynnet.display import Part, Result
from pynnet.errors import PynnetError, suggestion
from pynnet.evaluate.candidates import (
    baseline_models,
    common_scorer,
    given_fits,
    separation_notes,
    shared_groups,
)
from pynnet.evaluate.cross_validate import fold_table, lost_text
from pynnet.evaluate.scores import scored_text
from pynnet.families.scorer import LABELS, DensityScorer, Scorer
from pynnet.interpret.effects import effects
from pynnet.models.describe import rows_text
from pynnet.models.fit import Fit, observed_in
from pynnet.models.held_out import held_out_predictions, stacked, tally_folds, with_densities
from pynnet.plots.validation import draw_curves, draw_ranking
from pynnet.rng import RRandom, resolve_seed
from pynnet.tables.values import level_text


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """What `compare` returns. ``comparison["additive"]`` is that model's fit.

    Attributes
    ----------
    table : pandas.DataFrame
        Indexed by model, best first. In sample: `r_squared` or `deviance`, `edf` and `aic`.
        Cross-validated: `cv_rmse` and `cv_mae`, or `cv_log_loss` and `cv_accuracy`; each has a
        ``_diff`` from the first model and that difference's ``_se``. With new data, `test_rmse`
        and so on.
    models : dict
        Each model's fit, by name.
    fold_scores : pandas.DataFrame or None
        The scores of each `model` in each fold.
    seed : int
        Repeats these folds.
    """

    table: pd.DataFrame
    models: dict[str, Fit]
    fold_scores: pd.DataFrame | None
    scorer: Scorer
    seed: int
    heading: str
    notes: str
    errors: Floats  # of the differences: models by models by scores

    def __getitem__(self, name: str) -> Any:
        if name not in self.models:
            listed = ", ".join(map(repr, self.models))
            raise PynnetError(
                f"The models are {listed}, not {name!r}.{suggestion(name, self.models)}"
            )
        return self.models[name]

    def difference(self, model: str, other: str) -> pd.DataFrame:
        """Return one model's cross-validated scores less another's: `difference` and its `se`."""
        _ = self[model], self[other]
        if self.fold_scores is None:
            raise PynnetError("This comparison has no folds, so no standard errors.")
        first, second = (list(self.models).index(name) for name in (model, other))
        scores = self.table[[f"cv_{name}" for name in self.scorer.names]]
        gaps = (scores.loc[model] - scores.loc[other]).to_numpy()
        columns = {"difference": gaps, "se": self.errors[first, second]}
        return pd.DataFrame(columns, pd.Index(self.scorer.names, name="score"))

    def plot(self, ax: Any = None) -> Any:
        """Draw each model's held-out loss, and return the Axes."""
        loss = self.scorer.names[0]
        if self.fold_scores is None:
            return draw_ranking(self.table[f"test_{loss}"], None, f"test {LABELS[loss]}", ax)
        scores, errors = self.table[f"cv_{loss}"], self.table[f"cv_{loss}_se"]
        return draw_ranking(scores, errors, f"cross-validated {LABELS[loss]}", ax)

    def effects(self, variables: Any = None, **options: Any) -> pd.DataFrame:
        """Return the tables of `effects`, stacked, with a `model` column.

        The variables are the first fit's. Each is traced in the models that use it, except
        statsmodels'. `options` are those of `effects`.
        """
        if isinstance(variables, tuple):
            raise PynnetError("Surfaces cannot be laid over each other. Give a list of variables.")
        first, *others = self.models
        tables = {first: effects(self[first], variables, **options).table}
        for name in others:
            used = self[name].design.variables
            shared = [
                variable for variable in tables[first]["variable"].unique() if variable in used
            ]
            if shared and name != "null" and self[name].recipe.portable:
                own: dict[str, Any] = {
                    key: {k: v for k, v in value.items() if k in used}
                    for key, value in options.items()
                    if isinstance(value, dict)
                }
                table = effects(self[name], shared, **options | own).table
                if (
                    "level" in tables[first] and table["value"].dtype != float
                ):  # it has only factors
                    table = table.assign(value=np.nan, level=table["value"].map(level_text))
                tables[name] = table
        return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)

    def plot_effects(
        self, variables: Any = None, output: Any = None, ax: Any = None, **options: Any
    ) -> Any:
        """Lay the models' effect curves over each other, and return the Axes.

        Parameters
        ----------
        variables : str or list, optional
            By default, all of the first fit's.
        output : optional
            The class or response to draw, where there are several; by default the last.
        ax : Axes or array of them, optional
        **options
            Those of `effects`, such as `kind` and `at`.
        """
        first, table = next(iter(self.models.values())), self.effects(variables, **options)
        names = first.output_names
        output = names[-1] if output is None else output
        if output not in names:
            raise PynnetError(f"output must be one of {names}, not {output!r}.")
        if "output" in table:
            table = table[(table["output"] == output) | table["output"].isna()]
        if "level" not in table:  # all are numbers, or all are factors
            is_factor = table["variable"].isin(list(first.design.levels))
            table = table.assign(level=table["value"].where(is_factor))
        return draw_curves(table, f"P({output})" if first.lev else output, ax)

    def _parts(self) -> list[Part]:
        shown = self.table.drop(
            columns=self.table.filter(regex="(mae|accuracy)_(diff|se)$").columns
        )
        # Gaps show no more decimals than the losses do, so that a tie reads as zero.
        least = max(self.table.filter(regex=f"{self.scorer.names[0]}$").min(axis=None), 1e-300)
        gaps = shown.filter(regex="_(diff|se)$").columns
        shown = shown.round(dict.fromkeys(gaps, 4 - int(np.floor(np.log10(least)))))
        names = [_heading_of(column) for column in shown]
        return [self.heading, shown.set_axis(pd.MultiIndex.from_tuples(names), axis=1), self.notes]


def _heading_of(column: str) -> tuple[str, str]:
    source, _, name = column.partition("_")
    if source not in ("cv", "test"):
        return "in-sample", {"r_squared": "R-squared", "aic": "AIC"}.get(column, column)
    label = LABELS.get(name) or {"diff": "diff", "se": "SE"}[name.rpartition("_")[2]]
    return "cross-validated" if source == "cv" else "new data", label


def compare(
    *fits: Any,
    newdata: Any = None,
    seed: int | RRandom | None = None,
    folds: Any = 10,
    groups: Any = None,
    repeats: int = 1,
    stratify: bool = True,
    n_jobs: int | None = None,
    **named: Any,
) -> Comparison:
    """Ask whether a network is worth it: rank fits against null, linear and additive models.

    The baselines take the first fit's rows, terms, offsets and weights. All models are refitted
    on the same folds, and a tuned fit is tuned again in each.

    Parameters
    ----------
    *fits, **named
        pynnet fits with the same rows, response and weights; fitted statsmodels formula models;
        and scikit-learn estimators, which are fitted to the first fit's model matrix. A keyword
        names its model.
    newdata : data frame, or a pair (x, y), optional
        Further rows to score every model on.
    seed, folds, groups, repeats, stratify, n_jobs
        As for `cross_validate`. With `newdata`, ``folds=None`` skips the cross-validation.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import pynnet as pn
    >>> ozone = pn.datasets.load("ozone")
    >>> fit = pn.nnet("O3 ~ temp + ibh", ozone, size=2, decay=0.1, standardize=True, seed=1)
    >>> pn.compare(fit, seed=1).table.index[-2:].tolist()
    ['linear', 'null']
    """
    seed = resolve_seed(seed)
    models = given_fits([*((None, fit) for fit in fits), *named.items()], seed)
    first = next(iter(models.values()))
    sample = shared_groups(models) if groups is None else first.source.grouped(first.sample, groups)
    if folds is None and newdata is None:
        raise PynnetError("With folds=None, give newdata to score the models on.")
    scorer, (baselines, notes) = common_scorer(models), baseline_models(first)
    if densities := isinstance(scorer, DensityScorer):
        notes.append(
            "The families differ, so the loss is minus the log-likelihood of a row.\n"
            f"The baselines are {first.family}."
        )
    source, plain = first.source.lasting(sample), sample.without_smooths()
    models |= {name: replace(each.fit(plain), source=source) for name, each in baselines.items()}
    table = pd.DataFrame([_in_sample(fit, scorer) for fit in models.values()], list(models))
    heading = [f"Models of {first.design.response.name}: {rows_text(sample)}"]
    if plain is not sample:
        notes.append(f"The baselines have the terms of {next(iter(models))}, without s().")
    elif len({tuple(fit.design.terms) for fit in models.values()}) > 1:
        notes.append(f"The baselines have the terms of {next(iter(models))}.")
    test: dict[str, Any] = {}
    fold_scores, errors, cases, dealt = None, np.empty(0), sample, None
    if newdata is not None:
        test, text = _on_new_data(models, scorer, newdata)
        heading.append(f"New data: {text}")
    if folds is not None:
        cases, rows = split_counts(sample, first.family)
        plan = first.source.folds(folds, sample, rows)
        dealt = make_folds(cases, plan, seed, repeats, flag("stratify", stratify))
        predicted = _held_out(list(models.values()), sample, cases, dealt, n_jobs, densities)
        tallies, lost = tally_folds(scorer, cases, dealt, predicted)
        columns, errors = _cross_validated(scorer, dealt, tallies)
        table = table.assign(**columns)
        each = {name: fold_table(scorer, dealt, tallies[:, k]) for k, name in enumerate(models)}
        fold_scores = pd.concat(each, names=["model"]).reset_index("model").reset_index(drop=True)
        heading.append(f"Cross-validated on {dealt.text}{lost_text(lost)}")
        notes.insert(0, "diff is the gap to the best model; its SE allows for overlapping folds.")
    notes += _cautions(models, sample, cases, dealt, n_jobs)
    order = f"{'test' if folds is None else 'cv'}_{scorer.names[0]}"
    table = table.assign(**test).sort_values(order, kind="stable").rename_axis("model")
    return Comparison(
        table, models, fold_scores, scorer, seed, "\n".join(heading), "\n".join(notes), errors
    )


def _cautions(
    models: dict[str, Fit], sample: Sample, cases: Sample, folds: Folds | None, n_jobs: int | None
) -> list[str]:
    cause = "Fractional counts" if sample.cases.are_counts else "These weights"
    notes = [] if models["null"].has_likelihood else [f"{cause} give no AIC."]
    return notes + separation_notes(models, cases, folds, n_jobs)


def _in_sample(fit: Fit, scorer: Scorer) -> dict[str, float]:
    if isinstance(scorer, DensityScorer):
        quality = {}
    elif scorer.family.least_squares:
        quality = {"r_squared": round(fit.r_squared, 14) + 0.0}  # so that the null model's is 0
    elif scorer.family.logarithmic:  # under one theta, if there is one, so that they compare
        quality = {"deviance": fit.deviance_under(scorer.family, fit.fitted)}
    else:
        quality = {"deviance": fit.deviance}
    has_aic = fit.has_likelihood and np.isfinite(fit.edf)
    return quality | {"edf": fit.edf, "aic": fit.aic if has_aic else np.nan}


def _held_out(
    fits: list[Fit],
    sample: Sample,
    cases: Sample,
    folds: Folds,
    n_jobs: int | None,
    densities: bool,
) -> list[Floats]:
    """Return, for each fold, models by rows by outputs."""
    dealt = {sample: cases, fits[0].sample: cases}
    for fit in fits:
        if not fit.recipe.portable and cases is not sample:
            raise PynnetError(f"The {fit.name} model cannot be refitted to counts split by folds.")
        if densities and not fit.recipe.portable:
            raise PynnetError(f"The {fit.name} model can be set only beside fits of one family.")
        if fit.sample not in dealt:
            grouped = replace(fit.sample, groups=sample.groups)
            dealt[fit.sample] = as_cases(grouped, fit.family)
            if len(dealt[fit.sample]) != len(cases):  # a factor keeps rows of no weight; 0/1 do not
                dealt[fit.sample] = grouped.take(np.isin(sample.rows, cases.rows), relearn=False)
    own = [(fit.for_refit(), dealt[fit.sample]) for fit in fits if fit.recipe.portable]
    stacks = map(iter, held_out_predictions(own, folds, n_jobs, densities))
    return [
        stacked([next(stack) if fit.recipe.portable else fit.predict_fold(fold) for fit in fits])
        for fold, stack in zip(folds.each, stacks, strict=True)
    ]


def _cross_validated(
    scorer: Scorer, folds: Folds, tallies: Floats
) -> tuple[dict[str, Any], Floats]:
    """Return the table's columns, and the standard error of every pair's differences."""
    scores, deviations = scorer.scores(tallies.sum(axis=0)), scorer.deviations(tallies)
    errors = folds.standard_error(deviations[:, :, None] - deviations[:, None])
    best, columns = scores[:, 0].argmin(), {}
    for k, name in enumerate(scorer.names):
        columns[f"cv_{name}"] = scores[:, k]
        gaps, rounding = scores[:, k] - scores[best, k], 1e-12 * np.abs(scores[:, k])
        columns[f"cv_{name}_diff"] = np.where(np.abs(gaps) < rounding, 0.0, gaps)
        columns[f"cv_{name}_se"] = errors[:, best, k]
    return columns, errors


def _on_new_data(
    models: dict[str, Fit], scorer: Scorer, newdata: Any
) -> tuple[dict[str, Any], str]:
    """Score every model on the rows that all of them can predict."""
    x, y = x_and_y(newdata)
    predicted = stacked([fit.scored_rows(x) for fit in models.values()])
    first = next(iter(models.values()))
    observed, weights = observed_in(first, x, predicted.shape[1], y)
    if isinstance(scorer, DensityScorer):
        precisions = weights if first.sample.cases.are_precisions else np.ones(len(weights))
        pairs = zip(models.values(), predicted, strict=True)
        predicted = np.stack([with_densities(*pair, observed, precisions) for pair in pairs])
    kept = scorable(~np.isnan(predicted).any(axis=(0, 2)), weights)
    scores = scorer.scores(scorer.tally(predicted[:, kept], observed[kept], weights[kept]))
    columns = {f"test_{name}": scores[:, k] for k, name in enumerate(scorer.names)}
    return columns, scored_text(kept, weights[kept])
