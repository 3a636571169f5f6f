"""Bringing images to one pixel size and one look direction."""

import math
import numbers
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsight.features import Resample, Turn
from sparsight.features._images import Images
from sparsight.io.headers import Ground, read_ground

_DIRECTIONS = {"up": 0.0, "right": 90.0, "down": 180.0, "left": 270.0}
# Pixel sizes within this factor are left as they are: the views cover it, and resampling blurs.
_SAME_SIZE = 1.03
_MOST_ZOOM = 16


def given_ground(pixel_size: Any, look: Any) -> Ground:
    """The user's options, checked."""
    sizes = list(pixel_size) if isinstance(pixel_size, list | tuple) else [pixel_size] * 2
    if pixel_size is not None and not (
        len(sizes) == 2 and all(_is_number(s) and s > 0 for s in sizes)
    ):
        raise ValueError(
            f"pixel_size must be a positive number of metres, or (down, across); got {pixel_size!r}"
        )
    degrees = _DIRECTIONS.get(look, look) if isinstance(look, str) else look
    if look is not None and not _is_number(degrees):
        raise ValueError(
            "look must be the way that shadows fall: up, down, left, right, or degrees clockwise "
            f"from up; got {look!r}"
        )
    return Ground(
        None if pixel_size is None else (float(sizes[0]), float(sizes[1])),
        None if look is None else float(degrees) % 360,
    )


def grounds_of(sources: Sequence[Any], given: Ground) -> list[Ground]:
    """Each image's: as given, or else from its file's header if it came as a path."""
    is_complete = given.pixel_size is not None and given.look is not None
    found = (
        read_ground(own) if not is_complete and isinstance(own, str | os.PathLike) else Ground()
        for own in sources
    )
    return [
        Ground(given.pixel_size or own.pixel_size, own.look if given.look is None else given.look)
        for own in found
    ]


def common_ground(grounds: Sequence[Ground]) -> tuple[float | None, float | None]:
    """The median side of a pixel, and the commonest look."""
    sizes = [math.sqrt(math.prod(own.pixel_size)) for own in grounds if own.pixel_size]
    looks = [own.look for own in grounds if own.look is not None]
    size = float(f"{np.median(sizes):.3g}") if sizes else None
    return size, max(sorted(set(looks)), key=looks.count) if looks else None


def regrid(
    images: Images, grounds: Sequence[Ground], pixel_size: float | None, look: float | None
) -> Images:
    """The images as they would be at this pixel size and look. Each keeps its type."""
    changes = {own: change_to(own, pixel_size, look) for own in set(grounds)}
    if all(change == (None, 0) for change in changes.values()):
        return images
    return [_changed(image, *changes[own]) for image, own in zip(images, grounds, strict=True)]


def change_to(own: Ground, size: float | None, look: float | None) -> tuple[Any, float]:
    """The zoom along each axis or None, and the turn."""
    turn = 0 if look is None or own.look is None else (look - own.look) % 360
    if size is None or own.pixel_size is None:
        return None, turn
    zooms = tuple(side / size for side in own.pixel_size)
    if (most := max(*zooms, *(1 / zoom for zoom in zooms))) > _MOST_ZOOM:
        raise ValueError(
            f"pixels of {max(own.pixel_size):g} m cannot be brought to the model's {size:g} m, "
            f"which is over {_MOST_ZOOM} times finer or coarser; pixel_size is in metres"
        )
    return zooms if most > _SAME_SIZE else None, turn


def _changed(image: np.ndarray, zooms: tuple[float, float] | None, turn: float) -> np.ndarray:
    changed: Images = [image]
    if zooms is not None:
        height, width = (
            max(round(zoom * side), 1) for zoom, side in zip(zooms, image.shape, strict=False)
        )
        changed = Resample((height, width), n_threads=1).transform(changed)
    if turn:
        changed = Turn(turn).transform(changed)
    is_rounded = image.dtype.kind in "iu" and changed[0] is not image
    return np.rint(changed[0]).astype(image.dtype) if is_rounded else changed[0]


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)
