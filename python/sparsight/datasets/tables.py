"""Tables that list image files, as spreadsheets and scripts save them."""

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from sparsight.datasets.layout import option
from sparsight.datasets.names import GROUP_NAMES, SPLIT_NAMES, composed, plain, some_of
from sparsight.datasets.walk import TABLE_SUFFIXES, Folder, walk
from sparsight.io.formats import SUFFIXES

PATH_NAMES = (
    *("path", "filepath", "imagepath", "imgpath", "file", "filename", "imagefile", "fname"),
    *("image", "img", "imagename", "imageid", "chip", "name", "id"),
)
# The first kind outranks the second.
LABEL_NAMES = (
    ("label", "labels", "class", "classname", "classlabel", "labelname", "category"),
    ("target", "classid", "labelid", "y", "gnd", "identity"),
)

_USUAL_NAMES = {*PATH_NAMES, *LABEL_NAMES[0], *LABEL_NAMES[1], *SPLIT_NAMES, *GROUP_NAMES}
_DELIMITERS = ",;\t| "
_TRIAL_ROWS = 100
_FOREIGN = re.compile(r"/|~|\.\./|\w+:/")

Row = tuple[int, list[str]]  # a line number and its cells


class NoImagesError(ValueError):
    """A table is about something else."""


class Finder:
    """Finds the files that a table's cells name, though they were typed on another machine."""

    def __init__(self, root: Path, folders: list[Folder] | None = None):
        self._root, self._folders = root, folders

    def exact(self, base: Path, cell: str) -> list[Path]:
        """The file at that path from the table's folder, or from the one above."""
        name = cell.replace("\\", "/")
        names = [name] if name.isascii() else [name, composed(name), normalize("NFD", name)]
        for name in names:
            if os.path.isfile(file := base / name):  # noqa: PTH113 (a long cell is no error here)
                return [file]
        above = base.parent if base.name else base / ".."
        return [above / n for n in names if "/" in n and os.path.isfile(above / n)][:1]  # noqa: PTH113

    def loose(self, base: Path, cell: str) -> list[Path]:
        """Failing that: files whose paths end alike, in any case and with or without a suffix."""
        return self.exact(base, cell) or self.ending(cell)

    def ending(self, cell: str) -> list[Path]:
        """The files whose paths end in the cell, or with which a path from elsewhere ends."""
        text = _folded(cell).replace("\\", "/")
        parts = tuple(part for part in text.split("/") if part not in ("", ".", ".."))
        if found := self._by_ending.get(parts):
            return found
        foreign = _FOREIGN.match(text)
        for start in range(1, len(parts)):
            whole = ("", *parts[start:])
            if whole in self._by_ending and (foreign or parts[start - 1] == self._root_name):
                return self._by_ending[whole]
        return []

    @cached_property
    def _root_name(self) -> str:
        return _folded(self._root.resolve().name)

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[Path]]:
        """An ending that starts with "" is a whole path from the root."""
        index = defaultdict(list)
        for folder in walk(self._root) if self._folders is None else self._folders:
            parts = ("", *map(_folded, folder.parts))
            above = [parts[start:] for start in range(len(parts) + 1)]
            for file in folder.images:
                name = _folded(file.name)
                for spelling in {name, name.rpartition(".")[0] or name}:
                    for ending in above:
                        index[*ending, spelling].append(file)
        return index


@dataclass(frozen=True)
class Table:
    """A table's rows below its header, and which column names the files."""

    path: Path
    names: list[str]  # a column with no name goes by its number, from 1
    rows: list[Row]
    files: int

    def cells(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.rows]

    def column(self, name: str) -> int:
        return _column_called(name, self.names, self.path)


def is_table(path: Path) -> bool:
    """A text file counts when it is named, but not when it is found: most are notes."""
    return path.suffix.lower() in (*TABLE_SUFFIXES, ".txt") and not path.is_dir()


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as CSV UTF-8 ({error})") from None


