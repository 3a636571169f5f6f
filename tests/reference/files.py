"""Files as another program would write them, from the formats' descriptions."""

import hashlib
import json
import zlib

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file


def raw_chip(magnitude, phase=None, native=b"", **fields):
    """The bytes of a Phoenix file. A field that is None is left out."""
    phase = np.zeros_like(magnitude) if phase is None else phase
    body = native + np.stack([magnitude, phase]).astype(">f4").tobytes()
    fields = {
        "PhoenixHeaderLength": "LLLLL",
        "native_header_length": len(native),
        "Chip_MD5_CheckSum": hashlib.md5(body).hexdigest(),
        "NumberOfColumns": magnitude.shape[1],
        "NumberOfRows": magnitude.shape[0],
    } | fields
    lines = "".join(f"{key}= {value}\n" for key, value in fields.items() if value is not None)
    header = f"\n[PhoenixHeaderVer01.04]\n{lines}[EndofPhoenixHeader]\n"
    return header.replace("LLLLL", f"{len(header):05}").encode() + body


def open_model(path):
    """A model file's parsed content, and its arrays."""
    with safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name).copy() for name in file.offset_keys()}
        return json.loads(file.metadata()["content"]), arrays


def seal_model(path, content, arrays, **changes):
    """Write a model file with a right checksum. `content` may be JSON already."""
    text = content if isinstance(content, str) else json.dumps(content)
    arrays = {name: np.array(array, order="C") for name, array in sorted(arrays.items())}
    crc = zlib.crc32(text.encode())
    for name, array in arrays.items():
        crc = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes(), crc)
    metadata = {"format": "sparsight-model", "version": "2", "content": text, "crc32": f"{crc:08x}"}
    save_file(arrays, path, metadata | changes)
