"""Principal components of feature vectors, maps or images."""

import numbers
from typing import Any, Self

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.extmath import randomized_svd, svd_flip
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsight._memory import require_memory

# The exact method is cubic in the data's shorter side, and takes a few seconds at this length.
_LARGEST_EXACT = 4096
# Of a larger Gram matrix, only the leading vectors are found, in the samples' own precision.
_LARGEST_WHOLE = 768
# Samples are centred a block at a time, so that no copy of them all is made.
_BLOCK_VALUES = 1 << 20


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Project onto the directions of greatest variance.

    It gives what ``sklearn.decomposition.PCA`` does, but suits few long samples: it works on their
    Gram matrix, flattens images and maps, and keeps fewer components than asked for if the samples
    span no more.

    Parameters
    ----------
    n_components
        A dimension, or a share of the variance between 0 and 1 to be reached.
    whiten
        Scale every component to unit variance.
    shrinkage
        Whiten as if every variance were larger by this many times the mean variance of all
        directions. Few samples understate the weakest variances, which would then swamp the rest.

    Attributes
    ----------
    components_ : (n_components_, n_features)
    mean_ : (n_features,)
    explained_variance_, explained_variance_ratio_ : (n_components_,)
    scale_ : (n_components_,)
        What whitening divides by.
    """

    def __init__(
        self, n_components: int | float = 100, *, whiten: bool = False, shrinkage: float = 0.0
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the components."""
        wanted = self.n_components
        by_count = isinstance(wanted, numbers.Integral) and wanted >= 1
        if not by_count and not (isinstance(wanted, numbers.Real) and 0 < wanted < 1):
            raise ValueError(
                "PCA's n_components must be a whole number of dimensions, or a share of variance "
                f"between 0 and 1; got {wanted!r}"
            )
        if not isinstance(self.shrinkage, numbers.Real) or not 0 <= float(self.shrinkage) < np.inf:
            raise ValueError(f"shrinkage must be zero or positive, got {self.shrinkage!r}")
        samples = self._vectors(X, reset=True, ensure_min_samples=2)
        # A centred copy, and for the exact method a Gram matrix with its eigenvectors.
        side = min(*samples.shape, _LARGEST_EXACT if by_count else len(samples))
        require_memory(samples.nbytes + 36 * side**2, f"PCA of samples of shape {samples.shape}")
        self.mean_: np.ndarray = samples.mean(axis=0, dtype=np.float64).astype(samples.dtype)
        centred = samples - self.mean_
        # Squares of the samples as given could leave the range of float32.
        unit = float(max(centred.max(), -centred.min()))
        if unit == 0:
            raise ValueError("the samples are all the same, so they have no principal components")
        centred /= unit
        total = np.einsum("ij,ij->i", centred, centred).sum(dtype=np.float64)
        if by_count and min(centred.shape) > max(_LARGEST_EXACT, 4 * wanted):
            _, singular, axes = randomized_svd(centred, wanted, n_oversamples=50, random_state=0)
            energies = singular.astype(np.float64) ** 2
            rank = _rank(energies, centred.dtype)
            energies, axes = energies[:rank], axes[:rank]
        else:
            energies, axes = _exact_axes(centred, wanted if by_count else None, wanted * total)
        _, axes = svd_flip(None, np.ascontiguousarray(axes), u_based_decision=False)
        self.components_: np.ndarray = axes
        self.n_components_ = len(energies)
        self.explained_variance_ = energies * unit**2 / (len(samples) - 1)
        self.explained_variance_ratio_: np.ndarray = energies / total
        floor = self.shrinkage * total / min(len(samples) - 1, samples.shape[1])
        self.scale_: np.ndarray = unit * np.sqrt((energies + floor) / (len(samples) - 1))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return coordinates of shape (n, n_components_)."""
        check_is_fitted(self)
        samples = self._vectors(X, reset=False)
        blocks = gen_batches(len(samples), max(256, _BLOCK_VALUES // samples.shape[1]))
        coordinates = np.vstack([(samples[b] - self.mean_) @ self.components_.T for b in blocks])
        if self.whiten:
            coordinates /= self.scale_
        return coordinates

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _vectors(self, X: Any, **checks: Any) -> np.ndarray:
        if isinstance(X, list) and len({np.shape(sample) for sample in X}) > 1:
            raise ValueError("the samples differ in size; crop, resample or pool them to one size")
        if isinstance(X, list | np.ndarray) and np.ndim(X) > 2:
            X = np.reshape(X, (len(X), -1))
        return validate_data(self, X, dtype=[np.float64, np.float32], **checks)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _exact_axes(centred: np.ndarray, count: Any, energy: float) -> tuple[np.ndarray, np.ndarray]:
    """Squared singular values and right vectors: `count` of them, or else enough for `energy`."""
    wide = len(centred) < centred.shape[1]
    gram = centred @ centred.T if wide else centred.T @ centred
    if count is not None and len(gram) > max(_LARGEST_WHOLE, 3 * count):
        leading = len(gram) - count, len(gram) - 1
        energies, vectors = scipy.linalg.eigh(gram.T, subset_by_index=leading, overwrite_a=True)
    else:
        energies, vectors = np.linalg.eigh(gram.astype(np.float64))
    energies, vectors = energies[::-1].astype(np.float64), vectors[:, ::-1]
    if count is None:
        count = np.searchsorted(np.cumsum(energies), energy) + 1
    count = min(count, _rank(energies, gram.dtype), len(centred) - 1)
    axes = vectors[:, :count].T.astype(centred.dtype)
    if wide:
        axes = axes @ centred
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return energies[:count], axes


def _rank(energies: np.ndarray, dtype: np.dtype) -> int:
    """Directions below the Gram matrix's rounding error are noise that whitening would blow up."""
    return int(np.count_nonzero(energies > 10 * np.finfo(dtype).eps * energies[0]))
