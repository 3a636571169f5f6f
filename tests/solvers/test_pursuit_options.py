"""OMP with signs, masks, limits for each signal, and sets of signals."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from reference.awkward import KINDS, PROBLEMS
from reference.sparse_coding import positive_pursuit, pursuit
from sparsight.solvers import Dictionary, omp, simultaneous_omp

MASK = np.random.default_rng(1).random((4, 21)) > 0.3


@pytest.fixture(params=["correlation", "residual"])
def selection(request):
    return request.param


@pytest.fixture
def atol(dtype):
    return 1e-4 if dtype == np.float32 else 1e-10


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("identity", [0, 0.5])
def test_a_mask_leaves_features_out(problem, selection, dtype, atol, identity, count):
    atoms = Dictionary(problem.atoms.astype(dtype), identity=identity)
    signals = np.where(MASK, problem.signals, np.nan).astype(dtype)[:count]
    coef = omp(atoms, signals, 6, mask=MASK[:count], selection=selection).coef.toarray()
    for own, signal, seen in zip(coef, problem.signals, MASK, strict=False):
        columns = np.vstack([problem.atoms, identity * np.eye(21)])[:, seen]
        visible = columns.any(axis=1)
        expected = pursuit(columns[visible], signal[seen], 6, selection=selection)
        assert_allclose(own[visible[: len(own)]], expected, atol=atol)


@pytest.mark.parametrize("masked", [False, True])
def test_positive_codes_refit_by_non_negative_least_squares(selection, dtype, atol, masked):
    rng = np.random.default_rng(0)
    atoms, signals = (rng.integers(0, 64, (count, 21)) / 64 for count in (80, 12))
    mask = MASK[0] if masked else np.ones(21, bool)
    options = {"mask": mask if masked else None, "selection": selection}
    codes = omp(atoms.astype(dtype), signals.astype(dtype), 7, positive=True, **options)
    expected = [positive_pursuit(atoms[:, mask], y[mask], 7, selection) for y in signals]
    assert_allclose(codes.coef.toarray(), expected, atol=atol)
    assert (codes.n_iter > np.diff(codes.coef.indptr)).any(), "no atom was dropped"


def test_errors_keep_both_signs_in_a_positive_code(selection):
    atoms = Dictionary(np.ones((1, 9)), identity=True)
    coef = omp(atoms, [[2.0] * 8 + [-1], [-1.0] + [0] * 8], 2, True, selection=selection).coef
    assert_allclose(coef.toarray(), [[2] + [0] * 8 + [-3], [0, -1] + [0] * 8], atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("selection", ["correlation", "residual"])
@given(**PROBLEMS)
def test_positive_masked_codes_are_least_squares_fits(kind, selection, seed, n, m, gram):
    rng = np.random.default_rng(seed)
    atoms, signals = KINDS[kind](rng, n, m), rng.standard_normal((3, m))
    mask = rng.random((3, m)) < rng.choice([0.6, 1])
    coef = omp(
        Dictionary(atoms, gram=gram), signals, 5, True, mask, selection=selection
    ).coef.toarray()
    assert coef.min() >= 0
    units = atoms / np.linalg.norm(atoms, axis=1, keepdims=True).clip(1e-300)
    correlations = (mask * (signals - coef @ atoms)) @ units.T
    assert_allclose(correlations[coef != 0], 0, atol=1e-9 + 1e-13 * (coef @ abs(atoms)).max())


@pytest.mark.parametrize("n_nonzero", [20, 50])
def test_many_long_atoms_in_float32_are_still_chosen_greedily(selection, n_nonzero):
    rng = np.random.default_rng(0)
    atoms = np.float32(rng.standard_normal((1300, 210)) + 1)
    # The last signals soon leave a residual that 16 bits cannot rank the atoms by.
    noise = np.r_[np.ones(250), 10.0 ** -np.arange(8)][:, None] * rng.standard_normal((258, 210))
    signals = np.float32(rng.standard_normal((258, 3)) @ atoms[:3] + noise)
    codes = omp(Dictionary(atoms, gram=True), signals, n_nonzero, selection=selection)
    exact = omp(atoms.astype(float), signals, n_nonzero, selection=selection)
    same = (codes.coef.toarray() != 0) == (exact.coef.toarray() != 0)
    assert same.all(axis=1).mean() > 0.8
    assert_allclose(codes.residual_norm, exact.residual_norm, rtol=0.2, atol=2e-4)


def test_each_signal_may_have_its_own_limits(problem, selection, gram):
    counts, bounds = [1, 9, 4, 20], [0.5, 0.01, 2.0, 0.3]
    atoms = Dictionary(problem.atoms, gram=gram)
    coef = omp(atoms, problem.signals, counts, max_error=bounds, selection=selection).coef
    limits = zip(problem.signals, counts, bounds, strict=True)
    assert_allclose(
        coef.toarray(), [pursuit(problem.atoms, *each, selection) for each in limits], atol=1e-10
    )


@pytest.mark.parametrize("limit", [{"n_nonzero": 6}, {"max_error": 2.0}])
def test_sets_share_their_atoms(problem, selection, dtype, gram, atol, limit):
    rng = np.random.default_rng(0)
    signals = rng.integers(-9, 9, (110, 21)) * rng.integers(0, 4, (110, 1)) / 64
    sets = rng.permutation(np.repeat([7, -1, 3, 40], [100, 1, 2, 7]))
    atoms = Dictionary(problem.atoms.astype(dtype), gram=gram)
    codes = simultaneous_omp(atoms, signals.astype(dtype), sets, selection=selection, **limit)
    assert codes.coef.dtype == dtype
    for label in np.unique(sets):
        expected = pursuit(problem.atoms, signals[sets == label], selection=selection, **limit)
        assert_allclose(codes.coef.toarray()[sets == label], expected, atol=atol)
    residuals = signals - codes.coef @ problem.atoms
    assert_allclose(codes.residual_norm, np.linalg.norm(residuals, axis=1), atol / 100)
    threaded = simultaneous_omp(
        atoms, signals.astype(dtype), sets, selection=selection, n_threads=3, **limit
    )
    assert_array_equal(threaded.coef.toarray(), codes.coef.toarray())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("selection", ["correlation", "residual"])
@given(**PROBLEMS)
def test_sets_are_least_squares_fits(kind, selection, seed, n, m, gram):
    rng = np.random.default_rng(seed)
    atoms, signals = KINDS[kind](rng, n, m), rng.standard_normal((5, m))
    prepared = Dictionary(atoms, gram=gram)
    coef = simultaneous_omp(
        prepared, signals, [0, 1, 0, 1, 0], 8, selection=selection
    ).coef.toarray()
    assert (np.count_nonzero(coef[::2].any(axis=0))) <= 8
    units = atoms / np.linalg.norm(atoms, axis=1, keepdims=True).clip(1e-300)
    correlations = (signals - coef @ atoms) @ units.T
    assert_allclose(correlations[coef != 0], 0, atol=1e-9 + 1e-13 * (abs(coef) @ abs(atoms)).max())


def test_a_set_finds_atoms_of_very_different_weight(problem, selection, dtype, gram):
    sizes = [1, 1e-2, 1e-4] if dtype == np.float32 else [1, 1e-5, 1e-10]
    signals = np.random.default_rng(0).uniform(1, 2, (3, 3)) * sizes @ problem.atoms[[5, 50, 99]]
    atoms = Dictionary(problem.atoms.astype(dtype), gram=gram)
    codes = simultaneous_omp(
        atoms, signals.astype(dtype), [0, 0, 0], max_error=0, selection=selection
    )
    assert_array_equal(codes.coef.indices, [5, 50, 99] * 3)


def test_a_set_heeds_exclusions_and_errors_and_says_when_it_cannot_fit(selection):
    atoms, signals = Dictionary([[1.0, 1, 0]], identity=True), [[2, 2, 0], [1, 1, 1]]
    exclude = [[0, 0, 0, 1], [0, 0, 0, 0]]
    with pytest.warns(ConvergenceWarning, match="cannot meet max_error"):
        codes = simultaneous_omp(
            atoms, signals, ["a", "a"], max_error=0.5, exclude=exclude, selection=selection
        )
    assert_allclose(codes.coef.toarray(), [[2, 0, 0, 0], [1, 0, 0, 0]], atol=1e-12)
    assert_array_equal(codes.status, "infeasible")
    assert_allclose(
        simultaneous_omp(atoms, signals, [0, 0], 2).coef.toarray(),
        [[2, 0, 0, 0], [1, 0, 0, 1]],
        atol=1e-12,
    )
    assert simultaneous_omp(atoms, np.empty((0, 3)), [], 2).coef.shape == (0, 4)
