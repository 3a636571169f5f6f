"""The group lasso."""

from typing import Any

from numpy.typing import ArrayLike

from sparsight._native import core
from sparsight.solvers import _inputs
from sparsight.solvers._batch import Batch
from sparsight.solvers.codes import Codes, from_core
from sparsight.solvers.dictionary import Dictionary


def group_lasso(
    atoms: Dictionary | ArrayLike,
    signals: ArrayLike,
    groups: ArrayLike,
    penalty: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    exclude: Any = None,
    max_iter: int | None = None,
    n_threads: int | None = None,
) -> Codes:
    """Code each signal with few groups of atoms.

    It minimises ``1/2 |y - x @ atoms|^2 + penalty sum_g |x_g|``, where ``|x_g|`` is the Euclidean
    norm of a group's coefficients. The solution is exact, as that of :func:`lasso` is.

    Parameters
    ----------
    atoms : Dictionary or array of shape (n_atoms, n_features)
    signals : array of shape (n_signals, n_features)
    groups : array of shape (n_atoms,)
        A label for each atom, in any order.
    penalty : float or array of shape (n_signals,)
    mask, exclude, n_threads
        As for :func:`lasso`.
    max_iter : int, optional
        A limit on sweeps and Newton steps for each signal.

    Returns
    -------
    Codes

    Warns
    -----
    ConvergenceWarning
        If any signal's status is not ``"converged"``.

    Examples
    --------
    >>> atoms = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    >>> group_lasso(atoms, [3.0, 4.0, 2.0], [0, 0, 1], 2.5).coef.toarray()
    array([[1.5, 2. , 0. ]])
    """
    batch = Batch(atoms, signals, exclude, mask, n_threads)
    result = core.group_lasso(
        *batch.arguments,
        _inputs.as_labels(groups, "groups"),
        _inputs.as_reals(penalty, "penalty"),
        None if max_iter is None else _inputs.as_count(max_iter, "max_iter"),
        batch.n_threads,
    )
    return from_core(result, batch.shape, batch.dtype)
