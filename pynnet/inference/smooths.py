"""The Bayesian covariance of a penalised regression, and the tests of its terms.

The penalty is a normal prior, so θ has about the posterior N(θ̂, φ V), with V = (I + S)⁻¹ as in
`optimize.smoothing`. That is the sampling covariance φ V I V plus the prior's mean squared bias
φ V S V, and so its bands have close to their nominal coverage on average along a curve (Nychka
1988; Marra and Wood 2012). A sandwich puts the scores' own covariance in the place of φ I.
"""

from dataclasses import dataclass, replace

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.data.cases import Cases
from pynnet.inference.covariance import at_least_identity, sandwich, square_root
from pynnet.inference.smooth_test import SmoothTest, smooth_test
from pynnet.optimize.smoothing import Smoother


@dataclass(frozen=True, eq=False)
class SmoothPosterior:
    """θ's estimate, and what its intervals and tests need."""

    theta: Floats
    root: Floats  # R R' is the covariance
    information: Floats
    edf: Floats  # the diagonal of V I
    ranks: Floats  # the diagonal of 2 V I - (V I)², which sums to a test's degrees of freedom

    @classmethod
    def of(
        cls, smoother: Smoother, theta: Floats, lambdas: Floats, cases: Cases | None, rescued: bool
    ) -> SmoothPosterior:
        """Find it at a fit's θ and λs; with `cases`, by the sandwich."""
        information, penalty = smoother.usual_information(theta), smoother.penalty(lambdas)
        root = smoother.root(information, penalty)
        edf = smoother.edf(penalty, root)
        shrinkage = root @ root.T * penalty  # V S, and 2 V I - (V I)² = V I + V S - (V S)²
        ranks = edf + shrinkage.diagonal() - np.einsum("ij,ji->i", shrinkage, shrinkage)
        dispersion = smoother.dispersion(theta, edf.sum())
        if cases is None:
            return cls(theta, root * np.sqrt(dispersion), information, edf, ranks)
        meat = sandwich(root.T, cases.meat(smoother.scores(theta)), cases, edf.sum())
        middle = meat + dispersion * (root.T * penalty) @ root
        if rescued:  # separated rows have no residuals to speak of
            middle = at_least_identity(middle)
        return cls(theta, root @ square_root(middle), information, edf, ranks)

    def transformed(self, triangle: Floats) -> SmoothPosterior:
        """Return that of b, where θ = `triangle` b. It must not mix penalised columns."""
        inverse = np.linalg.inv(triangle)
        information = triangle.T @ self.information @ triangle
        theta, root = inverse @ self.theta, inverse @ self.root
        return replace(self, theta=theta, root=root, information=information)

    def test(self, places: Ints, df: float, clustered: bool) -> SmoothTest:
        """Test that these parameters, whose columns are centred, are all zero."""
        metric, rank = self.information[np.ix_(places, places)], self.ranks[places].sum()
        return smooth_test(self.theta[places], self.root[places], metric, rank, df, clustered)
