"""Whether Markov chains agree, and how much their draws are worth.

These are the rank-normalised figures of Vehtari, Gelman, Simpson, Carpenter and Bürkner. Draws
are chains by draws by quantities.
"""

import numpy as np
lazy from scipy.special import ndtri

from pynnet.arrays import Floats


def r_hat(draws: Floats) -> Floats:
    """Return each quantity's split R-hat: the worse of that for its location and its spread."""
    halves = _halves(draws)
    folded = np.abs(halves - np.median(halves, axis=(0, 1)))
    ratios = [np.divide(*_variances(_normal_scores(values))) for values in (halves, folded)]
    return np.asarray(np.sqrt(np.maximum(*ratios)))


def effective_size(draws: Floats) -> Floats:
    """Return how many independent draws would locate each quantity as well: the bulk ESS."""
    scores = _normal_scores(_halves(draws))
    chains, length = scores.shape[:2]
    pooled, within = _variances(scores)
    spectrum = np.fft.rfft(scores - scores.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariances = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=0), axis=0)[:length] / length
    correlations = 1 - (within - covariances) / pooled
    correlations[0] = 1.0
    # Geyer's rule: sums of neighbouring pairs are positive and fall, until noise takes over.
    pairs = correlations[: length // 2 * 2].reshape(length // 2, 2, -1).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs.clip(0)).sum(axis=0) - 1
    return np.asarray(chains * length / np.maximum(time, 1 / np.log10(chains * length)))


def _halves(draws: Floats) -> Floats:
    """Cut each chain in two, so that a drift counts as disagreement."""
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: Floats) -> Floats:
    flat = np.ascontiguousarray(draws.reshape(-1, draws.shape[-1]).T)
    ranks = np.empty(flat.shape)
    for rank, values, ordered in zip(ranks, flat, np.sort(flat), strict=True):
        # A rejected path repeats a draw, and ties share their ranks.
        rank[:] = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1
    return np.asarray(ndtri((ranks / 2 - 0.375) / (flat.shape[1] + 0.25)).T.reshape(draws.shape))


def _variances(draws: Floats) -> tuple[Floats, Floats]:
    """Estimate the variance from all the chains, and within them. A constant has equal ones."""
    within = draws.var(axis=1, ddof=1).mean(axis=0)
    pooled = within * (1 - 1 / draws.shape[1]) + draws.mean(axis=1).var(axis=0, ddof=1)
    return pooled + 1e-20, within + 1e-20
