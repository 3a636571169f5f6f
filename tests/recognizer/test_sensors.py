"""Radar chips at other scales and from other directions."""

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose
from rasterio.transform import from_origin

from reference.files import raw_chip
from reference.scenes import chips
from sparsight import Recognizer, load
from sparsight.datasets import Dataset, read_image, split_by_protocol
from sparsight.datasets import load as load_data
from sparsight.features import Resample
from sparsight.io.headers import Ground, read_ground
from sparsight.recognizer.streaming import answer_files


def write_geotiff(path, pixels, size, crs="EPSG:32633", origin=(500_000, 60)):
    profile = {"driver": "GTiff", "count": 1, "dtype": "float32", "crs": crs}
    height, width = pixels.shape
    place = from_origin(*origin, size, size)
    with rasterio.open(path, "w", height=height, width=width, transform=place, **profile) as file:
        file.write(pixels.astype(np.float32), 1)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("sensors") / "model"
    Recognizer("sar", pixel_size=0.2, look="up").fit(*chips(3, 0)).save(path)
    return load(path)


def test_coarser_queries_are_resampled(model):
    images, labels = chips(10, 1)
    coarse = Resample(44).transform(images)
    assert (model.pixel_size_, model.look_) == (0.2, 0)
    assert model.score(coarse, labels, pixel_size=0.4) > 0.9
    assert model.score(coarse, labels) < 0.7


@pytest.mark.parametrize(("look", "quarters"), [("left", 1), ("down", 2), (90, 3), (-90, 1)])
def test_queries_from_another_side_are_turned_back(model, look, quarters):
    images = chips(2, 1)[0]
    turned = np.rot90(images, quarters, axes=(1, 2))
    assert_allclose(model.transform(turned, look=look), model.transform(images), atol=1e-4)


def test_headers_speak_for_files_unless_an_option_does(model, tmp_path):
    images, labels = chips(5, 1)
    coarse = Resample(44).transform(images)
    files = [write_geotiff(tmp_path / f"{i}.tif", image, 0.4) for i, image in enumerate(coarse)]
    expected = model.predict(coarse, pixel_size=0.4).tolist()
    assert model.predict(files).tolist() == expected
    streamed = answer_files(model, files)
    assert [own.runner_up if own.label == "unknown" else own.label for own in streamed] == expected
    assert model.predict(files, pixel_size=0.2).tolist() == model.predict(coarse).tolist()
    assert Recognizer("sar").fit(files, labels).pixel_size_ == 0.4


def test_each_kind_of_header_is_read(tmp_path):
    fields = {"RangePixelSpacing": 0.25, "CrossRangePixelSpacing": 0.5, "RadarPosition": "right"}
    (tmp_path / "chip.015").write_bytes(raw_chip(np.ones((4, 4)), **fields))
    assert read_ground(tmp_path / "chip.015") == Ground((0.25, 0.5), 270)
    pixels = np.ones((4, 4))
    feet = write_geotiff(tmp_path / "feet.tif", pixels, 10, "EPSG:2263")
    assert read_ground(feet).pixel_size == pytest.approx((3.048, 3.048), rel=1e-4)
    degrees = write_geotiff(tmp_path / "degrees.tif", pixels, 1e-4, "EPSG:4326", (10, 60))
    assert read_ground(degrees).pixel_size == pytest.approx((11.12, 5.56), rel=5e-3)
    assert read_ground(write_geotiff(tmp_path / "bare.tif", pixels, 2, None)) == Ground()


def test_a_real_sicd_file(data_dir):
    path = data_dir / "rasters" / "sicd-50x50.nitf"
    assert read_image(path).shape == (50, 50)
    assert read_ground(path) == Ground(pytest.approx((6.9719, 2.5276), abs=1e-4), 180)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pixel_size": -1}, "metres"),
        ({"pixel_size": 300}, "16 times"),
        ({"look": "north"}, "shadows"),
    ],
)
def test_bad_options_are_named(model, options, cause):
    with pytest.raises(ValueError, match=cause):
        model.predict(chips(1, 1)[0], **options)


def test_a_model_without_a_pixel_size_says_so():
    with pytest.raises(ValueError, match="fit it with pixel_size="):
        Recognizer("pixels").fit(*chips(1, 0)).predict(chips(1, 1)[0], pixel_size=0.3)


def test_scale_and_shadows_are_found_from_real_chips(data_dir):
    train, test = (load_data(data_dir / "sample" / name) for name in ("train", "test"))
    enlarge = Resample(256).transform
    model = Recognizer().fit(enlarge(train.images[::8]), train.labels[::8])
    assert model.choice_.startswith("sar")
    assert model.look_ == 270
    assert model.score(enlarge(test.images[::3]), test.labels[::3]) > 0.9


def test_parts_name_variants_that_were_never_seen(data_dir):
    """Coded whole, about 70% are named."""
    train = Dataset.read(split_by_protocol(data_dir / "mstar", "mstar-paper").train)
    test = Dataset.read(split_by_protocol(data_dir / "mstar", "mstar-variants").test[::4])
    assert Recognizer().fit(train.images, train.labels).score(test.images, test.labels) > 0.77
