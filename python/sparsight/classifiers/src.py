"""Sparse representation classification."""

import numpy as np
from numpy.typing import NDArray

from sparsight.classifiers.balance import BalancingClassifier
from sparsight.classifiers.base import Atoms, Rows


class SRC(BalancingClassifier):
    """Sparse representation classification (Wright, Yang, Ganesh, Sastry and Ma, 2009).

    A query is coded over the training samples, and the class whose part of the code rebuilds it
    best wins. Samples and queries are scaled to unit length, so ``penalty`` and ``max_error`` mean
    the same in any units.

    Parameters
    ----------
    solver : {"lasso", "omp", "group"}
        The last is the group lasso with a group for each class. It takes ``penalty`` alone.
    penalty, max_error, positive, method
        For :func:`sparsight.solvers.lasso`. With neither of the first two, the penalty is 0.05.
    l2_penalty : float
        The lasso's ``ridge``, which makes it an elastic net.
    locality : float
        The lasso charges each sample its distance from the query to this power.
    n_nonzero, max_error, selection, positive
        For :func:`sparsight.solvers.omp`. With neither of the first two, it picks 10 atoms.
    n_threads : int, optional
    balanced : bool
        Make up for a class that has under half as many samples as the largest, and so rebuilds
        even its own queries less well: its residuals are raised to a power above 1.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    dictionary_ : Dictionary
        The training samples at unit length, in their order.
    atom_classes_ : ndarray of shape (n_atoms,)
        Each atom's index into ``classes_``.
    atom_samples_ : ndarray of shape (n_atoms,)
        The training sample that each atom was made from, or -1 if there is no one such sample.
    """

    atoms_are_independent = True

    def _build_atoms(self, samples: Rows, classes: NDArray[np.intp]) -> Atoms:
        return Atoms(samples, classes, np.arange(len(samples)))
