"""Pooled codes of a picture's patches, over dictionaries learnt from the training pictures."""

from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from sparsight._native import core, thread_count
from sparsight.features._cells import cell_edges
from sparsight.features._records import as_blocks, as_records
from sparsight.features.texture import middle_weights
from sparsight.learning import DictionaryLearning

# Patches to learn from: so many a picture, within these bounds.
_EACH, _FEWEST, _MOST = 256, 2048, 16_384
_BATCH = 512

_PATCH_SIDE, _PATCH_ATOMS, _PATCH_THRESHOLD = 6, 128, 0.25
# A patch whose variance is below this is not brought up to full contrast.
_FAINT_VARIANCE = 1e-3
# Whitening adds this share of the mean variance to each.
_WHITENING_FLOOR = 0.1

_CELL_ATOMS, _CELL_THRESHOLD = 256, 0.7
# A further coordinate of each standardised cell. Cosines then depend on its length too.
_LIFT = 0.7


class PatchCodes(TransformerMixin, BaseEstimator):
    """Replace two blocks of `FeatureBlocks` by pooled codes over learnt dictionaries.

    "patches" becomes the codes of whitened 6x6 patches in each quarter of the picture, and "texture
    cells" those of the cells in all of it. The atoms come from `DictionaryLearning`. A code is a
    soft threshold of the correlations with them, which is one product and classifies as well as the
    lasso's (Coates and Ng, 2011). Labels are not used.

    Parameters
    ----------
    n_threads : int, optional

    Attributes
    ----------
    patch_filters_ : ndarray of shape (128, 36 * channels)
        Atoms, with the whitening folded in.
    cell_atoms_ : ndarray of shape (256, values + 1)
    cell_mean_ : ndarray of shape (values,)
    cell_scale_ : float
    """

    def __init__(self, *, n_threads: int | None = None):
        self.n_threads = n_threads

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        """Learn both dictionaries from records of `FeatureBlocks`."""
        blocks = as_blocks(X)
        patches = _sample(blocks["patches"], _PATCH_SIDE)
        patches -= patches.mean(axis=1, keepdims=True)
        patches /= np.sqrt(np.sum(patches**2 + _FAINT_VARIANCE, axis=1, keepdims=True))
        whitener = _whitener(patches)
        self.patch_filters_ = self._atoms(patches @ whitener, _PATCH_ATOMS, 0.3, False) @ whitener

        cells = _sample(blocks["texture cells"], 1)
        self.cell_mean_: np.ndarray = cells.mean(axis=0)
        self.cell_scale_ = max(float(np.sqrt(cells.var(axis=0).sum())), 1e-3)
        lift = np.full((len(cells), 1), _LIFT, np.float32)
        lifted = np.hstack([(cells - self.cell_mean_) / self.cell_scale_, lift])
        lifted /= np.linalg.norm(lifted, axis=1, keepdims=True)
        self.cell_atoms_ = self._atoms(lifted, _CELL_ATOMS, 0.2, True)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return records whose blocks are all flat."""
        check_is_fitted(self)
        blocks = as_blocks(X)
        for name, code in (("patches", self._code_patches), ("texture cells", self._code_cells)):
            raw = blocks[name]
            parts = [code(raw[batch].astype(np.float32)) for batch in gen_batches(len(raw), _BATCH)]
            blocks[name] = np.sqrt(np.concatenate(parts))
        return as_records(blocks)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing: records are no tables."""
        return self

    def _atoms(self, signals: np.ndarray, count: int, penalty: float, positive: bool) -> np.ndarray:
        if np.linalg.norm(signals, axis=1).max() < 2 * penalty:  # Flat pictures teach nothing.
            return np.zeros((count, signals.shape[1]), np.float32)
        learner = DictionaryLearning(
            count, penalty, 1024, positive=positive, n_threads=self.n_threads
        )
        return learner.fit(signals).components_

    def _code_patches(self, pictures: np.ndarray) -> np.ndarray:
        count, length = self.patch_filters_.shape
        side = pictures.shape[1] - _PATCH_SIDE + 1
        coder = self.patch_filters_, np.zeros(count, np.float32), np.zeros(length, np.float32)
        rule = True, True, length * _FAINT_VARIANCE, _PATCH_THRESHOLD
        return self._pool(pictures, _PATCH_SIDE, (*coder, *rule), np.ones((side, side)), 2)

    def _code_cells(self, cells: np.ndarray) -> np.ndarray:
        lift = _LIFT * self.cell_scale_
        coder = self.cell_atoms_[:, :-1].copy(), lift * self.cell_atoms_[:, -1], self.cell_mean_
        rule = False, False, lift**2, _CELL_THRESHOLD
        return self._pool(cells, 1, (*coder, *rule), middle_weights(cells.shape[1], 0.6), 1)

    def _pool(
        self, maps: np.ndarray, side: int, coder: tuple[Any, ...], weights: np.ndarray, grid: int
    ) -> np.ndarray:
        """`coder` holds the fields of the core's PatchCoder."""
        edges = cell_edges(len(weights), len(weights), None, grid)
        shares = (weights / weights.sum()).astype(np.float32)
        return core.pooled_patch_codes(
            maps, side, *coder, shares, *edges, thread_count(self.n_threads)
        )


def _sample(maps: np.ndarray, side: int) -> np.ndarray:
    """Seeded patches of maps (n, height, width, channels), as rows."""
    windows = sliding_window_view(maps, (side, side), axis=(1, 2))
    count = int(np.clip(_EACH * len(maps), _FEWEST, _MOST))
    places = np.random.default_rng(0).integers(windows.shape[:3], size=(count, 3))
    patches = np.moveaxis(windows[tuple(places.T)], 1, 3)
    return patches.reshape(count, -1).astype(np.float32)


def _whitener(patches: np.ndarray) -> np.ndarray:
    """The symmetric matrix that evens out the patches' variances, and leaves a mean square of 1."""
    variances, axes = np.linalg.eigh((patches.T @ patches).astype(np.float64) / len(patches))
    gains = 1 / (variances + _WHITENING_FLOOR * variances.mean() + 1e-9)
    gains /= max(float(variances @ gains), 1)
    return ((axes * np.sqrt(gains)) @ axes.T).astype(np.float32)
