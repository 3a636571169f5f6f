"""Frames that are 32 times overcomplete, on which neighbouring atoms are nearly parallel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning

from reference.frames import FRAMES, noisy_signals
from reference.sparse_coding import objective
from sparsight.solvers import lasso, omp

every_frame = pytest.mark.parametrize("name", FRAMES)


def least_l1_norm(atoms, signal):
    return linprog(np.ones(2 * len(atoms)), A_eq=np.c_[atoms.T, -atoms.T], b_eq=signal).fun


@every_frame
@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("method", ["active-set", "homotopy"])
def test_basis_pursuit_and_tiny_levels_converge(name, noise, method, dtype):
    atoms = FRAMES[name](64, 32).astype(dtype)
    signals = noisy_signals(atoms, 12, noise).astype(dtype)
    norms = []
    for options in ({"max_error": 0}, {"max_error": 1e-6}, {"penalty": 1e-7}):
        codes = lasso(atoms, signals, method=method, **options)
        assert_array_equal(codes.status, "converged")
        assert np.linalg.norm(signals - codes.coef @ atoms.astype(float), axis=1).max() < 2e-5
        norms.append(abs(codes.coef).sum(axis=1))
    assert_allclose(norms[1:], [norms[0], norms[0]], rtol=1e-3)


@every_frame
def test_basis_pursuit_agrees_with_a_linear_programme(name):
    atoms = FRAMES[name](64, 32)
    (signal,) = noisy_signals(atoms, 1)
    assert abs(lasso(atoms, signal, max_error=0).coef).sum() == pytest.approx(
        least_l1_norm(atoms, signal), 1e-6
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@every_frame
def test_more_steps_never_give_a_much_worse_code(name):
    atoms = FRAMES[name](64, 32)
    signals = noisy_signals(atoms, 4)
    least = objective(atoms, signals, lasso(atoms, signals, 1e-7).coef, 1e-7)
    earlier = np.full(4, 0.5)
    for max_iter in range(100, 1300, 150):
        codes = lasso(atoms, signals, 1e-7, max_iter=max_iter)
        reached = objective(atoms, signals, codes.coef, 1e-7)
        assert (reached <= 1.01 * earlier).all()
        assert (reached - least <= codes.gap + 1e-15).all()
        assert "infeasible" not in lasso(atoms, signals, max_error=0, max_iter=max_iter).status
        earlier = reached


@pytest.mark.parametrize("solve", [lasso, omp])
def test_a_bound_that_only_rounding_misses_is_not_infeasible(solve):
    atoms, signals = np.float32([[1, 0.3], [1, 0.30003]]), np.float32([[0.1, 1]])
    with pytest.warns(ConvergenceWarning, match="ill-conditioned"):
        assert solve(atoms, signals, max_error=0).status == "stalled"
