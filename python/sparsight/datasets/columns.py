"""Telling which of a table's columns hold the labels, the splits and the groups."""

import os
import re
from collections.abc import Sequence

from sparsight.datasets.layout import option
from sparsight.datasets.names import GROUP_NAMES, SPLIT_NAMES, SPLITS, plain, words
from sparsight.datasets.tables import LABEL_NAMES, WHOLE, Table, are_numbers

# A column whose name ends in one of these words is about a row or its file, and not a class.
_BOOKKEEPING = frozenset(
    [
        "index",
        "idx",
        "row",
        "uuid",
        "annotator",
        "at",
        "time",
        "date",
        "timestamp",
        "width",
        "height",
        "size",
        "bytes",
        "url",
    ]
)
_ROW_IDS = ("id", "annotationid", "taskid", "imageid", "level0", "unnamed0")
_SET = re.compile(r"1([.,]0*)?(e\+?0+)?|true", re.IGNORECASE)
_UNSET = re.compile(r"0([.,]0*)?(e\+?0+)?|false|nan|n/?a|", re.IGNORECASE)
# Among more rows than this, a column in which no two agree is likelier a caption than a label.
_FEW_ROWS = 5


def label_columns(table: Table, labels_from: str | os.PathLike[str] | None) -> list[int]:
    """The columns that could hold the labels: those with a usual name, or else all that vary."""
    if labels_from is not None:
        return [table.column(str(labels_from))]
    if named := named_label_columns(table):
        # Such as a class's name and its number.
        if all(are_equivalent(table.cells(named[0]), table.cells(other)) for other in named[1:]):
            return [min(named, key=lambda column: are_numbers(table.cells(column)))]
        return named
    return [column for column in _free_columns(table) if len(set(table.cells(column)) - {""}) > 1]


def named_label_columns(table: Table) -> list[int]:
    for usual in LABEL_NAMES:
        if named := [c for c, name in enumerate(table.names) if plain(name) in usual]:
            return named
    return []


def the_label_column(table: Table, labels_from: str | os.PathLike[str] | None) -> int:
    columns = label_columns(table, labels_from)
    if len(columns) != 1:
        choices = columns or [c for c in range(len(table.names)) if c != table.files]
        if not choices:
            raise ValueError(f"{table.path} has no column of labels beside its files")
        flags = ",".join(table.names[column] for column in _flag_columns(table))
        raise ValueError(
            f"cannot tell which column of {table.path} holds the labels; pass "
            f"{option('labels_from', 'COLUMN')} with one of "
            + ", ".join(table.names[column] for column in choices)
            + f", or with {flags} if each of those is a class" * ("," in flags)
        )
    name, cells = table.names[columns[0]], [cell for cell in table.cells(columns[0]) if cell]
    if any(cell.startswith(('{"', '[{"')) for cell in cells):
        raise ValueError(
            f"the column {name!r} of {table.path} holds JSON, as for regions or several choices; "
            "export one plain label for each image"
        )
    if labels_from is None and not named_label_columns(table) and (doubt := _doubt(cells)):
        raise ValueError(
            f"the column {name!r} of {table.path} holds {doubt}; if they are the labels, pass "
            + option("labels_from", name)
        )
    return columns[0]


