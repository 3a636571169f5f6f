import csv
import errno
import os
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.datasets import load_digits
from sklearn.metrics import accuracy_score, confusion_matrix, top_k_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from sparsight import SRC, Recognizer
from sparsight.datasets import Dataset
from sparsight.evaluation import evaluate, plan_experiment
from sparsight.features import DeepFeatures, Flatten

DIGITS = load_digits()


def digits(rows):
    return Dataset.from_arrays(DIGITS.images[rows], DIGITS.target[rows])


def between(train, test):
    return plan_experiment(digits(train), test=digits(test))


def table(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))[1:]


@pytest.fixture(scope="module")
def result():
    return evaluate(Recognizer(make_pipeline(Flatten(), SRC())), between(slice(50), slice(50, 700)))


def test_scores_and_files_agree_with_scikit_learn(result, tmp_path):
    model = SRC().fit(DIGITS.data[:50], DIGITS.target[:50])
    truth, answers = DIGITS.target[50:700], model.predict(DIGITS.data[50:700])
    matrix = confusion_matrix(truth, answers)
    assert_array_equal(result.predictions, answers)
    assert result.accuracy == pytest.approx(accuracy_score(truth, answers))
    for score, row in zip(result.per_class(), matrix, strict=True):
        counts = score.mistaken_for | {score.label: score.n_correct}
        assert [counts.get(label, 0) for label in range(10)] == row.tolist()
        assert score.accuracy == pytest.approx(row[score.label] / row.sum())
        assert score.n_train == np.sum(DIGITS.target[:50] == score.label)

    result.save(tmp_path)
    assert_array_equal(np.array(table(tmp_path / "tables/confusion.csv"), int)[:, 1:], matrix)
    rows = np.array(table(tmp_path / "predictions.csv"))
    assert_array_equal(rows[:, 1:3].astype(int), np.c_[truth, answers])
    top_three = top_k_accuracy_score(truth, model.decision_function(DIGITS.data[50:700]), k=3)
    assert float(table(tmp_path / "tables/ranks.csv")[2][1]) == pytest.approx(100 * top_three, 0.02)
    coverage = np.array(table(tmp_path / "tables/coverage.csv"), float)[:, 1]
    assert coverage[0] > coverage[-1] == pytest.approx(100 * result.accuracy)


def test_pandas_output_changes_nothing(result):
    with config_context(transform_output="pandas"):
        again = evaluate(result.model, result.experiment)
    assert again.to_dict() | {"seconds": 0} == result.to_dict() | {"seconds": 0}


def test_baselines_are_the_ordinary_classifiers(result):
    nearest = KNeighborsClassifier(1, metric="cosine").fit(DIGITS.data[:50], DIGITS.target[:50])
    expected = nearest.score(DIGITS.data[50:700], DIGITS.target[50:700])
    assert result.baselines["Nearest neighbour"].accuracy == pytest.approx(expected)
    assert all(own.accuracy > expected - 0.1 for own in result.baselines.values())


def test_a_mistake_is_traced_to_the_mislabelled_image_that_caused_it():
    train, test = digits(np.arange(100)), digits(np.arange(100, 140))
    train.images[7], train.labels[7] = test.images[3] + np.eye(8), (test.labels[3] + 1) % 10
    [found] = evaluate(Recognizer("pixels"), plan_experiment(train, test=test)).findings
    assert (found["worst"][0], found["sources"][0, 0]) == (3, 7)


def test_any_classifier_can_end_the_pipeline(tmp_path):
    result = evaluate(
        Recognizer(make_pipeline(Flatten(), SVC())), between(slice(50), slice(50, 200))
    )
    svm = SVC().fit(DIGITS.data[:50], DIGITS.target[:50])
    assert_array_equal(result.predictions, svm.predict(DIGITS.data[50:200]))
    assert "Worst mistakes" in result.save(tmp_path).read_text()


