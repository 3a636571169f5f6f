import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from reference.files import raw_chip
from sparsight.datasets import load
from sparsight.io import read_image, read_phoenix

MAGNITUDE, PHASE = np.random.default_rng(0).random((2, 5, 7), np.float32)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"Site": "odd"},
        {"Site": "long" * 5000},
        {"native": b"12345"},
        {"Chip_MD5_CheckSum": None, "native_header_length": None},
    ],
)
def test_chip_round_trips(tmp_path, options):
    path = tmp_path / "chip.015"
    path.write_bytes(raw_chip(MAGNITUDE, PHASE, Empty="", Bandwidth=" 0.591 GHz", **options))
    chip = read_phoenix(path)
    assert_array_equal(chip.magnitude, MAGNITUDE, strict=True)
    assert_array_equal(chip.phase, PHASE, strict=True)
    assert (chip.header["Empty"], chip.header["Bandwidth"]) == ("", "0.591 GHz")
    assert_array_equal(read_image(path), MAGNITUDE, strict=True)


def test_chip_cut_anywhere_is_named_and_never_skipped(tree):
    content = raw_chip(MAGNITUDE)
    tree("bmp2/HB03333.000", "t72/HB03333.015", content=content)
    for length in range(0, len(content), 9):
        with pytest.raises(ValueError, match=r"HB03334\.015"):
            load(tree("t72/HB03334.015", content=content[:length]))
    with pytest.raises(ValueError, match="promises 280 bytes of pixels and 277 follow"):
        load(tree("t72/HB03334.015", content=content[:-3]))


def test_changed_pixel_fails_the_checksum(tree):
    with pytest.raises(ValueError, match="checksum"):
        read_image(tree("chip", content=raw_chip(MAGNITUDE)[:-1] + b"\1") / "chip")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"NumberOfRows": None}, "NumberOfRows"),
        ({"NumberOfRows": -5}, "NumberOfRows"),
        ({"NumberOfColumns": "9" * 5000}, "NumberOfColumns"),
        ({"NumberOfColumns": 10**15}, "cut short"),
        ({"PhoenixHeaderLength": 3}, "PhoenixHeaderLength"),
        ({"Padding": "x" * 2**20}, "does not end in 1,048,576 bytes"),
    ],
)
def test_damaged_header_is_named(tree, fields, message):
    with pytest.raises(ValueError, match=message):
        read_image(tree("chip", content=raw_chip(MAGNITUDE, **fields)) / "chip")


def test_raw_chip_is_the_picture_that_its_jpeg_shows(data_dir):
    folder = "TARGETS/TEST/15_DEG/T72/SN_132"
    chip = read_phoenix(data_dir / "mstar-raw" / folder / "HB03333.015")
    (jpeg,) = (data_dir / "mstar").glob(f"*/{folder}/HB03333.015.jpeg")
    assert np.corrcoef(chip.magnitude.ravel(), np.ravel(Image.open(jpeg)))[0, 1] > 0.9
    assert 0 <= chip.phase.min() < chip.phase.max() <= 2 * np.pi


@pytest.mark.parametrize("planes", [1, 2])
def test_a_whole_scene_has_a_native_header_and_16_bits(planes):
    levels = (60_000 * np.array([MAGNITUDE, PHASE])).astype(">u2")
    chip = raw_chip(MAGNITUDE, native=bytes(512), Chip_MD5_CheckSum=None)
    scene = chip[: -8 * MAGNITUDE.size] + levels[:planes].tobytes()
    assert_array_equal(read_image(scene), levels[0])
