"""An image file as an array."""

import os
from collections.abc import Callable
from pathlib import PurePath
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from PIL import Image

from sparsight._files import file_size
from sparsight._memory import require_memory
from sparsight._text import abridged
from sparsight.io.arrays import decode_matlab
from sparsight.io.bands import (
    Bands,
    Picked,
    check_bands,
    is_grey,
    judge_pairs,
    magnitudes,
    pick_bands,
)
from sparsight.io.formats import decoder_of, format_of
from sparsight.io.limits import MAX_FILE_BYTES
from sparsight.io.missing import mask_value, masked, without_gaps
from sparsight.io.pictures import from_pillow
from sparsight.io.reduction import Decoded
from sparsight.io.side_files import mask_beside, value_beside
from sparsight.io.tiff import with_tagged_gaps

PathLike: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = PathLike | bytes | bytearray | BinaryIO | Image.Image

_PATHS = (str, PurePath, os.PathLike)  # The last alone is slow to test.
# A larger file is read only once its start shows it to be an image.
_FIRST_BYTES = 1 << 20


def read_image(path: Source, *, bands: Bands = None, side: int | None = None) -> np.ndarray:
    """Read an image as an upright array of shape (h, w), or (h, w, bands).

    Levels keep the file's type, such as uint8, uint16 or floating point. Complex values become
    magnitudes, three equal bands become one, and no-data is filled as by `fill_missing`.

    Parameters
    ----------
    path : path, bytes, binary file or PIL.Image.Image
    bands : int, sequence of int, "all" or "iq", optional
        Which bands to keep, counted from 1. "iq" joins each pair into magnitudes. By default that
        is done where the values show them to be I and Q, and "all" prevents it.
    side : int, optional
        Reduce a large photograph until its shorter side has this many pixels.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> read_image("sentinel2.tif", bands=[4, 3, 2]).shape  # doctest: +SKIP
    (512, 512, 3)
    """
    return read_reduced(path, check_bands(bands), side).pixels


def read_reduced(source: Source, bands: Picked, side: int | None) -> Decoded:
    """`read_image`, which also tells the full size of a photograph that it has reduced."""
    pixels, full_size = decode(source, side)
    is_plain = type(pixels) is np.ndarray and pixels.dtype.kind == "u" and pixels.shape[2:] != (1,)
    if is_plain and bands in (None, "all"):  # Most small files, whose time is mostly calls.
        return Decoded(tidy(pixels), full_size)
    try:
        return Decoded(tidy(without_gaps(choose_bands(pixels, bands))), full_size)
    except ValueError as error:
        raise ValueError(f"{name_of(source)}: {error}") from None


def read_variable(path: PathLike, name: str) -> np.ndarray:
    """`read_image` for a MATLAB file that holds several."""
    content = read_content(path)[0]
    return explained(path, "MATLAB", lambda: tidy(without_gaps(decode_matlab(content, name))))


def is_source(value: Any) -> bool:
    """Whether it is something to decode, unlike an array."""
    return isinstance(value, (*_PATHS, bytes, bytearray, Image.Image)) or hasattr(value, "read")


def name_of(source: Any) -> str:
    if isinstance(source, _PATHS):
        return os.fspath(source)
    return str(getattr(source, "filename", None) or getattr(source, "name", "the image"))


def decode(source: Source, side: int | None = None) -> Decoded:
    """Every band, with no-data masked."""
    if isinstance(source, Image.Image):
        own = None if hasattr(source, "tag_v2") else side
        pixels, size = explained(source, "a picture", lambda: from_pillow(source.copy(), own))
        return Decoded(with_tagged_gaps(pixels, source), size)
    content, kind = read_content(source)
    if kind != "TIFF" or not isinstance(source, _PATHS):
        return explained(source, kind, decoder_of(kind), content, side)
    mask, value = mask_beside(source), value_beside(source)
    if mask is None and value is None:
        return explained(source, kind, decoder_of(kind), content, side)
    pixels = explained(source, kind, decoder_of(kind), content, None).pixels
    pixels = mask_value(np.ma.atleast_3d(pixels), value)
    if mask is not None:
        pixels = masked(pixels, np.atleast_3d(decode(mask).pixels)[..., 0] == 0)
    return Decoded(pixels)


def read_content(source: Any) -> tuple[bytes, str]:
    """A file's bytes, and their format."""
    if isinstance(source, _PATHS):
        size = file_size(source, MAX_FILE_BYTES)
        with open(source, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much)
            content = file.read(min(size, _FIRST_BYTES))
            if len(content) < size and format_of(content):
                require_memory(size, f"reading {source}")
                file.seek(0)
                content = file.read()
    elif isinstance(source, bytes | bytearray):
        content = bytes(source)
    else:
        if source.seekable():
            source.seek(0)
        if not isinstance(content := source.read(0), bytes):
            raise ValueError(f"{name_of(source)} is open as text; open it with 'rb'")
        content = source.read()
    if (kind := format_of(content)) is None:
        fault = "not an image in a format that sparsight reads" if content else "empty"
        raise ValueError(f"{name_of(source)} is {fault}")
    return content, kind


def explained(source: Any, kind: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's result, or an error that names the file and its format."""
    try:
        return function(*arguments)
    except MemoryError as error:
        raise MemoryError(f"{name_of(source)}: {error}") from None
    except ImportError:
        raise
    except Exception as error:  # Decoders answer damaged files with many kinds of exception.
        cause = abridged(error.__cause__ or error)
        fault = cause[3:] if cause.startswith("it is ") else f"cannot be decoded as {kind}: {cause}"
        raise ValueError(f"{name_of(source)} {fault}") from error


def choose_bands(pixels: np.ndarray, bands: Picked) -> np.ndarray:
    pixels = magnitudes(pixels)
    if pixels.ndim == 2 and bands is None:
        return pixels
    return pick_bands(pixels, "iq" if bands is None and judge_pairs(pixels) == "yes" else bands)


def tidy(pixels: np.ndarray) -> np.ndarray:
    """Grey if its colours are equal, and in one writable block in the machine's byte order."""
    if pixels.ndim == 3 and is_grey(pixels):
        pixels = pixels[..., 0]
    if pixels.dtype.isnative and pixels.flags.carray:
        return pixels
    return np.array(pixels, pixels.dtype.newbyteorder("="), order="C")
