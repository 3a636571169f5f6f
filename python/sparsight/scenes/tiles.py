"""Parts of a scene, and the chips that are cut from them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sparsight.io import Raster, fill_missing


class Tile(NamedTuple):
    """A rectangle of whole pixels. The tiles of a scene share none."""

    left: int
    top: int
    right: int
    bottom: int

    def holds(self, points: np.ndarray) -> np.ndarray:
        return np.logical_and.reduce((points >= self[:2]) & (points < self[2:]), axis=1)

    @property
    def area(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)


def tiles_of(shape: tuple[int, int], side: int) -> list[Tile]:
    height, width = shape
    return [
        Tile(left, top, min(left + side, width), min(top + side, height))
        for top in range(0, height, side)
        for left in range(0, width, side)
    ]


@dataclass(frozen=True, eq=False)
class Window:
    """Pixels that were read from a scene, and where in it they start."""

    pixels: np.ndarray
    valid: np.ndarray | None
    left: int = 0
    top: int = 0

    @classmethod
    def read(cls, raster: Raster, tile: Tile, margin: int = 0) -> Self:
        """As much of the tile and its margin as the scene holds."""
        left, top = max(tile.left - margin, 0), max(tile.top - margin, 0)
        height, width = tile.bottom + margin - top, tile.right + margin - left
        return cls(*raster.read(top, left, height, width), left, top)

    def cut(self, boxes: np.ndarray) -> list[np.ndarray]:
        """Chips at whole pixels, with no-data filled. Each box must meet the window."""
        corners = whole_pixels(boxes) - [self.left, self.top] * 2
        return [self._chip(*own) for own in corners.tolist()]

    def _chip(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        inside = slice(max(top, 0), bottom), slice(max(left, 0), right)
        chip = self.pixels[inside]
        if self.valid is not None:
            chip = fill_missing(chip, self.valid[inside])
        if chip.shape[:2] == (bottom - top, right - left):
            return chip
        # Beyond the scene's edge goes the chip's far side, which is ground. A mirror would give a
        # target near the edge a twin.
        above, before = max(-top, 0), max(-left, 0)
        below, after = bottom - top - above - chip.shape[0], right - left - before - chip.shape[1]
        return np.pad(chip, [(above, below), (before, after), (0, 0)][: chip.ndim], "wrap")


def read_chips(raster: Raster, boxes: np.ndarray) -> list[np.ndarray]:
    """`Window.cut` for a few boxes anywhere. They are read from the top down, as files are."""
    corners = whole_pixels(boxes)
    chips = {
        i: Window.read(raster, Tile(*corners[i].tolist())).cut(corners[i, None])[0]
        for i in np.argsort(corners[:, 1]).tolist()
    }
    return [chips[i] for i in range(len(boxes))]


def whole_pixels(boxes: np.ndarray) -> np.ndarray:
    """Boxes of one size still have one size."""
    sizes = np.maximum(np.floor(boxes[:, 2:] - boxes[:, :2] + 0.500001), 1)
    starts = np.floor((boxes[:, :2] + boxes[:, 2:] - sizes) / 2 + 0.500001)
    return np.hstack([starts, starts + sizes]).astype(np.int64)
