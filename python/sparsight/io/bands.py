"""Choosing an image's bands, and turning complex values into magnitudes.

Bands lie along the last axis. Masks, which mark no-data, pass through every function here.
"""

import numbers
import re
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

#: Numbers from 1; "all" for the bands as they are stored; "iq" for the magnitudes of their pairs.
Bands: TypeAlias = int | Sequence[int] | Literal["all", "iq"] | None
Picked: TypeAlias = tuple[int, ...] | Literal["all", "iq"] | None

OPTION = "--bands (bands= in Python)"

_PARTS = {"i": "q", "re": "im", "real": "imag"}
_WORDS = re.compile(r"[^\W_]+")
# I and Q are judged in blocks of this side, in a central window of at most so many blocks.
_BLOCK, _MOST_BLOCKS = 8, 32
# Of a pair's power, the most that may lie in the blocks' means, and that may be shared or unequal
# beyond chance.
_MOST_COHERENT, _MOST_LOPSIDED = 0.15, 0.04
# The blocks' magnitudes vary this many times more than chance if they show a scene.
_SCENE_RATIO = 3


def check_bands(bands: Any) -> Picked:
    """The option, with its numbers as a tuple."""
    if bands is None or (isinstance(bands, str) and bands in ("all", "iq")):
        return bands  # type: ignore[return-value]
    listed = list(bands) if isinstance(bands, list | tuple | range | np.ndarray) else [bands]
    if not listed or not all(
        isinstance(n, numbers.Integral) and not isinstance(n, bool) and int(n) > 0 for n in listed
    ):
        raise ValueError(
            f"bands must be numbers counted from 1, such as [4, 3, 2], or 'all' or 'iq'; "
            f"got {bands!r}"
        )
    return tuple(map(int, listed))


def count_bands(image: np.ndarray) -> int:
    return image.shape[2] if image.ndim == 3 else 1


def pick_bands(image: np.ndarray, bands: Picked) -> np.ndarray:
    """Shape (h, w) for one band. Grey stands for three equal bands, or for magnitudes."""
    count = count_bands(image)
    if bands == "iq" and count > 1:
        if count % 2:
            raise ValueError(f"its {count} bands are not pairs of I and Q; change {OPTION}")
        image = join_pairs(image)
    elif isinstance(bands, tuple):
        if count == 1 and len(bands) in (1, 3) and max(bands) <= 3:
            return image.reshape(image.shape[:2])
        if max(bands) > count:
            raise ValueError(f"it has {count} band(s), but {OPTION} asks for band {max(bands)}")
        image = np.take(np.ma.atleast_3d(image) if count == 1 else image, np.array(bands) - 1, 2)
    return image[..., 0] if image.shape[2:] == (1,) else image


def magnitudes(values: np.ndarray) -> np.ndarray:
    """Of complex values, or of records with a real and an imaginary field. Others stay."""
    if (names := values.dtype.names) and len(names) == 2:
        return _lengths(values[names[0]], values[names[1]])
    return np.abs(values) if values.dtype.kind == "c" else values


def join_pairs(image: np.ndarray) -> np.ndarray:
    """The magnitudes of bands that run I, Q, I, Q..."""
    return _lengths(image[..., ::2], image[..., 1::2])


def join_named_pairs(image: np.ndarray, names: Sequence[str | None]) -> np.ndarray:
    """Bands with names such as i_VV and q_VV, or real and imag, become one of magnitudes."""
    spelt = [(name or "").lower().replace("imaginary", "imag") for name in names]
    keys = [tuple(_WORDS.findall(name)) for name in spelt]
    twins = [tuple(_PARTS.get(word, word) for word in key) for key in keys]
    pairs = {i: keys.index(t) for i, t in enumerate(twins) if t != keys[i] and t in keys}
    if not pairs or len(keys) != count_bands(image):
        return image
    bands = [
        _lengths(image[..., i], image[..., pairs[i]]) if i in pairs else image[..., i]
        for i in range(len(keys))
        if i not in pairs.values()
    ]
    return np.ma.dstack(bands)


def judge_pairs(image: np.ndarray) -> Literal["no", "perhaps", "yes"]:
    """Whether two or four unnamed bands are I and Q.

    Under random phases, a pair has no local mean, equal power in its two bands and no correlation
    between them. So has mere noise, but only a radar image has a scene in its magnitudes.
    """
    if count_bands(image) not in (2, 4) or image.dtype.kind not in "if":
        return "no"
    rows, columns = (min(side // _BLOCK, _MOST_BLOCKS) for side in image.shape[:2])
    if min(rows, columns) < 2:
        return "no"
    top, left = (image.shape[0] - _BLOCK * rows) // 2, (image.shape[1] - _BLOCK * columns) // 2
    window = np.ma.filled(image[top : top + _BLOCK * rows, left : left + _BLOCK * columns], 0)
    if not window.min() < 0 < window.max():
        return "no"
    values = (window[..., ::2] + 1j * window[..., 1::2]).reshape(rows, _BLOCK, columns, _BLOCK, -1)
    # Phases alone, and the roots of magnitudes, so that no bright scatterer decides.
    levels = np.sqrt(np.abs(values))
    values /= np.where(levels > 0, levels**2, 1)
    power = np.mean(levels > 0)
    coherent = np.mean(np.abs(values.mean(axis=(1, 3))) ** 2)
    lopsided = np.abs(np.mean(values**2, axis=(0, 1, 2, 3))).max()
    chance = 4 / np.sqrt(rows * columns * _BLOCK**2)
    if coherent > _MOST_COHERENT * power or lopsided > (_MOST_LOPSIDED + chance) * power:
        return "no"
    spread = levels.mean(axis=(1, 3)).var(axis=(0, 1)).mean()
    return "yes" if spread * _BLOCK**2 > _SCENE_RATIO * levels.var() else "perhaps"


def are_bands_first(shape: tuple[int, ...]) -> bool:
    """For three axes with no names: the bands' is the odd one out, or else the shorter end."""
    first, middle, last = shape
    return first != middle and (middle == last or first < last)


def bands_last(array: np.ndarray) -> np.ndarray:
    return array.transpose(1, 2, 0) if are_bands_first(array.shape) else array


def is_grey(image: np.ndarray) -> bool:
    """Whether it has three equal bands. One row settles it for most colour images."""
    return image.shape[2:] == (3,) and all(
        np.array_equal(part[..., 0], part[..., band])
        for part in (image[len(image) // 2], image)
        for band in (1, 2)
    )


def _lengths(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    dtype = np.result_type(real, np.float32)
    return np.hypot(real.astype(dtype, copy=False), imaginary.astype(dtype, copy=False))
