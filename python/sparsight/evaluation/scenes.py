"""How well a model finds and names the boxed targets of scenes."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageDraw

from sparsight._config import get_config
from sparsight._paths import absolute
from sparsight.datasets.boxes import Scene
from sparsight.datasets.names import some_of
from sparsight.evaluation.matching import LEAST_OVERLAP, Matches
from sparsight.io import open_raster
from sparsight.recognizer import Recognizer
from sparsight.recognizer.queries import Look, PixelSize
from sparsight.report import Curves, Facts, Picture, Pictures, Table, write_report
from sparsight.scenes import Detections, Detector
from sparsight.scenes.boxes import around, centres_of, sizes_of
from sparsight.scenes.detector import THRESHOLD
from sparsight.scenes.exports import SIDES, levels_of, stretched
from sparsight.scenes.tiles import Tile, Window, whole_pixels

DetectAll = Callable[[Detector, Sequence[Any]], Iterable[Detections]]

_FALSE_ALARMS = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10])
_SHOWN, _SHOWN_IN_ROW, _SHOWN_SIDE = 12, 6, 192


@dataclass(frozen=True, eq=False)
class SceneEvaluation:
    """What `evaluate_scenes` returns.

    Attributes
    ----------
    matches, cfar : Matches
        Of the model, and of its proposals ranked by their contrast alone. Each has
        ``average_precision(named=False, label=None)`` and ``at(threshold)``.
    """

    model: Recognizer
    scenes: Sequence[Scene]
    matches: Matches
    cfar: Matches

    @property
    def headline(self) -> str:
        found, named = (self.matches.average_precision(named=named) for named in (False, True))
        return f"Average precision {found:.1%}, and {named:.1%} with the right name"

    @property
    def summary(self) -> str:
        true, found = self.matches.at(THRESHOLD)
        return (
            f"At the default threshold, {found:.1%} of {len(self.matches.true_labels):,} targets "
            f"in {len(self.scenes):,} scene(s) are found, and {true:.1%} of detections are true."
        )

    def table(self) -> Table:
        matches, count = self.matches, len(self.matches.true_labels)
        labels, counts = np.unique(matches.true_labels, return_counts=True)
        rows: list[list[Any]] = [
            ["All, found", count, 100 * matches.average_precision()],
            ["All, found and named", count, 100 * matches.average_precision(named=True)],
            ["All, found by CFAR alone", count, 100 * self.cfar.average_precision()],
        ]
        for label, own in zip(labels.tolist(), counts.tolist(), strict=True):
            rows.append([f"Class {label}", own, 100 * matches.average_precision(label=label)])
        note = f"A detection is true if its intersection over union is at least {LEAST_OVERLAP}."
        columns = ["Targets", "Count", "Average precision %"]
        return Table("average-precision", "Average precision", columns, rows, note, digits=1)

    def to_dict(self) -> dict[str, Any]:
        """The content of results.json."""
        matches, (true, found) = self.matches, self.matches.at(THRESHOLD)
        labels = np.unique(matches.true_labels).tolist()
        return {
            "average_precision": matches.average_precision(),
            "named_average_precision": matches.average_precision(named=True),
            "cfar_average_precision": self.cfar.average_precision(),
            "per_class": {label: matches.average_precision(label=label) for label in labels},
            "precision": true,
            "recall": found,
            "n_scenes": len(self.scenes),
            "n_targets": len(matches.true_labels),
            "choice": self.model.choice_,
            "environment": get_config(),
        }

    def save(self, folder: str | os.PathLike[str], title: str = "Targets in scenes") -> Path:
        """Write report.html, results.json, detections.csv and tables/; return the page's path."""
        lines = {"sparsight": self.matches, "CFAR alone": self.cfar}
        rates = {
            name: (100 * own.found_with(_FALSE_ALARMS)).tolist() for name, own in lines.items()
        }
        axes = "False alarms a scene", "Targets found %", _FALSE_ALARMS.tolist()
        curve = Curves("detection-rate", "Detection rate", *axes, rates, log_x=True)
        galleries = self._misses(), self._false_alarms()
        return write_report(
            folder,
            title=title,
            headline=self.headline,
            lead=f"{self.summary} Recipe: {self.model.choice_}.",
            sections=[
                self.table(),
                curve,
                *filter(None, galleries),
                Facts("Versions", get_config()),
            ],
            results=self.to_dict(),
            listings=[self._listing()],
        )

    def _listing(self) -> Table:
        own = self.matches
        names = [Path(scene.name).name for scene in self.scenes]
        truths = np.append(own.true_labels, "")[own.targets].tolist()
        fields = own.scenes, own.boxes.tolist(), own.labels.tolist(), own.scores.round(4), truths
        rows = [[names[scene], *box, *rest] for scene, box, *rest in zip(*fields, strict=True)]
        return Table(
            "detections", "Detections", ["scene", *SIDES, "answer", "score", "truth"], rows
        )

    def _misses(self) -> Pictures | None:
        own = self.matches
        targets: list[tuple[Scene, np.ndarray]] = [
            (scene, box) for scene in self.scenes for box in scene.boxes
        ]
        missed = np.setdiff1d(np.arange(len(targets)), own.targets[own.scores >= THRESHOLD])
        shown = missed[np.linspace(0, len(missed) - 1, min(len(missed), _SHOWN), dtype=int)]
        pictures = [self._picture(*targets[i], own.true_labels[i]) for i in map(int, shown)]
        return _gallery("Misses", pictures, f"{len(shown)} of {len(missed):,}.")

    def _false_alarms(self) -> Pictures | None:
        own = self.matches
        false = np.flatnonzero(~own.are_true & (own.scores >= THRESHOLD))
        pictures = [
            self._picture(
                self.scenes[own.scenes[i]], own.boxes[i], f"{own.labels[i]}, {own.scores[i]:.2f}"
            )
            for i in false[:_SHOWN]
        ]
        return _gallery("False alarms", pictures, f"The {len(pictures)} surest of {len(false):,}.")

    def _picture(self, scene: Scene, box: np.ndarray, heading: str) -> Picture:
        side = 2 * sizes_of(box[None]).max(axis=1, keepdims=True)
        tile = Tile(*whole_pixels(around(centres_of(box[None]), side))[0].tolist())
        with open_raster(scene.source, "all") as raster:
            window = Window.read(raster, tile)
        picture = stretched(levels_of(window, self.model.model_.form))
        zoom = _SHOWN_SIDE / max(picture.size)
        picture = picture.resize([max(1, round(zoom * side)) for side in picture.size])
        corners = zoom * (box - [window.left, window.top] * 2)
        ImageDraw.Draw(picture).rectangle(corners.tolist(), outline="#ffd60a", width=2)
        return Picture(np.asarray(picture), str(heading), source=scene.name)


