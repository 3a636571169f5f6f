"""Photographs and drawings, which Pillow reads.

It holds no more than 8 bits of colour, and takes longer a file than imagecodecs. So the pixels of
PNG files and most JPEG files come from that, and those of binary PGM and PPM from NumPy.
"""

import io
import math
import struct
from collections.abc import Iterator
from typing import Any, cast

import imagecodecs
import numpy as np
from PIL import Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile

from sparsight.io.limits import check_pixels
from sparsight.io.reduction import Decoded, reduce, reduced_size
from sparsight.io.transparency import without_alpha

ORIENTATION = 274

_ORIENTATION_KEYS = frozenset({"exif", "xmp", "XML:com.adobe.xmp", "Raw profile type exif"})
_PNG_NOTES = (b"XML:com.adobe.xmp\0", b"Raw profile type exif\0")
_PLAIN_MODES = frozenset({"L", "RGB", "I", "F", "I;16", "I;16L", "I;16B", "I;16N"})
_JPEG_END = b"\xff\xd9"
_NETPBM_TYPES = (np.dtype("u1"), 255), (np.dtype(">u2"), 65535)
_RAW_MAXIMA: dict[Any, int] = {"L": 255, "RGB": 255, "I;16B": 65535}


class _JpegHeader(JpegImageFile):
    """Pillow gives up on more than 8 bits, but only once it has read the size and the tags."""

    bits = 8

    def _open(self) -> None:
        try:
            super()._open()
        except SyntaxError:
            if self.bits not in (12, 16):
                raise
            self._mode = "I;16"


def decode_jpeg(content: bytes, side: int | None) -> Decoded:
    image = _JpegHeader(io.BytesIO(content))
    # libjpeg would fill a cut-off image with grey, where Pillow objects.
    is_plain = image.mode != "CMYK" and content.endswith(_JPEG_END)
    if image.bits == 8 and (not is_plain or reduced_size(image.height, image.width, side)):
        return from_pillow(image, side)
    if not is_plain and _JPEG_END not in content[len(content) // 2 :]:
        raise ValueError("it is cut short")
    check_pixels(image.height, image.width, len(image.mode))
    return reduce(upright(imagecodecs.jpeg8_decode(content), _orientation(image)), side)


def decode_png(content: bytes, side: int | None) -> Decoded:
    width, height, bits, kind = struct.unpack_from(">IIBB", content, 16)
    check_pixels(height, width, (4 if kind else 1) * math.ceil(bits / 8))
    pixels = imagecodecs.png_decode(content)
    if pixels.shape[2:] in ((2,), (4,)):
        pixels = without_alpha(pixels)
    return reduce(upright(pixels, _png_orientation(content)), side)


def decode_netpbm(content: bytes, side: int | None) -> Decoded:
    """Pillow finds the levels. It would itself scale them one by one."""
    image = PpmImageFile(io.BytesIO(content))
    (width, height), mode = image.size, image.mode
    check_pixels(height, width, 1 if mode == "L" else 4)
    codec, _, offset, layout = cast(Any, image.tile[0])
    maximum: Any = layout[-1] if codec == "ppm" else _RAW_MAXIMA.get(layout)
    if maximum is None or mode not in ("L", "I", "RGB"):
        pixels = from_pillow(image).pixels
        return reduce(pixels.astype(np.uint16) if mode == "I" else pixels, side)
    stored, full = _NETPBM_TYPES[maximum > 255]
    shape = (height, width, 3) if mode == "RGB" else (height, width)
    if len(content) - offset < math.prod(shape) * stored.itemsize:
        raise ValueError("it is cut short")
    levels = np.ndarray(shape, stored, content, offset)
    if maximum != full:
        levels = np.minimum(np.rint(levels * (full / maximum)), full).astype(stored)
    return reduce(levels, side) if side else Decoded(levels)


def decode_picture(name: str, content: bytes, side: int | None) -> Decoded:
    """Any format that Pillow knows by this name."""
    return from_pillow(Image.OPEN[name][0](io.BytesIO(content), ""), side)


def from_pillow(image: Image.Image, side: int | None = None) -> Decoded:
    """It may change `image`, and decodes no more of it than `side` calls for."""
    check_pixels(image.height, image.width, 1 if image.mode == "L" else 4)
    full, is_wide = (image.height, image.width), image.width > image.height
    if size := reduced_size(*full, side):
        image.draft(None, size[::-1])
    ImageOps.exif_transpose(image, in_place=True)
    if is_wide != (image.width > image.height):
        full = full[::-1]
    if image.has_transparency_data:
        pixels = without_alpha(np.asarray(image.convert("RGBA")))
    else:
        pixels = np.asarray(image if image.mode in _PLAIN_MODES else image.convert("RGB"))
    return reduce(pixels, side, full if size else None)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def _orientation(image: Image.Image) -> int:
    if _ORIENTATION_KEYS.isdisjoint(image.info):
        return 1
    return Image.Image.getexif(image).get(ORIENTATION, 1)  # A PNG's own would load its pixels.


def _png_orientation(content: bytes) -> int:
    """Pillow is shown only the chunks that can hold it, since it refuses bulky metadata."""
    for kind, chunk in _png_chunks(content):
        is_note = kind[1:] in (b"TXt", b"EXt") and bytes(chunk[8:40]).startswith(_PNG_NOTES)
        if kind == b"eXIf" or is_note:
            try:
                alone = PngImageFile(io.BytesIO(content[:33] + chunk + b"\0\0\0\0IDAT"))
            except ValueError:
                continue
            if (orientation := _orientation(alone)) != 1:
                return orientation
    return 1


def _png_chunks(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    start, view = 33, memoryview(content)
    while start + 12 <= len(content):
        length, kind = struct.unpack_from(">I4s", content, start)
        yield kind, view[start : start + length + 12]
        start += length + 12
