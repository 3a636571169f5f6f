"""Finding the files under a folder, without decoding them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sparsight.datasets.listing import (
    ARRAY_SUFFIXES,
    TABLE_SUFFIXES,
    images_among,
    list_folder,
    suffix_of,
)
from sparsight.datasets.names import composed
from sparsight.io.phoenix import read_phoenix_header
from sparsight.protocols import discs, faces

# A report that was written among the data has tables and arrays, which label nothing.
_REPORT_FILES = ("predictions.csv", "problems.csv")
_REPORT_FOLDERS = ("tables", "cache")


@dataclass(frozen=True)
class Folder:
    """A folder that has images, tables or array files in it."""

    parts: tuple[str, ...]  # its names below the root
    real: Path  # where links lead
    place: discs.Place
    images: dict[Path, dict[str, Any]]  # with their metadata
    tables: list[Path]
    arrays: list[Path]  # some are among the images too


def find_images(path: str | os.PathLike[str]) -> Iterator[Path]:
    """The file itself, or the images under a folder in `scan`'s order, a folder at a time."""
    root = Path(path)
    if not root.exists():
        raise FileNotFoundError(f"there is no file or folder {root}")
    if not root.is_dir():
        return iter([root])
    listings = _listings(root)
    files = (
        folder / own for folder, _, _, names in listings for own in images_among(folder, names)
    )
    if (first := next(files, None)) is None:
        raise ValueError(f"{root} holds no images")
    return chain([first], files)


def walk(root: Path, *, deep: bool = True) -> Iterator[Folder]:
    """The folders in order of path. It follows links, but not back to a folder that holds them."""
    for path, parts, real, names in islice(_listings(root), None if deep else 1):
        place = discs.locate(path.absolute().parts)
        found = ((path / name, is_chip) for name, is_chip in images_among(path, names).items())
        images = {file: _describe(file, is_chip, place) for file, is_chip in found}
        others = [name for name in names if name.lower().endswith(TABLE_SUFFIXES + ARRAY_SUFFIXES)]
        if others and _holds_a_report(path):
            others = [name for name in others if name not in _REPORT_FILES]
        elif others and path.name in _REPORT_FOLDERS and _holds_a_report(path.parent):
            others = []
        tables = [path / name for name in others if suffix_of(name) in TABLE_SUFFIXES]
        arrays = [path / name for name in others if suffix_of(name) in ARRAY_SUFFIXES]
        if images or others:
            yield Folder(parts, real, place, images, tables, arrays)


def _holds_a_report(folder: Path) -> bool:
    return (folder / "report.html").is_file() and (folder / "results.json").is_file()


def _listings(
    path: Path, parts: tuple[str, ...] = (), above: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, tuple[str, ...], Path, list[str]]]:
    """Each folder, its names below the root, where links lead, and its files' names."""
    real = path.resolve()
    if any(folder.is_relative_to(real) for folder in above):
        return
    files, folders = list_folder(path)
    yield path, parts, real, files
    for name in folders:
        yield from _listings(path / name, (*parts, composed(name)), (*above, real))


def _describe(file: Path, is_chip: bool, place: discs.Place) -> dict[str, Any]:
    if not is_chip:
        return faces.describe(file.name) or discs.describe(place)
    try:
        return discs.describe(place, read_phoenix_header(file))
    except (ValueError, OSError):  # It is listed, and named when it is read.
        return discs.describe(place, {})
