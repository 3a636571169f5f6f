"""Learning from unlabelled samples which differences do not matter."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsight.features.weighing import first_of_each

_MOST_LABELLED = 1000
_MOST_DIRECTIONS = 256
_ROUNDS = 6
# In the last round this share of a class's candidates get its label, counting no more candidates
# than _MOST_SURPLUS times the median class's: strangers would crowd into a few classes.
_SUREST, _MOST_SURPLUS = 0.8, 1.2
_LABELLED_RIDGE, _GUESSED_RIDGE = 0.05, 1.0
_NEIGHBOURS = 3
_CLASS_WEIGHT, _NEIGHBOUR_WEIGHT = 3.0, 0.3
# A larger pool gives a better estimate of the scatter, but no more reason to suppress it.
_FULL_POOL = 200
# Guesses count not at all up to the first of these held-out accuracies, and fully from the second.
_TRUSTED_ACCURACIES = (0.45, 0.65)
_UNTESTED_TRUST = 0.5


class SemiSupervisedWhitening(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Shrink the directions in which samples that are probably of one class differ.

    Ridge regression labels the surest unlabelled samples, in several rounds. The scatter S is then
    taken within those classes and between nearest neighbours, and samples are multiplied by
    ``(I + S)^-1/2``. The guesses shape only this metric and never become atoms, so a wrong one
    cannot be cited as evidence. Without unlabelled samples it changes nothing.

    Attributes
    ----------
    components_ : ndarray of shape (n_directions, n_features)
    shrinkage_ : ndarray of shape (n_directions,)
        The share of each direction that is taken off.
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        unlabelled: ArrayLike | None = None,
    ) -> Self:
        """Learn from vectors. Of a group's rows in one class, only the first is used."""
        samples, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        self.components_: np.ndarray = samples[:0].copy()
        self.shrinkage_: np.ndarray = np.empty(0, samples.dtype)
        classes = np.unique(labels, return_inverse=True)[1]
        if unlabelled is None or not classes.any():
            return self
        used = np.random.default_rng(0).permutation(first_of_each(classes, groups))[:_MOST_LABELLED]
        pool = np.vstack([samples[used], check_array(unlabelled, dtype=samples.dtype)])
        pool -= pool[: len(used)].mean(axis=0)
        pool /= np.sqrt(np.sum(np.square(pool[: len(used)], dtype=np.float64)) / len(used)) or 1
        gram = (pool @ pool.T).astype(np.float64)
        known = np.unique(classes[used], return_inverse=True)[1]
        guesses = _guess(gram, known)
        links = _CLASS_WEIGHT * _class_links(guesses) + _NEIGHBOUR_WEIGHT * _neighbour_links(gram)
        links *= _trust(gram, known) * min(1, _FULL_POOL / len(pool))
        laplacian = np.diag(links.sum(axis=1)) - links
        # S = X'LX. With L = R R', its nonzero eigenvalues are those of R'XX'R.
        root = np.linalg.cholesky(laplacian + 1e-8 * np.eye(len(pool)))
        spreads, axes = np.linalg.eigh(root.T @ gram @ root)
        kept = np.flatnonzero(spreads > 1e-3)[::-1][:_MOST_DIRECTIONS]
        combinations = root @ axes[:, kept] / np.sqrt(spreads[kept])
        self.components_ = combinations.T.astype(pool.dtype) @ pool
        self.shrinkage_ = (1 - (1 + spreads[kept]) ** -0.5).astype(pool.dtype)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return vectors of the same shape."""
        check_is_fitted(self)
        samples = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        return samples - (samples @ self.components_.T * self.shrinkage_) @ self.components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _trust(gram: np.ndarray, known: np.ndarray) -> float:
    """Where the labelled samples are often mistaken for each other, guesses would do harm."""
    testable = np.bincount(known)[known] > 1
    if not testable.any():
        return _UNTESTED_TRUST
    right = _scores(gram[: len(known), : len(known)], known, len(known)).argmax(axis=1) == known
    return float(np.interp(right[testable].mean(), _TRUSTED_ACCURACIES, (0, 1)))


def _guess(gram: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A class for each sample, or -1. The first ones are known."""
    n_known, n_classes = len(known), known.max() + 1
    guesses = np.r_[known, np.full(len(gram) - n_known, -1)]
    for step in range(1, _ROUNDS + 1):
        scores = _scores(gram, guesses, n_known)[n_known:]
        best, margins = scores.argmax(axis=1), np.diff(np.sort(scores, axis=1)[:, -2:])[:, 0]
        counts = np.bincount(best, minlength=n_classes)
        most = _MOST_SURPLUS * np.median(counts[counts > 0])
        quotas = np.ceil(np.minimum(counts, most) * _SUREST * step / _ROUNDS)
        order = np.lexsort((-margins, best))
        ranks = np.arange(len(order)) - (np.cumsum(counts) - counts)[best[order]]
        guesses[n_known + order] = np.where(ranks < quotas[best[order]], best[order], -1)
    return guesses


def _scores(gram: np.ndarray, guesses: np.ndarray, n_known: int) -> np.ndarray:
    """Of each sample for each class, by ridge regression on all the others that have a class."""
    used = np.flatnonzero(guesses >= 0)
    classes, n_classes = guesses[used], guesses.max() + 1
    counts = np.bincount(classes[n_known:], minlength=n_classes)
    # The guesses of each class weigh the same in all, however many they are.
    ridges = _GUESSED_RIDGE * counts[classes] / max(counts.mean(), 1e-9)
    ridges[:n_known] = _LABELLED_RIDGE
    targets = np.eye(n_classes)[classes] - 1 / n_classes
    inverse = np.linalg.inv(gram[np.ix_(used, used)] + 1 + np.diag(ridges))
    duals = inverse @ targets
    scores = (gram[:, used] + 1) @ duals
    scores[used] = targets - duals / np.diag(inverse)[:, None]
    return scores


def _class_links(guesses: np.ndarray) -> np.ndarray:
    same = (guesses[:, None] == guesses) & (guesses >= 0)
    return same / np.maximum(same.sum(axis=1), 1)


def _neighbour_links(gram: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.diag(gram)) + 1e-12
    cosines = gram / lengths / lengths[:, None]
    np.fill_diagonal(cosines, -np.inf)
    links = np.zeros_like(gram)
    nearest = np.argsort(-cosines, axis=1, kind="stable")[:, : min(_NEIGHBOURS, len(gram) - 1)]
    np.put_along_axis(links, nearest, 0.5, axis=1)
    return links + links.T
