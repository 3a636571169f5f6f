"""Shrinking a photograph to what a recipe needs of it."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from sparsight.io.missing import find_missing, masked

#: The shorter side at which photographs are kept while they are few.
PHOTOGRAPH_SIDE = 256
# Many are kept smaller, so as to take the memory of this many, but at no less than half the side.
_FEW_PHOTOGRAPHS = 256
# Smaller images take little memory as they are.
_LARGE_AREA = 512 * 512
_LEAST_FACTOR = 1.5


class Decoded(NamedTuple):
    pixels: np.ndarray  # upright, (h, w) or (h, w, bands), and masked where there is no data
    full_size: tuple[int, int] | None = None  # in the file, if they were reduced


def affordable_side(n_images: int) -> int:
    """The shorter side at which to keep so many photographs."""
    share = math.sqrt(_FEW_PHOTOGRAPHS / max(n_images, _FEW_PHOTOGRAPHS))
    return max(32 * round(share * PHOTOGRAPH_SIDE / 32), PHOTOGRAPH_SIDE // 2)


def reduced_size(height: int, width: int, side: int | None) -> tuple[int, int] | None:
    """The size whose shorter side is `side`, or None if the image is better left as it is."""
    if side is None or height * width <= _LARGE_AREA or min(height, width) < _LEAST_FACTOR * side:
        return None
    scale = side / min(height, width)
    return round(scale * height), round(scale * width)


def reduce(pixels: np.ndarray, side: int | None, full: tuple[int, int] | None = None) -> Decoded:
    """`full` is the size in the file, if its decoder has done part of the work."""
    full = full or (pixels.shape[0], pixels.shape[1])
    if (size := reduced_size(*full, side)) is None or pixels.dtype.kind == "c":
        return Decoded(pixels)

    # The cubic filter adds no blur to that of the recipe's own resampling.
    def resized(plane: np.ndarray) -> np.ndarray:
        image = Image.fromarray(plane).resize(size[::-1], Image.Resampling.BICUBIC, reducing_gap=3)
        return np.asarray(image)

    missing = find_missing(pixels)
    if missing is None and pixels.dtype == np.uint8 and pixels.shape[2:] in ((), (3,)):
        return Decoded(resized(np.asarray(pixels)), full)
    gaps = np.zeros(pixels.shape[:2], bool) if missing is None else np.atleast_3d(missing).any(2)
    weights = resized(np.asarray(~gaps, np.float32))
    bands = np.moveaxis(np.atleast_3d(np.asarray(pixels)), 2, 0)
    sums = np.dstack([resized(np.where(gaps, 0, band).astype(np.float32)) for band in bands])
    small = sums / np.maximum(weights, 0.5)[..., None]
    if pixels.dtype.kind in "iu":
        small = np.rint(small).clip(np.iinfo(pixels.dtype).min, np.iinfo(pixels.dtype).max)
    return Decoded(masked(small.astype(pixels.dtype), weights < 0.5), full)
