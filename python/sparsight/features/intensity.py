"""Changes to pixel values."""

import numbers

import numpy as np

from sparsight.features._bands import has_bands
from sparsight.features._images import (
    Images,
    ImagesLike,
    ImageTransformer,
    cached_blocks,
    check_images,
    empty,
    float_type,
    map_stacks,
)

_LUMA = (0.299, 0.587, 0.114)


def to_grey(stack: np.ndarray) -> np.ndarray:
    """The luminance (ITU-R 601) of checked images of one size, or the mean of other bands."""
    dtype = float_type(stack)
    if has_bands(stack):
        return stack.mean(axis=3, dtype=dtype)
    return stack @ np.array(_LUMA, dtype) if stack.ndim == 4 else stack.astype(dtype, copy=False)


class Logarithm(ImageTransformer):
    """Turn lighting from a factor into an offset: log(1 + (x - darkest) / (floor * mean level)).

    The result does not depend on an image's units.

    Parameters
    ----------
    floor
        Keeps the noise in dark pixels from being amplified. It is a share of the image's mean level
        above its darkest pixel.
    """

    def __init__(self, floor: float = 0.02) -> None:
        self.floor = floor

    def transform(self, X: ImagesLike) -> Images:
        """Return images of the same shapes."""
        if not isinstance(self.floor, numbers.Real) or not 0 < self.floor < np.inf:
            raise ValueError(f"floor must be a positive number, got {self.floor!r}")

        def compress(stack: np.ndarray) -> np.ndarray:
            out, pixels = empty(stack.shape, float_type(stack)), tuple(range(1, stack.ndim))
            for block in cached_blocks(stack):
                levels, darkest = out[block], stack[block].min(pixels, keepdims=True)
                np.subtract(stack[block], darkest, out=levels)
                unit = self.floor * levels.mean(pixels, keepdims=True)
                levels /= np.where(unit > 0, unit, 1)
                np.log1p(levels, out=levels)
            return out

        return map_stacks(compress, check_images(X))
