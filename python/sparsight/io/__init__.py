"""Reading one image: its pixels, its bands and what is missing from it."""

from sparsight.io.batches import read_images
from sparsight.io.images import read_image
from sparsight.io.missing import fill_missing
from sparsight.io.phoenix import PhoenixChip, read_phoenix
from sparsight.io.raster import Raster, open_raster

__all__ = [
    "PhoenixChip",
    "Raster",
    "fill_missing",
    "open_raster",
    "read_image",
    "read_images",
    "read_phoenix",
]
