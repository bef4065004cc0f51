"""Correct an average change in prediction for the bias of decay.

Decay leaves part of every effect in the residuals r. They are regressed on a basis B of ways in
which the fit could still move, and that regression's own average change d'b is added:

    corrected = estimate + d'(B'WB + ridge I)⁻¹ B'W r.

This is the one-step estimator with a learnt Riesz representer (Chernozhukov, Newey and Singh
2022). It is linear in r, so its sandwich error is that of the result.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from pynnet.arrays import Floats, moments
from pynnet.blas import single_blas_thread
from pynnet.data.cases import Cases
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.families.scorer import targets_of
from pynnet.inference.covariance import t_quantile
from pynnet.inference.curves import curves
from pynnet.inference.noise import Noise
from pynnet.inference.uncertainty import Uncertainty, summed
from pynnet.models.fit import Fit
from pynnet.network.evaluate import hidden_outputs
from pynnet.parallel import check_interrupt
from pynnet.predictors.network import NetworkPredictor, kernel_data

# Near zero, so that little bias is left; benchmarks/intervals.py measures the coverage that it
# gives. It is tripled until the regression spends no more than its share of the rows.
_RIDGE = 0.05
_SHARE_OF_ROWS = 1 / 3
# Multiplying a column by c divides its ridge by c². Linear terms thus bear none.
_LINE, _PRODUCT, _CURVE = 1e4, 30.0, 3.0
_MOST_LEVERAGE = 0.9  # so that no residual is inflated more than tenfold
_BLOCK_NUMBERS = 1_000_000


@dataclass(frozen=True, eq=False)
class Debiaser:
    """The regression of a fit's residuals, on its `sample` of separate cases.

    It also has the products of the columns in the two halves of `crossed`.
    """

    fit: Fit
    sample: Sample
    crossed: tuple[tuple[int, ...], tuple[int, ...]] = (), ()

    def within(self, name: str, others: Collection[str]) -> Debiaser:
        """Return the regression for a variable's slope at given values of `others`.

        Decay shrinks the differences between such slopes most of all, so those are let free.
        """
        design = self.fit.design
        if not (others := set(others) - {name}) or not self._predictor.network.hidden:
            return self
        if not others <= set(design.variables):  # a subgroup may then differ in any variable
            others = set(design.variables) - {name}

        def columns(names: Collection[str]) -> tuple[int, ...]:
            terms = [t for t, held in design.term_variables.items() if set(held) <= set(names)]
            return tuple(j for term in terms for j in design.terms[term])

        return replace(self, crossed=(columns([name]), columns(others)))

    def corrected(
        self, uncertainty: Uncertainty, stack: Floats, moved: Floats
    ) -> Callable[[float], Floats]:
        """Return what gives, for a level, the estimates and limits: each changes by outputs.

        `stack` is variants by changes by outputs, and `moved` has each change's `total`.
        """
        sample, cases = self.sample, self._cases
        with single_blas_thread:
            directions = self._root @ (self._root.T @ moved.T)
            pulls = np.vstack([block @ directions for _, block in self._blocks()])
        pulls *= (self._working / cases.mean_weight)[:, None]
        # Variants of the fit differ only in what the regression cannot undo.
        weighted = cases.weights[:, None] * pulls
        stack, shift = (
            stack - uncertainty.total(sample.inputs, weighted),
            summed(self._targets, weighted),
        )

        def limits(level: float) -> Floats:
            estimate, *ends = uncertainty.limits(stack, level) + shift
            if np.isnan(ends).all():
                return np.stack([estimate, *ends])
            # The residuals' own scatter is too small where few cases bear on the estimate.
            observed = [cases.meat(pull[:, None] * self._inflated_residuals) for pull in pulls.T]
            alone = replace(cases, groups=None)
            modelled = [alone.meat(pull[:, None] * self._noise) for pull in pulls.T]
            variances = np.maximum(observed, modelled).diagonal(axis1=1, axis2=2)
            df = self.fit.error_df if np.isfinite(self.fit.edf) else np.inf
            below, above = np.hypot(
                np.array(ends) - estimate, t_quantile(level, df) * variances**0.5
            )
            return np.stack([estimate, estimate - below, estimate + above])

        return limits

    @property
    def _predictor(self) -> NetworkPredictor:
        return cast(NetworkPredictor, self.fit.predictor)

    @cached_property
    def _cases(self) -> Cases:
        """An estimate needs no `weights_type`, and without one there are no limits."""
        return self.sample.cases.or_sampling()

    @cached_property
    def _targets(self) -> Floats:
        targets = targets_of(self.sample.y, len(self.fit.output_names))
        if not self.fit.family.joint:  # further means have no residuals
            observed = self.fit.family.observed(targets)
            return np.hstack([observed, self._fitted[:, observed.shape[1] :]])
        totals = targets.sum(axis=1, keepdims=True)  # shares of a row need not add up to 1
        return np.where(totals > 0, targets / np.where(totals > 0, totals, 1.0), self._fitted)

    @cached_property
    def _fitted(self) -> Floats:
        return self.fit.predictor.outputs(self.sample.inputs)

    @cached_property
    def _inflated_residuals(self) -> Floats:
        """The residuals over 1 - leverage, as in the HC3 sandwich."""
        with single_blas_thread:
            leverage = np.concatenate(
                [np.square(block @ self._root).sum(axis=1) for _, block in self._blocks()]
            )
        leverage *= self._working
        if not self._cases.repeats_rows:
            leverage *= self._cases.weights / self._cases.mean_weight
        return (self._targets - self._fitted) / (1 - leverage.clip(0, _MOST_LEVERAGE))[:, None]

    @cached_property
    def _noise(self) -> Floats:
        """Each case's standard deviation, according to the model."""
        cases, fitted = self._cases, self._fitted
        if self.fit.lev is not None:
            return np.sqrt(fitted * (1 - fitted))
        noise = Noise.of(self.fit.family, fitted, self.sample.y, cases, 0.0)
        variance = noise.variance(fitted, np.where(cases.weights, cases.precisions, 1.0)[:, None])
        return np.sqrt(np.broadcast_to(variance, fitted.shape))

    @cached_property
    def _working(self) -> Floats:
        """Each case's weight in the regression. Under a log link, regressors grow with the mean."""
        if not self.fit.family.logarithmic:
            return np.ones(len(self.sample))
        mean, inverse = self._fitted[:, 0], 1 / self.fit.family.variance(self._fitted)[:, 0]
        return inverse / np.average(inverse * mean**2, weights=self.sample.weights)

    @cached_property
    def _root(self) -> Floats:
        """R such that R R' inverts the regression's cross-products, with their ridge."""
        cases = self._cases
        shares = cases.weights * self._working / cases.mean_weight
        gram = sum((block.T * shares[rows]) @ block for rows, block in self._blocks())
        size = np.sqrt(np.diag(gram) + _RIDGE)
        linear, ridge = 1 + self.sample.inputs.x.shape[1], _RIDGE
        while True:
            factor = np.linalg.cholesky(
                (gram + np.diag(ridge + 1e-12 * size**2)) / size / size[:, None]
            )
            root = np.linalg.inv(factor).T / size[:, None]
            spent = len(root) - ridge * np.square(root).sum()
            if spent <= linear + _SHARE_OF_ROWS * max(cases.n - linear, 1):
                return root
            ridge *= 3

    # The regressors: functions of each input alone, and the derivatives by the network's weights.

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        mean, spread = moments(self.sample.inputs.x.T, self.sample.weights)
        return mean, np.where(spread > 0, spread, np.inf)

    @cached_property
    def _degrees(self) -> Floats:
        """Each number's highest power. A few common values say little of the slope at them."""
        weights, numbers = self.sample.weights, self.sample.inputs.x.T[~self.fit.design.indicator]
        codes = (np.unique(column, return_inverse=True)[1] for column in numbers)
        ties = [np.square(np.bincount(each, weights) / weights.sum()).sum() for each in codes]
        return 1 / (4 * np.array(ties))

    @cached_property
    def _wts(self) -> Floats:
        """The network's raw weights; of an average, the first's."""
        return self._predictor.raw_wts.reshape(-1, self._predictor.network.size)[0]

    @cached_property
    def _outgoing(self) -> Floats:
        """Each hidden unit's weight on standardized outputs."""
        network = self._predictor.network
        outgoing = network.layers[-1].of(self._wts)[:, 1 : 1 + sum(network.hidden)]
        if network.family.identity:
            spread = moments(self._targets.T, self.sample.weights)[1]
            outgoing = outgoing / np.where(spread > 0, spread, np.inf)[:, None]
        return np.abs(outgoing).max(axis=0)

    def _parts(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """Return the curves, and the factors whose products with each input are the others."""
        network, (mean, spread) = self._predictor.network, self._moments
        free = np.full((len(inputs), 1), _LINE)
        if not network.hidden:
            return free[:, :0], free
        numeric = ~self.fit.design.indicator
        z = (inputs.x[:, numeric] - mean[numeric]) / spread[numeric]
        if not isinstance(self.fit.predictor, NetworkPredictor):
            # A posterior has no one set of units, so higher powers take their place.
            powers = enumerate(_CURVE * curves(z, 5), 1)
            return np.hstack([own[:, self._degrees >= max(k, 2)] for k, own in powers]), free
        hidden = hidden_outputs(network, self._wts, kernel_data(network, inputs))
        curved = np.hstack([*_CURVE * curves(z, 3)[1:], hidden])
        if not network.is_classic:  # its first layer's outputs must do
            return curved, free
        return curved, np.hstack([free, hidden * (1 - hidden) * self._outgoing])

    def _products(self, inputs: Inputs) -> Floats:
        mean, spread = self._moments
        own, other = ((inputs.x[:, j] - mean[j]) / spread[j] for j in map(list, self.crossed))
        bends = curves(other[:, ~self.fit.design.indicator[list(self.crossed[1])]], 2)[1]
        products = own[:, :, None] * np.hstack([other, bends])[:, None]
        return _PRODUCT * products.reshape(len(own), -1)

    def _cut(self, inputs: Inputs) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
        """Yield each block's rows, their `_parts`, and their centred inputs."""
        step = max(_BLOCK_NUMBERS // self._predictor.network.size, 256)
        for start in range(0, len(inputs), step):
            check_interrupt()
            rows = slice(start, start + step)
            block = inputs if step >= len(inputs) else inputs.take(rows)
            curved, factors = self._parts(block)
            if all(self.crossed):
                curved = np.hstack([curved, self._products(block)])
            size = self._predictor.outputs(block)[:, :1] if self.fit.family.logarithmic else 1.0
            yield rows, curved * size, factors * size, block.x - self._moments[0]

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        for rows, curved, factors, centred in self._cut(self.sample.inputs):
            products = factors[:, :, None] * (centred / self._moments[1])[:, None]
            yield rows, np.hstack([factors, products.reshape(len(factors), -1), curved])

    def total(self, inputs: Inputs, shares: Floats) -> Floats:
        """Return the regressors' weighted sum over the rows."""
        sums = []
        with single_blas_thread:
            for rows, curved, factors, centred in self._cut(inputs):
                own = shares[rows]
                products = (factors.T * own) @ centred / self._moments[1]
                sums.append(np.concatenate([own @ factors, products.ravel(), own @ curved]))
        return np.sum(sums, axis=0)
