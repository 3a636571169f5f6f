"""Which of a source's images are for training, and which belong together."""

import os
from collections.abc import Sequence
from typing import Any

from sparsight.datasets.dataset import Dataset, Entry
from sparsight.datasets.published import split_by_protocol
from sparsight.datasets.sources import scan


def choose_training(
    data: str | os.PathLike[str], *, protocol: str | None = None, **layout: Any
) -> list[Entry]:
    """The images to fit: a protocol's training set, the source's own, or else all."""
    if protocol is not None:
        return split_by_protocol(data, protocol, **layout).train
    entries = scan(data, **layout)
    if not has_split_folders(entries):
        return entries
    if train := [entry for entry in entries if entry.metadata.get("split", "train") == "train"]:
        return train
    raise ValueError(f"{data} has only test or validation images, and none to train on")


def has_split_folders(entries: Sequence[Entry]) -> bool:
    """Whether the source itself says which images train and which test.

    Only one of the MSTAR discs has train/ and test/, so they do not divide a set of discs.
    """
    outside = [entry for entry in entries if "split" not in entry.metadata]
    return len(outside) < len(entries) and not any("depression" in e.metadata for e in outside)


def find_groups(data: Dataset, key: str | None) -> list[Any]:
    """Each image's value for this key of its metadata, by default "group", or else its "folder"."""
    values = [metadata.get(key or "group") for metadata in data.metadata]
    if key is None or any(value is not None for value in values):
        return values
    if key != "folder":
        known = sorted({name for metadata in data.metadata for name in metadata})
        raise ValueError(f"no image has a {key!r}; group by {', '.join(['folder', *known])}")
    return [getattr(path, "parent", None) for path in data.paths]
