import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from sparsight.learning import DictionaryLearning
from sparsight.solvers import lasso


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def planted(n_signals=6000, n_atoms=30, n_features=20, positive=False):
    """Atoms, and unit signals that are each made of three of them."""
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((n_atoms, n_features))
    atoms = unit(np.maximum(atoms - 0.3, 0) if positive else atoms)
    chosen = rng.random((n_signals, n_atoms)).argsort(axis=1)[:, :3]
    coef = rng.uniform(0.3, 1, chosen.shape) * (
        1 if positive else rng.choice([-1, 1], chosen.shape)
    )
    return atoms, unit(np.einsum("ij,ijk->ik", coef, atoms[chosen]))


def share_found(atoms, model):
    return np.mean(np.abs(atoms @ model.components_.T).max(axis=1) > 0.98)


@parametrize_with_checks([DictionaryLearning(4), DictionaryLearning(4, n_nonzero=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{}, {"n_nonzero": 3}])
def test_finds_planted_atoms(dtype, options):
    atoms, signals = planted()
    model = DictionaryLearning(36, batch_size=128, n_epochs=5, **options).fit(signals.astype(dtype))
    assert model.components_.dtype == dtype
    assert_allclose(np.linalg.norm(model.components_, axis=1), 1, atol=1e-6)
    assert share_found(atoms, model) >= 0.9


@pytest.mark.parametrize("n_nonzero", [None, 3])
def test_non_negative_codes_and_atoms(n_nonzero):
    atoms, signals = planted(positive=True)
    options = {"positive": True, "positive_atoms": True, "n_nonzero": n_nonzero}
    model = DictionaryLearning(36, 0.1, 128, 5, **options).fit(signals)
    assert model.components_.min() == 0
    assert model.transform(signals).min() == 0
    assert share_found(atoms, model) >= 2 / 3


@pytest.mark.parametrize(("n_atoms", "n_features"), [(5, 3), (101, 37)])
def test_one_step_is_block_coordinate_descent(n_atoms, n_features):
    rng = np.random.default_rng(1)
    atoms = unit(rng.standard_normal((n_atoms, n_features)))
    signals = rng.standard_normal((8 * n_atoms, n_features))
    model = DictionaryLearning(n_atoms, 0.5, len(signals), initial_atoms=atoms).fit(signals)
    coef = lasso(atoms, signals, 0.5).coef.toarray()
    for j in range(n_atoms):
        direction = coef[:, j] @ (signals - coef @ atoms + np.outer(coef[:, j], atoms[j]))
        atoms[j] = direction / np.linalg.norm(direction)
    assert_allclose(model.components_, atoms, atol=1e-9)


def test_atoms_do_not_depend_on_threads():
    signals = planted(1500, 300, 64)[1].astype(np.float32)
    one, three = (DictionaryLearning(700, n_threads=n).fit(signals).components_ for n in (1, 3))
    assert_array_equal(one, three)


@pytest.mark.parametrize("scale", [2.0**-70, 2.0**70])
def test_atoms_do_not_depend_on_units(scale):
    signals = planted(2000)[1].astype(np.float32)
    expected = DictionaryLearning(30).fit(signals).components_
    scaled = DictionaryLearning(30, 0.15 * scale).fit(signals * np.float32(scale))
    assert_allclose(scaled.components_, expected, atol=1e-3)


def test_partial_fit_goes_on_where_it_stopped():
    atoms, signals = planted(1024)
    whole, parts = (DictionaryLearning(30, batch_size=128, initial_atoms=-atoms) for _ in range(2))
    whole.partial_fit(signals)
    first = parts.partial_fit(signals[:512]).components_
    kept = first.copy()
    parts.partial_fit(sparse.csr_array(signals[512:]))
    assert_array_equal(parts.components_, whole.components_)
    assert_array_equal(first, kept)
    assert parts.n_samples_seen_ == 1024


def test_replaces_atoms_that_no_signal_uses():
    signals = np.pad(planted()[1], ((0, 0), (0, 10)))
    model = DictionaryLearning(30, initial_atoms=np.eye(30)).fit(signals)
    assert not model.components_[:, 20:].any()


def test_streams_a_memory_mapped_array(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (40_000, 256), dtype=np.uint8)
    np.save(tmp_path / "pixels.npy", pixels)
    mapped = np.load(tmp_path / "pixels.npy", mmap_mode="r")
    tracemalloc.start()
    model = DictionaryLearning(8, 500.0, 128).fit(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels.nbytes / 4
    assert_array_equal(model.components_, DictionaryLearning(8, 500.0, 128).fit(pixels).components_)


def test_is_quiet_unless_asked(capsys):
    signals = planted(600)[1]
    DictionaryLearning(8).fit(signals)
    assert capsys.readouterr() == ("", "")
    DictionaryLearning(8, progress=True).fit(signals)
    assert "100%" in capsys.readouterr().err


def test_says_when_the_penalty_empties_every_code():
    with pytest.warns(UserWarning, match="lower penalty=2"):
        DictionaryLearning(8, penalty=2).fit(planted(100)[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_atoms": 0}, "n_atoms must be at least 1"),
        ({"batch_size": 2.5}, "batch_size must be an integer"),
        ({"n_epochs": 0}, "n_epochs must be at least 1"),
        ({"penalty": -1}, "penalty must be positive"),
        ({"n_atoms": 4, "initial_atoms": np.eye(4)}, r"\(4, 20\), got \(4, 4\)"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        DictionaryLearning(**options).fit(planted(50)[1])


def test_names_the_row_that_holds_nan():
    signals = planted(2000)[1]
    signals[1234, 5] = np.nan
    with pytest.raises(ValueError, match="row 1234 of X"):
        DictionaryLearning(8).fit(signals)
