"""The atoms and signals that the solver benchmarks run on, all with rows of unit length."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from sparsight.datasets import Dataset, load, read_image, split_by_protocol
from sparsight.features import Crop, Resample
from sparsight.learning import DictionaryLearning


@dataclass(frozen=True)
class Problem:
    name: str
    atoms: np.ndarray
    signals: np.ndarray

    def astype(self, dtype: str) -> "Problem":
        return Problem(self.name, self.atoms.astype(dtype), self.signals.astype(dtype))

    def __str__(self) -> str:
        n_atoms, n_features = self.atoms.shape
        return f"{self.name} {n_atoms:,} x {n_features:,}, {len(self.signals):,} signals"


def unit_rows(images: np.ndarray) -> np.ndarray:
    return normalize(images.reshape(len(images), -1).astype(np.float64))


@cache
def _chips(data: Path) -> tuple[np.ndarray, np.ndarray]:
    split = split_by_protocol(data / "mstar", "mstar-paper")
    train, test = (
        Crop(80).transform(Dataset.read(part).images) for part in (split.train, split.test)
    )
    return train, test


def mstar(data: Path) -> Problem:
    """The first paper's features: the central 80x80 pixels at 20x20."""
    return Problem("MSTAR", *(unit_rows(Resample(20).transform(part)) for part in _chips(data)))


@cache
def shifted_mstar(data: Path) -> Problem:
    """Nine shifts of each training chip, square-rooted, at 32x32, projected to 200 features."""

    def features(chips: np.ndarray, top: int, left: int) -> np.ndarray:
        window = np.sqrt(chips[:, top : top + 64, left : left + 64], dtype=np.float32)
        rows = Resample(32).transform(window).reshape(len(chips), -1)
        return rows - rows.mean(axis=1, keepdims=True)

    train, test = _chips(data)
    atoms = np.vstack([features(train, top, left) for top in (6, 8, 10) for left in (6, 8, 10)])
    pca = PCA(200, svd_solver="covariance_eigh").fit(atoms)
    signals = pca.transform(features(test, 8, 8))
    return Problem("shifted MSTAR", unit_rows(pca.transform(atoms)), unit_rows(signals))


@cache
def _faces(data: Path) -> np.ndarray:
    return np.asarray(load(data / "CroppedYale").images)


def faces(data: Path, size: tuple[int, int]) -> Problem:
    """Every other face of Extended Yale B as an atom, and the rest as signals."""
    rows = unit_rows(Resample(size).transform(_faces(data)))
    return Problem("Yale B", rows[::2], rows[1::2])


@cache
def photograph_patches(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """Random 8x8 patches less their means: 153,600 of six photographs, and 20,000 of two others."""
    rng = np.random.default_rng(0)

    def draw(files: list[Path], count: int) -> np.ndarray:
        windows = [sliding_window_view(read_image(file), (8, 8)).reshape(-1, 64) for file in files]
        rows = rng.choice(np.vstack(windows), count, replace=False).astype(np.float64)
        return unit_rows(rows - rows.mean(axis=1, keepdims=True)).astype(np.float32)

    files = sorted((data / "kodak").glob("*.png"))
    return draw(files[:6], 153600), draw(files[6:], 20000)


@cache
def patches(data: Path) -> Problem:
    """256 atoms that were learnt from other photographs."""
    train, test = photograph_patches(data)
    return Problem("patches", DictionaryLearning(256).fit(train).components_, test)


def grouped_gaussian() -> Problem:
    """Each signal is four groups of eight neighbouring atoms, plus noise."""
    rng = np.random.default_rng(0)
    atoms = unit_rows(rng.standard_normal((1024, 256)))
    used = rng.random((500, 128)).argsort(axis=1) < 4
    planted = (rng.standard_normal((500, 1024)) * used.repeat(8, axis=1)) @ atoms
    return Problem("Gaussian", atoms, _with_noise(planted, rng))


def _with_noise(planted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return unit_rows(unit_rows(planted) + unit_rows(rng.standard_normal(planted.shape)) / 3)


def gaussian(n_atoms: int, n_features: int, n_signals: int) -> Problem:
    """Each signal is up to ten atoms, plus noise of a third of their length."""
    rng = np.random.default_rng(0)
    atoms = unit_rows(rng.standard_normal((n_atoms, n_features), dtype=np.float32))
    planted = sum(
        rng.standard_normal((n_signals, 1)) * atoms[rng.integers(n_atoms, size=n_signals)]
        for _ in range(min(10, n_features // 5))
    )
    return Problem("Gaussian", atoms, _with_noise(planted, rng))
