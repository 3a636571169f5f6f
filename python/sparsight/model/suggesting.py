"""Which unlabelled images are most worth labelling.

The answers are taken for a Gaussian process over the features. Each pick is the image whose label
would most reduce the variance at the others (Cohn, 1996), each of which counts by how much the
model doubts it. So a pick stands for many doubtful images, and is unlike those labelled or picked
before, as is the middle of a class that has not been seen. An outlier stands for nothing.
"""

import numbers

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.stats import rankdata

from sparsight.classifiers.base import ResidualClassifier, unit_rows
from sparsight.model.model import Model

#: So many images are compared with each other, and with as many labelled ones.
MOST_COMPARED = 1024
# The kernel is exp(-_GAMMA d^2), for features that are centred and then brought to unit length.
_GAMMA = 0.5
# An image's doubt is its rank among the margins, from 0 to 1, to this power.
_FOCUS = 1
_NOISE = 0.1


def suggest(model: Model, features: np.ndarray, n: int) -> np.ndarray:
    """Positions of the `n` queries most worth labelling, or of all if there are fewer."""
    if not isinstance(n, numbers.Integral) or n < 0:
        raise ValueError(f"n must be a whole number of at least 0, got {n!r}")
    classifier = model.fitted.residual_classifier
    margins = margins_of(classifier.class_residuals(features))
    picks: list[int] = []
    waiting = np.random.default_rng(0).permutation(len(features))
    while len(picks) < n and len(waiting):
        listed = waiting[shortlist(margins[waiting])]
        known = np.concatenate([model.fitted.samples[:, 0], features[picks]])
        count = min(n - len(picks), MOST_COMPARED // 4)
        picks += listed[pick(classifier, features[listed], margins[listed], known, count)].tolist()
        waiting = waiting[~np.isin(waiting, picks)]
    return np.array(picks, int)


def margins_of(residuals: np.ndarray) -> np.ndarray:
    """By how much each query's best class leads. A lone class leads by what it rebuilds."""
    squares = np.sort(residuals, axis=1)[:, :2].astype(float) ** 2
    return np.ptp(squares, axis=1) if squares.shape[1] > 1 else 1 - squares[:, 0]


def shortlist(margins: np.ndarray) -> np.ndarray:
    """Among images in a random order: the first, which are a fair sample, and the most doubtful."""
    fair = min(len(margins), MOST_COMPARED // 2)
    doubtful = fair + np.argsort(margins[fair:], kind="stable")[: MOST_COMPARED - fair]
    return np.r_[np.arange(fair), doubtful]


def pick(
    classifier: ResidualClassifier,
    features: np.ndarray,
    margins: np.ndarray,
    known: np.ndarray,
    n: int,
) -> np.ndarray:
    """Up to `n` positions in a shortlist, given the features of the images that are `known`."""
    count = len(features)
    some = np.linspace(0, len(known) - 1, min(len(known), MOST_COMPARED), dtype=int)
    rows = np.concatenate([features, known[some]])
    kernel = _kernel(rows if classifier.keeps_lengths else unit_rows(rows))
    covariance = kernel[:count, :count]
    if len(some):
        factor = cholesky(kernel[count:, count:] + _NOISE * np.eye(len(some), dtype="f4"), True)
        explained = solve_triangular(factor, kernel[count:, :count], lower=True)
        covariance = covariance - explained.T @ explained
    # Ranks, since each recipe's margins have a scale of their own.
    doubts = (rankdata(-margins) / count) ** _FOCUS
    return _greedy(covariance, doubts.astype(np.float32), min(n, count))


def _kernel(rows: np.ndarray) -> np.ndarray:
    rows = unit_rows(rows - rows.mean(axis=0)).astype(np.float32, copy=False)
    return np.exp(2 * _GAMMA * (rows @ rows.T - 1))


def _greedy(covariance: np.ndarray, doubts: np.ndarray, n: int) -> np.ndarray:
    """Labelling image i takes C[i, j]^2 / (C[i, i] + noise) off the variance of each image j.

    The covariance C after some picks is kept as the first one less `updates.T @ updates`.
    """
    variances, overlaps = covariance.diagonal().copy(), covariance**2 @ doubts
    updates, picks = np.zeros((n, len(doubts)), np.float32), np.empty(n, int)
    for turn in range(n):
        gains = overlaps / (variances + _NOISE) * doubts**0.25
        gains[picks[:turn]] = -np.inf
        picks[turn] = best = gains.argmax()
        update = (covariance[best] - updates[:, best] @ updates) / np.sqrt(variances[best] + _NOISE)
        weighted = doubts * update
        spread = covariance @ weighted - (updates @ weighted) @ updates
        overlaps += update * (update * (weighted @ update) - 2 * spread)
        variances -= update**2
        updates[turn] = update
    return picks
