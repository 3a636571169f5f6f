"""Finding the files under a folder, without decoding them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sparsight.datasets import faces, mstar
from sparsight.datasets.names import composed
from sparsight.io.formats import SUFFIXES
from sparsight.io.phoenix import is_phoenix, read_phoenix_header

ARRAY_SUFFIXES = (".mat", ".npy", ".npz")
TABLE_SUFFIXES = (".csv", ".tsv")

_PICTURES = SUFFIXES - {".npy"}
# A report that was written among the data has tables and arrays, which label nothing.
_REPORT_FILES = ("predictions.csv", "problems.csv")
_REPORT_FOLDERS = ("tables", "cache")
_STRAYS = frozenset(
    {"__MACOSX", "__pycache__", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information"}
)


@dataclass(frozen=True)
class Folder:
    """A folder that has images, tables or array files in it."""

    parts: tuple[str, ...]  # its names below the root
    real: Path  # where links lead
    place: mstar.Place
    images: dict[Path, dict[str, Any]]  # with their metadata
    tables: list[Path]
    arrays: list[Path]  # a .npy file is among the images too


def find_images(path: str | os.PathLike[str]) -> Iterator[Path]:
    """The file itself, or the images under a folder in `scan`'s order, a folder at a time."""
    root = Path(path)
    if not root.exists():
        raise FileNotFoundError(f"there is no file or folder {root}")
    if not root.is_dir():
        return iter([root])
    listings = _listings(root)
    files = (file for folder, _, _, names in listings for file in _images_among(folder, names))
    if (first := next(files, None)) is None:
        raise ValueError(f"{root} holds no images")
    return chain([first], files)


def walk(root: Path, *, deep: bool = True) -> Iterator[Folder]:
    """The folders in order of path. It follows links, but not back to a folder that holds them."""
    for path, parts, real, names in islice(_listings(root), None if deep else 1):
        place = mstar.locate(path.absolute().parts)
        images = {file: _describe(file, place) for file in _images_among(path, names)}
        others = [name for name in names if name.lower().endswith(TABLE_SUFFIXES + ARRAY_SUFFIXES)]
        if others and _holds_a_report(path):
            others = [name for name in others if name not in _REPORT_FILES]
        elif others and path.name in _REPORT_FOLDERS and _holds_a_report(path.parent):
            others = []
        tables = [path / name for name in others if _suffix(name) in TABLE_SUFFIXES]
        arrays = [path / name for name in others if _suffix(name) in ARRAY_SUFFIXES]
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
    files, folders = _list(path)
    yield path, parts, real, files
    for name in folders:
        yield from _listings(path / name, (*parts, composed(name)), (*above, real))


def _images_among(path: Path, names: list[str]) -> Iterator[Path]:
    """One file for each image: a raw chip outranks its picture, and a picture its .npy file."""
    suffixes = {name: _suffix(name) for name in names}
    chips = {name for name in names if suffixes[name] not in SUFFIXES and _is_chip(path / name)}
    previews = mstar.preview_stems(map(Path, chips))
    has_arrays = ".npy" in suffixes.values()
    pictures = {_stem(n) for n in names if suffixes[n] in _PICTURES} if has_arrays else set()
    for name, suffix in suffixes.items():
        if name in chips:
            yield path / name
        elif suffix in SUFFIXES and not faces.is_stray(name):
            outranked = pictures if suffix == ".npy" else previews
            if not outranked or _stem(name) not in outranked:
                yield path / name


def _list(path: Path) -> tuple[list[str], list[str]]:
    """The names of the files and of the folders. Pipes and devices are neither."""
    files, folders = [], []
    with os.scandir(path) as listing:
        for item in listing:
            # Office keeps a "~$" file beside each one that is open.
            if item.name.startswith((".", "~$")) or item.name in _STRAYS:
                continue
            if item.is_dir():
                folders.append(item.name)
            elif item.is_file():
                files.append(item.name)
            elif item.is_symlink() and not Path(item).exists():
                if not _suffix(item.name):
                    raise FileNotFoundError(
                        f"{item.path} is a link to {Path(item).readlink()}, which is not there; "
                        "it may stand for a class, so mend it or remove it"
                    )
                files.append(item.name)
    return sorted(files), sorted(folders)


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def _stem(name: str) -> str:
    return name.rpartition(".")[0].lower()


def _describe(file: Path, place: mstar.Place) -> dict[str, Any]:
    if _suffix(name := file.name) in SUFFIXES:
        return faces.describe(name) or mstar.describe(place)
    try:
        return mstar.describe(place, read_phoenix_header(file))
    except (ValueError, OSError):  # It is listed, and named when it is read.
        return mstar.describe(place, {})


def _is_chip(file: Path) -> bool:
    """Raw chips have no fixed suffix. A file that is named like one counts even if damaged."""
    if mstar.is_raw_name(file.name):
        return True
    try:
        with file.open("rb") as opened:
            return is_phoenix(opened.read(64))
    except OSError:
        return file.suffix[1:].isdigit()
