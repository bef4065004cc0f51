"""A linear fit's parameters as R reports them: the coefficients, then any ancillary ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pynnet.arrays import Bools, Floats
from pynnet.blas import single_blas_thread
from pynnet.inference.coefficients import Coefficients
from pynnet.models.baselines.linear.covariance import LinearCovariance


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearParameters(LinearCovariance):
    """The estimates in the data's units, and those among them that separation makes infinite."""

    @property
    def separated(self) -> list[str]:
        """The coefficients and thresholds that separation sends to infinity; usually none."""
        infinite = self._infinite[self._tabled]
        return [label for label, lost in zip(self._labels, infinite, strict=True) if lost]

    def coef(self) -> Any:
        """Return the coefficients, NaN where aliased: a Series, or terms by responses."""
        names, values = self.predictor.link_names, self._reported(self.predictor.wts)
        by_link = values[: len(names) * len(self._terms)].reshape(len(names), len(self._terms))
        table = pd.DataFrame(by_link.T, self._terms, names).squeeze(axis=1)
        return table.iloc[1:] if self.family.absorbs_intercept else table

    @property
    def table(self) -> pd.DataFrame:
        """`coef_table` without the limits."""
        return self.coef_table().drop(columns=["lower", "upper"])

    @property
    def ancillary(self) -> pd.DataFrame:
        """The family's own parameters, theta or the thresholds: `estimate` and `std_error`."""
        own, labels = self._parameter_estimates, self._ancillary_labels
        table = pd.DataFrame({"estimate": own.estimates, "std_error": own.errors})
        return table.tail(len(labels)).set_axis(labels)

    def vcov(self) -> pd.DataFrame:
        """Return the covariance of `params`. Several responses are taken one at a time."""
        return pd.DataFrame(self._coefficients.covariance, self._index, self._index)

    @property
    def _terms(self) -> list[str]:
        return ["(Intercept)", *self.coefnames][not self.predictor.columns.intercept :]

    @property
    def _ancillary_labels(self) -> list[str]:
        return self.family.ancillary(0.0, self.lev).labels

    @cached_property
    def _tabled(self) -> Bools:
        """Those in `coef_table`, as in R: thresholds in place of an intercept, and no theta."""
        count = len(self.predictor.link_names) * len(self._terms)
        tabled = np.arange(count + len(self._ancillary_labels)) < count
        if self.family.absorbs_intercept:
            tabled[0], tabled[count:] = False, True
        return tabled

    @property
    def _index(self) -> pd.Index:
        names, ancillary = self.predictor.link_names, self._ancillary_labels
        if len(names) == 1:
            return pd.Index([*self._terms, *ancillary])[self._tabled]
        pairs = [(name, term) for name in names for term in self._terms]
        return pd.MultiIndex.from_tuples(pairs + [("", own) for own in ancillary])[self._tabled]

    @cached_property
    def _unscaling(self) -> Floats:
        """What turns the coefficients of z-scores into those of the data; NaN where aliased."""
        columns, first = self.predictor.columns, int(self.predictor.columns.intercept)
        matrix = np.full((len(self._terms), self.rank), np.nan)
        matrix[first + columns.kept] = np.eye(self.rank)[first:] / columns.scale[:, None]
        if first:
            matrix[0] = np.append(1.0, -columns.centre / columns.scale)
        return np.asarray(np.kron(np.eye(len(self.predictor.link_names)), matrix))

    def _reported(self, wts: Floats) -> Floats:
        scaled, extras = np.split(wts, [self._unscaling.shape[1]])
        raw = self._unscaling @ scaled
        if not extras.size and not self.family.absorbs_intercept:
            return raw
        return np.append(raw, self.family.at(extras).ancillary(raw[:1].sum(), self.lev).values)

    @cached_property
    def _jacobian(self) -> Floats:
        """Differentiate `_reported` by the predictor's weights."""
        coefficients = np.pad(self._unscaling, ((0, 0), (0, self.family.extras.size)))
        intercept = np.zeros(coefficients.shape[1])
        if self.predictor.columns.intercept:
            intercept = coefficients[0]
        extras = np.eye(len(intercept))[self._unscaling.shape[1] :]
        ancillary = self.family.ancillary(float(intercept @ self.predictor.wts), self.lev)
        return np.vstack([coefficients, ancillary.jacobian @ np.vstack([intercept, extras])])

    @cached_property
    def _parameter_estimates(self) -> Coefficients:
        with single_blas_thread:
            root = self._jacobian @ np.pad(self._root, ((0, 0), (0, 1)))  # room for a NaN
        at_bound = self._jacobian.any(axis=1) & ~root.any(axis=1) & ~self._tabled
        root[self._infinite | at_bound] = np.nan
        estimates = self._reported(self.predictor.wts)
        return Coefficients(estimates, root, self.error_df, self.sample.groups is not None)

    @property
    def _coefficients(self) -> Coefficients:
        own = self._parameter_estimates
        return own._replace(estimates=own.estimates[self._tabled], root=own.root[self._tabled])

    @cached_property
    def _infinite(self) -> Bools:
        return self._runs_away(self._jacobian)
