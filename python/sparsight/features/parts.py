"""Principal components of each half of an image, and of its middle."""

import numbers
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sparsight.features._images import check_images, float_type
from sparsight.features.pca import PCA

N_HALVES = 4
# A half reaches a little past the middle, so that what lies there is whole in both.
_HALF = 5 / 9
_MARGIN = 0.2


class PartsPCA(TransformerMixin, BaseEstimator):
    """Project the top, bottom, left and right halves of images, and then the middle.

    The result suits `PartsSRC`. A half that spans fewer directions than asked for gets zeros.

    Parameters
    ----------
    n_components : int or float
        For the middle three fifths, as in `PCA`.
    half_components : int
        For each half.

    Attributes
    ----------
    components_ : ndarray of shape (4 * half_components + middle components, height * width)
    mean_ : ndarray of shape (height * width,)
    """

    def __init__(self, n_components: int | float = 96, half_components: int = 48):
        self.n_components = n_components
        self.half_components = half_components

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the components from images of one size."""
        count, images = self.half_components, _stack(X)
        if not isinstance(count, numbers.Integral) or count < 1:
            raise ValueError(f"half_components must be a positive whole number, got {count!r}")
        height, width = (max(round(_HALF * side), 1) for side in images.shape[1:3])
        halves = np.s_[:, :height], np.s_[:, -height:], np.s_[:, :, :width], np.s_[:, :, -width:]
        axes = []
        for half in halves:
            found = _axes(images, half, count)
            axes.append(np.pad(found, [(0, count - len(found)), (0, 0)]))
        top, left = (int(_MARGIN * side) for side in images.shape[1:3])
        middle = np.s_[:, top : images.shape[1] - top, left : images.shape[2] - left]
        axes.append(_axes(images, middle, self.n_components))
        self.components_: np.ndarray = np.vstack(axes)
        self.mean_: np.ndarray = images.mean(axis=0, dtype=np.float64).astype(axes[0].dtype).ravel()
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the halves' coordinates, and then the middle's."""
        check_is_fitted(self)
        images = _stack(X)
        if images[0].size != len(self.mean_):
            raise ValueError(
                f"expected images of {len(self.mean_):,} pixels, got {images.shape[1:]}"
            )
        return (images.reshape(len(images), -1) - self.mean_) @ self.components_.T

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing: the columns have no names."""
        return self


def _axes(images: np.ndarray, part: tuple[Any, ...], count: float) -> np.ndarray:
    """A part's principal axes, as flat images that are zero elsewhere. A constant part has one."""
    if not np.ptp(images[part], axis=0).any():
        return np.zeros((1, images[0].size), float_type(images))
    found = PCA(count).fit(images[part]).components_
    axes = np.zeros((len(found), *images.shape[1:]), found.dtype)
    axes[part] = found.reshape(axes[part].shape)
    return axes.reshape(len(axes), -1)


def _stack(X: ArrayLike) -> np.ndarray:
    images = check_images(X)  # type: ignore[arg-type]
    if isinstance(images, list):
        raise ValueError("PartsPCA takes images of one size")
    return images
