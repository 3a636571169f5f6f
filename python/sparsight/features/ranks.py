"""Levels that do not depend on an image's contrast."""

import numbers
from functools import lru_cache

import numpy as np

from sparsight._memory import require_memory
from sparsight.features._bands import has_bands
from sparsight.features._images import ImagesLike, ImageTransformer, check_images, check_size, empty
from sparsight.features.intensity import to_grey

_BRIGHT_GAIN = 5.5


class Ranks(ImageTransformer):
    """Replace the pixels of each image's central window by a function of their ranks.

    Linear, logarithmic and power-law renderings of a radar chip all give the same result. A pixel
    that a share ``u`` of the window outshines becomes ``5.5 / (1 + (u / bright)^2) - u``, less the
    mean: the target stands out, no single scatterer dominates, and the shadow stays dark. Equal
    pixels share the mean over their ranks. Colour becomes luminance, other bands are ranked
    one by one, and the result is float32.

    Parameters
    ----------
    size : (height, width) or int
        The window. A smaller image is mirrored outwards to fill it, so that the scale is kept.
    bright : float
        Roughly the share of the window that the target fills.
    """

    def __init__(self, size: tuple[int, int] | int = 80, bright: float = 0.036):
        self.size = size
        self.bright = bright

    def transform(self, X: ImagesLike) -> np.ndarray:
        """Return an array (n, height, width), or (n, height, width, bands)."""
        size = check_size(self.size)
        if not isinstance(self.bright, numbers.Real) or not 0 < float(self.bright) < 1:
            raise ValueError(f"bright must be a share between 0 and 1, got {self.bright!r}")
        require_memory(64 * size[0] * size[1], f"ranking a window of {size[0]:,}x{size[1]:,}")
        totals = _running_totals(size[0] * size[1], float(self.bright))
        images = check_images(X)
        if len(images) and has_bands(images[0][None]):
            bands = ([image[..., band] for image in images] for band in range(images[0].shape[2]))
            return np.stack(list(map(self.transform, bands)), axis=3)
        out = empty((len(images), *size), np.float32)
        for image, ranked in zip(images, out, strict=True):
            pixels = _window(image, size)
            if pixels.dtype == np.uint8:
                order = pixels.astype(np.intp).ravel()
                counts = np.bincount(order)
            else:
                _, order, counts = np.unique(pixels, return_inverse=True, return_counts=True)
            ends = counts.cumsum()
            levels = (totals[ends] - totals[ends - counts]) / np.maximum(counts, 1)
            # In its default mode, take would write to a buffer first.
            levels.astype(np.float32).take(order.reshape(size), out=ranked, mode="clip")
        return out


@lru_cache(maxsize=4)
def _running_totals(n_pixels: int, bright: float) -> np.ndarray:
    """Entry i is the sum of the i darkest pixels' levels."""
    above = (np.arange(n_pixels, 0, -1) - 0.5) / n_pixels
    levels = _BRIGHT_GAIN / (1 + (above / bright) ** 2) - above
    return np.concatenate([[0], np.cumsum(levels - levels.mean())])


def _window(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    top, left = (max(have - need, 0) // 2 for have, need in zip(image.shape, size, strict=False))
    pixels = image[top : top + size[0], left : left + size[1]]
    if pixels.ndim == 3:
        pixels = to_grey(pixels[None])[0]
    missing = [need - have for have, need in zip(pixels.shape, size, strict=True)]
    if not any(missing):
        return pixels
    return np.pad(pixels, [(gap // 2, gap - gap // 2) for gap in missing], "symmetric")
