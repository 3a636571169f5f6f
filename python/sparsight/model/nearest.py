"""How far queries are from the nearest of some atoms."""

import numpy as np
from scipy.sparse import csr_array

from sparsight.classifiers.base import unit_rows
from sparsight.solvers import Dictionary, omp


class NearestAtom:
    """One step of OMP finds it, on the solvers' own threads, which BLAS's would compete with.

    OMP goes by the size of a correlation, whatever its sign. So every unit row gets a further
    coordinate of 1, which turns a cosine c into (c + 1) / 2, and that is never negative.
    """

    def __init__(self, atoms: np.ndarray):
        self._dictionary = Dictionary(_lifted(atoms), gram=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self._dictionary.n_atoms, self._dictionary.n_features - 1

    def distances(
        self, signals: np.ndarray, exclude: csr_array | None = None, n_threads: int | None = None
    ) -> np.ndarray:
        """The sine of each signal's angle to its nearest atom; 1 for a right angle or more."""
        codes = omp(self._dictionary, _lifted(signals), 1, exclude=exclude, n_threads=n_threads)
        cosines = np.clip(2 * codes.coef.sum(axis=1, dtype=np.float64) - 1, 0, 1)
        return np.sqrt(1 - cosines**2)


def _lifted(rows: np.ndarray) -> np.ndarray:
    """A zero row stays zero. Single precision is enough to compare directions."""
    units = unit_rows(rows if rows.dtype.kind == "f" else rows.astype(float))
    return np.hstack([units, units.any(axis=1, keepdims=True)], dtype=np.float32)
