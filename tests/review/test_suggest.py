import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs

from sparsight import Recognizer
from sparsight.model import suggesting


@pytest.fixture
def blobs():
    """Six tight clusters, and a model that knows two."""
    rows, labels = make_blobs([200, 200, 30, 30, 30, 30], 20, shuffle=False, random_state=0)
    known = [0, 1, 2, 200, 201, 202]
    return Recognizer().fit(rows[known], labels[known]), rows, labels


def test_each_unseen_class_is_found_once_and_an_outlier_is_not(blobs):
    model, rows, labels = blobs
    rows[5] = 10 * np.random.default_rng(1).normal(size=20)
    assert sorted(labels[model.suggest(rows, 4)]) == [2, 3, 4, 5]


def test_copies_are_suggested_once(blobs):
    model, rows, _ = blobs
    assert len(set(model.suggest(np.repeat(rows[::10], 10, axis=0), 8) // 10)) == 8


@pytest.mark.parametrize(("n", "expected"), [(0, 0), (100, 100), (9999, 520)])
def test_any_number_can_be_asked_of_any_pool(blobs, monkeypatch, n, expected):
    model, rows, _ = blobs
    monkeypatch.setattr(suggesting, "MOST_COMPARED", 64)
    picks = model.suggest(rows, n)
    assert len(picks) == len(set(picks)) == expected
    assert model.suggest(rows[:1], 3).tolist() == [0]
    assert sorted(model.suggest(rows[[0, 0, 0]], 3)) == [0, 1, 2]


@pytest.mark.parametrize("n", [-1, 2.5])
def test_the_number_is_checked(blobs, n):
    with pytest.raises(ValueError, match="whole number"):
        blobs[0].suggest(blobs[1], n)


def test_the_greedy_updates_are_those_of_the_plain_formula():
    random = np.random.default_rng(0)
    covariance = suggesting._kernel(random.normal(size=(50, 6)))
    doubts = random.random(50).astype(np.float32)
    for pick in suggesting._greedy(covariance, doubts, 8):
        totals = covariance.diagonal() + suggesting._NOISE
        assert pick == np.argmax(covariance**2 @ doubts / totals * doubts**0.25)
        covariance = covariance - np.outer(covariance[pick], covariance[pick]) / totals[pick]


def test_suggested_labels_beat_half_as_many_again_at_random():
    rows, labels = load_digits(return_X_y=True)
    model, pool = Recognizer().fit(rows[:10], labels[:10]), np.arange(10, 900)
    for _ in range(4):
        picks = model.suggest(rows[pool], 10)
        model.add(rows[pool[picks]], labels[pool[picks]])
        pool = np.delete(pool, picks)
    draws = (
        np.r_[:10, np.random.default_rng(seed).choice(890, 60, False) + 10] for seed in range(5)
    )
    randoms = [
        Recognizer().fit(rows[own], labels[own]).score(rows[900:], labels[900:]) for own in draws
    ]
    assert model.score(rows[900:], labels[900:]) > np.mean(randoms)
