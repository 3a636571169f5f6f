"""From the bytes of an image file to its pixels, through the library that suits its format.

Pillow reads most headers and every unusual file. The usual JPEG and PNG files go to imagecodecs,
which takes less time a file and keeps 16-bit colour, and TIFF files go to tifffile.
"""

import io
import logging
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import imagecodecs
import numpy as np
from PIL import Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile

from sparsight._memory import require_memory

# It gives an upright array (h, w) or (h, w, channels): grey or RGB, and then perhaps alpha.
Decoder: TypeAlias = Callable[[bytes], np.ndarray]

_ORIENTATION = 274
_ORIENTATION_KEYS = frozenset({"exif", "xmp", "XML:com.adobe.xmp", "Raw profile type exif"})
_PLAIN_MODES = frozenset({"L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B", "I;16N"})
_RAW_MAXIMA: dict[Any, int] = {"L": 255, "RGB": 255, "I;16B": 65535}

# They log remarks on files that they go on to read or refuse, which would reach standard error.
for _library in ("imagecodecs", "tifffile", "PIL"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def decoder_for(start: bytes) -> Decoder | None:
    """The decoder of a file that begins with these bytes."""
    for signatures, decoder in _DECODERS:
        if start.startswith(signatures):
            return decoder
    return None


def check_pixels(height: int, width: int, pixel_bytes: int) -> None:
    """Refuse an image from its header. The limit is Pillow's, so that one setting moves it."""
    limit = 2 * (Image.MAX_IMAGE_PIXELS or math.inf)
    if height * width > limit:
        raise ValueError(f"its {width:,}x{height:,} pixels are over the limit of {limit:,}")
    if min(height, width) < 1:
        raise ValueError("it has no pixels")
    require_memory(2 * height * width * pixel_bytes, "decoding it")


def _jpeg(content: bytes) -> np.ndarray:
    image = _checked(JpegImageFile(io.BytesIO(content)))
    # libjpeg would fill a cut-off image with grey, where Pillow objects.
    if image.mode == "CMYK" or not content.endswith(b"\xff\xd9"):
        return _by_pillow(image)
    return _upright(imagecodecs.jpeg8_decode(content), _orientation(image))


def _png(content: bytes) -> np.ndarray:
    image = _checked(PngImageFile(io.BytesIO(content)))
    if b"eXIf" in content:  # It may follow the pixels, where only loading finds it.
        image.getexif()
    return _upright(imagecodecs.png_decode(content), _orientation(image))


def _netpbm(content: bytes) -> np.ndarray:
    """Pillow finds the levels. It would itself scale them one by one, and cut colour to 8 bits."""
    image = _checked(PpmImageFile(io.BytesIO(content)))
    codec, _, offset, layout = image.tile[0]
    maximum: Any = layout[-1] if codec == "ppm" else _RAW_MAXIMA.get(layout)
    if maximum is None or image.mode not in ("L", "I", "RGB"):
        pixels = _by_pillow(image)
        return pixels.astype(np.uint16) if image.mode == "I" else pixels
    stored, full = (np.dtype("u1"), 255) if maximum <= 255 else (np.dtype(">u2"), 65535)
    shape = (image.height, image.width, 3 if image.mode == "RGB" else 1)
    if len(content) - offset < math.prod(shape) * stored.itemsize:
        raise ValueError("it is cut short")
    levels = np.ndarray(shape, stored, content, offset)
    if maximum == full:
        return levels
    return np.minimum(np.rint(levels * (full / maximum)), full).astype(stored)


def _tiff(content: bytes) -> np.ndarray:
    from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(io.BytesIO(content)) as file:
        page = file.pages.first
        colours, bands, bits = page.photometric, page.samplesperpixel, page.bitspersample
        plain = colours in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
        inks = colours in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.SEPARATED)
        if page.dtype is None or not ((plain and bits >= 8) or (inks and bits > 8)):
            return _other("TIFF", content)
        if page.axes not in ("YX", "YXS", "SYX") or bands > 4:
            raise ValueError(f"it is neither grey nor colour: its shape is {page.shape}")
        if bands == 2 and not any(kind != EXTRASAMPLE.UNSPECIFIED for kind in page.extrasamples):
            raise ValueError("it has two bands; save one, or I and Q as complex numbers")
        check_pixels(page.imagelength, page.imagewidth, bands * page.dtype.itemsize)
        if page.is_tiled:
            check_pixels(page.tilelength * page.tiledepth, page.tilewidth, page.dtype.itemsize)
        ends = np.add(page.dataoffsets, page.databytecounts, dtype=float)
        if len(ends) < math.prod(page.chunked) or ends.max() > len(content):
            raise ValueError("it is cut short")
        pixels = page.asarray(maxworkers=1, squeeze=False)[:, 0]
        orientation = page.tags.valueof(_ORIENTATION, 1)
    pixels = np.moveaxis(pixels, 0, -1).reshape(*pixels.shape[1:3], bands)
    if inks:
        white = 2**bits - 1 if pixels.dtype.kind == "u" else 1
        pixels = white - pixels
        if bands == 4:
            pixels = (pixels[..., :3] * (pixels[..., 3:] / white)).astype(pixels.dtype)
    return _upright(pixels, orientation)


