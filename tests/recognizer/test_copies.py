import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from sparsight.datasets import load
from sparsight.model.copies import find_copies


def scenes(count):
    fields = np.random.default_rng(0).normal(size=(count, 64, 64))
    return list((128 + 150 * ndimage.gaussian_filter(fields, (0, 1.5, 1.5))).astype(np.uint8))


def as_jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "jpeg", quality=75)
    return np.asarray(Image.open(file))


EDITS = [
    as_jpeg,
    lambda image: np.asarray(Image.fromarray(image).resize((100, 90))),
    lambda image: image // 2 + 30,
    lambda image: image.astype(np.uint16) * 257,
    lambda image: np.dstack([image, image, image // 2]),
]


def test_every_planted_copy_is_found_and_nothing_else():
    images = scenes(1500)
    images += [EDITS[i % len(EDITS)](images[i]) for i in range(100)] + [images[200].copy()]
    copies = find_copies(images, np.arange(len(images)) % 2)
    assert np.array_equal(copies.near[1500:], copies.near[[*range(100), 200]])
    assert len(set(copies.near)) == 1500
    assert len(set(copies.exact)) == 1600
    assert copies.exact[1600] == copies.exact[200]


def test_flat_images_are_not_near_copies_of_each_other():
    flat = np.arange(1, 7, dtype=np.uint8)[:, None, None] * np.ones((6, 37, 51), np.uint8)
    assert len(set(find_copies(flat, np.arange(6)).near)) == 6


def test_class_that_always_looks_the_same_is_not_one_image():
    steady, *others = scenes(6)
    copies = find_copies([steady + k for k in range(5)] + others, np.repeat(["a", "b"], 5))
    assert (len(set(copies.near)), copies.alike) == (10, ["a"])


@pytest.mark.parametrize("name", ["orl", "CroppedYale", "overhead"])
def test_distinct_real_images_are_not_copies(data_dir, name):
    data = load(data_dir / name)
    copies = find_copies(data.images, data.labels)
    assert len(set(copies.near)) == len(set(copies.exact))
