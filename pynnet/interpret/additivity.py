"""Score tests of whether variables interact, against the additive model of the same family.

Smooth functions of each variable absorb what that model has smoothed away, which the product of
two correlated variables would otherwise be credited with.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from pynnet.arrays import Floats, Ints, moments
from pynnet.data.targets import as_cases
from pynnet.inference.curves import curves
from pynnet.inference.score_test import Hypothesis, ScoreTest, score_test
from pynnet.interpret.variables import Rows
from pynnet.models.baselines.additive import AdditiveModel
from pynnet.models.baselines.fit import baseline_family
from pynnet.models.fit import Fit
from pynnet.network.kernels.workspace import make_data
from pynnet.network.shape import Network
from pynnet.predictors.additive import AdditivePredictor
from pynnet.tables.spelling import quoted

_DEGREE, _MOST_CURVES = 3, 8  # of a variable's `curves`: those tested, and those adjusted for
_ROWS_PER_COLUMN = 5  # with fewer, the sandwich of so many scores is too noisy
_MOST_COLUMNS = 300  # for speed

Pair = tuple[str, str]


class Products(NamedTuple):
    """Columns to test, and how far each is from the plain product of two straight lines."""

    columns: Floats
    grades: Ints


@dataclass(frozen=True, eq=False)
class Additivity:
    """The additive model of a sample of separate cases, and what might be added to it."""

    model: Fit
    names: list[str]

    @classmethod
    def of(cls, fit: Fit, names: list[str]) -> Additivity:
        """Fit the main effects of the fit's variables, which are `names`."""
        design, sample = fit.design, as_cases(fit.sample, fit.family)
        terms = [label for label, held in design.term_variables.items() if len(held) == 1]
        alone = {design.term_variables[label][0] for label in terms}
        terms += [quoted(name) for name in names if name not in alone]
        sample = sample.take(sample.weights > 0, relearn=False)
        if terms != list(design.terms):
            sample = sample.with_formula(" + ".join(["~ 1", *terms, *design.offsets]))
        return cls(AdditiveModel(family=baseline_family(fit)).fit(sample), names)

    @cached_property
    def _functions(self) -> dict[str, list[Floats]]:
        """Each variable's columns by degree: orthogonalised `curves`, or its centred levels."""
        rows, found = Rows.of(self.model.sample), {}
        shares = rows.weights / rows.weights.sum()
        for name in self.names:
            if rows.is_discrete(name):
                codes = rows.factor(name).codes
                levels = codes[:, None] == np.arange(1, codes.max() + 1)
                found[name] = [levels - shares @ levels]
            else:
                x = rows.numbers(name)
                mean, spread = moments(x[None], rows.weights)
                degree = min(_MOST_CURVES, len(np.unique(x)) - 1)
                powers = np.vstack(
                    [np.ones(len(x)), *curves((x - mean) / (spread + 1e-300), degree)]
                ).T
                triangle = np.linalg.qr(powers * np.sqrt(shares)[:, None], mode="r")
                found[name] = list((powers @ np.linalg.pinv(triangle)).T[1:, :, None])
        return found

    def _products(self, pair: Pair, most: int = 2) -> Products:
        first, second = (enumerate(self._functions[name][:_DEGREE]) for name in pair)
        crossed = [(min(j + k, 2), a, b) for (j, a), (k, b) in product(first, second)]
        n, crossed = len(self.model.sample), [entry for entry in crossed if entry[0] <= most]
        blocks = [(a[:, :, None] * b[:, None]).reshape(n, -1) for _, a, b in crossed]
        grades = np.repeat([grade for grade, _, _ in crossed], [len(b.T) for b in blocks])
        return Products(np.hstack([np.empty((n, 0)), *blocks]), grades.astype(np.int64))

    @property
    def _room(self) -> float:
        return min(self.model.sample.cases.n, len(self.model.sample)) / _ROWS_PER_COLUMN

    @cached_property
    def _main_effects(self) -> Floats:
        """The additive model's straight terms, and as many smooth ones as the rows allow."""
        predictor = cast(AdditivePredictor, self.model.predictor)
        straight = predictor.columns.matrix(self.model.sample.inputs.x)[:, 1:]
        each = int(np.clip((self._room - len(straight.T)) // len(self.names), 2, _MOST_CURVES))
        smooth = (c for own in self._functions.values() if len(own) > 1 for c in own[:each])
        return np.hstack([straight, *smooth])

    def test(self, pairs: Sequence[Pair], others: Sequence[Pair] = ()) -> ScoreTest:
        """Test these pairs at once, given the plain products of `others` if there is room."""
        model, family, n = self.model, self.model.family, len(self.model.sample)
        widths = {name: len(own[0].T) if own else 0 for name, own in self._functions.items()}
        plain = [sum(widths[a] * widths[b] for a, b in each) for each in (pairs, others)]
        if not 0 < plain[0] <= min(2 * self._room, _MOST_COLUMNS):
            return ScoreTest(np.nan, plain[0], np.nan, np.nan)
        most = 2 if len(pairs) == 1 else int(3 * plain[0] <= min(self._room, _MOST_COLUMNS))
        tested = [self._products(pair, most) for pair in pairs]
        others = others if plain[1] <= min(self._room, _MOST_COLUMNS) else ()
        given = np.hstack(
            [self._main_effects, *(self._products(pair, 0).columns for pair in others)]
        )
        x = np.hstack([given, *(own.columns for own in tested)])
        network = Network.giving(len(model.output_names), family, x.shape[1], hidden=())
        # The additive model is an offset, from which every weight starts at zero.
        wts = np.append(np.zeros(network.size - network.extras), family.extras)
        links = model.predictor.outputs(model.sample.inputs, link=True).reshape(n, -1)
        grades = np.full(network.size, -1)
        grades[network.from_inputs[:, len(given.T) :]] = np.concatenate([t.grades for t in tested])
        hypothesis = Hypothesis(grades >= 0, np.zeros(x.shape[1], bool), False, grades)
        data, cases = make_data(x, model.targets, links), model.sample.cases
        return score_test(network, wts, data, grades < 0, 0 * wts, hypothesis, cases)
