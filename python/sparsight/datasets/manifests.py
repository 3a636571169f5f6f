"""Labels from a manifest: a table with a row for each image file."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sparsight.datasets.dataset import Entry, warn_left_out
from sparsight.datasets.folders import n_shared, splits_of
from sparsight.datasets.layout import option
from sparsight.datasets.names import (
    GROUP_NAMES,
    SPLIT_NAMES,
    SPLITS,
    composed,
    plain,
    read_split,
    some_of,
    split_in,
)
from sparsight.datasets.tables import LABEL_NAMES, Finder, Table
from sparsight.datasets.walk import walk

#: Tells the answer for no class from a class of the same name.
NO_CLASS_SUFFIX = " (no class)"

_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")
_WHOLE = re.compile(r"[+-]?\d+([.,]0)?")
_UNSEEN = re.compile("[\0\u200b\ufeff]")


def label_columns(table: Table, labels_from: str | os.PathLike[str] | None) -> list[int]:
    """The columns that could hold the labels: those with a usual name, or else all that vary."""
    if labels_from is not None:
        return [table.column(str(labels_from))]
    if named := named_label_columns(table):
        # Such as a class's name and its number.
        if all(are_equivalent(table.cells(named[0]), table.cells(other)) for other in named[1:]):
            return [min(named, key=lambda column: are_numbers(table.cells(column)))]
        return named
    taken = {table.files, *_roles(table).values()}
    # pandas numbers the rows in a first column with no name.
    if table.names[0] == "1" and table.names[table.files] != str(table.files + 1):
        taken.add(0)
    others = [column for column in range(len(table.names)) if column not in taken]
    return [column for column in others if len(set(table.cells(column)) - {""}) > 1]


def named_label_columns(table: Table) -> list[int]:
    for usual in LABEL_NAMES:
        if named := [c for c, name in enumerate(table.names) if plain(name) in usual]:
            return named
    return []


def are_equivalent(labels: Sequence[str], others: Sequence[str]) -> bool:
    """Whether two labellings make the same classes, where both say anything."""
    pairs = {pair for pair in zip(labels, others, strict=True) if all(pair)}
    return len(pairs) == len({pair[0] for pair in pairs}) == len({pair[1] for pair in pairs})


def the_label_column(table: Table, labels_from: str | os.PathLike[str] | None) -> int:
    columns = label_columns(table, labels_from)
    if len(columns) != 1:
        choices = columns or [c for c in range(len(table.names)) if c != table.files]
        if not choices:
            raise ValueError(f"{table.path} has no column of labels beside its files")
        raise ValueError(
            f"cannot tell which column of {table.path} holds the labels; pass "
            f"{option('labels_from', 'COLUMN')} with one of "
            + ", ".join(table.names[column] for column in choices)
        )
    cells = list(set(table.cells(columns[0])) - {""})
    measured = are_numbers(cells) and not all(map(_WHOLE.fullmatch, cells))
    if measured and labels_from is None and not named_label_columns(table):
        name = table.names[columns[0]]
        raise ValueError(
            f"the column {name!r} of {table.path} holds fractions; if they are the labels, pass "
            + option("labels_from", name)
        )
    return columns[0]


def read_rows(table: Table, labels: int | None, finder: Finder) -> Iterator[tuple[str, Entry]]:
    """Each row's place in words, and its entry, whose label may be empty."""
    roles = {column: role for role, column in _roles(table).items() if column != labels}
    keys = {
        column: roles.get(column, name)
        for column, name in enumerate(table.names)
        if column not in (table.files, labels)
    }
    base, own_split, source = table.path.parent, split_in(table.path.stem), str(table.path)
    texts = [""] * len(table.rows) if labels is None else _tidied(table.cells(labels))
    for (line, cells), label in zip(table.rows, texts, strict=True):
        where, name = f"{source} line {line}", cells[table.files]
        metadata = {key: cells[column] for column, key in keys.items() if cells[column]}
        if "split" in metadata:
            metadata["split"] = read_split(metadata["split"], where)
        files = finder.loose(base, name)
        # Bare names may repeat in the folders of classes or of splits.
        if len(files) > 1 and label:
            files = finder.ending(f"{label}/{name}") or files
        if len(files) > 1:
            files = [file for file in files if file.is_relative_to(base)] or files
        if len(files) > 1 and (split := metadata.get("split", own_split)):
            shared = n_shared([file.parts for file in files])
            files = [f for f in files if split in map(split_in, f.parts[shared:-1])] or files
        if len(files) > 1:
            raise ValueError(f"{where}: {name} could be {some_of(files)}; write its whole path")
        if files:
            yield where, Entry(files[0], label, metadata)
        else:
            fault = f"lists {name}, but there is no such file" if name else "names no file"
            path = base / name if name else Path(where)
            yield where, Entry(path, label, metadata, ValueError(f"{where} {fault}"))


