import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.datasets import load_digits

from sparsight import Recognizer
from sparsight.datasets import Dataset
from sparsight.evaluation import evaluate, plan_experiment

DIGITS = load_digits()
DATA = Dataset.from_arrays(DIGITS.images[:500], DIGITS.target[:500])
NEGATIVES = DIGITS.images[500:560].swapaxes(1, 2)


def test_rejections_agree_with_a_model_fitted_by_hand(tmp_path):
    experiment = plan_experiment(DATA, shots=10, unknown_classes=[7, "8"], negatives=NEGATIVES)
    steps = []
    result = evaluate(Recognizer("pixels", false_reject=0.1), experiment, progress=steps.append)
    (only,), found = experiment.rounds, result.open_set
    assert set(DATA.labels[only.strangers]) == {7, 8}
    assert not {7, 8} & {*DATA.labels[only.train], *DATA.labels[only.test]}
    assert sum(steps) == experiment.n_steps

    model = Recognizer("pixels", false_reject=0.1)
    known = model.fit(DATA.images[only.train], DATA.labels[only.train]).assess(
        DATA.images[only.test]
    )
    assert (found.rate, found.false_rejects) == (0.1, known.rejected.mean())
    assert result.accuracy == model.set_params(false_reject=None).score(
        DATA.images[only.test], DATA.labels[only.test]
    )
    model.set_params(false_reject=0.1)
    for own, images in (found.strangers, DATA.images[only.strangers]), (found.negatives, NEGATIVES):
        scores = np.r_[known.familiarity, model.score_samples(images)]
        is_known = np.arange(len(scores)) < len(only.test)
        assert own.false_accepts == pytest.approx(np.mean(model.predict(images) != "unknown"))
        assert own.auroc == pytest.approx(metrics.roc_auc_score(is_known, scores))
        accepts, hits, _ = metrics.roc_curve(is_known, scores, drop_intermediate=False)
        best = [hits[accepts <= rate + 1e-12].max() for rate in np.linspace(0, 1, len(own.roc))]
        assert_allclose(own.roc, best)

    assert "ROC curve" in result.save(tmp_path).read_text()
    saved = json.loads((tmp_path / "results.json").read_text())["open_set"]
    assert saved["negatives"]["n_images"] == 60
    with (tmp_path / "predictions.csv").open() as file:
        assert [int(row["rejected"]) for row in csv.DictReader(file)] == known.rejected.tolist()


def test_each_repeat_draws_its_own_strangers_and_a_cache_keeps_them(tmp_path):
    experiment = plan_experiment(DATA, shots=5, repeats=3, unknown_classes=3)
    drawn = {frozenset(DATA.labels[each.strangers]) for each in experiment.rounds}
    assert [len(own) for own in drawn] == [3, 3, 3]
    first, again, other = (
        evaluate(Recognizer("pixels", false_reject=rate), experiment, cache=tmp_path)
        for rate in (None, None, 0.5)
    )
    assert (first.open_set.rate, again.n_resumed, other.n_resumed) == (0.05, 3, 0)
    assert again.open_set == first.open_set
    assert other.open_set.strangers.false_accepts < first.open_set.strangers.false_accepts


def test_background_is_learnt_but_may_not_be_the_negatives():
    experiment = plan_experiment(DATA, shots=10, negatives=NEGATIVES[:30])
    plain, warned = (
        evaluate(Recognizer("pixels"), experiment, baselines=False, background=background)
        for background in (None, DIGITS.images[600:800].swapaxes(1, 2))
    )
    assert warned.open_set.negatives.auroc > plain.open_set.negatives.auroc
    with pytest.raises(ValueError, match="1 of the negatives are background images too"):
        evaluate(Recognizer("pixels"), experiment, background=NEGATIVES[29:])


def test_means_over_classes_agree_with_scikit_learn():
    uneven = np.flatnonzero((DATA.labels < 3) | (np.arange(500) < 120))
    experiment = plan_experiment(
        Dataset.from_arrays(DATA.images[uneven], DATA.labels[uneven]), shots=1
    )
    result = evaluate(Recognizer("pixels"), experiment, baselines=False)
    pair = experiment.data.labels[experiment.tested], result.predictions
    assert result.open_set is None
    assert result.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(*pair))
    assert result.precision == pytest.approx(metrics.precision_score(*pair, average="macro"))
    assert result.f1 == pytest.approx(metrics.f1_score(*pair, average="macro"))
    assert len({result.accuracy, result.balanced_accuracy, result.precision, result.f1}) == 4


@pytest.mark.parametrize(
    ("unknown", "message"),
    [(9, "training needs two"), (0, "at least one"), (["x"], "no class 'x'")],
)
def test_impossible_strangers_are_refused(unknown, message):
    with pytest.raises(ValueError, match=message):
        plan_experiment(DATA, unknown_classes=unknown)
