"""No-data that GDAL keeps beside a raster: a mask in NAME.msk, or a value in NAME.aux.xml.

GDAL is not let to find them itself, since it would follow whatever they name.
"""

import os
import re
from pathlib import Path

_NO_DATA = re.compile(rb"<NoDataValue[^>]*>([^<]+)<")
_MOST_BYTES = 1 << 24


def mask_beside(path: str | os.PathLike[str]) -> str | None:
    return _beside(path, ".msk")


def value_beside(path: str | os.PathLike[str]) -> float | None:
    if (name := _beside(path, ".aux.xml")) is None:
        return None
    with Path(name).open("rb") as file:
        match = _NO_DATA.search(file.read(_MOST_BYTES))
    return float(match[1]) if match else None


def _beside(path: str | os.PathLike[str], suffix: str) -> str | None:
    name = os.fspath(path) + suffix
    # There is seldom one, and `access` says so the soonest.
    return name if os.access(name, os.R_OK) and Path(name).is_file() else None
