import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.linear_model import ElasticNet
from sklearn.preprocessing import normalize

from reference.sparse_coding import group_minimum, group_objective, l1_minimum, objective, pursuit
from sparsight import CRC, DLRR, SRC, ExtendedSRC, RobustSRC

X, y = load_digits(return_X_y=True)
TRAIN, LABELS, QUERIES, TRUTH = X[:100], y[:100], X[1000:1200], y[1000:1200]
ATOMS, UNITS = normalize(TRAIN), normalize(QUERIES)
MODELS = [
    SRC(),
    SRC("omp", positive=True),
    SRC("group"),
    SRC(l2_penalty=0.1, locality=1, balanced=True),
    ExtendedSRC("group"),
    RobustSRC(),
]


def test_l2_penalty_makes_an_elastic_net():
    coef = SRC(penalty=0.02, l2_penalty=0.06).fit(TRAIN, LABELS).encode(QUERIES[:3]).coef
    net = ElasticNet(0.08 / 64, l1_ratio=0.25, fit_intercept=False, tol=1e-12, max_iter=10**5)
    assert_allclose(coef.toarray(), net.fit(ATOMS.T, UNITS[:3].T).coef_, atol=1e-7)


def test_locality_charges_by_distance():
    coef = SRC(locality=1.5).fit(TRAIN, LABELS).encode(QUERIES[:1]).coef
    weights = np.linalg.norm(ATOMS - UNITS[0], axis=1) ** 1.5
    expected = l1_minimum(ATOMS, UNITS[0], 0.05, weights=weights)
    assert_allclose(objective(ATOMS, UNITS[:1], coef, 0.05, weights=weights), expected, rtol=1e-8)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_groups_are_the_classes():
    coef = SRC("group").fit(TRAIN, LABELS).encode(QUERIES[:1]).coef
    expected = group_minimum(ATOMS, UNITS[0], LABELS, 0.05)
    assert_allclose(group_objective(ATOMS, UNITS[:1], coef, LABELS, 0.05), expected, rtol=1e-8)


def test_masked_residuals_are_those_of_the_observed_features():
    mask = np.arange(64) % 3 > 0
    model = SRC().fit(TRAIN, LABELS)
    coef = model.encode(QUERIES, mask=mask).coef.toarray()
    units = normalize(QUERIES[:, mask])
    expected = [
        np.linalg.norm(units - coef * (label == LABELS) @ ATOMS[:, mask], axis=1)
        for label in range(10)
    ]
    assert_allclose(model.class_residuals(QUERIES, mask=mask), np.transpose(expected), atol=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_mask_hides_whatever_the_missing_pixels_hold(model):
    model.fit(TRAIN, LABELS)
    mask = np.random.default_rng(0).random(QUERIES.shape) < 0.75
    answers = model.predict(np.where(mask, QUERIES, np.nan), mask=mask)
    assert_array_equal(answers, model.predict(np.where(mask, QUERIES, 99), mask=mask))
    assert np.mean(answers == TRUTH) > model.score(QUERIES, TRUTH) - 0.15


@pytest.mark.parametrize("model", [SRC(), CRC()], ids=repr)
def test_looks_are_judged_by_their_summed_squared_residuals(model):
    sets = np.array(["b", "a", "b", "c", "a", "b"])
    squares = model.fit(TRAIN, LABELS).class_residuals(QUERIES[:6]) ** 2
    expected = [squares[sets == name].sum(axis=0).argmin() for name in sets]
    assert_array_equal(model.predict_sets(QUERIES[:6], sets), expected)


def test_looks_may_share_their_atoms():
    sets = np.arange(60) // 3
    answers = (
        SRC("omp", n_nonzero=4)
        .fit(TRAIN, LABELS)
        .predict_sets(QUERIES[:60], sets, shared_atoms=True)
    )
    for looks, own in zip(UNITS[:60].reshape(20, 3, 64), answers.reshape(20, 3), strict=True):
        coef = pursuit(ATOMS, looks, 4)
        errors = [np.linalg.norm(looks - coef * (label == LABELS) @ ATOMS) for label in range(10)]
        assert_array_equal(own, np.argmin(errors))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SRC("omp", l2_penalty=1).fit(TRAIN, LABELS), "l2_penalty does not apply"),
        (lambda: SRC("group", positive=True).fit(TRAIN, LABELS), "positive does not apply"),
        (lambda: SRC(locality=-1).fit(TRAIN, LABELS), "locality must be zero or positive"),
        (lambda: DLRR().fit(TRAIN, LABELS).predict(QUERIES, np.ones(64)), "takes no mask"),
        (lambda: SRC().fit(TRAIN, LABELS).predict(QUERIES, np.ones(63)), "mask must have shape"),
        (lambda: SRC().fit(TRAIN, LABELS).predict_sets(QUERIES, [0]), "each of 200 queries"),
        (
            lambda: SRC().fit(TRAIN, LABELS).predict_sets(QUERIES, TRUTH, shared_atoms=True),
            "needs solver='omp'",
        ),
    ],
)
def test_impossible_requests_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
