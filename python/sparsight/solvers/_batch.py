"""The arguments that every sparse solver shares."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsight._native import thread_count
from sparsight.solvers._inputs import as_exclusions, as_mask, as_signals
from sparsight.solvers.dictionary import Dictionary


class Batch:
    """A call's atoms, signals, exclusions and mask as the core takes them, and its codes' form."""

    def __init__(
        self,
        atoms: Dictionary | ArrayLike,
        signals: ArrayLike,
        exclude: Any,
        mask: ArrayLike | None,
        n_threads: int | None,
    ) -> None:
        self.n_threads = thread_count(n_threads)
        dictionary = Dictionary._for_call(atoms, self.n_threads)
        rows = as_signals(signals)
        self.shape = (len(rows), dictionary.n_atoms)
        self.dtype = np.promote_types(dictionary.atoms.dtype, rows.dtype)
        observed = None if mask is None else as_mask(mask, rows.shape)
        arrays = (rows, as_exclusions(exclude, self.shape), observed)
        self.arguments = (dictionary._core, arrays)
