"""Reading a data set and running each check on it."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sparsight._text import reason
from sparsight.audit.findings import ClassSummary, Duplicates, Suspect
from sparsight.audit.labels import find_suspects
from sparsight.audit.results import Audit
from sparsight.datasets import (
    Dataset,
    Entry,
    has_split_folders,
    scan,
    split_by_protocol,
)
from sparsight.datasets.dataset import read_entries
from sparsight.datasets.names import spelt_as
from sparsight.datasets.splits import fold
from sparsight.evaluation.controls import Control, background_control, size_control
from sparsight.evaluation.experiment import Experiment, Round
from sparsight.evaluation.naming import name_of, source_name, source_root
from sparsight.evaluation.sources import Source, side_of
from sparsight.io.reduction import affordable_side
from sparsight.model.copies import Copies, find_copies
from sparsight.recognizer import Recognizer

_FOLDS = 5
# An image is blank if its levels span less than this share of what is usual for its type.
_BLANK = 0.02
# Beyond so many, a network would take minutes and gigabytes, and is used only on request.
_MANY_PHOTOGRAPHS = 500


def audit(
    data: Source,
    *,
    protocol: str | None = None,
    test: Source | None = None,
    check_labels: bool = True,
    deep: bool | None = None,
    progress: Callable[[int], object] | None = None,
    **layout: Any,
) -> Audit:
    """Count a data set's images, and find those that are unreadable, blank, copies or mislabelled.

    Parameters
    ----------
    data, test : path or Dataset
    protocol : str, optional
        Splits are those of the protocol, `data` against `test`, or those that `data` marks.
    check_labels : bool
        Whether to look for wrong labels, which takes a fit of the default recipe.
    deep : bool, optional
        For that fit, as in `Recognizer`.
    progress, **layout
        As in `sparsight.datasets.load`.
    """
    entries = _entries(data, protocol, test, layout)
    images, unreadable = _read(entries, progress)
    copies = find_copies(images.images, images.labels)
    blank = _blank(images)
    splits = np.array([metadata.get("split", "") for metadata in images.metadata])
    return Audit(
        name=source_name(data),
        data=images,
        classes=_classes(entries, images, splits),
        unreadable=unreadable,
        blank=blank,
        duplicates=_duplicates(images, copies, splits, blank),
        alike=copies.alike,
        controls=_controls(images, copies, splits),
        roots=_roots(data, test),
        suspects=_suspects(images, splits, blank, deep) if check_labels else [],
    )


def _suspects(
    data: Dataset, splits: np.ndarray, blank: list[int], deep: bool | None
) -> list[Suspect]:
    """Among the training images. A set that no model can learn must still get its other checks."""
    positions = np.setdiff1d(np.flatnonzero(np.isin(splits, ("", "train"))), blank)
    if len(np.unique(data.labels[positions])) < 2:
        return []
    if deep is None and sum("full_size" in own for own in data.metadata) > _MANY_PHOTOGRAPHS:
        deep = False
    try:
        return find_suspects(Recognizer(deep=deep), data, positions)
    except (ValueError, MemoryError) as error:
        warnings.warn(f"the labels were not checked: {error}", stacklevel=3)
        return []


def _roots(data: Source, test: Source | None) -> tuple[str | None, ...]:
    """Two sources may hold files of one name, so each file's name then starts with its source's."""
    if test is None:
        return (source_root(data),)
    roots = source_root(data), source_root(test)
    return tuple(root and str(Path(root).parent) for root in roots)


def _entries(
    data: Source, protocol: str | None, test: Source | None, layout: dict[str, Any]
) -> list[Entry]:
    """Each has the metadata "split" only if splits divide the whole set."""

    def listed(source: Source) -> list[Entry]:
        if not isinstance(source, Dataset):
            return scan(source, **layout)
        names: list[Any] = [name_of(source, i) for i in range(len(source))]
        return list(map(Entry, names, source.labels.tolist(), source.metadata, source.images))

    def marked(entries: list[Entry], split: str) -> list[Entry]:
        return [replace(entry, metadata=entry.metadata | {"split": split}) for entry in entries]

    if protocol is not None:
        if test is not None or isinstance(data, Dataset):
            raise ValueError("a protocol picks its own files; pass only the folder")
        sides = split_by_protocol(data, protocol, **layout)
        return marked(sides.train, "train") + marked(sides.test, "test")
    entries = listed(data)
    if test is not None:
        train, others = side_of(entries, "train"), side_of(listed(test), "test")
        labels = spelt_as([entry.label for entry in train], [entry.label for entry in others])
        others = [replace(entry, label=own) for entry, own in zip(others, labels, strict=True)]
        return marked(train, "train") + marked(others, "test")
    return entries if has_split_folders(entries) else marked(entries, "")


def _read(
    entries: list[Entry], progress: Callable[[int], object] | None
) -> tuple[Dataset, dict[str, str]]:
    """The readable images, and the error for each other file."""
    side = affordable_side(len(entries))
    read = list(read_entries(entries, side=side, progress=progress))
    errors = {str(e.path): reason(e.content) for e in read if isinstance(e.content, Exception)}
    sound = [entry for entry in read if isinstance(entry.content, np.ndarray)]
    if not sound:
        raise ValueError(f"every image is broken; for example, {next(iter(errors.values()))}")
    return Dataset.read(sound, side=side), errors


def _classes(entries: list[Entry], data: Dataset, splits: np.ndarray) -> list[ClassSummary]:
    """A class is listed even if none of its files could be read."""
    members: dict[Any, list[int]] = {label: [] for label in sorted({e.label for e in entries})}
    for position, label in enumerate(data.labels.tolist()):
        members[label].append(position)
    sizes = data.sizes
    return [
        ClassSummary(
            label,
            len(own),
            _tally(filter(None, splits[own].tolist())),
            _tally("x".join(map(str, sizes[i])) for i in own),
            _tally(_depth(data.images[i]) for i in own),
        )
        for label, own in members.items()
    ]


def _tally(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())


def _depth(image: np.ndarray) -> str:
    kind = {"f": " float", "i": " signed"}.get(image.dtype.kind, "")
    bands = {(): "grey", (3,): "colour"}.get(image.shape[2:], f"in {image.shape[-1]} bands")
    return f"{8 * image.itemsize}-bit{kind} {bands if image.ndim > 1 else 'vector'}"


def _blank(data: Dataset) -> list[int]:
    """An image of one colour, or nearly. A vector is blank only if all its values are equal."""
    spans = np.array([_span(image) for image in data.images])
    types = np.array([image.dtype.char for image in data.images])
    floors = np.zeros(len(spans))
    for own in (types == name for name in np.unique(types) if data.images[0].ndim > 1):
        floors[own] = _BLANK * np.median(spans[own])
    return np.flatnonzero(spans <= floors).tolist()


def _span(image: np.ndarray) -> float:
    # One channel at a time: NumPy is slow to reduce over all axes but a short last one.
    channels = np.moveaxis(image, 2, 0) if image.ndim == 3 else [image]
    return max(float(own.max()) - float(own.min()) for own in channels)


def _duplicates(
    data: Dataset, copies: Copies, splits: np.ndarray, blank: list[int]
) -> list[Duplicates]:
    """The worst first. Blank images are copies of one another only in a trivial way."""
    sets = defaultdict(list)
    for position in np.setdiff1d(np.arange(len(data)), blank).tolist():
        sets[copies.near[position]].append(position)
    found = [
        Duplicates(
            own,
            exact=len(set(copies.exact[own])) == 1,
            across_labels=len(set(data.labels[own])) > 1,
            across_splits=len(set(splits[own])) > 1,
        )
        for own in sets.values()
        if len(own) > 1
    ]
    return sorted(found, key=lambda own: (not own.across_labels, not own.across_splits))


def _controls(data: Dataset, copies: Copies, splits: np.ndarray) -> list[Control]:
    """On the set's own splits, or else in folds. No copy of a training image is tested."""
    units, trains = copies.near, splits == "train"
    if trains.any() and not trains.all():
        sides = [trains]
    else:
        _, sizes = np.unique(data.labels, return_counts=True)
        n_folds = min(_FOLDS, sizes.max(), len(np.unique(units)))
        numbers = fold(data.labels, n_folds, 0, units) if n_folds > 1 else None
        sides = [numbers != k for k in range(n_folds) if numbers is not None]
    rounds = [
        Round(np.flatnonzero(own), np.flatnonzero(~np.isin(units, units[own]))) for own in sides
    ]
    rounds = [each for each in rounds if len(each.train) and len(each.test)]
    if not rounds or len(np.unique(data.labels)) < 2:
        return []
    experiment = Experiment(data, rounds, units)
    return list(filter(None, (size_control(experiment), background_control(experiment))))
