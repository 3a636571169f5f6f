"""Cheap guesses at where targets are: peaks of a cue that stand out from their surroundings."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage

from sparsight._native import core, thread_count
from sparsight.features import Resample
from sparsight.features._images import take
from sparsight.features.intensity import to_grey
from sparsight.model.model import Model
from sparsight.scenes.boxes import around, centres_of, scaled, sizes_of
from sparsight.scenes.tiles import Tile, Window

_GLANCE, _GLANCE_SIDE = 64, 32
# A cue is taken if it lifts the middle of this share of the training pictures above their border.
_CONSISTENT = 0.8
# Sizes vary if the largest training image is so much longer than the usual one.
_VARIED = 1.4
# Targets are sought a little beyond the training sizes, in cells of about a quarter of their side.
_BEYOND, _CELLS_A_SIDE = 1.3, 4
# A box is as large as the training chips, up to so many times the window that a recipe sees.
_LOOSEST = 1.4
_CELLS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_GUARD = 5
# How many cells a blob may reach from its peak: far for a ship, whose peak may be at one end.
_REACH = {True: 14, False: 4}
_LEVELS = {True: (0.3, 0.5), False: (0.5,)}
_LEAST_CONTRAST = {True: 2.5, False: 2.0}
_LEAST_SIDE = 2
_FAINT = 0.02  # a tint, as a share of all levels


class Proposals(NamedTuple):
    """Each field has an entry for each."""

    boxes: np.ndarray
    contrasts: np.ndarray
    tops: np.ndarray  # the cue's level at the peak
    cells: np.ndarray  # the scale at which it was found

    def only(self, kept: np.ndarray | slice) -> "Proposals":
        return Proposals(*(field[kept] for field in self))

    @classmethod
    def join(cls, parts: Iterable["Proposals"]) -> "Proposals":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Search:
    """What to look for. Lengths are in the pixels of the training images."""

    cue: str  # "bright", "dark" or "busy"
    size: tuple[int, int]  # the usual height and width of a target's box
    extent: float  # the share of that box's side that the cue fills
    spread: float  # the largest side over the usual one, if sizes vary; otherwise 1
    outshine: bool = False  # whether targets are among the brightest things in a scene

    @classmethod
    def of(cls, model: Model, varies: bool | None = None) -> Self:
        """From the training pictures. A recipe with a window knows its targets at one scale."""
        form, window, pictures = model.form, model.stages.window, model.gallery.pictures
        chosen = np.linspace(0, len(pictures) - 1, min(len(pictures), _GLANCE), dtype=int)
        small = np.asarray(Resample(_GLANCE_SIDE).transform(take(pictures, chosen)))
        grey = to_grey(small)
        cue = "bright" if form.radar else _choose_cue(grey)
        if varies is None:
            varies = model.background.screen is not None or (window is None and sizes_vary(model))
        spread = max(_spread(model), _VARIED) if varies else 1
        size, extent = form.typical_size, _extent(_levels(grey, cue))
        if window is not None:
            height, width = np.minimum(size, np.multiply(window, _LOOSEST)).round().astype(int)
            size = size if varies else (int(height), int(width))
            extent = min(1, extent * math.sqrt(math.prod(window) / math.prod(size)))
        screen = model.background.screen
        # Colour would tell of a camera, in whose scenes much is brighter than any target.
        has_colour = small.shape[3:] == (3,) and np.ptp(small, 3).mean() > _FAINT * np.ptp(small)
        are_bright = form.radar or (varies and cue == "bright" and not has_colour)
        return cls(cue, size, extent, spread, are_bright if screen is None else screen.outshine)

    @property
    def varies(self) -> bool:
        return self.spread > 1

    def plane(self, window: Window) -> np.ndarray:
        """The cue's level at each pixel, and NaN where there is no data."""
        grey = to_grey(window.pixels[None]).astype(np.float32)
        if window.valid is not None:
            grey[0, ~window.valid] = np.nan
        return _levels(grey, self.cue)[0]

    def reach(self, scale: np.ndarray) -> int:
        """How far from its peak a proposal is made. `scale` is scene pixels to one of ours."""
        return (max(_REACH[self.varies], _GUARD + 2) + 4) * self._cells(scale)[-1]

    def longest_side(self, scale: np.ndarray) -> float:
        """Of any proposal."""
        return float(scale.max()) * max(self.size) * (2 * self.spread if self.varies else 1)

    def propose(
        self, plane: Window, tile: Tile, scale: np.ndarray, n_threads: int | None
    ) -> Proposals:
        """Those whose peak is in the tile. `scale` is across, then down."""
        levels, parts = _LEVELS[self.varies], []
        options = _GUARD, _LEAST_CONTRAST[self.varies], levels, _REACH[self.varies]
        for cell in self._cells(scale):
            peaks = core.cfar_peaks(
                plane.pixels, cell, *options, plane.top, plane.left, thread_count(n_threads)
            )
            peaks = peaks[tile.holds(peaks[:, :2])]
            each = peaks.repeat(len(levels), axis=0)
            blobs = peaks[:, 4:].reshape(-1, 4)
            parts.append(Proposals(blobs, each[:, 2], each[:, 3], np.full(len(each), cell)))
        found = Proposals.join(parts)
        if not self.varies:
            return found._replace(boxes=around(centres_of(found.boxes), scale * self.size[::-1]))
        found = found._replace(boxes=scaled(found.boxes, 1 / self.extent))
        sizes = sizes_of(found.boxes)
        return found.only(
            (sizes.min(axis=1) >= _LEAST_SIDE) & (sizes.max(axis=1) <= self.longest_side(scale))
        )

    def _cells(self, scale: np.ndarray) -> list[int]:
        usual = self.extent * math.sqrt(math.prod(self.size) * scale.prod()) / _CELLS_A_SIDE
        if not self.varies:
            return [max(1, round(usual))]
        # Single pixels would propose every grain of speckle.
        least = max(usual / (_BEYOND * self.spread), min(2, usual / 2))
        most = usual * _BEYOND * self.spread
        return [cell for cell in _CELLS if least <= cell <= most] or [max(1, round(usual))]


