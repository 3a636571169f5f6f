"""Recipes that state their stages, and features that are computed once."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from reference.scenes import patterns
from sparsight import SRC, Recognizer, load
from sparsight.features import PCA, Flatten, Gabor, Resample
from sparsight.recipes import Stages, recipe
from sparsight.recipes.parsing import parse_pipeline
from sparsight.recognizer import RECIPES, FeatureStore, Recipe

IMAGES, LABELS = patterns(3, 6, 0)


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipes_pipeline_is_parsed_into_the_stages_that_it_states(name):
    stated = RECIPES[name].stages()
    parsed = parse_pipeline(stated.pipeline)
    for stage in ("prepare", "views", "describe", "project", "classify", "radar"):
        assert getattr(parsed, stage) == getattr(stated, stage)


@pytest.mark.parametrize("stated", [True, False])
def test_a_new_recipe_and_its_option_need_only_be_registered(stated, tmp_path, monkeypatch):
    def tiny(side=3):
        return Stages(prepare=(Resample(side),), describe=(Flatten(),), classify=SRC())

    monkeypatch.setitem(RECIPES, "tiny", Recipe("a few pixels", lambda side=3: tiny(side).pipeline))
    if stated:
        recipe("tiny", "a few pixels")(tiny)
    Recognizer("tiny", options={"side": 5}).fit(IMAGES, LABELS).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert (model.transform(IMAGES).shape, model.options) == ((18, 25), {"side": 5})
    with pytest.raises(ValueError, match="side does not apply to recipe 'faces', only to tiny"):
        Recognizer("faces", options={"side": 5}).fit(IMAGES, LABELS)


def test_a_store_gives_the_answers_of_its_images(unfitted):
    store, train, test = FeatureStore(IMAGES), np.arange(12), np.arange(17, 8, -1)
    expected = unfitted.fit(IMAGES[train], LABELS[train]).predict_proba(IMAGES[test])
    found = unfitted.fit(store.select(train), LABELS[train]).predict_proba(store.select(test))
    assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("images", [["a.png"], [IMAGES[0], np.float32(IMAGES[1])], IMAGES[0], []])
def test_a_store_refuses_what_it_could_not_share(images):
    with pytest.raises(ValueError, match="a store takes images as arrays"):
        FeatureStore(images)


def test_each_image_is_described_once_for_all_fits_folds_and_queries(monkeypatch):
    counts, transform = [], Gabor.transform
    monkeypatch.setattr(Gabor, "transform", lambda s, X: counts.append(len(X)) or transform(s, X))
    store = FeatureStore(IMAGES)
    for part in np.split(np.arange(18), 2):
        model = Recognizer("ajsr").fit(store.select(part), LABELS[part])
        model.remove(images=[0]).predict(store)
    # A single image is only the trial of a simulated one.
    assert sum(count for count in counts if count > 1) == 18


def test_no_answer_depends_on_the_types_of_the_other_queries():
    images = (25 * IMAGES).astype(np.uint8)
    model = Recognizer(make_pipeline(Resample(8), Flatten(), PCA(6), SRC())).fit(images, LABELS)
    expected = model.class_residuals(images)
    others = [images[0] * np.uint16(257), np.dstack([images[1]] * 3), images[2].astype(float)]
    found = model.class_residuals([*others, *images[3:]])
    assert_allclose(found, expected, atol=1e-5)
    with pytest.raises(ValueError, match="image 3: every pixel"):
        model.predict([*others, np.nan * others[2]])
