"""Image files of each format, with damaged bytes."""

import io

import numpy as np
import tifffile
from PIL import Image
from scipy.io import savemat

from fuzz.damage import damaged, refused
from sparsight.datasets import read_images


def prepare(folder):
    colour = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
    originals = []

    def keep(write, *arguments, **options):
        write(file := io.BytesIO(), *arguments, **options)
        originals.append(file.getvalue())

    exif = Image.Exif()
    exif[274] = 6
    for image in (Image.fromarray(colour), Image.fromarray(colour[..., 0])):
        for kind in ("JPEG", "PNG", "PPM", "BMP", "TIFF", "GIF"):
            keep(image.save, kind)
        keep(image.save, "JPEG", progressive=True, exif=exif)
        keep(image.convert("P").save, "PNG", exif=exif)
    for pixels in (colour.astype(np.uint16), colour[..., 0] / 3, colour[..., 0] * 1j):
        keep(tifffile.imwrite, pixels, compression="lzw")
        keep(np.save, pixels)
    holed = np.where(colour < 30, -1, colour.astype(np.int16))
    keep(tifffile.imwrite, holed[..., :2], extratags=[(42113, "s", 0, "-1", True)])
    keep(Image.fromarray(np.dstack([colour, colour[..., 0] // 128 * 255])).save, "PNG")
    keep(savemat, {"chip": colour})
    path = folder / "image.png"

    def attempt(random):
        path.write_bytes(damaged(random.choice(originals), random, random.choice([None, 60, 250])))
        try:
            (image,) = read_images([path])
        except (ValueError, MemoryError) as error:
            return refused(error, path)
        assert image.size > 0
        assert image.ndim in (2, 3)
        assert np.isfinite(image).all()
        return "read"

    return attempt
