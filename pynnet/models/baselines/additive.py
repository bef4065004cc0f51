"""The additive baseline: a penalised spline for each numeric term."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pynnet.arrays import Floats, Ints
from pynnet.blas import single_blas_thread
from pynnet.data.design import Design
from pynnet.data.sample import Sample
from pynnet.display import Part
from pynnet.families.family import Family
from pynnet.formula.syntax import Name
from pynnet.models.baselines.firth import class_counts, firth_if_separated
from pynnet.models.baselines.fit import BaselineFit, BaselineModel, response_arrays
from pynnet.optimize.smoothing import smooth_classes, smooth_family, smooth_quantity
from pynnet.predictors.additive import AdditivePredictor, Columns
from pynnet.predictors.splines import Spline

_DIMENSION, _SMALL_DIMENSION = 10, 5  # of a smooth; the first is also the fewest distinct values
_QUICK_COEFFICIENTS = 300  # beyond this many, smooths shrink towards the small dimension
_COEFFICIENTS_PER_ROW = 0.75


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditiveModel(BaselineModel):
    """A generalised additive model that chooses its own smoothness."""

    function = "additive"

    def fit(self, sample: Sample) -> AdditiveFit:
        """Fit these rows."""
        family = self.family_for(sample)
        targets, offsets, weights = response_arrays(sample, family)
        joint = offsets.shape[1] - 1 if family.joint and family.in_r else 1
        with single_blas_thread:
            columns = Columns.learn(sample)
            straight = columns.matrix(sample.inputs.x)
            splines = _choose_splines(sample, columns, straight, joint)
            x, owner = columns.matrix(sample.inputs.x, splines), _owners(columns, splines)
            # Curves less their straight-line part are nearly orthogonal to the other columns.
            curved, root = owner > 0, np.sqrt(weights / weights.sum())[:, None]
            axes, triangle = np.linalg.qr(straight * root)
            trend = np.linalg.solve(triangle, axes.T @ (x[:, curved] * root))
            x[:, curved] -= straight @ trend
            # Least squares has no ridge, so its lines must be orthogonal too.
            mix = (
                np.linalg.inv(triangle / triangle[0, 0]) if family.identity else np.eye(len(trend))
            )
            x[:, ~curved] = straight @ mix
            if family.in_r:
                coefficients, shares, rescued = _solve(
                    family, x, (targets, offsets, weights), owner
                )
            else:
                coefficients, shares, family = smooth_family(
                    family, x, targets, offsets, weights, owner
                )
                rescued = False
            coefficients[~curved] = mix @ coefficients[~curved] - trend @ coefficients[curved]
        parts = {"columns": columns, "splines": splines, "wts": coefficients.T.ravel()}
        predictor = AdditivePredictor.of(sample, family, **parts)
        return AdditiveFit(
            predictor=predictor, recipe=self, training=sample, shares=shares, rescued=rescued
        )


def _solve(
    family: Family, x: Floats, arrays: tuple[Floats, Floats, Floats], owner: Ints
) -> tuple[Floats, Floats, bool]:
    """Return the coefficients, their degrees of freedom, and whether the rows are separated."""
    targets, offsets, weights = arrays
    found, rescued = [], False
    if family.identity:
        found = [smooth_quantity(x, y, weights, owner) for y in (targets - offsets).T]
    for counts in class_counts(family, x[:, owner == 0][:, 1:], *arrays):
        # The cases that make the straight model's estimates Firth's keep these finite too.
        firth, censored = firth_if_separated(counts), family.censored
        added = np.zeros_like(counts.targets) if firth is None else firth.added
        each, df = smooth_classes(
            x, counts.targets, counts.offsets, weights, owner, censored, added
        )
        joint = family.joint
        found.append((each if joint else each[:, 1] - each[:, 0], df))
        rescued |= firth is not None
    coefficients, dfs = zip(*found, strict=True)
    return np.column_stack(coefficients), np.sum(dfs, axis=0), rescued


def _choose_splines(
    sample: Sample, columns: Columns, straight: Floats, joint: int
) -> tuple[Spline, ...]:
    """Smooth each eligible column with enough distinct values, as richly as the rows allow."""
    eligible, counted = _eligible(sample.design), sample.weights > 0
    places = [j for j, column in enumerate(columns.kept, 1) if column in eligible]
    distinct = {j: v for j in places if len(v := np.unique(straight[counted, j])) >= _DIMENSION}
    if not distinct:
        return ()
    width = straight.shape[1]
    quick = max(2 + (_QUICK_COEFFICIENTS // joint - width) // len(distinct), _SMALL_DIMENSION)
    room = 2 + (int(_COEFFICIENTS_PER_ROW * counted.sum()) - width) // len(distinct)
    dimension = min(_DIMENSION, quick, room)
    if dimension < 3:
        return ()
    splines = (Spline.learn(j, values, dimension) for j, values in distinct.items())
    return tuple(spline for spline in splines if spline.mix.size)


def _eligible(design: Design) -> set[int]:
    """Return the columns of numeric main effects. Of x and I(x^2), only the first is one."""
    found: set[int] = set()
    seen = set()
    for block in design.blocks:
        expression, variables = block.parts[0].expression, design.term_variables[block.label]
        simple = len(block.parts) == 1 and expression.levels is None
        one_each = block.width == 1 or isinstance(expression.tree, Name)
        if simple and one_each and variables not in seen:
            found.update(design.terms[block.label])
            seen.add(variables)
    return found


def _owners(columns: Columns, splines: tuple[Spline, ...]) -> Ints:
    widths = [1 + len(columns.kept), *(spline.mix.shape[1] for spline in splines)]
    return np.repeat(np.arange(len(widths)), widths)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdditiveFit(BaselineFit):
    """What `additive` returns. It has all that a `Fit` has."""

    shares: Floats  # each coefficient's share of `edf`, summed over outputs

    @property
    def edf(self) -> float:
        """The effective degrees of freedom, the intercept included."""
        return float(self.shares.sum() + self.family.extras.size)

    @property
    def table(self) -> pd.DataFrame:
        """Each column of the model matrix: its `kind` and its `edf`, summed over outputs."""
        kept, owner = (
            self.predictor.columns.kept,
            _owners(self.predictor.columns, self.predictor.splines),
        )
        kind, edf = np.full(len(self.coefnames), "aliased", object), np.zeros(len(self.coefnames))
        kind[kept], edf[kept] = "parametric", self.shares[1 : 1 + len(kept)]
        smooth = kept[[spline.column - 1 for spline in self.predictor.splines]]
        kind[smooth] = "smooth"
        edf[smooth] += np.bincount(owner, self.shares)[1:]
        return pd.DataFrame({"kind": kind, "edf": edf}, pd.Index(self.coefnames, name="term"))

    def _details(self) -> list[Part]:
        if not self.predictor.splines:
            return [self.table, "No term has the distinct values and rows that a smooth needs."]
        criterion = "GCV" if self.family.least_squares else "REML"
        return [self.table, f"Thin-plate regression splines, with smoothness by {criterion}."]
