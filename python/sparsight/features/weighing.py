"""Weighing blocks of features by how well each tells the training classes apart."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from sparsight.features._images import empty
from sparsight.features._records import as_blocks

#: What a block counts for before any evidence: the product of the entries that its name holds.
USUAL_PRIOR = {"cells": 4.0, "covariance": 2.0, "colour": 0.5, "pixels": 0.3, "ranks": 0.3}

_NETWORK, _BAND = "network", "band"
# The prior of a network's first and last depth. Those between rise evenly.
_SHALLOWEST, _DEEPEST = 0.5, 2.0
# A network's last features are far apart on images of the kind that it knows, and bunched on any
# other. So their prior is 1 + _FAMILIAR * s^4, where s is their variance over their mean square.
_FAMILIAR = 100
# A network's features are standardised as if each variance were larger by this share of the mean.
_SHRINKAGE = 0.3
# The prior counts as much as this many images beyond the first of each class.
_PRIOR_IMAGES = 3
_MOST_IMAGES, _FEWEST_A_CLASS = 256, 4
_RIDGE = 0.1
_SELECTIVITY = 5
_ROUNDS, _EVENNESS = 20, 0.1
_LEAST_WEIGHT = 0.004


class BlockWeights(TransformerMixin, BaseEstimator):
    """Centre each block, scale it by its weight, and join them all into one vector.

    The weights are the mean of two estimates from ridge regression on the class indicators. One
    rewards a block that does well alone: ``exp(-5 (e / least e - 1))`` for a leave-one-out squared
    error e. The other maximises the marginal likelihood of all blocks together, and so rewards one
    that adds to the rest. Both go by squared errors, which a few wrong labels raise for all blocks
    alike. With one image a class the prior alone decides. Blocks of almost no weight are left out.

    Parameters
    ----------
    prior : dict, optional
        Factors for the blocks whose names hold these words, beside the usual ones.

    Attributes
    ----------
    weights_ : dict
        Each kept block's share of the vectors' variance, in the order of their columns.
    widths_ : list of int
    mean_, scales_ : ndarray of shape (n_columns,)
    """

    def __init__(self, prior: Mapping[str, float] | None = None):
        self.prior = prior

    def fit(self, X: np.ndarray, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from records of flat blocks. Of a group's rows in a class, the first is judged."""
        check_consistent_length(X, y, groups)
        blocks = as_blocks(X)
        classes = np.unique(np.asarray(y), return_inverse=True)[1]
        judged = _judged_rows(classes, groups)
        means, scales, priors = {}, {}, {}
        for name, block in blocks.items():
            mean, variances = (
                block.mean(axis=0, dtype=np.float64),
                block.var(axis=0, dtype=np.float64),
            )
            # A block that is the same for all images has only rounding errors to show.
            if variances.sum() > 1e-10 * (mean @ mean):
                means[name], scales[name] = mean, _unit_scales(name, variances)
                priors[name] = self._prior_of(name, list(blocks), mean, variances)
        if not priors:
            name, block = next(iter(blocks.items()))
            means[name], scales[name], priors[name] = block[0], np.ones(block.shape[1]), 1.0

        weights = np.array(list(priors.values())) / sum(priors.values())
        own = np.unique(classes[judged], return_inverse=True)[1]
        if (spare := len(own) - own.max() - 1) and own.any():
            rows = ((blocks[name][judged] - means[name]) * scales[name] for name in priors)
            grams = np.array([each @ each.T for each in rows])
            targets = np.eye(own.max() + 1)[own] - 1 / (own.max() + 1)
            evidence = (_by_merit(grams, targets) + _by_likelihood(grams, targets)) / 2
            weights = (spare * evidence + _PRIOR_IMAGES * weights) / (spare + _PRIOR_IMAGES)
        kept = {name: w for name, w in zip(priors, weights, strict=True) if w >= _LEAST_WEIGHT}
        self.weights_ = {name: float(w / sum(kept.values())) for name, w in kept.items()}
        self.widths_ = [len(means[name]) for name in kept]
        self.mean_: np.ndarray = np.concatenate([means[name] for name in kept], dtype=np.float32)
        parts = [scales[name] * weight**0.5 for name, weight in self.weights_.items()]
        self.scales_: np.ndarray = np.concatenate(parts, dtype=np.float32)
        return self

    def fit_transform(
        self, X: np.ndarray, y: ArrayLike, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """`fit`, and then `transform`."""
        return self.fit(X, y, groups).transform(X)

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return float32 vectors. Those of the training set have a mean square length of 1."""
        check_is_fitted(self)
        blocks = as_blocks(X)
        if missing := self.weights_.keys() - blocks.keys():
            raise ValueError(f"the records lack the block {min(missing)!r}")
        rows = empty((len(X), len(self.mean_)), np.float32)
        np.concatenate([blocks[name] for name in self.weights_], axis=1, out=rows)
        rows -= self.mean_
        rows *= self.scales_
        return rows

    def kinds(self) -> np.ndarray:
        """The kind of feature in each column of `transform`: the first word of its block's name."""
        return np.repeat([name.split()[0] for name in self.weights_], self.widths_)

    def kind_weights(self) -> dict[str, float]:
        """The sum of `weights_` for each kind, heaviest first."""
        totals: dict[str, float] = {}
        for name, weight in self.weights_.items():
            totals[name.split()[0]] = totals.get(name.split()[0], 0) + weight
        return dict(sorted(totals.items(), key=lambda pair: -pair[1]))

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing: the columns have no names."""
        return self

    def _prior_of(
        self, name: str, names: list[str], mean: np.ndarray, variances: np.ndarray
    ) -> float:
        factors = [*USUAL_PRIOR.items(), *(self.prior or {}).items()]
        prior = float(np.prod([factor for word, factor in factors if word in name.split()]))
        if not prior > 0:
            raise ValueError(f"the factors of the prior must be positive, got {self.prior!r}")
        if name.startswith(_BAND):  # All bands together count as one does.
            return prior / len({other.split()[0] for other in names if other.startswith(_BAND)})
        if not name.startswith(_NETWORK):
            return prior
        # Their names are "network depth N ...", from the shallowest on.
        depths = list(dict.fromkeys(_depth(other) for other in names if other.startswith(_NETWORK)))
        prior *= np.linspace(_DEEPEST, _SHALLOWEST, len(depths))[::-1][depths.index(_depth(name))]
        if name == next(other for other in names if _depth(other) == depths[-1]):
            prior *= 1 + _FAMILIAR * (variances.sum() / (variances.sum() + mean @ mean)) ** 4
        return prior

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def first_of_each(classes: np.ndarray, groups: ArrayLike | None) -> np.ndarray:
    """One position, the first, for each pair of a class and a group; in rising order."""
    if groups is None:
        return np.arange(len(classes))
    numbers = np.unique(np.asarray(groups), return_inverse=True)[1]
    return np.sort(np.unique(classes * (numbers.max() + 1) + numbers, return_index=True)[1])


def _depth(name: str) -> tuple[str, ...]:
    return tuple(name.split()[:3])


def _unit_scales(name: str, variances: np.ndarray) -> np.ndarray:
    """What brings a centred block to a mean square length of 1."""
    gains = np.ones_like(variances)
    if name.startswith(_NETWORK):
        gains /= variances + _SHRINKAGE * variances.mean()
    return np.sqrt(gains / (gains @ variances))


def _judged_rows(classes: np.ndarray, groups: ArrayLike | None) -> np.ndarray:
    """A seeded, even share of each class, or of the largest classes if there are too many."""
    rows = np.random.default_rng(0).permutation(first_of_each(classes, groups))
    sizes = np.bincount(classes[rows])
    largest = np.argsort(-sizes, kind="stable")[: _MOST_IMAGES // _FEWEST_A_CLASS]
    members = [rows[classes[rows] == k] for k in largest]
    turns = np.concatenate([np.arange(len(own)) for own in members])
    return np.concatenate(members)[np.argsort(turns, kind="stable")[:_MOST_IMAGES]]


def _by_merit(grams: np.ndarray, targets: np.ndarray) -> np.ndarray:
    # The constant stands for an intercept. With A the inverse, row i's error is (A Y)_i / A_ii.
    inverses = np.linalg.inv(grams + 1 + _RIDGE * np.eye(len(targets)))
    misses = inverses @ targets / np.diagonal(inverses, axis1=1, axis2=2)[..., None]
    errors = np.sum(misses**2, axis=(1, 2)) + 1e-9
    weights = np.exp(-_SELECTIVITY * (errors / errors.min() - 1))
    return weights / weights.sum()


def _by_likelihood(grams: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Fixed-point steps for the targets as Gaussian with covariance sum_b w_b K_b + noise.

    At the maximum each block's fit, tr(Y'A K_b A Y), equals its complexity, c tr(A K_b), where c
    is the targets' rank. A weak pull towards equal weights keeps any from reaching zero.
    """
    count, rank = len(targets), targets.shape[1] - 1
    flat = np.vstack([grams.reshape(len(grams), -1), np.eye(count).ravel()])
    weights = np.full(len(flat), 1 / len(flat) / (rank + 1))
    for _ in range(_ROUNDS):
        inverse = np.linalg.inv((weights @ flat).reshape(count, count) + 1 + 1e-9 * np.eye(count))
        duals = inverse @ targets
        fits, complexities = flat @ (duals @ duals.T).ravel(), rank * flat @ inverse.ravel()
        gains = weights * fits + _EVENNESS * weights.mean() / weights
        weights *= np.sqrt(gains / (weights * complexities + _EVENNESS))
    return weights[:-1] / weights[:-1].sum()
