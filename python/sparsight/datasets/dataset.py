"""Labelled images, before and after their pixels are read."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from sparsight.datasets.names import some_of
from sparsight.io.bands import Bands, check_bands, pick_bands
from sparsight.io.batches import read_to_keep, stack_if_alike
from sparsight.io.missing import find_missing, without_gaps


@dataclass(frozen=True)
class Entry:
    """An image, its class, and what else its source says about it.

    Attributes
    ----------
    path : Path
        The file, or for a sample of an array file a name such as ``faces.mat[12]``.
    label : str
    metadata : dict
    content : ndarray, exception or None
        What reading gives, where `scan` knows it already: the sample, or what is wrong with it.
    """

    path: Path
    label: str
    metadata: dict[str, Any]
    content: np.ndarray | Exception | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Labelled images. Every field but the last has one item for each image.

    Attributes
    ----------
    images : ndarray or list of ndarray
        One array if the images share a shape and type, and otherwise a list. Feature vectors
        are the rows of an array (n, d).
    labels : ndarray
    paths : list of Path or None
        None for an image that did not come from a file.
    metadata : list of dict
        Such as ``split``, or ``serial`` and ``depression`` for an MSTAR chip. A photograph that was
        reduced has its file's ``full_size``.
    side : int or None
        What photographs were reduced to, as in `read_image`.
    """

    images: np.ndarray | list[np.ndarray]
    labels: np.ndarray
    paths: list[Path | None]
    metadata: list[dict[str, Any]]
    side: int | None = None

    @classmethod
    def read(
        cls,
        entries: Iterable[Entry],
        *,
        bands: Bands = None,
        side: int | None = None,
        skip_broken: bool = False,
        n_threads: int | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> Self:
        """Decode the entries' files. `progress` is told each further count of files.

        An image that is missing, cannot be decoded or has no data raises an error that names it.
        With `skip_broken`, such images are left out, with one warning. For `bands` and `side`, see
        `read_image`.
        """
        entries = list(entries)
        if not skip_broken:  # What is known to be wrong need not wait for the decoding.
            for fault in (e.content for e in entries if isinstance(e.content, Exception)):
                raise fault
        kept, images, broken = [], [], []
        for entry in read_entries(entries, bands, side, n_threads, progress):
            if isinstance(entry.content, np.ndarray):
                kept.append(entry)
                images.append(entry.content)
            elif skip_broken:
                broken.append(entry)
            else:
                raise entry.content  # type: ignore[misc]
        if broken and not kept:
            raise ValueError(f"every image is broken; for example, {broken[0].content}")
        warn_left_out([entry.path for entry in broken], "broken image(s)")
        labels, paths = np.array([e.label for e in kept]), [e.path for e in kept]
        return cls(stack_if_alike(images), labels, [*paths], [e.metadata for e in kept], side)

    @classmethod
    def from_arrays(cls, images: np.ndarray | list[np.ndarray], labels: Iterable[Any]) -> Self:
        """Wrap images that are already in memory. Their no-data is filled, in a copy."""
        labels = np.array(list(labels))
        if len(labels) != len(images):
            raise ValueError(f"there are {len(images)} images but {len(labels)} labels")
        if any(np.ndim(own) > 1 and find_missing(np.asanyarray(own)) is not None for own in images):
            images = stack_if_alike([without_gaps(np.asanyarray(image)) for image in images])
        return cls(images, labels, [None] * len(labels), [{} for _ in labels])

    @property
    def sample_shape(self) -> tuple[int, ...]:
        """(d,) for feature vectors, (h, w) for images in one array, and otherwise empty.

        For images with bands other than colours, it is the first one's (h, w, bands).
        """
        if np.shape(self.images[0])[2:] not in ((), (3,)):
            return self.images[0].shape
        return self.images.shape[1:3] if isinstance(self.images, np.ndarray) else ()

    @property
    def sizes(self) -> list[tuple[int, ...]]:
        """Each image's (height, width) before any reduction, or each vector's (length,)."""
        pairs = zip(self.metadata, self.images, strict=True)
        return [
            own.get("full_size", image.shape[:2]) if self.side else image.shape[:2]
            for own, image in pairs
        ]

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} images in {len(set(self.labels)):,} classes>"


def read_entries(
    entries: Sequence[Entry],
    bands: Bands = None,
    side: int | None = None,
    n_threads: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> Iterator[Entry]:
    """Each entry with its content: the image, or the error that reading it drew."""
    files, picked = [entry.path for entry in entries if entry.content is None], check_bands(bands)
    if progress:
        progress(len(entries) - len(files))
    with closing(read_to_keep(files, bands, side, n_threads, progress)) as reads:
        for entry in entries:
            content, metadata = entry.content, entry.metadata
            if content is None:
                _, content, full_size = next(reads)
                metadata = metadata | {"full_size": full_size} if full_size else metadata
            elif picked and isinstance(content, np.ndarray) and content.ndim > 1:
                content = pick_bands(content, picked)
            yield Entry(entry.path, entry.label, metadata, content)


def warn_left_out(names: Sequence[object], what: str) -> None:
    if names:
        warnings.warn(f"left out {len(names):,} {what}: {some_of(names)}", stacklevel=3)
