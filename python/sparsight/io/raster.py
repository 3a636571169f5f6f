"""Reading a scene a window at a time."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sparsight._files import file_size
from sparsight.io import geographic
from sparsight.io.arrays import has_alpha
from sparsight.io.bands import Bands, Picked, check_bands, judge_pairs, magnitudes, pick_bands
from sparsight.io.formats import START_BYTES, format_of
from sparsight.io.images import Source, choose_bands, decode, explained, is_source, name_of, tidy
from sparsight.io.missing import find_missing, mask_value, masked
from sparsight.io.side_files import mask_beside, value_beside
from sparsight.io.transparency import without_alpha

Window = Callable[[int, int, int, int], np.ndarray]

# A raster with no more values than this is decoded whole.
_SMALL_VALUES = 1 << 22
# The central window that shows what a large raster's bands are.
_SAMPLE_SIDE = 256


@dataclass(frozen=True, eq=False)
class Raster:
    """What `open_raster` gives. It serves one thread at a time.

    Attributes
    ----------
    shape : (height, width)
    transform : affine.Affine or None
        From (column, row) to map coordinates.
    crs : rasterio.crs.CRS or None
    """

    shape: tuple[int, int]
    transform: Any
    crs: Any
    _window: Window = field(repr=False)

    def read(
        self, top: int, left: int, height: int, width: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """A window's pixels, with zero for no-data, and a mask of the valid ones or None for all.

        The window is cut off at the raster's bottom and right edges.
        """
        if not (0 <= top < self.shape[0] and 0 <= left < self.shape[1] and min(height, width) > 0):
            raise ValueError(
                f"a window of {height}x{width} at row {top}, column {left} is outside the raster's "
                f"{self.shape[0]:,}x{self.shape[1]:,} pixels"
            )
        size = min(height, self.shape[0] - top), min(width, self.shape[1] - left)
        window = self._window(top, left, *size)
        pixels = np.array(window, window.dtype.newbyteorder("="), order="C")
        if (missing := find_missing(window)) is None:
            return pixels, None
        pixels[missing] = 0
        gaps = np.atleast_3d(missing)
        # A band that is empty throughout spoils no other.
        has_data = ~gaps.all(axis=(0, 1))
        valid = np.asarray(~gaps[..., has_data].any(axis=2) & has_data.any())
        return pixels, None if valid.all() else valid


@contextmanager
def open_raster(source: Source | np.ndarray, bands: Bands = None) -> Iterator[Raster]:
    """Open an image of any size, to read windows of it.

    Only the parts that are asked for are read from a large GeoTIFF, SICD or JPEG 2000 file. Any
    other image is decoded once, whole.

    Parameters
    ----------
    source : path, ndarray, or whatever else `read_image` takes
    bands : optional
        As in `read_image`.

    Yields
    ------
    Raster

    Examples
    --------
    >>> with open_raster(np.ones((600, 800))) as scene:
    ...     pixels, valid = scene.read(0, 0, 128, 128)
    """
    picked = check_bands(bands)
    with ExitStack() as stack:
        dataset = _open_dataset(source, stack)
        if dataset is not None and _is_large(dataset):
            shape, window = dataset.shape, _windows_of(source, dataset, picked, stack)
        else:
            pixels = _whole(source, picked)
            shape = pixels.shape[:2]

            def window(top: int, left: int, height: int, width: int) -> np.ndarray:
                return pixels[top : top + height, left : left + width]

        if dataset is None or dataset.transform.is_identity or shape != dataset.shape:
            yield Raster(shape, None, None, window)
        else:
            yield Raster(shape, dataset.transform, dataset.crs or None, window)


def _open_dataset(source: Any, stack: ExitStack) -> Any:
    if not isinstance(source, str | os.PathLike):
        return None
    file_size(source)
    with Path(source).open("rb") as file:
        driver = geographic.DRIVERS.get(format_of(file.read(START_BYTES)) or "")
    try:
        return driver and stack.enter_context(geographic.opened(source, driver))
    except OSError:  # The whole file's reader may do better, or else says what is wrong.
        return None


def _is_large(dataset: Any) -> bool:
    """GDAL takes each page of a TIFF for an image of its own, where they may be bands."""
    n_values = dataset.height * dataset.width * dataset.count
    return n_values > _SMALL_VALUES and (dataset.crs is not None or not dataset.subdatasets)


def _whole(source: Any, bands: Picked) -> np.ndarray:
    pixels = decode(source).pixels if is_source(source) else np.asanyarray(source)
    if pixels.ndim not in (2, 3) or pixels.size == 0 or pixels.dtype.kind not in "buifc":
        raise ValueError(
            "a scene must be numbers of shape (h, w) or (h, w, bands), not "
            f"{pixels.dtype} of shape {pixels.shape}"
        )
    if not is_source(source) and has_alpha(pixels):
        pixels = without_alpha(pixels)
    try:
        pixels = choose_bands(pixels, bands)
    except ValueError as error:
        raise ValueError(f"{name_of(source)}: {error}") from None
    return pixels if isinstance(pixels, np.ma.MaskedArray) else tidy(pixels)


def _windows_of(path: Any, dataset: Any, bands: Picked, stack: ExitStack) -> Window:
    name, value = mask_beside(path), value_beside(path)
    mask = name and stack.enter_context(geographic.opened(name, "GTiff"))
    height, width = (min(side, _SAMPLE_SIDE) for side in dataset.shape)
    middle = (dataset.height - height) // 2, (dataset.width - width) // 2, height, width
    sample = explained(path, dataset.driver, geographic.read_window, dataset, *middle)
    is_clear = dataset.colorinterp[-1].name == "alpha" and not sample[..., -1].any()
    has_alpha = is_clear or geographic.has_alpha(dataset, sample)

    def read(*place: int) -> np.ndarray:
        pixels = mask_value(geographic.read_window(dataset, *place), value)
        if mask:
            pixels = masked(pixels, geographic.read_window(mask, *place)[..., 0] == 0)
        if has_alpha:
            pixels = masked(pixels[..., :-1], np.asarray(pixels[..., -1]) == 0)
        return magnitudes(geographic.interpret(dataset, pixels))

    if bands is None and judge_pairs(read(*middle)) == "yes":
        bands = "iq"
    return lambda *place: explained(path, dataset.driver, lambda: pick_bands(read(*place), bands))
