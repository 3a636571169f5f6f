import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union

from reference.scenes import patterns
from sparsight import SRC, Recognizer, RobustSRC
from sparsight.datasets import load
from sparsight.datasets.splits import draw
from sparsight.features import Discriminant, Flatten, Views
from sparsight.model.holdout import hold_out

DIGITS = load_digits()
ORDER = np.random.default_rng(0).permutation(len(DIGITS.target))
# The noise makes mistakes common, and gives a projection something to memorise.
IMAGES = DIGITS.images[ORDER] + np.random.default_rng(0).normal(0, 5, DIGITS.images.shape)
LABELS = DIGITS.target[ORDER]
VIEWS = make_pipeline(Views(6, shift=0.5), Flatten(), SRC(positive=True))
PROJECTED = make_pipeline(Flatten(), Discriminant(30), SRC(positive=True))
ROBUST = make_pipeline(Flatten(), RobustSRC(penalty=0.01, method="homotopy"))


def rejected_share(model, images):
    return np.mean(model.predict(images) == "unknown")


@pytest.mark.parametrize("recipe", [VIEWS, PROJECTED, ROBUST], ids=["views", "projected", "robust"])
def test_holding_images_out_equals_fitting_without_them_and_their_groups(recipe):
    groups = np.arange(60) // 2
    model = Recognizer(recipe).fit(IMAGES[:60], LABELS[:60], groups=groups)
    fold = hold_out(model.model_.fitted, 3)[0]
    for residuals, image in zip(fold.evidence.residuals, fold.positions[:3], strict=False):
        gone = groups[fold.positions if recipe is PROJECTED else image]
        rest = np.flatnonzero(~np.isin(groups, gone))
        without = Recognizer(recipe).fit(IMAGES[rest], LABELS[rest])
        assert_allclose(residuals, without.class_residuals(IMAGES[[image]])[0], atol=1e-4)


@pytest.mark.parametrize("recipe", [VIEWS, PROJECTED])
def test_confidence_and_false_rejects_match_what_new_images_show(recipe):
    model = Recognizer(recipe).fit(IMAGES[:300], LABELS[:300])
    probabilities, answers = model.predict_proba(IMAGES[300:]), model.predict(IMAGES[300:])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities.argmax(axis=1), answers)
    accuracy = np.mean(answers == LABELS[300:])
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)
    rejected = model.set_params(false_reject=0.2).predict(IMAGES[300:]) == "unknown"
    assert rejected.mean() == pytest.approx(0.2, abs=0.07)


def test_every_recipe_scores_strangers_lower(unfitted):
    model = unfitted.fit(*patterns(4, 4, 0))
    queries, answers = patterns(6, 2, 1)
    scores, known = model.score_samples(queries), np.isin(answers, model.classes_)
    assert scores[known].mean() > scores[~known].max()


@pytest.mark.parametrize(("unknown", "kind"), [("unknown", "O"), (-1, "i")])
def test_numbers_stay_numbers_beside_the_unknown_answer(unknown, kind):
    model = Recognizer(VIEWS, false_reject=0.05, unknown=unknown).fit(IMAGES[:99], LABELS[:99])
    answers = model.predict([IMAGES[0], -IMAGES[0]])
    assert (answers.tolist(), answers.dtype.kind) == ([LABELS[0], unknown], kind)


@pytest.mark.parametrize(
    ("dtype", "unknown"),
    [("u1", -1), ("u8", -1), ("i1", 999), (bool, -1), ("i4", None), ("U1", "?!")],
)
def test_the_unknown_answer_and_the_labels_both_come_back_as_they_are(dtype, unknown):
    labels = (LABELS[:99] % 2).astype(dtype)
    model = Recognizer(VIEWS, false_reject=0.05, unknown=unknown).fit(IMAGES[:99], labels)
    answers = model.predict([IMAGES[0], 0 * IMAGES[0]]).tolist()
    assert repr(answers) == repr([labels.item(0), unknown])


