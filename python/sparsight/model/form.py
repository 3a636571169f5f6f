"""The kind of input that a model learnt from, and bringing other input to it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sparsight.features import Colours, Ranks
from sparsight.features._images import (
    Images,
    ImagesLike,
    check_images,
    fill_gaps,
    map_stacks,
    read_batch,
    take,
)
from sparsight.features.intensity import to_grey
from sparsight.io.bands import Picked, count_bands
from sparsight.io.reduction import reduce
from sparsight.model.bands import to_bands
from sparsight.model.vectors import as_vectors

# How many images are looked at to tell their levels and their kind.
GLANCE = 32
_SPECKLE_WINDOW = 64
_SPECKLE_CORRELATION = 0.5
_POLARISATIONS = 4
_SKIPPED_SIDE = 96
_FAINT_TINT = 0.05  # grey, though it may be stored as colour
# A query is refused if a recipe's window is less than this share of it (MSTAR's largest chips have
# 0.17), unless it is within this factor of the largest training image's area.
_LEAST_SHARE_SEEN = 1 / 12
_LARGER_THAN_TRAINING = 2


@dataclass(frozen=True)
class Form:
    """What the training images were like, in terms too coarse to say anything of one of them."""

    shape: tuple[int, ...]  # (d,) for vectors, (h, w) for images of one size, and otherwise empty
    n_bands: int = 1
    bits: int | None = None  # 8 or 16, if they were unsigned integers
    levels: tuple[float, float] = (0, 255)  # bounds on their values
    typical_size: tuple[int, int] = (1, 1)
    largest_area: int = 1
    radar: bool = False
    feature_names: tuple[str, ...] | None = None
    pixel_size: float | None = None  # in metres
    look: float | None = None  # where shadows fall, in degrees clockwise from up
    bands: Picked = None  # what gives `n_bands` from those that are stored
    side: int | None = None  # to which photographs are reduced as they are read
    reduction: float = 1  # the usual factor by which the training images were

    @classmethod
    def read_examples(cls, X: Any, n_threads: int | None) -> tuple[Self, Images]:
        """Checked training images or vectors, and their form."""
        if (rows := as_vectors(X)) is not None:
            names = tuple(getattr(X, "columns", ()))
            named = bool(names) and all(isinstance(name, str) for name in names)
            return cls(rows.shape[1:], feature_names=names if named else None), rows
        read = read_pixels(X, n_threads)
        types = {image.dtype.type for image in read}
        images = check_images(read, n_threads=n_threads)
        sizes = np.array([image.shape[:2] for image in images])
        height, width = np.median(sizes, axis=0).astype(int).tolist()
        some = take(images, np.linspace(0, len(images) - 1, min(len(images), GLANCE)).astype(int))
        bits = 16 if np.uint16 in types else 8 if types == {np.uint8} else None
        form = cls(
            shape=() if np.ptp(sizes, axis=0).any() else (height, width),
            n_bands=count_bands(images[0]),
            bits=bits,
            levels=(0, 255) if bits == 8 else _round_levels(some),
            typical_size=(height, width),
            largest_area=int(sizes.prod(axis=1).max()),
            radar=are_chips(some, min(height, width)),
        )
        return form, images

    @property
    def is_table(self) -> bool:
        return len(self.shape) == 1

    def matches(self, images: Images) -> bool:
        """Whether images of one type are in this form as they are."""
        first = images[0]
        has_bands = count_bands(first) == self.n_bands and not isinstance(self.bands, tuple)
        return has_bands and self._rescale(first) is first

    def read_stored(self, X: Any, n_threads: int | None) -> Images:
        """Images with all their bands, and no more pixels than the model needs."""
        images = read_pixels(X, n_threads, self.side)
        if self.reduction == 1:
            return images
        # The training images' finest detail is gone, so that of an array must go too.
        return [reduce(image, self.side).pixels for image in images]

    def in_bands(self, images: Images) -> Images:
        """From `read_stored`'s bands to the model's. It must not be done twice."""
        return to_bands(images, self.n_bands, self.bands)

    def read_more(self, X: Any, window: tuple[int, int] | None, n_threads: int | None) -> Images:
        """Further training images or vectors, checked and in this form."""
        if self.is_table:
            return self._read_vectors(X)
        read = self._read_images(X, window, n_threads)
        return self._recolour(check_images(read, n_threads=n_threads))

    def read_queries(
        self, X: Any, window: tuple[int, int] | None, n_threads: int | None
    ) -> list[tuple[np.ndarray, Images]]:
        """Checked queries in this form, in groups of one type, each with its positions.

        To convert images of unlike types to a common one would let them sway each other's answers.
        """
        if self.is_table:
            rows = self._read_vectors(X)
            return [(np.arange(len(rows)), rows)]
        read = self._read_images(X, window, n_threads)
        groups: dict[tuple[int, np.dtype], list[int]] = {}
        for position, image in enumerate(read if isinstance(read, list) else ()):
            groups.setdefault((image.ndim, image.dtype), []).append(position)
        if len(groups) <= 1:
            return [(np.arange(len(read)), self._recolour(check_images(read, n_threads=n_threads)))]
        return [
            (np.array(own), self._recolour(check_images([read[i] for i in own], finite=False)))
            for own in groups.values()
        ]

    def with_images(self, images: Images) -> Self:
        """The form once these have been learnt too."""
        areas = [math.prod(image.shape[:2]) for image in images if not self.is_table]
        return replace(self, largest_area=max([self.largest_area, *areas]))

    def require_seen(self, images: Images, window: tuple[int, int] | None) -> None:
        """Refuse an image of which a recipe that looks at `window` would miss nearly all."""
        if window is None:
            return
        for position, image in enumerate(images if isinstance(images, list) else images[:1]):
            height, width = image.shape[:2]
            share = min(height, window[0]) * min(width, window[1]) / (height * width)
            is_larger = height * width > _LARGER_THAN_TRAINING * self.largest_area
            if share < _LEAST_SHARE_SEEN and is_larger:
                name = f"image {position}" if len(images) > 1 else "the image"
                raise ValueError(
                    f"{name} has {height:,}x{width:,} pixels, of which the recipe would see only "
                    f"the middle {window[0]}x{window[1]} ({share:.1%}); if it is a scene, cut a "
                    "chip around each target, and if it is one target, resample it to the "
                    "training images' scale"
                )

    def _read_images(self, X: Any, window: tuple[int, int] | None, n_threads: int | None) -> Images:
        read = self.in_bands(self.read_stored(X, n_threads))
        self.require_seen(read, window)
        if isinstance(read, np.ndarray):
            return self._rescale(read)
        return [self._rescale(image) for image in read]

    def _rescale(self, pixels: np.ndarray) -> np.ndarray:
        if self.bits == 16 and pixels.dtype.type is np.uint8:
            return pixels * np.uint16(257)
        return pixels / 257 if self.bits == 8 and pixels.dtype.type is np.uint16 else pixels

    def _recolour(self, images: Images) -> Images:
        if count_bands(images[0]) == self.n_bands:
            return images
        if self.n_bands == 3:
            return map_stacks(lambda stack: np.stack([stack] * 3, axis=-1), images)
        return map_stacks(to_grey, images)

    def _read_vectors(self, X: Any) -> np.ndarray:
        rows = as_vectors(list(X) if isinstance(X, Iterator) else X)
        takes = f"the model learnt from feature vectors, so it takes an array (n, {self.shape[0]})"
        if rows is None:
            raise ValueError(f"{takes}, not images or a bare vector. Reshape your data to that")
        if rows.shape[1:] != self.shape:
            raise ValueError(
                f"X has {rows.shape[1]} features, but Recognizer is expecting {self.shape[0]} "
                f"features as input: {takes}"
            )
        return rows


def read_pixels(X: ImagesLike, n_threads: int | None, side: int | None = None) -> Images:
    """`read_batch`, which also fills NaN, and refuses no images or one that is not in a list."""
    if isinstance(X, np.ndarray) and X.ndim == 3 and X.shape[2] <= 4 and min(X.shape[:2]) >= 8:
        raise ValueError(
            f"an array of shape {X.shape} looks like one image with {X.shape[2]} channel(s); "
            "put a single image in a list, and pass images this narrow as a list too"
        )
    images = read_batch(X, n_threads, "all", side)
    if len(images) == 0:
        raise ValueError("there are no images: the array is empty")
    return fill_gaps(images)


def _round_levels(images: Images) -> tuple[float, float]:
    """The darkest and brightest levels, each rounded outwards to zero or a power of two."""

    def power_above(value: float) -> float:
        return 2.0 ** min(math.ceil(math.log2(value)), 1023) if value > 0 else 0

    low = -power_above(-min(float(image.min()) for image in images))
    high = power_above(max(float(image.max()) for image in images))
    return (low + 0.0, high) if low < high else (0, 1)


def are_chips(images: Images, side: int | None = None) -> bool:
    """Whether checked images, whose shorter side is usually this long, are radar chips."""
    side = side or int(np.median([min(image.shape[:2]) for image in images]))
    if side < _SPECKLE_WINDOW or count_bands(images[0]) > _POLARISATIONS:
        return False
    # Chips that were much enlarged show their speckle only when most pixels are skipped.
    step = side // _SKIPPED_SIDE
    return _are_speckled(images) or (
        step > 1 and _are_speckled([i[::step, ::step] for i in images])
    )


def _are_speckled(images: Images) -> bool:
    """Radar speckle leaves pixels three apart almost unrelated, unlike those of a photograph."""
    if count_bands(images[0]) == 3:
        tints = np.linalg.norm(Colours().transform(images), axis=1)
        if tints.max() > _FAINT_TINT:
            return False
    ranks = Ranks(_SPECKLE_WINDOW, bright=1e-9).transform(images)
    power = np.mean(ranks**2, axis=(1, 2))
    likeness = np.mean(ranks[:, 3:, 3:] * ranks[:, :-3, :-3], axis=(1, 2))
    if np.median(likeness - _SPECKLE_CORRELATION * power) >= 0:
        return False
    # A chip's target makes its middle brighter than its surroundings, unlike a fine texture.
    quarter = _SPECKLE_WINDOW // 4
    targets = Ranks(_SPECKLE_WINDOW).transform(images)[:, quarter:-quarter, quarter:-quarter]
    return bool(np.median(targets.mean(axis=(1, 2))) > 0.1)
