"""Local descriptions of texture and colour that do not change when a picture is turned."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

#: A picture is described in a grid of this many cells a side.
CELLS = 16
SCALES, ORIENTATIONS = 5, 8
#: So many of a cell's values, and then its colours, are its own. The rest say how those vary.
N_OWN = 5 * SCALES - 2

# About the magnitude that 8-bit rounding leaves in a Gabor map.
_FAINTEST = 2e-3
_ANGLES = 2 * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS
# The mean over orientations, and the first two harmonics as cosine and sine.
_HARMONICS = (
    np.array([np.ones(ORIENTATIONS), *(f(k * _ANGLES) for k in (1, 2) for f in (np.cos, np.sin))])
    / ORIENTATIONS
).astype(np.float32)


def describe_cells(magnitudes: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Shape (n, CELLS, CELLS, values), from each cell's Gabor magnitudes and its `opponents`.

    The factors bring the parts to about one spread on photographs and scenes.
    """
    count = len(magnitudes)
    levels = np.log(magnitudes + _FAINTEST).reshape(count, SCALES, ORIENTATIONS, -1)
    harmonics = (_HARMONICS @ levels).reshape(count, SCALES, -1, CELLS, CELLS)
    energy, cosine, sine, cosine_2, sine_2 = np.moveaxis(harmonics, 2, 0)
    # Positive where neighbouring scales run the same way, and negative where they cross.
    alignment = cosine[:, 1:] * cosine[:, :-1] + sine[:, 1:] * sine[:, :-1]
    streaks = np.sqrt(cosine**2 + sine**2)
    alignment /= np.sqrt(streaks[:, 1:] * streaks[:, :-1] + 1e-9)
    shape = 3 * np.concatenate([streaks, np.sqrt(cosine_2**2 + sine_2**2), alignment], axis=1)
    tones = np.concatenate([2 * np.log(colours[:, :1] + 0.02), 12 * colours[:, 1:]], axis=1)
    variation = 3 * np.sqrt(_local_variance(np.concatenate([energy, shape, tones], axis=1)))
    wandering = 6 * np.sqrt((_local_variance(cosine) + _local_variance(sine)) / 2)
    parts = energy / 2, 2 * np.diff(energy, axis=1), shape, tones, variation, wandering
    return np.ascontiguousarray(np.moveaxis(np.concatenate(parts, axis=1), 1, 3))


def opponents(pictures: np.ndarray) -> np.ndarray:
    """Channels first: brightness, and for colour, red less green and yellow less blue as shares."""
    if pictures.ndim == 3:
        return pictures[:, None]
    red, green, blue = np.moveaxis(pictures, 3, 0)
    total = red + green + blue + 0.1
    brightness = 0.299 * red + 0.587 * green + 0.114 * blue
    return np.stack([brightness, (red - green) / total, (red + green - 2 * blue) / total / 1.7], 1)


def blurred(maps: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur of small square maps, along their last two axes."""
    matrix = gaussian_filter1d(np.eye(maps.shape[-1], dtype=np.float32), sigma, axis=0)
    return matrix @ maps @ matrix.T


def middle_weights(side: int, sigma: float) -> np.ndarray:
    """Weights (side, side) that sum to 1 and favour the middle, where a subject usually is."""
    profile = np.exp(-0.5 * (np.linspace(-1, 1, side) / sigma) ** 2)
    return (np.outer(profile, profile) / profile.sum() ** 2).astype(np.float32)


def _local_variance(maps: np.ndarray) -> np.ndarray:
    return blurred((maps - blurred(maps, 1.5)) ** 2, 1)
