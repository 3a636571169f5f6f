"""Checking the labels, paths and groups that come with a `Recognizer`'s images."""

import numbers
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from sparsight._paths import PathLike, absolute, root_of
from sparsight.classifiers.base import check_labels
from sparsight.features._images import Images, take
from sparsight.io.bands import Bands, check_bands
from sparsight.io.headers import Ground
from sparsight.model.bands import training_bands
from sparsight.model.form import Form, read_pixels
from sparsight.model.gallery import Examples, Gallery
from sparsight.model.ground import common_ground, grounds_of, regrid
from sparsight.model.model import Model
from sparsight.model.vectors import as_vectors
from sparsight.recognizer.reading import reduction_of

# Learning from them takes time that grows with the cube of their number.
MOST_UNLABELLED = 1000


def read_training(
    sources: Any,
    paths: Sequence[Any] | None,
    given: Ground,
    bands: Bands,
    side: int | None,
    n_threads: int | None,
) -> tuple[Form, Images, bool]:
    """Checked training images at one pixel size and look, their form, and whether any changed."""
    if (rows := as_vectors(sources)) is not None:
        if given != Ground() or bands is not None:
            raise ValueError(
                f"bands, pixel_size and look apply to images, not to vectors of {rows.shape[1]:,} "
                "values"
            )
        return *Form.read_examples(sources, n_threads), False
    stored = read_pixels(sources, n_threads, side)
    read, picked = training_bands(stored, check_bands(bands))
    files = paths if paths is not None and len(paths) == len(read) else list(sources)
    grounds = grounds_of(files, given)
    pixel_size, look = common_ground(grounds)
    placed = regrid(read, grounds, pixel_size, look)
    form, images = Form.read_examples(placed, n_threads)
    form = replace(form, pixel_size=pixel_size, look=look, bands=picked)
    side, reduction = reduction_of(files, read, side)
    return replace(form, side=side, reduction=reduction), images, placed is not stored


def read_unlabelled(sources: Any, form: Form, given: Ground, n_threads: int | None) -> Images:
    """Checked, and like the training images. Of too many, a seeded sample is read."""
    if isinstance(sources, list | tuple | np.ndarray):
        chosen = np.sort(np.random.default_rng(0).permutation(len(sources))[:MOST_UNLABELLED])
        if len(chosen) == 0:
            return []
        sources = (
            sources[chosen] if isinstance(sources, np.ndarray) else [sources[i] for i in chosen]
        )
    if not form.is_table:
        read = form.read_stored(sources, n_threads)
        sources = regrid(read, grounds_of(list(sources), given), form.pixel_size, form.look)
    images = form.read_more(sources, None, n_threads)
    return take(images, np.random.default_rng(0).permutation(len(images))[:MOST_UNLABELLED])


def read_labels(y: ArrayLike | None) -> np.ndarray:
    if y is None:
        raise ValueError("Recognizer requires y to be passed, but the target y is None")
    labels = column_or_1d(y, warn=True).copy()
    check_labels(labels)
    return labels


def gather(
    sources: Any,
    images: Images,
    labels: np.ndarray,
    paths: Sequence[Any] | None,
    groups: Iterable[Any] | None,
    root: PathLike | None,
) -> Examples:
    """Examples of the checked `images`, which the user gave as `sources`."""
    are_vectors = images[0].ndim == 1
    if are_vectors and len(labels) == 1 < len(images):
        raise ValueError(
            f"there are {len(images):,} rows but one label; put a single image in a list"
        )
    if paths is None:
        paths = [None] * len(images) if are_vectors else sources
    files = [absolute(path) if isinstance(path, str | os.PathLike) else None for path in paths]
    members = [None] * len(images) if groups is None else list(groups)
    for kind, given in (("labels", labels), ("paths", files), ("groups", members)):
        if len(images) != len(given):
            raise ValueError(f"there are {len(images):,} images but {len(given):,} {kind}")
    return Examples(images, labels, files, members, None if root is None else root_of(root))


