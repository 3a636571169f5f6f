import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from reference.rasters import write_geotiff
from sparsight import Recognizer, load
from sparsight.datasets import load as load_data
from sparsight.evaluation import evaluate, plan_experiment

SIDE = 24
PATTERNS = gaussian_filter(np.random.default_rng(0).normal(size=(3, SIDE, SIDE)), (0, 2, 2))


def cubes(count, seed, n_bands=6):
    """Every band has the same bright target, and only the fifth tells the class."""
    labels = np.arange(3 * count) % 3
    images = np.random.default_rng(seed).normal(1000, 20, (len(labels), SIDE, SIDE, n_bands))
    images += 400 * (np.hypot(*np.indices((SIDE, SIDE)) - SIDE / 2) < 4)[..., None]
    images[..., 4] += 1000 * PATTERNS[labels]
    return images.astype(np.float32), labels


def echoes(count, seed):
    images, labels = cubes(count, seed)
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, images.shape[:3])
    levels = (images[..., 4] / 1000) ** 4
    return np.stack([levels * np.cos(phases), levels * np.sin(phases)], axis=3), labels


@pytest.mark.parametrize("recipe", ["pixels", "faces", "ajsr", "d-ajsr", "occluded"])
def test_a_recipe_uses_the_fifth_band(request, recipe):
    weights = request.getfixturevalue("vgg19_file") if recipe == "d-ajsr" else None
    assert Recognizer(recipe, weights=weights).fit(*cubes(2, 0)).score(*cubes(2, 1)) == 1


def test_the_default_finds_a_faint_band_and_keeps_it_in_a_file(tmp_path):
    (images, labels), (queries, truths) = cubes(3, 0), cubes(3, 1)
    units = np.array([1, 1, 1, 1, 1e-3, 1], np.float32)
    Recognizer().fit(images[:6] * units, labels[:6]).save(tmp_path / "model")
    model = load(tmp_path / "model").add(images[6:7] * units, labels[6:7])
    assert_array_equal(model.predict(queries * units / 7), truths)
    explanation = model.explain(queries[0] * units)
    assert next(iter(explanation.kinds)) == "band-5"
    explanation.figure().savefig(tmp_path / "why.png", dpi=20)


def test_picked_bands_are_stored_and_applied_to_queries(tmp_path):
    (images, labels), (queries, _) = cubes(2, 0), cubes(2, 1)
    Recognizer("pixels", bands=[5, 2]).fit(images, labels).save(tmp_path / "model")
    model, picked = load(tmp_path / "model"), queries[..., [4, 1]]
    expected = Recognizer("pixels").fit(images[..., [4, 1]], labels).class_residuals(picked)
    files = [write_geotiff(tmp_path / f"{i}.tif", query) for i, query in enumerate(queries)]
    for form in (queries, files, picked):
        assert_allclose(model.class_residuals(form), expected, atol=1e-5)
    model.set_params(bands=[2, 5])
    assert_allclose(model.class_residuals(queries[..., ::-1]), expected, atol=1e-5)


def test_other_counts_of_bands_are_refused_with_the_option():
    images, labels = cubes(1, 0)
    with pytest.raises(ValueError, match=r"image 1 has 5; .*--bands"):
        Recognizer("pixels").fit([images[0], images[1, ..., :5]], labels[:2])
    with pytest.raises(ValueError, match=r"6 band.* takes 3; .*--bands"):
        Recognizer("pixels").fit(images[..., :3], labels).predict(images)
    with pytest.raises(ValueError, match=r"\(n, h, w, bands\)"):
        Recognizer("pixels").fit(np.moveaxis(images, 3, 1), labels)


def test_pairs_of_i_and_q_are_their_magnitudes():
    (pairs, labels), (queries, _) = echoes(2, 0), echoes(2, 1)
    plain = Recognizer("pixels").fit(np.linalg.norm(pairs, axis=3), labels)
    expected = plain.class_residuals(np.linalg.norm(queries, axis=3))
    for model in (plain, Recognizer("pixels").fit(pairs, labels)):
        assert_allclose(model.class_residuals(queries), expected, atol=1e-5)
    noise = np.random.default_rng(0).normal(size=pairs.shape)
    with pytest.raises(ValueError, match=r"may be pairs of I and Q.*--bands"):
        Recognizer("pixels").fit(noise, labels)
    assert Recognizer("pixels", bands="all").fit(noise, labels).n_bands_ == 2


@pytest.mark.parametrize("kind", ["NaN", "masked", "alpha"])
def test_no_data_in_arrays_is_no_picture(kind):
    def spoilt(images):
        colour, gaps = (images[..., 3:] / 8).astype(np.uint8), np.zeros(images.shape[:3], bool)
        gaps[:, :, :3] = True
        colour[gaps] = 255
        if kind == "alpha":
            return np.concatenate([colour, np.uint8(255) * ~gaps[..., None]], axis=3)
        masked = np.ma.array(colour, mask=np.stack([gaps] * 3, axis=3))
        return masked if kind == "masked" else masked.astype(float).filled(np.nan)

    (images, labels), (queries, truths) = cubes(2, 0), cubes(2, 1)
    clean = Recognizer("pixels").fit(images[..., 3:], labels)
    expected = clean.class_residuals(queries[..., 3:])
    assert_allclose(clean.class_residuals(spoilt(queries)), expected, atol=0.12)
    assert Recognizer("pixels").fit(spoilt(images), labels).score(queries[..., 3:], truths) == 1


@pytest.mark.filterwarnings("ignore:the background alone")
def test_an_evaluation_of_files_with_bands_and_gaps(tmp_path):
    for i, (image, label) in enumerate(zip(*cubes(4, 0), strict=True)):
        image[: 1 + i % 3] = -9999
        write_geotiff(tmp_path / f"{label}/{i}.tif", image, nodata=-9999)
    model = Recognizer("pixels", bands=5)
    experiment = plan_experiment(tmp_path, folds=2, keep_duplicates=True, model=model)
    assert evaluate(model, experiment, baselines=False).accuracy == 1


def test_photographs_are_reduced_unless_a_recipe_sees_a_window(tmp_path):
    for i, (image, label) in enumerate(zip(*cubes(1, 0), strict=True)):
        (tmp_path / str(label)).mkdir()
        picture = Image.fromarray((image[..., 3:] / 8).astype(np.uint8))
        picture.resize((800, 600)).save(tmp_path / f"{label}/{i}.jpg")
    data = load_data(tmp_path)
    small = load_data(tmp_path, side=256)
    assert (small.images.shape, small.sizes) == ((3, 256, 341, 3), [(600, 800)] * 3)
    assert Recognizer("src-paper").fit(data.paths, data.labels).sample_shape_ == (600, 800)
    model = Recognizer("pixels").fit(data.paths, data.labels)
    assert (model.sample_shape_, model.model_.form.reduction) == ((256, 341), 600 / 256)
    assert_allclose(model.transform(data.paths), model.transform(data.images), atol=1.5)
    many = Recognizer("pixels").fit(small.images[:, ::2, ::2], data.labels, paths=data.paths)
    assert many.model_.form.side == 128
