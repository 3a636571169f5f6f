"""Any image as a small file that a browser shows."""

import io

import numpy as np
from PIL import Image

from sparsight.features._bands import viewable

_WHITE_PERCENTILE = 99.7
# Smaller pictures are kept exact, since they are shown enlarged.
_LOSSLESS_SIDE = 48


def encode(pixels: np.ndarray, side: int) -> tuple[str, bytes]:
    """The media type and the content of a picture that fits a square of this side."""
    step = max(1, max(pixels.shape[:2]) // (2 * side))
    levels = viewable(pixels[::step, ::step])
    is_photograph = levels.ndim == 3 and levels.dtype == np.uint8
    image = Image.fromarray(levels if is_photograph else _stretched(levels))
    image.thumbnail((side, side))
    kind = "png" if max(image.size) <= _LOSSLESS_SIDE else "jpeg"
    file = io.BytesIO()
    image.save(file, kind, quality=90)
    return f"image/{kind}", file.getvalue()


def _stretched(pixels: np.ndarray) -> np.ndarray:
    """To fill 8 bits. The brightest few are clipped, or a radar chip would be nearly all black."""
    levels = pixels.astype(float) - pixels.min()
    white = np.percentile(levels, _WHITE_PERCENTILE) or levels.max() or 1
    return (255 * np.minimum(levels / white, 1)).round().astype(np.uint8)
