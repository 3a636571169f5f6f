"""What reports call data sets and their files. They never say where on a machine those lie."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from sparsight._paths import absolute, common_root, last_name, relative_names, root_of
from sparsight.datasets import Dataset

_FILE_SETTINGS = ("data", "test", "negatives", "labels_from", "weights")


def source_name(source: object) -> str:
    return last_name(source) if isinstance(source, str | os.PathLike) else "labelled images"


def source_root(source: object) -> str | None:
    """The folder from which a source's files are named."""
    if isinstance(source, Dataset):
        labels = set(map(str, source.labels.tolist()))
        return common_root([absolute(path) for path in source.paths if path], labels)
    return root_of(source) if isinstance(source, str | os.PathLike) else None


def file_names(paths: Iterable[Any], roots: Iterable[str | None]) -> list[str]:
    """Each path from the nearest root that holds it. An image that has none gets its position."""
    nearest_first = sorted(filter(None, roots), key=len, reverse=True)
    names, _ = relative_names([path and absolute(path) for path in paths], (), *nearest_first)
    return [name or f"image {position}" for position, name in enumerate(names)]


def name_of(data: Dataset, position: int) -> str:
    """The path as it was given."""
    return str(data.paths[position] or f"image {position}")


def without_folders(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With each file or folder by its last name alone."""
    return {
        name: last_name(value)
        if name in _FILE_SETTINGS and isinstance(value, str | os.PathLike)
        else value
        for name, value in settings.items()
    }