def _npy(content: bytes) -> np.ndarray:
    file, npy = io.BytesIO(content), np.lib.format
    first = npy.read_magic(file) == (1, 0)
    shape, by_columns, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
        file
    )
    shape = shape[1:] if len(shape) > 2 and shape[0] == 1 else shape
    if dtype.kind not in "buifc" or len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"it holds {dtype.name} of shape {shape}, not one grey or colour image")
    check_pixels(shape[0], shape[1], math.prod(shape[2:]) * dtype.itemsize)
    if len(content) - file.tell() < math.prod(shape) * dtype.itemsize:
        raise ValueError("it is cut short")
    return np.ndarray(shape, dtype, content, file.tell(), order="F" if by_columns else "C")


def _nitf(content: bytes) -> np.ndarray:
    """Complex radar images, as SICD holds them: one band of I and one of Q."""
    import rasterio

    with (
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
        rasterio.MemoryFile(content) as file,
        file.open(driver="NITF") as raster,
    ):
        check_pixels(raster.height, raster.width, 8 * raster.count)
        kinds = [raster.tags(band).get("NITF_ISUBCAT") for band in raster.indexes]
        if raster.count != 1 and kinds != ["I", "Q"]:
            raise ValueError(f"its {raster.count} bands are not I and Q")
        return np.hypot(*raster.read(out_dtype="float32")) if raster.count == 2 else raster.read(1)


def _other(name: str, content: bytes) -> np.ndarray:
    try:
        image = Image.open(io.BytesIO(content), formats=[name])
    except Image.UnidentifiedImageError:
        raise ValueError(f"its {name} header is damaged, or of a rare kind") from None
    return _by_pillow(_checked(image))


def _checked(image: Any) -> Any:
    check_pixels(image.height, image.width, 1 if image.mode == "L" else 4)
    return image


def _by_pillow(image: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(image, in_place=True)
    return np.asarray(image if image.mode in _PLAIN_MODES else image.convert("RGBA"))


def _orientation(image: Image.Image) -> int:
    return 1 if _ORIENTATION_KEYS.isdisjoint(image.info) else image.getexif().get(_ORIENTATION, 1)


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


_DECODERS: list[tuple[tuple[bytes, ...], Decoder]] = [
    ((b"\xff\xd8\xff",), _jpeg),
    ((b"\x89PNG\r\n\x1a\n",), _png),
    ((b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"Pf"), _netpbm),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), _tiff),
    ((b"\x93NUMPY",), _npy),
    ((b"NITF",), _nitf),
    ((b"BM",), partial(_other, "BMP")),
    ((b"GIF8",), partial(_other, "GIF")),
    ((b"RIFF",), partial(_other, "WEBP")),
    ((b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP"), partial(_other, "JPEG2000")),
]
