"""What the classifiers with a shared dictionary of variations have in common."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sparsight._memory import require_memory
from sparsight.classifiers.base import (
    SHARED,
    Atoms,
    Rows,
    SparseClassifier,
    is_negligible,
    unit_rows,
)


class VariationClassifier(SparseClassifier):
    """Follows the classes' own atoms with one variation a sample, which every class may use.

    If a code leaves the classes tied, as one made of variations alone does, each variation counts
    for the class that it came from.
    """

    def _split(self, samples: Rows, classes: NDArray[np.intp]) -> tuple[Atoms, Rows]:
        """The classes' own atoms, and each sample's variation."""
        raise NotImplementedError

    def _build_atoms(self, samples: Rows, classes: NDArray[np.intp]) -> Atoms:
        require_memory(7 * samples.nbytes, f"the variations of {len(samples):,} samples")
        (own, owners, sources), variations = self._split(samples, classes)
        self.atom_origins_ = np.concatenate([owners, classes], dtype=np.int32)
        atom_classes = np.concatenate([owners, np.full(len(variations), SHARED)])
        parts = np.vstack([own, variations], dtype=samples.dtype)
        atom_samples = np.concatenate([sources, np.arange(len(samples))])
        return Atoms(unit_rows(parts * ~is_negligible(parts)), atom_classes, atom_samples)

    def _judge(self, queries: Rows, coef: csr_array) -> tuple[Rows, Rows]:
        residuals, concentration = super()._judge(queries, coef)
        best = residuals == residuals.min(axis=1, keepdims=True)
        tied = np.flatnonzero(best.sum(axis=1) > 1)
        if len(tied):
            residuals[tied] = self._score_classes(queries[tied], coef[tied], self.atom_origins_)[0]
        return residuals, concentration
