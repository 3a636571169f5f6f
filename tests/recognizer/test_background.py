"""What is plainly of no class, and what only looks so."""

import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from reference.scenes import chips, patterns
from sparsight import CRC, SRC, Recognizer
from sparsight.datasets import Dataset, read_image, split_by_protocol
from sparsight.datasets.splits import draw
from sparsight.features import Flatten, Gabor, Resample
from sparsight.model.structure import are_featureless
from sparsight.recognizer import build_recipe

IMAGES, LABELS = patterns(4, 6, 0)
QUERIES, ANSWERS = patterns(4, 3, 1)


def blanks_and_noise(shape):
    random = np.random.default_rng(0)
    noise = random.random(shape), random.normal(9, 0.1, shape), 1.0 * (random.random(shape) < 0.5)
    return [np.zeros(shape), np.full(shape, 255.0), *noise, random.rayleigh(size=shape)]


def test_every_recipe_rejects_blanks_and_noise(unfitted):
    model = unfitted.set_params(false_reject=0.05).fit(IMAGES, LABELS)
    found = model.assess(blanks_and_noise((40, 40)))
    assert set(found.labels) == {"unknown"}
    assert_allclose(found.probabilities, 0.25, atol=1e-5)
    assert found.familiarity.max() < 0 < model.score_samples(QUERIES).min()


def test_without_a_rate_every_answer_is_a_class():
    model = Recognizer("pixels").fit(IMAGES, LABELS)
    assert set(model.predict(blanks_and_noise((40, 40)))) <= set(LABELS)


@pytest.mark.parametrize("recipe", ["pixels", "faces"])
def test_a_ramp_of_light_is_background_although_it_has_structure(recipe):
    rows, columns = np.indices((40, 40))
    ramps = [100 + np.cos(angle) * rows + np.sin(angle) * columns for angle in (0.1, 1.6, 3)]
    assert not are_featureless(ramps).any()
    assert Recognizer(recipe).fit(IMAGES, LABELS).score_samples(ramps).max() < 0


def test_radar_clutter_is_background():
    random = np.random.default_rng(1)
    texture = ndimage.gaussian_filter(random.normal(size=(30, 88, 88)), (0, 6, 6))
    clutter = random.rayleigh(size=texture.shape) * np.exp(0.7 * texture / texture.std())
    model = Recognizer(build_recipe("sar").set_params(views__count=100)).fit(*chips(4, 0))
    assert np.mean(model.score_samples(clutter) < 0) > 0.5
    assert model.score_samples(chips(10, 1)[0]).min() > max(model.score_samples(clutter).max(), 0)


@pytest.mark.parametrize("empty", ["noise", "flat"])
def test_a_class_may_itself_look_like_nothing(empty):
    def nothing(seed):
        noise = np.random.default_rng(seed).random((6, 40, 40))
        return 5 + (noise if empty == "noise" else noise[:, :1, :1] + 0 * noise)

    model = Recognizer("pixels").fit(np.r_[IMAGES, nothing(0)], [*LABELS, *["empty"] * 6])
    found = model.assess(nothing(1))
    assert (set(found.labels), found.rejected.sum()) == ({"empty"}, 0)


def test_stray_blanks_among_the_training_images_let_no_background_in():
    images, labels = patterns(4, 12, 0)
    images[:3] = np.arange(3)[:, None, None]
    rows = np.indices((40, 40))[0]
    queries = [images[1], 100.0 + rows]
    assert Recognizer("pixels").fit(images, labels).score_samples(queries).max() < 0


def test_examples_of_none_of_these_reject_their_like_and_change_no_residual():
    def strangers(seed):
        images, labels = patterns(6, 4, seed)
        return images[labels > "c3"] + 2 * patterns(1, 1, 0)[0] - 10

    plain = Recognizer("pixels").fit(IMAGES, LABELS)
    warned = Recognizer("pixels").fit(IMAGES, LABELS, background=strangers(2))
    assert plain.score_samples(strangers(3)).min() > 0 > warned.score_samples(strangers(3)).max()
    assert warned.score_samples(QUERIES).min() > 0
    assert_array_equal(warned.class_residuals(QUERIES), plain.class_residuals(QUERIES))
    later = plain.add_background(strangers(2))
    assert_array_equal(later.score_samples(strangers(3)), warned.score_samples(strangers(3)))


