from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sparsight.datasets import Dataset
from sparsight.datasets.splits import draw
from sparsight.evaluation import plan_experiment


def noise(count, seed=0):
    return np.random.default_rng(seed).integers(0, 200, (count, 16, 16), np.uint8)


def labelled(count, n_classes=3, groups=None):
    data = Dataset.from_arrays(noise(count), np.arange(count) % n_classes)
    return data if groups is None else replace(data, metadata=[{"group": g} for g in groups])


def sizes(experiment):
    return [(len(each.train), len(each.test)) for each in experiment.rounds]


@pytest.fixture
def root(tmp_path):
    counts = {"train": 5, "test": 2}
    names = [f"{s}/{c}/{i % 2}/{i}.png" for s, n in counts.items() for c in "ab" for i in range(n)]
    for name, image in zip(names, noise(len(names)), strict=True):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / name)
    return tmp_path


def test_options_pick_the_sides(root):
    assert sizes(plan_experiment(root)) == [(10, 4)]
    assert sizes(plan_experiment(root, shots=1, repeats=2)) == [(2, 4)] * 2
    assert sizes(plan_experiment(root, test=root)) == [(10, 4)]
    assert sizes(plan_experiment(root, folds=5)) == [(8, 2)] * 5
    assert sizes(plan_experiment(root / "train")) == [(6, 4)]
    assert sizes(plan_experiment(root / "train", shots=1)) == [(2, 8)]
    assert sizes(plan_experiment(root / "train", folds=5, shots=3)) == [(6, 2)] * 5
    assert sizes(plan_experiment(root / "test", test=root / "train")) == [(4, 10)]


def test_repeats_of_a_fixed_split_are_not_counted_as_evidence(root):
    with pytest.warns(UserWarning, match="3 repeats divide the images in only 1 way"):
        assert sizes(plan_experiment(root, repeats=3)) == [(10, 4)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "ar", "test": "."}, "not both"),
        ({"folds": 2, "test": "."}, "not both"),
        ({"folds": 6}, "the largest class has 5"),
        ({"folds": 5, "group": "folder"}, "only 4 group"),
        ({"group": "colour"}, "group by folder, split"),
        ({"repeats": 0}, "at least 1"),
        ({"repeats": 10**9}, "at most 1,000"),
    ],
)
def test_impossible_options_are_refused(root, options, message):
    with pytest.raises(ValueError, match=message):
        plan_experiment(root, **options)


def test_testing_on_training_files_is_refused(root):
    with pytest.raises(ValueError, match="10 test images are training images too"):
        plan_experiment(root, test=root / "test/../train")


def test_class_beside_the_split_folders_is_not_lost_silently(root, tree):
    with pytest.warns(UserWarning, match="left out 1 image.*1.png"):
        plan_experiment(tree("c/1.png"))


def test_folders_can_be_groups(root):
    experiment = plan_experiment(root / "train", folds=2, group="folder")
    for each in experiment.rounds:
        train, test = (
            {experiment.data.paths[i].parent for i in s} for s in (each.train, each.test)
        )
        assert len(train) == len(test) == 2
        assert not train & test


@pytest.mark.parametrize("options", [{}, {"shots": 3}, {"folds": 3}, {"folds": 2, "shots": 2}])
@pytest.mark.parametrize("groups", [np.arange(72) // 6, np.arange(72) % 12])
def test_groups_and_copies_never_straddle_a_split(options, groups):
    data = labelled(72, groups=groups)
    data.images[70] = data.images[1]
    data.images[69] = data.images[0] + 50
    experiment = plan_experiment(data, repeats=3, **options)
    for each in experiment.rounds:
        assert not set(groups[each.train]) & set(groups[each.test])
        for pair in ({1, 70}, {0, 69}):
            assert not (pair & set(each.train) and pair & set(each.test))
        if "shots" in options:
            assert np.bincount(data.labels[each.train]).tolist() == [options["shots"]] * 3


def test_folds_test_every_image_once_a_repeat():
    experiment = plan_experiment(labelled(30), folds=4, repeats=2)
    assert np.bincount(experiment.tested).tolist() == [2] * 30


def test_a_test_set_loses_its_copies_of_training_images():
    train, test = labelled(9), Dataset.from_arrays(noise(6, seed=1), np.arange(6) % 3)
    test.images[4] = train.images[1]
    with pytest.warns(UserWarning, match="image 13 of image 1; they are left out"):
        assert plan_experiment(train, test=test).tested.tolist() == [9, 10, 11, 12, 14]
    assert sizes(plan_experiment(train, test=test, keep_duplicates=True)) == [(9, 6)]


def test_classes_of_nothing_but_copies_say_so():
    data = Dataset.from_arrays(noise(2).repeat(4, axis=0), [0] * 4 + [1] * 4)
    with pytest.raises(ValueError, match=r"no images are left.*--keep-duplicates"):
        plan_experiment(data)


@given(st.lists(st.integers(0, 20), min_size=24, max_size=24), st.integers(1, 8), st.integers(0, 9))
def test_draw_gives_the_count_asked_for_whatever_the_units(units, shots, seed):
    labels = np.arange(24) % 3
    mask = draw(labels, shots, seed, np.array(units))
    assert np.bincount(labels[mask]).tolist() == [shots] * 3


def test_mstar_discs_need_a_protocol_which_shots_can_thin(data_dir):
    with pytest.raises(ValueError, match="choose a protocol"):
        plan_experiment(data_dir / "mstar")
    experiment = plan_experiment(data_dir / "mstar", protocol="mstar-variants", shots=5)
    assert (sizes(experiment), experiment.cautions) == ([(20, 2189)], [])


def test_a_test_set_takes_the_training_sets_spelling_of_a_class(tree):
    for i, folder in enumerate(["own/BRDM_2", "own/t72", "cd/15_DEG/BRDM_2", "cd/15_DEG/T72"]):
        root = tree(f"{folder}/1.pgm", content=b"P5 1 1 255 %c" % (65 + i))
    experiment = plan_experiment(root / "own", test=root / "cd")
    assert experiment.data.labels.tolist() == ["BRDM_2", "t72"] * 2