def require_like(labels: np.ndarray, known: np.ndarray) -> None:
    if isinstance(labels[0], str) != isinstance(known[0], str):
        raise ValueError(
            f"labels must be all text or all numbers, but the model has {known.item(0)!r} and is "
            f"given {labels.item(0)!r}"
        )


def require_no_contradiction(model: Model, examples: Examples) -> None:
    """Refuse to learn a known file a second time, under another label."""
    files, labels = Files(model), model.gallery.labels
    for number, (path, label) in enumerate(zip(examples.paths, examples.labels, strict=True)):
        for position in files.find(path, examples.images[number : number + 1]) if path else ():
            if labels[position] != label:
                raise ValueError(
                    f"the model has {path} already, as {labels.item(position)!r}; to make it "
                    f"{examples.labels.item(number)!r}, use relabel"
                )


def find(model: Model, images: Iterable[int | PathLike] | PathLike) -> list[list[int]]:
    """The positions of each image that is given by its path or its position."""
    files, gallery, found = Files(model), model.gallery, []
    for image in [images] if isinstance(images, str | os.PathLike) else images:
        if isinstance(image, str | os.PathLike):
            found.append(files.find(absolute(image)))
        elif isinstance(image, numbers.Integral) and not isinstance(image, bool):
            found.append([int(image)] if 0 <= int(image) < len(gallery) else [])
        else:
            raise ValueError(f"images must be paths or positions, got {type(image).__name__}")
        if not found[-1]:
            raise ValueError(f"the model has no image {image}")
    return found


def find_ids(gallery: Gallery, ids: Iterable[int]) -> list[int]:
    """The positions of the images with these ids."""
    positions = {own: position for position, own in enumerate(gallery.ids.tolist())}
    try:
        return [positions[own] for own in ids]
    except KeyError as error:
        raise ValueError(f"the model has no image with the id {error.args[0]}") from None


def change_labels(model: Model, images: Iterable[int | PathLike], y: ArrayLike) -> np.ndarray:
    """All the model's labels, once these images have new ones."""
    gallery, found, labels = model.gallery, find(model, images), read_labels(np.atleast_1d(y))
    if len(found) != len(labels):
        raise ValueError(f"there are {len(found):,} images but {len(labels):,} labels")
    require_like(labels, gallery.labels)
    changed = gallery.labels.astype(np.result_type(gallery.labels, labels))
    for positions, label in zip(found, labels, strict=True):
        changed[positions] = label
    return changed


class Files:
    """Finds a model's images by their paths."""

    def __init__(self, model: Model):
        self._model = model
        self._positions: dict[str | None, list[int]] = {}
        for position, path in enumerate(model.gallery.paths):
            self._positions.setdefault(path, []).append(position)

    def find(self, path: str, content: Images | None = None) -> list[int]:
        """The positions of the file at this absolute path, whose `content` may be known.

        A loaded model knows only how its paths end, as those of other files may too. So the
        pictures must then agree as well, unless the file is gone.
        """
        if path in self._positions:
            return self._positions[path]
        model, parts = self._model, PurePath(path).parts
        endings = ("/".join(parts[start:]) for start in range(1, len(parts)))
        named = [position for ending in endings for position in self._positions.get(ending, ())]
        if not named:
            return []
        if content is None and not model.form.is_table and Path(path).is_file():
            content = model.form.read_more([path], None, None)
        stored = [model.gallery.prepared[position] for position in named]
        if content is not None:
            picture = model.stages.prepare_images(content)[0]
            return [at for at, own in zip(named, stored, strict=True) if _are_close(picture, own)]
        if not all(_are_close(stored[0], own) for own in stored):
            raise ValueError(
                f"{path} could be any of {len(named)} images; give the position of the one that is "
                f"meant: {', '.join(map(str, named))}"
            )
        return named


def _are_close(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape != second.shape:
        return False
    # One may have been reduced as it was read, and the other not.
    gap = np.sqrt(np.mean((first.astype(np.float64) - second) ** 2))
    return bool(gap <= 0.05 * second.std() + 1e-3 * np.abs(second).max())
