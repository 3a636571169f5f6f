"""Shifted, rotated, scaled and mirrored views of images."""

import numbers

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sparsight._native import core, thread_count
from sparsight.features._images import (
    ImagesLike,
    ImageTransformer,
    check_images,
    check_size,
    empty,
)
from sparsight.features.geometry import result_type

# Multiples of these, modulo 1, fill a cube evenly however few are taken (Roberts's R5 sequence).
_STRIDES = 1.1347241384015194 ** -np.arange(1, 6)
_MOST_VIEWS = 4096
_QUARTER, _MIRROR = np.array([[0, 1], [-1, 0]]), np.diag([1, -1])
# Each pair lies both ways, and the first four hold every turn.
_SYMMETRIES = np.array(
    [
        np.linalg.matrix_power(_QUARTER, view % 4) @ (_MIRROR if is_mirrored else np.eye(2))
        for view, is_mirrored in enumerate([0, 0, 1, 1, 1, 1, 0, 0])
    ]
)


class Views(ImageTransformer):
    """Give a `Recognizer` several views of each training image, as virtual atoms.

    `transform` returns the plain view alone, which is what a query gets. The views are numbered and
    always the same: 0 is the plain one, and the others are spread evenly over the ranges given.
    Rotation widens with the number, so wide turns are used only when images are few.

    Parameters
    ----------
    count : int
        The most views that an image gets, with the plain one.
    size : (height, width) or int, optional
        Of the central window that a view shows; by default the whole image. Beyond the image's
        edges, its border is repeated.
    shift : float
        The largest shift, in pixels.
    rotation : float
        The largest turn, in degrees.
    scale, stretch : float
        The largest change of size, and of height alone, as a share.
    mirror : bool
        Whether odd views are mirrored left to right. View 1 is then the bare mirror image.
    n_unmirrored : int
        So many of the first views are not mirrored. A mirror image only nearly stands for the
        other side, so with this it is used only when images are few.
    quarter_turns : bool
        Whether the views run through the eight turns and mirror images of a square, from the
        plain one and a quarter turn. It takes the place of `mirror`.
    memory : float
        The MiB that all atoms may take. Images get fewer views if need be, but at least one.
    dtype : float32 or float64, optional
        As in `Resample`.
    n_threads : int, optional
    """

    def __init__(
        self,
        count: int = 16,
        size: tuple[int, int] | int | None = None,
        *,
        shift: float = 0.0,
        rotation: float = 0.0,
        scale: float = 0.0,
        stretch: float = 0.0,
        mirror: bool = False,
        n_unmirrored: int = 0,
        quarter_turns: bool = False,
        memory: float = 64,
        dtype: DTypeLike | None = None,
        n_threads: int | None = None,
    ):
        self.count = count
        self.size = size
        self.shift = shift
        self.rotation = rotation
        self.scale = scale
        self.stretch = stretch
        self.mirror = mirror
        self.n_unmirrored = n_unmirrored
        self.quarter_turns = quarter_turns
        self.memory = memory
        self.dtype = dtype
        self.n_threads = n_threads

    def transform(self, X: ImagesLike) -> np.ndarray:
        """Return the plain view of each image."""
        return self.expand(X, [0])

    def expand(self, X: ImagesLike, views: ArrayLike) -> np.ndarray:
        """Return the views with these numbers: all of the first image's, then the second's..."""
        maps = self.maps(views)
        n_threads = thread_count(self.n_threads)
        images = check_images(X, n_threads=n_threads)
        if isinstance(images, list):
            raise ValueError("the images differ in size; put a Resample step before Views")
        size = images.shape[1:3] if self.size is None else check_size(self.size)
        out = empty(
            (len(images) * len(maps), *size, *images.shape[3:]), result_type(self.dtype, images)
        )
        core.warp(images.astype(out.dtype, copy=False), maps.tolist(), out, n_threads)
        return out

    def maps(self, views: ArrayLike) -> np.ndarray:
        """Matrices (n, 2, 3) from (row, column, 1) in a view to its image, about their centres."""
        self._check()
        number = np.asarray(views)
        mirror = bool(self.mirror) and not self.quarter_turns
        are_paired = mirror & (number >= self.n_unmirrored)
        mirrored = (number % 2 == 1) & are_paired
        # A view and its mirrored neighbour take draws that are far apart in the sequence.
        paired = (number + self.n_unmirrored) // 2 + 1009 * mirrored * (number > 1)
        draw = np.where(are_paired, paired, number)
        down, across, turn, zoom, stretch = (2 * ((0.5 + draw[:, None] * _STRIDES) % 1) - 1).T
        angle = np.radians(self.rotation) * turn * np.sqrt(number / max(self.count - 1, 1))
        width = 1 + self.scale * zoom
        height = width * (1 + self.stretch * stretch)
        cos, sin, side = np.cos(angle), np.sin(angle), np.where(mirrored, -1, 1)
        rows = [cos / height, -sin / width, self.shift * down]
        columns = [side * sin / height, side * cos / width, self.shift * across]
        maps = np.array([rows, columns]).transpose(2, 0, 1)
        return _SYMMETRIES[number % 8] @ maps if self.quarter_turns else maps

    def affordable(self, n_images: int, atom_bytes: int) -> int:
        """How many views each image can have within `memory`."""
        self._check()
        return int(np.clip(self.memory * 2**20 / (n_images * atom_bytes), 1, self.count))

    def _check(self) -> None:
        if not isinstance(self.count, numbers.Integral) or not 1 <= self.count <= _MOST_VIEWS:
            raise ValueError(
                f"count must be a whole number from 1 to {_MOST_VIEWS:,}, got {self.count!r}"
            )
        limits = {"shift": np.inf, "rotation": np.inf, "scale": 1, "stretch": 1, "memory": np.inf}
        limits["n_unmirrored"] = np.inf
        for name, limit in limits.items():
            value = getattr(self, name)
            if not isinstance(value, numbers.Real) or not 0 <= float(value) < limit:
                raise ValueError(f"{name} must be at least 0 and below {limit}, got {value!r}")