@pytest.mark.parametrize("telling", [False, True])
def test_control_warns_only_if_the_borders_give_the_class_away(telling, recwarn):
    labels = np.arange(90) % 3
    images = np.random.default_rng(0).random((90, 32, 32)) + 0.3 * telling * labels[:, None, None]
    for image, label in zip(images, labels, strict=True):
        image[10:22, 10 + 4 * label : 14 + 4 * label] += 3
    result = evaluate(Recognizer("pixels"), plan_experiment(Dataset.from_arrays(images, labels)))
    assert result.accuracy == 1
    assert result.control.gives_away == telling
    assert ["background alone" in str(own.message) for own in recwarn] == [True] * telling


def test_interrupted_run_resumes_and_changed_data_do_not(tmp_path):
    def run(data, progress=None, recipe="pixels"):
        experiment = plan_experiment(data, shots=3, repeats=4)
        return evaluate(Recognizer(recipe), experiment, cache=tmp_path, progress=progress)

    def stop_in_third_round(count):
        if len(list(tmp_path.iterdir())) == 2:
            raise KeyboardInterrupt

    data = digits(np.arange(200))
    with pytest.raises(KeyboardInterrupt):
        run(data, stop_in_third_round)
    steps = []
    resumed = run(data, steps.append)
    assert (resumed.n_resumed, sum(steps)) == (2, 800)
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:500])
    again = run(data)
    assert again.n_resumed == 0
    assert again.to_dict() | {"seconds": 0} == resumed.to_dict() | {"seconds": 0}
    assert run(data, recipe="ajsr").n_resumed == 0
    data.images[150, 3, 3] += 1
    assert run(data).n_resumed == 0


def test_a_network_sees_each_image_once_until_its_weights_change(tmp_path, vgg19_file, monkeypatch):
    from safetensors.numpy import load_file, save_file

    counts = []
    transform = DeepFeatures.transform
    monkeypatch.setattr(
        DeepFeatures, "transform", lambda s, X: counts.append(len(X)) or transform(s, X)
    )
    weights = shutil.copy(vgg19_file, tmp_path)
    experiment = plan_experiment(digits(np.arange(30)), folds=3)

    def images_seen(dimensions):
        counts.clear()
        model = Recognizer("d-ajsr", block=1, weights=weights, dimensions=dimensions)
        evaluate(model, experiment, baselines=False, cache=tmp_path / "cache")
        return sum(count for count in counts if count > 1)

    assert [images_seen(8), images_seen(9)] == [30, 0]
    save_file({name: -tensor for name, tensor in load_file(vgg19_file).items()}, weights)
    assert images_seen(9) == 30


def test_full_disk_keeps_the_whole_earlier_report(result, tmp_path, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def fail_at_last(descriptor):
        calls.append(descriptor)
        if len(calls) == len(before):
            raise OSError(errno.ENOSPC, "No space left on device")

    result.save(tmp_path, "first")
    before, calls = files(), []
    monkeypatch.setattr(os, "fsync", fail_at_last)
    other = evaluate(Recognizer("pixels"), between(slice(20), slice(20, 60)))
    with pytest.raises(OSError, match="No space"):
        other.save(tmp_path, "second")
    assert files() == before


def test_untrained_class_counts_as_mistakes_and_untested_one_has_no_accuracy():
    with pytest.warns(UserWarning, match="such as 2, have no training images"):
        result = evaluate(Recognizer(), between([0, 1], [11, 2]))
    assert [score.accuracy for score in result.per_class()] == [None, 1, 0]


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [([0, 10], [20], "two classes"), ([0, 1], [], "no images"), ([0, 1], [2], "named")],
)
def test_pointless_evaluation_is_refused(train, test, message):
    with pytest.raises(ValueError, match=message):
        between(train, test)


def test_a_warning_about_every_batch_is_given_once_also_from_the_cache(tmp_path):
    for _ in range(2):
        with pytest.warns(Warning, match="cannot meet max_error") as caught:
            evaluate(Recognizer("src-paper"), between(slice(10), slice(10, 1200)), cache=tmp_path)
        assert len(caught) == 1
