from functools import cache

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from reference.awkward import KINDS, PROBLEMS
from reference.sparse_coding import group_minimum, group_objective
from sparsight.solvers import Dictionary, group_lasso, lasso

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
SHUFFLED = np.random.default_rng(0).permutation(150)
GROUPS = {
    "pairs": SHUFFLED // 2,
    "tens": np.arange(150) // 10,
    "uneven": -7 * np.sqrt(SHUFFLED).astype(int),
    "one": np.zeros(150, int),
}


@pytest.fixture
def tolerance(dtype):
    return 1e-4 if dtype == np.float32 else 1e-8


@pytest.fixture(scope="module")
def minima(problem):
    @cache
    def solve(name, penalty):
        return [group_minimum(problem.atoms, y, GROUPS[name], penalty) for y in problem.signals]

    return solve


@pytest.mark.parametrize("penalty", [0.5, 0.003])
@pytest.mark.parametrize("name", GROUPS)
def test_agrees_with_cvxpy(problem, minima, name, penalty, dtype, gram, tolerance):
    atoms = Dictionary(problem.atoms.astype(dtype), gram=gram)
    codes = group_lasso(atoms, problem.signals.astype(dtype), GROUPS[name], penalty)
    reached = group_objective(problem.atoms, problem.signals, codes.coef, GROUPS[name], penalty)
    assert codes.coef.dtype == dtype
    assert_allclose(reached, minima(name, penalty), rtol=tolerance)
    assert (codes.gap <= tolerance * reached).all()
    residuals = problem.signals - codes.coef @ problem.atoms
    assert_allclose(codes.residual_norm, np.linalg.norm(residuals, axis=1), atol=1e-12)


def test_agrees_with_cvxpy_on_coherent_chips(chips, dtype, tolerance):
    groups = np.arange(len(chips.atoms)) // 31
    codes = group_lasso(chips.atoms.astype(dtype), chips.signals.astype(dtype), groups, 0.01)
    expected = [group_minimum(chips.atoms, y, groups, 0.01) for y in chips.signals]
    assert_allclose(
        group_objective(chips.atoms, chips.signals, codes.coef, groups, 0.01), expected, tolerance
    )


@pytest.mark.parametrize("kind", KINDS)
@given(**PROBLEMS)
def test_codes_meet_the_optimality_conditions(kind, seed, n, m, gram):
    rng = np.random.default_rng(seed)
    atoms, signals = KINDS[kind](rng, n, m), rng.integers(-2, 3, (2, m))
    groups = rng.integers(1 + len(atoms) // rng.choice([1, 4, 30]), size=len(atoms))
    penalties = 10 ** rng.uniform(-3, 0, 2)
    mask = rng.random((2, m)) < 0.7 if rng.integers(2) else None
    exclude = rng.random((2, len(atoms))) < rng.choice([0, 0.1])
    prepared = Dictionary(atoms, gram=gram)
    coef = group_lasso(
        prepared, signals, groups, penalties, mask=mask, exclude=exclude
    ).coef.toarray()
    assert not coef[exclude].any()
    residuals = (signals - coef @ atoms) * (1 if mask is None else mask)
    scaled = residuals @ atoms.T * ~exclude / penalties[:, None]
    for group in np.unique(groups):
        for part, correlations in zip(
            coef[:, groups == group], scaled[:, groups == group], strict=True
        ):
            assert np.linalg.norm(correlations) <= 1 + 1e-4
            if part.any():
                assert_allclose(correlations, part / np.linalg.norm(part), atol=1e-4)


@pytest.mark.parametrize("identity", [0, 0.5])
@pytest.mark.parametrize("penalty", [0.05, 1e-6])
def test_groups_of_one_are_the_lasso(problem, penalty, identity):
    atoms = Dictionary(problem.atoms, identity=identity)
    codes = group_lasso(atoms, problem.signals, np.arange(atoms.n_atoms), penalty)
    assert_allclose(
        codes.coef.toarray(), lasso(atoms, problem.signals, penalty).coef.toarray(), atol=1e-7
    )


@pytest.mark.parametrize("max_iter", [1, 2])
def test_the_gap_covers_a_code_that_is_cut_short(problem, minima, max_iter):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        codes = group_lasso(
            problem.atoms, problem.signals, GROUPS["tens"], 0.003, max_iter=max_iter
        )
    reached = group_objective(problem.atoms, problem.signals, codes.coef, GROUPS["tens"], 0.003)
    loss = reached - minima("tens", 0.003)
    assert ((loss > 0) & (loss <= codes.gap)).all()
    assert_array_equal(codes.n_iter, max_iter)


def test_empty_codes_and_named_groups():
    atoms, names = [[1, 0], [0, 0], [0, 1]], ["a", "a", "b"]
    codes = group_lasso(atoms, [[0, 0], [0.3, 0.4], [3, 0.4]], names, 0.5)
    assert_allclose(codes.coef.toarray(), [[0, 0, 0], [0, 0, 0], [2.5, 0, 0]])
    assert_allclose(codes.residual_norm[:2], [0, 0.5])
    assert group_lasso(atoms, np.empty((0, 2)), names, 0.5).coef.shape == (0, 3)


@pytest.mark.parametrize("name", GROUPS)
def test_threads_change_nothing(problem, name):
    signals = np.random.default_rng(0).standard_normal((20, 21))
    one, three = (
        group_lasso(problem.atoms, signals, GROUPS[name], 0.3, n_threads=n) for n in (1, 3)
    )
    assert_array_equal(one.coef.toarray(), three.coef.toarray())