@pytest.mark.parametrize(
    "steps",
    [
        (Resample(8), FunctionTransformer(np.log), Flatten(), SRC()),
        (Gabor(1, 2, pool=50), Flatten(), SRC()),
        (Resample(8), Flatten(), CRC()),
    ],
    ids=["logarithm", "one size only", "residuals above 1"],
)
def test_any_pipeline_gets_scores_of_the_right_sign(steps):
    images, queries = (ndimage.zoom(own, (1, 4, 4), order=1) for own in (IMAGES, QUERIES))
    model = Recognizer(make_pipeline(*steps)).fit(images, LABELS)
    assert model.score_samples(blanks_and_noise((160, 160))[1:3]).max() < 0
    assert np.median(model.score_samples(queries)) > 0


@pytest.mark.parametrize("shape", [(16, 16), (40, 90), (300, 200, 3)])
def test_noise_is_featureless_also_as_a_jpeg_but_not_with_anything_in_it(shape):
    noise = np.random.default_rng(0).integers(0, 200, (20, *shape), np.uint8)
    assert are_featureless(noise).all()
    Image.fromarray(noise[0]).save(file := io.BytesIO(), "JPEG", quality=90)
    assert are_featureless([np.asarray(Image.open(file))]).all()
    lit, striped, dotted = noise[0].copy(), noise[0].copy(), np.zeros(shape, np.uint8)
    lit[: shape[0] // 2] //= 4
    striped[::2] //= 4
    dotted[:3, :3] = 1
    assert not are_featureless([lit, striped, dotted]).any()


@pytest.mark.parametrize("recipe", ["sar", "src-paper"])
def test_a_scene_is_refused_unless_the_training_images_were_as_large(recipe):
    steps = build_recipe(recipe)
    steps.set_params(**{"views__count": 2} if recipe == "sar" else {"src__max_error": 0.9})
    images, labels = chips(2, 0)
    model, scenes = Recognizer(steps).fit(images, labels), np.tile(images, (1, 5, 5))
    assert model.predict(np.tile(images, (1, 3, 3))).shape == (6,)
    for use in (model.predict, model.score_samples, lambda x: model.add(x, labels)):
        with pytest.raises(ValueError, match=r"440x440 pixels, .* only the middle 80x80 \(3.3%\)"):
            use(scenes)
    assert model.fit(scenes, labels).predict(scenes).shape == (6,)


def real_clutter(folder, count):
    """Windows of each scene that touch no target."""
    with (folder / "boxes.csv").open() as file:
        rows = list(csv.DictReader(file))
    random = np.random.default_rng(0)
    for name in sorted({row["path"] for row in rows}):
        scene = read_image(folder / name)
        taken = np.zeros(scene.shape, bool)
        for box in (row for row in rows if row["path"] == name):
            taken[int(box["ymin"]) : int(box["ymax"]), int(box["xmin"]) : int(box["xmax"])] = True
        for top, left in random.integers(0, np.subtract(scene.shape, 128), (count, 2)):
            if not taken[top : top + 128, left : left + 128].any():
                yield scene[top : top + 128, left : left + 128]


@pytest.mark.parametrize("shots", [3, 10, None])
def test_mstar_targets_are_told_from_real_clutter(data_dir, shots):
    split = split_by_protocol(data_dir / "mstar", "mstar-soc")
    chosen = draw([entry.label for entry in split.train], shots or 1) | (shots is None)
    train = Dataset.read(np.array(split.train)[chosen])
    model = Recognizer(false_reject=0.05).fit(train.images, train.labels)
    targets = model.assess(Dataset.read(split.test).images)
    clutter = model.assess(list(real_clutter(data_dir / "scenes/mstar", 60)))
    scores = np.r_[targets.familiarity, clutter.familiarity]
    assert roc_auc_score(np.arange(len(scores)) < len(split.test), scores) > 0.99
    assert np.mean(clutter.probabilities.max(axis=1) < 0.5) > 0.98
    assert np.mean(targets.familiarity < 0) < 0.01
    assert targets.rejected.mean() < (0.1 if shots is None else 0.2)
