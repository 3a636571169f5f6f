"""SRC over dictionaries that a low-rank decomposition has cleaned.

Errors are sparse among pixels, not among principal components. So these classifiers come before any
PCA, which can then be fitted to their ``dictionary_.atoms`` and applied to their `clean` queries.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsight.classifiers.base import (
    NO_SAMPLE,
    Atoms,
    Rows,
    SparseClassifier,
    is_negligible,
    unit_rows,
)
from sparsight.solvers import lowrank
from sparsight.solvers._inputs import as_weight
from sparsight.solvers.ridge import ridge_coder


@dataclass(repr=False, eq=False, kw_only=True)
class CleaningClassifier(SparseClassifier):
    """Codes queries over cleaned samples."""

    tol: float = lowrank.TOLERANCE

    def clean(self, X: ArrayLike) -> Rows:
        """The queries as they are coded: at unit length, and corrected if the method does that."""
        return self._queries(X)


@dataclass(repr=False, eq=False, kw_only=True)
class CorrectingClassifier(CleaningClassifier):
    """Passes queries through the linear map that best takes the samples to their cleaned forms."""

    ridge: float = 1e-3

    def _learn_projection(self, samples: Rows, clean: Rows) -> None:
        self.projection_ = (ridge_coder(samples, as_weight(self.ridge, "ridge")), clean)

    def _queries(self, X: ArrayLike) -> Rows:
        queries = super()._queries(X)
        coder, clean = self.projection_
        return unit_rows(np.linalg.multi_dot([queries, coder.T, clean]))

    def _masked_queries(self, X: ArrayLike, mask: ArrayLike | None) -> Rows:
        if mask is not None:
            raise ValueError(f"{type(self).__name__} takes no mask: its map needs every feature")
        return self._queries(X)


@dataclass(repr=False, eq=False, kw_only=True)
class LR(CleaningClassifier):
    """SRC over each class's low-rank part, for training samples with some gross errors.

    Each class is split by robust PCA, with a penalty on overlap between classes (Chen, Wei and
    Wang, 2012).

    Parameters
    ----------
    error_weight : float
        The price of the errors' l1 norm, in units of ``1 / sqrt(max(class size, n_features))``.
        A higher one cleans less.
    incoherence : float
        The price of overlap between classes. Zero gives plain robust PCA.
    tol : float
        Where the decomposition stops. From 1e-4 up it runs in float32, several times faster.

    The other parameters, and the attributes, are those of :class:`SRC`.
    """

    error_weight: float = 2.0
    incoherence: float = 0.1

    def _build_atoms(self, samples: Rows, classes: NDArray[np.intp]) -> Atoms:
        clean = lowrank.robust_components(
            samples, classes, self.error_weight, self.incoherence, self.tol
        )
        return Atoms(unit_rows(_restore_erased(clean, samples)), classes, np.arange(len(samples)))


@dataclass(repr=False, eq=False, kw_only=True)
class DLRR(CorrectingClassifier):
    """SRC over each class's low-rank representation by itself (Chen and Yi, 2014).

    Queries first pass through the linear map that best takes the samples to their cleaned forms.

    Parameters
    ----------
    error_weight : float
        The price of each sample's error norm. A sample that the rest of its class cannot represent
        is treated as an error if this is below 1.
    incoherence : float
        The price of overlap between classes.
    ridge : float
        The penalty on the map's squared norm.
    tol : float
        As in :class:`LR`.

    The other parameters, and the attributes, are those of :class:`SRC`.

    Attributes
    ----------
    projection_ : tuple of two ndarrays of shape (n_samples, n_features)
        The map, as ``query @ projection_[0].T @ projection_[1]``.
    """

    error_weight: float = 0.9
    incoherence: float = 0.1

    def _build_atoms(self, samples: Rows, classes: NDArray[np.intp]) -> Atoms:
        clean = lowrank.self_representation(
            samples, classes, self.error_weight, self.incoherence, self.tol
        )
        clean = _restore_erased(clean, samples)
        self._learn_projection(samples, clean)
        return Atoms(unit_rows(clean), classes, np.arange(len(samples)))


@dataclass(repr=False, eq=False, kw_only=True)
class SDD(CorrectingClassifier):
    """SRC over the class-specific part of a dictionary, without its shared part and sparse errors.

    Each sample is its class's prototype, plus a variation from one low-rank set, plus a sparse
    error. Queries pass through the linear map that best takes the samples to their prototypes, and
    are coded over the prototypes.

    Parameters
    ----------
    error_weight : float
        The price of the training errors' l1 norm, in units of ``1 / sqrt(max(X.shape))``.
    ridge : float
        The penalty on the map's squared norm.
    tol : float
        As in :class:`LR`.

    The other parameters are those of :class:`SRC`, and the attributes those of :class:`DLRR`.
    """

    error_weight: float = 2.0

    def _build_atoms(self, samples: Rows, classes: NDArray[np.intp]) -> Atoms:
        prototypes, _ = lowrank.prototypes_and_variations(
            samples, classes, self.error_weight, self.tol
        )
        prototypes = prototypes.astype(samples.dtype)
        self._learn_projection(samples, prototypes[classes])
        count = len(prototypes)
        return Atoms(unit_rows(prototypes), np.arange(count), np.full(count, NO_SAMPLE))


def _restore_erased(clean: Rows, samples: Rows) -> Rows:
    """A sample that was judged all error stays as it is, or a small class could lose every atom."""
    return np.where(is_negligible(clean), samples, clean.astype(samples.dtype))
