"""Seeded properties of the solvers on dictionaries that are made to be awkward."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from reference.awkward import KINDS, PROBLEMS
from reference.sparse_coding import objective
from sparsight.solvers import Dictionary, lasso, omp

cases = given(
    positive=st.booleans(), method=st.sampled_from(["active-set", "homotopy"]), **PROBLEMS
)


def largest_slopes(atoms, residuals, positive):
    slopes = residuals @ atoms.T
    return np.maximum(slopes, 0 if positive else -slopes).max(axis=1)


@pytest.mark.parametrize("kind", KINDS)
@cases
def test_penalised_codes_meet_the_optimality_conditions(kind, seed, n, m, positive, gram, method):
    rng = np.random.default_rng(seed)
    atoms, signals = KINDS[kind](rng, n, m), rng.integers(-2, 3, (3, m))
    penalty = 10 ** rng.uniform(-3, 0)
    codes = lasso(Dictionary(atoms, gram=gram), signals, penalty, positive=positive, method=method)
    coef = codes.coef.toarray()
    residuals = signals - coef @ atoms
    assert largest_slopes(atoms, residuals, positive).max() <= penalty * (1 + 1e-7)
    active = (residuals @ atoms.T)[coef != 0]
    assert_allclose(active, penalty * np.sign(coef[coef != 0]), rtol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@cases
def test_constrained_codes_close_the_duality_gap(kind, seed, n, m, positive, gram, method):
    rng = np.random.default_rng(seed)
    atoms = KINDS[kind](rng, n, m)
    signal = rng.random(len(atoms)) ** 9 @ atoms
    bound = np.linalg.norm(signal) * 10 ** rng.uniform(-3, -0.1)
    options = {"max_error": bound, "positive": positive, "method": method}
    coef = lasso(Dictionary(atoms, gram=gram), signal, **options).coef.toarray()
    residual = signal - coef @ atoms
    assert np.linalg.norm(residual) <= bound
    # Scaled until no slope exceeds 1, the residual is feasible for the dual problem.
    dual_value = residual @ signal - bound * np.linalg.norm(residual)
    assert_allclose(
        np.abs(coef).sum() * largest_slopes(atoms, residual, positive), dual_value, 1e-7
    )


@pytest.mark.parametrize("kind", KINDS)
@given(identity=st.sampled_from([0, 0.3]), **PROBLEMS)
def test_the_reported_gap_covers_the_loss_in_float32(kind, seed, n, m, gram, identity):
    rng = np.random.default_rng(seed)
    atoms, signals = KINDS[kind](rng, n, m).astype(np.float32), rng.integers(-2, 3, (3, m))
    atoms[np.abs(atoms) < 1e-25] = 0  # shorter float32 atoms are refused
    penalty, positive = 10 ** rng.uniform(-3, 0), bool(rng.integers(2))
    columns = np.vstack([atoms, identity * np.eye(m)]) if identity else atoms.astype(float)

    def solve(dtype, method):
        dictionary = Dictionary(atoms.astype(dtype), identity=identity, gram=gram and not identity)
        codes = lasso(dictionary, signals.astype(dtype), penalty, positive=positive, method=method)
        coef = codes.coef.toarray().astype(float)
        squares = ((signals - coef @ columns) ** 2).sum(axis=1)
        return squares / 2 + penalty * np.abs(coef).sum(axis=1), codes.gap

    least, _ = solve(np.float64, "homotopy")
    reached, gap = solve(np.float32, "active-set")
    assert_allclose(reached, least, rtol=1e-4)
    assert (reached - least <= gap + 1e-10 * least).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", KINDS)
@given(positive=st.booleans(), **PROBLEMS)
def test_admm_bounds_its_loss_even_when_cut_short(kind, seed, n, m, gram, positive):
    rng = np.random.default_rng(seed)
    atoms, signal = KINDS[kind](rng, n, m), rng.integers(-2, 3, m)
    penalty = 10 ** rng.uniform(-5, 0)
    exact = lasso(Dictionary(atoms, gram=gram), signal, penalty, positive=positive)
    codes = lasso(atoms, signal, penalty, positive=positive, method="admm", max_iter=300)
    least, reached = (objective(atoms, signal, each.coef, penalty) for each in (exact, codes))
    # On near twins, its basis is orthogonal to three digits, and so its gap is good to six.
    assert reached - least <= codes.gap + 1e-6 * reached
    assert not codes.converged[0] or reached - least <= 1e-4 * reached


@pytest.mark.parametrize("kind", KINDS)
@given(selection=st.sampled_from(["correlation", "residual"]), **PROBLEMS)
def test_omp_takes_the_best_atom_and_fits_it_exactly(kind, seed, n, m, gram, selection):
    rng = np.random.default_rng(seed)
    atoms, signal = KINDS[kind](rng, n, m), rng.standard_normal(m)
    dictionary = Dictionary(atoms, gram=gram)
    units = atoms / np.linalg.norm(atoms, axis=1, keepdims=True).clip(1e-300)
    support, residual = [], signal
    for size in range(1, 9):
        coef = omp(dictionary, signal, size, selection=selection).coef
        gains = np.abs(units @ residual)
        if coef.nnz < size:
            assert gains.max() < 1e-7
            break
        # Beyond this, the checks' own rounding is too large.
        if np.linalg.cond(units[coef.indices]) > 1e4:
            break
        if selection == "residual":
            basis = np.linalg.qr(units[support].T)[0]
            distances = np.linalg.norm(units - units @ basis @ basis.T, axis=1)
            gains /= np.maximum(distances, 1e-5)
        (added,) = np.setdiff1d(coef.indices, support)
        assert gains[added] >= gains.max() * (1 - 1e-5) - 1e-9
        support, residual = coef.indices, (signal - coef @ atoms)[0]
        assert_allclose(units[support] @ residual, 0, atol=1e-9)


def test_admm_admits_that_it_cannot_tell_twins_apart():
    atoms, signal = np.array([[1, 0], [1, 1e-7]]), np.array([0, 1])
    assert lasso(atoms, signal, 1e-8).residual_norm[0] == pytest.approx(0.2, rel=1e-3)
    with pytest.warns(ConvergenceWarning, match="too ill-conditioned"):
        codes = lasso(atoms, signal, 1e-8, method="admm")
    assert objective(atoms, signal, codes.coef, 1e-8) - codes.gap <= 0.18
