"""Whole TIFF files, through tifffile. GDAL takes several times as long to open a chip."""

import io
import math
import operator
import re
from typing import Any

import numpy as np
from PIL import Image

from sparsight.io.bands import bands_last, join_named_pairs
from sparsight.io.geographic import look_up
from sparsight.io.limits import check_pixels
from sparsight.io.missing import mask_value, masked
from sparsight.io.pictures import ORIENTATION, decode_picture, upright
from sparsight.io.reduction import Decoded, reduce
from sparsight.io.transparency import is_alpha, without_alpha

_GDAL_METADATA, _GDAL_NODATA = 42112, 42113
_GEOGRAPHIC_TAGS = (33550, 33922, 34264, 34735)
_DESCRIPTION = re.compile(r'<Item name="DESCRIPTION" sample="(\d+)"[^>]*>([^<]*)')
# Of a stack in depth or time, or of mere pages, the first image is read.
_PICTURE_AXES = "YXSCEQ"


def decode_tiff(content: bytes, side: int | None) -> Decoded:
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(io.BytesIO(content)) as file:
        series = _main_series(file) if len(file.pages) > 1 or file.pages.first.subifds else None
        page = file.pages.first if series is None else series.keyframe
        colours, bits = page.photometric, page.bitspersample
        is_plain = colours in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) or (
            colours == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
        )
        has_inks = colours in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.SEPARATED)
        has_palette = colours == PHOTOMETRIC.PALETTE and bits > 1
        if not (has_palette or (is_plain and bits >= 8) or (has_inks and bits > 8)):
            return decode_picture("TIFF", content, side)
        pixels, tags = _read(page, series, len(content)), page.tags
        pixels = mask_value(pixels, _number(tags.valueof(_GDAL_NODATA)))
        for mask in () if series is None else _masks(file, page):
            pixels = masked(pixels, _read(mask, None, len(content))[..., 0] == 0)
        if has_palette:
            pixels = look_up(pixels, np.asarray(page.colormap).T)
        elif has_inks:
            pixels = _from_inks(pixels, 2**bits - 1 if pixels.dtype.kind == "u" else 1)
        extras = page.extrasamples
        if extras and extras[-1] != EXTRASAMPLE.UNSPECIFIED and is_alpha(pixels[..., -1]):
            pixels = without_alpha(pixels)
        if pixels.shape[2] == 1:
            pixels = pixels[..., 0]
        elif names := dict(_DESCRIPTION.findall(tags.valueof(_GDAL_METADATA, ""))):
            pixels = join_named_pairs(pixels, [names.get(str(i)) for i in range(pixels.shape[2])])
        pixels = upright(pixels, tags.valueof(ORIENTATION, 1))
        # A raster's pixels have a size on the ground, which must stay true.
        return reduce(pixels, side and (None if any(t in tags for t in _GEOGRAPHIC_TAGS) else side))


def with_tagged_gaps(pixels: np.ndarray, image: Image.Image) -> np.ndarray:
    """The pixels of an image that Pillow opened, with the no-data of its TIFF tag masked."""
    nodata = _number(getattr(image, "tag_v2", {}).get(_GDAL_NODATA))
    return pixels if nodata is None else mask_value(np.ma.atleast_3d(pixels), nodata)


def _number(text: str | None) -> float | None:
    return float(text.replace(",", ".")) if text else None


def _main_series(file: Any) -> Any:
    """The largest image, which thumbnails may precede."""
    pictures = [own for series in file.series for own in series.levels if not own.keyframe.is_mask]
    return max(pictures, key=lambda own: own.keyframe.imagelength * own.keyframe.imagewidth)


def _holds_bands(series: Any) -> bool:
    """Whether its pages make one image, as they do too if each is a thin slice of it."""
    are_rows = series.axes == "IYX" and 2 * series.shape[2] <= min(series.shape[:2])
    return are_rows or not set(series.axes).isdisjoint("CEQ")


def _masks(file: Any, page: Any) -> list[Any]:
    others = [own.aspage() for own in file.pages[1:3]]
    return [own for own in others if own.is_mask and own.shaped[2:4] == page.shaped[2:4]]


def _read(page: Any, series: Any, n_bytes: int) -> np.ndarray:
    """Shape (h, w, bands)."""
    if page.dtype is None:
        raise ValueError(f"its {page.bitspersample}-bit samples are of an unknown kind")
    whole = series if series is not None and _holds_bands(series) else page
    area = page.imagelength * page.imagewidth
    check_pixels(page.imagelength, page.imagewidth, whole.nbytes // max(area, 1))
    if page.is_tiled:
        check_pixels(page.tilelength * page.tiledepth, page.tilewidth, page.dtype.itemsize)
    ends = list(map(operator.add, page.dataoffsets, page.databytecounts))
    if len(ends) < math.prod(page.chunked) or max(ends) > n_bytes:
        raise ValueError("it is cut short")
    pixels = whole.asarray(maxworkers=1)
    if whole.axes == "YX":
        return pixels[..., None]
    if whole.axes.lstrip("QI") == "YX" and pixels.squeeze().ndim == 3:
        return bands_last(pixels.squeeze())  # An array that was saved with no word on its axes.
    pixels = pixels[tuple(slice(None) if axis in _PICTURE_AXES else 0 for axis in whole.axes)]
    axes = "".join(axis for axis in whole.axes if axis in _PICTURE_AXES)
    if "Q" in axes and "S" in axes:  # Several such arrays, in colour.
        pixels, axes = pixels[(0,) * axes.count("Q")], axes.replace("Q", "")
    pixels = np.moveaxis(pixels, (axes.index("Y"), axes.index("X")), (0, 1))
    return pixels.reshape(*pixels.shape[:2], -1)


def _from_inks(inks: np.ndarray, white: int) -> np.ndarray:
    light = white - inks
    if inks.shape[2] != 4:
        return light
    return (light[..., :3] * (light[..., 3:] / white)).astype(inks.dtype)
