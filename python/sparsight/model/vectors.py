"""Feature vectors in place of images: telling them apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sparsight.solvers._inputs import as_rows


def as_vectors(X: Any) -> np.ndarray | None:
    """Checked rows (n, d), or None if `X` is not a table of numbers."""
    if issparse(X):
        X = X.toarray()
    elif isinstance(X, Sequence) and len(X) > 0 and np.ndim(X[0]) == 1:
        if len({np.shape(row) for row in X}) > 1:
            raise ValueError("the feature vectors differ in length, or are mixed with images")
    elif not hasattr(X, "__array__") or np.ndim(X := np.asarray(X)) != 2:
        return None
    rows = np.asarray(X)
    if rows.size == 0:
        raise ValueError(
            f"there are no feature vectors: the array has {len(rows)} row(s) of {rows.shape[1]} "
            f"feature(s) (shape={rows.shape}) while a minimum of 1 is required."
        )
    rows = as_rows(np.abs(rows) if rows.dtype.kind == "c" else rows, "feature vectors")
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise ValueError(f"feature vector {bad[0]} holds NaN or infinity")
    return rows


def are_vectors(samples: Any) -> bool:
    """For checked images or vectors."""
    return samples[0].ndim == 1
