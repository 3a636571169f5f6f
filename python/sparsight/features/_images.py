"""Turns what users pass as "images" into checked arrays, for every transformer and recipe."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import compress
from typing import Any, Self, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from sparsight._memory import require_memory
from sparsight._native import core, thread_count
from sparsight.io.bands import OPTION, Bands, count_bands, magnitudes
from sparsight.io.batches import read_images, stack_if_alike
from sparsight.io.images import is_source
from sparsight.io.missing import find_missing, without_gaps

# An array (n, h, w) or (n, h, w, bands), or a sequence of arrays or files whose sizes may differ.
ImagesLike: TypeAlias = np.ndarray | Iterable[Any]
# Checked images: one such array, or a list of arrays if their sizes differ.
Images: TypeAlias = np.ndarray | list[np.ndarray]

MAX_SIDE = 1 << 15

_FEW_BANDS = 4
_CACHED_VALUES = 1 << 17
_BYTES_A_THREAD = 16 << 20
_STORED_TYPES = (np.dtype(np.uint8), np.dtype(np.float32), np.dtype(np.float64))


class ImageTransformer(TransformerMixin, BaseEstimator):
    """Base of the transformers that take images and learn nothing from them."""

    def fit(self, X: ImagesLike, y: object = None) -> Self:
        """Do nothing: there is nothing to learn."""
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing: images and maps are no tables. It lets a pipeline set its other steps."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def check_images(
    images: ImagesLike, *, finite: bool = True, n_threads: int | None = None
) -> Images:
    """Read and check images; return one array if they have one size, and otherwise a list.

    Every array is C-contiguous and of one type: uint8, float32 or float64 (see `float_type`). If
    some images have colour, the grey ones get three equal channels. Complex values become
    magnitudes, and 8-bit images among 16-bit ones are brought to their scale. A caller that finds
    NaN and infinity more cheaply itself passes ``finite=False``, and calls again to name the
    culprit.
    """
    read = read_batch(images, n_threads)
    checked: Images
    if isinstance(read, np.ndarray):
        stored = _stored_type({read.dtype})
        _require_room([read], stored)
        checked = _store(read, stored)
    else:
        checked = _join(read)
    if finite and not _are_finite(checked, n_threads):
        for position, image in enumerate(checked):
            require_finite(image, f"image {position}")
    return checked


def read_batch(
    images: ImagesLike, n_threads: int | None = None, bands: Bands = None, side: int | None = None
) -> Images:
    """The first half of `check_images`: shapes are checked, but each image keeps its own type.

    `bands` and `side` are for reading files.
    """
    if isinstance(images, str | os.PathLike):
        raise ValueError(
            f"expected several images, got the one path {os.fspath(images)!r}; put a file in a "
            "list, or read a folder with sparsight.datasets.load"
        )
    if is_source(images):
        raise ValueError("expected several images, got one; put it in a list")
    if hasattr(images, "__array__") and not np.ma.isMaskedArray(images):
        images = np.asarray(images)
    if not isinstance(images, Iterable):
        raise ValueError(f"images must be an array or a sequence, got {type(images).__name__}")
    if isinstance(images, np.ndarray) and not (images.ndim == 1 and images.dtype.kind in "OU"):
        return _check_array(images, "images", stacked=True)
    return _read_each(list(images), n_threads, bands, side)


def fill_gaps(images: Images) -> Images:
    """What `read_batch` gave, with NaN and infinity filled as no-data."""
    if isinstance(images, np.ndarray) and find_missing(images) is None:
        return images
    filled = [_filled(image, f"image {position}") for position, image in enumerate(images)]
    return filled if isinstance(images, list) else stack_if_alike(filled)


def require_finite(image: np.ndarray, name: object) -> None:
    if image.dtype.kind == "f" and not np.isfinite(image).all():
        row, column = np.argwhere(~np.isfinite(image))[0][:2]
        raise ValueError(f"{name} holds NaN or infinity, first at row {row}, column {column}")


def empty(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Room for a result. NumPy would grant too much, and the process be killed in filling it."""
    require_memory(math.prod(shape) * np.dtype(dtype).itemsize, f"a result of shape {shape}")
    return np.empty(shape, dtype)


def float_type(images: Images) -> np.dtype:
    """The type of results computed from checked images: float32 for float32, else float64."""
    stored = images.dtype if isinstance(images, np.ndarray) else images[0].dtype
    return stored if stored == np.float32 else np.dtype(np.float64)


def for_core(images: Images) -> np.ndarray | tuple[np.ndarray, ...]:
    """Checked images as the core takes them: a tuple cannot change while it runs."""
    return images if isinstance(images, np.ndarray) else tuple(images)


def stacks(images: Images) -> Iterator[tuple[list[int], np.ndarray]]:
    """Group checked images by size: yield each group's positions and its images as one array."""
    if isinstance(images, np.ndarray):
        yield list(range(len(images))), images
        return
    groups: dict[tuple[int, ...], list[int]] = {}
    for position, image in enumerate(images):
        groups.setdefault(image.shape, []).append(position)
    for positions in groups.values():
        yield positions, np.stack([images[position] for position in positions])


def map_stacks(function: Callable[[np.ndarray], np.ndarray], images: Images) -> Images:
    """Apply a function of equal-sized images to checked images, keeping their order.

    The result is one array if the function's results have one shape, and otherwise a list.
    """
    if isinstance(images, np.ndarray):
        return function(images)
    results: dict[int, np.ndarray] = {}
    for positions, stack in stacks(images):
        results.update(zip(positions, function(stack), strict=True))
    return stack_if_alike([results[position] for position in range(len(images))])


