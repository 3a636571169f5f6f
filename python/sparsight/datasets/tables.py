"""Tables that list image files, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from sparsight._text import from_spreadsheet
from sparsight.datasets.finder import Finder
from sparsight.datasets.layout import option
from sparsight.datasets.listing import TABLE_SUFFIXES
from sparsight.datasets.names import GROUP_NAMES, SPLIT_NAMES, composed, folded, plain, some_of
from sparsight.io.formats import SUFFIXES

PATH_NAMES = (
    *("path", "filepath", "imagepath", "imgpath", "file", "filename", "imagefile", "fname"),
    *("image", "img", "imagename", "imageid", "chip", "name", "id"),
)
# The first kind outranks the second.
LABEL_NAMES = (
    ("label", "labels", "class", "classname", "classlabel", "labelname", "category"),
    ("choice", "target", "classid", "labelid", "y", "gnd", "identity"),
)
WHOLE = re.compile(r"[+-]?\d+([.,]0)?")

_LABELLING = {*LABEL_NAMES[0], *LABEL_NAMES[1]}
_USUAL_NAMES = {*PATH_NAMES, *_LABELLING, *SPLIT_NAMES, *GROUP_NAMES}
_DELIMITERS = "\t;|,"  # A comma may be in a number or a name, so it loses a tie.
_TRIAL_ROWS, _TRIAL_CHARACTERS = 100, 1 << 18
_QUOTED = re.compile(r'"[^"]*"')
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")

Row = tuple[int, list[str]]  # a line number and its cells


class RowNumbersError(ValueError):
    """A table's numbers may be the names of images, or may only count its rows."""


class NoImagesError(ValueError):
    """A table is about something else."""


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
    """The header and the column of files are those by which the cells name most images."""
    text = read_text(path)
    mark = _delimiter(text, partial(finder.exact, path.parent))
    trial = list(islice(_rows(path, text, mark), _TRIAL_ROWS))
    for find in (finder.exact, finder.loose, _named_like_image):
        hits = [[find(path.parent, cell) for cell in cells] for _, cells in trial]
        counts = _distinct_by_column(hits)
        # A title may name a file too.
        if max(counts.values(), default=0) > (find == finder.exact and len(trial) > 4):
            break
    else:
        raise NoImagesError(f"{path} lists no image files; a manifest has rows such as a.png,cat")
    columns = sorted(column for column, count in counts.items() if 2 * count > max(counts.values()))
    first = next(i for i, row in enumerate(hits) if any(any(row[c : c + 1]) for c in columns))
    header, rows = _find_header(list(_rows(path, text, mark)), first)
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
    sample = Table(path, names, rows[:_TRIAL_ROWS], 0)
    return Table(path, names, rows, _choose_files(sample, columns, counts))


def are_numbers(cells: list[str]) -> bool:
    return all(_NUMBER.fullmatch(cell) for cell in cells if cell)


def _delimiter(text: str, find: Callable[[str], list[Path]]) -> str:
    """The mark that most lines have outside quotes. `csv.Sniffer` is misled by a title."""
    lines = [line for line in text[:_TRIAL_CHARACTERS].splitlines()[:_TRIAL_ROWS] if line.strip()]
    if 2 * sum(bool(find(line)) for line in lines) > len(lines):
        return "\x1f"  # There is one column, so any mark that is in no name will do.
    bare = _QUOTED.sub("", "\n".join(lines)).splitlines()
    counts = {mark: sum(mark in line for line in bare) for mark in _DELIMITERS}
    mark = max(counts, key=counts.__getitem__)
    n_spaced = sum(" " in line.strip() for line in bare)
    return " " if n_spaced > 2 * counts[mark] and 2 * n_spaced > len(bare) else mark


def _rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [from_spreadsheet(cell.strip()) for cell in row]):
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


def _choose_files(table: Table, columns: list[int], counts: dict[int, int]) -> int:
    """`columns` have cells that fit images. Numbers fit files such as 1.png by mere chance."""
    names, path = table.names, table.path
    worded = [column for column in columns if not are_numbers(table.cells(column))] or [
        column
        for column, name in enumerate(names)
        if not are_numbers(cells := table.cells(column))
        and (plain(name) in PATH_NAMES[:-2] or any(_named_like_image(path, c) for c in cells))
    ]
    columns = worded or [c for c in columns if plain(names[c]) not in _LABELLING] or columns
    named = [column for name in PATH_NAMES for column in columns if plain(names[column]) == name]
    most = max(counts.get(column, 0) for column in columns)
    fullest = [column for column in columns if counts.get(column, 0) == most]
    is_vague = not named or (not worded and plain(names[named[0]]) == "id")
    if is_vague and len(fullest if worded else columns) > 1:
        raise ValueError(
            f"several columns of {path} name images: {some_of([names[c] for c in columns])}; "
            f"pass {option('images_from', 'COLUMN')}"
        )
    column = (named or fullest)[0]
    is_sure = bool(named) and counts.get(column) == len(table.rows)
    if not worded and not is_sure and _may_count_rows(names[column], table.cells(column)):
        raise RowNumbersError(
            f"the column {names[column]!r} of {path} may only number its rows; if those numbers "
            f"are the files' names, pass {option('images_from', names[column])}"
        )
    return column


def _may_count_rows(name: str, cells: list[str]) -> bool:
    """pandas keeps a row's number when rows are dropped or shuffled, in a column with no name."""
    runs = ([str(n) for n in range(start, start + len(cells))] for start in (0, 1))
    return cells in runs or plain(name) in ("1", "index", "idx", "row", "unnamed0", "level0")


def _column_called(name: str, names: list[str], path: Path) -> int:
    for spell in (composed, folded):
        if spell(name) in (spelled := [spell(other) for other in names]):
            return spelled.index(spell(name))
    raise ValueError(f"{path} has no column {name!r}, only {', '.join(names)}")


def _padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))
