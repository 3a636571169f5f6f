import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from sparsight.classifiers import SRC, KernelCRC, PartsSRC, kernel


def clusters(seed, count=24):
    random, labels = np.random.default_rng(seed), np.arange(count) % 3
    return np.eye(3, 10)[labels] + 0.3 * random.normal(size=(count, 10)), labels


def oracle(samples, labels, queries, gamma):
    """Kernel ridge regression with an intercept, solved as it stands."""
    gram, cross = (1 + rbf_kernel(own, samples, gamma=gamma) for own in (samples, queries))
    code = np.linalg.solve(gram + 0.015 * np.eye(len(gram)), cross.T).T
    votes, variance = code @ np.eye(3)[labels], 2 - np.sum(code * cross, axis=1)
    squares = np.sum((votes[:, None] - np.eye(3)) ** 2, axis=2)
    return code, np.sqrt((squares + variance[:, None] / 0.3) / 3)


def test_codes_and_residuals_match_kernel_ridge_regression():
    (samples, labels), queries = clusters(0), clusters(1)[0]
    model = KernelCRC().fit(samples, labels)
    code, residuals = oracle(samples, labels, queries, 0.15 / samples.var(axis=0).sum())
    assert_allclose(model.coefficients(queries), code, atol=5e-3)
    assert_allclose(model.class_residuals(queries), residuals, atol=5e-3)


def test_to_exclude_samples_is_to_fit_without_them():
    samples, labels = clusters(0)
    hidden = np.arange(24)[:, None] // 4 == np.arange(24) // 4
    found = KernelCRC().fit(samples, labels).class_residuals(samples, csr_array(hidden))
    for query, gone in enumerate(hidden):
        rest = samples[~gone], labels[~gone], samples[[query]]
        assert_allclose(
            found[query], oracle(*rest, 0.15 / samples.var(axis=0).sum())[1][0], atol=5e-3
        )


def test_a_sparse_code_is_non_negative_and_avoids_what_is_excluded():
    samples, labels = clusters(0)
    model = KernelCRC(sparsity=1).fit(samples, labels)
    code = model.coefficients(clusters(1)[0])
    assert code.min() == 0
    assert np.mean(code == 0) > 0.5
    without_own_class = model.class_residuals(samples, csr_array(labels[:, None] == labels))
    assert not np.any(without_own_class.argmin(axis=1) == labels)


def test_landmarks_stand_in_for_many_samples(monkeypatch):
    (samples, labels), queries = clusters(0, 300), clusters(1, 90)[0]
    exact = KernelCRC().fit(samples, labels).predict(queries)
    monkeypatch.setattr(kernel, "_MOST_LANDMARKS", 60)
    assert np.mean(KernelCRC().fit(samples, labels).predict(queries) == exact) > 0.93


def test_strangers_rebuild_less_than_known_samples():
    model = KernelCRC().fit(*clusters(0))
    known, strange = clusters(1)[0], clusters(2)[0] + 2 * np.eye(10)[7]
    assert np.median(model.class_residuals(known).min(1)) < model.class_residuals(strange).min()


def test_one_spoilt_part_does_not_decide():
    random, labels = np.random.default_rng(0), np.arange(30) % 3
    shapes = random.normal(size=(3, 40))
    samples, queries = (shapes[labels] + 0.2 * random.normal(size=(30, 40)) for _ in range(2))
    queries[:, :10] = 10 * shapes[(labels + 1) % 3, :10]
    assert PartsSRC((10, 10, 10)).fit(samples, labels).score(queries, labels) == 1
    assert SRC(positive=True).fit(samples, labels).score(queries, labels) < 0.5


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (KernelCRC(ridge=0), "ridge"),
        (KernelCRC(sparsity=2), "sparsity"),
        (PartsSRC((10,)), "widths"),
    ],
)
def test_bad_options_are_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(*clusters(0))


@parametrize_with_checks([KernelCRC(), KernelCRC(sparsity=0.5), PartsSRC()])
def test_scikit_learn_accepts_them(estimator, check):
    check(estimator)
