"""No fitted step sees test data, also where features are shared between rounds."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from reference.scenes import patterns
from sparsight import Recognizer
from sparsight.datasets import Dataset
from sparsight.evaluation import evaluate, plan_experiment, rounds
from sparsight.evaluation.cache import fingerprint
from sparsight.recipes.parsing import estimators_in

RECIPES = ["auto", "faces", "ajsr", "sar", "pixels"]


def fitted_in_first_round(recipe, experiment):
    """The arrays of every fitted step and baseline, caught on their way to the test images."""
    seen = []
    call = rounds.FittedRound.__call__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rounds.FittedRound, "__call__", lambda e, x: seen.append(e) or call(e, x))
        result = evaluate(Recognizer(recipe), experiment)
    model, baselines = seen[0].model, seen[0].baselines
    steps = [*estimators_in(model.pipeline_), *estimators_in(list(vars(baselines).values()))]
    arrays = [v for step in steps for v in vars(step).values() if isinstance(v, np.ndarray)]
    assert len(arrays) > 5
    return fingerprint([array.copy() for array in (model.model_.fitted.samples, *arrays)]), result


@pytest.mark.filterwarnings("ignore:the background")
@pytest.mark.parametrize("recipe", RECIPES)
def test_other_test_images_and_labels_leave_the_fitted_model_unchanged(recipe):
    images, labels = patterns(3, 4, seed=0, noise=1)
    experiment = plan_experiment(Dataset.from_arrays(images, labels), shots=2, repeats=2)
    train, test = experiment.rounds[0].train, experiment.rounds[0].test

    def spoilt(positions):
        other_images, other_labels = images.copy(), labels.copy()
        other_images[positions] = np.random.default_rng(0).random(images[positions].shape)
        other_labels[positions] = np.roll(labels[positions], 1)
        data = Dataset.from_arrays(other_images, other_labels)
        return fitted_in_first_round(recipe, replace(experiment, data=data))[0]

    model, result = fitted_in_first_round(recipe, experiment)
    assert spoilt(test) == model
    assert spoilt(train[:1]) != model

    alone = clone(result.model).fit(images[train], labels[train])
    best, second = np.sort(alone.class_residuals(images[test]))[:, :2].T
    assert_array_equal(result.predictions[: len(test)], alone.predict(images[test]))
    assert_allclose(result.findings[0]["margins"], 1 - best / second, atol=1e-3)


@pytest.mark.filterwarnings("ignore:the background")
@pytest.mark.parametrize("recipe", ["auto", "faces", "ajsr"])
def test_shuffled_labels_fall_to_chance_although_every_image_has_a_copy(recipe):
    images, labels = patterns(10, 12, seed=0, side=20, noise=0.5)

    def scores(labels, **options):
        data = Dataset.from_arrays(np.r_[images, images], np.r_[labels, labels])
        result = evaluate(Recognizer(recipe), plan_experiment(data, folds=2, **options))
        return [result.accuracy, *(own.accuracy for own in result.baselines.values())]

    shuffled = np.random.default_rng(0).permutation(labels)
    assert min(scores(labels)) > 0.7
    assert max(scores(shuffled)) < 0.1 + 3.5 * np.sqrt(0.1 * 0.9 / 120)
    if recipe == "faces":
        assert scores(shuffled, keep_duplicates=True)[0] > 0.4
