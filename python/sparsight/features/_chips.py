"""What a set of radar chips shows of its targets' size and of the radar's direction.

Only the order of each chip's levels is used, so every rendering of the chips gives the same result.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sparsight.features._images import Images
from sparsight.features.geometry import Resample
from sparsight.features.intensity import to_grey
from sparsight.features.ranks import Ranks

#: The window that suits a vehicle at 0.2 m a pixel.
USUAL_WINDOW = 80

_SIDE = 64
_BLUR = 1.2
# Smoothed ranks lie between -0.5 and 0.5. Targets and shadows are farther than this from 0.
_EXTREME = 0.27
# The window's side over the square root of the target's area.
_MARGIN = 4
# A window within this factor of the usual one is taken to be it.
_TOLERANCE = 1.3
_SMALLEST_WINDOW = 16
# A direction counts if the shadows of this share of at least so many chips agree on it.
_AGREEMENT, _FEWEST_CHIPS = 0.75, 5


class Targets(NamedTuple):
    window: int  # the side of a window that holds a target and its shadow
    look: float | None  # where shadows fall, to the nearest right angle, clockwise from up


def survey_targets(chips: Images) -> Targets:
    """It starts from the whole chips, and narrows the view until the targets fill their share."""
    whole = window = int(np.median([min(chip.shape[:2]) for chip in chips]))
    for _ in range(3):
        view = min(whole, round(1.25 * window))
        targets, shadows = _regions(chips, view)
        extent = np.sqrt(np.median(targets.mean(axis=(1, 2)))) * view
        if extent < _SMALLEST_WINDOW / _MARGIN:
            return Targets(USUAL_WINDOW, None)  # Nothing stands out.
        window = int(np.clip(_MARGIN * extent, whole / 8, 1.25 * whole))
    down, across = (_centroids(shadows) - _centroids(targets)).T
    quarters = np.rint(np.degrees(np.arctan2(across, -down)) / 90).astype(int) % 4
    votes = np.bincount(quarters, shadows.any(axis=(1, 2)))
    is_clear = votes.max() >= max(_AGREEMENT * len(chips), _FEWEST_CHIPS)
    look = 90.0 * int(votes.argmax()) if is_clear else None
    is_usual = 1 / _TOLERANCE < window / USUAL_WINDOW < _TOLERANCE
    return Targets(USUAL_WINDOW if is_usual else 4 * round(window / 4), look)


def _regions(chips: Images, view: int) -> tuple[np.ndarray, np.ndarray]:
    """Masks of each chip's main bright and dark regions, within a central window."""
    ranks = Resample(_SIDE).transform(to_grey(Ranks(view, bright=1e-9).transform(chips)))
    smooth = ndimage.gaussian_filter(ranks, (0, _BLUR, _BLUR))
    return _main_region(smooth > _EXTREME), _main_region(smooth < -_EXTREME)


def _main_region(masks: np.ndarray) -> np.ndarray:
    """The connected part of each mask that is largest, where the middle counts most."""
    profile = np.exp(-0.5 * (np.linspace(-1, 1, _SIDE) / 0.5) ** 2)
    weights, main = np.outer(profile, profile).ravel(), np.zeros_like(masks)
    for mask, own in zip(masks, main, strict=True):
        parts, count = ndimage.label(mask)
        if count:
            own[:] = parts == 1 + np.bincount(parts.ravel(), weights)[1:].argmax()
    return main


def _centroids(masks: np.ndarray) -> np.ndarray:
    return np.array([ndimage.center_of_mass(mask + 1e-9) for mask in masks])
