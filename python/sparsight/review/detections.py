"""Reviewing the boxes that `detect` found in scenes."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sparsight.io import open_raster
from sparsight.io.bands import Bands
from sparsight.review.manifest import read_detections
from sparsight.review.pool import Item, Pool
from sparsight.scenes import Detector
from sparsight.scenes.boxes import scaled
from sparsight.scenes.tiles import read_chips

# A box is shown with its surroundings, out to so many times its size.
_CONTEXT = 1.5


class Detected(Pool):
    """A pool of boxes. The model gets the chip of each that its detector would cut."""

    def __init__(self, tables: Iterable[Path], detector: Detector):
        super().__init__(item for table in tables for item in read_detections(table))
        self._detector = detector

    def sources(self, items: Sequence[Item]) -> list[Any]:
        chips: dict[Item, np.ndarray] = {}
        for scene in dict.fromkeys(item.path for item in items):
            own, viewer = [i for i in items if i.path == scene], self._detector.viewer(scene)
            with open_raster(scene, "all") as raster:
                cut = viewer.chips(partial(read_chips, raster), np.array([i.box for i in own]))
            chips.update(zip(own, cut, strict=True))
        return [chips[item] for item in items]

    def pixels(self, item: Item, bands: Bands = None) -> np.ndarray:
        """With the box's corners marked."""
        with open_raster(item.path, bands) as raster:
            pixels = read_chips(raster, scaled(np.array([item.box]), _CONTEXT))[0].copy()
        top, left = (int(side * (1 - 1 / _CONTEXT) / 2) for side in pixels.shape[:2])
        white = pixels.max()
        for flipped in (pixels, pixels[::-1], pixels[:, ::-1], pixels[::-1, ::-1]):
            flipped[top, left : 2 * left] = flipped[top : 2 * top, left] = white
        return pixels
