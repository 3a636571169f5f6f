"""A scene as a model sees it: at its pixel size and look, and in its bands."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparsight.features import Resample, Turn
from sparsight.io import Raster
from sparsight.io.headers import Ground
from sparsight.model.ground import change_to
from sparsight.model.model import Model
from sparsight.scenes.boxes import around, centres_of
from sparsight.scenes.proposals import Proposals, Search
from sparsight.scenes.screening import CONTEXT
from sparsight.scenes.tiles import Tile, Window


@dataclass(frozen=True, eq=False)
class Viewer:
    """Makes proposals in a scene of this `ground`, and chips of them for the model."""

    model: Model
    search: Search
    ground: Ground
    n_threads: int | None = None

    @cached_property
    def scale(self) -> np.ndarray:
        """The scene's pixels to one of the model's, across and down."""
        zooms = self._change[0]
        return self.model.form.reduction / np.array((1, 1) if zooms is None else zooms[::-1])

    @property
    def has_window(self) -> bool:
        """Whether chips are the recipe's window at a fixed scale, and not the boxes themselves."""
        return self.model.stages.window is not None

    def propose(self, raster: Raster, tile: Tile) -> tuple[Proposals, Window, Window]:
        """Those of a tile, its pixels with all that their chips need, and the cue's levels."""
        search = replace(self.search, size=self._upright(self.search.size))
        seen = float(self.scale.max()) * max(self.model.stages.window or (0,))
        longest = max(CONTEXT * search.longest_side(self.scale), seen)
        window = Window.read(raster, tile, search.reach(self.scale) + math.ceil(longest))
        in_bands = replace(window, pixels=self.model.form.in_bands([window.pixels])[0])
        plane = replace(window, pixels=search.plane(in_bands))
        found = search.propose(plane, tile, self.scale, self.n_threads)
        return found.only(_have_data(window, centres_of(found.boxes))), window, plane

    def chips(
        self, cut: Callable[[np.ndarray], list[np.ndarray]], boxes: np.ndarray, zoom: float = 1
    ) -> list[np.ndarray]:
        """At the model's scale and look. `zoom` is how much larger the scene's targets are."""
        window, turn = self.model.stages.window, self._change[1]
        if window is None:
            chips = cut(boxes)
        else:
            # An oblique turn takes in the corners of a larger chip.
            size = np.array(self._upright(window)) * (1.5 if turn % 90 else 1)
            chips = cut(around(centres_of(boxes), zoom * self.scale * size[::-1]))
            if chips[0].shape[:2] != (shape := tuple(np.rint(size).astype(int).tolist())):
                chips = _like(chips, Resample(shape, n_threads=self.n_threads).transform(chips))
        return _like(chips, Turn(turn).transform(chips)) if turn else chips

    def features(self, chips: list[np.ndarray]) -> np.ndarray:
        return self.model.stages.transform(self.model.form.read_more(chips, None, self.n_threads))

    @cached_property
    def _change(self) -> tuple[tuple[float, float] | None, float]:
        return change_to(self.ground, self.model.form.pixel_size, self.model.form.look)

    def _upright(self, size: tuple[int, int]) -> tuple[int, int]:
        """A height and width of the model's, as they lie in the scene."""
        return (size[1], size[0]) if round(self._change[1] / 90) % 2 else size


def _have_data(window: Window, points: np.ndarray) -> np.ndarray:
    if window.valid is None:
        return np.ones(len(points), bool)
    columns, rows = (points - [window.left, window.top]).astype(int).T
    return window.valid[rows, columns]


def _like(chips: list[np.ndarray], changed: list[np.ndarray] | np.ndarray) -> list[np.ndarray]:
    """In the type that the chips had, since a model goes by it to tell their depth."""
    dtype = chips[0].dtype
    return [np.rint(chip).astype(dtype) if dtype.kind in "iu" else chip for chip in changed]
