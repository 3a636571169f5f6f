"""Files of boxes: Pascal VOC, COCO, YOLO and CSV."""

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import yaml

from sparsight._text import abridged, from_spreadsheet
from sparsight.datasets.finder import Finder
from sparsight.datasets.names import SPLIT_NAMES, composed, plain, read_split
from sparsight.datasets.tables import LABEL_NAMES, is_table, read_table, read_text
from sparsight.datasets.walk import find_images
from sparsight.io import open_raster

_SIDES = ("xmin", "ymin", "xmax", "ymax")
_YOLO_NAMES = ("classes.txt", "obj.names", "classes.names")
_COCO_KEYS = (b'"bbox"', b'"categories"', b'"file_name"')
_START_BYTES = 1 << 12
_NO_CLASS = "unknown"


class Box(NamedTuple):
    sides: tuple[float, ...]
    label: str | None  # None for what is to be ignored


class Note(NamedTuple):
    """What one file says of one image."""

    file: Path
    image: Path
    boxes: list[Box]
    split: str | None = None


def notes_in(path: Path) -> Iterator[Note]:
    """From one file, or from all files of boxes under a folder. Other files are passed over."""
    folder = _Folder(path)
    for file, read in _readers(folder):
        try:
            yield from read(file, folder)
        except (KeyError, TypeError, ElementTree.ParseError, json.JSONDecodeError) as error:
            kind = "lacks" if isinstance(error, KeyError) else "is damaged:"
            raise ValueError(f"{file} {kind} {abridged(error)}") from None


def holds_notes(path: Path) -> bool:
    """By a glance at each file, which finds no fault in it."""
    return next(_readers(_Folder(path)), None) is not None


def _readers(folder: "_Folder") -> Iterator[tuple[Path, Callable[..., Iterator[Note]]]]:
    for file in folder.files if folder.lone_file is None else [folder.lone_file]:
        suffix, is_text = file.suffix.lower(), file.suffix.lower() == ".txt"
        if suffix == ".xml" and re.search(rb"<annotation[\s>]", _start(file)):
            yield file, _voc
        elif suffix == ".json" and all(map(file.read_bytes().__contains__, _COCO_KEYS)):
            yield file, _coco
        elif is_table(file) and _has_sides(file):
            # Scores mark a detector's guesses, which are truth only where the user names the file.
            if folder.lone_file or b"score" not in _start(file).partition(b"\n")[0].lower():
                yield file, _table
        elif is_text and folder.lone_file is None and _is_yolo(file, folder):
            yield file, _yolo


class _Folder:
    """Where the images are. Those of a lone file may be in a folder beside its own."""

    def __init__(self, path: Path):
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist")
        self.root = path if path.is_dir() else path.parent
        self.lone_file = None if path.is_dir() else path

    @cached_property
    def files(self) -> list[Path]:
        """Any that may hold boxes or the classes' names."""
        suffixes = (".xml", ".json", ".csv", ".tsv", ".txt", ".names", ".yaml", ".yml")
        found = []
        for folder, below, names in os.walk(self.root):
            below[:] = [name for name in below if not name.startswith((".", "__"))]
            own = (name for name in names if name.lower().endswith(suffixes) and name[0] != ".")
            found += [Path(folder, name) for name in own]
        return sorted(found)

    def images_called(self, name: str, near: Path) -> list[Path]:
        """By their stems. Of several, those whose folders are named most like `near`'s."""
        stem = composed(Path(name.replace("\\", "/")).stem)
        found = self._by_stem.get(stem, [])
        words = {*near.parent.parts, *Path(name.replace("\\", "/")).parts, *near.stem.split("_")}
        likeness = [len(words & {*image.parent.parts, image.name}) for image in found]
        return [image for image, own in zip(found, likeness, strict=True) if own == max(likeness)]

    def image(self, names: Iterable[str], file: Path) -> Path:
        tried = [name for name in names if name]
        found = next(filter(None, (self.images_called(name, file) for name in tried)), [])
        if len(found) != 1:
            count = f"could be any of {len(found)} images" if found else "is not"
            raise ValueError(f"{file} has boxes of {tried[0]}, which {count} under {self.root}")
        return found[0]

    @cached_property
    def class_list(self) -> Path | None:
        """The file that names YOLO's classes."""
        yamls = (file for file in self.files if file.suffix in (".yaml", ".yml"))
        lists = (file for file in self.files if file.name in _YOLO_NAMES)
        return next(chain((file for file in yamls if b"names:" in file.read_bytes()), lists), None)

    @cached_property
    def class_names(self) -> dict[int, str] | None:
        if (file := self.class_list) is None:
            return None
        text = read_text(file)
        try:
            is_plain = file.name in _YOLO_NAMES
            names = text.strip().splitlines() if is_plain else yaml.safe_load(text)["names"]
        except yaml.YAMLError as error:
            raise ValueError(f"{file} is not YAML: {abridged(error)}") from None
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {number: str(name) for number, name in pairs}

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        is_apart = self.lone_file and plain(self.root.absolute().name) == "annotations"
        index = defaultdict(list)
        for image in find_images(self.root / ".." if is_apart else self.root):
            # Masks have the names of their scenes.
            if not plain(image.parent.name).startswith(("segmentation", "mask")):
                index[composed(image.stem)].append(image)
        return index


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_START_BYTES)


