"""The Phoenix format of raw MSTAR chips: a text header, then magnitudes, then phases."""

import hashlib
import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np

from sparsight._files import file_size
from sparsight.io.limits import check_pixels

MAX_HEADER_BYTES = 1 << 20

_USUAL_HEADER_BYTES = 1 << 12
_START = b"[PhoenixHeaderVer"
_END = b"[EndofPhoenixHeader]"
_SAMPLE, _SCENE_SAMPLE = np.dtype(">f4"), np.dtype(">u2")

Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class PhoenixChip:
    """One chip: float32 arrays of shape (rows, columns), and the header's values as text."""

    magnitude: np.ndarray
    phase: np.ndarray
    header: dict[str, str]


def is_phoenix(start: bytes) -> bool:
    """Whether a file that begins with these bytes is a Phoenix file."""
    return start[:64].lstrip().startswith(_START)


def read_phoenix_header(path: str | os.PathLike[str]) -> dict[str, str]:
    """The header of a Phoenix file, without reading its pixels."""
    return _from_file(path, _parse_header)[0]


def read_phoenix(path: str | os.PathLike[str]) -> PhoenixChip:
    """Read a raw chip or scene, and verify its size and, where the header has one, its checksum."""
    return _from_file(path, _parse)


def decode_phoenix(content: bytes) -> np.ndarray:
    return _parse(io.BytesIO(content)).magnitude


def _from_file(path: str | os.PathLike[str], parse: Callable[[BinaryIO], Parsed]) -> Parsed:
    file_size(path)
    with Path(path).open("rb") as file:
        try:
            return parse(file)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def _parse(file: BinaryIO) -> PhoenixChip:
    header, text_bytes = _parse_header(file)
    header_bytes = _count(header, "PhoenixHeaderLength", minimum=text_bytes)
    skipped = _count({"native_header_length": "0"} | header, "native_header_length", 0)
    rows, columns = (_count(header, key) for key in ("NumberOfRows", "NumberOfColumns"))
    present = max(file.seek(0, os.SEEK_END) - header_bytes - skipped, 0)
    # Only a whole scene has a native header and 16-bit samples. It may come without its phases.
    is_scene = skipped > 0 and present in (2 * rows * columns, 4 * rows * columns)
    sample, promised = (_SCENE_SAMPLE, present) if is_scene else (_SAMPLE, 8 * rows * columns)
    if present < promised:
        raise ValueError(
            f"it is cut short: its header promises {promised:,} bytes of pixels "
            f"and {present:,} follow"
        )
    if skipped > MAX_HEADER_BYTES:
        raise ValueError(f"its native header is over {MAX_HEADER_BYTES:,} bytes")
    check_pixels(rows, columns, 2 * _SAMPLE.itemsize)
    file.seek(header_bytes)
    body = file.read(skipped + promised)
    checksum = header.get("Chip_MD5_CheckSum", "").lower()
    if checksum and hashlib.md5(body, usedforsecurity=False).hexdigest() != checksum:
        raise ValueError("it is damaged: its pixels do not match the header's MD5 checksum")
    # Two arrays, so that keeping the magnitudes does not keep the phases in memory.
    magnitude, *phases = np.frombuffer(body, sample, offset=skipped).reshape(-1, rows, columns)
    phase = phases[0] if phases else np.zeros_like(magnitude)
    return PhoenixChip(magnitude.astype(np.float32), phase.astype(np.float32), header)


def _parse_header(file: BinaryIO) -> tuple[dict[str, str], int]:
    """The header's values, and the number of bytes up to the end of its closing mark."""
    start = file.read(_USUAL_HEADER_BYTES)
    if _END not in start:
        start += file.read(MAX_HEADER_BYTES - len(start))
    if not is_phoenix(start):
        raise ValueError(f"it is not a Phoenix file: it lacks the opening {_START.decode()}")
    text, end, _ = start.partition(_END)
    if not end and len(start) < MAX_HEADER_BYTES:
        raise ValueError("it is cut short: it ends inside its Phoenix header")
    if not end:
        raise ValueError(f"its Phoenix header does not end in {MAX_HEADER_BYTES:,} bytes")
    fields = (line.partition("=") for line in text.decode("latin-1").splitlines())
    return {key.strip(): value.strip() for key, sign, value in fields if sign}, len(text + end)


def _count(header: dict[str, str], key: str, minimum: int = 1) -> int:
    text = header.get(key, "")
    if not (text.isdecimal() and len(text) < 19 and int(text) >= minimum):
        raise ValueError(
            f"its Phoenix header is damaged: {key} must be a whole number of at least "
            f"{minimum}, not {text[:20]!r}"
        )
    return int(text)
