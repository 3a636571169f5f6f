"""Labelled images, before and after their pixels are read."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from sparsight.datasets.names import some_of
from sparsight.io.batches import read_images, stack_if_alike


@dataclass(frozen=True)
class Entry:
    """An image, its class, and what else its source says about it.

    Attributes
    ----------
    path : Path
        The file, or for a sample of an array file a name such as ``faces.mat[12]``.
    label : str
    metadata : dict
    content : ndarray, ValueError or None
        What reading gives, where `scan` knows it already: the sample, or what is wrong with it.
    """

    path: Path
    label: str
    metadata: dict[str, Any]
    content: np.ndarray | ValueError | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Labelled images. Every field has one item for each image.

    Attributes
    ----------
    images : ndarray or list of ndarray
        One array if the images share a shape and type, and otherwise a list. Feature vectors
        are the rows of an array (n, d).
    labels : ndarray
    paths : list of Path or None
        None for an image that did not come from a file.
    metadata : list of dict
        Such as ``split``, or ``serial`` and ``depression`` for an MSTAR chip.
    """

    images: np.ndarray | list[np.ndarray]
    labels: np.ndarray
    paths: list[Path | None]
    metadata: list[dict[str, Any]]

    @classmethod
    def read(
        cls,
        entries: Iterable[Entry],
        *,
        skip_broken: bool = False,
        n_threads: int | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> Self:
        """Decode the entries' files. `progress` is told each further count of files.

        An image that is missing, cannot be decoded or is not finite raises an error that names it.
        With `skip_broken`, such images are left out, with one warning.
        """
        entries = list(entries)
        faults = [entry.content for entry in entries if isinstance(entry.content, ValueError)]
        if faults and not skip_broken:
            raise faults[0]
        files = [entry.path for entry in entries if entry.content is None]
        on_error = (lambda path, error: faults.append(error)) if skip_broken else None
        decoded = iter(
            read_images(files, n_threads=n_threads, progress=progress, on_error=on_error)
        )
        if progress:
            progress(len(entries) - len(files))
        images, kept, broken = [], [], []
        for entry in entries:
            image = next(decoded) if entry.content is None else entry.content
            if isinstance(image, np.ndarray):
                images.append(image)
                kept.append(entry)
            else:
                broken.append(entry.path)
        if broken and not kept:
            raise ValueError(f"every image is broken; for example, {faults[0]}")
        warn_left_out(broken, "broken image(s)")
        return cls(
            stack_if_alike(images),
            np.array([entry.label for entry in kept]),
            [entry.path for entry in kept],
            [entry.metadata for entry in kept],
        )

    @classmethod
    def from_arrays(cls, images: np.ndarray | list[np.ndarray], labels: Iterable[Any]) -> Self:
        """Wrap images that are already in memory."""
        labels = np.array(list(labels))
        if len(labels) != len(images):
            raise ValueError(f"there are {len(images)} images but {len(labels)} labels")
        return cls(images, labels, [None] * len(labels), [{} for _ in labels])

    @property
    def sample_shape(self) -> tuple[int, ...]:
        """(d,) for feature vectors, (h, w) for images in one array, and otherwise empty."""
        return self.images.shape[1:3] if isinstance(self.images, np.ndarray) else ()

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} images in {len(set(self.labels)):,} classes>"


def warn_left_out(names: Sequence[object], what: str) -> None:
    if names:
        warnings.warn(f"left out {len(names):,} {what}: {some_of(names)}", stacklevel=3)