def evaluate_scenes(
    model: Recognizer,
    scenes: Sequence[Scene],
    pixel_size: PixelSize = None,
    look: Look = None,
    *,
    detect_all: DetectAll | None = None,
) -> SceneEvaluation:
    """Search scenes that a fitted model has not learnt from, and compare with their boxes.

    `detect_all` may replace the loop over the scenes, as ``sparsight.cluster.detect_on`` does.
    """
    if not any(len(scene.boxes) for scene in scenes):
        raise ValueError("the test scenes have no boxes to find")
    paths = set(model.paths_)
    if learnt := [scene.name for scene in scenes if absolute(scene.name) in paths]:
        raise ValueError(f"the model has learnt from {some_of(learnt)}; test it on other scenes")
    detector, sources = (
        model.detector(pixel_size, look, threshold=0),
        [scene.source for scene in scenes],
    )
    found = map(detector.detect, sources) if detect_all is None else detect_all(detector, sources)
    matches = Matches.of([replace(own, chips=[]) for own in found], scenes)
    cfar = Matches.of([detector.by_contrast(source) for source in sources], scenes)
    return SceneEvaluation(model, scenes, matches, cfar)


def split_scenes(
    scenes: Sequence[Scene],
    shots: int | None = None,
    seed: int = 0,
    test: Sequence[Scene] | None = None,
) -> tuple[list[Scene], list[Scene]]:
    """Training and test scenes: by their own splits, or else `shots` or half of them to train."""
    train = [scene for scene in scenes if scene.split == "train"]
    for split in ("test", "validation") if train else ():
        test = test or [scene for scene in scenes if scene.split == split]
    pool, is_given = (train or scenes, True) if test else (scenes, False)
    count = shots or (len(pool) if is_given else len(pool) // 2)
    if not 0 < count <= len(pool) - (not is_given):
        raise ValueError(
            f"there are too few scenes ({len(pool)}) to train on {count or 1} and test"
        )
    chosen = set(np.random.default_rng(seed).permutation(len(pool))[:count].tolist())
    others = [scene for position, scene in enumerate(pool) if position not in chosen]
    return [pool[position] for position in sorted(chosen)], list(test or others)


def _gallery(title: str, pictures: list[Picture], note: str) -> Pictures | None:
    starts = range(0, len(pictures), _SHOWN_IN_ROW)
    rows = [pictures[start : start + _SHOWN_IN_ROW] for start in starts]
    return Pictures(title, rows, note) if rows else None
