from copy import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.pipeline import make_pipeline

from reference.scenes import patterns
from sparsight import SRC, Recognizer, load
from sparsight.features import PCA, Flatten, Resample, Views

IMAGES, LABELS = patterns(4, 4, 0)
QUERIES, ANSWERS = patterns(4, 3, 1)


def with_views(*steps, **views):
    return Recognizer(make_pipeline(Resample(8), Views(**views), Flatten(), *steps, SRC()))


def test_views_recognise_what_the_images_alone_do_not():
    mirrored = QUERIES[:, :, ::-1]
    assert with_views(count=1).fit(IMAGES, LABELS).score(mirrored, ANSWERS) < 0.8
    assert with_views(count=2, mirror=True).fit(IMAGES, LABELS).score(mirrored, ANSWERS) == 1


def test_atoms_stay_within_the_budget_as_images_are_added():
    model = with_views(PCA(16), count=1000, shift=1, memory=0.25).fit(IMAGES[:12], LABELS[:12])
    for _ in range(2):
        assert 0.95 * 2**18 < model.pipeline_[-1].dictionary_.atoms.nbytes <= 2**18
        assert model.score(QUERIES, ANSWERS) == 1
        model.add(IMAGES[12:], LABELS[12:])


def test_adding_and_removing_equal_a_fit_when_no_step_learns():
    def fitted(chosen):
        return with_views(count=5, shift=1).fit(IMAGES[chosen], LABELS[chosen])

    model = fitted(slice(3)).add(IMAGES[3:], LABELS[3:])
    assert_allclose(model.predict_proba(QUERIES), fitted(slice(None)).predict_proba(QUERIES))
    model.remove(images=[0]).remove("c1")
    expected = fitted((LABELS != "c1") & (np.arange(16) > 0))
    assert_allclose(model.predict_proba(QUERIES), expected.predict_proba(QUERIES))


def test_every_recipe_gains_and_loses_a_class(unfitted):
    new = LABELS == "c3"
    model = unfitted.fit(IMAGES[~new], LABELS[~new]).add(IMAGES[new], ["a newcomer"] * 4)
    assert_array_equal(model.predict(QUERIES), np.where(ANSWERS == "c3", "a newcomer", ANSWERS))
    assert model.remove("c0").classes_.tolist() == ["a newcomer", "c1", "c2"]
    assert model.predict_proba(QUERIES[1:3]).argmax(axis=1).tolist() == [1, 2]


def test_a_projection_that_owes_little_to_any_image_is_kept_until_they_double():
    model = with_views(PCA(4), count=20, shift=1).fit(IMAGES[:4], LABELS[:4])
    before = model.transform(QUERIES)
    assert_array_equal(model.add(IMAGES[4:7], LABELS[4:7]).transform(QUERIES), before)
    fresh = with_views(PCA(4), count=20, shift=1).fit(IMAGES[:8], LABELS[:8])
    assert_allclose(
        model.add(IMAGES[7:8], LABELS[7:8]).transform(QUERIES), fresh.transform(QUERIES)
    )


def test_a_discriminant_is_kept_for_one_image_and_learnt_again_for_a_class():
    images, labels = patterns(9, 5, 0)
    old = labels != "c8"
    model = Recognizer("faces").fit(images[old], labels[old])
    before = model.transform(QUERIES)
    assert_array_equal(model.add(images[~old][:1], ["c8"]).transform(QUERIES), before)
    model.add(images[~old][1:3], ["c8"] * 2)
    fresh = Recognizer("faces").fit(np.r_[images[old], images[~old][:3]], model.labels_)
    assert_allclose(model.class_residuals(QUERIES), fresh.class_residuals(QUERIES), atol=1e-3)


def test_ids_stay_with_their_images_and_are_never_used_again():
    model = Recognizer("pixels").fit(IMAGES[:6], LABELS[:6]).remove(images=[1]).remove(ids=[5])
    assert model.add(IMAGES[6:7], LABELS[6:7]).ids_.tolist() == [0, 2, 3, 4, 6]
    heaviest = model.explain(IMAGES[3]).contributions[0]
    assert (heaviest.index, heaviest.id) == (2, 3)


