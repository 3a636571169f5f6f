"""Learning from scenes with boxes: their chips, and the rest of each scene as background."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparsight.datasets.boxes import Scene
from sparsight.io import Raster, open_raster
from sparsight.io.headers import Ground
from sparsight.model.ground import grounds_of
from sparsight.model.model import Model
from sparsight.scenes.boxes import overlaps, sizes_of
from sparsight.scenes.detector import TILE
from sparsight.scenes.evidence import share_brighter
from sparsight.scenes.proposals import Proposals, Search, sizes_vary
from sparsight.scenes.screening import CLUTTER_OVERLAP, Checked, describe, make_screen
from sparsight.scenes.tiles import Window, read_chips, tiles_of
from sparsight.scenes.viewing import Viewer

# Clutter of the highest contrast becomes the model's background: so many chips, and so many
# proposals from any one tile for its screen.
_MOST_BACKGROUND, _MOST_SCREENED = 256, 1000
_FOUND_OVERLAP = 0.5
# Targets outshine their scenes if three in four have no more than this share of clutter above them.
_OUTSHONE = 0.15


class Chips(NamedTuple):
    """Each field has an entry for each true box."""

    images: list[np.ndarray]
    labels: np.ndarray
    scenes: list[int]  # positions


def cut_targets(scenes: Sequence[Scene]) -> Chips:
    images, positions = [], []
    for position, scene in enumerate(scenes):
        with open_raster(scene.source, "all") as raster:
            images += read_chips(raster, boxes_within(scene, raster))
        positions += [position] * len(scene.boxes)
    if not images:
        raise ValueError("the scenes have no boxes to learn from")
    return Chips(images, np.concatenate([s.labels for s in scenes if len(s.boxes)]), positions)


def boxes_within(scene: Scene, raster: Raster) -> np.ndarray:
    """Cut off at the scene's edges."""
    boxes = scene.boxes.clip(0, raster.shape[::-1] * 2)
    if (outside := (sizes_of(boxes) <= 0).any(axis=1)).any():
        raise ValueError(
            f"{scene.name} is {raster.shape[1]:,} pixels wide and {raster.shape[0]:,} high, so its "
            f"box {', '.join(f'{side:g}' for side in scene.boxes[outside][0])} lies outside it"
        )
    return boxes


def with_clutter(
    model: Model,
    scenes: Sequence[Scene],
    given: Ground,
    n_threads: int | None,
) -> Model:
    """The model of the scenes' chips, once it has learnt their other proposals as background.

    Where the boxes' sizes vary it gets a screen too, since a proposal's box must then be judged.
    """
    search = Search.of(model, sizes_vary(model))
    strongest: list[tuple[float, np.ndarray]] = []
    checked, dimness, first_id = [], [], 0
    for scene in scenes:
        viewer = Viewer(model, search, grounds_of([scene.source], given)[0], n_threads)
        tops: tuple[list[np.ndarray], list[np.ndarray]] = [np.empty(0)], [np.empty(0)]
        for found, shared, window, plane in _proposals(viewer, scene):
            best = shared[:, : len(scene.boxes)].max(axis=1, initial=0)
            is_clear = ~shared.any(axis=1)
            tops[0].append(found.tops[best >= _FOUND_OVERLAP])
            tops[1].append(found.tops[is_clear])
            if len((own := found.only(np.flatnonzero(is_clear)[:_MOST_BACKGROUND])).boxes):
                chips = [chip.copy() for chip in viewer.chips(window.cut, own.boxes)]
                strongest += zip(own.contrasts.tolist(), chips, strict=True)
                strongest = sorted(strongest, key=lambda pair: -pair[0])[:_MOST_BACKGROUND]
            if search.varies:
                checked.append(_check(viewer, plane, found, shared, scene, first_id))
        dimness += share_brighter(*map(np.concatenate, tops)).tolist()
        first_id += len(scene.boxes)
    if strongest:
        model = model.with_background(model.form.read_more([c for _, c in strongest], None, 1))
    if not search.varies:
        return model
    if not dimness:
        raise ValueError(
            "no box holds anything that stands out from its surroundings, so detect would find "
            "none of them; check that the boxes are xmin, ymin, xmax, ymax in the scenes' pixels"
        )
    everything = Checked(*map(np.concatenate, zip(*checked, strict=True)))
    screen = make_screen(everything, bool(np.quantile(dimness, 0.75) <= _OUTSHONE))
    return replace(model, background=replace(model.background, screen=screen))


def _proposals(
    viewer: Viewer, scene: Scene
) -> Iterator[tuple[Proposals, np.ndarray, Window, Window]]:
    """Each tile's, by falling contrast, with their overlaps with the true and the ignored boxes."""
    with open_raster(scene.source, "all") as raster:
        for tile in tiles_of(raster.shape, TILE):
            found, window, plane = viewer.propose(raster, tile)
            if len(found.boxes):
                found = found.only(np.argsort(-found.contrasts, kind="stable"))
                yield found, overlaps(found.boxes, np.r_[scene.boxes, scene.ignored]), window, plane


def _check(
    viewer: Viewer, plane: Window, found: Proposals, shared: np.ndarray, scene: Scene, first_id: int
) -> Checked:
    # A scene without targets gets one box that nothing overlaps.
    truths = np.r_[scene.boxes, np.zeros((1, 4))]
    own = np.c_[shared[:, : len(scene.boxes)], np.zeros(len(shared))]
    nearest, best = own.argmax(axis=1), own.max(axis=1)
    is_clutter = shared.max(axis=1, initial=0) <= CLUTTER_OVERLAP
    kept = (best > CLUTTER_OVERLAP) | (is_clutter & (is_clutter.cumsum() <= _MOST_SCREENED))
    kept[0] = True
    found, nearest = found.only(kept), nearest[kept]
    moves = (truths[nearest] - found.boxes) / np.tile(sizes_of(found.boxes), 2)
    features = describe(plane, found, viewer.scale, viewer.n_threads)
    return Checked(features, found.contrasts, best[kept], moves, first_id + nearest)