def with_one_label(table: Table, labels_from: str | os.PathLike[str] | None) -> Table:
    """A table with a column of 0 and 1 for each class, as one with a column of their names.

    The new column is called `labels_from`, if that lists the old ones, or else "label".
    """
    given = str(labels_from).split(",")
    if labels_from is None:
        flags = _flag_columns(table)
        others = (table.cells(c) for c in label_columns(table, None) if c not in flags)
        rivals = (cells for cells in others if named_label_columns(table) or not _doubt(cells))
        is_named = any(plain(name) in LABEL_NAMES[0] for name in table.names)
        if is_named or len(flags) < 2 or any(rivals):
            return table
    elif len(given) > 1 and labels_from not in table.names:
        flags = [table.column(name.strip()) for name in given]
    else:
        return table
    marked = [[c for c in flags if _SET.fullmatch(cells[c])] for _, cells in table.rows]
    for line, cells in table.rows:
        for cell in (cells[column] for column in flags if not _is_flag(cells[column])):
            raise ValueError(f"{table.path} line {line} has {cell!r} where a class needs 0 or 1")
    several = [line for (line, _), own in zip(table.rows, marked, strict=True) if len(own) > 1]
    # A class may be called "target", and so may a column of labels that are 0 and 1.
    if labels_from is None and named_label_columns(table) and (several or not all(marked)):
        return table
    if several:
        raise ValueError(
            f"{table.path} line {several[0]} marks several classes, but an image has one label; "
            f"mark one in each row, or pass {option('labels_from', 'COLUMN')}"
        )
    if labels_from is None and 2 * sum(map(bool, marked)) <= len(marked):
        return table
    kept = [column for column in range(len(table.names)) if column not in flags]
    rows = [
        (line, [*(cells[c] for c in kept), _class_name(table.names[own[0]]) if own else ""])
        for (line, cells), own in zip(table.rows, marked, strict=True)
    ]
    names = [*(table.names[column] for column in kept), str(labels_from or "label")]
    return Table(table.path, names, rows, kept.index(table.files))


def are_equivalent(labels: Sequence[str], others: Sequence[str]) -> bool:
    """Whether two labellings make the same classes, where both say anything."""
    pairs = {pair for pair in zip(labels, others, strict=True) if all(pair)}
    return len(pairs) == len({pair[0] for pair in pairs}) == len({pair[1] for pair in pairs})


def roles(table: Table) -> dict[str, int]:
    """The columns of splits and of groups."""
    found: dict[str, int] = {}
    for column, name in enumerate(map(plain, table.names)):
        cells = {cell.lower() for cell in table.cells(column)} - {""}
        named = name in SPLIT_NAMES and cells & SPLITS.keys()
        if name == "split" or named or (len(cells) > 1 and cells <= SPLITS.keys()):
            found["split"] = column if name == "split" else found.get("split", column)
        elif name in GROUP_NAMES:
            found.setdefault("group", column)
    return found


def _free_columns(table: Table) -> list[int]:
    taken = {table.files, *roles(table).values()}
    # pandas numbers the rows in a first column with no name.
    if table.names[0] == "1" and table.names[table.files] != str(table.files + 1):
        taken.add(0)
    return [
        column
        for column, name in enumerate(table.names)
        if column not in taken and not _is_bookkeeping(name, table.cells(column))
    ]


def _is_bookkeeping(name: str, cells: list[str]) -> bool:
    if {"class", "label", "category"}.intersection(words(name)) or _are_flags(cells):
        return False
    is_id = plain(name) in _ROW_IDS and len(set(cells)) == len(cells)
    return is_id or not _BOOKKEEPING.isdisjoint(words(name)[-1:])


def _flag_columns(table: Table) -> list[int]:
    return [column for column in _free_columns(table) if _are_flags(table.cells(column))]


def _are_flags(cells: list[str]) -> bool:
    """One stray cell does not make them something else, unless it is a third class's number."""
    strays = {cell for cell in set(cells) if not _is_flag(cell)}
    is_stray = len(cells) > _FEW_ROWS and sum(cell in strays for cell in cells) == 1
    return any(cells) and (not strays or (is_stray and not are_numbers(list(strays))))


def _is_flag(cell: str) -> bool:
    return bool(_SET.fullmatch(cell) or _UNSET.fullmatch(cell))


def _class_name(column: str) -> str:
    """Without the prefix that `pandas.get_dummies` gives. Roboflow has a column for no label."""
    prefix, _, rest = column.partition("_")
    name = rest if rest and plain(prefix) in LABEL_NAMES[0] else column
    return "" if name == "Unlabeled" else name


def _doubt(cells: list[str]) -> str:
    """What these may be instead of labels."""
    if are_numbers(cells) and not all(map(WHOLE.fullmatch, filter(None, cells))):
        return "fractions"
    is_long = len(cells) > (2 if are_numbers(cells) else _FEW_ROWS)
    return "values that all differ, as ids do" if is_long and len(set(cells)) == len(cells) else ""
