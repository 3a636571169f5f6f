"""Scenes with boxes around their targets, and finding them in a folder or a file."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sparsight.datasets.box_formats import Box, Note, holds_notes, notes_in
from sparsight.datasets.dataset import warn_left_out
from sparsight.datasets.names import SPLITS, composed, plain, split_in
from sparsight.datasets.walk import find_images

# Names of folders that hold scenes, and are no classes.
_CONTAINER = re.compile(
    rf"((jpeg)?images|img|data|scenes|segmentation|masks?|{'|'.join(SPLITS)}).*"
)


def _no_boxes() -> np.ndarray:
    return np.empty((0, 4))


@dataclass(frozen=True, eq=False)
class Scene:
    """An image, and the boxes of all its targets.

    Parameters
    ----------
    source : path or ndarray
    boxes : array of shape (n, 4)
        xmin, ymin, xmax and ymax in pixels.
    labels : array of shape (n,)
    ignored : array of shape (m, 4), optional
        Boxes of what is neither to be learnt nor taken for background.
    split : {"train", "validation", "test"}, optional
    """

    source: Any
    boxes: np.ndarray
    labels: np.ndarray
    ignored: np.ndarray = field(default_factory=_no_boxes)
    split: str | None = None

    def __post_init__(self) -> None:
        for name in ("boxes", "ignored"):
            boxes = np.array(getattr(self, name), np.float64)
            boxes = boxes if boxes.size else _no_boxes()
            if boxes.shape[1:] != (4,) or not np.all(boxes[:, 2:] > boxes[:, :2]):
                raise ValueError(
                    f"the {name} of {self.name} must be rows of xmin, ymin, xmax and ymax, with "
                    "each maximum above its minimum"
                )
            object.__setattr__(self, name, boxes)
        object.__setattr__(self, "labels", np.asarray(self.labels))
        if self.labels.shape != (len(self.boxes),):
            raise ValueError(
                f"{self.name} has {len(self.boxes)} boxes but {self.labels.size} labels"
            )

    @property
    def name(self) -> str:
        return os.fspath(self.source) if isinstance(self.source, str | os.PathLike) else "a scene"


def load_boxes(path: str | os.PathLike[str]) -> list[Scene]:
    """Read scenes with boxes: Pascal VOC, COCO, YOLO, or CSV with xmin, ymin, xmax and ymax.

    `path` is a file of boxes, or a folder that holds such files and their images. No pixels are
    kept. A box with no area is left out with a warning.
    """
    if not (scenes := list(_scenes(notes_in(Path(path)), Path(path)))):
        raise ValueError(f"{path} holds no boxes as Pascal VOC, COCO, YOLO or CSV")
    return scenes


def has_boxes(path: str | os.PathLike[str]) -> bool:
    """Whether these are scenes with boxes. Class folders with notes beside their images are not."""
    root = Path(path)
    if not (root.exists() and holds_notes(root)):
        return False
    homes = {image.parent for image in find_images(root)} - {root} if root.is_dir() else ()
    names = {home.name for home in homes if not _CONTAINER.fullmatch(plain(home.name))}
    return len(names) <= 1


def _scenes(notes: Iterator[Note], root: Path) -> Iterator[Scene]:
    by_image: dict[Path, list[Note]] = defaultdict(list)
    for note in notes:
        by_image[note.image].append(note)
    flat = []
    for image, own in sorted(by_image.items()):
        # A set that is shipped in two formats has each box twice.
        own = [note for note in own if note.file.suffix == own[0].file.suffix]
        boxes = list(dict.fromkeys(box for note in own for box in note.boxes))
        flat += [f"{image.name} at {box.sides[:2]}" for box in boxes if not _has_area(box)]
        known = [box for box in boxes if _has_area(box) and box.label is not None]
        others = [box.sides for box in boxes if _has_area(box) and box.label is None]
        sides = [box.sides for box in known]
        labels = np.array([composed(str(box.label)) for box in known], str)
        yield Scene(image, np.array(sides), labels, np.array(others), _split_of(own[0], root))
    warn_left_out(flat, "box(es) with no area")


def _has_area(box: Box) -> bool:
    left, top, right, bottom = box.sides
    return right > left and bottom > top


def _split_of(note: Note, root: Path) -> str | None:
    """As its table says, or the name of a folder or of a file that describes many scenes."""
    base = root if root.is_dir() else root.parent
    folders = note.image.parent.relative_to(base).parts if note.image.is_relative_to(base) else ()
    is_shared = note.file.stem != note.image.stem and note.file != root
    names = [*folders, *([note.file.stem] if is_shared else [])]
    return note.split or next(filter(None, map(split_in, names)), None)
