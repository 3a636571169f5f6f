"""Orthogonal matching pursuit, for single signals and for sets."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsight._native import core
from sparsight.solvers import _inputs
from sparsight.solvers._batch import Batch
from sparsight.solvers.codes import Codes, from_core
from sparsight.solvers.dictionary import Dictionary

_SELECTIONS = {"correlation": core.Selection.CORRELATION, "residual": core.Selection.RESIDUAL}


def omp(
    atoms: Dictionary | ArrayLike,
    signals: ArrayLike,
    n_nonzero: ArrayLike | None = None,
    positive: bool = False,
    mask: ArrayLike | None = None,
    *,
    max_error: ArrayLike | None = None,
    selection: str = "correlation",
    exclude: Any = None,
    n_threads: int | None = None,
) -> Codes:
    """Code each signal by adding one atom at a time and refitting by least squares.

    It stops at ``n_nonzero`` atoms or at ``max_error``, whichever comes first, and earlier if no
    atom can improve the fit.

    Parameters
    ----------
    atoms : Dictionary or array of shape (n_atoms, n_features)
    signals : array of shape (n_signals, n_features)
    n_nonzero : int or array of shape (n_signals,), optional
    positive : bool, default False
        Allow no negative coefficients. An atom whose coefficient falls to zero leaves the code.
    mask : boolean array of shape (n_features,) or (n_signals, n_features), optional
        True where a feature is observed. Atoms are chosen and fitted on those features alone.
    max_error : float or array of shape (n_signals,), optional
        A bound on the residual's norm, not its square.
    selection : {"correlation", "residual"}
        Add the atom at the smallest angle to the residual, or the one that leaves the smallest
        residual. Neither depends on the atoms' lengths.
    exclude, n_threads
        As for :func:`lasso`.

    Returns
    -------
    Codes

    Warns
    -----
    ConvergenceWarning
        If the atoms cannot meet ``max_error`` for some signal.

    Examples
    --------
    >>> omp(np.eye(3), [1.0, -3.0, 2.0], 1, positive=True).coef.toarray()
    array([[0., 0., 2.]])
    """
    batch = Batch(atoms, signals, exclude, mask, n_threads)
    result = _solve(batch, None, n_nonzero, max_error, selection, positive)
    return from_core(result, batch.shape, batch.dtype)


def simultaneous_omp(
    atoms: Dictionary | ArrayLike,
    signals: ArrayLike,
    sets: ArrayLike,
    n_nonzero: int | None = None,
    *,
    max_error: float | None = None,
    selection: str = "correlation",
    exclude: Any = None,
    n_threads: int | None = None,
) -> Codes:
    """Run :func:`omp` on sets of signals, so that the signals of a set share their atoms.

    Parameters
    ----------
    atoms : Dictionary or array of shape (n_atoms, n_features)
    signals : array of shape (n_signals, n_features)
    sets : array of shape (n_signals,)
        A label for each signal, in any order.
    n_nonzero : int, optional
        The most atoms for a set.
    max_error : float, optional
        A bound on the root of the sum of a set's squared residuals.
    selection : {"correlation", "residual"}
        Add the atom, taken at unit length, with the largest sum of squared products with the set's
        residuals, or the one that leaves the smallest sum of squared residuals.
    exclude, n_threads
        As for :func:`lasso`. An atom that one signal excludes is excluded from its set.

    Returns
    -------
    Codes
        A row for each signal. The signals of a set share their status.

    Examples
    --------
    >>> simultaneous_omp(np.eye(2), [[2.0, 1.0], [1.0, 4.0]], [0, 0], 1).coef.toarray()
    array([[0., 1.],
           [0., 4.]])
    """
    batch = Batch(atoms, signals, exclude, None, n_threads)
    result = _solve(batch, _inputs.as_labels(sets, "sets"), n_nonzero, max_error, selection, False)
    return from_core(result, batch.shape, batch.dtype)


def _solve(
    batch: Batch,
    sets: NDArray[np.int64] | None,
    n_nonzero: ArrayLike | None,
    max_error: ArrayLike | None,
    selection: str,
    positive: bool,
) -> Any:
    return core.omp(
        *batch.arguments,
        sets,
        None if n_nonzero is None else _inputs.as_counts(n_nonzero, "n_nonzero"),
        None if max_error is None else _inputs.as_reals(max_error, "max_error"),
        _inputs.as_choice(selection, "selection", _SELECTIONS),
        _inputs.as_flag(positive, "positive"),
        batch.n_threads,
    )
