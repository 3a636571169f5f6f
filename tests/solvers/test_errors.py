import numpy as np
import pytest

from sparsight.solvers import Dictionary, group_lasso, lasso, lasso_path, omp, simultaneous_omp

ATOMS, SIGNALS = np.eye(3), np.ones((2, 3))


@pytest.mark.parametrize(
    ("solve", "options", "message"),
    [
        (lasso, {}, "exactly one of penalty and max_error"),
        (lasso, {"penalty": 1, "max_error": 1}, "exactly one of penalty and max_error"),
        (lasso, {"penalty": 0}, "use max_error=0"),
        (lasso, {"penalty": np.nan}, "penalty must be positive and finite"),
        (lasso, {"penalty": "0.1"}, "penalty must be a number"),
        (lasso, {"max_error": -1}, "max_error must be finite and at least 0"),
        (lasso, {"penalty": 1, "method": "lars"}, "method must be one of 'auto'"),
        (lasso, {"penalty": 1, "positive": "no"}, "positive must be True or False"),
        (lasso, {"penalty": 1, "max_iter": 0}, "max_iter must be at least 1"),
        (lasso, {"penalty": 1, "tol": 1e-3}, "only ADMM takes a tolerance"),
        (lasso, {"penalty": 1, "method": "admm", "tol": 0}, "tolerance must lie between"),
        (lasso, {"penalty": 1, "n_threads": 0}, "n_threads must be"),
        (lasso, {"penalty": 1, "exclude": np.eye(3)}, r"exclude must have shape .* \(2, 3\)"),
        (lasso, {"penalty": [1, 2, 3]}, "penalty is given for 3 signals but there are 2"),
        (lasso, {"penalty": [1, -1]}, "penalty must be positive"),
        (lasso, {"penalty": np.ones((2, 2))}, "penalty must be a number, or one for each signal"),
        (lasso, {"penalty": 1, "ridge": -1}, "ridge must be finite and at least 0"),
        (lasso, {"max_error": 1, "ridge": 1}, "ridge goes with a penalty"),
        (lasso, {"penalty": 1, "ridge": 1, "method": "admm"}, "ADMM takes no ridge"),
        (lasso, {"penalty": 1, "weights": [1, 1]}, r"weights must have shape \(n_atoms,\)"),
        (lasso, {"penalty": 1, "weights": [1, np.nan, 1]}, "row 0 holds nan for atom 1"),
        (lasso, {"penalty": 1, "weights": [[1] * 3, [1, 1, -1]]}, "row 1 holds -1 for atom 2"),
        (lasso, {"penalty": 1, "weights": [1, np.inf, 1]}, "use exclude"),
        (lasso, {"penalty": 1, "mask": np.eye(3)}, r"mask must have shape .* \(2, 3\)"),
        (lasso, {"penalty": 1, "mask": [1, 0.5, 0]}, "mask must hold True or 1"),
        (lasso, {"penalty": 1, "initial": np.eye(3)}, "initial must have shape"),
        (lasso, {"penalty": 1, "initial": SIGNALS * np.nan}, "initial codes hold NaN"),
        (group_lasso, {"groups": [0, 1], "penalty": 1}, "3 atoms but groups has 2 labels"),
        (group_lasso, {"groups": [0, 0.5, 1], "penalty": 1}, "groups must hold integers"),
        (group_lasso, {"groups": [0, 0, 1], "penalty": 0}, "penalty must be positive"),
        (simultaneous_omp, {"sets": [0], "n_nonzero": 1}, "2 signals but sets has 1 labels"),
        (simultaneous_omp, {"sets": [0, 0], "n_nonzero": [1, 2]}, "no .* limits for each signal"),
        (omp, {"n_nonzero": [1, 0]}, "n_nonzero must be at least 1"),
        (omp, {"max_error": [1, 2, 3]}, "max_error is given for 3 signals"),
        (lasso_path, {"penalties": [[1, 2], [1, 2, 3]]}, "one for each signal"),
        (lasso_path, {"penalties": 0.1}, "as a list"),
        (lasso_path, {"penalties": []}, "at least one"),
        (omp, {}, "give n_nonzero, max_error or both"),
        (omp, {"n_nonzero": 0}, "n_nonzero must be at least 1"),
        (omp, {"n_nonzero": 2.5}, "n_nonzero must be an integer"),
        (omp, {"n_nonzero": 1, "selection": "best"}, "selection must be one of"),
    ],
)
def test_impossible_options(solve, options, message):
    with pytest.raises(ValueError, match=message):
        solve(ATOMS, SIGNALS, **options)


@pytest.mark.parametrize(
    ("atoms", "signals", "message"),
    [
        (ATOMS, np.ones((2, 4)), "signals have 4 features but the atoms have 3"),
        (ATOMS, np.ones((2, 3, 3)), r"signals must have shape .* got \(2, 3, 3\)"),
        (np.ones(3), SIGNALS, "atoms must have shape"),
        (np.ones((0, 3)), SIGNALS, "at least one atom"),
        (ATOMS * 1j, SIGNALS, "atoms must hold real numbers"),
        (ATOMS * 1e200, SIGNALS, "row 0 of the atoms has a length outside"),
        (ATOMS, SIGNALS * 1e-200, "row 0 of the signals has a length outside"),
        (np.float32(ATOMS * 1e-29), np.float32(SIGNALS * 1e29), "overflows float32"),
    ],
)
def test_impossible_arrays(atoms, signals, message):
    with pytest.raises(ValueError, match=message):
        omp(atoms, signals, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"identity": -1}, "identity must be a positive weight"),
        ({"identity": True, "gram": True}, "has no Gram matrix"),
        ({"gram": True, "cache_bytes": 10}, "cache_bytes is 10"),
        ({"cache_bytes": -1}, "must not be negative"),
    ],
)
def test_impossible_dictionaries(options, message):
    with pytest.raises(ValueError, match=message):
        lasso(Dictionary(ATOMS, **options), SIGNALS, 0.1)


def test_admm_refuses_what_it_cannot_factorise():
    with pytest.raises(ValueError, match="exact methods have no such limit"):
        lasso(np.ones((5001, 5001), np.float32), np.ones(5001), 0.1, method="admm")
