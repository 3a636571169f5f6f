"""Simulated radar chips and scenes of vehicles, for the demo."""

import numpy as np
from scipy import ndimage

from sparsight.datasets.boxes import Scene

# Each vehicle's bright parts: along and across its axis, the middle and the half length, in pixels.
_VEHICLES: dict[str, list[tuple[float, ...]]] = {
    "truck": [(0, 0, 19, 4), (14, 0, 5, 6)],
    "tank": [(0, 0, 11, 8), (17, 0, 8, 1.5)],
    "radar": [(0, 0, 12, 2.5), (0, 0, 2.5, 12)],
}
_CHIP = 112
_SHADOW_LENGTH, _SHADOW_LEVEL, _TARGET_LEVEL, _TREE_LEVEL = 24, 0.2, 5, 1.8
_GROUND_LEVEL = 35


def simulate_chips(shots: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """So many 8-bit chips of each of three vehicles, at any heading, and their labels."""
    random = np.random.default_rng([seed, 0])
    labels = np.repeat(list(_VEHICLES), shots)
    return np.array([_speckled(random, _vehicle(random, label)) for label in labels]), labels


def simulate_scene(size: tuple[int, int] = (720, 1008), count: int = 12, seed: int = 0) -> Scene:
    """Fields and trees with so many of those vehicles among them."""
    random = np.random.default_rng([seed, 1])
    fields = ndimage.gaussian_filter(random.standard_normal(size), 20)
    trees = ndimage.gaussian_filter(random.standard_normal(size), 6)
    ground = np.exp(0.15 * fields / fields.std())
    levels = ground * _lit(trees > 2.2 * trees.std(), _TREE_LEVEL)
    grid = np.array(size) // (_CHIP + 32)
    places = np.unravel_index(random.choice(grid.prod(), count, replace=False), grid)
    corners = np.transpose(places) * (_CHIP + 32) + random.integers(32, size=(count, 2))
    labels = np.resize(list(_VEHICLES), count)
    for (top, left), label in zip(corners, labels, strict=True):
        inside = np.s_[top : top + _CHIP, left : left + _CHIP]
        levels[inside] = ground[inside] * _vehicle(random, label)
    boxes = np.hstack([corners[:, ::-1], corners[:, ::-1] + _CHIP])
    return Scene(_speckled(random, levels), boxes, labels)


def _vehicle(random: np.random.Generator, label: str) -> np.ndarray:
    heading = random.uniform(0, 2 * np.pi)
    y, x = np.indices((_CHIP, _CHIP)) - _CHIP / 2
    along = x * np.cos(heading) + y * np.sin(heading)
    across = y * np.cos(heading) - x * np.sin(heading)
    parts = [(abs(along - a) < c) & (abs(across - b) < d) for a, b, c, d in _VEHICLES[label]]
    return _lit(np.any(parts, axis=0), _TARGET_LEVEL)


def _lit(bodies: np.ndarray, level: float) -> np.ndarray:
    """Bright bodies whose shadows fall upwards, on a ground of 1."""
    shadows = ndimage.maximum_filter1d(bodies, _SHADOW_LENGTH, 0, origin=-_SHADOW_LENGTH // 2)
    return np.where(bodies, level, np.where(shadows, _SHADOW_LEVEL, 1))


def _speckled(random: np.random.Generator, levels: np.ndarray) -> np.ndarray:
    magnitudes = levels * np.sqrt(random.standard_exponential(levels.shape))
    return (_GROUND_LEVEL * ndimage.gaussian_filter(magnitudes, 0.6)).clip(0, 255).astype(np.uint8)
