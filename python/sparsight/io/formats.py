"""Telling a file's format from its first bytes, by the tests that its reader registers."""

import logging
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
from PIL import Image

from sparsight.io.arrays import decode_matlab, decode_npy
from sparsight.io.geographic import decode_geographic
from sparsight.io.phoenix import decode_phoenix, is_phoenix
from sparsight.io.pictures import decode_jpeg, decode_netpbm, decode_picture, decode_png
from sparsight.io.reduction import Decoded, reduce
from sparsight.io.tiff import decode_tiff

#: So many of a file's first bytes tell its format.
START_BYTES = 64

_SUFFIXES = (
    "jpg jpeg jpe jfif mpo png pgm ppm pbm pnm pfm bmp gif tif tiff webp jp2 j2k avif heic heif "
    "hif qoi npy nitf ntf"
)
#: Files with these are taken for images unopened, so that a damaged one draws an error.
SUFFIXES = frozenset(f".{name}" for name in _SUFFIXES.split())

# Pillow's names for the formats, and for their plug-ins. It knows others, but some run programs.
_USUAL = {"JPEG": "Jpeg", "PNG": "Png", "PPM": "Ppm", "TIFF": "Tiff", "BMP": "Bmp", "GIF": "Gif"}
_RARER = {"WEBP": "WebP", "JPEG2000": "Jpeg2K", "AVIF": "Avif", "QOI": "Qoi"}
_NOT_PILLOWS = {"NumPy": np.lib.format.MAGIC_PREFIX, "NITF": b"NITF", "MATLAB": b"MATLAB"}

_DECODERS: dict[str, Callable[[bytes, int | None], Decoded]] = {
    "JPEG": decode_jpeg,
    "PNG": decode_png,
    "PPM": decode_netpbm,
    "TIFF": decode_tiff,
    "JPEG2000": lambda content, side: reduce(decode_geographic(content, "JP2OpenJPEG"), side),
    "NITF": lambda content, side: Decoded(decode_geographic(content, "NITF")),
    "NumPy": lambda content, side: Decoded(decode_npy(content)),
    "MATLAB": lambda content, side: Decoded(decode_matlab(content)),
    "Phoenix": lambda content, side: Decoded(decode_phoenix(content)),
}

# They log remarks on files that they go on to read or refuse, which would reach standard error.
for _library in ("imagecodecs", "tifffile", "PIL"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def format_of(start: bytes) -> str | None:
    """The name of the format of a file that begins with these bytes, if it is one that is read."""
    start = start[:START_BYTES]
    for name, accepts in _pillow_tests():
        if accepts(start):
            return name
    for name, mark in _NOT_PILLOWS.items():
        if start.startswith(mark):
            return name
    if is_phoenix(start):
        return "Phoenix"
    return "HEIF" if _heif_test()(start) else None


def decoder_of(name: str) -> Callable[[bytes, int | None], Decoded]:
    """It takes a file's bytes, and the shorter side to which a photograph may be reduced."""
    return _DECODERS.get(name) or partial(decode_picture, name)


@cache
def _pillow_tests() -> list[tuple[str, Any]]:
    for plugin in (_USUAL | _RARER).values():
        import_module(f"PIL.{plugin}ImagePlugin")
    return [(name, Image.OPEN[name][1]) for name in _USUAL | _RARER]


@cache
def _heif_test() -> Any:
    import pillow_heif

    pillow_heif.register_heif_opener()
    return Image.OPEN["HEIF"][1]
