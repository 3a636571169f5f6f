"""NumPy and MATLAB files that hold one image."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np

from sparsight._files import file_size
from sparsight.io.bands import bands_last, magnitudes
from sparsight.io.limits import check_pixels
from sparsight.io.matlab import read_matlab
from sparsight.io.transparency import is_alpha, without_alpha

# More than this along the first axis are likelier to be images than bands.
_MOST_LEADING_BANDS = 16
_SMALLEST_SIDE = 5
_LARGEST_CHIP_BYTES = 128 << 20


def decode_npy(content: bytes) -> np.ndarray:
    file, npy = io.BytesIO(content), np.lib.format
    is_first = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
    shape, by_columns, dtype = read_header(file)
    if dtype.hasobject or len(shape) < 2:
        raise ValueError(f"it holds {dtype.name} of shape {shape}, not one image")
    height, width = sorted(shape)[-2:]
    check_pixels(height, width, math.prod(sorted(shape)[:-2]) * dtype.itemsize)
    if len(content) - file.tell() < math.prod(shape) * dtype.itemsize:
        raise ValueError("it is cut short")
    return as_image(
        np.ndarray(shape, dtype, content, file.tell(), order="F" if by_columns else "C")
    )


def decode_matlab(content: bytes, variable: str | None = None) -> np.ndarray:
    """The image that is called `variable`, or else the only one."""
    images = _images_among(read_matlab(io.BytesIO(content)))
    if variable is None and len(images) == 1:
        (variable,) = images
    if variable not in images:
        way_out = "; choose with --images-from (images_from= in Python)" * bool(images)
        raise ValueError(f"its images are {', '.join(images) or 'none'}{way_out}")
    return as_image(images[variable])


def holds_matlab_image(path: Path) -> bool:
    """Whether a file holds an image, rather than samples with a label each or no pixels at all."""
    try:
        file_size(path, _LARGEST_CHIP_BYTES)
        with path.open("rb") as file:
            variables = read_matlab(file)
    except Exception:  # The readers answer damaged files with many kinds of exception.
        return False
    vectors = [own for own in variables.values() if isinstance(own, np.ndarray) and own.ndim == 1]
    # Unlike an axis's coordinates, labels repeat.
    counts = {len(own) for own in vectors if len(set(own.tolist())) < len(own)}
    return any(counts.isdisjoint(image.shape) for image in _images_among(variables).values())


def _images_among(variables: dict[str, Any]) -> dict[str, np.ndarray]:
    """Smaller matrices are likelier to be a camera's or a map's."""
    return {
        name: value
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and value.dtype.kind in "buifc"
        if sum(side >= _SMALLEST_SIDE for side in value.shape) > 1
    }


def as_image(array: np.ndarray) -> np.ndarray:
    """With its bands last, whether they came so or first, as PyTorch and rasterio have them."""
    image = magnitudes(array[0] if array.ndim > 2 and len(array) == 1 else array)
    if image.ndim == 3:
        image, stored = bands_last(image), image
        if image is not stored and len(stored) > _MOST_LEADING_BANDS:
            raise ValueError(
                f"it holds an array of shape {array.shape}, which may be several images; save one "
                "to a file, with its bands last"
            )
    if image.dtype.kind not in "buif" or image.ndim > 3:
        raise ValueError(f"it holds {array.dtype.name} of shape {array.shape}, not one image")
    return without_alpha(image) if has_alpha(image) else image


def has_alpha(image: np.ndarray) -> bool:
    """Whether an array is RGBA, rather than four bands."""
    if image.shape[2:] != (4,) or image.dtype.kind != "u":
        return False
    return image[..., 3].max() == np.iinfo(image.dtype).max and is_alpha(image[..., 3])
