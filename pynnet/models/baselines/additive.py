"""Generalised additive models: a link that is a sum of parametric terms and penalised splines.

`smooths` chooses the splines, `optimize.smoothing` fits them by REML, and `inference.smooths` gives
the covariance and the tests. See Wood, Generalized Additive Models (2017), chapter 6.
"""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, override

import numpy as np
import pandas as pd
lazy from scipy.linalg import block_diag, solve_triangular

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.data.sample import Sample
from pynnet.data.targets import as_cases, count_outputs, count_responses, may_be_overdispersed
from pynnet.display import LINE_WIDTH, Part
from pynnet.errors import PynnetError
from pynnet.families.family import Family
from pynnet.inference.coefficients import Coefficients
from pynnet.inference.covariance import error_df
from pynnet.inference.delta import Delta
from pynnet.inference.smooth_test import SmoothTest
from pynnet.inference.smooths import SmoothPosterior
from pynnet.models.baselines.firth import class_counts, firth_if_separated
from pynnet.models.baselines.fit import BaselineFit, BaselineModel, response_arrays
from pynnet.models.baselines.smooths import check_smooths, choose_splines
from pynnet.models.regression import RegressionFit
from pynnet.optimize.smoothing import Smoother, smoother_for
from pynnet.predictors.additive import AdditivePredictor, Columns
from pynnet.predictors.splines import Spline


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveModel(BaselineModel):
    """A generalised additive model that chooses its own smoothness."""

    function = "additive"

    @property
    def reading(self) -> dict[str, bool]:
        """How `Source` reads the rows for this model."""
        return super().reading | {"smooths": True}

    def checked(self, sample: Sample) -> Self:
        """Refuse a family or an ``s()`` that does not suit these rows."""
        check_smooths(sample)
        return super().checked(sample)

    def fit(self, sample: Sample) -> AdditiveFit:
        """Fit these rows."""
        family = self.family_for(sample)
        means = count_outputs(sample.design, family)
        links, separate = family.count_links(means), count_responses(sample, family)
        with single_blas_thread:
            columns = Columns.learn(sample)
            splines = choose_splines(sample, columns, family.count_free_links(means) // separate)
            smoothers, triangle = _smoothers(sample, family, columns, splines)
            finite = [_with_firths_cases(smoother) or smoother for smoother in smoothers]
            found = [smoother.smooth() for smoother in finite]
            theta, lambdas, edf = map(np.concatenate, zip(*found, strict=True))
            coefficients, extras = np.split(theta, [links * len(triangle)])
            wts = solve_triangular(triangle, coefficients.reshape(links, -1).T).T.ravel()
        parts = {"columns": columns, "splines": splines, "wts": np.append(wts, extras)}
        return AdditiveFit(
            predictor=AdditivePredictor.of(sample, family.at(extras), **parts),
            recipe=self,
            training=sample,
            rescued=finite != smoothers,
            shares=edf[: wts.size].reshape(links, -1).sum(axis=0),
            lambdas=lambdas,
        )


def _smoothers(
    sample: Sample, family: Family, columns: Columns, splines: tuple[Spline, ...]
) -> tuple[list[Smoother], Floats]:
    """Return each response's regression, and the triangle that takes its columns to the model's.

    The straight columns are made orthonormal, and the curved ones orthogonal to them. That leaves
    the penalty as it was, and keeps the digits of nearly collinear columns.
    """
    targets, offsets, weights = response_arrays(sample, family)
    x, smooth_of = columns.matrix(sample.inputs.x, splines), _smooth_of(columns, splines)
    straight, root = 1 + len(columns.kept), np.sqrt(weights / weights.sum())[:, None]
    axes, triangle = np.linalg.qr(x[:, :straight] * root)[0], np.eye(x.shape[1])
    triangle[:straight] = np.triu((axes * root).T @ x)
    triangle[0] /= triangle[0, 0]  # which is 1 or -1
    x = solve_triangular(triangle, x.T, trans="T", overwrite_b=True).T
    count = count_responses(sample, family)
    responses = zip(np.hsplit(targets, count), np.hsplit(offsets, count), strict=True)
    kind = smoother_for(family, offsets.shape[1] // count, x.shape[1])
    shared = weights, smooth_of, sample.cases.n, _dispersion_range(sample, family)
    return [kind(family, x, y, offset, *shared) for y, offset in responses], triangle


def _dispersion_range(sample: Sample, family: Family) -> tuple[float, float]:
    """Let counts and proportions be overdispersed, unless the family's extras allow for that."""
    if family.free_dispersion:
        return 0.0, np.inf
    return 1.0, np.inf if may_be_overdispersed(sample, family) else 1.0


def _smooth_of(columns: Columns, splines: tuple[Spline, ...]) -> Ints:
    """Return each column's spline, counted from 1; or 0 if the column is straight."""
    widths = [1 + len(columns.kept), *(spline.mix.shape[1] for spline in splines)]
    return np.repeat(np.arange(len(widths)), widths)


def _with_firths_cases(smoother: Smoother) -> Smoother | None:
    """If the straight columns separate the classes, add the cases that give Firth's estimates.

    No penalty bears on those columns, so nothing else would keep their coefficients finite.
    """
    x, offsets, weights = smoother.x, smoother.offsets, smoother.weights
    family, targets, lines = smoother.family, smoother.targets, x[:, smoother.smooth_of == 0]
    each = class_counts(family, lines[:, 1:], targets, offsets, weights)
    if not each or (firth := firth_if_separated(each[0])) is None:
        return None
    if family.censored:  # a row has one set of possible classes, so each class needs further rows
        classes = np.repeat(np.eye(targets.shape[1]), len(x), axis=0)
        x, offsets = (np.tile(rows, (1 + targets.shape[1], 1)) for rows in (x, offsets))
        targets, weights = np.vstack([targets, classes]), np.append(weights, firth.added.T)
    else:
        totals = weights[:, None] * targets + firth.added[:, -targets.shape[1] :]
        weights = weights + firth.added.sum(axis=1)
        targets = totals / np.maximum(weights, 1e-300)[:, None]
    return replace(smoother, x=x, targets=targets, offsets=offsets, weights=weights)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdditiveFit(BaselineFit, RegressionFit):
    """What `additive` returns. It has all that a `Fit` has.

    `coef_table` has the intercept and the parametric columns, where each smooth has a mean of zero
    over the rows. Several classes are set against the first.
    """

    predictor: AdditivePredictor
    shares: Floats  # each coefficient's share of `edf`, summed over links
    lambdas: Floats | None  # the smoothing parameters, links by splines; None if a file lacks them

    @property
    def edf(self) -> float:
        """The effective degrees of freedom, the intercept included."""
        return float(self.shares.sum() + self.family.extras.size)

    @property
    def table(self) -> pd.DataFrame:
        """Each column of the model matrix: its `kind`, its `edf` over all outputs, and its test.

        The tests are those of `term_tests`, where several responses have theirs.
        """
        places = [self._places([column]) for column in range(len(self.coefnames))]
        kinds = [("aliased", "parametric", "smooth")[min(len(own), 2)] for own in places]
        edf = [self.shares[own].sum() for own in places]
        table = pd.DataFrame({"kind": kinds, "edf": edf}, pd.Index(self.coefnames, name="term"))
        with suppress(PynnetError):  # the summary says why there are no tests
            if len(self._posteriors) == 1:
                tests = self._tests({k: [k] for k in range(len(table))}).set_axis(table.index)
                return table.assign(**tests.drop(columns="residual_df"))
        return table

    @property
    def rank(self) -> int:
        """The number of columns that are not aliased, the splines' among them."""
        return len(self.shares)

    def _table(self) -> pd.DataFrame:
        return self.table

    # The parametric coefficients

    @cached_property
    def _parametric(self) -> list[int]:
        """The columns of the model matrix that have no spline."""
        return [j for j in range(len(self.coefnames)) if len(self._places([j])) < 2]

    @property
    def _reported_links(self) -> pd.DataFrame:
        """Each reported link, as a combination of the fitted ones."""
        names = self.predictor.link_names
        links = pd.DataFrame(np.eye(len(names)), names)
        return links.iloc[1:] - links.iloc[0] if self.family.softmax else links

    @property
    def _index(self) -> pd.Index:
        terms = pd.Index(["(Intercept)", *(self.coefnames[j] for j in self._parametric)])
        if len(self.predictor.link_names) == 1:
            return terms
        return pd.MultiIndex.from_product([self._reported_links.index, terms])

    @cached_property
    def _coefficients(self) -> Coefficients:
        columns, shown = self.predictor.columns, self._parametric
        # Each row turns a link's centred coefficients into one in the data's units; NaN if aliased.
        slopes = np.full((len(self.coefnames), self.rank), np.nan)
        slopes[columns.kept] = np.eye(len(columns.kept), self.rank, 1) / columns.scale[:, None]
        centres = columns.centre * np.isin(columns.kept, shown)
        with single_blas_thread:
            intercept = np.eye(1, self.rank) - centres @ slopes[columns.kept]
            matrix = np.kron(self._reported_links, np.vstack([intercept, slopes[shown]]))
            theta = np.concatenate([posterior.theta for posterior in self._posteriors])
            estimates, root = (matrix @ own[: self._size] for own in (theta, self._centred_root))
        return Coefficients(estimates, root, self.error_df, self.sample.groups is not None)

    # The covariance, and the tests

    @property
    @override
    def error_df(self) -> float:
        known = _dispersion_range(self.sample, self.family) == (1, 1)
        return np.inf if known and not self._sandwich else super().error_df

    @property
    def _size(self) -> int:
        """The number of the predictor's weights that are not extras."""
        return len(self.predictor.link_names) * self.rank

    def _places(self, columns: Sequence[int]) -> Ints:
        """Return where the coefficients of some columns of the model matrix are, within a link."""
        own, splines = self.predictor.columns, self.predictor.splines
        lines = 1 + np.flatnonzero(np.isin(own.kept, columns))
        curves = [k for k, spline in enumerate(splines, 1) if spline.column in lines]
        return np.append(lines, np.flatnonzero(np.isin(_smooth_of(own, splines), curves)))

    @property
    def _sandwich(self) -> bool:
        cases = self.sample.cases
        return cases.need_sandwich(self.family.takes_precisions(self.targets, cases.weights))

    @cached_property
    def _posteriors(self) -> list[SmoothPosterior]:
        """For each response, that of the predictor's weights, had its columns been centred."""
        if self.lambdas is None:
            raise PynnetError(
                "This fit's file has no smoothing parameters, which intervals and tests need. "
                "fit.update() fits it again."
            )
        _ = self.error_df  # which refuses a fit that leaves no rows to measure the noise
        predictor, sample, found = self.predictor, as_cases(self.sample, self.family), []
        with single_blas_thread:
            smoothers, triangle = _smoothers(
                sample, self.family, predictor.columns, predictor.splines
            )
            by_link = predictor.wts[: self._size].reshape(-1, self.rank) @ triangle.T
            triangle[0, 1:] = 0.0  # these are the columns' means
            each = (np.split(rows, len(smoothers)) for rows in (by_link, self.lambdas))
            for smoother, own, lambdas in zip(smoothers, *each, strict=True):
                cases = replace(sample.cases, weights=smoother.weights) if self._sandwich else None
                theta, extras = np.append(own, self.family.extras), np.eye(self.family.extras.size)
                posterior = SmoothPosterior.of(smoother, theta, lambdas, cases, self.rescued)
                found.append(posterior.transformed(block_diag(*[triangle] * len(own), extras)))
        return found

    @cached_property
    def _centred_root(self) -> Floats:
        return np.asarray(block_diag(*(posterior.root for posterior in self._posteriors)))

    @override
    def uncertainty(self) -> Delta:
        predictor, sample, root = self.predictor, self.sample, self._centred_root.copy()
        with single_blas_thread:
            x = predictor.columns.matrix(sample.inputs.x, predictor.splines)
            by_link = root[: self._size].reshape(-1, self.rank, root.shape[1])
            by_link[:, 0] -= np.average(x[:, 1:], 0, sample.weights) @ by_link[:, 1:]
        conditions = "conditional on the chosen smoothness" if predictor.splines else ""
        return Delta(predictor, root, root.T[:0], self.error_df, conditions)

    def _tests(self, terms: Mapping[str | int, Sequence[int]]) -> pd.DataFrame:
        """Test each set of columns, in all the links of each response."""
        cases, estimated, tables = self.sample.cases, bool(np.isfinite(self.error_df)), []
        links = len(self.predictor.link_names) // len(self._posteriors)
        starts = self.rank * np.arange(links)[:, None]
        with single_blas_thread:
            for posterior in self._posteriors:
                places = (np.ravel(starts + self._places(own)) for own in terms.values())
                df = error_df(cases, posterior.edf.sum(), estimated)
                tests = [posterior.test(own, df, cases.groups is not None) for own in places]
                index = pd.Index(list(terms), name="term")
                tables.append(pd.DataFrame(tests, index, SmoothTest._fields))
        if len(tables) == 1:
            return tables[0]
        return pd.concat(tables, keys=self.output_names, names=["output"])

    @override
    def own_term_tests(self) -> Callable[[list[str]], tuple[pd.DataFrame, str]]:
        title = "Wald tests of each term, given all the others"
        return lambda labels: (self._tests({k: self.design.terms[k] for k in labels}), title)

    @override
    def check_testable(self, function: str, tests: bool) -> None:
        raise PynnetError(
            f"{function} is for linear() and multinom(). Additive fits choose their own "
            "smoothness, so they are not nested: use term_tests(), or compare()."
        )

    def _details(self) -> list[Part]:
        table = self.table
        try:
            parts: list[Part] = [self.coef_table().drop(columns=["lower", "upper"])]
        except PynnetError as error:
            return [table, textwrap.fill(str(error), LINE_WIDTH)]
        notes = "No term has the distinct values and rows that a smooth needs."
        if smooth := np.flatnonzero(table.kind == "smooth").tolist():
            tests = self._tests({self.coefnames[j]: [j] for j in smooth})
            if len(self._posteriors) > 1:
                parts += [table.iloc[smooth][["edf"]], tests]
            else:
                parts.append(table.iloc[smooth].drop(columns="kind").rename_axis("smooth"))
            notes = (
                "Thin-plate regression splines, with smoothness by REML. Each has an approximate F "
                "test that it is zero"
            )
            few = self.sample.groups is not None and tests.p_value.isna().any()
            notes += ", unless there are too few groups for its df." if few else "."
        if self._sandwich:
            notes += " The standard errors are sandwich errors."
        return [*parts, textwrap.fill(notes, LINE_WIDTH)]
