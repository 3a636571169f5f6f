"""What `auto` does when no specialist suits the images."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from sparsight import Recognizer, load
from sparsight.datasets import load as load_data
from sparsight.datasets.splits import draw
from sparsight.features import DeepFeatures
from sparsight.features._images import take
from sparsight.model import blending
from sparsight.model.store import networks_in

GRAINS = (0.6, 1.2, 2.4, 4.0, 0.9, 1.7)


def fabrics(shots, seed, n_classes=3, tinted=False):
    """Random textures with nothing aligned, whose classes differ in grain or else in tint."""
    random, labels = np.random.default_rng(seed), np.arange(shots * n_classes) % n_classes
    grains = random.choice(GRAINS, len(labels)) if tinted else np.take(GRAINS, labels)
    fields = [ndimage.gaussian_filter(random.normal(size=(40, 40)), grain) for grain in grains]
    grey = np.array([120 + 30 * field / field.std() for field in fields])
    images = grey[..., None] * (0.7 + 0.3 * np.eye(3)[labels])[:, None, None] if tinted else grey
    return images.clip(0, 255).astype(np.uint8), labels


def muddled(seed=0):
    """Images whose labels mean nothing, so that no built-in feature suffices."""
    return fabrics(4, seed)[0], np.arange(12) // 4


@pytest.fixture
def deep_allowed(monkeypatch):
    monkeypatch.delenv("SPARSIGHT_NO_DEEP")


@pytest.fixture(scope="module")
def textured():
    return Recognizer().fit(*fabrics(5, 0))


def test_textures_are_told_by_texture_and_the_answer_says_so(textured):
    queries, truths = fabrics(10, 1)
    assert textured.score(queries, truths) > 0.95
    assert textured.choice_.startswith("texture")
    assert textured.expected_accuracy_ > 0.8
    why = textured.explain(queries[0])
    assert next(iter(why.kinds)) == "texture"
    assert sum(why.kinds.values()) == pytest.approx(1)
    assert why.contributions[0].label == why.label == 0
    assert not why.is_aligned
    assert why.figure().axes


def test_the_expected_accuracy_is_honest_about_meaningless_labels():
    labels = np.random.default_rng(0).permutation(np.arange(40) % 4)
    model = Recognizer().fit(fabrics(40, 0, n_classes=1)[0], labels)
    assert model.expected_accuracy_ < 0.5
    assert model.predict_proba(fabrics(20, 1, n_classes=1)[0]).max(axis=1).mean() < 0.5


def test_a_few_wrong_labels_do_not_flip_the_outcome():
    images, labels = fabrics(8, 0)
    labels[:2] = 2
    model = Recognizer().fit(images, labels)
    assert model.choice_.startswith("texture")
    assert model.score(*fabrics(10, 1)) > 0.9


def test_one_image_a_class_is_enough():
    assert Recognizer().fit(*fabrics(1, 0)).score(*fabrics(10, 1)) > 0.8


def test_labels_turn_the_weight_to_colour_when_grain_means_nothing():
    model = Recognizer("blend").fit(*fabrics(5, 0, tinted=True))
    assert model.choice_.startswith("colour")
    assert model.score(*fabrics(10, 1, tinted=True)) == 1


def test_add_weighs_again_once_the_classes_have_changed(tmp_path):
    Recognizer().fit(*fabrics(1, 0, n_classes=2)).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert "no class has a second image" in model.choice_
    model.add(*fabrics(5, 1, n_classes=4))
    assert "of 22 held-out" in model.choice_
    assert model.score(*fabrics(10, 2, n_classes=4)) > 0.9


def test_unlabelled_images_are_saved_but_are_never_evidence(tmp_path):
    queries, truths = fabrics(5, 1)
    model = Recognizer().fit(*fabrics(3, 0), unlabelled=fabrics(5, 2, n_classes=5)[0])
    model.save(tmp_path / "model")
    again = load(tmp_path / "model")
    assert "25 unlabelled" in again.choice_
    assert len(again.labels_) == 9
    assert_allclose(again.class_residuals(queries), model.class_residuals(queries), atol=1e-4)
    assert len(again.remove(images=[0]).pipeline_[-2].components_) > 0
    assert again.score(queries, truths) > 0.9


def test_torch_is_not_imported_where_the_built_in_features_suffice(deep_allowed, tmp_path):
    pytest.importorskip("torch")
    images, labels = fabrics(6, 0)
    np.savez(tmp_path / "data.npz", images=images, labels=labels)
    script = (
        "import sys, numpy, sparsight; data = numpy.load(sys.argv[1]);"
        "sparsight.Recognizer().fit(data['images'], data['labels']); print('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "data.npz"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "False\n"


def test_a_poor_score_without_torch_or_weights_says_what_would_help(deep_allowed, monkeypatch):
    def offline(self):
        raise OSError("the weights could not be downloaded")

    monkeypatch.setattr(blending, "find_spec", lambda name: None)
    with pytest.warns(UserWarning, match=r"would probably do better.*sparsight\[deep\]"):
        Recognizer().fit(*muddled())
    monkeypatch.setattr(blending, "find_spec", lambda name: True)
    monkeypatch.setattr(DeepFeatures, "identify", offline)
    with pytest.warns(UserWarning, match="would probably do better.*could not be downloaded"):
        Recognizer().fit(*muddled())
    with pytest.raises(OSError, match="could not be downloaded"):
        Recognizer(deep=True).fit(*muddled())


@pytest.mark.filterwarnings("error")
def test_deep_false_keeps_the_network_out_in_silence(deep_allowed):
    assert not networks_in(Recognizer(deep=False).fit(*muddled()).pipeline_)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"deep": "yes"}, "None, True or False"),
        ({"recipe": "faces", "deep": True}, "has no network"),
        ({"recipe": "deep", "deep": False}, "has a network"),
        ({"deep": False, "backbone": "resnet18"}, "keeps out"),
    ],
)
def test_contradictory_wishes_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        Recognizer(**options).fit(*muddled())


@pytest.mark.parametrize(
    ("name", "views", "least"), [("eurosat", "turned", 0.66), ("omniglot", "moved", 0.88)]
)
def test_real_images_from_five_a_class(data_dir, name, views, least):

    data = load_data(data_dir / "few-shot" / name)
    mask = draw(data.labels, 5, 0)
    train, test = np.flatnonzero(mask), np.flatnonzero(~mask)[::3]
    model = Recognizer().fit(take(data.images, train), data.labels[train])
    assert f"{views} views" in model.choice_
    assert model.score(take(data.images, test), data.labels[test]) > least


def test_photographs_get_the_network_and_it_comes_back_from_a_file(
    data_dir, deep_allowed, tmp_path
):
    pytest.importorskip("timm")
    try:
        DeepFeatures("dinov2", depths=4).identify()
    except OSError as error:
        pytest.skip(str(error))
    folders = sorted((data_dir / "few-shot" / "flowers17").iterdir())[:5]
    files = np.array([sorted(folder.iterdir())[:5] for folder in folders])
    model = Recognizer().fit(list(files[:, :2].ravel()), np.arange(5).repeat(2))
    model.save(tmp_path / "model")
    again = load(tmp_path / "model")
    assert again.choice_.startswith("network")
    assert again.score(list(files[:, 2:].ravel()), np.arange(5).repeat(3)) > 0.9
    assert next(iter(again.explain(files[0, 2]).kinds)) == "network"