def sizes_vary(model: Model) -> bool:
    return _spread(model) > _VARIED


def _spread(model: Model) -> float:
    return math.sqrt(model.form.largest_area / math.prod(model.form.typical_size))


def _levels(grey: np.ndarray, cue: str) -> np.ndarray:
    """Of a stack (n, h, w)."""
    if cue != "busy":
        return grey if cue == "bright" else -grey
    down = np.diff(grey, axis=1, append=grey[:, -1:])
    return np.hypot(down, np.diff(grey, axis=2, append=grey[:, :, -1:]))


def _above_border(levels: np.ndarray) -> np.ndarray:
    """Smoothed, and less the median of each picture's border."""
    border = np.hstack([levels[:, 0], levels[:, -1], levels[:, :, 0], levels[:, :, -1]])
    return ndimage.gaussian_filter(levels, (0, 1.5, 1.5)) - np.median(border, 1)[:, None, None]


def _choose_cue(grey: np.ndarray) -> str:
    middle = slice(_GLANCE_SIDE // 4, -_GLANCE_SIDE // 4)
    lifts = _above_border(grey)[:, middle, middle].mean(axis=(1, 2))
    if np.mean(lifts > 0) >= _CONSISTENT:
        return "bright"
    return "dark" if np.mean(lifts < 0) >= _CONSISTENT else "busy"


def _extent(levels: np.ndarray) -> float:
    """The median side of the box around what rises half way to a picture's top, as a share."""
    lifted = _above_border(levels)
    high = lifted >= lifted.max(axis=(1, 2), keepdims=True) / 2
    areas = high.any(axis=1).mean(axis=1) * high.any(axis=2).mean(axis=1)
    return max(math.sqrt(np.median(areas)), 2 / _GLANCE_SIDE)
