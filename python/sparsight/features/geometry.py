"""Centre crop, resampling and turning."""

import numbers

import numpy as np
from numpy.typing import DTypeLike

from sparsight._native import core, thread_count
from sparsight.features._images import (
    Images,
    ImagesLike,
    ImageTransformer,
    cached_blocks,
    check_images,
    check_size,
    empty,
    float_type,
    for_core,
    map_stacks,
)


class Crop(ImageTransformer):
    """Keep the middle of each image.

    Parameters
    ----------
    size : (height, width) or int
        The window. A side that is shorter than the window is kept whole, not padded. An odd margin
        leaves its extra pixel at the bottom or right.
    n_threads : int, optional
    """

    def __init__(self, size: tuple[int, int] | int = (80, 80), *, n_threads: int | None = None):
        self.size = size
        self.n_threads = n_threads

    def transform(self, X: ImagesLike) -> Images:
        """Return an array (n, height, width[, 3]), or a list if small images make sizes differ."""
        height, width = check_size(self.size)
        n_threads = thread_count(self.n_threads)
        images = check_images(X, n_threads=n_threads)

        def cropped(shape: tuple[int, ...]) -> tuple[int, ...]:
            return min(shape[0], height), min(shape[1], width), *shape[2:]

        def crop(batch: Images) -> np.ndarray:
            out = empty((len(batch), *cropped(_first_shape(batch))), float_type(batch))
            core.crop(for_core(batch), out, n_threads)
            return out

        if isinstance(images, list) and len({cropped(image.shape) for image in images}) > 1:
            return map_stacks(crop, images)
        return crop(images)


class Resample(ImageTransformer):
    """Bring images of any sizes to one size by bilinear interpolation.

    Parameters
    ----------
    size : (height, width) or int
    antialias : bool
        When shrinking, widen the filter so that every pixel counts, as Pillow does. If false,
        blend the nearest two-by-two pixels, as OpenCV's ``INTER_LINEAR`` does.
    crop : (height, width) or int, optional
        Resample only this window. The result is that of `Crop` first, without its copy.
    dtype : float32 or float64, optional
        The result's type. By default float32 stays float32 and anything else becomes float64.
    n_threads : int, optional
    """

    def __init__(
        self,
        size: tuple[int, int] | int = (20, 20),
        antialias: bool = True,
        *,
        crop: tuple[int, int] | int | None = None,
        dtype: DTypeLike | None = None,
        n_threads: int | None = None,
    ):
        self.size = size
        self.antialias = antialias
        self.crop = crop
        self.dtype = dtype
        self.n_threads = n_threads

    def transform(self, X: ImagesLike) -> np.ndarray:
        """Return an array (n, height, width), or (n, height, width, 3) for colour."""
        size = check_size(self.size)
        window = None if self.crop is None else check_size(self.crop, "crop")
        if not isinstance(self.antialias, bool | np.bool_):
            raise ValueError(f"antialias must be True or False, got {self.antialias!r}")
        n_threads = thread_count(self.n_threads)
        # When every pixel reaches a result, the results show NaN without a pass of its own. Files
        # are checked as they are read, so that the error can name one.
        deferred = self.antialias and window is None and isinstance(X, np.ndarray)
        images = check_images(X, finite=not deferred, n_threads=n_threads)
        dtype = result_type(self.dtype, images)
        out = empty((len(images), *size, *_first_shape(images)[2:]), dtype)
        if not core.resample(for_core(images), window, self.antialias, out, n_threads):
            check_images(X if deferred else images, n_threads=n_threads)
            raise ValueError(f"the images hold values too large for {out.dtype}")
        return out


class Subsample(ImageTransformer):
    """Bring images to one size by picking the nearest pixel, so that a wrong one spoils no other.

    Parameters
    ----------
    size : (height, width) or int
    dtype : float32 or float64, optional
        As in `Resample`.
    """

    def __init__(self, size: tuple[int, int] | int = (96, 96), *, dtype: DTypeLike | None = None):
        self.size = size
        self.dtype = dtype

    def transform(self, X: ImagesLike) -> Images:
        """Return an array (n, height, width), or (n, height, width, 3) for colour."""
        size = check_size(self.size)
        images = check_images(X)
        dtype = result_type(self.dtype, images)

        def pick(stack: np.ndarray) -> np.ndarray:
            out = empty((len(stack), *size, *stack.shape[3:]), dtype)
            rows, columns = (
                (2 * np.arange(side) + 1) * have // (2 * side)
                for side, have in zip(size, stack.shape[1:], strict=False)
            )
            places = rows[:, None] * stack.shape[2] + columns
            pixels = stack.reshape(len(stack), -1, *stack.shape[3:])
            for block in cached_blocks(stack):
                out[block] = pixels[block].take(places, axis=1, mode="clip")
            return out

        return map_stacks(pick, images)


class Turn(ImageTransformer):
    """Turn images clockwise about their middle.

    A right angle moves whole pixels. Any other keeps the size, and repeats the border outwards.

    Parameters
    ----------
    degrees : float
    """

    def __init__(self, degrees: float = 90):
        self.degrees = degrees

    def transform(self, X: ImagesLike) -> Images:
        """Return an array, or a list if the sizes differ."""
        if not isinstance(self.degrees, numbers.Real) or not np.isfinite(float(self.degrees)):
            raise ValueError(f"degrees must be a number, got {self.degrees!r}")
        quarters, rest = divmod(float(self.degrees), 90)
        cos, sin = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))

        def turn(stack: np.ndarray) -> np.ndarray:
            pixels = stack.astype(float_type(stack), copy=False)
            if rest == 0:
                return np.rot90(pixels, -int(quarters), axes=(1, 2)).copy()
            out = empty(pixels.shape, pixels.dtype)
            core.warp(pixels, [[[cos, -sin, 0], [sin, cos, 0]]], out, thread_count())
            return out

        return map_stacks(turn, check_images(X))


def result_type(wanted: DTypeLike | None, images: Images) -> np.dtype:
    if wanted is not None and np.dtype(wanted) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32, float64 or None, got {wanted!r}")
    return float_type(images) if wanted is None else np.dtype(wanted)


def _first_shape(images: Images) -> tuple[int, ...]:
    return images.shape[1:] if isinstance(images, np.ndarray) else images[0].shape
