"""From a path to its labelled images, whichever way they are laid out."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparsight.datasets import manifests
from sparsight.datasets.array_files import is_array_file
from sparsight.datasets.arrays import label_arrays, with_variable, with_vectors
from sparsight.datasets.columns import (
    are_equivalent,
    label_columns,
    named_label_columns,
    with_one_label,
)
from sparsight.datasets.containers import require_classes
from sparsight.datasets.dataset import Dataset, Entry, warn_left_out
from sparsight.datasets.finder import Finder
from sparsight.datasets.folders import label_by_folders
from sparsight.datasets.layout import FOLDERS, Layout, option
from sparsight.datasets.names import some_of
from sparsight.datasets.patterns import label_by_pattern
from sparsight.datasets.tables import (
    NoImagesError,
    RowNumbersError,
    Table,
    are_numbers,
    is_table,
    read_table,
)
from sparsight.datasets.variables import holds_a_set
from sparsight.datasets.walk import Folder, walk
from sparsight.io.bands import Bands
from sparsight.io.phoenix import read_phoenix_header

_TABLE_OPTIONS = ("images_from", "labels_from")
_ARRAY_OPTIONS = (*_TABLE_OPTIONS, "shape", "sample_axis")
# Tables of a model's answers have such columns. Their labels are guesses.
_ANSWER_COLUMNS = frozenset({"runner_up", "predicted", "prediction"})


def load(
    path: str | os.PathLike[str],
    *,
    bands: Bands = None,
    side: int | None = None,
    skip_broken: bool = False,
    n_threads: int | None = None,
    **layout: Any,
) -> Dataset:
    """Read every labelled image of a source. See `scan` and `Dataset.read` for the options."""
    entries = scan(path, **layout)
    return Dataset.read(
        entries, bands=bands, side=side, skip_broken=skip_broken, n_threads=n_threads
    )


def scan(path: str | os.PathLike[str], **layout: Any) -> list[Entry]:
    """List the labelled images of a source, without decoding image files.

    The source is a folder of class folders, a CSV manifest or a folder that holds one, or a NumPy
    or MATLAB file. Hidden files and files that are not images are passed over; an image with no
    label draws a warning. The options are needed only where an error asks for them.

    Parameters
    ----------
    images_from, labels_from : str, optional
        The manifest's column, or the array file's variable, that holds them. `labels_from` may also
        be a file of labels for an array file, or "folders" to pass over manifests.
    pattern : str, optional
        Take labels from file names: ``{label}_#`` for cat_01.png. ``*`` is any text, ``?`` one
        character and ``#`` a number; any other ``{name}`` becomes metadata.
    shape : (int, int), optional
        View an array file's vectors as images of this height and width.
    sample_axis : {0, -1}, optional
        Whether the samples lie along an array's first axis or its last.
    """
    source, options = Path(path), Layout(**layout)
    if source.is_dir():
        entries = _scan_folder(source, options)
    elif not source.exists():
        raise FileNotFoundError(f"there is no {'file' if source.suffix else 'folder'} {source}")
    elif is_array_file(source):
        entries = _scan_arrays([source], options)
    elif is_table(source):
        options.expect("a manifest", *_TABLE_OPTIONS)
        finder = Finder(source.parent)
        table = with_one_label(read_table(source, finder, options.images_from), options.labels_from)
        entries = manifests.label_by_manifests([table], finder, options.labels_from)
    else:
        raise NotADirectoryError(
            f"{source} is a file, but not .csv, .npy, .npz or .mat; pass one of those, or the "
            "folder that holds the classes"
        )
    # A split that all images share divides nothing, as when the source is a train/ folder.
    if len({entry.metadata.get("split") for entry in entries}) == 1:
        for entry in entries:
            entry.metadata.pop("split", None)
    return with_vectors(entries)


def _scan_arrays(files: list[Path], layout: Layout) -> list[Entry]:
    layout.expect("an array file", *_ARRAY_OPTIONS)
    return label_arrays(files, layout)


def _scan_folder(root: Path, layout: Layout) -> list[Entry]:
    folders = list(walk(root))
    images = [file for folder in folders for file in folder.images]
    arrays = [file for folder in folders for file in folder.arrays]
    if arrays and set(arrays).issuperset(images) and layout.pattern is None and holds_a_set(arrays):
        return _scan_arrays(arrays, layout)
    if not images:
        found = f"several array files, {some_of(arrays)}; pass one" if arrays else "no images"
        raise ValueError(f"cannot load {root}: it holds {found}")
    if layout.images_from is not None and any(file.suffix.lower() == ".mat" for file in images):
        entries = _scan_images(root, folders, replace(layout, images_from=None))
        return [replace(e, content=with_variable(e.path, layout.images_from)) for e in entries]
    return _scan_images(root, folders, layout)


def _scan_images(root: Path, folders: list[Folder], layout: Layout) -> list[Entry]:
    if layout.pattern is not None:
        layout.expect("file names", "pattern")
        return label_by_pattern(root, folders, layout.pattern)

    entries, unlabelled = label_by_folders(folders)
    has_classes = len({entry.label for entry in entries}) > 1
    named = layout.labels_from not in (None, FOLDERS)
    finder = Finder(root, folders)
    tables = _tables(folders, finder, layout, optional=has_classes and not named)
    layout.expect("image files", *(_TABLE_OPTIONS if tables or not named else ()))
    if tables and (named or not has_classes):
        labelled = [table for table in tables if _has_labels(table, layout)]
        if labelled or not entries:
            images = (file for folder in folders for file in folder.images)
            return manifests.label_by_manifests(
                labelled or tables, finder, layout.labels_from, images
            )
    for table in tables:
        entries = _with_table(entries, table, finder)
    _check_unlabelled(root, folders, entries, unlabelled)
    if layout.labels_from != FOLDERS:
        require_classes(entries)
    return entries


def _tables(
    folders: list[Folder], finder: Finder, layout: Layout, *, optional: bool
) -> list[Table]:
    """The tables that list images. If `optional`, one that cannot be read is only a stray."""
    tables = []
    files = [file for folder in folders for file in folder.tables]
    for file in [] if layout.labels_from == FOLDERS else files:
        try:
            table = with_one_label(read_table(file, finder, layout.images_from), layout.labels_from)
        except NoImagesError:
            continue
        except (ValueError, OSError) as error:
            if not optional:
                raise
            if not isinstance(error, RowNumbersError):
                warnings.warn(f"classes are taken from the folders alone: {error}", stacklevel=4)
            continue
        # A table of scores has numbers that would match the names of images such as 1.png.
        by_chance = optional and are_numbers(table.cells(table.files))
        if _ANSWER_COLUMNS.isdisjoint(table.names) and not by_chance:
            tables.append(table)
    return tables


def _has_labels(table: Table, layout: Layout) -> bool:
    if layout.labels_from is None:
        return bool(label_columns(table, None))
    return str(layout.labels_from).casefold() in map(str.casefold, table.names)


def _with_table(entries: list[Entry], table: Table, finder: Finder) -> list[Entry]:
    """Images in class folders, with a table's columns as metadata, unless it has other classes."""
    # The labels tell apart files of one name.
    column = next(iter(named_label_columns(table)), None)
    rows = [row for _, row in manifests.read_rows(table, column, finder)]
    keys = [manifests.key(row.path) for row in rows]
    labels = {manifests.key(entry.path): entry.label for entry in entries}
    own = [labels.get(key, "") for key in keys]
    columns = label_columns(table, None)
    beyond = any(row.content is None and not label for row, label in zip(rows, own, strict=True))
    agreed = any(are_equivalent(own, table.cells(column)) for column in columns)
    if columns and (beyond or not agreed):
        only_text = len(columns) == 1 and not are_numbers(table.cells(columns[0]))
        if column is not None or only_text:
            raise ValueError(
                f"the folders and the column {table.names[columns[0]]!r} of {table.path} give "
                f"different classes; pass that file, or {option('labels_from', FOLDERS)}"
            )
        warnings.warn(
            f"classes are taken from the folders; for those of a column of {table.path}, pass "
            + option("labels_from", "COLUMN"),
            stacklevel=4,
        )
    extra = {key: row.metadata for key, row in zip(keys, rows, strict=True)}
    return [
        replace(entry, metadata=extra.get(manifests.key(entry.path), {}) | entry.metadata)
        for entry in entries
    ]


def _check_unlabelled(
    root: Path, folders: list[Folder], entries: list[Entry], unlabelled: list[Path]
) -> None:
    # A raw chip whose header should have given its class.
    damaged = {
        f for folder in folders for f, data in folder.images.items() if data.get("header") == {}
    }
    for file in damaged.intersection(unlabelled):
        read_phoenix_header(file)
    if not entries:
        one_file = "Pass one array file, or lay" if any(f.arrays for f in folders) else "Lay"
        raise ValueError(
            f"cannot load {root}: its images are in no class folder. {one_file} them out as "
            "FOLDER/CLASS/IMAGE, add a CSV file with columns path and label, or pass a "
            f"{option('pattern')} for their names, such as '{{label}}_#' for cat_01.png"
        )
    warn_left_out(unlabelled, "image(s) in no class folder")
