"""SICD and JPEG 2000 files, and windows of large GeoTIFFs, through rasterio."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sparsight.io.bands import join_named_pairs, magnitudes
from sparsight.io.limits import check_pixels
from sparsight.io.missing import mask_value, masked
from sparsight.io.transparency import is_alpha, without_alpha

#: GDAL's driver for each format that can be read by windows.
DRIVERS = {"TIFF": "GTiff", "NITF": "NITF", "JPEG2000": "JP2OpenJPEG"}

_CACHE_BYTES = 128 << 20


@contextmanager
def opened(source: str | os.PathLike[str] | bytes, driver: str) -> Iterator[Any]:
    """With only this driver, and no side files: other formats can name files or addresses."""
    import rasterio

    with ExitStack() as stack:
        stack.enter_context(
            rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GDAL_CACHEMAX=_CACHE_BYTES)
        )
        # For good, since `catch_warnings` is not safe on the threads that read.
        warnings.filterwarnings(
            "ignore", category=rasterio.errors.NotGeoreferencedWarning, module="rasterio|sparsight"
        )
        if isinstance(source, bytes):
            dataset = stack.enter_context(rasterio.MemoryFile(source)).open(driver=driver)
        else:
            dataset = rasterio.open(Path(source).resolve(), driver=driver)
        yield stack.enter_context(dataset)


def decode_geographic(content: bytes, driver: str) -> np.ndarray:
    with opened(content, driver) as dataset:
        pixels = read_window(dataset, 0, 0, *dataset.shape)
        if has_alpha(dataset, pixels):
            pixels = without_alpha(pixels)
        return interpret(dataset, pixels)


def read_window(dataset: Any, top: int, left: int, height: int, width: int) -> np.ndarray:
    """Shape (h, w, bands), as stored."""
    from rasterio.enums import MaskFlags

    check_pixels(height, width, dataset.count * (1 if dataset.dtypes[0] == "uint8" else 4))
    window = (top, top + height), (left, left + width)
    pixels = mask_value(np.moveaxis(dataset.read(window=window), 0, 2), dataset.nodata)
    if dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:
        return masked(pixels, dataset.read_masks(1, window=window) == 0)
    return pixels


def has_alpha(dataset: Any, sample: np.ndarray) -> bool:
    return dataset.colorinterp[-1].name == "alpha" and is_alpha(sample[..., -1])


def interpret(dataset: Any, pixels: np.ndarray) -> np.ndarray:
    """With a palette looked up, and complex values as magnitudes."""
    if dataset.colorinterp[0].name == "palette":
        colours = dataset.colormap(1)
        return look_up(pixels, np.array([colours[i][:3] for i in range(len(colours))]))
    names = [
        dataset.tags(band).get("NITF_ISUBCAT") or description
        for band, description in zip(dataset.indexes, dataset.descriptions, strict=True)
    ]
    if names == ["M", "P"]:  # SICD's amplitude and phase
        return pixels[..., :1]
    return join_named_pairs(magnitudes(pixels), names)


def look_up(indices: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """A TIFF's palette has 16 bits, though many writers fill only the lower 8."""
    levels = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
    return masked(levels[np.asarray(indices)[..., 0]], np.ma.getmaskarray(indices)[..., 0])