def test_a_score_counts_rejected_images_as_wrong():
    model = Recognizer(VIEWS, false_reject=0.3).fit(IMAGES[:99], LABELS[:99])
    answers = zip(model.predict(IMAGES[99:299]), LABELS[99:299], strict=True)
    expected = np.mean([answer == truth for answer, truth in answers])
    assert 0.3 < model.score(IMAGES[99:299], LABELS[99:299]) == expected < 0.8
    assert np.all(cross_val_score(model, IMAGES[:200], LABELS[:200], cv=2) > 0.3)


def test_too_few_images_draw_warnings():
    with pytest.warns(UserWarning, match="takes 99 held-out images and there are 8"):
        Recognizer("pixels", false_reject=0.01).fit(*patterns(2, 4, 0))
    with pytest.warns(UserWarning, match="none will be rejected"):
        model = Recognizer("pixels", false_reject=0.5).fit(*patterns(2, 1, 0))
    with pytest.warns(UserWarning, match="not calibrated"):
        model.set_params(false_reject=None).predict_proba(patterns(2, 1, 1)[0])


@pytest.mark.parametrize(
    ("options", "message"), [({"false_reject": 5}, "share"), ({"unknown": "c0"}, "is a class")]
)
def test_impossible_rejection_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Recognizer("pixels", **{"false_reject": 0.5, **options}).fit(*patterns(2, 2, 0))


