"""Images whose bands are neither grey nor colour. Bands lie along the last axis."""

import numpy as np

#: Where each band costs a pass of its own, more than this many are averaged in runs.
MOST_BANDS = 16


def has_bands(stack: np.ndarray) -> bool:
    return stack.ndim == 4 and stack.shape[3] != 3


def merge_bands(pixels: np.ndarray, most: int = MOST_BANDS) -> np.ndarray:
    """The means of so many runs of neighbouring bands, if there are more."""
    if pixels.shape[-1] <= most:
        return pixels
    dtype = np.float64 if pixels.dtype == np.float64 else np.float32
    runs = np.array_split(np.arange(pixels.shape[-1]), most)
    shares = np.array([np.isin(np.arange(pixels.shape[-1]), run) / len(run) for run in runs], dtype)
    return pixels @ shares.T


def band_names(count: int) -> list[str]:
    """Of what `merge_bands` gives, such as band-5 or bands-1-13."""
    runs = np.array_split(np.arange(1, count + 1), min(count, MOST_BANDS))
    return [f"band-{run[0]}" if len(run) == 1 else f"bands-{run[0]}-{run[-1]}" for run in runs]


def false_colour(pixels: np.ndarray) -> np.ndarray:
    """Three channels: the mean of each third of the bands, or two bands with their mean between."""
    if pixels.shape[-1] == 2:
        return pixels @ np.array([[1, 0.5, 0], [0, 0.5, 1]], np.float32)
    return merge_bands(pixels, 3)


def viewable(image: np.ndarray) -> np.ndarray:
    """One image as grey or colour, for the eye. Bands in unlike units get the same range."""
    if not has_bands(image[None]):
        return image
    levels = image - image.min(axis=(0, 1)).astype(np.float64)
    spans = levels.max(axis=(0, 1))
    return false_colour(levels / np.where(spans > 0, spans, 1))
