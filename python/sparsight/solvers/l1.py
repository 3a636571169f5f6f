"""l1 minimisation in its penalised, error-constrained and equality forms."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparsight._native import core
from sparsight.solvers import _inputs
from sparsight.solvers._batch import Batch
from sparsight.solvers.codes import Codes, from_core
from sparsight.solvers.dictionary import Dictionary

_METHODS = {
    "auto": core.Method.ACTIVE_SET,
    "active-set": core.Method.ACTIVE_SET,
    "homotopy": core.Method.HOMOTOPY,
    "admm": core.Method.ADMM,
}
_FORMS = {"penalty": core.Form.PENALTY, "max_error": core.Form.MAX_ERROR}


def lasso(
    atoms: Dictionary | ArrayLike,
    signals: ArrayLike,
    penalty: ArrayLike | None = None,
    ridge: float = 0.0,
    weights: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    initial: Any = None,
    *,
    max_error: ArrayLike | None = None,
    positive: bool = False,
    method: str = "auto",
    exclude: Any = None,
    max_iter: int | None = None,
    tol: float | None = None,
    n_threads: int | None = None,
) -> Codes:
    """Code each signal ``y`` with the smallest l1 norm. Give ``penalty`` or ``max_error``.

    Parameters
    ----------
    atoms : Dictionary or array of shape (n_atoms, n_features)
    signals : array of shape (n_signals, n_features)
        Either may be a sparse matrix, which is made dense.
    penalty : float or array of shape (n_signals,), optional
        Minimise ``1/2 |y - x @ atoms|^2 + penalty sum(weights |x|) + ridge/2 |x|^2``.
    ridge : float, default 0
        With a penalty, this makes the elastic net.
    weights : array of shape (n_atoms,) or (n_signals, n_atoms), optional
        They are 1 by default. An atom of weight zero is not penalised.
    mask : boolean array of shape (n_features,) or (n_signals, n_features), optional
        True where a feature is observed. The others are left out of the fit, and may hold NaN.
    initial : Codes, or array or sparse matrix of shape (n_signals, n_atoms), optional
        Codes that the exact methods start from. They change only the time taken.
    max_error : float or array of shape (n_signals,), optional
        Minimise ``sum(weights |x|)`` subject to ``|y - x @ atoms| <= max_error``. Zero asks for
        equality.
    positive : bool, default False
        Allow no negative coefficients.
    method : {"auto", "active-set", "homotopy", "admm"}
        The first three are exact, and ``"auto"`` is the active set, the fastest. ADMM takes no
        ridge, weights or mask.
    exclude : boolean array or sparse matrix of shape (n_signals, n_atoms), optional
        True where a signal may not use an atom.
    max_iter : int, optional
        A limit on changes of the support, or on ADMM's iterations, for each signal.
    tol : float, optional
        For ADMM, the duality gap at which it stops, relative to the objective: 1e-4 by default.
    n_threads : int, optional
        The results do not depend on it. -1 means all, as the default does.

    Returns
    -------
    Codes
        They are float32 if atoms and signals both are, and float64 otherwise.

    Warns
    -----
    ConvergenceWarning
        If any signal's status is not ``"converged"``.

    Examples
    --------
    >>> lasso(np.eye(3), [3.0, 0.5, 0.5], 1.0, weights=[1, 1, 0]).coef.toarray()
    array([[2. , 0. , 0.5]])
    """
    if (penalty is None) == (max_error is None):
        raise ValueError("give exactly one of penalty and max_error")
    form, level = ("penalty", penalty) if max_error is None else ("max_error", max_error)
    batch = Batch(atoms, signals, exclude, mask, n_threads)
    levels = _inputs.as_reals(level, form)[:, None]
    (result,) = _solve(
        batch, form, levels, ridge, weights, initial, positive, method, max_iter, tol
    )
    return from_core(result, batch.shape, batch.dtype)


def lasso_path(
    atoms: Dictionary | ArrayLike,
    signals: ArrayLike,
    penalties: Iterable[ArrayLike] | None = None,
    ridge: float = 0.0,
    weights: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    initial: Any = None,
    *,
    max_errors: Iterable[ArrayLike] | None = None,
    positive: bool = False,
    method: str = "auto",
    exclude: Any = None,
    max_iter: int | None = None,
    tol: float | None = None,
    n_threads: int | None = None,
) -> list[Codes]:
    """Run :func:`lasso` at each of several penalties or error bounds, with warm starts.

    Parameters
    ----------
    penalties, max_errors : list
        Give one of them. Each entry is a number, or an array with one for each signal. A signal's
        levels are solved from the largest down, starting from ``initial``.

    The other parameters are those of :func:`lasso`.

    Returns
    -------
    list of Codes
        One for each entry, in the order given.

    Examples
    --------
    >>> [codes.coef.nnz for codes in lasso_path(np.eye(3), [3.0, 2.0, 1.0], [2.5, 0.5])]
    [1, 3]
    """
    form, given = ("penalty", penalties) if max_errors is None else ("max_error", max_errors)
    if not isinstance(given, Iterable) or (penalties is not None and max_errors is not None):
        raise ValueError("give exactly one of penalties and max_errors, as a list of numbers")
    batch = Batch(atoms, signals, exclude, mask, n_threads)
    columns = [_inputs.as_reals(level, form) for level in given]
    if len(lengths := {len(column) for column in columns} - {1}) > 1:
        raise ValueError(
            f"each {form} must be a number, or one for each signal, got lengths {lengths}"
        )
    levels = np.column_stack(np.broadcast_arrays(*columns)) if columns else np.empty((1, 0))
    results = _solve(batch, form, levels, ridge, weights, initial, positive, method, max_iter, tol)
    return [from_core(result, batch.shape, batch.dtype) for result in results]


def _solve(
    batch: Batch,
    form: str,
    levels: NDArray[np.float64],
    ridge: float,
    weights: ArrayLike | None,
    initial: Any,
    positive: bool,
    method: str,
    max_iter: int | None,
    tol: float | None,
) -> list[Any]:
    return core.lasso_path(
        *batch.arguments,
        levels,
        _FORMS[form],
        _inputs.as_flag(positive, "positive"),
        _inputs.as_choice(method, "method", _METHODS),
        None if max_iter is None else _inputs.as_count(max_iter, "max_iter"),
        None if tol is None else _inputs.as_real(tol, "tol"),
        _inputs.as_real(ridge, "ridge"),
        _inputs.as_weights(weights, batch.shape),
        _inputs.as_initial(initial, batch.shape),
        batch.n_threads,
    )
