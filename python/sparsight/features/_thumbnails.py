"""Small grey copies of a data set, for the checks that are made on it."""

import numpy as np
from sklearn.utils import gen_batches

from sparsight.features._bands import has_bands
from sparsight.features._images import Images
from sparsight.features.geometry import Resample

# Images of mixed types are converted before they are shrunk, so only a few at a time.
_BATCH = 256


def grey_thumbnails(images: Images, side: int) -> np.ndarray:
    """Return float32 of shape (n, side, side)."""
    thumbnails = np.empty((len(images), side, side), np.float32)
    for batch in gen_batches(len(images), _BATCH):
        small = Resample(side, dtype=np.float32).transform(images[batch])
        if has_bands(small):  # They may be in unlike units.
            spreads = small.std(axis=(1, 2), keepdims=True)
            small *= spreads.mean(axis=3, keepdims=True) / np.where(spreads > 0, spreads, np.inf)
        thumbnails[batch] = small if small.ndim == 3 else small.mean(axis=3)
    return thumbnails
