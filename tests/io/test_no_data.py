import io

import cv2
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from reference.rasters import TRANSFORM, write_geotiff
from sparsight.io import fill_missing, open_raster, read_image

FIELD = gaussian_filter(np.random.default_rng(0).normal(size=(48, 64, 3)), (6, 6, 0))
CLEAN = (128 + 500 * FIELD).clip(1, 254).astype(np.uint8)
ROWS, COLUMNS = np.indices((48, 64))
VALID = (ROWS + COLUMNS > 14) & (COLUMNS < 62)
DISC = np.hypot(ROWS - 24, COLUMNS - 32) < 16


def spoilt(value, dtype=np.uint8, valid=VALID):
    return np.where(valid[..., None], CLEAN.astype(dtype), dtype(value))


def with_alpha(hidden=0, valid=VALID):
    return np.dstack([spoilt(hidden, valid=valid), valid * np.uint8(255)])


def tagged(path, value, text, dtype):
    tifffile.imwrite(
        path, spoilt(value, dtype), photometric="rgb", extratags=[(42113, "s", 0, text, True)]
    )


def with_value_beside(path):
    write_geotiff(path, spoilt(-1, np.int16))
    path.with_suffix(".tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue>-1.0E+00</NoDataValue>'
    )


WRITERS = {
    "tag": lambda path: write_geotiff(path, spoilt(-9999, np.int16), nodata=-9999),
    "zero": lambda path: write_geotiff(path, spoilt(0), nodata=0),
    "rounded tag": lambda path: tagged(path, np.finfo("f4").min, "-3.40282e+38", np.float32),
    "NaN": lambda path: write_geotiff(path, spoilt(np.nan, np.float32)),
    "minus infinity": lambda path: write_geotiff(path, spoilt(-np.inf, np.float32)),
    "mask": lambda path: write_geotiff(path, spoilt(255), VALID),
    "mask beside": lambda path: write_geotiff(path, spoilt(255), VALID, inside=False),
    "value beside": with_value_beside,
    "alpha": lambda path: write_geotiff(path, with_alpha(9), alpha="yes"),
    "PNG": lambda path: path.write_bytes(cv2.imencode(".png", with_alpha()[..., [2, 1, 0, 3]])[1]),
    "PNG key": lambda path: Image.fromarray(spoilt(0)).save(path, "PNG", transparency=(0, 0, 0)),
    "WebP": lambda path: Image.fromarray(with_alpha(255)).save(path, "WEBP", lossless=True),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_no_data_of_any_kind_is_nearly_the_clean_picture(tmp_path, writer):
    WRITERS[writer](tmp_path / "a.tif")
    image = read_image(tmp_path / "a.tif")
    assert_array_equal(image[VALID], CLEAN[VALID])
    assert np.abs(image - CLEAN.astype(int))[~VALID].mean() < CLEAN.std()


@pytest.mark.parametrize("small", [0, np.inf], ids=["windows", "whole"])
@pytest.mark.parametrize("writer", WRITERS)
def test_a_window_tells_its_valid_pixels(tmp_path, monkeypatch, writer, small):
    monkeypatch.setattr("sparsight.io.raster._SMALL_VALUES", small)
    WRITERS[writer](tmp_path / "a.tif")
    with open_raster(tmp_path / "a.tif", bands=[3, 1]) as raster:
        assert raster.shape == (48, 64)
        assert raster.transform == (None if writer[:3] in "rou PNG Web" else TRANSFORM)
        pixels, valid = raster.read(3, 5, 20, 100)
        assert_array_equal(valid, VALID[3:23, 5:])
        assert_array_equal(pixels, spoilt(0)[3:23, 5:, [2, 0]])
        assert raster.read(20, 20, 4, 4)[1] is None
        with pytest.raises(ValueError, match="outside"):
            raster.read(48, 0, 1, 1)


def test_windows_of_a_sicd_file_are_magnitudes(data_dir, monkeypatch):
    monkeypatch.setattr("sparsight.io.raster._SMALL_VALUES", 0)
    (path,) = (data_dir / "rasters").glob("*.nitf")
    with open_raster(path) as raster:
        assert_array_equal(raster.read(5, 7, 20, 30)[0], read_image(path)[5:25, 7:37])


def test_a_gap_in_one_band_leaves_the_others(tmp_path):
    pixels = CLEAN[..., :2].astype(np.float32)
    pixels[~VALID, 1] = -9999
    image = read_image(write_geotiff(tmp_path / "a.tif", pixels, nodata=-9999))
    assert_array_equal(image[..., 0], CLEAN[..., 0])
    assert image.min() >= CLEAN.min()


def test_filled_speckle_keeps_its_level_and_grain():
    speckle = np.random.default_rng(0).rayleigh(1, (96, 96))
    filled = fill_missing(speckle, np.indices((96, 96))[1] >= 20)[:, :20]
    assert_allclose([filled.mean(), filled.std()], [speckle.mean(), speckle.std()], rtol=0.1)


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file


def test_a_cut_out_keeps_its_outline_whatever_lies_under_it():
    image, other = (read_image(png(with_alpha(hidden, DISC))) for hidden in (0, 255))
    assert_array_equal(image, other)
    assert_array_equal(image[DISC], CLEAN[DISC])
    assert len(np.unique(image[~DISC], axis=0)) == 1


def test_a_drawing_in_one_ink_is_its_alpha():
    alpha = (255 * gaussian_filter(1.0 * DISC, 1)).round().astype(np.uint8)
    assert_array_equal(read_image(png(np.dstack([0 * alpha, alpha]))), ~alpha)
