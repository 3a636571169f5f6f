"""Overcomplete frames with unit atoms, whose neighbours are nearly parallel."""

import numpy as np


def _unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def cosines(n_features, redundancy):
    count = n_features * redundancy
    return _unit(np.cos(np.pi * np.outer(np.arange(count), np.arange(n_features) + 0.5) / count))


def fourier(n_features, redundancy):
    count = n_features * redundancy // 2
    angles = np.pi * np.outer(np.arange(count) + 0.5, np.arange(n_features)) / count
    return _unit(np.vstack([np.cos(angles), np.sin(angles)]))


def wavelets(n_features, redundancy):
    """Mexican hats at four scales, shifted by fractions of a sample."""
    centres = np.linspace(0, n_features - 1, n_features * redundancy // 4)
    offsets = np.arange(n_features) - centres[:, None]
    squares = np.vstack([(offsets / scale) ** 2 for scale in (0.7, 2, 4, 8)])
    return _unit((1 - squares) * np.exp(-squares / 2))


def gabor(n_features, redundancy):
    """Gaussian windows at 16 places, times cosines and sines."""
    times = np.arange(n_features)
    centres = np.linspace(0, n_features - 1, 16)
    windows = np.exp(-(((times - centres[:, None]) / (n_features / 8)) ** 2) / 2)
    return _unit((windows[:, None] * fourier(n_features, redundancy)[::16]).reshape(-1, n_features))


FRAMES = {frame.__name__: frame for frame in (cosines, fourier, wavelets, gabor)}


def noisy_signals(atoms, count, noise=0.02, seed=0):
    """Unit signals of five atoms, plus this share of noise."""
    rng = np.random.default_rng(seed)
    clean = [rng.integers(1, 4, 5) @ atoms[rng.choice(len(atoms), 5)] for _ in range(count)]
    return _unit(_unit(clean) + noise * _unit(rng.standard_normal((count, atoms.shape[1]))))
