import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.linear_model import LassoLars
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

from sparsight import SRC

SAMPLES, LABELS = load_digits(return_X_y=True)
TRAIN, TEST = slice(0, 300), slice(300, 360)


@parametrize_with_checks([SRC(), SRC("omp")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_residuals_and_concentration_match_their_definitions():
    atoms, queries = normalize(SAMPLES[TRAIN]), normalize(SAMPLES[TEST])
    coef = LassoLars(0.02 / 64, fit_intercept=False).fit(atoms.T, queries.T).coef_
    parts = np.array([coef * (LABELS[TRAIN] == label) for label in range(10)])
    shares = np.abs(parts).sum(axis=2).max(axis=0) / np.abs(coef).sum(axis=1)

    model = SRC(penalty=0.02).fit(SAMPLES[TRAIN], LABELS[TRAIN])
    residuals = np.linalg.norm(queries - parts @ atoms, axis=2).T
    assert_allclose(model.class_residuals(SAMPLES[TEST]), residuals, atol=1e-9)
    assert_allclose(model.concentration(SAMPLES[TEST]), (10 * shares - 1) / 9, atol=1e-9)
    assert_array_equal(model.predict(SAMPLES[TEST]), residuals.argmin(axis=1))


@pytest.mark.parametrize(
    "options",
    [
        {"max_error": 0.3, "method": "homotopy"},
        {"positive": True, "method": "admm"},
        {"solver": "omp", "n_nonzero": 5, "selection": "residual"},
    ],
    ids=str,
)
def test_every_solver_separates_subspaces(options):
    rng = np.random.default_rng(0)
    labels = np.tile([0, 1, 2], 40)
    samples = np.einsum("nk,nkd->nd", rng.random((120, 3)), rng.standard_normal((3, 3, 30))[labels])
    names = np.array(["a", "b", "c"])[labels]
    assert SRC(**options).fit(samples[:60], names[:60]).score(samples[60:], names[60:]) == 1


@pytest.mark.parametrize("unit", [1e-12, 1e25])
def test_units_do_not_matter(unit):
    def residuals(samples):
        return SRC().fit(samples[TRAIN], LABELS[TRAIN]).class_residuals(samples[TEST])

    scaled = residuals(np.float32(SAMPLES * unit))
    assert scaled.dtype == np.float32
    assert_allclose(scaled, residuals(SAMPLES), atol=1e-4)


def test_a_blank_query_has_no_concentration():
    model = SRC().fit(SAMPLES[TRAIN], LABELS[TRAIN])
    assert_array_equal(model.concentration(np.zeros((1, 64))), [0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "lars"}, "solver must be"),
        ({"n_nonzero": 5}, "n_nonzero does not apply"),
        ({"solver": "omp", "method": "admm"}, "method does not apply"),
        ({"penalty": 0.1, "max_error": 0.1}, "exactly one"),
        ({"penalty": 1}, "penalty must be below 1"),
        ({"max_error": 5}, "max_error must be below 1"),
    ],
)
def test_impossible_options_fail_at_fit(options, message):
    with pytest.raises(ValueError, match=message):
        SRC(**options).fit(SAMPLES[TRAIN], LABELS[TRAIN])


def test_nan_names_the_row():
    samples = SAMPLES[TRAIN].copy()
    samples[7, 3] = np.nan
    with pytest.raises(ValueError, match="row 7 of X holds NaN"):
        SRC().fit(samples, LABELS[TRAIN])
