"""From what a user names to the images of an experiment, and the sides that their source fixes."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sparsight.datasets import (
    Dataset,
    Entry,
    has_split_folders,
    scan,
    split_by_folders,
    split_by_protocol,
)
from sparsight.datasets.names import spelt_as
from sparsight.io.batches import stack_if_alike
from sparsight.protocols.mstar import MSTAR_PROTOCOLS

Source = str | os.PathLike[str] | Dataset
Read = Callable[[list[Entry]], Dataset]


@dataclass(frozen=True, eq=False)
class Pool:
    """Images, with the positions that train and test in each repeat if their source says so."""

    data: Dataset
    sides: list[tuple[np.ndarray, np.ndarray]] | None
    origin: str = ""  # of the sides, in words


def from_protocol(
    data: Source, protocol: str, seeds: range, read: Read, layout: dict[str, Any]
) -> Pool:
    if isinstance(data, Dataset):
        raise ValueError("a protocol picks its own files; pass the folder, not a Dataset")
    splits = [split_by_protocol(data, protocol, seed, **layout) for seed in seeds]
    entries = {entry.path: entry for split in splits for entry in (*split.train, *split.test)}
    images = read(sorted(entries.values(), key=lambda entry: entry.path.parts))
    places = {path: position for position, path in enumerate(images.paths)}

    def find(side: list[Entry]) -> np.ndarray:
        return np.array([places[entry.path] for entry in side if entry.path in places], int)

    sides = [(find(split.train), find(split.test)) for split in splits]
    return Pool(images, sides, f"the protocol {protocol}")


def from_pair(data: Source, test: Source, seeds: range, read: Read, layout: dict[str, Any]) -> Pool:
    def side(source: Source, name: str) -> Dataset:
        if isinstance(source, Dataset):
            return source
        return read(side_of(scan(source, **layout), name))

    first, second = side(data, "train"), side(test, "test")
    _refuse_shared_files(first, second)
    if len({image.ndim == 1 for image in (*first.images[:1], *second.images[:1])}) > 1:
        raise ValueError("one of the training and test sets holds images, and the other vectors")
    both = Dataset(
        stack_if_alike([*first.images, *second.images]),
        np.concatenate([first.labels, spelt_as(first.labels.tolist(), second.labels.tolist())]),
        [*first.paths, *second.paths],
        [*first.metadata, *second.metadata],
        first.side,
    )
    sides = np.arange(len(first)), np.arange(len(first), len(both))
    return Pool(both, [sides] * len(seeds), "the given training and test sets")


def from_one(data: Source, seeds: range, read: Read, layout: dict[str, Any], halved: bool) -> Pool:
    """`halved` says that no option divides the images, so that half of each class would train."""
    if isinstance(data, Dataset):
        entries = list(map(partial(Entry, Path()), data.labels, data.metadata))
    else:
        entries = scan(data, **layout)
    if has_split_folders(entries):
        split = split_by_folders(entries)
        images = data if isinstance(data, Dataset) else read([*split.train, *split.test])
        names = np.array([metadata["split"] for metadata in images.metadata])
        sides = names == "train", names == split.test[0].metadata["split"]
        train, test = map(np.flatnonzero, sides)
        return Pool(images, [(train, test)] * len(seeds), "the data's own training and test sets")
    if halved and len({entry.metadata.get("depression") for entry in entries}) > 1:
        raise ValueError(
            f"{data} holds MSTAR chips at several angles; choose a protocol "
            f"({', '.join(MSTAR_PROTOCOLS)}), a test folder, or a number of shots or folds"
        )
    return Pool(data if isinstance(data, Dataset) else read(entries), None)


def side_of(entries: list[Entry], name: str) -> list[Entry]:
    """What a source gives as the "train" or "test" set: its own such part, or else all of it."""
    return getattr(split_by_folders(entries), name) if has_split_folders(entries) else entries


def _refuse_shared_files(train: Dataset, test: Dataset) -> None:
    def places(side: Dataset) -> set[str]:
        return {os.path.abspath(str(path)) for path in side.paths if path}  # noqa: PTH100

    if both := places(train) & places(test):
        raise ValueError(
            f"{len(both):,} test images are training images too, such as {min(both)}; "
            "keep the two sets apart"
        )
