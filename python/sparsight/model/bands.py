"""Bringing images to the bands that a model takes."""

from collections.abc import Callable

import numpy as np

from sparsight.features._images import Images
from sparsight.io.arrays import has_alpha
from sparsight.io.bands import OPTION, Picked, count_bands, judge_pairs, pick_bands
from sparsight.io.batches import stack_if_alike
from sparsight.io.missing import without_gaps
from sparsight.io.transparency import without_alpha

_GLANCE = 32
# So many of the training images must look like pairs, and so many of those show a scene.
_PAIRED_SHARE, _SCENE_SHARE = 0.75, 0.5


def training_bands(images: Images, bands: Picked) -> tuple[Images, Picked]:
    """The images in the bands that are to be learnt, and what picks those from others like them."""
    if bands is None:
        some = [images[i] for i in np.linspace(0, len(images) - 1, _GLANCE, dtype=int)]
        four = [image for image in images if count_bands(image) == 4]
        if four and all(map(has_alpha, four)):
            return _each(_opaque, images), None
        bands = "iq" if _are_pairs(some) else None
    if bands in (None, "all"):
        return images, bands
    return _each(lambda image: pick_bands(image, bands), images), bands


def to_bands(images: Images, n_bands: int, bands: Picked) -> Images:
    """For a model that picks `bands` and so has `n_bands`. Grey and colour stand for each other."""

    def fits(count: int) -> bool:
        return count == n_bands or {count, n_bands} == {1, 3}

    def convert(image: np.ndarray) -> np.ndarray:
        count = count_bands(image)
        if isinstance(bands, tuple):
            is_picked = count == len(bands) < max(bands)
            image = image if is_picked else pick_bands(image, bands)
        elif not fits(count) and has_alpha(image):
            image = _opaque(image)
        elif count == 2 * n_bands and (bands == "iq" or judge_pairs(image) != "no"):
            image = pick_bands(image, "iq")
        if not fits(count_bands(image)):
            raise ValueError(
                f"it has {count_bands(image)} band(s), and the model takes {n_bands}"
                + f"; choose them with {OPTION}, or 'iq' for pairs of I and Q" * (count > n_bands)
            )
        return image

    counts = map(count_bands, images if isinstance(images, list) else images[:1])
    is_ready = not isinstance(bands, tuple) and all(map(fits, counts))
    return images if is_ready else _each(convert, images)


def _are_pairs(images: list[np.ndarray]) -> bool:
    verdicts = [judge_pairs(image) for image in images if count_bands(image) in (2, 4)]
    paired = len(verdicts) - verdicts.count("no")
    if paired == 0 or paired < _PAIRED_SHARE * len(verdicts):
        return False
    has_magnitudes = any(count_bands(image) == 1 for image in images)
    if verdicts.count("yes") < _SCENE_SHARE * paired and not has_magnitudes:
        raise ValueError(
            f"the images' bands may be pairs of I and Q; pass {OPTION} as 'iq' for their "
            "magnitudes, or as 'all' to keep them apart"
        )
    return True


def _opaque(image: np.ndarray) -> np.ndarray:
    return without_gaps(without_alpha(image)) if count_bands(image) == 4 else image


def _each(function: Callable[[np.ndarray], np.ndarray], images: Images) -> Images:
    results = []
    for position, image in enumerate(images):
        try:
            results.append(function(image))
        except ValueError as error:
            raise ValueError(f"image {position}: {error}" if len(images) > 1 else error) from None
    return results if isinstance(images, list) else stack_if_alike(results)
