import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from reference.scenes import patterns
from sparsight import CRC, DLRR, LR, SDD, SRC, ExtendedSRC, JointSRC, Recognizer, RobustSRC
from sparsight.features import Flatten, Gabor, Views

IMAGES, LABELS = patterns(4, 3, 0)


def test_a_blend_of_views_is_traced_to_its_images():
    steps = make_pipeline(Views(2, mirror=True), Flatten(), SRC(penalty=1e-6))
    model = Recognizer(steps).fit(IMAGES, LABELS, paths=[f"/{i}.png" for i in range(12)])
    parts = 0.7 * IMAGES[6, :, ::-1], 0.3 * IMAGES[1]
    query = sum(parts)
    found = model.explain(query)
    first, second = found.contributions[:2]
    assert (first.path, first.label, second.index, found.label) == ("/6.png", "c2", 1, "c2")
    lengths = [np.linalg.norm(part) / np.linalg.norm(query) for part in parts]
    assert_allclose([first.weight, second.weight], lengths, atol=1e-3)
    assert_allclose(found.reconstructions[[2, 1]], parts, atol=1e-2)
    left = np.linalg.norm(query - found.reconstructions, axis=(1, 2)) / np.linalg.norm(query)
    assert_allclose(found.residuals, left, atol=1e-3)


def test_the_occlusion_map_shows_the_occlusion():
    images, labels = patterns(4, 3, 0, side=96)
    covered = images[5].copy()
    covered[20:50, 10:60] = 0
    found = Recognizer("occluded").fit(images, labels).explain(covered)
    assert found.label == "c1"
    assert_allclose(found.occlusion, covered - images[5], atol=0.3)


def test_every_recipe_credits_the_right_class(unfitted):
    model, query = unfitted.fit(IMAGES, LABELS), patterns(4, 1, 1)[0][2]
    found = model.explain(query)
    assert found.label == found.contributions[0].label == "c2"
    assert_allclose(found.probabilities, model.predict_proba([query])[0])
    assert found.reconstructions.shape == (4, *found.occlusion.shape)


@pytest.mark.parametrize("classifier", [ExtendedSRC, JointSRC, LR, DLRR, SDD])
def test_every_sparse_classifier_credits_the_right_class(classifier):
    images, labels = patterns(4, 3, 0, side=12)
    model = Recognizer(make_pipeline(Views(2, shift=0.5), Flatten(), classifier()))
    found = model.fit(images, labels).explain(patterns(4, 1, 1, side=12)[0][2])
    assert found.label == found.contributions[0].label == "c2"


@pytest.mark.parametrize("classifier", [SRC, RobustSRC, ExtendedSRC, JointSRC, LR, DLRR, SDD])
def test_with_one_image_a_class_each_is_credited_for_itself(classifier):
    images = patterns(3, 1, 0, side=12)[0]
    model = Recognizer(make_pipeline(Flatten(), classifier())).fit(images, ["c", "a", "b"])
    assert [model.explain(image).contributions[0].index for image in images] == [0, 1, 2]


def titles(figure):
    return [axes.get_title() for axes in figure.axes] + [s.get_suptitle() for s in figure.subfigs]


def test_the_figure_shows_only_what_bears_on_the_answer():
    query = IMAGES[0] * (np.arange(40) > 5)

    def shown(*steps):
        found = Recognizer(make_pipeline(*steps)).fit(IMAGES, LABELS).explain(query)
        figure = found.figure()
        assert all(np.ptp(own.get_array()) > 0 for axes in figure.axes for own in axes.images)
        return {"Occlusion map", "What each class rebuilds"} & set(titles(figure))

    assert len(shown(Flatten(), RobustSRC())) == 2
    assert shown(Flatten(), SRC()) == {"What each class rebuilds"}
    # As with a network's embedding, no picture is left to blend.
    assert shown(Gabor(2, 2, grid=2), Flatten(), JointSRC()) == set()


def test_the_figure_draws_names_as_text():
    labels = np.where(LABELS == "c0", r"$\broken{$", LABELS)
    figure = Recognizer("pixels").fit(IMAGES, labels).explain(IMAGES[0]).figure()
    figure.savefig(io.BytesIO(), dpi=20)
    assert figure.get_suptitle() == r"Answer: $\broken{$"


def test_a_dense_code_cannot_be_explained():
    with pytest.raises(ValueError, match="sparse code"):
        Recognizer(make_pipeline(Flatten(), CRC())).fit(IMAGES, LABELS).explain(IMAGES[0])
