"""Simulated images of nothing in particular."""

import numpy as np
from scipy import fft

from sparsight.model.form import Form

# For any kind of image: white noise, ramps of light, and clouds. A network must see each of them.
_N_NOISE, _N_RAMPS, _N_CLOUDS = 8, 8, 16
_CLOUD_GRAINS = (0.01, 0.3)  # as shares of the image's side
# Radar clutter is speckle that the antenna blurs, times a texture of any strength and grain.
_N_CLUTTER = 256
_SPECKLE_BLUR = 0.6  # in pixels, as are the grains
_CLUTTER_GRAINS = (1.5, 16)
_STRONGEST_TEXTURE = 1.2  # the standard deviation of its logarithm


def simulate(form: Form, size: tuple[int, int]) -> np.ndarray:
    """Seeded images of this size, with the form's channels and levels. None is quite flat."""
    random = np.random.default_rng(0)
    grains = np.multiply(_CLOUD_GRAINS, min(size))
    patterns = [
        random.random((_N_NOISE, *size), np.float32),
        _ramps(size),
        _fields(random, _N_CLOUDS, size, grains),
    ]
    # Noise and light are seen about some mean level, with any contrast up to the full.
    contrast = np.geomspace(0.02, 0.98, _N_NOISE, dtype=np.float32)[:, None, None]
    images = [1 + np.resize(contrast, (len(own), 1, 1)) * (_to_unit(own) - 1) for own in patterns]
    if form.radar:
        images.append(0.002 + 0.998 * _to_unit(_clutter(random, size)))
    levels = np.concatenate(images)
    if form.n_bands > 1:
        # Half are grey, and the others tinted.
        tints = random.uniform(0.6, 1, (len(levels), 1, 1, form.n_bands)).astype(np.float32)
        tints[::2] = 1
        levels = levels[..., None] * tints
    low, high = form.levels
    return low + (high - low) * (levels if high - low < 1e30 else levels.astype(np.float64))


def _ramps(size: tuple[int, int]) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, _N_RAMPS, endpoint=False, dtype=np.float32)[:, None, None]
    rows, columns = np.indices(size, np.float32)
    return np.cos(angles) * rows + np.sin(angles) * columns


def _clutter(random: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    speckle = np.sqrt(random.standard_exponential((_N_CLUTTER, *size), np.float32))
    strengths = random.uniform(0, _STRONGEST_TEXTURE, (_N_CLUTTER, 1, 1)).astype(np.float32)
    textures = np.exp(strengths * _fields(random, _N_CLUTTER, size, _CLUTTER_GRAINS))
    return _blur(speckle, np.full((_N_CLUTTER, 2), _SPECKLE_BLUR)) * textures


def _fields(
    random: np.random.Generator, count: int, size: tuple[int, int], grains: np.ndarray | tuple
) -> np.ndarray:
    """Smooth random fields of unit variance, each of its own grain, a little longer one way."""
    finest, coarsest = np.log(grains)
    logarithms = random.uniform(finest, coarsest, (count, 1))
    logarithms = logarithms + random.uniform(-0.4, 0.4, (count, 2))
    # A coarser grain would leave only rounding error.
    sigmas = np.minimum(np.exp(logarithms), np.divide(size, 3))
    fields = _blur(random.standard_normal((count, *size), np.float32), sigmas)
    fields -= fields.mean(axis=(1, 2), keepdims=True)
    return fields / np.maximum(fields.std(axis=(1, 2), keepdims=True), 1e-12)


def _blur(images: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Each image by a Gaussian of its own two deviations, with the edges wrapped round."""
    height, width = images.shape[1:]
    down = np.exp(-2 * (np.pi * sigmas[:, :1] * fft.fftfreq(height)) ** 2).astype(np.float32)
    across = np.exp(-2 * (np.pi * sigmas[:, 1:] * fft.rfftfreq(width)) ** 2).astype(np.float32)
    return fft.irfft2(fft.rfft2(images) * (down[:, :, None] * across[:, None]), (height, width))


def _to_unit(images: np.ndarray) -> np.ndarray:
    """Each image from 0 to 1."""
    spans = np.ptp(images, axis=(1, 2), keepdims=True)
    return (images - images.min(axis=(1, 2), keepdims=True)) / np.where(spans > 0, spans, 1)
