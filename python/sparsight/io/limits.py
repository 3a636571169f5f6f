"""How large an image may be."""

import math

from PIL import Image

from sparsight._memory import require_memory

MAX_FILE_BYTES = 1 << 32


def check_pixels(height: int, width: int, pixel_bytes: int) -> None:
    """Refuse an image from its header. The limit is Pillow's, so that one setting moves it."""
    limit = 2 * (Image.MAX_IMAGE_PIXELS or math.inf)
    if height * width > limit:
        raise ValueError(f"its {width:,}x{height:,} pixels are over the limit of {limit:,}")
    if min(height, width, pixel_bytes) < 1:
        raise ValueError("it has no pixels")
    require_memory(2 * height * width * pixel_bytes, "decoding it")