def read_table(path: Path, finder: Finder, images_from: str | None) -> Table:
    """The delimiter, header and column of files are those by which the cells name most images."""
    text = read_text(path)
    trials = {mark: list(islice(_rows(path, text, mark), _TRIAL_ROWS)) for mark in _DELIMITERS}
    for find in (finder.exact, finder.loose, _named_like_image):
        hits = {
            mark: [[find(path.parent, cell) for cell in cells] for _, cells in rows]
            for mark, rows in trials.items()
        }
        counts = {mark: _distinct_by_column(found) for mark, found in hits.items()}
        mark = max(counts, key=lambda mark: max(counts[mark].values(), default=0))
        # A title may name a file too.
        if max(counts[mark].values(), default=0) > (find == finder.exact and len(trials[mark]) > 4):
            break
    else:
        raise NoImagesError(f"{path} lists no image files; a manifest has rows such as a.png,cat")
    most = max(counts[mark].values())
    columns = sorted(column for column, count in counts[mark].items() if 2 * count > most)
    first = next(i for i, row in enumerate(hits[mark]) if any(any(row[c : c + 1]) for c in columns))
    rows = list(_rows(path, text, mark))
    header, rows = _find_header(rows, first)
    # A spreadsheet pads every row to one width, so a longer one has a delimiter in a cell.
    width = max(len(header), len(rows[0][1]))
    for line, cells in rows:
        if any(cells[width:]):
            raise ValueError(
                f"{path} line {line} has {len(cells)} cells, not {width}; "
                f"put quotes around a cell that holds {mark!r}"
            )
    names = [name or str(i + 1) for i, name in enumerate(_padded(header, width))]
    rows = [(line, _padded(cells, width)) for line, cells in rows if cells != header]
    if images_from is not None:
        return Table(path, names, rows, _column_called(images_from, names, path))
    return Table(path, names, rows, _choose_files(path, names, columns, counts[mark]))


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path} line {line} is not CSV: {error}") from None


def _named_like_image(base: Path, cell: str) -> list[Path]:
    return [Path(cell)] if Path(cell).suffix.lower() in SUFFIXES else []


def _distinct_by_column(hits: Iterable[list[list[Path]]]) -> dict[int, int]:
    files = defaultdict(set)
    for row in hits:
        for column, found in enumerate(row):
            if found:
                files[column].add(found[0])
    return {column: len(found) for column, found in files.items()}


def _find_header(rows: list[Row], first: int) -> tuple[list[str], list[Row]]:
    """Among the rows above the first known file are titles, and perhaps files that are missing."""
    candidates = [
        (sum(plain(cell) in _USUAL_NAMES for cell in cells), position)
        for position, (_, cells) in enumerate(rows[:first])
        if (sum(map(bool, cells)) > 1 or len(cells) == len(rows[first][1]) == 1)
        and not any(_named_like_image(Path(), cell) for cell in cells)
    ]
    if candidates:
        position = max(candidates)[1]
        return rows[position][1], rows[position + 1 :]
    listed = (i for i in range(first) if any(_named_like_image(Path(), c) for c in rows[i][1]))
    return [], rows[next(listed, first) :]


def _choose_files(path: Path, names: list[str], columns: list[int], counts: dict[int, int]) -> int:
    named = [column for name in PATH_NAMES for column in columns if plain(names[column]) == name]
    fullest = [column for column in columns if counts[column] == max(counts.values())]
    if not named and len(fullest) > 1:
        raise ValueError(
            f"several columns of {path} name images: {some_of([names[c] for c in fullest])}; "
            f"pass {option('images_from', 'COLUMN')}"
        )
    return (named or fullest)[0]


def _column_called(name: str, names: list[str], path: Path) -> int:
    for spell in (composed, _folded):
        if spell(name) in (spelled := [spell(other) for other in names]):
            return spelled.index(spell(name))
    raise ValueError(f"{path} has no column {name!r}, only {', '.join(names)}")


def _padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def _folded(name: str) -> str:
    return composed(name).casefold()
