"""Sparse representation classification with an explicit sparse error."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from sparsight.classifiers.balance import BalancingClassifier
from sparsight.classifiers.base import NO_SAMPLE, SHARED, Atoms, Rows, observed
from sparsight.solvers import Codes, Dictionary

# An ADMM sweep costs in proportion to the atoms, and the active set mostly to the features.
_ADMM_ATOMS_A_FEATURE = 3
_MOST_ADMM_ATOMS = 5000


@dataclass(repr=False, eq=False, kw_only=True)
class RobustSRC(BalancingClassifier):
    """SRC for queries of which any features may be arbitrarily wrong, as occluded pixels are.

    A query is coded over the samples, a constant of either sign, and the identity. The constant
    takes up the bias of errors that are mostly too bright or too dark. Both are left in every
    class's reconstruction, and residuals are relative to the part that the samples rebuild.

    Parameters
    ----------
    identity : float
        The length of the atoms for the errors. A larger one makes errors cheaper.
    tol : float or None
        For ADMM: the relative duality gap at which it stops. Here ``method="auto"`` is ADMM, unless
        there are so many samples that the active set is faster. A mask, ``l2_penalty`` or
        ``locality`` needs the active set too, which is slow beyond about 500 features.

    The other parameters, and the attributes, are those of :class:`SRC`. The solver is the lasso.
    """

    atoms_are_independent = True

    penalty: float | None = 3e-4
    identity: float = 1.0
    tol: float | None = 0.03

    def residuals_and_signals(self, X: ArrayLike, exclude: Any = None) -> tuple[Rows, Rows]:
        queries, atoms = self._queries(X), self.dictionary_.atoms
        coef = self._code(queries, exclude).coef
        return self._balance(self._judge(queries, coef)[0]), coef[:, : len(atoms)] @ atoms

    def _build_atoms(self, samples: Rows, classes: NDArray[np.intp]) -> Atoms:
        constant = np.full(samples.shape[1], samples.shape[1] ** -0.5, samples.dtype)
        return Atoms(
            np.vstack([constant, -constant, samples]),
            np.r_[SHARED, SHARED, classes],
            np.r_[NO_SAMPLE, NO_SAMPLE, np.arange(len(samples))],
        )

    def _prepare(self, atoms: Rows) -> Dictionary:
        return Dictionary(atoms, identity=self.identity)

    def _code(self, queries: Rows, exclude: Any = None) -> Codes:
        self._refuse(solver="lasso")
        if self.penalty is None and self.max_error is None:
            raise ValueError("give exactly one of penalty and max_error")
        return super()._code(queries, exclude)

    def _lasso_method(self, queries: Rows) -> dict[str, Any]:
        n_atoms, n_features = self.dictionary_.atoms.shape
        few = n_atoms <= min(_ADMM_ATOMS_A_FEATURE * n_features, _MOST_ADMM_ATOMS)
        plain = not (self.l2_penalty or self.locality) and observed(queries) is None
        method = "admm" if self.method == "auto" and few and plain else self.method
        return {"method": method, "tol": self.tol if method == "admm" else None}

    def _judge(self, queries: Rows, coef: csr_array) -> tuple[Rows, Rows]:
        residuals, concentration = super()._judge(queries, coef)
        nobody = np.where(self.atom_classes_ == SHARED, SHARED, 0).astype(np.int32)
        # With every sample in the first class, the last is left with the shared atoms alone.
        clean = self._score_classes(queries, coef, nobody)[0].max(axis=1, keepdims=True)
        return residuals / np.where(clean > 0, clean, 1), concentration
