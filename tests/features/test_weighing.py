import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sparsight.classifiers import KernelCRC
from sparsight.features import BlockWeights, PartsPCA, SemiSupervisedWhitening
from sparsight.features._records import as_records


def blocks(seed, shots=8, n_classes=5):
    """One block that tells the classes, two that do not in vast units, and a constant."""
    random, labels = np.random.default_rng(seed), np.arange(shots * n_classes) % n_classes
    signal = np.eye(n_classes, 12)[labels] + 0.2 * random.normal(size=(len(labels), 12))
    noise = {f"noise {k}": 1e4 * random.normal(size=(len(labels), 30)) for k in range(2)}
    return as_records({"signal": signal, **noise, "flat": np.ones((len(labels), 3))}), labels


@pytest.mark.parametrize("n_wrong", [0, 4])
@pytest.mark.parametrize("seed", range(3))
def test_the_telling_block_gets_the_weight_despite_wrong_labels(seed, n_wrong):
    records, labels = blocks(seed)
    labels[:n_wrong] = (labels[:n_wrong] + 1) % 5
    weighing = BlockWeights().fit(records, labels)
    assert weighing.weights_["signal"] > 0.7
    assert "flat" not in weighing.weights_
    rows = weighing.transform(records)
    for kind, weight in weighing.kind_weights().items():
        assert rows[:, weighing.kinds() == kind].var(axis=0).sum() == pytest.approx(
            weight, rel=1e-3
        )


def test_copies_in_one_group_do_not_make_noise_look_telling():
    records, labels = blocks(0, shots=4)
    copies = np.arange(len(labels)).repeat(3)
    grouped = BlockWeights().fit(records[copies], labels[copies], groups=copies)
    assert grouped.weights_["signal"] > 0.7
    assert BlockWeights().fit(records[copies], labels[copies]).weights_["signal"] < 0.5


def test_with_one_image_a_class_the_prior_decides():
    weights = BlockWeights({"signal": 6}).fit(*blocks(0, shots=1)).weights_
    assert weights == pytest.approx({"signal": 0.75, "noise 0": 0.125, "noise 1": 0.125})


def test_plain_vectors_are_refused():
    with pytest.raises(ValueError, match="named blocks"):
        BlockWeights().fit(np.eye(3), [0, 1, 2])


def streaks(seed, count, n_classes=3):
    """Classes that lie apart on one axis each, and vary much along twenty shared ones."""
    random, labels = np.random.default_rng(seed), np.arange(count) % n_classes
    spreads = np.r_[np.full(5, 0.1), np.full(20, 0.35)]
    return np.eye(n_classes, 25)[labels] + spreads * random.normal(size=(count, 25)), labels


@pytest.mark.parametrize("n_classes_in_pool", [3, 5])
def test_unlabelled_samples_help_even_among_strangers(n_classes_in_pool):
    gains = []
    for seed in range(10):
        (samples, labels), (queries, truths) = streaks(seed, 12), streaks(seed + 10, 300)
        pool = streaks(seed + 20, 200, n_classes_in_pool)[0]
        step = SemiSupervisedWhitening().fit(samples, labels, unlabelled=pool)
        after = (
            KernelCRC().fit(step.transform(samples), labels).score(step.transform(queries), truths)
        )
        gains.append(after - KernelCRC().fit(samples, labels).score(queries, truths))
    assert np.mean(gains) > 0.01


def test_without_unlabelled_samples_nothing_changes():
    samples, labels = streaks(0, 12)
    assert_array_equal(SemiSupervisedWhitening().fit_transform(samples, labels), samples)


def test_each_half_is_projected_without_the_rest():
    images = np.random.default_rng(0).normal(size=(60, 9, 9))
    pca = PartsPCA(4, 3).fit(images)
    top = images[:, :5].reshape(60, -1)
    left, singular, _ = np.linalg.svd(top - top.mean(axis=0), full_matrices=False)
    assert_allclose(np.abs(pca.transform(images)[:, :3]), np.abs(left * singular)[:, :3], atol=1e-8)
    assert pca.transform(images).shape == (60, 16)
