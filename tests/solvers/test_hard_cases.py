"""Small inputs that break sparse solvers, with every method and both precisions."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from reference.sparse_coding import l1_minimum, objective
from sparsight.solvers import Dictionary, lasso, omp

ROOT_HALF = 0.5**0.5
SOLVERS = {
    **{name: partial(lasso, method=name) for name in ("active-set", "homotopy", "admm")},
    **{f"omp-{rule}": partial(omp, selection=rule) for rule in ("correlation", "residual")},
}
every_solver = pytest.mark.parametrize("solve", SOLVERS.values(), ids=SOLVERS)


@pytest.fixture
def code(method, dtype, gram):
    def solve(atoms, signal, **options):
        prepared = Dictionary(np.array(atoms, dtype), gram=gram)
        return lasso(prepared, np.array([signal], dtype), method=method, **options).coef

    return solve


@pytest.mark.parametrize(
    ("atoms", "signal", "options", "expected"),
    [
        ([[1, 0], [0, 1]], [1, 1], {"penalty": 0.25}, [0.75, 0.75]),
        ([[1, 0], [0, 1], [ROOT_HALF] * 2], [1, 1], {"penalty": 0.1}, [0, 0, 2**0.5 - 0.1]),
        ([[1, 0], [0, 1]], [1, -1], {"penalty": 0.25, "positive": True}, [0.75, 0]),
        ([[0.1, 0], [0, 10]], [1, 1], {"penalty": 0.05}, [5, 0.0995]),
    ],
    ids=["tie", "dependent atom", "sign constraint", "unequal norms"],
)
def test_known_coefficients(code, atoms, signal, options, expected, tolerance):
    assert_allclose(code(atoms, signal, **options).toarray()[0], expected, rtol=10 * tolerance)


@pytest.mark.parametrize(
    ("atoms", "signal", "penalty", "expected"),
    [
        ([[1, 0], [1, 0], [0, 1]], [3, 1], 0.5, 1.75),
        ([[1, 0], [-1, 0], [0, 1], [0, -1]], [2, -2], 0.001, 0.003999),
    ],
    ids=["duplicate atom", "mirrored atoms"],
)
def test_known_objectives(code, atoms, signal, penalty, expected, tolerance):
    coef = code(atoms, signal, penalty=penalty)
    assert_allclose(objective(np.array(atoms), signal, coef, penalty), expected, rtol=tolerance)


@pytest.mark.parametrize("penalty", [1e-4, 1e-7])
def test_support_that_fills_the_space(code, penalty, tolerance):
    rng = np.random.default_rng(0)
    atoms, signal = rng.integers(-99, 100, (600, 25)) / 256, rng.integers(-99, 100, 25) / 256
    coef = code(atoms, signal, penalty=penalty)
    # Scaling the signal and penalty up together keeps the oracle's absolute tolerances harmless.
    expected = l1_minimum(atoms, signal / penalty**0.5, penalty**0.5) * penalty
    assert_allclose(objective(atoms, signal, coef, penalty), expected, rtol=tolerance)


@pytest.mark.parametrize("selection", ["correlation", "residual"])
def test_omp_ignores_lengths_and_stops_when_atoms_run_out(selection, dtype, gram):
    atoms = Dictionary(np.array([[0.1, 0], [0, 10]], dtype), gram=gram)
    coef = omp(atoms, np.array([[2, 1]], dtype), 1, selection=selection).coef
    assert_allclose(coef.toarray(), [[20, 0]], rtol=1e-6)
    five = Dictionary(np.eye(5, 8, dtype=dtype), gram=gram)
    coef = omp(five, np.ones((1, 8), dtype), 10, selection=selection).coef
    assert_allclose(coef.toarray(), np.ones((1, 5)))


@every_solver
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_only_scale_the_code(problem, solve, unit, dtype):
    atoms, signals = problem.atoms.astype(dtype), problem.signals.astype(dtype)
    plain = solve(atoms, signals, max_error=0.01)
    assert plain.residual_norm.max() <= 0.01
    for scaled in (
        solve(atoms, signals * dtype(unit), max_error=0.01 * unit),
        solve(atoms / dtype(unit), signals, max_error=0.01),
    ):
        assert_array_equal(scaled.coef.indices, plain.coef.indices)
        assert_allclose(scaled.coef.data / unit, plain.coef.data, atol=1e-3)


@every_solver
def test_nothing_to_code(solve, dtype, gram):
    atoms = Dictionary(np.array([[0, 0], [1, 0], [0, 1]], dtype), gram=gram)
    codes = solve(atoms, np.array([[0, 0], [0, 4], [0.1, 0]], dtype), max_error=0.5)
    assert_array_equal(codes.coef.toarray() != 0, [[0, 0, 0], [0, 0, 1], [0, 0, 0]])
    assert_allclose(codes.residual_norm[[0, 2]], [0, 0.1], rtol=1e-6)
    assert np.isfinite(codes.gap).all()

    none = solve(atoms, np.empty((0, 2), dtype), max_error=0.5)
    assert none.coef.shape == (0, 3)
    assert none.status.shape == none.gap.shape == (0,)


def test_only_zero_atoms(code):
    assert code([[0, 0], [0, 0]], [1, 2], penalty=0.1).nnz == 0


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def misaligned(array):
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@every_solver
@pytest.mark.parametrize(
    "disguise",
    [
        lambda array: array.astype(np.int16),
        lambda array: array.astype(np.float32),
        lambda array: array.astype(">f8"),
        lambda array: np.repeat(array, 2, axis=1)[:, ::2],
        np.asfortranarray,
        sparse.csr_array,
        sparse.coo_matrix,
        np.ndarray.tolist,
        read_only,
        misaligned,
    ],
)
def test_array_forms_give_the_clean_result(solve, disguise):
    rng = np.random.default_rng(0)
    atoms, signals = (rng.integers(-99, 99, shape).astype(float) for shape in [(30, 9), (3, 9)])
    expected = solve(atoms, signals, max_error=20).coef.toarray()
    for pair in ((disguise(atoms), signals), (atoms, disguise(signals))):
        coef = solve(*pair, max_error=20).coef
        assert coef.dtype == np.float64
        assert_allclose(coef.toarray(), expected, atol=1e-9)


def test_big_endian_float32_stays_float32():
    assert lasso(np.eye(2, dtype=">f4"), np.ones((1, 2), ">f4"), 0.1).coef.dtype == np.float32


@every_solver
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("name", ["atoms", "signals"])
def test_non_finite_input_names_the_row(problem, solve, name, value, word, dtype):
    arrays = {"atoms": problem.atoms.astype(dtype), "signals": problem.signals.astype(dtype)}
    arrays[name][2:, 20] = value
    with pytest.raises(ValueError, match=f"row 2 of the {name} holds {word} in column 20"):
        solve(**arrays, max_error=0.1)
