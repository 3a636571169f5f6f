"""From a scene to named targets: each tile is searched, and then the scene is judged as a whole."""

import math
import numbers
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from sparsight._threads import one_blas_thread
from sparsight.io import Raster, open_raster
from sparsight.io.headers import UNSAID, Ground
from sparsight.model.ground import grounds_of
from sparsight.model.model import Model
from sparsight.scenes import evidence
from sparsight.scenes.boxes import scaled, sizes_of, suppress
from sparsight.scenes.detections import Detections
from sparsight.scenes.proposals import Proposals, Search
from sparsight.scenes.screening import describe
from sparsight.scenes.tiles import Tile, read_chips, tiles_of, whole_pixels
from sparsight.scenes.viewing import Viewer

THRESHOLD = 0.5
TILE = 2048
_SMALLEST_TILE = 64
_BATCH = 256
# A tile passes on what has this much evidence at least, or so little less than the threshold, since
# a better scale may yet raise it.
_LEAST_EVIDENCE, _SLACK = -5, 2
# A side of a box moves by at most this share of its length, so that the box keeps an area.
_MOST_MOVE = 0.45
# So much of the scene's clutter, of the highest contrast, serves as background atoms.
_MOST_RIVALS = 128
# A recipe with a window is tried at these scales, on so many of the scene's plainest targets.
_ZOOMS, _ZOOM_TARGETS = (1, 0.95, 1.05, 0.9, 1.1), 12
# The share of a score that rests on the probability of the name.
_NAME_SHARE = 0.2
# A scene is never quite like the training chips. So by default a stranger is less familiar than all
# but this share of known images, and less than half as familiar as the usual one.
_STRANGER_RATE = 0.01


class Finds(NamedTuple):
    """What some tiles hold."""

    candidates: Proposals
    evidence: np.ndarray
    clutter_tops: np.ndarray
    rivals: Proposals


class _Named(NamedTuple):
    box: np.ndarray
    score: float
    label: int  # its place among the classes
    is_stranger: bool
    chip: np.ndarray


