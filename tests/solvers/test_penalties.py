"""The lasso's ridge, weights, masks, levels for each signal and initial codes."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from sklearn.exceptions import ConvergenceWarning

from reference.awkward import KINDS, PROBLEMS
from reference.sparse_coding import l1_minimum, objective
from sparsight.solvers import Dictionary, lasso, lasso_path

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
RNG = np.random.default_rng(1)
WEIGHTS = RNG.uniform(0.1, 3, (4, 150))
SOME_FREE = WEIGHTS * (RNG.random((4, 150)) > 0.04)
MASK = RNG.random((4, 21)) > 0.3
CASES = {
    "ridge": {"penalty": 0.02, "ridge": 0.1},
    "more atoms than features": {"penalty": 0.002, "ridge": 2.0},
    "weights": {"penalty": 0.02, "weights": WEIGHTS[0]},
    "free atoms": {"penalty": 0.02, "weights": SOME_FREE},
    "free atoms alone": {"penalty": 50.0, "weights": SOME_FREE},
    "free atoms under a bound": {"max_error": 0.1, "weights": SOME_FREE},
    "mask": {"penalty": 0.02, "mask": MASK},
    "one mask": {"max_error": 0.1, "mask": MASK[0]},
    "masked equality": {"max_error": 0, "mask": MASK, "weights": SOME_FREE},
    "all": {"penalty": 0.01, "ridge": 0.05, "weights": SOME_FREE, "mask": MASK},
}


@pytest.fixture(params=["active-set", "homotopy"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def minima(problem):
    @cache
    def solve(case, positive):
        def own(i):
            return {k: v[i] if np.ndim(v) == 2 else v for k, v in CASES[case].items()}

        signals = enumerate(problem.signals)
        return [l1_minimum(problem.atoms, y, positive=positive, **own(i)) for i, y in signals]

    return solve


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_agrees_with_cvxpy(problem, minima, case, positive, method, dtype, gram, tolerance):
    options = CASES[case]
    atoms = Dictionary(problem.atoms.astype(dtype), gram=gram)
    codes = lasso(atoms, problem.signals.astype(dtype), positive=positive, method=method, **options)
    reached = objective(problem.atoms, problem.signals, codes.coef, **options)
    assert codes.coef.dtype == dtype
    assert_allclose(reached, minima(case, positive), rtol=tolerance)
    assert (codes.gap <= tolerance * reached).all()
    residuals = options.get("mask", 1) * (problem.signals - codes.coef @ problem.atoms)
    assert_allclose(codes.residual_norm, np.linalg.norm(residuals, axis=1), atol=tolerance / 50)
    assert not positive or codes.coef.min() == 0


@pytest.mark.parametrize("max_iter", [2, 9, 14])
@pytest.mark.parametrize("case", ["ridge", "free atoms", "mask", "all"])
def test_the_gap_covers_a_code_that_is_cut_short(problem, minima, case, max_iter, gram):
    atoms, options = Dictionary(problem.atoms, gram=gram), CASES[case]
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        codes = lasso(atoms, problem.signals, max_iter=max_iter, **options)
    loss = objective(problem.atoms, problem.signals, codes.coef, **options) - minima(case, False)
    assert (loss <= codes.gap + 1e-10).all()


@pytest.mark.parametrize("kind", KINDS)
@given(positive=st.booleans(), method=st.sampled_from(["active-set", "homotopy"]), **PROBLEMS)
def test_any_mixture_meets_the_optimality_conditions(kind, seed, n, m, gram, positive, method):
    rng = np.random.default_rng(seed)
    atoms, signals = KINDS[kind](rng, n, m), rng.integers(-2, 3, (3, m))
    shape = (3, len(atoms))
    ridge = rng.choice([0, 10 ** rng.uniform(-4, 1)])
    # Free twins would need coefficients too large for the checks below.
    n_free = rng.choice([0, 3]) if ridge or kind not in ("twins", "bumps") else 0
    weights = 10 ** rng.uniform(-1, 1, shape) * (rng.random(shape) * len(atoms) >= n_free)
    mask = rng.random((3, m)) < rng.choice([0.6, 1])
    penalties = 10 ** rng.uniform(-3, 0, 3)
    initial = rng.standard_normal(shape) * (rng.random(shape) < rng.choice([0, 0.05, 1]))
    options = {"positive": positive, "method": method}
    codes = lasso(
        Dictionary(atoms, gram=gram), signals, penalties, ridge, weights, mask, initial, **options
    )

    coef = codes.coef.toarray()
    correlations = (mask * (signals - coef @ atoms)) @ atoms.T - ridge * coef
    bounds = penalties[:, None] * weights
    assert ((correlations if positive else abs(correlations)) <= bounds * (1 + 1e-7) + 1e-8).all()
    assert_allclose(correlations[coef != 0], (bounds * np.sign(coef))[coef != 0], 1e-7, 1e-8)


def test_zero_weights_give_the_classical_fits(problem, dtype, gram, method):
    few = problem.atoms[:12]
    atoms, signals = Dictionary(few.astype(dtype), gram=gram), problem.signals.astype(dtype)
    options = {"penalty": 1.0, "weights": np.zeros(12), "method": method}
    for ridge in (0, 0.3):
        expected = np.linalg.solve(few @ few.T + ridge * np.eye(12), few @ problem.signals.T).T
        assert_allclose(
            lasso(atoms, signals, ridge=ridge, **options).coef.toarray(), expected, atol=1e-5
        )
    expected = [nnls(few.T, signal)[0] for signal in problem.signals]
    assert_allclose(
        lasso(atoms, signals, positive=True, **options).coef.toarray(), expected, atol=1e-5
    )


@pytest.mark.parametrize("options", [{"penalty": 0.1}, {"max_error": 0.2}, {"max_error": 0}])
@pytest.mark.parametrize("positive", [False, True])
def test_free_atoms_that_span_the_space_cost_nothing(
    problem, options, positive, dtype, gram, method
):
    weights = (np.arange(150) >= 100).astype(float)
    atoms, signals = (
        Dictionary(problem.atoms.astype(dtype), gram=gram),
        problem.signals.astype(dtype),
    )
    codes = lasso(atoms, signals, weights=weights, positive=positive, method=method, **options)
    assert codes.coef[:, 100:].nnz == 0
    assert codes.residual_norm.max() <= (options.get("max_error") or 1e-5)


def test_missing_features_may_hold_anything(problem):
    mask = MASK.copy()
    mask[3] = False
    expected = lasso(problem.atoms, problem.signals, 0.02, mask=mask)
    codes = lasso(
        problem.atoms, np.where(mask, problem.signals, np.nan), 0.02, mask=mask.astype(int)
    )
    assert_array_equal(codes.coef.toarray(), expected.coef.toarray())
    assert codes.coef[[3]].nnz == 0


def test_an_identity_block_takes_every_option(occluded):
    atoms, signals = occluded.atoms, occluded.signals
    rng = np.random.default_rng(0)
    options = {
        "ridge": 0.1,
        "weights": rng.uniform(0.5, 2, 550),
        "mask": rng.random((2, 520)) < 0.4,
    }
    implicit = lasso(Dictionary(atoms, identity=0.5), signals, 0.005, **options)
    explicit = lasso(np.vstack([atoms, np.eye(520) / 2]), signals, 0.005, **options)
    assert_allclose(implicit.coef.toarray(), explicit.coef.toarray(), atol=1e-9)


@pytest.mark.parametrize("method", ["active-set", "homotopy", "admm"])
@pytest.mark.parametrize(("one", "many"), [("penalty", "penalties"), ("max_error", "max_errors")])
def test_each_signal_may_have_its_own_levels(problem, one, many, method):
    levels = [np.array([0.02, 0.3, 0.1, 2.0]), 0.05, np.array([0.3, 0.02, 0.1, 0.01])]
    path = lasso_path(problem.atoms, problem.signals, method=method, **{many: levels})
    for level, codes in zip(levels, path, strict=True):
        pairs = zip(problem.signals, np.broadcast_to(level, 4), strict=True)
        expected = [lasso(problem.atoms, y, **{one: own}).coef.toarray()[0] for y, own in pairs]
        together = lasso(problem.atoms, problem.signals, method=method, **{one: level})
        for each in (codes, together):
            assert_allclose(each.coef.toarray(), expected, atol=1e-2 if method == "admm" else 1e-8)


@pytest.mark.parametrize("case", CASES)
def test_initial_codes_save_steps_and_change_nothing(problem, case, method, dtype, gram, tolerance):
    atoms, signals = (
        Dictionary(problem.atoms.astype(dtype), gram=gram),
        problem.signals.astype(dtype),
    )
    options = {"method": method, **CASES[case]}
    cold = lasso(atoms, signals, **options)
    warm = lasso(atoms, signals, initial=cold, **options)
    assert warm.n_iter.sum() <= cold.n_iter.sum() / (2 if "max_error" in options else 20)
    wild = lasso(atoms, signals, initial=1e20 * np.sin(np.arange(600)).reshape(4, 150), **options)
    least, *others = (
        objective(problem.atoms, problem.signals, each.coef, **options)
        for each in (cold, warm, wild)
    )
    assert_allclose(others, [least, least], rtol=tolerance)


def test_an_initial_code_that_is_dropped_whole_does_not_end_the_descent(gram):
    atoms = Dictionary(np.eye(2), gram=gram)
    assert_allclose(
        lasso(atoms, [1.0, 0], 1e-7, initial=[-1, 0]).coef.toarray(), [[1 - 1e-7, 0]], 1e-12
    )


def test_initial_codes_keep_to_signs_and_exclusions():
    codes = lasso(
        np.eye(3),
        [2.0, -2, 2],
        1.0,
        initial=[1, -1, 1],
        positive=True,
        exclude=[True, False, False],
    )
    assert_allclose(codes.coef.toarray(), [[0, 0, 1]])


def test_threads_change_nothing(problem, gram):
    atoms = Dictionary(problem.atoms, gram=gram)
    one, three = (
        lasso(atoms, problem.signals, n_threads=n, **CASES["all"]).coef.toarray() for n in (1, 3)
    )
    assert_array_equal(one, three)
