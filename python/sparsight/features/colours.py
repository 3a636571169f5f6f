"""Colour apart from brightness."""

import numpy as np

from sparsight.features._images import ImagesLike, ImageTransformer
from sparsight.features.geometry import Resample


class Colours(ImageTransformer):
    """The tint of each cell of a grid, as a complement to features that see only luminance.

    A tint is the cell's channels less their mean, over the image's root-mean-square level. A row's
    length is 0 for a grey image and at most 1.

    Parameters
    ----------
    grid : (rows, columns) or int
    """

    def __init__(self, grid: tuple[int, int] | int = 4):
        self.grid = grid

    def transform(self, X: ImagesLike) -> np.ndarray:
        """Return vectors of shape (n, channels * cells). Grey has three channels."""
        cells = Resample(self.grid, n_threads=1).transform(X)
        if cells.ndim == 3:
            return np.zeros((len(cells), 3 * cells[0].size), cells.dtype)
        tints = (cells - cells.mean(axis=3, keepdims=True)).reshape(len(cells), -1)
        levels = np.hypot.reduce(cells.reshape(len(cells), -1), axis=1, keepdims=True)
        return tints / np.where(levels > 0, levels, 1)
