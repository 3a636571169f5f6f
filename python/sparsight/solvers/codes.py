"""The solvers' result."""

import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from sparsight._native import core

_REASONS = {
    core.Status.MAX_ITER: "reached max_iter; raise it",
    core.Status.INFEASIBLE: "cannot meet max_error with these atoms, and have the closest fit",
    core.Status.STALLED: "are too ill-conditioned to prove optimal; raise penalty or max_error",
}
_STATUS_NAMES = np.array([core.Status(number).name.lower() for number in range(len(_REASONS) + 1)])


@dataclass(eq=False, slots=True)
class Codes:
    """Sparse codes, with one entry a signal in every other field.

    Attributes
    ----------
    coef : csr_array of shape (n_signals, n_atoms)
        For the atoms as given, so ``coef @ atoms`` rebuilds the signals.
    residual_norm : ndarray
        The Euclidean norm of each signal less its reconstruction.
    gap : ndarray
        An upper bound on the objective's excess over its minimum. For OMP the objective is half
        the squared residual, and the minimum is taken on the chosen atoms.
    n_iter : ndarray
        Changes of the support, ADMM's iterations or Newton steps.
    status : ndarray of str
        ``"converged"``, ``"max_iter"``, ``"infeasible"`` or ``"stalled"``.
    """

    coef: sparse.csr_array
    residual_norm: NDArray[np.float64]
    gap: NDArray[np.float64]
    n_iter: NDArray[np.int64]
    status: NDArray[np.str_]

    @property
    def converged(self) -> NDArray[np.bool_]:
        return self.status == "converged"


@lru_cache(maxsize=4)
def _empty_matrix(shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array(shape)


def from_core(result: Any, shape: tuple[int, int], dtype: DTypeLike) -> Codes:
    """Wrap the core's Codes, and warn the solver's caller of signals that did not converge."""
    values, atoms, offsets, status = result.coef, result.atoms, result.offsets, result.status
    if len(values) < 2**31:
        offsets = offsets.astype(np.int32)
    else:
        atoms = atoms.astype(np.int64)
    # The constructor's checks would take a quarter of a one-signal call.
    coef = object.__new__(sparse.csr_array)
    vars(coef).update(vars(_empty_matrix(shape)))
    coef.data, coef.indices, coef.indptr = values.astype(dtype, copy=False), atoms, offsets
    if np.count_nonzero(status):
        _warn(status)
    return Codes(coef, result.residual_norm, result.gap, result.n_iter, _STATUS_NAMES.take(status))


def _warn(status: NDArray[np.uint8]) -> None:
    from sklearn.exceptions import ConvergenceWarning  # slow to import

    reasons = []
    for number in np.unique(status[status > 0]):
        rows = np.flatnonzero(status == number)
        reason = _REASONS[core.Status(number)]
        reasons.append(f"{len(rows)} of {len(status)} signals (first: row {rows[0]}) {reason}")
    warnings.warn(". ".join(reasons), ConvergenceWarning, stacklevel=4)