def label_by_manifests(
    tables: Sequence[Table],
    finder: Finder,
    labels_from: str | os.PathLike[str] | None,
    images: Iterable[Path] | None = None,
) -> list[Entry]:
    """The labelled rows. `images` should all be listed; by default, those beside listed ones."""
    rows: dict[str, tuple[Table, str, Entry]] = {}
    unlabelled: dict[str, str] = {}
    rejected: dict[str, str] = {}
    names = some_of([table.path for table in tables])
    # Another table beside the labels may be an old copy, or a competition's sample of answers.
    apart = len({table.path.parent for table in tables}) == len(tables)
    if not apart and not all(split_in(table.path.stem) for table in tables):
        raise ValueError(f"several manifests give labels: {names}; pass the one to use")
    for table in tables:
        split = split_in(table.path.stem) if len(tables) > 1 else None
        for where, entry in read_rows(table, the_label_column(table, labels_from), finder):
            if split:
                entry.metadata.setdefault("split", split)
            if not entry.label or _is_rejected(entry):
                (rejected if entry.label else unlabelled)[key(entry.path)] = where
                continue
            first, first_where, twin = rows.setdefault(key(entry.path), (table, where, entry))
            if twin is not entry:
                _check_twins(first_where, twin, where, entry, apart=first is not table)
    if not rows:
        raise ValueError(f"no row of {names} has a label")
    entries = [entry for _, _, entry in rows.values()]
    warn_left_out([w for file, w in unlabelled.items() if file not in rows], "row(s) with no label")
    warn_left_out(list(rejected.values()), "row(s) that predict answered with unknown")
    unlabelled |= rejected
    folders = _folders_of(entries)
    if images is None:
        images = (
            file for path in folders for folder in walk(path, deep=False) for file in folder.images
        )
    omitted = [file for file in images if (k := key(file)) not in rows and k not in unlabelled]
    warn_left_out(omitted, f"image(s) that are not listed in {names}")
    return _with_folder_splits(entries, folders)


def key(file: Path) -> str:
    """What is equal for two spellings of a path."""
    return os.path.abspath(file)  # noqa: PTH100 (two links to a file may be two samples)


def _is_rejected(entry: Entry) -> bool:
    """Whether this is a row as `sparsight predict` writes it for an image of no class."""
    if entry.label.removesuffix(NO_CLASS_SUFFIX) != "unknown":
        return False
    filled = set(map(plain, entry.metadata))
    return "runnerup" in filled and "confidence" not in filled


def _tidied(labels: list[str]) -> list[str]:
    """Labels that look alike are alike. pandas writes 3 as 3.0 in a column that has a gap."""
    tidy = {text: " ".join(_UNSEEN.sub("", composed(text)).split()) for text in set(labels)}
    if all(_WHOLE.fullmatch(text) for text in tidy.values() if text):
        tidy = {key: re.split("[.,]", text)[0] for key, text in tidy.items()}
    return [tidy[label] for label in labels]


def _check_twins(where: str, entry: Entry, other_where: str, other: Entry, *, apart: bool) -> None:
    """A row may be repeated, but not contradicted."""
    sides = [(e.label, e.metadata.get("split"), e.metadata.get("group")) for e in (entry, other)]
    for what, one, two in zip(("label", "split", "group"), *sides, strict=True):
        if one != two:
            way_out = "pass the one manifest to use" if apart else "keep one row"
            raise ValueError(
                f"{entry.path} has the {what} {one!r} in {where} but {two!r} in {other_where}; "
                + way_out
            )


def _folders_of(entries: list[Entry]) -> list[Path]:
    """By way of text, since making each file's parent takes longer than finding the file."""
    files = (entry.path for entry in entries if entry.content is None)
    one_each = {str(file).rpartition(os.sep)[0]: file for file in files}
    return sorted({file.parent for file in one_each.values()})


def _with_folder_splits(entries: list[Entry], folders: list[Path]) -> list[Entry]:
    if any("split" in entry.metadata for entry in entries):
        return entries
    paths = [Path(key(folder)).parts for folder in folders]
    shared = n_shared(paths)
    splits = dict(zip(folders, splits_of([parts[shared:] for parts in paths]), strict=True))
    if not any(splits.values()):
        return entries
    return [
        replace(
            entry, metadata=entry.metadata | {"split": splits.get(entry.path.parent) or "train"}
        )
        for entry in entries
    ]


def _roles(table: Table) -> dict[str, int]:
    """The columns of splits and of groups."""
    roles: dict[str, int] = {}
    for column, name in enumerate(map(plain, table.names)):
        cells = {cell.lower() for cell in table.cells(column)} - {""}
        named = name in SPLIT_NAMES and cells & SPLITS.keys()
        if name == "split" or named or (len(cells) > 1 and cells <= SPLITS.keys()):
            roles["split"] = column if name == "split" else roles.get("split", column)
        elif name in GROUP_NAMES:
            roles.setdefault("group", column)
    return roles


def are_numbers(cells: list[str]) -> bool:
    return all(_NUMBER.fullmatch(cell) for cell in cells if cell)
