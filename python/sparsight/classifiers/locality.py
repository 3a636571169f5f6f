"""Weights that make a code prefer the atoms near its query (Lu, Min, Gui, Zhu and Lei, 2013)."""

import numpy as np
from numpy.typing import NDArray

from sparsight._memory import require_memory
from sparsight.solvers import Dictionary
from sparsight.solvers._inputs import as_weight

# Nearer atoms count as this far, so that a copy of the query is cheap but not free.
_LEAST_DISTANCE = 0.05
# Beyond this power, the weights would span more than the solvers take.
_MOST_LOCALITY = 20


def locality_weights(
    dictionary: Dictionary,
    queries: NDArray[np.floating],
    mask: NDArray[np.bool_] | None,
    locality: float,
) -> NDArray[np.floating] | None:
    """Each unit atom's distance from each unit query, to the power `locality`. Errors weigh 1."""
    if not as_weight(locality, "locality", allow_zero=True):
        return None
    if locality > _MOST_LOCALITY:
        raise ValueError(f"locality must be at most {_MOST_LOCALITY}, got {locality}")
    atoms = dictionary.atoms
    n_bytes = 3 * len(queries) * dictionary.n_atoms * atoms.itemsize
    require_memory(n_bytes, f"the weights of {len(queries):,} queries", "pass fewer at a time")
    cosines = np.asarray(queries) @ atoms.T
    if mask is not None:
        cosines /= np.sqrt(mask @ np.square(atoms).T).clip(1e-10)
    weights = np.maximum(2 - 2 * cosines, _LEAST_DISTANCE**2) ** (locality / 2)
    return np.pad(weights, ((0, 0), (0, dictionary.n_atoms - len(atoms))), constant_values=1)
