"""JSON and named arrays in one safetensors file, with a checksum. Reading it runs no code."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sparsight._files import file_size, replacing
from sparsight._memory import require_memory
from sparsight._text import abridged

FORMAT = "sparsight-model"
VERSION = 2
MAX_BYTES = 1 << 36
# safetensors allows 100 MB, of which the arrays' names and shapes need a part.
MAX_CONTENT_BYTES = 80_000_000


class Document(NamedTuple):
    content: Any
    arrays: dict[str, np.ndarray]
    version: int = VERSION


def write(path: str | os.PathLike[str], document: Document) -> None:
    """Equal documents give equal bytes. An old file is kept or replaced whole."""
    text = json.dumps(document.content, separators=(",", ":"))
    arrays = {
        name: np.require(array, array.dtype.newbyteorder("="), "C")
        for name, array in document.arrays.items()
    }
    _check_sizes(path, len(json.dumps(text)), sum(array.nbytes for array in arrays.values()))
    _check_arrays(arrays)
    checksum = _checksum(text, arrays)
    metadata = {"format": FORMAT, "version": str(VERSION), "content": text, "crc32": checksum}
    with replacing(path) as draft:
        try:
            save_file(arrays, draft, metadata)
        except SafetensorError as error:
            raise OSError(f"{path} could not be written: {error}") from error
        if draft.is_file():
            _sort_header(draft)


def read(path: str | os.PathLike[str]) -> Document:
    """What `write` saved, in this version or an earlier one."""
    size = file_size(path)
    with Path(path).open("rb") as opened:
        # The header is JSON, after its length. Other files are told apart before their size is.
        if opened.read(9)[8:] != b"{":
            raise ValueError(f"{path} is damaged, or is not a sparsight model")
    _check_sizes(path, 0, size)
    require_memory(2 * size, f"loading {path}")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            _check_kind(path, metadata)
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    except (SafetensorError, TypeError, AttributeError) as error:  # NumPy lacks some types.
        reason = abridged(error)
        raise ValueError(f"{path} is damaged, or is not a sparsight model: {reason}") from None
    if _checksum(metadata.get("content", ""), arrays) != metadata.get("crc32"):
        raise ValueError(f"{path} is damaged: its content does not match its checksum")
    with interpreting(path):
        _check_arrays(arrays)
        content = json.loads(metadata["content"], parse_int=_whole_number)
        return Document(content, arrays, int(metadata["version"]))


@contextmanager
def interpreting(path: object) -> Iterator[None]:
    """Report whatever goes wrong in building objects from a file as a fault of that file."""
    try:
        yield
    except (MemoryError, OSError, ImportError, Warning):
        raise
    except Exception as error:
        reason = abridged(error if isinstance(error, ValueError) else repr(error))
        raise ValueError(f"{path} does not describe a valid model: {reason}") from error


def _sort_header(file: Path) -> None:
    """safetensors writes the metadata in a random order."""
    with file.open("rb+") as opened:
        length = int.from_bytes(opened.read(8), "little")
        header = json.loads(opened.read(length))
        opened.seek(8)
        opened.write(
            json.dumps(header, separators=(",", ":"), sort_keys=True).encode().ljust(length)
        )


def _check_sizes(path: object, n_text: int, n_arrays: int) -> None:
    for part, size, limit in (("text", n_text, MAX_CONTENT_BYTES), ("arrays", n_arrays, MAX_BYTES)):
        if size > limit:
            raise ValueError(f"{path}: {size:,} bytes of {part} are over the limit of {limit:,}")


def _check_arrays(arrays: Mapping[str, np.ndarray]) -> None:
    for array in arrays.values():
        if array.dtype.kind not in "biu" and array.dtype not in (np.float32, np.float64):
            raise ValueError(f"a model file cannot hold an array of {array.dtype}")
        # It takes no room in the file, yet a loop over its other axes might never end.
        if array.size == 0 and array.ndim > 1:
            raise ValueError(f"a model file cannot hold an empty array of shape {array.shape}")
        if not np.isfinite([array.min(initial=0), array.max(initial=0)]).all():
            raise ValueError("a model file cannot hold an array with NaN or infinity")


def _whole_number(text: str) -> int:
    if len(text) > 20:
        raise ValueError("a whole number has more than 64 bits")
    return int(text)


def _check_kind(path: object, metadata: Mapping[str, str]) -> None:
    version = metadata.get("version", "")
    if metadata.get("format") != FORMAT or not version.isdecimal() or len(version) > 9:
        raise ValueError(f"{path} is a safetensors file, but not a sparsight model")
    if int(version) > VERSION:
        raise ValueError(
            f"{path} has format version {version}, newer than the {VERSION} that this sparsight "
            "reads; upgrade it"
        )


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    crc = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).data, crc)
    return f"{crc:08x}"
