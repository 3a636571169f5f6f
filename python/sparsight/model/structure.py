"""Telling blank frames and white noise from pictures, by their pixels alone.

A recipe may lose the difference: at 20x20 pixels a forest is as flat as noise, and a logarithm
magnifies the rounding errors in a blank frame.
"""

import numpy as np

from sparsight.features._bands import has_bands
from sparsight.features._images import Images
from sparsight.features.intensity import to_grey

# A smaller image has too few pixels to show that it is noise.
_SMALLEST_SIDE = 16
# Nearly every picture is cleared at a glance, by this correlation of neighbours in its middle.
_EVIDENT_CORRELATION = 0.4
_BLOCKS = 4
# Under white noise the blocks' F ratio has 15 degrees of freedom, and passes this once in 30,000.
_MOST_F_RATIO = 3.2
# What compression and quantisation may give to noise: a correlation, and a share of variance.
_FAINT_CORRELATION = 0.05
_FAINT_SHARE = 0.0005


def are_featureless(images: Images, slack: float = 1) -> np.ndarray:
    """Whether each checked image is one colour or white noise; for a vector, whether it is zero.

    A `slack` above 1 takes in images with that many times more structure.
    """
    if images[0].ndim == 1:
        return ~np.any(images, axis=1)
    found = np.zeros(len(images), bool)
    large = [i for i, image in enumerate(images) if min(image.shape[:2]) >= _SMALLEST_SIDE]
    doubtful = np.ones(len(images), bool)
    if large:
        middles = np.array([_middle(images[i]) for i in large], np.float64)
        doubtful[large] = np.abs(_neighbour_correlations(middles)) < _EVIDENT_CORRELATION
    for i in np.flatnonzero(doubtful).tolist():
        found[i] = (images[i] == images[i][0, 0]).all() or _is_white_noise(images[i], slack)
    return found


def _middle(image: np.ndarray) -> np.ndarray:
    top, left = ((side - _SMALLEST_SIDE) // 2 for side in image.shape[:2])
    window = image[top : top + _SMALLEST_SIDE, left : left + _SMALLEST_SIDE]
    return window if window.ndim == 2 else window[..., 1]


def _neighbour_correlations(grey: np.ndarray) -> np.ndarray:
    """Of each image's pixels with those to their right; 0 for a flat image."""
    centred = grey - grey[:, :1, :1]  # First, since a flat image's mean is rounded.
    centred -= centred.mean(axis=(1, 2), keepdims=True)
    power = np.einsum("nij,nij->n", centred, centred)
    products = np.einsum("nij,nij->n", centred[..., 1:], centred[..., :-1])
    return products / np.where(power > 0, power, 1)


def _is_white_noise(image: np.ndarray, slack: float) -> bool:
    """Neither neighbouring pixels nor whole regions differ from what chance would give."""
    if min(image.shape[:2]) < _SMALLEST_SIDE:
        return False
    if has_bands(image[None]):
        return all(_is_white_noise(band, slack) for band in np.moveaxis(image, 2, 0))
    grey = to_grey(image[None]).astype(np.float64)
    correlations = [_neighbour_correlations(each)[0] for each in (grey, grey.swapaxes(1, 2))]
    if np.abs(correlations).max() > slack * (_FAINT_CORRELATION + 4 / np.sqrt(grey.size)):
        return False
    height, width = (side // _BLOCKS for side in image.shape[:2])
    blocks = grey[0, : _BLOCKS * height, : _BLOCKS * width].reshape(_BLOCKS, height, _BLOCKS, width)
    most_share = slack * (_MOST_F_RATIO / (height * width) + _FAINT_SHARE)
    return bool(blocks.mean(axis=(1, 3)).var(ddof=1) < most_share * grey.var())