@pytest.mark.parametrize("recipe", [VIEWS, PROJECTED], ids=["views", "projected"])
@pytest.mark.parametrize("count", [20, 40, 100])
def test_the_rate_holds_on_average_with_few_images(recipe, count):
    shares = []
    for seed in range(12):
        train = draw(LABELS, count // 10, seed)
        model = Recognizer(recipe, false_reject=0.1).fit(IMAGES[train], LABELS[train])
        shares.append(rejected_share(model, IMAGES[~train][:200]))
    assert 0.05 < np.mean(shares) < 0.2


@pytest.mark.parametrize("recipe", ["pixels", "faces"])
@pytest.mark.parametrize(
    "copy",
    [np.copy, lambda x: x[:, :, ::-1], lambda x: 0.5 * ndimage.zoom(x, (1, 1.5, 1.5))],
    ids=["exact", "mirrored", "resized"],
)
def test_copies_do_not_make_known_images_look_strange(recipe, copy):
    images, labels = patterns(5, 12, 0, noise=0.5)
    model = Recognizer(recipe, false_reject=0.1).fit([*images, *copy(images)], [*labels] * 2)
    assert rejected_share(model, patterns(5, 40, 1, noise=0.5)[0]) < 0.25


@pytest.mark.parametrize("recipe", [VIEWS, PROJECTED], ids=["views", "projected"])
def test_groups_keep_frames_of_one_film_from_vouching_for_each_other(recipe):
    frames = IMAGES[:100].repeat(3, axis=0) + np.random.default_rng(1).normal(0, 1, (300, 8, 8))
    model, labels = Recognizer(recipe, false_reject=0.1), LABELS[:100].repeat(3)
    assert rejected_share(model.fit(frames, labels), IMAGES[100:400]) > 0.8
    films = [f"film {number // 3}" for number in range(300)]
    assert 0.03 < rejected_share(model.fit(frames, labels, groups=films), IMAGES[100:400]) < 0.2


@pytest.mark.parametrize(
    "steps",
    [
        (Flatten(), make_pipeline(Discriminant(30)), SRC(positive=True)),
        (make_pipeline(Flatten(), Discriminant(30)), SRC(positive=True)),
        (Flatten(), make_union(Discriminant(30)), SRC(positive=True)),
        (Flatten(), make_pipeline(Discriminant(30), SRC(positive=True))),
    ],
)
def test_nesting_a_projection_changes_no_answer(steps):
    plain, nested = (
        Recognizer(recipe, false_reject=0.1).fit(IMAGES[:80], LABELS[:80]).assess(IMAGES[80:200])
        for recipe in (PROJECTED, make_pipeline(*steps))
    )
    assert_array_equal(nested.labels, plain.labels)
    assert_allclose(nested.probabilities, plain.probabilities, atol=1e-6)


@pytest.mark.parametrize("recipe", [VIEWS, PROJECTED], ids=["views", "projected"])
def test_the_rate_holds_as_images_come_and_go(recipe):
    model = Recognizer(recipe, false_reject=0.2).fit(IMAGES[:40], LABELS[:40])
    for start in range(40, 300, 4):
        model.add(IMAGES[start : start + 4], LABELS[start : start + 4])
    assert 0.12 < rejected_share(model, IMAGES[300:]) < 0.3
    assert 0.1 < rejected_share(model.remove(images=range(200)), IMAGES[300:]) < 0.35


def test_adding_one_image_fits_no_projection(monkeypatch):
    model = Recognizer(PROJECTED, false_reject=0.1).fit(IMAGES[:100], LABELS[:100])
    monkeypatch.setattr(Discriminant, "fit", None)
    assert model.add(IMAGES[100:101], LABELS[100:101]).predict(IMAGES[100:101]) == LABELS[100]


def test_a_rare_class_is_found_at_least_as_often_as_by_its_nearest_neighbour():
    recalls = []
    for rare in range(0, 10, 2):
        is_rare = DIGITS.target == rare
        common = ORDER[~is_rare[ORDER]]
        train = np.r_[common[:300], np.flatnonzero(is_rare)[:3]]
        model = Recognizer().fit(DIGITS.images[train], is_rare[train])
        nearest = KNeighborsClassifier(1).fit(DIGITS.data[train], is_rare[train])
        found = model.predict(DIGITS.images[is_rare][3:])
        recalls.append([found.mean(), nearest.predict(DIGITS.data[is_rare][3:]).mean()])
        assert model.predict(DIGITS.images[common[300:600]]).mean() < 0.05
    ours, theirs = np.mean(recalls, axis=0)
    assert ours >= theirs


def test_probabilities_fall_towards_uniform_as_an_image_grows_strange():
    images, labels = patterns(6, 10, 0)
    known = labels != "c5"
    model = Recognizer("pixels").fit(images[known] - 5, labels[known])
    query, stranger = patterns(6, 1, 1)[0][[0, 5]] - 5
    found = model.assess([(1 - share) * query + share * stranger for share in (0, 0.1, 0.2, 0.4)])
    confidence = found.probabilities.max(axis=1)
    assert np.all(np.diff(found.familiarity) < 0)
    assert np.all(np.diff(confidence) < 0)
    assert confidence[0] > 0.9 > 0.3 > confidence[-1]
    assert_array_equal(model.classes_[found.probabilities.argmax(axis=1)], found.labels)


def test_a_calibration_reuses_the_folds_of_autos_trial(monkeypatch):
    images, labels = patterns(5, 15, seed=0)
    expected = Recognizer("faces").fit(images, labels).predict_proba(images[:3])
    model = Recognizer().fit(images, labels)
    monkeypatch.setattr(Discriminant, "fit", None)
    assert_allclose(model.predict_proba(images[:3]), expected, atol=1e-4)


def test_strangers_are_rejected_at_every_size_around_the_projections_dimension(data_dir):
    faces = load(data_dir / "CroppedYale")
    people = np.unique(faces.labels)
    strangers = faces.images[np.isin(faces.labels, people[30:])][::4]
    for n_people in (14, 16, 18, 20):
        train = draw(faces.labels, 5) & np.isin(faces.labels, people[:n_people])
        model = Recognizer(false_reject=0.05).fit(faces.images[train], faces.labels[train])
        assert rejected_share(model, strangers) > 0.7