def take(images: Images, positions: np.ndarray) -> Images:
    """The images at these positions."""
    if isinstance(images, np.ndarray):
        return images[positions]
    return stack_if_alike([images[position] for position in positions])


def concatenate(parts: list[Images]) -> Images:
    """One run of images after another: an array if all have one shape, and otherwise a list."""
    parts = [part for part in parts if len(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, np.ndarray) and part[0].shape == parts[0][0].shape for part in parts):
        return np.concatenate(parts)
    return [item for part in parts for item in part]


def cached_blocks(stack: np.ndarray) -> Iterator[slice]:
    """Runs of samples few enough to stay in cache through several of NumPy's passes."""
    step = max(_CACHED_VALUES // max(math.prod(stack.shape[1:]), 1), 1)
    return (slice(start, start + step) for start in range(0, len(stack), step))


def check_size(size: object, name: str = "size") -> tuple[int, int]:
    """Check a (height, width) option; one number stands for a square."""
    match size.tolist() if isinstance(size, np.ndarray) else size:
        case [height, width]:
            pass
        case side:
            height = width = side
    if not (_is_side(height) and _is_side(width)):
        raise ValueError(
            f"{name} must be (height, width) or one side, in whole pixels from 1 to {MAX_SIDE:,}; "
            f"got {size!r}"
        )
    return int(height), int(width)


def _are_finite(images: Images, n_threads: int | None) -> bool:
    # Threads spin for a while after their work, which would cost the next step more than they save.
    worthwhile = 1 + sum(image.nbytes for image in images[:1]) * len(images) // _BYTES_A_THREAD
    return core.all_finite(for_core(images), min(thread_count(n_threads), worthwhile))


def _is_side(side: object) -> TypeGuard[int]:
    return isinstance(side, (int, np.integer)) and 1 <= int(side) <= MAX_SIDE


def _read_each(
    sources: list[Any], n_threads: int | None, bands: Bands, side: int | None
) -> list[np.ndarray]:
    if not sources:
        raise ValueError("there are no images: the sequence is empty")
    are_files = [type(source) is not np.ndarray and is_source(source) for source in sources]
    paths = list(compress(sources, are_files))
    files = iter(read_images(paths, bands=bands, side=side, n_threads=n_threads) if paths else ())
    return [
        next(files) if are_files[i] else _check_array(source, f"image {i}", stacked=False)
        for i, source in enumerate(sources)
    ]


def _join(arrays: list[np.ndarray]) -> Images:
    if any(array.dtype.type is np.uint16 for array in arrays):
        arrays = [array * np.uint16(257) if array.dtype == np.uint8 else array for array in arrays]
    if (counts := set(map(count_bands, arrays))) - {1, 3} and len(counts) > 1:
        other = next(i for i, own in enumerate(arrays) if own.shape[2:] != arrays[0].shape[2:])
        raise ValueError(
            f"image 0 has {count_bands(arrays[0])} band(s) but image {other} has "
            f"{count_bands(arrays[other])}; choose the ones that they share with {OPTION}"
        )
    if counts == {1, 3}:
        arrays = [np.broadcast_to(np.atleast_3d(array), (*array.shape[:2], 3)) for array in arrays]
    stored = _stored_type({array.dtype for array in arrays})
    _require_room(arrays, stored)
    return stack_if_alike([_store(array, stored) for array in arrays])


def _check_array(source: object, name: str, *, stacked: bool) -> np.ndarray:
    array = magnitudes(source if isinstance(source, np.ma.MaskedArray) else np.asarray(source))
    if array.dtype.kind not in "buif":
        raise ValueError(f"{name} must hold numbers, not {array.dtype}")
    shape = array.shape[stacked:]
    if len(shape) == 3 and shape[2] == 1:
        array, shape = array[..., 0], shape[:2]
    has_bands_first = (
        len(shape) == 3
        and shape[0] < shape[1]
        and shape[2] > _FEW_BANDS
        and (shape[1] == shape[2] or shape[0] <= _FEW_BANDS)
    )
    if len(shape) not in (2, 3) or has_bands_first:
        expected = "(n, h, w) or (n, h, w, bands)" if stacked else "(h, w) or (h, w, bands)"
        advice = "; put a single image in a list" if stacked and array.ndim == 2 else ""
        raise ValueError(f"{name} must have shape {expected}, not {array.shape}{advice}")
    if 0 in shape:
        raise ValueError(f"{name} must have at least one pixel, but the shape is {array.shape}")
    if not isinstance(array, np.ma.MaskedArray):
        return array
    return np.asarray(fill_gaps(array) if stacked else _filled(array, name))


def _filled(image: np.ndarray, name: str) -> np.ndarray:
    try:
        return without_gaps(image)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _stored_type(types: set[np.dtype]) -> np.dtype:
    first, *others = {dtype.newbyteorder("=") for dtype in types}
    return first if not others and first in _STORED_TYPES else np.dtype(np.float64)


def _require_room(arrays: list[np.ndarray], dtype: np.dtype) -> None:
    copied = (array for array in arrays if array.dtype != dtype or not array.flags.c_contiguous)
    n_values = sum(array.size for array in copied)
    require_memory(n_values * dtype.itemsize, "converting the images to one type")


def _store(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()
