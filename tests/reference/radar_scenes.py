"""Files of simulated radar chips and scenes, and seas with ships of many sizes."""

from pathlib import Path

import numpy as np
import rasterio
from PIL import Image
from scipy import ndimage

from sparsight.datasets import Scene
from sparsight.scenes.simulation import simulate_chips, simulate_scene

EAST, NORTH, PIXEL = 500_000, 3_800_000, 0.2


def write_geotiff(path, pixels, pixel_size=PIXEL, **options):
    """In UTM zone 16, whose middle meridian is 87 degrees west."""
    bands = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    transform = rasterio.Affine(pixel_size, 0, EAST, 0, -pixel_size, NORTH)
    shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    place = {"crs": "EPSG:32616", "transform": transform}
    with rasterio.open(path, "w", "GTiff", dtype=bands.dtype, **shape, **place, **options) as file:
        file.write(bands)


def write_chips(folder, shots=6):
    for number, (chip, label) in enumerate(zip(*simulate_chips(shots), strict=True)):
        Path(folder, label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(chip).save(Path(folder, label, f"{number}.png"))


def write_boxes(folder, scenes):
    """With one CSV file."""
    Path(folder).mkdir()
    rows = ["path,xmin,ymin,xmax,ymax,label"]
    for number, scene in enumerate(scenes):
        Image.fromarray(scene.source).save(Path(folder, f"{number}.png"))
        for box, label in zip(scene.boxes.astype(int), scene.labels, strict=True):
            rows.append(",".join([f"{number}.png", *map(str, box), label]))
    Path(folder, "boxes.csv").write_text("\n".join(rows))


def write_guide_files():
    write_chips("vehicles")
    write_geotiff("range.tif", simulate_scene((300, 450), 6).source)
    write_boxes("harbours", [sea(seed) for seed in range(4)])


def sea(seed):
    """Three solid ships of any size, and three rings as bright, which are no targets."""
    random = np.random.default_rng(seed)
    levels, boxes = np.ones((200, 300)), []
    for number, place in enumerate(random.permutation(6)):
        side = round(12 * 2 ** (number // 2 * 0.9) * random.uniform(0.9, 1.1))
        height, width = random.permutation([side, side // 2]) if number % 2 else (side, side)
        top, left = np.multiply(divmod(place, 3), 100) + random.integers(20, 40, 2)
        y, x = np.indices((height, width))
        radii = np.hypot(2 * y / height - 1, 2 * x / width - 1)
        shape = np.ones_like(radii, bool) if number % 2 else (radii > 0.6) & (radii < 1)
        levels[top : top + height, left : left + width][shape] = 6
        if number % 2:
            boxes.append([left, top, left + width, top + height])
    speckled = ndimage.gaussian_filter(levels * random.rayleigh(size=levels.shape), 0.6)
    return Scene((25 * speckled).clip(0, 255).astype(np.uint8), boxes, ["ship"] * 3)
