"""Turns the solvers' arguments into what the core takes. The core checks their values."""

import math
import numbers
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sparsight._memory import require_memory
from sparsight.solvers.codes import Codes

Pattern = tuple[NDArray[np.int64], NDArray[np.int32]]
Choice = TypeVar("Choice")


def as_dense(values: Any, name: str) -> NDArray[Any]:
    if type(values) is np.ndarray or not sparse.issparse(values):
        return np.asarray(values)
    require_memory(values.dtype.itemsize * math.prod(values.shape), f"making the {name} dense")
    return values.toarray()


def as_rows(values: Any, name: str) -> NDArray[np.floating]:
    """A C-ordered float32 or float64 matrix, which is ``values`` itself if that already is one."""
    array = as_dense(values, name)
    if array.ndim != 2:
        raise ValueError(f"{name} must have shape (n_{name}, n_features), got {array.shape}")
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, got {array.dtype}")
    dtype = np.float32 if array.dtype.char == "f" else np.float64
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return np.array(array, dtype=dtype, order="C")


def as_signals(signals: Any) -> NDArray[np.floating]:
    """Like :func:`as_rows`, but a single vector counts as one signal."""
    array = as_dense(signals, "signals")
    return as_rows(array[None] if array.ndim == 1 else array, "signals")


def _one_or_each(values: Any, name: str, shape: tuple[int, int], columns: str) -> NDArray[Any]:
    """A matrix with one row for all signals, or one for each."""
    array = as_dense(values, name)
    if array.shape not in (shape, shape[1:], (1, shape[1])):
        raise ValueError(
            f"{name} must have shape ({columns},) or (n_signals, {columns}) = {shape}, "
            f"got {array.shape}"
        )
    return np.atleast_2d(array)


def as_weights(weights: Any, shape: tuple[int, int]) -> NDArray[np.floating] | None:
    if weights is None:
        return None
    return as_rows(_one_or_each(weights, "weights", shape, "n_atoms"), "weights")


def as_mask(mask: Any, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """True at the features that are observed."""
    array = _one_or_each(mask, "mask", shape, "n_features")
    if array.dtype != bool and not np.isin(array, (0, 1)).all():
        raise ValueError("mask must hold True or 1 at observed features, and False or 0 elsewhere")
    return np.ascontiguousarray(array, bool)


def as_labels(labels: Any, name: str) -> NDArray[np.int64]:
    """Integers that are equal where the labels are."""
    array = np.asarray(labels)
    if array.ndim != 1:
        raise ValueError(f"{name} must be a list of labels, got shape {array.shape}")
    if array.dtype.kind == "f" and (array != np.round(array)).any():
        raise ValueError(f"{name} must hold integers or names, got fractions or NaN")
    integers = array if array.dtype.kind in "biu" else np.unique(array, return_inverse=True)[1]
    return integers.astype(np.int64)


def as_reals(values: Any, name: str) -> NDArray[np.float64]:
    """One number for all signals or one for each, as a vector."""
    if isinstance(values, float) or np.ndim(values) == 0:
        return np.array([as_real(values, name)])
    return _as_vector(values, name, "iuf", "a number").astype(np.float64)


def as_counts(values: Any, name: str) -> NDArray[np.intp]:
    """One integer for all signals or one for each, as a vector."""
    if isinstance(values, int) or np.ndim(values) == 0:
        return np.array([as_count(values, name)], np.intp)
    return _as_vector(values, name, "iu", "an integer").astype(np.intp)


def _as_vector(values: Any, name: str, kinds: str, entry: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in kinds):
        raise ValueError(
            f"{name} must be {entry}, or one for each signal, "
            f"got {array.dtype} of shape {array.shape}"
        )
    return array


def pattern_of(matrix: sparse.csr_array) -> Pattern:
    """The offsets and column indices of a matrix's stored entries."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)


def _as_sparse(values: Any, name: str, shape: tuple[int, int]) -> sparse.csr_array:
    """A copy of a dense or sparse matrix with a row for each signal, in canonical form."""
    matrix: Any = values if sparse.issparse(values) else np.asarray(values)
    if shape[0] == 1 and matrix.shape == shape[1:]:
        matrix = matrix.reshape(shape)
    if matrix.shape != shape:
        raise ValueError(
            f"{name} must have shape (n_signals, n_atoms) = {shape}, got {matrix.shape}"
        )
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got {matrix.dtype}")
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def as_exclusions(exclude: Any, shape: tuple[int, int]) -> Pattern | None:
    return None if exclude is None else pattern_of(_as_sparse(exclude, "exclude", shape))


def as_initial(initial: Any, shape: tuple[int, int]) -> tuple[Pattern, NDArray[Any]] | None:
    if initial is None:
        return None
    matrix = _as_sparse(initial.coef if isinstance(initial, Codes) else initial, "initial", shape)
    return pattern_of(matrix), matrix.data.astype(np.float64)


def as_real(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, (float, numbers.Real)):
        raise ValueError(f"{name} must be a number, got {value!r}")
    return float(value)


def as_weight(value: Any, name: str, *, allow_zero: bool = False) -> float:
    """A finite positive number, for the solvers that are not in the core."""
    weight = as_real(value, name)
    if not (0 < weight < np.inf or (allow_zero and weight == 0)):
        raise ValueError(f"{name} must be {'zero or ' * allow_zero}positive, got {value!r}")
    return weight


def as_count(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise ValueError(f"{name} must be an integer, got {value!r}")
    return max(-(2**62), min(int(value), 2**62))


def as_flag(value: Any, name: str) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def as_choice(value: Any, name: str, choices: Mapping[str, Choice]) -> Choice:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return choices[value]
