import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from sparsight.features import Resample
from sparsight.features._images import check_images, map_stacks

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 18, 21)).astype(np.float64)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        read_only,
        misaligned,
        list,
        iter,
        np.ndarray.tolist,
        lambda images: images.astype(">f8"),
        lambda images: images.astype(np.int16),
        lambda images: images * 1j,
        lambda images: list(-1j * images),
        lambda images: images.astype(np.uint8),
        lambda images: images[..., None],
        lambda images: np.repeat(images, 2, axis=2)[..., ::2],
        lambda images: [images[0].astype(np.uint8), images[1].astype(np.float32), images[2]],
        lambda images: [Image.fromarray(image.astype(np.uint8)) for image in images],
    ],
)
def test_every_array_form_gives_the_clean_result(form):
    assert_array_equal(Resample(5).transform(form(IMAGES)), Resample(5).transform(IMAGES))


def test_paths_and_arrays_mix(tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(IMAGES[0].astype(np.uint8)).save(path)
    assert_array_equal(check_images([path, IMAGES[1], str(path)]), IMAGES[[0, 1, 0]])
    assert_array_equal(check_images(np.array([str(path)])), IMAGES[:1])


def test_grey_among_colour_gets_three_channels():
    checked = check_images([IMAGES[0], IMAGES.transpose(1, 2, 0)])
    assert_array_equal(checked[0], np.dstack([IMAGES[0]] * 3))


def test_map_stacks_keeps_the_order_of_mixed_sizes():
    images = check_images([np.full((side, side), value) for value, side in enumerate([2, 3, 2, 4])])
    assert_array_equal(map_stacks(lambda stack: stack[:, 0, :1], images), [[0], [1], [2], [3]])


def test_nan_in_a_file_names_the_file(tmp_path):
    Image.fromarray(np.full((4, 4), np.nan, np.float32)).save(tmp_path / "hole.tif")
    with pytest.raises(ValueError, match=r"hole\.tif: every pixel is no-data"):
        Resample(2).transform([np.ones((4, 4)), tmp_path / "hole.tif"])


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (IMAGES[0], r"not \(18, 21\); put a single image in a list"),
        (np.ones((2, 3, 5, 5)), r"not \(2, 3, 5, 5\)"),
        ([IMAGES[0], np.ones(5)], r"image 1 must have shape"),
        (np.ones((2, 0, 5)), "at least one pixel"),
        ([IMAGES[0], None], "image 1 must hold numbers"),
        ("folder", "put a file in a list"),
        ([], "no images"),
        (7, "array or a sequence"),
    ],
)
def test_wrong_input_is_named(images, message):
    with pytest.raises(ValueError, match=message):
        check_images(images)