def _sides(cells: Iterable[Any], where: object) -> tuple[float, ...]:
    cells = list(cells)
    try:
        sides = tuple(float(str(cell).replace(",", ".")) for cell in cells)
    except ValueError:
        sides = ()
    if len(sides) != 4 or not all(map(math.isfinite, sides)):
        raise ValueError(f"{where} has a box that is not four numbers: {abridged(cells)}")
    return sides


def _voc(file: Path, folder: _Folder) -> Iterator[Note]:
    root, boxes = ElementTree.parse(file).getroot(), []
    for own in root.findall("object"):
        sides = _sides((own.findtext(f"bndbox/{side}") for side in _SIDES), file)
        is_difficult = own.findtext("difficult", "").strip() == "1"
        boxes.append(Box(sides, None if is_difficult else own.findtext("name", "").strip() or None))
    yield Note(file, folder.image([file.name, root.findtext("filename", "")], file), boxes)


def _coco(file: Path, folder: _Folder) -> Iterator[Note]:
    document, boxes = json.loads(file.read_bytes()), defaultdict(list)
    names = {own["id"]: str(own["name"]) for own in document["categories"]}
    for own in document["annotations"]:
        left, top, width, height = _sides(own["bbox"], file)
        label = None if own.get("iscrowd") else names[own["category_id"]]
        boxes[own["image_id"]].append(Box((left, top, left + width, top + height), label))
    for own in document["images"]:
        yield Note(file, folder.image([own["file_name"]], file), boxes[own["id"]])


def _is_yolo(file: Path, folder: _Folder) -> bool:
    """A scene without targets has an empty file."""
    start = _start(file)
    is_expected = "labels" in file.relative_to(folder.root).parts or folder.class_list is not None
    looks_right = re.match(rb"\W*\d+(\s+[-+\d.eE]+){4}", start) if start.strip() else is_expected
    return bool(looks_right and folder.images_called(file.name, file))


def _yolo(file: Path, folder: _Folder) -> Iterator[Note]:
    """A row is a class and a centre and size, or an outline, as shares of the image's sides."""
    image, boxes = folder.image([file.name], file), []
    with open_raster(image) as raster:
        height, width = raster.shape
    for line, row in enumerate(map(str.split, read_text(file).splitlines()), 1):
        if not row:
            continue
        try:
            number, values = int(row[0]), [float(cell) for cell in row[1:]]
        except ValueError:
            number, values = 0, []
        if len(values) < 4 or not all(-0.5 <= value <= 1.5 for value in values):
            raise ValueError(f"{file} line {line} is not a class and shares of the image's sides")
        xs, ys = values[::2], values[1::2]
        if len(values) <= 5:
            xs, ys = ([own[0] - own[1] / 2, own[0] + own[1] / 2] for own in (xs, ys))
        if (names := folder.class_names) is not None and number not in names:
            raise ValueError(f"{file} line {line} has class {number}, but {len(names)} are named")
        sides = min(xs) * width, min(ys) * height, max(xs) * width, max(ys) * height
        boxes.append(Box(sides, str(number) if names is None else names[number].strip()))
    yield Note(file, image, boxes)


def _has_sides(file: Path) -> bool:
    start = _start(file).lower().translate(None, b"_- \0")
    return all(side.encode() in start for side in _SIDES)


def _table(file: Path, folder: _Folder) -> Iterator[Note]:
    """A row without numbers lists a scene that has no targets."""
    finder = Finder(folder.root)
    table = read_table(file, finder, None)
    columns = {plain(name): column for column, name in enumerate(table.names)}
    label, split = (
        next((columns[name] for name in names if name in columns), None)
        for names in ((*LABEL_NAMES[0], *LABEL_NAMES[1]), SPLIT_NAMES)
    )
    if label is None or not columns.keys() >= set(_SIDES):
        raise ValueError(f"{file} needs the columns path, label, {', '.join(_SIDES)}")
    for line, cells in table.rows:
        where, name = f"{file} line {line}", from_spreadsheet(cells[table.files])
        if not name:
            raise ValueError(f"{where} names no image")
        found = finder.exact(file.parent, name) or [folder.image([name], file)]
        sides, own = [cells[columns[side]] for side in _SIDES], from_spreadsheet(cells[label])
        is_clutter = "status" in columns and cells[columns["status"]] == "background"
        known = None if own in ("", _NO_CLASS) else own
        boxes = [Box(_sides(sides, where), known)] if any(sides) and not is_clutter else []
        yield Note(
            file, found[0], boxes, None if split is None else read_split(cells[split], where)
        )
