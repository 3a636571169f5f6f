"""Matching detections to true boxes, and the scores that follow, as in Pascal VOC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sparsight.datasets.boxes import Scene
from sparsight.scenes import Detections, overlaps

LEAST_OVERLAP = 0.5
MISSED = -1


@dataclass(frozen=True, eq=False)
class Matches:
    """The detections of some scenes, by falling score. The first five have an entry for each."""

    scores: np.ndarray
    labels: np.ndarray  # as text, like `true_labels`
    boxes: np.ndarray
    scenes: np.ndarray  # positions
    targets: np.ndarray  # its true box's position among those of all scenes, or MISSED
    true_labels: np.ndarray
    n_scenes: int

    @classmethod
    def of(cls, found: Sequence[Detections], scenes: Sequence[Scene]) -> Self:
        """A second detection of a target is false. One of an ignored box does not count."""
        parts, first = [], 0
        for position, (own, scene) in enumerate(zip(found, scenes, strict=True)):
            targets = _match(own.boxes, scene.boxes)
            is_ignored = (overlaps(own.boxes, scene.ignored) >= LEAST_OVERLAP).any(axis=1)
            kept = (targets != MISSED) | ~is_ignored
            places, numbers = np.full(len(own), position), np.where(targets < 0, 0, first) + targets
            fields = own.scores, own.labels.astype(str), own.boxes, places, numbers
            parts.append([field[kept] for field in fields])
            first += len(scene.boxes)
        joined = [np.concatenate(field) for field in zip(*parts, strict=True)]
        order = np.argsort(-joined[0], kind="stable")
        truths = np.concatenate([scene.labels.astype(str) for scene in scenes])
        return cls(*(field[order] for field in joined), truths, len(scenes))  # type: ignore[call-arg,arg-type]

    @property
    def are_true(self) -> np.ndarray:
        return self.targets != MISSED

    @property
    def are_named(self) -> np.ndarray:
        """Whether each is true and has its target's label."""
        return self.are_true & (self.labels == np.append(self.true_labels, "")[self.targets])

    def average_precision(self, *, named: bool = False, label: Any = None) -> float:
        """Of finding the targets, or of naming them too, or of finding and naming one class."""
        if label is not None:
            own = self.labels == str(label)
            return _area(self.are_named[own], np.sum(self.true_labels == str(label)))
        return _area(self.are_named if named else self.are_true, len(self.true_labels))

    def at(self, threshold: float) -> tuple[float, float]:
        """The share of the detections with this score that are true, and of the targets found."""
        true = self.are_true[self.scores >= threshold]
        return float(true.sum() / max(len(true), 1)), float(true.sum() / len(self.true_labels))

    def found_with(self, false_alarms: np.ndarray) -> np.ndarray:
        """The share of the targets found with no more than so many false alarms a scene."""
        counts = np.searchsorted(np.cumsum(~self.are_true), false_alarms * self.n_scenes, "right")
        return np.r_[0, np.cumsum(self.are_true)][counts] / len(self.true_labels)


def _match(boxes: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """The boxes come by falling score."""
    targets = np.full(len(boxes), MISSED)
    shared = overlaps(boxes, truths)
    for position in np.flatnonzero((shared >= LEAST_OVERLAP).any(axis=1)):
        if shared[position, best := shared[position].argmax()] >= LEAST_OVERLAP:
            targets[position], shared[:, best] = best, 0
    return targets


def _area(hits: np.ndarray, n_targets: Any) -> float:
    """Under the curve of the best precision at each recall or beyond."""
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precisions[::-1])[::-1] @ hits / max(n_targets, 1))
