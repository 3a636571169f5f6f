"""However a picture is saved, a model says the same of it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from reference.forms import FORMS, grey_pictures, save_as, save_in_turn
from sparsight import SRC, Recognizer
from sparsight.datasets import load
from sparsight.features import PCA, Flatten, Resample
from sparsight.recipes.candidates import aligned_candidate
from sparsight.recognizer import build_recipe

TRAIN, LABELS, QUERIES = grey_pictures()


@pytest.fixture(scope="module", params=["auto", "sar", "faces", "pixels", "occluded", "ajsr"])
def recipe(request):
    return (
        build_recipe("sar").set_params(views__count=8) if request.param == "sar" else request.param
    )


@pytest.fixture(scope="module")
def plain(recipe):
    return Recognizer(recipe).fit(TRAIN, LABELS)


def test_a_model_of_plain_images_answers_every_form_alike(plain, tmp_path):
    expected = plain.class_residuals(QUERIES[:1])
    assert plain.predict(QUERIES[:1]) == LABELS[0]
    files = [save_as(form, tmp_path / "query", QUERIES[0]) for form in FORMS]
    for file in files:
        assert_allclose(plain.class_residuals([file]), expected, atol=1e-4, err_msg=file.name)
    assert_allclose(plain.class_residuals(files), expected.repeat(len(files), 0), atol=1e-4)


@pytest.mark.parametrize(
    "forms",
    [["deep.png"], ["array.npy"], ["long.015"], ["rgb.png", "deep.tif", "unit.tif", "short.015"]],
    ids="+".join,
)
def test_a_model_of_other_forms_is_the_plain_model(plain, recipe, forms, tmp_path):
    model = Recognizer(recipe).fit(save_in_turn(forms, tmp_path, TRAIN, LABELS), LABELS)
    assert_allclose(model.class_residuals(QUERIES), plain.class_residuals(QUERIES), atol=1e-4)


@pytest.mark.parametrize(
    "recipe", [aligned_candidate(24)[1].pipeline, aligned_candidate(64)[1].pipeline, "blend"]
)
def test_whatever_auto_may_choose_takes_levels_from_0_to_1(recipe):
    model = Recognizer(recipe).fit(TRAIN, LABELS)
    assert_allclose(model.class_residuals(QUERIES / 255), model.class_residuals(QUERIES), atol=1e-4)


def test_a_folder_of_8_and_16_bits_is_on_one_scale(tmp_path):
    """This pipeline, unlike the recipes, depends on each image's units."""
    own = make_pipeline(Resample(10), Flatten(), PCA(8), SRC())
    save_in_turn(["plain.png", "deep.png"], tmp_path, TRAIN, LABELS)
    data = load(tmp_path)
    assert_allclose(
        Recognizer(own).fit(data.images, data.labels).class_residuals(QUERIES * np.uint16(257)),
        Recognizer(own).fit(TRAIN, LABELS).class_residuals(QUERIES),
        atol=1e-4,
    )