@dataclass(frozen=True, eq=False)
class Detector:
    """A model that is set to search scenes. `Recognizer.detector` makes one.

    `detect` does all the work. Its two steps, `search` and `finish`, may run on different machines.
    """

    model: Model
    with_unknown: Callable[[np.ndarray, np.ndarray], np.ndarray]  # takes labels and a mask
    least_familiarity: float | None = None
    given: Ground = UNSAID
    threshold: float = THRESHOLD
    tile: int = TILE
    n_threads: int | None = None

    def __post_init__(self) -> None:
        if self.model.form.is_table:
            raise ValueError("the model learnt from feature vectors, so it cannot search a scene")
        if not (isinstance(self.threshold, numbers.Real) and 0 <= self.threshold < 1):
            raise ValueError(f"threshold must be a score from 0 up to 1, got {self.threshold!r}")
        if not isinstance(self.tile, numbers.Integral) or self.tile < _SMALLEST_TILE:
            raise ValueError(f"tile must be at least {_SMALLEST_TILE} pixels, got {self.tile!r}")

    def detect(self, scene: Any, progress: Callable[[float], None] | None = None) -> Detections:
        """`progress` is told each share of the scene that has been searched."""
        viewer, finds = self.viewer(scene), []
        with open_raster(scene, "all") as raster, one_blas_thread:
            for tile in tiles_of(raster.shape, self.tile):
                finds.append(self.search(viewer, raster, tile))
                if progress is not None:
                    progress(tile.area / math.prod(raster.shape))
            return self.finish(viewer, raster, finds)

    def by_contrast(self, scene: Any) -> Detections:
        """The proposals alone, without names, and with their contrasts as scores."""
        viewer = self.viewer(scene)
        with open_raster(scene, "all") as raster:
            tiles = tiles_of(raster.shape, self.tile)
            found = Proposals.join([viewer.propose(raster, tile)[0] for tile in tiles])
        best = found.only(self._suppress(found.boxes, found.contrasts))
        names = np.full(len(best.boxes), "")
        return Detections(_corners(best.boxes, raster), names, best.contrasts, [])

    def viewer(self, scene: Any) -> Viewer:
        ground = grounds_of([scene], self.given)[0]
        return Viewer(self.model, self._search, ground, self.n_threads)

    def search(self, viewer: Viewer, raster: Raster, tile: Tile) -> Finds:
        """Weigh each proposal of a tile by itself."""
        found, window, plane = viewer.propose(raster, tile)
        screen, weights = self.model.background.screen, np.empty(len(found.boxes))
        for batch in _batches(len(weights)):
            own = found.only(batch)
            if screen is None:
                features = viewer.features(viewer.chips(window.cut, own.boxes))
                weights[batch] = self._weigh(own, features)
            else:
                votes = screen.vote(describe(plane, own, viewer.scale, self.n_threads))
                weights[batch] = evidence.of_votes(votes[:, 0])
                moves = votes[:, 1:].clip(-_MOST_MOVE, _MOST_MOVE)
                found.boxes[batch] += moves * np.tile(sizes_of(own.boxes), 2)
        is_clutter = evidence.are_clutter(weights, found.contrasts)
        is_open = weights >= max(min(logit(self.threshold), 0) - _SLACK, _LEAST_EVIDENCE)
        is_open &= (sizes_of(_corners(found.boxes, raster)) > 0).all(axis=1)
        rivals = _most_contrasted(found.only(is_clutter & (screen is None)))
        return Finds(found.only(is_open), weights[is_open], found.tops[is_clutter], rivals)

    def finish(self, viewer: Viewer, raster: Raster, finds: Iterable[Finds]) -> Detections:
        """Compare the candidates of all tiles with each other and with the clutter; name them."""
        named = sorted(self._named(viewer, raster, _joined(finds)), key=lambda own: -own.score)
        boxes, scores, labels, strangers, chips = zip(*named, strict=True) if named else [()] * 5
        return Detections(
            _corners(np.reshape(boxes, (-1, 4)), raster),
            self.with_unknown(self.model.classes[list(labels)], np.array(strangers, bool)),
            np.array(scores, np.float64),
            list(chips),
            raster.transform,
            raster.crs,
        )

    @cached_property
    def _search(self) -> Search:
        return Search.of(self.model)

    def _weigh(
        self, found: Proposals, features: np.ndarray, rivals: np.ndarray | None = None
    ) -> np.ndarray:
        weights = evidence.of_margins(self.model, features, rivals)
        if not self._search.outshine:
            return weights
        return evidence.with_contrast(weights, found.contrasts, self._search.varies)

    def _named(self, viewer: Viewer, raster: Raster, finds: Finds) -> Iterator[_Named]:
        found, weights, clutter_tops, rivals = finds
        doubts = evidence.doubts(
            self._search.outshine, found.boxes, found.tops, clutter_tops, raster.shape
        )
        best = self._suppress(found.boxes, weights - doubts)
        is_screened, least = self.model.background.screen is not None, logit(self.threshold)
        best = best[(weights - doubts)[best] >= (least if is_screened else least - _SLACK)]
        if len(best) == 0:
            return
        cut, to_rivals = partial(read_chips, raster), None
        plain = found.boxes[best[weights[best] > doubts[best]]]
        zoom = 1 if is_screened else self._zoom(viewer, cut, plain)
        if len(rivals.boxes):
            atoms = viewer.features(viewer.chips(cut, rivals.boxes))
            to_rivals = evidence.rival_distances(rivals.boxes, atoms, self.n_threads)
        for batch in _batches(len(best)):
            own = best[batch]
            boxes, features = found.boxes[own], None
            chips = viewer.chips(cut, boxes, zoom)
            if not is_screened:
                features = viewer.features(chips)
                distances = to_rivals and to_rivals(boxes, features)
                weights[own] = self._weigh(found.only(own), features, distances)
            if len(passed := np.flatnonzero((weights - doubts)[own] >= least)) == 0:
                continue
            chips, own = [chips[i] for i in passed], own[passed]
            labels, sureness, strangers = self._name(viewer, chips, features, passed)
            scores = expit(weights[own] - doubts[own]) * (1 - _NAME_SHARE * (1 - sureness))
            for i in np.flatnonzero(scores >= self.threshold):
                box = found.boxes[own[i]]
                yield _Named(box, round(scores[i], 4), labels[i], strangers[i], chips[i].copy())

    def _name(
        self, viewer: Viewer, chips: list[np.ndarray], features: np.ndarray | None, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each chip's class, that class's probability, and whether it is a stranger.

        `rows` are the chips' places in `features`, where those are at hand.
        """
        model, least, no_marks = self.model, self.least_familiarity, np.zeros(len(chips), bool)
        if least is None and len(model.classes) == 1 and model.background.screen is not None:
            return no_marks.astype(int), np.ones(len(chips)), no_marks
        calibration = model.calibration.get()
        if least is None:
            least = min(calibration.threshold(_STRANGER_RATE), calibration.threshold(0.5) / 2)
        own = viewer.features(chips) if features is None else features[rows]
        residuals, familiarity = model.judge(own, no_marks)
        sureness = calibration.probabilities(residuals, np.full(len(own), np.inf)).max(axis=1)
        return residuals.argmin(axis=1), sureness, familiarity < least

    def _suppress(self, boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Loose boxes may overlap, so long as their targets do not."""
        return suppress(scaled(boxes, min(1, 2 * self._search.extent)), scores.round(3))

    def _zoom(self, viewer: Viewer, cut: Callable[..., Any], boxes: np.ndarray) -> float:
        """A scene has one scale, which its headers give only roughly, if at all."""
        if not viewer.has_window or len(boxes) == 0:
            return 1
        chips = [c for zoom in _ZOOMS for c in viewer.chips(cut, boxes[:_ZOOM_TARGETS], zoom)]
        distances = self.model.fitted.distances(viewer.features(chips))
        return _ZOOMS[distances.reshape(len(_ZOOMS), -1).mean(axis=1).argmin()]


def _batches(count: int) -> list[slice]:
    return [slice(start, start + _BATCH) for start in range(0, count, _BATCH)]


def _corners(boxes: np.ndarray, raster: Raster) -> np.ndarray:
    return whole_pixels(boxes).clip(0, raster.shape[::-1] * 2)


def _most_contrasted(clutter: Proposals) -> Proposals:
    return clutter.only(np.lexsort([*clutter.boxes.T, -clutter.contrasts])[:_MOST_RIVALS])


def _joined(finds: Iterable[Finds]) -> Finds:
    candidates, weights, tops, rivals = zip(*finds, strict=True)
    return Finds(
        Proposals.join(candidates),
        np.concatenate(weights),
        np.concatenate(tops),
        _most_contrasted(Proposals.join(rivals)),
    )
