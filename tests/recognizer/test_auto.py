import numpy as np
import pytest
from scipy import ndimage

from reference.scenes import chips, patterns
from sparsight import Recognizer

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("render", [np.asarray, np.log, lambda x: np.stack([x] * 3, -1)])
def test_speckled_chips_get_the_radar_recipe(render):
    images, labels = chips(2, 0)
    model = Recognizer().fit(render(images), labels)
    assert model.choice_.startswith("sar")
    assert model.score(*chips(10, 1)) > 0.9


def test_held_out_images_lead_away_from_the_first_guess():
    def brightness_patterns(seed):
        # Gabor magnitudes cannot tell a pattern from its negative.
        images, labels = patterns(1, 40, seed, noise=0.5)
        labels = np.arange(40) % 2
        return 100 + (images - 5) * (1 - 2 * labels)[:, None, None], labels

    images, labels = brightness_patterns(0)
    model = Recognizer().fit(images, labels)
    assert model.score(*brightness_patterns(1)) == 1
    assert "40 of 40 held-out" in model.choice_


def test_images_at_any_angle():
    def turned(seed):
        images, labels = patterns(8, 4, seed, side=16)
        angles = np.random.default_rng(seed).uniform(0, 360, len(images))
        pairs = zip(images - 5, angles, strict=True)
        return [ndimage.rotate(*pair, reshape=False, mode="nearest") for pair in pairs], labels

    model = Recognizer().fit(*turned(0))
    assert model.score(*turned(1)) > 0.9


@pytest.mark.parametrize("side", [12, 70])
@pytest.mark.parametrize("kept", [[0], [0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3, 4, 6, 9, 12]])
def test_single_images_and_unequal_classes_of_mixed_sizes(side, kept):
    images, labels = patterns(3, 5, 0, side=side)
    model = Recognizer().fit([ndimage.zoom(images[i], 1 + i / 20) for i in kept], labels[kept])
    queries, answers = patterns(len(model.classes_), 3, 1, side=side)
    assert model.score(queries, answers) == 1


def test_colour_alone_is_enough_with_one_image_a_class():
    def tinted(seed):
        return patterns(1, 2, seed)[0][..., None] * np.array([[2, 1, 1], [1, 1, 2]])[:, None, None]

    assert Recognizer().fit(tinted(0), ["red", "blue"]).score(tinted(1), ["red", "blue"]) == 1


def test_one_chip_a_class_gets_sar_only_for_compact_targets():
    radii = np.hypot(*np.indices((128, 128)) - 64)
    speckle = np.random.default_rng(0).rayleigh(size=(3, 128, 128))
    for levels, family in ((1 + 5 * (radii < 11), "sar"), (1 + 0.5 * (radii < 24), "blend")):
        model = Recognizer().fit(speckle * levels, [0, 1, 2]).model_
        assert (model.form.radar, model.family) == (True, family)
