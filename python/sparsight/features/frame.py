"""Bringing any images to square 8-bit pictures."""

import numbers
from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.utils import gen_batches

from sparsight._native import core, thread_count
from sparsight.features._bands import has_bands
from sparsight.features._images import (
    Images,
    ImagesLike,
    ImageTransformer,
    check_images,
    check_size,
    empty,
)
from sparsight.features.geometry import Resample
from sparsight.features.intensity import to_grey

_BATCH = 64
_GLANCE_SIDE = 64
# Pixels within this share of the full range of each other count as the same plain ground.
_GROUND_TOLERANCE = 0.06
# Of the border, and of the whole picture, so much must be ground.
_PLAIN_BORDER, _PLAIN_PICTURE = 0.9, 0.3
# The picture's side, in standard deviations of the object's mass.
_OBJECT_SPAN = 4.6
_MOST_ZOOM = 4
# The power is halved while the median level would stay below this, as in linear radar images.
_DARK_MEDIAN = 0.04
# Images whose darkest level is usually above this share of their brightest are stretched.
_FAINT_CONTRAST = 0.8
# A band's range leaves out this share of its levels at each end, and then widens by this share.
_OUTLYING, _HEADROOM = 2e-4, 0.15
# Ratios of whole levels often end in exactly a half, where rounding errors would decide.
_NEARLY_HALF = 0.4993


class Frame(ImageTransformer):
    """Resample images to one size and 8 bits, and perhaps centre and scale their object.

    Each image's brightest pixel becomes 255, so the result does not depend on its gain.

    Parameters
    ----------
    size : (height, width) or int
    stretch : bool
        Whether each image's darkest pixel becomes black. Otherwise 0 does, unless it is negative.
    power : float
        Levels from 0 to 1 are raised to it. Below 1, it brings out what is dark.
    grey : bool
        Whether colour becomes luminance.
    centre : bool
        For an object on a plain ground: move its centroid to the middle, and scale it by its second
        moments, which evens out half of its elongation too.
    band_levels : sequence of (usual, black, white), optional
        For bands in unlike units: each one's usual mean magnitude, and the levels that are to be
        black and white in an image of the usual gain. They take the place of `stretch`.
    n_threads : int, optional
    """

    def __init__(
        self,
        size: tuple[int, int] | int = 128,
        *,
        stretch: bool = False,
        power: float = 1.0,
        grey: bool = False,
        centre: bool = False,
        band_levels: Sequence[Sequence[float]] | None = None,
        n_threads: int | None = None,
    ):
        self.size = size
        self.stretch = stretch
        self.power = power
        self.grey = grey
        self.centre = centre
        self.band_levels = band_levels
        self.n_threads = n_threads

    def transform(self, X: ImagesLike) -> np.ndarray:
        """Return uint8 of shape (n, height, width), or (n, height, width, bands)."""
        size = check_size(self.size)
        if not isinstance(self.power, numbers.Real) or not 0 < float(self.power) < np.inf:
            raise ValueError(f"power must be a positive number, got {self.power!r}")
        images = check_images(X, n_threads=self.n_threads)
        channels = () if self.grey else images[0].shape[2:]
        out = empty((len(images), *size, *channels), np.uint8)
        for batch in gen_batches(len(images), _BATCH):
            pictures = self._unit_pictures(images[batch], size)
            if self.centre:
                pictures = _centred(pictures, thread_count(self.n_threads))
            pictures *= 255
            pictures += _NEARLY_HALF
            out[batch] = pictures
        return out

    def suited_to(self, images: Images) -> Self:
        """A copy whose options, but for the size, suit these checked images."""
        frame = type(self)(self.size, n_threads=self.n_threads)
        if has_bands(images[0][None]):
            frame.band_levels = _levels_of(Resample(self.size, dtype=np.float32).transform(images))
        small = frame._unit_pictures(images, (_GLANCE_SIDE, _GLANCE_SIDE))
        if np.median(small.reshape(len(small), -1).min(axis=1)) > _FAINT_CONTRAST:
            frame.stretch = True
            small = frame._unit_pictures(images, (_GLANCE_SIDE, _GLANCE_SIDE))
        frame.grey = small.shape[3:] == (3,) and bool(np.ptp(small, axis=3).max() < 0.02)
        frame.centre = bool(np.mean(_have_plain_ground(small)) >= 0.8)
        while not frame.centre and 0 < np.median(small) ** frame.power < _DARK_MEDIAN:
            frame.power /= 2
        return frame

    def _unit_pictures(self, images: Images, size: tuple[int, int]) -> np.ndarray:
        """Float32 from 0 to 1."""
        dtype = np.float32 if images[0].dtype == np.uint8 else None
        pictures = Resample(size, dtype=dtype, n_threads=self.n_threads).transform(images)
        if self.band_levels is not None:
            pictures = _levelled(pictures, np.array(self.band_levels, np.float64))
        if self.grey:
            pictures = to_grey(pictures)
        if self.band_levels is None:
            self._fill_range(pictures)
        pictures = pictures.astype(np.float32, copy=False)
        return pictures if self.power == 1 else np.power(pictures, self.power, out=pictures)

    def _fill_range(self, pictures: np.ndarray) -> None:
        pixels = tuple(range(1, pictures.ndim))
        darkest, brightest = (own(pictures, pixels, keepdims=True) for own in (np.min, np.max))
        # Resampling leaves rounding errors in a flat image, which must not become its contrast.
        is_flat = brightest - darkest <= 1e-5 * np.abs(brightest)
        black = np.where(self.stretch & ~is_flat, darkest, np.minimum(darkest, 0))
        pictures -= black
        pictures /= np.where(is_flat & (brightest <= 0), np.inf, brightest - black)