def test_a_change_leaves_the_earlier_state_as_it_was():
    model = Recognizer("faces").fit(IMAGES, LABELS)
    earlier, before = copy(model), model.predict_proba(QUERIES)
    model.add(QUERIES, ANSWERS).remove("c0").relabel([0], ["other"])
    assert_array_equal(earlier.predict_proba(QUERIES), before)


def test_a_model_keeps_its_own_copy_of_the_images():
    rows = IMAGES[:, 0].copy()
    model = Recognizer(make_pipeline(SRC())).fit(rows, LABELS)
    expected = Recognizer(make_pipeline(SRC())).fit(rows[1:].copy(), LABELS[1:])
    rows[:] = 1
    assert_array_equal(
        *(m.class_residuals(QUERIES[:, 0]) for m in (model.remove(ids=[0]), expected))
    )


def test_relabelling_equals_a_fit_to_the_new_labels():
    labels = LABELS.astype(object)
    labels[[2, 6]] = "a longer name"
    model = Recognizer("faces").fit(IMAGES, LABELS).relabel([2, 6], labels[[2, 6]].tolist())
    fresh = Recognizer("faces").fit(IMAGES, labels.tolist())
    assert_allclose(model.predict_proba(QUERIES), fresh.predict_proba(QUERIES), atol=1e-4)


@pytest.mark.parametrize("reloaded", [False, True])
def test_a_known_file_cannot_be_added_under_another_label(tmp_path, reloaded):
    files = [tmp_path / name for name in ("old/0.npy", "old/1.npy", "new/0.npy")]
    for file, image in zip(files, IMAGES, strict=False):
        file.parent.mkdir(exist_ok=True)
        np.save(file, image)
    model = Recognizer("pixels").fit(files[:2], ["a", "b"])
    if reloaded:
        model.save(tmp_path / "model")
        model = load(tmp_path / "model")
    with pytest.raises(ValueError, match="already, as 'a'; to make it 'c', use relabel"):
        model.add(files[:1], ["c"])
    assert model.relabel(files[:1], ["c"]).labels_.tolist() == ["c", "b"]
    # Another file of the same name is another image.
    with pytest.raises(ValueError, match="has no image"):
        model.remove(images=files[2])
    assert model.add(files[2:], ["d"]).remove(images=files[1]).labels_.tolist() == ["c", "d"]


def test_an_image_is_removed_by_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for i in range(3):
        Image.fromarray(IMAGES[i].astype(np.float32)).save(f"{i}.tif")
    model = Recognizer("pixels").fit(sorted(tmp_path.iterdir()), LABELS[:3]).remove(images="1.tif")
    assert model.paths_ == [str(tmp_path / "0.tif"), str(tmp_path / "2.tif")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model.add(IMAGES[:1], [7]), "all text or all numbers"),
        (lambda model: model.add(IMAGES[:1] * np.nan, ["x"]), "NaN"),
        (lambda model: model.remove("x"), "no class 'x'"),
        (lambda model: model.remove(images=[16]), "no image 16"),
        (lambda model: model.remove(images=range(16)), "no images"),
        (lambda model: model.remove(), "either"),
        (lambda model: model.remove(ids=[16]), "no image with the id 16"),
        (lambda model: model.relabel([0, 1], ["x"]), "2 images but 1 labels"),
        (lambda model: model.add(IMAGES[:2], LABELS[:2], groups=[1]), "2 images but 1 groups"),
    ],
)
def test_a_refused_change_changes_nothing(change, message):
    model = Recognizer("pixels").fit(IMAGES, LABELS)
    before = model.class_residuals(QUERIES)
    with pytest.raises(ValueError, match=message):
        change(model)
    assert_array_equal(model.class_residuals(QUERIES), before)


def test_views_after_a_step_that_learns_are_refused():
    with pytest.raises(ValueError, match="Views must come"):
        Recognizer(make_pipeline(PCA(), Views(), SRC())).fit(IMAGES, LABELS)
