import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, ndimage

from reference.scenes import patterns
from sparsight._native import core
from sparsight.features import FeatureBlocks, Frame, PatchCodes, Turn, Views


def pictures(count=6, colour=True, side=64):
    noise = np.random.default_rng(0).normal(size=(count, side, side, 3))
    levels = ndimage.gaussian_filter(noise, (0, 1, 2, 0))
    images = np.clip(128 + 300 * levels, 0, 255).astype(np.uint8)
    return images if colour else images[..., 0].copy()


def patches_of(image, side, stride=1):
    windows = sliding_window_view(image, (side, side), axis=(0, 1))[::stride, ::stride]
    return np.moveaxis(windows, 2, 4).reshape(*windows.shape[:2], -1).astype(float)


@pytest.mark.parametrize(
    ("side", "stride", "channels"), [(1, 1, 5), (3, 2, 3), (5, 1, 1), (1, 1, 33)]
)
def test_log_covariances_match_scipy(side, stride, channels):
    images = 50 + np.random.default_rng(0).random((3, 11, 14, channels), np.float32)
    found = core.patch_log_covariances(images, side, stride, 1e-3, 2)
    for image, row in zip(images, found, strict=True):
        rows = patches_of(image, side, stride).reshape(-1, side * side * channels)
        logarithm = linalg.logm(np.cov(rows.T, bias=True) + 1e-3 * np.eye(rows.shape[1]))
        i, j = np.triu_indices(len(logarithm))
        assert_allclose(row, logarithm[i, j] * np.where(i == j, 1, 2**0.5), atol=2e-3)


@pytest.mark.parametrize("signed", [False, True])
def test_pooled_codes_match_their_definition(signed):
    random = np.random.default_rng(0)
    images, weights = random.random((2, 9, 12, 2), np.float32), random.random((7, 10), np.float32)
    filters, biases, origin = (random.standard_normal(n, np.float32) for n in ((70, 18), 70, 18))
    coder = filters, biases, origin, signed, signed, 0.3, 0.2
    found = core.pooled_patch_codes(images, 3, *coder, weights, [0, 3, 7], [0, 10], 2)
    for image, row in zip(images, found, strict=True):
        x = patches_of(image, 3) - origin
        x -= signed * x.mean(axis=2, keepdims=True)
        z = (x @ filters.T + biases) / np.sqrt((x**2).sum(axis=2, keepdims=True) + 0.3)
        codes = np.maximum((np.dstack([z, -z]) if signed else z) - 0.2, 0) * weights[..., None]
        assert_allclose(
            row, np.r_[codes[:3].sum((0, 1)), codes[3:].sum((0, 1))], rtol=1e-4, atol=1e-4
        )


def test_the_core_refuses_patches_that_do_not_fit():
    with pytest.raises(ValueError, match="do not fit"):
        core.patch_log_covariances(np.ones((1, 2, 9, 1), np.float32), 3, 1, 1e-3, 1)


@pytest.mark.parametrize("colour", [False, True])
def test_texture_and_colour_ignore_a_turn_and_edges_do_not(colour):
    images = pictures(colour=colour)
    records = FeatureBlocks().transform(np.concatenate([images, np.rot90(images, axes=(1, 2))]))
    blocks = PatchCodes().fit_transform(records)

    def change(name):
        plain, turned = np.split(blocks[name], 2)
        return np.linalg.norm(plain - turned) / np.linalg.norm(plain - plain.mean(axis=0))

    assert max(map(change, ["texture cells", "texture covariance", "colour"])) < 0.05
    assert change("edges") > 1


def test_blocks_depend_on_neither_the_batch_nor_the_threads():
    images = pictures(40, side=24)
    whole = FeatureBlocks(n_threads=2).transform(images)
    alone = FeatureBlocks(n_threads=1).transform(images[35:36])
    for name in whole.dtype.names:
        assert_allclose(alone[name][0], whole[name][35], rtol=2e-3, atol=1e-4)


def test_flat_pictures_give_finite_codes():
    blocks = PatchCodes().fit_transform(FeatureBlocks().transform(np.full((2, 9, 9), 7, np.uint8)))
    assert all(np.isfinite(blocks[name]).all() for name in blocks.dtype.names)


def test_an_object_is_centred_and_scaled_wherever_it_lies():
    def drawing(top, left, size):
        page = np.full((120, 120), 255, np.uint8)
        page[top : top + size, left : left + size // 4] = 0
        page[top : top + size // 4, left : left + size] = 0
        return page

    pages = np.array([drawing(5, 60, 32), drawing(40, 10, 72), drawing(50, 0, 32)])
    frame = Frame(60).suited_to(pages)
    first, *others = frame.transform(pages).reshape(3, -1)
    assert frame.centre
    assert min(np.corrcoef(first, other)[0, 1] for other in others) > 0.97
    assert not Frame(60).suited_to(pictures()).centre


@pytest.mark.parametrize(
    ("gain", "offset"), [(1 / 255, 0), (40, 0), (1e-9, 0), (8, 29_000), (0.1, -40)]
)
def test_images_in_any_units_keep_their_detail(gain, offset):
    images = pictures()
    other = gain * images.astype(float) + offset
    framed = Frame(64).suited_to(other).transform(other)
    assert np.corrcoef(framed[0].ravel(), images[0].ravel())[0, 1] > 0.998


@pytest.mark.parametrize("gain", [1 / 255, 0.37, 16, 1e30])
def test_a_frame_ignores_gain(gain):
    assert_array_equal(
        Frame(64).transform(pictures() * float(gain)), Frame(64).transform(pictures())
    )


def test_a_frame_names_a_bad_option():
    with pytest.raises(ValueError, match="power"):
        Frame(power=0).transform(pictures())


def test_turn_is_clockwise_at_any_angle():
    images = patterns(1, 1, 0)[0]
    assert_array_equal(Turn(90).transform(images)[0], np.rot90(images[0], -1))
    expected = ndimage.rotate(images[0], -30, reshape=False, order=1, mode="nearest")
    assert_allclose(Turn(30).transform(images)[0], expected, atol=1e-5)


def test_quarter_turns_give_all_eight_symmetries_and_first_views_can_stay_unmirrored():
    image = np.arange(16.0).reshape(4, 4)
    views = Views(8, quarter_turns=True).expand([image], range(8))
    expected = {np.rot90(own, k).tobytes() for own in (image, image.T) for k in range(4)}
    assert {np.abs(view.round()).tobytes() for view in views} == expected
    maps = Views(12, mirror=True, n_unmirrored=6).maps(range(12))
    assert np.flatnonzero(np.linalg.det(maps[..., :2]) < 0).tolist() == [7, 9, 11]
