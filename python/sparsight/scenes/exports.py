"""Detections as GeoJSON, and drawn on their scene."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sparsight._text import printable
from sparsight.io import open_raster
from sparsight.model.form import Form
from sparsight.scenes.detections import Detections
from sparsight.scenes.detector import TILE
from sparsight.scenes.tiles import Window, tiles_of

SIDES = ("xmin", "ymin", "xmax", "ymax")
_LONGEST_PICTURE = 2400
_LEVELS_SHOWN = (0.5, 99.8)  # percentiles
_COLOURS = ("#ffd60a", "#4cc9f0", "#ff6b6b", "#80ed99", "#ff9f1c", "#e0aaff", "#ffffff")


def features_of(found: Detections, path: str) -> Iterator[dict[str, Any]]:
    """GeoJSON polygons. They are in longitude and latitude if the scene names its projection."""
    from rasterio.warp import transform as reproject

    for box, label, score in zip(found.boxes, found.labels.tolist(), found.scores, strict=True):
        left, top, right, bottom = box.tolist()
        corners = [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
        # Outer rings run anticlockwise on the map.
        ordered = corners if found.transform.determinant < 0 else corners[::-1]
        xs, ys = zip(*(found.transform * corner for corner in ordered), strict=True)
        if found.crs is not None:
            xs, ys = reproject(found.crs, "EPSG:4326", xs, ys)
        x, y = found.transform * ((left + right) / 2, (top + bottom) / 2)
        sides = dict(zip(SIDES, box.tolist(), strict=True))
        yield {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [list(zip(xs, ys, strict=True))]},
            "properties": {"path": path, **sides, "label": label, "score": round(score, 4)}
            | {"map_x": x, "map_y": y},
        }


def draw(scene: Any, found: Detections, form: Form) -> Image.Image:
    """The scene, reduced if it is large, with each box and its label."""
    levels, step = _overview(scene, form)
    picture = stretched(levels)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(max(12, max(picture.size) // 90))
    labels = [printable(label) for label in found.labels.tolist()]
    order = {label: number for number, label in enumerate(sorted(set(labels)))}
    for box, label, score in zip((found.boxes / step).tolist(), labels, found.scores, strict=True):
        colour = _COLOURS[order[label] % len(_COLOURS)]
        pen.rectangle(box, outline=colour, width=2)
        place = box[0], max(box[1] - 3, getattr(font, "size", 0))
        text = f"{label} {score:.2f}"
        pen.text(place, text, colour, font, "ls", stroke_width=2, stroke_fill="black")
    return picture


def stretched(levels: np.ndarray) -> Image.Image:
    """In RGB, of levels (h, w, bands) in any unit. NaN is black."""
    shown = levels if levels.shape[2] == 3 else levels.mean(axis=2, keepdims=True)
    known = shown[np.isfinite(shown)]
    black, white = np.percentile(known, _LEVELS_SHOWN) if len(known) else (0, 1)
    shares = np.nan_to_num((shown - black) / (white - black or 1)).clip(0, 1)
    pixels = np.rint(255 * shares).astype(np.uint8)
    return Image.fromarray(pixels.repeat(3 // pixels.shape[2], axis=2))


def levels_of(window: Window, form: Form) -> np.ndarray:
    """In the model's bands, as `stretched` takes them."""
    levels = np.atleast_3d(form.in_bands([window.pixels])[0]).astype(np.float32)
    if window.valid is not None:
        levels[~window.valid] = np.nan
    return levels


def _overview(scene: Any, form: Form) -> tuple[np.ndarray, int]:
    """Means over blocks of pixels, and the blocks' side."""
    with open_raster(scene, "all") as raster:
        step = -(-max(raster.shape) // _LONGEST_PICTURE)
        rows: dict[int, list[np.ndarray]] = {}
        for tile in tiles_of(raster.shape, step * -(-TILE // step)):
            levels = levels_of(Window.read(raster, tile), form)
            for axis, side in enumerate(levels.shape[:2]):
                starts = np.arange(0, side, step)
                counts = np.diff(starts, append=side).reshape(-1, *[1] * (2 - axis))
                levels = np.add.reduceat(levels, starts, axis) / counts.astype(np.float32)
            rows.setdefault(tile.top, []).append(levels)
    return np.vstack([np.hstack(row) for row in rows.values()]), step
