"""Writing rasters as GDAL does."""

import numpy as np
import rasterio

TRANSFORM = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)


def write_geotiff(path, pixels, valid=None, names=None, inside=True, **profile):
    """`pixels` are (h, w) or (h, w, bands). A mask of the `valid` ones goes inside or beside."""
    bands = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    sizes = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    profile = {"dtype": bands.dtype, "crs": "EPSG:32633", "transform": TRANSFORM} | profile
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=inside),
        rasterio.open(path, "w", "GTiff", **sizes, **profile) as file,
    ):
        file.write(bands)
        if valid is not None:
            file.write_mask(valid)
        if names:
            file.descriptions = names
    return path
