"""Atoms prepared for the solvers."""

import mmap
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsight._memory import require_memory
from sparsight._native import core, thread_count
from sparsight.solvers._inputs import as_count, as_flag, as_real, as_rows

CACHE_BYTES = 256 * 2**20
MAPPED_CACHE_BYTES = 16 * 2**20


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


class Dictionary:
    """Atoms with whatever the solvers can reuse between calls.

    Norms are computed at once; the Gram matrix and packed forms by the first call that needs them.
    Any number of threads may share one dictionary. A pickle holds the atoms and options alone.

    Parameters
    ----------
    atoms : array of shape (n_atoms, n_features)
        They need not have unit length. Up to 256 MiB they are copied. A larger or memory-mapped
        array that is C-ordered float32 or float64 is used in place, and must not change afterwards.
    identity : bool or float, default False
        Follow the atoms with this multiple of the identity matrix, which is never stored. Codes
        gain ``n_features`` columns: the sparse error, which keeps both signs under ``positive``.
        A larger weight makes errors cheaper.
    gram : bool, optional
        Whether solvers use a Gram matrix. By default each call chooses by cost and memory.
    cache_bytes : int, optional
        The most memory that a Gram matrix, or a packed copy of the atoms, may take. The default is
        256 MiB, or 16 MiB for memory-mapped atoms.
    """

    def __init__(
        self,
        atoms: ArrayLike,
        *,
        identity: bool | float = False,
        gram: bool | None = None,
        cache_bytes: int | None = None,
    ) -> None:
        rows = as_rows(atoms, "atoms")
        if rows.nbytes <= CACHE_BYTES and not _is_mapped(rows):
            rows = rows.copy()
        self.identity = as_real(
            int(identity) if isinstance(identity, bool | np.bool_) else identity, "identity"
        )
        self.gram = None if gram is None else as_flag(gram, "gram")
        self.cache_bytes = None if cache_bytes is None else as_count(cache_bytes, "cache_bytes")
        gram_bytes = len(rows) ** 2 * rows.itemsize
        if CACHE_BYTES < gram_bytes <= (self.cache_bytes or 0) and self.gram is not False:
            require_memory(gram_bytes, f"a Gram matrix of {len(rows):,} atoms", "lower cache_bytes")
        rows = rows.view()
        rows.flags.writeable = False
        self._prepare(rows, reused=True, n_threads=thread_count())

    @classmethod
    def _for_call(cls, atoms: "Dictionary | ArrayLike", n_threads: int) -> "Dictionary":
        """The given dictionary, or one that borrows a bare array for the length of a call."""
        if isinstance(atoms, Dictionary):
            return atoms
        self = cls.__new__(cls)
        self.identity, self.gram, self.cache_bytes = 0.0, None, None
        self._prepare(as_rows(atoms, "atoms"), reused=False, n_threads=n_threads)
        return self

    def _prepare(self, rows: NDArray[np.floating], *, reused: bool, n_threads: int) -> None:
        self._atoms = rows
        cache_bytes = self.cache_bytes
        if cache_bytes is None:
            cache_bytes = MAPPED_CACHE_BYTES if _is_mapped(rows) else CACHE_BYTES
        self._core = core.Dictionary(
            self._atoms, self.identity, cache_bytes, self.gram, reused, n_threads
        )

    @property
    def atoms(self) -> NDArray[np.floating]:
        """The stored atoms, read-only."""
        return self._atoms

    @property
    def n_features(self) -> int:
        return self._atoms.shape[1]

    @property
    def n_atoms(self) -> int:
        """The number of columns in a code, which counts the identity block."""
        return len(self._atoms) + (self.n_features if self.identity else 0)

    def __reduce__(self) -> tuple[Any, ...]:
        options = {"identity": self.identity, "gram": self.gram, "cache_bytes": self.cache_bytes}
        return partial(Dictionary, **options), (self._atoms,)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        block = " + identity" if self.identity else ""
        return f"<Dictionary of {len(self._atoms)} x {self.n_features} {self._atoms.dtype}{block}>"
