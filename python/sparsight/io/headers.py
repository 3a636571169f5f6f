"""What a file's header says of its pixels' size on the ground, and of the radar's direction."""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from sparsight.io.formats import START_BYTES, format_of
from sparsight.io.geographic import DRIVERS, opened
from sparsight.io.phoenix import read_phoenix_header

# Files of these kinds have no such header, and are not even opened.
_PLAIN = frozenset({".jpg", ".jpeg", ".png", ".pgm", ".ppm", ".bmp", ".gif", ".webp", ".npy"})
_METRES_A_DEGREE = 111_195
# Shadows fall away from the radar.
_LOOKS = {"bottom": 0.0, "left": 90.0, "top": 180.0, "right": 270.0}


class Ground(NamedTuple):
    pixel_size: tuple[float, float] | None = None  # metres from row to row, and column to column
    look: float | None = None  # where shadows fall, in degrees clockwise from up


UNSAID = Ground()


def read_ground(path: str | os.PathLike[str]) -> Ground:
    """From a Phoenix, GeoTIFF or SICD file. Any other, or a header that omits them, gives None."""
    if os.path.splitext(path)[1].lower() in _PLAIN or not Path(path).is_file():  # noqa: PTH122
        return Ground()
    with Path(path).open("rb") as file:
        kind = format_of(file.read(START_BYTES))
    if kind == "Phoenix":
        header = read_phoenix_header(path)
        spacings = (header.get(key) for key in ("RangePixelSpacing", "CrossRangePixelSpacing"))
        return Ground(_sizes(*spacings), _LOOKS.get(header.get("RadarPosition", "")))
    return _read_raster(path, DRIVERS[kind]) if kind in ("TIFF", "NITF") else Ground()


def _read_raster(path: str | os.PathLike[str], driver: str) -> Ground:
    # The pixels' own reader says what is wrong with a file.
    with suppress(OSError), opened(path, driver) as raster:
        if segments := raster.tags(ns="xml:DES").get("xml:DES"):
            root = ElementTree.fromstring(segments)
            spacings = (
                root.findtext(f".//{{*}}Grid/{{*}}{axis}/{{*}}SS") for axis in ("Row", "Col")
            )
            if sizes := _sizes(*spacings):
                return Ground(sizes, _LOOKS["top"])  # SICD's rows run away from the radar.
        across, down = raster.res
        if raster.crs and raster.crs.is_projected:
            metres = raster.crs.linear_units_factor[1]
            return Ground(_sizes(down * metres, across * metres))
        if raster.crs and raster.crs.is_geographic:
            shortening = math.cos(math.radians((raster.bounds.top + raster.bounds.bottom) / 2))
            return Ground(_sizes(down * _METRES_A_DEGREE, across * shortening * _METRES_A_DEGREE))
    return Ground()


def _sizes(down: Any, across: Any) -> tuple[float, float] | None:
    with suppress(TypeError, ValueError):
        if 0 < float(down) < math.inf and 0 < float(across) < math.inf:
            return float(down), float(across)
    return None
