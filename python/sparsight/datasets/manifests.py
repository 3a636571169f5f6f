"""Labels from a manifest: a table with a row for each image file."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sparsight.datasets.columns import roles, the_label_column
from sparsight.datasets.dataset import Entry, warn_left_out
from sparsight.datasets.finder import Finder
from sparsight.datasets.folders import n_shared, splits_of
from sparsight.datasets.names import (
    composed,
    plain,
    read_split,
    some_of,
    split_in,
)
from sparsight.datasets.tables import WHOLE, Table
from sparsight.datasets.walk import walk

#: Tells the answer for no class from a class of the same name.
NO_CLASS_SUFFIX = " (no class)"

_UNSEEN = re.compile("[\0\u200b\ufeff]")


def read_rows(table: Table, labels: int | None, finder: Finder) -> Iterator[tuple[str, Entry]]:
    """Each row's place in words, and its entry, whose label may be empty."""
    special = {column: role for role, column in roles(table).items() if column != labels}
    keys = {
        column: special.get(column, name)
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
                is_reviewed = entry.metadata.get("status") in ("background", "skipped")
                place = "" if is_reviewed else where
                (rejected if entry.label else unlabelled)[key(entry.path)] = place
                continue
            first, first_where, twin = rows.setdefault(key(entry.path), (table, where, entry))
            if twin is not entry:
                _check_twins(first_where, twin, where, entry, apart=first is not table)
    if not rows:
        raise ValueError(f"no row of {names} has a label")
    entries = [entry for _, _, entry in rows.values()]
    blank = [where for file, where in unlabelled.items() if where and file not in rows]
    warn_left_out(blank, "row(s) with no label")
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
    if all(WHOLE.fullmatch(text) for text in tidy.values() if text):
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
