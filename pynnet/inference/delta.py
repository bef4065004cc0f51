"""Intervals by the delta method, from a covariance R R' of a model's weights.

A quantity with the gradient g has the variance |R'g|², to which other minima add.
"""

from dataclasses import dataclass

import numpy as np

from pynnet.arrays import Floats
from pynnet.blas import single_blas_thread
from pynnet.data.inputs import Inputs
from pynnet.inference.covariance import t_quantile
from pynnet.inference.uncertainty import Uncertainty, around, summed
from pynnet.predictors.predictor import Parametric


@dataclass(frozen=True, eq=False)
class Delta(Uncertainty):
    """Variants whose squared gaps from the fit add up to the variance.

    Each column of `root`, a square root of the weights' covariance, moves the outputs along
    their tangent. The other local `minima` that the data allow add their mean squared gap.
    """

    predictor: Parametric
    root: Floats
    minima: Floats
    df: float
    conditions: str = ""

    @property
    def numbers_per_row(self) -> int:
        """How many numbers `stack` holds at once for each row and output."""
        return 3 * len(self.root) + len(self.minima)

    def describe(self, level: float) -> str:
        """Say what the limits are, and what they take for granted."""
        text = f"{100 * level:g}% delta-method intervals: pointwise"
        return f"{text}, and {self.conditions}." if self.conditions else text + "."

    def stack(self, inputs: Inputs, link: bool = False) -> Floats:
        """Return the fit's outputs and then its variants': variants by rows by outputs."""
        predictor = self.predictor
        outputs, moves = predictor.outputs(inputs, link), self._link_moves(inputs)
        moves = (
            moves[..., : outputs.shape[1]] if link else self.predictor.family.moved(moves, outputs)
        )
        return self._stacked(outputs, moves, self._at_minima(inputs, link))

    def block_total(self, inputs: Inputs, coefficients: Floats) -> Floats:
        """Sum the Jacobian over the rows first, so that only one row of moves is ever formed."""
        predictor, outputs = self.predictor, self.predictor.outputs(inputs)
        self._check_finite(outputs)
        links = len(predictor.link_names) + predictor.family.extras.size
        by_link = predictor.family.moved(np.eye(links)[:, None], outputs)
        columns, means = coefficients.reshape(len(inputs), -1), outputs.shape[1]
        weighted = np.einsum("lrk,rc->ckrl", by_link, columns).reshape(-1, len(inputs), links)
        with single_blas_thread:
            moves = (predictor.summed_jacobian(inputs, weighted) @ self.root).T
        moves = moves.reshape(len(moves), *coefficients.shape[1:], means)
        minima = summed(self._at_minima(inputs, False), coefficients)
        return self._stacked(summed(outputs, coefficients), moves, minima)

    @property
    def error_df(self) -> float:
        """The degrees of freedom that the limits allow for."""
        return self.df

    def limits(self, stack: Floats, level: float) -> Floats:
        """Replace the first axis of a stack by the estimate and its lower and upper limits."""
        error = np.sqrt(np.square(stack[1:] - stack[0]).sum(axis=0))
        reach = t_quantile(level, self.df) * error
        return np.stack([stack[0], stack[0] - reach, stack[0] + reach])

    def block_limits(self, inputs: Inputs, level: float, link: bool) -> Floats:
        """Return `limits` for a few rows. A mean's come from its logarithm or its log odds."""
        predictor, family, scale = (
            self.predictor,
            self.predictor.family,
            self.predictor.family.scale,
        )
        if link:
            return super().block_limits(inputs, level, link)
        if scale is family:
            return self._limits_from_links(inputs, level)
        outputs = predictor.outputs(inputs)
        if family.softmax:  # the links keep a sure class's digits
            odds, moves = _log_odds(predictor.outputs(inputs, True), self._link_moves(inputs))
            minima = _log_odds(self._at_minima(inputs, True), moves[:0, None])[0]
        else:  # a canonical link's slope is one over the variance
            moves = family.moved(self._link_moves(inputs), outputs)
            moves /= np.maximum(scale.variance(outputs), 1e-300)
            means, top = (
                (outputs, self._at_minima(inputs, False)),
                1 - 1e-16 if scale.probability else None,
            )
            odds, minima = (scale.link(values.clip(1e-16, top)) for values in means)
        return around(
            outputs, *scale.mean(self.limits(self._stacked(odds, moves, minima), level)[1:])
        )

    def _link_moves(self, inputs: Inputs) -> Floats:
        jacobian = self.predictor.jacobian(inputs)
        with single_blas_thread:
            moves = self.root.T @ jacobian.reshape(-1, len(self.root)).T
        return moves.reshape(len(moves), *jacobian.shape[:2])

    def _at_minima(self, inputs: Inputs, link: bool) -> Floats:
        if len(self.minima):
            return self.predictor.outputs_at(self.minima, inputs, link)
        names = self.predictor.link_names if link else self.predictor.names
        return np.empty((0, len(inputs), len(names)))

    @staticmethod
    def _stacked(estimate: Floats, moves: Floats, minima: Floats) -> Floats:
        gaps = (minima - estimate) / np.sqrt(max(len(minima), 1))
        return estimate + np.concatenate([np.zeros_like(estimate)[None], moves, gaps])


def _log_odds(links: Floats, moves: Floats) -> tuple[Floats, Floats]:
    """Return each class's log odds against the rest, and how they move as the links do."""
    odds = np.empty_like(links)
    moved = np.empty(np.broadcast_shapes(links.shape, moves.shape))
    for k in range(links.shape[-1]):
        others = np.where(np.arange(links.shape[-1]) == k, -np.inf, links)
        rest = np.logaddexp.reduce(others, axis=-1, keepdims=True)
        odds[..., k] = links[..., k] - rest[..., 0]
        moved[..., k] = moves[..., k] - (moves * np.exp(others - rest)).sum(axis=-1)
    return odds, moved
