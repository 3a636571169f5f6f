import io

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import savemat
from scipy.ndimage import gaussian_filter

from reference.rasters import write_geotiff
from sparsight.io import read_image

RANDOM = np.random.default_rng(0)
CUBE = RANDOM.integers(1, 250, (40, 48, 13), np.uint16)
SCENE = 100 + 900 * (np.hypot(*np.ogrid[-20:20, -24:24]) < 9)
ECHO = np.round(SCENE * (RANDOM.normal(size=(40, 48, 2)) @ [1, 1j])).astype(np.complex64)
PAIR = np.dstack([ECHO.real, ECHO.imag])


def first(pixels):
    return np.moveaxis(pixels, 2, 0)


def numpy_file(path, pixels):
    with path.open("wb") as file:
        np.save(file, pixels)


WRITERS = {
    "bare": tifffile.imwrite,
    "bare, bands first": lambda path, x: tifffile.imwrite(path, first(x)),
    "bare, in a batch": lambda path, x: tifffile.imwrite(path, x[None]),
    "bare, no shape": lambda path, x: tifffile.imwrite(path, x, metadata=None),
    "samples": lambda path, x: tifffile.imwrite(path, x, photometric=1, planarconfig="contig"),
    "ImageJ": lambda path, x: tifffile.imwrite(path, first(x), imagej=True),
    "OME": lambda path, x: tifffile.imwrite(
        path, first(x), ome=True, photometric=1, metadata={"axes": "CYX"}
    ),
    "GDAL": write_geotiff,
    "GDAL, 8 bits": lambda path, x: write_geotiff(path, x.astype(np.uint8)),
    "GDAL, tiles": lambda path, x: write_geotiff(
        path, x, interleave="band", tiled=True, compress="zstd"
    ),
    "NumPy": numpy_file,
    "NumPy, bands first": lambda path, x: numpy_file(path, first(x)),
    "MATLAB": lambda path, x: savemat(path, {"chip": x, "angle": 3.0}, appendmat=False),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("count", [2, 3, 4, 5, 13])
def test_every_band_is_kept(tmp_path, writer, count):
    WRITERS[writer](tmp_path / "a", CUBE[..., :count])
    assert_array_equal(read_image(tmp_path / "a"), CUBE[..., :count])


def test_bands_are_picked_by_numbers_from_one(tmp_path):
    path = write_geotiff(tmp_path / "a.tif", CUBE)
    assert_array_equal(read_image(path, bands=[4, 3, 13]), CUBE[..., [3, 2, 12]])
    assert_array_equal(read_image(path, bands=5), CUBE[..., 4])
    for bands, message in [(0, "counted from 1"), (14, r"a\.tif: it has 13 band"), ("iq", "pairs")]:
        with pytest.raises(ValueError, match=message):
            read_image(path, bands=bands)


@pytest.mark.parametrize("options", [{}, {"subfiletype": 1}, {"subfiletype": 1, "subifds": 1}])
def test_a_thumbnail_is_not_the_picture(options):
    with tifffile.TiffWriter(file := io.BytesIO()) as tiff:
        tiff.write(CUBE[::4, ::4, 0], metadata=None, **options)
        tiff.write(CUBE[..., 0], metadata=None)
    assert_array_equal(read_image(file), CUBE[..., 0])


def test_of_mere_pages_the_first_is_read():
    pages = [Image.fromarray(CUBE[..., band]) for band in range(3)]
    pages[0].save(file := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:])
    assert_array_equal(read_image(file), CUBE[..., 0])


@pytest.mark.parametrize("scale", [1, 256, 257])
def test_a_colour_map_of_8_or_16_bits(scale):
    palette, indices = RANDOM.integers(0, 256, (3, 256), np.uint16), CUBE[..., 0].astype(np.uint8)
    tifffile.imwrite(file := io.BytesIO(), indices, colormap=palette * scale)
    assert_array_equal(read_image(file), palette.T[indices])


@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_geotiff(path, ECHO, dtype="complex_int16"),
        lambda path: write_geotiff(path, PAIR, names=["i_VV", "q_VV"]),
        lambda path: write_geotiff(path, PAIR[..., ::-1], names=["Imaginary", "Real"]),
        lambda path: write_geotiff(path, PAIR.astype(np.int16)),
        lambda path: numpy_file(path, first(PAIR)),
        lambda path: numpy_file(path, PAIR.astype("i2").view("i2,i2")[..., 0]),
    ],
)
def test_complex_values_become_magnitudes(tmp_path, write):
    write(tmp_path / "a")
    assert_allclose(read_image(tmp_path / "a"), np.abs(ECHO), rtol=1e-6)


def test_only_pairs_with_random_phases_are_taken_for_i_and_q(tmp_path):
    flow = gaussian_filter(RANDOM.normal(size=PAIR.shape), (3, 3, 0))
    decibels = 10 * np.log10(np.abs(PAIR) + 1) - 20
    for pixels, bands in [(flow, None), (decibels, None), (PAIR, "all"), (PAIR, [1, 2])]:
        assert_array_equal(read_image(write_geotiff(tmp_path / "a", pixels), bands=bands), pixels)
    found = read_image(write_geotiff(tmp_path / "a", flow), bands="iq")
    assert_allclose(found, np.linalg.norm(flow, axis=2))


def test_real_rasters_are_what_gdal_reads(data_dir):
    import rasterio

    for path in (data_dir / "rasters").iterdir():
        with rasterio.open(path) as file:
            bands = file.read()
        expected = np.hypot(*bands) if path.suffix == ".nitf" else np.moveaxis(bands, 0, 2)
        assert_array_equal(read_image(path), expected, strict=True)
