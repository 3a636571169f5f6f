"""Many kinds of feature from one picture."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches

from sparsight._native import core, thread_count
from sparsight.features._bands import band_names, false_colour, has_bands, merge_bands
from sparsight.features._images import ImagesLike, ImageTransformer, check_images, empty
from sparsight.features._records import as_blocks, as_records
from sparsight.features.deep import DeepFeatures
from sparsight.features.gabor import Gabor
from sparsight.features.geometry import Resample
from sparsight.features.intensity import Logarithm, to_grey
from sparsight.features.ranks import Ranks
from sparsight.features.texture import (
    CELLS,
    N_OWN,
    SCALES,
    blurred,
    describe_cells,
    middle_weights,
    opponents,
)

#: The side at which the built-in features see a picture, or half of it for a tiny one.
SIDE = 128
# So few pictures stay in cache through NumPy's passes.
_BATCH = 32


class FeatureBlocks(ImageTransformer):
    """Describe pictures in several ways at once, for `PatchCodes` and `BlockWeights`.

    Pictures have one size and levels from 0 to 255, as `Frame` gives them. The result has a record
    for each, with a field for each block. A field's name starts with its kind: edges, texture,
    patches, colour, pixels, ranks or network. Bands that are not colours are seen in false colour
    by those kinds. They also give the kind spectrum, and a kind each, such as band-5.

    Parameters
    ----------
    network : DeepFeatures, optional
        With ``depths`` set. Its blocks join the built-in ones.
    n_threads : int, optional
    """

    def __init__(self, network: DeepFeatures | None = None, *, n_threads: int | None = None):
        self.network = network
        self.n_threads = n_threads

    def fit(self, X: ImagesLike, y: object = None) -> Self:
        """Load the network, if there is one."""
        if self.network is not None:
            self.network.fit(X)
        return self

    def transform(self, X: ImagesLike) -> np.ndarray:
        """Return a record array of shape (n,)."""
        pictures = check_images(X, n_threads=self.n_threads)
        if isinstance(pictures, list):
            raise ValueError("the images differ in size; put a Frame step before FeatureBlocks")
        deep = {} if self.network is None else as_blocks(self.network.transform(pictures))
        for batch in gen_batches(len(pictures), _BATCH):
            own = {name: block[batch] for name, block in deep.items()}
            part = as_records(self._built_in(pictures[batch]) | own)
            if batch.start == 0:
                records = empty((len(pictures),), part.dtype)
            records[batch] = part
        return records

    def _built_in(self, pictures: np.ndarray) -> dict[str, np.ndarray]:
        threads = thread_count(self.n_threads)

        def shrink(images: np.ndarray, side: int) -> np.ndarray:
            return Resample(side, dtype=np.float32, n_threads=threads).transform(images)

        def gabor(images: np.ndarray, scales: int, grid: int, **options: Any) -> np.ndarray:
            return np.asarray(
                Gabor(scales, grid=grid, n_threads=threads, **options).transform(images)
            )

        def covariance(maps: np.ndarray, side: int, stride: int, floor: float) -> np.ndarray:
            return core.patch_log_covariances(_with_channels(maps), side, stride, floor, threads)

        large = shrink(pictures, SIDE if max(pictures.shape[1:3]) > SIDE // 4 else SIDE // 2)
        large /= 255
        bands = _describe_bands(shrink(large, 64), gabor) if has_bands(large) else {}
        large = false_colour(large) if bands else large
        small = shrink(large, 32)
        colours = opponents(shrink(small, CELLS))
        grey = to_grey(large)
        medium = shrink(grey, 64)
        octaves = gabor(grey, SCALES, CELLS, sigma=np.pi, spacing=2, max_frequency=2.4)
        cells = describe_cells(octaves, colours)
        lines = gabor(medium, 3, CELLS, sigma=0.6 * np.pi, spacing=2)
        shading = gabor(np.asarray(Logarithm(0.004).transform(medium)), 4, 8, sigma=np.pi)
        own = cells[..., : N_OWN + colours.shape[1]]
        return {
            "edges": _unit(np.sqrt(blurred(lines, 1)[..., 1::2, 1::2])),
            "edges in any light": _unit(shading),
            "texture cells": cells.astype(np.float16),
            "texture covariance": covariance(own, 1, 1, 3e-3),
            "texture directions": covariance(
                np.moveaxis(np.sqrt(octaves[:, 8:]), 1, 3), 1, 1, 1e-5
            ),
            "texture grain": covariance(large, 3 if large.ndim == 4 else 5, 2, 1e-6),
            "patches": _with_channels(small).astype(np.float16),
            "colour": _histogram(colours),
            "pixels": _unit(colours[:, 0] - colours[:, :1].mean(axis=(2, 3))[..., None]),
            "ranks": _unit(shrink(Ranks(32, bright=0.1).transform(to_grey(small)), 16)),
        } | bands


def _describe_bands(
    pictures: np.ndarray, gabor: Callable[..., np.ndarray]
) -> dict[str, np.ndarray]:
    """Each band has blocks of its own, so that one that tells can outweigh many that do not."""
    count, side = pictures.shape[:2]
    spectra = np.moveaxis(pictures, 3, 1).reshape(count, -1, side * side)
    merged = merge_bands(pictures)
    maps = gabor(merged, 4, 4, sigma=np.pi, spacing=2)
    maps = maps.reshape(count, merged.shape[3], 4, -1, 16)
    planes = np.moveaxis(merged, 3, 0)
    blocks = {
        "spectrum": spectra @ middle_weights(side, 0.6).ravel(),
        "spectrum covariance": core.patch_log_covariances(_with_channels(merged), 1, 1, 1e-5, 1),
    }
    for band, name in enumerate(band_names(pictures.shape[3])):
        cells = planes[band].reshape(count, 16, side // 16, 16, -1).mean(axis=(2, 4))
        energies = np.log(maps[:, band].mean(axis=3) + 1e-3)
        blocks[f"{name} levels"] = np.sqrt(_shares(cells.reshape(count, -1), 12).mean(axis=2))
        blocks[f"{name} mean"] = np.sqrt(_shares(cells.mean(axis=(1, 2))[:, None], 8)[..., 0])
        blocks[f"{name} texture"] = np.sort(energies, axis=2).reshape(count, -1)
        blocks[f"{name} edges"] = _unit(np.sqrt(maps[:, band]))
        blocks[f"{name} pixels"] = _unit(cells - cells.mean(axis=(1, 2), keepdims=True))
    return blocks


def _with_channels(images: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(images if images.ndim == 4 else images[..., None])


def _unit(block: np.ndarray) -> np.ndarray:
    """Flat, at unit length; what is only rounding error stays small."""
    rows = block.reshape(len(block), -1)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-3)


def _histogram(colours: np.ndarray) -> np.ndarray:
    """The square roots of a smooth histogram of brightness and tint, mostly of the middle."""
    count, n_channels, side, _ = colours.shape
    values, weights = colours.reshape(count, n_channels, -1), middle_weights(side, 0.4).ravel()
    if n_channels == 1:
        return np.sqrt((_shares(values[:, 0], 12) * weights).sum(axis=2))
    # Most tints are faint, so the bins are finest near grey.
    tints = 0.5 + np.sign(values[:, 1:]) * np.sqrt(np.abs(values[:, 1:])) / 1.6
    pairs = (_shares(values[:, 0], 5) * weights)[:, :, None] * _shares(tints[:, 0], 9)[:, None]
    bins = pairs.reshape(count, -1, side * side) @ _shares(tints[:, 1], 9).swapaxes(1, 2)
    return np.sqrt(bins.reshape(count, -1))


def _shares(values: np.ndarray, n_bins: int) -> np.ndarray:
    """How values (n, m) from 0 to 1 are split between their two nearest bins: (n, n_bins, m)."""
    places = values.clip(0, 1)[:, None] * (n_bins - 1)
    return np.maximum(1 - np.abs(places - np.arange(n_bins, dtype=np.float32)[:, None]), 0)
