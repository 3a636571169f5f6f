"""The state of online dictionary learning, and its step."""

import numpy as np
from numpy.typing import NDArray

from sparsight._memory import require_memory
from sparsight._native import core
from sparsight.solvers import Codes

Rows = NDArray[np.floating]

# A batch's weight is the number of signals seen so far to this power, so that codes from early,
# poor atoms fade. About the last fifth of the signals then count.
_FORGETTING = 4
# The statistics are brought back to unit weight before they can leave float32's range.
_MOST_WEIGHT = 1e4
# An atom is replaced once this many times `n_atoms` signals in a row have passed it over.
_PATIENCE = 8


def as_unit_atoms(rows: Rows, positive: bool) -> tuple[Rows, NDArray[np.bool_]]:
    """The rows as atoms, and which of them are usable because they are not zero."""
    rows = np.maximum(rows, 0) if positive else rows
    norms = np.linalg.norm(rows.astype(np.float64), axis=1)
    return (rows / np.where(norms > 0, norms, 1)[:, None]).astype(rows.dtype), norms > 0


class OnlineLearner:
    """Unit atoms, with the weighted sums X'X and X'Y over the codes X of the signals Y so far."""

    def __init__(self, atoms: Rows) -> None:
        n_atoms = len(atoms)
        require_memory(n_atoms**2 * atoms.itemsize, f"learning {n_atoms:,} atoms")
        self.atoms = atoms
        self.code_products = np.zeros((n_atoms, n_atoms), atoms.dtype)
        self.signal_products = np.zeros_like(atoms)
        self.n_seen = 0
        self.last_used = np.zeros(n_atoms, np.int64)  # as a value of n_seen
        self.weight = 1.0
        self.squared_unit = 0.0  # the statistics are kept in these units

    def step(self, signals: Rows, codes: Codes, positive: bool, n_threads: int) -> None:
        """Learn from a batch and its codes over the present atoms."""
        self._raise_weight(len(signals))
        coef = codes.coef
        self.last_used[coef.indices] = self.n_seen
        if coef.nnz:
            core.learn_from_codes(
                self.atoms,
                self.code_products,
                self.signal_products,
                signals,
                coef.indptr,
                coef.indices,
                coef.data,
                self._weight_in_units_of(coef.data),
                positive,
                n_threads,
            )
        self._replace_unused(signals, codes.residual_norm, positive)

    def _raise_weight(self, batch_size: int) -> None:
        growth = (1 + batch_size / max(self.n_seen, batch_size)) ** _FORGETTING
        self.n_seen += batch_size
        self.weight *= growth
        if self.weight > _MOST_WEIGHT:
            self._scale_statistics(1 / self.weight)
            self.weight = 1.0

    def _weight_in_units_of(self, coef: Rows) -> float:
        """The weight over the largest squared coefficient so far, so that any units will do."""
        peak = float(np.abs(coef).max()) ** 2
        if peak > 1e4 * self.squared_unit:
            self._scale_statistics(self.squared_unit / peak)
            self.squared_unit = peak
        return self.weight / self.squared_unit

    def _scale_statistics(self, factor: float) -> None:
        for products in (self.code_products, self.signal_products):
            products *= factor
            products *= np.abs(products) > 1e-25  # subnormal numbers are slow

    def _replace_unused(self, signals: Rows, errors: Rows, positive: bool) -> None:
        """Atoms that nothing uses become the signals that are fitted worst."""
        unused = np.flatnonzero(self.n_seen - self.last_used > _PATIENCE * len(self.atoms))
        if not len(unused):
            return
        worst = np.argsort(-errors, kind="stable")[: len(unused)]
        atoms, usable = as_unit_atoms(signals[worst], positive)
        unused = unused[: np.count_nonzero(usable)]
        self.atoms[unused] = atoms[usable]
        self.code_products[unused] = self.code_products[:, unused] = 0
        self.signal_products[unused] = 0
        self.last_used[unused] = self.n_seen
