"""Bringing any images to square 8-bit pictures."""

import numbers
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches

from sparsight._native import core, thread_count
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
# The ratios between images from 0 to 1 and those of 8, 12 and 16 bits, the likeliest first.
_UNITS = [1, 255, 1 / 255, 16, 1 / 16, 4095, 1 / 4095, 65535, 1 / 65535]
_LATITUDE = 6


class Frame(ImageTransformer):
    """Resample images to one size and 8 bits, and perhaps centre and scale their object.

    Parameters
    ----------
    size : (height, width) or int
    levels : (black, white), optional
        The pixel values that become 0 and 255. By default each image that is not 8-bit spans the
        range itself.
    usual : float, optional
        With black at 0, the mean level of a usual image, as a share of white. An image over six
        times brighter or darker is taken to be in other units, such as 0 to 1 or 12 bits, and is
        converted. 8-bit images stay as they are if white is 255.
    power : float
        Levels from 0 to 1 are raised to it. Below 1, it brings out what is dark.
    grey : bool
        Whether colour becomes luminance.
    centre : bool
        For an object on a plain ground: move its centroid to the middle, and scale it by its second
        moments, which evens out half of its elongation too.
    n_threads : int, optional
    """

    def __init__(
        self,
        size: tuple[int, int] | int = 128,
        *,
        levels: tuple[float, float] | None = None,
        usual: float | None = None,
        power: float = 1.0,
        grey: bool = False,
        centre: bool = False,
        n_threads: int | None = None,
    ):
        self.size = size
        self.levels = levels
        self.usual = usual
        self.power = power
        self.grey = grey
        self.centre = centre
        self.n_threads = n_threads

    def transform(self, X: ImagesLike) -> np.ndarray:
        """Return uint8 of shape (n, height, width), or (n, height, width, 3) for colour."""
        size = check_size(self.size)
        for name, value in (
            ("power", self.power),
            ("usual", 1 if self.usual is None else self.usual),
        ):
            if not isinstance(value, numbers.Real) or not 0 < float(value) < np.inf:
                raise ValueError(f"{name} must be a positive number, got {value!r}")
        images = check_images(X, n_threads=self.n_threads)
        channels = () if self.grey else images[0].shape[2:]
        out = empty((len(images), *size, *channels), np.uint8)
        for batch in gen_batches(len(images), _BATCH):
            pictures = self._unit_pictures(images[batch], size)
            if self.centre:
                pictures = _centred(pictures, thread_count(self.n_threads))
            pictures *= 255
            out[batch] = np.rint(pictures, out=pictures)
        return out

    def suited_to(self, images: Images) -> Self:
        """A copy whose options, but for the size, suit these checked images."""
        frame = type(self)(self.size, levels=_usual_levels(images), n_threads=self.n_threads)
        small = frame._unit_pictures(images, (_GLANCE_SIDE, _GLANCE_SIDE))
        if (level := np.median(small.reshape(len(small), -1).mean(axis=1))) > 0:
            frame.usual = float(2 ** np.round(np.log2(level)))
            small = frame._unit_pictures(images, (_GLANCE_SIDE, _GLANCE_SIDE))
        frame.grey = small.ndim == 4 and bool(np.ptp(small, axis=3).max() < 0.02)
        frame.centre = bool(np.mean(_have_plain_ground(small)) >= 0.8)
        while not frame.centre and 0 < np.median(small) ** frame.power < _DARK_MEDIAN:
            frame.power /= 2
        return frame

    def _unit_pictures(self, images: Images, size: tuple[int, int]) -> np.ndarray:
        """Float32 from 0 to 1."""
        are_bytes = images[0].dtype == np.uint8
        dtype = np.float32 if are_bytes else None
        pictures = Resample(size, dtype=dtype, n_threads=self.n_threads).transform(images)
        if self.grey:
            pictures = to_grey(pictures)
        black, span = self._black_and_span(pictures, are_bytes)
        pictures -= black
        pictures /= span
        pictures = np.clip(pictures, 0, 1, out=pictures).astype(np.float32, copy=False)
        return pictures if self.power == 1 else np.power(pictures, self.power, out=pictures)

    def _black_and_span(self, pictures: np.ndarray, are_bytes: bool) -> tuple[Any, Any]:
        if self.levels is None and are_bytes:
            return 0, 255
        pixels = tuple(range(1, pictures.ndim))
        if self.levels is None:
            spans = np.ptp(pictures, axis=pixels, keepdims=True)
            return pictures.min(axis=pixels, keepdims=True), np.where(spans > 0, spans, 1)
        black, white = _check_levels(self.levels)
        if self.usual is None or black != 0 or (are_bytes and white == 255):
            return black, white - black
        ratios = pictures.mean(axis=pixels, keepdims=True, dtype=np.float64) / (white * self.usual)
        fits = [(ratios < unit * _LATITUDE) & (ratios > unit / _LATITUDE) for unit in _UNITS]
        units = np.select(fits, _UNITS, np.where(ratios > 0, ratios, 1))
        return 0, (white * units).astype(pictures.dtype)


def _check_levels(levels: Any) -> tuple[float, float]:
    match levels:
        case [numbers.Real() as black, numbers.Real() as white] if 0 < white - black < np.inf:  # type: ignore[operator]
            return float(black), float(white)
    raise ValueError(f"levels must be two numbers, black below white, got {levels!r}")


def _usual_levels(images: Images) -> tuple[float, float]:
    """The range of nearly all pixels, in round figures that say nothing of any one image."""
    if images[0].dtype == np.uint8:
        return 0, 255
    pixels = np.concatenate([image.ravel()[:: 1 + image.size // 4096] for image in images])
    low, high = np.quantile(pixels.astype(np.float64), [0.001, 0.999]).tolist()
    if not low < high:
        low, high = min(float(pixels.min()), 0), max(float(pixels.max()), 0)
    if not low < high:
        return 0, 1
    for white in (1, 255):
        if low >= 0 and white / 4 < high and pixels.max() <= white:
            return 0, white
    if 0 <= low < high / 2:
        low = 0
    step = 2.0 ** np.floor(np.log2(high / 2 - low / 2) - 2)
    return float(np.floor(low / step) * step), float(np.ceil(high / step) * step)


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