def _without_gain(pictures: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """A picture's gain is the median factor by which its bands exceed their usual magnitudes."""
    factors = np.abs(pictures).mean(axis=(1, 2))[:, usual > 0] / usual[usual > 0]
    gains = np.median(factors, axis=1) if factors.size else np.ones(len(pictures))
    return pictures / np.where(gains > 0, gains, 1).astype(pictures.dtype)[:, None, None, None]


def _levels_of(pictures: np.ndarray) -> tuple[tuple[float, ...], ...]:
    usual = np.abs(pictures).mean(axis=(1, 2)).mean(axis=0, dtype=np.float64)
    values = _without_gain(pictures, usual)[:, ::2, ::2].reshape(-1, len(usual))
    low, high = np.quantile(values, [_OUTLYING, 1 - _OUTLYING], axis=0)
    room = _HEADROOM * (high - low)
    black = np.where(low >= 0, np.maximum(low - room, 0), low - room)
    return tuple(map(tuple, np.c_[usual, black, high + room].tolist()))


def _levelled(pictures: np.ndarray, levels: np.ndarray) -> np.ndarray:
    if pictures.ndim != 4 or levels.shape != (pictures.shape[3], 3):
        raise ValueError("band_levels must hold three levels for each of the images' bands")
    usual, black, white = levels.T
    pictures = _without_gain(pictures, usual)
    pictures -= black
    # What varies by no more than rounding errors is flat.
    pictures /= np.where(white - black > 1e-4 * np.abs(white), white - black, np.inf)
    return pictures.clip(0, 1, out=pictures)


def _departures(pictures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colour of each picture's border, and how far each pixel is from it in any channel."""
    edges = pictures[:, 0], pictures[:, -1], pictures[:, :, 0], pictures[:, :, -1]
    grounds = np.median(np.concatenate(edges, axis=1), axis=1)[:, None, None]
    gaps = np.abs(pictures - grounds)
    return grounds, gaps.max(axis=3) if gaps.ndim == 4 else gaps


def _have_plain_ground(pictures: np.ndarray) -> np.ndarray:
    gaps = _departures(pictures)[1]
    ground = gaps < _GROUND_TOLERANCE * gaps.max(axis=(1, 2), keepdims=True)
    border = np.concatenate([ground[:, 0], ground[:, -1], ground[:, :, 0], ground[:, :, -1]], 1)
    return (border.mean(axis=1) >= _PLAIN_BORDER) & (ground.mean(axis=(1, 2)) >= _PLAIN_PICTURE)


def _centred(pictures: np.ndarray, n_threads: int) -> np.ndarray:
    grounds, mass = _departures(pictures)
    # Pale parts of the object count nearly as strong ones do, and the ground's noise not at all.
    peaks = np.maximum(mass.max(axis=(1, 2), keepdims=True), 1e-6)
    mass = np.clip(mass / peaks - _GROUND_TOLERANCE, 0, 0.5)
    sides = np.array(pictures.shape[1:3])
    moments = [_moments(mass.sum(axis=axis)) for axis in (2, 1)]
    centres, spreads = np.stack(moments, axis=2)
    spreads = spreads / sides
    overall = np.sqrt(np.mean(spreads**2, axis=1, keepdims=True))
    steps = np.maximum(_OBJECT_SPAN * np.sqrt(spreads * overall), 1 / _MOST_ZOOM)
    # The border is repeated outwards, so it must be ground even where the object touches the edge.
    margins = [(0, 0), (1, 1), (1, 1), (0, 0)][: pictures.ndim]
    padded, out = np.pad(pictures - grounds, margins), np.empty_like(pictures)
    for i, ((down, across), (row, column)) in enumerate(zip(steps, centres, strict=True)):
        placing = [[down, 0, row], [0, across, column]]
        core.warp(padded[i : i + 1], [placing], out[i : i + 1], n_threads)
    return np.clip(out + grounds, 0, 1)


def _moments(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each profile's centroid, from the middle, and its standard deviation."""
    places = np.arange(profiles.shape[1]) - (profiles.shape[1] - 1) / 2
    shares = profiles / np.maximum(profiles.sum(axis=1, keepdims=True), 1e-12)
    centres = (shares * places).sum(axis=1)
    return centres, np.sqrt((shares * (places - centres[:, None]) ** 2).sum(axis=1))
