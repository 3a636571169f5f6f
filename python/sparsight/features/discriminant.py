"""A projection that plays down what varies within classes."""

import numbers
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsight.features.pca import PCA

# The scatter within classes is estimated in this many principal components.
_SPAN = 400
# What lies outside the samples' span counts in full for a span this small, which tells strangers
# apart no other way, and in inverse proportion beyond.
_SMALL_SPAN = 8


class Discriminant(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Whiten the scatter within classes, and keep the directions that then vary most.

    The first directions are those of regularised linear discriminant analysis. Unlike it, this goes
    on past the number of classes, so that strangers and classes added later remain distinct. If the
    samples span too few directions, seeded random ones stand for everything outside their span.
    Their weight fades as the span grows, so that no one number of samples makes a sudden change.

    Parameters
    ----------
    n_components : int
        The most dimensions to keep.
    shrinkage : float
        Whiten as if every variance within classes were larger by this many times their mean.

    Attributes
    ----------
    components_ : (n_components, n_features)
    mean_ : (n_features,)
    """

    def __init__(self, n_components: int = 150, *, shrinkage: float = 0.1):
        self.n_components = n_components
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the directions from samples of shape (n, n_features) and their labels."""
        if not isinstance(self.n_components, numbers.Integral) or self.n_components < 1:
            raise ValueError(
                f"n_components must be a positive whole number, got {self.n_components!r}"
            )
        if not isinstance(self.shrinkage, numbers.Real) or not 0 < float(self.shrinkage) < np.inf:
            raise ValueError(f"shrinkage must be a positive number, got {self.shrinkage!r}")
        samples, labels = validate_data(self, X, y, dtype=[np.float64, np.float32])
        pca = PCA(max(_SPAN, self.n_components)).set_output(transform="default")
        points = pca.fit_transform(samples).astype(np.float64)
        classes = np.unique(labels, return_inverse=True)[1]
        sums = np.zeros((classes.max() + 1, points.shape[1]))
        np.add.at(sums, classes, points)
        spread = points - (sums / np.bincount(classes)[:, None])[classes]

        variances, axes = np.linalg.eigh(spread.T @ spread)
        # The second term stands alone when every class has one sample.
        floor = self.shrinkage * variances.mean() + 1e-6 * np.square(points).mean() * len(points)
        whitener = axes * np.sqrt(floor / (variances.clip(0) + floor))
        whitened = points @ whitener
        leading = np.linalg.eigh(whitened.T @ whitened)[1][:, ::-1][:, : self.n_components]
        directions = (whitener @ leading).T.astype(samples.dtype) @ pca.components_
        n_components = min(self.n_components, samples.shape[1])
        n_missing = n_components - len(directions)
        # Few random directions measure a length badly, so they also count by their share of all.
        weight = min(1, _SMALL_SPAN / len(directions)) * n_missing / n_components
        outside = _outside(pca.components_, n_missing) * weight**0.5
        self.components_: np.ndarray = np.vstack([directions, outside], dtype=samples.dtype)
        self.mean_: np.ndarray = pca.mean_
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return coordinates of shape (n, n_components)."""
        check_is_fitted(self)
        samples = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        return (samples - self.mean_) @ self.components_.T

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _outside(span: np.ndarray, count: int) -> np.ndarray:
    """Directions at right angles to the orthonormal `span`, which on average keep lengths there."""
    if count == 0:
        return span[:0]
    random = np.random.default_rng(0).standard_normal((count, span.shape[1]))
    directions = np.linalg.qr((random - random @ span.T @ span).T)[0].T
    return (directions * np.sqrt((span.shape[1] - len(span)) / count)).astype(span.dtype)
